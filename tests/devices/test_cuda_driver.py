"""The CUDA backend without a GPU, on a stand-in for the driver."""

import ctypes
import itertools
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import cuda_arrays
import numpy as np
import oracle
import pytest
from cuda_arrays import asarray
from cuda_stand_in import StandIn
from isolation import alone, in_forked_child
from oracle import assert_same

import clreduce
from clreduce import _core

GRID = np.arange(60 * 200, dtype=np.float32).reshape(60, 200) % 17
COLUMNS = GRID.sum(axis=0)


@pytest.fixture
def place(cuda_stand_in_path, tmp_path):
    return cuda_stand_in_path, tmp_path


def columns_are_right(x):
    return np.array_equal(clreduce.sum(x, axis=0).numpy(), COLUMNS)


def attempt(driver, which, call, code=999, error=clreduce.Error):
    """Fail a call of the driver, and return its name; None if there was no such call."""
    try:
        with driver.failing(which, code):
            result = call()
    except error as failure:
        assert f"{driver.failed} failed with" in str(failure), (driver.failed, failure)
    else:  # Nothing can be done about a failure to give memory back, or need be.
        assert driver.failed in (None, "cuCtxPushCurrent", "cuCtxPopCurrent"), driver.failed
        assert_same(result.numpy(), COLUMNS)
    assert (driver.pending, driver.library.context_depth()) == (0, 0), driver.failed
    assert driver.library.capture_mode() == 0, driver.failed
    return driver.failed


# In the order of a first call. What comes before a failure stays done.
FIRST_CALL = """
    cuInit nvrtcVersion cuPointerGetAttribute cuDeviceGet cuDeviceGetAttribute cuDeviceGetName
    cuDeviceTotalMem cuDriverGetVersion nvrtcGetNumSupportedArchs nvrtcGetSupportedArchs
    cuDevicePrimaryCtxRetain cuStreamCreate cuEventCreate cuMemHostAlloc
    nvrtcCreateProgram nvrtcCompileProgram nvrtcGetCUBINSize nvrtcGetCUBIN cuModuleLoadData
    cuModuleGetFunction cuFuncGetAttribute cuMemcpyHtoDAsync cuLaunchKernel cuMemcpyDtoHAsync
"""


@alone
def test_every_call_fails_in_turn(place):
    driver = StandIn(*place)
    x = asarray(GRID)

    def call():
        with clreduce.profile():
            return clreduce.sum(x, axis=0, where=np.ones(200, bool))

    for name in FIRST_CALL.split():
        assert attempt(driver, name, call) == name
    assert_same(call().numpy(), COLUMNS)
    failed = set()
    for nth in itertools.count(1):
        failed.add(attempt(driver, nth, call))
        if None in failed:
            break
        assert_same(call().numpy(), COLUMNS)
    assert {"cuStreamIsCapturing", "cuMemAlloc", "cuLaunchKernel", "cuEventElapsedTime"} <= failed


@alone
def test_calls_leave_nothing_behind(place):
    driver = StandIn(*place)
    x = asarray(GRID)
    assert columns_are_right(x)
    objects, references = driver.objects, sys.getrefcount(x)
    assert attempt(driver, "cuMemAlloc", lambda: clreduce.sum(x, axis=0), 2, MemoryError)
    assert attempt(driver, "cuLaunchKernel", lambda: clreduce.sum(x, axis=0))
    with ThreadPoolExecutor(1) as pool:
        assert all(pool.map(columns_are_right, [x] * 20))
    assert driver.objects <= objects and sys.getrefcount(x) == references
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(columns_are_right, [x] * 100))
    assert driver.pending == 0


@alone
def test_a_call_follows_pending_work_and_waits_once(place):
    driver = StandIn(*place)

    def filled_later():
        x = asarray(np.zeros_like(GRID))
        arguments = 1, x.address, GRID.ctypes.data, GRID.nbytes
        driver.library.defer_copy(*map(ctypes.c_void_p, arguments))
        return x

    assert columns_are_right(filled_later())  # A trial comes first.
    x, objects, driver.waits = filled_later(), driver.objects, 0
    result = clreduce.sum(x, axis=0)
    assert driver.waits == 1
    assert_same(result.numpy(), COLUMNS)
    for name in ("cuStreamQuery", "cuEventCreate", "cuEventRecord", "cuStreamWaitEvent"):
        x = filled_later()
        assert attempt(driver, name, lambda x=x: clreduce.sum(x, axis=0)) == name
        assert columns_are_right(x)
    del result
    assert driver.objects <= objects


