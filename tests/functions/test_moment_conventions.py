"""Arguments, errors and warnings of weighted moments, pairs by group, `sem`, `skew`, `kurtosis`."""

import numpy as np
import pytest
import scipy.stats
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.filterwarnings("error")

X = np.array([[1.0, 2, 4, 8, 3, 3], [5, 0, 1, 1, 7, 2]])
Y = X[::-1] ** 2
COUNTS = np.array([2, 0, 1, 3, 1, 2])
LABELS = np.array([0, 2, 0, 2, 0, 2])  # Nothing has the label 1.

VARIANCES = ["var", "std", "nanvar", "nanstd"]
# Each takes two arrays, of which the variances use the first.
WEIGHTED = {
    **{
        name: lambda x, y, *args, name=name, **kwargs: getattr(clreduce, name)(x, *args, **kwargs)
        for name in VARIANCES
    },
    "covariance": clreduce.covariance,
    "correlation": clreduce.correlation,
}
weighted = pytest.mark.parametrize("call", WEIGHTED.values(), ids=WEIGHTED)


@weighted
def test_whole_weights_repeat_elements_however_they_are_laid(call):
    expected = call(X.repeat(COUNTS, 1), Y.repeat(COUNTS, 1), 1)
    for weights in (COUNTS, COUNTS.tolist(), COUNTS[None], np.tile(COUNTS, (2, 1))):
        assert_same(call(X, Y, 1, weights=weights), expected)
    assert_same(call(X.T, Y.T, 0, weights=COUNTS, keepdims=True), expected[None])


@weighted
def test_groups_masks_and_where_beside_weights(call):
    kept = np.arange(6) != 4
    by_group = call(X, Y, 1, weights=COUNTS, by=LABELS, where=kept)
    assert np.isnan(by_group[:, 1]).all()
    for label in (0, 2):
        own = kept & (label == LABELS)
        assert_same(by_group[:, label], call(X[:, own], Y[:, own], 1, weights=COUNTS[own]))

    gaps = np.eye(6, dtype=bool)[:, None].repeat(2, 1)
    x, y, weights = np.ma.array(X, mask=gaps[0]), np.ma.array(Y, mask=gaps[0]), COUNTS + 1
    masked = call(x, y, 1, weights=np.ma.array(weights, mask=gaps[1, 0]), where=~gaps[2])
    assert_same(masked.data, call(X[:, 3:], Y[:, 3:], 1, weights=weights[3:]))


@weighted
def test_bad_weights(call):
    square = X[:, :2]
    with pytest.raises(ValueError, match=r"weights\[:, None\] for axis 0"):
        call(square, square, 0, weights=[1, 2])
    with pytest.raises(ValueError, match=r"weights has shape \(5,\)"):
        call(X, Y, 1, weights=COUNTS[:5])
    for dtype in ("c16", "m8[s]", "M8[s]", "U1"):
        with pytest.raises(TypeError, match=r"^weights"):
            call(X, Y, weights=np.ones(X.shape, int).astype(dtype))


@weighted
def test_the_result_has_the_dtype_of_the_promotion(call):
    for dtypes, expected in [("f4 f4 i1", "f4"), ("f2 f2 f4", "f4"), ("f4 f4 i8", "f8")]:
        x, y, weights = map(np.ndarray.astype, (X, Y, X + 1), dtypes.split())
        assert call(x, y, weights=weights).dtype == expected
        assert call(x, y, weights=weights.view(np.ma.MaskedArray)).dtype == expected


@pytest.mark.parametrize("name", [*VARIANCES, "covariance"])
@pytest.mark.parametrize("hold", [np.array, np.ma.array])
def test_only_a_slice_without_elements_warns(name, hold):
    call, x = WEIGHTED[name], hold([1.0, 3.0])
    for weights in ([0.5, 0.5], [0, 0], [1, -1]):
        assert np.isnan(call(x, x, ddof=1, weights=weights))
    assert call(x, x, ddof=3, weights=[2, 2]) == (2 if "std" in name else 4)
    if hold is np.ma.array:
        assert call(x, x, weights=[1, 1], where=False) is np.ma.masked
        return
    for empty, more in [(x, {"where": False}), (x[:0], {})]:
        with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
            assert np.isnan(call(empty, empty, ddof=-1, weights=empty, **more))
    assert call(np.ones((0, 1)), np.ones((0, 1)), 1, ddof=1, weights=[[5]]).shape == (0,)


