"""Exact statistics of data that arrives in pieces."""

from __future__ import annotations

import functools
import math
import os
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, final

import numpy as np

from clreduce import _core
from clreduce._call import arguments, dtypes
from clreduce._call.arguments import Axes, DeviceLike
from clreduce._call.inputs import Block, Inputs
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._chunks.accumulator import format as stored_format
from clreduce._chunks.accumulator import frames
from clreduce._chunks.accumulator.settings import Settings
from clreduce._chunks.parts import Totals
from clreduce._chunks.states import State
from clreduce._containers import Contents, pairing, units, unpack
from clreduce._containers.pairing import Placed
from clreduce._devices import layout, observe

if TYPE_CHECKING:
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
        if where is not True:
            pairing.check(Placed("chunk", chunk), Placed("where", where))
        x = unpack(chunk, "chunk", in_blocks=True)
        selection = None if where is True else arguments.where_contents(where)
        if selection:
            layout.check_broadcast(selection.shape, x.shape, "where")
        inputs = Inputs(x.shape, (x,), where=selection)
        request = self._request_for(inputs, self._settings.axis, (vector, device))
        dtype = x.dtype.newbyteorder("=")
        self._check_fit(dtype, request.result_shape(x.shape), units.name_in(x))

        if inputs.source():
            from clreduce._chunks.walk import Walk  # Few programs need it.

            walk = Walk(request, inputs, splits_outputs=False)
            (keys,) = walk.bundles()
            if len(keys) > 1:
                states = (self._state_of(request, *walk.read(key)) for key in keys)
                state = functools.reduce(State.merged, states)
                walk.finish()
                self._absorb(state)
                return
        block, uploaded_bytes = Block.of(inputs).in_one_place()
        observer = observe.after_upload(uploaded_bytes)
        if not frames.suits(request, block):
            self._absorb(self._state_of(request, block, observer))
            return
        outline = State.outline(request, block)

        def with_frames(old: State | None) -> State:
            self._check_fit(dtype, outline.shape, outline.unit)
            outputs = math.prod(outline.shape)
            parts = old.parts if old else frames.empty_parts(self._settings, dtype, outputs)
            return (old or outline).joined(outline, frames.added(parts, request, block, observer))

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

    def _request_for(self, inputs: Inputs, axis: Axes, placement: tuple[Any, Any]) -> Request:
        """For all that is kept. That is always the count and the sum."""
        dtypes.of_numbers(inputs.x.dtype, "chunk")
        total = STATISTICS["sum"].skipping_nan(self._settings.skipna)
        axes = arguments.reduced_axes(total, axis, len(inputs.shape))
        request = Request.of(total, inputs, axes, False, placement)
        for stat in self._settings.extremes:
            _core.result_dtype(stat, request.element)  # Complex numbers have none.
        return request._replace(
            statistic=request.statistic.of_rows("count", "sum", *self._settings.stats)
        )

    def _state_of(self, request: Request, block: Block, observer: _Observer | None) -> State:
        """The watchers see one call, though each extreme takes a reading of its own."""
        nowhere, readings = ((), ()), 1 + len(self._settings.extremes)
        if not observer or readings == 1:
            return State.of(request, block, nowhere, lambda: observer)
        pieces = observe.Pieces(block.nbytes * readings, observer)
        state = State.of(request, block, nowhere, lambda: pieces.observer(block.nbytes))
        pieces.finish()
        return state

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
        if state := self._state:
            return state
        nothing = Inputs((0,), (Contents(np.zeros(0)),))
        return self._state_of(
            self._request_for(nothing, None, (None, "host")), Block.of(nothing), None
        )

    def _result(self, stat: str, ddof: float = 0) -> Any:
        if stat not in self._settings.stats:
            raise ValueError(
                f"{stat!r} is not among this Accumulator's stats={self._settings.stats}"
            )
        state = self._current()
        dtype = _dtype_of(state)
        statistic = self._settings.statistic(stat, dtype)
        options: Any = {"ddof": arguments.exact_ddof(ddof)}
        request = Request(statistic, (dtype,), (), False, None, None, None, options)
        outcome = state.outcome(request)
        outcome.report(request)
        return outcome.presented(request)[0]

    def __getstate__(self) -> bytes:
        return stored_format.save(self._settings, self._state)

    def __setstate__(self, saved: bytes) -> None:
        self._start(*stored_format.load(saved))

    def __sizeof__(self) -> int:
        state = self._state
        return object.__sizeof__(self) + (state.__sizeof__() if state else 0)

    def __repr__(self) -> str:
        state = self._state
        held = f"{_dtype_of(state)}, shape {state.shape}" if state else "empty"
        return f"<Accumulator({self._settings}): {held}>"


def _dtype_of(state: State) -> np.dtype[Any]:
    totals: Totals = state.parts["totals"]
    return totals.form[0]
