"""Dates and durations in every container."""

import datetime

import numpy as np
import pytest
from oracle import assert_same

import clreduce
from clreduce._chunks import walk
from clreduce._containers import stored

da, pa, pd, pl, xr = map(
    pytest.importorskip, ["dask.array", "pyarrow", "pandas", "polars", "xarray"]
)
pytestmark = pytest.mark.filterwarnings("error")

TICKS = 17 * 10**14 + np.array([5, 1, 900, 33, 1, 71])
NAMES = ["mean", "std", "sem", "min", "max", "argmin", "nanargmax", "nanmean", "nanstd", "nanmin"]
LABELS, WEIGHTS = np.array([0, 2, 0, 2, 0, 2]), np.arange(6) / 8
both_kinds = pytest.mark.parametrize("dtype", ["M8[us]", "m8[ns]"])


def results_of(a):
    names = [*NAMES, "sum"] if np.asarray(clreduce.max(a)).dtype.kind == "m" else NAMES
    found = [getattr(clreduce, name)(a) for name in names]
    found += [clreduce.nanmean(a, weights=WEIGHTS), clreduce.std(a, where=WEIGHTS > 0)]
    return [*found, clreduce.nanmax(a, by=LABELS), clreduce.nanstd(a, by=LABELS, weights=WEIGHTS)]


def assert_same_results(held, a):
    for ours, expected in zip(results_of(held), results_of(a), strict=True):
        ours = ours.compute() if isinstance(ours, da.Array) else ours
        assert np.array_equal(np.ma.getmaskarray(ours), np.ma.getmaskarray(expected))
        assert_same(np.ma.compressed(ours), np.ma.compressed(expected))


HOLDERS = {
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "list": list,
    "series": pd.Series,
    "index": pd.Index,
    "pandas array": pd.array,
    "sparse": pd.arrays.SparseArray,
    "xarray": xr.DataArray,
    "device": clreduce.to_device,
    "dask": lambda a: da.from_array(a, ((1, 0, 3, 2),)),
    "big-endian dask": lambda a: da.from_array(HOLDERS["big-endian"](a), 4),
}


@both_kinds
@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_containers_with_nat(hold, dtype):
    a = TICKS.astype(dtype)
    assert_same_results(hold(a), a)
    a[3] = "NaT"
    assert_same_results(hold(a), a)


def arrow(a):
    return pa.array(a.data, mask=a.mask)


WITH_NULLS = {
    "pyarrow": arrow,
    "sliced": lambda a: arrow(np.ma.concatenate([a[:3], a]))[3:],
    "chunked": lambda a: pa.chunked_array([arrow(a[:4]), arrow(a[4:])]),
    "dictionary": lambda a: arrow(a).dictionary_encode(),
    "polars": lambda a: pl.Series(arrow(a)),
    "pandas": lambda a: pd.Series(pd.arrays.ArrowExtensionArray(arrow(a))),
    "categorical": lambda a: pd.Categorical(a.filled(np.array("NaT", a.dtype))),
    "list": list,
    "dask": lambda a: da.from_array(a, 1, asarray=False),
}


@both_kinds
@pytest.mark.parametrize("hold", WITH_NULLS.values(), ids=WITH_NULLS)
def test_nulls_are_left_out(hold, dtype):
    a = np.ma.array(TICKS.astype(dtype), mask=[1, 0, 0, 0, 0, 0])
    assert clreduce.mean(a) == clreduce.mean(a.data[1:])
    assert_same_results(hold(a), a)


def test_the_units_of_arrow():
    for unit in ("s", "ms", "us", "ns"):
        assert_same(clreduce.max(pa.array([7], pa.timestamp(unit))), np.datetime64(7, unit))
        assert_same(clreduce.max(pa.array([7], pa.duration(unit))), np.timedelta64(7, unit))
    days = [datetime.date(1969, 12, 30), None, datetime.date(1970, 1, 5)]
    for held in (pa.array(days), pl.Series(days), pd.Series(days, dtype="date32[pyarrow]")):
        assert_same(clreduce.mean(held), np.datetime64("1970-01-02"))
    assert_same(clreduce.mean(pa.array(days, pa.date64())), np.datetime64("1970-01-02", "ms"))
    with pytest.raises(TypeError, match="times of day"):
        clreduce.mean(pa.array([1], pa.time32("s")))


def test_a_time_zone_is_refused():
    dates = pd.Series(pd.date_range("2001", periods=3, tz="Europe/Oslo"))
    in_arrow = pa.array(dates)
    for held in (
        dates,
        pd.Index(dates),
        dates.to_frame(),
        dates.astype("category"),
        pd.arrays.ArrowExtensionArray(in_arrow),
        in_arrow,
        pa.table({"t": in_arrow}),
        pl.Series(in_arrow),
    ):
        with pytest.raises(TypeError, match=f"{type(held).__name__} of dates with a time zone"):
            clreduce.mean(held)
    with pytest.raises(TypeError):
        clreduce.mean(dates.to_xarray())
    with pytest.raises(ValueError, match="time zone"):
        clreduce.max(dates.dt.tz_convert(None), initial=dates[0])
    assert clreduce.mean(dates.dt.tz_convert(None)) == np.datetime64("2001-01-01T23")


