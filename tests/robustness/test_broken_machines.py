"""Import works, default calls answer, and `python -m clreduce` names the cause and the cure."""

import json
import os
import shutil
from pathlib import Path

import pytest
from isolation import python

import clreduce

INSTALL = "apt install pocl-opencl-icd"

# Lists the devices, makes two default calls that want OpenCL, and one that insists.
USE = """
import json, sys, warnings
sys.prefix = sys.argv[1] or sys.prefix
import numpy as np, clreduce
clreduce._core.pretend({"start_seconds": 0})
ones = np.ones(1 << 24, np.float32)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    assert clreduce.sum(ones) == clreduce.sum(ones) == ones.size
try:
    assert clreduce.sum(ones, vector=True) == ones.size
    error = None
except clreduce.Error as failure:
    error = f"{type(failure).__name__}: {failure}"
names = [device.name for device in clreduce.devices()]
print(json.dumps([names, [str(warning.message) for warning in caught], error]))
"""


def use(prefix="", **environment):
    code, out, err = python("-c", USE, prefix, **environment)
    assert code == 0, err
    return json.loads(out)


def assert_no_device(*phrases, **environment):
    names, warnings, error = use(**environment)
    assert names == []
    assert len(warnings) == 1
    assert INSTALL in warnings[0]
    assert error.startswith("NoDeviceError")
    code, report, _ = python("-m", "clreduce", **environment)
    assert code == 1
    for phrase in (*phrases, INSTALL):
        assert phrase in report
        assert phrase in error


def register(folder, **libraries):
    folder.mkdir(parents=True, exist_ok=True)
    for name, library in libraries.items():
        (folder / f"{name}.icd").write_text(f"{library}\n")
    return folder


def library_path(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))


def loaded_library(*stems):
    clreduce.devices()
    paths = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return min((path for path in paths if Path(path).name.split(".")[0] in stems), default=None)


@pytest.fixture(autouse=True)
def _only_registered_drivers(monkeypatch):
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)


@pytest.fixture(scope="module")
def good_driver():
    return loaded_library("libpocl", "libintelocl") or loaded_library("libnvidia-opencl")


@pytest.fixture
def fake_driver(compile_library):
    return lambda devices, name="libfake.so": compile_library(
        name, "fake_driver.c", f"-DDEVICES={devices}"
    )


