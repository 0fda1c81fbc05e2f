"""Ctrl-C, Python's signal handlers, and exit."""

import ctypes
import mmap
import os
import signal
import threading
import time

import numpy as np
import pytest
from isolation import alone, python

import clreduce

ROW = np.arange(1 << 12, dtype=np.float32)


def seconds_to_interrupt(call):
    sent = []

    def interrupt():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(0.2, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    return time.monotonic() - sent[0]


def assert_prompt(reduce, row):
    """`reduce` takes rows. Those here are one row repeated, so that they could last for hours."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs start without.
    few, endless = (repeated(row, count) for count in (1 << 13, 1 << 36))
    expected = reduce(few)
    # The best of a few tries, because the first may build a kernel and a busy machine stalls.
    assert any(seconds_to_interrupt(lambda: reduce(endless)) < 0.5 for _ in range(5))
    assert np.array_equal(reduce(few), expected)


def repeated(row, count):
    if isinstance(row, np.ndarray):
        return np.broadcast_to(row, (count, row.size))
    view = row._view
    return clreduce._functions.device_array._wrap(
        view.with_layout((count, *view.shape), (0, *view.strides))
    )


@alone
def test_ctrl_c_on_the_host():
    assert_prompt(lambda rows: clreduce.sum(rows, device="host"), ROW)
    assert_prompt(lambda rows: clreduce.var(rows, axis=0, device="host"), ROW)
    assert_prompt(lambda rows: clreduce.median(rows, device="host"), ROW)
    assert_prompt(lambda rows: clreduce.median(rows[:, :40], axis=0, device="host"), ROW)


@alone
def test_ctrl_c_on_a_device(device):
    assert_prompt(lambda rows: clreduce.sum(rows, device=device), ROW)
    assert_prompt(lambda rows: clreduce.sum(rows, axis=0, device=device), ROW)
    assert_prompt(lambda rows: clreduce.median(rows[:, :40], device=device), ROW)
    assert_prompt(clreduce.sum, clreduce.to_device(ROW, device))


@alone
def test_ctrl_c_while_each_element_costs_a_page_fault():
    def sum_untouched_pages():
        memory = mmap.mmap(-1, 1 << 36, mmap.MAP_PRIVATE, mmap.PROT_READ)
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        clreduce.sum(np.frombuffer(memory, np.float32)[::1024], device="host")

    signal.signal(signal.SIGINT, signal.default_int_handler)
    assert any(seconds_to_interrupt(sum_untouched_pages) < 0.5 for _ in range(5))


@alone
def test_a_terminals_ctrl_c_spares_the_drivers_linker(tmp_path):
    """A terminal signals the whole process group, which here is this interpreter's own."""
    assert os.getpgrp() == os.getpid()
    os.environ["POCL_CACHE_DIR"] = str(tmp_path)
    devices, received, done = clreduce.devices(), [], threading.Event()
    signal.signal(signal.SIGINT, lambda number, _: received.append(number))

    def press():
        while not done.wait(0.001):
            os.killpg(0, signal.SIGINT)

    presser = threading.Thread(target=press, daemon=True)
    presser.start()
    totals = {clreduce.sum(ROW, device=device) for device in devices if device.kind == "cpu"}
    done.set()
    presser.join()
    assert totals <= {ROW.sum()}
    assert received or not totals


def handlers():
    """Each signal's handler as the kernel has it; signal.getsignal() only knows Python's belief."""
    found = {}
    for number in set(range(1, 32)) - {signal.SIGFPE}:  # PoCL needs that one.
        action = (ctypes.c_void_p * 32)()
        ctypes.CDLL(None).sigaction(number, None, action)
        found[number] = action[0]
    stack = (ctypes.c_void_p * 3)()
    ctypes.CDLL(None).sigaltstack(None, stack)
    return found, stack[0]


@alone
def test_handlers_survive_the_start_of_drivers_and_builds(tmp_path):
    os.environ["POCL_CACHE_DIR"] = str(tmp_path)
    received = []
    signal.signal(signal.SIGUSR1, lambda number, _: received.append(number))
    before = handlers()
    for device in clreduce.devices():
        assert handlers() == before
        assert clreduce.sum(ROW, device=device) == ROW.sum()
        assert handlers() == before
    signal.raise_signal(signal.SIGUSR1)
    assert received == [signal.SIGUSR1]


@alone
def test_a_handler_set_while_another_thread_builds_is_kept(tmp_path):
    os.environ["POCL_CACHE_DIR"] = str(tmp_path)
    clreduce.devices()
    received = []
    builder = threading.Thread(target=lambda: clreduce.sum(ROW, device=0))
    builder.start()
    builder.join(0.1)
    signal.signal(signal.SIGUSR2, lambda number, _: received.append(number))
    builder.join()
    signal.raise_signal(signal.SIGUSR2)
    assert received == [signal.SIGUSR2]


DAEMONS = """
import atexit, sys, threading, time
atexit.register(lambda: print(clreduce.sum(np.ones(3, np.float32), device="host")))
import numpy as np, clreduce
device, seconds = sys.argv[1], float(sys.argv[2])

def work(rows):
    while True:
        clreduce.sum(np.broadcast_to(np.ones(1 << 16, np.float32), (rows, 1 << 16)), device=device)

for rows in (1, 1, 1 << 30):
    threading.Thread(target=work, args=[rows], daemon=True).start()
if seconds < 0:
    clreduce.sum(np.ones(1 << 16, np.float32), device=device)
time.sleep(abs(seconds))
"""


@pytest.mark.parametrize("seconds", [0.01, 0.3, -0.01, -0.2], ids="start build first warm".split())  # noqa: SIM905
def test_exit_with_daemon_threads_mid_call(device, seconds, tmp_path):
    cold = {"POCL_CACHE_DIR": tmp_path} if seconds > 0 else {}
    code, out, err = python("-c", DAEMONS, device.index, seconds, **cold)
    assert (code, out, err) == (0, "3.0\n", ""), err


def test_exit_with_daemon_threads_in_the_host_engine():
    assert python("-c", DAEMONS, "host", 0.1) == (0, "3.0\n", "")


def test_an_exit_handler_may_use_a_device(device):
    program = f"""
import atexit
atexit.register(lambda: print(clreduce.sum(resident)))
import numpy as np, clreduce
resident = clreduce.to_device(np.ones(5, np.float32), {device.index})
"""
    assert python("-c", program) == (0, "5.0\n", "")
