"""Accumulator with by=, weights= and other=, and its statistics of shapes and of pairs."""

import copy
import itertools
import resource
import sys
from pathlib import Path

import array_kinds
import numpy as np
import oracle
import pytest
from accumulator_oracle import PAIRS, SHAPES, STATS, Rows, assert_holds, assert_result
from corpus import values
from grouped_oracle import by_groups
from isolation import alone

import clreduce
from clreduce import Accumulator, Groups

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def rows_of(letters, shape, dtype="f4", by=None):
    """With the stats that such chunks can have."""
    x, y, w = (values(dtype, shape, seed).copy() for seed in range(3))
    rows = Rows(x, y if "y" in letters else None, abs(w) if "w" in letters else None, by)
    return rows, STATS + SHAPES * ("w" not in letters) + PAIRS * ("y" in letters)


FORMS = ["x", "xw", "xy", "xyw"]
each_form = pytest.mark.parametrize("letters", FORMS)

# ---- Groups ----

LABELS = np.array([0, 0, 1, 0, -1, 1, 4, 0, 4, 4, 1, 4, 2, 9, 9, 0, 9, 9, 1, 1])


@each_form
@pytest.mark.parametrize("kept", [(), (3,), (2, 5)], ids=str)
def test_groups_grow_in_add_and_in_merge(letters, kept):
    rows, stats = rows_of(letters, (20, *kept), "f8", LABELS)
    running = Accumulator(stats=stats, axis=0)
    for start, end in [(0, 2), (2, 6), (6, 13), (13, 18), (18, 20)]:
        rows.part(slice(start, end)).add_to(running)
        assert_holds(running, rows.part(slice(end)), stats)
    few, many = (rows.part(index).filled(stats) for index in (slice(6), slice(6, 20)))
    for first, second in [(copy.copy(few), many), (copy.copy(many), few)]:
        first.merge(second)
        assert first.__getstate__() == running.__getstate__()
    assert_holds(few, rows.part(slice(6)), stats)
    assert repr(running).endswith(f"float64, shape {kept}, 10 groups>")


@pytest.mark.parametrize(("axis", "lengths"), [(1, (5,)), (-1, (6,)), ((0, 2), (4, 6)), (None, 0)])
def test_groups_stand_where_the_first_reduced_axis_stood(axis, lengths):
    a = values("f4", (4, 5, 6))
    labels = np.random.default_rng(0).integers(-1, 3, lengths or a.shape)
    running = Accumulator(stats=STATS, axis=axis)
    running.add(a, by=labels)
    running.add(np.asfortranarray(a), by=labels + 3 * (labels >= 0))
    for stat in STATS:
        once = by_groups(stat, a, labels, axis)
        both = np.concatenate([once, once], np.min(axis or 0))
        oracle.assert_same(getattr(running, stat)(), both)


def test_a_label_for_each_frame():
    a, running = values("f4", (6, 3, 4)), Accumulator(stats=STATS, axis=())
    for frame, label in zip(a, LABELS[2:8], strict=True):
        running.add(frame, by=label)
    assert_holds(running, Rows(a, by=LABELS[2:8]), STATS)


@each_form
@pytest.mark.parametrize("size", [12, 300])
def test_groups_objects_offsets_and_masked_labels(letters, size):
    labels = np.array([7, 3, -1, 3, 7, -1, 0, 0, 2, 2, 2, -1, 3, -1, 0])
    rows, stats = rows_of(letters, (15, 2), by=labels)
    offsets = Groups.from_offsets([1, 3, 3, *[6] * (size - 3)])
    masked = np.ma.array(np.uint8([3, 200, 0]), mask=[False, True, False])
    running = Accumulator(stats=stats, axis=0)
    rows.part(slice(5))._replace(by=Groups(labels[:5], size)).add_to(running)
    rows.part(slice(5, 12))._replace(by=offsets).add_to(running)
    rows.part(slice(12, 15))._replace(by=masked).add_to(running)
    assert_holds(running, rows, stats, size=size)


