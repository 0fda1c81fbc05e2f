"""The core's operands, an ndarray or a view of device memory, handled alike and never copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._devices import layout
from clreduce._devices.views import View

if TYPE_CHECKING:
    from clreduce._devices.layout import Shape
    from clreduce._devices.views import Operand


def broadcast(x: Operand, shape: Shape) -> Operand:
    """The caller has checked that it can be."""
    own = x.shape
    if own == shape:
        return x
    if not isinstance(x, View):
        return np.broadcast_to(x, shape)
    steps = tuple(0 if length == 1 else step for length, step in zip(own, x.strides, strict=True))
    return x.with_layout(shape, (0,) * (len(shape) - len(own)) + steps)


def transposed(x: Operand, order: Sequence[int]) -> Operand:
    if not isinstance(x, View):
        return x.transpose(order)
    return x.with_layout(tuple(x.shape[i] for i in order), tuple(x.strides[i] for i in order))


def sliced(x: Operand, key: tuple[slice, ...]) -> Operand:
    if not isinstance(x, View):
        return x[key] if key else x
    return x.sliced(key)


def reshaped(x: Operand, shape: Shape) -> Operand | None:
    """A view of the same elements, in C order, in `shape`; None if the strides allow none."""
    if not isinstance(x, View) and x.flags.c_contiguous:
        return x.reshape(shape)
    strides = layout.reshaped(x.shape, x.strides, shape)
    if strides is None:
        return None
    return x.with_layout(shape, strides) if isinstance(x, View) else x.reshape(shape)


def spread(x: Any, axes: Shape, ndim: int) -> Any:
    """An operand or a Dask array with its axes at the places `axes`, among new ones of length 1."""
    if axes == tuple(range(ndim)):
        return x
    x = transposed(x, sorted(range(len(axes)), key=axes.__getitem__))
    key = (*(slice(None) if at in axes else None for at in range(ndim)), ...)
    return x.sliced(key) if isinstance(x, View) else x[key]
