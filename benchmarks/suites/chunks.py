"""Data in pieces: files, Dask arrays and Arrow columns. Needs Linux and glibc."""

import ctypes
import functools
import gc
import math
import multiprocessing
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import clreduce

from ..data import Array, blocks, data_set
from ..records import OURS, Outcome, Record
from ..reference import Reference, ScanReference
from ..settings import MIB, Settings
from ..suite import Cell, Suite
from ..targets import Target, time_over
from ..timing import Entry, Pace, Side, compare, reporting
from .memory import with_extra_bytes

_PACE = Pace(rounds=7, least_rounds=3, first_counts_seconds=1.5)
_SPAWN = multiprocessing.get_context("spawn")
_LATITUDES, _LONGITUDES = 90, 180
_Shape = tuple[int, int, int]  # days, latitudes, longitudes


def _shapes(years: int, settings: Settings, wider: bool = False) -> dict[str, _Shape]:
    """The usual size, and one with ten times the years or, if `wider`, the latitudes."""
    days, latitudes = 365 * years, settings.scaled(_LATITUDES)
    if settings.quick:
        return {"small": (400, 8, _LONGITUDES)}
    shapes = {f"{years} years": (days, latitudes, _LONGITUDES)}
    if wider:
        return shapes | {f"{years} years, 10 x the grid": (days, 10 * latitudes, _LONGITUDES)}
    return shapes | {f"{10 * years} years": (10 * days, latitudes, _LONGITUDES)}


def _temperatures(shape: _Shape, seed: int = 0) -> Array:
    data = data_set.__wrapped__("normal", "float32", math.prod(shape), seed).flat  # not cached
    data += 290
    return data.reshape(shape)


def _labelled(data: Array) -> Any:
    import xarray as xr

    import clreduce.xarray  # noqa: F401

    time = xr.date_range("1981-01-01", periods=len(data))
    return xr.DataArray(data, {"time": time}, ("time", "lat", "lon"), name="x")


def _first_group_ulps(function: str, members: Array, result: Any) -> float:
    return Reference(function, [members], 0).error_ulps(np.asarray(result)[0])


# Files

_HDF5, _NETCDF, _LOADED = "HDF5", "netCDF", "loaded first"
_OUTLIER, _WINDOW = 9.97e36, 31

# The function, xarray's name for the labels, and the number of groups.
_GROUPED = {
    "mean by day": ("mean", "dayofyear", 366),
    "std by day": ("std", "dayofyear", 366),
    "std by month": ("std", "month", 12),
}
# The function, the datasets that it takes, and its options. Each runs along time.
_UNGROUPED: dict[str, tuple[str, str, dict[str, int]]] = {
    "mean": ("mean", "x", {}),
    "dot product": ("vecdot", "xy", {}),
    "covariance": ("covariance", "xy", {}),
    "cumsum": ("cumsum", "x", {}),
    "moving mean": ("move_mean", "x", {"window": _WINDOW}),
}


def _write(path: Path, shape: _Shape, outlier: bool) -> None:
    """A day to a chunk."""
    x, chunks = _temperatures(shape), (1, *shape[1:])
    if outlier:
        x[0, 0, 0] = _OUTLIER
    if path.name == _NETCDF:
        import netCDF4  # noqa: F401

        _labelled(x).to_netcdf(path, engine="netcdf4", encoding={"x": {"chunksizes": chunks}})
    else:
        import h5py

        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=x, chunks=chunks)
            if not outlier:
                file.create_dataset("y", data=_temperatures(shape, seed=1), chunks=chunks)
    with path.open("rb") as written:
        os.fsync(written.fileno())  # or the writing would go on beside the timing


def _stored_and_loaded(
    call: Callable[..., Any],
    stored: list[Any],
    load: Callable[[Any], Any],
    check: Callable[[Any], float],
    settings: Settings,
) -> dict[str, Outcome]:
    extra_bytes = with_extra_bytes(lambda: call(*stored))[1]
    entries = {
        OURS: Entry(partial(Side, lambda: call(*stored), check), ours=True),
        _LOADED: Entry(partial(Side, lambda: call(*map(load, stored))), ours=True),
    }
    outcomes = compare(entries, settings, _PACE)
    outcomes[OURS]["extra_bytes"] = extra_bytes
    return outcomes


