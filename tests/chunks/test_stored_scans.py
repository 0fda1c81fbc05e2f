"""Running sums, windows, dot products and pairs stream from files."""

import numpy as np
import oracle
import pytest
from block_reads import count_reads
from corpus import values
from oracle import assert_same

import clreduce

h5py = pytest.importorskip("h5py")

SHAPE, CHUNK = (60, 3, 14), (2, 3, 5)


@pytest.fixture(autouse=True)
def largest_read(monkeypatch):
    """A function for the most elements that were read at once."""
    counts = count_reads(monkeypatch, 500)
    return lambda: max(counts)


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield lambda a: file.create_dataset(None, data=a, chunks=CHUNK)


@pytest.mark.parametrize("dtype", ["f4", ">f8", "c8", "i1", "?"])
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_running_sums(dtype, axis, hdf5, largest_read):
    a = values(dtype, SHAPE, nans=0.02)
    dataset = hdf5(a)
    for call in [
        lambda a: clreduce.cumsum(a, axis),
        lambda a: clreduce.nancumsum(a, axis, "c16"),
        lambda a: clreduce.cumulative_sum(a, axis=axis or 0, include_initial=True),
    ]:
        assert_same(call(dataset), call(a))
    last = clreduce.nancumsum(dataset, axis).take(-1, axis)
    assert_same(last, oracle.reduce("nansum", a, axis))
    assert largest_read() < a.size / 4


@pytest.mark.parametrize("name", ["move_sum", "move_std", "move_max"])
@pytest.mark.parametrize(("window", "center"), [(1, False), (2, True), (3, False), (3, True)])
def test_windows(name, window, center, hdf5, largest_read):
    a = values("f4", SHAPE, nans=0.1)
    dataset, function = hdf5(a), getattr(clreduce, name)
    for axis in (0, 2):
        expected = function(a, window, 1, axis, center=center)
        assert_same(function(dataset, window, 1, axis, center=center), expected)
    assert largest_read() < a.size / 4
    assert_same(function(dataset, 60, 2, 0, center=center), function(a, 60, 2, 0, center=center))


def test_out(hdf5):
    a = values("f4", SHAPE)
    for call in [
        lambda a, out: clreduce.cumsum(a, 0, out=out[..., ::2]),
        lambda a, out: clreduce.cumsum(a, out=out.reshape(-1)[::2]),
        lambda a, out: clreduce.move_mean(a, 4, axis=0, out=out[..., 1::2]),
    ]:
        out, expected = np.zeros((2, 60, 3, 28))
        call(hdf5(a), out)
        call(a, expected)
        assert_same(out, expected)


def test_masks(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    a = np.ma.masked_greater(np.random.default_rng(0).normal(size=SHAPE), 1)
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        axes = [file.createDimension(name, n).name for name, n in zip("tyx", SHAPE, strict=True)]
        variable = file.createVariable("a", "f8", axes, chunksizes=CHUNK)
        variable[...] = a
        for call in [
            clreduce.cumsum,
            lambda a: clreduce.cumulative_sum(a, axis=0, include_initial=True),
        ]:
            result, expected = call(variable), call(a)
            assert_same(result.mask, expected.mask)
            assert_same(result.data, expected.data)
        assert_same(clreduce.move_mean(variable, 3, 1, 0), clreduce.move_mean(a, 3, 1, 0))


@pytest.mark.parametrize(
    ("first", "second"), [("f4", "f8"), ("c8", "c8"), ("c8", "i8"), ("i1", "?")]
)
def test_dot_products(first, second, hdf5, largest_read):
    a, b = values(first, SHAPE), values(second, SHAPE, seed=1)
    x, y = hdf5(a), hdf5(b)
    for axis in (0, -1):
        assert_same(clreduce.vecdot(x, y, axis=axis), oracle.vecdot(a, b, axis))
    assert_same(clreduce.vdot(x, y), clreduce.vdot(a, b))
    assert_same(clreduce.vecdot(b[0, 0], x), clreduce.vecdot(b[0, 0], a))
    assert largest_read() < a.size / 4


def test_a_variable_of_xarray_stays_unloaded(tmp_path):
    xr = pytest.importorskip("xarray")
    pytest.importorskip("netCDF4")
    import clreduce.xarray  # noqa: F401

    loaded = xr.DataArray(values("f4", SHAPE, nans=0.1), dims=("t", "y", "x"), name="a")
    loaded.to_netcdf(tmp_path / "a.nc", encoding={"a": {"chunksizes": CHUNK}})
    with xr.open_dataarray(tmp_path / "a.nc") as unloaded:
        for call in [
            lambda a: a.exact.cumsum("t"),
            lambda a: a.exact.rolling(t=3, center=True).mean(),
            lambda a: a.exact.cov(a, "t"),
        ]:
            assert_same(call(unloaded).data, call(loaded).data)
            assert_same(call(unloaded[::-1]).data, call(loaded[::-1]).data)
            assert not unloaded.variable._in_memory
