"""Many sums of a few terms each, for which CPUs and GPUs have short cuts of their own."""

import functools

import numpy as np
import oracle
import pytest
from oracle import assert_same

pytestmark = pytest.mark.parametrize("dtype", ["f4", "f8"])


def layouts(rows):
    """The problems as rows and as columns, each dense and with gaps."""
    for a, axis in [(rows, 1), (rows.T.copy(), 0)]:
        yield a, axis
        yield np.repeat(a, 2, axis=1)[:, ::2], axis


@functools.cache
def terms_at_the_edges(dtype, terms):
    """Terms of few bits, about as far apart as the floats and doubles that add them are long. So
    they cancel, make ties, and break ties by a bit that a plain sum loses."""
    rng, info, shape = np.random.default_rng(terms), np.finfo(dtype), (20_000, terms)
    mantissas = rng.choice([1, 1, 1, 1.5, 1 + float(info.eps), 2 - float(info.eps)], shape)
    scales = rng.choice([0, 0, 0, 24, 24, 29, 53, 53, 77, 106], shape) + rng.choice(
        [0, 0, 1], shape
    )
    rows = np.ldexp(mantissas * rng.choice([-1, 1], shape), -scales).astype(dtype)
    rows[:6] = np.array([0, -0.0, np.inf, np.nan, info.max, -info.smallest_subnormal])[:, None]
    return rows, oracle.reduce("sum", rows, 1)


@pytest.mark.parametrize("terms", [2, 3, 4, 8])
def test_terms_that_lie_far_apart(engine, dtype, terms):
    rows, wanted = terms_at_the_edges(dtype, terms)
    assert_same(engine.sum(rows, 1), wanted)
    assert_same(engine.sum(rows.T.copy(), 0), wanted)


@pytest.mark.parametrize("terms", [2, 3, 4, 7, 8, 9, 15, 48, 49, 100, 1_023])
@pytest.mark.parametrize("outputs", [16, 257, 515])
def test_every_term_counts_once(cpu_engine, dtype, outputs, terms):
    whole = np.random.default_rng(0).integers(-999, 999, (outputs, terms))
    sums = whole.sum(1).astype(dtype)
    for a, axis in layouts(whole.astype(dtype)):
        assert_same(cpu_engine.sum(a, axis), sums, f"{a.strides}")
        assert_same(cpu_engine.mean(a, axis), sums / terms, f"{a.strides}")


@pytest.mark.parametrize("terms", [3, 9, 101])
def test_one_hard_output_in_a_batch(cpu_engine, dtype, terms):
    """The others cancel, so that every bit of the hard term shows."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    half = rng.uniform(1, 2, (300, terms // 2)).astype(dtype)
    fine = [np.ldexp(1 + info.eps, exponent) for exponent in range(-20, -70, -7)]
    for hard in [*fine, np.inf, np.nan, -np.nan]:
        for output, term in [(0, 0), (255, terms // 2), (299, terms - 1)]:
            wanted = np.zeros(300, dtype)
            wanted[output] = hard
            rows = np.insert(np.hstack([half, -half]), term, wanted, axis=1)
            wanted[output] = abs(hard)
            for a, axis in layouts(rows):
                assert_same(cpu_engine.sum(a, axis), wanted, f"{hard} {a.strides}")


def test_negative_zeros_add_up_to_a_positive_one(cpu_engine, dtype):
    for terms in [2, 8, 64]:
        for a, axis in layouts(np.full((100, terms), -0.0, dtype)):
            assert_same(cpu_engine.sum(a, axis), np.zeros(100, dtype))
