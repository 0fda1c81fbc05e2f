"""Scans of Dask arrays. A block of a plain running sum starts from the exact totals of the blocks
before it. Any other block borrows rows from its neighbours."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import dask.array as da
import numpy as np

from clreduce._call.inputs import Block, Inputs
from clreduce._chunks.dask.blocks import as_dask, as_declared, exactly_as_declared, stretched
from clreduce._chunks.dask.tasks import operand_names
from clreduce._chunks.state import State, totals_of
from clreduce._chunks.version import Versioned
from clreduce._containers import units, unpack
from clreduce._containers.kinds import is_masked
from clreduce._devices import observe
from clreduce._devices.operands import spread

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.request import Request
    from clreduce._call.windows import Windows
    from clreduce._devices.layout import Shape

# A task holds the totals of so many blocks, and no result is ready before they all are.
_SPAN_BLOCKS = 4


@dataclass(frozen=True)
class _Carry:
    """The totals of a block's lines. Dask adds these up."""

    totals: State

    def __add__(self, other: _Carry | int) -> _Carry:
        if not isinstance(other, _Carry):
            return self  # beside the 0 that comes before the first block
        return _Carry(self.totals.merged(other.totals))

    __radd__ = __add__


class _Part(NamedTuple):
    """Some rows, which one task takes with those that their windows reach."""

    windows: Windows  # with the labels and coordinates of that widened block alone
    own: slice  # within it


@dataclass(frozen=True, eq=False)
class _Job(Versioned):
    """The steps of one scan. It is pickled to the workers."""

    request: Request

    def totals(self, array: Any) -> NDArray[np.object_]:
        block = self._block_of(array)
        return np.full((1,) * len(block.x.shape), _Carry(totals_of(self.request, block)), object)

    def running(self, array: Any, before: NDArray[np.object_]) -> Any:
        block, carry = self._block_of(array), before.item()
        if carry:
            units.common(carry.totals.units[0], block.units[0], "the blocks of this array")
        options: Any = carry and {"carry": carry.totals.partial}
        sums, _ = self.request.run(block, observe.local.observer, options)
        if is_masked(array):
            return np.ma.MaskedArray(sums, np.ma.getmaskarray(array).copy())
        return sums

    def moving(self, part: NDArray[np.object_], *arrays: Any) -> Any:
        """The entries of one `_Part`, from its widened block of each operand."""
        windows, own = part.item()
        block = self._block_of(*arrays, windows=windows)
        entries, _ = self.request.within(windows).run(block, observe.local.observer)
        if not windows.counts and is_masked(arrays[0]):
            entries = np.ma.MaskedArray(entries, np.ma.getmaskarray(arrays[0]).copy())
        return entries[(*[slice(None)] * self.request.axes[0], own)]

    def _block_of(self, *arrays: Any, windows: Windows | None = None) -> Block:
        declared = as_declared if len(arrays) == 1 else exactly_as_declared
        opened = map(unpack, arrays, operand_names(self.request))
        operands = tuple(map(declared, opened, self.request.operand_dtypes))
        return Block.of(Inputs(operands[0].shape, operands, windows=windows))


def _sums_before(totals: Any, axis: int) -> Any:
    """For each block of one carry, the sum of those before it along the axis, or 0.

    It is a tree: neighbours are summed in spans, and each span starts from the spans before it.
    Dask's own `cumsum` is missing when it plans queries.
    """
    meta = totals._meta
    first = (*totals.chunks[:axis], (1,), *totals.chunks[axis + 1 :])
    zeros = da.zeros(tuple(map(sum, first)), dtype=object, chunks=first)
    if totals.shape[axis] == 1:
        return zeros
    spans = totals[(*[slice(None)] * axis, slice(-1))].rechunk({axis: _SPAN_BLOCKS})
    within = spans.map_blocks(partial(np.cumsum, axis=axis), meta=meta)
    ones = tuple((1,) * count for count in spans.numblocks)
    take_last = partial(np.take, indices=[-1], axis=axis)
    before_spans = _sums_before(within.map_blocks(take_last, chunks=ones, meta=meta), axis)
    sums = da.map_blocks(np.add, within, before_spans, chunks=within.chunks, meta=meta)
    return da.concatenate([zeros, sums.rechunk({axis: 1})], axis)


