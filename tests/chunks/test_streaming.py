"""Host arrays and files that no single allocation holds."""

import subprocess
import sys

import numpy as np
import oracle
import pytest

import clreduce

LIMIT_BYTES = 1 << 20


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A read-only file of several times LIMIT_BYTES, which starts at an odd place in a page."""
    path = tmp_path_factory.mktemp("streaming") / "cube"
    cube = np.random.default_rng(11).normal(size=(90, 110, 130)).astype(np.float32)
    path.write_bytes(bytes(12) + cube.tobytes())
    return np.memmap(path, np.float32, "r", 12, cube.shape)


@pytest.fixture(scope="module")
def sums(stored):
    return {axis: oracle.reduce("sum", stored, axis) for axis in AXES}


AXES = [None, 0, 1, 2, (0, 2)]


@pytest.mark.parametrize("axis", AXES, ids=str)
def test_each_byte_goes_to_a_discrete_device_once(opencl_engine, pretend, stored, sums, axis):
    pretend(max_allocation_bytes=LIMIT_BYTES, shares_memory=False)
    with clreduce.profile() as runs:
        oracle.assert_same(opencl_engine.sum(stored, axis), sums[axis])
    assert stored.nbytes <= runs[0].bytes_copied < 1.25 * stored.nbytes


@pytest.mark.parametrize("axis", AXES, ids=str)
def test_beyond_the_largest_allocation(engine, pretend, stored, sums, axis):
    pretend(max_allocation_bytes=LIMIT_BYTES)
    oracle.assert_same(engine.sum(stored, axis), sums[axis])


@pytest.mark.parametrize("name", ["var", "argmax"])
@pytest.mark.parametrize("axis", [None, 0])
def test_states_carry_over_from_chunk_to_chunk(device, pretend, stored, name, axis):
    pretend(max_allocation_bytes=LIMIT_BYTES, shares_memory=False)
    view = stored[::-1, :40].T
    result = getattr(clreduce, name)(view, axis, device=device)
    oracle.assert_same(result, oracle.reduce(name, view, axis))


def test_to_device_goes_through_staging_buffers(device, pretend):
    pretend(shares_memory=False)
    a = np.arange(40_000_003, dtype=np.int32)
    for source in (a, a[::-3]):
        with clreduce.to_device(source, device) as d:
            assert np.array_equal(d.numpy(), source)


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("streaming") / "large"
    np.memmap(path, np.float32, "w+", shape=(1 << 14, 1 << 14))[::4097, ::4097] = 1.5
    yield path
    path.unlink()


# The file is sparse, and its pages are the system's to drop: only anonymous memory counts.
LARGE_FILE = """
import re, sys, threading, numpy as np, clreduce
path, place, axis = sys.argv[1], sys.argv[2], eval(sys.argv[3])
a = np.memmap(path, np.float32, "r+", shape=(1 << 14, 1 << 14))
discrete = {"shares_memory": False} if place == "discrete" else {}
clreduce._core.pretend({"max_allocation_bytes": 128 << 20, **discrete})
device = "host" if place == "host" else None
vector = None if place == "host" else True

def anonymous_bytes():
    return 1024 * int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])

def watch():
    while not finished.wait(0.005):
        samples.append(anonymous_bytes())

clreduce.sum(a[:64], axis, device=device, vector=vector)
samples, finished = [anonymous_bytes()], threading.Event()
threading.Thread(target=watch, daemon=True).start()
result = clreduce.sum(a, axis, device=device, vector=vector)
finished.set()
print(result.sum(), np.count_nonzero(result), max(samples) - samples[0], len(samples))
"""


@pytest.mark.parametrize("place", ["host", "device", "discrete"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_memory_stays_bounded_on_a_large_file(large_file, place, axis):
    command = [sys.executable, "-c", LARGE_FILE, large_file, place, str(axis)]
    total, nonzero, grown_bytes, samples = subprocess.check_output(command, timeout=300).split()
    assert (float(total), int(nonzero)) == (24, 1 if axis is None else 4)
    assert int(samples) > 1
    assert int(grown_bytes) < 256 << 20
