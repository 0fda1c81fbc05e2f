"""Statistics of pairs."""

from __future__ import annotations

from typing import Any

from clreduce._call import arguments, bypass
from clreduce._call.arguments import Axes, DeviceLike, flag
from clreduce._call.keywords import opened_pair, with_keywords
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._call.weights import refuse_column_against_row
from clreduce._functions.dispatch import run
from clreduce._functions.docstrings import with_parameters


def _of_pairs(
    name: str,
    x: Any,
    y: Any,
    axis: Any,
    keepdims: Any,
    where: Any,
    skipna: Any,
    by: Any,
    weights: Any,
    placement: tuple[Any, Any],
    ddof: Any = ...,
) -> Any:
    """As `dispatch.reduce`, for two arrays that are broadcast against each other."""
    statistic = STATISTICS[name].skipping_nan(flag(skipna, "skipna"))
    others: tuple[Any, ...] = (y,)
    if weights is not None:
        statistic, others = statistic.weighted(), (y, weights)
    options: Any = None if ddof is ... else {"ddof": ddof}
    result = bypass.attempt(
        statistic, x, axis, keepdims, *placement, options, None, others, where, by
    )
    if result is not None:
        return result

    inputs = opened_pair(x, y)
    axes = arguments.reduced_axes(STATISTICS[name], axis, len(inputs.shape))
    refuse_column_against_row(inputs.x.shape, inputs.operands[1].shape, axes)
    inputs = with_keywords(inputs, {"x": x, "y": y}, axis, axes, where, by, weights)
    request = Request.of(statistic, inputs, axes, keepdims, placement)
    return run(request.with_options(ddof), inputs)


_OF_PAIRS = {
    "x": "array_like\n    Real.",
    "y": "array_like\n    Real. It and `x` are broadcast against each other.",
    "where": "array_like of bool, optional\n    The pairs to include.",
    "weights": """array_like, optional
    A real factor for each pair, laid along axes as for `mean`. Their sum stands for the count.""",
    "skipna": "bool, optional\n    Leave out each pair that has a NaN.",
}


@with_parameters(**_OF_PAIRS)
def covariance(
    x: Any,
    y: Any,
    axis: Axes = None,
    *,
    ddof: float = 1,
    keepdims: bool = False,
    where: Any = True,
    skipna: bool = False,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact covariance, rounded once. ``covariance(x, x)`` is ``var(x, ddof=1)``.

    Examples
    --------
    >>> clreduce.covariance([1e15 + 1, 1e15 + 2, 1e15 + 3], [6.0, 4.0, 2.0])
    np.float64(-2.0)
    """
    return _of_pairs(
        "covariance", x, y, axis, keepdims, where, skipna, by, weights, (vector, device), ddof
    )


@with_parameters(**_OF_PAIRS)
def correlation(
    x: Any,
    y: Any,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Any = True,
    skipna: bool = False,
    by: Any = None,
    weights: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """Pearson's r, exact and rounded once, so never outside [-1, 1]; NaN if either is constant.

    Only negative `weights` can take it out of that range.

    Examples
    --------
    >>> clreduce.correlation([1.0, 2.0, 3.0], [0.5, 1.0, 1.5])
    np.float64(1.0)
    >>> clreduce.correlation([0.1] * 3, [0.7] * 3)
    np.float64(nan)
    """
    return _of_pairs(
        "correlation", x, y, axis, keepdims, where, skipna, by, weights, (vector, device)
    )
