"""Anything in host memory or in a file, with what its owner counts as missing, and its unit."""

from __future__ import annotations

import itertools
from collections import UserList, defaultdict, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from clreduce._containers import (
    arrow,
    integers,
    pairing,
    pandas,
    stored,
    times,
    torch,
    units,
    xarray,
)
from clreduce._containers.contents import Contents
from clreduce._containers.kinds import (
    is_astropy_masked,
    is_instance,
    is_masked,
    is_xarray,
    unwrapped,
)
from clreduce._devices.layout import MOST_AXES

_SEQUENCES = (list, tuple, range, deque, UserList)
_SCALARS = (int, float, complex, str, np.generic, type(None))
_ACCESSOR = "import clreduce.xarray and use the accessor, as in array.exact.mean(dim)"


def contents_of(obj: Any, argument: str) -> Contents:
    """`argument` is the name of `obj` in an error."""
    if isinstance(obj, np.ndarray):
        return _of_array(obj)
    if isinstance(obj, (*_SEQUENCES, *_SCALARS)):
        return _of_python(obj, argument)
    if isinstance(obj, bytes):
        return Contents(np.asarray(memoryview(obj)))  # NumPy would see one string.
    obj = unwrapped(obj)
    is_labelled = is_xarray(obj)
    if hasattr(type(obj), "__dask_graph__") and obj.__dask_graph__() is not None:
        lazily = _ACCESSOR if is_labelled else "reduce the Dask array that holds its data"
        raise TypeError(
            f"{argument} is a lazy {type(obj).__name__}, which would be computed whole; "
            f"call its compute() first, or {lazily}"
        )
    if is_labelled:
        source = xarray.source_of(obj)
        return source.contents() if source else contents_of(obj.data, argument)
    if is_instance(obj, "pint", "Quantity"):
        return contents_of(obj.magnitude, argument)._replace(unit=obj.units)
    if is_instance(obj, "astropy.nddata", "NDData"):
        return _with_mask(contents_of(obj.data, argument), obj.mask)._replace(unit=obj.unit)
    for library in (pandas, arrow, stored):
        if contents := library.contents_of(obj, argument):
            return contents  # type: ignore[no-any-return]
    return Contents(_as_ndarray(obj, argument))


def _of_array(array: Any) -> Contents:
    contents = Contents(np.asarray(array), unit=units.unit_of(array))
    if is_masked(array) or is_astropy_masked(array):
        mask = array.mask
        return contents._replace(
            mask=None if mask is np.False_ else np.asarray(mask),  # which is numpy.ma's nomask
            masked=True,
        )
    return contents


def _with_mask(contents: Contents, mask: Any) -> Contents:
    if mask is None:
        return contents
    contents = contents.whole()
    mask = np.broadcast_to(np.asarray(mask, bool), contents.elements.shape)
    return contents._replace(
        mask=mask if contents.mask is None else mask | contents.mask, masked=True
    )


def _as_ndarray(obj: Any, argument: str) -> Any:
    kind = type(obj)
    if dense := next((name for name in ("toarray", "todense") if hasattr(kind, name)), None):
        raise TypeError(
            f"{argument} is a sparse {kind.__name__}, which clreduce does not reduce; "
            f"pass what its {dense}() returns, or its data for the stored elements alone"
        )
    if is_instance(obj, "torch", "Tensor"):
        return torch.as_ndarray(obj)
    has_array = hasattr(obj, "__array__") or hasattr(obj, "__array_interface__")
    if not has_array and hasattr(obj, "__dlpack__"):
        return np.from_dlpack(obj)
    array = np.asarray(obj)
    if array.dtype.kind == "O" or array.dtype.names:
        advice = "pass one of its columns" if array.dtype.names else "evaluate or convert it first"
        raise TypeError(f"{argument} is a {kind.__name__}, not an array of numbers; {advice}")
    return array


def _leaf_types(obj: Any) -> set[type]:
    """The types within nested sequences, found a level at a time, at the speed of C."""
    leaves: set[type] = set()
    level: Any = obj if isinstance(obj, _SEQUENCES) else [obj]
    for _ in range(MOST_AXES):
        kinds = set(map(type, level))
        nested = {kind for kind in kinds if issubclass(kind, _SEQUENCES)}
        leaves |= kinds - nested
        if not nested:
            return leaves
        inner = level if nested == kinds else (item for item in level if type(item) in nested)
        level = list(itertools.chain.from_iterable(inner))
    raise ValueError(f"a list is nested more than {MOST_AXES} deep")


def _of_python(obj: Any, argument: str) -> Contents:
    leaves = _leaf_types(obj)
    if not all(kind is np.ndarray or issubclass(kind, _SCALARS) for kind in leaves):
        return _stacked(obj, argument)
    try:
        array = np.asarray(obj)
    except OverflowError:  # between units of time, where NumPy names no value
        _check_times(obj, argument)
        raise
    if times.is_time(array.dtype):
        _check_times(obj, argument)
    if array.dtype.kind in "fcO" and not leaves <= {float, complex}:
        integers.check_list(obj, array, leaves, argument)
    if array.dtype.kind == "O" and leaves & {np.datetime64, np.timedelta64}:
        raise TypeError(
            f"{argument} mixes dates or durations with what fits no one dtype of them; "
            "mark what is missing with NaT or np.ma.masked"
        )
    if array.dtype.kind == "O":
        odd = next((item for item in array.flat if not isinstance(item, (int, float))), array)
        raise TypeError(
            f"{argument} holds a {type(odd).__name__} where a number should be; "
            "mark what is missing with NaN or np.ma.masked"
        )
    return Contents(array)


def _check_times(obj: Any, argument: str) -> None:
    """For nested sequences that NumPy takes for an array of dates or durations."""
    by_dtype = defaultdict(list)
    for leaf in map(np.asarray, _leaves(obj)):
        by_dtype[leaf.dtype].append(leaf)
    times.check_kinds(by_dtype, argument)
    dtype = np.result_type(*by_dtype)
    for own, leaves in by_dtype.items():
        if own != dtype:
            times.check_unit(np.concatenate(leaves, None), None, dtype, argument)


def _leaves(obj: Any) -> Iterator[Any]:
    if isinstance(obj, _SEQUENCES):
        for item in obj:
            yield from _leaves(item)
    else:
        yield obj


def _stacked(sequence: Any, argument: str) -> Contents:
    """A sequence of containers, each of which may have a mask and a unit."""
    pairing.check_items(sequence, argument)
    items = [contents_of(item, f"an item of {argument}").whole() for item in sequence]
    unit = None
    for item in items:
        unit = units.common(unit, item.unit, f"the items of {argument}")
    arrays: list[Any] = [item.elements for item in items]
    masks = [
        np.broadcast_to(False, array.shape) if item.mask is None else item.mask
        for item, array in zip(items, arrays, strict=True)
    ]
    # np.ma.masked is a float64, and must not promote the rest.
    gaps = [array.shape == () and bool(mask) for array, mask in zip(arrays, masks, strict=True)]
    if any(gaps) and len(arrays) > 1:
        zero = np.False_ if all(gaps) else np.zeros((), arrays[gaps.index(False)].dtype)
        arrays = [zero if is_gap else array for array, is_gap in zip(arrays, gaps, strict=True)]
    elements = _of_python(arrays, argument).elements
    masked = any(item.masked for item in items)
    return Contents(elements, np.array(masks) if masked else None, masked, unit)
