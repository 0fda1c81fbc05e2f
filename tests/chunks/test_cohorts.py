"""Groups of files and Dask arrays are finished some at a time, from the blocks that have them."""

import numpy as np
import oracle
import pytest
from oracle import assert_same

import clreduce
from clreduce import Groups
from clreduce._chunks import file_reductions, plan, walk
from clreduce._containers import stored

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
h5py = pytest.importorskip("h5py")

ROWS, COLUMNS = 96, 1100
DATA = np.random.default_rng(0).lognormal(0, 4, (ROWS, COLUMNS)).astype("f4")
DATA[::7, ::5], DATA[:, 3] = np.nan, np.nan
PLACES = np.arange(ROWS)
LABELS = {
    "sorted": PLACES // 5,
    "periodic": PLACES % 32,
    "falling, with gaps": np.where(PLACES % 11, (ROWS - PLACES) // 4 * 2, -1),
    "unsigned and swapped": (PLACES // 3).astype(">u2"),
    "offsets": Groups.from_offsets([2, 2, 9, 10, 11, 12, 40, 40, 41, 60, 61, 62, 63, 90]),
}
CALLS = [
    lambda a, by: clreduce.nanmean(a, 0, by=by),
    lambda a, by: clreduce.std(a, 0, by=by, weights=PLACES + 1.0, where=DATA < 1e4),
    lambda a, by: clreduce.nanargmax(a, 0, by=by),
    lambda a, by: clreduce.describe(a, 0, by=by, skipna=True).min,
]


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(walk, "BLOCK_BYTES", 8 * DATA[0].nbytes)
    monkeypatch.setattr("clreduce._chunks.dask.grid._LEAST_BATCH_BYTES", 0)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield lambda a, rows=1: file.create_dataset(None, data=a, chunks=(rows, *a.shape[1:]))


@pytest.fixture
def items_read(monkeypatch):
    counts, read = [], stored._Stored.read

    def counting(source, key):
        block = read(source, key)
        counts.append(block[0].size)
        return block

    monkeypatch.setattr(stored._Stored, "read", counting)
    return counts


def test_the_calls_in_memory_are_the_oracles():
    labels, columns = LABELS["sorted"], DATA[:, :12]
    means = [oracle.reduce("nanmean", columns[labels == group], 0) for group in range(20)]
    assert_same(CALLS[0](DATA, labels)[:, :12], np.stack(means))


@pytest.mark.parametrize("rows", [1, 4, 7])
@pytest.mark.parametrize("kind", LABELS)
def test_a_lazy_result_is_chunked_along_its_groups(kind, rows):
    lazy = da.from_array(DATA, (rows, COLUMNS))
    for call in CALLS:
        result = call(lazy, LABELS[kind])
        assert result.numblocks[0] > 1
        assert_same(result.compute(), call(DATA, LABELS[kind]))


def test_a_chunk_of_a_resampling_needs_only_its_own_blocks():
    seen = []
    lazy = da.from_array(DATA, (4, COLUMNS)).map_blocks(
        lambda block, block_id: seen.append(block_id[0]) or block, meta=DATA[:0]
    )
    first = clreduce.sum(lazy, 0, by=PLACES // 6).blocks[0]
    assert_same(first.compute(), clreduce.sum(DATA, 0, by=PLACES // 6)[: len(first)])
    assert sorted(seen) == list(range(-(-6 * len(first) // 4)))


def test_thin_blocks_are_joined():
    with clreduce.profile() as runs:
        result = clreduce.mean(da.from_array(DATA, (1, COLUMNS)), 0).compute()
    assert_same(result, clreduce.mean(DATA, 0))
    assert [run.kernel for run in runs] == ["frames"] * (ROWS // 8)


def test_mixed_groups_stay_in_one_chunk_and_masks_join():
    labels = np.random.default_rng(1).integers(0, 9, ROWS)
    masked = np.ma.masked_greater(DATA, 3)
    lazy = clreduce.nanvar(da.from_array(masked, (16, 600), asarray=False), 0, by=labels)
    assert lazy.chunks == ((9,), (600, 500))
    result, expected = lazy.compute(), clreduce.nanvar(masked, 0, by=labels)
    assert_same(result.mask, expected.mask)
    assert_same(result.filled(0), expected.filled(0))


def test_labels_may_change_once_the_graph_is_built():
    labels = PLACES // 5
    lazy, expected = (clreduce.sum(a, 0, by=labels) for a in (da.from_array(DATA, 9), DATA))
    labels[:] = 0
    assert_same(lazy.compute(), expected)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("kind", LABELS)
def test_a_file_is_read_about_once(kind, rows, hdf5, items_read):
    dataset = hdf5(DATA, rows)
    for call in CALLS:
        items_read.clear()
        assert_same(call(dataset, LABELS[kind]), call(DATA, LABELS[kind]))
        assert sum(items_read) <= 1.25 * DATA.size


def test_periodic_groups_of_a_file_need_no_state(hdf5):
    with clreduce.profile() as runs:
        clreduce.mean(hdf5(DATA), 0, by=LABELS["periodic"])
    assert [run.kernel for run in runs] == ["host_grouped_strips"]


@pytest.mark.parametrize("by", [None, np.random.default_rng(2).integers(0, 6, ROWS)], ids=type)
def test_a_state_that_does_not_fit_takes_further_readings(by, hdf5, items_read, monkeypatch):
    a = np.random.default_rng(3).normal(size=DATA.shape)
    a[::5, ::100] *= 1e150
    dataset, expected = hdf5(a, 24), clreduce.std(a, 0, by=by)
    assert_same(clreduce.std(dataset, 0, by=by), expected)
    assert sum(items_read) == a.size
    items_read.clear()
    monkeypatch.setattr(file_reductions, "STATE_BYTES", 150_000)
    monkeypatch.setattr(file_reductions, "STATE_BYTES_PER_OUTPUT", 0)
    assert_same(clreduce.std(dataset, 0, by=by), expected)
    assert sum(items_read) > a.size


def test_one_output_that_does_not_fit_is_an_error(hdf5, monkeypatch):
    monkeypatch.setattr(file_reductions, "STATE_BYTES", 1)
    with pytest.raises(MemoryError, match="limit"):
        clreduce.sum(hdf5(DATA))


@pytest.mark.parametrize("size", [5, 10**6])
def test_labels_in_a_file_are_read_in_blocks(size, hdf5, items_read, monkeypatch):
    monkeypatch.setattr("clreduce._call.stored_labels._SLAB_ITEMS", 5000)
    a = DATA.ravel()
    labels = np.random.default_rng(4).integers(-1, size, a.size)
    result = clreduce.nanmean(hdf5(a, 1000), by=hdf5(labels, 700))
    assert_same(result, clreduce.nanmean(a, by=labels))
    assert max(items_read) < a.size / 10


def test_bins_that_stay_empty_are_not_written():
    labels, weights = np.array([1, 3 * 10**5, 2, 1]), [1e16, 5, 3, 1]
    with clreduce.profile() as runs:
        assert_same(clreduce.bincount(labels), np.bincount(labels))
    assert len(runs) == 1
    assert_same(clreduce.bincount(labels, weights), np.bincount(labels, weights))


def test_groups_without_rows_cost_no_cohorts(hdf5, items_read):
    labels = Groups(2000 + PLACES // 4 * 3, 3000)
    expected = clreduce.sum(DATA, 0, by=labels)
    lazy = clreduce.sum(da.from_array(DATA, (4, COLUMNS)), 0, by=labels)
    assert 1 < lazy.numblocks[0] < 50
    assert_same(lazy.compute(), expected)
    assert_same(clreduce.sum(hdf5(DATA), 0, by=labels), expected)
    assert len(items_read) < 50


@pytest.mark.parametrize("dtype", ["i1", "u1", "?"])
def test_narrow_labels_do_not_wrap_into_a_cohort(dtype, hdf5, monkeypatch):
    labels = (np.linspace(-128, 127, ROWS).astype(int) * (PLACES // 8 != 6)).astype(dtype)
    starts, own_labels = [], plan.Batch.labels
    monkeypatch.setattr(
        plan.Batch, "labels", lambda *given: starts.append(given[2].start) or own_labels(*given)
    )
    assert_same(clreduce.sum(hdf5(DATA), 0, by=labels), clreduce.sum(DATA, 0, by=labels))
    assert max(starts) > 0


def test_offsets_over_several_axes_that_are_all_cut():
    a = DATA[:, :60].reshape(12, 8, 60)
    by = Groups.from_offsets([0, 5, 61, 61, 480, 1000, 5700, 5760])
    for name in ("nansum", "nanargmin"):
        lazy = getattr(clreduce, name)(da.from_array(a, (5, 3, 25)), by=by)
        assert_same(lazy.compute(), getattr(clreduce, name)(a, by=by))


def test_blocks_of_the_other_signedness_stay_integers():
    rows = [np.full((1, 2000), -(2**60)), np.full((1, 2000), 2**60 + 1, "u8")]
    lazy = da.zeros((2, 2000), chunks=(1, -1)).map_blocks(
        lambda _, block_id: rows[block_id[0]], meta=np.zeros((0, 0), "i8")
    )
    assert_same(clreduce.mean(lazy, 0).compute(), np.full(2000, 0.5))
