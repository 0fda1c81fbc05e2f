"""Dates and durations: the exact value, rounded once to the unit. These run on the host."""

import itertools

import hard_moments
import numpy as np
import pytest
from engines import HOST
from hard_moments import ordinary
from hypothesis import given, settings
from hypothesis import strategies as st
from moment_calls import (
    EXTREMES,
    IGNORES_EMPTY_SLICES,
    OF_DATES,
    OF_DURATIONS,
    SEM,
    WEIGHTED_MEAN,
    WEIGHTED_STD,
    WEIGHTED_SUM,
    Call,
    Operands,
    calls_of_times,
)
from moment_ways import WAYS, check_ways
from moments_oracle import NAT
from oracle import assert_same

import clreduce

pytestmark = IGNORES_EMPTY_SLICES

SUM, MEAN, STD = Call("sum"), Call("mean"), Call("std")
MOST = 2**63 - 1
each_kind = pytest.mark.parametrize("dtype", ["M8[ns]", "m8[s]"])


def problem(units, w=None, dtype="m8[s]"):
    x = np.array([units], "i8").view(dtype)
    return Operands(x, x, np.array([w or [1.0] * len(units)]))


def check_overflow(call, problems, **options):
    with pytest.raises(OverflowError):
        call.expected(problems, **options)
    for way in WAYS:
        with pytest.raises(OverflowError):
            way(call, HOST, problems, **options)


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[D]", ">M8[us]", "m8[as]", "m8[25s]", ">m8[Y]"])
@pytest.mark.parametrize("skipna", [False, True])
def test_every_statistic_with_and_without_nat(dtype, skipna):
    problems = ordinary(dtype, (9, 10))
    problems.x[1, 0] = problems.x[2, 3::2] = problems.x[3, 1:] = problems.x[4] = "NaT"
    problems.w[5, 2], problems.w[6] = np.nan, 0
    for call in [*calls_of_times(dtype), *EXTREMES[:2]]:
        ways = WAYS[:3] if call in EXTREMES else WAYS  # `where` would need `initial`.
        check_ways(call, problems, ways=ways, skipna=skipna)


@each_kind
@pytest.mark.parametrize("call", EXTREMES, ids=str)
@pytest.mark.parametrize("items", [5, 300])
def test_extremes_and_their_positions(dtype, call, items):
    x = hard_moments.extreme_integers("i8", 9, items).view(dtype)  # -2^63 is NaT.
    x[4:7][np.isnat(x[4:7])], x[5, -1] = 0, "NaT"
    labels = np.arange(items) % 4 * 2  # Every other group is empty.
    for (a, axis), skipna in itertools.product([(x, 1), (x.T.copy(), 0), (x[5], 0)], [False, True]):
        call.check(HOST, Operands(a, a, a), axis=axis, skipna=skipna)
        call.check(HOST, Operands(a, a, a), axis=axis, skipna=skipna, by=labels)


# ---- Rounding ----

BASES = [0, 1, -1, -2, 2**53, 2**53 + 1, 2**62 + 1, MOST - 1, -MOST, -MOST + 1]


@each_kind
@pytest.mark.parametrize("base", BASES)
def test_a_mean_rounds_to_even(dtype, base):
    pair, even = [base, base + 1], base + base % 2
    check_ways(MEAN, problem(pair * 3, dtype=dtype), expected=even)
    check_ways(MEAN, problem(pair * 30 + pair[:1], dtype=dtype), expected=base)
    check_ways(MEAN, problem(pair * 30 + pair[1:], dtype=dtype), expected=base + 1)
    check_ways(WEIGHTED_MEAN, problem(pair, [0.1, 0.1], dtype), expected=even)
    for extra in pair:
        check_ways(
            WEIGHTED_MEAN, problem([*pair, extra], [1e308, 1e308, 5e-324], dtype), expected=extra
        )


@each_kind
@pytest.mark.parametrize(
    "half", [0, 1, 2, 2**26 + 1, 2**53, 2**53 + 1, 2**62 - 1, MOST - 3, MOST - 2]
)
def test_a_deviation_rounds_to_even(dtype, half):
    """That of two values is half their distance, and so is their standard error."""
    low, high, even = -half, half + 1, half + half % 2
    check_ways(STD, problem([low, high] * 3, dtype=dtype), expected=even)
    check_ways(SEM, problem([low, high], dtype=dtype), expected=even)
    check_ways(WEIGHTED_STD, problem([low, high], [0.1, 0.1], dtype), expected=even)
    check_ways(STD, problem([low - 1, low + 1, high, high], dtype=dtype), expected=half + 1)
    check_ways(
        WEIGHTED_STD, problem([low, high, low], [1e308, 1e308, 5e-324], dtype), expected=half
    )
    check_ways(STD, problem([low, high], dtype=dtype), ddof=5e-324, expected=half + 1)
    check_ways(STD, problem([low, high], dtype=dtype), ddof=-5e-324, expected=half)


@pytest.mark.parametrize("half", [0, 1, -1, -2, 2**53 + 1, 2**62 - 1, -(2**62)])
def test_a_weighted_sum_rounds_to_even(half):
    odd = 2 * half + 1
    for nudge, expected in [(0, half + half % 2), (5e-324, half + 1), (-5e-324, half)]:
        check_ways(WEIGHTED_SUM, problem([odd, 1], [0.5, nudge]), expected=expected)


