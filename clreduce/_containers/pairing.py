"""Refuses to pair operands by position where their labels show that their owner means otherwise."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clreduce._containers.kinds import is_instance, is_xarray, unwrapped
from clreduce._devices.layout import MOST_AXES

_NEVER_LABELLED = (np.ndarray, bool, type(None))

_CURE = (
    "clreduce's functions pair elements by position. To align them by label, use the .exact "
    "accessor of clreduce.pandas or clreduce.xarray; to pair them as they lie, pass to_numpy()"
)


class Placed(NamedTuple):
    """An argument, and where each of its axes stands in the call."""

    argument: str
    obj: Any
    # Counted back from the last axis, which is -1. By default, as broadcasting places them.
    places: Sequence[int | None] | None = None


class _Axis(NamedTuple):
    dimension: Hashable | None  # xarray's name for it
    index: Any  # the labels along it: pandas' Index, a list of the names of columns, or None


def check(*operands: Placed) -> None:
    candidates = [each for each in operands if type(each.obj) not in _NEVER_LABELLED]
    if len(candidates) < 2:
        return
    labelled = [(each.argument, axes) for each in candidates if (axes := _axes_by_place(each))]
    for (first, axes), (second, others) in itertools.combinations(labelled, 2):
        _check_pair(f"{first} and {second}", axes, others)


def check_items(items: Sequence[Any], argument: str) -> None:
    """For the items of a list, which are stacked. Each meets the first and its neighbour."""
    labelled = [axes for item in items if (axes := _axes_by_place(Placed(argument, item)))]
    for before, axes in itertools.pairwise(labelled):
        for other in (labelled[0], before):
            _check_pair(f"the items of {argument}", other, axes)


def _axes_by_place(operand: Placed) -> dict[int, _Axis]:
    obj = operand.obj
    list_axes: list[_Axis] = []
    while isinstance(obj, (list, tuple)) and obj and len(list_axes) < MOST_AXES:
        obj = obj[0]  # It stands for all items, which `check_items` compares.
        list_axes.append(_Axis(None, None))
    if not (axes := _labelled_axes(unwrapped(obj))):
        return {}
    axes = list_axes + axes
    places = range(-len(axes), 0) if operand.places is None else operand.places
    return {place: axis for place, axis in zip(places, axes, strict=True) if place is not None}


def _labelled_axes(obj: Any) -> list[_Axis]:
    if is_instance(obj, "pandas", "Series") or is_instance(obj, "pandas", "DataFrame"):
        return [_Axis(None, index) for index in obj.axes]
    if is_xarray(obj):
        return [_Axis(dim, _index_along(obj, dim)) for dim in obj.dims]
    if hasattr(type(obj), "__arrow_c_stream__"):  # pyarrow's tables, and frames such as polars'
        names = getattr(obj, "column_names", None) or getattr(obj, "columns", None)
        return [_Axis(None, None), _Axis(None, names)] if isinstance(names, list) else []
    return []


def _index_along(array: Any, dimension: Hashable) -> Any:
    """A `Variable` has none, and not every index of xarray holds one of pandas."""
    index = getattr(getattr(array, "xindexes", {}).get(dimension), "index", None)
    return index if is_instance(index, "pandas", "Index") else None


def _check_pair(both: str, axes: dict[int, _Axis], others: dict[int, _Axis]) -> None:
    dimensions = {place: axis.dimension for place, axis in axes.items()}
    for place, (dimension, index) in others.items():
        is_shared = dimension is not None and dimension in dimensions.values()
        if is_shared and dimensions.get(place) != dimension:
            raise ValueError(
                f"{both} have the dimension {dimension!r} in different places. {_CURE}"
            )
        # Dimensions with different names have nothing to do with each other.
        is_related = is_shared or dimension is None or dimensions.get(place) is None
        if is_related and place in axes and _is_reordered(axes[place].index, index):
            raise ValueError(f"{both} have the same labels in another order. {_CURE}")


def _is_reordered(index: Any, other: Any) -> bool:
    if index is None or other is None or len(index) != len(other):
        return False
    if isinstance(index, list) or isinstance(other, list):
        return list(index) != list(other) and Counter(index) == Counter(other)
    if index.nlevels != other.nlevels:
        return False
    if index.names != other.names and set(index.names) == set(other.names) - {None}:
        other = other.reorder_levels([other.names.index(name) for name in index.names])
    if index.equals(other) or _are_sorted_alike(index, other):
        return False
    codes, other_codes = np.split(index.append(other).factorize(use_na_sentinel=False)[0], 2)
    has_same_labels = np.array_equal(np.sort(codes), np.sort(other_codes))
    return has_same_labels and not np.array_equal(codes, other_codes)


def _are_sorted_alike(index: Any, other: Any) -> bool:
    """A quick answer for a series and its lag. Categories would each sort in their own way."""
    is_comparable = index.dtype == other.dtype and index.dtype.kind in "iufmM"
    return bool(is_comparable and index.is_monotonic_increasing and other.is_monotonic_increasing)
