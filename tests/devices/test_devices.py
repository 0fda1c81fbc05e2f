"""Listing devices, naming one, and `python -m clreduce`."""

import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest

import clreduce

ONES = np.ones(100, np.float32)
DEVICES = clreduce.devices()
DEFAULT = next((device for device in DEVICES if device.kind == "gpu"), DEVICES[0])


def place_of(**arguments):
    with clreduce.profile() as runs:
        assert clreduce.sum(ONES, **arguments) == ONES.size
    return runs[0].device


def test_a_device_describes_itself(device):
    assert DEVICES[device.index] is device
    assert device.kind in ("gpu", "cpu", "other")
    assert device.name == device.name.strip() != ""
    assert device.platform and device.driver
    assert 0 < device.max_allocation_bytes <= device.memory_bytes
    assert device.compute_units > 0
    assert device.name in repr(device)


def test_changing_the_list_changes_nothing_else():
    clreduce.devices().clear()
    assert clreduce.devices() == DEVICES


def test_the_ways_to_name_a_device(device):
    for name in (device, device.index, np.int8(device.index), str(device.index)):
        assert place_of(device=name) == device
    first_of_kind = next(other for other in DEVICES if other.kind == device.kind)
    assert place_of(device=device.kind) == place_of(device=device.kind.upper()) == first_of_kind


def test_a_part_of_a_name_must_fit_one_device(device):
    part = device.name[1:].swapcase()
    if sum(part.lower() in other.name.lower() for other in DEVICES) == 1:
        assert place_of(device=part) == device
    else:
        with pytest.raises(ValueError, match="more than one"):
            place_of(device=part)


def test_the_defaults():
    assert place_of() is None
    assert place_of(device="host") is None
    assert place_of(vector=True) == place_of(vector=False) == DEFAULT
    assert clreduce.to_device(ONES).device == DEFAULT


@pytest.mark.parametrize("name", ["no such device", "", len(DEVICES), 10**30, "1.5 "])
def test_an_unknown_device_is_told_those_there_are(name):
    with pytest.raises(ValueError, match=f"device='{name}' fits none") as raised:
        place_of(device=name)
    assert all(f"{device.index}: {device.name}" in str(raised.value) for device in DEVICES)


@pytest.mark.parametrize(
    ("name", "error"),
    [
        (-1, ValueError),
        ("a\0b", ValueError),
        (True, TypeError),
        (0.0, TypeError),
        (b"0", TypeError),
    ],
)
def test_what_cannot_name_a_device(name, error):
    with pytest.raises(error, match="device"):
        place_of(device=name)


def test_the_host_has_no_kernels_and_no_device_memory():
    with pytest.raises(ValueError, match="host"):
        place_of(device="host", vector=True)
    with pytest.raises(ValueError, match="host"):
        clreduce.to_device(ONES, "host")


def test_a_pickled_device_is_found_by_its_name(device):
    assert place_of(device=pickle.loads(pickle.dumps(device))) == device
    assert place_of(device=dataclasses.replace(device, index=99)).name == device.name
    with pytest.raises(ValueError, match="not among"):
        place_of(device=dataclasses.replace(device, name="on another machine"))


def test_the_variable_supplies_a_device(monkeypatch, device):
    monkeypatch.setenv("CLREDUCE_DEVICE", str(device.index))
    assert place_of() == place_of(vector=True) == clreduce.to_device(ONES).device == device
    assert place_of(device="host") is None


def test_calls_that_need_opencl_ignore_host_in_the_variable(monkeypatch):
    monkeypatch.setenv("CLREDUCE_DEVICE", "host")
    assert place_of() is None
    assert place_of(vector=True) == clreduce.to_device(ONES).device == DEFAULT


def test_an_empty_variable_counts_as_unset(monkeypatch):
    monkeypatch.setenv("CLREDUCE_DEVICE", "")
    assert place_of() is None


def test_a_bad_variable_is_named_and_spares_device_arrays(monkeypatch, device):
    resident = clreduce.to_device(ONES, device)
    monkeypatch.setenv("CLREDUCE_DEVICE", "no such device")
    with pytest.raises(ValueError, match="CLREDUCE_DEVICE='no such device'"):
        place_of()
    assert clreduce.sum(resident) == ONES.size


def test_notebook_tables_escape_names():
    assert DEVICES._repr_html_().count("<tr>") == 1 + len(DEVICES)
    table = dataclasses.replace(DEFAULT, name="<b>A & B</b>")._repr_html_()
    assert "<td>&lt;b&gt;A &amp; B&lt;/b&gt;</td>" in table


def test_the_command_checks_every_device():
    report = subprocess.check_output([sys.executable, "-m", "clreduce"], text=True, timeout=300)
    assert all(f"{device.index}: {device.name}" in report for device in DEVICES)
    assert report.count(": ok\n") == 1 + 2 * len(DEVICES)
