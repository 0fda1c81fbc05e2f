"""Quantiles of Dask arrays. Small slices are gathered. The others are searched, and each reading
computes the blocks anew, so that none has to be kept."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from clreduce._chunks import search
from clreduce._chunks.dask.graph import Graph
from clreduce._chunks.dask.sources import Sources
from clreduce._chunks.search import Search

if TYPE_CHECKING:
    from clreduce._call.request import Request
    from clreduce._chunks.dask.grid import Grid
    from clreduce._chunks.dask.tasks import Leaf
    from clreduce._devices.layout import Shape

# The most that a gathered slice may take, and all blocks along the reduced axes, which gathering
# holds at once. Either may take more if a search would too.
SLICE_BYTES, _GATHERED_BYTES = 1 << 25, 1 << 30

# A search holds the counts of about so many tasks.
_COUNTS_HELD = 8

# Of a task's counts, unless it has too many slices even for the shortest digits.
_COUNTS_BYTES = 1 << 22

# The tasks that end a reading. Those of an earlier search are not repeated for a later one.
_NARROWING = "narrow_search"

# What a block of unknown length is taken to have along a kept axis.
_UNKNOWN_LENGTH = 1 << 10


def _columns_of_block(request: Request, chunks: tuple[Shape, ...]) -> int:
    longest = [_UNKNOWN_LENGTH if math.isnan(sum(own)) else max(own) for own in chunks]
    return math.prod(request.kept_shape(tuple(longest)))


def with_whole_slices(request: Request, x: Any) -> Any:
    """`x` in blocks of about its own size that have whole slices, if that takes little memory."""
    if math.isnan(x.size) or all(x.numblocks[axis] == 1 for axis in request.axes):
        return x
    slice_bytes = request.slice_items(x.shape) * x.dtype.itemsize
    columns = _columns_of_block(request, x.chunks)
    searched = _COUNTS_HELD * search.counts_bytes(request, request.groups or 1, search.LEAST_BITS)
    is_long = slice_bytes > max(SLICE_BYTES, min(searched, _GATHERED_BYTES))
    if (
        x.size == 0
        or is_long
        or (slice_bytes * columns > _GATHERED_BYTES and slice_bytes > searched)
    ):
        return x
    block = list(map(max, x.chunks))
    columns = math.prod(block) * x.dtype.itemsize // slice_bytes
    for axis in reversed(range(x.ndim)):
        if axis not in request.axes:
            block[axis] = min(block[axis], max(columns, 1))
            columns //= max(block[axis], 1)
    return x.rechunk([-1 if axis in request.axes else own for axis, own in enumerate(block)])


class SearchGraph(Graph):
    """The readings follow each other. A box whose slices lie in one leaf needs none."""

    def roots(self, grid: Grid) -> dict[Shape, Any]:
        job, trees = self.job, dict(grid.trees())
        roots = {at: self.root(leaves) for at, leaves in trees.items() if len(leaves) == 1}
        trees = {at: leaves for at, leaves in trees.items() if at not in roots}
        if not trees:
            return roots
        groups = 1 if job.request.groups is None else max(map(len, grid.cohorts))
        slices = _columns_of_block(job.request, self.arrays[0].chunks) * groups
        digits = search.digits(job.request, slices, _COUNTS_BYTES)
        found = dict.fromkeys(trees, self.add("start", partial(Search, digits), []))
        sources = Sources(self.arrays, kept_name=_NARROWING)
        for _ in digits:
            after = self.add("read", _nothing, [*found.values(), *sources.kept])
            copies = sources.again(self.add, after)
            for at, leaves in trees.items():
                found[at] = self._reading(found[at], leaves, copies)
        return roots | found

    def _reading(
        self, before: Any, leaves: list[tuple[Leaf, list[Shape]]], copies: dict[Any, Any]
    ) -> Any:
        level = []
        for leaf, blocks in leaves:
            keys = [copies.get(key, key) for key in self.keys_of(blocks)]
            level.append(
                self.add("count_block", partial(self.job.counts_of, leaf), [before, *keys])
            )
        narrow = partial(self.job.narrow, leaves[0][0].groups)
        return self.add(_NARROWING, narrow, [before, *self.merged(level)])


def _nothing(*_: Any) -> None:
    pass
