"""Gives the arrays of a call the same blocks, and holds each block to its array's dtype."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from clreduce import _core
from clreduce._call import dtypes
from clreduce._containers import Contents, times
from clreduce._containers.columns import check_promotion
from clreduce._containers.kinds import is_dask
from clreduce._devices.views import View, kind_of, on_host

if TYPE_CHECKING:
    from clreduce._devices.layout import Shape


def as_declared(block: Contents, dtype: np.dtype[Any]) -> Contents:
    """Dask does not hold its blocks to the array's dtype. Its masked scalars are float64, and
    arithmetic widens masked blocks: those are reduced as they are, to be rounded once."""
    actual, shape = block.elements.dtype, block.elements.shape
    if np.can_cast(actual, dtype, "equiv"):
        return block
    if block.masked and (0 in shape or (block.mask is not None and on_host(block.mask).all())):
        return Contents(np.zeros(shape, dtype), np.ones(shape, bool), True)
    found, declared = kind_of(actual), kind_of(dtype)
    if np.can_cast(actual, dtype) and times.is_time(actual) == times.is_time(dtype):
        elements = on_host(block.elements)
        check_promotion(elements, block.mask, dtype, f"a Dask array declared as {dtype}")
        return block._replace(elements=dtypes.cast(elements, dtype))
    if (found in "fcmM" or declared in "fcbmM") and found != declared:
        raise TypeError(f"this Dask array is declared as {dtype}, but has a block of {actual}")
    if found in "iu" and np.result_type(actual, dtype).kind == "f":  # No integer type holds both.
        return _narrowed(block, dtype)
    return block


def exactly_as_declared(block: Contents, dtype: np.dtype[Any]) -> Contents:
    """In host memory. All cells have one element type, so a wider block has to fit `dtype`."""
    return _narrowed(as_declared(block, dtype), dtype)


def _narrowed(block: Contents, dtype: np.dtype[Any]) -> Contents:
    elements = on_host(block.elements)
    if np.can_cast(elements.dtype, dtype):
        return block._replace(elements=elements)
    narrowed = dtypes.cast(elements, dtype)
    changes = _core.in_standard_mode(lambda: (narrowed != elements) & (elements == elements))
    if np.any(changes if block.mask is None else changes & ~on_host(block.mask)):
        raise TypeError(
            f"this Dask array is declared as {dtype}, but has a block of {elements.dtype} "
            f"that would be rounded; convert it with astype('{elements.dtype}')"
        )
    return block._replace(elements=narrowed)


def _host_array(contents: Contents, argument: str) -> Any:
    """For Dask to cut into blocks."""
    contents = contents.whole()
    if isinstance(contents.elements, View):
        raise TypeError(f"beside a Dask array, {argument} must be one too, or in host memory")
    if not contents.masked:
        return contents.elements
    mask = False if contents.mask is None else np.asarray(contents.mask)
    return np.ma.MaskedArray(contents.elements, mask)


def as_dask(array: Any, argument: str, like: Any = None) -> Any:
    """In the blocks of any Dask array that it is to be `like`."""
    if isinstance(array, Contents):
        array = _host_array(array, argument)
    if like is not None:
        return _in_blocks_of(like, array, argument)
    return array if isinstance(array, da.Array) else da.from_array(array, asarray=False)


def _stretch_block(block: Any, like: Any) -> Any:
    data = np.broadcast_to(np.ma.getdata(block), like.shape)
    if not np.ma.isMaskedArray(block):
        return data
    return np.ma.MaskedArray(data, np.broadcast_to(np.ma.getmaskarray(block), like.shape))


def stretched(x: Any, shape: Shape, *others: Any) -> Any:
    """`x` broadcast to `shape`, with its mask, and along new axes in the blocks of `others`."""
    if repr(x.shape) == repr(shape):  # which takes NaN, an unknown length, to equal NaN
        return x
    if math.isnan(sum(shape)):
        raise ValueError(
            "to broadcast, an array needs known chunk sizes; call compute_chunk_sizes()"
        )
    chunks: list[Any] = [-1 if 0 in shape else "auto"] * len(shape)  # "auto" divides by the size.
    for array in (*reversed(others), x):
        for back, own in enumerate(reversed(getattr(array, "chunks", ())), 1):
            if sum(own) == shape[-back]:
                chunks[-back] = own
    like = da.zeros(shape, dtype=bool, chunks=tuple(chunks))
    meta = x._meta.reshape((0,) * len(shape)) if x.ndim else np.zeros((0,) * len(shape), x.dtype)
    return da.map_blocks(_stretch_block, as_dask(x, "a", like), like, chunks=like.chunks, meta=meta)


def _in_blocks_of(like: Any, array: Any, argument: str) -> Any:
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
    if is_dask(array) and changes and array.size == 0:  # which Dask declines to rechunk
        array = array._meta.reshape(array.shape)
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
