"""Masked arrays: the mask acts as `where=~mask`, and a slice with nothing left is masked."""

import numpy as np
import oracle
import pytest
from corpus import LAYOUTS, reductions_of, run, values
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.filterwarnings("error")


def masked(dtype):
    mask = ~values("?", (40, 70), seed=1)
    mask[3], mask[:, 5] = True, True
    data = values(dtype, mask.shape)
    data[mask] = np.inf if data.dtype.kind in "fc" else 1
    return np.ma.array(LAYOUTS["fortran"](data), mask=mask)


def assert_masked(result, name, a, axis, where=True, **arguments):
    keep = ~a.mask & where
    hidden = ~keep.any(axis)
    assert type(result) is np.ma.MaskedArray
    assert_same(result.mask, hidden, name)
    data, keep = (np.compress(~hidden, each, 1 - axis) for each in (a.data, keep))
    assert_same(result.compressed(), oracle.reduce(name, data, axis, where=keep, **arguments), name)


def check_every_function(engine, a):
    for name in reductions_of(a.dtype):
        assert_same(run(engine, name, a), oracle.reduce(name, a.data, where=~a.mask), name)
        assert run(engine, name, a[3]) is np.ma.masked
        for axis in (0, 1):
            assert_masked(run(engine, name, a, axis), name, a, axis)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_every_function(engine, dtype):
    check_every_function(engine, masked(dtype))


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2"])
def test_other_dtypes(dtype):
    check_every_function(clreduce, masked(dtype))


def test_a_mask_and_where(engine):
    a, where = masked("f4"), np.arange(70) % 3 > 0
    for axis in (0, 1):
        assert_masked(engine.mean(a, axis, where=where), "mean", a, axis, where)
        assert_masked(engine.max(a, axis, where=where, initial=2), "max", a, axis, where, initial=2)


def test_describe(engine):
    a = masked("f4")
    count, *statistics = (summary := engine.describe(a, 1, ddof=1))
    assert_same(count, a.count(1))
    for name, result in zip(summary._fields[1:], statistics, strict=True):
        assert_masked(result, name, a, 1, ddof=1)


def test_dot_products(engine):
    x = masked("f4")
    y = x[::-1]
    keep = ~(x.mask | y.mask)
    plain = [np.where(keep, each.data, np.float32(0)) for each in (x, y)]
    assert_same(engine.vdot(x, y), oracle.vecdot(*plain, None))
    result = engine.vecdot(x, y)
    assert_same(result.mask, ~keep.any(1))
    assert_same(result.filled(0), oracle.vecdot(*plain))
    assert_same(engine.dot(np.ones(70, "f4"), x[0]), engine.sum(x[0]))
    assert engine.dot(x[3], x[0]) is np.ma.masked


def test_without_a_mask_the_result_is_still_a_masked_array():
    result = clreduce.sum(np.ma.array([[1, 2], [3, 4]]), 0, keepdims=True)
    assert (type(result), result.tolist()) == (np.ma.MaskedArray, [[4, 6]])
    assert clreduce.mean(np.ma.array([])) is np.ma.masked
    assert clreduce.sum(np.ma.masked) is np.ma.masked


def test_slices_that_are_not_masked_still_warn():
    a = np.ma.array([[1.0, 2], [np.nan, 4], [5, 6]], mask=[[1, 1], [0, 1], [0, 0]])
    with pytest.warns(RuntimeWarning, match="Mean of empty slice"):
        assert clreduce.nanmean(a, 1).mask.tolist() == [True, False, False]
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        clreduce.var(a, 1, ddof=1)
    with pytest.raises(ValueError, match="All-NaN"):
        clreduce.nanargmax(a, 1)
    assert clreduce.var(a[::2], 1, ddof=1).tolist() == [None, 0.5]


def test_a_masked_out_takes_the_mask():
    a, out = masked("f4"), np.ma.masked_all(40, "f4")
    assert clreduce.sum(a, 1, out=out) is out
    assert_masked(out, "sum", a, 1)
    clreduce.sum(np.ones((40, 2), "f4"), 1, out=out)
    assert out.tolist() == [2] * 40


def test_a_hard_mask_of_out_is_replaced():
    out = np.ma.array(np.zeros(2), mask=[0, 1], hard_mask=True)
    clreduce.sum(np.ma.array([[1.0, 2], [3, 4]], mask=[[1, 1], [0, 0]]), axis=1, out=out)
    assert (out.tolist(), out.hardmask) == ([None, 7], True)
