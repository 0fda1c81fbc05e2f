"""Standard errors, skewness, kurtosis, and weighted variances and pairs give the oracle's bits.

These run on the host, each problem by all of its ways. tests/grouped has the devices.
"""

import itertools

import hard_moments
import numpy as np
import pytest
from corpus import DTYPES, values
from engines import HOST
from hard_moments import ordinary
from hypothesis import given, settings
from hypothesis import strategies as st
from moment_calls import (
    CALLS,
    CALLS_BY_SUMS,
    CORRELATION,
    COVARIANCE,
    IGNORES_EMPTY_SLICES,
    KURTOSIS,
    SEM,
    SHAPES,
    SKEW,
    WEIGHTED,
    WEIGHTED_CORRELATION,
    WEIGHTED_COVARIANCE,
    WEIGHTED_STD,
    WEIGHTED_VAR,
    Operands,
)
from moment_ways import check_ways
from oracle import assert_same

import clreduce

pytestmark = IGNORES_EMPTY_SLICES

each_call = pytest.mark.parametrize("call", CALLS, ids=str)
each_float = pytest.mark.parametrize("dtype", ["f4", "f8"])


def problem(x, y=None, w=None, dtype="f8"):
    return Operands(x, y or x, w or [1] * len(x)).each(lambda a: np.array([a], dtype))


# ---- Rounding ----


@each_call
@each_float
def test_ties(call, dtype):
    check_ways(call, hard_moments.ties(call, dtype))


@pytest.mark.parametrize("call", CALLS_BY_SUMS, ids=str)
def test_ties_of_float16(call):
    check_ways(call, hard_moments.ties(call, "f2"))


@each_call
@each_float
def test_hard_data(call, dtype):
    for problems in hard_moments.of_kinds(dtype, 4, 6):
        check_ways(call, problems)


@each_call
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_whole_range_in_every_operand(call, dtype):
    check_ways(call, hard_moments.widest(dtype))


@pytest.mark.parametrize("call", [SEM, WEIGHTED_STD, WEIGHTED_COVARIANCE], ids=str)
@pytest.mark.parametrize("ddof", [0, 2, 0.5, 1 / 3, -2.25, 5e-324, -1e300, 12, 1e300])
def test_any_ddof(call, ddof):
    for problems in (ordinary("f4", (8, 12)), ordinary("f8", (8, 12)), hard_moments.widest("f8")):
        check_ways(call, problems, ddof=ddof)


@pytest.mark.parametrize("call", CALLS_BY_SUMS, ids=str)
@each_float
def test_powers_near_the_ends_of_the_range(call, dtype):
    """Around the scales at which first to fourth powers overflow or underflow."""
    info, problems = np.finfo(dtype), ordinary(dtype, (3, 6))
    for end, power in itertools.product([info.minexp - info.nmant, info.maxexp - 4], [1, 2, 3, 4]):
        scale = end // power + np.array([[0], [-2], [-info.nmant // 2]]) * np.sign(end)
        x, y, w = problems.each(lambda a, scale=scale: np.ldexp(a, scale))
        check_ways(call, Operands(x, y, problems.w))
        if "w" in call.takes:
            check_ways(call, Operands(x, y, w))
            check_ways(call, problems._replace(w=w))


@each_call
@each_float
def test_far_from_zero(call, dtype):
    x, y, w = ordinary(dtype, (8, 10))
    offsets = np.ldexp(np.array(1.1, dtype), np.linspace(4, np.finfo(dtype).nmant, 8, dtype=int))
    check_ways(call, Operands(x + offsets[:, None], y - offsets[::-1, None], w))


# ---- Results that are known without the oracle ----


@each_call
@each_float
def test_constants_have_no_spread_and_no_shape(call, dtype):
    info, (_, y, w) = np.finfo(dtype), ordinary(dtype, (8, 7))
    constants = [0, -0.0, 0.1, 1e9 + 0.1, -3, info.max, info.smallest_subnormal, info.tiny]
    x = np.repeat(np.array(constants, dtype)[:, None], 7, 1)
    is_ratio = call.name in ("skew", "kurtosis", "correlation")
    check_ways(call, Operands(x, y, w), expected=np.nan if is_ratio else 0.0)


