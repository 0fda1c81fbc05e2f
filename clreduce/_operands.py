"""The core's operands, an ndarray or a view of device memory, handled alike and never copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from clreduce import _strides
from clreduce._views import View, upload_beside

if TYPE_CHECKING:
    from clreduce._strides import Shape
    from clreduce._views import Operand


def broadcast(x: Operand, shape: Shape, argument: str) -> Operand:
    own = x.shape
    if own == shape:
        return x
    _strides.check_broadcast(own, shape, argument)
    if not isinstance(x, View):
        return np.broadcast_to(x, shape)
    steps = tuple(0 if length == 1 else step for length, step in zip(own, x.strides, strict=True))
    return x.with_layout(shape, (0,) * (len(shape) - len(own)) + steps)


def transposed(x: Operand, order: Sequence[int]) -> Operand:
    if not isinstance(x, View):
        return x.transpose(order)
    return x.with_layout(tuple(x.shape[i] for i in order), tuple(x.strides[i] for i in order))


def with_axis_moved(x: Operand, axis: int, place: int) -> Operand:
    order = [other for other in range(len(x.shape)) if other != axis]
    order.insert(place, axis)
    return transposed(x, order)


def sliced(x: Operand, key: tuple[slice, ...]) -> Operand:
    if not isinstance(x, View):
        return x[key] if key else x
    return x.sliced(key)


def reshaped(x: Operand, shape: Shape) -> Operand | None:
    """A view of the same elements, in C order, in `shape`; None if the strides allow none."""
    if not isinstance(x, View) and x.flags.c_contiguous:
        return x.reshape(shape)
    strides = _strides.reshaped(x.shape, x.strides, shape)
    if strides is None:
        return None
    return x.with_layout(shape, strides) if isinstance(x, View) else x.reshape(shape)


def in_one_place(operands: list[Operand]) -> tuple[list[Operand], int]:
    """The operands, with the host's uploaded beside any that is on a device; and their bytes."""
    for view in operands:
        if isinstance(view, View):
            uploads = {
                at: upload_beside(x, view)
                for at, x in enumerate(operands)
                if not isinstance(x, View)
            }
            uploaded_bytes = sum(upload.buffer.nbytes for upload in uploads.values())
            return [uploads.get(at, x) for at, x in enumerate(operands)], uploaded_bytes
    return operands, 0
