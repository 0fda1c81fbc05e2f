"""Moving windows, with Bottleneck's names and arguments."""

from __future__ import annotations

import math
import operator
from typing import Any, SupportsIndex

from clreduce import _arguments, _core, _output
from clreduce._arguments import DeviceLike
from clreduce._containers import integers, masked, units, unpack
from clreduce._containers.device import is_plain
from clreduce._containers.kinds import is_dask
from clreduce._docstrings import with_parameters
from clreduce._scans.runner import Runner, apart_from, as_result, directly, new_target
from clreduce._scans.scan import Elements, Scan, choose_dtypes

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
    contents = None if is_dask(a) else unpack(a, "a")
    x = a if contents is None else contents.elements
    if x.dtype.kind == "c":
        raise TypeError(f"move_{statistic} takes real elements, not {x.dtype}")
    axis = _arguments.one_axis(axis, len(x.shape))
    if math.isnan(x.shape[axis]):
        raise ValueError("a window needs known chunk sizes; call the array's compute_chunk_sizes()")
    window = _count(window, "window", x.shape[axis], "the length of the axis")
    least = window if min_count is None else _count(min_count, "min_count", window, "the window")
    ahead = (window - 1) // 2 if _arguments.flag(center, "center") else 0
    ddof = ddof if type(ddof) is int and 0 <= ddof <= 1 else _arguments.exact_ddof(ddof)
    if vector is None and device is None and is_plain(a):
        what = statistic, True, window, least, ddof, x.dtype
        result = directly(what, x, "mean", axis, ahead, out)
        if result is not None:
            return result

    target = None if out is None or contents is None else _output.checked(out, x.shape)
    via, casts = choose_dtypes("mean", x.dtype, None, None if target is None else target.dtype)
    if statistic in ("min", "max"):
        usual = _core.result_dtype("mean", x.dtype)
        if integers.is_long(x.dtype) and casts[0] != usual:
            via = casts[0]  # Rounding keeps the order. By way of float64, they would round twice.
        else:
            casts[0] = usual  # It holds every element, so the cast rounds once.
    placement = _arguments.placement(vector, device)
    scan = Scan(statistic, True, window, least, ddof, via, casts, axis, ahead, *placement)
    if contents is None:
        from clreduce._scans import dask_graph  # It imports Dask, which is optional.

        return dask_graph.moving(scan, a, out)

    units.check_out(out, (contents.unit,) * (1 + (statistic == "var")))
    runner, elements = Runner(scan, x), Elements(x, contents.mask)
    if target is None:
        target = new_target(x, x.shape, casts[-1])
    else:
        elements = apart_from(elements, target, out)
    runner.fill(elements, target)
    runner.finish()
    if out is None:
        return as_result(target)
    masked.replace_mask(out, False)
    return out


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