@each_float
@pytest.mark.parametrize("centre", [0, -1000])
def test_symmetric_data_gives_a_positive_zero(dtype, centre):
    half, y, w = ordinary(dtype, (8, 5)).each(lambda a: np.round(a * 1024) / 1024)
    problems = Operands(np.hstack([half, -half]) + centre, np.tile(y, 2), np.tile(w, 2))
    pairs = [COVARIANCE, CORRELATION, WEIGHTED_COVARIANCE, WEIGHTED_CORRELATION]
    for call in [*SHAPES[:2], *pairs]:
        check_ways(call, problems, expected=0.0)
    # A third of the elements lie at one distance from the rest, so the fourth moment is 3.
    problems = problems._replace(x=half[:, :1] * np.array([1, -1, *[0] * 4], dtype) + centre)
    check_ways(KURTOSIS, Operands(*[problems.x] * 3), expected=0.0)


@each_float
def test_a_line_has_a_weighted_correlation_of_one(dtype):
    x, _, w = ordinary(dtype, (8, 9))
    check_ways(WEIGHTED_CORRELATION, Operands(x, x * 4, w), expected=1)
    check_ways(WEIGHTED_CORRELATION, Operands(x, -x, w), expected=-1)


def test_what_other_libraries_get_wrong():
    assert clreduce.kurtosis([0, 0, 0, 0, 3e-6, 0], bias=False) == 6
    assert clreduce.var([1e9 + 0.1] * 7, weights=[0.1, 0.7, 3, 1e-3, 2.2, 5, 0.3]) == 0


@pytest.mark.parametrize("items", [1, 2, 3, 4])
def test_too_few_elements(items):
    problems = problem([1, 2, 4, 9][:items])
    for call in [SEM, *SHAPES]:
        least = {"skew": 3, "kurtosis": 4}[call.name] if ("bias", False) in call.options else 2
        check_ways(call, problems)
        assert np.isnan(call.result(HOST, problems)) == (items < least), call
    check_ways(SEM, problems, ddof=4, expected=np.inf if items > 1 else np.nan)
    check_ways(SEM, problems, ddof=4, skipna=True, expected=np.nan)


# ---- Weights ----


@pytest.mark.parametrize("call", WEIGHTED, ids=str)
@each_float
def test_whole_weights_count_as_repeats(call, dtype):
    x, y, _ = ordinary(dtype, (8, 9))
    counts = np.array([3, 0, 1, 5, 0, 2, 1, 1, 7], "u1")
    x[:, 1] = np.finfo(dtype).max  # which has no weight
    repeated = Operands(x, y, x).each(lambda a: np.repeat(a, counts, 1))
    unweighted = call._replace(takes=call.takes[:-1]).result(HOST, repeated, axis=1)
    check_ways(call, Operands(x, y, np.broadcast_to(counts, x.shape)), expected=unweighted)


@pytest.mark.parametrize(
    ("w", "ddof", "variance"),
    [
        ([0, 0, 0], 0, np.nan),
        ([0, 0, 0], -1, np.nan),
        ([1, 1, -2], -1, np.nan),  # There is no mean.
        ([2.0**100, 2.0**-100, -(2.0**100)], 0, -(2.0**402)),
        ([0.25, 0.5, 0.25], 0.5, 1),
        ([0.25, 0.5, 0.25], 1, np.nan),  # Weights never give an infinity for want of freedom.
        ([0.25, 0.5, 0.25], 2, np.nan),
        ([0, 5, 0], 0, 0),
        ([-1, 4, -1], 0, -1),
        ([-1, -2, -1], 0, np.nan),
        ([-1, -2, -1], -5, -2),
        ([1, -4, 1], -4, 1),
    ],
)
def test_zero_and_negative_weights(w, ddof, variance):
    problems = problem([1, 2, 3], w=w)
    check_ways(WEIGHTED_VAR, problems, ddof=ddof, expected=variance)
    check_ways(WEIGHTED_COVARIANCE, problems, ddof=ddof, expected=variance)
    check_ways(
        WEIGHTED_STD, problems, ddof=ddof, expected=variance**0.5 if variance >= 0 else np.nan
    )


def test_a_negative_variance_that_rounds_to_zero_has_no_root():
    problems = problem([-1e-200, 0, 1e-200], w=[-1, 4, -1])
    check_ways(WEIGHTED_VAR, problems, expected=-0.0)
    check_ways(WEIGHTED_STD, problems, expected=np.nan)


