"""Plans for devices and processors that are not here give the same bits."""

import numpy as np
import oracle
import pytest
from corpus import LAYOUTS, check, reductions_of, values
from engines import HOST, OPENCL_ENGINES, use_instruction_set
from hard_data import KINDS, rows_of
from hard_rows import NAMES, check_rows
from oracle import assert_same

import clreduce

SIZES = [(1, 20_002), (35, 270)]
HARD = ["normal", "near_ties", "few_hard_rows", "large_mean", "not_finite"]
VECTOR_ENGINES = [engine for engine in OPENCL_ENGINES if engine.vector]


@pytest.mark.parametrize("engine", VECTOR_ENGINES, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_without_fp64(engine, dtype, pretend):
    pretend(fp64=False)
    for kind in [*HARD, "subnormal", "overflow_edge"]:
        for name in NAMES:
            check_rows(engine, name, kind, dtype, SIZES)
    a = values(dtype, (5_000,))
    assert_same(engine.dot(a, a[::-1]), oracle.vecdot(a, a[::-1]))
    summary = engine.describe(a)
    for name, result in summary._asdict().items():
        assert_same(result, oracle.reduce(name, a), name)


@pytest.mark.parametrize("engine", VECTOR_ENGINES, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_device_that_flushes_subnormals(engine, dtype, pretend):
    pretend(flush_subnormals=True)
    for kind in ["subnormal", "near_ties", "squares_underflow"]:
        for name in ["sum", "mean", "std"]:
            check_rows(engine, name, kind, dtype, SIZES[:1])
    if dtype == "f4" and not engine.workgroup:
        tiny = rows_of("subnormal", dtype, *SIZES[0])
        for name in ["max", "argmin", "count_nonzero", "norm2"]:
            check(engine, name, tiny)
        assert_same(engine.sum(tiny, dtype="f8"), oracle.reduce("sum", tiny, dtype="f8"))


@pytest.mark.parametrize("engine", [e for e in VECTOR_ENGINES if e.groups], ids=str)
@pytest.mark.parametrize(
    "limits",
    [{"local_bytes": 32 << 10}, {"local_bytes": 16 << 10, "max_group_items": 64}],
    ids=["32KiB", "16KiB"],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_little_local_memory(engine, limits, dtype, pretend):
    pretend(**limits)
    for kind in HARD:
        check_rows(engine, "sum", kind, dtype, SIZES[:1])
    check_rows(engine, "std", "normal", dtype, SIZES[1:])


@pytest.mark.parametrize("units", [1, 7, 132])
def test_any_number_of_compute_units(opencl_engine, units, pretend):
    pretend(compute_units=units)
    a = values("f4", (301, 1_001))
    for axis in [None, 0, 1]:
        check(opencl_engine, "sum", a, axis)
        check(opencl_engine, "argmax", a.round(), axis)


@pytest.mark.parametrize(
    "limits",
    [
        {"tile_items": 1_000},
        {"shares_memory": False},
        {"shares_memory": False, "tile_items": 777},
        {"max_allocation_bytes": 1 << 16},
        {"shares_memory": False, "max_allocation_bytes": 1 << 16},
    ],
    ids=lambda limits: "-".join(limits),
)
def test_work_in_many_tiles(engine, limits, pretend):
    pretend(**limits)
    for kind in HARD:
        for name in ["sum", "std"]:
            check_rows(engine, name, kind, "f4", [(1, 20_002), (3, 4_102), (1_100, 6)])
    a = values("f4", (5, 41, 107), nans=0.01).round(1)
    for layout in ["c_order", "reversed", "stepped", "big_endian"]:
        for axis in [None, 1, 2]:
            for name in ["nanmean", "nanargmax", "min"]:
                check(engine, name, LAYOUTS[layout](a), axis)
            check(engine, "sum", LAYOUTS[layout](a), axis, where=a > 0, initial=1)
    b = np.nan_to_num(a)
    assert_same(engine.vecdot(b, b[::-1], axis=1), oracle.vecdot(b, b[::-1], 1))


@pytest.mark.parametrize("tile_items", [1, 7])
def test_the_smallest_tiles(engine, tile_items, pretend):
    pretend(tile_items=tile_items)
    for dtype in ["f4", "c8"]:
        a = values(dtype, (3, 4, 5))
        for name in reductions_of(dtype):
            for axis in [None, 1]:
                check(engine, name, a, axis)


def test_a_discrete_device_gets_each_byte_once(device, pretend):
    pretend(shares_memory=False, tile_items=10_000)
    a = values("f4", (100_000,))
    with clreduce.profile() as runs:
        clreduce.sum(a, device=device)
    assert a.nbytes <= runs[0].bytes_copied < 2 * a.nbytes


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
def test_each_instruction_set(isa, pretend):
    use_instruction_set(isa, pretend)
    for kind in KINDS:
        for dtype in ["f4", "f8"]:
            for name in NAMES:
                check_rows(HOST, name, kind, dtype, SIZES)
    for dtype in ["?", "u1", "i2", "i4", "u8", "f2", "f4", "f8", "c8"]:
        a = values(dtype, (37, 150), nans=0.01)
        for axis in [0, 1]:
            for name in reductions_of(dtype):
                check(HOST, name, a, axis)
            assert_same(HOST.vecdot(a, a[::-1], axis=axis), oracle.vecdot(a, a[::-1], axis))
