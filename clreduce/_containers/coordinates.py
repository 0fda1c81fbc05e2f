"""Coordinates of windows. Only their differences count, so they may have a time zone."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from clreduce._containers import arrow, columns, times, unpack
from clreduce._containers.contents import Contents
from clreduce._containers.kinds import is_instance, is_xarray, unwrapped

_PYTHON_TIMES = (datetime.date, datetime.timedelta)


def contents_of(obj: Any, argument: str) -> Contents:
    """As `unpack`, which also takes Python's dates and durations, and zoned dates as UTC."""
    if isinstance(obj, (list, tuple)):
        return unpack(_without_objects(obj, argument), argument)
    obj = unwrapped(obj)
    dtype: Any = getattr(obj, "dtype", None)
    if is_instance(dtype, "pandas", "DatetimeTZDtype"):
        zoned = obj.to_index() if is_xarray(obj) else obj
        return Contents(zoned.to_numpy(dtype.base))
    if isinstance(dtype, np.dtype):
        has_objects = dtype.kind == "O" and np.ndim(obj) == 1
        return contents_of(list(obj), argument) if has_objects else unpack(obj, argument)
    is_wrapped = is_instance(dtype, "pandas", "ArrowDtype")
    column = getattr(obj, "array", obj).__arrow_array__() if is_wrapped else obj
    if not is_instance(column, "pandas", "Series") and (pieces := arrow.zoned_pieces_of(column)):
        return columns.series(pieces).whole()
    return unpack(obj, argument)


def _without_objects(items: Any, argument: str) -> Any:
    """With NumPy's scalars for Python's dates and durations, and None as a masked item."""
    if not any(issubclass(kind, (*_PYTHON_TIMES, type(None))) for kind in set(map(type, items))):
        return items
    dates = [item for item in items if isinstance(item, datetime.date) and item == item]
    if len({getattr(date, "tzinfo", None) is None for date in dates}) > 1:
        raise TypeError(f"{argument} mixes dates with a time zone and dates without")
    return [np.ma.masked if item is None else _as_scalar(item) for item in items]


def _as_scalar(item: Any) -> Any:
    if not isinstance(item, _PYTHON_TIMES):
        return item
    if item != item:  # pandas has one NaT for both dates and durations.
        return np.ma.masked
    if hasattr(item, "to_numpy"):  # pandas' own have nanoseconds.
        return item.to_numpy()
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(times.microseconds_in(item), "us")
    if isinstance(item, datetime.datetime) and (offset := item.utcoffset()) is not None:
        return np.datetime64(item.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(item)
