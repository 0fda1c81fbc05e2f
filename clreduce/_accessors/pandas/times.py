"""pandas' dates, durations, periods and times of day, as counts of their unit, and back.

The counts travel as NumPy's durations, so that clreduce rounds a result to a whole count and NaT
marks what is missing. Their dtype's own unit means nothing.
"""

from __future__ import annotations

import datetime
import sys
from typing import Any

import numpy as np
import pandas as pd

TICKS = np.dtype("m8[ns]")
NAT = np.array("NaT", TICKS)

# Those that would round in pandas, or could wrap around.
STATISTICS = ("sum", "mean", "std")


def holds_times(dtype: Any) -> bool:
    return dtype.kind in "mM" or dtype.type in (pd.Period, datetime.time)


def _stored_as(dtype: Any) -> Any:
    """The type of integers behind an Arrow dtype."""
    pyarrow = sys.modules["pyarrow"]  # It is optional, but pandas needs it for this dtype.
    return pyarrow.int32() if dtype.pyarrow_dtype.bit_width == 32 else pyarrow.int64()


def ticks_of(name: str, column: Any) -> Any:
    """An array in the unit that pandas gives the statistic `name` of this column."""
    dtype, array = column.dtype, column.array
    if isinstance(dtype, np.dtype):
        return column.to_numpy().astype(dtype.newbyteorder("="), copy=False).view(TICKS)
    if isinstance(dtype, pd.SparseDtype):
        return array.to_dense().view(TICKS)
    if not isinstance(dtype, pd.ArrowDtype):
        return array.view("i8").view(TICKS)
    if name == "std" and dtype.type is datetime.date:
        # Arrow has no durations in days, so pandas picks another unit, which differs by version.
        sample = pd.DataFrame({0: from_ticks(np.zeros(2, TICKS), dtype)}).std()
        return ticks_of(
            name, column.astype(f"timestamp[{sample.dtype.pyarrow_dtype.unit}][pyarrow]")
        )
    counts = array.__arrow_array__().cast(_stored_as(dtype)).fill_null(0).to_numpy()
    return np.where(array.isna(), NAT, counts.astype(TICKS))


def from_ticks(ticks: Any, dtype: Any) -> Any:
    """One of pandas' arrays."""
    if isinstance(dtype, np.dtype):
        return pd.array(ticks.view(dtype.newbyteorder("=")))
    if isinstance(dtype, pd.SparseDtype):
        return pd.arrays.SparseArray(ticks.view(dtype.subtype), dtype=dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_ticks(ticks, dtype.base).tz_localize("UTC").tz_convert(dtype.tz)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.arrays.PeriodArray(ticks.view("i8"), dtype)
    counts = sys.modules["pyarrow"].array(ticks.view("i8"), mask=np.isnat(ticks))
    return pd.arrays.ArrowExtensionArray(counts.cast(_stored_as(dtype)).cast(dtype.pyarrow_dtype))
