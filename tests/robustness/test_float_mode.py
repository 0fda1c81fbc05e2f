"""Another library may have changed the thread's floating-point mode."""

import ctypes
import itertools
from importlib.util import find_spec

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


@pytest.mark.parametrize("mode", MODES)
@alone
def test_nor_do_the_conversions_of_initial_and_out(mode_path, mode):
    library = ctypes.CDLL(str(mode_path))
    numbers = [0.1, 0.7, 1e-40]
    doubles, singles = np.array([numbers]), np.float32([numbers])
    getattr(library, mode)()
    initials = [clreduce.sum(singles[:0], initial=number) for number in numbers]
    narrowed = clreduce.max(doubles, 0, out=np.empty(3, np.float32))
    widened = clreduce.max(singles, 0, out=np.empty(3))
    library.restore()
    oracle.assert_same(np.array(initials), singles[0])
    oracle.assert_same(narrowed, singles[0])
    oracle.assert_same(widened, singles[0].astype(float))


@alone
def test_a_callback_cannot_change_the_mode_of_its_call(mode_path):
    library, reports = ctypes.CDLL(str(mode_path)), []
    least = np.float32(2.0**-149)
    row = np.full(1 << 12, least)
    for power in itertools.count(30):
        with clreduce.progress(lambda *_: reports.append(library.flush_to_zero())):
            total = clreduce.sum(np.broadcast_to(row, (1 << (power - 12), row.size)), device="host")
        oracle.assert_same(total, np.float32(2.0 ** (power - 149)))
        if len(reports) > 2:  # Some came well before the end.
            break


def calls_that_convert():
    """Each takes floats from one type to another in NumPy, on the way in or out."""
    import dask.array as da
    import pandas as pd
    import pyarrow as pa

    tiny, tenths = np.float32([1e-40, 3e-42]), np.array([0.1, 0.7])
    frame = pd.DataFrame({"tiny": tiny, "zeros": [0.0, 0.0]})
    table, sparse = pa.table(frame), pd.Series(tiny).astype("Sparse[float32]")
    lazy, tiny_doubles, ones = da.from_array(tiny, 1), np.array([5e-324, 1e-310]), np.ones(2)
    steps = np.arange(30) / 10
    widened = lazy.map_blocks(np.asarray, meta=np.zeros(0))
    return [
        lambda: clreduce.sum([tiny[0], 0.0]),
        lambda: clreduce.sum([tiny, [0.0, 0.0]], 0),
        lambda: clreduce.sum([np.ma.array(tiny), np.zeros(2)], 0).data,
        lambda: clreduce.to_device([tiny[0], 0.0]).numpy(),
        lambda: clreduce.sum(frame),
        lambda: clreduce.max(table, 1),
        lambda: clreduce.cumsum(frame, 1),
        lambda: clreduce.sum(frame, 0, by=[0, 0]),
        lambda: clreduce.sum(sparse),
        lambda: clreduce.sum(ones, where=list(tiny_doubles)),
        lambda: clreduce.sum(tiny, weights=tenths),
        lambda: clreduce.max(tiny, by=[0, 1], out=np.empty(2)),
        lambda: clreduce.move_max(tiny, 1, out=np.empty(2)),
        lambda: clreduce.quantile(tiny, np.float32([1e-40, 0.3])),
        lambda: clreduce.percentile(tenths, 99.9),
        lambda: clreduce.move_min(tenths, 1, out=np.empty(2, "f4")),
        lambda: clreduce.move_cov(tiny, tenths, 2),
        lambda: clreduce.move_sum(ones, 1e-310, on=tiny_doubles),
        lambda: clreduce.move_sum(ones, 1e-41, on=tiny[::-1]),
        lambda: clreduce.move_sum(np.ones(30), 0.3, on=steps, closed="both"),
        lambda: clreduce.average(np.ones(2**24 + 1, "f4"), returned=True)[1],
        lambda: clreduce.vdot(lazy, ones + 0j).compute(scheduler="sync"),
        lambda: clreduce.max(widened).compute(scheduler="sync"),
        lambda: clreduce.vector_norm(da.from_array([2**60 + 1]), ord=np.inf).compute(),
    ]


@pytest.mark.skipif(not all(map(find_spec, ["dask", "pandas", "pyarrow"])), reason="needs those")
@alone
def test_nor_do_those_of_containers(mode_path):
    library, calls = ctypes.CDLL(str(mode_path)), calls_that_convert()
    expectations = [call() for call in calls]
    assert expectations[0] == 9.99994610111476e-41
    for mode, (number, call) in itertools.product(MODES, enumerate(calls)):
        getattr(library, mode)()
        actual = call()
        library.restore()
        oracle.assert_same(actual, expectations[number], f"{mode}, call {number}")
