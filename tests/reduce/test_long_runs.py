"""A CPU's short cuts through long rows and columns, which one element can spoil."""

import functools
import itertools
import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from hard_data import KINDS, rows_of
from oracle import assert_same

ITEMS = 3 * 4096 + 37
PLACES = [*range(70), *range(70, ITEMS - 70, 97), *range(ITEMS - 70, ITEMS)]

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def with_one(row, element):
    """Copies of `row`, each with `element` in another place."""
    rows = np.tile(row, (len(PLACES), 1))
    rows[range(len(PLACES)), PLACES] = element
    return rows


def both_ways(cpu_engine, name, rows):
    """The reduction of each row, which must be that of each column of the transpose."""
    result = getattr(cpu_engine, name)(rows, 1)
    assert_same(getattr(cpu_engine, name)(rows.T.copy(), 0), result, name)
    return result


@pytest.mark.parametrize("exponent", [-30, -60, -90, -149])
def test_a_tiny_term_counts(cpu_engine, dtype, exponent):
    """All else cancels, against the other half of the row."""
    tiny = dtype(np.ldexp(1 + np.finfo(dtype).eps, exponent))
    rows = with_one(np.full(ITEMS, 1.5, dtype), tiny)
    rows = np.hstack([rows, np.full((len(rows), ITEMS - 1), -1.5, dtype)])
    assert_same(both_ways(cpu_engine, "sum", rows), np.full(len(rows), tiny))
    mean = oracle.rounded(Fraction(float(tiny)) / rows.shape[1], dtype)
    assert_same(both_ways(cpu_engine, "mean", rows), np.full(len(rows), mean, dtype))


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan, -np.nan])
def test_a_term_that_is_not_finite_counts(cpu_engine, dtype, special):
    rows = with_one(np.ones(ITEMS, dtype), special)
    for name in ["sum", "min", "max"]:
        wanted = oracle.reduce(name, rows[0])
        assert_same(both_ways(cpu_engine, name, rows), np.full(len(rows), wanted), name)


