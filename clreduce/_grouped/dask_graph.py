"""Calls on Dask arrays: a state from each block, merged by Dask's tree."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask.core import flatten

from clreduce import _arguments, _core, _observe
from clreduce._containers import Contents, units, unpack
from clreduce._grouped.block import outputs_in_memory
from clreduce._grouped.cells import State
from clreduce._grouped.groups import checked_size, labels_of
from clreduce._grouped.inputs import Inputs, block_of, host_array, spread
from clreduce._grouped.recipe import DESCRIBED, POSITION
from clreduce._partial.dask_graph import as_declared, as_it_is, in_blocks_of
from clreduce._partial.version import Versioned
from clreduce._views import on_host

if TYPE_CHECKING:
    from clreduce._grouped.task import Task
    from clreduce._strides import Shape


class _Job(Versioned):
    """The steps of one call. It is pickled to the workers."""

    def __init__(self, task: Task, x: Any, y: Any, are_offsets: bool) -> None:
        self.task, self.are_offsets = task, are_offsets
        self.dtypes = x.dtype, None if y is None else y.dtype
        self.edges = [(0, *itertools.accumulate(lengths)) for lengths in x.chunks]
        self.shape = tuple(edges[-1] for edges in self.edges)

    def reduce_block(
        self, x: Any, y: Any, where: Any, labels: Any, block_id: Shape
    ) -> State | _Results:
        """A block that has all elements of its outputs needs no state."""
        task, first = self.task, _on_host(x, "a", self.dtypes[0])
        second = None if y is None else _on_host(y, "weights", self.dtypes[1])
        selection = None if where is None else _arguments.where_contents(where)
        block = block_of(first.elements.shape, first, second, selection)
        if labels is not None:
            own = labels.offsets if self.are_offsets else on_host(labels_of(labels, "by"))
            block = block._replace(labels=own, are_offsets=self.are_offsets)
        masked = task.masked or first.masked or bool(second and second.masked)
        if all(len(self.edges[at]) == 2 for at in task.axes):
            if block.labels is not None and not self.are_offsets:
                checked_size(block.labels, task.size, "by")
            return self._results(outputs_in_memory(task, block), masked)
        start = tuple(edges[at] for edges, at in zip(self.edges, block_id, strict=True))
        names = units.name_in(first), second and units.name_in(second)
        return State.of(task, block, masked, (start, self.shape), _observer, names)

    def finish(self, states: Any, axis: Shape, keepdims: bool, computing_meta: bool = False) -> Any:
        if computing_meta:
            return states
        state = _merge(states)
        if isinstance(state, _Results):
            return state
        return self._results(state.outputs(self.task, self.shape), state.masked)

    def _results(self, outputs: dict[str, Any], masked: bool) -> _Results:
        return _Results(self.task.presented(*self.task.conclude(outputs, masked)))


class _Results:
    """Of one box of outputs. Dask would take a list or a tuple apart."""

    def __init__(self, results: list[Any]) -> None:
        self.results = results


class _Offsets:
    def __init__(self, offsets: Any) -> None:
        self.offsets = offsets


def _observer() -> Any:
    return _observe.local.observer


def _on_host(block: Any, argument: str, dtype: Any) -> Contents:
    """All cells have one element type, so a wider block has to fit the declared one."""
    contents = as_declared(unpack(block, argument), dtype)
    elements = on_host(contents.elements)
    if not np.can_cast(elements.dtype, dtype):
        with np.errstate(all="ignore"):
            changes = _core.in_standard_mode(lambda: elements.astype(dtype) != elements)
        changes &= elements == elements
        if (changes if contents.mask is None else changes & ~on_host(contents.mask)).any():
            raise TypeError(
                f"this Dask array is declared as {dtype}, but has a block of {elements.dtype} "
                f"that would be rounded; convert it with astype('{elements.dtype}')"
            )
    return contents._replace(elements=elements)


def _merge(
    states: Any, axis: Shape = (), keepdims: bool = True, computing_meta: bool = False
) -> Any:
    if computing_meta:
        return np.zeros(0)
    flat = list(flatten([states]))
    return flat[0] if len(flat) == 1 else State.merged(flat)


def _pick(box: _Results, index: int) -> Any:
    return box.results[index]


def as_dask(array: Any, argument: str, like: Any = None) -> Any:
    """In the blocks of any Dask array that it is to be `like`."""
    if isinstance(array, Contents):
        array = host_array(array, argument)
    if like is not None:
        return in_blocks_of(like, array, argument)
    return array if isinstance(array, da.Array) else da.from_array(array, asarray=False)


def _stretch_block(block: Any, like: Any) -> Any:
    data = np.broadcast_to(np.ma.getdata(block), like.shape)
    if not np.ma.isMaskedArray(block):
        return data
    return np.ma.MaskedArray(data, np.broadcast_to(np.ma.getmaskarray(block), like.shape))


def stretched(x: Any, shape: Shape, other: Any) -> Any:
    """`x` broadcast to `shape`, with its mask, and along new axes in the blocks of `other`."""
    if repr(x.shape) == repr(shape):  # which takes NaN, an unknown length, to equal NaN
        return x
    if math.isnan(sum(shape)):
        raise ValueError(
            "to broadcast, an array needs known chunk sizes; call compute_chunk_sizes()"
        )
    chunks: list[Any] = [-1 if 0 in shape else "auto"] * len(shape)  # "auto" divides by the size.
    for array in (other, x):
        for back, own in enumerate(reversed(getattr(array, "chunks", ())), 1):
            if sum(own) == shape[-back]:
                chunks[-back] = own
    like = da.zeros(shape, dtype=bool, chunks=tuple(chunks))
    meta = x._meta.reshape((0,) * len(shape)) if x.ndim else np.zeros((0,) * len(shape), x.dtype)
    return da.map_blocks(_stretch_block, as_dask(x, "a", like), like, chunks=like.chunks, meta=meta)


def build(task: Task, inputs: Inputs) -> list[Any]:
    """The lazy results."""
    shape, labels = inputs.shape, inputs.labels
    x = stretched(as_dask(inputs.x, "a"), shape, inputs.y)
    if task.passes[0].fields & POSITION and math.isnan(sum(shape)):
        name = task.reduction.called
        raise ValueError(f"{name} needs known chunk sizes; call the array's compute_chunk_sizes()")
    others = {"weights": inputs.y, "where": inputs.where}
    y, where = (None if each is None else as_dask(each, name, x) for name, each in others.items())
    values = None
    if labels and labels.are_offsets:
        values = _Offsets(labels.values)
    elif labels:
        own = labels.values if isinstance(labels.values, da.Array) else on_host(labels.values)
        values = as_dask(spread(own, task.axes, x.ndim), "by", x)

    job = _Job(task, x, y, isinstance(values, _Offsets))
    states = da.map_blocks(
        job.reduce_block,
        x,
        y,
        where,
        values,
        chunks=tuple((1,) * len(c) if at in task.axes else c for at, c in enumerate(x.chunks)),
        meta=np.zeros((0,) * x.ndim),
    )
    boxes = da.reduction(
        states,
        chunk=as_it_is,
        combine=_merge,
        aggregate=job.finish,
        axis=task.axes,
        keepdims=task.keepdims,
        dtype=float,
        concatenate=False,
        name=f"clreduce-{task.reduction.name}",
        meta=np.zeros((0,) * (x.ndim - (0 if task.keepdims else len(task.axes)))),
    )
    chunks = task.per_axis(x.chunks, (task.size,), (1,))
    new_axis = None if task.size is None else task.group_axis
    return [
        boxes.map_blocks(
            _pick, index, chunks=chunks, new_axis=new_axis, meta=meta, dtype=meta.dtype
        )
        for index, meta in enumerate(_metas(task, len(chunks)))
    ]


def _metas(task: Task, ndim: int) -> list[Any]:
    """An empty array of the kind and dtype of each result."""
    outputs = task.passes[0].outputs
    if task.casts:
        dtypes = [task.casts[-1]] * (2 if "weight" in outputs else 1)
    else:
        dtypes = [outputs[name].dtype for name in ("count", *DESCRIBED)]
    flat = [np.zeros(0, dtype) for dtype in dtypes]
    kinds = task.presented(flat, np.zeros(0, bool) if task.masked else None)
    metas = [np.zeros((0,) * ndim, dtype) for dtype in dtypes]
    pairs = zip(metas, kinds, strict=True)
    return [np.ma.MaskedArray(meta) if np.ma.isMaskedArray(kind) else meta for meta, kind in pairs]
