"""What `by`, `on`, `closed`, `weights` and a second array mean for scans, and how they fail."""

import datetime
import itertools
from fractions import Fraction

import numpy as np
import pytest
from oracle import assert_same

import clreduce

CLOSED = ["right", "left", "both", "neither"]
POWERS = 2.0 ** np.arange(12)  # A sum of these shows which of them it holds.
TICKS = np.array([0, 0, 1, 3, 3, 3, 4, 6, 7, 15, 16, 16])
SECONDS = TICKS.astype("M8[s]")
LABELS = np.array([2, 0, 2, -1, 0, 0, 2, 5, 0, 2, -3, 0])
X, Y = np.random.default_rng(0).normal(size=(2, 12))
W = np.arange(12) % 4 + 1


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("closed", CLOSED)
def test_windows_hold_what_pandas_gives_them(closed, center, pd):
    keywords = {"closed": closed, "center": center}
    for window, least in itertools.product([1, 2, 3, 4, 11, 12], [None, 1]):
        expected = pd.Series(POWERS).rolling(window, least, **keywords).sum()
        assert_same(clreduce.move_sum(POWERS, window, least, **keywords), expected.to_numpy())
    for unit, length, least in itertools.product(["s", "ns"], [1, 2, 3, 6, 40], [None, 3]):
        on, window = TICKS.astype(f"M8[{unit}]"), f"{length}{unit}"
        rolling = pd.Series(POWERS, on.astype("M8[ns]")).rolling(window, least, **keywords)
        expected = rolling.sum().to_numpy()
        assert_same(clreduce.move_sum(POWERS, window, least, on=on, **keywords), expected)
        for numbers in TICKS.astype("u1"), TICKS - 9, TICKS.astype(">f4"):
            assert_same(clreduce.move_sum(POWERS, length, least, on=numbers, **keywords), expected)


@pytest.mark.parametrize(
    "window",
    [
        "3s",
        "3000 ms",
        "0.05min",
        "2001ms",
        np.timedelta64(3, "s"),
        np.timedelta64(6, "500ms"),
        np.timedelta64(2 * 10**18 + 1, "as"),
        np.array(3, "m8[s]"),
        datetime.timedelta(seconds=2, microseconds=1),
    ],
    ids=repr,
)
def test_a_duration_counts_exactly_in_any_unit(window):
    expected = clreduce.move_sum(POWERS, 3, on=TICKS)
    for on in SECONDS, SECONDS.astype(">M8[ns]"), TICKS.astype("m8[s]"), SECONDS.astype("M8[10ms]"):
        assert_same(clreduce.move_sum(POWERS, window, on=on), expected)


def test_durations_of_pandas_keep_their_nanoseconds(pd):
    result = clreduce.move_sum(POWERS, pd.Timedelta(2 * 10**9 + 1), on=SECONDS)
    assert_same(result, clreduce.move_sum(POWERS, 3, on=TICKS))
    with pytest.raises(ValueError, match="positive"):
        clreduce.move_sum(POWERS, pd.NaT, on=SECONDS)


def test_offsets_of_pandas_need_a_fixed_length(pd):
    result = clreduce.move_sum(POWERS, pd.offsets.Milli(3000), on=SECONDS)
    assert_same(result, clreduce.move_sum(POWERS, 3, on=TICKS))
    with pytest.raises(ValueError, match="non-fixed"):
        clreduce.move_sum(POWERS, pd.offsets.MonthEnd(), on=SECONDS)


def test_other_lengths():
    def sums(window, on, **keywords):
        return clreduce.move_sum(POWERS[: len(on)], window, on=on, **keywords).tolist()

    assert sums(np.timedelta64(1, "Y"), np.array([0, 11, 12], "M8[M]")) == [1, 3, 6]
    for window in 2.5, Fraction(7, 3), np.float32(2.5), np.int8(3):
        assert sums(window, [0, 2, 3]) == [1, 3, 6]
    assert sums(0.5, [0, 0, 1]) == [1, 3, 4]
    ends = np.array([-(2**63), 2**63 - 1])
    assert [sums(window, ends)[1] for window in (2**64 - 1, 2**64, 1e300)] == [2, 3, 3]
    assert sums(datetime.timedelta.max, np.array([0, 2**62], "M8[as]")) == [1, 3]
    assert sums(1, [1e-30, 1.0]) == [1, 3]  # Their difference rounds to 1.
    assert np.isnan(sums(5, [0, 1], min_count=10**30)).all()
    assert sums(5, np.zeros(0)) == []


