"""Accumulator's one pass over a few frames, and the estimates that finish most states."""

import copy
import subprocess
import sys

import numpy as np
import oracle
import pytest
from accumulator_oracle import PAIRS, SHAPES, Rows
from accumulator_oracle import assert_holds as assert_holds_rows
from corpus import values
from test_accumulator import STATS, assert_holds, filled

import clreduce
from clreduce import Accumulator, _core
from clreduce._call.statistics import STATISTICS
from clreduce._chunks.state import without_data

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = ["?", "u1", "i1", ">u2", "i2", "u4", ">i4", "u8", ">i8", "f2", ">f4", "f8", ">f8", "c8"]


@pytest.fixture(params=["baseline", None])
def _each_build(request):
    _core.pretend(request.param and {"host_isa": request.param})
    yield
    _core.pretend(None)


def any_bits(dtype, shape, seed=1):
    """The first outputs have zeros, ends of the range and specials, in many orders."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    a = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    if dtype.kind in "fc":
        ends = [0.0, -0.0, 1, -1, np.inf, -np.inf, -np.nan, np.finfo(dtype).smallest_subnormal]
        a[:, :10] = rng.choice([0.0, -0.0], a[:, :10].shape)
    else:
        ends = [0, 1] if dtype.kind == "b" else [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    a[:, 10:60] = rng.choice(np.array(ends, dtype), a[:, 10:60].shape)
    return a


def through_an_engine(whole, where=True, **settings):
    """Frames that are left out make the chunk too long for the one pass."""
    padded = np.concatenate([whole] * (256 // len(whole) + 1))
    keep = np.zeros(padded.shape, bool)
    keep[: len(whole)] = where
    running = Accumulator(axis=0, **settings)
    with clreduce.profile() as runs:
        running.add(padded, where=keep)
    assert "frames" not in [run.kernel for run in runs]
    return running


@pytest.mark.usefixtures("_each_build")
@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(dtype, skipna):
    whole = any_bits(dtype, (6, 270))
    where = np.random.default_rng(2).random(whole.shape) < 0.8
    settings = {"stats": STATS[:4] if dtype == "c8" else STATS, "skipna": skipna}
    running = Accumulator(axis=0, **settings)
    with clreduce.profile() as runs:
        for rows in (slice(1), slice(1, 2), slice(2, 5), slice(5, 6)):
            running.add(whole[rows], where=where[rows])
    assert [run.kernel for run in runs] == ["frames"] * 4
    assert running.__getstate__() == through_an_engine(whole, where, **settings).__getstate__()
    assert_holds(filled(whole[:, :70], axis=(), **settings), whole[:, :70], 0, **settings)


@pytest.mark.parametrize(
    ("stats", "most", "beyond"),
    [
        (["mean", "max"], (96, 100), (97, 100)),
        (["std"], (256, 300), (257, 300)),
        (["std"], (20, 20), (21, 20)),
        (["sum"], (2, 8), (2, 7)),
    ],
)
def test_the_documented_limits_of_the_one_pass(stats, most, beyond):
    for shape in (most, beyond):
        whole = values("f4", shape)
        with clreduce.profile() as runs:
            running = filled([whole], stats=stats, axis=0)
        assert [run.kernel == "frames" for run in runs] == [shape == most]
        assert_holds(running, whole, 0, stats)


def in_frames(rows, stats, skipna=False):
    with clreduce.profile() as runs:
        running = Accumulator(stats=stats, axis=0, skipna=skipna)
        rows.add_to(running)
    assert [run.kernel for run in runs] == ["frames"]
    return running


@pytest.mark.usefixtures("_each_build")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_with_keywords(dtype):
    """The oracle has the first columns, and those on both sides of a page's end."""
    x, y, w = (any_bits(dtype, (7, 261), seed) for seed in (1, 2, 3))
    where, by = np.random.default_rng(2).random(x.shape) < 0.9, np.array([3, 0, 3, -1, 3, 0, 3])
    columns = np.r_[8:20, 253:261]
    for skipna in (False, True):
        cases = [(Rows(x, y, w, by, where), STATS + PAIRS), (Rows(x), SHAPES)]
        if dtype == "c8":
            cases = [(Rows(x, None, w.real, by, where), STATS[:4])]
        for rows, stats in cases:
            running = in_frames(rows, stats, skipna)
            some = Rows(*(a if a is None or a.ndim == 1 else a[:, columns] for a in rows))
            for stat in stats:
                if (wanted := some.exact(stat, skipna)[0]) is not None:
                    oracle.assert_same(getattr(running, stat)()[..., columns], wanted, stat)


