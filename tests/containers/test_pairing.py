"""Operands are paired as their owner means, or the call raises."""

import itertools
import re

import grouped_oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_same

import clreduce

da, pd, xr = map(pytest.importorskip, ["dask.array", "pandas", "xarray"])

pytestmark = pytest.mark.filterwarnings("error")

WEIGHTED = ["sum", "nansum", "mean", "nanmean"]


def numbers(*shape, seed=0):
    """Small whole numbers, with which NumPy's own sums are exact."""
    return np.random.default_rng(seed).integers(1, 99, shape).astype(float)


# ---- The axes that weights run along ----


@pytest.mark.parametrize("name", WEIGHTED)
@pytest.mark.parametrize("hold", [np.asarray, np.ma.asarray, da.from_array, clreduce.to_device])
def test_weights_run_along_the_reduced_axes(name, hold):
    a, function = numbers(2, 3, 4), getattr(clreduce, name)
    for axis, shape, key in [
        (0, (2,), np.s_[:, None, None]),
        (-2, (3,), np.s_[None, :, None]),
        ((0, 2), (2, 4), np.s_[:, None, :]),
        ((2, 0), (2, 4), np.s_[:, None, :]),  # in the array's order, as by= is
        (0, (4,), np.s_[None, None, :]),  # These have other lengths, and so broadcast.
        (None, (3, 1), np.s_[None]),
    ]:
        weights = numbers(*shape, seed=1)
        result = np.asarray(function(hold(a), axis, weights=hold(weights)))
        spelled = np.broadcast_to(weights[key], a.shape)
        assert_same(result, np.asarray(grouped_oracle.weighted(name, a, spelled, axis)))


def test_they_agree_with_average_and_with_labels():
    a, weights = numbers(2, 3, 4), numbers(4, 2, seed=1)
    assert_same(clreduce.mean(a, (2, 0), weights=weights), np.average(a, (2, 0), weights))
    by_group = clreduce.sum(a[0], 0, by=[1, 0, 1], weights=[2, 3, 5])
    assert_same(by_group, np.stack([3 * a[0, 1], 2 * a[0, 0] + 5 * a[0, 2]]))


@pytest.mark.parametrize("name", WEIGHTED)
def test_two_readings_are_an_error_that_spells_each(name):
    function, square, out = getattr(clreduce, name), [[0.0, 0], [10, 10]], np.full(2, 7.0)
    advice = "weights[:, None] for axis 0, or weights[None, :] for axis 1"
    for options in ({}, {"out": out}, {"by": [0, 0]}):
        with pytest.raises(ValueError, match=re.escape(advice)):
            function(square, 0, weights=[3, 1], **options)
    assert out.tolist() == [7, 7]
    with pytest.raises(ValueError, match=re.escape("weights.transpose(1, 0)[:, :, None] for axes")):
        function(numbers(2, 2, 3), (1, 0), weights=numbers(2, 2))
    with pytest.raises(ValueError, match=r"\(5,\), which does not broadcast.*reduced axes"):
        function(square, 0, weights=np.ones(5))


@given(st.data())
def test_weights_have_their_one_reading_or_raise(data):
    shape = tuple(data.draw(st.lists(st.integers(1, 3), min_size=1, max_size=4)))
    own = tuple(data.draw(st.lists(st.integers(1, 3), max_size=len(shape))))
    axes = tuple(sorted(data.draw(st.sets(st.integers(0, len(shape) - 1)))))
    a, weights = numbers(*shape), np.arange(1.0, np.prod(own) + 1).reshape(own)
    readings = []
    if all(n in (1, m) for n, m in zip(own[::-1], shape[::-1], strict=False)):
        readings.append(np.broadcast_to(weights, shape))
    if len(own) < len(shape) and own == tuple(shape[at] for at in axes):
        kept = tuple(at for at in range(len(shape)) if at not in axes)
        readings.append(np.broadcast_to(np.expand_dims(weights, kept), shape))
    if readings and np.array_equal(readings[0], readings[-1]):
        assert_same(clreduce.sum(a, axes, weights=weights), (a * readings[0]).sum(axes))
    else:
        with pytest.raises(ValueError, match="more than one way" if readings else "not broadcast"):
            clreduce.sum(a, axes, weights=weights)


# ---- A column against a row ----


@pytest.mark.parametrize("function", [clreduce.covariance, clreduce.correlation])
@pytest.mark.parametrize("hold", [np.asarray, da.from_array])
def test_a_column_against_a_row(function, hold):
    x = numbers(5)
    for axis, pair in itertools.product([None, 0, 1], itertools.permutations([x, x[:, None]])):
        with pytest.raises(ValueError, match="column against a row"):
            function(*map(hold, pair), axis)
    with pytest.raises(ValueError, match="column against a row"):
        function(hold(numbers(4, 3, 1)), hold(numbers(4, 1, 2)))


