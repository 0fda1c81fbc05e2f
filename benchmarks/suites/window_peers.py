"""A window by group, by time, weighted or of pairs, as pandas, polars and numbagg spell it.

Each peer builds its frame first, and returns the call to time, or None if it has no such window.
A call gives its results in the order of the input's rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..data import Array

Call = Callable[[], Any]


@dataclass(frozen=True)
class Problem:
    statistic: str
    operands: list[Array]  # the elements, and any weights or partners; NaN in the same places
    window: int  # with times, in nanoseconds
    min_count: int
    labels: Array | None
    is_sorted: bool  # by label
    times: Array | None

    @property
    def is_pair(self) -> bool:
        return self.statistic in ("cov", "corr")


def _derived(p: Problem, move: Callable[[str, Any], Any], x: Any, other: Any = None) -> Any:
    """The statistic, from a library's windows of one unweighted operand: `move("sum", x)`."""
    if p.statistic == "sem":
        return move("std", x) / (p.window if p.min_count > 1 else move("sum", x * 0 + 1)) ** 0.5
    if p.is_pair:
        count, of_x, of_y = move("sum", x * 0 + 1), move("sum", x), move("sum", other)
        scatter = move("sum", x * other) - of_x * of_y / count
        if p.statistic == "cov":
            return scatter / (count - 1)
        x_scatter = move("sum", x * x) - of_x * of_x / count
        return scatter / (x_scatter * (move("sum", other * other) - of_y * of_y / count)) ** 0.5
    if other is None:
        return move(p.statistic, x)
    products = x * other
    if p.statistic == "weighted sum":
        return move("sum", products)
    total = move("sum", other)
    mean = move("sum", products) / total
    if p.statistic == "weighted mean":
        return mean
    variance = move("sum", products * x) / total - mean * mean
    return variance if p.statistic == "weighted var" else variance**0.5


def _pandas(p: Problem) -> Call:
    import pandas as pd

    frames = [pd.DataFrame(each, index=p.times) for each in p.operands]
    window = p.window if p.times is None else pd.Timedelta(p.window, "ns")
    if p.statistic == "cumsum":
        return lambda: frames[0].groupby(p.labels, sort=False).cumsum()
    if p.labels is None and p.is_pair:
        return lambda: getattr(frames[0].rolling(window, p.min_count), p.statistic)(frames[1])

    def call() -> Any:
        def move(name: str, frame: Any) -> Any:
            source = frame if p.labels is None else frame.groupby(p.labels)
            return getattr(source.rolling(window, p.min_count), name.replace("osis", ""))().values

        # A grouped rolling() orders its rows by label. Its own cov() and corr() would take the
        # whole partner for each group.
        with np.errstate(all="ignore"):
            by_label = _derived(p, move, *frames)
        if p.labels is None or p.is_sorted:
            return by_label
        result = np.empty_like(by_label)
        narrow = p.labels.astype(np.min_scalar_type(p.labels.max()))  # for a radix sort
        result[np.argsort(narrow, kind="stable")] = by_label
        return result

    return call


def _polars(p: Problem) -> Call | None:
    """It gets nulls for NaNs, and is told which columns are sorted."""
    import polars as pl

    if p.times is not None and p.statistic in ("skew", "kurtosis"):
        return None
    names = [[f"{letter}{at}" for letter in "xy"] for at in range(p.operands[0].shape[1])]
    columns = [
        pl.Series(name, operand[:, at], nan_to_null=True)
        for at, pair in enumerate(names)
        for name, operand in zip(pair, p.operands, strict=False)
    ]
    if p.labels is not None:
        labels = pl.Series("label", p.labels)
        columns.append(labels.set_sorted() if p.is_sorted else labels)
    if p.times is not None:
        columns.append(pl.Series("time", p.times).set_sorted())

    def move(name: str, x: Any) -> Any:
        if name == "cumsum":
            return x.cum_sum()
        if p.times is not None:
            return getattr(x, f"rolling_{name}_by")("time", f"{p.window}ns", min_samples=1)
        options = {"bias": False} if name in ("skew", "kurtosis") else {}
        return getattr(x, f"rolling_{name}")(p.window, min_samples=p.min_count, **options)

    def expression(pair: list[str]) -> Any:
        operands = [pl.col(name) for name in pair[: len(p.operands)]]
        if p.is_pair and p.times is None:
            rolling = getattr(pl, f"rolling_{p.statistic}")
            result = rolling(*operands, window_size=p.window, min_samples=p.min_count)
        else:
            result = _derived(p, move, *operands)
        return (result if p.labels is None else result.over("label")).alias(pair[0])

    # A lazy query computes each repeated part of an expression once.
    return partial(pl.DataFrame(columns).lazy().select(map(expression, names)).collect)


def _numbagg(p: Problem) -> Call | None:
    import numbagg

    if p.labels is not None or p.times is not None or p.statistic in ("skew", "kurtosis"):
        return None

    def move(name: str, *operands: Array) -> Any:
        function = getattr(numbagg, f"move_{name}")
        return function(*operands, window=p.window, min_count=p.min_count, axis=0)

    @np.errstate(all="ignore")
    def call(*operands: Array) -> Any:
        return move(p.statistic, *operands) if p.is_pair else _derived(p, move, *operands)

    call(*(each[: p.window] for each in p.operands))  # It compiles at first use.
    return partial(call, *p.operands)


PEERS: dict[str, Callable[[Problem], Call | None]] = {
    "pandas": _pandas,
    "polars": _polars,
    "numbagg": _numbagg,
}
