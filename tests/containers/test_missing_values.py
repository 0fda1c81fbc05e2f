"""What the owner of the data counts as missing is never a value, in any entry point."""

import gc
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from oracle import assert_same

import clreduce

try:
    import astropy.units as u
    import dask.array as da
    import narwhals
    import netCDF4
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    import scipy.sparse
    import xarray as xr
    from astropy.nddata import CCDData, NDDataArray
    from astropy.table import MaskedColumn, QTable, Table
    from astropy.utils.masked import Masked
except ModuleNotFoundError as lack:
    pytest.skip(f"needs {lack.name}", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore:the unit of")

BIG = 2**53
DATA, GAPS, ITEMS = [BIG + 1, 60000, -BIG], [False, True, False], [BIG + 1, None, -BIG]


def netcdf_variable():
    file = netCDF4.Dataset("gaps.nc", "w", diskless=True)
    variable = file.createVariable("v", "i8", (file.createDimension("x", 3).name,))
    variable[::2] = DATA[::2]
    return variable


WITH_A_GAP = {
    "astropy": lambda: Masked(DATA, GAPS),
    "quantity": lambda: Masked(u.Quantity(DATA, u.m, dtype="i8"), GAPS),
    "column": lambda: MaskedColumn(DATA, mask=GAPS),
    "CCDData": lambda: CCDData(np.array(DATA), mask=np.array(GAPS), unit="adu"),
    "NDData": lambda: NDDataArray(np.array(DATA), mask=np.array(GAPS)),
    "netCDF4": netcdf_variable,
    "list": lambda: [BIG + 1, np.ma.masked, -BIG],
    "pandas": lambda: pd.Series(ITEMS, dtype="Int64"),
    "pandas array": lambda: pd.array(ITEMS, dtype="Int64"),
    "pandas index": lambda: pd.Index(ITEMS, dtype="Int64"),
    "pandas on Arrow": lambda: pd.Series(pa.array(ITEMS), dtype="int64[pyarrow]"),
    "categorical": lambda: pd.Categorical.from_codes([0, -1, 1], DATA[::2]),
    "pyarrow": lambda: pa.array(ITEMS),
    "sliced": lambda: pa.array([None] * 7 + ITEMS + [5])[7:10],
    "chunked": lambda: pa.chunked_array([ITEMS[:1], [], ITEMS[1:]], pa.int64()),
    "dictionary": lambda: pa.array(ITEMS).dictionary_encode(),
    "polars": lambda: pl.Series(ITEMS),
}


@pytest.mark.parametrize("kind", WITH_A_GAP)
def test_a_gap_is_left_out_in_every_entry_point(kind):
    a, one = WITH_A_GAP[kind](), np.int64(1)
    assert_same(clreduce.sum(a), one)
    assert_same(clreduce.mean(a), np.float64(0.5))
    assert_same(clreduce.argmin(a), np.intp(2))
    assert_same(clreduce.dot(a, [1, 1, 1]), one)
    assert_same(clreduce.vecdot([1, 1, 1], a), one)
    assert clreduce.describe(a)[:2] == (2, 1)
    assert clreduce.sum([a, a], axis=0).tolist() == [2 * BIG + 2, None, -2 * BIG]
    running = clreduce.Accumulator()
    running.add(a)
    assert (running.count(), running.sum()) == (2, 1)
    blocks = da.zeros(6, chunks=3).map_blocks(lambda _: a, meta=np.zeros(0, "i8"))
    assert clreduce.sum(blocks).compute(scheduler="synchronous") == 2
    with pytest.raises(TypeError, match="no mask"):
        clreduce.to_device(a)


@pytest.mark.parametrize(
    "where",
    [
        np.ma.array([True, True], mask=[0, 1]),
        Masked([True, True], [False, True]),
        [True, np.ma.array(True, mask=True)],
        pd.Series([True, None], dtype="boolean"),
        pa.array([True, None]),
        pl.Series([True, None]),
    ],
    ids=type,
)
def test_a_missing_entry_of_where_is_false(where):
    assert clreduce.sum([1.0, 10], where=where) == 1
    assert clreduce.sum(pa.chunked_array([[1.0], [10.0]]), where=where) == 1
    assert clreduce.sum(da.from_array(np.array([1.0, 10]), 1), where=where).compute() == 1


def test_astropys_tables_and_masked_out():
    column = MaskedColumn([1.0, 2, 60000], mask=[0, 0, 1], unit="m")
    assert clreduce.mean(QTable({"x": column})["x"]) == 1.5
    out = Masked(np.zeros(2), [True, False])
    clreduce.sum(Masked([[1.0, 2]], [[False, True]]), axis=0, out=out)
    assert (out.unmasked[0], out.mask.tolist()) == (1, [False, True])


def test_nested_lists_of_masked_arrays():
    rows = [np.ma.array([2.0, -999], mask=[0, 1]), np.ma.array([4.0, 6])]
    assert clreduce.mean(rows, axis=0).tolist() == [3, 6]
    assert clreduce.mean([rows, ([3, 3], np.array([3, 3]))], axis=(0, 1)).tolist() == [3, 4]


def test_small_integers_and_truth_beside_nulls():
    assert_same(
        clreduce.nansum(pl.Series([32767] * 1001 + [None], dtype=pl.Int16)), np.int64(32799767)
    )
    assert_same(clreduce.any(pd.Series([0, None, 0], dtype="Int64")), np.False_)
    assert clreduce.sum(pa.nulls(3)) is np.ma.masked
    assert_same(clreduce.sum(pa.chunked_array([], pa.int8())), np.int64(0))


@pytest.mark.parametrize(
    "make", [pa.array, pl.Series, pd.Series], ids=["pyarrow", "polars", "pandas"]
)
def test_nan_stays_nan(make):
    a = make(np.array([1.0, np.nan]))
    assert np.isnan(clreduce.mean(a))
    assert clreduce.nanmean(a) == 1


def test_sparse_columns():
    assert_same(clreduce.sum(pd.arrays.SparseArray([BIG + 1, 0, -BIG])), np.int64(1))
    assert np.isnan(clreduce.sum(pd.Series(pd.arrays.SparseArray([1.0, np.nan]))))


def test_pandas_without_pyarrow(monkeypatch):
    a = pd.array(ITEMS, dtype="Int64")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert_same(clreduce.sum(a), np.int64(1))


COLUMNS = {"a": ITEMS, "b": [None, None, 4]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS, dtype="Int64"),
        pd.DataFrame({"a": pd.array(ITEMS, "Int64"), "b": pd.array(COLUMNS["b"], "int8[pyarrow]")}),
        pa.table(COLUMNS),
        pa.record_batch({name: [0, *items] for name, items in COLUMNS.items()})[1:],
        pl.DataFrame(COLUMNS),
        pl.Series(list(zip(*COLUMNS.values(), strict=True)), dtype=pl.Array(pl.Int64, 2)),
    ],
    ids=type,
)
def test_frames(frame):
    assert_same(clreduce.sum(frame), np.int64(5))
    assert clreduce.sum(frame, axis=0).tolist() == [1, 4]
    assert clreduce.sum(frame, axis=1).tolist() == [BIG + 1, None, 4 - BIG]
    assert clreduce.argmin(frame) == 4
    assert clreduce.vdot(frame, np.ones((3, 2), int)) == 5


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_promoted_but_never_rounded(make):
    assert_same(clreduce.sum(make({"n": [1, 2], "x": [0.5, 1]}), axis=0), np.array([3, 1.5]))
    with pytest.raises(OverflowError, match=str(BIG + 1)):
        clreduce.sum(make({"n": [BIG + 1], "x": [0.5]}))
    with pytest.raises(TypeError, match=r"(DataFrame|Table) whose column 'name' .*select"):
        clreduce.sum(make({"x": [0.5], "name": ["one"]}))


