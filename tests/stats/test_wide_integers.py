"""64-bit integers count exactly beside floats, complex numbers and each other, on the host."""

import itertools

import hard_moments
import numpy as np
import oracle
import pytest
from corpus import values
from hard_moments import extreme_integers, ordinary
from moment_calls import (
    CALLS,
    CORRELATION,
    COVARIANCE,
    WEIGHTED,
    WEIGHTED_CORRELATION,
    WEIGHTED_MEAN,
    WEIGHTED_STD,
    WEIGHTED_SUM,
    WEIGHTED_VAR,
    Operands,
)
from moment_ways import check_ways
from oracle import assert_same

import clreduce

OF_SEVERAL = [WEIGHTED_SUM, WEIGHTED_MEAN, COVARIANCE, CORRELATION, *WEIGHTED]
SHAPE = (8, 12)


def operand(dtype, seed):
    if dtype in ("i8", "u8", ">i8"):
        return extreme_integers(dtype[-2:], *SHAPE, seed)[:: -1 if seed % 2 else 1].astype(dtype)
    return values(dtype, SHAPE, seed)


def test_what_a_conversion_would_lose():
    stamps, pair = 17 * 10**17 + np.arange(1000) * 1000, np.array([2**53 + 1, -(2**53)])
    assert clreduce.correlation(stamps, np.arange(1000.0)) == 1
    assert_same(clreduce.mean(pair, weights=[1.0, 1.0]), np.float64(0.5))
    assert_same(clreduce.mean(pair, weights=np.ones(2, "u8")), np.float64(0.5))
    assert_same(clreduce.dot(pair, np.full(2, 1j, "c8")), np.complex128(1j))


def test_an_explicit_dtype_still_converts_first():
    pair = np.array([2**53 + 1, -(2**53)])
    assert_same(clreduce.sum(pair, weights=np.ones(2)), np.float64(1))
    assert_same(clreduce.sum(pair, weights=np.ones(2), dtype="f8"), np.float64(0))


@pytest.mark.parametrize("call", CALLS, ids=str)
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_extreme_integers_in_every_operand(call, dtype):
    check_ways(call, Operands(*(operand(dtype, seed) for seed in (0, 1, 2))))


@pytest.mark.parametrize("call", OF_SEVERAL, ids=str)
def test_every_mixture_of_dtypes(call):
    dtypes = ["i8", "u8", "f4", "f8"] + ["i1", "f2", ">i8"] * (len(call.takes) == 2)
    for mixture in itertools.product(dtypes, repeat=len(call.takes)):
        if any(each.endswith(("i8", "u8")) for each in mixture):
            x, *others = (operand(dtype, seed) for seed, dtype in enumerate(mixture))
            check_ways(call, Operands(x, others[0], others[-1]))


@pytest.mark.parametrize("call", OF_SEVERAL, ids=str)
@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.filterwarnings("ignore:(Mean of empty|Degrees of freedom):RuntimeWarning")
def test_beside_the_whole_range_and_special_values(call, skipna):
    floats = hard_moments.widest("f8")
    for a in floats:
        a[:3, 9] = np.nan, np.inf, -np.inf
    for name, dtype in itertools.product(call.takes, ["i8", "u8"]):
        check_ways(call, floats._replace(**{name: operand(dtype, 0)}), skipna=skipna)


@pytest.mark.parametrize("call", [CORRELATION, WEIGHTED_CORRELATION, WEIGHTED_VAR], ids=str)
def test_ties_of_integers_that_no_double_holds(call):
    x, y, w = hard_moments.ties(call, "f8").each(lambda a: a[: hard_moments.TIES])
    for offset in (np.int64(-(2**62) - 1), np.uint64(2**63 + 2**62 + 1)):
        moved = x.astype("i8").astype(offset.dtype) + offset
        check_ways(call, Operands(moved, y, w), expected=call.expected(Operands(x, y, w), axis=1))


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("call", [WEIGHTED_SUM, WEIGHTED_MEAN, WEIGHTED_STD], ids=str)
def test_as_weights_of_complex_numbers(call, dtype):
    z = values(dtype, SHAPE, nans=0.03)
    for integers, skipna in itertools.product(["i8", "u8"], [False, True]):
        check_ways(call, Operands(z, z, operand(integers, 0)), skipna=skipna)


@pytest.mark.parametrize("integers", ["i8", "u8"])
@pytest.mark.parametrize("other", ["i8", "u8", "i1", "f2", "f4", "f8", "c8", "c16"])
def test_dot_products(integers, other):
    short = operand(integers, 0), operand(other, 1)
    long = ordinary(integers, (2, 700)).x, values(other, (2, 700))
    for pair in (short, long):
        for x, y in itertools.permutations(pair):
            for axis in (0, 1):
                assert_same(clreduce.vecdot(x, y, axis=axis), oracle.vecdot(x, y, axis))
            assert_same(clreduce.vdot(x, y), oracle.vecdot(x, y, None))
            assert_same(clreduce.dot(x[0], y[0]), oracle.vecdot(x[0], y[0], conjugate=False))


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_special_values_in_dot_products_are_as_beside_narrow_integers(dtype):
    others = np.array([[np.inf, 1], [1, np.inf], [np.nan, 1], [-np.inf, np.inf]], dtype)
    for x, y in itertools.permutations([np.array([[3, 0]] * 4), others]):
        narrow = (a.astype("i4") if a.dtype == "i8" else a for a in (x, y))
        assert_same(clreduce.vecdot(x, y), clreduce.vecdot(*narrow))
