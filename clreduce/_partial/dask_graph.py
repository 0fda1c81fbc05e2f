"""A reduction of a Dask array: an exact state from each block, merged by Dask's tree."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask.core import flatten

from clreduce import _arguments, _dtypes, _notes, _observe, _prepare, _strides
from clreduce._containers import Contents, integers, units, unpack
from clreduce._containers.kinds import is_dask, is_masked
from clreduce._partial.positions import Positions
from clreduce._partial.states import State, part_of, with_initial
from clreduce._partial.version import Versioned
from clreduce._reductions import Reduction
from clreduce._views import View, on_host

if TYPE_CHECKING:
    from clreduce._call import Call
    from clreduce._strides import Shape


@dataclass(frozen=True, eq=False)
class _Job(Versioned):
    """The steps of one reduction. It is pickled to the workers."""

    call: Call  # checked, on a stand-in for the array
    axis: Any  # as the caller gave it
    casts: list[np.dtype[Any]]  # the dtype to round to, and any that the result is then cast to
    has_initial: bool  # also one that the call leaves out, as nanmin does a NaN
    edges: list[Shape]  # for the arg functions: along each axis, where the blocks start and end

    def reduce_block(self, block: Any, where: Any = True) -> State:
        call, unit = self._call_on(block, where)
        part = part_of(call, self.casts[0], _observe.local.observer)
        return replace(State.of(call, {"only": part}), unit=unit)

    def search_block(self, block: Any, block_id: Shape) -> State:
        call, unit = self._call_on(block, True)
        if isinstance(call.x, View):
            raise TypeError(
                f"{call.reduction.name} needs a Dask array whose blocks are in host memory"
            )
        start = tuple(edges[at] for edges, at in zip(self.edges, block_id, strict=True))
        whole = tuple(edges[-1] for edges in self.edges)
        part = Positions.of(call, start, whole, _observe.local.observer)
        return replace(State.of(call, {"only": part}), unit=unit)

    def finish(self, states: Any, axis: Shape, keepdims: bool, computing_meta: bool = False) -> Any:
        if computing_meta:
            return states
        state, options = _merge(states), self.call.options
        if "initial" in options:
            part = with_initial(state.parts["only"], self.call, state.shape)
            state = replace(state, parts={"only": part})
        if self.has_initial:
            state = replace(state, has_items=True)
        if not keepdims:
            kept = tuple(length for at, length in enumerate(state.shape) if at not in axis)
            state = replace(state, shape=kept)
        result = state.result(
            "only", self.call.reduction, self.casts[0], options.get("ddof", 0), "initial" in options
        )
        return result if result is np.ma.masked else _dtypes.cast(result, self.casts[-1])

    def _call_on(self, block: Any, where: Any) -> tuple[Call, str | None]:
        """And the name of any unit."""
        whole = self.call
        contents = as_declared(unpack(block, "a"), whole.x.dtype)
        call = _prepare.prepare(
            whole.reduction, contents, self.axis, True, whole.vector, whole.device, where
        ).in_one_place()[0]
        if "convert" in whole.options:
            call.options["convert"] = whole.options["convert"]
        return call._replace(masked=call.masked or whole.masked), units.name_in(contents)


def as_declared(block: Contents, dtype: np.dtype[Any]) -> Contents:
    """Dask does not hold its blocks to the array's dtype. Its masked scalars are float64, and
    arithmetic widens masked blocks: those are reduced as they are, to be rounded once."""
    actual, shape = block.elements.dtype, block.elements.shape
    if np.can_cast(actual, dtype, "equiv"):
        return block
    if block.masked and (0 in shape or (block.mask is not None and on_host(block.mask).all())):
        return Contents(np.zeros(shape, dtype), np.ones(shape, bool), True)
    if np.can_cast(actual, dtype):
        argument = f"a Dask array declared as {dtype}"
        integers.check_promotion(block.elements, block.masks(), dtype, argument)
        return block._replace(elements=_dtypes.cast(on_host(block.elements), dtype))
    found, declared = _dtypes.kind_of(actual), _dtypes.kind_of(dtype)
    if (found in "fc" or declared in "fcb") and found != declared:
        raise TypeError(f"this Dask array is declared as {dtype}, but has a block of {actual}")
    return block


def as_it_is(state: Any, axis: Shape, keepdims: bool) -> Any:
    return state


def _merge(
    states: Any, axis: Shape = (), keepdims: bool = True, computing_meta: bool = False
) -> Any:
    """Dask hands over nested lists of states, or a bare one if no axis is reduced."""
    if computing_meta:
        return np.zeros(0)
    flat: list[State] = list(flatten([states]))
    return functools.reduce(State.merged, flat)


def build(
    reduction: Reduction,
    a: Any,
    axis: Any,
    keepdims: Any,
    vector: Any,
    device: Any,
    out: Any,
    where: Any,
    dtype: Any,
    initial: Any,
    ddof: Any,
) -> Any:
    """Check the arguments now, and return the lazy result. They are those of `_reduce.reduce`."""
    name, searches = reduction.name, reduction.gives_position
    _arguments.refuse_out_for_dask(out)
    if (unit := units.unit_of(a._meta)) is not None:
        units.warn_of_dropping(unit, "a")  # A worker's warning may never reach the caller.
    stand_in = Contents(np.zeros((1,) * a.ndim, a.dtype), masked=is_masked(a._meta))
    call = _prepare.prepare(reduction, stand_in, axis, keepdims, vector, device)
    casts = _prepare.choose_dtypes(call, dtype, None)
    if ddof is not ...:
        call.options["ddof"] = _arguments.exact_ddof(ddof)
    slice_items = math.prod(a.shape[at] for at in call.axes)  # NaN if unknown
    if initial is ...:
        _notes.require_elements(call.reduction, slice_items != 0, where is not True)
    else:
        _prepare.add_initial(call, initial, casts[0])
    if searches and math.isnan(slice_items):
        raise ValueError(
            f"{reduction.called} needs known chunk sizes; call the array's compute_chunk_sizes()"
        )

    edges = [(0, *itertools.accumulate(lengths)) for lengths in a.chunks] if searches else []
    job = _Job(call, axis, casts, initial is not ..., edges)
    states = da.map_blocks(
        job.search_block if searches else job.reduce_block,
        a,
        *([] if where is True else [_blocks_of_mask(where, a)]),
        chunks=tuple((1,) * len(c) if at in call.axes else c for at, c in enumerate(a.chunks)),
        meta=np.zeros((0,) * a.ndim),  # Dask casts it to the result's dtype.
    )
    meta = np.empty((0,) * len(call.result_shape()), casts[-1])
    return da.reduction(
        states,
        chunk=as_it_is,
        combine=_merge,
        aggregate=job.finish,
        axis=call.axes,
        keepdims=call.keepdims,
        dtype=casts[-1],
        concatenate=False,
        name=f"clreduce-{name}",
        meta=np.ma.MaskedArray(meta) if call.masked else meta,
    )


def _blocks_of_mask(where: Any, a: Any) -> Any:
    if not is_dask(where):
        where = _arguments.where_mask(where)
        if isinstance(where, View):
            raise TypeError("with a Dask array, where must be a Dask array or in host memory")
    _arguments.check_where_dtype(where.dtype)
    _strides.check_broadcast(where.shape, a.shape, "where")
    return in_blocks_of(a, where, "where")


def in_blocks_of(like: Any, array: Any, argument: str) -> Any:
    """`array` in the blocks of `like`, but in one block along each axis of length 1."""
    array = array[(None,) * (like.ndim - array.ndim) + (...,)]
    chunks = tuple((1,) if n == 1 else own for n, own in zip(array.shape, like.chunks, strict=True))
    own_chunks = array.chunks if is_dask(array) else tuple((n,) for n in array.shape)
    changes = {}
    for at, (own, wanted) in enumerate(zip(own_chunks, chunks, strict=True)):
        if repr(own) == repr(wanted):  # which takes NaN, an unknown length, to equal NaN
            continue
        if math.isnan(sum(own) + sum(wanted)):
            raise ValueError(
                f"to pair {argument} with the array along axis {at}, both need known chunk sizes; "
                "call compute_chunk_sizes()"
            )
        changes[at] = wanted
    if not is_dask(array):
        return da.from_array(array, chunks, asarray=False)
    array = array.rechunk(changes) if changes else array
    unknown = [at for at, length in enumerate(array.shape) if math.isnan(length)]
    if not unknown:
        return array
    check = functools.partial(_with_lengths_of, axes=unknown, argument=argument)
    return da.map_blocks(check, array, like, chunks=array.chunks, meta=array._meta)


def _with_lengths_of(block: Any, like: Any, axes: list[int], argument: str) -> Any:
    """A block of unknown length that turns out to have one element must not be broadcast."""
    if any(block.shape[at] != like.shape[at] for at in axes):
        raise ValueError(
            f"a block of {argument} has shape {block.shape}, but that of the array has "
            f"{like.shape}; call compute_chunk_sizes() on both"
        )
    return block
