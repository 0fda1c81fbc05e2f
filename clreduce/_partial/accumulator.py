"""Exact statistics of data that arrives in pieces."""

from __future__ import annotations

import functools
import math
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, final

import numpy as np

from clreduce import _arguments, _core, _dtypes, _observe
from clreduce._arguments import Axes, DeviceLike
from clreduce._containers import pairing, units, unpack
from clreduce._containers.pairing import Placed
from clreduce._partial import accumulator_format, frames
from clreduce._partial.accumulator_settings import Settings
from clreduce._partial.states import Results, State, Totals, identity
from clreduce._prepare import prepare
from clreduce._reductions import REDUCTIONS

if TYPE_CHECKING:
    from clreduce._call import Call
    from clreduce._core import _Observer


class _Thread(threading.local):
    updating = False  # any accumulator


_thread = _Thread()


@final
class Accumulator:
    """Exact running statistics of data that arrives in chunks.

    Chunks may be added, and accumulators merged, in any order and on any mix of devices. Each
    result has the bits that the function of its name gives on all the chunks at once. An
    accumulator can be shared among threads, and pickled for any later version of clreduce.

    Parameters
    ----------
    stats : iterable of str, optional
        Which of ``"sum"``, ``"mean"``, ``"var"``, ``"std"``, ``"min"`` and ``"max"`` to keep.
    axis : int or tuple of ints, optional
        The axes of each chunk to reduce; all by default. The other axes are kept, and must have the
        same lengths in every chunk. With ``()``, a chunk is one frame, and each of its elements
        has statistics of its own.
    skipna : bool, optional
        Ignore NaN, as the ``nan`` functions do.

    Examples
    --------
    >>> running = clreduce.Accumulator(stats=("mean", "max"), axis=0)
    >>> running.add([[1e100, 2.0], [3.0, 4.0]])
    >>> running.add([[-1e100, 6.0]])
    >>> running.mean(), running.count()
    (array([1., 4.]), array([3, 3]))
    """

    __module__ = "clreduce"  # Pickles name the class by this path for ever.

    def __init__(
        self, *, stats: Iterable[str] = ("sum", "mean"), axis: Axes = None, skipna: bool = False
    ) -> None:
        self._start(Settings.checked(stats, axis, skipna), None)

    def _start(self, settings: Settings, state: State | None) -> None:
        self._settings = settings
        # Only ever replaced whole, so that readers need no lock and a failure changes nothing.
        self._state = state
        # By process, since a forked child would wait for ever for a lock that was held at the fork.
        self._locks: dict[int, threading.Lock] = {}

    def add(
        self,
        chunk: Any,
        *,
        where: Any = True,
        vector: bool | None = None,
        device: DeviceLike = None,
    ) -> None:
        """Take in the elements of `chunk`. If this raises, nothing has changed.

        The first chunk fixes the dtype and the kept shape: another dtype is then a `TypeError`, and
        another shape a `ValueError`. `where`, `vector` and `device` are as for `clreduce.sum`.
        """
        settings = self._settings
        reduction = REDUCTIONS["sum"].skipping_nan(settings.skipna)
        if where is not True:
            pairing.check(Placed("chunk", chunk), Placed("where", where))
        contents = unpack(chunk, "chunk", in_blocks=True)
        unit = units.name_in(contents)
        call = prepare(reduction, contents, settings.axis, False, vector, device, where)
        self._check_fit(call.x.dtype.newbyteorder("="), call.result_shape(), unit)
        for stat in settings.extremes:
            _core.result_dtype(stat, call.x.dtype)  # Complex numbers have none.
        if call.sources:
            from clreduce._blocks.walk import Walk  # Few programs need it.

            walk = Walk(call, splits_outputs=False)
            (keys,) = walk.bundles()
            if len(keys) > 1:
                states = (self._state_of(*walk.read(key, keepdims=False)) for key in keys)
                state = functools.reduce(State.merged, states)
                walk.finish()
                self._absorb(replace(state, unit=unit))
                return
            call = walk.read(keys[0], keepdims=False)[0]
        call, observer = call.in_one_place()
        if not frames.suits(call):
            self._absorb(replace(self._state_of(call, observer), unit=unit))
            return
        outline = replace(State.of(call, {}), unit=unit)

        def with_frames(old: State | None) -> State:
            self._check_fit(call.x.dtype.newbyteorder("="), outline.shape, unit)
            parts = old.parts if old else frames.empty_parts(call, settings)
            return (old or outline).joined(outline, frames.added(parts, call, observer))

        self._update(with_frames)

    def merge(self, other: Accumulator) -> None:
        """Take in all that `other` has taken in. It must have been made with the same arguments."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        if other._settings != self._settings:
            raise ValueError(
                f"cannot merge Accumulator({other._settings}) into Accumulator({self._settings})"
            )
        if state := other._state:
            self._absorb(state)

    def count(self) -> Any:
        """The number of elements, without those that were masked or skipped."""
        state = self._current()
        return state.parts["totals"].counts().reshape(state.shape)[()]

    def sum(self) -> Any:
        """The exact sum, rounded once."""
        return self._result("sum")

    def mean(self) -> Any:
        """The exact mean, rounded once."""
        return self._result("mean")

    def var(self, ddof: float = 0) -> Any:
        """The exact variance, rounded once."""
        return self._result("var", ddof)

    def std(self, ddof: float = 0) -> Any:
        """The exact standard deviation, rounded once."""
        return self._result("std", ddof)

    def min(self) -> Any:
        """The least element."""
        return self._result("min")

    def max(self) -> Any:
        """The greatest element."""
        return self._result("max")

    def _state_of(self, call: Call, observer: _Observer | None) -> State:
        settings, dtype = self._settings, call.x.dtype
        read_bytes = math.prod(call.x.shape) * dtype.itemsize
        passes = _observe.Pieces(read_bytes * (1 + len(settings.extremes)), observer)
        as_one_call = observer and settings.extremes

        def next_observer() -> _Observer | None:
            return passes.observer(read_bytes) if as_one_call else observer

        parts: dict[str, Any] = {"totals": Totals.of(call, settings.squares, next_observer())}
        for stat in settings.extremes:
            extreme = call._replace(reduction=settings.reduction(stat, dtype))
            parts[stat] = Results.of(extreme, next_observer())
        if as_one_call:
            passes.finish()
        return State.of(call, parts)

    def _check_fit(self, dtype: np.dtype[Any], shape: tuple[int, ...], unit: str | None) -> None:
        if (state := self._state) is None:
            return
        if dtype != _dtype_of(state):
            raise TypeError(f"this Accumulator holds {_dtype_of(state)} and cannot take {dtype}")
        if None not in (unit, state.unit) and unit != state.unit:
            raise ValueError(
                f"this Accumulator holds values in {state.unit!r} and cannot take values in "
                f"{unit!r}; convert them first"
            )
        if shape != state.shape:
            raise ValueError(
                f"this Accumulator keeps the shape {state.shape}, but what is left of the new data "
                f"after axis={self._settings.axis} has the shape {shape}"
            )

    def _absorb(self, new: State) -> None:
        def merged(old: State | None) -> State:
            self._check_fit(_dtype_of(new), new.shape, new.unit)
            return old.merged(new) if old else new

        self._update(merged)

    def _update(self, change: Callable[[State | None], State]) -> None:
        """Signal handlers and progress callbacks run inside `change`, and may come back here."""
        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        nested = _thread.updating
        if nested and lock.locked():  # Its holder is this thread, or may be waiting for it.
            raise RuntimeError(
                "a signal handler or a progress callback cannot change an Accumulator in the "
                "middle of its add() or merge()"
            )
        try:
            _thread.updating = True
            with lock:
                self._state = change(self._state)
        finally:
            _thread.updating = nested

    def _current(self) -> State:
        """The state; before the first chunk, that of an empty list."""
        return self._state or self._state_of(
            prepare(REDUCTIONS["sum"], unpack([], "chunk"), None, False, None, "host"), None
        )

    def _result(self, stat: str, ddof: float = 0) -> Any:
        if stat not in self._settings.stats:
            raise ValueError(
                f"{stat!r} is not among this Accumulator's stats={self._settings.stats}"
            )
        state = self._current()
        dtype = _dtype_of(state)
        key = stat if stat in state.parts else "totals"
        reduction = self._settings.reduction(stat, dtype)
        result_dtype = _core.result_dtype(reduction.name, dtype)
        if reduction.picks and not reduction.skips_nan and state.has_items:
            state = _without_identities(state, stat)
        return state.result(key, reduction, result_dtype, _arguments.exact_ddof(ddof))

    def __getstate__(self) -> bytes:
        return accumulator_format.save(self._settings, self._state)

    def __setstate__(self, saved: bytes) -> None:
        self._start(*accumulator_format.load(saved))

    def __sizeof__(self) -> int:
        state = self._state
        return object.__sizeof__(self) + (state.__sizeof__() if state else 0)

    def __repr__(self) -> str:
        state = self._state
        held = f"{_dtype_of(state)}, shape {state.shape}" if state else "empty"
        return f"<Accumulator({self._settings}): {held}>"


def _without_identities(state: State, stat: str) -> State:
    """An output that `where` has left without elements must not show the min or max of nothing."""
    part = state.parts[stat]
    empty = part.values == identity(part.reduction, part.values.dtype)
    if state.hidden is not None:
        empty &= ~state.hidden
    if not empty.any() or not (empty := empty & (state.parts["totals"].counts() == 0)).any():
        return state
    if _dtypes.kind_of(part.values.dtype) != "f":
        raise ValueError(
            f"where= has left some output without elements, and {part.values.dtype} has no NaN to "
            f"stand for its {stat}; add masked arrays to get a masked result"
        )
    values = part.values.copy()
    values[empty] = np.nan
    return replace(state, parts={stat: Results(part.reduction, values)})


def _dtype_of(state: State) -> np.dtype[Any]:
    totals: Totals = state.parts["totals"]
    return totals.form[0]
