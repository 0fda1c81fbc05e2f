"""A reduction of Dask arrays: an exact state from each block, merged by Dask's tree."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask.core import flatten

from clreduce._call import arguments, memory
from clreduce._call.groups import checked_size, labels_of
from clreduce._call.inputs import Block, Inputs, Labels
from clreduce._call.outcome import Outcome
from clreduce._chunks.dask.blocks import as_dask, as_declared, exactly_as_declared, stretched
from clreduce._chunks.partial import needs_cells, state_of
from clreduce._chunks.version import Versioned
from clreduce._containers import unpack
from clreduce._devices import observe
from clreduce._devices.operands import spread
from clreduce._devices.views import View, on_host

if TYPE_CHECKING:
    from clreduce._call.request import Request
    from clreduce._devices.layout import Shape


class _Results:
    """Of one box of outputs. Dask would take a list or a tuple apart."""

    def __init__(self, request: Request, outcome: Outcome) -> None:
        outcome.report(request)
        self.results = outcome.presented(request)


class _Job(Versioned):
    """The steps of one call. It is pickled to the workers."""

    def __init__(self, request: Request, chunks: tuple[Shape, ...], offsets: Labels | None) -> None:
        self.request, self.offsets = request, offsets
        self.edges = [(0, *itertools.accumulate(lengths)) for lengths in chunks]
        self.shape = tuple(edges[-1] for edges in self.edges)

    def reduce_block(self, where: Any, labels: Any, *operands: Any, block_id: Shape) -> Any:
        """Its state; or its results, if it has all the elements of its outputs."""
        request, block = self.request, self._block_of(where, labels, operands)
        if request.statistic.gives_position and isinstance(block.x, View):
            raise TypeError(
                f"{request.statistic.called} needs a Dask array whose blocks are in host memory"
            )
        is_usual = block.x.dtype == request.operand_dtypes[0] and 0 not in block.x.shape
        if is_usual and all(len(self.edges[at]) == 2 for at in request.axes):
            return _Results(request, memory.outcome_of(request, block, observe.local.observer))
        start = tuple(edges[at] for edges, at in zip(self.edges, block_id, strict=True))
        return state_of(request, block, (start, self.shape), lambda: observe.local.observer)

    def reduce_scalar(self, *arrays: Any) -> Any:
        """Dask 2024.6 cannot optimise a graph that has an empty `block_id`."""
        return self.reduce_block(*arrays, block_id=())

    def _block_of(self, where: Any, labels: Any, operands: tuple[Any, ...]) -> Block:
        request = self.request
        declared = exactly_as_declared if needs_cells(request) else as_declared
        contents = tuple(
            map(declared, map(unpack, operands, _names(request)), request.operand_dtypes)
        )
        selection = None if where is None else arguments.where_contents(where)
        own_labels = self.offsets
        if labels is not None:
            along_reduced = (slice(None) if at in request.axes else 0 for at in range(labels.ndim))
            values = on_host(labels_of(labels, "by"))[(*along_reduced, ...)]
            # An axis of length 1 has one label, also for its empty blocks.
            values = np.broadcast_to(values, [contents[0].shape[at] for at in request.axes])
            own_labels = Labels(values, checked_size(values, request.groups, "by"))
        block = Block.of(Inputs(contents[0].shape, contents, selection, own_labels))
        return block._replace(masked=block.masked or request.masked).in_one_place()[0]

    def finish(self, states: Any, axis: Shape, keepdims: bool, computing_meta: bool = False) -> Any:
        state = states if computing_meta else _merge(states)
        if computing_meta or isinstance(state, _Results):
            return state
        return _Results(self.request, state.outcome(self.request, self.shape))


def _names(request: Request) -> list[str]:
    """Of the operands, for errors."""
    names = ["a", "the second operand", "weights"][: len(request.operand_dtypes)]
    return [*names[:-1], "weights"] if request.statistic.is_weighted else names


def _as_it_is(state: Any, axis: Shape, keepdims: bool) -> Any:
    return state


def _merge(
    states: Any, axis: Shape = (), keepdims: bool = True, computing_meta: bool = False
) -> Any:
    """Dask hands over nested lists of states, or a bare one if no axis is reduced."""
    if computing_meta:
        return np.zeros(0)
    first, *others = flatten([states])
    return first.merged(*others) if others else first


def _pick(box: _Results, index: int) -> Any:
    return box.results[index]


def build(request: Request, inputs: Inputs) -> list[Any]:
    """The lazy results."""
    statistic, axes, labels = request.statistic, request.axes, inputs.labels
    if statistic.gives_position and math.isnan(request.slice_items(inputs.shape)):
        raise ValueError(
            f"{statistic.called} needs known chunk sizes; call the array's compute_chunk_sizes()"
        )
    first, *others = inputs.operands
    x = stretched(as_dask(first, "a"), inputs.shape, *others)
    others = [as_dask(*each, x) for each in zip(others, _names(request)[1:], strict=True)]
    where = None if inputs.where is None else as_dask(inputs.where, "where", x)
    offsets, lazy_labels = None, None
    if labels and labels.are_offsets:
        offsets = labels._replace(prepared=None)
    elif labels:
        lazy_labels = as_dask(spread(on_host(labels.values), axes, x.ndim), "by", x)
    job = _Job(request, x.chunks, offsets)

    states = da.map_blocks(
        job.reduce_block if x.ndim else job.reduce_scalar,
        where,
        lazy_labels,
        x,
        *others,
        chunks=tuple((1,) * len(c) if at in axes else c for at, c in enumerate(x.chunks)),
        meta=np.zeros((0,) * x.ndim),
    )
    boxes = da.reduction(
        states,
        chunk=_as_it_is,
        combine=_merge,
        aggregate=job.finish,
        axis=axes,
        keepdims=request.keepdims,
        dtype=float,
        concatenate=False,
        name=f"clreduce-{statistic.name}",
        meta=np.zeros((0,) * (x.ndim - (0 if request.keepdims else len(axes)))),
    )
    chunks = request.per_axis(x.chunks, (request.groups,), (1,))
    new_axis = None if request.groups is None else request.group_axis
    return [
        boxes.map_blocks(
            _pick, index, chunks=chunks, new_axis=new_axis, meta=meta, dtype=meta.dtype
        )
        for index, meta in enumerate(_metas(request, len(chunks)))
    ]


def _metas(request: Request, ndim: int) -> list[Any]:
    """An empty array of the kind and dtype of each result."""
    flat = [np.zeros(0, dtype) for dtype in request.result_dtypes]
    kinds = Outcome(flat, np.zeros(0, bool) if request.masked else None, 0).presented(request)
    metas = [np.zeros((0,) * ndim, each.dtype) for each in flat]
    pairs = zip(metas, kinds, strict=True)
    return [np.ma.MaskedArray(meta) if np.ma.isMaskedArray(kind) else meta for meta, kind in pairs]
