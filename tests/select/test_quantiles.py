"""Medians and quantiles in each way that the engines have, against the exact oracle."""

import numpy as np
import pytest
import quantile_oracle
from corpus import FLOATS, INTEGERS, LAYOUTS, values
from engines import HOST, SCAN_ENGINES, Engine
from ml_dtypes import bfloat16
from oracle import assert_same
from quantile_oracle import METHODS

import clreduce
from clreduce import Groups

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = [*INTEGERS, *FLOATS, bfloat16, "M8[s]", "m8[ns]"]
SEVERAL = [0.9, 0.0, 0.25, 0.5, 0.123456789012345, 1.0, 0.5]


@pytest.fixture(params=[each for each in SCAN_ENGINES if each.vector is not False], ids=str)
def engine(request):
    """Selection has one shape of kernels, and one kind of loads."""
    return request.param


def elements(dtype, shape, seed=0, nans=0.0):
    dtype = np.dtype(dtype)
    if dtype.kind in "mM":
        a = (values("i8", shape, seed) | 1).view(dtype)
        a[np.random.default_rng(seed).random(shape) < nans] = "NaT"
        return a
    return values("f4" if dtype == bfloat16 else dtype, shape, seed, nans).astype(dtype)


def check(engine, a, q, axis=None, *, skipna=False, labels=None, **options):
    """Returns the profile of the call. `labels` are those that `by` stands for."""
    __tracebackhide__ = True
    function = clreduce.nanquantile if skipna else clreduce.quantile
    with clreduce.profile() as runs:
        result = np.asarray(engine.call(function, a, q, axis, **options))
    options["by"] = options.get("by") if labels is None else labels
    expected = quantile_oracle.quantile(a, q, axis, dtype=result.dtype, skipna=skipna, **options)
    assert_same(result[()], expected, f"{a.dtype} {a.shape}, axis {axis}, q {q}")
    return runs[-1]


# ---- Positions and interpolation ----


@pytest.mark.parametrize("method", METHODS)
def test_every_method_at_every_size(engine, method):
    sizes = np.arange(1, 34)
    labels = np.repeat(sizes - 1, sizes)
    q = [*np.arange(25) / 24, 0.29, 0.07000000000000001, 1e-5 / 3**0.5, 5e-324, 1 - 2**-53]
    check(engine, elements("f8", labels.shape), q, by=labels, method=method)


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_two_neighbours(engine, dtype):
    """Random bits, which are far apart; and near ones, whose points are often ties."""
    dtype = np.dtype(dtype)
    bits = np.random.default_rng(1).bytes(600 * dtype.itemsize)
    wild = np.frombuffer(bits, f"u{dtype.itemsize}").reshape(-1, 2)
    near = np.stack([wild[:, 0], wild[:, 0] ^ (wild[:, 1] & 31)], 1)
    opposed = near ^ np.array([0, 1 << 8 * dtype.itemsize - 1], wild.dtype)
    a = np.concatenate([wild, near, opposed, wild >> 5])
    a = a % 2 == 1 if dtype.kind == "b" else a.view(dtype)
    for q in (0.5, 0.3, [0.25, 0.1, 2**-0.5, 3**-21, 2**-1000 / 3]):
        check(engine, a, q, 1)


@pytest.mark.parametrize(
    ("a", "q", "expected"),
    [
        ([1.7e308, 1.5e308], 0.5, 1.6e308),
        ([-1.7e308, 1.7e308], 0.75, 0.85e308),
        ([5e-324, 1e-323], 0.5, 1e-323),
        ([-5e-324, 0.0], 0.5, -0.0),
        ([0.0, -0.0, 0.0], 0.0, -0.0),
        ([0.0, -0.0, -0.0], 0.75, 0.0),
        ([-0.0, -0.0], 0.5, -0.0),
        ([-1.0, 1.0], 0.5, 0.0),
        ([1.0, 2.0, np.inf], 0.5, 2.0),
        ([1.0, 2.0, np.inf], 0.51, np.inf),
        ([-np.inf, 2.0], 1 - 2**-53, -np.inf),
        ([np.inf, np.inf], 0.3, np.inf),
        ([-np.inf, np.inf], 0.5, np.nan),
        ([1.0, np.nan, 3.0], 0.0, np.nan),
        ([2**53 + 1, 2**53 + 2], 0.5, 2.0**53 + 2),
        ([-(2**63), 2**63 - 1], 0.5, -0.5),
        (list(range(101)), 0.29, 29.0),
    ],
)
def test_known_values(engine, a, q, expected):
    assert_same(engine.quantile(np.array(a), q), np.float64(expected))


