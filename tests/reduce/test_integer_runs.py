"""The host's short cuts for integers, truths and positions, and results that settle early."""

import contextlib
import mmap
import resource

import numpy as np
import oracle
import pytest
from corpus import INTEGERS, check, values
from engines import HOST, OPENCL_ENGINES
from oracle import assert_same

import clreduce

ITEMS = 2 * 16_384 + 301
PLACES = [
    0,
    1,
    63,
    64,
    255,
    256,
    1_279,
    1_280,
    8_191,
    8_192,
    16_384,
    20_001,
    ITEMS - 302,
    ITEMS - 1,
]


def limits_of(dtype):
    return (False, True) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_no_narrow_subtotal_overflows(isa, dtype):
    for a in [
        *(np.full(ITEMS, limit, dtype) for limit in limits_of(dtype)),
        values(dtype, (ITEMS,)),
    ]:
        check(HOST, "sum", a, where=values("?", a.shape))
        with clreduce.profile() as runs:
            check(HOST, "sum", a)
            check(HOST, "count_nonzero", a)
            assert_same(HOST.dot(a, a[::-1].copy()), oracle.vecdot(a, a[::-1]))
        assert {run.path for run in runs} == {"fast" if isa == "baseline" else "short cut"}


@pytest.mark.parametrize("dtype", ["i2", "i4", "i8", "u8"])
def test_moments_of_integers_whose_squares_just_add_up_in_a_double(isa, dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    sides = np.array([2**24 - 1, 2**24, 2**25 - 1, 2**26 - 1, 9, -9, -(2**24), -(2**25)])
    rows = sides[:, None] - np.sign(sides)[:, None] * rng.integers(0, 3, (8, 203))
    rows = rows.clip(limits.min, min(limits.max, 2**62)).astype(dtype)
    kept = rng.random(rows.shape) < np.where(np.arange(203) < 100, 0.05, 0.9)
    across = np.ascontiguousarray(np.repeat(rows, 9, 0).T)
    for a, axis, where in [(rows, 1, kept), (rows, None, kept), (across, 0, kept.repeat(9, 0).T)]:
        for given, options in [(a, {}), (np.ma.array(a, mask=~where), {"where": where})]:
            summary = HOST.describe(given, axis)
            for name in ("sum", "mean", "var", "std", "min", "max"):
                result = np.ma.getdata(getattr(summary, name))[()]
                assert_same(result, oracle.reduce(name, a, axis, **options), name)


@pytest.mark.parametrize("dtype", [*INTEGERS, "f2", "f4", "f8"])
def test_the_first_winner_is_found_anywhere(isa, dtype):
    floats = np.dtype(dtype).kind == "f"
    least, greatest = (-np.inf, np.inf) if floats else limits_of(dtype)
    cases = [("argmax", greatest, least), ("argmin", least, greatest)]
    if dtype != "?":
        cases += [("argmax", 5, 4), ("argmin", 4, 5)]
    if floats:
        cases += [("argmin", np.nan, -np.inf), ("argmax", -0.0, -1)]
    for name, winner, others in cases:
        rows = np.full((len(PLACES), ITEMS), others, dtype)
        for row, place in zip(rows, PLACES, strict=True):
            row[place::777] = abs(winner) if winner == 0 else winner
            row[place] = winner
        for layout in [rows, rows[:, ::-1].copy()[:, ::-1]]:
            assert_same(getattr(HOST, name)(layout, 1), np.array(PLACES), f"{name} {winner}")
            assert [getattr(HOST, name)(row) for row in layout] == PLACES


@pytest.mark.parametrize("dtype", INTEGERS)
def test_an_extreme_is_found_anywhere(isa, dtype):
    least, greatest = limits_of(dtype)
    for name, winner, others in [("max", greatest, least), ("min", least, greatest)]:
        rows = np.full((len(PLACES), ITEMS), others, dtype)
        rows[range(len(PLACES)), PLACES] = winner
        with clreduce.profile() as runs:
            assert_same(getattr(HOST, name)(rows, 1), np.full(len(rows), winner, dtype))
        assert runs[0].path == ("fast" if isa == "baseline" else "short cut")


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_one_element_decides_any_and_all(isa, dtype):
    rows = np.zeros((len(PLACES) + 1, ITEMS), dtype)
    rows[range(len(PLACES)), PLACES] = {"c": 1j, "b": 1}.get(np.dtype(dtype).kind, 2)
    if rows.dtype.kind in "fc":
        rows = -rows  # Negative zeros are false too.
    wanted = np.arange(len(rows)) < len(PLACES)
    for a, axis in [(rows, 1), (rows.T.copy(), 0)]:
        assert_same(HOST.any(a, axis), wanted)
        assert_same(HOST.all((a == 0).astype(dtype), axis), ~wanted)
        assert_same(HOST.count_nonzero(a, axis), wanted.astype(np.intp))
        assert_same(HOST.vecdot(a != 0, np.ones_like(a, bool), axis=axis), wanted)


def untouched(size):
    """Its pages are false, and count as faults once they are read."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, bool)


@contextlib.contextmanager
def reading_at_most(size):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    yield
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < size // mmap.PAGESIZE


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("place", [5, 300_000])
def test_a_settled_result_reads_no_further(place, threads, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", threads)
    a = untouched(1 << 31)
    a[place :: 1 << 23] = True
    with reading_at_most(a.size // 4):
        assert (HOST.any(a), HOST.max(a), HOST.argmax(a)) == (True, True, place)
        assert (HOST.all(a), HOST.argmin(a), HOST.dot(a, a)) == (False, 0, True)


@pytest.mark.parametrize("engine", [e for e in OPENCL_ENGINES if e.vector], ids=str)
def test_a_device_skips_the_tiles_after_a_settled_one(engine, pretend):
    pretend(tile_items=1 << 20)
    warm, a = untouched(1 << 22), untouched(1 << 30)
    assert not (engine.any(warm) or engine.argmax(warm))  # which builds the programs
    a[2_500_001 :: 1 << 23] = True
    with reading_at_most(a.size // 8):
        assert (engine.any(a), engine.argmax(a)) == (True, 2_500_001)


@pytest.mark.parametrize("engine", [e for e in OPENCL_ENGINES if e.vector and e.workgroup], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_settled_work_item_reads_no_further(engine, axis, pretend):
    pretend(compute_units=16, max_group_items=4)
    shape = (-1, 64) if axis == 0 else (2, -1)
    warm, a = (untouched(1 << 25).reshape(shape) for _ in range(2))
    assert not engine.all(warm, axis).any()
    with reading_at_most(a.size // 4):
        assert not engine.all(a, axis).any()


@pytest.mark.parametrize("length", [49, 64, 65, 127, 500])
@pytest.mark.parametrize("dtype", [*INTEGERS, "f4", "f8"])
def test_positions_in_many_rows_with_ties(isa, dtype, length):
    rng = np.random.default_rng(length)
    floats = np.dtype(dtype).kind == "f"
    rare = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 2] if floats else limits_of(dtype)
    a = rng.integers(0, 2, (37, length)).astype(dtype)
    a[::3] = 0
    for _ in range(2):
        rows = rng.permutation(37)[:25]
        a[rows, rng.integers(0, length, 25)] = rng.choice(np.array(rare, dtype), 25)
    a[1, -1] = a[2, 0] = rare[0]
    for name in ("argmax", "argmin"):
        for view in (a, a[:, ::-1], a[::-2]):
            with clreduce.profile() as runs:
                assert_same(getattr(HOST, name)(view, 1), getattr(np, name)(view, 1))
            assert runs[0].path == "short cut" or isa == "baseline"
