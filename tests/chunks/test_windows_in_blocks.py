"""Scans with labels, coordinates, weights or pairs give the same bits in Dask and from files."""

import pickle

import numpy as np
import pytest
from block_reads import count_reads
from oracle import assert_same

import clreduce
from clreduce._containers.kinds import is_dask

da, h5py = map(pytest.importorskip, ["dask.array", "h5py"])

ROWS = 200
RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(2, ROWS, 3))
A[RANDOM.random(A.shape) < 0.05] = np.nan
TIMES = np.cumsum(RANDOM.integers(0, 4, ROWS))
MIXED, RUNS = np.arange(ROWS) % 4 - 1, np.arange(ROWS) // 7
OFFSETS = clreduce.Groups.from_offsets([20, 23, 23, 30, 40, 40, *range(41, 170, 6)])

# Each reaches only a few rows.
NEAR = {
    "runs": lambda a, b: clreduce.cumsum(a, 0, by=RUNS),
    "offsets": lambda a, b: clreduce.nancumsum(a, 0, "f4", by=OFFSETS),
    "window by offsets": lambda a, b: clreduce.move_min(a, 4, 1, 0, by=OFFSETS, center=True),
    "mixed": lambda a, b: clreduce.move_std(a, 3, 1, 0, by=MIXED, closed="both"),
    "times": lambda a, b: clreduce.move_median(a, 5, 1, 0, on=TIMES, center=True),
    "both": lambda a, b: clreduce.move_skew(a, 20, 1, 0, on=TIMES, by=MIXED, closed="left"),
    "before": lambda a, b: clreduce.move_sum(a, 1, 1, 0, closed="left"),
    "empty": lambda a, b: clreduce.move_sum(a, 1, 1, 0, closed="neither"),
    "pairs": lambda a, b: clreduce.move_corr(a, b, 4, 2, 0, by=RUNS),
    "second": lambda a, b: clreduce.move_cov(B[:, :1].astype("f4"), a, 4, 2, 0),
    "weights": lambda a, b: clreduce.move_mean(A, 4, 1, 0, weights=b),
    "along": lambda a, b: clreduce.move_var(a, 4, 1, 0, weights=TIMES),
    "across": lambda a, b: clreduce.move_sum(a, 4, 1, 0, weights=[1, 2, 3]),
}
CALLS = NEAR | {
    "interleaved": lambda a, b: clreduce.cumsum(a, 0, by=MIXED),
    "flattened": lambda a, b: clreduce.cumsum(a, by=B > 0),
    "long": lambda a, b: clreduce.move_max(a, ROWS, 1, 0, closed="both"),
    "rows": lambda a, b: clreduce.move_cov(a, b, 2.5, 2, on=[0.0, 1.0, 3.0]),
}


def assert_same_with_masks(result, expected):
    assert type(result) is type(expected)
    assert_same(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    assert_same(np.asarray(result), np.asarray(expected))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_dask(name, masked):
    a, b = (np.ma.masked_greater(x, 1) if masked else x for x in (A, B))
    chunks = (1, 0, 39, 2, 58, 30, 67, 3), (2, 1)
    lazy, expected = CALLS[name](da.from_array(a, chunks), da.from_array(b, 45)), CALLS[name](a, b)
    assert is_dask(lazy)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_same_with_masks(pickle.loads(pickle.dumps(lazy)).compute(scheduler="sync"), expected)


def test_dask_computes_nothing_early():
    never = da.from_array(A, (7, 2)).map_blocks(lambda block: 1 / 0, meta=A[:0])
    for name in "runs", "both", "pairs", "interleaved":
        assert CALLS[name](never, never).chunks == never.chunks
    with pytest.raises(ValueError, match=r"on\[199\] is less than on\[198\]"):
        clreduce.move_sum(never, 3, axis=0, on=np.r_[TIMES[:-1], 0])
    labels = never[:, 0].astype(int)
    for keywords in {"by": labels}, {"by": clreduce.Groups(labels, 2)}, {"on": labels}:
        with pytest.raises(TypeError, match=r"call its compute\(\) first"):
            clreduce.move_sum(never, 3, axis=0, **keywords)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        clreduce.cumsum(never[labels > 0], 0, by=RUNS)


def test_dask_with_unknown_or_empty_axes():
    lazy = da.from_array(B, (50, 2))
    for name in "runs", "times":
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            CALLS[name](lazy[:, lazy[0] > 0], None)
        assert CALLS[name](lazy[:, :0], None).compute().shape == (ROWS, 0)
    assert clreduce.move_sum(lazy[:0], 3, axis=0, on=[], by=[]).compute().shape == (0, 3)
    assert clreduce.move_sum(da.ones(1, chunks=((0, 1, 0),)), 1).compute() == 1


def test_a_graph_has_its_own_labels_and_coordinates():
    lazy, by, on = da.from_array(B[:, 0], 50), RUNS.copy(), TIMES.copy()
    first = clreduce.move_sum(lazy, 5, by=by, on=on)
    by[100], on[100:] = 0, on[100:] + 9
    second = clreduce.move_sum(lazy, 5, by=by, on=on)
    results = da.stack([first, second]).compute()
    assert_same(results[0], clreduce.move_sum(B[:, 0], 5, by=RUNS, on=TIMES))
    assert_same(results[1], clreduce.move_sum(B[:, 0], 5, by=by, on=on))


def test_a_task_gets_only_the_coordinates_of_its_rows():
    on = np.arange(100_000)
    graph = dict(clreduce.move_sum(da.ones(on.size, chunks=5000), 10, on=on).__dask_graph__())
    assert max(len(pickle.dumps(task)) for task in graph.values()) < on.nbytes / 10


@pytest.fixture
def reads(monkeypatch):
    """The elements of each block that has been read."""
    return count_reads(monkeypatch, 100)


@pytest.fixture
def hdf5(tmp_path, reads):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield lambda a: file.create_dataset(None, data=a, chunks=(5, 1)[: a.ndim])


@pytest.mark.parametrize("name", CALLS)
def test_files(name, hdf5, reads):
    assert_same(CALLS[name](hdf5(A), hdf5(B)), CALLS[name](A, B))
    assert name not in NEAR or max(reads) < ROWS


def test_labels_and_coordinates_in_a_file(hdf5):
    result = clreduce.move_sum(hdf5(A), 9, axis=0, by=hdf5(MIXED), on=hdf5(TIMES))
    assert_same(result, clreduce.move_sum(A, 9, axis=0, by=MIXED, on=TIMES))


def test_out_of_a_file(hdf5):
    x, on = hdf5(B[:, 0]), TIMES.astype(float)
    with pytest.raises(ValueError, match=r"on\[199\]"):
        clreduce.move_sum(x, 3, on=np.r_[on[:-1], np.nan], out=on)
    assert (on == TIMES).all()
    assert_same(clreduce.move_sum(x, 3, on=on, out=on), clreduce.move_sum(B[:, 0], 3, on=TIMES))


@pytest.mark.usefixtures("reads")
def test_masks_in_a_file(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    a, b = np.ma.masked_greater(B, 1), np.ma.masked_invalid(A)
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        axes = [file.createDimension(name, n).name for name, n in zip("tx", a.shape, strict=True)]
        variable = file.createVariable("a", "f8", axes, chunksizes=(5, 1))
        variable[...] = a
        for name in "runs", "pairs", "flattened":
            assert_same_with_masks(CALLS[name](variable, b), CALLS[name](a, b))
