"""Inputs that other libraries get wrong."""

import numpy as np
import pytest
from numpy import float16, float32, float64, int64
from oracle import assert_same


def test_a_length_that_no_group_divides(engine):
    assert_same(engine.sum(np.ones(16387, float32)), float32(16387))


def test_rounding_errors_do_not_pile_up(engine):
    assert_same(engine.sum(np.full(2**24, 0.1, float32)), float32(1677721.6))


def test_no_double_rounding(engine):
    assert_same(engine.sum(float32([2**24, 1, 2**-100])), float32(16777218))


def test_the_mean_of_long_columns(engine):
    a = np.full((3_000_000, 2), 287.15, float32)
    assert_same(engine.mean(a, axis=0), float32([287.15, 287.15]))


def test_constant_columns_do_not_vary(engine):
    assert_same(engine.std(np.full((400_000, 3), 1013.25, float32), axis=0), np.zeros(3, float32))


def test_a_long_nanmean(engine):
    a = np.full(5_000_000, 13.7, float32)
    a[::100] = np.nan
    assert_same(engine.nanmean(a), float32(13.7))


def test_no_overflow_on_the_way(engine):
    assert_same(engine.mean(float32([2e38, 2e38])), float32(2e38))
    assert_same(engine.sum(float32([3e38, 3e38, -3e38])), float32(3e38))


def test_no_overflow_in_float16(engine):
    assert_same(engine.var(np.tile(float16([-4, 4]), 3000)), float16(16))


def test_a_long_dot_product(engine):
    a = np.full(8_000_000, 0.3, float32)
    assert_same(engine.vdot(a, a), float32(720000.06))


def test_an_infinity_stays_one(engine):
    assert_same(engine.sum([5, np.inf, 5, 5]), float64(np.inf))


@pytest.mark.parametrize(
    ("a", "total"),
    [
        (np.array([1.5, 2.5, 4], ">f4"), float32(8)),
        (np.arange(12, dtype=float32)[::-1], float32(66)),
        (np.ma.array([4, -9999, 6], mask=[0, 1, 0]), int64(10)),
        (np.full(3, 10**9, "i4"), int64(3_000_000_000)),
    ],
    ids=["big_endian", "reversed", "masked", "int32"],
)
def test_awkward_sums(engine, a, total):
    assert_same(engine.sum(a), total)
