"""Medians and quantiles of random draws: along axes, by group, and on a GPU."""

import math
import random
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

import clreduce

from ..records import OURS, Outcome
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import NO_SLOWER, Target, time_over
from ..timing import Entry, Pace, Side, compare

_DRAWS = 100
_PACE = Pace(rounds=7, least_rounds=3, side_seconds=0.1, first_counts_seconds=0.4)
_HOST_PEERS, _GPU_PEERS = ("NumPy", "Bottleneck", "numbagg", "reducers"), ("PyTorch", "CuPy")

# Each makes float64 values from a generator and a size. Integers are a thousand times those.
_DATA: dict[str, Callable[[np.random.Generator, int], Any]] = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "offset": lambda rng, n: rng.normal(280, 10, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 2, n),
    "sorted": lambda rng, n: np.linspace(-5, 25, n),
    "periodic": lambda rng, n: np.sin(np.arange(n) * (math.tau / 24)),
    "few values": lambda rng, n: rng.integers(0, 7, n),
    "mostly zero": lambda rng, n: np.maximum(rng.standard_normal(n) - 0.5, 0),
    "constant": lambda rng, n: np.full(n, 1.5),
}
_DTYPES = ["float32"] * 4 + ["float64"] * 4 + ["int32", "int64", "uint16"]

Call = Callable[[], Any]


