"""Reductions after `rolling`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from clreduce._accessors import numbers
from clreduce._accessors.guard import guarded, out_of_turn
from clreduce._accessors.pandas.columns import (
    columns_of,
    doubles_of,
    has_long_integers,
    in_native_order,
    like,
    values_of,
)
from clreduce._accessors.pandas.kinds import as_reals
from clreduce._accessors.pandas.selection import Selection


def _elements(column: Any) -> Any:
    """Doubles, with NaN for what is missing; or 64-bit integers that doubles might not hold."""
    column = as_reals("rolling", column)
    if has_long_integers(column):
        return values_of(column)
    doubles = doubles_of(column)
    if column.dtype.kind == "f" and (infinite := np.isinf(doubles)).any():
        return np.where(infinite, np.nan, doubles)  # pandas' windows count them as missing.
    return doubles


class Rolling(Selection):
    """The exact reductions of each window. As in pandas, the results are float64."""

    @guarded
    def __init__(self, obj: Any, window: int, min_periods: int | None, center: bool) -> None:
        obj.rolling(window, min_periods, center)  # It checks the arguments.
        if not pd.api.types.is_integer(window) or window < 1:
            raise NotImplementedError(
                f".exact.rolling needs window to be a positive number of rows, not {window!r}"
            )
        self._obj, self._frame = obj, obj if obj.ndim == 2 else None
        self._window, self._center = window, bool(center)
        self._least = window if min_periods is None else min_periods

    def _of(self, name: str, column: Any, options: dict[str, Any]) -> Any:
        if name == "count":
            name, values = "sum", column.notna().to_numpy()
        else:
            values = _elements(column)
        least = max(self._least, 1)
        with out_of_turn():
            moved = numbers.moving(name, values, 0, self._window, least, self._center, **options)
        result = np.ma.getdata(moved)
        if name == "sum" and not self._least:
            result[np.isnan(result)] = 0
        return result

    @guarded
    def _reduce(self, name: str, numeric_only: bool, **options: Any) -> Any:
        obj = self._obj
        if numeric_only and obj.ndim == 2:
            obj = in_native_order(obj).select_dtypes("number", "timedelta")
        elif numeric_only and not pd.api.types.is_numeric_dtype(obj.dtype):
            raise NotImplementedError(f"numeric_only=True does not go with a Series of {obj.dtype}")
        columns = [self._of(name, column, options) for column in columns_of(obj)]
        return like(obj, columns, obj.index).__finalize__(obj)

    def sum(self, numeric_only: bool = False) -> Any:
        """The exact sum of each window, rounded once."""
        return self._reduce("sum", numeric_only)

    def mean(self, numeric_only: bool = False) -> Any:
        """The exact mean of each window, rounded once."""
        return self._reduce("mean", numeric_only)

    def var(self, ddof: float = 1, numeric_only: bool = False) -> Any:
        """The exact variance of each window, rounded once."""
        return self._reduce("var", numeric_only, ddof=ddof)

    def std(self, ddof: float = 1, numeric_only: bool = False) -> Any:
        """The exact standard deviation of each window, rounded once."""
        return self._reduce("std", numeric_only, ddof=ddof)

    def min(self, numeric_only: bool = False) -> Any:
        """The least element of each window."""
        return self._reduce("min", numeric_only)

    def max(self, numeric_only: bool = False) -> Any:
        """The greatest element of each window."""
        return self._reduce("max", numeric_only)

    def count(self, numeric_only: bool = False) -> Any:
        """The elements of each window that are not missing."""
        return self._reduce("count", numeric_only)
