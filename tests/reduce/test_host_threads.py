"""The host engine's threads: how many there are, and that sharing the work changes no bit."""

import os

import numpy as np
import oracle
import pytest
from corpus import LAYOUTS, check, reductions_of, values
from engines import HOST
from hard_data import rows_of
from hard_rows import NAMES, check_rows
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.filterwarnings("error")

LARGE = np.ones(2**24, np.float32)


def most_threads(call, wanted):
    """A thread that wakes late takes no share, so this gives them a few chances."""
    with clreduce.profile() as runs:
        while len(runs) < 5_000 and (len(runs) < 3 or max(run.threads for run in runs) < wanted):
            call()
    return max(run.threads for run in runs)


@pytest.fixture(params=[7, 1_000])
def small_shares(request, pretend, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    pretend(share_items=request.param)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8", "f2", "f4", "c8"])
def test_every_function_and_layout(small_shares, dtype):
    a = values(dtype, (5, 41, 37), nans=0.01)
    for turn, arrange in enumerate(LAYOUTS.values()):
        for axis in [None, turn % 3]:
            for name in reductions_of(dtype):
                check(HOST, name, arrange(a), axis)
            check(HOST, "sum", arrange(a), axis, where=values("?", a.shape), initial=1)
        b = values(dtype, a.shape, seed=1)
        assert_same(
            HOST.vecdot(arrange(b), b[::-1], axis=turn % 3), oracle.vecdot(b, b[::-1], turn % 3)
        )
        assert_same(HOST.vdot(b, arrange(b[::-1])), oracle.vecdot(b, b[::-1], None))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hard_data(small_shares, dtype):
    for kind in ["near_ties", "few_hard_rows", "variance_ties", "not_finite"]:
        for name in NAMES:
            check_rows(HOST, name, kind, dtype)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_exact_states(small_shares, axis):
    a = rows_of("few_hard_rows", "f8", 35, 270)
    running = clreduce.Accumulator(stats=("sum", "var"), axis=axis)
    running.add(a)
    assert_same(running.sum(), oracle.reduce("sum", a, axis))
    assert_same(running.var(), oracle.reduce("var", a, axis))


@pytest.mark.parametrize(
    "call",
    [
        lambda: clreduce.sum(LARGE),
        lambda: clreduce.sum(LARGE.view(">f4").reshape(2048, -1), 0),
        lambda: clreduce.max(LARGE.reshape(-1, 4), 1),
        lambda: clreduce.Accumulator(stats="var").add(LARGE[: 2**20]),
    ],
    ids=["whole", "gathered", "many outputs", "exact tier"],
)
def test_large_calls_use_the_threads_that_they_are_given(call, monkeypatch):
    for threads in (3, 2, 1):
        monkeypatch.setenv("CLREDUCE_NUM_THREADS", str(threads))
        assert most_threads(call, threads) == threads


def test_small_calls_use_one(monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "4")
    assert most_threads(lambda: clreduce.sum(LARGE[:50_000]), 1) == 1


@pytest.mark.parametrize(
    ("ours", "openmp", "wanted"), [("", "3", 3), ("", "1,4", 1), ("2", "1", 2), ("1", "junk", 1)]
)
def test_our_variable_wins_over_openmps(ours, openmp, wanted, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", ours)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert most_threads(lambda: clreduce.sum(LARGE), wanted) == wanted


def test_affinity_limits_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "junk")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert most_threads(lambda: clreduce.sum(LARGE), 1) == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("text", ["0", "-1", "two", "2.5", "2,2"])
def test_a_bad_count_names_the_variable(text, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", text)
    with pytest.raises(ValueError, match=f"CLREDUCE_NUM_THREADS.*'{text}'"):
        clreduce.sum([1.0])
