"""The oracles, and the data meant to be hard, against exact arithmetic and other libraries."""

import math
import statistics
from fractions import Fraction

import hard_moments
import moments_oracle
import numpy as np
import oracle
import pytest
from corpus import DTYPES, FLOATS, reductions_of, run, values
from hard_data import rows_of
from hypothesis import given
from hypothesis import strategies as st
from moment_calls import CALLS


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


def assert_close(name, *operands, to, **options):
    found = moments_oracle.reduce(name, *operands, **options)
    np.testing.assert_allclose(found, to, rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("skipna", [False, True])
def test_higher_moments_are_close_to_scipys(skipna):
    stats = pytest.importorskip("scipy.stats")
    a = values("f8", (9, 30), nans=0.02)
    calls = [("sem", {}), ("sem", {"ddof": 0})]
    for bias in (True, False):
        calls += [("skew", {"bias": bias})]
        calls += [("kurtosis", {"bias": bias, "fisher": fisher}) for fisher in (True, False)]
    for name, options in calls:
        scipys = getattr(stats, name)(a, 1, nan_policy="omit" if skipna else "propagate", **options)
        assert_close(name, a, axis=1, skipna=skipna, to=scipys, **options)


@pytest.mark.parametrize("ddof", [0, 1, 3])
def test_weights_are_close_to_numpys_frequencies(ddof):
    (x, y), counts = values("f8", (2, 30)), np.arange(30) % 7
    (of_x, both), (_, of_y) = np.cov(x, y, ddof=ddof, fweights=counts)
    assert_close("var", x, weights=counts, ddof=ddof, to=of_x)
    assert_close("std", x + 1j * y, weights=counts, ddof=ddof, to=np.sqrt(of_x + of_y))
    assert_close("covariance", x, y, weights=counts, ddof=ddof, to=both)
    assert_close("correlation", x, y, weights=counts / 3, to=both / np.sqrt(of_x * of_y))
    repeated = oracle.reduce("var", np.repeat(x, counts), ddof=ddof)
    assert moments_oracle.reduce("var", x, weights=counts, ddof=ddof) == repeated


def test_groups_are_close_to_pandas():
    pd = pytest.importorskip("pandas")
    (x, y), labels = values("f8", (2, 90), nans=0.05), np.arange(90) % 4
    groups, options = pd.Series(x).groupby(labels), {"by": labels, "skipna": True}
    assert_close("sem", x, to=groups.sem(), **options)
    assert_close("skew", x, bias=False, to=groups.skew(), **options)
    assert_close("kurtosis", x, bias=False, to=groups.apply(pd.Series.kurt), **options)
    assert_close("covariance", x, y, to=groups.cov(pd.Series(y)), **options)
    assert_close("correlation", x, y, to=groups.corr(pd.Series(y)), **options)


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[us]"])
def test_dates_and_durations_are_within_a_unit_of_pandas(dtype):
    pd = pytest.importorskip("pandas")
    a = (values("i8", (40,)) >> 24).view(dtype)
    a[7] = "NaT"
    series = pd.Series(a)
    for name in ["mean", "std", "min", "max", *["sum"] * (a.dtype.kind == "m")]:
        options = {"ddof": 1} if name == "std" else {}
        found = moments_oracle.reduce(f"nan{name}", a, **options)
        theirs = getattr(series, name)().to_numpy()
        assert found.dtype == theirs.dtype and abs(found.astype(int) - theirs.astype(int)) <= 1
        assert np.isnat(moments_oracle.reduce(name, a))
    assert moments_oracle.reduce("nanargmax", a) == series.argmax()
    assert moments_oracle.reduce("argmin", a) == np.argmin(a) == 7


@given(st.integers(0, 2**62), st.sampled_from([-1, 0, 1]))
def test_roots_round_to_the_nearest_unit(units, side):
    square = (units + Fraction(1, 2)) ** 2 + Fraction(side, 10**30)
    nearest = units + {-1: 0, 0: units % 2, 1: 1}[side]
    assert moments_oracle.rounded(moments_oracle.Root(square), np.dtype("m8[s]")) == nearest


def test_no_integer_is_rounded_beside_another_dtype():
    x = np.array([2**53 + 1, -(2**53)])
    for dtype in ("f4", "u8", "c8"):
        ones = np.ones(2, dtype)
        assert oracle.vecdot(x, ones) == oracle.vecdot(ones, x) == 1
        assert moments_oracle.reduce("sum", ones, weights=x) == 1
    assert moments_oracle.reduce("mean", x, weights=np.ones(2)) == 0.5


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


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_the_ties_of_moments_are_ties(call):
    exact = call.expected(hard_moments.ties(call, "f4"), axis=1, dtype="f8")[: hard_moments.TIES]
    nearest = exact.astype("f4")
    assert np.all(abs(exact - nearest) == abs(np.spacing(nearest)) / 2)
