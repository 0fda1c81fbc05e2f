"""One corpus of awkward arrays through every function and engine."""

import functools

import numpy as np
import oracle
import pytest
from corpus import COMPLEX, DTYPES, FLOATS, INTEGERS, LAYOUTS, check, reductions_of, run, values
from oracle import assert_same

import clreduce

SHAPE = (13, 37, 67)  # 126 work-groups of 256, and no length that a vector divides
AXES = [None, 0, 1, -1, (0, 2), (2, 1)]


@functools.cache
def array(dtype, nans):
    return values(dtype, SHAPE, nans=0.02 * nans)


@functools.cache
def expected(name, dtype, axis):
    if name == "vecdot":
        return oracle.vecdot(array(dtype, False), array(dtype, False)[::-1], axis)
    return oracle.reduce(name, array(dtype, "nan" in name), axis)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_function_axis_and_layout(engine, dtype):
    for turn, (layout, arrange) in enumerate(LAYOUTS.items()):
        arrays = [arrange(array(dtype, nans)) for nans in (False, True)]
        for axis in AXES if dtype == "f4" or not turn else AXES[turn % 3 :: 3]:
            for name in reductions_of(dtype):
                result = run(engine, name, arrays["nan" in name], _one(name, axis))
                wanted = expected(name, dtype, _one(name, axis))
                assert_same(result, wanted, f"{name}, {layout}, axis {axis}")
        for axis in range(3):
            result = engine.vecdot(arrays[0], array(dtype, False)[::-1], axis=axis)
            assert_same(result, expected("vecdot", dtype, axis), f"vecdot, {layout}, axis {axis}")
        for nans, a in enumerate(arrays):
            assert a.astype(dtype).tobytes() == values(dtype, SHAPE, nans=0.02 * nans).tobytes()


def _one(name, axis):
    return axis[0] if "arg" in name and isinstance(axis, tuple) else axis


@pytest.mark.parametrize("dtype", DTYPES)
def test_where(engine, dtype):
    a = values(dtype, (6, 35, 19), nans=0.01)
    masks = [values("?", shape, seed=1) for shape in [a.shape, (35, 1), (19,)]]
    for where in [*masks, LAYOUTS["fortran"](masks[0]), LAYOUTS["reversed"](masks[0])]:
        for axis in [None, (0, 1, 2)[where.ndim - 3], (1, 2)]:
            for name in ["sum", "nansum", "any", "all"]:
                check(engine, name, a, axis, where=where)
            for name in [] if dtype in COMPLEX else ["min", "nanmax"]:
                check(engine, name, a, axis, where=where, initial=1)
        for name in ["mean", "nanmean", "var", "nanstd"]:
            check(engine, name, a, (1, 2), where=where)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_describe_equals_the_single_functions(engine, dtype):
    for axis in AXES:
        for skipna in (False, True):
            summary = engine.describe(array(dtype, skipna), axis, skipna=skipna)
            for name, result in summary._asdict().items():
                assert_same(result, expected("nan" * skipna + name, dtype, axis), name)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_broadcast_and_overlapping_windows(engine, dtype):
    windows = np.lib.stride_tricks.sliding_window_view(values(dtype, (90,)), 33)
    stretched = [np.broadcast_to(values(dtype, own), (20, 67)) for own in [(67,), (20, 1), (1,)]]
    for a in [windows, *stretched]:
        for name in reductions_of(dtype):
            for axis in [None, 0, 1]:
                check(engine, name, a, axis)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_no_dimensions_and_no_axes(engine, dtype):
    a = values(dtype, (5, 41))
    for name in reductions_of(dtype):
        check(engine, name, a[2, 3, ...])
        if "arg" not in name:
            check(engine, name, a, ())


def test_the_most_dimensions(engine):
    a = values("f4", (3,) * 9)[(slice(None, None, -2),) * 9].transpose(3, 1, 4, 8, 5, 0, 2, 6, 7)
    tall = a.reshape(tuple(2 if axis % 7 == 1 else 1 for axis in range(64)))
    assert np.shares_memory(a, tall)
    for name in reductions_of("f4"):
        check(engine, name, tall, keepdims=True)
        check(engine, name, tall, 22 if "arg" in name else tuple(range(0, 64, 2)))
    assert_same(engine.vecdot(tall, tall, axis=8), oracle.vecdot(tall, tall, 8))
    check(engine, "sum", tall, 8, where=np.array([True]))


@pytest.mark.parametrize("shape", [(2, 100_003), (100_003, 2), (4, 70_000), (70_000, 4)])
def test_few_outputs_and_many(engine, shape):
    a = np.random.default_rng(0).integers(-999, 999, shape)  # whose sums NumPy has exactly
    for axis in [0, 1]:
        assert_same(engine.sum(a.astype("f4"), axis), a.sum(axis).astype("f4"))
        assert_same(engine.argmin(a.astype("f4"), axis), a.argmin(axis))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nans_and_zeros_in_order(engine, dtype):
    choices = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype)
    choices.view(f"u{choices.itemsize}")[3] |= 1  # a payload
    rng = np.random.default_rng(2)
    for odds in (
        [1, 1, 0, 0, 0, 0],
        [300, 300, 1, 1, 0, 0],
        [0, 0, 1, 1, 1, 0],
        [0, 0, 1, 1, 0, 1],
    ):
        a = rng.choice(choices, (70, 300), p=np.divide(odds, sum(odds)))
        for name in ["min", "max", "argmin", "argmax"]:
            for axis in [None, 0, 1]:
                for layout in ["c_order", "reversed", "fortran"]:
                    check(engine, name, LAYOUTS[layout](a), axis)
                    check(engine, "nan" + name, LAYOUTS[layout](a), axis)


def test_one_element_decides_wherever_it_is(engine):
    a = np.eye(600, dtype="f4") * np.finfo("f4").smallest_subnormal
    for axis in [0, 1]:
        assert_same(engine.argmax(a, axis), np.arange(600))
        assert_same(engine.any(a, axis), np.ones(600, bool))
        assert_same(engine.all(np.where(a, np.float32(-0.0), np.nan), axis), np.zeros(600, bool))


@pytest.mark.elements("?")
@pytest.mark.parametrize("name", ["sum", "mean", "max", "argmax"])
def test_every_nonzero_byte_is_true(engine, name):
    raw = values("u1", (1_000,))
    assert_same(run(engine, name, raw.view(bool)), oracle.reduce(name, raw != 0))


def test_every_nonzero_byte_converts_to_one(engine):
    truths = np.array([2, 255, 0], "u1").view(bool)
    assert_same(engine.vecdot(truths, np.ones(3, "u1")), np.uint8(2))


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_default_call(dtype):
    a = values(dtype, (7, 33))
    for name in reductions_of(dtype):
        for axis in [None, 0, -1]:
            check(clreduce, name, a, axis)
            check(clreduce, name, a, axis, keepdims=True)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_arrays_on_the_device(opencl_engine, dtype):
    a = values(dtype, (11, 37, 24))
    with clreduce.to_device(a, opencl_engine.device) as d:
        for key in [np.s_[:], np.s_[::-2, 1:, 3::2]]:
            for name in reductions_of(dtype):
                for axis in [None, 1, 2]:
                    result = run(opencl_engine, name, d[key], axis)
                    assert_same(result, oracle.reduce(name, a[key], axis), name)
