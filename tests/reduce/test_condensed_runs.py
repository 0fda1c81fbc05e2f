"""The host's exact tier condenses long runs of floats into a few integers."""

import numpy as np
import oracle
import pytest
from engines import use_instruction_set
from hard_data import KINDS, rows_of
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.parametrize("dtype", ["f4", "f8"])


@pytest.fixture(autouse=True, params=["avx2", "avx512"])
def isa(request, pretend):
    use_instruction_set(request.param, pretend)


def check_states(a, axis, skipna=False, **where):
    """Returns the path. An accumulator's squares take the exact tier from the start."""
    accumulator = clreduce.Accumulator(stats=("sum", "var"), axis=axis, skipna=skipna)
    with clreduce.profile() as runs:
        accumulator.add(a, device="host", **where)
    for name in ("sum", "var"):
        wanted = oracle.reduce("nan" * skipna + name, a, axis, **where)
        assert_same(np.asarray(getattr(accumulator, name)()), np.asarray(wanted), name)
    (run,) = runs
    return run.path


def test_hard_data_in_rows_and_in_strips_of_columns(dtype):
    paths = {}
    for kind in KINDS:
        rows = rows_of(kind, dtype, 19, 50)
        paths[kind] = {check_states(rows, 1), check_states(rows.T.copy(), 0)}
    assert paths["normal"] == paths["log_normal"] == paths["mostly_zero"] == {"short cut"}


@pytest.mark.parametrize("length", [48, 257, 1025, 2101])
@pytest.mark.parametrize("outlier", [np.nan, np.inf, -1e38, 1e-44])
def test_outliers_masks_and_steps(dtype, length, outlier):
    rng = np.random.default_rng(length)
    a = rng.standard_normal((length, 17)).astype(dtype)
    a[rng.integers(0, length, 9), rng.integers(0, 17, 9)] = outlier
    keep = rng.random(a.shape) < 0.9
    for x, axis in [(a, 0), (a[::-1, ::5], 0), (a.T[:3].copy(), 1), (a[:, 0], None)]:
        assert check_states(x, axis) == check_states(x, axis, skipna=True) == "short cut"
    assert check_states(a, 0, where=keep) == "short cut"
    assert check_states(a.T[:3].copy(), 1, where=keep.T[:3].copy()) == "short cut"


@pytest.mark.parametrize("exponent", [-149, -140, -60, 127])
def test_runs_at_the_ends_of_float32(dtype, exponent):
    a = np.ldexp(np.random.default_rng(0).uniform(1, 1.9, 1024), exponent).astype(dtype)
    assert check_states(a, None) == check_states(-a, None) == "short cut"


@pytest.mark.parametrize("shape", [(20, 60), (2, 3000)], ids=["short outputs", "long outputs"])
def test_sums_and_products_that_cancel_are_redone(dtype, shape):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, *shape))
    x[:, :48:16] = 2.0**120, 2.0**60, 2.0**-100  # in one lane, of any vector
    x, y = np.hstack([x, -x]).astype(dtype), np.hstack([y, y]).astype(dtype)
    x[:, 3], x[:, 3 + shape[1]] = 2.0**-140, 0
    with clreduce.profile() as runs:
        for a, b, axis in [(x, y, 1), (x.T.copy(), y.T.copy(), 0)]:
            assert_same(clreduce.sum(a, axis), oracle.reduce("sum", a, axis))
            assert_same(clreduce.vecdot(a, b, axis=axis), oracle.vecdot(a, b, axis))
    assert all(run.path == "short cut" and run.redone for run in runs)


def test_a_complex_vector_times_itself(dtype):
    parts = np.random.default_rng(0).standard_normal(3000).astype(dtype)
    z = parts.view(np.result_type(dtype, 1j))
    assert_same(clreduce.vdot(z, z), oracle.vecdot(z, z)[()])
