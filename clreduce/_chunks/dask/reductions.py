"""A reduction of Dask arrays: for each chunk of the result, a tree that merges exact states."""

from __future__ import annotations

import itertools
import math
from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from clreduce._call.outcome import Outcome
from clreduce._chunks import plan
from clreduce._chunks.dask.blocks import as_dask, stretched
from clreduce._chunks.dask.tasks import Job, Leaf, merged, operand_names, pick
from clreduce._containers.kinds import is_dask
from clreduce._devices.operands import spread

if TYPE_CHECKING:
    from collections.abc import Iterator

    from clreduce._call.inputs import Inputs, Labels
    from clreduce._call.request import Request
    from clreduce._devices.layout import Shape

# About what an output takes in the states that a tree holds at one time.
_TREE_BYTES_PER_OUTPUT = 64

# A cohort has this many outputs at least, or as many as a block has elements.
_LEAST_COHORT_OUTPUTS = 1 << 19

# A state of so many outputs costs more than a few rows do. Blocks are then joined until each of
# their groups has about the members, within these bounds on the bytes.
_MANY_OUTPUTS, _MEMBERS = 1 << 10, 8
_LEAST_BATCH_BYTES, _MOST_BATCH_BYTES = 1 << 19, 1 << 24


def build(request: Request, inputs: Inputs) -> list[Any]:
    """The lazy results."""
    statistic, axes, labels = request.statistic, request.axes, inputs.labels
    if statistic.gives_position and math.isnan(request.slice_items(inputs.shape)):
        raise ValueError(
            f"{statistic.called} needs known chunk sizes; call the array's compute_chunk_sizes()"
        )
    first, *others = inputs.operands
    x = stretched(as_dask(first, "a"), inputs.shape, *others)
    arrays = [
        x,
        *(as_dask(*each, x) for each in zip(others, operand_names(request)[1:], strict=True)),
    ]
    if inputs.where is not None:
        arrays.append(as_dask(inputs.where, "where", x))
    if labels and is_dask(labels.values):
        arrays.append(as_dask(spread(labels.values, axes, x.ndim), "by", x))
        labels = None
    elif labels:  # The caller may change its own before the result is computed.
        labels = labels.on_host()
        labels = labels._replace(values=labels.values.copy())

    graph = _Graph(Job(request, inputs.where is not None), arrays, labels)
    chunks = request.per_axis(x.chunks, tuple(map(len, filter(_is_range, graph.cohorts))), (1,))
    boxes = graph.as_array(tuple(map(len, chunks)))
    return [
        boxes.map_blocks(pick, index, chunks=chunks, meta=meta, dtype=meta.dtype)
        for index, meta in enumerate(_metas(request, len(chunks)))
    ]


def _is_range(cohort: range | None) -> bool:
    return cohort is not None