def test_negative_weights_and_nan():
    assert clreduce.var([0.0, 1.0], weights=[2, -1]) == -2
    assert np.isnan(clreduce.std([0.0, 1.0], weights=[2, -1]))
    x, weights = [0, 4, np.nan, 9], [3, 1, 1, np.nan]
    assert np.isnan(clreduce.var(x, weights=weights))
    assert clreduce.nanvar(x, weights=weights) == 3
    assert clreduce.covariance(x, x, ddof=0, weights=weights, skipna=True) == 3
    assert clreduce.nanvar([0, 4, 9], weights=[3, 1, np.nan]) == 3
    masked = np.ma.array([0, 4j, np.nan, 7, 8], mask=[0, 0, 0, 1, 0])
    assert clreduce.nanvar(masked, weights=[3, 1, 1, 1, 1], where=np.arange(5) < 4) == 3


def test_out_and_dtype_of_a_weighted_variance():
    out = np.zeros(2, "f4")
    assert clreduce.std(X, 1, out=out, weights=COUNTS, correction=1) is out
    assert_same(out, clreduce.std(X.repeat(COUNTS, 1), 1, "f4", ddof=1))
    assert_same(clreduce.std(X, 1, "f4", ddof=1, weights=COUNTS), out)
    with pytest.raises(TypeError, match=r"^out of std needs a float"):
        clreduce.std(X, 1, out=np.zeros(2, int), weights=COUNTS)
    with pytest.raises(TypeError, match=r"^nanvar of float64"):
        clreduce.nanvar(X, 1, int, weights=COUNTS)


@pytest.mark.parametrize("call", [clreduce.covariance, clreduce.correlation])
def test_pairs_by_group(call):
    by_group = call(X, Y[0], 1, by=LABELS)
    assert_same(by_group[:, 2], call(X[:, 1::2], Y[0, 1::2], 1))
    assert np.isnan(by_group[:, 1]).all()
    with pytest.raises(ValueError, match="keepdims"):
        call(X, Y, 1, by=LABELS, keepdims=True)
    with pytest.raises(ValueError, match="by has shape"):
        call(X, Y, 0, by=LABELS)
    with pytest.raises(TypeError, match=r"^y holds a NoneType"):
        call(X, None)


SCIPYS = [
    *(("sem", {"ddof": ddof}) for ddof in (0, 1)),
    *(("skew", {"bias": bias}) for bias in (True, False)),
    *(("kurtosis", {"bias": b, "fisher": f}) for b in (True, False) for f in (True, False)),
]


@pytest.mark.parametrize(("name", "options"), SCIPYS, ids=str)
def test_the_arguments_mean_what_they_do_in_scipy(name, options):
    ours, theirs = getattr(clreduce, name), getattr(scipy.stats, name)
    expected = ours(X, 1, **options)
    np.testing.assert_allclose(expected, theirs(X, 1, **options), 1e-13)
    assert_same(ours(X.astype("i2").tolist(), -1, keepdims=True, **options), expected[:, None])
    assert_same(ours(X, **options), ours(X.ravel(), 0, **options))
    assert ours(X.astype("f2"), **options).dtype == "f2"

    padded = np.append(X, [[np.nan]] * 2, 1)
    assert np.isnan(ours(padded, 1, **options)).all()
    assert_same(ours(padded, 1, skipna=True, **options), expected)
    assert_same(ours(padded, 1, where=padded == padded, **options), expected)
    assert_same(ours(np.ma.masked_invalid(padded), 1, **options).data, expected)
    assert_same(ours(X, by=np.indices(X.shape)[0], **options), expected)


