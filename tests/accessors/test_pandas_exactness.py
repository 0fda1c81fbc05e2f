"""pandas' `.exact` gives the exact value, rounded once, or else it raises."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas_objects import OwnFrame, OwnSeries, exactly

import clreduce.pandas  # noqa: F401

ROUNDED = ["sum", "mean", "var", "std"]
DAYS = pd.date_range("2001-01-01", periods=4, freq="h")
DECIMALS = [Decimal(text) for text in ("1e16", "1", "-1e16", "1")]


def exact_value(name, elements):
    """As a fraction; for "std", the variance."""
    terms = [Fraction(x) for x in elements]
    mean = sum(terms) / len(terms)
    if name in ("sum", "mean"):
        return sum(terms) if name == "sum" else mean
    return sum((x - mean) ** 2 for x in terms) / (len(terms) - 1)


def assert_rounded_once(result, name, elements):
    """`result` is a series of one element."""
    dtype = np.dtype(getattr(result.dtype, "numpy_dtype", result.dtype))
    exact = exact_value(name, elements)
    if dtype.kind != "i":
        exact = oracle.rounded(exact, float if dtype.kind == "O" else dtype, root=name == "std")
    assert result.tolist() == [exact]


def numbers_of(dtype):
    if "int" in dtype.lower():
        return st.integers(-(2**60), 2**60) | st.integers(2**60 - 999, 2**60)
    width = {"float16": 16, "float32": 32, "Float32": 32, "float[pyarrow]": 32}.get(dtype, 64)
    greatest = 64.0 if width == 16 else 2.0**50
    return st.floats(-greatest, greatest, width=width)


DTYPES = ["float64", "float32", "float16", "int64", "Float64", "Float32", "Int64"]
DTYPES += ["double[pyarrow]", "float[pyarrow]", "int64[pyarrow]"]


@settings(max_examples=100)
@given(st.sampled_from(DTYPES), st.sampled_from(ROUNDED), st.data())
def test_every_entry_point_rounds_once(dtype, name, data):
    elements = data.draw(exactly(4, numbers_of(dtype)))
    series = pd.Series(elements, DAYS, dtype, name="v")
    across = pd.DataFrame({at: series.array[at : at + 1] for at in range(4)})
    beside_doubles = series.to_frame().assign(w=0.5)
    results = [
        getattr(series.to_frame().exact, name)(),
        getattr(beside_doubles.exact, name)()[:1],
        getattr(across.exact, name)(axis=1),
        getattr(series.exact.groupby(np.zeros(4)), name)(),
        getattr(series.exact.resample("D"), name)(),
        getattr(series.exact.rolling(4), name)()[3:],
    ]
    for result in results:
        assert_rounded_once(result, name, elements)
    for scalar in (getattr(series.exact, name)(), getattr(across.exact, name)(axis=None)):
        assert scalar == results[0].iloc[0]
    assert_rounded_once(series.exact.cumsum()[3:], "sum", elements)
    assert_rounded_once(across.exact.cumsum(axis=1)[3], "sum", elements)


@settings(max_examples=100)
@given(st.lists(st.sampled_from(DTYPES), min_size=2, max_size=3), st.data())
def test_a_row_of_several_dtypes_rounds_once_or_raises(dtypes, data):
    row = [data.draw(numbers_of(dtype)) for dtype in dtypes]
    frame = pd.DataFrame(dict(enumerate(map(pd.Series, [[x] for x in row], [[0]] * 3, dtypes))))
    has_floats = any(isinstance(x, float) for x in row)
    for name in ROUNDED:
        if has_floats and any(float(x) != x for x in row):
            with pytest.raises(OverflowError):
                getattr(frame.exact, name)(axis=1)
        elif has_floats or name != "sum":
            assert_rounded_once(getattr(frame.exact, name)(axis=1), name, row)
        else:
            assert frame.exact.sum(axis=1).tolist() == [sum(row)]


REFUSED = {
    "decimals": pd.Series(DECIMALS),
    "Arrow decimals": pd.Series(DECIMALS, dtype=pd.ArrowDtype(pa.decimal128(20, 0))),
    "fractions": pd.Series([Fraction(1, 3)] * 4),
    "a decimal among floats": pd.Series([1e16, Decimal(1), -1e16, 1.0]),
    "categories of decimals": pd.Series(DECIMALS, dtype="category"),
    "long doubles": pd.Series(np.ones(4, np.longdouble)),
    "intervals": pd.Series(pd.interval_range(0.0, 4.0)),
    "arrays": pd.Series([np.ones(2)] * 4),
}
# Windows and pairs read these, since that rounds nothing.
BOXED_REALS = {
    "a bool among floats": pd.Series([1e16, 1.0, -1e16, True]),
    "NaT among floats": pd.Series([1e16, 1.0, -1e16, pd.NaT]),
    "categories": pd.Series([1e16, 1.0, -1e16, None], dtype="category"),
    "sparse": pd.Series([1e16, 1.0, -1e16, None], dtype="Sparse[float]"),
}


def statistics_of(frame, name, across=True):
    """Every call of that name, but for the windows."""
    yield lambda: getattr(frame.v.exact, name)()
    for axis in (0, 1, None) if across else (0,):
        yield lambda axis=axis: getattr(frame.exact, name)(axis=axis)
    if name != "cumsum":
        yield getattr(frame.exact.groupby(np.zeros(4)), name)
        yield getattr(frame.exact.resample("D").v, name)


def windows_and_pairs_of(frame):
    for name in [*ROUNDED, "min", "max"]:
        yield getattr(frame.exact.rolling(2), name)
    for name in ("cov", "corr"):
        yield lambda name=name: getattr(frame.exact, name)(frame.w)
        yield lambda name=name: getattr(frame.w.exact, name)(frame.v)


def beside_floats(column):
    return pd.DataFrame({"w": np.arange(4.0), "v": column}).set_axis(DAYS)


def assert_refused(calls):
    for call in calls:
        with pytest.raises(TypeError, match=r"'v' has dtype .* astype\(float\)"):
            call()


@pytest.mark.parametrize("kind", [*REFUSED, *BOXED_REALS])
def test_what_pandas_would_round_is_refused(kind):
    frame = beside_floats((REFUSED | BOXED_REALS)[kind])
    for name in [*ROUNDED, "cumsum"]:
        assert_refused(statistics_of(frame, name, across=kind not in ("categories", "sparse")))
    if kind in REFUSED:
        assert_refused(windows_and_pairs_of(frame))
    assert frame.exact.count().equals(frame.astype(object).count())


@pytest.mark.parametrize("kind", BOXED_REALS)
def test_windows_and_pairs_read_boxed_reals(kind):
    series = BOXED_REALS[kind]
    assert series.exact.rolling(3).sum()[2] == 1
    assert series[:3].exact.cov(pd.Series([0, 3, 0])) == 1


def test_windows_read_objects_of_several_types():
    series = pd.Series([np.float16(0.5), np.int8(2), None], dtype=object)
    assert series.exact.rolling(3, 1).sum()[2] == 2.5


@pytest.mark.parametrize("dtype", ["category", "Sparse[float]"])
def test_rows_read_encoded_columns(dtype):
    frame = pd.DataFrame({"a": [1e16], "b": pd.Series([1.0], dtype=dtype), "c": [-1e16]})
    assert frame.exact.sum(axis=1).tolist() == [1]
    assert frame.exact.sum(axis=None) == 1
    assert frame.exact.cumsum(axis=1).c.tolist() == [1]


@pytest.mark.parametrize("dtype", [object, "string", pd.ArrowDtype(pa.string())])
def test_text_is_joined_but_never_read_as_numbers(dtype):
    frame = beside_floats(pd.Series(["0.1", "2", "3", "4"], dtype=dtype))
    for name in ("mean", "var", "std"):
        assert_refused(statistics_of(frame, name))
    assert_refused(windows_and_pairs_of(frame))
    assert frame.v.exact.max() == "4"
    assert frame.v.astype(object).exact.sum() == "0.1234"


def test_objects_that_need_no_rounding():
    assert pd.Series(DECIMALS).exact.max() == Decimal("1e16")
    assert pd.Series([[1], [2]]).exact.groupby([0, 0]).sum().tolist() == [[1, 2]]
    assert pd.Series([datetime.timedelta(1)] * 2, dtype=object).exact.sum().days == 2
    assert pd.Series([None, None]).exact.sum() == 0
    assert pd.Series([True, False, True], dtype="Sparse[bool]").exact.sum() == 2
    for true in (True, np.True_):
        answers = pd.Series([true, true, None, False])
        assert answers.exact.sum() == 2
        assert answers.exact.mean() == 2 / 3
        assert answers.exact.var() == 1 / 3
        assert answers.to_frame().assign(w=0.5).exact.sum(axis=1).tolist() == [1.5, 1.5, 0.5, 0.5]


WITH_NAN = [
    pd.arrays.FloatingArray(np.array([1, np.nan, 3, 0]), np.arange(4) == 3),
    pd.arrays.ArrowExtensionArray(pa.array([1, np.nan, 3, None])),
]


@pytest.mark.parametrize("array", WITH_NAN, ids=["Float64", "Arrow"])
def test_nan_is_a_value_beside_nulls(array):
    series = pd.Series(array)
    frame = pd.DataFrame({"v": series, "w": [np.nan, 1, 1, 1]})
    grouped = series.exact.groupby([0, 0, 1, 2])
    assert series.exact.count() == 3
    assert grouped.count().tolist() == [2, 1, 0]
    assert frame.exact.count(axis=1).tolist() == [1, 2, 2, 1]
    for name in ROUNDED:
        assert np.isnan(getattr(series.exact, name)())
        assert np.isnan(getattr(frame.exact, name)()["v"])
        assert np.isnan(getattr(grouped, name)()[0])
    assert grouped.mean()[2] is pd.NA
    assert str(series.exact.cumsum().tolist()) == str(series.cumsum().tolist())
    np.testing.assert_equal(frame.exact.sum(axis=1).tolist(), [1, np.nan, 4, 1])
    assert str(series.exact.min()) == str(series.min())
    assert grouped.max().equals(series.groupby([0, 0, 1, 2]).max())


def test_long_integers_count_exactly():
    big = pd.Series(17 * 10**17 + np.arange(1000) * 1001)
    for series in (big, big.astype("Int64"), big.astype(object), big.astype("category")):
        assert series.exact.rolling(3).var()[2] == 1001**2
        assert series.exact.corr(pd.Series(np.arange(1000))) == 1
    assert pd.to_datetime(big).exact.corr(big) == 1
    gapped = pd.Series([2**60 + 1, None, -(2**60)], dtype="Int64")
    assert gapped.exact.rolling(3, 1).sum()[2] == 1
    assert gapped.exact.rolling(9).sum().isna().all()
    assert gapped.exact.cov(gapped * 0 + [1, 9, 1]) == 0


def test_nat_is_in_no_pair():
    assert pd.Series(pd.to_timedelta([1, None, 3])).exact.cov(pd.Series([0, 9, 1])) == 1


def test_long_integers_beside_floats():
    frame = pd.DataFrame({"id": [2**60 + 1, 2**60 + 3, 5, 7], "v": [0.5, np.nan, 1, 2]})
    for call in (
        lambda: frame.exact.sum(axis=1),
        lambda: frame.exact.cumsum(axis=1),
        lambda: pd.Series([2**60 + 1, 0.5], dtype=object).exact.rolling(2).sum(),
    ):
        with pytest.raises(OverflowError):
            call()
    ids = frame.id[:2]
    assert ids.exact.corr(pd.Series([0.5, 0.25])) == -1
    assert ids.exact.cov(ids.astype("u8")) == 2
    assert pd.to_datetime(ids).exact.cov(pd.Series([0.5, 1])) == 0.5
    assert frame.id[1:].exact.cov(frame.v) == 1  # The long integer is in no pair.
    for name in ("count", "min", "max"):
        assert getattr(frame.exact, name)(axis=1).equals(getattr(frame, name)(axis=1))


def test_running_sums_across_nullable_integers():
    frame = pd.DataFrame({"a": pd.array([2**60 + 1, None], "Int64"), "b": [2, 2]})
    sums = frame.exact.cumsum(axis=1)
    assert sums.b.tolist() == [2**60 + 3, 2]
    assert sums.dtypes.equals(frame.cumsum(axis=1).dtypes)


def test_a_grouped_deviation_of_complex_numbers():
    assert pd.Series([1j, -1j]).exact.groupby([0, 0]).std(ddof=0).tolist() == [1]


def test_complex_numbers_in_rows_of_objects():
    frame = pd.DataFrame({"z": [3j], "b": pd.array([True])})
    assert frame.exact.mean(axis=None) == 0.5 + 1.5j
    assert frame.exact.var(axis=None) == 5


FLAT = pd.DataFrame({"k": [0, 0, 1], "v": [1.5, 2, 4]})
LEVELS = pd.DataFrame({("k", ""): [7, 7], ("v", "a"): [1.0, 2]})
DATED = pd.DataFrame({"t": DAYS, "u": DAYS[::-1], "v": 1.0})
WORDS = pd.DataFrame([["x", "y"]], columns=["a", "a"])


@pytest.mark.filterwarnings("ignore:dropping on a non-lexsorted")
@pytest.mark.parametrize(
    ("obj", "call"),
    [
        (LEVELS, lambda x: x.groupby("k").sum()),
        (FLAT, lambda x: x.groupby(FLAT.k > 0, as_index=False).sum()),
        (FLAT, lambda x: x.groupby("k", as_index=False).k.count()),
        (WORDS, lambda x: x.groupby([0]).min()),
        (DATED[:0], lambda x: x.resample("D", on="t").v.sum()),
        (DATED[["t", "u"]], lambda x: x.max(axis=1)),
        (DATED[["t", "u"]], lambda x: x.min(axis=None)),
        (DATED[["t", "u"]] - DAYS[0], lambda x: x.sum(axis=1)),
        (WORDS.astype(object), lambda x: x.sum(axis=1)),
        (FLAT, lambda x: x.rolling(2, center=None).sum()),
        (FLAT.v.shift(), lambda x: x.cumsum(skipna=None)),
        (OwnFrame(FLAT), lambda x: x.groupby("k").sum()),
        (OwnSeries(FLAT.v), lambda x: x.groupby(FLAT.k).sum()),
    ],
)
def test_what_pandas_answers(obj, call):
    ours, theirs = call(obj.exact), call(obj)
    assert type(ours) is type(theirs)
    assert ours.equals(theirs) if np.ndim(ours) else ours == theirs


def test_the_other_byte_order():
    frame = FLAT.assign(v=FLAT.v.astype(">f4"))
    expected = FLAT.astype({"v": "f4"}).groupby("k").sum()
    pd.testing.assert_frame_equal(frame.exact.groupby("k").sum(), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum(skipna=None),
        lambda x: x.var(skipna=1),
        lambda x: x.sum(min_count="1"),
        lambda x: x.std(ddof="1"),
        lambda x: x.mean(axis=2),
        lambda x: x.cumsum(axis=""),
        lambda x: x.cumsum(skipna=0),
        lambda x: x.groupby("absent"),
        lambda x: x.groupby(),
        lambda x: x.groupby(FLAT.k)["absent"],
        lambda x: x.groupby(FLAT.k).mean(numeric_only="yes"),
        lambda x: x.resample("D"),
        lambda x: x.rolling(2, center=1),
        lambda x: x.rolling(-1),
    ],
)
@pytest.mark.parametrize("obj", [FLAT, FLAT.v.shift()], ids=["frame", "series"])
def test_bad_arguments_raise_what_pandas_does(obj, call):
    try:
        call(obj)
    except Exception as error:
        builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        with pytest.raises(builtin):
            call(obj.exact)
    else:
        call(obj.exact)


def test_a_key_in_the_other_byte_order():
    table = pd.DataFrame({"k": np.array([1, 0, 1], ">i4"), "v": np.array([1, 2, 4], ">f4")})
    expected = table.astype({"k": "i4", "v": "f4"}).groupby("k").sum()
    pd.testing.assert_frame_equal(table.exact.groupby("k").sum(), expected)
