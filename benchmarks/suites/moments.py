"""Higher moments, weighted variances, pairs, dates and time stamps, each beside our own `var`."""

import importlib
import itertools
import math
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import clreduce

from ..data import Array, data_set
from ..groups import make_labels
from ..records import OURS, Outcome
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import Target, time_over
from ..timing import Entry, Pace, Side, compare

_VAR, _PEER = "our var", "SciPy, pandas or NumPy"
_PACE = Pace(rounds=7, least_rounds=3, side_seconds=0.05, first_counts_seconds=1)
_SMALL_ITEMS = 1 << 12
_CHECKED_ITEMS = 1 << 17  # The oracle adds Python's numbers, so a longer slice is not checked.

# The shape of so many elements, and the axis.
_LAYOUTS: dict[str, Callable[[int], tuple[tuple[int, ...], int]]] = {
    "series": lambda items: ((items,), 0),
    "columns": lambda items: ((math.isqrt(items),) * 2, 0),
    "rows of 8": lambda items: ((items // 8, 8), 1),
    "groups": lambda items: ((items,), 0),
}

# The function, and its operands: x and y are floats, w weights, t dates, d durations, and s time
# stamps in int64.
_CALLS = {
    **{name: (name, "x") for name in ("sem", "skew", "kurtosis")},
    **{f"weighted {name}": (name, "xw") for name in ("var", "std")},
    **{name: (name, "xy") for name in ("covariance", "correlation")},
    **{f"weighted {name}": (name, "xyw") for name in ("covariance", "correlation")},
    **{f"{name} of dates": (name, "t") for name in ("mean", "std", "max")},
    "sum of durations": ("sum", "d"),
    "correlation of stamps": ("correlation", "sy"),
    "weighted mean of stamps": ("mean", "sw"),
}


@dataclass(frozen=True)
class _Case:
    function: str
    arrays: list[Any]
    weights: Any
    axis: int
    labels: Any

    def each(self, change: Callable[[Array], Any]) -> "_Case":
        weights, labels = (a if a is None else change(a) for a in (self.weights, self.labels))
        return replace(self, arrays=list(map(change, self.arrays)), weights=weights, labels=labels)

    @property
    def options(self) -> dict[str, Any]:
        options = {"axis": self.axis, "weights": self.weights, "by": self.labels}
        return {name: value for name, value in options.items() if value is not None}


def _operand(letter: str, dtype: str, shape: tuple[int, ...]) -> Array:
    normal = data_set("normal", dtype, math.prod(shape), max("xyw".find(letter), 0)).flat
    if letter in "xyw":
        return (1 + abs(normal) if letter == "w" else normal).reshape(shape)
    nanoseconds = (normal.astype(float) * 1e13).astype(np.int64).reshape(shape)
    if letter == "d":
        return nanoseconds.view("m8[ns]")
    return (nanoseconds + 17 * 10**17).view("M8[ns]" if letter == "t" else np.int64)


def _error_ulps(case: _Case, result: Any) -> float:
    """Of the first output: 0 if it has the bits of the tests' oracle."""
    if (support := str(Path(__file__).parents[2] / "tests/support")) not in sys.path:
        sys.path.append(support)
    first = case.each(partial(_first_slice, case))
    reduce = importlib.import_module("moments_oracle").reduce
    right = reduce(case.function, *first.arrays, weights=first.weights)
    result = result.cpu() if hasattr(result, "cpu") else result
    return 0 if np.asarray(result).flat[0] == right else math.inf


def _first_slice(case: _Case, a: Array) -> Array:
    if case.labels is not None:
        return np.asarray(a[case.labels == 0])
    return a if a.ndim == 1 else a.take(0, 1 - case.axis)


def _tensor(a: Array) -> Any:
    import torch

    return torch.from_numpy(a).cuda()


def _ours(case: _Case, settings: Settings) -> Side:
    given = case.each(_tensor) if settings.place.resident else case
    call = partial(getattr(clreduce, case.function), *given.arrays, **given.options)
    if settings.place.resident:
        call()  # which may build kernels for seconds
    is_checked = _first_slice(case, case.arrays[0]).size <= _CHECKED_ITEMS
    return Side(call, partial(_error_ulps, case) if is_checked else None)


def _by_means(case: _Case, mean: Callable[[Any], Any], spread: Callable[[Any], Any]) -> Any:
    """The usual two passes, where no library has the statistic. `spread` brings each mean back to
    its elements."""
    if case.function == "mean":
        return mean(case.arrays[0])
    deviations = [a - spread(mean(a)) for a in case.arrays]
    x, y = deviations[0], deviations[-1]
    if case.function == "correlation":
        return mean(x * y) / np.sqrt(mean(x * x) * mean(y * y))
    return np.sqrt(mean(x * y)) if case.function == "std" else mean(x * y)


def _peer(case: _Case) -> Side:
    import pandas as pd
    import scipy.stats

    x, w, labels = case.arrays[0], case.weights, case.labels
    is_alone = len(case.arrays) == 1 and w is None
    if labels is not None and is_alone:
        series, method = pd.Series(x), case.function.replace("kurtosis", "kurt")
        return Side(lambda: getattr(series.groupby(labels), method)())
    if labels is not None:

        def by_groups() -> Any:
            def total(a: Array) -> Any:
                return pd.Series(a, copy=False).groupby(labels).sum().to_numpy()

            totals = np.bincount(labels, w)
            return _by_means(
                case, lambda a: total(a if w is None else a * w) / totals, lambda m: m[labels]
            )

        return Side(by_groups)
    if x.dtype.kind in "mM":
        table = pd.Series(x) if x.ndim == 1 else pd.DataFrame(x)
        return Side(partial(getattr(table, case.function), axis=case.axis))
    if w is None:
        function = getattr(scipy.stats, case.function.replace("correlation", "pearsonr"))
        return Side(partial(function, *case.arrays, axis=case.axis))
    mean = partial(np.average, axis=case.axis, weights=w, keepdims=True)
    return Side(partial(_by_means, case, mean, np.asarray))


def _measure(name: str, dtype: str, way: str, items: int, settings: Settings) -> dict[str, Outcome]:
    (function, letters), (shape, axis) = _CALLS[name], _LAYOUTS[way](items)
    arrays = [_operand(letter, dtype, shape) for letter in letters]
    weights = arrays.pop() if "w" in letters else None
    labels = make_labels("random", min(items // 64, 1000), shape) if way == "groups" else None
    case = _Case(function, arrays, weights, axis, labels)
    var = _Case("var", [_operand("x", dtype, shape)], None, axis, labels)
    entries = {
        OURS: Entry(partial(_ours, case, settings), ours=True),
        _VAR: Entry(partial(_ours, var, settings), ours=True),
    }
    if not settings.place.resident:
        entries[_PEER] = Entry(partial(_peer, case))
    return compare(entries, settings, _PACE)


def _cells(settings: Settings) -> Iterator[Cell]:
    large = settings.scaled(1 << (26 if settings.place.resident else 22))
    sizes = {"small": _SMALL_ITEMS, "large": large}
    for size, name, dtype, way in itertools.product(
        sizes, _CALLS, ("float32", "float64"), _LAYOUTS
    ):
        letters, items = _CALLS[name][1], sizes[size]
        if letters in ("t", "d") and (dtype == "float32" or settings.place.resident):
            continue  # Dates have one width, and tensors have no dates.
        if letters == "xy" and way != "groups":
            continue  # The suites of groups have the plain pairs.
        nbytes = items * sum(
            np.dtype(dtype if each in "xyw" else "i8").itemsize for each in letters
        )
        measure = partial(_measure, name, dtype, way, items, settings)
        yield Cell(f"{name}/{dtype}/{way}/{size}", nbytes, measure)


def _targets(other: str, at_most: float) -> list[Target]:
    targets = []
    for size in ("large", "small"):
        target = partial(Target, figure=time_over(other), cells=f"*/{size}")
        text = f"{size} arrays: time over {other}"
        targets.append(target(f"{text}, geometric mean", mean=statistics.geometric_mean))
        targets.append(target(f"{text}, worst cell", at_most=at_most))
    return targets


CPU = Suite(
    "cpu-statistics",
    "Moments, weights, pairs and dates of 2^12 and 2^22 elements",
    _cells,
    [*_targets(_VAR, 4), *_targets(_PEER, 1)],
    ratios={"over our var": time_over(_VAR), "over the peer": time_over(_PEER)},
)

GPU = Suite(
    "gpu-statistics",
    "Moments, weights and pairs of 2^12 and 2^26 elements, as PyTorch tensors",
    _cells,
    _targets(_VAR, 4),
    ratios={"over our var": time_over(_VAR)},
    resident=True,
)