@pytest.mark.parametrize(("name", "least"), [("skew", 3), ("kurtosis", 4)])
def test_a_shape_never_warns(name, least):
    function = getattr(clreduce, name)
    for a in ([], [1.0], [0.1] * 9, [1, 2, 4, np.inf], [np.nan]):
        assert np.isnan([function(a), function(np.array(a), skipna=True, bias=False)]).all()
    assert np.isnan(function(X[0, : least - 1], bias=False))
    assert np.isfinite([function(X[0, :least], bias=False), function(X[0, :2])]).all()
    assert function(np.ma.masked_all(3)) is np.ma.masked


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize(("a", "ddof"), [([], 0), ([1.0], 1), ([1.0, 2.0], 2), ([1, 2], 3)])
def test_sem_of_too_few_elements_is_as_std(a, ddof, skipna):
    with pytest.warns(RuntimeWarning, match="Degrees of freedom") as expected_warnings:
        expected = (clreduce.nanstd if skipna else clreduce.std)(a, ddof=ddof)
    for held in (a, np.array(a)):
        with pytest.warns(RuntimeWarning) as caught:
            assert_same(clreduce.sem(held, ddof=ddof, skipna=skipna), expected)
        assert [str(w.message) for w in caught] == [str(w.message) for w in expected_warnings]


def test_only_sem_takes_complex_numbers():
    assert_same(clreduce.sem(np.complex64([0, 6 + 8j])), np.float32(5))
    with pytest.raises(TypeError, match=r"^skew is not offered for the dtype complex128"):
        clreduce.skew([1j], bias=False)
    with pytest.raises(TypeError, match=r"^kurtosis is not offered for the dtype complex128"):
        clreduce.kurtosis(np.array([1j]), fisher=False, skipna=True)


@pytest.mark.parametrize(
    "spelled", ["sem skipna", "sem ddof", "skew bias", "kurtosis fisher", "kurtosis keepdims"]
)
def test_a_bad_argument_is_named(spelled):
    name, argument = spelled.split()
    with pytest.raises(TypeError, match=argument):
        getattr(clreduce, name)(X, **{argument: "no"})


def test_describe_where():
    for a in (X, X.astype("u1"), X.tolist()):
        chosen = clreduce.describe(a, 1, where=LABELS == 0, ddof=1)
        for ours, expected in zip(
            chosen, clreduce.describe(np.array(a)[:, ::2], 1, ddof=1), strict=True
        ):
            assert_same(ours, expected)


def test_describe_of_a_slice_that_where_empties():
    first_row = np.indices(X.shape)[0] == 0
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        summary = clreduce.describe(X, 1, where=first_row)
    np.testing.assert_equal([each[1] for each in summary], [0, 0, *[np.nan] * 5])
    integers = X.astype(int)
    for where in (first_row, [[True], [False]]):
        with pytest.raises(ValueError, match="int64 has no NaN"):
            clreduce.describe(integers, 1, where=where)
    assert clreduce.describe(np.ma.array(integers), 1, where=first_row).max.tolist() == [8, None]
    assert clreduce.describe(integers, by=~first_row, where=first_row).max.tolist() == [8, None]


def test_average_where():
    even = LABELS == 0
    for weights, own in [(None, None), (COUNTS, COUNTS[even])]:
        expected = np.average(X[:, even], 1, own, returned=True)
        assert_same(clreduce.average(X, 1, weights, where=even), expected[0])
        assert_same(np.array(clreduce.average(X, 1, weights, True, where=even)), np.array(expected))
    with pytest.raises(ZeroDivisionError):
        clreduce.average(X, 1, COUNTS, where=COUNTS == 0)
    with pytest.warns(RuntimeWarning, match="Mean of empty slice"):
        np.testing.assert_equal(clreduce.average(X, returned=True, where=False), (np.nan, 0))
    with pytest.raises(ValueError, match="where"):
        clreduce.average(X, 1, COUNTS, where=[True] * 5)