def _on_netcdf(path: Path, case: str, settings: Settings) -> dict[str, Outcome]:
    import xarray as xr

    import clreduce.xarray  # noqa: F401

    function, period, _ = _GROUPED[case]
    with xr.open_dataarray(path, engine="netcdf4", cache=False) as stored:
        first = getattr(stored.time.dt, period).data == 1
        return _stored_and_loaded(
            lambda x: getattr(x.exact.groupby(f"time.{period}"), function)(),
            [stored],
            xr.DataArray.compute,
            lambda result: _first_group_ulps(function, stored[first].values, result),
            settings,
        )


def _on_hdf5(path: Path, case: str, settings: Settings) -> dict[str, Outcome]:
    import h5py

    with h5py.File(path) as file:
        if case in _GROUPED:
            function, _, groups = _GROUPED[case]
            day = np.arange(len(file["x"])) % 366
            names, options = "x", {"by": day * groups // 366}
        else:
            function, names, options = _UNGROUPED[case]
        stored = [file[name] for name in names]

        def check(result: Array) -> float:
            loaded = [dataset[...] for dataset in stored]
            if case in _GROUPED:
                return _first_group_ulps(function, loaded[0][options["by"] == 0], result)
            if result.shape == loaded[0].shape:
                return ScanReference(function, loaded[0], 0, **options).error_ulps(result)
            return Reference(function, loaded, 0).error_ulps(result)

        call = partial(getattr(clreduce, function), axis=0, **options)
        return _stored_and_loaded(call, stored, lambda dataset: dataset[...], check, settings)


def _measure_file(
    path: Path, shape: _Shape, outlier: bool, case: str, settings: Settings
) -> dict[str, Outcome]:
    if not path.exists():
        _write(path, shape, outlier)
    measure = _on_netcdf if path.name == _NETCDF else _on_hdf5
    with ProcessPoolExecutor(1, _SPAWN) as child:
        return child.submit(measure, path, case, settings).result()


def _file_cells(settings: Settings) -> Iterator[Cell]:
    """The `items` of a grouped cell are its outputs."""
    files = [
        (_HDF5, False, [*_GROUPED, *_UNGROUPED]),
        (_HDF5, True, [*_GROUPED]),
        (_NETCDF, False, ["mean by day", "std by day"]),
        (_NETCDF, True, ["std by day"]),
    ]
    for size, shape in _shapes(4, settings).items():
        for kind, outlier, cases in files:
            with tempfile.TemporaryDirectory() as folder:
                for case in cases:
                    yield Cell(
                        f"{case}/{kind}{', an outlier' if outlier else ''}/{size}",
                        4 * math.prod(shape),
                        partial(_measure_file, Path(folder, kind), shape, outlier, case, settings),
                        _GROUPED[case][2] * math.prod(shape[1:]) if case in _GROUPED else 0,
                    )


def _extra_mib(cell: Record, side: str = OURS) -> float:
    return cell["sides"][side]["extra_bytes"] / MIB


def _over_bound(cell: Record) -> float:
    return _extra_mib(cell) / (256 + 64 * cell["items"] / MIB)


FILES = Suite(
    "cpu-chunks-files",
    "Daily 90 x 180 fields in HDF5 and netCDF files, against loading them first",
    _file_cells,
    [
        Target(
            "grouped calls: memory beyond the result over 256 MiB and 64 bytes an output, "
            "worst cell",
            _over_bound,
            at_most=1,
            cells="* by *",
        ),
        Target(
            "other calls: memory beyond the result, worst cell",
            _extra_mib,
            unit="MiB",
            among=lambda cell: not cell["items"],
        ),
        Target("time over loading and then reducing, worst cell", time_over(_LOADED), at_most=1.5),
    ],
    ratios={"time / loaded": time_over(_LOADED), "memory / bound": _over_bound},
)


# Dask

_FLOX = "xarray with flox"
_M_MMAP_THRESHOLD = -3  # of glibc's mallopt()

# How to group a field or its accessor, and the days of the first group.
_GROUPINGS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "day-of-year climatology": (lambda x: x.groupby("time.dayofyear"), lambda t: t.dayofyear == 1),
    "monthly climatology": (lambda x: x.groupby("time.month"), lambda t: t.month == 1),
    "monthly resample": (lambda x: x.resample(time="MS"), lambda t: slice(31)),
}


@functools.lru_cache(1)
def _field(shape: _Shape) -> Any:
    return _labelled(_temperatures(shape))


def _lazy_mean(side: str, case: str, field: Any, days: int) -> Callable[[], Any]:
    """A call that builds the graph and computes it, on Dask's threads."""
    if side == _FLOX:
        import flox  # noqa: F401

    def call(lazy: Any) -> Any:
        return _GROUPINGS[case][0](lazy.exact if side == OURS else lazy).mean().compute()

    call(field[: max(3 * days, 62), :2, :2].chunk(time=days))  # imports and compiles
    return partial(call, field.chunk(time=days))


