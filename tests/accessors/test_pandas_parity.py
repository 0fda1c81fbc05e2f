"""On random series and frames, `.exact` has the labels, types and gaps of pandas' own methods."""

import functools
import warnings

import numpy as np
import pandas as pd
import pandas_objects as some
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas_objects import IS_PANDAS_2

import clreduce.pandas  # noqa: F401

STATISTICS = ["sum", "mean", "var", "std", "min", "max", "count"]
UNROUNDED = ("min", "max", "count")
# pandas adds float16 in its own precision. Other tests check the bits.
TOLERANCE = {"rtol": 2e-3, "atol": 1e-6}


@pytest.fixture(autouse=True)
def _pandas_alone():
    with pd.option_context("compute.use_bottleneck", False):
        yield


def columns_of(obj):
    return [obj] if obj.ndim == 1 else [column for _, column in obj.items()]


def each_column(function, obj):
    if obj.ndim == 1:
        return function(obj)
    result = obj.copy()
    for at, column in enumerate(columns_of(obj)):
        result.isetitem(at, function(column))
    return result


def in_native_order(obj):
    """pandas fails on much that has the other byte order, so it gets a copy without."""

    def is_swapped(column):
        return isinstance(column.dtype, np.dtype) and not column.dtype.isnative

    def convert(column):
        return column.astype(column.dtype.newbyteorder("=")) if is_swapped(column) else column

    return each_column(convert, obj) if any(map(is_swapped, columns_of(obj))) else obj


def with_one_gap(column):
    """Among objects, pandas has None, NaN or NA for a missing result, as it comes.

    pandas 2 also leaves the NaN of a plain column as it is in a nullable result.
    """
    if IS_PANDAS_2 and isinstance(column.dtype, (pd.ArrowDtype, pd.Float32Dtype, pd.Float64Dtype)):
        is_float = column.dtype.kind == "f"
        return column.mask(np.isnan(column.to_numpy(float, na_value=0))) if is_float else column
    return column.mask(column.isna(), np.nan) if column.dtype == object else column


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except Exception as error:
        return error


def compare(call, obj, may_refuse=False, amend=lambda ours, theirs: theirs, name=None):
    """`call` gets the accessor or the object, and then the object.

    `amend` gives pandas' result with the differences that docs/labelled.md lists. `name` is that
    of the statistic, if it may be one of dates or durations.
    """
    before, native = obj.copy(), in_native_order(obj)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs, ours = outcome(call, native, native), outcome(call, obj.exact, obj)
        assert obj.equals(before)
        if may_refuse and isinstance(ours, TypeError) and "does not take" in str(ours):
            return
        if isinstance(theirs, Exception):
            # pandas has no answer for some that are well defined, as for objects with None.
            assert isinstance(ours, (type(theirs), TypeError)) or not isinstance(ours, Exception)
        elif isinstance(ours, Exception):
            raise ours
        elif isinstance(theirs, (pd.Series, pd.DataFrame)):
            assert_alike(ours, with_rounded_times(name, ours, amend(ours, theirs)), obj)
        else:
            assert_same_scalar(ours, with_rounded_times(name, ours, amend(ours, theirs)), native)


def assert_alike(ours, theirs, source):
    assert isinstance(ours, type(theirs))
    assert ours.attrs in (theirs.attrs, source.attrs) and theirs.attrs in (ours.attrs, {})
    if isinstance(source, (some.OwnSeries, some.OwnFrame)):
        theirs = type(ours)(theirs)  # pandas sometimes returns the plain class.
    check = pd.testing.assert_series_equal if ours.ndim == 1 else pd.testing.assert_frame_equal
    check(each_column(with_one_gap, ours), each_column(with_one_gap, theirs), **TOLERANCE)


def assert_same_scalar(ours, theirs, source):
    """From objects, pandas' type depends on the elements: False or 0.0, and NA or NaN."""
    elements = source.iloc[0] if source.ndim == 2 and len(source) else source
    is_from_objects = elements.ndim == 1 and elements.dtype == object
    if pd.isna(theirs):
        assert pd.isna(ours)
        assert is_from_objects or (ours is pd.NA) == (theirs is pd.NA)
    else:
        assert ours == theirs or np.isclose(ours, theirs, **TOLERANCE)
        assert is_from_objects or type(ours) is type(theirs)


