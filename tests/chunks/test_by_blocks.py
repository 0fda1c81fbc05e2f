"""Dask arrays and files give the bits of the call in memory, however they are cut up."""

import pickle

import hard_data
import numpy as np
import pytest
from grouped_data import NAMES, random_bits, random_labels
from oracle import assert_same

import clreduce
from clreduce import Groups

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous", split_every=2):
        yield


def check(lazy, expected):
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    result = lazy.compute()
    assert np.ma.isMaskedArray(result) == np.ma.isMaskedArray(expected)
    assert np.array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    assert_same(*(np.asarray(np.ma.filled(each, 0)) for each in (result, expected)))


def test_a_device_makes_the_cells_of_blocks(device):
    a, labels = hard_data.rows_of("not_finite", "f8", 2, 30), random_labels(30, 3)
    lazy = clreduce.sum(da.from_array(a, (1, 20)), axis=1, by=labels, device=device)
    check(lazy, clreduce.sum(a, axis=1, by=labels))


@pytest.mark.parametrize("kind", ["whole_range", "ties", "not_finite", "zeros", "two_scales"])
def test_hard_data_and_every_kind_of_labels(kind):
    a, labels = hard_data.rows_of(kind, "f8", 2, 30), random_labels(30, 3)
    lazy = da.from_array(a, (1, (1, 20, 0, 9)))
    offsets = Groups.from_offsets([2, 2, 25, 29])
    sparse = Groups(labels * 100, 1000)
    pairs = [
        (Groups(da.from_array(labels, 7), 5), Groups(labels, 5)),
        (offsets,) * 2,
        (sparse,) * 2,
    ]
    for name in ("sum", "std", "argmin"):
        for by, in_memory in pairs:
            function = getattr(clreduce, name)
            check(function(lazy, 1, by=by), function(a, 1, by=in_memory))


def test_empty_blocks_along_an_axis_of_one_element_or_none():
    a = np.array([[1.0, 2.0, 4.0]])
    lazy = da.from_array(a, ((0, 1, 0), (2, 1)))  # as a filter can leave them
    for by in ([1], Groups(da.ones(1, dtype=int), 2)):
        check(clreduce.sum(lazy, 0, by=by), clreduce.sum(a, 0, by=[1]))
    check(clreduce.sem(lazy, by=[[0, 0, 1]]), clreduce.sem(a, by=[[0, 0, 1]]))
    nothing, weights = (da.from_array(np.zeros(0), ((0,) * count,)) for count in (3, 2))
    check(clreduce.sum(nothing, weights=weights, where=weights > 0), np.float64(0))


def test_weights_pairs_and_masks():
    a = np.ma.array(random_bits("f8", (8, 6)), mask=random_bits("?", (8, 6), 5))
    a[:, 2] = np.ma.masked
    w, labels = np.arange(1.0, 9.0)[:, None], random_labels(8, 2)
    lazy, lazy_w = da.from_array(a, (3, 4), asarray=False), da.from_array(w, 5)
    calls = [
        lambda a, w: clreduce.nanmean(a, 0, weights=w, by=labels, where=w > 1),
        lambda a, w: clreduce.sum(a, 1, weights=w, keepdims=True, initial=1),
        lambda a, w: clreduce.average(a, 0, w[:, 0], returned=True)[1],
        lambda a, w: clreduce.covariance(w, a, 0, ddof=0),
        lambda a, w: clreduce.correlation(a, w, skipna=True),
        lambda a, w: clreduce.describe(a, 0, by=labels).max,
        lambda a, w: clreduce.describe(a, 0, where=w > 7).min,
        lambda a, w: clreduce.average(a, 0, returned=True, where=w > 2)[1],
        lambda a, w: clreduce.nanstd(a, 0, ddof=9, weights=w),
        lambda a, w: clreduce.covariance(a[0], a, 0, weights=w, by=labels),
        lambda a, w: clreduce.correlation(w, a[::-1], weights=a, skipna=True, where=w > 1),
        lambda a, w: clreduce.sem(a, 0, ddof=0, keepdims=True),
        lambda a, w: clreduce.skew(a, skipna=True),
        lambda a, w: clreduce.kurtosis(a, 0, where=w > 1),
    ]
    for call in calls:
        for operands in [(lazy, lazy_w), (lazy, w)]:
            check(call(*operands), call(a, w))
    check(clreduce.mean(a.data, 0, weights=lazy_w), clreduce.mean(a.data, 0, weights=w))


