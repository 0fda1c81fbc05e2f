"""`.exact` has the labels, dtypes and gaps of xarray's own methods, and the oracle's numbers."""

import warnings
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pytest
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper

import clreduce
import clreduce.xarray
from clreduce._chunks import walk

STATISTICS = ["sum", "mean", "var", "std", "min", "max", "count"]


@pytest.fixture(autouse=True)
def _xarray_alone():
    with xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False):
        yield


def field(dtype="f4"):
    """It has a cell of land, some gaps, and no March."""
    rng = np.random.default_rng(0)
    time = pd.date_range("2001-01-01", periods=16, freq="9D")
    time = time[time.month != 3]
    data = rng.normal(50, 9, (3, len(time), 4))
    if np.dtype(dtype).kind in "fc":
        data[rng.random(data.shape) < 0.2] = data[0, :, 0] = np.nan
    coords = {
        "time": ("time", time, {"axis": "T"}),
        "lat": ("lat", [-30, 0, 45], {"units": "degrees"}),
        "basin": (("lat", "lon"), [[3, 1, 1, np.nan], [1, 7, 3, 3], [7, 7, 1, 3]]),
        "shift": ("time", np.resize(["night", "day", "day"], len(time))),
        "depth": 5,
    }
    data = data > 50 if dtype == "?" else data.astype(dtype)
    array = xr.DataArray(data, coords, ("lat", "time", "lon"), "sst", {"units": "K"})
    array.encoding["scale_factor"] = 0.5
    return array


def dataset():
    sst = field("f8")
    hits = field("i4").drop_vars("basin").isel(lon=0)
    arrays = {"sst": sst, "hits": hits, "area": sst.lat * 0.5}
    return xr.Dataset(arrays, attrs={"title": "ocean"})


def area(dtype="f8"):
    return xr.DataArray(np.array([3, 0, 2, 9], dtype), {"lat": [45, 0, -30, 80]}, attrs={"a": 1})


def arrays_in(obj):
    return list(obj.data_vars.values()) if isinstance(obj, xr.Dataset) else [obj]


def assert_alike(ours, theirs):
    """But for the last digits."""
    xr.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
    for our, their in zip(arrays_in(ours), arrays_in(theirs), strict=True):
        assert (our.dtype, our.encoding) == (their.dtype, their.encoding)
        xr.testing.assert_identical(our.copy(data=their.data), their)
    assert ours.attrs == theirs.attrs


