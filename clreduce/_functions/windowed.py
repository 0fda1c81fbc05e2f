"""The one body of the `move_` functions, and the text of their parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from clreduce._call import arguments, bypass
from clreduce._call.inputs import Inputs, opened
from clreduce._call.keywords import opened_pair, with_windows
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._call.weights import refuse_column_against_row
from clreduce._call.windows import Windows
from clreduce._functions.dispatch import run
from clreduce._functions.docstrings import with_parameters
from clreduce._functions.shape import OF_SHAPE

if TYPE_CHECKING:
    from clreduce._call.quantiles import Quantiles
    from clreduce._core import _Options

Closed: TypeAlias = Literal["right", "left", "both", "neither"] | None

documented = with_parameters(
    **OF_SHAPE,
    x="array_like\n    Real.",
    y="array_like\n    Real. It and `x` are broadcast against each other.",
    window="""int, or a length along `on`
    The elements in a window, from 1 to the length of the axis. That of entry i ends at i. With
    `on`, a positive number, or for dates a duration such as ``"5min"`` or a `timedelta`.""",
    q="""float
    One number from 0 to 1. It counts as the fraction that it stands for: 0.29 is 29/100.""",
    min_count="""int, optional
    An entry is NaN if its window has fewer elements that are neither NaN nor masked. By default,
    `window`, or 1 with `on`.""",
    axis="""int, optional
    The axis that the window moves along; the last by default.""",
    center="""bool, optional
    The window of entry i runs from ``i - window // 2`` to ``i + (window - 1) // 2``. With `on`, it
    reaches half of `window` to each side.""",
    by="""array_like of int or bool, or Groups, optional
    A label for each place along the axis. A window holds only elements with its entry's label.
    The entry of a negative or masked label is NaN.""",
    on="""array_like, optional
    A number, a date or a duration for each place along the axis, not decreasing within a group.""",
    closed="""{"right", "left", "both", "neither"}, optional
    The ends that belong to a window, as in pandas. "left" leaves out the entry's own element.""",
    out="""ndarray or device array, optional
    Takes the result, and is returned. A float `out` gets the exact values rounded once to its own
    type. It may be the input.""",
)


def move(
    row: str,
    a: Any,
    window: Any,
    min_count: Any,
    axis: Any,
    keywords: tuple[Any, ...],
    ddof: Any = 0,
    weights: Any = None,
    y: Any = ...,
    quantile: Quantiles | None = None,
    called: str | None = None,
) -> Any:
    """A `row` of the table of statistics, on each window. `called` names it in errors.

    `keywords` are those that all functions have: center, by, on, closed, out, vector and device.
    """
    center, by, on, closed, out, vector, device = keywords
    statistic = STATISTICS["nan" + row]
    others: tuple[Any, ...] = () if y is ... else (y,)
    if weights is not None:
        statistic, others = statistic.weighted(), (weights,)
    of_ranks: _Options = {"quantiles": quantile.option} if quantile else {}
    if type(window) is type(axis) is int and type(center) is bool and on is None:
        counts = window, window if min_count is None else min_count, (window - 1) // 2 * center
        options: _Options = {"windows": counts, "ddof": ddof, **of_ranks}
        if closed == "right" and (by is None or bypass.add_scan_labels(by, options)):
            result = bypass.attempt(statistic, a, axis, False, vector, device, options, out, others)
            if result is not None:
                return result

    if y is ...:
        x = opened(a, "a")
        if x.dtype.kind == "c":
            raise TypeError(f"move_{called or row} takes real elements, not {x.dtype}")
        inputs, data = Inputs(x.shape, (x,)), {"a": a}
    else:
        inputs, data = opened_pair(a, y), {"x": a, "y": y}
    axis = arguments.one_axis(axis, len(inputs.shape))
    if y is not ...:
        refuse_column_against_row(inputs.x.shape, inputs.operands[1].shape, (axis,))
    rows = inputs.shape[axis]
    windows = Windows.moving(rows, window, min_count, center, on, closed).grouped(by, (rows,))
    inputs = with_windows(inputs, data, axis, windows, by, on, weights)
    statistic = statistic.called_as(f"move_{called or row}")
    request = Request.of(statistic, inputs, (axis,), False, (vector, device))
    request = request._replace(options=request.options | of_ranks)
    return run(request.with_options(ddof), inputs, out)
