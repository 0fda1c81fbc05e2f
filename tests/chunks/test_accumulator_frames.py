"""Accumulator's one pass over a few frames, and the estimates that finish most states."""

import copy
import subprocess
import sys

import numpy as np
import oracle
import pytest
from test_accumulator import STATS, assert_holds, filled

import clreduce
from clreduce import Accumulator, _core

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = ["?", "u1", "i1", ">u2", "i2", "u4", ">i4", "u8", ">i8", "f2", ">f4", "f8", ">f8", "c8"]


@pytest.fixture(params=["baseline", None])
def _each_build(request):
    _core.pretend(request.param and {"host_isa": request.param})
    yield
    _core.pretend(None)


def any_bits(dtype, shape):
    """The first outputs have zeros, ends of the range and specials, in many orders."""
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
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
    padded = np.concatenate([whole] * 12)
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
frame[-600:] = 10.0 ** np.arange(-300, 300)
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
    sums = running._state.parts["totals"].sums
    assert sums.finish("std", running.std().dtype, 0)[2] < 30
    assert sums.finish("mean", running.std().dtype, 0)[2] < 60
