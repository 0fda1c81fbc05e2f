"""A driver's threads do not survive a fork, so a child that called it would hang."""

import importlib.util
import multiprocessing
import os
import threading

import numpy as np
import pytest
from isolation import alone, in_forked_child

import clreduce

ITEMS = 1 << 22


def default_sum(value):
    return clreduce.sum(np.full(ITEMS, value, np.float32))


def opencl_sum(value):
    return clreduce.sum(np.full(ITEMS, value, np.float32), vector=True)


def only_the_host_works():
    with clreduce.profile() as runs:
        assert default_sum(1) == ITEMS
    assert runs[0].device is None
    for asks_for_opencl in (opencl_sum, clreduce.to_device, lambda a: clreduce.sum(a, device=0)):
        with pytest.raises(clreduce.Error, match="spawn"):
            asks_for_opencl(np.float32(1))
    return True


@alone
def test_import_and_small_calls_leave_children_free_to_use_opencl():
    assert clreduce.sum(np.ones(100)) == 100
    assert in_forked_child(opencl_sum, 1) == ITEMS


@pytest.mark.parametrize("use", ["list", "compute"])
@alone
def test_a_child_of_a_user_of_opencl(use):
    assert clreduce.devices() if use == "list" else opencl_sum(1) == ITEMS
    assert in_forked_child(only_the_host_works)
    assert in_forked_child(in_forked_child, only_the_host_works)
    assert opencl_sum(1) == ITEMS


@alone
def test_a_child_cannot_use_a_device_array_but_can_drop_it(device):
    arrays = [clreduce.to_device(np.ones(10, np.float32), device) for _ in range(2)]

    def child():
        for use in (clreduce.sum, clreduce.DeviceArray.numpy):
            with pytest.raises(clreduce.Error, match="spawn"):
                use(arrays[0])
        arrays[0].close()
        arrays.clear()

    in_forked_child(child)
    assert clreduce.sum(arrays[0]) == 10


@pytest.mark.skipif(not importlib.util.find_spec("pyopencl"), reason="needs PyOpenCL")
@alone
def test_a_child_of_a_user_of_pyopencl():
    import pyopencl

    assert in_forked_child(opencl_sum, 1) == ITEMS  # Importing it starts no driver.
    assert pyopencl.get_platforms()[0].get_devices()
    assert in_forked_child(only_the_host_works)


@alone
def test_forking_while_other_threads_are_mid_call():
    done = threading.Event()

    def work():
        while not done.is_set():
            assert opencl_sum(1) == ITEMS

    def child():
        assert default_sum(1) == ITEMS
        try:
            return opencl_sum(1) == ITEMS  # This child came before the threads' first call.
        except clreduce.Error:
            return only_the_host_works()

    threads = [threading.Thread(target=work, daemon=True) for _ in range(2)]
    for thread in threads:
        thread.start()
    # The first forks fall into the start of the driver and the build, the others into launches.
    assert all(in_forked_child(child) for _ in range(15))
    assert opencl_sum(1) == ITEMS
    assert all(in_forked_child(child) for _ in range(15))
    done.set()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@alone
def test_a_pool_after_the_parent_has_used_opencl(method):
    assert opencl_sum(1) == ITEMS
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(default_sum, [1, 2]) == [ITEMS, 2 * ITEMS]
        if method == "fork":
            with pytest.raises(clreduce.Error, match="spawn"):
                pool.map(opencl_sum, [1, 2])
        else:
            assert pool.map(opencl_sum, [1, 2]) == [ITEMS, 2 * ITEMS]


@alone
def test_a_child_forked_by_the_thread_in_mid_call(device):
    """Other threads of that call gather the big-endian elements, and the child has none of them."""
    endless = np.broadcast_to(np.ones(1 << 12, ">f4"), (1 << 36, 1 << 12))
    parent = os.getpid()

    def fork(*_):
        if child := os.fork():
            raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    with clreduce.progress(fork), pytest.raises(clreduce.Error, match="spawn"):
        clreduce.sum(endless, device=device)
    assert os.getpid() != parent
    os._exit(0)
