"""`.exact` has the labels, dtypes and gaps of pandas' own methods, and the oracle's numbers."""

import warnings
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pytest

import clreduce.pandas  # noqa: F401

STATISTICS = ["sum", "mean", "var", "std", "min", "max", "count"]
PLAIN = ["f8", "f4", "i1", "u8", "bool"]
NULLABLE = ["Float64", "Int16", "boolean", "double[pyarrow]", "int32[pyarrow]"]
ROWS = 24


@pytest.fixture(autouse=True)
def _pandas_alone():
    with pd.option_context("compute.use_bottleneck", False):
        yield


def table():
    """Its rows are out of order, some days have none, and station "c" has only gaps."""
    rng = np.random.default_rng(0)
    hours = rng.permutation(np.r_[0:60:5, 130:190:5])
    time = pd.DatetimeIndex(pd.Timestamp("2001-01-01") + pd.to_timedelta(hours, "h"), name="time")
    station = np.resize(np.array(["b", "a", "b", None, "c", "a"], object), ROWS)
    frame = pd.DataFrame({"station": station, "floor": rng.integers(0, 3, ROWS)}, time)
    frame["kind"] = pd.Categorical(station, ["z", "c", "b", "a"])
    for dtype in PLAIN + NULLABLE:
        values = rng.integers(0, 2 if "bool" in dtype else 100, ROWS)
        column = pd.Series(values, time).astype(dtype)
        if dtype in NULLABLE or dtype[0] == "f":
            column = column.mask((rng.random(ROWS) < 0.1) | (station == "c"))
        frame[dtype] = column
    frame.attrs["source"] = "gauges"
    frame.columns.name = "field"
    return frame


TABLE = table()
NUMBERS = TABLE[PLAIN + NULLABLE]


def compare(call, obj, theirs=None):
    """`call` is made on the accessor, where it may not warn, and on the object itself."""
    before = obj.copy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = (theirs or call)(obj)
        warnings.simplefilter("error", RuntimeWarning)
        ours = call(obj.exact)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, expected)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(ours, expected)
    elif pd.isna(expected):
        assert pd.isna(ours) and (ours is pd.NA) == (expected is pd.NA)
    else:
        assert ours == pytest.approx(expected)
    assert obj.equals(before)


@pytest.mark.parametrize("name", STATISTICS)
def test_plain(name):
    for _, column in NUMBERS.items():
        for part in (column, column[TABLE.station == "c"], column[:1], column[:0]):
            compare(lambda x: getattr(x, name)(), part)
    for labels in (["f4"], ["f8", "f4", "i1"], ["i1", "floor"], ["Float64", "Int16"]):
        for axis in (0, "columns"):
            compare(lambda x, axis=axis: getattr(x, name)(axis=axis), TABLE[labels])
    compare(lambda x: getattr(x, name)(numeric_only=True), TABLE[["station", "f8", "floor"]])


@pytest.mark.parametrize("dtype", PLAIN)
def test_scalars_have_pandas_dtype(dtype):
    for name in STATISTICS:
        ours, theirs = (getattr(x, name)() for x in (TABLE[dtype].exact, TABLE[dtype]))
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype


@pytest.mark.parametrize("name", STATISTICS)
def test_grouped_dtypes(name):
    compare(lambda x: getattr(x.groupby("station"), name)(), TABLE[["station", *NUMBERS]])
    compare(lambda x: getattr(x.resample("1D"), name)(), TABLE[["f4", "i1", "Int16", "Float64"]])


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("dropna", [True, False])
def test_keys(sort, dropna):
    keys = ["station", "kind", ["floor", "station"], ["kind", "floor"], TABLE.kind.array]
    for by in [*keys, TABLE.floor[::-1], lambda time: time.day]:
        for observed in (True, False):
            options = {"by": by, "sort": sort, "dropna": dropna, "observed": observed}
            compare(lambda x, o=options: x.groupby(**o)[["f8", "i1"]].max(), TABLE)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.groupby("station").f8.mean(),
        lambda x: x.groupby("station", as_index=False)["f8"].sum(min_count=8),
        lambda x: x.groupby(["station", "floor"], as_index=False)[["f8", "u8"]].var(ddof=2),
        lambda x: x.groupby("floor").mean(numeric_only=True),
        lambda x: x.groupby("floor").count(),
        lambda x: x.groupby("floor")[["floor", "i1"]].min(min_count=8),
        lambda x: x.groupby(level="time").f4.sum(),
        lambda x: x.groupby(pd.Grouper(freq="2D")).f8.sum(),
        lambda x: x.groupby([pd.Grouper(freq="2D"), "floor"]).f8.sum(),
        lambda x: x.resample("30h", closed="right", label="right")["Int16"].sum(min_count=1),
        lambda x: x.rolling(3)[["f8", "bool"]].mean(),
        lambda x: x.rolling(3, center=True).std(ddof=0, numeric_only=True),
        lambda x: x.count(),
    ],
)
def test_selections_and_options(call):
    compare(call, TABLE)


@pytest.mark.parametrize("dtype", ["f8", "i1", "Int16"])
def test_options_of_a_series(dtype):
    for call in (
        lambda x: x.sum(min_count=ROWS + 1),
        lambda x: x.mean(skipna=False),
        lambda x: x.std(ddof=0),
        lambda x: x.groupby(TABLE.floor).std(),
        lambda x: x.resample("1D").mean(),
    ):
        compare(call, TABLE[dtype])


