"""Arrays in files are read a block at a time, and give what the whole array gives."""

import itertools
import threading
import tracemalloc
import warnings

import numpy as np
import oracle
import pytest
from corpus import reductions_of, run, values
from oracle import assert_same

import clreduce
from clreduce._chunks import walk
from clreduce._containers import stored
from clreduce._devices import observe

try:
    import h5py
    import netCDF4
    import zarr
except ModuleNotFoundError as lack:
    pytest.skip(f"needs {lack.name}", allow_module_level=True)

SHAPE, CHUNK = (7, 5, 6), (3, 2, 4)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(stored, "SMALL_ITEMS", 0)
    monkeypatch.setattr(walk, "BLOCK_BYTES", 200)


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield lambda a, chunks=CHUNK: file.create_dataset(None, data=a, chunks=chunks)


@pytest.fixture
def netcdf(tmp_path):
    names = map(str, itertools.count())

    def store(a, chunks=CHUNK, dtype=None, **attributes):
        axes = [file.createDimension(next(names), length).name for length in a.shape]
        variable = file.createVariable(next(names), dtype or a.dtype, axes, chunksizes=chunks)
        variable.setncatts(attributes)
        variable[...] = a
        return variable

    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        yield store


@pytest.fixture(params=["hdf5", "netcdf", "zarr"])
def store(request):
    if request.param == "zarr":
        return lambda a, chunks=CHUNK: zarr.array(a, chunks=chunks)
    return request.getfixturevalue(request.param)


@pytest.fixture
def keys(monkeypatch):
    """Those of the blocks that have been read."""
    seen, read = [], stored._Stored.read
    monkeypatch.setattr(stored._Stored, "read", lambda *both: seen.append(both[1]) or read(*both))
    return seen


def outcome(name, a, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = run(clreduce, name, a, *args, **kwargs)
        except ValueError as error:
            return (), str(error)
    messages = [str(each.message) for each in caught if each.category is RuntimeWarning]
    return result if name == "describe" else (result,), messages


def assert_as_in_memory(name, array, *args, **kwargs):
    context = f"{name} {args} {kwargs}"
    ours, our_messages = outcome(name, array, *args, **kwargs)
    theirs, their_messages = outcome(name, array[...], *args, **kwargs)
    assert our_messages == their_messages, context
    for result, expected in zip(ours, theirs, strict=True):
        assert type(result) is type(expected), context
        if np.ma.isMaskedArray(expected):
            assert_same(np.asarray(result.mask), np.asarray(expected.mask), context)
            result, expected = np.ma.filled(result, 0), np.ma.filled(expected, 0)
        assert_same(result, expected, context)


def axes_for(name):
    return [None, 0, 2] + ([] if "arg" in name else [(0, 2), ()])


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "c8", "i1", "i8", "u8", "?"])
def test_every_reduction_is_exact(hdf5, dtype):
    a = values(dtype, SHAPE)
    if a.dtype.kind == "i":
        a[0, 0, 0] = np.iinfo(dtype).min
    dataset = hdf5(a)
    for name in reductions_of(dtype):
        for axis in axes_for(name):
            result = run(clreduce, name, dataset, axis=axis)
            assert_same(result, oracle.reduce(name, a, axis), f"{name} {axis}")


@pytest.mark.parametrize("masked", [False, True])
def test_special_values_masks_and_warnings(hdf5, netcdf, masked):
    a = values("f8", SHAPE, nans=0.1)
    a[:, 0, 0], a[:, 1, 1], a[0, 2, 2], a[6, 2, 2] = np.nan, 1, np.inf, -np.inf
    gaps = np.random.default_rng(0).random(SHAPE) < 0.3
    gaps[:, 3, 3] = gaps[:3, :2] = True
    array = netcdf(np.ma.array(a, mask=gaps)) if masked else hdf5(a)
    for name in reductions_of("f8"):
        for axis in axes_for(name)[:3]:
            assert_as_in_memory(name, array, axis=axis, keepdims=axis == 2)
    for skipna, ddof in itertools.product([False, True], [0, 6]):
        assert_as_in_memory("describe", array, axis=0, skipna=skipna, ddof=ddof)


