"""The oracle, and the data meant to be hard, against Python's own exact arithmetic."""

import math
import statistics
from fractions import Fraction

import numpy as np
import oracle
import pytest
from corpus import DTYPES, FLOATS, reductions_of, run, values
from hard_data import rows_of
from hypothesis import given
from hypothesis import strategies as st


@given(st.integers(-(2**200), 2**200), st.integers(1, 2**200), st.integers(-1300, 800))
def test_rounding_agrees_with_pythons_division(top, bottom, exponent):
    value = Fraction(top, bottom) * Fraction(2) ** exponent
    assert oracle.rounded(value, np.float64).hex() == float(value).hex()


@given(st.floats(-65000, 65000).filter(bool), st.sampled_from(FLOATS))
def test_rounding_agrees_with_a_cast(value, dtype):
    assert oracle.rounded(Fraction(value), dtype).hex() == float(np.array(value, dtype)).hex()


@given(st.floats(0, exclude_min=True, allow_infinity=False))
def test_roots_agree_with_the_processors(value):
    assert oracle.rounded(Fraction(value), np.float64, root=True) == math.sqrt(value)


@pytest.mark.parametrize(
    ("value", "root", "expected"),
    [
        (2049, False, 2048),
        (2051, False, 2052),
        (65520 - Fraction(1, 10**30), False, 65504),
        (65520, False, math.inf),
        (Fraction(1, 2**25), False, 0),
        (Fraction(3, 2**25), False, 2**-23),
        (2049**2, True, 2048),
        (2049**2 + Fraction(1, 10**30), True, 2050),
    ],
)
def test_float16_edges(value, root, expected):
    assert oracle.rounded(Fraction(value), np.float16, root) == expected


@given(st.lists(st.floats(-1e150, 1e150), min_size=2, max_size=20))
def test_statistics_agree_with_the_standard_library(data):
    exact = list(map(Fraction, data))
    assert oracle.reduce("sum", data) == math.fsum(data)
    assert oracle.reduce("mean", data) == float(statistics.mean(exact))
    assert oracle.reduce("var", data, ddof=1) == float(statistics.variance(exact))
    assert oracle.vecdot(np.array(data), np.array(data)) == float(sum(x * x for x in exact))


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "f2"])
def test_everything_is_close_to_numpy(dtype):
    a = values(dtype, (5, 30), nans=0.02)
    for name in reductions_of(dtype):
        expected = run(np.linalg if "norm" in name else np, name, a, 1)
        np.testing.assert_allclose(oracle.reduce(name, a, 1), expected, rtol=1e-4, strict=True)
    np.testing.assert_allclose(oracle.vecdot(a, a[0]), np.vecdot(a, a[0]), rtol=1e-4, strict=True)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("ties", "sum"),
        ("mean_and_std_ties", "mean"),
        ("mean_and_std_ties", "std"),
        ("variance_ties", "var"),
        ("norm_ties", "norm2"),
    ],
)
def test_the_ties_are_ties(kind, name):
    exact = oracle.reduce(name, rows_of(kind, "f4", 200, 10), 1, dtype="f8")
    nearest = exact.astype("f4")
    assert np.mean(abs(exact - nearest) == abs(np.spacing(nearest)) / 2) > 0.4
