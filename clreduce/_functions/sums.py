"""Sums and means."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from clreduce._call.arguments import Axes, DeviceLike, Initial
from clreduce._functions.dispatch import reduce
from clreduce._functions.docstrings import with_parameters

_SUM_DTYPE = """data-type, optional
    The type that the elements are converted to, and that their exact sum is rounded to."""


@with_parameters(dtype=_SUM_DTYPE)
def sum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Initial = ...,
    where: Any = True,
    *,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact sum, rounded once.

    Nothing overflows on the way. Integers are promoted, and wrap around, as in `numpy.sum`. A sum
    of durations is rounded to their unit, and is an `OverflowError` if out of range.

    Examples
    --------
    >>> clreduce.sum([1e100, 1.0, -1e100])
    np.float64(1.0)
    >>> clreduce.sum(np.ones(8192, np.float32), vector=True)
    np.float32(8192.0)
    """
    return reduce(
        "sum", a, axis, keepdims, vector, device, out, where, dtype, initial, by=by, weights=weights
    )


@with_parameters(dtype=_SUM_DTYPE)
def nansum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Initial = ...,
    where: Any = True,
    *,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact sum of the elements that are not NaN, rounded once.

    Examples
    --------
    >>> clreduce.nansum([[1.0, np.nan], [2.0, np.nan]], axis=0)
    array([3., 0.])
    """
    return reduce(
        "nansum",
        a,
        axis,
        keepdims,
        vector,
        device,
        out,
        where,
        dtype,
        initial,
        by=by,
        weights=weights,
    )


@with_parameters()
def mean(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact mean, rounded once.

    An empty slice gives NaN and a `RuntimeWarning`. The mean of dates or durations is rounded to
    their unit, and NaT acts as NaN.

    Examples
    --------
    >>> clreduce.mean(np.full((3_000_000, 2), 287.15, np.float32), axis=0)
    array([287.15, 287.15], dtype=float32)
    """
    return reduce(
        "mean", a, axis, keepdims, vector, device, out, where, dtype, by=by, weights=weights
    )


@with_parameters()
def nanmean(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact mean of the elements that are not NaN, rounded once.

    A slice with none gives NaN and a `RuntimeWarning`.

    Examples
    --------
    >>> clreduce.nanmean([1.0, np.nan, 2.0])
    np.float64(1.5)
    """
    return reduce(
        "nanmean", a, axis, keepdims, vector, device, out, where, dtype, by=by, weights=weights
    )
