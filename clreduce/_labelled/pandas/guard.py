"""Keeps a call from depending on, or disturbing, the state of its thread and its process.

pandas converts and compares floats in the thread's floating-point mode, which another library may
have set to flush subnormals to zero. So a call runs in the standard mode from start to end.

pandas also enters `warnings.catch_warnings`, even to look up a dtype. That saves the filters of
the whole process and later restores them, so two threads that overlap there leave each other's
filters behind. So calls take turns in pandas, and overlap only while clreduce computes.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from clreduce import _core

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Reentrant, because pandas may call a function of the user's, which may use the accessor.
_turn = threading.RLock()

# A child must not inherit the lock from a thread that does not exist there.
os.register_at_fork(
    before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
)


def guarded(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For each function through which a call of the accessor reaches pandas."""

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with _turn:
            return _core.in_standard_mode(lambda: function(*args, **kwargs))

    return call


@contextlib.contextmanager
def outside_pandas() -> Iterator[None]:
    """Within a guarded function: other threads may have their turn meanwhile."""
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()
