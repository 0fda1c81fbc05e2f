"""Running sums."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

import clreduce
from clreduce._accessors.guard import guarded, out_of_turn
from clreduce._accessors.pandas import samples
from clreduce._accessors.pandas.columns import (
    boxed,
    columns_of,
    frame_of_numbers,
    like,
    nan_is_missing,
    precision_for,
    values_of,
)
from clreduce._accessors.pandas.kinds import computable


@guarded
def cumsum(obj: Any, axis: int, skipna: Any) -> Any:
    if not isinstance(skipna, bool):  # pandas takes None for True, and refuses most other things.
        skipna = pd.notna(pd.Series([np.nan, 1]).cumsum(skipna=skipna)[1])
    if axis == 0:
        columns = [_down_column(column, skipna) for column in columns_of(obj)]
    elif obj.empty or (elements := frame_of_numbers("cumsum", obj)) is None:
        return obj.cumsum(axis=1, skipna=skipna)
    else:
        dtype = samples.result_dtype("cumsum", obj, axis)
        columns = [boxed(sums, dtype) for sums in _sums(elements, axis, skipna, dtype).T]
    return like(obj, columns, obj.index).__finalize__(obj)


def _down_column(column: Any, skipna: bool) -> Any:
    if (elements := computable("cumsum", column)) is None:
        return column.cumsum(skipna=skipna).array
    dtype = samples.result_dtype("cumsum", column)
    return boxed(_sums(elements, 0, skipna, dtype), dtype)


def _sums(obj: Any, axis: int, skipna: bool, dtype: Any) -> Any:
    """Masked or NaN where pandas has a missing value."""
    values, skips_nan = values_of(obj), skipna and nan_is_missing(obj)
    # Floats only ever widen here, so converting them first rounds nothing.
    precision = precision_for(dtype, values.dtype) if values.dtype.kind in "fc" else None
    with out_of_turn():
        sums = (clreduce.nancumsum if skips_nan else clreduce.cumsum)(values, axis, precision)
        if skips_nan and values.dtype.kind in "fc":
            sums[np.isnan(values)] = np.nan
        elif not skipna and np.ma.is_masked(sums):
            sums.mask = np.logical_or.accumulate(sums.mask, axis)
    return sums
