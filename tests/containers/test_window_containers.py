"""The labels, coordinates, weights and pairs of scans, in other libraries' containers."""

import datetime

import numpy as np
import pytest
from oracle import assert_same

import clreduce

pd, pa, pl = map(pytest.importorskip, ["pandas", "pyarrow", "polars"])

X, Y = np.random.default_rng(0).normal(size=(2, 6))
LABELS = np.array([0, 1, 0, 0, 1, 1])
MINUTES = np.array([0, 20, 50, 70, 100, 130])
# Oslo's clocks go back after the first three.
UTC = pd.DatetimeIndex(np.datetime64("2024-10-27T00:00", "us") + MINUTES.astype("m8[m]"))
ZONED = UTC.tz_localize("UTC").tz_convert("Europe/Oslo")

TIMES = {
    "index": lambda index: index,
    "series": pd.Series,
    "array": lambda index: index.array,
    "objects": lambda index: pd.Series(index, dtype=object),
    "timestamps": list,
    "datetimes": lambda index: list(index.to_pydatetime()),
    "durations": lambda index: list((index - index[0]).to_pytimedelta()),
    "arrow": pa.array,
    "chunks": lambda index: pa.chunked_array([pa.array(index[:2]), pa.array(index[2:])]),
    "arrow in pandas": lambda index: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(index))),
    "polars": lambda index: pl.from_arrow(pa.array(index)),
    "xarray": lambda index: pytest.importorskip("xarray").DataArray(X, {"time": index}).time,
}


@pytest.mark.parametrize("index", [UTC, ZONED], ids=["naive", "zoned"])
@pytest.mark.parametrize("kind", TIMES)
def test_times(kind, index):
    result = clreduce.move_sum(X, "1h", on=TIMES[kind](index))
    assert_same(result, clreduce.move_sum(X, 60, on=MINUTES))


def test_dates_and_numbers():
    dates = [datetime.date(2024, 1, 1) + datetime.timedelta(int(days)) for days in MINUTES]
    expected = clreduce.move_sum(X, 60, on=MINUTES)
    for on in dates, pa.array(dates), pl.Series(dates), pd.Series(dates):
        assert_same(clreduce.move_sum(X, "60D", on=on), expected)
    for on in pd.Series(MINUTES, dtype="Int64"), pd.Index(MINUTES), pl.Series(MINUTES / 1):
        assert_same(clreduce.move_sum(X, 60, on=on), expected)


def test_a_missing_time_is_named():
    times = [*ZONED[:4], None, ZONED[5]]
    index = pd.DatetimeIndex(times)
    for on in times, index, list(index), pa.array(index), pl.from_arrow(pa.array(index)):
        with pytest.raises(ValueError, match=r"on\[4\]"):
            clreduce.move_sum(X, "1h", on=on)
    with pytest.raises(TypeError, match="mixes dates with a time zone"):
        clreduce.move_sum(X, "1h", on=[*UTC[:3], *ZONED[3:]])


def test_a_mask_on_any_operand_leaves_the_element_out():
    hides_x, hides_y = np.eye(6, dtype=bool)[[1, 4]]
    gaps = np.where(hides_x | hides_y, np.nan, X)
    in_pieces = pa.chunked_array([pa.array(X[:3], mask=hides_x[:3]), X[3:]])
    for x in np.ma.array(X, mask=hides_x), in_pieces:
        for y in np.ma.array(Y, mask=hides_y), pa.array(Y, mask=hides_y):
            assert_same(clreduce.move_cov(x, y, 4, 2), clreduce.move_cov(gaps, Y, 4, 2))
            result = clreduce.move_mean(x, 2, 1, weights=y, by=pl.Series(LABELS))
            assert_same(result, clreduce.move_mean(gaps, 2, 1, weights=Y, by=LABELS))


def test_a_null_label_is_left_out():
    result = clreduce.cumsum(X, by=pa.array([0, None, 0, 0, 1, 1]))
    assert_same(result, clreduce.cumsum(X, by=[0, -1, 0, 0, 1, 1]))


def test_labels_in_another_order_are_refused():
    series, turned = pd.Series(X), pd.Series(LABELS)[::-1]
    for call in [
        lambda: clreduce.cumsum(series, by=turned),
        lambda: clreduce.cumsum(series.to_frame(), 0, by=turned),
        lambda: clreduce.move_max(series.to_frame(), 2, axis=0, by=turned),
        lambda: clreduce.move_sum(series, 2, on=turned),
        lambda: clreduce.move_sum(series, 2, weights=turned),
        lambda: clreduce.move_sum(X, 2, weights=series, by=turned),
        lambda: clreduce.move_cov(series, turned, 2),
    ]:
        with pytest.raises(ValueError, match="the same labels in another order"):
            call()


def test_units_are_not_converted():
    metres = pytest.importorskip("pint").UnitRegistry().m
    with pytest.warns(UserWarning, match="the unit of on"):
        clreduce.move_sum(X, 60, on=MINUTES * metres)
    with pytest.raises(TypeError, match="must be a number"):
        clreduce.move_sum(X, 60 * metres, on=MINUTES)


def test_labels_and_coordinates_on_a_device_do_not_move_the_call(device):
    by, on = clreduce.to_device(LABELS, device), clreduce.to_device(MINUTES, device)
    for labels in by, clreduce.Groups(by):
        with clreduce.profile() as runs:
            result = clreduce.move_sum(X, 60, by=labels, on=on)
        assert [run.device for run in runs] == [None]
        assert_same(result, clreduce.move_sum(X, 60, by=LABELS, on=MINUTES))