def test_values_are_read_in_place():
    values = np.arange(1e6)
    gaps = values % 10 == 0
    column, total = pa.array(values, mask=gaps), values[~gaps].sum()
    for a, times in [
        (column, 1),
        (pa.chunked_array([column, column]), 2),
        (pa.table({"a": column, "b": column}), 2),
        (pl.Series(column), 1),
        (pd.Series(pd.arrays.FloatingArray(values, gaps)), 1),
    ]:
        clreduce.sum(a)  # Modules load.
        tracemalloc.start()
        assert clreduce.sum(a) == times * total
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak_bytes < values.nbytes / 2, type(a)


def test_arrow_memory_is_given_back():
    gc.collect()
    before = pa.total_allocated_bytes()
    clreduce.sum(pa.chunked_array([[1.0] * 999, [None]])), clreduce.sum(pa.array([1.0] * 999))
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    "a",
    [
        [2**63 + 1, -(2**63)],
        [2**63, -1],
        [[BIG + 1], [0.5]],
        [np.uint64(BIG + 1), np.int8(-1)],
        [np.array([BIG + 1]), np.array([0.5])],
        [np.ma.array([BIG + 1]), [0.5]],
        (BIG + 1, 1j),
        [2**70, 1.0],
        2**64,
    ],
    ids=str,
)
def test_integers_are_never_rounded(a):
    for use in (clreduce.sum, clreduce.to_device, lambda a: clreduce.vdot(a, a)):
        with pytest.raises(OverflowError, match="integer"):
            use(a)


