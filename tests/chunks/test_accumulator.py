"""Accumulator: pieces in any order, on any engines, give the bits of the whole."""

import copy
import sys

import numpy as np
import oracle
import pytest
from engines import ENGINES
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clreduce
from clreduce import Accumulator

STATS = ("sum", "mean", "var", "std", "min", "max")
NUMBERS = st.one_of(
    hnp.boolean_dtypes(),
    hnp.integer_dtypes(),
    hnp.unsigned_integer_dtypes(),
    hnp.floating_dtypes(),
    hnp.complex_number_dtypes(sizes=(64, 128)),
)


def filled(chunks, **settings):
    running = Accumulator(**{"stats": STATS} | settings)
    for chunk in chunks:
        running.add(chunk)
    return running


def assert_holds(running, whole, axis=None, stats=STATS, skipna=False):
    for stat in ("count", *stats):
        expected = oracle.reduce("nan" * skipna + stat, whole, axis)
        oracle.assert_same(getattr(running, stat)(), expected)


def frames(count, dtype=np.float32, seed=5):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(count, 9, 13)) * 2.0 ** rng.integers(-30, 30, (count, 1, 1))).astype(
        dtype
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(
    data=st.data(), dtype=NUMBERS, skipna=st.booleans(), axis=st.sampled_from([None, 0, (-1, 0)])
)
def test_any_split_order_and_tree(data, dtype, skipna, axis):
    whole = data.draw(hnp.arrays(dtype, hnp.array_shapes(min_dims=2, max_dims=3, max_side=6)))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=4)))
    stats = STATS[:4] if dtype.kind == "c" else STATS
    pending = [filled([c], stats=stats, axis=axis, skipna=skipna) for c in np.split(whole, cuts)]
    while len(pending) > 1:
        pending = data.draw(st.permutations(pending))
        pending[0].merge(copy.copy(pending.pop()))  # The copy goes through the pickled form.
    assert_holds(pending[0], whole, axis, stats, skipna)


@pytest.mark.parametrize(
    ("dtype", "axis", "stats"),
    [("f4", None, STATS), ("f8", 0, STATS), ("f4", 0, STATS[:2]), ("f8", None, STATS[:2])],
)
def test_a_mix_of_engines(dtype, axis, stats):
    whole = frames(40 * (len(ENGINES) + 1), dtype)
    running = Accumulator(stats=stats, axis=axis)
    resident, *chunks = np.split(whole, len(ENGINES) + 1)
    running.add(clreduce.to_device(resident))
    for engine, chunk in zip(ENGINES, chunks, strict=True):
        engine.call(running.add, chunk)
    assert_holds(running, whole, axis, stats)


@pytest.mark.parametrize("resident", ["chunk", "where"])
def test_a_chunk_and_where_in_different_places(device, resident):
    whole = frames(3)
    arguments = {"chunk": whole, "where": whole > 0}
    arguments[resident] = clreduce.to_device(arguments[resident], device)
    running = Accumulator()
    with clreduce.profile() as runs:
        running.add(**arguments)
    assert [run.device for run in runs] == [device]
    assert runs[0].bytes_copied >= (whole.size if resident == "chunk" else whole.nbytes)
    assert_holds(running, whole[whole > 0], stats=("sum", "mean"))


@pytest.mark.parametrize("ddof", [1, 0.5, -3])
def test_ddof(ddof):
    running = filled(np.split(frames(6), 3), axis=0)
    oracle.assert_same(running.var(ddof), oracle.reduce("var", frames(6), 0, ddof=ddof))
    oracle.assert_same(running.std(ddof=ddof), oracle.reduce("std", frames(6), 0, ddof=ddof))


def test_the_ends_of_the_range():
    info = np.finfo(np.float64)
    ends = [info.max, info.smallest_subnormal, -info.max, -info.smallest_subnormal, 1.0, -0.0]
    whole = np.random.default_rng(6).choice(ends, (50, 40))
    assert_holds(copy.copy(filled(whole[:, None], axis=0)), whole, 0)


def test_more_outputs_than_one_stretch_of_work():
    whole = np.random.default_rng(7).normal(size=(4, 20_001)).astype(np.complex64) * (1 + 2j)
    running = filled(np.split(whole, 2), stats=("sum", "var"), axis=0)
    assert_holds(copy.copy(running), whole, 0, ("sum", "var"))


def test_counts_up_to_the_limit():
    info = np.finfo(np.float64)
    values = np.array([info.max, info.smallest_subnormal])
    running = filled([values])
    for _ in range(61):
        running.merge(running)
    with pytest.raises(ValueError, match=r"2\*\*63"):
        running.merge(running)
    running = copy.copy(running)
    assert running.count() == 1 << 62
    for stat in ("mean", "std"):
        oracle.assert_same(getattr(running, stat)(), oracle.reduce(stat, values))


def test_reading_and_merging_change_nothing_else():
    first, second = np.split(frames(6), 2)
    a, b = filled([first], axis=0), Accumulator(stats=STATS, axis=0)
    b.merge(a)
    b.merge(Accumulator(stats=STATS[::-1], axis=(0,)))
    b.min()[:] = b.count()[:] = b.sum()[:] = 0
    b.add(second)
    assert_holds(a, first, 0)
    assert_holds(b, frames(6), 0)