SIDE_BY_SIDE = {
    "frame": lambda *columns: pd.DataFrame(dict(enumerate(columns))),
    "table": lambda *columns: pa.table(list(columns), ["a", "b"]),
    "arrays": lambda *columns: list(columns),
    "scalars": lambda *columns: [list(column) for column in columns],
    "masked arrays": lambda *columns: [np.ma.array(column) for column in columns],
}


@pytest.mark.parametrize("join", SIDE_BY_SIDE.values(), ids=SIDE_BY_SIDE)
def test_units_are_promoted_unless_a_date_would_wrap(join):
    seconds, nanoseconds = np.array([1, 2], "M8[s]"), np.array([1, 3], "M8[ns]")
    assert_same(clreduce.mean(join(seconds, seconds)), np.datetime64(2, "s"))
    assert_same(clreduce.mean(join(seconds, nanoseconds)), np.datetime64(750_000_001, "ns"))
    with pytest.raises(OverflowError, match="3000-01-01"):
        clreduce.max(join(np.array(["2000", "3000"], "M8[s]"), nanoseconds))
    durations = seconds.view("m8[s]")
    for mixed in [(seconds, durations), (durations, np.arange(2)), (np.ones(2), seconds)]:
        with pytest.raises(TypeError):
            clreduce.max(join(*mixed))


def test_none_is_no_date():
    with pytest.raises(TypeError, match="missing with NaT"):
        clreduce.mean([np.datetime64("2001"), None])


def test_the_blocks_of_a_dask_array_have_its_kind_and_fit_its_unit():
    def declared(a, dtype):
        return da.from_array(a, 1).map_blocks(np.asarray, meta=np.zeros(0, dtype))

    seconds = np.array([1, 2], "M8[s]")
    assert_same(clreduce.mean(declared(seconds, "M8[ms]")).compute(), np.datetime64(1500, "ms"))
    with pytest.raises(OverflowError, match="3000"):
        clreduce.max(declared(np.array(["3000"], "M8[s]"), "M8[ns]")).compute()
    for a, dtype in [(seconds, "M8[m]"), (seconds, "m8[s]"), (seconds, "i8"), (TICKS, "m8[s]")]:
        with pytest.raises(TypeError, match="declared as"):
            clreduce.max(declared(a, dtype)).compute()


def test_dask_raises_and_warns_as_the_call_in_memory():
    nothing = da.from_array(np.full(4, "NaT", "M8[s]"), 2)
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        assert np.isnat(clreduce.nanmax(nothing).compute(scheduler="sync"))
    with pytest.raises(ValueError, match="All-NaN"):
        clreduce.nanargmax(nothing).compute()
    with pytest.raises(ValueError, match="zero-size"):
        clreduce.max(nothing[nothing == nothing]).compute()
    with pytest.raises(OverflowError):
        clreduce.sum(da.from_array(np.full(2, 2**62, "m8[s]"), 1)).compute()
    cancelling = da.from_array(np.array([2**62, 2**62, -(2**62), 1], "m8[s]"), 2)
    assert clreduce.sum(cancelling, initial=1).compute() == np.timedelta64(2**62 + 2, "s")


@both_kinds
def test_files(dtype, tmp_path, monkeypatch):
    zarr = pytest.importorskip("zarr")
    monkeypatch.setattr(stored, "SMALL_ITEMS", 0)
    monkeypatch.setattr(walk, "BLOCK_BYTES", 16)
    a = TICKS.astype(dtype)
    a.tofile(tmp_path / "a")
    assert_same_results(np.memmap(tmp_path / "a", dtype, "r"), a)
    assert_same_results(zarr.array(a, chunks=(2,)), a)

    rows, out = np.array([[1, 1], [2**62, 2**62]], "m8[s]"), np.zeros(2, "m8[s]")
    with pytest.raises(OverflowError):
        clreduce.sum(zarr.array(rows, chunks=(1, 2)), 1, out=out)
    assert not out.view("i8").any()


def test_a_device_array_as_out(device):
    a = TICKS.astype("M8[us]").reshape(2, 3)
    resident, out = clreduce.to_device(a, device), clreduce.empty(2, "M8[us]", device)
    assert_same(resident.numpy(), a)
    assert np.mean(resident, 1, out=out) is out
    assert_same(out.numpy(), clreduce.mean(a, 1))
    with pytest.raises(TypeError, match="needs dtype timedelta64"):
        resident.std(1, out=out)
