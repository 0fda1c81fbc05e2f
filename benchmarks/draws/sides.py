"""The sides of a drawn call: clreduce, its peers, and clreduce again on other data."""

import contextlib
import multiprocessing
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import clreduce

from ..data import Array
from ..records import OURS, Outcome
from ..settings import Place, Settings
from ..timing import Entry, Pace, Side, compare
from .call import Arguments, Arrays, Call
from .draw import draw
from .functions import Function
from .values import WIDE

NORMAL = "normal"
# A first call can include a build on a device, and on the host the first touch of fresh memory.
_HOST_PACE = Pace(rounds=9, least_rounds=1, side_seconds=0.1, first_counts_seconds=3)
_DEVICE_PACE = replace(_HOST_PACE, side_seconds=0.03, first_counts_seconds=10)
_BUILD_ITEMS = 1 << 22


class _Problem:
    """A call with its data, which each library makes in its own way."""

    def __init__(self, function: Function, arrays: Arrays, place: Place) -> None:
        self._function, self._arrays, self._place = function, arrays, place
        self._call = arrays.call
        self._reference = cache(lambda: function.reference(arrays.call, arrays.arguments()))
        self._stays = place.resident and function.out and bool(arrays.call.result_shape)

    def _side(self, run: Any, fetch: Callable[[Any], Array] = np.asanyarray) -> Side:
        return Side(run, lambda result: self._reference().error_ulps(result, fetch))

    def _awaited(self, launch: Any, wait: Callable[[], Any], fetch: Callable[[Any], Any]) -> Side:
        """A peer's result goes where ours does: it stays on the device, or comes to the host."""
        is_array = self._call.result_shape or self._function.has_groups
        bring = fetch if is_array else lambda scalar: scalar.item()

        def run() -> Any:
            result = launch()
            if self._stays:
                wait()
                return result
            if isinstance(result, dict):
                return {name: bring(value) for name, value in result.items()}
            return bring(result)

        return self._side(run, fetch if self._stays else np.asanyarray)

    def ours(self) -> Side:
        function, call, device = self._function, self._call, self._place.device
        upload: Any = partial(clreduce.to_device, device=device)
        given = self._arrays.arguments(upload if self._place.resident else np.asarray)
        if self._stays:
            out = clreduce.empty(call.result_shape, function.result_dtype(call), device=device)
            given.options["out"] = out
        return self._side(function.ours(clreduce, call, given))

    def numpy(self) -> Side:
        return self._side(self._function.numpy(np, self._call, self._arrays.arguments()))

    def torch(self) -> Side | None:
        import torch

        call, where = self._call, "cuda" if self._place.cuda else "cpu"
        if call.layout == "reversed" or call.dtype.name in ("uint16", "uint32", "uint64"):
            return None
        given = self._arrays.arguments(lambda stored: torch.from_numpy(stored).to(where))
        if (launch := self._function.torch(torch, call, given)) is None:
            return None
        return self._awaited(launch, getattr(torch, where).synchronize, lambda t: t.cpu().numpy())

    def cupy(self) -> Side | None:
        import cupy

        given: Arguments = self._arrays.arguments(cupy.asarray)
        if (launch := self._function.cupy(cupy, self._call, given)) is None:
            return None
        return self._awaited(launch, cupy.cuda.Stream.null.synchronize, cupy.asnumpy)


def _entries(function: Function, call: Call, place: Place) -> dict[str, Entry]:
    arrays = Arrays(call)
    problem = _Problem(function, arrays, place)
    entries = {OURS: Entry(problem.ours, ours=True)}
    if place.resident:
        entries |= {"PyTorch": Entry(problem.torch), "CuPy": Entry(problem.cupy)}
    else:
        entries["NumPy"] = Entry(problem.numpy)
    if call.dtype.kind not in function.stops_early:
        for kind in (NORMAL, WIDE) if call.also_wide else (NORMAL,):
            if kind != call.kind:
                other = _Problem(function, arrays.of_kind(kind), place)
                entries[kind] = Entry(other.ours, ours=True)
    return entries


def measure(function: Function, call: Call, settings: Settings) -> dict[str, Outcome]:
    pace = _DEVICE_PACE if settings.place.resident else _HOST_PACE
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of empty slices, and of the peers' overflows
        outcomes = compare(_entries(function, call, settings.place), settings, pace)
    # Each library's pool would otherwise grow to the detriment of the others.
    if "cupy" in sys.modules:
        sys.modules["cupy"].get_default_memory_pool().free_all_blocks()
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.empty_cache()
    return outcomes


def _build(index: int, with_cupy: bool, largest: int, seed: tuple[int, int]) -> None:
    warnings.simplefilter("ignore")
    function, call = draw(*seed, largest, resident=True)
    place = Place(clreduce.devices()[index], resident=True)
    for name, entry in _entries(function, call.shrunk(_BUILD_ITEMS), place).items():
        with contextlib.suppress(Exception):  # it shows later, in the draw's own cell
            if (entry.ours or (with_cupy and name == "CuPy")) and (side := entry.make()):
                side.call()


def build_ahead(calls: list[Call], largest: int, settings: Settings) -> None:
    """Fill the driver's and CuPy's caches of kernels on disk, with a process on every core."""
    build = partial(_build, settings.place.device.index, settings.peers, largest)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(build, [call.seed for call in calls]))
