"""The plan of a reduction over the blocks of a Dask array: its cohorts, and the leaves of each."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._chunks import plan
from clreduce._chunks.dask.tasks import Leaf

if TYPE_CHECKING:
    from collections.abc import Iterator

    from clreduce._call.inputs import Labels
    from clreduce._call.request import Request
    from clreduce._devices.layout import Shape

# About what an output takes in the states that a tree holds at one time.
_TREE_BYTES_PER_OUTPUT = 64

# A cohort whose tree takes so much repays its tasks. So do those whose trees are as large as a
# block, if they are no more than the blocks.
_LARGE_TREE_BYTES = 1 << 25

# A state of so many outputs costs more than a few rows do. Blocks are then joined until each of
# their groups has about the members, within these bounds on the bytes.
_MANY_OUTPUTS, _MEMBERS = 1 << 10, 8
_LEAST_BATCH_BYTES, _MOST_BATCH_BYTES = 1 << 19, 1 << 24


class Grid:
    def __init__(self, request: Request, chunks: tuple[Shape, ...], labels: Labels | None) -> None:
        """`labels` are those in memory."""
        self._request, self._axes, self._labels = request, request.axes, labels
        # A block of unknown length stands for one place along that axis, and is never joined.
        lengths = [(1,) * len(own) if math.isnan(sum(own)) else own for own in chunks]
        self._knows_rows = not any(math.isnan(sum(chunks[axis])) for axis in self._axes)
        self._edges = [(0, *itertools.accumulate(own)) for own in lengths]
        self._shape = tuple(edges[-1] for edges in self._edges)
        self._block = tuple(map(max, lengths))
        self._columns = math.prod(request.kept_shape(self._block))
        self._item_bytes = sum(dtype.itemsize for dtype in request.operand_dtypes)
        self._rows = None
        if self._axes:
            row_items = math.prod(self._shape[axis] for axis in self._axes[1:])
            self._rows = plan.Rows(self._edges[self._axes[0]], labels, row_items)
        size = request.groups
        self.cohorts: list[Any] = [None] if size is None else self._cohorts(size)

    def _cohorts(self, size: int) -> list[range]:
        """Those that take least memory: for their states, and for blocks that others need too.

        Several have to save half of what one would take.
        """
        best, least_bytes = [range(size)], size * self._columns * _TREE_BYTES_PER_OUTPUT // 2
        if not (self._labels and self._rows):
            return best
        block_bytes = math.prod(self._block) * self._item_bytes
        for width in plan.widths(size):
            tree_bytes = width * self._columns * _TREE_BYTES_PER_OUTPUT
            is_large = tree_bytes >= _LARGE_TREE_BYTES
            if not (is_large or tree_bytes >= block_bytes):
                continue
            if not (shares := self._rows.shares(width)):
                continue
            numbers, units = shares
            waiting_blocks = int(np.bincount(numbers[np.bincount(units)[units] > 1]).max(initial=0))
            cost = tree_bytes + waiting_blocks * block_bytes
            is_few = np.count_nonzero(np.diff(numbers)) < self._rows.edges.size
            if (is_large or is_few) and cost < least_bytes:
                best, least_bytes = plan.cohorts(size, width, numbers), cost
        return best

    def _most_groups_in_block(self) -> int:
        if self._labels and self._rows and (shares := self._rows.shares(1)):
            return int(np.bincount(shares[1]).max(initial=1))
        return self._request.groups or 1

    def _batch_rows(self, width: int) -> int:
        """For blocks that each have so many groups of a cohort."""
        if not (self._rows and self._knows_rows) or width * self._columns < _MANY_OUTPUTS:
            return 1
        places = max(math.prod(self._block[axis] for axis in self._axes[1:]), 1)
        row_bytes = places * self._columns * self._item_bytes
        wanted_bytes = max(_MEMBERS * width * row_bytes // places, _LEAST_BATCH_BYTES)
        return min(wanted_bytes, _MOST_BATCH_BYTES) // row_bytes

    def trees(self) -> Iterator[tuple[Shape, list[tuple[Leaf, list[Shape]]]]]:
        """For each chunk of the result: its index, and its leaves with those of their blocks."""
        most_groups = self._most_groups_in_block()
        for number, groups in enumerate(self.cohorts):
            rows = self._batch_rows(1 if groups is None else min(len(groups), most_groups))
            wanted = groups if self._labels else None
            batches = self._rows.batches(wanted, rows) if self._rows else [[(0, slice(None))]]
            for box in self._indices(self._request.kept_shape(tuple(range(len(self._edges))))):
                # Along the lead, each batch has blocks of its own.
                lines = self._indices(self._axes[1:], box)
                leaves = [self._leaf(line, runs, groups) for line in lines for runs in batches]
                yield self._request.per_axis(box, number, 0), leaves

    def _indices(self, axes: Shape, first: Shape | None = None) -> Iterator[Shape]:
        """Of the blocks along some axes, from the `first`."""
        fixed = first or (0,) * len(self._edges)
        choices = [
            range(len(edges) - 1) if axis in axes else [fixed[axis]]
            for axis, edges in enumerate(self._edges)
        ]
        return itertools.product(*choices)

    def _leaf(
        self, line: Shape, runs: list[tuple[int, slice]], groups: range | None
    ) -> tuple[Leaf, list[Shape]]:
        index, keys, cuts, blocks = list(line), [], [], []
        key = [slice(*edges[at : at + 2]) for edges, at in zip(self._edges, line, strict=True)]
        for unit, rows in runs:
            cut = slice(None)
            for lead in self._axes[:1]:
                index[lead], key[lead], start = unit, rows, self._edges[lead][unit]
                if self._knows_rows:
                    cut = slice(rows.start - start, rows.stop - start)
            keys.append(tuple(key))
            cuts.append(cut)
            blocks.append(tuple(index))
        batch = plan.Batch(keys, self._axes, self._shape)
        return Leaf.of(batch, cuts, self._labels, groups), blocks
