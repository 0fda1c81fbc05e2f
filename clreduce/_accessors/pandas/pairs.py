"""Covariances and correlations."""

from __future__ import annotations

import datetime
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
    of_class,
    values_of,
)
from clreduce._accessors.pandas.kinds import as_reals


@guarded
def with_series(name: str, obj: Any, other: Any, min_periods: int | None, ddof: Any = ...) -> Any:
    """The "cov" or "corr" of a series, or of each column of a frame, with `other`."""
    if not isinstance(other, pd.Series):
        raise TypeError(f"other must be a Series, not {type(other).__name__}")
    results = [_of_pair(name, column, other, min_periods, ddof) for column in columns_of(obj)]
    return results[0] if obj.ndim == 1 else of_class(obj, pd.Series(results, obj.columns, float))


def _as_reals(name: str, column: Any) -> Any:
    """As in pandas, timestamps and durations count in their own unit."""
    if column.dtype.kind not in "mM" or column.dtype.type is datetime.date:
        return as_reals(name, column)
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.astype("int64[pyarrow]")
    return pd.Series(pd.arrays.IntegerArray(column.array.view("i8"), column.isna().to_numpy()))


def _of_pair(name: str, left: Any, right: Any, min_periods: int | None, ddof: Any) -> Any:
    aligned = in_native_order(left).align(in_native_order(right), join="inner")
    columns = [_as_reals(name, column) for column in aligned]
    x, y = map(doubles_of, columns)
    # As in pandas, a NaN is missing from a pair even in a nullable column.
    is_unpaired = np.isnan(x) | np.isnan(y)
    if len(x) - np.count_nonzero(is_unpaired) < max(min_periods or 1, 1):
        return np.float64(np.nan)
    x, y = (
        np.ma.getdata(values_of(column)) if has_long_integers(column) else doubles
        for column, doubles in zip(columns, (x, y), strict=True)
    )
    if is_unpaired.any() and not x.dtype == y.dtype == float:  # Integers have no NaN to tell it.
        x, y = x[~is_unpaired], y[~is_unpaired]
    with out_of_turn():
        return np.float64(numbers.of_pairs(name, x, y, (0,), ddof)[()])