@pytest.fixture
def no_loader(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libOpenCL.so.1").touch()
    return {"LD_LIBRARY_PATH": library_path(tmp_path / "lib")}


def test_no_driver(tmp_path):
    assert_no_device("No OpenCL driver", "OCL_ICD_VENDORS", OCL_ICD_VENDORS=tmp_path)


def test_no_loader_and_no_driver(tmp_path, no_loader):
    assert_no_device("libOpenCL.so.1", OCL_ICD_VENDORS=tmp_path, **no_loader)


def test_a_registered_driver_works_without_a_loader(tmp_path, no_loader, good_driver):
    names, warnings, error = use(OCL_ICD_VENDORS=register(tmp_path, a=good_driver), **no_loader)
    assert names
    assert (warnings, error) == ([], None)


def test_a_loader_does_not_get_to_change_the_environment(compile_library):
    folder = compile_library("libOpenCL.so.1", "careless_loader.c").parent
    program = "import clreduce, os; clreduce.devices(); os.system('echo $OCL_ICD_FILENAMES')"
    machine = {"LD_LIBRARY_PATH": library_path(folder), "OCL_ICD_FILENAMES": "a.so:b.so"}
    assert python("-c", program, **machine)[1] == "a.so:b.so\n"


def test_a_driver_that_does_not_load(tmp_path):
    vendors = register(tmp_path, gone="libgone.so")
    assert_no_device("libgone.so does not load", "No such file", OCL_ICD_VENDORS=vendors)


def test_a_platform_without_devices(tmp_path, fake_driver):
    vendors = register(tmp_path, fake=fake_driver(0))
    assert_no_device("Fake Platform has no devices", OCL_ICD_VENDORS=vendors)


def test_broken_drivers_beside_a_good_one(tmp_path, fake_driver, good_driver):
    (tmp_path / "libjunk.so").write_bytes(b"not a library" * 100)
    vendors = register(tmp_path, a=tmp_path / "libjunk.so", b=fake_driver(-1), c=good_driver)
    names, warnings, error = use(OCL_ICD_VENDORS=vendors)
    assert names
    assert (warnings, error) == ([], None)
    code, report, _ = python("-m", "clreduce", OCL_ICD_VENDORS=vendors)
    assert code == 0
    assert "libjunk.so does not load" in report
    assert "Fake Platform: clGetDeviceIDs failed with CL_OUT_OF_RESOURCES" in report


def test_a_device_that_cannot_be_opened(tmp_path, fake_driver):
    vendors = register(tmp_path, fake=fake_driver(1))
    failure = "clCreateContext failed with CL_DEVICE_NOT_AVAILABLE"
    names, warnings, error = use(OCL_ICD_VENDORS=vendors)
    assert names == ["Fake <GPU>"]
    assert [failure in warning for warning in warnings] == [True, True]  # One for each attempt.
    assert error.startswith(f"Error: {failure}")
    code, report, _ = python("-m", "clreduce", OCL_ICD_VENDORS=vendors)
    assert code == 1
    assert f"FAILED: {failure}" in report


@pytest.fixture
def pocl():
    return loaded_library("libpocl") or pytest.skip("concerns only PoCL")


def test_no_linker(tmp_path, pocl):
    vendors = register(tmp_path, pocl=pocl)
    assert_no_device("Install binutils", OCL_ICD_VENDORS=vendors, PATH=tmp_path)


def test_a_kernel_that_fails_after_its_launch_gives_no_number(tmp_path, pocl):
    if not any(device.driver.startswith("7") for device in clreduce.devices()):
        pytest.skip("older versions of PoCL abort when their linker fails")
    (tmp_path / "ld").symlink_to(shutil.which("false"))
    vendors = register(tmp_path, pocl=pocl)
    _, warnings, error = use(OCL_ICD_VENDORS=vendors, PATH=tmp_path, POCL_CACHE_DIR=tmp_path)
    assert "CL_EXEC_STATUS_ERROR" in warnings[0]
    assert "CL_EXEC_STATUS_ERROR" in error


def test_a_home_that_cannot_be_written(tmp_path, pocl):
    # Permissions do not stop root, but nobody can make a folder in /proc.
    machine = {"OCL_ICD_VENDORS": register(tmp_path, pocl=pocl), "HOME": "/proc"}
    machine |= {"XDG_CACHE_HOME": None, "POCL_CACHE_DIR": None}
    assert_no_device("POCL_CACHE_DIR", **machine)
    names, _, error = use(**machine | {"POCL_CACHE_DIR": tmp_path / "cache"})
    assert names
    assert error is None


SEARCH_EVERYWHERE = {"OCL_ICD_VENDORS": None, "OPENCL_VENDOR_PATH": None}


def test_nvidia_is_found_though_not_registered(fake_driver):
    folder = fake_driver(1, "libnvidia-opencl.so.1").parent
    names, _, _ = use(LD_LIBRARY_PATH=library_path(folder), **SEARCH_EVERYWHERE)
    assert names.count("Fake <GPU>") == 1


def test_a_driver_installed_by_pip_is_found_unless_the_search_is_limited(tmp_path, fake_driver):
    prefix = tmp_path / "prefix [1]"
    register(prefix / "etc/OpenCL/vendors", a="/build/lib/libfake.so", b="/build/lib/libfake.so")
    (prefix / "lib").symlink_to(fake_driver(1).parent)
    assert use(prefix, **SEARCH_EVERYWHERE)[0].count("Fake <GPU>") == 1
    assert use(prefix, OCL_ICD_VENDORS=tmp_path)[0] == []