def _lazy_extra_bytes(side: str, case: str, shape: _Shape, days: int) -> int:
    """One process serves every cell, since flox takes seconds to compile its loops. So that no call
    can reuse what an earlier one freed, malloc is made to return such memory to the system."""
    libc, field = ctypes.CDLL(None), _field(shape)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 10)
    call = _lazy_mean(side, case, field, days)
    gc.collect()
    libc.malloc_trim(0)
    return with_extra_bytes(call)[1]


def _measure_lazy(
    child: Executor, case: str, shape: _Shape, days: int, settings: Settings
) -> dict[str, Outcome]:
    field = _field(shape)
    first = field.data[_GROUPINGS[case][1](field.indexes["time"])]

    def make(side: str) -> Side:
        return Side(_lazy_mean(side, case, field, days), partial(_first_group_ulps, "mean", first))

    entries = {side: Entry(partial(make, side), ours=side == OURS) for side in (OURS, _FLOX)}
    outcomes = compare(entries, settings, _PACE)
    for side, outcome in outcomes.items():
        if "seconds" in outcome:
            with reporting(outcome):
                peak = child.submit(_lazy_extra_bytes, side, case, shape, days)
                outcome["extra_bytes"] = peak.result()
    return outcomes


def _dask_cells(settings: Settings) -> Iterator[Cell]:
    with ProcessPoolExecutor(1, _SPAWN) as child:
        for days in (1, 10, 30, 365):
            # Ten thousand chunks would take Dask's scheduler minutes over the cells.
            for size, shape in _shapes(3, settings, wider=days == 1).items():
                for case in _GROUPINGS:
                    measure = partial(_measure_lazy, child, case, shape, days, settings)
                    yield Cell(f"{case}/chunks of {days}/{size}", 4 * math.prod(shape), measure)
    _field.cache_clear()


def _memory_over_flox(cell: Record) -> float:
    return _extra_mib(cell) / max(_extra_mib(cell, _FLOX), 1)


DASK = Suite(
    "cpu-chunks-dask",
    "Climatologies and resamples of daily 90 x 180 fields through Dask, beside xarray with flox",
    _dask_cells,
    [
        Target("memory beyond the result over flox's, worst cell", _memory_over_flox, at_most=2),
        Target("time over flox's, worst cell", time_over(_FLOX), at_most=1.25),
        Target(
            "time over flox's, geometric mean",
            time_over(_FLOX),
            at_most=0.7,
            mean=statistics.geometric_mean,
        ),
    ],
    ratios={"time / flox": time_over(_FLOX), "memory / flox": _memory_over_flox},
)


# Arrow

_PIECE_ROWS, _WHOLE = 131_072, "one piece"


def _measure_column(
    function: str, groups: int, rows: int, settings: Settings
) -> dict[str, Outcome]:
    import pyarrow as pa

    values = data_set("normal", "float64", rows, 0).flat
    # Copies, since the pieces that a Parquet file gives do not adjoin in memory.
    pieces = pa.chunked_array([values[piece].copy() for piece in blocks(rows, _PIECE_ROWS)])
    call = getattr(clreduce, function)
    if groups:
        labels = np.random.default_rng(0).integers(0, groups, rows)
        labels[0] = 0
        call = partial(call, by=labels)
        check = partial(_first_group_ulps, function, values[labels == 0])
    else:
        check = Reference(function, [values], None).error_ulps
    entries = {
        OURS: Entry(partial(Side, partial(call, pieces), check), ours=True),
        _WHOLE: Entry(partial(Side, partial(call, pa.chunked_array([values])), check), ours=True),
    }
    return compare(entries, settings, _PACE)


def _arrow_cells(settings: Settings) -> Iterator[Cell]:
    calls = [("sum", 0), ("std", 0), ("mean", 100), ("mean", 10**4), ("mean", 10**6)]
    for power in [6] if settings.quick else [7, 8]:
        rows = settings.scaled(10**power)
        for function, groups in calls:
            name = f"{function}/{f'{groups} groups' if groups else 'whole'}/10^{power} rows"
            yield Cell(name, 8 * rows, partial(_measure_column, function, groups, rows, settings))


ARROW = Suite(
    "cpu-chunks-arrow",
    "An Arrow column of float64 in pieces of 131,072 rows, against the same in one piece",
    _arrow_cells,
    [Target("time over that in one piece, worst cell", time_over(_WHOLE), at_most=1.25)],
    ratios={"over one piece": time_over(_WHOLE)},
)
