"""What ``.exact`` is, for a `Series` and for a `DataFrame`."""

from __future__ import annotations

from typing import Any

from clreduce._accessors.pandas import grouped, pairs, plain, running
from clreduce._accessors.pandas.rolling import Rolling
from clreduce._accessors.pandas.statistic import Statistic


def _axis_number(obj: Any, axis: Any) -> int:
    if axis in (0, "index", "rows") or (axis is None and obj.ndim == 1):
        return 0
    if axis in (1, "columns") and obj.ndim == 2:
        return 1
    raise ValueError(f"No axis named {axis} for object type {type(obj).__name__}")


class Exact:
    """pandas' reductions, with each floating-point result exact and rounded once."""

    def __init__(self, obj: Any) -> None:
        self._obj = obj

    def _reduce(self, statistic: Statistic, axis: Any, numeric_only: bool) -> Any:
        obj = self._obj
        number = None if axis is None and obj.ndim == 2 else _axis_number(obj, axis)
        return plain.reduce(statistic, obj, number, numeric_only)

    def sum(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, min_count: int = 0
    ) -> Any:
        """pandas' `sum`, exact and rounded once."""
        return self._reduce(Statistic("sum", skipna, min_count), axis, numeric_only)

    def mean(self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False) -> Any:
        """pandas' `mean`, exact and rounded once."""
        return self._reduce(Statistic("mean", skipna), axis, numeric_only)

    def var(
        self, axis: Any = 0, skipna: bool = True, ddof: float = 1, numeric_only: bool = False
    ) -> Any:
        """pandas' `var`, exact and rounded once."""
        return self._reduce(Statistic("var", skipna, ddof=ddof), axis, numeric_only)

    def std(
        self, axis: Any = 0, skipna: bool = True, ddof: float = 1, numeric_only: bool = False
    ) -> Any:
        """pandas' `std`, exact and rounded once."""
        return self._reduce(Statistic("std", skipna, ddof=ddof), axis, numeric_only)

    def min(self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False) -> Any:
        """pandas' `min`."""
        return self._reduce(Statistic("min", skipna), axis, numeric_only)

    def max(self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False) -> Any:
        """pandas' `max`."""
        return self._reduce(Statistic("max", skipna), axis, numeric_only)

    def count(self, axis: Any = 0, numeric_only: bool = False) -> Any:
        """pandas' `count` of the elements that are not missing."""
        return self._reduce(Statistic("count"), _axis_number(self._obj, axis), numeric_only)

    def groupby(
        self, by: Any = None, level: Any = None, *, as_index: bool = True, **options: Any
    ) -> grouped.Grouped:
        """Takes the arguments of pandas' `groupby`, but for the `axis` that pandas 2 has."""
        if "axis" in options:
            raise TypeError(".exact.groupby groups rows, and takes no axis")
        return grouped.by_keys(self._obj, by, as_index, {"level": level, **options})

    def resample(self, *args: Any, **kwargs: Any) -> grouped.Grouped:
        """Takes the arguments of pandas' `resample`, but for the `axis` that pandas 2 has."""
        if "axis" in kwargs:
            raise TypeError(".exact.resample groups rows, and takes no axis")
        return grouped.by_time(self._obj, args, kwargs)

    def rolling(self, window: int, min_periods: int | None = None, center: bool = False) -> Rolling:
        """pandas' `rolling`, over a fixed number of rows."""
        return Rolling(self._obj, window, min_periods, center)

    def cumsum(self, axis: Any = 0, skipna: bool = True) -> Any:
        """pandas' `cumsum`, with each entry exact and rounded once."""
        number = 0 if axis is None else _axis_number(self._obj, axis)
        return running.cumsum(self._obj, number, skipna)

    def cov(self, other: Any, min_periods: int | None = None, ddof: float = 1) -> Any:
        """`Series.cov`, exact and rounded once. A frame gives that of each column with `other`."""
        return pairs.with_series("cov", self._obj, other, min_periods, 1 if ddof is None else ddof)

    def corr(self, other: Any, method: str = "pearson", min_periods: int | None = None) -> Any:
        """`Series.corr`, exact and rounded once. A frame gives that of each column with `other`."""
        if method not in ("pearson", "spearman", "kendall") and not callable(method):
            raise ValueError(f"{method!r} is no method of correlation")
        if method != "pearson":
            raise NotImplementedError(f'.exact.corr needs method to be "pearson", not {method!r}')
        return pairs.with_series("corr", self._obj, other, min_periods)