def test_percentiles_are_fractions_too(engine):
    a, q = elements("f8", (7, 41)), [29, 99.9, 100 / 3, 2**-0.5, 5e-324, 100]
    for method in ("linear", "nearest", "normal_unbiased"):
        expected = quantile_oracle.quantile(a, q, 1, dtype="f8", method=method, whole=100)
        assert_same(engine.percentile(a, q, 1, method=method), expected)


# ---- The host's ways ----


@pytest.fixture(params=[{}, {"tile_items": 70, "share_items": 50}], ids=["as tuned", "tiny tiles"])
def host(request, isa, pretend, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    pretend(host_isa=isa, **request.param)
    return HOST


@pytest.mark.parametrize("dtype", ["f4", "f8", "u2"])
def test_slices_of_every_length(host, dtype):
    for length in [*range(1, 36), 47, 48, 49, 95, 96, 97, 191, 192, 193, 511, 530, 2100]:
        a = elements(dtype, (length, 19), length, nans=0.2 * (length % 2))
        check(host, a, 0.5, 0, skipna=length % 4 == 1)
        check(host, a.T.copy(), SEVERAL, 1, skipna=True)


def patterns(dtype, length):
    ramp, rng = np.arange(length), np.random.default_rng(2)
    noise = rng.standard_normal(length)
    yield from (
        np.asarray(each).astype(dtype)
        for each in (
            noise * 1000,
            ramp,
            -ramp,
            ramp * 0,
            ramp % 64,
            np.minimum(ramp, length - ramp),
            rng.integers(0, 3, length),
            np.where(noise < 1, 0, noise * 1000),
            2.0 ** rng.integers(0, 30, length),
        )
    )


@pytest.mark.parametrize("dtype", ["f4", "i8"])
@pytest.mark.parametrize("length", [5000, 70_001])
def test_any_pattern_needs_no_counts(isa, dtype, length):
    for a in patterns(dtype, length):
        for q in (0.5, SEVERAL, np.linspace(0, 1, 41)):
            run = check(HOST, a, q)
            assert (run.kernel, run.path) == (
                "host_select",
                "fast" if length < 1e4 else "short cut",
            )


def sampled_rows(length):
    """Those that csrc/run/select/host_loads.c takes for the brackets of a whole column."""
    count, noise = int(np.cbrt(length) ** 2 / 3) + 1, 0
    for k in range(count):
        noise = (noise * 0x5851F42D4C957F2D + 0x14057B7EF767814F) % 2**64
        yield k * length // count + (noise * (length // count) >> 64)


@pytest.mark.parametrize("factor", [1e-9, 1e9], ids=["it misses", "it overflows"])
def test_a_slice_whose_sample_misleads_is_counted(isa, factor):
    a = np.random.default_rng(0).normal(0.1, 1, (2, 70_001))
    a[1, list(sampled_rows(70_001))] *= factor
    assert check(HOST, a[:1], 0.5, 1).kernel == "host_select"
    assert check(HOST, a, 0.5, 1).kernel == "host_select_counts"


def test_a_slice_whose_brackets_do_not_fit_is_counted(pretend):
    pretend(tile_items=70)
    a = elements("f8", (9000,))
    assert check(HOST, a, np.linspace(0, 1, 30)).kernel == "host_select_counts"


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "m8[s]"])
def test_the_greatest_integer_is_no_mark(host, dtype):
    counts = np.dtype("i8" if dtype == "m8[s]" else dtype)
    a = values(counts, (90, 7))
    a[a % 3 == 0] = np.iinfo(counts).max
    a, where = a.view(dtype), values("?", a.shape)
    for by in (None, np.arange(90) % 4):
        run = check(host, a, SEVERAL, 0, where=where, by=by, method="higher")
        assert run.kernel == "host_select_counts"
        assert check(host, a, SEVERAL, 0, by=by, method="higher").kernel == "host_select"