# For each function: its plain call, and the arguments that both take.
PLAIN = [
    ("sum", clreduce.sum, {"weights": W}),
    ("mean", clreduce.mean, {"weights": W}),
    ("var", clreduce.var, {"weights": W, "ddof": 1}),
    ("std", clreduce.std, {"weights": W}),
    ("min", clreduce.min, {}),
    ("max", clreduce.max, {}),
    ("median", clreduce.median, {}),
    ("quantile", clreduce.quantile, {"q": 0.29}),
    ("cov", clreduce.covariance, {"y": Y}),
    ("cov", clreduce.covariance, {"y": W, "ddof": 0}),
    ("corr", clreduce.correlation, {"y": Y}),
    ("sem", clreduce.sem, {}),
    ("sem", clreduce.sem, {"ddof": 0}),
    ("skew", clreduce.skew, {}),
    ("skew", clreduce.skew, {"bias": False}),
    ("kurtosis", clreduce.kurtosis, {}),
    ("kurtosis", clreduce.kurtosis, {"fisher": False, "bias": False}),
]


@pytest.mark.parametrize(("name", "plain", "own"), PLAIN)
def test_every_function_takes_every_keyword(name, plain, own):
    move, rows = getattr(clreduce, f"move_{name}"), [1, 4, 5, 8]
    expected = plain(X[rows], **{key: x[rows] if np.ndim(x) else x for key, x in own.items()})
    assert_same(move(X, window=4, by=LABELS, **own)[8], expected)
    assert_same(move(list(X), window=4, by=LABELS, center=True, **own)[5], expected)
    out = np.zeros(12)
    assert move(X, window=16, by=LABELS, on=TICKS, closed="left", out=out, **own) is out
    assert_same(out[11], expected)
    assert np.isnan(out[LABELS < 0]).all()


def test_labels_in_every_form():
    expected = [1, 2, 5, 0, 18, 50, 69, 128, 306, 581, 0, 2354]
    huge = np.ma.array(LABELS.astype("u8") + 2**63, mask=LABELS < 0)
    for by in LABELS, list(LABELS), LABELS.astype(">i2"), clreduce.Groups(LABELS, 9), huge:
        assert clreduce.cumsum(POWERS.astype(int), by=by).tolist() == expected
    offsets = clreduce.Groups.from_offsets([1, 3, 3, 5])
    assert clreduce.cumulative_sum(range(6), by=offsets).tolist() == [0, 1, 3, 3, 7, 0]
    assert clreduce.nancumsum([1, np.nan, 2], by=[True, True, False]).tolist() == [1, 1, 2]
    assert clreduce.cumsum([], by=[]).shape == (0,)


def test_labels_of_a_flattened_array():
    a, labels = np.asfortranarray(X.reshape(3, 4)), LABELS.reshape(3, 4)
    expected = clreduce.cumsum(X, by=LABELS)
    for by in labels, LABELS, clreduce.Groups(labels):
        assert_same(clreduce.cumsum(a, by=by), expected)
    result = clreduce.cumsum(np.ma.masked_less(a, 0), by=labels)
    assert_same(result.mask, X < 0)
    assert_same(result.data, clreduce.cumsum(X.clip(0), by=LABELS))
    assert clreduce.cumsum(3, by=0).tolist() == [3]


def test_weights_and_pairs_broadcast():
    a = np.stack([X, Y], 1)
    for column, x in enumerate([X, Y]):
        means = clreduce.move_mean(a, 3, axis=0, weights=W)
        assert_same(means[:, column], clreduce.move_mean(x, 3, weights=W))
        assert_same(clreduce.move_cov(W, a.T, 3)[column], clreduce.move_cov(W, x, 3))
    assert_same(clreduce.move_sum(X, 3, weights=2), clreduce.move_sum(2 * X, 3))
    with pytest.raises(ValueError, match="more than one way"):
        clreduce.move_sum(np.eye(12), 3, axis=0, weights=W)
    with pytest.raises(ValueError, match="a column against a row"):
        clreduce.move_cov(X[:, None], Y, 3)


@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f4", "f8"), ("f2", "i1"), ("i8", "?")])
def test_the_dtype_is_that_of_the_plain_call(dtypes):
    a, b = (W.astype(dtype) for dtype in dtypes)
    for x in a, np.ma.array(a):
        assert clreduce.move_sum(x, 3, weights=b).dtype == clreduce.mean(a, weights=b).dtype
        assert clreduce.move_corr(x, b, 3).dtype == clreduce.correlation(a, b).dtype


def test_out_may_be_any_argument():
    for name in "weights", "on":
        both = TICKS + 1.0
        expected = clreduce.move_mean(X, 3, **{name: both})
        assert_same(clreduce.move_mean(X, 3, **{name: both}, out=both), expected)
    both = LABELS.copy()
    assert_same(clreduce.cumsum(W, by=both, out=both), clreduce.cumsum(W, by=LABELS))


