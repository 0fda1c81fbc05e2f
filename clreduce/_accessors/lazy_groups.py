"""Small groups along one axis of a Dask array, such as months or days of the year.

An exact state takes about ten times the bytes of a float32. Where a block has few elements for each
group, its state costs more than its data, so the blocks are first cut to suit the groups.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

# The elements of a group that a block should have. It also bounds how many blocks are joined.
_MEMBERS = 16


def _reduce_block(block: Any, reduce: Any, axis: int, labels: list[Any], block_id: Any) -> Any:
    return reduce(block, by=labels[block_id[axis]])


def reduced(reduce: Callable[..., Any], x: Any, axis: int, labels: Any) -> Any:
    """``reduce(x, by=labels)``. Every label from 0 to the greatest occurs."""
    longest, sizes = max(x.chunks[axis]), np.bincount(labels + 1)[1:]
    general = reduce(x, by=labels)
    if not (x.size and sizes.size):
        return general
    if sizes.max() <= longest and labels[0] == 0 and (labels[1:] >= labels[:-1]).all():
        # Each edge moves on to where a group ends.
        ends = np.cumsum(sizes)
        edges = [0, *np.unique(ends[np.searchsorted(ends, np.cumsum(x.chunks[axis]))]).tolist()]
        x = x.rechunk({axis: tuple(np.diff(edges).tolist())})
    else:
        joined = _MEMBERS * len(np.unique(labels[:longest])) // longest
        if joined > 1 and x.numblocks[axis] > 1:
            # The blocks keep their size, by getting narrower.
            chunks = dict.fromkeys(range(x.ndim), "auto") | {axis: joined * longest}
            x = x.rechunk(chunks, block_size_limit=np.prod(x.chunksize) * x.dtype.itemsize)
        if x.numblocks[axis] > 1:
            return reduce(x, by=labels)
        edges = [0, len(labels)]

    # No group spans two blocks, so none needs a state.
    own = [labels[start:stop] for start, stop in itertools.pairwise(edges)]
    own[1:] = [each - each[0] for each in own[1:]]
    lengths = tuple(int(each.max()) + 1 for each in own)
    step = functools.partial(_reduce_block, reduce=reduce, axis=axis, labels=own)
    return x.map_blocks(
        step, chunks=(*x.chunks[:axis], lengths, *x.chunks[axis + 1 :]), meta=general._meta
    )