def test_the_chunk_is_not_kept():
    chunk = np.ones(3)
    running = filled([chunk], axis=())
    chunk[:] = 7
    assert_holds(running, np.ones(3), ())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_masked_chunks(dtype, skipna):
    whole = np.ma.masked_array(np.arange(24).reshape(6, 4), dtype=dtype)
    whole[:, 0] = whole[:3, 1] = whole[5, 2] = np.ma.masked
    chunks = [whole.data[:0], *np.split(whole, 2)]
    running = copy.copy(filled(chunks, axis=0, skipna=skipna))
    assert running.count().tolist() == [0, 3, 5, 6]
    for stat in STATS:
        result = getattr(running, stat)()
        assert result.mask.tolist() == [True, False, False, False]
        expected = oracle.reduce(stat, whole.data[:, 1:], 0, where=~whole.mask[:, 1:])
        oracle.assert_same(result.data[1:], expected)
    running.add(whole.data[:1])
    assert not running.sum().mask.any()
    assert filled([whole[:, 0]]).mean() is np.ma.masked


def test_numpy_warnings():
    running = filled([[np.nan]], skipna=True)
    for stat, message in [("mean", "empty slice"), ("var", "freedom"), ("max", "All-NaN")]:
        with pytest.warns(RuntimeWarning, match=message):
            assert np.isnan(getattr(running, stat)())
    with pytest.warns(RuntimeWarning, match="freedom"):
        assert filled([[1.0, 2.0]]).var(ddof=2) == np.inf


@pytest.mark.parametrize("chunks", [[], [np.empty(0)]], ids=["no chunk", "empty chunk"])
def test_nothing_added(chunks):
    running = filled(chunks)
    assert running.count() == 0
    oracle.assert_same(running.sum(), np.float64(0))
    with pytest.warns(RuntimeWarning, match="empty slice"):
        assert np.isnan(running.mean())
    with pytest.raises(ValueError, match="zero-size"):
        running.min()


def adding(chunk, **arguments):
    return lambda running: running.add(chunk, **arguments)


def merging(chunks, **settings):
    return lambda running: running.merge(filled(chunks, **settings))


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (adding(frames(1, np.float64)), TypeError, "float32.*float64"),
        (adding(frames(1)[:, 1:]), ValueError, r"\(9, 13\).*\(8, 13\)"),
        (adding(frames(1).transpose(0, 2, 1)), ValueError, r"\(13, 9\)"),
        (adding(frames(1)[0]), ValueError, r"\(13,\)"),
        (adding(frames(1), where=np.ones(2, bool)), ValueError, "where"),
        (adding(["text"]), TypeError, "<U4"),
        (adding(frames(1), device="no such device"), ValueError, "no such device"),
        (adding(frames(1), device="host", vector=True), ValueError, "vector"),
        (merging([frames(1, np.float64)], axis=0), TypeError, "float64"),
        (merging([frames(1)[0]], axis=0), ValueError, "shape"),
        (merging([], axis=1), ValueError, "axis"),
        (merging([], axis=0, skipna=True), ValueError, "skipna"),
        (merging([], axis=0, stats=["sum"]), ValueError, "stats"),
        (lambda running: running.merge(frames(1)), TypeError, "must be an Accumulator"),
        (lambda running: running.var(ddof="1"), TypeError, "ddof"),
    ],
)
def test_misuse_leaves_the_state_as_it_was(misuse, error, message):
    running = filled([frames(3)], axis=0)
    before = running.__getstate__()
    with pytest.raises(error, match=message):
        misuse(running)
    assert running.__getstate__() == before


def test_a_refused_first_chunk_fixes_nothing():
    running = Accumulator(stats=STATS, axis=1)
    with pytest.raises(TypeError, match="complex"):
        running.add(np.ones((2, 2), complex))
    with pytest.raises(np.exceptions.AxisError):
        running.add(np.ones(2))
    running.add(np.ones((1, 2), ">i2"))
    running.add(np.ones((1, 3), "<i2"))
    assert_holds(running, np.ones((1, 5), np.int16), 1)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"stats": ["median"]}, ValueError, "median"),
        ({"stats": None}, TypeError, "Accumulator's stats.*None"),
        ({"axis": 0.5}, TypeError, "axis"),
        ({"axis": (1, 1)}, ValueError, "duplicate"),
        ({"skipna": "yes"}, TypeError, "skipna"),
    ],
)
def test_bad_settings(settings, error, message):
    with pytest.raises(error, match=message):
        Accumulator(**settings)


def test_only_the_named_stats_are_offered():
    running = filled([[1, 2]], stats="var")
    assert (running.count(), running.var()) == (2, 0.25)
    with pytest.raises(ValueError, match="'std' is not among"):
        running.std()
    assert (
        repr(running) == "<Accumulator(stats=('var',), axis=None, skipna=False): int64, shape ()>"
    )


@pytest.mark.parametrize(
    ("dtype", "stats", "documented_bytes"),
    [
        ("uint16", ("sum", "mean"), 8),
        ("uint16", ("mean", "std"), 16),
        ("float32", ("sum", "mean"), 12),
        ("float32", ("mean", "std"), 24),
        ("float64", ("sum", "mean"), 16),
        ("float64", ("mean", "std"), 36),
    ],
)
def test_bytes_per_output_are_as_documented(dtype, stats, documented_bytes):
    stack = np.random.default_rng(9).normal(20_000, 1000, (100, 40, 50)).astype(dtype)
    running = filled(np.split(stack, 2), stats=stats, axis=0)
    assert sys.getsizeof(running) // stack[0].size == documented_bytes
    running = filled(stack, stats=stats, axis=())
    assert sys.getsizeof(running) // stack[0].size == documented_bytes


def test_a_warning_points_at_the_caller():
    with pytest.warns(RuntimeWarning, match="Mean of empty slice") as caught:
        clreduce.Accumulator().mean()
    assert [warning.filename for warning in caught] == [__file__]
