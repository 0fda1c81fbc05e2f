"""Arguments, errors and warnings for dates and durations."""

import datetime
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.filterwarnings("error")

DATES = np.array([[1, 2, 9], [4, 4, 1]], "M8[s]")
DURATIONS = DATES.view("m8[s]")
PLAIN = ["mean", "std", "min", "max", "argmin", "argmax"]
OFFERED = [*PLAIN, *(f"nan{name}" for name in PLAIN), "sem"]
both_kinds = pytest.mark.parametrize("a", [DATES, DURATIONS], ids=["dates", "durations"])


def outcome(name, a, **options):
    """Where the result is missing, or the error; and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = getattr(clreduce, name)(a, **options)
        except ValueError as error:
            return str(error)
    found = result if "arg" in name else ~np.isfinite(result)
    return np.ma.array(found).tolist(), [str(each.message) for each in caught]


@pytest.mark.parametrize("name", [*OFFERED, "sum", "nansum"])
def test_nat_acts_as_nan(name):
    floats = np.array([[1, np.nan, 3], [np.nan] * 3, [5, 7, 6], [np.nan, 2, np.nan]])
    cases = [{}, {"axis": 1}, {"axis": 0, "by": [0, 3, 0, 2]}]
    if name.endswith(("std", "sem")):
        cases += [{"axis": 1, "ddof": 3}]
    if name.endswith(("sum", "mean", "std")):
        cases += [
            {"axis": 1, "where": [False, True, False]},
            {"axis": 1, "weights": [1, np.nan, 2]},
        ]
    for a in (floats, floats[:, :0], np.ma.array(floats, mask=floats > 4)):
        for options in cases if a.size else cases[:3]:
            assert outcome(name, a.astype("m8[s]"), **options) == outcome(name, a, **options)


@pytest.mark.parametrize("unit", ["Y", "D", "15m", "ns", "as"])
@pytest.mark.parametrize("order", "<>")
def test_results_keep_the_unit(unit, order):
    a = np.array([0, 3], f"{order}M8[{unit}]")
    for held in (a, np.ma.array(a)):
        assert_same(clreduce.mean(held), np.datetime64(2, unit))
        assert_same(clreduce.mean(held, weights=[2.0, 1.0]), np.datetime64(1, unit))
        assert_same(clreduce.std(held), np.timedelta64(2, unit))
        assert_same(clreduce.sum(held.view(f"{order}m8[{unit}]")), np.timedelta64(3, unit))


NOT_OFFERED = {
    "var": clreduce.var,
    "weighted var": lambda a: clreduce.nanvar(a, weights=np.ones(3)),
    "describe": clreduce.describe,
    "skew": clreduce.skew,
    "kurtosis": clreduce.kurtosis,
    "any": clreduce.any,
    "count_nonzero": clreduce.count_nonzero,
    "vector_norm": clreduce.vector_norm,
    "dot": lambda a: clreduce.dot(a, np.ones(3)),
    "vdot": lambda a: clreduce.vdot(np.ones(3), a),
    "covariance": lambda a: clreduce.covariance(a, a),
    "correlation": lambda a: clreduce.correlation(np.ones(3), a),
    "cumsum": clreduce.cumsum,
    "move_mean": lambda a: clreduce.move_mean(a, 2),
    "move_max": lambda a: clreduce.move_max(a, 2),
    "Accumulator": lambda a: clreduce.Accumulator().add(a),
    "as weights": lambda a: clreduce.mean(np.ones(3), weights=a),
    "as their own weights": lambda a: clreduce.mean(a, weights=a),
    "as weights of bins": lambda a: clreduce.bincount([0, 0, 1], a),
    "as labels": lambda a: clreduce.sum(np.ones(3), by=a),
    "as where": lambda a: clreduce.sum(np.ones(3), where=a),
    "as out": lambda a: clreduce.sum(np.ones((3, 2), int), 1, out=a),
    "as out of positions": lambda a: clreduce.argmax(np.stack([a, a]), 0, out=a),
    "as dtype": lambda a: clreduce.sum(np.ones(3, int), dtype=a.dtype),
    "with a dtype": lambda a: clreduce.mean(a, dtype=float),
    "with their own dtype": lambda a: clreduce.mean(a, dtype=a.dtype),
}


@both_kinds
@pytest.mark.parametrize("call", NOT_OFFERED.values(), ids=NOT_OFFERED)
def test_what_is_not_offered_names_the_dtype(call, a):
    with pytest.raises(TypeError, match=re.escape(str(a.dtype))):
        call(a[0].copy())


def test_dates_have_no_sum():
    for options in ({}, {"weights": np.ones(DATES.shape)}, {"by": np.zeros(DATES.shape, int)}):
        with pytest.raises(TypeError, match=r"^nansum is not offered for the dtype datetime64"):
            clreduce.nansum(DATES, **options)


@both_kinds
def test_average(a):
    assert_same(clreduce.average(a, 1), clreduce.mean(a, 1))
    mean, total = clreduce.average(a, 1, [0.5, 1, 1], returned=True)
    assert_same(mean, clreduce.mean(a, 1, weights=[1, 2, 2]))
    assert_same(total, np.array([2.5, 2.5]))
    with pytest.raises(ZeroDivisionError):
        clreduce.average(a, 1, [1, 0, -1])


@both_kinds
@pytest.mark.parametrize("name", ["mean", "std", "max", "nanmin"])
def test_out_has_the_dtype_of_the_result(a, name):
    function = getattr(clreduce, name)
    expected = function(a, 1)
    for dtype in (expected.dtype, expected.dtype.newbyteorder()):
        out = np.zeros(2, dtype)
        assert function(a, 1, out=out) is out
        assert_same(out.astype(expected.dtype), expected)
    for dtype in {*map(np.dtype, ["M8[s]", "m8[s]", "M8[ms]", "m8[D]", "i8", "f8"])} - {
        expected.dtype
    }:
        out = np.zeros(2, dtype)
        with pytest.raises(TypeError, match=f"^out of {name} of .* needs dtype"):
            function(a, 1, out=out)
        assert not out.view("i8").any()
    assert clreduce.argmax(a, 1, out=np.zeros(2, "i4")).tolist() == [2, 0]


def test_initial_is_converted_if_it_stays_the_same():
    minute = np.datetime64(60, "s")
    for initial in (minute, np.datetime64(1, "m"), np.array(minute), minute.item(), str(minute)):
        assert_same(clreduce.max(DATES, initial=initial), minute)
    for initial in (
        60,
        np.int8(60),
        "60",
        np.timedelta64(60_000, "ms"),
        datetime.timedelta(minutes=1),
    ):
        assert_same(clreduce.sum(DURATIONS, initial=initial), np.timedelta64(81, "s"))
    assert_same(clreduce.min(DATES[:0], initial=minute), minute)
    assert clreduce.min(DATES.view("M8[ns]"), initial=pd.Timestamp(-1)) == np.datetime64(-1, "ns")


@both_kinds
def test_nat_as_initial(a):
    for initial in (a.dtype.type("NaT", "ms"), "NaT", pd.NaT):
        assert_same(clreduce.max(a, initial=initial), a.dtype.type("NaT", "s"))
        assert_same(clreduce.nanmax(a, initial=initial), a.max())


@pytest.mark.parametrize(
    ("a", "initial"),
    [
        (DATES, np.datetime64(1, "ms")),
        (DATES.view("M8[ns]"), np.datetime64("3000")),
        (DATES.view("M8[ns]"), "9999-12-31T23:59:59.999999999"),
        (DATES, "2001-01-01T00:00:00.5"),
        (DURATIONS.view("m8[us]"), datetime.timedelta.max),
        (DATES, np.timedelta64(1, "s")),
        (DATES, 0),
        (DURATIONS, DATES[0, 0]),
        (DURATIONS, 1.5),
        (DURATIONS, 2.0),
        (DURATIONS, np.timedelta64(1, "Y")),
    ],
    ids=str,
)
def test_a_bad_initial(a, initial):
    with pytest.raises((TypeError, ValueError, OverflowError), match=r"^initial=.* cannot be"):
        clreduce.max(a, initial=initial)


@pytest.mark.parametrize("hold", [np.array, np.ma.array])
def test_a_result_out_of_range_spares_out(hold):
    a, out = hold(np.array([[1, 2], [-(2**62), -(2**62)]], "m8[ns]")), np.zeros(2, "m8[ns]")
    with pytest.raises(OverflowError):
        clreduce.sum(a, 1, out=out)
    with pytest.raises(OverflowError):
        clreduce.mean(a.T, 1, out=out, weights=np.array([[-1, 2]]) * 1.0 + [[-1, 1]])
    assert not out.view("i8").any()
    assert clreduce.mean(a, 1)[1] == a[1, 0]
