"""Fixtures for the whole suite. Without an OpenCL device, it fails."""

import contextlib
import gc
import importlib
import pkgutil

import pytest
from engines import ENGINES, HOST, OPENCL_ENGINES, use_instruction_set
from hypothesis import HealthCheck, given, settings, strategies
from libraries import compile_library, cuda_stand_in_path, shim_path  # noqa: F401

import clreduce
from clreduce import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def _import_every_module():
    """Hypothesis draws constants from the source of the modules that are loaded. Some load lazily,
    so the examples of a seeded test would depend on which tests a process had run before it."""
    for module in pkgutil.walk_packages(clreduce.__path__, "clreduce.", onerror=lambda _: None):
        if module.name != "clreduce.__main__":
            with contextlib.suppress(ModuleNotFoundError):  # It needs an optional library.
                importlib.import_module(module.name)


def pytest_sessionstart():
    _import_every_module()
    if not clreduce.devices():
        raise pytest.UsageError(f"the tests need an OpenCL device. {_core.diagnosis()}")


def pytest_configure(config):
    config.addinivalue_line("markers", "elements(dtype): as for a test's parameter `dtype`")


def pytest_collection_modifyitems(config, items):
    """Leave out the pairs of engine and element type that `Engine.tests` turns down."""
    left_out = [item for item in items if not _is_tested(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = filter(_is_tested, items)


def pytest_collection_finish():
    """The libraries and the thousands of tests stay to the end, so the collector can skip them."""
    # At its first test, Hypothesis looks for what holds its generator, and frozen objects hide.
    given(strategies.none())(lambda _: None)()
    gc.freeze()
    gc.set_threshold(20_000)


def _is_tested(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    engine = params.get("engine") or params.get("opencl_engine")
    marker = item.get_closest_marker("elements")
    dtype = marker.args[0] if marker else params.get("dtype")
    return engine is None or dtype is None or engine.tests(dtype)


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch):
    for name in ("CLREDUCE_DEVICE", "CLREDUCE_TRAVERSAL", "CLREDUCE_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=ENGINES, ids=str)
def engine(request):
    """The host engine, and each kind of kernel on each device."""
    return request.param


@pytest.fixture(params=OPENCL_ENGINES, ids=str)
def opencl_engine(request):
    return request.param


@pytest.fixture(
    params=[
        "baseline",
        "avx2",
        "avx512",
        *(e for e in OPENCL_ENGINES if e.vector and not e.groups),
    ],
    ids=str,
)
def cpu_engine(request, pretend):
    """The engines that have short cuts: the host with each instruction set, and CPU devices."""
    if not isinstance(request.param, str):
        return request.param
    use_instruction_set(request.param, pretend)
    return HOST


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def isa(request, pretend):
    use_instruction_set(request.param, pretend)
    return request.param


@pytest.fixture(params=clreduce.devices(), ids=lambda device: device.kind)
def device(request):
    return request.param


@pytest.fixture
def pretend():
    """Call it with the keys of `_core.pretend`, which then hold until the test ends."""
    yield lambda **limits: _core.pretend(limits)
    _core.pretend(None)
