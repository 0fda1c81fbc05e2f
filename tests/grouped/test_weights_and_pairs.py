"""Weighted sums and means, `average`, `covariance` and `correlation`."""

import itertools

import hard_data
import numpy as np
import pytest
from engines import HOST, use_instruction_set
from grouped_data import random_bits, random_labels
from grouped_oracle import by_groups, of_pairs, weighted
from oracle import assert_same

import clreduce

WEIGHTED = ["sum", "nansum", "mean", "nanmean"]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hard_data(engine, dtype):
    for kind, other in zip(hard_data.KINDS, [*hard_data.KINDS][::-1], strict=True):
        x = hard_data.rows_of(kind, dtype, 3, 20)
        for y in (x[::-1], hard_data.rows_of(other, dtype, 3, 20)):
            assert_same(engine.mean(x, 1, weights=y), weighted("mean", x, y, 1), kind)
            for name in ("covariance", "correlation"):
                assert_same(getattr(engine, name)(x, y, 1), of_pairs(name, x, y, 1), kind)
        assert_same(engine.covariance(x, x, 1), clreduce.var(x, 1, ddof=1), kind)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("reach", [0, 23, 24, 25, 26])
def test_long_rows_at_the_reach_of_the_short_cut(engine, dtype, reach):
    """Every bit is set, of the largest elements and of those 2^reach times smaller."""
    rng, ones = np.random.default_rng(reach), 2 - np.finfo(dtype).eps
    x, y = (ones * rng.choice([1, -1, 2.0**-reach, 0], (2, 600)).astype(dtype) for _ in "xy")
    x[1], y[1] = ones, -ones
    x[:, 7] = np.nan
    for a, b, axis in [(x, y, 1), (x[0], y[0], 0), (x[1], y[1], 0)]:
        assert_same(engine.nanmean(a, axis, weights=b), weighted("nanmean", a, b, axis))
        for name in ("covariance", "correlation"):
            result = getattr(engine, name)(a, b, axis, skipna=True)
            assert_same(result, of_pairs(name, a, b, axis, skipna=True))
    # The large products cancel, so that every bit of the small ones shows.
    a, b = np.tile(x[0, 8:200], 2), np.append(y[0, 8:200], -y[0, 8:200])
    a[-1] = b[-1] = ones * 2.0**-reach
    a[191] = 0
    assert_same(engine.nansum(a, weights=b), weighted("nansum", a, b))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rising_elements_in_columns(opencl_engine, dtype, pretend):
    """A GPU's work-items have to raise their tops again and again."""
    pretend(tile_items=2000)
    scales = 2.0 ** (np.arange(300) // 4)[:, None]
    x, y = (np.nan_to_num(random_bits(dtype, (300, 11), k)) * scales.astype(dtype) for k in (0, 1))
    for a, b, axis in [(x, y, 0), (x.T.copy(), y[::-1].T.copy(), 1)]:
        result = opencl_engine.correlation(a, b, axis, where=a > -9)
        assert_same(result, of_pairs("correlation", a, b, axis, where=a > -9))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_columns_of_hard_data(dtype):
    for kind in hard_data.KINDS:
        pair = hard_data.rows_of(kind, dtype, 2, 300).T
        x, keep = np.tile(pair, 9), np.arange(300)[:, None] % 7 > 0
        expected = of_pairs("covariance", pair, pair[::-1], 0, where=keep)
        assert_same(HOST.covariance(x, x[::-1], 0, where=keep), np.tile(expected, 9))


@pytest.mark.parametrize(
    ("dtype", "other"),
    [
        ("f4", "f4"),
        ("f2", "f8"),
        ("u1", "u1"),
        ("i8", "i8"),
        ("u8", "u4"),
        ("i4", "f4"),
        ("?", "?"),
        ("c8", "f4"),
    ],
)
def test_dtypes_and_axes(dtype, other):
    a, labels = random_bits(dtype, (30, 9)), random_labels(30, 3)
    everywhere, by_row = random_bits(other, (30, 9), 2), random_bits(other, (30, 1), 3)
    where = random_bits("?", (30, 1), 4) | (np.arange(9) > 1)
    for name, w in itertools.product(WEIGHTED, [everywhere, by_row]):
        function = getattr(HOST, name)
        for axis in (None, 0, 1):
            assert_same(function(a, axis, weights=w), weighted(name, a, w, axis), name)
        result = function(a, 0, weights=w, by=labels, where=where)
        assert_same(result, by_groups(name, a, labels, 0, weights=w, where=where), name)
        if dtype != "c8":
            options = {"skipna": name.startswith("nan"), "where": where}
            pair = "covariance" if name.endswith("sum") else "correlation"
            result = getattr(HOST, pair)(w, a, 0, **options)
            assert_same(result, of_pairs(pair, w, a, 0, **options), pair)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("outlier", [9.97e36, 1e-40, np.inf, np.nan])
def test_outliers_leave_the_rest_to_the_short_cut(dtype, outlier, pretend):
    use_instruction_set("avx2", pretend)
    x, y = (np.nan_to_num(random_bits(dtype, (400,), seed)) for seed in (0, 1))
    x[1::10], x[2::10], y[5::10] = outlier, -outlier, 1e-30
    y[2::10] = y[1::10]  # so that the outliers cancel, and hide nothing
    for options in ({}, {"by": np.zeros(400, int)}):  # Without labels, balls may prove it.
        with clreduce.profile() as runs:
            assert_same(HOST.mean(x, weights=y, **options), weighted("mean", x, y, **options))
            assert_same(HOST.covariance(y, x, **options), of_pairs("covariance", y, x, **options))
    assert [run.path for run in runs] == ["short cut"] * 2


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_special_value_spoils_only_what_it_must(special, pretend):
    """Every run after the first of its row is too wide for the short cut, unless it is skipped."""
    use_instruction_set("avx2", pretend)
    x, y = np.ldexp(1.5, np.random.default_rng(0).integers(-300, 300, (2, 2, 3000)))
    x[0, 0] = special
    with clreduce.profile() as runs:
        for name in ("covariance", "correlation"):
            assert_same(getattr(HOST, name)(x, y, 1), of_pairs(name, x, y, 1))
        assert_same(HOST.covariance(x[1], y[1]), of_pairs("covariance", x[1], y[1]))
    assert [run.path for run in runs] == ["short cut", "short cut", "exact"]
    mean, weights = clreduce.average(x, 1, y, returned=True)
    assert_same(mean, weighted("mean", x, y, 1))
    assert_same(weights, clreduce.sum(y, 1))
    x[0, -1], labels = -np.inf, np.repeat([0, 1], 3000)
    for name in ("sum", "var", "nanmean"):
        result = getattr(HOST, name)(x.ravel(), by=labels)
        assert_same(result, by_groups(name, x.ravel(), labels, 0))


def test_average_takes_a_list_of_axes():
    assert clreduce.average(np.arange(6.0).reshape(2, 3), [0, 1]) == 2.5


def test_a_nan_with_every_bit_set():
    a = np.full(100, -1).view("f8")
    assert np.isnan(clreduce.mean(a, weights=1.0))


def test_on_a_device(device):
    a, w = random_bits("c8", (40, 9)), random_bits("f4", (9,), 2)
    labels, resident = random_labels(40, 3), clreduce.to_device(a, device)
    result = clreduce.nanmean(resident, 0, weights=w, by=labels)
    assert_same(result, by_groups("nanmean", a, labels, 0, weights=w))
    result = clreduce.correlation(a.real, clreduce.to_device(w, device), 1, skipna=True)
    assert_same(result, of_pairs("correlation", a.real, w, 1, skipna=True))


def test_other_arguments():
    a, w = np.array([[2.0**24, 1, 2.0**-100]]), [1, 1, 1]
    assert_same(clreduce.sum(a, 1, weights=w, out=np.empty(1, "f4")), np.float32([2**24 + 2]))
    assert_same(clreduce.sum(a, weights=w, dtype="f4", keepdims=True), np.float32([[2**24 + 2]]))
    assert_same(clreduce.sum(a, weights=2, initial=-(2.0**25) - 2), np.float64(2.0**-99))
    assert_same(clreduce.mean(a, 1, "f4", None, True, weights=[0, 3, 0]), np.float32([[1]]))
    assert_same(clreduce.mean(np.full(300, 3), weights=np.ones(300, "u1")), np.float64(3))
    masked = np.ma.array([[1.0, 2.0], [3.0, 4.0]], mask=[[0, 1], [1, 1]])
    for function in (clreduce.sum, clreduce.mean, clreduce.average):
        assert function(masked, axis=1, weights=[1.0, 5.0]).tolist() == [1, None]
    assert clreduce.covariance(masked, [1, 2], 1, ddof=0).tolist() == [0, None]


def test_weights_that_sum_to_zero():
    a, cancelling = [1.0, 2.0, 3.0], [1e100, 1.0, -1e100]
    assert np.isnan(clreduce.mean(a, weights=[1, 1, -2]))
    assert clreduce.average([5.0] * 3, weights=cancelling) == 5
    with pytest.raises(ZeroDivisionError):
        clreduce.average([a, a], 1, [cancelling, [1, 1, -2]])
    with pytest.warns(RuntimeWarning, match="Mean of empty slice"):
        assert np.isnan(clreduce.nanmean([np.nan], weights=[1]))


@pytest.mark.parametrize(
    ("axis", "shape"), [(None, (2, 3, 4)), (1, (3,)), (-1, (4,)), ((2, 0), (4, 2)), (0, None)]
)
@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("i2", "f4"), ("u1", "u1"), ("c16", "i1")])
def test_average_is_numpys(axis, shape, dtypes):
    a = np.arange(24).reshape(2, 3, 4).astype(dtypes[0])
    weights = shape and np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtypes[1])
    for keepdims in (False, True):
        ours = clreduce.average(a, axis, weights, True, keepdims=keepdims)
        numpys = np.average(a, axis, weights, True, keepdims=keepdims)
        for mine, theirs in zip(ours, numpys, strict=True):
            assert (type(mine), mine.dtype, mine.shape) == (
                type(theirs),
                theirs.dtype,
                theirs.shape,
            )
            np.testing.assert_allclose(mine, theirs, 1e-6)  # NumPy is not exact.


def test_bad_arguments():
    a = np.ones((2, 3))
    with pytest.raises(TypeError, match="Axis must be specified"):
        clreduce.average(a, weights=[1, 2, 3])
    with pytest.raises(ValueError, match="Shape of weights"):
        clreduce.average(a, 0, [1, 2, 3])
    with pytest.raises(ValueError, match="do not broadcast"):
        clreduce.covariance(a, [1, 2])
    with pytest.raises(TypeError, match="y must be real"):
        clreduce.correlation(a, a * 1j)


def test_no_degrees_of_freedom():
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        assert clreduce.covariance([1, 2], [2, 1], ddof=2) == -np.inf
    assert np.isnan(clreduce.correlation([], []))