@pytest.mark.parametrize("dtype", ["f4", "i8", "c8"])
def test_arguments(hdf5, dtype):
    a = values(dtype, SHAPE)
    dataset, keep = hdf5(a), np.random.default_rng(1).random(SHAPE) < 0.3
    wide = "c16" if dtype == "c8" else "f8"
    for axis, where in itertools.product([None, 0], [True, keep, keep[0], hdf5(keep)]):
        for options in ({}, {"initial": 3}, {"dtype": wide}, {"dtype": "c8", "initial": 1j}):
            assert_as_in_memory("sum", dataset, axis=axis, where=where, **options)
        assert_as_in_memory("var", dataset, axis=axis, where=where, ddof=1, dtype="f4")
        if dtype != "c8":
            assert_as_in_memory("nanmax", dataset, axis=axis, where=where, initial=-1)
            assert_as_in_memory("describe", dataset, axis=axis)
    out = np.empty(SHAPE[1:], wide, order="F")
    assert clreduce.sum(dataset, 0, out=out, initial=0.1) is out
    assert_same(out, clreduce.sum(a, 0, out=np.empty_like(out), initial=0.1))


def test_an_error_leaves_out_untouched(hdf5):
    a = np.ones(SHAPE)
    a[:, -1, -1] = np.nan
    out = np.full(SHAPE[1:], -1)
    with pytest.raises(ValueError, match="All-NaN"):
        clreduce.nanargmax(hdf5(a), 0, out=out)
    assert (out == -1).all()


def test_an_error_in_a_block_reaches_the_caller(hdf5):
    dataset, threads = hdf5(np.ones(SHAPE)), threading.active_count()
    with pytest.raises((ValueError, clreduce.NoDeviceError), match="no such device"):
        clreduce.sum(dataset, device="no such device")
    assert threading.active_count() == threads


def test_on_a_device(hdf5, device):
    a = values("f4", SHAPE)
    out = clreduce.empty(SHAPE[1:], "f4", device)
    with clreduce.profile() as runs:
        clreduce.max(hdf5(a), 0, out=out, device=device)
    assert [run.device for run in runs] == [device]
    assert_same(out.numpy(), oracle.reduce("max", a, 0))


@pytest.mark.parametrize("axis", [None, 0, 1, (1, 2)])
def test_each_chunk_is_read_once(store, axis, keys):
    a = values("f4", SHAPE)
    summary = clreduce.describe(store(a), axis)
    assert_same(np.asarray(summary.std), np.asarray(oracle.reduce("std", a, axis)))
    reads = np.zeros(SHAPE, int)
    for key in keys:
        reads[key] += 1
        assert all(cut.start % length == 0 for cut, length in zip(key, CHUNK, strict=True))
        assert a[key].nbytes <= walk.BLOCK_BYTES
    assert (reads == 1).all()


@pytest.mark.parametrize("axis", [None, 0])
def test_a_variance_across_blocks_reads_each_element_once(store, axis, keys):
    a = values("f4", SHAPE)
    with clreduce.profile() as runs:
        result = clreduce.std(store(a), axis)
    assert_same(np.asarray(result), np.asarray(oracle.reduce("std", a, axis)))
    assert {run.kernel for run in runs} <= {"host_rows", "host_columns", "frames"}
    assert sum(a[key].size for key in keys) == a.size


