"""Runs a scan. The core takes arrays that lie where it runs, and a result of the dtype that it
rounds to. Everything else goes through it in tiles."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _dtypes, _observe, _output, _strides
from clreduce._containers.device import plain_target
from clreduce._containers.kinds import is_pyopencl
from clreduce._operands import reshaped, sliced
from clreduce._scans.scan import Elements, Scan
from clreduce._views import View, allocate, upload_into

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._partial.states import Totals
    from clreduce._strides import Shape
    from clreduce._views import Operand

# A call holds up to five tiles. A tile is never shorter than the window.
TILE_BYTES = 32 << 20

# A tile of columns has rows of this many elements, if the array's are as long.
_TILE_ROW = 4096


class Runner:
    """One call, which profiles and progress bars see as one however many tiles it takes."""

    def __init__(self, scan: Scan, x: Operand) -> None:
        self._scan = scan
        self._index, self._reason = _core.place(x, scan.vector, scan.device)
        self._uploads = self._index is not None and not isinstance(x, View)
        self._device = x.buffer.device if isinstance(x, View) and self._index == -1 else self._index
        total_bytes = math.prod(x.shape) * x.dtype.itemsize
        watched = _observe.local.observer and total_bytes
        self._pieces = _observe.Pieces(total_bytes) if watched else None
        self._runs: list[tuple[Any, list[Any]]] = []  # what records each, and its fields

    def fill(self, elements: Elements, target: Operand, carry: Totals | None = None) -> None:
        """Scan into `target`, which is apart from the elements or is those very elements."""
        if 0 in target.shape:
            return
        if self._core_can_fill(elements.x, target):
            self._run(elements, target, self._scan.ahead, carry)
            return
        scan, x = self._scan, elements.x
        length, room = x.shape[scan.axis], self._room(x)
        if carry is None:
            pitch = abs(x.strides[scan.axis])
            across = (n for n, step in zip(x.shape, x.strides, strict=True) if abs(step) < pitch)
            rows = max(room // min(math.prod(across), _TILE_ROW), scan.window, 1)
            for key in scan.lines(x.shape, max(room // min(rows, length), 1)):
                self._stream(elements.part(key), sliced(target, key), rows, None)
        else:
            self._stream(elements, target, max(room * length // math.prod(x.shape), 1), carry)

    def fill_flat(self, elements: Elements, target: Operand) -> None:
        """A running sum in C order, of elements that no view can flatten."""
        start, carry = 0, None
        for key in _strides.boxes(elements.x.shape, self._room(elements.x)):
            x, mask = (None if part is None else _flat_copy(part) for part in elements.part(key))
            assert x is not None
            piece, stop = Elements(x, mask), start + x.shape[0]
            self.fill(piece, sliced(target, (slice(start, stop),)), carry)
            if stop < target.shape[0]:
                start, carry = stop, self._scan.totals(piece, carry)

    def finish(self) -> None:
        if self._pieces:
            for record, fields in self._runs:
                record(self._device, *fields[:4], self._reason, *fields[4:])
            self._pieces.finish()

    def _room(self, x: Operand) -> int:
        return TILE_BYTES // max(dtype.itemsize for dtype in (x.dtype, *self._scan.casts))

    def _core_can_fill(self, x: Operand, target: Operand) -> bool:
        return (
            not self._uploads
            and isinstance(x, View) == isinstance(target, View)
            and all(dtype == target.dtype for dtype in self._scan.casts)
            and _is_aligned(target)
            and not _output.overlap(target, x)
        )

    def _stream(self, elements: Elements, target: Operand, rows: int, carry: Totals | None) -> None:
        """A tile is delivered once the next one, which may need its elements, has been computed."""
        scan, length = self._scan, target.shape[self._scan.axis]
        behind = max(scan.window - 1 - scan.ahead, 0)
        waiting: tuple[Operand, Operand] | None = None
        for start in range(0, length, rows):
            first, stop = max(start - behind, 0), start + rows
            tile = elements.part(scan.along(first, stop + scan.ahead))
            place = sliced(target, scan.along(start, stop))
            result = self._tile_result(tile, place.shape, start - first + scan.ahead, carry)
            if not scan.window and stop < length:
                carry = scan.totals(tile, carry)
            if waiting:
                self._deliver(*waiting)
            waiting = result, place
        if waiting:
            self._deliver(*waiting)

    def _tile_result(
        self, tile: Elements, shape: Shape, lead: int, carry: Totals | None
    ) -> Operand:
        x, mask = tile
        dtype, uploaded_bytes = self._scan.casts[0], 0
        if self._uploads:
            assert self._index is not None
            x = _copy_to(self._index, x)
            mask = None if mask is None else _copy_to(self._index, mask)
            uploaded_bytes = math.prod(x.shape) * (x.dtype.itemsize + (mask is not None))
        result: Operand = (
            allocate(x.buffer, shape, dtype, temporary=True)
            if isinstance(x, View)
            else new_result(x, shape, dtype)
        )
        self._run(Elements(x, mask), result, lead, carry)
        self._count_copy(uploaded_bytes)
        return result

    def _run(self, elements: Elements, out: Operand, lead: int, carry: Totals | None) -> None:
        scan, piece_bytes = self._scan, math.prod(out.shape) * elements.x.dtype.itemsize
        observer = self._pieces.observer(piece_bytes) if self._pieces else None
        ledger, vector = None if carry is None else carry.ledger, scan.vector is not False
        fields = _core.scan(scan[:6], *elements, out, scan.axis, lead, ledger, vector, observer)
        if observer and observer[0]:
            self._runs.append((observer[0], list(fields)))

    def _count_copy(self, nbytes: int) -> None:
        if self._runs:
            self._runs[-1][1][3] += nbytes

    def _deliver(self, result: Operand, place: Operand) -> None:
        casts, nbytes = self._scan.casts, math.prod(result.shape) * result.dtype.itemsize
        if isinstance(result, View):
            stays_complex_or_real = len({dtype.kind == "c" for dtype in casts}) == 1
            if isinstance(place, View) and stays_complex_or_real and not self._uploads:
                _core.copy(place, result, None)
                return
            self._count_copy(nbytes)
            same_dtype = all(dtype == place.dtype for dtype in casts)
            if isinstance(place, np.ndarray) and same_dtype and place.flags.carray:
                _core.copy(place, result, None)
                return
            view, result = result, np.empty(result.shape, result.dtype)
            _core.copy(result, view, None)
        for dtype in casts:
            result = _dtypes.cast(result, dtype)
        if isinstance(place, View):
            self._count_copy(result.nbytes)
        assign(place, result)


def directly(what: Any, x: Operand, rounds_as: str, axis: int, lead: int, out: Any) -> Any:
    """The short way for a plain operand that is scanned where it lies, in a call that nobody
    watches; else None.

    `what` has the first fields of a `Scan`. NumPy's own calls take a few microseconds, and a GPU's
    twenty.
    """
    if _observe.local.observer:
        return None
    dtype = _core.result_dtype(rounds_as, x.dtype)
    target: Operand | None = None
    if isinstance(x, View):
        target = None if 0 in x.shape else plain_target(x, out, x.shape, dtype)
    elif out is None and _core.place(x, None, None)[0] is None:
        target = np.empty_like(x, dtype)
    if target is None:
        return None
    _core.scan(what, x, None, target, axis, lead, None, True, None)
    return as_result(target) if out is None else out


def assign(place: Operand, values: Any) -> None:
    """`values` are on the host, in the shape of `place`."""
    if isinstance(place, View):
        upload_into(place, values)
    else:
        place[...] = values


def new_result(x: Operand, shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    """In host memory, and in the order of the axes of `x`."""
    return np.empty(shape, dtype) if isinstance(x, View) else np.empty_like(x, dtype, shape=shape)


def new_target(x: Operand, shape: Shape, dtype: np.dtype[Any]) -> Operand:
    """For a call without `out`. A CUDA array's result lies beside it."""
    if isinstance(x, View) and (library := x.buffer.library):
        strides = _strides.contiguous(shape, dtype.itemsize)
        view: View = library.empty(x.buffer, shape, strides, dtype)
        return view
    return new_result(x, shape, dtype)


