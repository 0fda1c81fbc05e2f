"""A reduction of Dask arrays: for each chunk of the result, a tree that merges exact states."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from clreduce._call.outcome import Outcome
from clreduce._chunks.dask.blocks import as_dask, stretched
from clreduce._chunks.dask.grid import Grid
from clreduce._chunks.dask.tasks import Job, merged, operand_names, pick
from clreduce._containers.kinds import is_dask
from clreduce._devices.operands import spread

if TYPE_CHECKING:
    from clreduce._call.inputs import Inputs
    from clreduce._call.request import Request
    from clreduce._chunks.dask.tasks import Leaf
    from clreduce._devices.layout import Shape

_FAN_IN = 4  # unless Dask's `split_every` is set


def build(request: Request, inputs: Inputs) -> list[Any]:
    """The lazy results."""
    statistic, axes, labels = request.statistic, request.axes, inputs.labels
    if statistic.gives_position and math.isnan(request.slice_items(inputs.shape)):
        raise ValueError(
            f"{statistic.called} needs known chunk sizes; call the array's compute_chunk_sizes()"
        )
    first, *others = inputs.operands
    x = stretched(as_dask(first, "a"), inputs.shape, *others)
    named = zip(others, operand_names(request)[1:], strict=True)
    arrays = [x, *[as_dask(other, name, x) for other, name in named]]
    if inputs.where is not None:
        arrays.append(as_dask(inputs.where, "where", x))
    if labels and is_dask(labels.values):
        arrays.append(as_dask(spread(labels.values, axes, x.ndim), "by", x))
        labels = None
    elif labels:  # The caller may change its own before the result is computed.
        labels = labels.on_host()
        labels = labels._replace(values=labels.values.copy())

    grid = Grid(request, x.chunks, labels)
    widths = () if request.groups is None else tuple(map(len, grid.cohorts))
    chunks = request.per_axis(x.chunks, widths, (1,))
    graph = _Graph(Job(request, inputs.where is not None), arrays, labels and tuple(labels))
    boxes = graph.as_array(grid, tuple(map(len, chunks)))
    return [
        boxes.map_blocks(pick, index, chunks=chunks, meta=meta, dtype=meta.dtype)
        for index, meta in enumerate(_metas(request, len(chunks)))
    ]


class _Graph:
    """The tasks of a job. The `arrays` have the blocks of the first, or one along an axis."""

    def __init__(self, job: Job, arrays: list[Any], labels: Any) -> None:
        self._job, self._arrays = job, arrays
        self._sources = [(_first_key(each)[0], each.numblocks) for each in arrays]
        self._fan_in = max(dask.config.get("split_every", None) or _FAN_IN, 2)
        self._token = tokenize(job, arrays, labels, self._fan_in)
        self._tasks: dict[Any, Any] = {}

    def as_array(self, grid: Grid, counts: Shape) -> Any:
        """It has so many blocks, and in place of each the results of a box of outputs."""
        # Only this way from a graph to an array exists both with and without query planning.
        unique, meta = partial(pick, self._token), np.zeros((0,) * len(counts))
        template = da.zeros(counts, chunks=1).map_blocks(unique, meta=meta)
        name = _first_key(template)[0]
        for index, leaves in grid.trees():
            self._tasks[(name, *index)] = self._root(leaves)
        rebuild, arguments = template.__dask_postpersist__()
        return rebuild(HighLevelGraph.from_collections(name, self._tasks, self._arrays), *arguments)

    def _root(self, leaves: list[tuple[Leaf, list[Shape]]]) -> Any:
        """The last task of a tree. The others are added to the graph."""
        job, (first, its_blocks) = self._job, leaves[0]
        if len(leaves) == 1:
            return partial(job.results_of, first), *self._keys_of(its_blocks)
        level = [
            self._add("reduce_block", partial(job.state_of, leaf), self._keys_of(blocks))
            for leaf, blocks in leaves
        ]
        while len(level) > self._fan_in:
            spans = [level[at : at + self._fan_in] for at in range(0, len(level), self._fan_in)]
            level = [self._add("merge_states", merged, span) for span in spans]
        return partial(job.finish, first.groups), *level

    def _keys_of(self, blocks: list[Shape]) -> list[Any]:
        return [
            (name, *[min(at, count - 1) for at, count in zip(index, counts, strict=True)])
            for index in blocks
            for name, counts in self._sources
        ]

    def _add(self, name: str, function: Any, keys: list[Any]) -> Any:
        key = f"{name}-{self._token}", len(self._tasks)
        self._tasks[key] = function, *keys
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
