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

# The most that a gathered slice may take.
SLICE_BYTES = 1 << 25

# Gathering holds all blocks along the reduced axes at once. They may take so much, or as much as
# so many counts, which is about what a search holds.
_GATHERED_BYTES, _COUNTS_HELD = 1 << 30, 8

# Of a task's counts, unless it has too many slices even for the shortest digits.
_COUNTS_BYTES = 1 << 22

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
    counted = search.counts_bytes(request, columns * (request.groups or 1), search.LEAST_BITS)
    room = max(_GATHERED_BYTES, _COUNTS_HELD * counted)
    if slice_bytes > SLICE_BYTES or slice_bytes * columns > room:
        return x
    block = list(map(max, x.chunks))
    columns = math.prod(block) * x.dtype.itemsize // max(slice_bytes, 1)
    for axis in reversed(range(x.ndim)):
        if axis not in request.axes:
            block[axis] = min(block[axis], max(columns, 1))
            columns //= max(block[axis], 1)
    if x.size == 0:  # Dask declines to rechunk it.
        return x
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
        sources, copies = Sources(self.arrays), {}
        for reading in range(len(digits)):
            if reading:
                copies = sources.again(
                    self.add, after=self.add("read", _nothing, [*found.values()])
                )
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
        return self.add("narrow", narrow, [before, *self.merged(level)])


def _nothing(*_: Any) -> None:
    pass