@pytest.mark.parametrize("dtype", ["f4", "i1", "?", "c8"])
def test_products_norms_and_describe(dtype):
    a, b = random_bits(dtype, (6, 8), 7), random_bits(dtype, (8,), 8)
    calls = [
        lambda a: clreduce.dot(a[1], b),
        lambda a: clreduce.vdot(a[:2, :4], b),
        lambda a: clreduce.vecdot(b, a),
        lambda a: clreduce.vecdot(a, a[:, :1], axis=0, keepdims=True),
        lambda a: clreduce.vector_norm(a, axis=0),
    ]
    if dtype != "c8":
        calls += [lambda a, n=n: clreduce.vector_norm(a, axis=1, ord=n) for n in (1, np.inf)]
        calls += [lambda a, k=k: clreduce.describe(a, 0, ddof=1)[k] for k in range(7)]
    for call in calls:
        check(call(da.from_array(a, (4, 3))), call(a))


def test_describe_of_a_slice_that_where_empties():
    a, where = np.arange(12).reshape(3, 4), np.array([[True], [False], [True]])
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        lazy = clreduce.describe(da.from_array(a * 1.0, 2), 1, where=where)
        check(lazy.max, np.array([3, np.nan, 11]))
    with pytest.raises(ValueError, match="int64 has no NaN"):
        clreduce.describe(da.from_array(a, 2), 1, where=where).max.compute()


@pytest.mark.filterwarnings("error")
def test_a_weighted_variance_warns_only_of_no_elements():
    a = da.from_array(np.array([1.0, 3.0]), 1)
    assert clreduce.var(a, ddof=3, weights=[2, 2]).compute() == 4
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        assert np.isnan(clreduce.var(a, ddof=-1, weights=[2, 2], where=False).compute())


def test_bincount():
    x, weights = np.arange(20) % 3, np.arange(20.0)
    check(clreduce.bincount(da.from_array(x, 6), minlength=4), np.bincount(x, minlength=4))
    check(clreduce.bincount(x, da.from_array(weights, 6)), np.bincount(x, weights))
    with pytest.raises(ValueError, match="negative"):
        clreduce.bincount(da.from_array(-x, 6), minlength=4).compute()


def test_nothing_is_computed_early_and_labels_are_checked_late():
    def fail(block):
        raise AssertionError("computed")

    a = da.ones(8, chunks=4).map_blocks(fail, meta=np.zeros(0))
    for name in NAMES:
        assert getattr(clreduce, name)(a, by=Groups(a.astype(int), 3)).shape == (3,)
    with pytest.raises(ValueError, match="size"):
        clreduce.sum(a, by=a.astype(int))
    with pytest.raises(ValueError, match="label 7, but size is 3"):
        clreduce.sum(np.ones(8), by=Groups(da.arange(8, chunks=8), 3)).compute()


