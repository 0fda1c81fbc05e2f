"""NumPy's shapes, dtypes, warnings, errors and choice of elements."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from corpus import values
from isolation import alone
from oracle import assert_same
from quantile_oracle import METHODS, PICKING

import clreduce

WITH_Q = ["quantile", "nanquantile", "percentile", "nanpercentile"]
MEDIANS = ["median", "nanmedian"]


def warned(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, {
        str(each.message) for each in caught if "invalid value" not in str(each.message)
    }


@pytest.mark.parametrize("method", METHODS)
def test_methods_take_the_elements_that_numpy_takes(method):
    """With these q and elements NumPy's own arithmetic is exact, but for a third."""
    q = np.arange(65) / 64
    for n in range(1, 40):
        a = np.random.default_rng(n).permutation(n) ** 2 * 1.0
        expected = np.quantile(a, q, method=method)
        if method == "median_unbiased":
            np.testing.assert_allclose(
                clreduce.quantile(a, q, method=method), expected, 1e-13, 1e-13
            )
        else:
            assert_same(clreduce.quantile(a, q, method=method), expected)


@pytest.mark.parametrize("name", WITH_Q)
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f2", "f4", "f8", "m8[s]"])
def test_dtypes(name, dtype):
    """As NumPy 2.4 has them. In earlier ones, the nan forms differed from the others."""
    a, element = np.arange(6).astype(dtype), np.dtype(dtype)
    for q in (0.5, 1, [0.5], [1], np.float32(0.5), np.float64(0.5)):
        for method in ("linear", "hazen", "midpoint", *PICKING):
            is_at_ends = q in (1, [1]) and method == "linear" and "quantile" in name
            if method in PICKING or is_at_ends or element.kind == "m":
                expected = element
            else:
                expected = np.result_type(a, 0.5 if type(q) in (int, float) else np.add(q, 0.0))
            assert getattr(clreduce, name)(a, q, method=method).dtype == expected
            if np.lib.NumpyVersion(np.__version__) >= "2.4.3" and q != [1]:
                assert getattr(np, name)(a, q, method=method).dtype == expected


@pytest.mark.parametrize("name", MEDIANS)
@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", ">f4", "m8[s]"])
def test_dtypes_of_medians(name, dtype):
    a = np.arange(5).astype(dtype)
    assert_same(getattr(clreduce, name)(a), getattr(np, name)(a))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1, 0), ()])
@pytest.mark.parametrize("q", [0.5, [0.25], [1, 0, 0.5], [[0.5, 0.25, 0], [0, 1, 0.75]], []])
def test_shapes_and_out(q, axis, keepdims):
    a = np.asfortranarray(values("i2", (3, 4, 5)).astype(float))
    expected = np.quantile(a, q, axis, keepdims=keepdims)
    assert_same(clreduce.quantile(a, q, axis, keepdims=keepdims), expected)
    for out in (np.zeros(expected.shape), np.zeros(expected.shape, ">f4", order="F")):
        assert clreduce.quantile(a, q, axis, out, True, "linear", keepdims) is out
        assert np.array_equal(out, expected)


def test_out_may_overlap_and_is_rounded_once(pretend):
    pretend(piece_items=4)
    a = values("f8", (5, 30))
    expected = clreduce.quantile(a, [0.3, 0.6], 0)
    assert_same(clreduce.quantile(a, [0.3, 0.6], 0, out=np.zeros((30, 2)).T), expected)
    assert_same(clreduce.quantile(a, [0.3, 0.6], 0, out=a[1:3]), expected)
    near_a_tie = [2 + 2.0**-23, 2.0**-80]
    assert clreduce.median(near_a_tie, out=np.zeros((), "f4")) == 1 + 2.0**-23


def test_q_as_users_hold_it():
    a = np.arange(101.0)
    for q in (
        Fraction(29, 100),
        np.array(0.29),
        np.float64(0.29),
        clreduce.to_device(np.array(0.29)),
    ):
        assert_same(clreduce.quantile(a, q), np.float64(29))
    assert_same(clreduce.percentile(a, range(0, 101, 50)), np.array([0.0, 50, 100]))
    assert_same(clreduce.quantile(a, True), np.float64(100))
    with pytest.raises(ValueError, match="q has missing values"):
        clreduce.quantile(a, np.ma.masked_less([0.1, 0.5], 0.2))