def compare(call, obj, theirs=None):
    """`call` is made on the accessor, where it may not warn, and on the object itself."""
    before = obj.copy(deep=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = (theirs or call)(obj)
        warnings.simplefilter("error", RuntimeWarning)
        assert_alike(call(obj.exact), expected)
    xr.testing.assert_identical(obj, before)


@pytest.mark.parametrize("name", STATISTICS)
def test_plain(name):
    for dtype in ("f4", "i2", "?"):
        for dim in (None, "time", ["lon", "lat"], []):
            compare(lambda x, dim=dim: getattr(x, name)(dim), field(dtype))
    for dim in (..., "time"):
        for keep in (True, False):
            compare(lambda x, d=dim, k=keep: getattr(x, name)(d, keep_attrs=k), dataset())


GROUPINGS = {
    "month": (lambda x: x.groupby("time.month"), None),
    "strings": (lambda x: x.groupby("shift"), ["lon", "time"]),
    "every dim": (lambda x: x.groupby("time.month"), ...),
    "2-D": (lambda x: x.groupby("basin"), None),
    "no coordinate": (lambda x: x.groupby("lon"), ...),
    "bins": (lambda x: x.groupby(lat=BinGrouper([-40, 10, 20, 50])), None),
    "overlapping": (lambda x: x.groupby(time=SeasonGrouper(["DJF", "FMA"])), None),
    "two keys": (lambda x: x.groupby(["shift", "time.month"]), None),
    "resample": (lambda x: x.resample(time="1MS"), None),
    "resample right": (lambda x: x.resample(time="50D", closed="right", label="right"), None),
}


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_grouped(grouping):
    group, dim = GROUPINGS[grouping]
    for name in STATISTICS if grouping in ("month", "resample") else ["mean", "count"]:
        for dtype in ("f4", "i2"):
            compare(lambda x, name=name: getattr(group(x), name)(dim), field(dtype))


@pytest.mark.parametrize("grouping", ["month", "every dim", "2-D", "two keys", "resample"])
def test_grouped_dataset(grouping):
    group, dim = GROUPINGS[grouping]
    for name in ("sum", "std", "count"):
        compare(lambda x, name=name: getattr(group(x), name)(dim), dataset())


def test_keys_of_other_kinds():
    compare(lambda x: x.groupby("shift").mean(), dataset().reset_coords("shift"))
    stacked = field().drop_vars("basin").stack(cell=["lat", "lon"])
    compare(lambda x: x.groupby("lat").mean(), stacked)
    compare(lambda x: x.groupby("cell").max(...), stacked)


def test_resampling_in_another_calendar():
    pytest.importorskip("cftime")
    days = xr.date_range("2001-01-01", periods=13, freq="9D", calendar="360_day")
    compare(lambda x: x.resample(time="1MS").mean(), field().assign_coords(time=days))


@pytest.mark.parametrize("name", STATISTICS)
def test_rolling(name):
    windows = [(4, None, True), (3, 2, False), (20, 3, True), (99, 1, False), (2, 3, False)]
    for window, least, center in windows:
        options = {"time": window, "min_periods": least, "center": center}
        compare(lambda x, o=options: getattr(x.rolling(**o), name)(), field())
    compare(lambda x: getattr(x.rolling(time=3), name)(), field("i8"))


@pytest.mark.parametrize("keep_attrs", [True, False])
def test_rolling_dataset(keep_attrs):
    compare(lambda x: x.rolling(time=3).mean(keep_attrs=keep_attrs), dataset())


@pytest.mark.parametrize("name", ["sum", "mean"])
def test_weighted(name):
    for dtype, weights in [("f4", "f8"), ("f4", "f4"), ("f4", "?"), ("f4", "u1"), ("i8", "i8")]:
        for dim in (None, "lat", "time"):
            w = area(weights)
            compare(lambda x, w=w, dim=dim: getattr(x.weighted(w), name)(dim), field(dtype))
    members = area().expand_dims(member=[1, 2]) * xr.DataArray([1, 0], dims="member")
    compare(lambda x: getattr(x.weighted(members), name)("lat", skipna=False), field())
    compare(lambda x: getattr(x.weighted(area()), name)("lat", keep_attrs=True), dataset())


@pytest.mark.parametrize("name", ["sum", "mean"])
@pytest.mark.parametrize("dim", ["time", ["time", "lat"]])
def test_weighted_groups(name, dim):
    weights = field().time.dt.day * area()

    def one_by_one(x):
        x = x.sel(lat=[-30, 0, 45])
        return x.groupby("time.month").map(lambda g: getattr(g.weighted(weights), name)(dim))

    compare(
        lambda x: getattr(x.weighted(weights).groupby("time.month"), name)(dim), field(), one_by_one
    )


@pytest.mark.parametrize("skipna", [None, False])
def test_cumsum(skipna):
    for obj in (field(), field("i2"), dataset()):
        compare(
            lambda x: x.cumsum("time", skipna=skipna),
            obj,
            lambda x: x.cumsum("time", skipna=skipna).assign_coords(x.coords),
        )


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_pairs(dtype):
    index = field(dtype).isel(lat=1, lon=2, time=slice(None, 1, -1), drop=True).rename("index")
    compare(lambda x: x.corr(index, "time"), field(dtype), lambda x: xr.corr(x, index, "time"))
    compare(lambda x: x.cov(index, "time", 0), field(dtype), lambda x: xr.cov(x, index, "time", 0))
    compare(lambda x: x.cov(field(dtype)), index, lambda x: xr.cov(x, field(dtype)))
    both = dataset()[["sst", "hits"]]
    compare(lambda x: x.corr(index, "time"), both, lambda x: x.map(xr.corr, None, (index, "time")))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.mean("time", skipna=False),
        lambda x: x.sum("time", min_count=11),
        lambda x: x.std("time", ddof=1),
        lambda x: x.groupby("time.month").sum(min_count=3),
        lambda x: x.groupby("time.month").var(ddof=1),
        lambda x: x.resample(time="1MS").max(skipna=False, keep_attrs=False),
        lambda x: x.rolling(time=3, min_periods=1).std(ddof=1),
    ],
)
def test_options(call):
    compare(call, field())