def test_a_state_has_only_the_groups_that_it_has_seen(monkeypatch):
    monkeypatch.setattr("clreduce._chunks.dask.grid._MOST_BATCH_BYTES", 0)  # No blocks join.
    sizes = []

    def note(key, result, *_):
        if type(result).__name__ == "State":
            sizes.append(len(pickle.dumps(result)))

    by = Groups(da.arange(40, chunks=10) // 10 * 1000, 10**6)
    with (
        dask.callbacks.Callback(posttask=note),
        dask.config.set({"optimization.fuse.active": False}),
    ):
        assert clreduce.sum(da.ones(40, chunks=10), by=by).compute().sum() == 40
    assert sizes and max(sizes) < 1000


def test_a_nan_in_one_part_of_a_long_complex_run_leaves_the_other():
    z = np.full(5000, 1 + 1j)
    z.real[0] = np.nan
    for keywords in ({"by": np.zeros(5000, int)}, {"weights": np.ones(5000)}):
        result = clreduce.sum(da.from_array(z, 2500), **keywords).compute()
        assert_same(np.ravel(result), np.array([complex(np.nan, 5000)]))


def test_a_file_is_read_in_blocks(tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")
    monkeypatch.setattr("clreduce._chunks.walk.BLOCK_BYTES", 1 << 15)
    a, labels = random_bits("f4", (300, 250)), random_labels(300, 5)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        stored = file.create_dataset("a", data=a, chunks=(64, 100))
        for call in [
            lambda a: clreduce.nanstd(a, 0, by=labels),
            lambda a: clreduce.argmax(a, by=Groups.from_offsets([7, 30_000, 70_001])),
            lambda a: clreduce.nanmean(a, 0, weights=labels[:, None] + 2, keepdims=True),
            lambda a: clreduce.covariance(a, a, skipna=True),
        ]:
            assert_same(call(stored), call(a))


def test_blocks_with_whole_slices_need_no_state():
    a, labels = random_bits("f8", (12, 20)), random_labels(12, 4)
    for data in (a, np.ma.masked_greater(a, 0)):
        lazy = da.from_array(data, (12, 10), asarray=False)
        for by in (labels, Groups(da.from_array(labels), 4), Groups.from_offsets([1, 5, 5, 11])):
            is_lazy = isinstance(by, Groups) and by.size == 4
            expected = clreduce.nanstd(data, 0, by=labels if is_lazy else by)
            with clreduce.profile() as runs:
                check(clreduce.nanstd(lazy, 0, by=by), expected)
            assert "host_grouped_strips" in [run.kernel for run in runs]
    with pytest.raises(ValueError, match="has the label 3, but size is 2"):
        clreduce.sum(lazy, 0, by=Groups(da.from_array(labels), 2)).compute()


@pytest.mark.parametrize(
    ("declared", "cause"), [("int64", "float64$"), ("float32", "would be rounded")]
)
@pytest.mark.parametrize("chunk", [2, 4])
def test_blocks_that_are_not_as_declared(declared, cause, chunk):
    ones = da.ones(4, chunks=chunk)
    tenths = ones.map_blocks(lambda block: block / 10, dtype=declared, meta=np.zeros(0, declared))
    refused = [clreduce.sum(tenths, by=[0, 1, 0, 1]), clreduce.mean(ones, weights=tenths)]
    if declared == "int64":
        refused.append(clreduce.describe(tenths).sum)
    else:  # Without cells, wider floats count as they are.
        check(clreduce.describe(tenths).sum, np.float32(0.4))
    for lazy in refused:
        with pytest.raises(TypeError, match=f"declared as {declared}, but has a block .*{cause}"):
            lazy.compute()
    halves = ones.map_blocks(lambda block: block / 2, dtype="f4", meta=np.zeros(0, "f4"))
    check(clreduce.sum(halves, by=[0, 1, 0, 1]), np.float32([1, 1]))


@pytest.mark.filterwarnings("ignore:the unit of")
def test_blocks_of_different_units():
    units = pytest.importorskip("astropy.units")
    mixed = da.ones(4, chunks=2).map_blocks(
        lambda block, block_id: block * [units.m, units.km][block_id[0]], meta=np.zeros(0)
    )
    with pytest.raises(ValueError, match="different units, m and km"):
        clreduce.sum(mixed, by=[0, 1, 0, 1]).compute()
