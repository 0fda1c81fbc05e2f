"""Histograms have NumPy's edges, dtypes, warnings and errors."""

import warnings

import numpy as np
import oracle
import pytest

import clreduce

DTYPES = ["?", "f2", "f4", "f8", ">f4", "i1", "u1", "i2", "i4", "u4", "i8", "u8"]
RANGES = [None, (0, 50), (-0.7, 90.1), (np.float32(1), np.float32(77)), np.array([3.0, 61]), (5, 5)]


def outcome(function, *args, **kwargs):
    """The results or the type of error, and the types of any warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            return type(error), None
    return found, {each.category for each in caught}


def assert_as_numpy(*args, **kwargs):
    (ours, warned), (theirs, expected) = (
        outcome(function, *args, **kwargs) for function in (clreduce.histogram, np.histogram)
    )
    assert warned == expected
    if isinstance(theirs, type):
        assert ours is theirs
        return
    for own, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(own, other, strict=True)
    assert ours[1].tobytes() == theirs[1].tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_even_bins(dtype):
    a = np.random.default_rng(0).uniform(0, 120, (20, 25)).astype(dtype)
    for limits in RANGES:
        for bins in (1, 7, np.uint8(24)):
            for data in (a, a[:0], a[:1, :1], np.ones_like(a)):
                assert_as_numpy(data, bins, limits)


@pytest.mark.parametrize(
    "bins", [[], [1], [1, 1], (0, 1.5, 9), range(4), [-np.inf, 2, np.inf], [False, True], True]
)
def test_other_spellings_of_bins(bins):
    assert_as_numpy([0, 1, 1, 2, np.inf, np.nan], bins, (0, 3))
    assert_as_numpy(3, bins, weights=2.5)
    assert_as_numpy([], bins)


@pytest.mark.parametrize(
    "arguments",
    [
        *({"bins": bins} for bins in (0, -1, 2.5, None, "many", [2, 1], [[0, 1]], np.array(2.0))),
        *({"range": each} for each in ((1, 0), (0, np.inf), (np.nan, 1), (0, 1, 2), 5, "ab")),
        *({"weights": each} for each in (1, [1], [[1, 2, 3]], [1, 2])),
        *({"a": [1, each]} for each in (np.nan, np.inf, -np.inf)),
    ],
    ids=str,
)
def test_bad_arguments(arguments):
    arguments = {"a": [1.0, 2, 3]} | arguments
    assert isinstance(outcome(np.histogram, **arguments)[0], type)
    assert_as_numpy(**arguments)


def test_more_bins_than_floats():
    assert_as_numpy(np.array([1, 1.001], "f2"), 2)


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"bins": "auto"}, ValueError, "histogram_bin_edges"),
        ({"bins": [0, np.nan]}, ValueError, "NaN"),
        ({"bins": [0, 2**70]}, TypeError, "real numbers"),
        ({"a": [1j]}, TypeError, "real"),
        ({"a": np.zeros(1, "m8[s]")}, TypeError, "only numbers"),
        ({"weights": np.zeros(1, "m8[s]")}, TypeError, "only numbers"),
        ({"weights": [1j], "density": True}, TypeError, "real weights"),
    ],
    ids=str,
)
def test_what_is_not_offered(arguments, error, text):
    with pytest.raises(error, match=text):
        clreduce.histogram(**{"a": [1.0]} | arguments)


@pytest.mark.parametrize(
    ("a", "edges", "weights"),
    [
        ([], [0, 1], None),
        ([1, 3], [0, 1, 1, 3, 3], None),
        ([-5, 1], [-np.inf, 0, 2], None),
        ([0, 1], [0, 1, 2], [1.0, -1.0]),
        ([0, 1, 2], [0, 1, 2, 2], [-1.0, -1, -2]),
    ],
)
def test_densities_without_an_exact_quotient(a, edges, weights):
    assert_as_numpy(a, edges, density=True, weights=weights)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_rounded_edges_lose_no_long_integer_of_the_range(dtype):
    least, greatest = 2**62 + 600, 2**62 + 10**6 + 700  # One rounds up, and the other down.
    a = np.array([least - 1, least, greatest, greatest + 1], dtype)
    assert_as_numpy(a[1:3], 2)
    assert_as_numpy(a, 2, (least, greatest))
    assert clreduce.histogram(a, 2, (least, greatest))[0].tolist() == [1, 1]


def test_bfloat16_has_the_edges_of_float32():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a = np.random.default_rng(1).standard_normal(99).astype(bfloat16)
    sums, edges = clreduce.histogram(a, 5, weights=np.ones(99, bfloat16))
    counts, expected = np.histogram(a.astype("f4"), 5)
    oracle.assert_same(edges, expected)
    oracle.assert_same(sums, counts.astype(bfloat16))
