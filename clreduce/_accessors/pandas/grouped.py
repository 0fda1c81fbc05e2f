"""Reductions after `groupby` and `resample`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from clreduce._accessors.guard import guarded
from clreduce._accessors.pandas import numbering, samples
from clreduce._accessors.pandas.columns import (
    boxed,
    columns_of,
    full_label,
    in_native_order,
    like,
    numeric_part,
    picked,
)
from clreduce._accessors.pandas.kinds import computable
from clreduce._accessors.pandas.numbering import Numbering
from clreduce._accessors.pandas.selection import Selection
from clreduce._accessors.pandas.statistic import Statistic


@guarded
def by_keys(obj: Any, by: Any, as_index: bool, options: dict[str, Any]) -> Grouped:
    if obj.ndim == 1 and not as_index:
        raise TypeError("as_index=False only goes with a DataFrame")
    grouped = obj.groupby(by, **options)
    return Grouped(grouped, numbering.of_keys(grouped, by, options), as_index)


@guarded
def by_time(obj: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Grouped:
    resampler = in_native_order(obj).resample(*args, **kwargs)
    if isinstance(resampler.ax, pd.PeriodIndex):
        raise NotImplementedError(".exact.resample takes no PeriodIndex; call to_timestamp() first")
    return Grouped(resampler, numbering.of_times(resampler), as_index=True)


def _with_keys_as_columns(result: Any) -> Any:
    """For `as_index=False`. As in pandas, a key is left out if a column has its name."""
    frame = result.to_frame() if result.ndim == 1 else result
    keys = frame.index
    by_position = keys.set_names([None] * keys.nlevels)  # A number may be the name of a level.
    frame.index = pd.RangeIndex(len(keys))
    for level, name in reversed(list(enumerate(keys.names))):
        unnamed = "index" if keys.nlevels == 1 else f"level_{level}"
        label = unnamed if name is None else name
        if label not in frame.columns:
            frame.insert(0, full_label(label, frame), by_position.get_level_values(level))
    return frame


def _without_keys(frame: Any, keys: Any) -> Any:
    """Among labels with levels, the key "k" stands for ("k", "") and whatever else starts so."""
    kept = np.ones(frame.shape[1], bool)
    for key in keys:
        kept[frame.columns.get_loc(key)] = False
    return picked(frame, kept)


class Grouped(Selection):
    """The exact reductions of each group."""

    def __init__(self, grouped: Any, groups: Numbering, as_index: bool) -> None:
        """`grouped` is pandas' own."""
        self._numbering, self._as_index = groups, as_index
        self._keeps_levels = isinstance(grouped, pd.api.typing.DataFrameGroupBy)
        rows = grouped.obj  # pandas sorts them for a key of times.
        self._obj, self._frame = rows, None
        if rows.ndim == 2:
            self._obj, self._frame = _without_keys(rows, grouped.exclusions), rows

    def _chosen(self, key: Any) -> Any:
        chosen = self._frame[key]
        if self._keeps_levels and chosen.ndim == 2 and pd.api.types.is_hashable(key):
            return self._frame[[key]]  # with the level of the columns that `key` is in
        return chosen

    def _of(self, statistic: Statistic, column: Any) -> Any:
        name, (_, groups, order) = statistic.name, self._numbering
        if (elements := computable(name, column)) is not None:
            dtype = samples.grouped_dtype(name, column.dtype)
            if (result := statistic.of(elements, (0,), dtype, groups)) is not None:
                return boxed(result[order], dtype)
        # The dtype of pandas' result for objects differs between a series and a frame.
        alone = column if self._obj.ndim == 1 else column.to_frame(0)
        own = alone.groupby(self._numbering.as_key(), observed=False)
        (result,) = columns_of(getattr(own, name)(**statistic.options()))
        return result.array[order]

    @guarded
    def _reduce(self, statistic: Statistic, numeric_only: bool) -> Any:
        statistic.check_with(samples.grouped_floats(), numeric_only=numeric_only)
        obj = self._obj
        if numeric_only:
            if obj.ndim == 1 and not pd.api.types.is_numeric_dtype(obj.dtype):
                raise TypeError(f"numeric_only=True does not go with a Series of {obj.dtype}")
            obj = numeric_part(obj)
        columns = [self._of(statistic, column) for column in columns_of(obj)]
        result = like(obj, columns, self._numbering.index).__finalize__(obj)
        return result if self._as_index else _with_keys_as_columns(result)

    def sum(self, numeric_only: bool = False, min_count: int = 0, skipna: bool = True) -> Any:
        """The exact sum of each group, rounded once."""
        return self._reduce(Statistic("sum", skipna, min_count), numeric_only)

    def mean(self, numeric_only: bool = False, skipna: bool = True) -> Any:
        """The exact mean of each group, rounded once."""
        return self._reduce(Statistic("mean", skipna), numeric_only)

    def var(self, ddof: float = 1, *, numeric_only: bool = False, skipna: bool = True) -> Any:
        """The exact variance of each group, rounded once."""
        return self._reduce(Statistic("var", skipna, ddof=ddof), numeric_only)

    def std(self, ddof: float = 1, *, numeric_only: bool = False, skipna: bool = True) -> Any:
        """The exact standard deviation of each group, rounded once."""
        return self._reduce(Statistic("std", skipna, ddof=ddof), numeric_only)

    def min(self, numeric_only: bool = False, min_count: int = 0, skipna: bool = True) -> Any:
        """The least element of each group."""
        return self._reduce(Statistic("min", skipna, min_count), numeric_only)

    def max(self, numeric_only: bool = False, min_count: int = 0, skipna: bool = True) -> Any:
        """The greatest element of each group."""
        return self._reduce(Statistic("max", skipna, min_count), numeric_only)

    def count(self) -> Any:
        """The elements of each group that are not missing."""
        return self._reduce(Statistic("count"), False)
