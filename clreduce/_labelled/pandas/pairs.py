"""Covariances and correlations."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from clreduce._containers import integers
from clreduce._labelled import numbers
from clreduce._labelled.pandas.columns import columns_of, in_native_order, of_class, values_of
from clreduce._labelled.pandas.guard import guarded, outside_pandas
from clreduce._labelled.pandas.kinds import as_reals

_STATISTICS = {"cov": "covariance", "corr": "correlation"}


@guarded
def with_series(name: str, obj: Any, other: Any, min_periods: int | None, ddof: Any = ...) -> Any:
    """The "cov" or "corr" of a series, or of each column of a frame, with `other`."""
    if not isinstance(other, pd.Series):
        raise TypeError(f"other must be a Series, not {type(other).__name__}")
    results = [_of_pair(name, column, other, min_periods, ddof) for column in columns_of(obj)]
    return results[0] if obj.ndim == 1 else of_class(obj, pd.Series(results, obj.columns, float))


def _operand(name: str, column: Any) -> Any:
    """As in pandas, dates and durations count in their own unit."""
    if column.dtype.kind not in "mM":
        return values_of(as_reals(name, column))
    if isinstance(column.dtype, pd.ArrowDtype):
        return values_of(column.astype("int64[pyarrow]"))
    return np.ma.MaskedArray(column.array.view("i8"), column.isna().to_numpy())


def _is_present(values: Any) -> Any:
    """As in pandas, a NaN is missing from a pair even in a nullable column."""
    return ~(np.ma.getmaskarray(values) | np.isnan(np.ma.getdata(values)))


def _of_pair(name: str, left: Any, right: Any, min_periods: int | None, ddof: Any) -> Any:
    aligned = in_native_order(left).align(in_native_order(right), join="inner")
    x, y = (_operand(name, column) for column in aligned)
    with outside_pandas():
        is_paired = _is_present(x) & _is_present(y)
        if np.count_nonzero(is_paired) < max(1 if min_periods is None else min_periods, 1):
            return np.float64(np.nan)
        if np.result_type(x.dtype, y.dtype).kind == "f":
            x, y = (_as_doubles(values, is_paired) for values in (x, y))
        return np.float64(numbers.of_pairs(_STATISTICS[name], x, y, (0,), ddof)[()])


def _as_doubles(values: Any, is_paired: Any) -> Any:
    """With NaN for what is masked. An integer that counts and would round is an OverflowError."""
    integers.check_promotion(np.ma.getdata(values), ~is_paired, np.dtype(float), "the data")
    return np.ma.filled(values.astype(float, copy=False), np.nan)
