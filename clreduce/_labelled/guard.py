"""Keeps a call of ``.exact`` apart from the state of its process and of its thread.

xarray, pandas and Dask use `warnings.catch_warnings`, even to look up a dtype. It saves the
process's filters and later puts them back, so when two threads overlap, one puts back the other's
temporary filters for good. Calls therefore take turns. A call gives up its turn while clreduce
computes, so that threads still reduce at the same time.

Those libraries also convert and compare floats in the thread's floating-point mode, which may flush
subnormals. So a call runs in the standard mode from start to end.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from clreduce import _core
from clreduce._containers.kinds import is_dask

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# The call that has the turn may be waiting for this one, as when a function of the user's hands
# work to another thread. Going on out of turn is better than hanging.
_PATIENCE_SECONDS = 10.0


class _Turns:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._thread = threading.Lock(), threading.local()

    def _switch(self, wanted: bool) -> bool:
        """Take the turn or give it up. Returns whether this thread had it."""
        had: bool = getattr(self._thread, "has_turn", False)
        if wanted and not had:
            self._thread.has_turn = self._lock.acquire(timeout=_PATIENCE_SECONDS)
        elif had and not wanted:
            self._thread.has_turn = False
            self._lock.release()
        return had

    @contextlib.contextmanager
    def held(self, wanted: bool) -> Iterator[None]:
        had = self._switch(wanted)
        try:
            yield
        finally:
            self._switch(had)


_turns = _Turns()
os.register_at_fork(after_in_child=_turns.reset)  # The thread whose turn it is does not live there.


def guarded(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """`function` waits for its turn, and runs with subnormals and rounding to nearest."""

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with _turns.held(True):
            return _core.in_standard_mode(lambda: function(*args, **kwargs))

    return call


def out_of_turn() -> contextlib.AbstractContextManager[None]:
    """Lets other calls go on. Waiting for Dask needs it: the tasks may use ``.exact`` too."""
    return _turns.held(False)


def computing(*arrays: object) -> contextlib.AbstractContextManager[None]:
    """Around clreduce's own work on `arrays`. The turn is kept if that is to build a Dask graph."""
    return _turns.held(any(map(is_dask, arrays)))
