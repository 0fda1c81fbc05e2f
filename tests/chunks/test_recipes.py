"""The recipes for MPI, as the docs print them. `test_manual.py` runs the other recipes."""

import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import oracle
import pytest

import clreduce

PAGE = Path(__file__).resolve().parents[2] / "docs/recipes.md"


def recipe(heading, name):
    """A function that the section defines, in its blocks without prompts."""
    imports, *sections = PAGE.read_text(encoding="utf-8").split("\n## ")
    (section,) = (text for text in sections if text.startswith(heading))
    namespace = {}
    for code in re.findall(r"^```python\n(.*?)^```$", imports + section, re.M | re.S):
        exec(code, namespace)
    return namespace[name]


class Communicator:
    """One rank's stand-in for mpi4py's, which pickles what it sends. The ranks are threads."""

    def __init__(self, rank, sent, barrier):
        self.rank, self._sent, self._barrier = rank, sent, barrier

    def allreduce(self, sendobj, op):
        """Each rank combines in an order of its own, which is more than MPI may do."""
        self._sent[self.rank] = pickle.dumps(sendobj)
        self._barrier.wait()
        total, *others = map(pickle.loads, self._sent[self.rank :] + self._sent[: self.rank])
        for other in others:
            total = pickle.loads(pickle.dumps(op(total, other)))
        return total


def on_ranks(function, cuts, *arrays):
    """What each rank returns for its own part of the arrays."""
    ranks = len(cuts) + 1
    sent, barrier = [None] * ranks, threading.Barrier(ranks, timeout=10)
    communicators = [Communicator(rank, sent, barrier) for rank in range(ranks)]
    with ThreadPoolExecutor(ranks) as pool:
        return list(pool.map(function, communicators, *(np.split(a, cuts) for a in arrays)))


def cancelling_pair(dtype):
    """Large products cancel between the two ends, so no rank may round its part."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 1000)).astype(dtype)
    x[:100] *= 1e20
    x[-100:], y[-100:] = -x[:100], y[:100]
    return x, y


splits = pytest.mark.parametrize(
    "cuts", [[], [500], [0, 1, 77, 77, 950]], ids=["one rank", "two", "uneven and empty"]
)


@splits
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dot_product_across_ranks(cuts, dtype):
    x, y = cancelling_pair(dtype)
    exact = sum(Fraction(a) * Fraction(b) for a, b in zip(x.tolist(), y.tolist(), strict=True))
    for result in on_ranks(recipe("A dot product across MPI ranks", "global_dot"), cuts, x, y):
        oracle.assert_same(result, dtype(oracle.rounded(exact, dtype)))
        oracle.assert_same(result, clreduce.dot(x, y))


@splits
def test_a_sum_across_ranks(cuts):
    x, _ = cancelling_pair(np.float64)
    for result in on_ranks(recipe("The same bits across processes", "global_sum"), cuts, x):
        oracle.assert_same(result, oracle.reduce("sum", x, None))