def test_integers_that_a_float_holds():
    assert_same(clreduce.sum([2**60, 0.5, -(2**60), 1e300, -1e300]), np.float64(0.5))


def test_an_array_with_only_dlpack():
    class Capsule:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    a = np.float32([[1, 2], [3, 4]])
    assert_same(clreduce.sum(Capsule(a.T), 0, where=Capsule(a.T > 1)), np.float32([2, 7]))


def test_a_labelled_array_is_not_read_as_a_table():
    assert clreduce.sum(xr.DataArray([1.0, 2.0], coords={"x": [10, 20]})) == 3


@pytest.mark.parametrize(
    ("a", "way_forward"),
    [
        (scipy.sparse.csr_array(np.eye(2)), "toarray"),
        (scipy.sparse.coo_matrix(np.eye(2)), "toarray"),
        (pl.col("x"), "evaluate"),
        (pl.LazyFrame({"x": [1]}), "evaluate"),
        (Table({"x": [1]}), "columns"),
        (pd.Series(["one"]), "cast"),
        (pd.Series(pd.period_range("2000", periods=2, freq="D")), "cast"),
        (pa.array([1], pa.time32("s")), "cast"),
        (pl.Series(["one"], dtype=pl.Categorical), "cast"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_cannot_be_reduced_is_named(a, way_forward):
    for use in (clreduce.sum, clreduce.to_device, clreduce.Accumulator().add):
        with pytest.raises(TypeError, match=f"{type(a).__name__}.*{way_forward}"):
            use(a)


class Exporter:
    """A series or a frame of a library that clreduce does not know."""

    def __init__(self, data):
        self.data, self.shape, self.columns = data, data.shape, getattr(data, "columns", ())

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.data, float)

    def __arrow_c_stream__(self, requested_schema=None):
        is_series = isinstance(self.data, pd.Series)  # which has no export before pandas 3
        exporter = pa.chunked_array([pa.array(self.data)]) if is_series else self.data
        return exporter.__arrow_c_stream__()


@pytest.mark.parametrize("wrap", [Exporter, partial(narwhals.from_native, allow_series=True)])
def test_exporters_of_arrow_keep_their_nulls_and_integers_beside_an_array_method(wrap):
    numbers = [2**53 + 1, None, -(2**53)]
    for frame in [
        pl.DataFrame({"a": numbers, "b": [1, 2, 3]}),
        pd.DataFrame({"a": pd.array(numbers, "Int64"), "b": [1, 2, 3]}, index=[7, 5, 6]),
    ]:
        assert_same(clreduce.nansum(wrap(frame["a"])), np.int64(1))
        assert clreduce.sum(wrap(frame), 0).tolist() == [1, 6]  # pandas' index is no column.


def test_narwhals_may_wrap_what_arrow_cannot_hold():
    assert clreduce.sum(narwhals.from_native(pd.Series([1j, 2]), allow_series=True)) == 2 + 1j


class Labelled:
    """An array that exports a table of its labels and values."""

    def __init__(self, values):
        self.values, self.shape = values, (len(values),)

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, float)

    def __arrow_c_stream__(self, requested_schema=None):
        return pa.table({"label": ["p", "q"], "value": self.values}).__arrow_c_stream__()


def test_an_export_of_another_shape_is_not_the_array():
    assert clreduce.sum(Labelled([1.5, 2.0])) == 3.5
    with pytest.raises(TypeError, match="Labelled with nulls"):
        clreduce.nansum(Labelled([2**53 + 1, None]))
