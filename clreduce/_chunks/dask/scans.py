"""Scans of Dask arrays. A block of a running sum starts from the exact totals of the blocks before
it. A block of windows borrows elements from its neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from clreduce._call.inputs import Block, Inputs
from clreduce._chunks.dask.blocks import as_declared
from clreduce._chunks.state import State, totals_of
from clreduce._chunks.version import Versioned
from clreduce._containers import units, unpack
from clreduce._containers.kinds import is_masked
from clreduce._devices import observe

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.request import Request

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

    def moving(self, array: Any) -> Any:
        return self.request.run(self._block_of(array), observe.local.observer)[0]

    def _block_of(self, array: Any) -> Block:
        contents = as_declared(unpack(array, "a"), self.request.operand_dtypes[0])
        return Block.of(Inputs(contents.shape, (contents,)))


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


def build(request: Request, a: Any) -> Any:
    if len(request.axes) != 1:
        a, request = da.ravel(a), request._replace(axes=(0,))
    # A block may be wider than its array is declared, and must not change the dtypes.
    dtypes: Any = {"convert": request.element, "result": request.rounded_dtypes[0]}
    job, (axis,) = _Job(request._replace(options=request.options | dtypes)), request.axes
    meta = np.empty((0,) * a.ndim, request.result_dtypes[0])
    if windows := request.options["windows"]:
        length, _, ahead = windows
        depth = dict.fromkeys(range(a.ndim), (0, 0)) | {axis: (length - 1 - ahead, ahead)}
        # Dask joins the blocks that are shorter than the window.
        joined = da.map_overlap(job.moving, a, depth=depth, boundary="none", meta=meta)
        return joined if joined.chunks == a.chunks else joined.rechunk(a.chunks)

    ones = tuple((1,) * len(lengths) for lengths in a.chunks)
    carries = _sums_before(
        da.map_blocks(job.totals, a, chunks=ones, meta=meta.astype(object)), axis
    )
    meta = np.ma.MaskedArray(meta) if is_masked(a._meta) else meta
    return da.map_blocks(job.running, a, carries, chunks=a.chunks, meta=meta)


def after_zeros(sums: Any, axis: int) -> Any:
    """With a zero in front of each line."""
    chunks = tuple((1,) if at == axis else lengths for at, lengths in enumerate(sums.chunks))
    zeros = da.zeros(tuple(map(sum, chunks)), dtype=sums.dtype, chunks=chunks)
    return da.concatenate([zeros, sums], axis)
