"""Moving windows, with Bottleneck's names and arguments."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, SupportsIndex

from clreduce._call import arguments, bypass
from clreduce._call.arguments import DeviceLike
from clreduce._call.inputs import Inputs, opened
from clreduce._call.quantiles import Quantiles, quantiles_of
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._functions.dispatch import run
from clreduce._functions.docstrings import with_parameters

if TYPE_CHECKING:
    from clreduce._core import _Options

_documented = with_parameters(
    window="""int
    The elements in a window, from 1 to the length of the axis. That of entry i ends at i.""",
    q="""float
    One number from 0 to 1. It counts as the fraction that it stands for: 0.29 is 29/100.""",
    min_count="""int, optional
    An entry is NaN if its window has fewer elements that are neither NaN nor masked. By default,
    `window`.""",
    axis="""int, optional
    The axis that the window moves along; the last by default.""",
    center="""bool, optional
    The window of entry i runs from ``i - window // 2`` to ``i + (window - 1) // 2``.""",
    out="""ndarray or device array, optional
    Takes the result, and is returned. A float `out` gets the exact values rounded once to its own
    type. It may be the input.""",
)


def _count(value: Any, argument: str, most: int, limit: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{argument} must be an integer, not {type(value).__name__}")
    count = operator.index(value)
    if not 1 <= count <= most:
        raise ValueError(f"{argument} must be from 1 to {most}, {limit}, not {count}")
    return count


def _move(
    statistic: str,
    a: Any,
    window: Any,
    min_count: Any,
    axis: Any,
    center: Any,
    out: Any,
    vector: Any,
    device: Any,
    ddof: Any = 0,
    quantile: Quantiles | None = None,
) -> Any:
    moving = STATISTICS["nanquantile" if quantile else f"nan{statistic}"]
    of_ranks: _Options = {"quantiles": quantile.option} if quantile else {}
    if type(window) is type(axis) is int and type(center) is bool:
        windows = window, window if min_count is None else min_count, (window - 1) // 2 * center
        options: _Options = {"windows": windows, "ddof": ddof, **of_ranks}
        result = bypass.attempt(moving, a, axis, False, vector, device, options, out)
        if result is not None:
            return result

    x = opened(a, "a")
    if x.dtype.kind == "c":
        raise TypeError(f"move_{statistic} takes real elements, not {x.dtype}")
    axis = arguments.one_axis(axis, len(x.shape))
    if math.isnan(x.shape[axis]):
        raise ValueError("a window needs known chunk sizes; call the array's compute_chunk_sizes()")
    window = _count(window, "window", x.shape[axis], "the length of the axis")
    least = window if min_count is None else _count(min_count, "min_count", window, "the window")
    ahead = (window - 1) // 2 if arguments.flag(center, "center") else 0
    inputs = Inputs(x.shape, (x,))
    request = Request.of(moving, inputs, (axis,), False, (vector, device), (window, least, ahead))
    request = request._replace(options=request.options | of_ranks)
    return run(request.with_options(ddof), inputs, out)


@_documented
def move_sum(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact sum of each window, rounded once. Integers give float64, and do not wrap.

    Examples
    --------
    >>> clreduce.move_sum([np.inf, 1.0, 2.0, 3.0], 2)
    array([nan, inf,  3.,  5.])
    """
    return _move("sum", a, window, min_count, axis, center, out, vector, device)


@_documented
def move_mean(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
    out: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact mean of each window, rounded once. What has left a window leaves no trace.

    Examples
    --------
    >>> clreduce.move_mean([1e17, 3, 0, 0], 2)[2:]
    array([1.5, 0. ])
    """
    return _move("mean", a, window, min_count, axis, center, out, vector, device)


@_documented
def move_var(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    *,
    center: bool = False,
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
    return _move("var", a, window, min_count, axis, center, out, vector, device, ddof)


@_documented
def move_std(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    ddof: float = 0,
    *,
    center: bool = False,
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
    return _move("std", a, window, min_count, axis, center, out, vector, device, ddof)


@_documented
def move_min(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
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
    return _move("min", a, window, min_count, axis, center, out, vector, device)


@_documented
def move_max(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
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
    return _move("max", a, window, min_count, axis, center, out, vector, device)


@_documented
def move_median(
    a: Any,
    window: SupportsIndex,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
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
    return _move("median", a, window, min_count, axis, center, out, vector, device, quantile=half)


@_documented
def move_quantile(
    a: Any,
    window: SupportsIndex,
    q: Any,
    min_count: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    *,
    center: bool = False,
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
    return _move("quantile", a, window, min_count, axis, center, out, vector, device, quantile=one)
