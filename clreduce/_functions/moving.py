"""Moving windows, with Bottleneck's names and arguments."""

from __future__ import annotations

import math
import operator
from typing import Any, SupportsIndex

from clreduce._call import arguments, bypass
from clreduce._call.arguments import DeviceLike
from clreduce._call.inputs import Inputs, opened
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._functions.dispatch import run
from clreduce._functions.docstrings import with_parameters

_documented = with_parameters(
    window="""int
    The elements in a window, from 1 to the length of the axis. That of entry i ends at i.""",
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
) -> Any:
    moving = STATISTICS[f"nan{statistic}"]
    if type(window) is type(axis) is int and type(center) is bool:
        windows = window, window if min_count is None else min_count, (window - 1) // 2 * center
        result = bypass.attempt(
            moving, a, axis, False, vector, device, {"windows": windows, "ddof": ddof}, out
        )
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
