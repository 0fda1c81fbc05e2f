"""From pandas' columns to clreduce's arrays, and back."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import pandas as pd

from clreduce._accessors import numbers
from clreduce._accessors.pandas import times
from clreduce._accessors.pandas.kinds import (
    as_numbers,
    as_reals,
    holds_numbers,
    is_for_pandas,
    plain_dtype,
)
from clreduce._containers import integers, unpack


def columns_of(obj: Any) -> list[Any]:
    """Those of a frame, or the series itself."""
    return [obj] if obj.ndim == 1 else [column for _, column in obj.items()]


def dtypes_of(obj: Any) -> tuple[Any, ...]:
    """Each once."""
    return (obj.dtype,) if obj.ndim == 1 else tuple(dict.fromkeys(obj.dtypes))


def native(dtype: Any) -> Any:
    return dtype.newbyteorder("=") if isinstance(dtype, np.dtype) else dtype


def _native_array(column: Any) -> Any:
    dtype = native(column.dtype)
    if column.dtype == dtype:
        return column.array
    return column.to_numpy().astype(dtype)  # pandas' astype would not swap the bytes of durations.


def in_native_order(obj: Any) -> Any:
    """For pandas, much of which fails on the other byte order, as in a FITS table."""
    if all(dtype == native(dtype) for dtype in dtypes_of(obj)):
        return obj
    arrays = [_native_array(column) for column in columns_of(obj)]
    return like(obj, arrays, obj.index).__finalize__(obj)


def picked(frame: Any, is_kept: Any) -> Any:
    """The columns for which this array is true."""
    return frame if is_kept.all() else in_native_order(frame).iloc[:, is_kept]


def full_label(label: Any, frame: Any) -> Any:
    """For a new column, with an empty part for each further level of the labels."""
    levels = frame.columns.nlevels
    return label if levels == 1 or isinstance(label, tuple) else (label, *[""] * (levels - 1))


def numeric_part(obj: Any) -> Any:
    """What `numeric_only` keeps."""
    if obj.ndim == 1:
        return obj
    return picked(obj, np.array([pd.api.types.is_numeric_dtype(each) for each in obj.dtypes], bool))


def frame_of_numbers(name: str, frame: Any) -> Any:
    """For a call that combines elements of different columns. None if it is left to pandas."""
    if all(map(holds_numbers, dtypes_of(frame))):
        return frame
    columns = columns_of(frame)
    if name in times.STATISTICS and all(map(times.holds_times, dtypes_of(frame))):
        frame = in_native_order(frame)
        common = frame.iloc[0].dtype
        if times.holds_times(common):
            ticks = [times.ticks_of(name, each.astype(common)) for each in columns_of(frame)]
            return side_by_side(ticks, frame.index, frame.columns)
    if name in numbers.UNROUNDED or all(is_for_pandas(name, column) for column in columns):
        return None
    arrays = [
        (as_reals if _is_encoded(column.dtype) else as_numbers)(name, column).array
        for column in columns
    ]
    return side_by_side(arrays, frame.index, frame.columns)


def _is_encoded(dtype: Any) -> bool:
    """Such as a categorical or a sparse one, which a row holds as plain numbers."""
    return not (isinstance(dtype, np.dtype) or holds_numbers(dtype))


def nan_is_missing(obj: Any) -> bool:
    """In nullable and Arrow columns only NA is missing, and NaN is a value."""
    return all(isinstance(dtype, np.dtype) for dtype in dtypes_of(obj))


def values_of(obj: Any) -> Any:
    """An array, in which each missing element is masked, or else is NaN and `nan_is_missing`."""
    contents: Any = unpack(obj, "the data")
    elements, mask = contents.elements, contents.mask
    has_plain_floats = any(
        isinstance(dtype, np.dtype) and dtype.kind in "fc" for dtype in dtypes_of(obj)
    )
    if has_plain_floats and not nan_is_missing(obj):
        mask = obj.isna().to_numpy()
    return elements if mask is None else np.ma.MaskedArray(elements, mask)


def doubles_of(column: Any) -> Any:
    """A column of real numbers as float64, with NaN for what is missing."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(float)
    return column.to_numpy(float, na_value=np.nan)


