"""Sums and means of dates and durations."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clreduce._accessors.xarray.elements import Numbers, is_extension
from clreduce._containers.kinds import is_instance
from clreduce._containers.times import is_time


def reduced(
    name: str, reduce: Callable[[Numbers], xr.Variable], variable: xr.Variable
) -> xr.Variable | None:
    """The statistic `name`, which `reduce` takes. None if clreduce cannot, as of most objects."""
    if is_extension(variable):
        variable = variable.as_numpy()
    if is_time(variable.dtype):
        return reduce(Numbers(variable)) if name in ("sum", "mean") else None
    return _mean_of_cftime(reduce, variable) if name == "mean" else None


def _mean_of_cftime(
    reduce: Callable[[Numbers], xr.Variable], variable: xr.Variable
) -> xr.Variable | None:
    """By way of the microseconds since one of the dates."""
    dates = variable.to_numpy()
    is_present = pd.notna(dates)
    if not all(is_instance(date, "cftime", "datetime") for date in dates[is_present]):
        return None
    origin = dates[is_present][0].replace(microsecond=0)  # so that ties go to an even one
    since = np.full(dates.shape, "NaT", "m8[us]")
    since[is_present] = [_microseconds(date - origin) for date in dates[is_present]]
    means = reduce(Numbers(xr.Variable(variable.dims, since)))

    def as_date(mean: datetime.timedelta | None) -> Any:
        return np.nan if mean is None else origin + mean

    return means.copy(data=np.vectorize(as_date, [object])(means.data.astype(object)))


def _microseconds(duration: datetime.timedelta) -> int:
    """Unlike NumPy's own conversion, which wraps, this leads to an OverflowError if too long."""
    return duration // datetime.timedelta(microseconds=1)
