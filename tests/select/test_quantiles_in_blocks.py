"""Quantiles of files, Dask arrays and columns in pieces have the bits of those in memory."""

import os
import subprocess
import sys
import tracemalloc
import warnings
import weakref

import numpy as np
import pytest
from corpus import values
from oracle import assert_same

import clreduce
from clreduce import Groups
from clreduce._chunks import file_quantiles, walk
from clreduce._containers import stored

try:
    import dask.array as da
    import h5py
    import pyarrow as pa

    from clreduce._chunks.dask import searches
except ModuleNotFoundError as lack:
    pytest.skip(f"needs {lack.name}", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SHAPE = (40, 5, 6)
CHUNKS = [(7, 2, 4), (1, 5, 6), (40, 1, 3), None]
LABELS = np.arange(40) % 7 - 1
CALLS = [
    lambda x: clreduce.median(x),
    lambda x: clreduce.nanmedian(x, 0),
    lambda x: clreduce.nanquantile(x, [0.9, 0.1, 1 / 3], (0, 2), keepdims=True),
    lambda x: clreduce.nanpercentile(x, [[5], [50]], 1, method="nearest"),
    lambda x: clreduce.quantile(x, 0.3, 0, where=values("?", (40, 1, 6))),
    lambda x: clreduce.nanquantile(x, [0.5, 0.2], 0, by=LABELS),
    lambda x: clreduce.nanmedian(x, (1, 2), by=np.arange(30).reshape(5, 6) // 4),
    lambda x: clreduce.nanmedian(x, (0, 1), by=Groups.from_offsets([3, 3, 50, 51, 190])),
]


def same(result, expected):
    __tracebackhide__ = True
    assert np.ma.isMaskedArray(result) == np.ma.isMaskedArray(expected)
    assert_same(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    assert_same(np.ma.filled(result, 0)[()], np.ma.filled(expected, 0)[()])


# ---- Files ----


@pytest.fixture
def hdf5(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "SMALL_ITEMS", 0)
    monkeypatch.setattr(walk, "BLOCK_BYTES", 400)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield lambda a, chunks=None: file.create_dataset(None, data=a, chunks=chunks)


@pytest.mark.parametrize("chunks", CHUNKS, ids=str)
@pytest.mark.parametrize(("gathered", "counts"), [(1 << 20, 1 << 20), (700, 1 << 20), (100, 8000)])
def test_a_file_in_any_chunks(hdf5, monkeypatch, chunks, gathered, counts):
    monkeypatch.setattr(file_quantiles, "GATHERED_BYTES", gathered)
    monkeypatch.setattr(file_quantiles, "COUNTS_BYTES", counts)
    for dtype in (">f4", "i2"):
        a = values(dtype.lstrip(">"), SHAPE, nans=0.02).astype(dtype)
        for call in CALLS:
            assert_same(call(hdf5(a, chunks)), call(a))


def test_a_file_is_counted_where_it_is_sent(hdf5, monkeypatch, device):
    monkeypatch.setattr(file_quantiles, "GATHERED_BYTES", 100)
    a, out = values("f4", SHAPE, nans=0.1), np.zeros((2, 6, 5, 6))
    with clreduce.profile() as runs:
        clreduce.nanquantile(hdf5(a, (7, 5, 6)), [0.5, 0.2], 0, out, by=LABELS, device=device)
    assert [(run.kernel, run.device) for run in runs] == [("select_counts", device)]
    assert_same(out, clreduce.nanquantile(a, [0.5, 0.2], 0, by=LABELS))


def test_a_long_slice_of_a_file_is_read_twice_and_never_gathered(hdf5, monkeypatch):
    monkeypatch.setattr(walk, "BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(file_quantiles, "GATHERED_BYTES", 1 << 20)
    a = values("f4", (1 << 22,))
    dataset, read_items, getitem = hdf5(a, (1 << 16,)), [], h5py.Dataset.__getitem__

    def read(self, key):
        block = getitem(self, key)
        read_items.append(block.size)
        return block

    monkeypatch.setattr(h5py.Dataset, "__getitem__", read)
    tracemalloc.start()
    result = clreduce.median(dataset)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(result, clreduce.median(a))
    assert sum(read_items) // a.size == 2 and peak_bytes < a.nbytes / 4


@pytest.mark.parametrize("is_skewed", [False, True])
def test_many_mixed_groups_of_a_file_are_sifted(hdf5, monkeypatch, is_skewed):
    monkeypatch.setattr(walk, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(file_quantiles, "GATHERED_BYTES", 1 << 15)
    monkeypatch.setattr(file_quantiles, "COUNTS_BYTES", 1 << 17)
    a, where = values("f4", (300, 2, 40), nans=0.02), values("?", (300, 2, 40))
    labels = np.random.default_rng(0).integers(-1, 900, (300, 40))
    labels[100:][where[100:, 0] & is_skewed] = 5
    with clreduce.profile() as runs:
        result = clreduce.nanquantile(hdf5(a), [0.5, 0.1], (0, 2), by=labels, where=where)
    assert_same(result, clreduce.nanquantile(a, [0.5, 0.1], (0, 2), by=labels, where=where))
    assert is_skewed or runs[0].kernel == "host_select"


def test_a_file_that_changes_between_readings_is_an_error(hdf5, monkeypatch):
    monkeypatch.setattr(file_quantiles, "GATHERED_BYTES", 100)
    dataset, calls, getitem = hdf5(np.arange(900.0)), [], h5py.Dataset.__getitem__

    def read(self, key):
        calls.append(key)
        return getitem(self, key) * (1 if len(calls) < 25 else -1)

    monkeypatch.setattr(h5py.Dataset, "__getitem__", read)
    with pytest.raises(ValueError, match="has changed between two of the readings"):
        clreduce.median(dataset)


def test_columns_in_pieces():
    a, labels = values("f8", (200_000,)), np.arange(200_000) % 5
    is_null = a > 3
    cuts = [1, 70_000, 70_003, 150_000]
    column = pa.chunked_array(
        map(lambda x, m: pa.array(x, mask=m), *(np.split(each, cuts) for each in (a, is_null)))
    )
    for by in (None, labels):
        expected = clreduce.quantile(a, [0.1, 0.5], where=~is_null, by=by)
        assert_same(np.ma.filled(clreduce.quantile(column, [0.1, 0.5], by=by)), expected)


# ---- Dask ----


@pytest.fixture(params=["gathered", "searched"])
def way(request, monkeypatch):
    if request.param == "searched":
        monkeypatch.setattr(searches, "with_whole_slices", lambda request, x: x)
    return request.param


@pytest.mark.parametrize("chunks", [(19, 3, 6), (13, 5, 6), (40, 2, 3)], ids=str)
def test_dask_in_any_chunks(way, chunks):
    a = values("f2", SHAPE, nans=0.02)
    for call in CALLS:
        lazy = call(da.from_array(a, chunks))
        expected = call(a)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_same(lazy.compute(scheduler="sync"), expected)


def test_dask_with_masks_times_and_lazy_keywords(way):
    a = np.ma.masked_greater(values("f4", SHAPE), 0.1)
    a[:, 2] = np.ma.masked
    lazy = da.from_array(a, (15, 3, 6), asarray=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        same(clreduce.quantile(lazy, [0.2, 0.5], 0).compute(), clreduce.quantile(a, [0.2, 0.5], 0))
    by, where = Groups(da.from_array(LABELS, 9), 6), lazy.map_blocks(np.ma.getdata) < 0
    same(
        clreduce.median(lazy, 0, by=by, where=where).compute(),
        clreduce.median(a, 0, by=LABELS, where=a.data < 0),
    )
    dates = (values("i8", (50,)) | 1).view("M8[ns]")
    assert_same(clreduce.median(da.from_array(dates, 20)).compute(), clreduce.median(dates))


def test_dask_with_unknown_and_empty_chunks(way):
    a = values("f4", (90,))
    lazy = da.from_array(a, ((40, 0, 50),))
    assert_same(clreduce.median(lazy).compute(), clreduce.median(a))
    assert_same(clreduce.median(lazy[lazy > 0]).compute(), clreduce.median(a[a > 0]))
    with pytest.warns(RuntimeWarning, match="All-NaN slice"):
        assert np.isnan(clreduce.nanmedian(lazy * np.nan).compute())


def test_a_long_slice_of_a_dask_array_is_never_held(monkeypatch):
    monkeypatch.setattr(searches, "SLICE_BYTES", 1 << 10)
    a, made, most_alive = values("f4", (64, 500)), [], 0

    def make(block_id):
        nonlocal most_alive
        block = a[block_id[0]].copy()
        made.append(weakref.ref(block))
        most_alive = max(most_alive, sum(each() is not None for each in made))
        return block

    lazy = da.map_blocks(lambda block_id: make(block_id), chunks=((500,) * 64,), meta=a[0, :0])
    result = clreduce.median(lazy[1:])  # A slice takes views, and so would keep its blocks.
    assert not made
    assert_same(result.compute(num_workers=2), clreduce.median(a.ravel()[1:]))
    assert len(made) == 2 * 64 and most_alive <= 16


def test_a_search_repeats_no_earlier_one(monkeypatch):
    monkeypatch.setattr(searches, "SLICE_BYTES", 0)
    a, made = values("f4", (2, 3000)), []

    def clipped(x):
        keep = True
        for _ in range(3):
            distance = abs(x - clreduce.median(x, where=keep))
            spread = clreduce.median(distance, where=keep)
            keep = distance <= 5 * spread
        return spread

    def make(block_id):
        made.append(block_id)
        return a[block_id[0]]

    lazy = da.map_blocks(make, chunks=((3000, 3000),), meta=a[0, :0])
    assert_same(clipped(lazy).compute(), clipped(a))
    assert len(made) == 2 * 2 * 6  # blocks, readings and medians


def test_no_q_of_a_searched_array(monkeypatch):
    monkeypatch.setattr(searches, "SLICE_BYTES", 0)
    lazy = clreduce.quantile(da.ones(9000, dtype=int, chunks=3000), [], method="lower")
    assert_same(lazy.compute(), np.zeros(0, int))


def test_searches_under_dasks_query_planning():
    program = """
import dask.array as da, clreduce
from clreduce._chunks.dask import searches
searches.with_whole_slices = lambda request, x: x
print(clreduce.quantile(da.arange(121.0, chunks=20), [0.5, 0.25]).compute())
"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, timeout=120)
    assert printed == b"[60. 30.]\n"