@pytest.mark.parametrize("name", WITH_Q)
@pytest.mark.parametrize(
    "bad",
    [
        *[{"q": q} for q in (-0.1, 100.5, np.nan, [0.5, 101], [[[0.5]]], None, "a", 0.5j, 10**400)],
        *[{"method": method} for method in ("cubic", None, [])],
        {"axis": 2},
        {"axis": (0, 0)},
        {"a": np.ones((2, 2), complex)},
    ],
    ids=lambda bad: str(bad)[:20],
)
def test_bad_arguments_raise_what_numpy_raises(name, bad):
    arguments, out = {"a": np.ones((2, 2)), "q": 0.5, "axis": 0} | bad, np.full(2, 7.0)
    with pytest.raises((TypeError, ValueError, OverflowError)) as numpys:
        getattr(np, name)(**arguments)
    kind = next(
        each for each in (TypeError, ValueError, OverflowError) if numpys.errisinstance(each)
    )
    with pytest.raises(ValueError if kind is OverflowError else kind):
        getattr(clreduce, name)(**arguments, out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize("name", [*MEDIANS, *WITH_Q])
def test_warnings(name):
    q = () if name in MEDIANS else (0.5,)
    with_nans = np.array([[np.nan, np.nan], [np.nan, 1], [2, 2]])
    for a in (with_nans, with_nans[1:], np.zeros((2, 0), "f4")):
        if a.size == 0 and name in ("quantile", "percentile"):
            with pytest.raises(IndexError, match="empty slice"):
                getattr(clreduce, name)(a, *q, 1)
            continue
        result, messages = warned(getattr(clreduce, name), a, *q, 1)
        expected, numpys = warned(getattr(np, name), a, *q, 1)
        assert messages == numpys
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.filterwarnings("error")
def test_masked_arrays_and_empty_groups_draw_no_warning():
    a = np.ma.array([[1, 2, 9], [3, 4, 5]], mask=[[0, 0, 1], [1, 1, 1]])
    assert clreduce.median(a, 1).tolist() == [1.5, None]
    assert clreduce.quantile(a, [0, 1], 1, method="lower").tolist() == [[1, None], [2, None]]
    out = np.ma.zeros((2, 2), int)
    assert clreduce.quantile(a, [0, 1], 1, out, method="lower").tolist() == [[1, None], [2, None]]
    assert clreduce.percentile(a, [50], 1, by=[0, 2, 0]).tolist() == [[[1, None, 2], [None] * 3]]
    assert clreduce.median(a[1]) is np.ma.masked
    assert_same(clreduce.median(a.data[0], by=[0, 2, 0]), np.array([5, np.nan, 2]))
    dates = np.array(["2020-01-01", "NaT", "2020-01-04"], "M8[D]")
    assert str(clreduce.nanmedian(dates, by=[1, 1, 1])) == "[       'NaT' '2020-01-03']"


@pytest.mark.parametrize("keywords", [{"where": [[True], [False]]}, {"by": [0, 2, 2]}])
def test_an_integer_cannot_stand_for_an_empty_slice(keywords):
    out = np.full((2, 3) if "by" in keywords else 2, 7)
    with pytest.raises(ValueError, match="int64 has no NaN to stand for its quantile"):
        clreduce.quantile(np.ones((2, 3), int), 0.5, 1, out, method="lower", **keywords)
    assert (out == 7).all()


def test_rarer_arguments():
    a, out = np.arange(6.0).reshape(2, 3), np.full(3, 7)
    assert_same(clreduce.median(a, [0, 1]), np.float64(2.5))
    with pytest.raises(TypeError, match="out of quantile needs a float"):
        clreduce.quantile(a, 0.3, 0, out)
    assert clreduce.median(a, 0, out).tolist() == np.median(a, 0, out.copy()).tolist()
    with pytest.warns(RuntimeWarning, match="Mean of empty slice"):
        assert np.isnan(clreduce.nanquantile(np.zeros(0, int), 0.5, method="lower"))
    with pytest.raises(ValueError, match="bins has missing values"):
        clreduce.histogram(a, np.ma.masked_equal([0, 1, 6], 1))


def test_numpys_functions_take_device_arrays():
    a = values("f4", (4, 5))
    resident = clreduce.to_device(a)
    assert_same(np.median(resident, axis=0), clreduce.median(a, 0))
    assert_same(np.nanpercentile(resident, [10, 90]), clreduce.percentile(a, [10, 90]))
    out = clreduce.empty((2, 4), "f8")
    clreduce.quantile(resident, [0.1, 0.9], 1, out)
    assert_same(out.numpy(), clreduce.quantile(a, [0.1, 0.9], 1))


@alone
def test_memory_beyond_the_input_is_bounded():
    def status_bytes(field):
        with open("/proc/self/status") as status:
            return int(status.read().partition(f"{field}:")[2].split()[0]) * 1024

    period = np.random.default_rng(0).standard_normal(100_003)
    a = np.broadcast_to(period, (450, period.size))  # 360 MB
    labels = np.broadcast_to(np.arange(period.size) % 1000, a.shape)
    before = status_bytes("VmRSS")
    q = np.linspace(0, 1, 101)
    assert_same(
        clreduce.quantile(a, q, method="inverted_cdf"),
        np.quantile(period, q, method="inverted_cdf"),
    )
    assert_same(clreduce.median(a), np.median(period))
    assert_same(clreduce.median(a, by=labels), clreduce.median(period, by=labels[0]))
    assert status_bytes("VmHWM") - before <= 256 << 20
