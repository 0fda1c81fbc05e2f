"""Windows by group, by time, weighted and of pairs, and on short lines, drawn at random."""

import importlib
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

import clreduce

from ..data import Array
from ..records import OURS, Outcome, Record
from ..reference import ScanReference
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import NO_SLOWER, Target, time_over
from ..timing import Entry, Pace, Side, compare
from . import window_peers
from .window_peers import Problem

_DRAWS, _SHORT_DRAWS = 84, 18
_PACE = Pace(rounds=5, least_rounds=2, side_seconds=0.2, first_counts_seconds=0.5)
_CHECKED_ENTRIES = 9
_GAP_NANOSECONDS = 10**6  # between rows, on average

_PLAIN = ("sum", "mean", "mean", "var", "std", "std", "min", "max", "median")
_SHORT = ("sum", "mean", "var", "std", "min", "max")

# The statistics of each kind of draw, and its chances of having groups and of having times.
_KINDS = (
    (_PLAIN, 1, 0),
    (_PLAIN, 0, 1),
    (_PLAIN, 1, 1),
    (("weighted sum", "weighted mean", "weighted var", "weighted std"), 0.3, 0.3),
    (("cov", "corr"), 0.3, 0.3),
    (("sem", "skew", "kurtosis"), 0.3, 0.3),
    (("cumsum",), 1, 0),
)

# The options that give pandas' definitions.
_OPTIONS: dict[str, dict[str, Any]] = {
    "var": {"ddof": 1},
    "std": {"ddof": 1},
    "skew": {"bias": False},
    "kurtosis": {"bias": False},
}


def _log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(max(low, high)))))


def _gaps(spacing: str, rows: int, rng: np.random.Generator) -> Array:
    """Of mean 1. A burst is about 100 rows, which come 100 times as fast."""
    if spacing == "regular":
        return np.ones(rows)
    rates = np.where(rng.random(rows) < 0.01, 99, 0.01) if spacing == "bursty" else 1
    return np.asarray(rates * rng.exponential(size=rows))


