"""Moving windows that Bottleneck lacks. They have the options of the plain calls."""

from __future__ import annotations

from typing import Any, SupportsIndex

from clreduce._call.arguments import DeviceLike
from clreduce._functions.shape import kurtosis_row, skew_row
from clreduce._functions.windowed import Closed, documented, move


@documented
def move_cov(
    x: Any,
    y: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    ddof: float = 1,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact covariance of each window, rounded once. A pair with a NaN is left out.

    Examples
    --------
    >>> clreduce.move_cov([1e15 + 1, 1e15 + 2, 1e15 + 4], [6.0, 4.0, 7.0], 2)
    array([nan, -1.,  3.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("covariance", x, window, min_count, axis, keywords, ddof, y=y, called="cov")


@documented
def move_corr(
    x: Any,
    y: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """Pearson's r of each window, exact and rounded once; NaN where either is constant.

    Examples
    --------
    >>> clreduce.move_corr([1.0, 2.0, 3.0, 4.0], [0.7, 0.1, 0.1, 0.3], 2)
    array([nan, -1., nan,  1.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("correlation", x, window, min_count, axis, keywords, y=y, called="corr")


@documented
def move_sem(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    ddof: float = 1,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact standard error of each window's mean, rounded once. See `sem`.

    Examples
    --------
    >>> clreduce.move_sem([1e15 + 1, 1e15 + 3, 1e15 + 9], 2)
    array([nan,  1.,  3.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("sem", a, window, min_count, axis, keywords, ddof)


@documented
def move_skew(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    bias: bool = True,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact skewness of each window, rounded once. pandas' is that of ``bias=False``.

    Examples
    --------
    >>> clreduce.move_skew(1e15 + np.array([1, 0, 0, 0, 0, 0]), 5)[4:]
    array([1.5, nan])
    """
    keywords = center, by, on, closed, out, vector, device
    return move(skew_row(bias), a, window, min_count, axis, keywords, called="skew")


@documented
def move_kurtosis(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    fisher: bool = True,
    bias: bool = True,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact kurtosis of each window, rounded once. pandas' is that of ``bias=False``.

    Examples
    --------
    >>> clreduce.move_kurtosis([0, 0, 0, 7, 7], 4, bias=False)[3:]
    array([ 4., -6.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move(kurtosis_row(fisher, bias), a, window, min_count, axis, keywords, called="kurtosis")