@pytest.mark.parametrize("masked", [False, True])
def test_variances_with_few_degrees_of_freedom(hdf5, netcdf, masked):
    a = values("f4", SHAPE, nans=0.1)
    a[:, 0, 0], a[1:, 1, 1] = np.nan, np.nan
    keep = np.random.default_rng(0).random(SHAPE) < 0.5
    array = netcdf(np.ma.array(a, mask=keep[::-1])) if masked else hdf5(a)
    for name, ddof, where in itertools.product(["var", "nanstd"], [0, 1.5, 7, 300], [True, keep]):
        for axis in (None, 0):
            assert_as_in_memory(name, array, axis=axis, ddof=ddof, where=where)


def test_netcdf_rescales_and_masks(netcdf):
    a = np.ma.masked_greater(np.arange(210.0).reshape(SHAPE) / 2 + 280, 380)
    variable = netcdf(a, dtype="i2", scale_factor=0.5, add_offset=280.0)
    assert_same(clreduce.mean(variable), np.float64(330))


@pytest.mark.parametrize("chunks", [None, (50, 100)])
def test_memory_does_not_grow_with_the_file(hdf5, chunks, monkeypatch):
    monkeypatch.setattr(walk, "BLOCK_BYTES", 1 << 16)
    dataset = hdf5(np.ones((500, 1000)), chunks)
    for axis in (None, 0, 1):
        clreduce.mean(dataset, axis)  # Modules load.
        tracemalloc.start()
        assert np.all(clreduce.mean(dataset, axis) == 1)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak_bytes < dataset.nbytes / 10


def test_watchers_see_one_call(hdf5, monkeypatch):
    monkeypatch.setattr(observe, "_REPORT_SECONDS", 0)
    dataset, reports = hdf5(np.ones(SHAPE)), []
    with clreduce.profile() as runs, clreduce.progress(lambda *both: reports.append(both)):
        clreduce.describe(dataset, 0)
    assert len(runs) == 1
    assert len(reports) > 3 and reports == sorted(set(reports))
    assert reports[-1] == (dataset.nbytes, dataset.nbytes)


@pytest.mark.parametrize("axis", [None, 0, 2])
def test_an_accumulator_reads_in_blocks(hdf5, axis, keys, monkeypatch):
    a = values("f8", SHAPE)
    monkeypatch.setattr(walk, "BLOCK_BYTES", 8)
    running = clreduce.Accumulator(stats=("var", "max"), axis=axis)
    with clreduce.profile() as runs:
        running.add(hdf5(a))
    assert len(runs) == 1 < len(keys)
    assert_same(running.var(), oracle.reduce("var", a, axis))
    assert_same(running.max(), oracle.reduce("max", a, axis))


def test_the_other_entry_points(store):
    a = values("f4", SHAPE)
    array, running = store(a), clreduce.Accumulator(axis=0)
    running.add(array)
    assert_same(np.asarray(running.sum()), oracle.reduce("sum", a, 0))
    assert_same(np.asarray(clreduce.vecdot(array, a)), oracle.vecdot(a, a))
    assert_same(clreduce.to_device(array).numpy(), a)


@pytest.mark.parametrize("keywords", [{}, {"weights": np.ones(64)}, {"by": np.arange(64) % 2}])
def test_a_variable_that_begins_to_mask_late_hides_every_empty_output(
    keywords, tmp_path, monkeypatch
):
    netcdf = pytest.importorskip("netCDF4")
    monkeypatch.setattr(stored, "SMALL_ITEMS", 0)
    monkeypatch.setattr(walk, "BLOCK_BYTES", 512)
    a = np.ma.array(np.ones((3, 64)), mask=np.eye(3, 64, -2))
    where = np.array([[False], [True], [True]])
    with netcdf.Dataset(tmp_path / "late.nc", "w") as file:
        for name, length in zip("yx", a.shape, strict=True):
            file.createDimension(name, length)
        variable = file.createVariable("a", "f8", ("y", "x"), chunksizes=(1, 64))
        variable[:] = a
        variable.set_always_mask(False)
        result = clreduce.mean(variable, 1, where=where, **keywords)
    assert result.tolist() == clreduce.mean(a, 1, where=where, **keywords).tolist()
