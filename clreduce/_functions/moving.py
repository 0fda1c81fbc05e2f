"""Moving windows, with Bottleneck's names and arguments."""

from __future__ import annotations

from typing import Any, SupportsIndex

from clreduce._call.arguments import DeviceLike
from clreduce._call.quantiles import quantiles_of
from clreduce._functions.windowed import Closed, documented, move


@documented
def move_sum(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    weights: Any = None,
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact sum of each window, rounded once. Integers give float64, and do not wrap.

    Examples
    --------
    >>> clreduce.move_sum([np.inf, 1.0, 2.0, 3.0], 2)
    array([nan, inf,  3.,  5.])
    >>> clreduce.move_sum([1, 2, 4, 8], 10, on=[0, 5, 12, 30])
    array([1., 3., 6., 8.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("sum", a, window, min_count, axis, keywords, weights=weights)


@documented
def move_mean(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    weights: Any = None,
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact mean of each window, rounded once. What has left a window leaves no trace.

    Examples
    --------
    >>> clreduce.move_mean([1e17, 3, 0, 0], 2)[2:]
    array([1.5, 0. ])
    >>> clreduce.move_mean([10, 20, 40], 2, weights=[3, 1, 1])
    array([ nan, 12.5, 30. ])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("mean", a, window, min_count, axis, keywords, weights=weights)


@documented
def move_var(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    weights: Any = None,
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact variance of each window, rounded once; NaN where the count is at most `ddof`.

    Examples
    --------
    >>> clreduce.move_var([1e9 + 1, 1e9 + 2, 1e9 + 4], 2)
    array([ nan, 0.25, 1.  ])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("var", a, window, min_count, axis, keywords, ddof, weights=weights)


@documented
def move_std(
    a: Any,
    window: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    by: Any = None,
    on: Any = None,
    closed: Closed = "right",
    weights: Any = None,
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact standard deviation of each window, rounded once. See `move_var`.

    Examples
    --------
    >>> clreduce.move_std([1e300, 5.0, 5.0, 9.0], 2)[2:]
    array([0., 2.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("std", a, window, min_count, axis, keywords, ddof, weights=weights)


@documented
def move_min(
    a: Any,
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
    """The least element of each window. Integers give float64.

    Examples
    --------
    >>> clreduce.move_min([3, 1, 4, 5, 9], 3, min_count=1, center=True)
    array([1., 1., 1., 4., 5.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("min", a, window, min_count, axis, keywords)


@documented
def move_max(
    a: Any,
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
    """The greatest element of each window. Integers give float64.

    Examples
    --------
    >>> clreduce.move_max([3.0, np.nan, 1.0, 2.0], 2, min_count=1)
    array([3., 3., 1., 2.])
    """
    keywords = center, by, on, closed, out, vector, device
    return move("max", a, window, min_count, axis, keywords)


@documented
def move_median(
    a: Any,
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
    """The median of each window; the exact middle of two elements is rounded once.

    Integers give float64, and -0.0 is below +0.0.

    Examples
    --------
    >>> clreduce.move_median([1, 2, 900, 3, 4], 3, min_count=1)
    array([1. , 1.5, 2. , 3. , 4. ])
    """
    half = quantiles_of(0.5, "linear")
    keywords = center, by, on, closed, out, vector, device
    return move("quantile", a, window, min_count, axis, keywords, quantile=half, called="median")


@documented
def move_quantile(
    a: Any,
    window: Any,
    q: Any,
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
    """The exact quantile of each window by the linear method, rounded once. See `move_median`.

    Examples
    --------
    >>> clreduce.move_quantile([0, 10, 20, 50], 3, 0.9)
    array([nan, nan, 18., 44.])
    """
    one = quantiles_of(q, "linear")
    if shape := one.option[2]:
        raise TypeError(f"move_quantile takes one number as q, not an array of shape {shape}")
    keywords = center, by, on, closed, out, vector, device
    return move("quantile", a, window, min_count, axis, keywords, quantile=one)
