"""Who computes a column: clreduce, or pandas where it cannot round. All else is refused."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
import pandas as pd

from clreduce._accessors import numbers
from clreduce._accessors.pandas import times
from clreduce._containers import unpack

_NULLABLE_ARRAYS = (pd.arrays.BooleanArray, pd.arrays.IntegerArray, pd.arrays.FloatingArray)

# Python objects, by what can be done with them.
_BOOLS = (bool, np.bool_)
_REALS = (*_BOOLS, int, np.integer, float, np.float32, np.float16)
_ADDED_EXACTLY = (str, bytes, list, tuple, datetime.timedelta, np.timedelta64, pd.DateOffset)

# For what `infer_dtype` says of objects: their type, and a dtype that holds them all.
_USUAL_TYPES = {"boolean": bool, "string": str}
_NEED_NO_CHECK = {"empty": "bool", "boolean": "bool", "floating": "float64"}


def plain_dtype(dtype: Any) -> Any:
    """NumPy's dtype for a nullable or an Arrow one."""
    if isinstance(dtype, np.dtype):
        return dtype
    if isinstance(dtype, pd.ArrowDtype) or dtype.construct_array_type() in _NULLABLE_ARRAYS:
        return dtype.numpy_dtype
    return dtype


def holds_numbers(dtype: Any) -> bool:
    """Whether clreduce reads such a column as it is. It does not read long doubles."""
    plain = plain_dtype(dtype)
    return numbers.is_number(plain) and plain.type not in (np.longdouble, np.clongdouble)


def _holds_only(column: Any, types: tuple[type, ...]) -> bool:
    """Whether each element that is not missing is of one of these types."""
    if column.dtype != object:
        return issubclass(column.dtype.type, types)
    objects = column.to_numpy()
    if only_type := _USUAL_TYPES.get(pd.api.types.infer_dtype(objects)):  # which is quicker
        return issubclass(only_type, types)
    return all(issubclass(each, types) for each in set(map(type, objects[pd.notna(objects)])))


def is_for_pandas(name: str, column: Any) -> bool:
    """Whether pandas' own statistic or "cumsum" stands in, if the column does not go as ticks."""
    if holds_numbers(column.dtype):
        return False
    if name in numbers.UNROUNDED or times.holds_times(column.dtype):
        return True
    if name in ("sum", "cumsum") and _holds_only(column, _ADDED_EXACTLY):
        return True
    return not column.count()


def _refusal(name: str, column: Any) -> TypeError:
    owner = "the data" if column.name is None else repr(column.name)
    return TypeError(
        f"{owner} has dtype {column.dtype}, which .exact.{name} does not take; "
        "convert it with astype(float), or leave it out"
    )


def as_numbers(name: str, column: Any) -> Any:
    """The column, for a statistic or "cumsum". Of objects and sparse arrays, only bools count."""
    if holds_numbers(column.dtype):
        return column
    if _holds_only(column, _BOOLS) or not column.count():
        return _unboxed(column)
    raise _refusal(name, column)


def computable(name: str, column: Any) -> Any:
    """The column as clreduce takes it for a statistic or "cumsum". None if it is left to pandas."""
    if name in times.STATISTICS and times.holds_times(column.dtype):
        return pd.Series(times.ticks_of(name, column), copy=False)
    return None if is_for_pandas(name, column) else as_numbers(name, column)


def as_reals(name: str, column: Any) -> Any:
    """The column, where pandas would convert it to floats, as for a window or a pair.

    It may hold bools, integers and floats in any form, but not text or decimals.
    """
    if holds_numbers(column.dtype):
        if column.dtype.kind == "c":
            raise TypeError(f".exact.{name} takes real numbers, not {column.dtype}")
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = as_reals(name, pd.Series(column.cat.categories, name=column.name))
        nullable = pd.array(categories.array.to_numpy(plain_dtype(categories.dtype)))
        return pd.Series(nullable.take(column.array.codes, allow_fill=True), column.index)
    if not times.holds_times(column.dtype) and _holds_only(_decoded(column), _REALS):
        return _unboxed(column)
    raise _refusal(name, column)


def _decoded(column: Any) -> Any:
    """An extension array as NumPy holds it: as objects, unless a sparse one fits its subtype."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype) and (dtype.kind == "f" or not column.hasnans):
        return column.sparse.to_dense()
    return column if isinstance(dtype, np.dtype) else column.astype(object)


def _unboxed(column: Any) -> Any:
    """Boxed numbers as a column of numbers, or an OverflowError if an integer would round."""
    column = _decoded(column)
    if holds_numbers(column.dtype):
        return column
    present = column.notna().to_numpy()
    objects = column.to_numpy(object)[present]
    found: Any
    if dtype := _NEED_NO_CHECK.get(pd.api.types.infer_dtype(objects)):
        found = objects.astype(dtype)
    else:
        found = unpack(objects.tolist(), "the data").elements
    values = np.zeros(len(column), float if found.dtype.kind == "f" else found.dtype)
    values[present] = found
    array = pd.array(values)
    array[~present] = pd.NA
    return pd.Series(array, column.index, name=column.name)