@each_form
def test_chunks_without_any_group(letters):
    rows, stats = rows_of(letters, (6, 2), by=np.array([-1, -1, 2, 0, 0, 2]))
    running = Accumulator(stats=stats, axis=0)
    for index in (slice(0), slice(2)):
        rows.part(index).add_to(running)
        running = copy.copy(running)
        wanted = clreduce.sum(rows.x[index], 0, by=rows.by[index]).shape
        assert {getattr(running, stat)().shape for stat in stats} == {wanted}
    rows.part(slice(2, 6)).add_to(running)
    assert_holds(running, rows, stats)


def test_integers_have_no_extreme_in_an_empty_group():
    running = Accumulator(stats=("sum", "min"))
    running.add([5, 7], by=[0, 2])
    with pytest.raises(ValueError, match=r"group has no elements.*masked arrays"):
        running.min()
    running.add(np.ma.array([1]), by=[0])
    assert running.min().tolist() == [1, None, 7]


@alone
def test_a_chunk_costs_only_its_own_groups():
    """There is not even a bit for each group."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + (64 << 20), most))
    sparse = np.array([0, 10**9, 7, 10**9, 2**24 + 7, -1, 7, 10**9])
    for letters, skipna in itertools.product(FORMS, [False, True]):
        rows, stats = rows_of(letters, (8, 3), by=sparse)
        rows.x[0] = np.nan
        running = rows.filled(stats, skipna, pieces=2)
        running.merge(copy.copy(running))
        assert sys.getsizeof(running) < 10_000
        assert len(running.__getstate__()) < 5000
        assert f"{10**9 + 1} groups" in repr(running)


@each_form
def test_sparse_labels(letters):
    dense = np.array([0, 3, 1, 3, 2, -1, 1, 3, 3, 3])
    groups = np.array([1, 255, 256, 70_000])
    rows, stats = rows_of(letters, (10, 2), by=dense)
    running = rows._replace(by=np.where(dense < 0, -1, groups[dense])).filled(stats, pieces=3)
    for stat in ("count", *stats):
        result, (wanted, _) = getattr(running, stat)(), rows.exact(stat, size=5)
        whole = np.repeat(wanted[4:], 70_001, 0)
        whole[groups] = wanted[:4]
        oracle.assert_same(result, whole, stat)


def test_an_outlier_widens_only_its_page():
    labels = np.arange(256 * 200)
    running = Accumulator(stats="var")
    running.add(np.full(labels.size, 3.0), by=labels)
    before = sys.getsizeof(running)
    running.add([1e300, 1e-300], by=[1000, 1000])
    assert 256 * 400 < sys.getsizeof(running) - before <= 256 * 820
    wanted = np.zeros(labels.size)
    wanted[1000] = oracle.reduce("var", [3, 1e300, 1e-300])
    oracle.assert_same(running.var(), wanted)


# ---- What counts ----


@each_form
@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("by", [None, LABELS[:12]], ids=["plain", "groups"])
def test_each_result_leaves_out_only_what_its_own_operands_do(letters, skipna, by):
    rows, stats = rows_of(letters, (12, 10), by=by)
    for at, letter in enumerate(letters):
        a = getattr(rows, letter)
        a[:, at] = a[at, 3 + at] = a[:4, 6] = np.nan
        a[at, 7 + at] = np.inf
    where = np.random.default_rng(1).random(rows.x.shape) < 0.7
    mask = np.random.default_rng(2).random(rows.x.shape) < 0.3
    mask[:, 8], mask[4:, 6] = True, True
    masks = [rows._replace(**{k: np.ma.array(getattr(rows, k), mask=mask)}) for k in letters]
    for each in (rows, rows._replace(where=where), *masks, masks[-1]._replace(where=where)):
        for pieces in (1, 4):
            assert_holds(copy.copy(each.filled(stats, skipna, pieces)), each, stats, skipna)


@pytest.mark.parametrize(
    "dtypes", ["i1 u1 ?", "i8 i8 u8", "u8 f4 i8", "f2 f8 f4", "? f2 i2", "f4 i8 f2", ">f8 >i4 >f4"]
)
def test_operands_of_different_dtypes(dtypes):
    own = enumerate(dtypes.split())
    x, y, w = (values(dtype.lstrip(">"), (12, 9), seed).astype(dtype) for seed, dtype in own)
    for rows in (Rows(x, y, w), Rows(x, y, w, np.arange(12) % 2)):
        for pieces in (1, 4):
            running = copy.copy(rows.filled(STATS + PAIRS, pieces=pieces))
            assert_holds(running, rows, STATS + PAIRS)


def test_other_and_weights_are_broadcast():
    rows, stats = rows_of("xyw", (6, 4))
    running = Accumulator(stats=stats, axis=0)
    running.add(rows.x, other=rows.y[0], weights=rows.w[:, 0])
    assert_holds(running, Rows(rows.x, rows.y[0], rows.w[:, :1]), stats)
    running = Accumulator(stats=stats, axis=0)
    running.add(rows.x, other=2, weights=0.1)
    assert_holds(running, Rows(rows.x, np.array(2), np.array(0.1)), stats)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_nan_early_in_a_long_chunk_leaves_the_sum_of_weights_whole(dtype):
    x, weights = np.ones((2, 5000), dtype)
    x[0] = np.nan
    running = Accumulator(stats="var")
    running.add(x, weights=weights)
    assert running.sum_of_weights() == 5000


@pytest.mark.parametrize("keywords", [{}, {"by": np.zeros(5000, int)}], ids=["plain", "groups"])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_nan_early_in_a_long_chunk_leaves_the_imaginary_sum_whole(dtype, keywords):
    z = np.full(5000, 1 + 1j, dtype)
    z.real[0] = np.nan
    running = Accumulator(stats=("sum", "var"))
    running.add(z, **keywords)
    assert running.sum().imag == 5000


# ---- Results ----

OPTIONS = {
    **{stat: [{"ddof": 0}, {"ddof": 2.5}] for stat in ("var", "std", "sem", "covariance")},
    "skew": [{"bias": False}],
    "kurtosis": [{"bias": False}, {"fisher": False}, {"fisher": False, "bias": False}],
}


@each_form
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_options_and_dtypes_of_results(letters, dtype):
    for by in (None, np.arange(12) // 5):
        rows, stats = rows_of(letters, (12, 3), dtype, by)
        running = rows.filled(stats, pieces=2)
        for stat in [*stats[:4], *stats[6:], *["sum_of_weights"] * ("w" in letters)]:
            for options in [*OPTIONS.get(stat, []), *({"dtype": to} for to in ("f2", "f4", "f8"))]:
                assert_result(running, rows, stat, **options)


def test_dtype_rounds_the_exact_value_once():
    running = Accumulator()
    running.add([1.0, 2.0**-24, 2.0**-80])
    oracle.assert_same(running.sum(dtype="f4"), np.float32(1 + 2.0**-23))


@pytest.mark.parametrize("by", [None, np.array([0, 0, 2])])
@pytest.mark.parametrize("columns", [1, 300])
@pytest.mark.parametrize("dtype", ["i1", "i8", "f4"])
def test_norms_of_the_least_integer(dtype, columns, by):
    least = -(2**63) if dtype == "i8" else -128
    rows = Rows(np.repeat(np.array([[least], [-3], [5]], dtype), columns, axis=1), by=by)
    running = rows.filled(("vector_norm",), pieces=2)
    for order in (1, np.inf):
        assert_result(running, rows, "vector_norm", ord=order)
        assert_result(running, rows, "vector_norm", ord=order, dtype="f2")


def test_results_that_are_not_kept():
    running = Accumulator(stats="vector_norm")
    running.add([3j, 4])
    assert running.vector_norm(ord=2) == 5
    with pytest.raises(ValueError, match="ord must be"):
        running.vector_norm(ord=3)
    with pytest.raises(TypeError, match="complex"):
        running.vector_norm(ord=1)
    with pytest.raises(ValueError, match="no chunk with weights="):
        running.sum_of_weights()


def test_before_the_first_chunk():
    running, none = Accumulator(stats=SHAPES + PAIRS), np.empty(0)
    assert_holds(running, Rows(none, none), SHAPES + PAIRS)


# ---- Misuse ----

X, BY = np.ones((2, 3), "f4"), [0, 1]
ALL = {"by": BY, "weights": X, "other": X}


@pytest.mark.parametrize(
    ("first", "change", "error", "message"),
    [
        *((ALL, {name: None}, TypeError, f"{name}=") for name in ALL),
        *(({}, {name: ALL[name]}, TypeError, f"{name}=") for name in ALL),
        (ALL, {"weights": X.astype("f8")}, TypeError, "float32 as weights.*float64"),
        (ALL, {"other": X.astype("i2")}, TypeError, "float32 as other.*int16"),
        (ALL, {"weights": X * 1j}, TypeError, "weights"),
        (ALL, {"other": X * 1j}, TypeError, "other"),
        (ALL, {"weights": X[0, :1].repeat(5)}, ValueError, "weights"),
        (ALL, {"other": np.ones((4, 2, 3), "f4")}, ValueError, "other"),
        (ALL, {"by": [0, 1, 9]}, ValueError, "by"),
        (ALL, {"by": [0.0, 9.0]}, TypeError, "by"),
        (ALL, {"by": [0, 9], "device": "no such device"}, ValueError, "no such device"),
        (ALL, {"by": [0, 2**62]}, MemoryError, "groups"),
    ],
)
def test_the_first_chunk_fixes_the_keywords(first, change, error, message):
    running = Accumulator(stats=STATS + PAIRS * bool(first), axis=0)
    running.add(X, **first)
    before = running.__getstate__()
    with pytest.raises(error, match=message):
        running.add(X, **first | change)
    assert running.__getstate__() == before


@pytest.mark.parametrize("name", ["by", "weights"])
def test_merged_accumulators_must_have_the_same_keywords(name):
    bare, other = Accumulator(axis=0), Accumulator(axis=0)
    bare.add(X)
    other.add(X, **{name: ALL[name]})
    for first, second, word in [(bare, other, "without"), (other, bare, "with")]:
        before = first.__getstate__()
        with pytest.raises(TypeError, match=f"first chunk came {word} {name}="):
            first.merge(second)
        assert first.__getstate__() == before


@pytest.mark.parametrize(
    ("stat", "chunk", "keywords", "message"),
    [
        *((stat, X, {"weights": X}, f"{stat} takes no weights=") for stat in SHAPES),
        *((stat, X, {}, f"{stat} needs other=") for stat in PAIRS),
        ("sum", X, {"other": X}, "other= is for"),
        ("covariance", X * 1j, {"other": X}, "complex"),
        ("skew", X * 1j, {}, "complex"),
    ],
)
def test_a_refused_first_chunk_fixes_nothing(stat, chunk, keywords, message):
    running = Accumulator(stats=stat)
    with pytest.raises(TypeError, match=message):
        running.add(chunk, **keywords)
    assert running.__getstate__() == Accumulator(stats=stat).__getstate__()


# ---- Where the chunks lie ----


@each_form
@pytest.mark.parametrize("by", [None, LABELS], ids=["plain", "groups"])
@pytest.mark.parametrize("kept", [(), (9,)], ids=str)
def test_chunks_in_files(letters, by, kept):
    rows, stats = rows_of(letters, (20, *kept), by=by)
    rows.x[12] = rows.x[3] = np.nan
    rows = rows._replace(where=np.random.default_rng(3).random(rows.x.shape) < 0.9)
    running = Accumulator(stats=stats, axis=0, skipna=True)
    with array_kinds.hdf5() as kind, clreduce.profile() as runs:
        rows.part(slice(8)).add_to(running, put=kind.put)
        rows.part(slice(8, 20))._replace(x=kind.put(rows.x[8:])).add_to(running)
    assert len(runs) == 2
    assert_holds(running, rows, stats, skipna=True)
    assert running.__getstate__() == rows.filled(stats, True).__getstate__()


@each_form
@pytest.mark.parametrize("by", [None, LABELS], ids=["plain", "groups"])
def test_columns_in_pieces(letters, by):
    """Each column is cut elsewhere, and the last operand has nulls."""
    pa = pytest.importorskip("pyarrow")
    rows, stats = rows_of(letters, (20,), "f8", by)
    last = np.ma.array(getattr(rows, letters[-1]), mask=np.arange(20) % 5 == 2)
    rows, counts = rows._replace(**{letters[-1]: last}), iter([3, 2, 7, 4])

    def put(a):
        pieces = np.array_split(np.ma.asarray(a), next(counts))
        return pa.chunked_array([pa.array(p.data, mask=np.ma.getmaskarray(p)) for p in pieces])

    running = Accumulator(stats=stats, axis=0)
    with clreduce.profile() as runs:
        rows.add_to(running, put=put)
    assert len(runs) == 1
    for stat in ("count", *stats):
        wanted, mask = rows.exact(stat)
        result, mask = getattr(running, stat)(), False if mask is None else mask
        assert (np.ma.getmaskarray(result) == mask).all()
        oracle.assert_same(
            np.ma.filled(result, 0)[()], np.ma.array(wanted, mask=mask).filled(0)[()]
        )


@pytest.mark.elements("f4")
@pytest.mark.parametrize("by", [None, LABELS], ids=["plain", "groups"])
def test_each_engine(engine, by):
    rows, stats = rows_of("xyw", (20, 5), by=by)
    rows.w[12] = np.nan
    assert_holds(rows.filled(stats, True, 2, engine), rows, stats, skipna=True)


@pytest.mark.parametrize("resident", ["x", "y", "w", "by", "x y w by"])
def test_operands_on_a_device(device, resident):
    rows, stats = rows_of("xyw", (20, 5), by=LABELS * 3)
    rows.w[12] = np.nan
    moved = {name: clreduce.to_device(getattr(rows, name), device) for name in resident.split()}
    running = Accumulator(stats=stats, axis=0, skipna=True)
    with clreduce.profile() as runs:
        rows._replace(**moved).add_to(running)
    assert len(runs) == 1
    assert_holds(running, rows, stats, skipna=True)


# ---- Watchers ----


@each_form
def test_progress_and_a_profile_see_one_call(letters, monkeypatch):
    monkeypatch.setattr("clreduce._devices.observe._REPORT_SECONDS", 0)
    rows, stats = rows_of(letters, (20,), by=LABELS)
    running, reports = Accumulator(stats=stats, axis=0), []
    with clreduce.profile() as runs, clreduce.progress(lambda *report: reports.append(report)):
        rows.add_to(running)
    assert len(runs) == 1
    if letters != "x":
        done, totals = zip(*reports, strict=True)
        assert (list(done), set(totals), done.count(done[-1])) == (sorted(done), {done[-1]}, 1)


def test_a_failure_after_the_first_set_of_operands_changes_nothing(monkeypatch):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr("clreduce._devices.observe._REPORT_SECONDS", 0)
    rows, stats = rows_of("xyw", (20,), by=LABELS)
    running = rows.part(slice(5)).filled(stats)
    before = running.__getstate__()
    with pytest.raises(KeyboardInterrupt), clreduce.progress(interrupt):
        rows.add_to(running)
    assert running.__getstate__() == before