def test_a_frame_of_one_column_against_a_series():
    frame = pd.DataFrame({"x": numbers(5)})
    with pytest.raises(ValueError, match="column against a row"):
        clreduce.correlation(frame[["x"]], frame.x)
    assert clreduce.correlation(frame[["x"]], frame[["x"]]) == 1


def test_columns_against_columns_give_a_matrix():
    x, y = numbers(9, 3), numbers(9, 2, seed=1)
    matrix = clreduce.covariance(x[:, :, None], y[:, None, :], axis=0)
    each = [[clreduce.covariance(first, second) for second in y.T] for first in x.T]
    assert_same(matrix, np.array(each))


# ---- Labels ----

OF_TWO = {
    "weights": lambda a, b: clreduce.mean(a, weights=b),
    "average": lambda a, b: clreduce.average(a, weights=b),
    "by": lambda a, b: clreduce.sum(a, by=b),
    "where": lambda a, b: clreduce.max(a, where=b > 1, initial=0),
    "where and by": lambda a, b: clreduce.sum(np.ones(a.shape), by=a, where=b > 1),
    "weights and by": lambda a, b: clreduce.sum(np.ones(a.shape), by=a, weights=b),
    "where of pairs": lambda a, b: clreduce.covariance(a, a, where=b > 1),
    "covariance": clreduce.covariance,
    "correlation": clreduce.correlation,
    "vdot": clreduce.vdot,
    "vecdot": clreduce.vecdot,
    "a list": lambda a, b: clreduce.sum([a, b], 0),
    "Accumulator": lambda a, b: clreduce.Accumulator().add(a, where=b > 1),
}
OF_TWO_SERIES = OF_TWO | {"dot": clreduce.dot, "bincount": clreduce.bincount}


def assert_by_position(call, a, b):
    np.testing.assert_equal(call(a, b), call(a.to_numpy(), b.to_numpy()))


@pytest.mark.parametrize("call", OF_TWO_SERIES.values(), ids=OF_TWO_SERIES)
@pytest.mark.parametrize("convert", [lambda s: s, pd.Series.to_xarray], ids=["pandas", "xarray"])
def test_series_in_another_order(call, convert):
    a = pd.Series([1, 2, 4, 3], list("abcd"))
    with pytest.raises(ValueError, match=r"same labels in another order.*\.exact"):
        call(convert(a), convert(a[::-1]))
    for b in (a + 1, pd.Series([4, 1, 2, 7], list("bcde")), pd.Series([4, 1, 2, 7])):
        assert_by_position(call, convert(a), convert(b))


INDEXES = [
    pd.RangeIndex(4),
    pd.Index([3, 1, 1, 2]),
    pd.Index([0.5, np.nan, 2.0, 1.0]),
    pd.Index(["a", 1, None, (2, 3)], tupleize_cols=False),
    pd.Index(list("wxyz")),
    pd.CategoricalIndex(list("abca")),
    pd.date_range("2001", periods=4),
    pd.date_range("2001", periods=4, tz="UTC"),
    pd.period_range("2001", periods=4, freq="M"),
    pd.IntervalIndex.from_tuples([(0, 2), (1, 3), (5, 6), (2, 4)]),
    pd.MultiIndex.from_product([[1, 2], ["p", "q"]]),
    pd.MultiIndex.from_product([[1, 2], ["p", "q"], [0.5]]),
]


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_every_kind_of_index(index):
    a = pd.Series(numbers(4), index)
    with pytest.raises(ValueError, match="another order"):
        clreduce.dot(a, a.iloc[[1, 0, 3, 2]])
    for other in INDEXES:
        labels = other.copy() if other is index else other[[1, 0, 3, 2]]
        assert_by_position(clreduce.dot, a, pd.Series(numbers(4, seed=1), labels))


def test_categories_that_are_sorted_in_another_way():
    a = pd.Series([1.0, 5], pd.CategoricalIndex(["x", "y"], ["x", "y"]))
    for index in (pd.CategoricalIndex(["y", "x"], ["y", "x"]), pd.Index(["y", "x"])):
        with pytest.raises(ValueError, match="another order"):
            clreduce.dot(a, pd.Series([5.0, 1], index))


