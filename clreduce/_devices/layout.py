"""Where a view's elements lie: the offsets and strides of slicing and reshaping, in bytes."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

Shape = tuple[int, ...]

MOST_AXES = 64  # NumPy's limit, which also ends the descent into a list that holds itself


def contiguous(shape: Shape, item_bytes: int) -> Shape:
    """The strides of C order."""
    return tuple(item_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def may_be_equal(shape: Shape, other: Shape) -> bool:
    """Dask has NaN for a length that it does not know, which may turn out to be any."""
    pairs = zip(shape, other, strict=False)
    return len(shape) == len(other) and all(n == m or math.isnan(n + m) for n, m in pairs)


def may_broadcast(own: Shape, shape: Shape) -> bool:
    pairs = zip(reversed(own), reversed(shape), strict=False)
    return len(own) <= len(shape) and all(n in (1, m) or math.isnan(n + m) for n, m in pairs)


def check_broadcast(own: Shape, shape: Shape, argument: str) -> None:
    if not may_broadcast(own, shape):
        raise ValueError(f"{argument} has shape {own}, which does not broadcast to {shape}")


def side_by_side(first: Shape, second: Shape) -> list[tuple[int, int]]:
    """Their lengths along each axis, as broadcasting lines them up."""
    ndim = max(len(first), len(second))
    return list(zip(*((1,) * (ndim - len(own)) + own for own in (first, second)), strict=True))


def broadcast_together(first: Shape, second: Shape) -> Shape | None:
    """The shape that both broadcast to, if there is one."""
    lengths = side_by_side(first, second)
    if any(n != m and 1 not in (n, m) and not math.isnan(n + m) for n, m in lengths):
        return None
    return tuple(m if n == 1 else n for n, m in lengths)


def boxes(shape: Shape, room: int) -> Iterator[tuple[slice, ...]]:
    """Cuts an array into boxes of at most `room` elements, which follow each other in C order."""
    cuts: list[list[slice]] = []
    for length in reversed(shape):
        cuts.insert(0, [slice(start, start + room) for start in range(0, length, room)])
        room = max(room // max(length, 1), 1)
    return itertools.product(*cuts)


def _position(index: Any, axis: int, length: int) -> int:
    is_integer = hasattr(index, "__index__") and getattr(index, "shape", ()) == ()
    if not is_integer or isinstance(index, (bool, np.bool_)):
        raise IndexError(
            "a DeviceArray takes only integers, slices, ... and None as indices, not "
            f"{type(index).__name__}; to reduce the elements under a mask, pass it as where="
        )
    position = operator.index(index)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {length}")
    return position % length


def _spelled_out(key: Any, ndim: int) -> list[Any]:
    """The indices of `key`, with whole slices for its ellipsis and for the axes it leaves out."""
    indices = list(key) if isinstance(key, tuple) else [key]
    ellipses = [at for at, index in enumerate(indices) if index is ...]
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    indexed = sum(index is not None and index is not ... for index in indices)
    if indexed > ndim:
        raise IndexError(
            f"too many indices for array: array is {ndim}-dimensional, but {indexed} were indexed"
        )
    at = ellipses[0] if ellipses else len(indices)
    indices[at : at + 1] = [slice(None)] * (ndim - indexed)
    return indices


def sliced(shape: Shape, strides: Shape, key: Any) -> tuple[int, Shape, Shape]:
    """The offset, shape and strides that NumPy's basic indexing selects."""
    offset, axis = 0, 0
    lengths, steps = [], []
    for index in _spelled_out(key, len(shape)):
        if index is None:
            lengths.append(1)
            steps.append(0)
            continue
        if isinstance(index, slice):
            chosen = range(shape[axis])[index]
            offset += chosen.start * strides[axis]
            lengths.append(len(chosen))
            steps.append(chosen.step * strides[axis] if len(chosen) > 1 else 0)
        else:
            offset += _position(index, axis, shape[axis]) * strides[axis]
        axis += 1
    return (offset if all(lengths) else 0), tuple(lengths), tuple(steps)


def is_contiguous(shape: Shape, strides: Shape, itemsize: int) -> bool:
    steps = zip(shape, strides, contiguous(shape, itemsize), strict=True)
    return all(length < 2 or stride == dense for length, stride, dense in steps)


def reshaped(shape: Shape, strides: Shape, new_shape: Shape) -> Shape | None:
    """Strides that give the same elements, in C order, `new_shape`; None if there are none."""
    if 0 in shape:
        return (0,) * len(new_shape)
    axes = [(length, step) for length, step in zip(shape, strides, strict=True) if length > 1]
    # From the last axis backwards, `run` elements that lie `step` apart are still to be given out.
    run, step = 1, 0
    new_strides = []
    for wanted in reversed(new_shape):
        while run % wanted:
            length, stride = axes.pop()
            if run == 1:
                step = stride
            elif stride != run * step:
                return None
            run *= length
        new_strides.append(step)
        run, step = run // wanted, step * wanted
    return tuple(reversed(new_strides))