def _joined(lengths: Shape, least: int) -> Shape:
    """Neighbouring blocks become one, until each has at least so many rows."""
    joined = [0]
    for length in lengths:
        if joined[-1] >= least:
            joined.append(0)
        joined[-1] += length
    if len(joined) > 1 and joined[-1] < least:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _widened(array: Any, axis: int, lengths: Shape, reach: tuple[int, int]) -> Any:
    """In blocks of these lengths, each with the rows that it reaches of its neighbours."""
    if array.chunks[axis] == (1,):  # It may be broadcast.
        return array
    if array.chunks[axis] != lengths:
        array = array.rechunk({axis: lengths})
    if len(lengths) == 1 or not any(reach):
        return array
    depth = dict.fromkeys(range(array.ndim), 0) | {axis: reach}
    return da.overlap.overlap(array, depth, "none", allow_rechunk=False)


def _in_parts(job: _Job, arrays: list[Any], windows: Windows, meta: Any) -> Any:
    """A task for each part of the axis and each block of the others. The result has x's chunks."""
    x, (axis,) = arrays[0], job.request.axes
    reach = windows.reach(x.shape[axis])
    if 0 in x.shape:  # Dask declines to rechunk it.
        reach, lengths = (0, 0), x.chunks[axis]
    else:
        lengths = _joined(x.chunks[axis], max(*reach, 1))
    parts, windows = np.empty(len(lengths), object), windows.copied()
    edges = [0, *itertools.accumulate(lengths)]
    for at, (start, stop) in enumerate(itertools.pairwise(edges)):
        rows = slice(max(start - reach[0], 0), min(stop + reach[1], edges[-1]))
        parts[at] = _Part(windows.cut(rows), slice(start - rows.start, stop - rows.start))
    entries = da.map_blocks(
        job.moving,
        da.from_array(spread(parts, (axis,), x.ndim), 1),
        *[_widened(array, axis, lengths, reach) for array in arrays],
        chunks=(*x.chunks[:axis], lengths, *x.chunks[axis + 1 :]),
        meta=meta,
    )
    return entries if lengths == x.chunks[axis] else entries.rechunk({axis: x.chunks[axis]})


def build(request: Request, inputs: Inputs, windows: Windows) -> Any:
    first, *others = inputs.operands
    a = stretched(as_dask(first, "a"), inputs.shape, *others)
    if len(request.axes) != 1:
        a, request = da.ravel(a), request._replace(axes=(0,))
    # A block may be wider than its array is declared, and must not change the dtypes.
    dtypes: Any = {"result": request.rounded_dtypes[0]}
    if not others:
        dtypes["convert"] = request.element
    job, (axis,) = _Job(request._replace(options=request.options | dtypes)), request.axes
    plain = np.empty((0,) * a.ndim, request.result_dtypes[0])
    meta = np.ma.MaskedArray(plain) if is_masked(a._meta) and not windows.counts else plain
    if not windows.carries:
        named = zip(others, operand_names(request)[1:], strict=True)
        return _in_parts(job, [a, *[as_dask(*each, a) for each in named]], windows, meta)

    ones = tuple((1,) * len(lengths) for lengths in a.chunks)
    carries = _sums_before(
        da.map_blocks(job.totals, a, chunks=ones, meta=plain.astype(object)), axis
    )
    return da.map_blocks(job.running, a, carries, chunks=a.chunks, meta=meta)


def after_zeros(sums: Any, axis: int) -> Any:
    """With a zero in front of each line."""
    chunks = tuple((1,) if at == axis else lengths for at, lengths in enumerate(sums.chunks))
    zeros = da.zeros(tuple(map(sum, chunks)), dtype=sums.dtype, chunks=chunks)
    return da.concatenate([zeros, sums], axis)
