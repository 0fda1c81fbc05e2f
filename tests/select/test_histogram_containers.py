"""Histograms of masked arrays, columns, files and Dask arrays are those of the data in memory."""

from pathlib import Path

import numpy as np
import oracle
import pytest
from isolation import alone

import clreduce
from clreduce._chunks import file_reductions, walk

RNG = np.random.default_rng(0)
A = RNG.standard_normal((90, 40), np.float32)
WEIGHTS = np.ldexp(RNG.standard_normal(A.shape), RNG.integers(-99, 99, A.shape))
MISSING = RNG.random(A.shape) < 0.2

CALLS = [{"bins": 7}, {"bins": 5000, "range": (-9, 2)}, {"bins": [-1, 0, 0.1, 8], "density": True}]


def assert_same(found, expected):
    for own, other in zip(found, expected, strict=True):
        assert type(own) is np.ndarray
        oracle.assert_same(own, other)


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_masked_elements_are_left_out(call):
    kept, a = ~MISSING, np.ma.array(np.where(MISSING, np.nan, A), mask=MISSING)
    assert_same(clreduce.histogram(a, **call), clreduce.histogram(A[kept], **call))
    found = clreduce.histogram(a, weights=np.ma.masked_less(WEIGHTS, 0), **call)
    assert_same(found, clreduce.histogram(A[kept], weights=WEIGHTS[kept].clip(0), **call))


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_an_array_that_is_all_masked_is_empty(dtype):
    assert_same(clreduce.histogram(np.ma.masked_all(99, dtype)), np.histogram(np.zeros(0, dtype)))


def test_masked_runs_of_one_bin():
    a = np.ma.array(np.sort(A, None), mask=MISSING.ravel())
    assert_same(clreduce.histogram(a, 3), np.histogram(a.compressed(), 3))


@pytest.mark.parametrize("call", CALLS, ids=str)
@pytest.mark.parametrize("has_nulls", [False, True])
def test_columns_in_pieces(call, has_nulls):
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    missing, weights = MISSING.ravel() & has_nulls, WEIGHTS.ravel()
    whole = pa.array(A.ravel(), mask=missing)
    a = pa.chunked_array([whole[:1001], whole[1001:1001], whole[1001:]])
    a_kept = A.ravel()[~missing]
    expected = clreduce.histogram(a_kept, weights=weights[~missing], **call)
    for column in (a, pd.Series(a, dtype=pd.ArrowDtype(a.type))):
        assert_same(clreduce.histogram(column, **call), clreduce.histogram(a_kept, **call))
        for factors in (weights, pa.chunked_array([weights[:77], weights[77:]])):
            assert_same(clreduce.histogram(column, weights=factors, **call), expected)


def test_weights_with_another_index_are_refused():
    a = pytest.importorskip("pandas").Series([1.0, 2.0])
    with pytest.raises(ValueError, match="weights"):
        clreduce.histogram(a, weights=a[::-1])


@pytest.fixture(params=["HDF5", "Zarr"])
def store(request, tmp_path, monkeypatch):
    """Puts an array in a file, which is then read in many blocks."""
    monkeypatch.setattr(walk, "BLOCK_BYTES", 1 << 13)
    monkeypatch.setattr("clreduce._containers.stored.SMALL_ITEMS", 0)
    if request.param == "Zarr":
        zarr = pytest.importorskip("zarr")
        yield lambda a: zarr.array(a, chunks=(16, 25))
        return
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        yield lambda a: file.create_dataset(str(len(file)), data=a, chunks=(16, 25))


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_files(call, store):
    a, weights = store(A), store(WEIGHTS)
    assert_same(clreduce.histogram(a, **call), clreduce.histogram(A, **call))
    expected = clreduce.histogram(A, weights=WEIGHTS, **call)
    for x, w in [(a, weights), (a, WEIGHTS), (A, weights)]:
        assert_same(clreduce.histogram(x, weights=w, **call), expected)


@pytest.mark.parametrize("dtype", ["f2", "i8", "u1"])
def test_the_range_of_a_file(dtype, store):
    a = np.abs(A * 50).astype(dtype)
    assert_same(clreduce.histogram(store(a), 5), np.histogram(a, 5))


def test_a_file_with_nan_has_no_range(store):
    with pytest.raises(ValueError, match="not finite"):
        clreduce.histogram(store(np.where(MISSING, np.nan, A)))


def test_a_file_is_read_again_for_bins_whose_sums_do_not_fit(store, monkeypatch):
    monkeypatch.setattr(file_reductions, "STATE_BYTES", 1 << 15)
    monkeypatch.setattr(file_reductions, "STATE_BYTES_PER_OUTPUT", 0)
    halved, halves = [], file_reductions.halves_of
    monkeypatch.setattr(
        file_reductions, "halves_of", lambda *given: halved.append(1) or halves(*given)
    )
    found = clreduce.histogram(store(A), 3000, weights=WEIGHTS)
    assert_same(found, clreduce.histogram(A, 3000, weights=WEIGHTS))
    assert halved


def test_a_file_on_a_device(store, device):
    with clreduce.profile() as runs:
        found = clreduce.histogram(store(A), 7, (-2, 2), device=device)
    assert_same(found, np.histogram(A, 7, (-2, 2)))
    assert {run.device for run in runs} == {device}


@pytest.mark.parametrize("call", [{"range": (-2, 2)}, *CALLS[1:]], ids=str)
@pytest.mark.parametrize("chunks", [-1, (7, 15), ((0, 1, 89), 40)], ids=str)
def test_dask_arrays_stay_lazy(call, chunks):
    da = pytest.importorskip("dask.array")
    masked = np.ma.array(A, mask=MISSING)
    cases = [(A, None), (masked, None), (A, WEIGHTS), (A, (WEIGHTS > 0).astype("i1"))]
    for a, weights in cases:
        expected = clreduce.histogram(a, weights=weights, **call)
        pairs = [(da.from_array(a, chunks), weights)]
        if weights is not None:
            pairs += [(x, da.from_array(weights, (50, 9))) for x in (a, pairs[0][0])]
        for x, w in pairs:
            with clreduce.profile() as runs:
                lazy, edges = clreduce.histogram(x, weights=w, **call)
            assert not runs and (lazy.shape, lazy.dtype) == (expected[0].shape, expected[0].dtype)
            assert_same((lazy.compute(scheduler="synchronous"), edges), expected)


def test_dask_arrays_of_unknown_length_and_with_other_edges():
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    a = da.from_array(A.ravel(), 500)
    ranges = [(0, 1), (0, 2)]
    found = dask.compute(*(clreduce.histogram(a[a > 0], 4, each)[0] for each in ranges))
    assert_same(found, [np.histogram(A[A > 0], 4, each)[0] for each in ranges])


def test_a_dask_array_needs_a_range():
    with pytest.raises(ValueError, match="needs range="):
        clreduce.histogram(pytest.importorskip("dask.array").ones(9))


def status_bytes(field):
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024


@alone
def check_memory():
    a = np.broadcast_to(np.arange(1 << 14, dtype="i2"), (1 << 13, 1 << 14))
    before = status_bytes("VmRSS")
    counts, _ = clreduce.histogram(a, 1 << 10)
    sums, _ = clreduce.histogram(a, 1 << 10, weights=np.broadcast_to(np.float32(1), a.shape))
    assert status_bytes("VmHWM") - before < a.size // 4
    assert set(counts) == set(sums) == {a.size >> 10}


def test_no_label_is_kept_for_each_element():
    check_memory()
