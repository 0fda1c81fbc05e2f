"""A reduction of Dask arrays, from its inputs to its lazy results."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._call.outcome import Outcome
from clreduce._chunks.dask import searches
from clreduce._chunks.dask.blocks import as_dask, stretched
from clreduce._chunks.dask.graph import Graph
from clreduce._chunks.dask.grid import Grid
from clreduce._chunks.dask.tasks import Job, operand_names, pick
from clreduce._containers.kinds import is_dask
from clreduce._devices.operands import spread

if TYPE_CHECKING:
    from clreduce._call.inputs import Inputs
    from clreduce._call.request import Request


def build(request: Request, inputs: Inputs) -> list[Any]:
    """The lazy results."""
    statistic, axes, labels = request.statistic, request.axes, inputs.labels
    if statistic.gives_position and math.isnan(request.slice_items(inputs.shape)):
        raise ValueError(
            f"{statistic.called} needs known chunk sizes; call the array's compute_chunk_sizes()"
        )
    first, *others = inputs.operands
    x = stretched(as_dask(first, "a"), inputs.shape, *others)
    if statistic.is_quantile:
        x = searches.with_whole_slices(request, x)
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
    kind = searches.SearchGraph if statistic.is_quantile else Graph
    graph = kind(Job(request, inputs.where is not None), arrays, labels and tuple(labels))
    boxes = graph.as_array(grid, tuple(map(len, chunks)))
    chunks = (*[(length,) for length in request.shape_of_q], *chunks)
    new_axis = list(range(len(request.shape_of_q))) or None
    return [
        boxes.map_blocks(pick, index, chunks=chunks, new_axis=new_axis, meta=meta, dtype=meta.dtype)
        for index, meta in enumerate(_metas(request, len(chunks)))
    ]


def _metas(request: Request, ndim: int) -> list[Any]:
    """An empty array of the kind and dtype of each result."""
    flat = [np.zeros(0, dtype) for dtype in request.result_dtypes]
    kinds = Outcome(flat, np.zeros(0, bool) if request.masked else None, 0).presented(request)
    metas = [np.zeros((0,) * ndim, each.dtype) for each in flat]
    pairs = zip(metas, kinds, strict=True)
    return [np.ma.MaskedArray(meta) if np.ma.isMaskedArray(kind) else meta for meta, kind in pairs]
