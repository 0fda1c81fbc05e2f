"""The tasks of a reduction: for each chunk of the result, a tree that merges exact states."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from clreduce._chunks.dask.tasks import merged, pick

if TYPE_CHECKING:
    from clreduce._chunks.dask.grid import Grid
    from clreduce._chunks.dask.tasks import Job, Leaf
    from clreduce._devices.layout import Shape

_FAN_IN = 4  # unless Dask's `split_every` is set


class Graph:
    """The tasks of a job. The `arrays` have the blocks of the first, or one along an axis."""

    def __init__(self, job: Job, arrays: list[Any], labels: Any) -> None:
        self.job, self.arrays = job, arrays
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
        for index, root in self.roots(grid).items():
            self._tasks[(name, *index)] = root
        rebuild, arguments = template.__dask_postpersist__()
        return rebuild(HighLevelGraph.from_collections(name, self._tasks, self.arrays), *arguments)

    def roots(self, grid: Grid) -> dict[Shape, Any]:
        """For each box, the task that gives its results, or the key of that."""
        return {index: self.root(leaves) for index, leaves in grid.trees()}

    def root(self, leaves: list[tuple[Leaf, list[Shape]]]) -> Any:
        """The last task of a tree. The others are added to the graph."""
        job, (first, its_blocks) = self.job, leaves[0]
        if len(leaves) == 1:
            return partial(job.results_of, first), *self.keys_of(its_blocks)
        level = [
            self.add("reduce_block", partial(job.state_of, leaf), self.keys_of(blocks))
            for leaf, blocks in leaves
        ]
        return partial(job.finish, first.groups), *self.merged(level)

    def merged(self, level: list[Any]) -> list[Any]:
        """The few keys that are left of those when the tree has merged them."""
        while len(level) > self._fan_in:
            spans = [level[at : at + self._fan_in] for at in range(0, len(level), self._fan_in)]
            level = [self.add("merge_states", merged, span) for span in spans]
        return level

    def keys_of(self, blocks: list[Shape]) -> list[Any]:
        return [
            (name, *[min(at, count - 1) for at, count in zip(index, counts, strict=True)])
            for index in blocks
            for name, counts in self._sources
        ]

    def add(self, name: str, function: Any, keys: list[Any]) -> Any:
        key = f"{name}-{self._token}", len(self._tasks)
        self._tasks[key] = function, *keys
        return key


def _first_key(array: Any) -> Any:
    keys = array.__dask_keys__()
    while isinstance(keys, list):
        keys = keys[0]
    return keys
