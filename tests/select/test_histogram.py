"""The counts and sums of histograms, against exact arithmetic, on every engine."""

import ctypes

import cuda_arrays
import histogram_oracle
import numpy as np
import oracle
import pytest
from cuda_stand_in import StandIn
from histogram_oracle import around
from isolation import alone

import clreduce

REALS = ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]

EDGES = {
    "even": np.linspace(-3, 100, 38),
    "tenths": np.arange(31) / 10,
    "float32": np.linspace(0.1, 0.9, 12, dtype="f4"),
    "integers": np.arange(-130, 300, 7),
    "one bin": np.array([1, 2], "u1"),
    "one point": np.array([2.0, 2.0]),
    "nearly even": np.arange(60) + np.sin(np.arange(60) / 5) * 3,
    "powers": 2.0 ** np.arange(-160, 140, 9),
    "equal": np.array([0, 0, 1, 5, 5, 5, 9, 9]),
    "zeros": np.array([-1, 0.0, -0.0, 1]),
    "ends in -0": np.array([-2, -1, -0.0]),
    "subnormal": np.arange(-3, 9) * 5e-324,
    "infinite": np.array([-np.inf, -np.inf, 0, 1, np.inf, np.inf]),
    "widest": np.array([-1.7e308, -1, 1e300, 1.7e308]),
    "long integers": 2**60 + np.arange(0, 1000, 37),
    "long floats": 2.0**62 + np.arange(20) * 1024,
    "signed ends": np.array([-(2**63), -(2**63) + 1, 0, 2**63 - 1, 2**63 - 1]),
    "unsigned ends": np.array([0, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1], "u8"),
    "beyond integers": np.array([-1e20, -1e19, -(2.0**63), 0.5, 2.0**63, 2.0**64, 1e20]),
    "above integers": np.array([2.0**64, 1e20]),
    "below integers": np.array([-1e20, -1e19]),
    "long doubles": 1 + np.arange(9, dtype=np.longdouble) * np.longdouble(2.0**-54),
}


