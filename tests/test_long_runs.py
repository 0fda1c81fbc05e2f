"""The host engine's short cuts through long rows and columns, which one element can spoil."""

import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from engines import HOST
from hard_data import KINDS, rows_of
from oracle import assert_same

ITEMS = 3 * 4096 + 37
PLACES = [*range(70), *range(70, ITEMS - 70, 97), *range(ITEMS - 70, ITEMS)]

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(autouse=True, params=["baseline", "avx2", "avx512"])
def _each_instruction_set(request, pretend):
    pretend(host_isa=request.param)


def with_one(row, element):
    """Copies of `row`, each with `element` in another place."""
    rows = np.tile(row, (len(PLACES), 1))
    rows[range(len(PLACES)), PLACES] = element
    return rows


def both_ways(name, rows):
    """The reduction of each row, which must be that of each column of the transpose."""
    result = getattr(HOST, name)(rows, 1)
    assert_same(getattr(HOST, name)(rows.T.copy(), 0), result, name)
    return result


@pytest.mark.parametrize("exponent", [-30, -60, -90, -149])
def test_a_tiny_term_counts(dtype, exponent):
    """All else cancels, against the other half of the row."""
    tiny = dtype(np.ldexp(1 + np.finfo(dtype).eps, exponent))
    rows = with_one(np.full(ITEMS, 1.5, dtype), tiny)
    rows = np.hstack([rows, np.full((len(rows), ITEMS - 1), -1.5, dtype)])
    assert_same(both_ways("sum", rows), np.full(len(rows), tiny))
    mean = oracle.rounded(Fraction(float(tiny)) / rows.shape[1], dtype)
    assert_same(both_ways("mean", rows), np.full(len(rows), mean, dtype))


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan, -np.nan])
def test_a_term_that_is_not_finite_counts(dtype, special):
    rows = with_one(np.ones(ITEMS, dtype), special)
    for name in ["sum", "min", "max"]:
        wanted = oracle.reduce(name, rows[0])
        assert_same(both_ways(name, rows), np.full(len(rows), wanted), name)


@pytest.mark.parametrize("columns", [2, 3, 9, 1023, 1025, 2049])
@pytest.mark.parametrize("rows", [16, 19, 131, 2_182])
def test_a_hard_element_in_one_band_of_columns(dtype, rows, columns):
    a = np.random.default_rng(0).integers(-99, 99, (rows, columns)).astype(dtype)
    for element in [1, 2.0**-8 + 2.0**-31, 2.0**-100, np.inf]:
        a[rows // 8, -1] = element
        wanted = a.sum(0)  # Small integers add exactly.
        wanted[-1] = oracle.reduce("sum", a[:, -1])
        assert_same(HOST.sum(a, 0), wanted, f"{element}")
        assert_same(HOST.sum(np.stack([a, a[::-1]]), 1), np.stack([wanted, wanted]))


@pytest.mark.parametrize(("name", "sign"), [("min", -1), ("max", 1)])
def test_the_winner_is_found_anywhere(dtype, name, sign):
    least = np.finfo(dtype).smallest_subnormal
    for winner, others in [(3, 2), (-2, -3), (0.0, -0.0), (-0.0, -1), (2 * least, least)]:
        winner, others = dtype(winner) * sign, dtype(others) * sign
        rows = with_one(np.full(ITEMS, others), winner)
        assert_same(getattr(HOST, name)(rows, 1), np.full(len(rows), winner), f"{winner!r}")


@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_in_several_streams(dtype, kind):
    """Repeating a row changes none of these."""
    rows = rows_of(kind, dtype, 6, 270)
    summary = HOST.describe(np.tile(rows, 251), 1)
    for name in ["mean", "var", "std", "min", "max"]:
        wanted = oracle.reduce(name, rows, 1)
        assert_same(getattr(HOST, name)(np.tile(rows, 251), 1), wanted, name)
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


def test_a_variance_tie_of_irregular_elements(dtype):
    rows = np.stack([variance_tie(dtype, seed) for seed in range(20)])
    assert_same(HOST.var(rows, 1), oracle.reduce("var", rows, 1))


def test_an_offset_changes_no_variance(dtype):
    deviations = np.random.default_rng(0).integers(-(2**12), 2**12, 5_000).astype(dtype)
    offsets = np.ldexp(1.2345, np.arange(np.finfo(dtype).nmant + 1)).round().astype(dtype)
    rows = deviations + np.concatenate([offsets, -offsets])[:, None]
    wanted = oracle.reduce("var", deviations, dtype="f8")
    assert_same(HOST.var(rows, 1, "f8"), np.full(len(rows), wanted))


@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_between_ordinary_data(dtype, kind):
    ordinary = rows_of("normal", dtype, 1, 9_000)[0]
    a = np.concatenate([ordinary, rows_of(kind, dtype, 1, 3_000)[0], -ordinary])
    for name in ["sum", "mean", "var", "min", "max"]:
        assert_same(getattr(HOST, name)(a), oracle.reduce(name, a), name)
