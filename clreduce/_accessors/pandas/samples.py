"""Learns from pandas which dtype a result has, by calling its method on a few ones."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pandas as pd

from clreduce._accessors.pandas import times
from clreduce._accessors.pandas.columns import columns_of, dtypes_of, native, side_by_side
from clreduce._accessors.pandas.kinds import holds_numbers, plain_dtype

_ROWS = 3
_KEYS = np.array([1, 0, 1])  # With sorted keys, pandas 3.1 widens some means of float32.


def _ones(dtype: Any) -> Any:
    """What stands in for a column of numbers, dates or durations."""
    if times.holds_times(dtype):
        return times.from_ticks(np.ones(_ROWS, times.TICKS), dtype)
    elements = np.ones(_ROWS, native(plain_dtype(dtype)) if dtype.kind in "iufc" else bool)
    return pd.Series(elements).astype(native(dtype)).array


def _frame_of(columns: list[Any]) -> Any:
    return side_by_side(columns, pd.RangeIndex(_ROWS), pd.RangeIndex(len(columns)))


def _stand_in(column: Any) -> Any:
    if holds_numbers(column.dtype) or times.holds_times(column.dtype) or column.dtype == object:
        return _ones(column.dtype)
    return column.array.take([0] * _ROWS)


def _are_sparse_times(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and times.holds_times(dtype)


def _dtype_given_by(name: str, columns: list[Any], axis: int | None) -> Any:
    """Along an axis; or by groups, if that is None."""
    frame = _frame_of(columns)
    try:
        if axis is None:
            result = getattr(frame.groupby(_KEYS), name)()
        else:
            result = getattr(frame, name)(axis=axis)
    except (TypeError, NotImplementedError):
        # Which statistics pandas has of sparse dates and durations differs by version.
        if name not in times.STATISTICS or not any(map(_are_sparse_times, dtypes_of(frame))):
            raise
        dense = [each.to_dense() if _are_sparse_times(each.dtype) else each for each in columns]
        return _dtype_given_by(name, dense, axis)
    return result.dtypes.iloc[0] if result.ndim == 2 else result.dtype


@functools.cache
def _dtype_for_numbers(name: str, dtypes: tuple[Any, ...], axis: int) -> Any:
    return _dtype_given_by(name, [_ones(dtype) for dtype in dtypes], axis)


def result_dtype(name: str, obj: Any, axis: int = 0) -> Any:
    """That of a statistic or "cumsum" of a frame, or of a series as the one column of a frame."""
    if name == "count":  # pandas 3.0 fails to count a sparse column beside another.
        return np.dtype(np.int64)
    dtypes = dtypes_of(obj)
    if obj.empty or all(map(holds_numbers, dtypes)):
        return _dtype_for_numbers(name, dtypes, axis)
    one_of_each = {column.dtype: column for column in columns_of(obj)}.values()
    stand_ins = [_stand_in(column) for column in one_of_each]
    if axis and len(stand_ins) == 1 < obj.shape[1]:  # A row of several periods has a mean.
        stand_ins *= 2
    return _dtype_given_by(name, stand_ins, axis)


@functools.cache
def scalar_dtype(name: str, dtypes: tuple[Any, ...]) -> Any:
    """For the statistic of all elements: an array of this dtype has scalars of pandas' type."""
    if all(map(holds_numbers, dtypes)) or all(map(times.holds_times, dtypes)):
        common = _frame_of([_ones(dtype) for dtype in dtypes]).iloc[0].dtype
        common = common.subtype if _are_sparse_times(common) else common
        if holds_numbers(common) or times.holds_times(common):
            return _dtype_for_numbers(name, (common,), 0)
    elif len(dtypes) == 1 and (dtypes[0] == "O" or isinstance(dtypes[0], pd.SparseDtype)):
        return getattr(getattr(pd.Series(_ones(*dtypes)), name)(), "dtype", np.dtype(object))
    return np.dtype(object)


@functools.cache
def grouped_dtype(name: str, dtype: Any) -> Any:
    if dtype.kind == "c" and name in ("var", "std"):
        dtype = np.finfo(dtype).dtype  # pandas fails, or warns that it drops the imaginary part.
    return _dtype_given_by(name, [_ones(dtype)], None)


@functools.cache
def floats() -> Any:
    """A series on which pandas' method can check arguments."""
    return pd.Series(np.ones(_ROWS))


@functools.cache
def grouped_floats() -> Any:
    return floats().groupby(_KEYS)