def test_frames_of_other_shapes():
    compare(lambda x: x.var(ddof=ROWS), TABLE[["f8", "i1"]])
    compare(lambda x: x.mean(axis=None), TABLE[["f8", "i1"]])
    compare(lambda x: x.sum(min_count=ROWS + 1), TABLE[["i1", "floor"]])
    compare(lambda x: x.groupby("floor").sum(), TABLE[["floor", "f8", "f8"]])
    compare(lambda x: x.groupby("floor").sum(), TABLE[["floor", "f8"]][:0])
    compare(lambda x: x.rolling(2).sum(), TABLE[["floor", "f8"]][:0])
    dated = TABLE[["floor", "f8"]].reset_index()
    dated.loc[3, "time"] = pd.NaT
    compare(lambda x: x.resample("1D", on="time").sum(), dated)
    compare(lambda x: x.groupby(pd.Grouper(key="time", freq="1D")).sum(), dated)
    compare(lambda x: x.groupby("floor").max(), dated)
    compare(lambda x: x.max(), dated)


@pytest.mark.parametrize("name", STATISTICS)
def test_rolling(name):
    frame = NUMBERS.assign(spike=np.where(np.arange(ROWS) == 7, np.inf, 1.0))
    for window in [(4, None, True), (3, 2, False), (1, 0, False), (31, 3, True), (99, 99, False)]:
        compare(lambda x, w=window: getattr(x.rolling(*w), name)(), frame)
    compare(lambda x: getattr(x.rolling(3), name)(), TABLE.f4)


@pytest.mark.parametrize("skipna", [True, False])
def test_cumsum(skipna):
    compare(lambda x: x.cumsum(skipna=skipna), TABLE[[*PLAIN, "Float64", "Int16", "boolean"]])
    compare(lambda x: x.cumsum(skipna=skipna), TABLE["double[pyarrow]"])
    compare(lambda x: x.cumsum(axis=1, skipna=skipna), TABLE[["f8", "f4", "i1"]])


@pytest.mark.parametrize("dtype", ["f4", "i1", "Int16"])
def test_pairs(dtype):
    other = TABLE.f8[:2:-1]
    for call in (
        lambda x: x.corr(other),
        lambda x: x.corr(other, min_periods=ROWS),
        lambda x: x.corr(other[:0]),
        lambda x: x.cov(other),
        lambda x: x.cov(other, ddof=0),
    ):
        compare(call, TABLE[dtype])
    compare(lambda x: x.corr(other), TABLE[[dtype, "u8"]], lambda x: x.corrwith(other))


def test_results_keep_attrs():
    frame = TABLE[["floor", "f8"]]
    for result in (frame.exact.sum(), frame.exact.groupby("floor").sum(), frame.exact.cumsum()):
        assert result.attrs == TABLE.attrs


def test_the_numbers_are_exact():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(ROWS, 2)) * 10.0 ** rng.integers(0, 9, (ROWS, 2))
    frame = pd.DataFrame(values, pd.date_range("2001-01-01", periods=ROWS, freq="3h"))
    for name in ("sum", "mean", "var", "std"):
        options = {"ddof": 1} if name in ("var", "std") else {}
        whole, day = (oracle.reduce(name, part, 0, **options) for part in (values, values[:8]))
        for exact in (frame.exact, frame.astype("Float64").exact):
            assert (getattr(exact, name)() == whole).all()
            assert (getattr(exact.groupby(frame.index.day), name)().iloc[0] == day).all()
            assert (getattr(exact.resample("1D"), name)().iloc[0] == day).all()
            assert (getattr(exact.rolling(8), name)().iloc[7] == day).all()
    assert (frame.exact.cumsum().iloc[-1] == oracle.reduce("sum", values, 0)).all()
    p, q = ([Fraction(value) for value in column] for column in values.T)
    centred = sum(u * v for u, v in zip(p, q, strict=True)) - sum(p) * sum(q) / ROWS
    assert frame[0].exact.cov(frame[1]) == float(centred / (ROWS - 1))


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda x: x.exact.rolling(3, win_type="triang"), TypeError, "win_type"),
        (lambda x: x.sort_index().exact.rolling("2D"), NotImplementedError, "window"),
        (lambda x: x.exact.rolling(2, 3), ValueError, "min_periods"),
        (lambda x: x.exact.groupby(level=0).mean(engine="numba"), TypeError, "engine"),
        (lambda x: x.exact.groupby(level=0, axis=0), TypeError, "axis"),
        (lambda x: x.exact.groupby(level=0).median(), AttributeError, "median"),
        (lambda x: x.exact.corr(x, "spearman"), NotImplementedError, "method"),
        (lambda x: x.exact.cov([1.0]), TypeError, "other"),
        (lambda x: x.exact.sum(axis=1), ValueError, "axis"),
        (lambda x: x.astype(object).exact.sum(), TypeError, "'f8' has dtype object"),
        (lambda x: x.astype("Sparse[float]").exact.sum(), TypeError, "Sparse"),
    ],
)
def test_what_is_not_supported_names_itself(call, error, named):
    with pytest.raises(error, match=named):
        call(TABLE.f8)
