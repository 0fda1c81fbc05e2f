"""The version of the objects that Dask sends between processes, which must all have the same.

Pickles name `require` by this path, so that a process without it fails too.
"""

from __future__ import annotations

from typing import Any

# Raise it whenever what a Dask job or a state pickles changes, in form or in meaning.
VERSION = 7


def require(version: object) -> None:
    if version != VERSION:
        raise ValueError(
            f"this process has version {VERSION} of clreduce's Dask states, and was sent version "
            f"{version}; install the same clreduce on the client, the scheduler and every worker"
        )


class _Stamp:
    def __reduce__(self) -> tuple[Any, ...]:
        return require, (VERSION,)


class Versioned:
    """Its pickle has the version ahead of the attributes, so the check precedes their loading."""

    def __getstate__(self) -> object:
        return _Stamp(), vars(self)

    def __setstate__(self, state: Any) -> None:
        if not isinstance(state, tuple):
            require(1)  # which had no stamp
        vars(self).update(state[1])
