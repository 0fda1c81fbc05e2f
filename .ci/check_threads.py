"""Every way in which the host engine shares work, for ThreadSanitizer to watch."""

import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import clreduce
from clreduce import _core

rng = np.random.default_rng(0)
PLAIN = rng.standard_normal((96, 400))
WIDE = np.ldexp(PLAIN, rng.integers(-1000, 1000, PLAIN.shape))
CANCELLING = np.hstack([WIDE, PLAIN, -WIDE])
RARE = np.arange(200_000) == 150_000
LABELS = rng.integers(0, 5000, PLAIN.size)


def running(axis, values=PLAIN):
    accumulator = clreduce.Accumulator(stats=("mean", "std", "max"), axis=axis)
    for _ in range(2):
        accumulator.add(values)
    return accumulator.std()


CALLS = [
    *(lambda axis=axis: clreduce.sum(CANCELLING, axis) for axis in (None, 0, 1)),
    *(lambda axis=axis: clreduce.describe(PLAIN.astype(">f4"), axis) for axis in (None, 0, 1)),
    *(lambda axis=axis: running(axis) for axis in (None, 1, ())),
    *(lambda axis=axis: running(axis, WIDE) for axis in (0, 1)),
    lambda: clreduce.var(PLAIN.ravel(), by=LABELS % 7),
    lambda: clreduce.sum(WIDE.ravel(), by=np.sort(LABELS)),
    lambda: clreduce.mean(PLAIN, 0, by=LABELS[:96] % 30),
    lambda: clreduce.correlation(PLAIN, PLAIN[::-1], axis=0),
    lambda: clreduce.cumsum(CANCELLING[:16]),
    lambda: clreduce.move_std(PLAIN, 20),
    lambda: clreduce.move_max(PLAIN.ravel(), 5000),
    lambda: clreduce.cumsum(PLAIN.ravel(), by=LABELS % 7),
    lambda: clreduce.move_max(PLAIN.ravel(), 900, by=LABELS, on=np.arange(PLAIN.size)),
    lambda: clreduce.move_cov(PLAIN[:24], PLAIN[0], 9),
    lambda: clreduce.mean(PLAIN, 0, where=np.abs(PLAIN) < 1),
    *(lambda axis=axis: clreduce.quantile(PLAIN, [0.2, 0.5], axis) for axis in (0, 1)),
    lambda: clreduce.median(np.broadcast_to(PLAIN, (2, *PLAIN.shape))),
    lambda: clreduce.median(PLAIN.ravel(), by=LABELS % 7),
    lambda: clreduce.median(np.where(RARE[-60_000:], 2**63 - 1, 0), where=np.ones(1, bool)),
    lambda: clreduce.move_median(PLAIN, 300),
    lambda: clreduce.histogram(PLAIN, weights=PLAIN),
    lambda: clreduce.argmax(RARE),
    lambda: clreduce.any(RARE),
]


def check(number):
    with clreduce.profile() as runs:
        np.testing.assert_equal(CALLS[number](), expected[number])
    return max(run.threads for run in runs)


def interrupt(*_):
    raise KeyboardInterrupt


def fork_and_interrupt(*_):
    if not (child := os.fork()):
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    interrupt()


os.environ["CLREDUCE_NUM_THREADS"] = "1"
expected = [call() for call in CALLS]
os.environ["CLREDUCE_NUM_THREADS"] = "4"
_core.pretend({"share_items": 2000})
threads = [check(number) for number in range(len(CALLS))]
for callback in (interrupt, fork_and_interrupt):
    with clreduce.progress(callback), contextlib.suppress(KeyboardInterrupt):
        clreduce.sum(np.broadcast_to(PLAIN[0], (1 << 30, 400)))
with ThreadPoolExecutor(3) as pool:
    list(pool.map(check, 2 * list(range(len(CALLS)))))
if max(threads) < 2:
    sys.exit("no call used a second thread")
print("no race among", max(threads), "threads")