@pytest.mark.usefixtures("_each_build")
@pytest.mark.parametrize("dtype", ["i2", "u8", "f4", "f8"])
@pytest.mark.parametrize("width", [67, 515])
def test_long_groups_of_wide_frames(dtype, width):
    """The functions, which have loops of their own, stand in for the oracle in most columns."""
    x, y, w = (values(dtype, (300, 2 * width), seed)[::-1, ::2] for seed in range(3))
    by = np.where(np.arange(300) % 10, 2, 0)
    running = in_frames(Rows(x, y, w, by), STATS[:4] + PAIRS)
    shapes = in_frames(Rows(x, by=by), SHAPES[:3])
    for stat in (*STATS[:4], *PAIRS, *SHAPES[:3]):
        own, rows = (shapes, Rows(x)) if stat in SHAPES else (running, Rows(x, y, w))
        keywords = {"axis": 0, "by": by} | ({} if stat in SHAPES else {"weights": w})
        result = getattr(own, stat)()
        oracle.assert_same(
            result, getattr(clreduce, stat)(*rows[: 1 + (stat in PAIRS)], **keywords)
        )
        last = rows.part((slice(None), slice(-2, None)))._replace(by=by)
        oracle.assert_same(result[:, -2:], last.exact(stat)[0], stat)


@pytest.mark.usefixtures("_each_build")
@pytest.mark.parametrize("dtype", ["i4", "i8", "u8", "f4", "f8"])
def test_many_frames_of_the_greatest_digits(dtype):
    """Whatever holds a place's digits between two carries is as full as it can be."""
    info = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    ends = np.array([info.max, info.min, 2**24 - 1, 1], dtype)
    x = np.broadcast_to(np.tile(ends, 17), (600, 68))
    for rows, stats in [(Rows(x, x, x), STATS + PAIRS), (Rows(x), SHAPES)]:
        rows = rows._replace(by=np.zeros(600, int))
        running = in_frames(rows, stats)
        once = rows.part(slice(75)).filled(stats, pieces=5)
        for _ in range(3):
            once.merge(once)
        assert running.__getstate__() == once.__getstate__()
        first = Rows(*(a if a is None or a.ndim == 1 else a[:, :4] for a in rows))
        for stat in stats:
            oracle.assert_same(getattr(running, stat)()[:, :4], first.exact(stat)[0], stat)


def test_any_layout_with_keywords():
    x, y, w = (values("f4", (6, 3, 5), seed) for seed in range(3))
    rows = Rows(x, y, w, np.array([1, 0, 1, 1, 0, 4]))
    for arrange in (np.asfortranarray, lambda a: np.repeat(a[..., ::-1], 2, -1)[..., ::-2]):
        for moved in (rows._replace(x=arrange(x)), Rows(*map(arrange, rows[:4]))):
            assert_holds_rows(in_frames(moved, STATS + PAIRS), rows, STATS + PAIRS)


@pytest.mark.parametrize("axis", [0, 1, -1, (0, 2)])
def test_any_layout(axis):
    whole = np.random.default_rng(3).normal(size=(4, 14, 3, 5)).astype("f4")[::-2, ::2]
    odd = np.frombuffer(b"\0" + whole.tobytes(), "f4", offset=1).reshape(whole.shape)
    with clreduce.profile() as runs:
        for chunk in (whole, odd, np.asfortranarray(whole)):
            assert_holds(filled([chunk], axis=axis), whole, axis)
    assert [run.kernel for run in runs] == ["frames"] * 3