DAYS, MONTHS = np.arange(3).astype("M8[D]"), np.arange(3).astype("M8[M]")


@pytest.mark.parametrize(
    ("window", "keywords", "error", "message"),
    [
        ("5min", {}, TypeError, "needs coordinates"),
        (2, {"closed": "open"}, ValueError, "closed must be"),
        (2, {"closed": "both", "min_count": 3}, ValueError, "min_count must be from 1 to 2"),
        (2, {"by": np.zeros(2, int)}, ValueError, r"by has shape \(2,\), but .* \(3,\)"),
        (2, {"by": np.zeros((2, 3), int)}, ValueError, "by has shape"),
        (2, {"by": np.zeros(3)}, TypeError, "by must hold integers"),
        (2, {"by": clreduce.Groups.from_offsets([0, 4])}, ValueError, "offsets up to 4"),
        (2, {"weights": np.ones(4)}, ValueError, "weights has shape"),
        (2, {"weights": np.ones((2, 3), complex)}, TypeError, "weights must be real"),
        (2, {"on": [0, 1]}, ValueError, "on has shape"),
        (2, {"on": [True] * 3}, TypeError, "on must hold"),
        (2, {"on": list("abc")}, TypeError, "on must hold"),
        (2, {"on": [0, 2, 1]}, ValueError, r"on\[2\] is less than on\[1\]"),
        (2, {"on": [1, 0, 0], "by": [0, 1, 0]}, ValueError, r"on\[2\] is less than on\[0\]"),
        (2, {"on": [0, np.nan, 1]}, ValueError, r"on\[1\]"),
        (2, {"on": [0, 1, None]}, ValueError, r"on\[2\] is missing"),
        (2, {"on": np.ma.masked_equal([0, 1, 2], 1)}, ValueError, r"on\[1\] is missing"),
        ("1D", {"on": np.array([0, "NaT", 1], "m8[D]")}, ValueError, r"on\[1\]"),
        (2, {"on": range(3), "min_count": 0}, ValueError, "min_count must be at least 1"),
        (2, {"on": range(3), "min_count": 1.0}, TypeError, "min_count must be an integer"),
        *[(x, {"on": range(3)}, ValueError, "positive") for x in (0, -1.5, np.nan, np.inf)],
        *[(x, {"on": range(3)}, TypeError, "a number") for x in ("2s", DAYS[1] - DAYS[0], 1j)],
        *[(x, {"on": np.ones(3)}, ValueError, "exactly") for x in (Fraction(1, 3), 10**400)],
        *[(x, {"on": DAYS}, TypeError, "a duration") for x in (2, DAYS[1], None)],
        *[(x, {"on": DAYS}, ValueError, "'5min'") for x in ("2M", "-1D", "")],
        *[(np.timedelta64(x, "D"), {"on": DAYS}, ValueError, "positive") for x in (0, -1, "NaT")],
        (np.timedelta64(1, "M"), {"on": DAYS}, TypeError, "no fixed length"),
        ("30D", {"on": MONTHS}, TypeError, "no fixed length"),
    ],
)
def test_a_bad_argument_leaves_out_untouched(window, keywords, error, message):
    out = np.full((2, 3), 7.0)
    with pytest.raises(error, match=message):
        clreduce.move_mean(np.ones((2, 3)), window, **keywords, out=out)
    assert (out == 7).all()


def test_other_refusals():
    with pytest.raises(ValueError, match="include_initial=True does not go with by="):
        clreduce.cumulative_sum(X, by=LABELS, include_initial=True)
    with pytest.raises(ValueError, match=r"needs \(3, 4\) or \(12,\)"):
        clreduce.cumsum(X.reshape(3, 4), by=np.zeros(4, int))
    with pytest.raises(TypeError, match="move_kurtosis takes real elements"):
        clreduce.move_kurtosis(X * 1j, 4, bias=False)
    with pytest.raises(TypeError, match="y must be real"):
        clreduce.move_cov(X, Y * 1j, 4)
    with pytest.raises(ValueError, match="do not broadcast"):
        clreduce.move_corr(X, Y[1:], 4)
    for call in clreduce.move_sem, clreduce.move_skew:
        with pytest.raises(TypeError, match="datetime64"):
            call(SECONDS, 4)


def test_plain_arrays_need_none_of_pythons_checks(monkeypatch):
    monkeypatch.delattr("clreduce._call.request.Request.of")
    clreduce.cumsum(X, by=LABELS)
    clreduce.move_std(X, 3, by=clreduce.Groups(LABELS), weights=W)
    clreduce.move_corr(X, Y, 3)
