"""Sums of any length, at any address."""

import mmap
import sys
import threading
from fractions import Fraction

import cuda_arrays
import numpy as np
import oracle
import pytest
from corpus import check, values
from engines import HOST, THOROUGH_ENGINES, CudaEngine
from oracle import assert_same

import clreduce

_MAP_NORESERVE = 0x4000  # Linux's value; Python names it from 3.13 on.


def test_the_tutorials_sum():
    for vector, kernel in [(True, "reduction_vector"), (False, "reduction_scalar")]:
        with clreduce.profile() as runs:
            assert_same(clreduce.sum(np.ones(8192, np.float32), vector=vector), np.float32(8192))
        assert runs[0].kernel.startswith(kernel)
        assert runs[0].vector_width >= 4 if vector else runs[0].vector_width == 1


def test_close_to_numpy(engine):
    a = np.random.default_rng(0).random(1_000_003, np.float32)
    assert engine.sum(a) == pytest.approx(np.sum(a), rel=1e-6)


@pytest.fixture(scope="module")
def integers():
    """Whole numbers without a zero, so that a term lost or read twice shows, and running totals."""
    a = np.random.default_rng(0).integers(1, 4, 2**24 + 3, np.int8)
    a[1::2] *= -1
    return a.astype(np.float32), np.concatenate([[0], a.cumsum(dtype=np.int32)])


def test_both_sides_of_every_boundary(engine, integers):
    a, totals = integers
    edges = [factor << power for power in range(8, 23) for factor in (1, 3)] + [2**23, 2**24]
    for length in [*range(300), *(edge + step for edge in edges for step in (-1, 0, 1))]:
        assert_same(engine.sum(a[:length]), np.float32(totals[length]), f"length {length}")


@pytest.mark.parametrize("shares_memory", [True, False])
def test_both_sides_of_a_tile(engine, integers, shares_memory, pretend):
    pretend(tile_items=4096, **{} if shares_memory else {"shares_memory": False})
    a, totals = integers
    for length in (tiles * 4096 + step for tiles in (1, 2, 5) for step in (-1, 0, 1)):
        assert_same(engine.sum(a[:length]), np.float32(totals[length]), f"length {length}")


@pytest.mark.parametrize("dtype", ["c8", ">c16"])
@pytest.mark.parametrize("items", [399, 400])
def test_both_sides_of_a_complex_row_that_is_a_tile_alone(dtype, items):
    a = values(dtype, (2, 3, items), nans=0.02)
    rows = a.reshape(3, -1)
    check(HOST, "nansum", rows, 1)
    check(HOST, "nanmean", a, (0, 2))
    check(HOST, "nansum", rows[::-1], 1, where=rows.real > 0)


def test_every_small_matrix(engine, integers):
    lengths = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 257, 1025]
    for rows in lengths:
        for columns in lengths:
            a = integers[0][: rows * columns].reshape(rows, columns)
            for axis in (0, 1):
                assert_same(engine.sum(a, axis), a.sum(axis), f"{a.shape}, axis {axis}")


def test_every_address(engine):
    a = values("f4", (5_000,))
    total = oracle.reduce("sum", a)
    memory = np.empty(a.nbytes + 200, np.uint8)
    for offset in range(132):
        memory[:] = 255  # NaN, for a read outside the array to find
        moved = memory[offset : offset + a.nbytes].view(np.float32)
        moved[:] = a
        assert_same(engine.sum(moved), total, f"offset {offset}")


@pytest.mark.parametrize("fp64", [True, False])
def test_no_bin_overflows(engine, fp64, pretend):
    if not fp64:
        pretend(fp64=False)
    # Full mantissas, at exponents that reach the top of a bin of any width, then a cancelling pair.
    a = np.empty(2**25 + 2**20 + 2, np.float32)
    for exponent in (-24, -23, -22):
        term = np.float32((2**24 - 1) * 2.0**exponent)
        a[:], a[0], a[-1] = term, 3e38, -3e38
        total = oracle.rounded(Fraction(float(term)) * (a.size - 2), np.float32)
        assert_same(engine.sum(a), np.float32(total))


@pytest.mark.parametrize("dtype", ["i1"])
def test_a_broadcast_beyond_32_bits(engine, dtype):
    assert_same(engine.sum(np.broadcast_to(np.ones((), dtype), 2**32 + 5)), np.int64(4294967301))


@pytest.fixture(scope="module")
def sparse():
    """2**32 + 5 zeros that share one page of memory, but for three."""
    memory = mmap.mmap(-1, 4 * (2**32 + 5), mmap.MAP_PRIVATE | _MAP_NORESERVE)
    a = np.frombuffer(memory, np.float32)
    a[[5, 2**31 + 1, 2**32 + 3]] = 1, 2, 4
    return a


@pytest.mark.parametrize("engine", THOROUGH_ENGINES, ids=str)
@pytest.mark.parametrize("name", ["sum", "argmax", "mean"])
def test_a_buffer_beyond_32_bits(engine, name, sparse):
    mean = oracle.rounded(Fraction(7, sparse.size), np.float32)
    wanted = {"sum": np.float32(7), "argmax": np.intp(2**32 + 3), "mean": np.float32(mean)}
    assert_same(getattr(engine, name)(sparse), wanted[name])


def test_the_gil_is_released(engine):
    a, go, ran = np.ones(2**24, np.float32), threading.Lock(), []
    placement = {"vector": engine.vector, "device": engine.device or "host"}
    if isinstance(engine, CudaEngine):
        a, placement = cuda_arrays.asarray(a), {}
    clreduce.sum(a, **placement)
    go.acquire()
    other = threading.Thread(target=lambda: ran.append(go.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now the other thread runs only if this one lets go.
    try:
        other.start()
        go.release()
        calls = 0
        while not ran and calls < 200:
            clreduce.sum(a, **placement)
            calls += 1
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
