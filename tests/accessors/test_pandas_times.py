"""pandas' `.exact` rounds dates and durations once, and keeps pandas' types for them."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import clreduce.pandas  # noqa: F401

LONG = 10**16 + 1  # which no float holds
DAYS = pd.date_range("2001-01-01", periods=4, freq="h")
DURATIONS = ["m8[ns]", "duration[ns][pyarrow]"]
DATES = ["M8[ns]", "datetime64[ns, Asia/Tokyo]", "timestamp[ns, tz=Asia/Tokyo][pyarrow]"]


def column_of(counts, dtype):
    """Of nanoseconds, with None for what is missing."""
    kind = pa.timestamp("ns", "UTC" if "Tokyo" in dtype else None)
    array = pa.array(counts, pa.duration("ns") if dtype in DURATIONS else kind)
    return array.to_pandas().astype(dtype).set_axis(DAYS[: len(counts)])


def every_way(series, name, **options):
    across = pd.DataFrame({at: series.array[at : at + 1] for at in range(len(series))})
    return [
        getattr(series.exact, name)(**options),
        getattr(series.to_frame("v").assign(w=0.5).exact, name)(**options).iloc[0],
        getattr(across.exact, name)(axis=1, **options).iloc[0],
        getattr(across.exact, name)(axis=None, **options),
        getattr(series.exact.groupby(np.zeros(len(series))), name)(**options).iloc[0],
        getattr(series.exact.resample("D"), name)(**options).iloc[0],
    ]


@pytest.mark.parametrize("dtype", DURATIONS + DATES)
def test_means_and_deviations(dtype):
    series = column_of([LONG - 5, None, LONG + 4, LONG], dtype)
    assert every_way(series, "mean") == [series.iloc[3]] * 6
    assert every_way(series, "std") == [pd.Timedelta(5)] * 6  # the root of 61 / 3
    assert (
        every_way(column_of([LONG, LONG + 1], dtype), "mean")
        == [series.iloc[3] + pd.Timedelta(1)] * 6
    )
    for missing in (every_way(series, "mean", skipna=False), every_way(series, "std", ddof=3)):
        assert pd.isna(missing).all()


@pytest.mark.parametrize("dtype", DURATIONS)
def test_sums(dtype):
    series = column_of([2**62, 2**62, None, 1 - 2**62], dtype)
    assert every_way(series, "sum") == [pd.Timedelta(2**62 + 1)] * 6
    assert pd.isna(every_way(series, "sum", min_count=4)).all()
    with pytest.raises(OverflowError):
        series[:2].exact.sum()


@pytest.mark.parametrize("dtype", DATES)
def test_what_pandas_does_not_offer(dtype):
    series = column_of([1, 2], dtype)
    for name in ("sum", "var"):
        for source in (series.exact, series.to_frame().exact, series.exact.groupby([0, 0])):
            with pytest.raises(TypeError):
                getattr(source, name)()


def test_durations_in_the_other_byte_order():
    """pandas keeps their bytes, and itself reads them as native ones."""
    swapped = np.array([1, "NaT", 5], np.dtype("m8[s]").newbyteorder())
    series, seconds = pd.Series(swapped, DAYS[:3]), pd.Timedelta(seconds=1)
    across = pd.DataFrame({0: swapped[:1], 1: swapped[2:]})
    for name, count in {"sum": 6, "mean": 3, "std": 3}.items():
        assert getattr(series.exact, name)() == count * seconds
        assert getattr(across.exact, name)(axis=1).tolist() == [count * seconds]
        for source in (
            series.to_frame().exact,
            series.exact.groupby([0] * 3),
            series.exact.resample("D"),
        ):
            assert getattr(source, name)().tolist() == [count * seconds]


def test_a_row_counts_in_its_finest_unit():
    frame = pd.DataFrame({"a": np.array([10**7], "m8[s]"), "b": np.array([2], "m8[ns]")})
    assert frame.exact.mean(axis=1).tolist() == [pd.Timedelta(5 * 10**15 + 1)]


def test_days_periods_and_times_of_day():
    days = [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 3)]
    dates = pd.Series(days, dtype="date32[pyarrow]")
    assert dates.exact.mean() == days[2]
    assert dates.exact.std(ddof=0) == pd.Timedelta(hours=12)
    assert dates.astype("date64[pyarrow]").exact.std(ddof=0) == pd.Timedelta(hours=12)
    periods = pd.Series(days, dtype="period[D]")
    assert periods.exact.groupby([0, 0, 0]).mean().tolist() == [periods[2]]
    assert pd.concat([periods] * 2, axis=1).exact.mean(axis=1).equals(periods)
    clock = pd.Series([datetime.time(0, 0, 1), datetime.time(0, 0, 2)], dtype="time32[s][pyarrow]")
    assert clock.exact.mean() == clock[1]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
def test_sparse_dates(dtype):
    dense = column_of([LONG, None, LONG + 2], dtype)
    sparse = dense.astype(pd.SparseDtype(dtype))
    assert every_way(sparse, "mean") == [dense.iloc[0] + pd.Timedelta(1)] * 6
    assert every_way(sparse, "std", ddof=0) == [pd.Timedelta(1)] * 6
    assert sparse.exact.mean(skipna=False) is pd.NaT


def test_sparse_dates_have_no_sum():
    sparse = column_of([1, 2], "M8[ns]").astype(pd.SparseDtype("M8[ns]"))
    for source in (sparse.exact, sparse.exact.groupby([0, 0])):
        with pytest.raises(TypeError, match="sum"):
            source.sum()
