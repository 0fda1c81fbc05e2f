"""A statistic of a whole series, or along an axis of a frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from clreduce._accessors import numbers
from clreduce._accessors.guard import guarded
from clreduce._accessors.pandas import samples
from clreduce._accessors.pandas.columns import (
    boxed,
    columns_of,
    dtypes_of,
    frame_of_numbers,
    in_native_order,
    nan_is_missing,
    numeric_part,
    of_class,
    series_of,
)
from clreduce._accessors.pandas.kinds import computable, holds_numbers
from clreduce._accessors.pandas.statistic import Statistic


@guarded
def reduce(statistic: Statistic, obj: Any, axis: int | None, numeric_only: bool) -> Any:
    """`axis` is None for all the elements of a frame."""
    statistic.check_with(samples.floats(), skipna=statistic.skipna, numeric_only=numeric_only)
    if numeric_only:
        if obj.ndim == 1 and obj.dtype == object:
            raise TypeError(f"Series.{statistic.name} does not allow numeric_only=True for objects")
        obj = numeric_part(obj)
    if obj.empty:
        return _by_pandas(statistic, obj, axis)
    if obj.ndim == 1:
        return _of_column(statistic, obj)
    dtypes = dtypes_of(obj)
    if axis == 0 and not (len(dtypes) == 1 and numbers.is_number(*dtypes)):
        return _labelled(obj, _of_each_column(statistic, obj), obj.columns)
    return _of_matrix(statistic, obj, axis)


def _by_pandas(statistic: Statistic, obj: Any, axis: int | None = 0) -> Any:
    along = {"axis": axis} if obj.ndim == 2 else {}
    return getattr(in_native_order(obj), statistic.name)(**along, **statistic.options())


def _labelled(frame: Any, column: Any, index: Any) -> Any:
    return of_class(frame, series_of(column, index)).__finalize__(frame)


def _of_column(statistic: Statistic, column: Any) -> Any:
    """A scalar."""
    name = statistic.name
    if (elements := computable(name, column)) is None:
        return _by_pandas(statistic, column)
    dtype = samples.scalar_dtype(name, (column.dtype,))
    result = statistic.of(elements, (0,), dtype)
    return _by_pandas(statistic, column) if result is None else boxed(result, dtype)[0]


def _of_each_column(statistic: Statistic, frame: Any) -> Any:
    """An array with a result for each column, where the columns are not one NumPy array."""
    if not all(map(holds_numbers, dtypes_of(frame))):
        return _from_scalars(statistic, frame)
    dtype = samples.result_dtype(statistic.name, frame)
    if not holds_numbers(dtype):
        return _from_scalars(statistic, frame)
    results = [statistic.of(column, (0,), dtype) for column in columns_of(frame)]
    if any(result is None for result in results):
        return _from_scalars(statistic, frame)
    return boxed(np.ma.hstack(results), dtype)


def _from_scalars(statistic: Statistic, frame: Any) -> Any:
    """For results that are objects, or some of which are pandas' own."""
    scalars = [_of_column(statistic, column) for column in columns_of(frame)]
    dtype = samples.result_dtype(statistic.name, frame)
    if dtype.kind in "biu" and pd.isna(scalars).any():
        if isinstance(dtype, pd.SparseDtype):
            dtype = pd.SparseDtype(float)
        elif isinstance(dtype, np.dtype):
            dtype = np.dtype(float)
    return pd.Series(scalars, dtype=dtype).array


def _of_matrix(statistic: Statistic, frame: Any, axis: int | None) -> Any:
    """The frame counts as one array, of the dtype that its columns promote to."""
    name = statistic.name
    if (elements := frame_of_numbers(name, frame)) is None:
        return _by_pandas(statistic, frame, axis)
    if axis is None:
        dtype = samples.scalar_dtype(name, dtypes_of(frame))
    else:
        dtype = samples.result_dtype(name, frame, axis)
    result = statistic.of(elements, (0, 1) if axis is None else (axis,), dtype)
    if result is None:
        return _by_pandas(statistic, frame, axis)
    column = boxed(result, dtype)
    if axis is not None:
        return _labelled(frame, column, frame.axes[1 - axis])
    # Of one NumPy array, pandas gives NumPy's scalar, even for a date.
    return np.asarray(column)[0] if nan_is_missing(frame) else column[0]
