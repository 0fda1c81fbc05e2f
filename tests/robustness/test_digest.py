"""A fixed corpus gives one digest, on every driver and engine."""

import functools
import hashlib
import itertools

import grouped_oracle
import moments_oracle
import numpy as np
import oracle
import pytest
import quantile_oracle
import scan_oracle
import window_oracle
from engines import CUDA_ENGINES, HOST, SCAN_ENGINES
from window_calls import function_of

import clreduce

# The oracle's, as the first test shows. docs/robustness.md lists the drivers that have given it.
DIGEST = "8af6bdaa0b5e63b6"
GROUPED_DIGEST = "c2a43e2b710862e5"
MOMENTS_DIGEST = "35b8a3e4ec3d92df"
SHAPE = (257, 131)
CALLS = [("sum", None), ("sum", 0), ("mean", 1), ("std", None), ("max", None), ("argmin", None)]


def noise(seed, dtype):
    """Bits that depend on no version of NumPy."""
    size = SHAPE[0] * SHAPE[1] * np.dtype(dtype).itemsize
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(size), dtype).reshape(SHAPE)


def corpus():
    for dtype in map(np.dtype, ["<f4", "<f8"]):
        bits = noise("any finite value", dtype)
        yield np.where(np.isfinite(bits), bits, 0)
        yield noise("ordinary", "<i8").astype(dtype) / 2**62
        yield noise("subnormal", "<i2").astype(dtype) * np.finfo(dtype).smallest_subnormal
        yield noise("ties", "i1").astype(dtype) + 2 ** np.finfo(dtype).nmant


def hashed(results):
    return hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()[:16]


def digest(reduce):
    return hashed(reduce(name, a, axis) for a, (name, axis) in itertools.product(corpus(), CALLS))


def grouped_digest(by_groups, weighted_mean, correlation):
    def results(a):
        x, y, labels = a[:70, :8], a[-70:, :8], noise("labels", "i1")[:70, 0] % 10 - 1
        yield from (by_groups(name, x, labels, 0) for name in ("sum", "std", "argmin"))
        yield from (weighted_mean(x, y), correlation(x, y))

    return hashed(result for a in corpus() for result in results(a))


def moments_digest(reduce):
    """`reduce(name, *operands, **keywords)` is a public function, or the oracle."""
    labels = noise("labels", "i1")[:70, 0] % 10 - 1
    by_groups = functools.partial(reduce, axis=0, by=labels)
    stamps = noise("stamps", "<i8")[:70, :2]

    def of_floats(a):
        x, y, w = a[:70, :2], a[-70:, :2], abs(a[70:140, :2])
        yield from (by_groups(name, x) for name in ("sem", "skew", "kurtosis"))
        yield by_groups("kurtosis", x, fisher=False, bias=False)
        yield by_groups("std", x, weights=w)
        yield from (by_groups(name, x, y, weights=w) for name in ("covariance", "correlation"))
        yield by_groups("correlation", stamps, y)

    results = [result for a in corpus() for result in of_floats(a)]
    results += [by_groups(name, stamps.view("<M8[ns]")) for name in ("mean", "std", "max")]
    return hashed([*results, by_groups("sum", (stamps >> 8).view("<m8[ns]"))])


def test_the_digest_is_that_of_the_exact_results():
    assert digest(oracle.reduce) == DIGEST


def test_every_engine_gives_the_digest(engine):
    assert digest(lambda name, a, axis: engine.call(getattr(clreduce, name), a, axis)) == DIGEST


SCAN_DIGEST = "f2d697eefacc6ccf"
SCANS = [("cumsum", 1), ("cumsum", None), ("move_mean", 4), ("move_std", 70), ("move_max", 9, 1, 0)]


def scan_digest(scan):
    results = (scan(name, a[:9], *rest) for a, (name, *rest) in itertools.product(corpus(), SCANS))
    return hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()[:16]


def test_the_digest_of_scans_is_that_of_the_exact_results():
    assert scan_digest(scan_oracle.expected) == SCAN_DIGEST


def test_every_engine_gives_the_digest_of_scans(engine):
    found = scan_digest(lambda name, *arguments: engine.call(getattr(clreduce, name), *arguments))
    assert found == SCAN_DIGEST


