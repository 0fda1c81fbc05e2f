"""Whatever holds numbers is read in place, by its own format."""

import array
import ctypes
import mmap

import numpy as np
import oracle
import pandas as pd
import pytest
import xarray as xr
from corpus import values
from oracle import assert_same

import clreduce


def test_float32_buffers(engine, tmp_path):
    a = values("f4", (10_001,))
    total = oracle.reduce("sum", a)
    assert_same(engine.sum(array.array("f", a.tobytes())), total)
    assert_same(engine.sum(memoryview(a)[::-1]), total)
    a.tofile(tmp_path / "a")
    assert_same(engine.sum(np.memmap(tmp_path / "a", "f4", "r")), total)
    with (
        open(tmp_path / "a", "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped,
        memoryview(mapped).cast("f") as floats,
    ):
        assert_same(engine.sum(floats), total)


@pytest.mark.parametrize("code", "bBhHiIlLqQfd")
def test_the_format_decides_the_dtype(code):
    largest = clreduce.max(array.array(code, [1, 9, 3]))
    assert (largest, largest.dtype) == (9, np.dtype(code))


def test_raw_bytes_are_unsigned():
    with mmap.mmap(-1, 3) as mapped:
        mapped.write(b"\x01\xff\x02")
        for raw in (mapped, mapped[:], bytearray(mapped)):
            assert_same(clreduce.sum(raw), np.uint64(258))


def test_a_big_endian_ctypes_matrix():
    matrix = (ctypes.c_float.__ctype_be__ * 2 * 2)((1, 2), (3, 4))
    assert_same(clreduce.sum(matrix, 0), np.float32([4, 6]))


def test_python_objects():
    assert_same(clreduce.sum([[1, 2], [3, 4]], 1), np.array([3, 7]))
    assert_same(clreduce.mean(range(4)), np.float64(1.5))
    assert_same(clreduce.sum((True, True)), np.int64(2))
    assert_same(clreduce.sum(2.5), np.float64(2.5))
    assert_same(clreduce.sum(np.float16(2)), np.float16(2))
    assert_same(clreduce.sum([]), np.float64(0))


@pytest.mark.parametrize("a", [None, "12", np.bytes_(b"12"), {1, 2}, iter([1]), [2**70]], ids=type)
def test_what_holds_no_numbers(a):
    with pytest.raises(TypeError, match=f"dtype|{type(a).__name__}"):
        clreduce.sum(a)


def test_ragged_lists():
    with pytest.raises(ValueError, match="inhomogeneous"):
        clreduce.sum([[1], [2, 3]])


def test_pandas(engine):
    a = values("f4", (300, 4), nans=0.1)
    frame = pd.DataFrame(a)
    assert_same(engine.nanmean(frame, 0), oracle.reduce("nanmean", a, 0))
    assert_same(engine.nanvar(frame[2]), oracle.reduce("nanvar", a[:, 2]))
    assert_same(engine.sum(frame, where=frame > 0), oracle.reduce("sum", a, where=a > 0))


def test_xarray():
    a = values("f4", (30, 4, 5))
    labelled = xr.DataArray(a, dims=("time", "y", "x"))
    assert_same(clreduce.std(labelled), oracle.reduce("std", a))
    for dim, axis in [("time", 0), (("y", "x"), (1, 2)), (..., None)]:
        reduced = labelled.reduce(clreduce.mean, dim=dim)
        assert_same(reduced.values[()], oracle.reduce("mean", a, axis))
    assert labelled.reduce(clreduce.var, dim="y", ddof=1).dims == ("time", "x")


def test_lazy_data_is_never_computed_whole():
    pytest.importorskip("dask.array")
    lazy = xr.DataArray(np.ones(4)).chunk(2)
    with pytest.raises(TypeError, match="lazy DataArray"):
        clreduce.sum(lazy)
    with pytest.raises(TypeError, match="where is a lazy"):
        clreduce.sum(np.ones(4), where=lazy > 0)
