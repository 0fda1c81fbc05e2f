"""Reductions after `groupby` and `resample`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from clreduce._labelled.pandas import numbering, samples
from clreduce._labelled.pandas.columns import boxed, columns_of, like, numeric_part
from clreduce._labelled.pandas.guard import guarded
from clreduce._labelled.pandas.kinds import as_numbers, is_for_pandas
from clreduce._labelled.pandas.numbering import OWN_LABEL, Numbering
from clreduce._labelled.pandas.selection import Selection
from clreduce._labelled.pandas.statistic import Statistic


def _as_frame(obj: Any) -> Any:
    return obj.to_frame(OWN_LABEL) if obj.ndim == 1 else obj


@guarded
def by_keys(obj: Any, by: Any, as_index: bool, options: dict[str, Any]) -> Grouped:
    if obj.ndim == 1 and not as_index:
        raise TypeError("as_index=False only goes with a DataFrame")
    grouped = _as_frame(obj).groupby(by, **options)
    return Grouped(obj, grouped, numbering.of_keys(grouped, by, options), as_index)


@guarded
def by_time(obj: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Grouped:
    resampler = _as_frame(obj).resample(*args, **kwargs)
    if isinstance(resampler.ax, pd.PeriodIndex):
        raise NotImplementedError(".exact.resample takes no PeriodIndex; call to_timestamp() first")
    return Grouped(obj, resampler, numbering.of_times(resampler), as_index=True)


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
            frame.insert(0, label, by_position.get_level_values(level))
    return frame


def _is_no_key(labels: Any, keys: Any) -> Any:
    """Among labels with levels, the key "k" stands for ("k", "") and whatever else starts so."""
    kept = np.ones(len(labels), bool)
    for key in keys:
        kept[labels.get_loc(key)] = False
    return kept


class Grouped(Selection):
    """The exact reductions of each group."""

    def __init__(self, obj: Any, grouped: Any, groups: Numbering, as_index: bool) -> None:
        """`grouped` is pandas' own, of a frame."""
        self._numbering, self._as_index = groups, as_index
        self._keeps_levels = isinstance(grouped, pd.api.typing.DataFrameGroupBy)
        rows = grouped.obj  # pandas sorts them for a key of times.
        if obj.ndim == 1:
            self._frame = None
            self._obj = like(obj, [rows[OWN_LABEL].array], rows.index).__finalize__(obj)
        else:
            self._frame = rows
            self._obj = rows.iloc[:, _is_no_key(rows.columns, grouped.exclusions)]

    def _chosen(self, key: Any) -> Any:
        chosen = self._frame[key]
        if self._keeps_levels and chosen.ndim == 2 and pd.api.types.is_hashable(key):
            return self._frame[[key]]  # with the level of the columns that `key` is in
        return chosen

    def _of(self, statistic: Statistic, column: Any) -> Any:
        name, (_, groups, order) = statistic.name, self._numbering
        if not is_for_pandas(name, column):
            computable = as_numbers(name, column)
            dtype = samples.grouped_dtype(name, column.dtype)
            if (result := statistic.of(computable, (0,), dtype, groups)) is not None:
                return boxed(result[order], dtype)
        own = column.groupby(self._numbering.as_key(), observed=False)
        return getattr(own, name)(**statistic.options()).array[order]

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
