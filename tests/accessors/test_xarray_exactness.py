"""xarray's `.exact` is exact, or it raises: in every method, whatever holds the elements."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from xarray.groupers import BinGrouper

import clreduce.xarray  # noqa: F401

dask = pytest.importorskip("dask")
pa = pytest.importorskip("pyarrow")


def series(values, lazy=False):
    """All its elements are in one group of "key", and in one year."""
    if lazy:  # `chunk` would look at objects.
        values = pytest.importorskip("dask.array").from_array(values, 3)
    time = pd.date_range("2001-01-01", periods=len(values))
    coords = {"time": time, "key": ("time", np.zeros(len(values), int))}
    return xr.DataArray(values, coords, "time", "amount")


def objects(*values):
    array = np.empty(len(values), object)
    array[:] = values
    return array


def ones_like(array):
    return xr.DataArray(np.ones(array.sizes["time"], bool), dims="time")


def last(result):
    return result.isel(time=-1)


# Each takes the statistic `name` of all the elements.
WAYS = {
    "plain": lambda x, name: getattr(x.exact, name)("time"),
    "groupby": lambda x, name: getattr(x.exact.groupby("key"), name)(),
    "resample": lambda x, name: getattr(x.exact.resample(time="YS"), name)(),
    "rolling": lambda x, name: last(getattr(x.exact.rolling(time=99, min_periods=1), name)()),
}
SUMS = {
    **{way: lambda x, call=call: call(x, "sum") for way, call in WAYS.items()},
    "cumsum": lambda x: last(x.exact.cumsum("time")),
    "weighted": lambda x: x.exact.weighted(ones_like(x)).sum(),
    "weighted groups": lambda x: x.exact.weighted(ones_like(x)).groupby("key").sum(),
}
ARITHMETIC = {
    **SUMS,
    **{
        f"{way} {name}": lambda x, call=call, name=name: call(x, name)
        for way, call in WAYS.items()
        for name in ("mean", "var", "std")
    },
    "cov": lambda x: x.exact.cov(ones_like(x)),
    "corr": lambda x: ones_like(x).exact.corr(x),
}


def value_of(result):
    return result.to_numpy().ravel()[0]


def nothing_computed():
    def refuse(*args, **kwargs):
        raise AssertionError("something was computed")

    return dask.config.set(scheduler=refuse)


def exactly(name, present, dtype):
    terms = [Fraction(each) for each in present]
    mean = sum(terms) / len(terms)
    variance = sum((each - mean) ** 2 for each in terms) / len(terms)
    value = {"sum": sum(terms), "mean": mean, "min": min(terms), "max": max(terms)}
    return oracle.rounded(value.get(name, variance), dtype, root=name == "std")


ELEMENTS = {
    "Float64": st.floats(-1e30, 1e30),
    "double[pyarrow]": st.floats(-1e30, 1e30),
    "Float32": st.floats(-(2.0**40), 2.0**40, width=32),
    "Int64": st.integers(-(2**63), 2**63 - 1),
    "UInt64": st.integers(0, 2**64 - 1),
    "int64[pyarrow]": st.integers(-(2**63), 2**63 - 1),
    "category": st.integers(-(2**63), 2**63 - 1),
    "Sparse[float64]": st.floats(-1e30, 1e30),
    "boolean": st.booleans(),
}


@given(st.data())
def test_extension_arrays_with_gaps_give_the_exact_value_rounded_once(data):
    dtype = data.draw(st.sampled_from(list(ELEMENTS)))
    present = data.draw(st.lists(ELEMENTS[dtype], min_size=1, max_size=9))
    whole = pd.Categorical(present) if dtype == "category" else pd.array(present, dtype)
    order = data.draw(st.permutations(range(-1, len(present))))
    array = series(whole.take(order, allow_fill=True))
    rounded_to = "f4" if dtype == "Float32" else "f8"
    for way, call in SUMS.items():
        assert value_of(call(array)) == exactly("sum", present, rounded_to), way
    name = data.draw(st.sampled_from(["mean", "var", "std", "min", "max"]))
    for way, call in WAYS.items():
        assert value_of(call(array, name)) == exactly(name, present, rounded_to), way
        assert value_of(call(array, "count")) == len(present), way


@pytest.mark.parametrize("way", SUMS)
def test_a_frame_of_nullable_floats(way):
    frame = pd.DataFrame({"a": [1e16, 1.5, -1e16, 1.5]}).convert_dtypes()
    assert frame.to_xarray().a.exact.sum() == 3
    assert value_of(SUMS[way](series(frame.a.array))) == 3


def test_what_is_missing_in_arrow_is_what_xarray_counts():
    array = series(pd.arrays.ArrowExtensionArray(pa.array([1, np.nan, 3, None])))
    assert (array.exact.sum(), array.exact.count()) == (4, array.count())


def test_gaps_that_are_not_skipped():
    array = series(pd.array([2**60, 1, None, 2], "Int64"))
    np.testing.assert_equal(array.exact.cumsum(skipna=False).data, [2.0**60] * 2 + [np.nan] * 2)
    assert array.exact.weighted(ones_like(array)).sum(skipna=False).isnull()
    with pytest.raises(ValueError, match="missing"):
        ones_like(array).exact.weighted(array)


def test_pairs_of_nullable_integers():
    large = series(pd.array([2**60 + 1, 2**60 + 2, None, 2**60 + 4], "Int64"))
    for small in (series(np.array([1, 2, 9, 4]), lazy) for lazy in (False, True)):
        assert (large.exact.cov(small), small.exact.corr(large)) == (7 / 3, 1)
        assert large.exact.weighted(small).sum() == float(7 * 2**60 + 21)


REFUSED = {
    "decimals": objects(*map(Decimal, ["1e16", 1, "-1e16", 1])),
    "fractions": objects(*[Fraction(1, 3)] * 4),
    "floats": objects(1e16, 1.0, -1e16, 1.0),
    "with a bool": objects(1e16, 1.0, -1e16, True),
    "with NaT": objects(1e16, 1.0, -1e16, pd.NaT),
    "with text": objects("1", 1e16, 1.0, -1e16),
    "arrays": objects(*[np.ones(1)] * 3, None),
    "Arrow decimals": pd.array([*map(Decimal, "1234")], pd.ArrowDtype(pa.decimal128(9, 2))),
}


@pytest.mark.parametrize("held", REFUSED)
def test_other_numbers_are_refused(held):
    values = REFUSED[held]
    for call in ARITHMETIC.values():
        with pytest.raises(TypeError, match=r"'amount' has dtype .*astype\(float\)"):
            call(series(values))
    assert series(values).exact.count() == series(values).count()


@pytest.mark.parametrize("way", ARITHMETIC)
def test_lazy_objects_are_refused_without_being_computed_unasked(way):
    with pytest.raises(TypeError, match=r"'amount' has dtype object.*astype\(float\)"):
        with nothing_computed():
            result = ARITHMETIC[way](series(REFUSED["with a bool"], lazy=True))
        result.compute()


@pytest.mark.skipif(np.finfo("g").nmant == 52, reason="a long double is a double")
def test_long_doubles_are_only_picked_and_counted():
    array = series(np.array([1, 2, np.nan], "g"), lazy=True)
    assert (array.exact.max(), array.exact.count()) == (2, 2)
    with nothing_computed(), pytest.raises(TypeError, match="astype"):
        array.exact.sum()


@pytest.mark.parametrize("lazy", [False, True])
def test_text_is_joined_but_never_read_as_numbers(lazy):
    array = series(objects("1e16", "1", "-1e16", "1"), lazy)
    for way in ("plain", "groupby", "resample", "cumsum"):
        assert value_of(SUMS[way](array)) == "1e161-1e161"
    for call in WAYS.values():
        with pytest.raises(TypeError, match="astype"):
            call(array, "mean").compute()


@pytest.mark.parametrize("lazy", [False, True])
def test_bools_that_xarray_has_boxed(lazy):
    array = series(objects(np.nan, True, False, True, True), lazy)
    for way, call in WAYS.items():
        assert [value_of(call(array, name)) for name in ("sum", "mean")] == [3, 0.75], way


@pytest.mark.parametrize("way", ["plain", "groupby", "resample"])
def test_dates_stay_lazy(way):
    cftime = pytest.importorskip("cftime")
    days = [1, 2, 4, 9]
    dates = np.array([datetime.date(2001, 1, day) for day in days], "M8[ns]")
    for values in (
        dates,
        dates - dates[0],
        objects(*(cftime.DatetimeNoLeap(1, 1, d) for d in days)),
    ):
        with nothing_computed():
            result = WAYS[way](series(values, lazy=True), "mean")
        assert result.dtype == values.dtype
        assert value_of(result) == value_of(series(values).mean())


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("way", ["plain", "groupby", "resample"])
def test_dates_and_durations_are_rounded_once(way, lazy):
    for dtype in ("M8[ns]", "m8[ns]", "m8[s]"):
        values = np.array([2**62 + 1, 2**62 + 2, "NaT"], dtype)
        mean = value_of(WAYS[way](series(values, lazy), "mean"))
        assert (mean, mean.dtype) == (values[1], values.dtype)
    with pytest.raises(OverflowError):
        WAYS[way](series(values[:2], lazy), "sum").compute()
    durations = np.full(300, 400 * 86400 * 10**9 + 1, "m8[ns]")
    assert value_of(WAYS[way](series(durations, lazy), "mean")) == durations[0]


def test_durations_in_arrow_and_with_nat():
    values = np.array([10**16 + 1, "NaT", 10**16 + 1], "m8[ns]")
    for array in (series(values), series(pd.array(values).astype("duration[ns][pyarrow]"))):
        assert array.exact.mean() == values[0]
        assert array.exact.sum(skipna=True, min_count=2) == 2 * values[0]
        assert array.exact.sum().isnull() and array.exact.mean(skipna=False).isnull()
        assert array.exact.sum(skipna=True, min_count=3).isnull()


@pytest.mark.parametrize("lazy", [False, True])
def test_the_mean_of_cftime_dates_is_rounded_once(lazy):
    """They span more microseconds than a float holds."""
    date = pytest.importorskip("cftime").Datetime360Day
    array = series(objects(date(1, 1, 1, 0, 0, 0, 1), date(8001, 1, 1, 0, 0, 0, 2)), lazy)
    for way in ("plain", "groupby"):
        assert value_of(WAYS[way](array, "mean")) == date(4001, 1, 1, 0, 0, 0, 2)


@pytest.mark.parametrize("lazy", [False, True])
def test_wide_integers_count_exactly_beside_floats(lazy):
    array, floats = series(np.array([2**60 + 1, 2**60 + 3]), lazy), series(np.array([-1.0, 1.0]))
    assert array.exact.weighted(floats).sum() == floats.exact.weighted(array).sum() == 2
    assert (array.exact.cov(floats), floats.exact.corr(array)) == (2, 1)


def test_windows_of_objects_do_not_go_through_floats():
    """They would in Bottleneck, which xarray may use."""
    array = series(objects(2**60 + 1, 2**60 + 3, 2**60 + 2))
    with xr.set_options(use_bottleneck=True):
        assert value_of(WAYS["rolling"](array, "max")) == 2**60 + 3


@pytest.mark.parametrize("lazy", [False, True])
def test_wide_integers_are_not_rounded_on_their_way_in(lazy):
    array = series(np.array([2**53 + 1, -(2**53)]), lazy)
    weights = series(np.array([1, 1, 1]))  # which has a day more
    for join in ("inner", "outer", "right"):
        with xr.set_options(arithmetic_join=join):
            weighted = array.exact.weighted(weights)
            assert (weighted.sum(), weighted.sum(skipna=True), weighted.mean()) == (1, 1, 0.5)
            assert weighted.groupby("key").mean() == 0.5


@pytest.mark.parametrize("lazy", [False, True])
def test_a_sum_of_integers_that_ends_as_a_float_does_not_wrap(lazy):
    array, total = series(np.full(4, 2**62 + 257), lazy), float(2**64 + 1028)
    with_a_gap = {"key": BinGrouper([-1, 1, 2])}
    assert array.exact.sum(skipna=True, min_count=1) == total
    assert array.exact.groupby(with_a_gap).sum()[0] == total
    assert array.exact.weighted(ones_like(array)).groupby(with_a_gap).sum()[0] == total


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_narrow_floats_are_rounded_once(name, lazy):
    """The sum is just above a tie, by less than a wider float can tell."""
    ml_dtypes = pytest.importorskip("ml_dtypes")
    info = ml_dtypes.finfo(name)
    terms = [1024, 512 * float(info.eps), float(info.smallest_subnormal), np.nan]
    array, total = series(np.array(terms).astype(name), lazy), 1024 + 1024 * float(info.eps)
    results = [
        *(SUMS[way](array) for way in (*WAYS, "cumsum")),
        array.exact.sum(min_count=1),
        array.exact.groupby(key=BinGrouper([-1, 1, 2])).sum(min_count=1),
    ]
    for result in results:
        assert result.dtype == result.compute().dtype == name
        assert float(value_of(result)) == total


def test_integers_that_are_still_in_their_file(tmp_path):
    pytest.importorskip("netCDF4")
    length = 1 << 17
    stored = xr.DataArray(np.full(length, 2**62 + 257), {"key": ("t", np.zeros(length))}, "t")
    stored.to_netcdf(tmp_path / "a")
    with xr.open_dataarray(tmp_path / "a") as opened:
        total = float(length * (2**62 + 257))
        assert opened.exact.sum(skipna=True, min_count=1) == total
        assert opened.exact.groupby(key=BinGrouper([-1, 1, 2])).sum()[0] == total


def test_a_variable_gets_the_dimension_of_the_groups_from_its_weights():
    weights = series(np.array([1e16, 1, 2, -1e16])).assign_coords(key=("time", [0, 0, 1, 0]))
    dataset = xr.Dataset({"level": 3.0}, weights.coords)
    assert list(dataset.exact.weighted(weights).groupby("key").sum().level) == [3, 6]


def test_lazy_results_of_the_same_objects_are_told_apart():
    array = series(objects(True, None, False, True), lazy=True)
    results = dask.compute(array.exact.sum(), array.exact.var(), array.exact.var(ddof=1))
    assert [each.item() for each in results] == [2, 2 / 9, 1 / 3]


def test_windows_of_complex_numbers():
    array = series(np.array([1e16, 1, -1e16, np.nan, 1]) * (1 + 2j))
    assert value_of(SUMS["rolling"](array)) == 2 + 4j


@pytest.mark.parametrize("labels", [range(1, 4), pd.RangeIndex(3)])
def test_groups_whose_labels_are_a_range(labels):
    array = xr.DataArray([1.0, 2, 4], {"x": [0.5, 1.5, 2.5]})
    result = array.exact.groupby(x=BinGrouper([0, 1, 2, 3], labels=labels)).sum()
    assert (list(result.indexes["x_bins"]), result.sel(x_bins=labels[1])) == (list(labels), 2)
    by_index = array.assign_coords(x=pd.RangeIndex(5, 8)).exact.groupby("x").sum()
    assert by_index.sel(x=6) == 2


def test_a_coordinate_is_an_array_too():
    x = xr.DataArray(np.zeros(4), {"x": [1e16, 1, -1e16, 2]}).x
    assert x.exact.sum() == x.exact.cumsum()[-1] == x.exact.rolling(x=4).sum()[-1] == 3
    assert (
        x.exact.weighted(xr.ones_like(x.x, float)).sum() == x.exact.groupby("x").sum().exact.sum()
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum(["time", "time"]),
        lambda x: x.sum(min_count="2"),
        lambda x: x.var(ddof="1"),
        lambda x: x.var(ddof=None),
        lambda x: x.groupby("absent"),
        lambda x: x.groupby("key").mean("absent"),
        lambda x: x.groupby("key").mean(["time", "absent"]),
        lambda x: x.resample(key="MS"),
        lambda x: x.rolling(time=0),
        lambda x: x.rolling(time=2, min_periods=0),
        lambda x: x.rolling(time=2.5).sum(),
        lambda x: x.weighted([1, 2, 3]),
    ],
)
def test_bad_arguments_raise_what_xarray_raises(call):
    array = series(np.array([1.0, 2, 4]))
    with xr.set_options(use_flox=False, use_bottleneck=False), pytest.raises(Exception) as theirs:
        call(array)
    built_in = next(each for each in theirs.type.__mro__ if each.__module__ == "builtins")
    with pytest.raises(built_in):
        call(array.exact)
