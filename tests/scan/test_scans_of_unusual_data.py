"""Huge and tiny values, long integers and fill values stay out of the exact tier."""

import itertools

import numpy as np
import pytest
from engines import HOST, SCAN_ENGINES, use_instruction_set
from scan_oracle import MOVING, check

ROUNDED = MOVING[:4]
LENGTH = 1500
DEVICES = [engine for engine in SCAN_ENGINES if engine.device and engine.device.fp64]


@pytest.fixture(params=["avx2", "avx512", *DEVICES], ids=str)
def scanner(request, pretend):
    if request.param in DEVICES:
        return request.param
    use_instruction_set(request.param, pretend)
    return HOST


def unusual_series():
    rng = np.random.default_rng(0)
    normal, rare = rng.standard_normal(LENGTH), rng.random(LENGTH) < 0.01
    stamps = 1_700_000_000 * 10**9 + np.cumsum(rng.integers(0, 10**9, LENGTH))
    return {
        "huge": normal * 1e307,
        "tiny": normal * 1e-300,
        "small squares": normal * 1e-60,
        "underflowing squares": np.where(rare, np.nan, normal * 1e-160),
        "a rise and a decay": np.ldexp(1 + abs(normal), -abs(np.arange(LENGTH) - 500)),
        "fill values": np.where(rare, np.finfo(float).min, normal),
        "fill values far from zero": np.where(rare, np.finfo(float).max, normal + 1e9),
        "time stamps": stamps,
        "hashes": rng.integers(0, 2**64, LENGTH, np.uint64),
        "signed hashes": rng.integers(-(2**63), 2**63, LENGTH),
        "unsigned fill values": np.where(rare, np.uint64(2**64 - 1), stamps.astype("u8") % 1000),
    }


@pytest.mark.parametrize("kind", unusual_series())
def test_the_fast_tier_proves_unusual_data(scanner, kind):
    a = unusual_series()[kind]
    calls = [*itertools.product(ROUNDED, [7, 45], [1])] + [("nancumsum",)] * (a.dtype == float)
    for name, *arguments in calls:
        record = check(scanner, name, a, *arguments)
        assert record.path != "exact"
        assert record.redone <= LENGTH // 50, (name, arguments)


@pytest.mark.parametrize("kind", unusual_series())
def test_unusual_data_in_pairs_and_in_states_that_merge(scanner, kind, pretend):
    a = unusual_series()[kind]
    check(scanner, "move_std", a, 2)
    pretend(share_items=32)
    for name in ("move_mean", "move_std"):
        check(scanner, name, a, 300, 1)


def test_integers_that_round_to_one_double_are_no_run(scanner):
    a = 2**62 + np.random.default_rng(0).integers(0, 3, 300).repeat(3)
    for window in (2, 3, 40):
        check(scanner, "move_var", a, window)


def test_entries_among_the_subnormals_round_once(scanner):
    units = np.random.default_rng(0).integers(-(2**54), 2**54, LENGTH) >> np.arange(LENGTH) // 30
    for name, window in itertools.product(["move_mean", "move_std"], [2, 3, 4]):
        check(scanner, name, np.ldexp(units.astype(float), -1074), window)
    check(scanner, "move_var", np.ldexp(units.astype(float), -560), 4)


@pytest.mark.parametrize("window", [3, 40, 700])
def test_a_spike_that_has_left_leaves_no_doubt(scanner, window):
    rng = np.random.default_rng(window)
    a = rng.standard_normal(4003)
    a[rng.random(a.size) < 0.05] = np.nan
    a[7 :: 2 * window + 5] = 9.969209968386869e36  # NetCDF's fill value
    for name, series in itertools.product(ROUNDED, [a, a + 1e9]):
        assert check(scanner, name, series, window, 1).redone <= a.size // 100, name


@pytest.mark.parametrize("element", ["i8", "u8"])
def test_long_integers_that_doubles_hold_are_no_run(scanner, element):
    a = (np.random.default_rng(0).integers(1, 4, 300).repeat(3) << 60).astype(element)
    for window in (2, 3, 40):
        check(scanner, "move_var", a, window)
        check(scanner, "move_std", a, window)


@pytest.mark.parametrize("period", [12, 24, 100])
def test_windows_of_whole_periods_cancel_in_the_fast_tier(scanner, period):
    a = np.resize(np.cos(np.arange(period) * (2 * np.pi / period)), LENGTH)
    for name, window in itertools.product(["move_sum", "move_mean"], [period, 5 * period]):
        assert check(scanner, name, a, window).redone == 0
    assert check(scanner, "cumsum", a).redone == 0
