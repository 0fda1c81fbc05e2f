"""Refuses to pair operands by position where their labels show that their owner means otherwise."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clreduce._containers.kinds import is_instance, is_xarray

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
    index: Any  # pandas' labels along it, or None


def check(*operands: Placed) -> None:
    labelled = [(each.argument, axes) for each in operands if (axes := _axes_by_place(each))]
    for (first, axes), (second, others) in itertools.combinations(labelled, 2):
        _check_pair(f"{first} and {second}", axes, others)


def check_items(items: Sequence[Any], argument: str) -> None:
    """For the items of a list, which are stacked. Each is compared with the first labelled one."""
    labelled = filter(None, (_axes_by_place(Placed(argument, item)) for item in items))
    first = next(labelled, {})
    for axes in labelled:
        _check_pair(f"the items of {argument}", first, axes)


def _axes_by_place(operand: Placed) -> dict[int, _Axis]:
    axes = _labelled_axes(operand.obj)
    if not axes:
        return {}
    places = range(-len(axes), 0) if operand.places is None else operand.places
    return {place: axis for place, axis in zip(places, axes, strict=True) if place is not None}


def _labelled_axes(obj: Any) -> list[_Axis]:
    if obj is None or type(obj) is np.ndarray:
        return []
    if is_instance(obj, "pandas", "Series") or is_instance(obj, "pandas", "DataFrame"):
        return [_Axis(None, index) for index in obj.axes]
    if is_xarray(obj):
        indexes = getattr(obj, "xindexes", {})  # A Variable has none.
        return [_Axis(dim, getattr(indexes.get(dim), "index", None)) for dim in obj.dims]
    return []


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
    if not (is_instance(index, "pandas", "Index") and is_instance(other, "pandas", "Index")):
        return False
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    if index.is_monotonic_increasing and other.is_monotonic_increasing:  # as a series and its lag
        return False
    codes, other_codes = np.split(index.append(other).factorize(use_na_sentinel=False)[0], 2)
    has_same_labels = np.array_equal(np.sort(codes), np.sort(other_codes))
    return has_same_labels and not np.array_equal(codes, other_codes)