@pytest.mark.parametrize(
    ("x", "y", "w", "expected"),
    [
        ([-2, 2, -1, 1], [-2, 2, 1, -1], [1, 1, -3, -3], np.nan),  # Only the total is negative.
        ([0, -1, 1], [0, 1, -1], [4, -1, -1], np.nan),  # Both spreads are.
        ([0, 0, -1, 1], [-3, 3, 1, -1], [2, 2, -1, -1], np.nan),  # One is.
        ([-1, 1, -2, 2], [-1, 1, 0, 0], [4, 4, -1, -1], np.nan),  # One is zero.
        ([-2, 2, -1, 1], [-2, 2, 1, -1], [1, 1, -0.8, -0.8], 1.5),
    ],
)
def test_correlations_with_negative_weights(x, y, w, expected):
    check_ways(WEIGHTED_CORRELATION, problem(x, y, w), expected=expected)
    check_ways(WEIGHTED_CORRELATION, problem(y, x, w), expected=expected)


@pytest.mark.parametrize("call", WEIGHTED, ids=str)
@each_float
def test_weights_of_either_sign(call, dtype):
    x, y, w = ordinary(dtype, (24, 6))
    check_ways(call, Operands(x, y, w - 1))
    check_ways(call, Operands(x, y, np.round(w * 2 - 2)))


# ---- Special values and dtypes ----


@each_call
@each_float
@pytest.mark.parametrize("skipna", [False, True])
def test_special_values_in_each_operand(call, dtype, skipna):
    """Also where the weight is zero, and where a NaN beside them has the pair skipped."""
    specials = [np.nan, np.inf, -np.inf, 0]
    problems = ordinary(dtype, (len(specials) ** 3, 7))
    for row, triple in enumerate(itertools.product(specials, repeat=3)):
        for a, special in zip(problems, triple, strict=True):
            a[row, row % 7] = special
    problems.x[0] = np.nan
    check_ways(call, problems, skipna=skipna)


@pytest.mark.parametrize("dtype", [*DTYPES, ">f4", ">c16"])
def test_every_dtype(dtype):
    shape, is_complex = (8, 9), np.dtype(dtype).kind == "c"
    x = values(dtype, shape, nans=0.05)
    for other in ("?", "f4", x.real.dtype):
        problems = Operands(x, values(other, shape, 1), abs(values(other, shape, 2, nans=0.05)))
        calls = [SEM, SKEW, KURTOSIS] if other == "?" else []
        for call, skipna in itertools.product([*calls, *WEIGHTED], [False, True]):
            if not is_complex or call.name in ("sem", "var", "std"):
                check_ways(call, problems, skipna=skipna)


@each_float
def test_complex_elements_of_hard_data(dtype):
    for x, y, w in [*hard_moments.of_kinds(dtype, 2, 6), hard_moments.widest(dtype)]:
        z = np.stack([x, y], -1).view(np.result_type(x, 1j))[..., 0]
        for call in (SEM, WEIGHTED_VAR):
            check_ways(call, Operands(z, y, w))


# ---- Anything ----


def any_elements(rng, dtype, shape):
    """Any bits at all, or a few such numbers repeated, or ordinary ones."""
    bits = np.frombuffer(rng.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype)
    choices = [bits, rng.choice(bits[:3], bits.size), abs(values(dtype, bits.shape, rng, 0.02))]
    return choices[rng.integers(3)].reshape(shape)


@settings(max_examples=300)
@given(st.sampled_from(CALLS), st.integers(0, 2**32))
def test_any_call_matches_the_oracle(call, seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.choice([1, 2, 9]), rng.choice([1, 3, 5, 60]), rng.choice([1, 2])])
    dtypes = rng.choice(["f2", "f4", "f4", "f8", "f8", "i1", "u4", "i8", "u8"], 3)
    operands = Operands(*(any_elements(rng, dtype, shape) for dtype in dtypes))
    axis = [None, 0, 1, 2, (0, 2)][rng.integers(5)]
    options = {"axis": axis, "skipna": rng.random() < 0.5}
    if rng.random() < 0.4:
        options["where"] = rng.random(shape) < 0.8
    if rng.random() < 0.5:
        options["by"] = rng.integers(0, 3, shape if axis is None else shape[np.ravel(axis)])
    if call.name in ("var", "std", "sem", "covariance"):
        options["ddof"] = [0, 1, 0.3][rng.integers(3)]
    assert_same(call.result(HOST, operands, **options), call.expected(operands, **options))