@dataclass(frozen=True)
class _Draw:
    shape: tuple[int, ...]
    axis: int
    dtype: str
    data: str
    q: float | tuple[float, ...] | None  # None for the median
    skips_nan: bool
    groups: int = 0
    order: str = ""

    @classmethod
    def along_axis(cls, rng: random.Random, most_items: float) -> "_Draw":
        """The size and the length of a slice are each uniform in their logarithm."""
        items = 10 ** rng.uniform(math.log10(most_items) - 1.5, math.log10(most_items))
        length = max(round(items if rng.random() < 0.2 else 4 * (items / 8) ** rng.random()), 2)
        others = round(items / length)
        shape, axis = rng.choice([((length, others), 0), ((others, length), 1)])
        if others <= 1:
            shape, axis = (length,), 0
        dtype = rng.choice(_DTYPES)
        several = tuple(sorted(rng.sample(range(1, 100), rng.randint(2, 5))))
        q = rng.choice(
            [None, None, rng.randint(1, 99) / 100, tuple(each / 100 for each in several)]
        )
        data = rng.choice([*_DATA, "normal", "offset"])
        return cls(shape, axis, dtype, data, q, dtype[0] == "f" and rng.random() < 0.4)

    @classmethod
    def by_group(cls, rng: random.Random, most_items: float) -> "_Draw":
        items = 10 ** rng.uniform(math.log10(most_items) - 1.2, math.log10(most_items) - 0.2)
        columns = rng.choice([1, 1, 1, 4])
        rows = max(round(items / columns), 8)
        groups = round(2 * (rows / 8) ** rng.random())
        shape = (rows,) if columns == 1 else (columns, rows)
        dtype, data = rng.choice(_DTYPES), rng.choice([*_DATA, "normal", "offset"])
        q = rng.choice([None, None, rng.randint(1, 99) / 100])
        order = rng.choice(["even", "even", "sorted", "Zipf"])
        return cls(shape, len(shape) - 1, dtype, data, q, False, groups, order)

    @property
    def function(self) -> str:
        return "nan" * self.skips_nan + ("median" if self.q is None else "quantile")

    @property
    def name(self) -> str:
        q = f" of {len(self.q)} q" if isinstance(self.q, tuple) else ""
        domain = f"in {self.groups} {self.order} groups" if self.groups else f"axis {self.axis}"
        shape = "x".join(map(str, self.shape))
        return f"{self.function}{q} {self.dtype} {shape} {domain}, {self.data}"

    @cached_property
    def x(self) -> Any:
        rng, size = np.random.default_rng(0), math.prod(self.shape)
        values = _DATA[self.data](rng, size)
        if self.dtype[0] != "f":
            values = (values * 1000).astype(np.int64)
        values = values.astype(self.dtype)
        if self.skips_nan:
            values[rng.integers(0, size, size // 50)] = np.nan
        return values.reshape(self.shape)

    @cached_property
    def labels(self) -> Any:
        rng, rows = np.random.default_rng(1), self.shape[-1]
        if self.order == "Zipf":  # The group of rank k gets about 1 / k of the rows.
            ranks = ((self.groups + 1) ** rng.random(rows)).astype(int)
            return rng.permutation(self.groups)[ranks - 1]
        labels = rng.integers(0, self.groups, rows)
        return np.sort(labels) if self.order == "sorted" else labels

    def of(self, library: Any, x: Any, function: str = "", **keywords: Any) -> Call:
        """For a library with NumPy's names."""
        q = () if self.q is None else (list(self.q) if isinstance(self.q, tuple) else self.q,)
        call = getattr(library, function or self.function)
        return partial(call, x, *q, axis=self.axis, **keywords)

    def error_in_first_slice(self, result: Any) -> float:
        """0 if it is within NumPy's own error of NumPy's. The tests check the last bit."""
        first = np.moveaxis(self.x, self.axis, 0).reshape(self.shape[self.axis], -1)[:, 0]
        group = self.labels[0] if self.groups else 0
        first = (first[self.labels == group] if self.groups else first).astype(float)
        expected = np.nanquantile(first, 0.5 if self.q is None else self.q)
        found = np.reshape(result, (np.size(expected), -1))[:, group]
        return float(not np.allclose(found, expected, 1e-6, 1e-6 * np.nanmax(np.abs(first))))

    # ---- The sides ----

    def _host_peer(self, name: str) -> Side | None:
        library = __import__(name.lower())
        if name == "Bottleneck" and self.q is not None:
            return None
        if name == "numbagg":  # It has only the nan forms, which give the same without NaN.
            return Side(self.of(library, self.x, "nan" + self.function.removeprefix("nan")))
        return Side(self.of(library, self.x))

    def on_host(self) -> dict[str, Entry]:
        ours = Side(self.of(clreduce, self.x), self.error_in_first_slice)
        peers = {name: Entry(partial(self._host_peer, name)) for name in _HOST_PEERS}
        return {OURS: Entry(lambda: ours, ours=True), **peers}

    def _table(self) -> dict[str, Any]:
        return {"key": self.labels, **{f"x{k}": x for k, x in enumerate(np.atleast_2d(self.x))}}

    def _pandas(self) -> Side:
        import pandas as pd

        frame = pd.DataFrame(self._table())
        if self.q is None:
            return Side(lambda: frame.groupby("key").median())
        return Side(lambda: frame.groupby("key").quantile(self.q))

    def _polars(self) -> Side:
        import polars as pl

        frame, every = pl.DataFrame(self._table()), pl.all()
        wanted = every.median() if self.q is None else every.quantile(self.q, "linear")
        return Side(lambda: frame.group_by("key").agg(wanted))

    def in_groups(self) -> dict[str, Entry]:
        ours = Side(self.of(clreduce, self.x, by=self.labels), self.error_in_first_slice)
        return {
            OURS: Entry(lambda: ours, ours=True),
            "pandas": Entry(self._pandas),
            "polars": Entry(self._polars),
        }

    def on_gpu(self) -> dict[str, Entry]:
        import cupy
        import torch

        tensor = torch.from_numpy(self.x).cuda()

        def awaited(call: Call) -> Side:
            call()  # Kernels are built and loaded.
            return Side(lambda: (call(), torch.cuda.synchronize()))

        def ours() -> Side:
            self.of(clreduce, tensor)()
            return Side(self.of(clreduce, tensor), lambda result: self.differs_from_host(result))

        def pytorch() -> Side | None:
            """Its median is the lower middle element, which is less work."""
            function = getattr(torch, self.function)
            if self.dtype == "uint16" or (self.q is not None and self.dtype[0] != "f"):
                return None
            if self.q is None:
                return awaited(partial(function, tensor, *[self.axis] * (tensor.ndim > 1)))
            if self.shape[self.axis] > 1 << 24:  # It refuses those.
                return None
            q = torch.tensor(self.q, dtype=tensor.dtype, device="cuda")
            return awaited(partial(function, tensor, q, self.axis))

        def of_cupy() -> Side | None:
            is_offered = hasattr(cupy, self.function)
            return awaited(self.of(cupy, cupy.from_dlpack(tensor))) if is_offered else None

        return {OURS: Entry(ours, ours=True), "PyTorch": Entry(pytorch), "CuPy": Entry(of_cupy)}

    def differs_from_host(self, result: Any) -> float:
        return float(result.cpu().numpy().tobytes() != self.of(clreduce, self.x)().tobytes())


def _cells(
    draw: Callable[[random.Random, float], _Draw],
    sides: Callable[[_Draw], dict[str, Entry]],
    most_items: float,
    settings: Settings,
) -> Iterator[Cell]:
    def measure(case: _Draw) -> dict[str, Outcome]:
        return compare(sides(case), settings, _PACE)

    for number in list(settings.draws.numbers)[:_DRAWS]:
        case = draw(random.Random(f"{settings.draws.seed} {number}"), most_items / settings.shrink)
        items = math.prod(case.shape)
        nbytes = items * np.dtype(case.dtype).itemsize
        yield Cell(f"#{number} {case.name}", nbytes, partial(measure, case), items)


def _mean(text: str, peers: tuple[str, ...], at_most: float) -> Target:
    text = f"{text}, geometric mean"
    return Target(text, time_over(*peers), at_most, mean=statistics.geometric_mean, headline=True)


def _percent_no_slower(ratios: list[float]) -> float:
    return 100 * statistics.fmean(ratio <= NO_SLOWER for ratio in ratios)


CPU = Suite(
    "cpu-quantiles",
    "Medians and quantiles along an axis, of 10^6 to 3 x 10^7 elements",
    partial(_cells, _Draw.along_axis, _Draw.on_host, 10**7.5),
    [
        _mean("medians and quantiles: time over the fastest peer", _HOST_PEERS, 0.33),
        Target(
            "draws that are no slower",
            time_over(*_HOST_PEERS),
            at_least=95,
            mean=_percent_no_slower,
            unit="%",
        ),
        Target("the worst draw", time_over(*_HOST_PEERS)),
    ],
    {"ours / fastest": time_over(*_HOST_PEERS)},
)

CPU_GROUPS = Suite(
    "cpu-group-quantiles",
    "Medians and quantiles by group, of 10^6 to 10^7 elements",
    partial(_cells, _Draw.by_group, _Draw.in_groups, 10**7.2),
    [
        _mean("quantiles by group: time over pandas", ("pandas",), 0.33),
        Target("the worst draw over pandas", time_over("pandas")),
        _mean("quantiles by group: time over polars", ("polars",), 1),
        Target("the worst draw over polars", time_over("polars")),
    ],
    {"ours / pandas": time_over("pandas"), "ours / polars": time_over("polars")},
)

GPU = Suite(
    "gpu-quantiles",
    "Medians and quantiles of tensors of 10^6 to 3 x 10^7 elements; each call is waited for",
    partial(_cells, _Draw.along_axis, _Draw.on_gpu, 10**7.5),
    [
        _mean("medians and quantiles: time over the faster peer", _GPU_PEERS, 0.33),
        Target("the worst draw", time_over(*_GPU_PEERS)),
    ],
    {"ours / faster": time_over(*_GPU_PEERS)},
    resident=True,
)