@alone
def test_gpus_captures_and_forks(place):
    driver = StandIn(*place)
    x, other = asarray(GRID), asarray(GRID, gpu=1)
    with clreduce.profile() as runs:
        result = clreduce.sum(other, axis=0, device="gpu")
    assert (result.gpu, runs[0].device.name, runs[0].bytes_copied) == (1, "stand-in 1", 0)
    assert_same(result.numpy(), COLUMNS)
    assert clreduce.sum(other, axis=0, device="GPU").gpu == 1
    with pytest.raises(ValueError, match=r"different devices.*move them"):
        clreduce.vecdot(x, other)
    with pytest.raises(ValueError, match="different devices"):
        clreduce.sum(x, axis=0, out=result)
    with pytest.raises(ValueError, match="on another device: stand-in 0"):
        clreduce.sum(x, device="host")

    driver.capturing = 1
    with pytest.raises(clreduce.Error, match="outside the capture"):
        clreduce.sum(x)
    driver.capturing = 0

    def in_child():
        with pytest.raises(clreduce.Error, match=r"CUDA cannot be used in a process forked.*spawn"):
            clreduce.sum(x)
        return clreduce.sum(GRID)

    assert in_forked_child(in_child) == GRID.sum()


@alone
def test_an_array_without_memory_is_refused_before_any_launch(place):
    driver = StandIn(*place)
    x = asarray(GRID)
    nothing = cuda_arrays.Array(GRID, 0, 0, None)
    past_its_end = cuda_arrays.Array(GRID, x.address + 4, 0, x.memory)
    for hollow in (nothing, nothing[1:], nothing[::-1], past_its_end):
        for call in [
            lambda a: clreduce.sum(a),
            lambda a: clreduce.cumsum(a, 0),
            lambda a: clreduce.mean(x[: a.shape[0]], weights=a),
            lambda a: clreduce.sum(x, 0, out=a[-1]),
            lambda a: clreduce.Accumulator().add(a),
        ]:
            with pytest.raises(TypeError, match="no memory of its own"):
                call(hollow)
    assert driver.compilations == 0
    assert clreduce.sum(nothing[:0]).numpy() == 0
    assert columns_are_right(x)


@alone
def test_managed_memory_is_reduced_on_the_gpu_that_has_it(place):
    StandIn(*place)
    managed = asarray(GRID, gpu=1)
    managed._tensor.device_type, managed._tensor.gpu = 13, 0  # as DLPack prescribes
    result = clreduce.sum(managed, axis=0)
    assert result.gpu == 1
    assert_same(result.numpy(), COLUMNS)


@alone
def test_no_capture_is_spoiled(place):
    driver = StandIn(*place)
    x, labels = asarray(GRID), np.arange(60) % 3
    driver.capturing_elsewhere = 1  # from the first call, which allocates and compiles
    groups = clreduce.Groups(labels)
    result = clreduce.sum(x, 0, by=groups)
    driver.capturing_elsewhere = 0
    assert_same(result.numpy(), clreduce.sum(GRID, 0, by=labels))

    objects = driver.objects
    driver.capturing = 1
    del groups, result
    assert driver.objects == objects - 3  # the labels, their list and the result
    assert (driver.spoiled_captures, driver.library.capture_mode()) == (0, 0)


@pytest.mark.parametrize(
    ("architecture", "nvrtc", "is_ptx"), [(70, 12, False), (120, 13, False), (120, 12, True)]
)
@alone
def test_a_gpu_that_is_newer_than_nvrtc_gets_ptx(place, architecture, nvrtc, is_ptx):
    driver = StandIn(*place)
    driver.architecture, driver.nvrtc_major = architecture, nvrtc
    assert columns_are_right(asarray(GRID))
    assert driver.ptx_modules == (driver.compilations if is_ptx else 0)


@pytest.mark.parametrize(
    ("architecture", "version", "cause"),
    [(70, 13000, "no longer compiles.*sm_70"), (80, 12080, "too new for this driver")],
)
@alone
def test_an_nvrtc_that_is_too_new_names_the_package(place, architecture, version, cause):
    driver = StandIn(*place)
    driver.architecture, driver.driver_version = architecture, version
    with pytest.raises(clreduce.Error, match=f"NVRTC 13.0 .*{cause}.*nvidia-cuda-nvrtc-cu12"):
        clreduce.sum(asarray(GRID))


