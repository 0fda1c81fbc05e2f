"""The core's operands, an ndarray or a view of device memory, handled alike and never copied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _strides
from clreduce._device_array import as_view, upload_beside
from clreduce._host_data import as_ndarray, is_masked

if TYPE_CHECKING:
    from clreduce._core import _Operand
    from clreduce._strides import Shape


def as_operand(obj: Any, argument: str = "a") -> _Operand:
    """The elements of `obj`, which the caller holds while it uses them."""
    return as_view(obj) or as_ndarray(obj, argument)


def mask_of(obj: Any) -> _Operand | None:
    """A masked array's mask, true where an element is hidden; None if it has none."""
    if not is_masked(obj) or obj.mask is np.ma.nomask:
        return None
    return np.asarray(obj.mask)


def shape_of(x: _Operand) -> Shape:
    return x[2] if isinstance(x, tuple) else x.shape


def strides_of(x: _Operand) -> Shape:
    return x[3] if isinstance(x, tuple) else x.strides


def dtype_of(x: _Operand) -> np.dtype[Any]:
    return x[4] if isinstance(x, tuple) else x.dtype


def broadcast(x: _Operand, shape: Shape, argument: str) -> _Operand:
    own = shape_of(x)
    if own == shape:
        return x
    added = len(shape) - len(own)
    if added < 0 or any(n not in (1, m) for n, m in zip(own, shape[added:], strict=True)):
        raise ValueError(f"{argument} has shape {own}, which does not broadcast to {shape}")
    if not isinstance(x, tuple):
        return np.broadcast_to(x, shape)
    steps = tuple(0 if length == 1 else step for length, step in zip(own, x[3], strict=True))
    return x[0], x[1], shape, (0,) * added + steps, x[4]


def with_axis_last(x: _Operand, axis: int) -> _Operand:
    order = [other for other in range(len(shape_of(x))) if other != axis] + [axis]
    if not isinstance(x, tuple):
        return x.transpose(order)
    return x[0], x[1], tuple(x[2][i] for i in order), tuple(x[3][i] for i in order), x[4]


def sliced(x: _Operand, key: tuple[slice, ...]) -> _Operand:
    if not isinstance(x, tuple):
        return x[key] if key else x
    start, shape, strides = _strides.sliced(x[2], x[3], key)
    return x[0], x[1] + start, shape, strides, x[4]


def reshaped(x: _Operand, shape: Shape) -> _Operand | None:
    """A view of the same elements, in C order, in `shape`; None if the strides allow none."""
    strides = _strides.reshaped(shape_of(x), strides_of(x), shape)
    if strides is None:
        return None
    return (x[0], x[1], shape, strides, x[4]) if isinstance(x, tuple) else x.reshape(shape)


def in_one_place(operands: list[_Operand]) -> list[_Operand]:
    """The operands as they are, or, if one is on a device, with the host's uploaded beside it."""
    for view in operands:
        if isinstance(view, tuple):
            return [x if isinstance(x, tuple) else upload_beside(x, view) for x in operands]
    return operands
