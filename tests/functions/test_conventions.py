"""Signatures, shapes, dtypes, exceptions and warnings, with NumPy itself as the reference."""

import inspect
import itertools
import re
import warnings
from decimal import Decimal
from fractions import Fraction

import numpy as np
import oracle
import pytest
from corpus import COMPLEX, DTYPES, FUNCTIONS, INTEGERS, check, reductions_of, run, values
from oracle import assert_same

import clreduce

MATRIX = np.arange(6.0).reshape(2, 3)

# The contract has no floating-point warnings.
ARITHMETIC = re.compile("(invalid value|divide by zero|overflow) encountered")


def outcome(module, name, *args, **kwargs):
    """The result or the exception's most general class, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = getattr(module, name)(*args, **kwargs)
        except (np.exceptions.AxisError, TypeError, ValueError, OverflowError) as error:
            classes = (np.exceptions.AxisError, TypeError, ValueError, OverflowError)
            return next(each for each in classes if isinstance(error, each)), None
    messages = {(w.category, str(w.message).rstrip(".")) for w in caught}
    return result, {message for message in messages if not ARITHMETIC.match(message[1])}


def assert_like_numpy(name, *args, module=clreduce, **kwargs):
    __tracebackhide__ = True
    context = f"{name}{args} {kwargs}"
    ours, our_warnings = outcome(module, name, *args, **kwargs)
    theirs, their_warnings = outcome(np.linalg if "norm" in name else np, name, *args, **kwargs)
    if their_warnings is None or our_warnings is None:
        assert ours is theirs, context
        return
    if isinstance(theirs, int):  # count_nonzero before NumPy 2.3
        theirs = np.intp(theirs)
    assert our_warnings == their_warnings, context
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape), (
        context
    )
    np.testing.assert_allclose(ours, theirs, rtol=2e-3, err_msg=context)


def takes(parameter):
    return [
        name for name in FUNCTIONS if parameter in inspect.signature(getattr(np, name)).parameters
    ]


@pytest.mark.parametrize("name", [*FUNCTIONS, "vector_norm"])
def test_signatures_are_numpys_and_our_keywords(name):
    ours = inspect.signature(getattr(clreduce, name)).parameters
    theirs = inspect.signature(getattr(np.linalg if "norm" in name else np, name)).parameters
    wanted = [(p.name, p.kind) for p in theirs.values() if p.name != "mean"]
    takes_weights = name.endswith(("sum", "mean", "var", "std"))
    keywords = ["by"] * (name != "vector_norm") + ["weights"] * takes_weights
    wanted += [(word, inspect.Parameter.KEYWORD_ONLY) for word in [*keywords, "vector", "device"]]
    assert [(p.name, p.kind) for p in ours.values()] == wanted
    assert all(f"{parameter} : " in getattr(clreduce, name).__doc__ for parameter in ours)


@pytest.mark.parametrize("dtype", DTYPES)
def test_result_shapes_and_dtypes(dtype):
    a = (np.arange(24).reshape(2, 3, 4) % 5).astype(dtype)
    for name in reductions_of(dtype):
        for axis, keepdims in itertools.product([None, 0, -1, (0, 2), ()], [False, True]):
            if name.startswith("norm"):
                order = float(name.removeprefix("norm"))
                assert_like_numpy("vector_norm", a, axis=axis, keepdims=keepdims, ord=order)
            else:
                assert_like_numpy(name, a, axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_good_and_bad_axes(name):
    for axis in [2, -3, (0, 2), (0, 0), (1, -1), [0], 1.0, "0", True, np.int8(1), (np.int64(-1),)]:
        if "arg" in name and isinstance(axis, tuple):  # NumPy's nan forms raise one of three.
            assert outcome(clreduce, name, MATRIX, axis)[0] is TypeError
        else:
            assert_like_numpy(name, MATRIX, axis=axis)
    for axis in [None, 0, -1, 1] + ([] if "arg" in name else [(), (0,)]):
        assert_like_numpy(name, np.array(2.0), axis=axis)


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_empty_arrays(name, dtype):
    for shape in [(0,), (0, 3), (3, 0), (0, 0), (2, 0, 3)]:
        for axis, keepdims in itertools.product([None, 0, -1], [False, True]):
            assert_like_numpy(name, np.zeros(shape, dtype), axis=axis, keepdims=keepdims)


@pytest.mark.elements("f8")
def test_slices_with_nothing_left(engine):
    some_nan = np.array([[np.nan, np.nan, np.nan], [1, np.nan, 3], [1, 2, 4]], "f4")
    for name, axis in itertools.product(FUNCTIONS, [None, 0, 1]):
        for a in (some_nan, some_nan[:1], some_nan[:0]):
            assert_like_numpy(name, a, axis=axis, module=engine)
    for name, axis in itertools.product(takes("where"), [None, 0, 1]):
        for where in (False, [[False], [True]], [True, False, True]):
            assert_like_numpy(name, MATRIX, axis=axis, where=where, module=engine)
    for name, ddof in itertools.product(takes("ddof"), [1, 2, 2.5, 3, 4]):
        for a in (some_nan, MATRIX, MATRIX * 0):
            assert_like_numpy(name, a, axis=1, ddof=ddof, module=engine)


@pytest.mark.parametrize("name", takes("initial"))
def test_initial(name):
    arrays = [MATRIX, MATRIX.astype("i1"), MATRIX[:0], np.full((2, 2), np.nan)]
    for a, initial in itertools.product(arrays, [3, -1.5, 1000, np.inf, np.nan, 1j, [1], "one"]):
        assert_like_numpy(name, a, axis=0, initial=initial)
        assert_like_numpy(name, a, initial=initial, where=False)
    assert_like_numpy(name, MATRIX, initial=None)


@pytest.mark.elements("f8")
def test_initial_takes_part_in_the_order_of_zeros(engine):
    assert_same(engine.min([0.0], initial=-0.0), np.float64(-0.0))
    assert_same(engine.max([-0.0], initial=0.0), np.float64(0.0))
    assert_same(engine.max([1.0], initial=-np.nan), np.float64(np.nan))
    check(engine, "sum", values("c8", (9, 4)), 0, initial=1 - 2j)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "any"])
def test_bad_where(name):
    for where in [
        MATRIX,
        MATRIX.astype(int),
        np.ones(2, bool),
        np.ones((1, 2, 3), bool),
        [1, 0, 1],
    ]:
        assert_like_numpy(name, MATRIX, where=where)


@pytest.mark.parametrize("name", takes("ddof"))
def test_ddof_and_correction(name):
    for a in (MATRIX, MATRIX.astype("i4")):
        for ddof in [1, np.float32(0.5), np.int8(2), np.array(1), -1, 6, "1", None]:
            assert_like_numpy(name, a, ddof=ddof)
        assert_like_numpy(name, a, correction=1)
        assert_like_numpy(name, a, ddof=1, correction=1)
    for inexact in [np.nan, np.inf, Fraction(1, 3), 2**53 + 1, 10**400, Decimal("nan")]:
        with pytest.raises(ValueError, match="ddof"):
            getattr(clreduce, name)(MATRIX, ddof=inexact)
    with pytest.raises(TypeError, match="mean"):
        getattr(clreduce, name)(MATRIX, mean=2.5)


@pytest.mark.parametrize("name", takes("dtype"))
def test_dtype(name):
    for element, dtype in itertools.product(DTYPES, DTYPES):
        a = MATRIX.astype(element)
        if dtype in INTEGERS and (element not in INTEGERS or "sum" not in name):
            with pytest.raises(TypeError, match="dtype"):
                getattr(clreduce, name)(a, dtype=dtype)
        elif (element in COMPLEX) != (dtype in COMPLEX) and name.endswith(("var", "std")):
            # NumPy drops the imaginary part of the mean, or warns that it does.
            check(clreduce, name, a * 1j if element in COMPLEX else a, dtype=dtype)
        elif a.dtype.kind == "c" and dtype == "f2":
            with pytest.raises(TypeError, match="float16"):
                getattr(clreduce, name)(a, dtype=dtype)
        else:
            assert_like_numpy(name, a, axis=0, dtype=dtype)


CONVERSIONS = ["f8 f4", "f4 f2", "f4 f8", "i8 f4", "u8 f8", "i4 i1", "i1 u8", "i2 ?", "f8 c8"]


@pytest.mark.elements("i8")
@pytest.mark.parametrize("dtypes", CONVERSIONS)
def test_sum_converts_the_elements_first(engine, dtypes):
    element, dtype = dtypes.split()
    a = values(element, (300, 40))
    wanted = oracle.reduce("sum", a.astype(dtype), 1, dtype=dtype)
    assert_same(engine.sum(a, 1, dtype), wanted)
    if engine.device:
        assert_same(engine.sum(clreduce.to_device(a, engine.device), 1, dtype), wanted)


@pytest.mark.elements("f8")
def test_mean_and_variance_do_not_convert_the_elements(engine):
    a = np.array([1e300, 3.0, -1e300])
    assert_same(engine.mean(a, dtype="f4"), np.float32(1))
    assert_same(engine.sum(a, dtype="f4"), np.float32(np.nan))
    assert_same(engine.var([1e9 + 1, 1e9 + 3], dtype="f2"), np.float16(1))


UNSUPPORTED = ["O", "U3", "S3", "f4,i4", "V4", np.longdouble, np.clongdouble]


@pytest.mark.parametrize("dtype", UNSUPPORTED, ids=str)
def test_unsupported_dtypes_are_named(dtype):
    a, named = np.zeros(3, dtype), re.escape(str(np.dtype(dtype)))
    for name in [*reductions_of("f4"), "describe"]:
        for data in (a, a[:0]):
            with pytest.raises(TypeError, match=named):
                run(clreduce, name, data)
    with pytest.raises(TypeError, match=named):
        clreduce.dot(np.ones(3), a)
    with pytest.raises(TypeError, match=named):
        clreduce.sum(MATRIX, dtype=dtype)


def test_complex_numbers_have_no_order():
    for name in {*reductions_of("f4"), "describe"} - {*reductions_of("c8")}:
        with pytest.raises(TypeError, match="complex64"):
            run(clreduce, name, np.ones(3, "c8"))


@pytest.mark.parametrize(
    ("argument", "value"),
    [("keepdims", "yes"), ("vector", "gpu"), ("vector", 4), ("device", 1.5), ("where", None)],
)
def test_a_bad_argument_is_named(argument, value):
    with pytest.raises(TypeError, match=argument):
        clreduce.sum(MATRIX, **{argument: value})


def test_no_floating_point_warnings():
    with np.errstate(all="raise"), warnings.catch_warnings():
        warnings.simplefilter("error")
        assert clreduce.sum(np.float32([3e38, 3e38])) == np.inf
        assert clreduce.sum(np.float32([1]), initial=1e300) == np.inf
        assert clreduce.max([1e300], out=np.empty((), "f4")) == np.inf
        assert np.isnan(clreduce.var([np.inf, 1]))
        assert np.isnan(clreduce.sum([np.inf, -np.inf]))
        assert np.add(1.0, 2.0) == 3  # No flag is left for NumPy to find.


@pytest.mark.parametrize("a", [np.array([np.nan]), [np.nan]], ids=["plain", "converted"])
def test_a_warning_points_at_the_caller(a):
    with pytest.warns(RuntimeWarning, match="Mean of empty slice") as caught:
        clreduce.nanmean(a)
    assert [warning.filename for warning in caught] == [__file__]


def test_describe():
    summary = clreduce.describe(MATRIX, 1, keepdims=True, ddof=1)
    assert summary._fields == ("count", "sum", "mean", "var", "std", "min", "max")
    for name, result in summary._asdict().items():
        assert_same(result, oracle.reduce(name, MATRIX, 1, keepdims=True, ddof=1))
    with pytest.raises(ValueError, match="zero-size"):
        clreduce.describe([])
    with pytest.warns(RuntimeWarning) as caught:
        summary = clreduce.describe([np.nan], skipna=True)
    assert "All-NaN" in str(caught[0].message)
    np.testing.assert_equal(tuple(summary), (0, 0, *[np.nan] * 5))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_value_means_not_given(name):
    parameters = inspect.signature(getattr(clreduce, name)).parameters
    unset = {"keepdims", "initial", "where", "correction"}.intersection(parameters)
    result = getattr(clreduce, name)(MATRIX, 0, **dict.fromkeys(unset, np._NoValue))
    assert_same(result, getattr(clreduce, name)(MATRIX, 0))


@pytest.mark.parametrize("name", takes("initial"))
def test_initial_none_of_nothing(name):
    for axis in (None, 0, 1):
        assert_like_numpy(name, MATRIX[:0], axis=axis, initial=None)


def test_vecdot_takes_out_and_keepdims():
    a = np.arange(24.0).reshape(2, 3, 4)
    for b, axis in [(a, 0), (a, -2), (a[0, 0], -1), (a[:, 0], 0)]:
        assert_like_numpy("vecdot", a, b, axis=axis)
        expected = np.expand_dims(np.vecdot(a, b, axis=axis), axis)
        out = np.empty_like(expected)
        assert clreduce.vecdot(a, b, out, axis=axis, keepdims=True) is out
        assert_same(out, expected)


@pytest.mark.parametrize("convert", [np.array, list])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda z: clreduce.vector_norm(z, ord=1), "^vector_norm with ord=1 is not"),
        (clreduce.nanargmax, "^nanargmax is not"),
        (lambda z: clreduce.describe(z, skipna=True), "^describe is not"),
        (lambda z: clreduce.describe(np.real(z)[:0]), "^describe of"),
        (lambda z: clreduce.nanmean([1], dtype=int), "^nanmean of"),
        (lambda z: clreduce.vector_norm({1}), "^x is a set"),
        (lambda z: clreduce.vecdot([z] * 2, [z] * 3), r"shapes \(2, 1\) and \(3, 1\)"),
    ],
)
def test_messages_name_what_was_called(call, message, convert):
    with pytest.raises((TypeError, ValueError), match=message):
        call(convert([1j]))