def has_boxed_values(obj, across=False):
    """Whether a sum, a mean or a variance may be refused. `across` is for one over columns."""
    are_numeric = {
        pd.api.types.is_numeric_dtype(x.dtype) or x.dtype == object for x in columns_of(obj)
    }
    if across and are_numeric == {True, False}:
        return True  # pandas has an answer for dates beside numbers only where some are missing.
    return any(
        isinstance(column.dtype, (pd.CategoricalDtype, pd.StringDtype))
        or column.dtype == "Sparse[float]"
        or (
            pd.api.types.infer_dtype(column.dropna().to_numpy()) in ("floating", "string")
            and column.dtype == object
        )
        for column in columns_of(obj)
    )


def without_infinite_variances(ours, theirs):
    """No element is infinite, so these have no more than `ddof` nullable values."""
    if np.ndim(theirs) == 0:
        return pd.NA if ours is pd.NA and theirs is not pd.NA and not theirs < np.inf else theirs
    if theirs.dtype == object:
        return theirs.mask(np.array([x is not pd.NA and x == np.inf for x in theirs], bool))
    if isinstance(theirs.array, pd.arrays.FloatingArray):
        return theirs.mask(~np.isfinite(theirs.to_numpy(float, na_value=np.nan)))
    return theirs


def is_the_same_time(ours, theirs):
    """But for pandas' floats and its truncation. Other tests check the counts of units."""
    if type(ours) is not type(theirs) or pd.isna(ours):
        return False
    if isinstance(ours, pd.Period):
        return 0 <= ours.ordinal - theirs.ordinal <= 1
    is_time = isinstance(ours, (pd.Timestamp, pd.Timedelta, np.datetime64, np.timedelta64))
    return is_time and abs(ours - theirs) <= pd.Timedelta(1, "us")


def with_rounded_times(name, ours, theirs):
    if name not in ("mean", "std") or np.shape(ours) != np.shape(theirs):
        return theirs
    if np.ndim(theirs) == 0:
        return ours if is_the_same_time(ours, theirs) else theirs
    theirs = theirs.copy()
    for at in np.ndindex(theirs.shape):
        place = at if theirs.ndim == 2 else at[0]
        if is_the_same_time(ours.iloc[place], theirs.iloc[place]):
            theirs.iloc[place] = ours.iloc[place]
    return theirs


@st.composite
def options_of(draw, name, grouped=False):
    rarely = st.sampled_from([False, False, False, True])
    options = {}
    if name != "count" and draw(rarely):
        options["numeric_only"] = True
    if name != "count" and not (grouped and IS_PANDAS_2) and draw(rarely):
        options["skipna"] = False
    if name == "sum" or (grouped and name in ("min", "max")):
        options["min_count"] = draw(st.sampled_from([0, 0, 1, 3]))
    if name in ("var", "std"):
        options["ddof"] = draw(st.sampled_from([1, 0, 2]))
    return options


@settings(max_examples=200)
@given(some.objects(some.EVERY_KIND), st.data())
def test_statistics(obj, data):
    along = {"axis": data.draw(st.sampled_from([0, 1]))} if obj.ndim == 2 else {}
    for name in STATISTICS:
        options = data.draw(options_of(name)) | along
        compare(
            lambda x, _, name=name, options=options: getattr(x, name)(**options),
            obj,
            name not in UNROUNDED and has_boxed_values(obj, along.get("axis")),
            without_infinite_variances if name in ("var", "std") else as_text_objects,
            name,
        )


def as_text_objects(ours, theirs):
    """pandas 2 gives a series of NumPy's strings, which it supports nowhere else."""
    return theirs.astype(object) if np.ndim(theirs) and theirs.dtype.kind == "U" else theirs


@settings(max_examples=100)
@given(some.frames(some.NUMBERS + some.TIMES + some.TEXT), st.data())
def test_statistics_of_all_elements(frame, data):
    # In pandas 2, `axis=None` is still 0 for a sum and a variance.
    for name in ["mean", "min", "max"] if IS_PANDAS_2 else STATISTICS[:-1]:
        options = data.draw(options_of(name))
        if name in UNROUNDED and len(frame) and in_native_order(frame).iloc[0].dtype == object:
            options.pop("skipna", None)  # Among objects, pandas may then pass over a NaN.
        compare(
            lambda x, _, name=name, options=options: getattr(x, name)(axis=None, **options),
            frame,
            name not in UNROUNDED and has_boxed_values(frame, across=True),
            without_infinite_variances,
            name,
        )


@settings(max_examples=200)
@given(some.objects(some.EVERY_KIND), st.booleans(), st.booleans())
def test_cumsum(obj, across, skipna):
    axis = int(across and obj.ndim == 2)
    compare(lambda x, _: x.cumsum(axis, skipna), obj, has_boxed_values(obj, axis))