@pytest.mark.parametrize("columns", [2, 3, 9, 1023, 1025, 2049])
@pytest.mark.parametrize("rows", [16, 19, 131, 2_182])
def test_a_hard_element_in_one_band_of_columns(cpu_engine, dtype, rows, columns):
    a = np.random.default_rng(0).integers(-99, 99, (rows, columns)).astype(dtype)
    for element in [1, 2.0**-8 + 2.0**-31, 2.0**-100, np.inf]:
        a[rows // 8, -1] = element
        wanted = a.sum(0)  # Small integers add exactly.
        wanted[-1] = oracle.reduce("sum", a[:, -1])
        assert_same(cpu_engine.sum(a, 0), wanted, f"{element}")
        assert_same(cpu_engine.sum(np.stack([a, a[::-1]]), 1), np.stack([wanted, wanted]))


@pytest.mark.parametrize(("name", "sign"), [("min", -1), ("max", 1)])
def test_the_winner_is_found_anywhere(cpu_engine, dtype, name, sign):
    least = np.finfo(dtype).smallest_subnormal
    for winner, others in [(3, 2), (-2, -3), (0.0, -0.0), (-0.0, -1), (2 * least, least)]:
        winner, others = dtype(winner) * sign, dtype(others) * sign
        rows = with_one(np.full(ITEMS, others), winner)
        assert_same(getattr(cpu_engine, name)(rows, 1), np.full(len(rows), winner), f"{winner!r}")


@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_in_several_streams(cpu_engine, dtype, kind):
    """Repeating a row changes none of these."""
    rows = rows_of(kind, dtype, 6, 270)
    summary = cpu_engine.describe(np.tile(rows, 251), 1)
    for name in ["mean", "var", "std", "min", "max"]:
        wanted = oracle.reduce(name, rows, 1)
        assert_same(getattr(cpu_engine, name)(np.tile(rows, 251), 1), wanted, name)
        assert_same(getattr(summary, name), wanted, name)


def variance_tie(dtype, seed):
    """Irregular elements whose variance lies halfway between two floats. A few outliers keep the
    short cut from taking the mean off, so the squares cancel and show any error in their sum."""
    rng, bits = np.random.default_rng(seed), np.finfo(dtype).nmant + 1
    deviations = [1 << (bits - 2)] * 8 + rng.integers(0, 1 << (bits - 10), 1000).tolist()
    squares = sum(x * x for x in deviations)
    half_place = 1 << (squares.bit_length() - bits - 1)
    lacking = ((squares // half_place + 1) | 1) * half_place - squares
    while len(deviations) < 1024:
        deviations.append(math.isqrt(lacking))
        lacking -= deviations[-1] ** 2
    assert lacking == 0
    return (np.outer([1, -1], deviations).ravel() + (3 << (bits - 2))).astype(dtype)


def test_a_variance_tie_of_irregular_elements(cpu_engine, dtype):
    rows = np.stack([variance_tie(dtype, seed) for seed in range(20)])
    assert_same(cpu_engine.var(rows, 1), oracle.reduce("var", rows, 1))


def test_an_offset_changes_no_variance(cpu_engine, dtype):
    deviations = np.random.default_rng(0).integers(-(2**12), 2**12, 5_000).astype(dtype)
    offsets = np.ldexp(1.2345, np.arange(np.finfo(dtype).nmant + 1)).round().astype(dtype)
    rows = deviations + np.concatenate([offsets, -offsets])[:, None]
    wanted = oracle.reduce("var", deviations, dtype="f8")
    assert_same(cpu_engine.var(rows, 1, "f8"), np.full(len(rows), wanted))


@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_between_ordinary_data(cpu_engine, dtype, kind):
    ordinary = rows_of("normal", dtype, 1, 9_000)[0]
    a = np.concatenate([ordinary, rows_of(kind, dtype, 1, 3_000)[0], -ordinary])
    for name in ["sum", "mean", "var", "min", "max"]:
        assert_same(getattr(cpu_engine, name)(a), oracle.reduce(name, a), name)


def as_floats(value, dtype):
    """Eight floats whose sum is exactly this Fraction."""
    parts = []
    for _ in range(8):
        parts.append(oracle.rounded(value, dtype))
        value -= Fraction(parts[-1])
    assert value == 0
    return parts


# How the size of the products changes along a row, which the short cut has to follow.
PROFILES = {
    "level": lambda at: np.zeros_like(at),
    "rising": lambda at: at * 40 // len(at) - 20,
    "falling": lambda at: 20 - at * 40 // len(at),
    "one spike": lambda at: 20 * (at == 3_000),
    "scattered": lambda at: at * 37 % 61 - 30,
    "steps": lambda at: at // 2_048 * 5,
}


@functools.cache
def products_near_ties(dtype, profile):
    """Irregular products that add up to a tie, or to very nearly one, and the rounded sums."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    x, y = rng.uniform(1, 2, (2, 8_192)) * rng.choice([-1, 1], (2, 8_192))
    x, y = np.ldexp(x, PROFILES[profile](np.arange(x.size))).astype(dtype), y.astype(dtype)
    total = sum(Fraction(a) * Fraction(b) for a, b in zip(x.tolist(), y.tolist(), strict=True))
    nearest = dtype(oracle.rounded(total, dtype))
    rows = []
    for ulps, nudge in itertools.product([1, -1], [0, *range(-70, -10, 6)]):
        half_ulp = Fraction(float(np.spacing(nearest))) / 2
        for sign in [1, -1]:
            goal = Fraction(float(nearest)) + half_ulp * (
                ulps + sign * bool(nudge) * 2 ** Fraction(nudge)
            )
            rows.append([*x, *as_floats(goal - total, info.dtype)])
    x, y = np.array(rows, dtype), np.append(y, np.ones(8, dtype))
    return x, y, oracle.vecdot(x, y)


@pytest.mark.parametrize("profile", PROFILES)
def test_irregular_products_near_a_tie(cpu_engine, dtype, profile):
    x, y, wanted = products_near_ties(dtype, profile)
    assert_same(cpu_engine.vecdot(x, y), wanted)
    assert_same(cpu_engine.vecdot(-y, x), -wanted)


def test_a_product_that_underflows_breaks_a_tie(cpu_engine, dtype):
    tiny, beyond = np.finfo(dtype).smallest_subnormal, dtype(2 / np.finfo(dtype).eps)
    x = np.hstack([with_one(np.zeros(ITEMS, dtype), tiny), np.full((len(PLACES), 2), [beyond, 1])])
    x = x.astype(dtype)
    y = np.where(x > tiny, dtype(1), x)
    assert_same(cpu_engine.vecdot(x, y), np.full(len(x), beyond + 2))
    assert_same(cpu_engine.vecdot(x, np.where(x > tiny, y, -y)), np.full(len(x), beyond))


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan])
def test_a_product_that_is_not_finite_counts(cpu_engine, dtype, special):
    rows = with_one(np.full(ITEMS, 0.1, dtype), special)
    assert_same(
        cpu_engine.vecdot(rows, -rows[0, 1:2].repeat(ITEMS)),
        np.full(len(rows), oracle.vecdot(rows[0], -np.ones_like(rows[0]))),
    )
    assert_same(cpu_engine.vector_norm(rows, axis=1), np.full(len(rows), abs(special), dtype))


def norm_tie(dtype, seed, excess):
    """Irregular elements whose squares add up to those of a tie, and to `excess` more."""
    rng, bits = np.random.default_rng(seed), np.finfo(dtype).nmant + 1
    elements = (
        rng.integers(0, 1 << (bits - 1), 4_096) >> rng.integers(0, 3, 4).repeat(1_024)
    ).tolist()
    squares = sum(x * x for x in elements)
    half_place = 1 << (math.isqrt(squares).bit_length() - bits - 1)
    lacking = (((math.isqrt(squares) // half_place + 2) | 1) * half_place) ** 2 + excess - squares
    while len(elements) < 4_096 + 16:
        elements.append(math.isqrt(lacking))
        lacking -= elements[-1] ** 2
    assert lacking == 0
    return np.array(elements, dtype)


def test_a_norm_of_irregular_elements_near_a_tie(cpu_engine, dtype):
    rows = np.stack([norm_tie(dtype, *pair) for pair in itertools.product(range(6), [-1, 0, 1])])
    assert_same(cpu_engine.vector_norm(rows, axis=1), oracle.reduce("norm2", rows, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_hard_products_in_several_streams(cpu_engine, dtype, kind):
    """Repeating the rows 256 times is as good as scaling one operand."""
    x, y = rows_of(kind, dtype, 4, 270), rows_of("normal", dtype, 4, 270) / 256
    wanted = oracle.vecdot(x, y * 256)
    assert_same(cpu_engine.vecdot(np.tile(x, 256), np.tile(y, 256)), wanted)