def hard_weights(dtype, items, rng):
    """Floats of many sizes, or integers whose sums wrap."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, items, dtype)
    if dtype.kind == "b":
        return rng.random(items) < 0.05
    reach = np.finfo(dtype).maxexp // 2
    parts = np.ldexp(rng.standard_normal((2, items)), rng.integers(-reach, reach, (2, items)))
    return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


@pytest.mark.parametrize("dtype", REALS)
def test_each_element_is_compared_exactly_with_the_edges(dtype, isa):
    rng = np.random.default_rng(0)
    for name, edges in EDGES.items():
        a = around(edges, dtype, rng, 43)
        counts, returned = clreduce.histogram(a, edges)
        assert counts.tolist() == histogram_oracle.totals(a, edges).tolist(), name
        assert returned.dtype == edges.dtype and np.array_equal(returned, edges)


@pytest.mark.parametrize("dtype", ["?", *REALS, "c8", "c16", ">f8"])
def test_sums_of_weights_are_exact_and_have_their_dtype(dtype, isa):
    rng, edges = np.random.default_rng(1), EDGES["tenths"]
    a = around(edges, "f4", rng)
    weights = hard_weights(dtype, a.size, rng)
    sums, _ = clreduce.histogram(a, edges, weights=weights)
    oracle.assert_same(sums, histogram_oracle.totals(a, edges, weights))


def test_a_large_weight_swallows_no_other_bin():
    a, weights = np.array([0.5, 2, 20], "f4"), np.array([3e9, 5, 7], "f4")
    oracle.assert_same(clreduce.histogram(a, [0, 1, 10, 100], weights=weights)[0], weights)


def test_a_weight_that_is_not_finite_spoils_only_its_bin():
    a, weights = [0, 1, 1, 2, 3, 9, np.nan], [np.nan, np.inf, -np.inf, np.inf, 1, np.nan, np.nan]
    sums, _ = clreduce.histogram(np.repeat(a, 9), range(5), weights=np.repeat(weights, 9))
    np.testing.assert_equal(sums, [np.nan, np.nan, np.inf, 9])


LAYOUTS = {
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "apart": lambda a: a.ravel()[::3],
    "cropped": lambda a: a[1:, 2:-3],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1),
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "one value": lambda a: np.broadcast_to(a[0, 0], a.shape),
    "sorted": lambda a: np.sort(a, None),
    "0-d": lambda a: a[0, 0, ...],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_in_many_tiles_and_shares(layout, pretend):
    pretend(tile_items=200, share_items=700)
    rng, edges = np.random.default_rng(2), np.linspace(-150, 150, 8)
    for dtype in ("f8", "i2"):
        a = LAYOUTS[layout]((rng.standard_normal((37, 53)) * 99).astype(dtype))
        weights = hard_weights("f4", a.size, rng).reshape(a.shape)
        for each in (None, weights):
            found, _ = clreduce.histogram(a, edges, weights=each)
            oracle.assert_same(found, histogram_oracle.totals(a, edges, each))


@pytest.mark.parametrize("bins", [1, 1000, 300_001])
def test_many_elements_and_bins(bins, isa):
    a = np.random.default_rng(3).standard_normal(400_003, np.float32)
    for data in (a, a.round(1), np.sort(a)):
        counts, edges = clreduce.histogram(data, bins, (-3, 3))
        oracle.assert_same(counts, np.histogram(data, edges)[0])


def test_bins_that_need_several_tables(pretend):
    pretend(max_allocation_bytes=1 << 10)
    a = np.random.default_rng(4).standard_normal(5000)
    counts, edges = clreduce.histogram(a, 333)
    oracle.assert_same(counts, np.histogram(a, edges)[0])


def test_densities_are_rounded_once():
    rng = np.random.default_rng(5)
    for name in ("even", "float32", "nearly even", "powers", "widest", "long integers"):
        edges = EDGES[name]
        a = around(edges, "i8" if edges.dtype.kind == "i" else "f8", rng)
        for weights in (None, hard_weights("f4", a.size, rng), hard_weights("i1", a.size, rng)):
            sums = histogram_oracle.totals(
                a, edges, None if weights is None else weights * np.float64(1)
            )
            found, _ = clreduce.histogram(a, edges, density=True, weights=weights)
            np.testing.assert_array_equal(found, histogram_oracle.density(sums, edges), strict=True)


def test_a_density_beyond_the_floats_is_infinite():
    assert clreduce.histogram([0.0], [0, 5e-324], density=True)[0] == np.inf


@alone
def check_float_modes(path):
    library, rng = ctypes.CDLL(str(path)), np.random.default_rng(9)
    calls = [
        (around(EDGES["subnormal"], "f8", rng), EDGES["subnormal"]),
        (rng.random(999, "f4"), 7),
    ]
    for a, bins in calls:
        expected = clreduce.histogram(a, bins, density=a.dtype == "f4")
        for mode in ("flush_to_zero", "round_up", "round_down"):
            getattr(library, mode)()
            found = clreduce.histogram(a, bins, density=a.dtype == "f4")
            library.restore()
            assert [each.tobytes() for each in found] == [each.tobytes() for each in expected]


def test_the_floating_point_mode_changes_nothing(compile_library):
    check_float_modes(path=compile_library("float_mode.so", "float_mode.c"))


# ---- Devices ----


def test_every_engine_counts_and_sums_alike(engine):
    rng, edges = np.random.default_rng(6), EDGES["nearly even"]
    a = around(edges, "f4", rng, 3001)
    for weights in (None, hard_weights("f4", a.size, rng)):
        found, returned = engine.histogram(a, edges, weights=weights)
        oracle.assert_same(found, histogram_oracle.totals(a, edges, weights))
        oracle.assert_same(returned, edges)
    found, _ = engine.histogram(a, edges, density=True)
    oracle.assert_same(found, clreduce.histogram(a, edges, density=True)[0])


@pytest.mark.parametrize("traversal", ["", "workgroup"])
def test_a_device_finds_the_bins_of_its_own_arrays(traversal, device, monkeypatch):
    monkeypatch.setenv("CLREDUCE_TRAVERSAL", traversal)
    rng = np.random.default_rng(7)
    for dtype in ("f2", "f4", "f8", "u1", "i4", "u4", "i8", "u8"):
        for name, edges in EDGES.items():
            a = around(edges, dtype, rng, 43)
            resident = clreduce.to_device(a, device)
            with clreduce.profile() as runs:
                counts, _ = clreduce.histogram(resident, edges)
            assert counts.tolist() == histogram_oracle.totals(a, edges).tolist(), (dtype, name)
            (run,) = runs
            assert run.device == device and run.kernel.startswith("grouped_")


@pytest.mark.parametrize("fp64", [True, False])
def test_views_weights_and_a_found_range_on_a_device(fp64, device, pretend):
    pretend(tile_items=500, fp64=fp64)
    rng = np.random.default_rng(8)
    a, weights = rng.standard_normal((41, 57)), hard_weights("f4", 41 * 57, rng).reshape(41, 57)
    resident, factors = clreduce.to_device(a, device), clreduce.to_device(weights, device)
    for key in (np.s_[:], np.s_[::-1, 3:], np.s_[:, 5]):
        edges = np.histogram_bin_edges(a[key], 9)
        expected = histogram_oracle.totals(a[key], edges, weights[key])
        for x, w in [(resident, factors), (resident, weights), (a, factors)]:
            sums, returned = clreduce.histogram(x[key], 9, weights=w[key])
            oracle.assert_same(sums, expected)
            oracle.assert_same(returned, edges)


def test_numpy_hands_a_device_array_over(device):
    with clreduce.profile() as runs:
        counts, _ = np.histogram(clreduce.to_device(np.arange(9, dtype="f4"), device), [0, 2, 8])
    assert counts.tolist() == [2, 7] and runs[0].device == device


@alone
def test_results_of_cuda_arrays_are_of_their_library(cuda_stand_in_path, tmp_path):
    StandIn(cuda_stand_in_path, tmp_path)
    a, edges = np.arange(9, dtype="f4"), np.array([0, 2, 8])
    for density in (False, True):
        found = clreduce.histogram(
            cuda_arrays.asarray(a), cuda_arrays.asarray(edges), None, density
        )
        for own, other in zip(found, clreduce.histogram(a, edges, None, density), strict=True):
            oracle.assert_same(own.numpy(), other)
