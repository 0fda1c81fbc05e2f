"""Delivers a result into `out=`, wherever that lies and whatever its dtype and strides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _dtypes, _observe, _strides
from clreduce._device_array import allocate, as_view, upload_beside
from clreduce._operands import dtype_of, shape_of, sliced, strides_of
from clreduce._pyopencl import is_pyopencl

if TYPE_CHECKING:
    from clreduce._call import Call
    from clreduce._core import _Observer, _Operand
    from clreduce._strides import Shape

# Results that pass through a temporary do so this many at a time: at most 32 MiB, and a cast of it.
PIECE_ITEMS = 1 << 21

# Bounds the exact test for overlap, whose worst case is exponential. Undecided counts as overlap.
_OVERLAP_WORK = 1000


def checked(out: Any, shape: Shape) -> _Operand:
    """The operand for `out`, if it can take a result of this shape."""
    target = np.asarray(out) if isinstance(out, np.ndarray) else as_view(out)
    if target is None:
        raise TypeError(f"out must be a NumPy array or a device array, not {type(out).__name__}")
    if shape_of(target) != shape:
        raise ValueError(f"out has shape {shape_of(target)}, but the result has shape {shape}")
    if isinstance(target, np.ndarray) and not target.flags.writeable:
        raise ValueError("out is read-only")
    return target


def write(
    call: Call,
    out: Any,
    target: _Operand,
    casts: list[np.dtype[Any]],
    check: Callable[[int], None] | None,
) -> int:
    """Run `call` into `target`, the operand for `out`, and return the core's notes.

    `casts` are the dtypes that the result goes through, from the core's to the target's. `check`
    sees the notes before anything is written, and may raise.
    """
    observer = _observe.local.observer
    # PyOpenCL's sub-buffers and shared virtual memory can alias in ways that cannot be seen here.
    may_alias = is_pyopencl(out) or any(_overlap(target, x) for x in call.inputs())
    size = math.prod(shape_of(target))
    if may_alias or (check and size <= PIECE_ITEMS):
        return _write_piece(call, target, casts, observer, in_place=False, check=check)
    if check:  # Too large for a temporary, so the data is read twice.
        for piece, _ in _pieces(call):
            check(piece.run(call.preliminary_observer())[1])
    if size <= PIECE_ITEMS or _needs_no_temporary(call, target, casts):
        return _write_piece(call, target, casts, observer)

    bytes_per_output = math.prod(shape_of(call.x)) // size * dtype_of(call.x).itemsize
    pieces = _observe.Pieces(size * bytes_per_output)
    notes = 0
    for piece, key in _pieces(call):
        part = sliced(target, key)
        observer = pieces.observer(math.prod(shape_of(part)) * bytes_per_output)
        notes |= _write_piece(piece, part, casts, observer)
    pieces.finish()
    return notes


def _overlap(target: _Operand, x: _Operand) -> bool:
    if isinstance(target, tuple) or isinstance(x, tuple):
        return isinstance(target, tuple) and isinstance(x, tuple) and target[0] is x[0]
    return np.may_share_memory(target, x, _OVERLAP_WORK)  # type: ignore[arg-type, unused-ignore]


def _is_contiguous(x: _Operand) -> bool:
    if isinstance(x, np.ndarray):
        return x.flags.c_contiguous and x.flags.aligned
    return strides_of(x) == _strides.contiguous(shape_of(x), dtype_of(x).itemsize)


def _core_can_deliver(call: Call, target: _Operand, casts: list[np.dtype[Any]]) -> bool:
    """Whether the core's result can reach `target` without a detour through NumPy."""
    if isinstance(target, np.ndarray):
        return all(dtype == target.dtype for dtype in casts)
    return isinstance(call.x, tuple) and len({dtype.kind == "c" for dtype in casts}) == 1


def _needs_no_temporary(call: Call, target: _Operand, casts: list[np.dtype[Any]]) -> bool:
    # The core lays out its result in the order of the input's strides, broadcast axes outermost.
    axes = enumerate(zip(shape_of(call.x), strides_of(call.x), strict=True))
    pitches = [abs(step) or math.inf for i, (n, step) in axes if n > 1 and i not in call.axes]
    in_c_order = _is_contiguous(target) and pitches == sorted(pitches, reverse=True)
    return in_c_order and casts[0] == dtype_of(target) and _core_can_deliver(call, target, casts)


def _pieces(call: Call) -> Iterator[tuple[Call, tuple[slice, ...]]]:
    """Split `call` along its kept axes, into calls and their places in the result."""
    shape = shape_of(call.x)
    cuts: list[list[slice]] = []
    room = PIECE_ITEMS
    for axis in reversed(range(len(shape))):
        length = shape[axis]
        if axis in call.axes or not length:
            cuts.insert(0, [slice(None)])
        else:
            cuts.insert(0, [slice(start, start + room) for start in range(0, length, room)])
            room = max(room // length, 1)
    for key in itertools.product(*cuts):
        place = (cut for axis, cut in enumerate(key) if call.keepdims or axis not in call.axes)
        yield call.with_inputs([sliced(x, key) for x in call.inputs()]), tuple(place)


def _write_piece(
    call: Call,
    target: _Operand,
    casts: list[np.dtype[Any]],
    observer: _Observer | None,
    in_place: bool = True,
    check: Callable[[int], None] | None = None,
) -> int:
    if not _core_can_deliver(call, target, casts):
        hint = None
    elif in_place:
        hint = target
    else:
        hint = allocate(target[0], target[2], casts[0]) if isinstance(target, tuple) else None
    result, notes = call.run(observer, hint)
    if check:
        check(notes)
    if result is target:
        return notes
    if not isinstance(result, tuple):
        for dtype in casts:
            result = _dtypes.cast(result, dtype)
    if isinstance(target, np.ndarray):
        target[...] = result
    elif isinstance(result, tuple):
        _core.copy(target, result, None)
    else:
        _core.copy(target, upload_beside(np.asarray(result), target), None)
    return notes
