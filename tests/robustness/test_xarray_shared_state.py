"""xarray's `.exact` neither changes the warning filters, nor depends on the floating-point mode."""

import ctypes
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from isolation import alone, in_forked_child
from xarray.groupers import BinGrouper

import clreduce.xarray  # noqa: F401
from clreduce._accessors import guard

pytest.importorskip("dask")

BINS = BinGrouper([-1, 0, 1, 2])
WEIGHTS = xr.DataArray(np.arange(80) % 3, {"time": pd.date_range("2001", periods=80, freq="9D")})
CALLS = [
    lambda x: x.exact.mean("time"),
    lambda x: x.exact.max("time"),
    lambda x: x.exact.sum("time", min_count=2),
    lambda x: x.exact.groupby("time.month").std(),
    lambda x: x.exact.groupby(key=BINS).sum(),
    lambda x: x.exact.resample(time="MS").max(),
    lambda x: x.exact.rolling(time=3, min_periods=1).max(),
    lambda x: x.exact.rolling(time=3).count(),
    lambda x: x.exact.cumsum("time"),
]
OF_NUMBERS = [
    lambda x: x.exact.weighted(WEIGHTS).mean("time"),
    lambda x: x.exact.weighted(WEIGHTS).groupby("time.month").sum(),
    lambda x: x.exact.cov(WEIGHTS, "time"),
]


def field(values):
    time = pd.date_range("2001-01-01", periods=len(values), freq="9D")
    coords = {"time": time, "key": ("time", np.arange(len(values)) % 2)}
    return xr.DataArray(values, coords, ("time", "x")[: values.ndim], "sst")


def jobs():
    floats = field(np.arange(24.0).reshape(8, 3))
    nullable = field(pd.array([1, None, 3, 4], "Int64"))
    lazy = floats.chunk(time=3).assign_coords(floats.coords)
    for obj in (floats, lazy, nullable, floats.to_dataset()):
        yield from ((call, obj) for call in CALLS + OF_NUMBERS)
    durations = field(np.arange(8).astype("m8[ns]"))
    yield from ((call, durations) for call in (CALLS[0], CALLS[1], CALLS[5], CALLS[-1]))


@pytest.fixture
def savers_out_of_turn(monkeypatch):
    """The functions that save the filters while another thread's call could do so too."""
    found, enter = [], warnings.catch_warnings.__enter__

    def watched(self):
        if not guard._turn._is_owned():
            found.append(sys._getframe(1).f_code.co_name)
        return enter(self)

    def run(call, obj):
        call(obj)  # Modules that it imports may add filters of their own.
        with monkeypatch.context() as patch:
            patch.setattr(warnings.catch_warnings, "__enter__", watched)
            call(obj)
        return found

    return run


def test_filters_are_saved_by_one_call_at_a_time(savers_out_of_turn):
    for call, obj in jobs():
        assert savers_out_of_turn(call, obj) == []


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("engine", ["netcdf4", "zarr"])
def test_so_they_are_while_a_file_is_read(engine, savers_out_of_turn, tmp_path):
    pytest.importorskip({"netcdf4": "netCDF4", "zarr": "zarr"}[engine])
    stored = field(np.ones((80, 1024))).to_dataset()
    (stored.to_zarr if engine == "zarr" else stored.to_netcdf)(tmp_path / "a")
    with xr.open_dataset(tmp_path / "a", engine=engine, cache=False) as opened:
        for call in CALLS + OF_NUMBERS:
            assert savers_out_of_turn(call, opened) == []


@alone
def test_threads_leave_the_filters_as_they_were():
    work = list(jobs())
    for call, obj in work:
        call(obj)
    filters, contents = warnings.filters, list(warnings.filters)
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job[0](job[1]), work * 4))
    assert warnings.filters is filters
    assert filters == contents


@alone
def test_a_task_that_a_call_waits_for_can_make_calls():
    def in_a_task(block):
        field(np.ones(3)).exact.sum()
        return block

    array = field(np.ones((4, 2)))
    text = (
        array.astype(str)
        .astype(object)
        .chunk()
        .data.map_blocks(in_a_task, meta=np.empty((0, 0), object))
    )
    array.to_dataset().assign(text=(array.dims, text)).exact.mean("time")
    depth = array[0].chunk().data.map_blocks(in_a_task)
    array.assign_coords(depth=("x", depth)).exact.cov(
        array.assign_coords(depth=("x", [1, 1])), "time"
    )


@alone
def test_a_child_does_not_wait_for_a_thread_of_its_parent():
    array, began, may_end = field(np.ones(3)), threading.Event(), threading.Event()
    thread = threading.Thread(
        target=guard.guarded(lambda: (began.set(), may_end.wait())), daemon=True
    )
    thread.start()
    began.wait()
    assert in_forked_child(lambda: array.exact.sum().item()) == 3
    may_end.set()


@pytest.fixture(scope="module")
def mode_path(compile_library):
    return compile_library("float_mode.so", "float_mode.c")


@pytest.mark.parametrize("mode", ["flush_to_zero", "round_up"])
@alone
def test_results_do_not_depend_on_the_mode(mode_path, mode):
    library = ctypes.CDLL(str(mode_path))
    tiny = np.float32([1e-40, 3e-41, np.nan, 7e-42, 1e-39, 2e-40])
    arrays = [tiny, pd.array(tiny, "Float32"), pd.array([2**60 + 1, None, 1, 2], "Int64")]
    held = [*map(field, arrays), field(tiny).chunk(time=4).assign_coords(field(tiny).coords)]
    work = [(call, obj) for obj in held for call in CALLS + OF_NUMBERS[:1]]
    expected = [call(obj).to_numpy().tobytes() for call, obj in work]
    getattr(library, mode)()
    actual = [call(obj).compute(scheduler="synchronous").data.tobytes() for call, obj in work]
    library.restore()
    assert actual == expected
