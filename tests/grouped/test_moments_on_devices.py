"""Moments, dates and 64-bit integers give the oracle's bits in the kernels of devices.

A GPU-shaped kernel without labels is built for each set of sums and each kind of element. A GPU
tries them all. Where a CPU only plays one, each kind of element gets one set of sums.
"""

import itertools

import hard_moments
import numpy as np
import pytest
from engines import ENGINES
from grouped_data import random_labels
from hard_moments import extreme_integers, ordinary
from moment_calls import (
    CALLS,
    CALLS_BY_SUMS,
    CORRELATION,
    EXTREMES,
    IGNORES_EMPTY_SLICES,
    KURTOSIS,
    OF_DURATIONS,
    WEIGHTED_CORRELATION,
    WEIGHTED_COVARIANCE,
    WEIGHTED_STD,
    WEIGHTED_SUM,
    WEIGHTED_VAR,
    Call,
    Operands,
)
from moment_ways import as_columns, as_rows, as_runs, as_shuffled_groups, check_ways
from oracle import assert_same

import clreduce

pytestmark = IGNORES_EMPTY_SLICES

DEVICES = [engine for engine in ENGINES if engine.vector]
GPUS = [engine for engine in DEVICES if engine.groups]
OPENCL = [engine for engine in DEVICES if engine.device]  # CUDA's libraries have no dates.
WITH_LABELS = [as_shuffled_groups, as_runs]

PLAYED = [(KURTOSIS, "f4"), (WEIGHTED_CORRELATION, "f8"), (WEIGHTED_VAR, "i8")]
EVERY = [
    (call, dtype) for call in [*CALLS_BY_SUMS[1:], CORRELATION] for dtype in ("f4", "f8", "i8")
]
each_build = pytest.mark.parametrize(
    ("gpu", "call", "element"),
    [(gpu, *each) for gpu in GPUS for each in (EVERY if gpu.tests(int) else PLAYED)],
    ids=str,
)


def hard_problems(call, element):
    if element == "i8":
        integers = Operands(*(extreme_integers(each) for each in ("i8", "u8", "u8")))
        return [integers, hard_moments.widest("f8")._replace(x=integers.x)]
    kinds = Operands.joined(hard_moments.of_kinds(element, 2, 6))
    return [kinds, hard_moments.widest(element), hard_moments.ties(call, element)]


@pytest.mark.parametrize(
    ("engine", "element"),
    [(e, each) for e in DEVICES for each in ("f4", "f8", "i8") if e.tests(each) or each == "i8"],
    ids=str,
)
def test_hard_data_in_tables(engine, element):
    for call in CALLS:
        ordinary_problems = ordinary(element, (8, 12))
        for problems in [ordinary_problems, *hard_problems(call, element)]:
            ways = WITH_LABELS if engine.groups or call.name == "sem" else [as_rows, *WITH_LABELS]
            runs = check_ways(call, problems, engine, ways)
            assert {run.path for run in runs.values()} == {"exact"}


