"""Another library may have changed the thread's floating-point mode."""

import ctypes
import itertools

import numpy as np
import oracle
import pytest
from isolation import alone

import clreduce

MODES = ["flush_to_zero", "round_up", "round_down", "round_toward_zero"]


@pytest.fixture(scope="module")
def mode_path(compile_library):
    return compile_library("float_mode.so", "float_mode.c")


def cases():
    rng = np.random.default_rng(5)
    for dtype in (np.float32, np.float64):
        ordinary = rng.standard_normal((300, 7)).astype(dtype)
        subnormal = (rng.integers(-999, 999, (300, 7)) * np.finfo(dtype).smallest_subnormal).astype(
            dtype
        )
        kinds = [
            ("sum", None),
            ("mean", None),
            ("sum", 0),
            ("mean", 0),
            ("std", None),
            ("max", None),
        ]
        for a, (name, axis) in itertools.product((ordinary, subnormal), kinds):
            yield name, a, axis, oracle.reduce(name, a, axis)


def start_through_another_library():
    loader, platforms, count = (
        ctypes.CDLL("libOpenCL.so.1"),
        (ctypes.c_void_p * 8)(),
        ctypes.c_uint(),
    )
    loader.clGetPlatformIDs(len(platforms), platforms, None)
    for platform in map(ctypes.c_void_p, filter(None, platforms)):
        loader.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 0, None, ctypes.byref(count))


@pytest.mark.parametrize(
    ("first_mode", "start"),
    [
        ("restore", clreduce.devices),
        ("flush_to_zero", clreduce.devices),
        ("flush_to_zero", start_through_another_library),
        ("round_up", start_through_another_library),
    ],
)
@alone
def test_results_do_not_depend_on_the_mode(mode_path, device, first_mode, start):
    """The driver's threads are born under `first_mode`, and inherit it."""
    library = ctypes.CDLL(str(mode_path))
    expectations = list(cases())
    getattr(library, first_mode)()
    start()
    library.restore()
    for mode, place in itertools.product(["restore", *MODES], ["host", device.index]):
        for name, a, axis, expected in expectations:
            getattr(library, mode)()
            before = library.current_mode()
            actual = getattr(clreduce, name)(a, axis, device=place)
            assert library.current_mode() == before
            library.restore()
            oracle.assert_same(actual, expected)
