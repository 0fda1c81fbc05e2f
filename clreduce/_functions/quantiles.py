"""Medians, quantiles and percentiles, with NumPy's names and arguments."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from clreduce._call import arguments, bypass
from clreduce._call.arguments import Axes, DeviceLike
from clreduce._call.inputs import Inputs, has_mask, opened
from clreduce._call.keywords import with_keywords
from clreduce._call.quantiles import Quantiles, quantiles_of
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS, Statistic
from clreduce._functions.dispatch import run
from clreduce._functions.docstrings import with_parameters

_SHARED = {
    "overwrite_input": """bool, optional
    Has no effect: the input is neither copied nor changed.""",
    "method": """str, optional
    Any of the thirteen that `numpy.quantile` has.""",
}
_documented = with_parameters(
    q="""float or array_like of float
    From 0 to 1. It counts as the fraction that it stands for, so 0.29 is 29/100. Its axes come
    first in the result.""",
    **_SHARED,
)
_documented_in_percent = with_parameters(
    q="""float or array_like of float
    From 0 to 100. It counts as the fraction that it stands for, so 99.9 is 999/10. Its axes come
    first in the result.""",
    **_SHARED,
)


@functools.cache
def _statistic(called: str, picks: bool) -> Statistic:
    row = "element_at_quantile" if picks else "quantile"
    return STATISTICS[row].skipping_nan(called.startswith("nan")).called_as(called)


def _select(
    called: str,
    a: Any,
    quantiles: Quantiles,
    axis: Any,
    out: Any,
    keepdims: Any,
    where: Any,
    by: Any,
    vector: Any,
    device: Any,
) -> Any:
    statistic = _statistic(called, quantiles.picks)
    axis = tuple(axis) if isinstance(axis, list) else axis  # NumPy takes one only here.
    if quantiles.dtype is None or (type(a) is np.ndarray and a.dtype.kind in "fiu" and out is None):
        options: Any = {"quantiles": quantiles.option}
        if quantiles.dtype is not None and not quantiles.picks:
            options["result"] = quantiles.rounded_to(a.dtype)
        result = bypass.attempt(
            statistic, a, axis, keepdims, vector, device, options, out, (), where, by
        )
        if result is not None:
            return result

    x = opened(a, "a")
    axes = arguments.reduced_axes(statistic, axis, len(x.shape))
    inputs = with_keywords(Inputs(x.shape, (x,)), {"a": a}, axis, axes, where, by, None)
    request = Request.of(statistic, inputs, axes, keepdims, (vector, device))
    if by is None and not has_mask(x) and request.slice_items(x.shape) == 0:
        if called in ("quantile", "percentile"):
            raise IndexError(f"{called} of an empty slice has no element to take")
        request = request._replace(statistic=STATISTICS["quantile"])  # NumPy takes the mean.
    return run(request.with_quantiles(quantiles), inputs, out)


@_documented
def median(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The middle element, or the exact mean of the middle two, rounded once.

    It is NaN for a slice that has a NaN. ``-0.0`` counts as below ``0.0``.

    Examples
    --------
    >>> clreduce.median([1.7e308, 1.5e308])
    np.float64(1.6e+308)
    """
    quantiles = quantiles_of(0.5, "linear")
    return _select("median", a, quantiles, axis, out, keepdims, where, by, vector, device)


@_documented
def nanmedian(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The `median` of the elements that are not NaN.

    Examples
    --------
    >>> clreduce.nanmedian([[1, np.nan, 4], [3, 5, 2]], axis=1)
    array([2.5, 3. ])
    """
    quantiles = quantiles_of(0.5, "linear")
    return _select("nanmedian", a, quantiles, axis, out, keepdims, where, by, vector, device)


@_documented
def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The q-th quantile. Its position and its interpolation are exact, and are rounded once.

    It is NaN for a slice that has a NaN. A neighbour of weight 0 does not count, even if infinite.

    Examples
    --------
    >>> clreduce.quantile(np.arange(101.0), [0.29, 0.57])
    array([29., 57.])
    """
    quantiles = quantiles_of(q, method)
    return _select("quantile", a, quantiles, axis, out, keepdims, where, by, vector, device)


@_documented
def nanquantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The `quantile` of the elements that are not NaN.

    Examples
    --------
    >>> clreduce.nanquantile([1, np.nan, 2, np.inf], 0.5)
    np.float64(2.0)
    """
    quantiles = quantiles_of(q, method)
    return _select("nanquantile", a, quantiles, axis, out, keepdims, where, by, vector, device)


@_documented_in_percent
def percentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The `quantile` for q / 100.

    Examples
    --------
    >>> clreduce.percentile([10, 1, 30, 3], 25, by=[0, 1, 0, 1])
    array([15. ,  1.5])
    """
    quantiles = quantiles_of(q, method, 100)
    return _select("percentile", a, quantiles, axis, out, keepdims, where, by, vector, device)


@_documented_in_percent
def nanpercentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The `percentile` of the elements that are not NaN.

    Examples
    --------
    >>> clreduce.nanpercentile([1, np.nan, 2, 3], 90, method="lower")
    np.float64(2.0)
    """
    quantiles = quantiles_of(q, method, 100)
    return _select("nanpercentile", a, quantiles, axis, out, keepdims, where, by, vector, device)