def test_what_other_libraries_get_wrong():
    long = np.timedelta64(400, "D") + np.timedelta64(1, "ns")
    assert_same(clreduce.mean(np.full(300, long)), long)
    assert_same(clreduce.mean(np.full(3, 10**16 + 1, "m8[ns]")), np.timedelta64(10**16 + 1, "ns"))


@each_kind
@pytest.mark.parametrize("skipna", [False, True])
def test_the_ends_of_the_range(dtype, skipna):
    x = hard_moments.extreme_integers("i8").view(dtype)
    weights = [ordinary("f4", x.shape).w, abs(hard_moments.widest("f8").w)]
    weights += [hard_moments.extreme_integers("u8", seed=1)]
    for call, w in itertools.product(OF_DATES, weights):
        check_ways(call, Operands(x, x, w), skipna=skipna)


# ---- Results that are no date or duration ----


def test_too_few_degrees_of_freedom_give_nat():
    for call in (STD, SEM, WEIGHTED_STD):
        check_ways(call, problem([1, 5]), ddof=2, expected=NAT)
        check_ways(call, problem([1, 5], dtype="M8[s]"), ddof=3, expected=NAT)


def test_weights_that_give_nat():
    for call, w in itertools.product([WEIGHTED_MEAN, WEIGHTED_STD], [[1, -1], [1, np.inf]]):
        check_ways(call, problem([1, 5], w), expected=NAT)
    check_ways(WEIGHTED_STD, problem([1, 2, 3], [-1, 4, -1]), expected=NAT)
    check_ways(WEIGHTED_SUM, problem([0, 5], [np.inf, 1]), expected=NAT)
    check_ways(WEIGHTED_SUM, problem([1, 5], [np.inf, -np.inf]), expected=NAT)


@pytest.mark.parametrize("sign", [1, -1])
def test_sums_at_the_end_of_the_range(sign):
    most = sign * MOST
    check_ways(SUM, problem([most] * 5 + [-most] * 4), expected=most)
    check_ways(SUM, problem([most, most, NAT]), expected=NAT)
    check_overflow(SUM, problem([most, sign]))  # Of these, -2^63 would read as NaT.
    check_overflow(SUM, problem([most, most, 2 * sign]))  # which would wrap to 0
    check_overflow(SUM, problem([most, most, NAT]), skipna=True)
    check_overflow(SUM, problem([most]), initial=np.timedelta64(sign, "s"))
    check_ways(SUM, problem([most, sign]), initial=np.timedelta64(-sign, "s"), expected=most)


@pytest.mark.parametrize("sign", [1, -1])
def test_weights_that_lead_out_of_the_range(sign):
    most = sign * MOST
    check_ways(WEIGHTED_SUM, problem([most, sign], [1, np.nextafter(0.5, 0)]), expected=most)
    for weight in (0.5, 1e300, np.inf):
        check_overflow(WEIGHTED_SUM, problem([most, sign], [1, weight]))
    check_ways(WEIGHTED_MEAN, problem([most - sign, most - 2 * sign], [2, -1]), expected=most)
    check_overflow(WEIGHTED_MEAN, problem([most, most - sign], [2, -1], "M8[s]"))
    check_overflow(WEIGHTED_MEAN, problem([0, 1, 2 * sign], [1e300, -1e300, 1e-300], "M8[s]"))


@each_kind
def test_deviations_at_the_end_of_the_range(dtype):
    ends = problem([-MOST, MOST], dtype=dtype)
    for call in (STD, SEM, WEIGHTED_STD):
        check_ways(call, ends, expected=MOST)
        check_overflow(call, ends, ddof=1.5)


def test_one_overflow_among_many_results_leaves_out_untouched():
    x = np.ones((3, 5_000), "m8[s]")
    x[:, 4_321] = MOST
    for by, out in [(None, np.zeros(5_000, "m8[s]")), ([0, 1, 1], np.zeros((2, 5_000), "m8[s]"))]:
        with pytest.raises(OverflowError):
            clreduce.sum(x, 0, out=out, by=by)
        assert not out.view("i8").any()


@settings(max_examples=200)
@given(st.sampled_from(OF_DURATIONS), st.integers(0, 2**32))
def test_any_call_matches_the_oracle(call, seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.choice([1, 2, 9]), rng.choice([1, 2, 5, 70])])
    units = rng.integers(-MOST, MOST, shape) >> rng.choice([0, 3, 20, 61])
    x = np.where(rng.random(shape) < rng.choice([0, 0.1]), NAT, units).view("m8[ms]")
    w = rng.uniform(rng.choice([-2, 0]), 4, shape).astype(rng.choice(["f4", "f8", "i8"]))
    options = {"axis": 0, "skipna": rng.random() < 0.5, "where": rng.random(shape) < 0.9}
    if rng.random() < 0.5:
        options["by"] = rng.integers(0, 3, shape[0])
    try:
        call.expected(Operands(x, x, w), **options)
    except OverflowError:
        with pytest.raises(OverflowError):
            call.result(HOST, Operands(x, x, w), **options)
    else:
        call.check(HOST, Operands(x, x, w), **options)
