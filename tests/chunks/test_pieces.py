"""A column in pieces is reduced by one call, where it lies."""

import tracemalloc

import numpy as np
import oracle
import pytest
from corpus import reductions_of, run, values
from oracle import assert_same

import clreduce
from clreduce import _core

pa = pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def chunked(a, seed=0, cuts=7):
    """Some pieces are empty, and none adjoins the next in memory."""
    edges = np.sort(np.random.default_rng(seed).integers(0, len(a), cuts))
    pieces = np.split(a, [0, 1, *edges + 1, edges[-1] + 1])
    return pa.chunked_array([pa.array(piece.copy()) for piece in pieces])


@pytest.fixture
def piece_counts(monkeypatch):
    """Of the first operand, in each call that reaches the core in pieces."""
    counts, compute = [], _core.compute

    def counting(names, x, *others):
        counts.extend([len(x)] if isinstance(x, list) else [])
        return compute(names, x, *others)

    monkeypatch.setattr(_core, "compute", counting)
    return counts


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i8", "u8", "?"])
def test_every_reduction(dtype, piece_counts):
    a = values(dtype, (700,))
    for name in reductions_of(dtype):
        piece_counts.clear()
        assert_same(run(clreduce, name, chunked(a)), oracle.reduce(name, a), name)
        assert piece_counts == [11]


def test_a_sum_that_has_to_be_redone():
    a = np.random.default_rng(1).normal(size=300_000) * 1e30
    a = np.concatenate([a, [1e-30], -a])
    with clreduce.profile() as runs:
        assert_same(clreduce.sum(chunked(a)), np.float64(1e-30))
    assert [each.redone for each in runs] == [1]


@pytest.mark.parametrize("rows", [500, 400_000])
def test_nulls_weights_and_labels_with_edges_of_their_own(rows):
    rng = np.random.default_rng(rows)
    a = np.ma.array(rng.normal(size=rows), mask=rng.random(rows) < 0.1)
    a.mask[: rows // 3] = False
    w, labels = rng.random(rows).astype("f4"), rng.integers(0, 50, rows)
    for call in [
        lambda a, w, by: clreduce.mean(a, by=by, weights=w),
        lambda a, w, by: clreduce.nanargmin(a, by=by),
        lambda a, w, by: clreduce.argmax(a),
        lambda a, w, by: clreduce.dot(a, w),
        lambda a, w, by: clreduce.correlation(w, a, where=labels > 3),
        lambda a, w, by: clreduce.describe(a, by=by).std,
        lambda a, w, by: clreduce.vecdot(np.arange(rows, dtype="f4")[::-1], w),
    ]:
        result = call(chunked(a), chunked(w, 1), chunked(labels, 2))
        assert_same(np.asarray(result), np.asarray(call(a, w, labels)))


def test_the_columns_of_a_table(piece_counts):
    columns = {"a": values("f4", (40_000,)), "b": values("i1", (40_000,))}
    table = pa.table({name: chunked(each, len(name)) for name, each in columns.items()})
    matrix = np.stack(list(columns.values()), 1)
    assert_same(clreduce.var(table, 0), clreduce.var(matrix, 0))
    assert len(piece_counts) == 2
    assert_same(clreduce.argmax(table), clreduce.argmax(matrix))


def test_an_accumulator_takes_them_too():
    a, labels = values("f8", (900,)), np.arange(900) % 4
    running = clreduce.Accumulator(stats=("std", "max"))
    running.add(chunked(a), by=chunked(labels, 1))
    assert_same(running.std(), clreduce.std(a, by=labels))
    assert_same(running.max(), clreduce.max(a, by=labels))


def test_out():
    a, out = values("f8", (700,)), np.zeros(())
    assert clreduce.sum(chunked(a), out=out) is out
    assert_same(out[()], oracle.reduce("sum", a))


def test_nothing_is_copied():
    a, labels = np.ones(10**6), np.arange(10**6) % 10
    column, by = chunked(a, cuts=200), chunked(labels, 1, cuts=100)
    clreduce.mean(column, by=by)  # Modules load.
    tracemalloc.start()
    assert clreduce.sum(column, by=by).tolist() == [10**5] * 10
    assert clreduce.sum(column, by=clreduce.Groups.from_offsets([0, 7, 10**6]))[0] == 7
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < a.nbytes / 10


def test_a_device_takes_them_in_blocks(device):
    a = values("f4", (700,))
    with clreduce.profile() as runs:
        assert_same(clreduce.sum(chunked(a), device=device), oracle.reduce("sum", a))
    assert [each.device for each in runs] == [device]


@pytest.mark.parametrize(
    ("pieces", "options"),
    [
        ([], None),
        ([np.ones(2), np.ones(2, "f4")], None),
        ([np.ones(2), np.ones(4)[::2]], None),
        ([np.ones((2, 2))], None),
        ([np.ones(2, complex)], None),
        ([np.ones(2), np.ones(2)], {"windows": ()}),
        ([np.ones(2), np.ones(2)], {"out": np.empty(())}),
    ],
)
def test_the_core_refuses_pieces_that_it_cannot_read(pieces, options):
    with pytest.raises(ValueError, match=r"pieces must|wrong operands|bad out"):
        _core.compute("sum", pieces, (0,), False, None, "host", None, options)
