"""Delivers a result into `out=`, wherever that lies and whatever its dtype and strides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _dtypes, _observe, _strides
from clreduce._containers.device import as_view
from clreduce._containers.kinds import is_pyopencl
from clreduce._operands import sliced
from clreduce._views import View, allocate, upload_into

if TYPE_CHECKING:
    from clreduce._call import Call
    from clreduce._core import _Observer
    from clreduce._strides import Shape
    from clreduce._views import Operand

# Results that pass through a temporary do so this many at a time: at most 32 MiB, and a cast of it.
PIECE_ITEMS = 1 << 21

# Bounds the exact test for overlap, whose worst case is exponential. Undecided counts as overlap.
_OVERLAP_WORK = 1000


def checked(out: Any, shape: Shape) -> Operand:
    """The operand for `out`, if it can take a result of this shape."""
    target = np.asarray(out) if isinstance(out, np.ndarray) else as_view(out, to_write=True)
    if target is None:
        raise TypeError(f"out must be a NumPy array or a device array, not {type(out).__name__}")
    if target.shape != shape:
        raise ValueError(f"out has shape {target.shape}, but the result has shape {shape}")
    if isinstance(target, np.ndarray) and not target.flags.writeable:
        raise ValueError("out is read-only")
    return target


def write(
    call: Call,
    out: Any,
    target: Operand,
    casts: list[np.dtype[Any]],
    observer: _Observer | None,
    check: Callable[[int], None] | None,
) -> int:
    """Run `call` into `target`, the operand for `out`, and return the core's notes.

    `casts` are the dtypes that the result goes through, from the core's to the target's. `check`
    sees the notes before anything is written, and may raise.
    """
    # PyOpenCL's sub-buffers and shared virtual memory can alias in ways that cannot be seen here.
    may_alias = is_pyopencl(out) or any(overlap(target, x) for x in call.inputs())
    size = math.prod(target.shape)
    if may_alias or (check and size <= PIECE_ITEMS):
        return _write_piece(call, target, casts, observer, in_place=False, check=check)
    if check:  # Too large for a temporary, so the data is read twice.
        _check_first(call, target, check)
    if size <= PIECE_ITEMS or _needs_no_temporary(call, target, casts):
        return _write_piece(call, target, casts, observer)

    bytes_per_output = math.prod(call.x.shape) // size * call.x.dtype.itemsize
    pieces = _observe.Pieces(size * bytes_per_output, observer)
    notes = 0
    for piece, key in _pieces(call, PIECE_ITEMS):
        part = sliced(target, key)
        observer = pieces.observer(math.prod(part.shape) * bytes_per_output)
        notes |= _write_piece(piece, part, casts, observer)
    pieces.finish()
    return notes


def _check_first(call: Call, target: Operand, check: Callable[[int], None]) -> None:
    """Only the notes matter, so a result may wrap to one byte, and 16 times as many fit."""
    byte = np.dtype(np.uint8)
    narrow = call._replace(options=call.options | {"result": byte})
    for piece, key in _pieces(narrow, 16 * PIECE_ITEMS):
        hint = _temporary_for(piece, sliced(target, key), [byte])
        check(piece.run(call.preliminary_observer(), hint)[1])
        del hint  # The next piece can have its memory.


def overlap(target: Operand, x: Operand) -> bool:
    if isinstance(target, View) or isinstance(x, View):
        return isinstance(target, View) and isinstance(x, View) and target.buffer.overlaps(x.buffer)
    return np.may_share_memory(target, x, _OVERLAP_WORK)  # type: ignore[arg-type, unused-ignore]


def _is_contiguous(x: Operand) -> bool:
    if isinstance(x, np.ndarray):
        return x.flags.c_contiguous and x.flags.aligned
    return _strides.is_contiguous(x.shape, x.strides, x.dtype.itemsize)


def _core_can_deliver(call: Call, target: Operand, casts: list[np.dtype[Any]]) -> bool:
    """Whether the core's result can reach `target` without a detour through NumPy."""
    if isinstance(target, np.ndarray):
        return all(dtype == target.dtype for dtype in casts)
    return isinstance(call.x, View) and len({dtype.kind == "c" for dtype in casts}) == 1


def _temporary_for(call: Call, target: Operand, casts: list[np.dtype[Any]]) -> View | None:
    """Memory that keeps a result on the device of `target`, if the core can deliver it there."""
    if isinstance(target, View) and _core_can_deliver(call, target, casts):
        return allocate(target.buffer, target.shape, casts[0], temporary=True)
    return None


def _needs_no_temporary(call: Call, target: Operand, casts: list[np.dtype[Any]]) -> bool:
    # The core lays out its result in the order of the input's strides, broadcast axes outermost.
    axes = enumerate(zip(call.x.shape, call.x.strides, strict=True))
    pitches = [abs(step) or math.inf for i, (n, step) in axes if n > 1 and i not in call.axes]
    in_c_order = _is_contiguous(target) and pitches == sorted(pitches, reverse=True)
    return in_c_order and casts[0] == target.dtype and _core_can_deliver(call, target, casts)


def _pieces(call: Call, room: int) -> Iterator[tuple[Call, tuple[slice, ...]]]:
    """Split `call` along its kept axes, into calls of at most `room` outputs, and their places."""
    shape = call.x.shape
    cuts: list[list[slice]] = []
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
    target: Operand,
    casts: list[np.dtype[Any]],
    observer: _Observer | None,
    in_place: bool = True,
    check: Callable[[int], None] | None = None,
) -> int:
    hint: Operand | None
    if in_place:
        hint = target if _core_can_deliver(call, target, casts) else None
    else:
        hint = _temporary_for(call, target, casts)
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
        _core.copy(target, View(*result), None)
    else:
        upload_into(target, np.asarray(result))
    return notes
