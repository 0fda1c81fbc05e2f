"""Each statistic that moves as a call on operands, and the ways to run and check one."""

import contextlib

import numpy as np
import window_oracle
from engines import HOST, SCAN_ENGINES
from moment_calls import (
    CORRELATION,
    COVARIANCE,
    KURTOSIS,
    SEM,
    SHAPES,
    SKEW,
    WEIGHTED_MEAN,
    WEIGHTED_STD,
    WEIGHTED_SUM,
    WEIGHTED_VAR,
    Call,
)
from oracle import assert_same
from window_oracle import RUNNING

import clreduce
from clreduce import _core

SUM, MEAN, VAR, STD, MIN, MAX = map(Call, ["sum", "mean", "var", "std", "min", "max"])
MEDIAN, QUANTILE = Call("median"), Call("quantile", options=(("q", 0.29),))
CUMSUM, NANCUMSUM = map(Call, RUNNING)

WEIGHTED = [WEIGHTED_SUM, WEIGHTED_MEAN, WEIGHTED_VAR, WEIGHTED_STD]
ROUNDED = [SUM, MEAN, VAR, STD, SEM, SKEW, KURTOSIS, COVARIANCE, CORRELATION, *WEIGHTED]
MOVING = [*ROUNDED, MIN, MAX, MEDIAN, QUANTILE]
WITH_OPTIONS = [
    *(call for call in SHAPES if call.options),
    *(call.with_options(ddof=2) for call in (VAR, SEM, COVARIANCE, WEIGHTED_STD)),
    *(call.with_options(ddof=-0.5) for call in (STD, SEM, COVARIANCE, WEIGHTED_VAR)),
]

# One for each loop, and for each number of operands.
BY_LOOP = [NANCUMSUM, MEAN, STD, KURTOSIS, CORRELATION, WEIGHTED_MEAN, MAX, MEDIAN]

# A way is an engine and what it pretends.
INSTRUCTION_SETS = [(HOST, {"host_isa": isa}) for isa in ("baseline", "avx2", "avx512")]
HOST_WAYS = [*INSTRUCTION_SETS, (HOST, {"share_items": 32}), (HOST, {"tile_items": 50})]
DEVICE_ENGINES = [engine for engine in SCAN_ENGINES if engine.device and engine.vector]
DEVICE_ENGINES += [engine for engine in SCAN_ENGINES[1:] if not engine.device]  # CUDA


def function_of(name):
    short = {"covariance": "cov", "correlation": "corr"}.get(name, name)
    return name if name in RUNNING else f"move_{short}"


def _arguments(call, operands, keywords):
    """A running sum takes only the groups, so that tests can give every call the same keywords."""
    if call.name in RUNNING:
        keywords = {key: keywords[key] for key in {"axis", "by", "out", "dtype"} & set(keywords)}
    arrays, own = call.arguments(operands)
    return arrays, {"axis": -1} | own | keywords


def expected(call, operands, **keywords):
    arrays, keywords = _arguments(call, operands, keywords)
    return window_oracle.expected(call.name, *arrays, **keywords)


def run(engine, call, operands, **keywords):
    """The result and the profile's record, which shows that a scan ran on this engine."""
    arrays, keywords = _arguments(call, operands, keywords)
    with clreduce.profile() as runs:
        result = getattr(engine, function_of(call.name))(*arrays, **keywords)
    (record,) = runs
    assert record.kernel.startswith("host" if engine is HOST else "scan")
    return result, record


def each_way(ways):
    """Yields each engine while its pretence holds, unless the processor lacks what that needs."""
    try:
        for engine, limits in ways:
            with contextlib.suppress(NotImplementedError):
                _core.pretend(limits)
                yield engine, limits
    finally:
        _core.pretend(None)


def check(call, operands, ways=HOST_WAYS, **keywords):
    """Compares each way's result with the oracle's, and returns the profiles' records."""
    __tracebackhide__ = True
    wanted, records = expected(call, operands, **keywords), []
    shown = {key: value for key, value in keywords.items() if np.ndim(value) == 0}
    with contextlib.closing(each_way(ways)) as engines:
        for engine, limits in engines:
            result, record = run(engine, call, operands, **keywords)
            if call.name in RUNNING and np.ma.isMaskedArray(operands.x):
                assert_same(np.ma.getmaskarray(result), np.ma.getmaskarray(operands.x))
                result = np.where(operands.x.mask, wanted, result.data)
            assert_same(result, wanted, f"{call} {list(keywords)} {shown} on {engine} {limits}")
            records.append(record)
    return records


def labels(length, groups, seed=0):
    """Mixed, and with some left out."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(length) < 0.05, -1, rng.integers(0, groups, length))


def times(length, seed=0):
    """About one place for each unit, with duplicates, bursts of those, and a few long gaps."""
    rng = np.random.default_rng(seed)
    steps = rng.choice([0, 1, 2, 60], length, p=[0.3, 0.45, 0.245, 0.005])
    return np.cumsum(steps * (np.arange(length) % 500 < 440))


def domains(length, window):
    """Keywords for each way to give bounds, with windows of about so many elements."""
    by, on = labels(length, 3), times(length)
    return {
        "fixed": {"window": window, "min_count": 1},
        "by": {"window": window, "min_count": 2, "by": by, "center": True},
        "on": {"window": window, "on": on, "closed": "both"},
        "sorted by and on": {"window": window, "by": np.sort(by), "on": on, "center": True},
        "by and on": {"window": 3 * window, "by": by, "on": on, "closed": "left"},
    }
