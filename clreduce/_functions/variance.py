"""Variances, standard deviations and standard errors."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from clreduce._call.arguments import Axes, DeviceLike, either_ddof, flag
from clreduce._functions.dispatch import reduce
from clreduce._functions.docstrings import with_parameters


@with_parameters()
def var(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact variance, rounded once.

    It is real for complex input. A slice of no more than `ddof` elements gives infinity or NaN, and
    a `RuntimeWarning`. With `weights`, the divisor is their sum less `ddof`, and the result is NaN
    unless that is positive.

    Examples
    --------
    >>> clreduce.var([1e15 + 1, 1e15 + 2, 1e15 + 3], ddof=1)
    np.float64(1.0)
    >>> clreduce.var([0.0, 4.0], weights=[3, 1])
    np.float64(3.0)
    """
    ddof = either_ddof(ddof, correction)
    return reduce(
        "var", a, axis, keepdims, vector, device, out, where, dtype, ..., ddof, by, weights
    )


@with_parameters()
def nanvar(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact variance of the elements that are not NaN, rounded once.

    A slice with no more than `ddof` of them gives NaN and a `RuntimeWarning`.

    Examples
    --------
    >>> clreduce.nanvar([1.0, np.nan, 2.0])
    np.float64(0.25)
    """
    ddof = either_ddof(ddof, correction)
    return reduce(
        "nanvar", a, axis, keepdims, vector, device, out, where, dtype, ..., ddof, by, weights
    )


@with_parameters()
def std(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The standard deviation: the root of the exact variance, rounded once.

    It is right even where the variance itself would overflow or vanish. See `var` for the rest.

    Examples
    --------
    >>> clreduce.std([1e300, -1e300])
    np.float64(1e+300)
    """
    ddof = either_ddof(ddof, correction)
    return reduce(
        "std", a, axis, keepdims, vector, device, out, where, dtype, ..., ddof, by, weights
    )


@with_parameters()
def nanstd(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The standard deviation of the elements that are not NaN, rounded once.

    A slice with no more than `ddof` of them gives NaN and a `RuntimeWarning`.

    Examples
    --------
    >>> clreduce.nanstd([1.0, np.nan, 2.0])
    np.float64(0.5)
    """
    ddof = either_ddof(ddof, correction)
    return reduce(
        "nanstd", a, axis, keepdims, vector, device, out, where, dtype, ..., ddof, by, weights
    )


@with_parameters()
def sem(
    a: Any,
    axis: Axes = None,
    *,
    ddof: float = 1,
    keepdims: bool = False,
    where: Any = True,
    skipna: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The standard error of the mean: the root of the exact variance over the count, rounded once.

    Too few elements act as in `std` or, with `skipna`, as in `nanstd`.

    Examples
    --------
    >>> clreduce.sem([1e15 + 1, 1e15 + 3])
    np.float64(1.0)
    """
    name = "nansem" if flag(skipna, "skipna") else "sem"
    return reduce(
        name, a, axis, keepdims, vector, device, where=where, ddof=ddof, by=by, called="sem"
    )
