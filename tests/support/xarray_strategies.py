"""Arrays and datasets as people hold them, and calls on them, for Hypothesis.

The numbers are small integers, so that xarray's own sums are exact in every dtype.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from hypothesis import strategies as st
from xarray.groupers import BinGrouper, SeasonGrouper, SeasonResampler, TimeResampler, UniqueGrouper

STATISTICS = ["sum", "mean", "var", "std", "min", "max", "count"]
REALS = ["f8", "f4", "f2", ">f8", ">f4", "i8", "i4", "i2", "i1", ">i2", ">i8", "u8", "u1", "?"]
NUMBERS = [*REALS, "c8", ">c16"]
OTHERS = ["M8[ns]", "m8[ns]", "m8[s]", "U1", "text"]
EXTENSIONS = ["Float64", "Float32", "Int64", "UInt8", "double[pyarrow]", "int32[pyarrow]"]


class Field(xr.DataArray):
    __slots__ = ()


class Survey(xr.Dataset):
    __slots__ = ()


class Call(NamedTuple):
    """`make` takes an object or its accessor. `text` is for reports."""

    text: str
    make: Callable
    name: str
    along: tuple = ()  # the dimensions of the keys or the window

    def __repr__(self):
        return self.text


def often(usual, unusual):
    return st.one_of(st.just(usual), st.just(usual), unusual)


@st.composite
def data(draw, dtype, shape, may_lack=True):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    values = rng.integers(0, 5, shape)
    gaps = rng.random(shape) < (draw(st.sampled_from([0, 0.3, 0.7])) if may_lack else 0)
    if dtype in EXTENSIONS:
        return pd.array(np.where(gaps, None, values).tolist(), dtype)
    if dtype == "text":
        return np.array(values).astype("U1").astype(object)
    values = np.array(values % 2 if dtype == "?" else values).astype(dtype)
    if values.dtype.kind in "fcmM":
        values[gaps] = "NaT" if values.dtype.kind in "mM" else np.nan
    return values


def _index(kind, length):
    positions = np.arange(length)
    return {
        "range": lambda: pd.RangeIndex(3, 3 + 2 * length, 2),
        "descending": lambda: 10.0 - positions,
        "duplicates": lambda: positions // 2,
        "text": lambda: np.array(list("edcba"))[:length],
    }[kind]()


@st.composite
def frames(draw, least=0):
    """A dataset of coordinates alone, and the sizes of its dimensions. The first is "time"."""
    others = draw(st.lists(st.sampled_from(["x", "y", 7]), max_size=2, unique=True))
    sizes = {"time": draw(st.integers(least, 7))}
    sizes |= {dim: draw(st.integers(least, 4)) for dim in others}
    days = pd.date_range(
        "2001-01-20", periods=sizes["time"], freq=draw(st.sampled_from(["11D", "50D"]))
    )
    frame = xr.Dataset(coords={"time": ("time", days, {"axis": "T"}), "depth": 5})
    for dim in others:
        kind = draw(st.sampled_from([None, "range", "descending", "duplicates", "text", "levels"]))
        if kind is None or not isinstance(dim, str):
            continue
        if kind == "levels":
            levels = np.arange(sizes[dim]) // 2, np.arange(sizes[dim]) % 2
            index = pd.MultiIndex.from_arrays(levels, names=[f"{dim}_outer", f"{dim}_inner"])
            frame = frame.assign_coords(xr.Coordinates.from_pandas_multiindex(index, dim))
        else:
            frame = frame.assign_coords(
                {dim: xr.Variable([dim], _index(kind, sizes[dim]), {"units": "m"})}
            )
    key = draw(data("f8", sizes["time"], draw(st.booleans())))
    shift = np.resize(["night", "day", "day"], sizes["time"])
    frame = frame.assign_coords(key=("time", key, {"note": "k"}), shift=("time", shift))
    if others:
        dims = draw(st.permutations(["time", others[0]]))
        basin = draw(data("f8", [sizes[dim] for dim in dims], draw(st.booleans())))
        frame = frame.assign_coords(basin=xr.Variable(dims, basin))
    return frame, sizes


@st.composite
def variables(draw, sizes, dtypes, may_lack=True):
    dtype = draw(st.sampled_from([d for d in dtypes if len(sizes) == 1 or d not in EXTENSIONS]))
    dims = draw(st.permutations(list(sizes)))
    values = draw(data(dtype, [sizes[dim] for dim in dims], may_lack))
    variable = xr.Variable(dims, values, {"units": "K"}, {"scale_factor": 0.5})
    if dtype not in EXTENSIONS and variable.size and draw(often(False, st.booleans())):
        return variable.chunk({dim: draw(st.integers(2, 4)) for dim in dims})
    return variable


@st.composite
def subsets(draw, sizes):
    return {dim: n for dim, n in sizes.items() if draw(st.booleans())}


def on(frame, variable, name, kind=xr.DataArray):
    coords = frame.assign(values=variable)["values"].coords
    array = kind(variable, coords, name=name)
    array.encoding = variable.encoding
    return array


@st.composite
def arrays(draw, dtypes, least=0):
    frame, sizes = draw(frames(least))
    name = draw(st.sampled_from(["sst", None, 3, ("a", 1)]))
    kind = draw(often(xr.DataArray, st.just(Field)))
    return on(frame, draw(variables(sizes, dtypes)), name, kind)


@st.composite
def datasets(draw, dtypes, least=0):
    frame, sizes = draw(frames(least))
    held = {"sst": draw(variables(sizes, [d for d in dtypes if d in NUMBERS]))}
    for name in draw(st.lists(st.sampled_from(["ice", 3, ("a", 1)]), max_size=2, unique=True)):
        held[name] = draw(variables(draw(subsets(sizes)), dtypes))
    kind = draw(often(xr.Dataset, st.just(Survey)))
    return kind(held, frame.coords, {"title": "ocean"})


def objects(dtypes, least=0):
    return arrays(dtypes, least) | datasets(dtypes, least)


@st.composite
def companions(draw, obj, dtypes, may_lack):
    """Weights or a second array, with some of the dimensions of `obj`, and perhaps one more."""
    sizes = draw(subsets(obj.sizes)) | draw(often({}, st.just({"member": 2})))
    frame = xr.Dataset(coords=obj.coords).drop_vars("basin", errors="ignore")
    array = on(
        frame, draw(variables(sizes, dtypes, may_lack)), draw(st.sampled_from(["sst", None]))
    )
    if "time" in sizes and draw(st.booleans()):
        array = array.isel(time=slice(None, 0, -1))  # It has to be aligned.
    return array


@st.composite
def dims_among(draw, dims):
    some = st.lists(st.sampled_from(dims), unique=True) if dims else st.just([])
    return draw(st.sampled_from([None, ..., "time", "absent"]) | some)


def options_of(name):
    options = {"keep_attrs": st.booleans()}
    if name != "count":
        options["skipna"] = st.booleans()
    if name == "sum":
        options["min_count"] = st.integers(0, 3)
    if name in ("var", "std"):
        options["ddof"] = st.integers(0, 2)
    return st.fixed_dictionaries({}, optional=options)


@st.composite
def plain_calls(draw, obj):
    name = draw(st.sampled_from(STATISTICS))
    dim, options = draw(dims_among(list(obj.dims))), draw(options_of(name))
    return Call(f"{name}({dim}, {options})", lambda x: getattr(x, name)(dim, **options), name)


def _groupings(obj):
    """Each is the method, its argument, and the dimensions of its keys."""
    edges = [-1, 0.5, 1.5, 3]
    along_time = [
        "key",
        "shift",
        "time",
        "time.month",
        "time.season",
        ["shift", "key"],
        (obj["key"] > 1).rename("is_high"),
        {"key": BinGrouper(edges)},
        {"key": BinGrouper(edges, labels=range(1, 4))},
        {"key": BinGrouper(edges, labels=["low", "middle", "high"])},
        {"key": BinGrouper(edges, labels=range(3)), "shift": UniqueGrouper()},
        {"key": UniqueGrouper(labels=np.array([3.0, 1, 0, 9]))},
        {"time": TimeResampler("MS")},
        {"time": SeasonGrouper(["DJF", "MAM", "JJASON"])},
        {"time": SeasonGrouper(["DJFM", "MAMJ"])},
    ]
    yield from (("groupby", keys, ["time"]) for keys in along_time)
    seasons = SeasonResampler(["DJF", "MAM", "JJA", "SON"], drop_incomplete=False)
    yield from (("resample", {"time": rule}, ["time"]) for rule in ("MS", "30D", seasons))
    for dim in list(obj.sizes):
        if dim != "time" and isinstance(dim, str):
            yield "groupby", dim, [dim]
            if f"{dim}_outer" in obj.coords:
                yield "groupby", f"{dim}_outer", [dim]
            else:
                yield "groupby", ["shift", dim], ["time", dim]
    if "basin" in obj.coords:
        yield "groupby", "basin", list(obj["basin"].dims)
        yield "groupby", {"basin": BinGrouper(edges)}, list(obj["basin"].dims)


@st.composite
def grouped_calls(draw, obj):
    method, keys, along = draw(st.sampled_from(list(_groupings(obj))))
    name = draw(st.sampled_from(STATISTICS))
    options = draw(options_of(name))
    more = [dim for dim in draw(subsets(obj.sizes)) if dim not in along]
    dim = draw(st.sampled_from([None, None, ..., [*along, *more]]))

    def make(x):
        return getattr(getattr(x, method)(keys), name)(dim, **options)

    return Call(f"{method}({keys}).{name}({dim}, {options})", make, name, tuple(along))


@st.composite
def rolling_calls(draw, obj):
    window = {draw(st.sampled_from(list(obj.dims))): draw(st.integers(1, 9))}
    least, center = draw(st.none() | st.integers(1, 4)), draw(st.booleans())
    name = draw(st.sampled_from(STATISTICS))
    options = draw(options_of(name))
    options = {key: options[key] for key in options.keys() & {"keep_attrs", "ddof"}}

    def make(x):
        return getattr(x.rolling(window, least, center), name)(**options)

    return Call(
        f"rolling({window}, {least}, {center}).{name}({options})", make, name, tuple(window)
    )
