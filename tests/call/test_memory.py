"""No temporary of the input's size, measured as the growth of a fresh process's peak memory."""

import os
import subprocess
import sys

import clreduce

MIB = 2**20

# Anything of a quarter of the input's size breaks the bound. CI also runs this on 4 GiB.
INPUT_BYTES = int(os.environ.get("CLREDUCE_TEST_INPUT_MIB", 1024)) * MIB
BOUND_BYTES = 256 * MIB

PROGRAM = """
import sys
import numpy as np
import clreduce

def status_bytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith(field))

def calls(a, mask, out, **on):
    wide, pairs = a.reshape(-1, 4096), a.reshape(2, -1)
    yield "var", lambda: clreduce.var(a, **on)
    yield "nanmean", lambda: clreduce.nanmean(wide, axis=0, **on)
    yield "where", lambda: clreduce.mean(a, where=mask, **on)
    yield "masked", lambda: clreduce.sum(np.ma.array(a, mask=mask), **on)
    yield "big-endian", lambda: clreduce.sum(a.view(">f4"), **on)
    yield "converted", lambda: clreduce.sum(a, dtype="f8", **on)
    yield "promoted", lambda: clreduce.vdot(a, mask, **on)
    yield "many states", lambda: clreduce.var(a.reshape(8, -1), 0, out=out[: a.size // 8], **on)
    yield "C out", lambda: clreduce.max(a.reshape(2, -1, 64).T, 2, out.reshape(64, -1), **on)
    half, by = pairs[0], np.arange(2)
    yield "running", lambda: clreduce.cumsum(half, out=out.view(">f4"), **on)
    yield "in place", lambda: clreduce.move_max(out, 1000, 1, out=out, **on)
    stepped, turned = pairs[:, ::2], out[::-1].reshape(2, -1)
    yield "groups", lambda: clreduce.sum(stepped, 0, by=by, out=turned, **on)
    table = a.reshape(-1, 2)
    yield "interleaved", lambda: clreduce.max(table[:, :1], 1, table[:, 1], **on)
    yield "reversed out", lambda: clreduce.sum(pairs, axis=0, out=out[::-1], **on)

def operands(items):
    mask = np.zeros(items, bool)
    mask[::3] = True
    return np.full(items, 1.5, "f4"), mask, np.ones(items // 2, "f4")

device, items = sys.argv[1], int(sys.argv[2]) // 4
for _, call in calls(*operands(1 << 20), device=device):  # The compiler's memory does not count.
    call()
large = operands(items)
before = status_bytes("VmRSS")
for name, call in calls(*large, device=device):
    call()
    print(name, status_bytes("VmHWM") - before, sep=":")
assert large[2].min() == large[2].max() == 3
"""


def check_growth(device):
    command = [sys.executable, "-c", PROGRAM, device, str(INPUT_BYTES)]
    # With a cache, the small calls might leave it to a large one to start the compiler.
    environment = os.environ | {"POCL_KERNEL_CACHE": "0"}
    lines = subprocess.check_output(command, text=True, env=environment)
    growth = {name: int(size) for name, size in (line.split(":") for line in lines.splitlines())}
    assert len(growth) == 14
    assert max(growth.values()) < BOUND_BYTES, growth


def test_on_the_host():
    check_growth("host")


def test_on_a_device(device):
    check_growth(str(clreduce.devices().index(device)))
