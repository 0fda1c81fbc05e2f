"""Whichever OpenCL call fails, the caller learns of it, nothing leaks, and the next call works."""

import contextlib
import itertools
import warnings

import numpy as np
import pytest
from isolation import alone, in_forked_child
from shim import NVIDIA_THAT_COPIES, NVIDIA_THAT_WORKS, OUT_OF_HOST_MEMORY, Shim

import clreduce
from clreduce import _core

GRID = np.arange(300 * 200, dtype=np.float32).reshape(300, 200) % 17


def whole(device):
    return clreduce.sum(GRID, device=device) == GRID.sum()


def along_an_axis(device):
    return np.array_equal(clreduce.sum(GRID, axis=0, device=device), GRID.sum(axis=0))


def streamed(device):
    _core.pretend({"shares_memory": False, "tile_items": GRID.size // 5})
    return whole(device)


def profiled(device):
    with clreduce.profile():
        return whole(device)


def there_and_back(device):
    with clreduce.to_device(GRID, device) as resident:
        return clreduce.sum(resident) == GRID.sum() and np.array_equal(resident.numpy(), GRID)


def attempt(shim, nth, call, device):
    """Fail the nth OpenCL call of `call`, and return its name; None if there are not so many."""
    try:
        with shim.failing(nth):
            assert call(device)
    except clreduce.Error as error:
        assert f"{shim.failed} failed with CL_OUT_OF_RESOURCES" in str(error), (shim.failed, error)
    else:
        # NVIDIA's short cut for results is optional, so a failure in setting it up is no error.
        assert shim.failed is None or "NVIDIA" in getattr(device, "platform", ""), shim.failed
    assert shim.loans == 0, shim.failed
    assert call(device), shim.failed
    return shim.failed


@pytest.mark.parametrize("call", [whole, along_an_axis, streamed, profiled, there_and_back])
@alone
def test_every_call_of_a_reduction(shim_path, device, call):
    shim = Shim(shim_path)

    def objects_without_a_stream():
        # A failure costs a call its stream, so that the next makes every OpenCL call again.
        with shim.failing(1), contextlib.suppress(clreduce.Error):
            (whole if call is there_and_back else call)(device)
        return shim.objects

    assert call(device)
    objects = objects_without_a_stream()
    failed = set()
    for nth in itertools.count(1):
        if (name := attempt(shim, nth, call, device)) is None:
            break
        failed.add(name)
        assert objects_without_a_stream() == objects, (nth, name)
    assert failed >= {"clCreateCommandQueue", "clCreateKernel", "clEnqueueNDRangeKernel"}
    assert ("clEnqueueBarrierWithWaitList" in failed) or call is not streamed


@alone
def test_every_call_from_the_start_of_the_driver_to_the_first_kernel(shim_path, device):
    def first_use(nth):
        shim = Shim(shim_path)
        clreduce.devices()
        return attempt(shim, nth, whole, device), shim.objects

    _, objects = in_forked_child(first_use, 0)
    failed = []
    while "clGetKernelWorkGroupInfo" not in failed:
        name, objects_now = in_forked_child(first_use, len(failed) + 1)
        assert name
        assert objects_now == objects or "NVIDIA" in device.platform, name
        failed.append(name)
    assert set(failed) >= {"clCreateContext", "clCreateProgramWithSource", "clBuildProgram"}


@alone
def test_every_call_that_lists_the_devices(shim_path):
    shim = Shim(shim_path)
    for nth in itertools.count(1):
        with shim.failing(nth):
            found = clreduce.devices()
        assert shim.failed is None or f"{shim.failed} failed" in _core.diagnosis()
        if found:  # Until then, each call searches again.
            break
    assert whole(found[0])


@alone
def test_a_default_call_answers_and_warns_once(shim_path):
    ones = np.ones(1 << 24, np.float32)

    def default_call(nth):
        shim = Shim(shim_path)
        _core.pretend({"start_seconds": 0})
        with clreduce.profile() as runs:
            clreduce.sum(ones)
        assert runs[0].device
        with warnings.catch_warnings(record=True) as caught, clreduce.profile() as runs:
            warnings.simplefilter("always")
            with shim.failing(nth):
                assert clreduce.sum(ones) == ones.size
            assert shim.loans == 0
            assert clreduce.sum(ones) == ones.size
        if shim.failed:
            assert runs[0].device is None
            assert len(caught) == 1
            assert shim.failed in str(caught[0].message)
        return shim.failed

    failed = list(
        itertools.takewhile(bool, (in_forked_child(default_call, n) for n in range(1, 99)))
    )
    assert "clEnqueueNDRangeKernel" in failed


@alone
def test_a_device_that_has_failed_is_left_alone_for_a_while(shim_path):
    ones, shim = np.ones(1 << 20, np.float32), Shim(shim_path)
    for device in clreduce.devices():
        assert clreduce.sum(ones, device=device) == ones.size
    with shim.failing(1), pytest.warns(RuntimeWarning, match="on the host"):
        assert clreduce.sum(ones) == ones.size
    calls = shim.calls()
    assert {clreduce.sum(ones) for _ in range(10)} == {ones.size}
    assert shim.calls() == calls


@alone
def test_a_driver_out_of_memory_is_a_memory_error(shim_path, device):
    shim = Shim(shim_path)
    assert whole(device)
    with pytest.raises(MemoryError, match="clCreateBuffer failed with CL_OUT_OF_HOST_MEMORY"):  # noqa: SIM117
        with shim.failing(1, OUT_OF_HOST_MEMORY):
            clreduce.empty(10, device=device)


@pytest.mark.parametrize("pose", [NVIDIA_THAT_WORKS, NVIDIA_THAT_COPIES])
@alone
def test_results_skip_the_read_only_where_kernels_reach_host_memory(shim_path, pose):
    shim = Shim(shim_path, pose)
    resident = clreduce.to_device(GRID, 0)
    assert clreduce.sum(resident) == GRID.sum()
    reads = shim.calls("clEnqueueReadBuffer")
    assert clreduce.sum(resident[1:]) == GRID[1:].sum()
    assert shim.calls("clEnqueueReadBuffer") - reads == (pose == NVIDIA_THAT_COPIES)