def test_dates_and_strings_are_kept_as_in_xarray():
    mixed = dataset().reset_coords("shift").assign(seen=lambda x: x.time + np.timedelta64(1, "h"))
    mixed = mixed.isel(time=slice(12))  # Their mean is a whole second, so xarray's is exact too.
    for call in (lambda x: x.mean("time"), lambda x: x.groupby("time.month").count()):
        ours, theirs = call(mixed.exact), call(mixed)
        assert list(ours) == list(theirs)
        xr.testing.assert_identical(ours.drop_vars("sst"), theirs.drop_vars("sst"))


def test_the_numbers_are_exact():
    rng = np.random.default_rng(1)
    x = field().copy(data=(rng.normal(size=(3, 13, 4)) * 10.0 ** rng.integers(0, 9, (3, 13, 4))))
    january = x.sel(time="2001-01").data
    for name in ("sum", "mean", "var", "std"):
        assert (getattr(x.exact, name)("time") == oracle.reduce(name, x.data, 1)).all()
        first = oracle.reduce(name, january, 1)
        assert (getattr(x.exact.groupby("time.month"), name)()[:, 0] == first).all()
        assert (getattr(x.exact.resample(time="1MS"), name)()[:, 0] == first).all()
        assert (getattr(x.exact.rolling(time=4), name)()[:, 3] == first).all()
    assert (x.exact.cumsum("time")[:, -1] == oracle.reduce("sum", x.data, 1)).all()
    a, b = x[0, :, 0], abs(x[1, :, 1]).drop_vars(["lat", "basin"])
    p, q = ([Fraction(value) for value in each.data] for each in (a, b))
    products = sum(u * v for u, v in zip(p, q, strict=True))
    assert a.exact.weighted(b).mean() == float(products / sum(q))
    assert a.exact.cov(b) == float((products - sum(p) * sum(q) / 13) / 12)
    threes, ones = xr.DataArray(np.full(300, 3, "u1")), xr.DataArray(np.ones(300, "u1"))
    assert (threes.exact.weighted(ones).mean(), threes.exact.weighted(ones).sum()) == (3, 900)


LAZY_CALLS = [
    *(lambda x, name=name: getattr(x, name)("time") for name in STATISTICS),
    lambda x: x.sum(min_count=2),
    lambda x: x.groupby("time.month").std(),
    lambda x: x.groupby("time.month").mean(...),
    lambda x: x.groupby("basin").max(),
    lambda x: x.resample(time="1MS").mean(),
    lambda x: x.rolling(time=7, center=True, min_periods=2).mean(),
    lambda x: x.rolling(time=20, min_periods=2).max(),
    lambda x: x.rolling(time=3).count(),
    lambda x: x.weighted(area()).mean("lat"),
    lambda x: x.weighted(area()).groupby("time.month").mean(["time", "lat"]),
    lambda x: x.cumsum("time"),
    lambda x: x.cov(field()[1, :, 1], "time"),
    lambda x: x.corr(field()[1, :, 1], "time"),
]


@pytest.fixture
def dask():
    return pytest.importorskip("dask")


def lazy_results(dask):
    def refuse(*args, **kwargs):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        lazy = field().chunk(time=5, lat=2).assign_coords(field().coords)
        results = [call(lazy.exact) for call in LAZY_CALLS]
    assert all(result.chunks is not None for result in results)
    return results


def assert_in_memory_bits(results, lazy):
    for result, declared, call in zip(results, lazy, LAZY_CALLS, strict=True):
        expected = call(field().exact)
        xr.testing.assert_identical(result, expected)
        assert result.dtype == declared.dtype == expected.dtype


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_dask_stays_lazy_and_silent(dask):
    lazy = lazy_results(dask)
    assert_in_memory_bits(dask.compute(*lazy, scheduler="synchronous"), lazy)


T = np.arange(60)


