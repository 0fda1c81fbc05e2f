"""Every rounded reduction, on data built to defeat a floating-point tier, in every traversal."""

import functools

import numpy as np
import oracle
import pytest
from corpus import run
from hard_data import KINDS, rows_of
from hard_rows import NAMES, SIZES, arrangements, check_rows, expected
from oracle import assert_same


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", KINDS)
def test_hard_data(engine, kind, dtype):
    for name in NAMES:
        check_rows(engine, name, kind, dtype)


@pytest.mark.elements("f2")
@pytest.mark.parametrize("kind", KINDS)
def test_hard_float16_data(engine, kind):
    for name in NAMES:
        check_rows(engine, name, kind, "f2", [(1, 4_102), (70, 22)])


def test_every_float16_is_read_exactly(engine):
    a = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        wanted = np.where(np.isnan(a), np.nan, a.astype(np.float32) + 0)
    assert_same(engine.mean(np.stack([a, a]), 0, np.float32), wanted)


@functools.cache
def products(kind, dtype, size):
    """Second operands that keep the data's ties, and that take products out of range."""
    x = rows_of(kind, dtype, *size)
    info = np.finfo(dtype)
    factors = [np.full_like(x, factor) for factor in (1, info.smallest_normal)]
    return [(y, oracle.vecdot(x, y)) for y in [*factors, np.abs(x), x[:, ::-1]]]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", KINDS)
def test_hard_dot_products(engine, kind, dtype):
    for size in [(1, 5_002), (35, 70), (300, 6)]:
        for y, wanted in products(kind, dtype, size):
            pairs = zip(arrangements(rows_of(kind, dtype, *size)), arrangements(y), strict=True)
            for (a, axis), (b, _) in pairs:
                assert_same(engine.vecdot(a, b, axis=axis).ravel(), wanted, f"{a.shape} {axis}")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", ["near_ties", "few_hard_rows", "variance_ties", "not_finite"])
def test_hard_data_among_nans_and_masked_elements(engine, kind, dtype):
    for size in SIZES[1:]:
        padded = np.insert(rows_of(kind, dtype, *size), np.arange(0, size[1], 3), np.nan, axis=1)
        for name in ["sum", "mean", "var", "std"]:
            wanted = expected("nan" + name, kind, dtype, size)
            for a, axis in arrangements(padded):
                assert_same(run(engine, "nan" + name, a, axis).ravel(), wanted, name)
                assert_same(run(engine, name, a, axis, where=a == a).ravel(), wanted, name)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("real", "imag"),
    [
        ("normal", "near_ties"),
        ("few_hard_rows", "normal"),
        ("variance_ties", "constant"),
        ("squares_underflow", "zeros"),
        ("not_finite", "normal"),
        ("normal", "not_finite"),
    ],
)
def test_hard_complex_data(engine, real, imag, dtype):
    for size in [(1, 2_002), (35, 22)]:
        parts = np.stack([rows_of(real, dtype, *size), rows_of(imag, dtype, *size)], axis=-1)
        rows = parts.view(np.result_type(dtype, 1j))[..., 0]
        for name in ["sum", "mean", "var", "std", "norm2", "nanmean"]:
            wanted = oracle.reduce(name, rows, 1)
            for a, axis in arrangements(rows):
                assert_same(run(engine, name, a, axis).ravel(), wanted, f"{name} {a.shape}")
        wanted = oracle.vecdot(rows, rows[:, ::-1])
        for a, axis in arrangements(rows):
            assert_same(engine.vecdot(a, np.flip(a, axis), axis=axis).ravel(), wanted)


@pytest.mark.parametrize("ddof", [1, 0.1, -2.5, 5.999999999999999, 2.0**-80, -(2.0**70)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_ddof_counts_at_its_exact_value(engine, dtype, ddof):
    for kind in ["normal", "variance_ties", "mean_and_std_ties", "squares_underflow"]:
        for name in ["var", "std"]:
            check_rows(engine, name, kind, dtype, [(300, 6)], ddof=ddof)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("initial", [2.0**-140, -0.5, 3e38, np.inf, np.nan, -0.0])
def test_initial_is_one_more_term(engine, dtype, initial):
    for kind in ["ties", "overflow_edge", "zeros", "not_finite", "few_hard_rows"]:
        check_rows(engine, "sum", kind, dtype, [(1, 4_102), (70, 6)], initial=initial)


@pytest.mark.parametrize(
    ("dtype", "result"), [("f4", "f2"), ("f4", "f8"), ("f8", "f2"), ("f8", "f4")]
)
def test_rounding_once_to_another_type(engine, dtype, result):
    narrow = min(dtype, result)
    for kind in ["near_ties", "mean_and_std_ties", "variance_ties", "overflow_edge", "subnormal"]:
        rows = rows_of(kind, narrow, 100, 22).astype(dtype)
        if narrow != dtype:  # A nudge that rounding through the elements' type would lose.
            rows[rows == 0.25] += np.finfo(dtype).eps
        for name in ["sum", "mean", "var", "std"]:
            wanted = oracle.reduce(name, rows, 1, dtype=result)
            assert_same(run(engine, name, rows, 1, out=np.empty(100, result)), wanted, name)
            if name != "sum":
                assert_same(run(engine, name, rows, 1, dtype=result), wanted, name)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_integers_beyond_a_doubles_reach(dtype, engine):
    rng, info = np.random.default_rng(1), np.iinfo(dtype)
    small = rng.integers(0, 4, (6, 1_002)).astype(dtype)
    bases = np.array([2**53, 2**53 - 2, 2**62 + 511, info.max - 3, info.min, 2**60 + 127], dtype)
    rows = small + bases[:, None]
    rows[4, ::2] = info.max
    for name in ["sum", "mean", "var", "std"]:
        assert_same(run(engine, name, rows, 1), oracle.reduce(name, rows, 1), name)


@pytest.mark.elements("f8")
def test_a_value_that_rounds_to_zero_keeps_its_sign(engine):
    for dtype in (np.float32, np.float64):
        tiny = np.finfo(dtype).smallest_subnormal
        assert_same(engine.mean(np.array([-tiny, 0, 0], dtype)), dtype(-0.0))
        assert_same(engine.dot(np.array([-tiny]), np.array([tiny])), dtype(-0.0))
        assert_same(engine.sum(np.array([-tiny, tiny, -0.0], dtype)), dtype(0.0))
        assert_same(engine.sum(np.array([-0.0], dtype)), dtype(0.0))


@pytest.mark.elements("f8")
def test_infinity_times_zero_is_nan_and_an_overflowing_product_is_not_infinite(engine):
    assert_same(engine.dot([np.inf, 1.0], [0.0, 1.0]), np.float64(np.nan))
    assert_same(engine.dot([np.inf, 1e308], [5e-324, -1e308]), np.float64(np.inf))
    assert_same(engine.dot([1e308, 1e308, 2.0], [1e308, -1e308, 3.0]), np.float64(6))
