"""Grouped calls on files and on Dask arrays take bounded memory, and give the in-memory bits."""

import os
from pathlib import Path

import numpy as np
import oracle
import pytest
from isolation import alone

import clreduce

MIB = 2**20
WORKER_BYTES = 600 * MIB  # The interpreter and its libraries take up to 200 MiB of this.


def status_bytes(field):
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024


@alone
def check_std_by_day(path):
    import h5py

    with h5py.File(path) as file:
        stored = file["sst"]
        day = np.arange(len(stored)) % 365
        before = status_bytes("VmRSS")
        result = clreduce.std(stored, 0, by=day)
        extra_bytes = status_bytes("VmHWM") - before - result.nbytes
        oracle.assert_same(result, clreduce.std(stored[...], 0, by=day))
    bound_bytes = 256 * MIB + 64 * result.size
    assert extra_bytes <= bound_bytes, f"{extra_bytes // MIB} MiB, not {bound_bytes // MIB}"


@pytest.mark.parametrize("outlier", [False, True], ids=["ordinary data", "one outlier"])
def test_a_grouped_call_on_a_file_keeps_to_the_documented_bound(outlier, tmp_path):
    h5py = pytest.importorskip("h5py")
    sst = 290 + np.random.default_rng(0).standard_normal((1460, 90, 180), np.float32)
    if outlier:
        sst[700, 45, 90] = 9.97e36
    path = tmp_path / "sst.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("sst", data=sst, chunks=(1, *sst.shape[1:]))
    check_std_by_day(path=path)
    path.unlink()  # pytest keeps the folders of its last runs.


def lazy_field(years, grid):
    """Daily float32 in chunks of 30 days, each of which is made by the task that needs it."""
    xr, da = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    import clreduce.xarray  # noqa: F401

    rng = np.random.default_rng(0)
    daily = da.from_array(rng.standard_normal((365 * years, 1, 1), np.float32), 30)
    local = da.from_array(290 + rng.standard_normal(grid, np.float32), -1)
    time = xr.date_range("1981-01-01", periods=len(daily))
    return xr.DataArray(daily + local, {"time": time}, ("time", "lat", "lon"))


def climatology(field):
    return field.exact.groupby("time.dayofyear").mean()


def monthly_means(field):
    return field.exact.resample(time="MS").mean()


@pytest.fixture
def small_workers(tmp_path):
    """A client of two workers, which are restarted if they pass their limit."""
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    # Spilling would hide a large state, and a paused worker would hang the test.
    config = {f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")}
    config["distributed.scheduler.allowed-failures"] = 0
    with (
        dask.config.set(config),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            memory_limit=WORKER_BYTES,
            local_directory=str(tmp_path),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False, timeout=120) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("call", "years", "grid"),
    [(climatology, 4, (120, 240)), (monthly_means, 8, (180, 360))],
    ids=["climatology", "resample"],
)
def test_small_workers_are_enough(call, years, grid, small_workers):
    field = lazy_field(years, grid)
    workers = small_workers.run(os.getpid)
    result = small_workers.compute(call(field).data).result(timeout=120)
    assert small_workers.run(os.getpid) == workers, "a worker was restarted"
    for rows in np.split(np.arange(grid[0]), 4):  # The whole field takes up to 720 MiB.
        loaded = field[:, rows[0] : rows[-1] + 1].compute(scheduler="synchronous")
        oracle.assert_same(result[:, rows], call(loaded).data)


def test_a_lazy_resample_is_chunked_along_its_groups():
    months = monthly_means(lazy_field(40, (180, 360))).chunksizes["time"]
    assert sum(months) == 480
    assert max(months) <= 480 // 4