@alone
def test_arguments_and_results(place):
    StandIn(*place)
    x, keep = asarray(GRID), GRID > 3
    whole = clreduce.sum(x)
    assert type(whole) is cuda_arrays.Array
    assert_same(whole.numpy(), np.array(GRID.sum()))
    for a in [GRID[::-1, 1:], GRID.T, GRID[:0], GRID[:, :0], np.broadcast_to(GRID[0], GRID.shape)]:
        assert_same(clreduce.sum(asarray(a), 0).numpy(), oracle.reduce("sum", a, 0))
    permuted = GRID.reshape(6, 10, 200).T
    assert_same(clreduce.sum(asarray(permuted), 2).numpy().copy(), permuted.sum(2).copy())
    for where in (keep, asarray(keep)):
        assert_same(clreduce.sum(x, 0, where=where).numpy(), GRID.sum(0, where=keep))
    assert_same(clreduce.sum(x, 0, complex).numpy(), COLUMNS.astype(complex))

    assert_same(clreduce.sum(x, 0, out=np.empty(200, "f4")), COLUMNS)
    out = asarray(np.zeros(400, "f4"))
    clreduce.sum(x, 0, out=out[::-2])
    assert_same(out.numpy()[::-2], COLUMNS)
    with pytest.raises(ValueError, match="read-only, or broadcast"):
        clreduce.sum(x, 0, out=asarray(np.broadcast_to(np.float32(0), 200)))
    _core.pretend({"tile_items": 1000})
    assert_same(clreduce.sum(x, 0, out=x[-1, ::-1]).numpy(), COLUMNS)


def compilations(place, nvrtc_minor=0):
    """Of one call in a fresh process."""

    def call():
        driver = StandIn(*place)
        driver.nvrtc_minor = nvrtc_minor
        assert columns_are_right(asarray(GRID))
        return driver.compilations

    return in_forked_child(call)


@alone
def test_the_cache(place):
    folder = place[1] / "clreduce"
    count = compilations(place)
    files = sorted(folder.iterdir())
    assert count == len(files) > 0
    assert compilations(place) == 0

    whole = files[0].read_bytes()
    for damaged in [whole[: len(whole) // 2], whole.replace(b"kernel", b"kerneL")]:
        files[0].write_bytes(damaged)
        assert compilations(place) == 1
        assert files[0].read_bytes() == whole

    assert compilations(place, nvrtc_minor=1) == count
    shutil.rmtree(folder)
    folder.write_text("in the way, even of root")
    assert compilations(place) == count


@alone
def test_what_is_missing_is_named(place):
    StandIn(*place)
    x, finder = asarray(GRID), sys.modules["cuda.pathfinder"]

    def find_nothing(_):
        raise RuntimeError

    for stand_in, message in [
        (None, r"pip install 'clreduce\[cuda\]'"),
        (type(finder)(load_nvidia_dynamic_lib=find_nothing), "pip install nvidia-cuda-nvrtc"),
    ]:
        sys.modules["cuda.pathfinder"] = stand_in
        with pytest.raises(clreduce.Error, match=message):
            clreduce.sum(x)
    with pytest.raises(clreduce.Error, match="cannot load NVRTC"):
        _core.start_cuda(os.fsencode(place[1] / "nothing"), b"")
    with pytest.raises(clreduce.Error, match=r"NVRTC is too old: .* has no nvrtcVersion"):
        _core.start_cuda(b"libm.so.6", b"")


@alone
def test_scans_give_arrays_of_the_library_and_may_overlap(place):
    StandIn(*place)
    x, sums = asarray(GRID), GRID.cumsum(axis=1)
    with clreduce.profile() as runs:
        assert_same(clreduce.cumsum(x, 1).numpy(), sums)
    assert [(run.device.platform, run.kernel, run.bytes_copied) for run in runs] == [
        ("CUDA", "scan", 0)
    ]
    assert_same(clreduce.move_mean(x, 7).numpy(), clreduce.move_mean(GRID, 7))
    with_zeros = clreduce.cumulative_sum(x, axis=1, include_initial=True)
    assert_same(with_zeros.numpy(), np.insert(sums, 0, 0, 1))
    domain = {"by": np.arange(200) % 3, "on": np.arange(200) // 2}
    by_time = clreduce.move_mean(x, 7, weights=x, **domain)
    assert_same(by_time.numpy(), clreduce.move_mean(GRID, 7, weights=GRID, **domain))
    assert clreduce.cumsum(x, 1, out=x) is x
    assert_same(x.numpy(), sums)
    assert clreduce.cumsum(asarray(GRID[:0]), 1).numpy().shape == (0, 200)