WINDOW_DIGEST = "3155f150f71972f1"


def window_digest(window):
    """`window(name, *operands, **keywords)` is as `window_oracle.expected`."""
    by, on = noise("labels", "i1")[0] % 4 - 1, np.cumsum(noise("gaps", "u1")[0] % 3, dtype="i8")
    by_time = functools.partial(window, window=40, by=by, on=on, closed="both")

    def results(a):
        x, y, w = a[0], a[-1], abs(a[70])
        yield window("cumsum", x, by=by)
        yield from (by_time(name, x) for name in ("mean", "sem", "skew", "max", "median"))
        yield from (by_time(name, x, weights=w) for name in ("mean", "std"))
        yield window("kurtosis", x, window=6, bias=False)
        yield window("covariance", x, y, window=70, min_count=2, center=True)
        yield by_time("correlation", noise("stamps", "<i8")[0], y)

    return hashed(result for a in corpus() for result in results(a))


def windows_of(engine):
    """`engine` may be the clreduce module."""
    return lambda name, *x, **keywords: getattr(engine, function_of(name))(*x, **keywords)


def test_the_digest_of_windows_is_that_of_the_exact_results():
    assert window_digest(window_oracle.expected) == WINDOW_DIGEST


@pytest.mark.parametrize("scanner", SCAN_ENGINES, ids=str)
def test_every_engine_gives_the_digest_of_windows(scanner):
    def window(name, *operands, **keywords):
        is_wide = name in ("skew", "kurtosis", "correlation")
        is_wide |= name == "std" and "weights" in keywords
        if not (is_wide and scanner.device and not scanner.device.fp64):
            return windows_of(scanner)(name, *operands, **keywords)
        with clreduce.profile() as runs:  # Such a device leaves the call to the host.
            result = windows_of(clreduce)(name, *operands, **keywords, device=scanner.device)
        assert [(run.kernel, "fp64" in run.reason) for run in runs] == [("host", True)]
        return result

    assert window_digest(window) == WINDOW_DIGEST


def test_the_grouped_digest_is_that_of_the_exact_results():
    mean = functools.partial(grouped_oracle.weighted, "mean")
    correlation = functools.partial(grouped_oracle.of_pairs, "correlation")
    assert grouped_digest(grouped_oracle.by_groups, mean, correlation) == GROUPED_DIGEST


@pytest.mark.elements("f8")
def test_every_engine_gives_the_grouped_digest(engine):
    def by_groups(name, a, labels, axis):
        return getattr(engine, name)(a, axis, by=labels)

    found = grouped_digest(by_groups, lambda a, w: engine.mean(a, weights=w), engine.correlation)
    assert found == GROUPED_DIGEST


def test_the_digest_of_moments_is_that_of_the_exact_results():
    assert moments_digest(moments_oracle.reduce) == MOMENTS_DIGEST


@pytest.mark.elements("i8")
def test_every_engine_gives_the_digest_of_moments(engine):
    def reduce(name, *operands, **keywords):
        # CUDA's libraries have no dates.
        own = HOST if engine in CUDA_ENGINES and operands[0].dtype.kind in "mM" else engine
        return getattr(own, name)(*operands, **keywords)

    assert moments_digest(reduce) == MOMENTS_DIGEST


QUANTILE_DIGEST = "646af48a8da67a1b"


def quantile_digest(quantile):
    labels = noise("labels", "i1")[:70, 0] % 10 - 1

    def results(a):
        yield from (quantile(a[:20, :70], q, axis) for q in (0.5, 0.29) for axis in (0, 1))
        yield quantile(a[:70, :2], [0.1, 2**-0.5], 0, by=labels, method="median_unbiased")

    return hashed(result for a in corpus() for result in results(a))


def test_the_digest_of_quantiles_is_that_of_the_exact_results():
    def exact(a, q, axis, **keywords):
        dtype = a.dtype if type(q) is float else float
        return quantile_oracle.quantile(a, q, axis, dtype=dtype, **keywords)

    assert quantile_digest(exact) == QUANTILE_DIGEST


def test_every_engine_gives_the_digest_of_quantiles(engine):
    assert quantile_digest(engine.quantile) == QUANTILE_DIGEST