def test_levels_go_by_their_names():
    grid = xr.DataArray(numbers(2, 2), {"a": [0, 1], "b": [0, 1]})
    a = grid.to_series()
    assert_by_position(clreduce.dot, a, a.swaplevel())
    for pair in [(a, grid.T.to_series()), (grid.stack(z=["a", "b"]), grid.stack(z=["b", "a"]))]:
        with pytest.raises(ValueError, match="another order"):
            clreduce.dot(*pair)


def test_series_within_lists_and_wrappers():
    a, wrap = pd.Series(numbers(3), list("abc")), pytest.importorskip("narwhals").from_native
    for call in [
        lambda b: clreduce.mean([a, a], 1, weights=b),
        lambda b: clreduce.vdot([a], [b]),
        lambda b: clreduce.sum([[a], [b]], 0),
        lambda b: clreduce.sum([a.set_axis(list("xyz")), a, b], 0),
        lambda b: clreduce.dot(a, wrap(b, allow_series=True)),
    ]:
        assert_same(call(a), call(a.reset_index(drop=True)))
        with pytest.raises(ValueError, match="another order"):
            call(a[::-1])


def test_the_same_instants_in_another_zone_are_in_the_same_order():
    a = pd.Series(numbers(4), pd.date_range("2001", periods=4, tz="UTC")).iloc[[2, 0, 1, 3]]
    assert_by_position(clreduce.dot, a, a.tz_convert("+01:00"))


@pytest.mark.parametrize("call", OF_TWO.values(), ids=OF_TWO)
def test_frames_in_another_order(call):
    a = pd.DataFrame(numbers(3, 2).astype(int), list("xyz"), list("pq"))
    for b in (a[::-1], a[["q", "p"]]):
        with pytest.raises(ValueError, match="another order"):
            call(a, b)
    assert_by_position(call, a, a + 1)


@pytest.mark.parametrize("library", ["polars.DataFrame", "pyarrow.table"])
def test_other_frames_with_their_columns_in_another_order(library):
    module, name = library.split(".")
    make = getattr(pytest.importorskip(module), name)
    columns = {"p": [1, 2], "q": [3, 4]}
    for a in (make(columns), pd.DataFrame(columns)):
        with pytest.raises(ValueError, match="another order"):
            clreduce.vdot(a, make({"q": [3, 4], "p": [1, 2]}))
        assert clreduce.vdot(a, make(columns)) == 30
        assert clreduce.vdot(a, make({"q": [1, 2], "r": [3, 4]})) == 30


def test_a_series_is_compared_with_the_axis_that_it_runs_along():
    a = pd.DataFrame(numbers(3, 2), list("xyz"), list("pq"))
    for axis, b in enumerate([a.p, a.loc["x"]]):
        for call in [
            lambda a, b, axis=axis: clreduce.mean(a, axis, weights=b),
            lambda a, b, axis=axis: clreduce.average(a, axis, b),
            lambda a, b, axis=axis: clreduce.sum(a, axis, by=b.astype(int)),
            lambda a, b, axis=axis: clreduce.vecdot(a, b, axis=-axis),
        ]:
            assert_by_position(call, a, b)
            with pytest.raises(ValueError, match="another order"):
                call(a, b[::-1])
    with pytest.raises(ValueError, match="another order"):
        clreduce.vdot(a[["p"]], a.p[::-1])


FIELD = xr.DataArray(numbers(3, 3).astype(int), dims=("lat", "lon"))


@pytest.mark.parametrize("call", OF_TWO.values(), ids=OF_TWO)
def test_a_dimension_in_different_places(call):
    for a, b in [(FIELD, FIELD.T), (FIELD.variable, FIELD.variable.T)]:
        with pytest.raises(ValueError, match=r"'l..' in different places.*\.exact"):
            call(a, b)
    assert_by_position(call, FIELD, FIELD + 1)
    assert_by_position(call, FIELD, FIELD.T.rename(lat="y", lon="x"))


def test_weights_of_one_dimension():
    of_lat, of_lon = FIELD[:, 0], FIELD[0]
    for axis in (None, 0, 1):
        with pytest.raises(ValueError, match=r"'lat' in different places.*\.exact"):
            clreduce.mean(FIELD, axis, weights=of_lat)
    assert_by_position(lambda a, b: clreduce.mean(a, weights=b), FIELD, of_lon)
    assert_by_position(lambda a, b: clreduce.mean(a, 0, weights=b), FIELD[:, :2], of_lat)
    assert_by_position(lambda a, b: clreduce.average(a, 0, b), FIELD, of_lat)
    with pytest.raises(ValueError, match="'lon' in different places"):
        clreduce.average(FIELD, 0, of_lon)
