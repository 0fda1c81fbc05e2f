"""The host's fast tier for long columns without labels, and the tables that take over from it."""

import itertools

import hard_moments
import numpy as np
import pytest
from corpus import LAYOUTS
from engines import HOST, use_instruction_set
from hard_moments import ordinary
from moment_calls import (
    CALLS,
    CALLS_BY_SUMS,
    CORRELATION,
    IGNORES_EMPTY_SLICES,
    KURTOSIS,
    SKEW,
    WEIGHTED_MEAN,
    WEIGHTED_VAR,
    Operands,
)
from oracle import assert_same

import clreduce

pytestmark = IGNORES_EMPTY_SLICES

BALLS, TABLE = ("host_grouped_balls", "fast"), "host_grouped"
BY_SUMS = [*CALLS_BY_SUMS[1:], CORRELATION, WEIGHTED_MEAN]  # The plain loops take `sem`.
each_set_of_sums = pytest.mark.parametrize("call", BY_SUMS, ids=str)
each_float = pytest.mark.parametrize("dtype", ["f4", "f8"])


@pytest.fixture(params=["avx2", "avx512"], autouse=True)
def vectors(request, pretend):
    """Takes further keys of `pretend`."""
    use_instruction_set(request.param, pretend)
    return lambda **limits: pretend(host_isa=request.param, **limits)


def check_proven(call, operands, **options):
    __tracebackhide__ = True
    run = call.check(HOST, operands, **options)
    assert (run.kernel, run.path) == BALLS, call


@each_float
@pytest.mark.parametrize("rows", [96, 103, 1_024, 1_025])
def test_ordinary_data(dtype, rows):
    for call in [*CALLS[1:], WEIGHTED_MEAN]:
        check_proven(call, ordinary(dtype, (rows,)))


@each_set_of_sums
@each_float
def test_data_with_an_offset_or_outliers(call, dtype):
    operands, places = ordinary(dtype, (400,)), np.arange(400) % 41 == 5
    x = operands.x
    for each in (288 + 10 * x, np.exp(3 * x), x * 1e-20, x * places, np.where(places, -9999, x)):
        check_proven(call, operands._replace(x=each))


@each_set_of_sums
@each_float
def test_gaps_and_strides(call, dtype):
    operands, where = ordinary(dtype, (1_101,)), np.arange(1_101) % 7 > 0
    gaps = operands.each(np.copy)
    for start, a in enumerate(gaps):
        a[start::17] = np.nan
    check_proven(call, operands, where=where)
    check_proven(call, operands.each(LAYOUTS["stepped"])._replace(w=operands.w[::-1]))
    check_proven(call, operands._replace(w=np.broadcast_to(operands.w[0], 1_101)))
    check_proven(call, gaps, skipna=True)
    check_proven(call, gaps, skipna=True, where=where)
    assert call.check(HOST, gaps).kernel == TABLE


@each_set_of_sums
def test_threads_share_rows_and_columns(call, vectors, monkeypatch):
    """One column has nothing left."""
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    vectors(share_items=50, tile_items=120)
    check_proven(call, ordinary("f8", (700,)))
    for shape, axis in [((300, 3), 0), ((2, 300), 1), ((14, 100), 1)]:
        operands = ordinary("f8", shape)
        np.moveaxis(operands.x, axis, 1)[1] = np.nan
        check_proven(call, operands, axis=axis, skipna=True)


def test_more_rows_than_a_limb_can_take():
    period = ordinary("f4", (4_096,))
    operands = period.each(lambda a: np.broadcast_to(a, (2**12 + 2**8, a.size)))
    result, run = KURTOSIS.profiled(HOST, operands)
    assert_same(result, KURTOSIS.expected(period))
    assert (run.kernel, run.path) == BALLS


def padded(problems, rows=100):
    """Each row is lengthened by elements that `where` leaves out."""
    where = np.arange(rows) < problems.x.shape[1]
    return problems.each(lambda a: np.pad(a, [(0, 0), (0, rows - a.shape[1])])), where


@pytest.mark.parametrize("call", BY_SUMS[:-1], ids=str)
@each_float
def test_ties_are_left_to_a_table(call, dtype):
    problems, where = padded(hard_moments.ties(call, dtype))
    kernels = [
        call.check(HOST, Operands(*row), where=where).kernel for row in zip(*problems, strict=True)
    ]
    assert set(kernels[: hard_moments.TIES]) == {TABLE}
    assert call.check(HOST, problems, axis=1, where=where).kernel == TABLE


@each_set_of_sums
@each_float
def test_hard_data(call, dtype):
    kernels = set()
    for problems in hard_moments.of_kinds(dtype, 2, 100):
        kernels |= {call.check(HOST, Operands(*row)).kernel for row in zip(*problems, strict=True)}
    assert kernels == {BALLS[0], TABLE}


@each_set_of_sums
def test_offsets_and_scales_up_to_where_proofs_fail(call):
    """The results that are only just proven show whether the bound of the error holds."""
    operands, kernels = ordinary("f8", (97,)), set()
    changed = [operands.x + 2 ** (bits / 2) for bits in range(64)]
    changed += [
        np.ldexp(operands.x, scale) for scale in [*range(-200, -120, 5), 125, 126, 127, 128]
    ]
    for x in changed:
        kernels.add(call.check(HOST, operands._replace(x=x, y=x[::-1])).kernel)
    assert kernels == {BALLS[0], TABLE}


@pytest.mark.parametrize("call", [SKEW, KURTOSIS, WEIGHTED_VAR], ids=str)
@each_float
def test_a_run_whose_terms_are_all_as_great_as_can_be(call, dtype):
    for sign, odd in itertools.product([1, -1], [0.25, -1]):
        x = np.full(1_024, sign * (2 - np.finfo(dtype).eps), dtype)
        x[-1] = odd
        check_proven(call, Operands(x, x, abs(x)))


def test_an_out_that_the_balls_have_begun_to_fill():
    operands, out = ordinary("f8", (40, 100)), np.zeros(40)
    operands.x[-1] = 0.1
    with clreduce.profile() as runs:
        WEIGHTED_VAR.result(HOST, operands, axis=1, out=out)
    assert_same(out, WEIGHTED_VAR.expected(operands, axis=1))
    assert [run.kernel for run in runs] == [TABLE]
