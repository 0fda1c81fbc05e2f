"""An Accumulator under Ctrl-C, threads and fork."""

import copy
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import oracle
import pytest

from clreduce import Accumulator
from clreduce._chunks.state import State


def test_an_interrupted_add_changes_nothing():
    def interrupt(*_):
        raise KeyboardInterrupt

    chunk = np.ones((1, 200_000), np.float32)
    running = Accumulator(stats=("sum", "var", "max"), axis=0)
    running.add(chunk)
    start = time.perf_counter()
    running.add(chunk)
    seconds = time.perf_counter() - start
    interruptions = 0
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        for share in np.linspace(0.05, 1, 12):
            try:
                signal.setitimer(signal.ITIMER_REAL, share * seconds)
                running.add(chunk * (running.count()[0] + 1).astype(np.float32))
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interruptions += 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    count = running.count()[0]
    assert interruptions
    assert (running.count() == count).all()
    assert (running.sum() == count * (count + 1) // 2 - 1).all()
    assert (running.max() == (count if count > 2 else 1)).all()


def test_threads_share_an_accumulator():
    whole = np.random.default_rng(8).normal(size=(160, 2000))
    running, totals = Accumulator(stats=("sum", "max"), axis=0), []

    def work(rows):
        for row in rows:
            running.add(row[None])
            totals.append(np.ptp(copy.copy(running).count()))

    threads = [threading.Thread(target=work, args=[rows]) for rows in np.split(whole, 8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == [0] * 160
    oracle.assert_same(running.sum(), oracle.reduce("sum", whole, 0))
    oracle.assert_same(running.max(), whole.max(0))


@pytest.mark.parametrize("step", ["merged", "added"])
def test_a_signal_handler_in_the_middle_of_an_update(step, monkeypatch):
    running, other, seen = Accumulator(), Accumulator(), []
    running.add([1.0])
    two = Accumulator()
    two.add([2.0])
    original = getattr(State, step)

    def signalled(*arguments):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGUSR1)
        return original(*arguments)

    def handler(*_):
        other.merge(copy.copy(running))
        other.add([8.0])
        for change in (lambda: running.add([4.0]), lambda: running.merge(other)):
            with pytest.raises(RuntimeError, match="signal handler"):
                change()
        seen.append(running.sum())

    monkeypatch.setattr(State, step, signalled)
    previous = signal.signal(signal.SIGUSR1, handler)
    try:
        running.add([2.0]) if step == "added" else running.merge(two)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert (seen, other.sum(), running.sum()) == ([1], 9, 3)


FORK_DURING_AN_ADD = """
import os, signal, threading, clreduce
from clreduce._chunks.state import State

running = clreduce.Accumulator()
running.add([1.0])
added, inside, forked = State.added, threading.Event(), threading.Event()

def add_slowly(*arguments):
    State.added = added
    inside.set()
    forked.wait()
    return added(*arguments)

State.added = add_slowly
thread = threading.Thread(target=running.add, args=[[2.0]])
thread.start()
inside.wait()
if os.fork() == 0:
    signal.alarm(60)
    running.add([4.0])
    print(running.sum(), flush=True)
    os._exit(0)
os.wait()
forked.set()
thread.join()
print(running.sum())
"""


def test_a_child_forked_during_an_add_can_add():
    output = subprocess.check_output([sys.executable, "-c", FORK_DURING_AN_ADD], timeout=120)
    assert output.split() == [b"5.0", b"3.0"]