def as_result(target: Operand) -> Any:
    return target.buffer.library.array(target) if isinstance(target, View) else target


def apart_from(elements: Elements, target: Operand, out: Any, may_be_it: bool = True) -> Elements:
    """The elements, or a copy where `target`, the operand for `out`, overlaps them.

    With `may_be_it`, a target that is those very elements needs none.
    """
    x, mask = elements
    if isinstance(mask, np.ndarray) and _output.overlap(target, mask):
        mask = mask.copy()
    if _output.overlap(target, x):
        needs_copy = not may_be_it or not _are_the_same(x, target)
    else:  # PyOpenCL's sub-buffers and shared virtual memory can alias in ways that cannot be seen.
        needs_copy = isinstance(x, View) and is_pyopencl(out)
    if needs_copy:
        x = _copy_to(x.buffer, x) if isinstance(x, View) else x.copy("K")
    return Elements(x, mask)


def _are_the_same(x: Any, y: Any) -> bool:
    """For operands that overlap. Each view of a CUDA array has a buffer of its own."""
    if (x.shape, x.strides, x.dtype.itemsize) != (y.shape, y.strides, y.dtype.itemsize):
        return False
    if not isinstance(x, View):
        return bool(x.__array_interface__["data"][0] == y.__array_interface__["data"][0])
    one_array = x.buffer.owner is not None and x.buffer.owner is y.buffer.owner
    return (one_array or x.buffer is y.buffer) and x.offset == y.offset


def _is_aligned(x: Operand) -> bool:
    if isinstance(x, View):
        return not any(number % x.dtype.alignment for number in (x.offset, *x.strides))
    return x.flags.aligned


def _copy_to(where: int | _core.Buffer, source: Operand) -> View:
    """Unseen by progress bars."""
    view = allocate(where, source.shape, source.dtype, temporary=True)
    _core.copy(view, source, None)
    return view


def _flat_copy(x: Operand) -> Operand:
    flat = reshaped(
        _copy_to(x.buffer, x) if isinstance(x, View) else np.ascontiguousarray(x),
        (math.prod(x.shape),),
    )
    assert flat is not None
    return flat