def test_threads_take_part(monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    whole = np.random.default_rng(4).normal(size=(3, 200_001)).astype("f4")
    for _ in range(50):
        with clreduce.profile() as runs:
            running = filled(whole, axis=())
        if any(run.threads > 1 for run in runs):
            break
    else:
        pytest.fail("no other thread took part")
    for stat in STATS:
        oracle.assert_same(getattr(running, stat)(), getattr(clreduce, stat)(whole, 0))


def test_outputs_that_where_leaves_empty():
    running, integers = Accumulator(stats=STATS, axis=()), Accumulator(stats="max", axis=())
    running.add([[1.0, 2.0, np.inf]], where=[True, False, True])
    assert running.count().tolist() == [[1, 0, 1]]
    for stat in ("mean", "min", "max"):
        oracle.assert_same(getattr(copy.copy(running), stat)(), np.array([[1, np.nan, np.inf]]))
    integers.add(np.uint8([0, 2]), where=[True, False])
    with pytest.raises(ValueError, match="where= has left"):
        integers.max()
    integers.add(np.ma.array(np.uint8([7, 0]), mask=[True, False]), where=[True, True])
    assert integers.max().tolist() == [0, 0]


def test_memory_that_another_accumulator_reads_is_not_used_again():
    whole = np.random.default_rng(5).normal(size=(8, 20))
    first, second = filled(whole[:3], axis=()), Accumulator(stats=STATS, axis=())
    second.merge(first)
    for frame in whole[3:]:
        first.add(frame)
    assert_holds(second, whole[:3], 0)
    for frame in whole[:4]:
        second.add(frame * 1e100)
        first.add(frame)
    assert_holds(first, np.vstack([whole, whole[:4]]), 0)
    assert_holds(second, np.vstack([whole[:3], whole[:4] * 1e100]), 0)


def test_counts_up_to_the_limit():
    running = filled([[3.0]], axis=())
    for _ in range(62):
        running.merge(running)
        running.add([3.0])
    with pytest.raises(ValueError, match=r"2\*\*63"):
        running.add([3.0])
    assert (running.count(), running.mean(), running.var()) == (2**63 - 1, 3, 0)


OUT_OF_MEMORY = """
import resource, numpy as np, clreduce

running, frame = clreduce.Accumulator(stats=("var", "max"), axis=()), np.ones(1 << 19)
running.add(frame)
before = running.__getstate__()
frame[::256], frame[1::256] = 1e300, 1e-300  # They widen every page.
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used + (40 << 20), limits[1]))
try:
    running.add(frame)
except MemoryError:
    resource.setrlimit(resource.RLIMIT_AS, limits)
    print(running.__getstate__() == before)
running.add(np.full(frame.size, 3.0))
print((running.var() == 1).all())
"""


def test_an_add_that_runs_out_of_memory_changes_nothing():
    output = subprocess.check_output([sys.executable, "-c", OUT_OF_MEMORY], timeout=120)
    assert output.split() == [b"True", b"True"]


def unproven(running, stat):
    """The results that an estimate has left to big numbers. x86's baseline has no estimates."""
    request = running._held.form.request(running._settings, STATISTICS[stat], "x")
    return running._held.states["x"].partial.finish((1, False), *without_data(request))[2]


@pytest.mark.usefixtures("_each_build")
@pytest.mark.parametrize("dtype", ["u2", "i8", "f4", "f8"])
def test_balls_decide_most_results(dtype):
    rng = np.random.default_rng(6)
    whole = (rng.normal(0, 300, (5, 300)) + rng.choice([3e3, 5e4], 300)).astype(dtype)
    if dtype != "u2":
        whole[:, ::2] *= -1
        whole[:, :20] = 0
        whole[0, :20] = 2 ** (24 if dtype == "f4" else 53)  # The sums are ties, or next to one.
        whole[1, :20], whole[2, :10] = np.arange(20), 2.0**-60
    whole[:, 20:25] = whole[0, 20:25]
    running = filled(whole, axis=())
    assert_holds(running, whole, 0)
    for ddof in (1, 0.1, -2.5, 5):
        oracle.assert_same(running.std(ddof), oracle.reduce("std", whole, 0, ddof=ddof))
    assert unproven(running, "std") < 30
    assert unproven(running, "mean") < 60
