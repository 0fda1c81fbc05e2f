"""The conventions of dot products and norms."""

import itertools

import numpy as np
import oracle
import pytest
from corpus import DTYPES, LAYOUTS, values
from oracle import assert_same
from test_conventions import MATRIX, assert_like_numpy

import clreduce


def operands(first, second, size):
    """Beside a float, 64-bit integers keep the bits that a float holds. Others would be refused."""
    pair = values(first, (size,)), values(second, (size,), seed=1)
    if np.result_type(*pair).kind not in "fc":
        return pair
    return (x >> 11 << 11 if x.dtype.kind in "iu" and x.itemsize == 8 else x for x in pair)


def test_operands_are_promoted_first():
    for first, second in itertools.product(DTYPES, DTYPES):
        x, y = operands(first, second, 50)
        assert_same(clreduce.vdot(x, y), oracle.vecdot(x, y), f"{first} {second}")
        assert_same(clreduce.dot(x, y), oracle.vecdot(x, y, conjugate=False), f"{first} {second}")
        for name in ["dot", "vdot", "vecdot"]:
            assert_like_numpy(name, MATRIX[0].astype(first), MATRIX[1].astype(second))


@pytest.mark.parametrize("dtypes", ["c8 c8", "f4 c16", "i8 f4", ">f4 f4", ">f8 >f8"])
@pytest.mark.elements("f8")
def test_mixed_operands(engine, dtypes):
    native = operands(*dtypes.replace(">", "").split(), 3_000)
    x, y = map(np.ndarray.astype, native, dtypes.split())
    assert_same(engine.dot(x, y[::-1]), oracle.vecdot(x, y[::-1], conjugate=False))
    assert_same(engine.vdot(y[::-1], x), oracle.vecdot(y[::-1], x))


def test_operands_that_share_memory(engine):
    a = values("f4", (10_000,))
    for x, y in [(a, a), (a[1:], a[:-1]), (a, a[::-1]), (a[::2], a[1::2])]:
        assert_same(engine.vdot(x, y), oracle.vecdot(x, y))


def test_vdot_pairs_elements_in_c_order(engine):
    x, y = values("f4", (6, 35)), values("f4", (10, 21), seed=1)
    wanted = oracle.vecdot(x.ravel(), y.ravel())
    for first, second in itertools.product(["c_order", "fortran", "inside"], repeat=2):
        assert_same(engine.vdot(LAYOUTS[first](x), LAYOUTS[second](y)), wanted)


def test_operands_on_the_device_and_beside_it(opencl_engine):
    x, y = values("f4", (6, 35)), values("f4", (10, 21), seed=1)
    on_x, on_y = (clreduce.to_device(a, opencl_engine.device) for a in (x, y))
    wanted = oracle.vecdot(x.T.ravel(), y.T.ravel())
    for first, second in [(on_x, on_y), (on_x, y), (x, on_y)]:
        assert_same(opencl_engine.vdot(first.T, second.T), wanted)
    assert_same(opencl_engine.vecdot(on_x, x[0]), oracle.vecdot(x, x[0]))
    assert_same(opencl_engine.vecdot(x, on_x[:, 0], axis=0), oracle.vecdot(x.T, x[:, 0]))


def test_shapes():
    shapes = [(), (1,), (3,), (0,), (2, 3), (3, 2), (2, 1), (3, 3), (4, 1, 3), (0, 3)]
    for first, second in itertools.product(shapes, shapes):
        x, y = (np.arange(np.prod(shape), dtype=float).reshape(shape) for shape in (first, second))
        assert_like_numpy("vdot", x, y)
        for axis in [-1, 0, 1] if first and second else [-1]:
            assert_like_numpy("vecdot", x, y, axis=axis)
        if x.ndim == y.ndim == 1:
            assert_like_numpy("dot", x, y)
        else:
            with pytest.raises(ValueError, match="only 1-D"):
                clreduce.dot(x, y)


@pytest.mark.elements("f8")
def test_dot_rounds_once_into_out(engine):
    out = np.empty((), np.float32)
    assert engine.dot([2.0**24, 1, 2.0**-100], [1.0, 1, 1], out) is out
    assert out == 16777218


def test_norm_orders():
    assert_like_numpy("vector_norm", MATRIX, ord=None)
    for order in [1, 2, np.inf]:
        assert_same(clreduce.vector_norm(np.zeros(0), ord=order), np.float64(0))
        assert_like_numpy("vector_norm", [np.inf, np.nan], ord=order)
        assert_like_numpy("vector_norm", np.int8([-128, 5]), ord=order)
    for order in [0, 3, -1, -np.inf, "fro", [2]]:
        with pytest.raises(ValueError, match="ord must be"):
            clreduce.vector_norm(MATRIX, ord=order)