@pytest.mark.parametrize("engine", DEVICES, ids=str)
def test_big_numbers_of_every_width(engine):
    """A device gets no more digits than the span of the exponents needs."""
    x, y, w = hard_moments.widest("f8", 4)
    for call, span in itertools.product(CALLS_BY_SUMS, range(0, 2_100, 96)):
        low, high = np.ldexp([1 - 2.0**-53] * 2, [-span // 2 - 13, span // 2 + 8])
        problems = Operands(x, y, w).each(
            lambda a, ends=(low, high): np.sign(a) * abs(a).clip(*ends)
        )
        check_ways(call, problems, engine, [as_shuffled_groups])
        if call.name in ("sem", "var", "covariance"):
            check_ways(call, problems, engine, [as_shuffled_groups], ddof=5e-324)


@pytest.mark.parametrize("engine", OPENCL, ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_the_host_finishes_the_widest_cells_into_an_array_on_the_device(engine, axis, pretend):
    """Tables this small leave gaps among their results."""
    pretend(max_allocation_bytes=1 << 18)
    operands = hard_moments.widest("f8", 24).each(lambda a: np.moveaxis(a, 1, axis).copy())
    options = {"axis": axis, "by": np.arange(12) // 6}
    for call in (WEIGHTED_VAR, WEIGHTED_STD):
        wanted = call.expected(operands, **options)
        out = clreduce.empty(wanted.shape, wanted.dtype, engine.device)
        _, run = call.profiled(engine, operands, out=out, **options)
        assert_same(out.numpy(), wanted)
        assert run.threads > 0


@pytest.mark.parametrize("engine", GPUS, ids=str)
def test_an_initial_value_far_from_the_products(engine):
    x, labels = np.full(200, 5e-324), np.arange(200) // 2
    result = engine.sum(x, weights=x, by=labels, initial=2.0**1023)
    assert_same(result, np.full(100, 2.0**1023))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_skipping_nan_in_every_kernel(engine, dtype):
    operands, labels = ordinary(dtype, (301,)), random_labels(301, 5)
    for start, a in enumerate(operands):
        a[start::29] = np.nan
    z = operands._replace(x=operands.x + 1j * operands.y)
    cases = [(WEIGHTED_COVARIANCE, operands), (WEIGHTED_VAR, z), (KURTOSIS, operands)]
    for call, each in cases if engine.tests(int) else cases[:2]:  # The last is another build.
        call.check(engine, each, by=labels, skipna=True, where=labels != np.arange(301) % 7)


@each_build
def test_long_rows_and_columns_on_a_gpu(gpu, call, element, pretend):
    pretend(tile_items=2_000)
    operands = ordinary(element, (300, 9))
    if element != "i8":  # Work-items have to raise their tops again and again, and meet outliers.
        operands.x[:, 1] *= 2.0 ** (np.arange(300) // 8)
        operands.x[5::50, 2], operands.w[7::50, 3], operands.x[9, 4] = 9.97e36, 1e-40, np.inf
    operands.y[::31, 5] = np.nan
    runs = [
        call.check(gpu, operands, axis=0),
        call.check(gpu, operands.each(lambda a: a.T.copy()), axis=1, skipna=True),
        call.check(gpu, operands.each(lambda a: a[:, 0]), where=operands.y[:, 0] > -1),
    ]
    assert all(run.kernel.endswith("_workgroup") for run in runs)


@each_build
def test_strips_on_a_gpu(gpu, call, element):
    problems = ordinary(element, (37, 11))
    runs = check_ways(call, problems, gpu, [as_columns, as_rows])
    if getattr(gpu.device, "fp64", True):
        assert {(run.kernel[-6:], run.path) for run in runs.values()} == {("_strip", "fast")}
    call.check(gpu, ordinary(element, (22, 37)), axis=0, by=random_labels(22, 3))
    for problems in hard_problems(call, element):
        check_ways(call, problems, gpu, [as_columns, as_rows])


@pytest.mark.parametrize("engine", OPENCL, ids=str)
def test_dates_and_durations(engine):
    x = extreme_integers("i8") >> 6
    x[4, 3], x[5], x[6, :6], x[6, 6:] = -(2**63), -(2**63), 2**57, 2**57 + 1  # NaTs, and a tie
    durations = ordinary("f8", x.shape)._replace(x=x.view("m8[ns]"))
    dates = durations._replace(x=x.view("M8[D]"))
    labels = random_labels(x.shape, 30) * 2
    for skipna in (False, True):
        for call in OF_DURATIONS:
            check_ways(call, durations, engine, WITH_LABELS, skipna=skipna)
        for call in [Call("mean"), Call("std"), *EXTREMES]:
            call.check(engine, dates, by=labels, skipna=skipna)


@pytest.mark.parametrize("engine", OPENCL, ids=str)
def test_a_duration_out_of_range(engine):
    x, labels = np.array([1, 2**63 - 1, 1, 5], "m8[s]"), np.array([0, 1, 1, 2])
    for call in (Call("sum"), WEIGHTED_SUM):
        out = np.zeros(3, "m8[s]")
        with pytest.raises(OverflowError):
            call.result(engine, Operands(x, x, np.ones(4)), by=labels, out=out)
        assert not out.view("i8").any()


def test_operands_that_lie_on_the_device(device):
    dates, labels = ordinary("M8[ns]", (90,)), random_labels(90, 4)
    stamps = dates._replace(x=dates.x.view("i8"))
    for call, operands in [(Call("std", "xw"), dates), (WEIGHTED_CORRELATION, stamps)]:
        resident = operands.each(lambda a: clreduce.to_device(a, device))
        result, run = call.profiled(clreduce, resident, by=labels)
        assert_same(result, call.expected(operands, by=labels))
        assert run.device == device