def labellings(rows):
    rng = np.random.default_rng(3)
    yield rng.integers(-1, 5, rows)
    yield rng.integers(0, rows // 3, rows).astype(">u2")
    yield np.sort(rng.integers(0, 40, rows)).astype("i1")
    yield np.minimum(rng.zipf(1.3, rows), 2 * rows)
    yield rng.random(rows) < 0.1


@pytest.mark.parametrize(("dtype", "shape"), [("f4", (9000,)), ("f8", (500, 18)), ("i2", (700, 3))])
def test_groups_on_the_host(host, dtype, shape):
    a = elements(dtype, shape, nans=0.01)
    for number, labels in enumerate(labellings(len(a))):
        where = values("?", shape) if number % 2 else True
        check(host, a, [0.5, 0.1], 0, by=labels, skipna=number < 4, where=where)
    check(host, a.T.copy(), 0.5, -1, by=labels, skipna=True)


# ---- Every engine ----


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(engine, dtype):
    a = elements(dtype, (45, 210), nans=0.01)
    for axis in (0, 1, None):
        check(engine, a, 0.5, axis)
        check(engine, a, SEVERAL, axis, skipna=True)
        check(engine, a, 0.7, axis, skipna=True, method="nearest")


def test_teams_of_every_size(device, pretend):
    pretend(max_group_items=16)
    for length in [*range(1, 35), *range(63, 513, 32), 512]:
        a = elements("f4", (length, 7), length, nans=0.1)
        for x, axis in [(a, 0), (a.T.copy(), 1)]:
            q = np.linspace(0, 1, 19)
            run = check(Engine(device, True), x, q, axis, skipna=True)
            assert run.kernel == "select_teams"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("tile_items", [-1, 50])
def test_every_layout(engine, layout, tile_items, pretend):
    pretend(tile_items=tile_items)
    a = LAYOUTS[layout](elements("f4", (5, 4, 3, 11), nans=0.1))
    where, before = values("?", (4, 1, 11)), a.tobytes()
    for axis in (0, 3, (0, 2), (1, 3), (0, 1, 3), None, ()):
        check(engine, a, [0.3, 0.5], axis, skipna=True)
        check(engine, a, 0.5, axis, where=where, skipna=True)
    assert a.tobytes() == before


@pytest.mark.parametrize("shape", [(140_000,), (9000, 5), (3, 9000)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_slices(engine, dtype, shape):
    a, axis = elements(dtype, shape, nans=1e-4), int(np.argmax(shape))
    for q in (0.5, SEVERAL, np.linspace(0, 1, 41)):
        run = check(engine, a, q, axis, skipna=True)
    assert run.kernel == ("host_select" if engine is HOST else "select_counts")
    check(engine, a, 0.5, axis, where=values("?", shape))


@pytest.mark.parametrize("tile_items", [-1, 60])
def test_groups(engine, tile_items, pretend):
    pretend(tile_items=tile_items)
    a = elements("f4", (3, 120, 2), nans=0.02)
    for labels in labellings(120):
        check(engine, a, [0.5, 0.1], 1, by=labels, skipna=True)
    check(engine, a, 0.5, (0, 1), by=np.arange(360).reshape(3, 120) % 7, where=values("?", a.shape))
    offsets = [2, 2, 3, 100, 100, 350]
    labels = np.searchsorted(offsets, np.arange(360), "right") - 1
    labels[350:] = -1
    by = Groups.from_offsets(offsets)
    check(engine, np.asfortranarray(a), SEVERAL, (0, 1), by=by, labels=labels, skipna=True)


def test_resident_data_is_read_in_place(device):
    a = elements("f4", (9000, 6))
    resident = clreduce.to_device(a, device=device)
    for part, axis, kernel in [(np.s_[::2, 1:], 1, "teams"), (np.s_[:, ::-2], None, "counts")]:
        with clreduce.profile() as runs:
            result = clreduce.quantile(resident[part], SEVERAL, axis)
        assert_same(result, quantile_oracle.quantile(a[part], SEVERAL, axis, dtype="f8"))
        assert (runs[0].kernel, runs[0].device) == (f"select_{kernel}", device)
        assert runs[0].bytes_copied <= result.nbytes + 1024