def with_narrow_floats(name, ours, theirs):
    """pandas widens some grouped means of float32, and some statistics of float16."""
    dtypes = iter(column.dtype for column in columns_of(ours))

    def narrow(column):
        dtype = next(dtypes)
        is_single = str(dtype) in ("float32", "Float32", "float[pyarrow]")
        is_narrow = str(dtype) == "float16" or (is_single and name == "mean")
        return column.astype(dtype) if is_narrow and column.dtype.kind == "f" else column

    return each_column(narrow, theirs)


@settings(max_examples=120)
@given(some.objects(some.EVERY_KIND), st.data())
def test_grouped_statistics(obj, data):
    key = pd.Categorical(np.arange(len(obj)) * 2 % 3, range(data.draw(st.integers(3, 4))))
    observed = IS_PANDAS_2 or data.draw(st.booleans())
    has_complex = any(column.dtype.kind == "c" for column in columns_of(obj))
    for name in STATISTICS:
        if name == "std" and has_complex:
            continue  # pandas drops the imaginary parts. A test of cases has this.
        options = data.draw(options_of(name, grouped=True))
        compare(
            lambda x, _, n=name, o=options: getattr(x.groupby(key, observed=observed), n)(**o),
            obj,
            name not in UNROUNDED and has_boxed_values(obj),
            functools.partial(with_narrow_floats, name),
            name,
        )


def selections(obj):
    """Functions that choose columns from a grouped frame."""
    choices = [lambda x: x]
    if obj.ndim == 2 and obj.shape[1]:
        choices += [lambda x: x[[obj.columns[0]]], lambda x: x[obj.columns.get_level_values(0)[-1]]]
    return st.sampled_from(choices)


FEW_KINDS = ["f8", "i1", "Int64", "text"]


@settings(max_examples=300)
@given(some.series(FEW_KINDS) | some.frames(FEW_KINDS, first=some.key_columns), st.data())
def test_keys(obj, data):
    by, select = data.draw(some.keys(obj)), data.draw(selections(obj))
    flags = ["sort", "dropna", "observed"]
    if obj.ndim == 2 and not IS_PANDAS_2:  # which leaves out the keys that are no columns
        flags.append("as_index")
    options = {flag: data.draw(st.booleans(), label=flag) for flag in flags}
    name = data.draw(st.sampled_from(["sum", "max", "count"]))
    compare(lambda x, source: getattr(select(x.groupby(by(source), **options)), name)(), obj)


@settings(max_examples=120)
@given(some.objects([*FEW_KINDS, "bool", "Float64", ">f8"], some.times), st.data())
def test_resample(obj, data):
    options = {"closed": data.draw(st.sampled_from(["left", "right"]))}
    select = data.draw(selections(obj))
    if obj.ndim == 2 and data.draw(st.booleans()):
        obj, options["on"] = obj.reset_index(), "time"
    name = data.draw(st.sampled_from(STATISTICS))

    def with_usual_dtypes(ours, theirs):
        """Without rows, pandas returns the columns as they are."""
        dtypes = iter(column.dtype for column in columns_of(ours))
        return theirs if len(obj) else each_column(lambda x: x.astype(next(dtypes)), theirs)

    compare(
        lambda x, _: getattr(select(x.resample("D", **options)), name)(),
        obj,
        name not in UNROUNDED and has_boxed_values(obj),
        with_usual_dtypes,
    )


REALS = [kind for kind in some.NUMBERS + some.BOXED_BOOLS + some.OTHERS if kind != "c16"]


@settings(max_examples=100)
@given(some.objects(REALS), st.integers(1, 9), st.data())
def test_rolling(obj, window, data):
    least = data.draw(st.none() | st.integers(0, window))
    center, numeric_only = data.draw(st.sampled_from([True, False, None])), data.draw(st.booleans())
    for name in STATISTICS:
        compare(
            lambda x, _, name=name: getattr(x.rolling(window, least, center), name)(numeric_only),
            obj,
        )


@settings(max_examples=150)
@given(some.series([*REALS, "M8[ns]", "m8[ns]"]), st.data())
def test_pairs(series, data):
    if series.dtype.kind in "mM":
        series = series.dropna().dt.as_unit("s")  # pandas counts NaT as -2**63, and rounds.
    other = data.draw(some.columns(len(series), REALS)).set_axis(series.index)
    if series.index.is_unique:
        other = other.iloc[data.draw(st.sampled_from([slice(None), slice(1, None)]))]
    least = data.draw(st.sampled_from([None, 0, 4]))
    for name in ("cov", "corr"):
        compare(lambda x, _, name=name: getattr(x, name)(other, min_periods=least), series)