@pytest.mark.parametrize("rows", [1, 7, 40])
@pytest.mark.parametrize("key", [T // 3, T // 50, T % 30, T % 2, np.where(T % 7, T // 3, np.nan)])
@pytest.mark.usefixtures("dask")
def test_blocks_are_cut_to_suit_the_groups(key, rows):
    array = xr.DataArray(np.random.default_rng(0).normal(size=(3, 60)), dims=("x", "t"))
    array = array.assign_coords(key=("t", key)).isel(t=slice(20 * rows))
    lazy = array.chunk(t=rows).assign_coords(array.coords).exact.groupby("key").std()
    xr.testing.assert_identical(lazy.compute(), array.exact.groupby("key").std())


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("key", [T // 20, T % 3, np.where(T % 7, T // 20, np.nan)])
def test_wide_groups_take_the_fast_tier(key, dtype):
    data = np.random.default_rng(0).normal(0, 99, (2, 60, 256)).astype(dtype)
    data[0, :, 0] = np.nan if dtype == "f4" else 0
    array = xr.DataArray(data, {"key": ("t", key)}, ("z", "t", "x"))
    wide, narrow = (each.exact.groupby("key") for each in (array, array[..., :3].copy()))
    for name in STATISTICS:
        options = {"ddof": 1} if name == "var" else {}
        with clreduce.profile() as runs:
            result = getattr(wide, name)(**options)
        assert [run.kernel for run in runs] == ["host_grouped_strips"]
        expected = getattr(narrow, name)(**options)
        assert result.dtype == expected.dtype
        xr.testing.assert_identical(result[..., :3], expected)


def test_on_a_cluster(dask):
    distributed = pytest.importorskip("distributed")
    lazy = lazy_results(dask)
    options = {"n_workers": 2, "processes": False, "dashboard_address": None}
    cluster = distributed.LocalCluster(protocol="tcp", host="127.0.0.1", **options)
    with cluster, distributed.Client(cluster):
        assert_in_memory_bits(dask.compute(*lazy), lazy)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("engine", ["netcdf4", "zarr"])
def test_a_file_is_read_in_blocks(engine, tmp_path, monkeypatch):
    pytest.importorskip({"netcdf4": "netCDF4", "zarr": "zarr"}[engine])
    data = np.random.default_rng(0).normal(280, 9, (80, 1024)).astype("f4")
    data[:, 0] = np.nan
    stored = xr.Dataset({"sst": (("time", "x"), data)}, {"half": ("time", np.arange(80) // 40)})
    if engine == "zarr":
        stored.to_zarr(tmp_path / "a", encoding={"sst": {"chunks": (8, 512)}})
    else:
        packed = {"dtype": "i2", "scale_factor": np.float32(0.02), "_FillValue": -1}
        stored.to_netcdf(tmp_path / "a", encoding={"sst": packed})
    monkeypatch.setattr(walk, "BLOCK_BYTES", 1 << 15)
    calls = [
        lambda x: x.mean("time"),
        lambda x: x.sum(min_count=1),
        lambda x: x.count("x"),
        lambda x: x.groupby("half").max(),
    ]
    with xr.open_dataset(tmp_path / "a", engine=engine) as opened:
        kind, reads = type(opened.sst.variable._data.array), []

        def watched(array, original=kind.get_duck_array):
            reads.append(array.size)
            return original(array)

        monkeypatch.setattr(kind, "get_duck_array", watched)
        results = [call(opened.exact) for call in calls]
        assert 0 < max(reads) <= data.size // 2
        for result, call in zip(results, calls, strict=True):
            xr.testing.assert_identical(result, call(opened.load().exact))


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda x: x.exact.mean("time", keepdims=True), TypeError, "keepdims"),
        (lambda x: x.exact.mean("day"), ValueError, "day"),
        (lambda x: x.exact.groupby("time.month").mean("lat"), NotImplementedError, "dim"),
        (lambda x: x.exact.rolling(time=2, lat=2), NotImplementedError, "dim"),
        (lambda x: x.exact.cumsum(), NotImplementedError, "dim"),
        (lambda x: x.exact.corr(x, weights=x), TypeError, "weights"),
        (lambda x: x.exact.cov(x.data), TypeError, "other"),
        (lambda x: x.exact.weighted(x), ValueError, "missing values"),
        (lambda x: x.astype(object).exact.sum(), TypeError, "'sst' has dtype object"),
    ],
)
def test_what_is_not_supported_names_itself(call, error, named):
    with pytest.raises(error, match=named):
        call(field())


@pytest.mark.usefixtures("dask")
def test_what_is_not_supported_lazily_names_the_way_out():
    lazy = field().chunk()
    with pytest.raises(NotImplementedError, match="compute the group"):
        lazy.exact.groupby(basin=BinGrouper([0, 9]))
    with pytest.raises(TypeError, match=r"clreduce\.xarray.*\.exact\.mean"):
        clreduce.mean(lazy)


def test_pairs_of_integers_beyond_a_double():
    small = xr.DataArray([1, 2, 4])
    large = small + 2**60
    assert (large.exact.cov(small), large.exact.corr(small)) == (7 / 3, 1)
