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
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from clreduce import _core
from clreduce._containers.kinds import is_dask

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# The call that has the turn may be waiting for this one, as when a function of the user's hands
# work to another thread. Going on out of turn is better than hanging.
_PATIENCE_SECONDS = 10.0

# The lock knows its owner, so there is no other state for Ctrl-C to leave half changed.
_turn = threading.RLock()


def _forget_the_turn() -> None:
    """In a child process, where the thread whose turn it is does not live on."""
    global _turn
    _turn = threading.RLock()


os.register_at_fork(after_in_child=_forget_the_turn)


def guarded(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """`function` waits for its turn, and runs with subnormals and rounding to nearest."""

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            _turn.acquire(timeout=_PATIENCE_SECONDS)
            return _core.in_standard_mode(lambda: function(*args, **kwargs))
        finally:
            try:  # noqa: SIM105, since Ctrl-C could strike in any Python function called first
                _turn.release()
            except RuntimeError:  # The turn never came.
                pass

    return call


class _OutOfTurn:
    """It is no generator, which after Ctrl-C could take the turn back when the call has ended."""

    def __enter__(self) -> None:
        self._had_turn = False
        with contextlib.suppress(RuntimeError):
            _turn.release()
            self._had_turn = True

    def __exit__(self, *exception: object) -> None:
        if self._had_turn:
            _turn.acquire(timeout=_PATIENCE_SECONDS)


def out_of_turn() -> contextlib.AbstractContextManager[None]:
    """Lets other calls go on. Waiting for Dask needs it: the tasks may use ``.exact`` too."""
    return _OutOfTurn()


def computing(*arrays: object) -> contextlib.AbstractContextManager[None]:
    """Around clreduce's own work on `arrays`. The turn is kept if that is to build a Dask graph."""
    return contextlib.nullcontext() if any(map(is_dask, arrays)) else out_of_turn()
