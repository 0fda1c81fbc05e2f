"""Memory, reference counts and OpenCL objects stay flat."""

import contextlib
import ctypes
import gc
import os
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from isolation import alone
from shim import Shim

import clreduce

GRID = np.arange(60, dtype=np.float32).reshape(6, 10)


class _MallocStatistics(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped f g allocated i j".split()]  # noqa: SIM905


def usage(*watched):
    """Bytes from malloc, blocks from Python's allocator, and references to `watched`."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _MallocStatistics
    heap = mallinfo()
    return heap.allocated + heap.mapped, sys.getallocatedblocks(), [*map(sys.getrefcount, watched)]


def assert_flat(one_round, rounds, *watched):
    for _ in range(50):
        one_round()
    # At some addresses, a new arena of Python's costs 128 KiB for its map, once. A leak goes on.
    for _ in range(2):
        heap_bytes, blocks, references = usage(*watched)
        for _ in range(rounds):
            one_round()
        heap_bytes_now, blocks_now, references_now = usage(*watched)
        # The least that one call of a round could leak is 32 bytes, or one block.
        assert blocks_now - blocks < rounds // 4, (blocks, blocks_now)
        assert references_now == references
        if heap_bytes_now - heap_bytes < 16 * rounds:
            return
    pytest.fail(f"the heap keeps growing, last from {heap_bytes} to {heap_bytes_now} bytes")


@alone
def test_a_million_small_calls():
    def one_round():
        clreduce.sum(GRID)
        clreduce.mean(GRID, axis=0)
        clreduce.var(GRID)
        clreduce.argmax(GRID, axis=1, keepdims=True)

    assert_flat(one_round, 250_000, GRID, GRID.dtype, np.dtype(np.intp), np.float32)


@alone
def test_rarer_arguments_and_errors():
    mask, out, text = GRID > 7, np.empty(10), np.array(["a"])

    def one_round():
        with clreduce.profile():
            clreduce.sum(GRID, axis=0, where=mask, initial=1, out=out)
        clreduce.describe(GRID, axis=1)
        clreduce.vdot(GRID, mask)
        clreduce.Accumulator(axis=0).add(GRID)
        with contextlib.suppress(TypeError):
            clreduce.sum(text)
        with contextlib.suppress(ValueError):
            clreduce.sum(GRID, device="no such device")

    assert_flat(one_round, 2000, GRID, mask, out, text, GRID.dtype, out.dtype, mask.dtype)


@alone
def test_windows_by_group_and_by_time():
    by, on, out = np.arange(10) % 3, np.arange(10.0), np.empty((6, 10), ">f8")

    def one_round():
        clreduce.cumsum(GRID, 1, by=by)
        clreduce.move_corr(GRID, GRID, 4.0, by=by, on=on, out=out)
        clreduce.move_mean(GRID, 3, weights=GRID)
        clreduce.move_median(GRID, 3, by=by)
        with contextlib.suppress(ValueError):
            clreduce.move_sum(GRID, 3.0, by=by, on=-on)

    assert_flat(one_round, 1000, GRID, by, on, out, by.dtype, on.dtype)


@alone
def test_ten_thousand_device_calls(shim_path, device):
    shim = Shim(shim_path)

    def one_round():
        clreduce.sum(GRID, device=device)
        with clreduce.profile():
            clreduce.sum(GRID, axis=0, device=device)
        resident = clreduce.to_device(GRID, device)
        clreduce.sum(resident)
        resident.numpy()

    one_round()
    objects = shim.objects
    assert_flat(one_round, 2000, GRID, GRID.dtype)
    assert shim.objects == objects


@pytest.mark.parametrize("axis", [None, 0, 1])
@alone
def test_a_warm_call_creates_nothing(shim_path, device, axis):
    shim = Shim(shim_path)
    resident = clreduce.to_device(GRID, device)
    out = None if axis is None else clreduce.empty(GRID.shape[1 - axis], np.float32, device)
    clreduce.sum(resident, axis, out=out)
    created, launched = shim.calls("clCreate"), shim.calls("clEnqueueNDRangeKernel")
    clreduce.sum(resident, axis, out=out)
    assert shim.calls("clEnqueueNDRangeKernel") > launched
    assert shim.calls("clCreate") == created


@alone
def test_short_complex_variances_leave_no_records_to_merge(shim_path, device):
    os.environ["CLREDUCE_TRAVERSAL"] = "workgroup"
    shim = Shim(shim_path)
    resident = clreduce.to_device(np.ones((5, 300), np.complex64), device)
    clreduce.var(resident, 0)
    launched = shim.calls("clEnqueueNDRangeKernel")
    clreduce.var(resident, 0)
    assert shim.calls("clEnqueueNDRangeKernel") == launched + (1 if device.fp64 else 2)


@pytest.mark.skipif(not find_spec("pyopencl"), reason="needs PyOpenCL")
@alone
def test_only_a_few_contexts_of_other_libraries_are_kept(shim_path):
    import pyopencl as cl
    from pyopencl.array import to_device

    shim = Shim(shim_path)
    programs = []
    for _ in range(6):
        context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        queue = cl.CommandQueue(context)
        for _ in range(2):
            assert clreduce.sum(to_device(queue, GRID)) == GRID.sum()
        programs.append(shim.calls("clCreateProgram") - shim.calls("clReleaseProgram"))
    assert programs == [programs[0] * kept for kept in (1, 2, 3, 4, 4, 4)], programs


@alone
def test_a_temporary_array_is_used_again(shim_path, device):
    shim = Shim(shim_path)
    resident, out = clreduce.to_device(GRID, device), clreduce.empty(10, np.intp, device)
    gaps = clreduce.to_device(np.where(GRID % 10 == 3, np.nan, -GRID), device)
    clreduce.nanargmax(resident, 0, out=out)
    created = shim.calls("clCreate")
    with pytest.raises(ValueError, match="All-NaN"):
        clreduce.nanargmax(gaps, 0, out=out)
    assert out.numpy().tolist() == [5] * 10
    assert clreduce.nanargmin(resident, 0, out=out).numpy().tolist() == [0] * 10
    assert shim.calls("clCreate") == created
