"""Moving medians and quantiles, on random draws of shape, axis, dtype, data and window."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

import clreduce

from ..data import Array
from ..draws import values
from ..records import OURS, Outcome
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import Target, time_over
from ..timing import Entry, Pace, Side, compare

_DRAWS = 60
_DTYPES = ("float64", "float64", "float32", "float32", "int64", "int32")  # as Bottleneck has
_ORDERED = ("sorted", "random walk")  # besides the kinds of values.py
_PERCENTS = (1, 10, 25, 75, 90, 95, 99)
_MOST_COLUMNS = 4096  # of a table for polars
_PACE = Pace(rounds=5, least_rounds=2, side_seconds=0.3)


def _log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


@dataclass(frozen=True)
class _Case:
    seed: tuple[int, int]
    shape: tuple[int, ...]
    axis: int
    dtype: str
    kind: str
    window: int
    min_count: int
    percent: int

    @classmethod
    def drawn(cls, seed: int, number: int, shrink: int) -> "_Case":
        rng = np.random.default_rng([seed, number])
        items = _log_uniform(rng, 10**6, 10**7) // shrink
        length = items if rng.random() < 0.4 else _log_uniform(rng, 10, items // 2)
        lines, axis = -(-items // length), int(rng.integers(2))
        shape = (length,) if lines == 1 else (lines, length) if axis else (length, lines)
        dtype = str(rng.choice(_DTYPES))
        kinds = [name for name, kind in values.KINDS.items() if dtype in kind.dtypes]
        kind = str(rng.choice([*kinds, *_ORDERED]))
        window = _log_uniform(rng, 2, min(length // 2, 10**5))
        min_count = 1 if "NaN" in kind or rng.random() < 0.3 else window
        is_median = lines > _MOST_COLUMNS or rng.random() < 0.6  # Bottleneck has only medians.
        percent = 50 if is_median else int(rng.choice(_PERCENTS))
        return cls(
            (seed, number), shape, axis % len(shape), dtype, kind, window, min_count, percent
        )

    @property
    def name(self) -> str:
        function = "move_median" if self.percent == 50 else f"move_quantile q={self.percent / 100}"
        shape = "x".join(map(str, self.shape))
        least = " min_count=1" * (self.min_count == 1)
        return (
            f"{function} {self.dtype} {shape} axis={self.axis} window={self.window}{least}, "
            f"{self.kind}"
        )

    def elements(self) -> Array:
        rng = np.random.default_rng(self.seed)
        if self.kind not in _ORDERED:
            return values.make(self.kind, np.dtype(self.dtype), self.shape, rng)
        steps = 100 * rng.standard_normal(self.shape)
        sums = np.cumsum(abs(steps) if self.kind == "sorted" else steps, self.axis)
        return sums.astype(self.dtype)

    def columns(self, a: Array) -> Array:
        """One for each line."""
        return np.moveaxis(a, self.axis, 0).reshape(a.shape[self.axis], -1)

    def error_ulps(self, x: Array, result: Array) -> float:
        """Of a few entries of the last line, among those whose two elements are finite."""
        line, entries = self.columns(x)[:, -1], self.columns(result)[:, -1]
        errors = [0.0]
        for end in np.linspace(self.window, len(line), 8).astype(int):
            held = np.sort(line[end - self.window : end])
            held = held[held == held]
            rank, way = divmod(Fraction(self.percent, 100) * (len(held) - 1), 1)
            pair = held[rank : rank + 2]
            if len(pair) == 2 and np.isfinite(pair).all():
                lower, upper = map(Fraction, pair.tolist())
                errors.append(_ulps(entries[end - 1], lower + way * (upper - lower)))
        return max(errors)

    def ours(self, x: Array) -> Side:
        call = partial(clreduce.move_median, x, self.window)
        if self.percent != 50:
            call = partial(clreduce.move_quantile, x, self.window, self.percent / 100)
        return Side(partial(call, self.min_count, self.axis), partial(self.error_ulps, x))

    def bottleneck(self, x: Array) -> Side | None:
        import bottleneck

        call = partial(bottleneck.move_median, x, self.window, self.min_count, self.axis)
        return Side(call, partial(self.error_ulps, x)) if self.percent == 50 else None

    def polars(self, x: Array) -> Side | None:
        """It gets each line as a dense column, with nulls for NaNs, before the clock starts."""
        import polars

        columns = self.columns(x)
        if columns.shape[1] > _MOST_COLUMNS:
            return None
        table = polars.DataFrame(np.asfortranarray(columns), orient="row").fill_nan(None)
        options: Any = {"window_size": self.window, "min_samples": self.min_count}
        moving = polars.all().rolling_median(**options)
        if self.percent != 50:
            moving = polars.all().rolling_quantile(self.percent / 100, "linear", **options)
        return Side(partial(table.select, moving))

    def measure(self, settings: Settings) -> dict[str, Outcome]:
        x = self.elements()
        entries = {
            OURS: Entry(partial(self.ours, x), ours=True),
            "Bottleneck": Entry(partial(self.bottleneck, x)),
            "polars": Entry(partial(self.polars, x)),
        }
        return compare(entries, settings, _PACE)


@np.errstate(all="ignore")
def _ulps(got: Any, right: Fraction) -> float:
    """Whole units, so 0 for the nearest float."""
    if not np.isfinite(got):
        return math.inf
    if got.item() == right:  # The greatest float has no spacing.
        return 0
    size = abs(got)
    unit = np.spacing(np.nextafter(size, size * 0) if size.item() > abs(right) else size)
    return math.ceil(abs(Fraction(got.item()) - right) / Fraction(unit.item()) - Fraction(1, 2))


def _cells(settings: Settings) -> Iterator[Cell]:
    for number in list(settings.draws.numbers)[:_DRAWS]:
        case = _Case.drawn(settings.draws.seed, number, settings.shrink)
        items = math.prod(case.shape)
        nbytes = items * np.dtype(case.dtype).itemsize
        yield Cell(f"#{number} {case.name}", nbytes, partial(case.measure, settings), items)


_OVER_FASTER = time_over("Bottleneck", "polars")
_TEXT = "time over the faster of Bottleneck and polars"

SUITE = Suite(
    "cpu-moving-quantiles",
    "Moving medians and quantiles on the CPU",
    _cells,
    [
        Target(f"{_TEXT}, geometric mean", _OVER_FASTER, 0.5, mean=statistics.geometric_mean),
        Target(f"{_TEXT}, worst draw", _OVER_FASTER, 0.5),
    ],
    ratios={"ours / faster": _OVER_FASTER},
)
