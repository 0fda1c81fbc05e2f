"""Sizes that overflow or cannot be allocated, and arrays at the edge of their mapping."""

import ctypes
import itertools
import mmap
import resource
from pathlib import Path

import numpy as np
import pytest
from isolation import alone
from numpy.lib.stride_tricks import as_strided

import clreduce
from clreduce import _core


@alone
def test_an_output_that_cannot_fit(device):
    tall = np.broadcast_to(np.int8(1), (1 << 50, 2))
    for place, name in itertools.product(["host", device, None], ["sum", "var", "describe"]):
        with pytest.raises(MemoryError):
            getattr(clreduce, name)(tall, axis=1, device=place)


def test_an_output_whose_size_overflows():
    with pytest.raises(MemoryError, match="too large"):
        clreduce.sum(np.broadcast_to(np.int8(1), (1 << 61, 2)), axis=1)


def test_device_memory_that_cannot_fit(device):
    with pytest.raises(MemoryError, match=str(device.max_allocation_bytes)):
        clreduce.empty(device.max_allocation_bytes + 1, np.uint8, device)
    with pytest.raises((MemoryError, ValueError)):
        clreduce.empty((1 << 40, 1 << 40), np.uint8, device)


@pytest.mark.parametrize(
    ("offset", "shape", "strides"),
    [
        (0, (11,), (4,)),
        (4, (10,), (4,)),
        (0, (2,), (-4,)),
        (0, (5,), (1 << 62,)),
        (0, (1 << 32, 1 << 32), (0, 0)),
        (0, (-1,), (4,)),
    ],
)
def test_a_view_must_lie_in_its_buffer(device, offset, shape, strides):
    view = (_core.allocate(device.index, 40), offset, shape, strides, np.dtype(np.float32))
    with pytest.raises(ValueError):
        _core.compute("sum", view, None, False, None, None, None, None)


def test_strides_whose_extent_overflows():
    with pytest.raises(ValueError, match="strides"):
        clreduce.sum(as_strided(np.ones(1, np.float32), (5,), (1 << 62,)))


@alone
def test_under_a_memory_cap(device):
    ones = np.ones(1 << 20, np.float32)
    tall = np.broadcast_to(np.float32(1), (1 << 28, 2))
    assert clreduce.sum(ones, device=device) == ones.size
    mapped_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    _, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes + (128 << 20), hard_limit))
    for place in ("host", device):
        with pytest.raises(MemoryError):
            clreduce.sum(tall, axis=1, device=place)
        assert clreduce.sum(ones, device=place) == ones.size
    if device.kind == "cpu":
        with pytest.raises(MemoryError):
            clreduce.to_device(tall[: 1 << 25], device)


def between_unreadable_pages(pages, content=None):
    """Read-only bytes, with a page on either side that cannot be touched."""
    memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * mmap.PAGESIZE), np.uint8)
    inner = memory[mmap.PAGESIZE : -mmap.PAGESIZE]
    inner[:] = np.arange(inner.size) % 59 if content is None else content.view(np.uint8)
    inner.flags.writeable = False
    for part, access in ((memory, 0), (inner, mmap.PROT_READ)):
        address, size = ctypes.c_void_p(part.ctypes.data), ctypes.c_size_t(part.size)
        assert ctypes.CDLL(None).mprotect(address, size, access) == 0
    return inner


@alone
def test_no_window_that_is_gathered_anew_reads_past_either_end():
    """Spikes make it gather windows anew, also in lanes that have slid past the end."""
    series = np.random.default_rng(0).standard_normal(mmap.PAGESIZE // 8)
    series[3::13] = 1e30
    memory = between_unreadable_pages(1, series)
    functions = clreduce.move_mean, clreduce.move_var, clreduce.move_max
    for dtype, items in itertools.product(("f8", ">u8", "i4", "f2", "u1"), (7, 64, 65, 131, 500)):
        values, mask = memory.view(dtype), memory.view(bool)
        for key in (slice(items), slice(-items, None), slice(None, -items - 1, -1)):
            for part in (values[key], np.ma.array(values[key], mask=mask[key])):
                for function, center in itertools.product(functions, (False, True)):
                    result = function(part, 5, 1, center=center, device="host")
                    wanted = function(part.copy(), 5, 1, center=center, device="host")
                    assert result.tobytes() == wanted.tobytes()


@alone
def test_no_read_of_labels_coordinates_or_partners_goes_past_either_end():
    def calls(x, by, on):
        yield clreduce.cumsum(x, by=by)
        yield clreduce.move_corr(x, x[::-1], 5, 1, by=by, center=True)
        yield clreduce.move_mean(x, 40, weights=x, on=on, closed="both", center=True)
        yield clreduce.move_max(x, 3, by=on, on=on, closed="left")
        yield clreduce.move_median(x, 9, by=by, on=on)

    items = mmap.PAGESIZE // 8
    contents = np.sin(np.arange(items)) ** 99, np.arange(items) % 3, np.arange(items) // 2
    pages = [between_unreadable_pages(1, each).view(each.dtype) for each in contents]
    for length in (7, 64, 65, 257, items):
        for key in (slice(length), slice(-length, None)):
            parts = [page[key] for page in pages]
            for result, wanted in zip(calls(*parts), calls(*map(np.copy, parts)), strict=True):
                assert result.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("traversal", ["", "workgroup"])
@alone
def test_no_read_goes_past_either_end(device, traversal):
    pytest.MonkeyPatch().setenv("CLREDUCE_TRAVERSAL", traversal)
    memory = between_unreadable_pages(40)
    places = [{"device": "host"}, *({"device": device, "vector": v} for v in (True, False))]
    for dtype, items in itertools.product(("f4", "u1"), (1, 3, 15, 63, 1023, 4101, 39999)):
        values = memory.view(dtype)
        for part in (values[:items], values[-items:]):
            views = [(part, None), (part[::-1], None), (part[::2], None)]
            if dtype == "f4" and items % 3 == 0:
                views += itertools.product((part.reshape(3, -1), part.reshape(-1, 3)), (0, 1))
            for (a, axis), place in itertools.product(views, places):
                expected = clreduce.sum(a.copy(), axis, device="host")
                assert np.array_equal(clreduce.sum(a, axis, **place), expected)


@alone
def test_no_read_of_groups_pairs_or_windows_goes_past_either_end():
    def calls(a, axis):
        other = np.ones((1,) * axis + (a.shape[axis],) + (1,) * (1 - axis), "f4")
        labels = np.arange(a.shape[axis]) * 3 // a.shape[axis]
        yield clreduce.sum(a, axis, weights=other)
        yield clreduce.var(a, axis, by=labels)
        yield clreduce.cumsum(a, axis)
        if a.dtype.kind == "f":
            yield clreduce.covariance(a, a[::-1], axis)
            yield clreduce.move_std(a, 3, 1, axis) if a.shape[axis] > 2 else 0

    memory = between_unreadable_pages(40)
    for dtype, columns in itertools.product(("f4", "f8", "c8", "c16"), (4, 8, 16, 19, 32)):
        values = memory.view(dtype)
        for part in (values[: 256 * columns], values[-256 * columns :]):
            part = part.reshape(256, columns)
            views = (part, part[:, ::2], part[:, 1::2], part[::-1, ::-1])
            for a, axis in itertools.product(views, (0, 1)):
                for result, expected in zip(calls(a, axis), calls(a.copy(), axis), strict=True):
                    assert np.array_equal(result, expected)