def has_long_integers(column: Any) -> bool:
    """Whether the column may have integers so large that `doubles_of` rounds them."""
    if not integers.is_long(column.dtype) or column.empty:
        return False
    return not integers.are_all_small(np.ma.getdata(values_of(column)))


def precision_for(dtype: Any, elements: Any) -> Any:
    """The float dtype to round to for a result of `dtype`, or None for clreduce's own choice."""
    dtype = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
    if not holds_numbers(dtype):  # Python's floats are doubles.
        return np.result_type(elements, float) if elements.kind in "fc" else None
    plain = plain_dtype(dtype)
    return plain if plain.kind in "fc" else None


def boxed(values: Any, dtype: Any) -> Any:
    """A 1-D result as a column of `dtype`, or of a wider one if it has to be, as in pandas.

    What is masked becomes missing.
    """
    data, missing = np.ma.getdata(values), np.ma.getmaskarray(values)
    has_gaps = missing.any()
    if data.dtype == times.TICKS:
        return times.from_ticks(np.where(missing, times.NAT, data), dtype)
    if isinstance(dtype, pd.SparseDtype):
        dense = boxed(values, data.dtype)
        return pd.arrays.SparseArray(dense, dtype=dtype if dense.dtype == dtype.subtype else None)
    if not holds_numbers(dtype):
        return np.where(missing, np.nan, data.astype(object))
    if has_gaps:
        data = np.where(missing, data.dtype.type(0), data)
    data = _narrowed(data, plain_dtype(dtype))
    if isinstance(dtype, np.dtype):
        return np.where(missing, np.nan, data) if has_gaps else data
    if isinstance(dtype, pd.ArrowDtype):
        pyarrow = sys.modules["pyarrow"]  # It is optional, but pandas needs it for this dtype.
        return pd.arrays.ArrowExtensionArray(pyarrow.array(data, mask=missing))
    # The constructors keep a NaN, which `pd.array` would take for a missing value.
    kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    return kinds.get(data.dtype.kind, pd.arrays.IntegerArray)(data, missing.copy())


def _narrowed(data: Any, dtype: Any) -> Any:
    """`data` as `dtype`, unless that is a type of integers or bools that cannot hold it."""
    cast = data.astype(dtype, copy=False)
    return cast if cast is data or dtype.kind in "fc" or (cast == data).all() else data


def _holds_objects(column: Any) -> bool:
    return column.dtype.type is np.object_ and not isinstance(column.dtype, pd.SparseDtype)


def series_of(column: Any, index: Any, name: Any = None) -> Any:
    """Objects stay objects, where pandas would infer that they are dates or text."""
    return pd.Series(column, index, object if _holds_objects(column) else None, name, copy=False)


def side_by_side(columns: list[Any], index: Any, labels: Any) -> Any:
    """A frame, whose labels may repeat."""
    rows = pd.RangeIndex(len(index))
    parts = [series_of(column, rows) if _holds_objects(column) else column for column in columns]
    frame = pd.DataFrame(dict(enumerate(parts)), rows, copy=False)
    frame.index, frame.columns = index, labels
    return frame


def of_class(source: Any, result: Any) -> Any:
    """`result` as the subclass of `Series` or `DataFrame` that pandas derives from `source`."""
    if type(source) in (pd.Series, pd.DataFrame):
        return result
    if result.ndim == source.ndim:
        return source._constructor(result)
    if result.ndim == 1:
        return source._constructor_sliced(result)
    return source._constructor_expanddim(result)


def like(source: Any, columns: list[Any], index: Any) -> Any:
    """What has the class and the column labels, or the name, of `source`."""
    if source.ndim == 2:
        return of_class(source, side_by_side(columns, index, source.columns))
    (column,) = columns
    return of_class(source, series_of(column, index, source.name))
