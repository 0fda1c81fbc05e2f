"""Scans of Dask arrays. A block of a running sum starts from the exact totals of the blocks before
it. A block of windows borrows elements from its neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from clreduce import _arguments
from clreduce._containers import units, unpack
from clreduce._containers.kinds import is_masked
from clreduce._partial.dask_graph import as_declared
from clreduce._partial.version import Versioned
from clreduce._scans.runner import Runner, new_result
from clreduce._scans.scan import Elements, Scan

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._partial.states import Totals

# The core takes 600 bytes for each line that it carries a total into.
CARRIED_LINES = 1 << 15

# A task holds the totals of so many blocks, and no result is ready before they all are.
_SPAN_BLOCKS = 4


@dataclass(frozen=True)
class _Carry:
    """The totals of a block's lines, in the parts of `Scan.lines`. Dask adds these up."""

    parts: list[Totals]
    unit: str | None  # of the elements

    def common_unit(self, unit: str | None) -> Any:
        return units.common(self.unit, unit, "the blocks of this array")

    def __add__(self, other: _Carry | int) -> _Carry:
        if not isinstance(other, _Carry):
            return self  # beside the 0 that comes before the first block
        parts = [a.merged(b) for a, b in zip(self.parts, other.parts, strict=True)]
        return _Carry(parts, self.common_unit(other.unit))

    __radd__ = __add__


@dataclass(frozen=True, eq=False)
class _Job(Versioned):
    """The steps of one scan. It is pickled to the workers."""

    scan: Scan
    dtype: np.dtype[Any]  # as the array declares it

    def totals(self, block: Any) -> NDArray[np.object_]:
        elements, unit = self._elements(block)
        keys = self.scan.lines(elements.x.shape, CARRIED_LINES)
        carry = _Carry([self.scan.totals(elements.part(key)) for key in keys], unit)
        return np.full((1,) * len(elements.x.shape), carry, object)

    def running(self, block: Any, before: NDArray[np.object_]) -> Any:
        (elements, unit), carry = self._elements(block), before.item()
        if carry:
            carry.common_unit(unit)
        runner = Runner(self.scan, elements.x)
        result = new_result(elements.x, elements.x.shape, self.scan.casts[-1])
        for at, key in enumerate(self.scan.lines(result.shape, CARRIED_LINES)):
            runner.fill(elements.part(key), result[key], carry.parts[at] if carry else None)
        runner.finish()
        if is_masked(block):
            return np.ma.MaskedArray(result, np.ma.getmaskarray(block).copy())
        return result

    def moving(self, block: Any) -> NDArray[Any]:
        elements = self._elements(block)[0]
        runner = Runner(self.scan, elements.x)
        result = new_result(elements.x, elements.x.shape, self.scan.casts[-1])
        runner.fill(elements, result)
        runner.finish()
        return result

    def _elements(self, block: Any) -> tuple[Elements, str | None]:
        """And the name of any unit."""
        contents = as_declared(unpack(block, "a"), self.dtype)
        return Elements(contents.elements, contents.mask), units.name_in(contents)


def _job(scan: Scan, a: Any, out: Any) -> tuple[_Job, Any]:
    """And the result's meta."""
    _arguments.refuse_out_for_dask(out)
    if (unit := units.unit_of(a._meta)) is not None:
        units.warn_of_dropping(unit, "a")  # A worker's warning may never reach the caller.
    return _Job(scan, a.dtype), np.empty((0,) * a.ndim, scan.casts[-1])


def _sums_before(totals: Any, scan: Scan) -> Any:
    """For each block of one carry, the sum of those before it along the axis, or 0.

    It is a tree: neighbours are summed in spans, and each span starts from the spans before it.
    Dask's own `cumsum` is missing when it plans queries.
    """
    axis, meta = scan.axis, totals._meta
    first = (*totals.chunks[:axis], (1,), *totals.chunks[axis + 1 :])
    zeros = da.zeros(tuple(map(sum, first)), dtype=object, chunks=first)
    if totals.shape[axis] == 1:
        return zeros
    spans = totals[scan.along(0, -1)].rechunk({axis: _SPAN_BLOCKS})
    within = spans.map_blocks(partial(np.cumsum, axis=axis), meta=meta)
    ones = tuple((1,) * count for count in spans.numblocks)
    take_last = partial(np.take, indices=[-1], axis=axis)
    before_spans = _sums_before(within.map_blocks(take_last, chunks=ones, meta=meta), scan)
    sums = da.map_blocks(np.add, within, before_spans, chunks=within.chunks, meta=meta)
    return da.concatenate([zeros, sums.rechunk({axis: 1})], axis)


def running(scan: Scan, a: Any, out: Any, flattens: bool, initial: bool) -> Any:
    a = da.ravel(a) if flattens else a
    job, meta = _job(scan, a, out)
    axis, ones = scan.axis, tuple((1,) * len(lengths) for lengths in a.chunks)
    totals = da.map_blocks(job.totals, a, chunks=ones, meta=meta.astype(object))
    carries = _sums_before(totals, scan)
    meta = np.ma.MaskedArray(meta) if is_masked(a._meta) else meta
    sums = da.map_blocks(job.running, a, carries, chunks=a.chunks, meta=meta)
    if not initial:
        return sums
    chunks = tuple((1,) if at == axis else lengths for at, lengths in enumerate(a.chunks))
    zeros = da.zeros(tuple(map(sum, chunks)), dtype=meta.dtype, chunks=chunks)
    return da.concatenate([zeros, sums], axis)


def moving(scan: Scan, a: Any, out: Any) -> Any:
    job, meta = _job(scan, a, out)
    depth = dict.fromkeys(range(a.ndim), (0, 0))
    depth[scan.axis] = (scan.window - 1 - scan.ahead, scan.ahead)
    # Dask joins the blocks that are shorter than the window.
    joined = da.map_overlap(job.moving, a, depth=depth, boundary="none", meta=meta)
    return joined if joined.chunks == a.chunks else joined.rechunk(a.chunks)