@dataclass(frozen=True)
class Case:
    seed: tuple[int, int]
    statistic: str
    rows: int
    columns: int
    dtype: str
    has_nans: bool
    window: int  # in elements; with times, on average
    groups: int  # 1 without labels
    is_sorted: bool
    spacing: str  # of the times, if there are any

    @classmethod
    def drawn(cls, seed: int, number: int, shrink: int) -> "Case":
        rng = np.random.default_rng([seed, number])
        names, by_chance, on_chance = _KINDS[number % len(_KINDS)]
        statistic = str(rng.choice(names))
        columns = int(rng.integers(2, 17)) if rng.random() < 0.15 else 1
        rows = max(_log_uniform(rng, 10**4, 10**7) // shrink // columns, 100)
        dtype = str(rng.choice(["float64", "float32", "int64"], p=[0.55, 0.3, 0.15]))
        has_nans = rng.random() < 0.3 and dtype != "int64"
        groups = _log_uniform(rng, 2, min(rows // 10, 10**5)) if rng.random() < by_chance else 1
        spacing = str(rng.choice(["regular", "Poisson", "bursty"])) * (rng.random() < on_chance)
        least = 4 if statistic == "kurtosis" else 3
        window = _log_uniform(rng, least, min(rows // groups // 2, 10**4))
        shape = rows, columns, dtype, has_nans, window
        return cls((seed, number), statistic, *shape, groups, rng.random() < 0.4, spacing)

    @property
    def name(self) -> str:
        shape = f"{self.rows}" + f"x{self.columns}" * (self.columns > 1)
        window = f" window={self.window}" * (self.statistic != "cumsum")
        traits = [
            f"by {self.groups} {'sorted' if self.is_sorted else 'mixed'}" * (self.groups > 1),
            f"on {self.spacing} times" * bool(self.spacing),
            "with NaNs" * self.has_nans,
        ]
        described = " ".join(filter(None, traits)) or "plain"
        return f"{self.statistic} {self.dtype} {shape} axis=0{window}, {described}"

    @cached_property
    def problem(self) -> Problem:
        """No two times are equal, since polars and pandas would differ on those."""
        rng, shape = np.random.default_rng(self.seed), (self.rows, self.columns)
        is_weighted = self.statistic.startswith("weighted")
        operands = [100 + 10 * rng.standard_normal(shape)]
        if is_weighted:
            operands.append(rng.uniform(1, 100, shape))
        elif self.statistic in ("cov", "corr"):
            operands.append(operands[0] + 10 * rng.standard_normal(shape))
        operands = [np.asfortranarray(each, self.dtype) for each in operands]
        if self.has_nans:
            missing = rng.random(shape) < 0.02
            for each in operands:
                each[missing] = np.nan
        labels = times = span = None
        if self.groups > 1:
            labels = rng.integers(0, self.groups, self.rows)
            labels = np.sort(labels) if self.is_sorted else labels
        if self.spacing:
            steps = np.ceil(_GAP_NANOSECONDS * _gaps(self.spacing, self.rows, rng)).astype(int)
            times = np.datetime64("2020-01-01", "ns") + np.cumsum(np.maximum(steps, 1))
            span = self.window * _GAP_NANOSECONDS * (1 if self.is_sorted else self.groups)
        min_count = 1 if self.has_nans or self.spacing else self.window
        rule = span or self.window, min_count
        return Problem(self.statistic, operands, *rule, labels, self.is_sorted, times)

    def ours(self) -> Callable[[], Array]:
        p = self.problem
        operands = [each[:, 0] if self.columns == 1 else each for each in p.operands]
        if self.statistic == "cumsum":
            running: Any = clreduce.nancumsum if self.has_nans else clreduce.cumsum
            return partial(running, *operands, 0, by=p.labels)
        options = {"by": p.labels, "on": p.times, **_OPTIONS.get(self.statistic, {})}
        if self.statistic.startswith("weighted"):
            options["weights"] = operands.pop()
        window = p.window if p.times is None else np.timedelta64(p.window, "ns")
        function = getattr(clreduce, "move_" + self.statistic.removeprefix("weighted "))
        return partial(function, *operands, window, p.min_count, 0, **options)

    def _plain_call(self, row: int) -> Any:
        """On the elements of that row's window, in the last column."""
        p = self.problem
        held = np.arange(row + 1)
        if p.labels is not None:
            held = held[p.labels[: row + 1] == p.labels[row]]
        if p.times is not None:
            held = held[(p.times[row] - p.times[held]).astype(int) < p.window]
        elif self.statistic != "cumsum":
            held = held[-p.window :]
        operands = [each[held, -1] for each in p.operands]
        operands = [each[each == each] for each in operands]
        if self.statistic == "cumsum":
            return clreduce.sum(*operands)
        if len(operands[0]) < max(p.min_count, 4 if self.statistic == "kurtosis" else 3):
            return np.nan
        options = dict(_OPTIONS.get(self.statistic, {}))
        if self.statistic.startswith("weighted"):
            options["weights"] = operands.pop()
        name = self.statistic.removeprefix("weighted ")
        name = {"cov": "covariance", "corr": "correlation"}.get(name, name)
        return getattr(clreduce, name)(*operands, **options)

    @cached_property
    def _right(self) -> dict[int, Any]:
        """Some entries that are numbers, at rows whose own element is there."""
        rows = np.random.default_rng(self.seed).integers(0, self.rows, _CHECKED_ENTRIES).tolist()
        present = [row for row in rows if not np.isnan(self.problem.operands[0][row, -1])]
        return {row: right for row in present if not np.isnan(right := self._plain_call(row))}

    def error_ulps(self, result: Any) -> float:
        """Raises if most entries are far off: that side has then computed something else."""
        got = np.asarray(result).reshape(self.rows, -1)[list(self._right), -1]
        right = np.array(list(self._right.values()))
        if 2 * np.isclose(got, right, 0.02, 0.02).sum() < len(right):
            raise ValueError(f"{got} is not about {right}")
        ulps = abs(got.astype(float) - right) / np.spacing(abs(right))
        return float(np.nan_to_num(ulps, nan=math.inf).max(initial=0))

    def entries(self) -> dict[str, Entry]:
        def our_side() -> Side:
            return Side(self.ours(), self.error_ulps)

        def peer_side(peer: Callable[[Problem], Callable[[], Any] | None]) -> Side | None:
            call = peer(self.problem)
            return Side(call, self.error_ulps) if call else None

        peers = {name: Entry(partial(peer_side, p)) for name, p in window_peers.PEERS.items()}
        return {OURS: Entry(our_side, ours=True), **peers}


def _measure(number: int, settings: Settings) -> dict[str, Outcome]:
    case = Case.drawn(settings.draws.seed, number, settings.shrink)
    return compare(case.entries(), settings, _PACE)


def _measure_short(
    function: str, dtype: str, shape: tuple[int, int], axis: int, window: int, settings: Settings
) -> dict[str, Outcome]:
    x = np.random.default_rng(shape).standard_normal(shape).astype(dtype)
    reference = ScanReference(function, x, axis, window=window)

    def side(library: str) -> Side:
        call = partial(getattr(importlib.import_module(library), function), x, window, axis=axis)
        return Side(call, lambda result: reference.error_ulps(result, np.asarray))

    entries = {
        OURS: Entry(partial(side, "clreduce"), ours=True),
        "Bottleneck": Entry(partial(side, "bottleneck")),
    }
    return compare(entries, settings, _PACE)


def _short_cell(number: int, settings: Settings) -> Cell:
    rng = np.random.default_rng([settings.draws.seed, number, 1])
    function, dtype = f"move_{_SHORT[number % len(_SHORT)]}", f"float{rng.choice([32, 64])}"
    length, axis = _log_uniform(rng, 2, 16), int(rng.random() < 0.7)
    lines = settings.scaled(_log_uniform(rng, 10**5, 10**7) // length)
    shape, window = (lines, length) if axis else (length, lines), int(rng.integers(2, length + 1))
    name = f"#{number} {function} {dtype} {shape[0]}x{shape[1]} axis={axis} {window=}, short lines"
    measure = partial(_measure_short, function, dtype, shape, axis, window, settings)
    return Cell(name, lines * length * np.dtype(dtype).itemsize, measure, lines * length)


def _cells(settings: Settings) -> Iterator[Cell]:
    """The draws of short lines have the last numbers."""
    for number in settings.draws.numbers:
        if number < _DRAWS:
            case = Case.drawn(settings.draws.seed, number, settings.shrink)
            items = case.rows * case.columns
            nbytes = items * np.dtype(case.dtype).itemsize
            yield Cell(f"#{number} {case.name}", nbytes, partial(_measure, number, settings), items)
        elif number < _DRAWS + _SHORT_DRAWS:
            yield _short_cell(number, settings)


def _has_long_lines(cell: Record) -> bool:
    return not cell["name"].endswith("short lines")


def _percent_no_slower(ratios: list[float]) -> float:
    return 100 * sum(ratio <= NO_SLOWER for ratio in ratios) / len(ratios)


_OVER_FASTEST = time_over(*window_peers.PEERS)
_PEERS_TEXT = "the fastest of pandas, polars and numbagg"

SUITE = Suite(
    "cpu-windows",
    "Windows by group, by time, weighted and of pairs, of 10^4 to 10^7 elements",
    _cells,
    [
        Target(
            f"time over {_PEERS_TEXT}, geometric mean",
            _OVER_FASTEST,
            at_most=0.5,
            mean=statistics.geometric_mean,
            among=_has_long_lines,
            headline=True,
        ),
        Target(
            f"calls that are no slower than {_PEERS_TEXT}",
            _OVER_FASTEST,
            at_least=95,
            mean=_percent_no_slower,
            unit="%",
            among=_has_long_lines,
        ),
        Target(f"time over {_PEERS_TEXT}, worst draw", _OVER_FASTEST, among=_has_long_lines),
        Target(
            "lines of 2 to 16 elements: time over Bottleneck, worst draw",
            time_over("Bottleneck"),
            NO_SLOWER,
            cells="*short lines",
        ),
    ],
    ratios={"ours / fastest": time_over(*window_peers.PEERS, "Bottleneck")},
)
