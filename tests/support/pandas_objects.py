"""Hypothesis strategies for series, frames and keys as people hold them. The numbers are small."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

IS_PANDAS_2 = pd.__version__.startswith("2.")

PLAIN = ["f8", "f4", "f2", "i8", "i1", "u8", "u2", "bool", "c16"]
SWAPPED = [">f8", ">f4", ">i4"]
NULLABLE = ["Float64", "Float32", "Int64", "Int8", "UInt16", "boolean"]
ARROW = [f"{name}[pyarrow]" for name in ("double", "float", "int64", "uint8", "bool")]
NUMBERS = PLAIN + SWAPPED + NULLABLE + ARROW
BOXED_BOOLS = ["bools", "Sparse[bool]"]
TIMES = ["M8[ns]", "datetime64[ns, UTC]", "m8[ns]", "period[D]"]
if not IS_PANDAS_2:  # which takes these for floats when they are beside numbers
    TIMES.append("duration[ns][pyarrow]")
TEXT = ["text", "string[python]", "string[pyarrow]"]
# Sums, means and variances of these are refused.
OTHERS = ["category", "floats", "Sparse[float]"]
EVERY_KIND = NUMBERS + BOXED_BOOLS + TIMES + TEXT + OTHERS
if pd.__version__.startswith(("2.", "3.0")):  # which miscount them, and cast their sums to bools
    EVERY_KIND = [kind for kind in EVERY_KIND if "Sparse" not in kind]


class OwnSeries(pd.Series):
    _constructor = property(lambda self: OwnSeries)
    _constructor_expanddim = property(lambda self: OwnFrame)


class OwnFrame(pd.DataFrame):
    _constructor = property(lambda self: OwnFrame)
    _constructor_sliced = property(lambda self: OwnSeries)


def column_of(kind, numbers):
    """`numbers` are small integers, and None for a missing value where `kind` has one."""
    gaps = np.array([number is None for number in numbers], bool)
    values = pd.Series([number or 0 for number in numbers], dtype="i8")
    if "bool" in kind:
        values = values % 2 == 1
    if kind in PLAIN + SWAPPED:
        has_nan = np.dtype(kind).kind in "fc"
        return pd.Series((np.where(gaps, np.nan, values) if has_nan else values.array).astype(kind))
    if kind == "Sparse[bool]":
        return values.astype(kind)
    if kind == "Sparse[float]":
        return values.mask(gaps).astype(kind)
    if kind in ("bools", "floats", "text"):
        convert = {"bools": bool, "floats": float, "text": str}[kind]
        objects = [None if gap else convert(x) for x, gap in zip(values, gaps, strict=True)]
        return pd.Series(objects, dtype=object)
    if kind == "category":
        return pd.Series(pd.Categorical(values.mask(gaps), np.arange(9.0, -1, -1), ordered=True))
    if kind in TEXT:
        values = values.astype(str)
    elif kind in TIMES:
        values = pd.to_timedelta(values, "D")
        if not kind.startswith(("m8", "duration")):
            values = values + pd.Timestamp("2001-01-01")
        if "UTC" in kind:
            values = values.dt.tz_localize("UTC")
    column = values.astype(kind)
    column[gaps] = None
    return column


def exactly(rows, elements):
    return st.lists(elements, min_size=rows, max_size=rows)


def columns(rows, kinds, greatest=9):
    numbers = exactly(rows, st.sampled_from([*range(greatest + 1), None, None]))
    return st.builds(column_of, st.sampled_from(kinds), numbers)


@st.composite
def times(draw, rows):
    hours = pd.to_timedelta(draw(exactly(rows, st.integers(0, 100))), "h")
    return pd.DatetimeIndex(pd.Timestamp("2001-01-01") + hours, name="time")


@st.composite
def indexes(draw, rows):
    codes = draw(exactly(rows, st.integers(0, 2)))
    return draw(
        st.sampled_from(
            [
                pd.RangeIndex(rows),
                pd.RangeIndex(2 * rows, 0, -2, name="row"),
                pd.Index(codes, dtype="i8"),
                pd.CategoricalIndex(codes, [3, 2, 1, 0], name="class"),
                pd.MultiIndex.from_arrays([codes, np.arange(rows) % 2], names=["outer", None]),
            ]
        )
        | times(rows)
    )


def labels(count):
    letters = list("abcde"[:count])
    return st.sampled_from(
        [
            pd.Index(letters, name="field"),
            pd.RangeIndex(2, 2 + count),  # pandas takes keys named 0 and 1 for levels.
            pd.Index(list("aabbc"[:count])),
            pd.MultiIndex.from_arrays([letters, ["", "x", "", "y", ""][:count]]),
            pd.MultiIndex.from_arrays([list("abbcc"[:count]), ["", "x", "y", "x", "y"][:count]]),
        ]
    )


ROWS = st.sampled_from([5, 7, 3, 2, 1, 0])


@st.composite
def series(draw, kinds, index=indexes):
    rows = draw(ROWS)
    result = draw(columns(rows, kinds)).set_axis(draw(index(rows)))
    result.name = draw(st.sampled_from([None, "v", ("v", 1)]))
    return draw(_dressed(result, OwnSeries))


@st.composite
def frames(draw, kinds, index=indexes, first=None):
    """`first` gives a strategy for the first column, from the number of rows."""
    rows, count = draw(ROWS), draw(st.sampled_from([2, 3, 1, 4, 0]))
    few_kinds = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=3))
    found = [draw(first(rows))] if first else []
    found += draw(exactly(count, columns(rows, few_kinds)))
    result = pd.DataFrame(dict(enumerate(found)), pd.RangeIndex(rows))
    result.index, result.columns = draw(index(rows)), draw(labels(len(found)))
    return draw(_dressed(result, OwnFrame))


@st.composite
def _dressed(draw, obj, subclass):
    obj = subclass(obj) if draw(st.booleans()) else obj
    obj.attrs = draw(st.sampled_from([{}, {"unit": "m"}]))
    return obj


def objects(kinds, index=indexes):
    return series(kinds, index) | frames(kinds, index)


def key_columns(rows):
    kinds = ["i8", "f8", "Int64", "int64[pyarrow]", "text", "string[python]", "M8[ns]"]
    if not IS_PANDAS_2:  # which turns bools into objects beside an empty group
        kinds.append("bool")
    return columns(rows, [*kinds, "category", "category"], greatest=2)


@st.composite
def keys(draw, obj):
    """A function that gives `by` for a copy of `obj`. A frame's first column is fit to be a key."""
    outside = draw(key_columns(len(obj))).set_axis(obj.index)
    choices = [
        lambda x: outside,
        lambda x: outside.rename("key"),
        lambda x: outside.array,
        lambda x: _length_of_label,
        lambda x: pd.Grouper(level=0),
    ]
    if obj.index.is_unique:
        choices.append(lambda x: outside[:0:-1])
    if obj.index.name is not None:
        choices.append(lambda x: x.index.name)
    if isinstance(obj.index, pd.DatetimeIndex):
        choices.append(lambda x: pd.Grouper(freq="D"))
    if obj.ndim == 2:
        choices = [
            lambda x: x.columns[0],
            lambda x: x.columns.get_level_values(0)[0],
            lambda x: x.iloc[:, 0],
            lambda x: x.iloc[:, 0].isna(),
            lambda x: pd.Grouper(key=x.columns[0], sort=True),
            *choices,
        ]
    chosen = draw(st.lists(st.sampled_from(choices), min_size=1, max_size=2, unique=True))
    if len(chosen) == 1 and draw(st.booleans()):
        return chosen[0]
    return lambda x: [key(x) for key in chosen]


def _length_of_label(label):
    return len(str(label))