class _Graph:
    """The tasks of a job. The `arrays` have the blocks of the first, or one along an axis."""

    def __init__(self, job: Job, arrays: list[Any], labels: Labels | None) -> None:
        self._job, self._arrays, self._labels = job, arrays, labels
        self._request, self._axes = job.request, job.request.axes
        self._fan_in = max(dask.config.get("split_every", None) or 4, 2)
        self._token = tokenize(job, arrays, labels and tuple(labels), self._fan_in)
        self._names = [_first_key(each)[0] for each in arrays]
        self._tasks: dict[Any, Any] = {}

        # A block of unknown length stands for one place along that axis, and is never joined.
        x = arrays[0]
        lengths = [own if not math.isnan(sum(own)) else (1,) * len(own) for own in x.chunks]
        self._edges = [(0, *itertools.accumulate(own)) for own in lengths]
        self._shape = tuple(edges[-1] for edges in self._edges)
        self._block = tuple(map(max, lengths))
        self._knows_rows = not math.isnan(self._request.slice_items(x.shape))
        self._columns = math.prod(self._request.kept_shape(self._block))
        self._rows = None
        if self._axes:
            row_items = math.prod(self._shape[axis] for axis in self._axes[1:])
            self._rows = plan.Rows(self._edges[self._axes[0]], labels, row_items)
        size = self._request.groups
        self.cohorts = [None] if size is None else plan.cohorts(size, self._width(size))

    def _width(self, size: int) -> int:
        """The groups of a cohort. Its states take memory, and so do blocks that others need too."""
        if not (self._labels and self._rows):
            return size
        block_items = math.prod(self._block)
        block_bytes = block_items * self._arrays[0].dtype.itemsize
        costs = {size: size * self._columns * _TREE_BYTES_PER_OUTPUT}
        for width in plan.widths(size):
            is_wide = width * self._columns >= min(block_items, _LEAST_COHORT_OUTPUTS)
            if is_wide and (shares := self._rows.shares(width)):
                cohorts, units = shares
                waiting = np.bincount(cohorts[np.bincount(units)[units] > 1]).max(initial=0)
                costs[width] = (
                    width * self._columns * _TREE_BYTES_PER_OUTPUT + waiting * block_bytes
                )
        return min(costs, key=costs.__getitem__)

    def _batch_rows(self) -> int:
        width = len(self.cohorts[0] or [None])
        if not (self._rows and self._knows_rows) or width * self._columns < _MANY_OUTPUTS:
            return 1
        places = max(math.prod(self._block[axis] for axis in self._axes[1:]), 1)
        row_bytes = places * self._columns * sum(each.dtype.itemsize for each in self._arrays)
        if self._labels and (shares := self._rows.shares(1)):  # A block may have fewer groups.
            width = min(width, np.bincount(shares[1]).max(initial=1))
        wanted_bytes = max(_MEMBERS * width * row_bytes // places, _LEAST_BATCH_BYTES)
        return int(min(wanted_bytes, _MOST_BATCH_BYTES) // row_bytes)

    def as_array(self, counts: Shape) -> Any:
        """Has the results of a box of outputs in place of each block, and so many of those."""
        # Only this way into an array, from a graph, exists both with and without query planning.
        template = da.zeros(counts, chunks=1).map_blocks(
            partial(pick, self._token), meta=np.zeros((0,) * len(counts))
        )
        name = _first_key(template)[0]
        blocks = [
            [0] if axis in self._axes else range(len(edges) - 1)
            for axis, edges in enumerate(self._edges)
        ]
        batch_rows = self._batch_rows()
        for number, groups in enumerate(self.cohorts):
            runs: list[Any] = [[(0, None)]]
            if self._rows:
                runs = self._rows.batches(groups if self._labels else None, batch_rows)
            for box in itertools.product(*blocks):
                key = (name, *self._request.per_axis(box, number, 0))
                self._add_tree(key, list(self._leaves(box, groups, runs)), groups)
        rebuild, arguments = template.__dask_postpersist__()
        return rebuild(HighLevelGraph.from_collections(name, self._tasks, self._arrays), *arguments)

    def _leaves(
        self, box: Shape, groups: range | None, runs: list[Any]
    ) -> Iterator[tuple[Leaf, list[Any]]]:
        """Each with the keys of its blocks."""
        lead, others = self._axes[:1], self._axes[1:]
        for numbers in itertools.product(*(range(len(self._edges[at]) - 1) for at in others)):
            index = list(box)
            for axis, number in zip(others, numbers, strict=True):
                index[axis] = number
            key = [slice(*edges[at : at + 2]) for edges, at in zip(self._edges, index, strict=True)]
            for batch in runs:
                keys, cuts, blocks = [], [], []
                for unit, rows in batch:
                    cut = slice(None)
                    for axis in lead:
                        index[axis], key[axis], start = unit, rows, self._edges[axis][unit]
                        if self._knows_rows:
                            cut = slice(rows.start - start, rows.stop - start)
                    keys.append(tuple(key))
                    cuts.append(cut)
                    blocks += self._keys_at(index)
                yield (
                    Leaf.of(plan.Batch(keys, self._axes, self._shape), cuts, self._labels, groups),
                    blocks,
                )

    def _keys_at(self, index: list[int]) -> list[Any]:
        return [
            (
                name,
                *[at if count > 1 else 0 for at, count in zip(index, each.numblocks, strict=True)],
            )
            for name, each in zip(self._names, self._arrays, strict=True)
        ]

    def _add_tree(
        self, key: Any, leaves: list[tuple[Leaf, list[Any]]], groups: range | None
    ) -> None:
        job, tasks = self._job, self._tasks
        if len(leaves) == 1:
            ((leaf, blocks),) = leaves
            tasks[key] = (partial(job.results_of, leaf), *blocks)
            return
        level = [
            self._add(f"reduce_block-{self._token}", (partial(job.state_of, leaf), *blocks))
            for leaf, blocks in leaves
        ]
        while len(level) > self._fan_in:
            spans = (level[at : at + self._fan_in] for at in range(0, len(level), self._fan_in))
            level = [self._add(f"merge_states-{self._token}", (merged, *span)) for span in spans]
        tasks[key] = (partial(job.finish, groups), *level)

    def _add(self, name: str, task: Any) -> Any:
        key = name, len(self._tasks)
        self._tasks[key] = task
        return key


def _first_key(array: Any) -> Any:
    keys = array.__dask_keys__()
    while isinstance(keys, list):
        keys = keys[0]
    return keys


def _metas(request: Request, ndim: int) -> list[Any]:
    """An empty array of the kind and dtype of each result."""
    flat = [np.zeros(0, dtype) for dtype in request.result_dtypes]
    kinds = Outcome(flat, np.zeros(0, bool) if request.masked else None, 0).presented(request)
    metas = [np.zeros((0,) * ndim, each.dtype) for each in flat]
    pairs = zip(metas, kinds, strict=True)
    return [np.ma.MaskedArray(meta) if np.ma.isMaskedArray(kind) else meta for meta, kind in pairs]
