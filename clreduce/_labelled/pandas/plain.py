"""A statistic of a whole series, or along an axis of a frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from clreduce._labelled import numbers
from clreduce._labelled.pandas import samples
from clreduce._labelled.pandas.columns import (
    boxed,
    columns_of,
    dtypes_of,
    frame_of_numbers,
    in_native_order,
    numeric_part,
    of_class,
    series_of,
)
from clreduce._labelled.pandas.guard import guarded
from clreduce._labelled.pandas.kinds import as_numbers, holds_numbers, is_for_pandas
from clreduce._labelled.pandas.statistic import Statistic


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
    if is_for_pandas(name, column):
        return _by_pandas(statistic, column)
    computable = as_numbers(name, column)
    dtype = samples.scalar_dtype(name, column.dtype)
    result = statistic.of(computable, (0,), dtype)
    return _by_pandas(statistic, column) if result is None else boxed(result, dtype)[0]


def _of_each_column(statistic: Statistic, frame: Any) -> Any:
    """An array with a result for each column, where the columns are not one NumPy array."""
    name, columns, dtypes = statistic.name, columns_of(frame), dtypes_of(frame)
    if all(map(holds_numbers, dtypes)):
        dtype = samples.result_dtype(name, dtypes)
        if holds_numbers(dtype):
            results = [statistic.of(column, (0,), dtype) for column in columns]
            if all(result is not None for result in results):
                return boxed(np.ma.hstack(results), dtype)
    scalars = [_of_column(statistic, column) for column in columns]
    stand_ins = {column.dtype: column for column in columns}.values()
    sample = samples.frame_of([_stand_in(name, column) for column in stand_ins])
    dtype = getattr(sample, name)().dtype
    if dtype.kind in "biu" and not isinstance(dtype, pd.ArrowDtype) and pd.isna(scalars).any():
        dtype = float
    return pd.Series(scalars, dtype=dtype).array


def _stand_in(name: str, column: Any) -> Any:
    if column.dtype == object or not is_for_pandas(name, column):
        return samples.ones(name, column.dtype)
    return column.array.take([0] * samples.ROWS)


def _of_matrix(statistic: Statistic, frame: Any, axis: int | None) -> Any:
    """The frame counts as one array, of the dtype that its columns promote to."""
    name, dtypes = statistic.name, dtypes_of(frame)
    computable = frame_of_numbers(name, frame)
    if computable is None:
        return _by_pandas(statistic, frame, axis)
    if axis is None:
        dtype = samples.scalar_dtype(name, samples.common_dtype(dtypes))
    else:
        dtype = samples.result_dtype(name, dtypes, axis)
    result = statistic.of(computable, (0, 1) if axis is None else (axis,), dtype)
    if result is None:
        return _by_pandas(statistic, frame, axis)
    column = boxed(result, dtype)
    return column[0] if axis is None else _labelled(frame, column, frame.axes[1 - axis])
