"""clreduce's calls as both accessors need them: silent about empty slices, with any window."""

from __future__ import annotations

from typing import Any

import numpy as np

import clreduce
from clreduce._call.inputs import Inputs, opened_real
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._containers.kinds import is_dask
from clreduce._devices.views import kind_of
from clreduce._functions.dispatch import reduce, run

# The statistics whose result is one of the elements, or a count.
UNROUNDED = ("min", "max", "count")


def is_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufc"


def reduced(
    name: str, skipna: bool, values: Any, axes: tuple[int, ...], by: Any = None, **options: Any
) -> Any:
    """A reduction by its name, which may be "count". `options` are those of `dispatch.reduce`.

    `axes` are in ascending order.
    """
    options |= {"axis": axes, "keepdims": False, "vector": None, "device": None, "quiet": True}
    return reduce(f"nan{name}" if skipna else name, values, by=by, **options)


def of_pairs(
    method: str, x: Any, y: Any, axes: tuple[int, ...], ddof: Any = ..., dtype: Any = None
) -> Any:
    """The "cov" or "corr" of the pairs that have no NaN."""
    statistic = STATISTICS[{"cov": "nancovariance", "corr": "nancorrelation"}[method]].quietly()
    shape = np.broadcast_shapes(x.shape, y.shape)
    inputs = Inputs(shape, (opened_real(x, "the data"), opened_real(y, "the data")))
    request = Request.of(statistic, inputs, axes, False, (None, None))
    return run(request.with_options(ddof, dtype), inputs)


def moving(
    name: str, values: Any, axis: int, window: int, min_count: int, center: bool, **options: Any
) -> Any:
    """`clreduce.move_*`, also for a `window` or a `min_count` that the axis cannot fill."""
    length = values.shape[axis]
    window = min(window, 2 * length)  # which is enough to reach both ends from anywhere
    if min_count > window:
        return np.full_like(values, np.nan, dtype=np.result_type(values.dtype, 0.0))
    function = getattr(clreduce, f"move_{name}")
    if window <= length:
        return function(values, window, min_count, axis, center=center, **options)
    if kind_of(values.dtype) == "f" and not np.ma.isMaskedArray(values):
        padded = np.concatenate([values, np.full_like(values, np.nan)], axis)
    else:
        gap = np.ma.MaskedArray(np.zeros(values.shape, values.dtype), True)
        padded = (np.concatenate if is_dask(values) else np.ma.concatenate)([values, gap], axis)
    result = function(padded, window, min_count, axis, center=center, **options)
    return result[(slice(None),) * axis + (slice(length),)]
