"""The host's vector loops for changing the type of elements and of results."""

import numpy as np
import oracle
import pytest
from corpus import COMPLEX, FLOATS, INTEGERS, values
from engines import HOST
from oracle import assert_same
from scan_oracle import running

HALVES = np.arange(1 << 16, dtype="u2").view("f2")

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("element", INTEGERS)
def test_integers_wrap_to_any_other(element):
    a = values(element, (1, 1_100))
    for dtype in INTEGERS:
        assert_same(HOST.sum(a, 0, dtype), a[0].astype(dtype), dtype)


@pytest.mark.parametrize("element", [*INTEGERS, *FLOATS, ">i2", ">f8"])
def test_real_elements_become_complex(element):
    for dtype in COMPLEX:
        x, z = values(element.strip(">"), (2, 700)).astype(element), values(dtype, (2, 700))
        held = x >> 11 << 11 if element in ("i8", "u8") else x  # Products refuse to round others.
        for a, b in [(held, z), (z, held)]:
            assert_same(HOST.vecdot(a, b), oracle.vecdot(a, b, -1))
            assert_same(HOST.vecdot(a, b, axis=0), oracle.vecdot(a, b, 0))
            assert_same(
                HOST.dot(a[0], b[0, ::-1]), oracle.vecdot(a[0], b[0, ::-1], conjugate=False)
            )
        assert_same(HOST.sum(x, 1, dtype), oracle.reduce("sum", x.astype(dtype), 1))


@pytest.mark.parametrize("element", ["i8", "u8", ">i8"])
def test_a_running_sum_in_float64_rounds_long_integers_first(element):
    a = values(element.strip(">"), (19, 70)).astype(element)
    for axis in (0, 1):
        assert_same(HOST.cumsum(a, axis, "f8"), running("cumsum", a.astype("f8"), axis))


def test_every_float16_widens():
    with np.errstate(invalid="ignore"):
        wanted = np.where(HALVES == HALVES, HALVES.astype("f8") + 0.0, np.nan)
    assert_same(HOST.vecdot(HALVES[:, None], np.ones(1)), wanted)


def test_results_round_to_float16_at_every_boundary():
    below = np.append(HALVES[:0x7C00].astype("f8"), 65_536.0)
    ties = (below[:-1] + below[1:]) / 2
    for step, wanted in enumerate([below[:-1], ties, below[1:]], -1):
        for sign in (1, -1):
            terms = sign * np.stack([ties, step * ties * 2.0**-70])
            with np.errstate(over="ignore"):
                expected = (sign * wanted).astype("f2")
            assert_same(HOST.sum(terms, 0, out=np.empty(ties.size, "f2")), expected)
    rare = np.resize([np.nan, np.inf, -np.inf, 1e300, -1e-300, 5e-324, 0.0], (1, 70))
    assert_same(HOST.mean(rare, 0, "f2"), oracle.reduce("mean", rare, 0, dtype="f2"))
