"""Where a call runs, and what `profile` says about it."""

import threading

import numpy as np
import pytest
from engines import HOST

import clreduce

ONES = np.ones(8192, np.float32)


def run_of(a=ONES, **arguments):
    with clreduce.profile() as runs:
        assert clreduce.sum(a, **arguments) == a.size
    (run,) = runs
    return run


def default_device():
    return min(clreduce.devices(), key=lambda device: device.kind != "gpu")


def test_small_arrays_stay_on_the_host():
    run = run_of()
    assert (run.device, run.bytes_copied) == (None, 0)
    assert run.reason


@pytest.mark.parametrize("vector", [True, False, np.True_])
def test_vector_alone_means_the_default_device(vector):
    assert run_of(vector=vector).device == default_device()


def test_ways_to_name_a_device(device):
    devices = clreduce.devices()
    assert run_of(device=device).device == device
    assert run_of(device=devices.index(device)).device == device
    assert run_of(device=device.kind).device.kind == device.kind
    if sum(device.name[1:] in other.name for other in devices) == 1:
        assert run_of(device=device.name[1:]).device == device


@pytest.mark.parametrize("unknown", ["no such device", 99])
def test_an_unknown_device_lists_those_there_are(unknown):
    for a in (ONES, ONES[:0]):
        with pytest.raises((ValueError, clreduce.NoDeviceError)) as caught:
            clreduce.sum(a, device=unknown)
        assert all(device.name in str(caught.value) for device in clreduce.devices())


def test_the_host_has_no_opencl_kernels():
    assert run_of(device="host").device is None
    for vector in (True, False):
        with pytest.raises(ValueError, match="host"):
            clreduce.sum(ONES, device="host", vector=vector)


def test_the_environment_supplies_a_device(device, monkeypatch):
    monkeypatch.setenv("CLREDUCE_DEVICE", str(clreduce.devices().index(device)))
    assert run_of().device == run_of(vector=True).device == device
    assert clreduce.to_device(ONES).device == device
    assert run_of(device="host").device is None


@pytest.mark.parametrize("host", ["host", "HOST"])
def test_vector_and_to_device_ignore_host_in_the_environment(monkeypatch, host):
    monkeypatch.setenv("CLREDUCE_DEVICE", host)
    assert run_of().device is None
    assert run_of(vector=True).device == default_device()
    assert run_of(clreduce.to_device(ONES)).device == default_device()


def test_a_device_array_is_reduced_where_it_is(device):
    resident = clreduce.to_device(ONES, device)
    assert run_of(resident).device == run_of(resident, device=device).device == device
    assert run_of(resident).bytes_copied < ONES.nbytes
    for other in {"host", *clreduce.devices()} - {device}:
        with pytest.raises(ValueError, match="device"):
            clreduce.sum(resident, device=other)


def test_large_arrays_stay_on_the_host_however_often_they_come(device):
    large = np.ones(2**23, np.float32)
    run_of(large, device=device)
    assert {run_of(large).device for _ in range(300)} == {None}


def test_the_fields_of_a_record(opencl_engine):
    with clreduce.profile() as runs:
        opencl_engine.sum(ONES)
    (run,) = runs
    assert (run.vector_width > 1) == opencl_engine.vector
    assert run.kernel_seconds > 0
    assert run.bytes_copied >= 0
    assert run.reason


def test_profiles_nest_and_end():
    with clreduce.profile() as outer:
        HOST.sum(ONES)
        with pytest.raises(ZeroDivisionError), clreduce.profile() as inner:
            clreduce.sum(ONES, vector=True)
            raise ZeroDivisionError
        clreduce.sum(ONES)
    clreduce.sum(ONES)
    assert len(outer) == 3
    assert inner == [outer[1]]


def test_profiles_may_end_in_any_order():
    first, second = clreduce.profile(), clreduce.profile()
    first_runs, second_runs = first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    clreduce.sum(ONES)
    second.__exit__(None, None, None)
    clreduce.sum(ONES)
    assert (len(first_runs), len(second_runs)) == (0, 1)


def test_a_profile_sees_only_its_own_thread():
    with clreduce.profile() as runs:
        other = threading.Thread(target=clreduce.sum, args=[ONES])
        other.start()
        other.join()
    assert runs == []


def test_a_profile_shows_as_an_escaped_table():
    with clreduce.profile() as runs:
        clreduce.sum(ONES)
    runs.append(runs[0]._replace(kernel="<script>"))
    html = runs._repr_html_()
    assert html.count("<tr") == 3
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_the_exceptions():
    assert issubclass(clreduce.NoDeviceError, clreduce.Error)
    assert issubclass(clreduce.Error, RuntimeError)
