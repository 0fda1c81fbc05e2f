"""Histograms with even bins, drawn at random, against pygram11."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import clreduce

from ..data import Array
from ..records import OURS, Outcome
from ..settings import LEAST_DRAWN_ITEMS, Settings
from ..suite import Cell, Suite
from ..targets import Target, time_over
from ..timing import Entry, Pace, Side, compare

_LEAST_ITEMS, _MOST_ITEMS, _MOST_BINS, _MOST_DRAWS = 10**6, 3 * 10**7, 10**5, 80
_DTYPES = ["float32", "float32", "float64", "float64", "int32", "int64"]  # as pygram11 takes
_WEIGHTS = [None, None, "float32", "float64"]
_PACE = Pace(rounds=9, side_seconds=0.2)

# Values of about the size 1. Integers are a million times those.
_KINDS = {
    "normal": lambda rng, items: rng.standard_normal(items),
    "uniform": lambda rng, items: rng.random(items),
    "skewed": lambda rng, items: rng.lognormal(size=items),
    "rounded": lambda rng, items: rng.standard_normal(items).round(1),
    "sorted": lambda rng, items: np.cumsum(rng.random(items)) / items,
}


@dataclass(frozen=True)
class _Draw:
    seed: int
    number: int
    items: int
    dtype: str
    kind: str
    bins: int
    has_range: bool
    weights: str | None

    def __str__(self) -> str:
        words = [f"#{self.number} {self.dtype} {self.items} in {self.bins} bins", self.kind]
        words += ["range"] * self.has_range + [f"{self.weights} weights"] * bool(self.weights)
        return ", ".join(words)

    def arguments(self) -> tuple[Array, dict[str, Any]]:
        """A range leaves out a few percent of the elements."""
        rng = np.random.default_rng([self.seed, self.number, 1])
        scale = 10**6 if self.dtype.startswith("int") else 1
        x = (_KINDS[self.kind](rng, self.items) * scale).astype(self.dtype)
        limits = tuple(np.quantile(x[::99], [0.01, 0.99]).tolist()) if self.has_range else None
        weights = self.weights and rng.random(self.items, np.dtype(self.weights))
        return x, {"bins": self.bins, "range": limits, "weights": weights}


def _draw(number: int, settings: Settings) -> _Draw:
    rng = np.random.default_rng([settings.draws.seed, number])
    items = int(_LEAST_ITEMS * (_MOST_ITEMS / _LEAST_ITEMS) ** rng.random())
    dtype, kind, weights = (
        each[rng.integers(len(each))] for each in (_DTYPES, list(_KINDS), _WEIGHTS)
    )
    bins, has_range = int(10 * (_MOST_BINS / 10) ** rng.random()), bool(rng.random() < 2 / 3)
    items = max(settings.scaled(items), LEAST_DRAWN_ITEMS)
    return _Draw(settings.draws.seed, number, items, dtype, kind, bins, has_range, weights)


def _error_ulps(x: Array, weights: Array | None, result: tuple[Array, Array]) -> float:
    """The weights are multiples of 2^-53 below 1, so float64 adds their three parts exactly."""
    found, edges = result
    inside = (edges[0] <= x) & (x <= edges[-1])
    bins = np.searchsorted(edges[:-1], x[inside], "right") - 1
    if weights is None:
        return float(np.abs(found - np.bincount(bins, minlength=found.size)).max())
    units, exact = (weights[inside] * 2.0**53).astype(np.int64), 0
    for shift in (0, 18, 36):
        part = np.bincount(bins, units >> shift & (1 << 18) - 1, found.size)
        exact += part.astype(np.int64).astype(object) << shift
    expected = (exact / 2**53).astype(found.dtype)
    return float((np.abs(found - expected) / np.spacing(expected)).max())


def _pygram11(x: Array, arguments: dict[str, Any]) -> Side:
    import pygram11

    return Side(partial(pygram11.fix1d, x, **arguments))


def _measure(draw: _Draw, settings: Settings) -> dict[str, Outcome]:
    x, arguments = draw.arguments()
    ours, check = (
        partial(clreduce.histogram, x, **arguments),
        partial(_error_ulps, x, arguments["weights"]),
    )
    entries = {
        OURS: Entry(partial(Side, ours, check), ours=True),
        "pygram11": Entry(partial(_pygram11, x, arguments)),
    }
    return compare(entries, settings, _PACE)


def _cells(settings: Settings) -> Iterator[Cell]:
    for number in settings.draws.numbers[:_MOST_DRAWS]:
        draw = _draw(number, settings)
        item_bytes = sum(np.dtype(each).itemsize for each in (draw.dtype, draw.weights) if each)
        yield Cell(
            str(draw), draw.items * item_bytes, partial(_measure, draw, settings), draw.items
        )


_OVER_PEER = time_over("pygram11")
_target = partial(Target, figure=_OVER_PEER, at_most=1)

SUITE = Suite(
    "cpu-histograms",
    "Histograms with even bins of 10^6 elements and more, drawn at random",
    _cells,
    [
        _target(
            "time over pygram11, geometric mean", mean=statistics.geometric_mean, headline=True
        ),
        _target("with weights, geometric mean", mean=statistics.geometric_mean, cells="*weights"),
        _target("time over pygram11, worst draw"),
    ],
    ratios={"over pygram11": _OVER_PEER},
)
