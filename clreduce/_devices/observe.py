"""Who is watching each thread's calls: profiles, and a listener for progress."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from clreduce._devices import Device, device_at, html

if TYPE_CHECKING:
    from clreduce._core import _Observer

_Watcher = TypeVar("_Watcher")

_REPORT_SECONDS = 0.05  # as in the core


class Run(NamedTuple):
    """Where and how one call ran. See `clreduce.profile` for the fields."""

    device: Device | None
    kernel: str
    vector_width: int
    kernel_seconds: float
    bytes_copied: int
    reason: str
    threads: int
    path: str
    redone: int


def _run_of(where: int | dict[str, Any] | Device | None, *fields: Any) -> Run:
    """The record for the arguments of the core's on_run."""
    return Run(device_at(where) if isinstance(where, (int, dict)) else where, *fields)


class Runs(list[Run]):
    """The calls that a profile saw, oldest first."""

    def _repr_html_(self) -> str:
        rows = [(run.device.name if run.device else "host", *run[1:]) for run in self]
        return html.table(Run._fields, rows)


class _Local(threading.local):
    """A thread's watchers, outermost first, and the `observer` that stands for them in the core."""

    def __init__(self) -> None:
        self.profiles: list[Runs] = []
        self.listeners: list[Callable[[int, int], None] | None] = []
        self.observer: _Observer | None = None

    def update(self) -> None:
        on_run = self._record if self.profiles else None
        on_progress = self.listeners[-1] if self.listeners else None
        self.observer = (on_run, on_progress) if self.profiles or self.listeners else None

    def _record(self, *fields: Any) -> None:
        run = _run_of(*fields)
        for runs in self.profiles:
            runs.append(run)


local = _Local()


@contextmanager
def _watching(watchers: list[_Watcher], watcher: _Watcher) -> Iterator[_Watcher]:
    watchers.append(watcher)
    local.update()
    try:
        yield watcher
    finally:
        # Blocks in generators and coroutines need not end in the reverse order of their starts.
        del watchers[max(at for at, other in enumerate(watchers) if other is watcher)]
        local.update()


def reporting_progress(listener: Callable[[int, int], None]) -> AbstractContextManager[object]:
    """Make `listener` this thread's on_progress for a block. The innermost one alone is called."""

    def on_progress(done_bytes: int, total_bytes: int) -> None:
        # A reduction that the listener makes would otherwise call it again, without end.
        with _watching(local.listeners, None):
            listener(done_bytes, total_bytes)

    return _watching(local.listeners, on_progress)


def after_upload(uploaded_bytes: int) -> _Observer | None:
    """This thread's observer, for a call that has already copied so much to its device."""
    on_run, on_progress = local.observer or (None, None)
    if not (on_run and uploaded_bytes):
        return local.observer

    def record(*fields: Any) -> None:
        run = _run_of(*fields)
        on_run(*run._replace(bytes_copied=run.bytes_copied + uploaded_bytes))

    return record, on_progress


def profile() -> AbstractContextManager[Runs]:
    """Record where and how this thread's reductions run, for the length of a ``with`` block.

    The block gets a list, which gains a named tuple per call. Profiles nest, and each sees every
    call.

    ================== =============================================================================
    ``device``         the `Device`, or None for the host engine
    ``kernel``         the name of the kernel that read the data
    ``vector_width``   the elements per load
    ``kernel_seconds`` the time spent in kernels
    ``bytes_copied``   the bytes moved between the host and the device
    ``reason``         why the call ran there
    ``threads``        the host threads that took part; 0 if none did
    ``path``           ``"short cut"``, or else the first pass's tier: ``"fast"`` or ``"exact"``
    ``redone``         the outputs that the exact tier computed again
    ================== =============================================================================

    Examples
    --------
    >>> with clreduce.profile() as runs:
    ...     clreduce.sum(np.ones(8192, np.float32), vector=True)
    np.float32(8192.0)
    >>> runs[0].kernel.startswith("reduction_vector")
    True
    """
    return _watching(local.profiles, Runs())


class Pieces:
    """Shows the watchers one call where the core sees several, each on a share of the input."""

    def __init__(self, total_bytes: int, observer: _Observer | None = None) -> None:
        self._on_run, self._on_progress = observer or local.observer or (None, None)
        self._total_bytes = total_bytes
        self._end_bytes = 0
        self._runs: list[Run] = []
        self._due = time.monotonic() + _REPORT_SECONDS
        self._reported = False

    def observer(self, piece_bytes: int) -> _Observer:
        """The observer for the next piece."""
        start_bytes = self._end_bytes
        self._end_bytes += piece_bytes

        def on_progress(done_bytes: int, total_bytes: int) -> None:
            if self._on_progress and done_bytes < total_bytes and time.monotonic() >= self._due:
                self._due, self._reported = time.monotonic() + _REPORT_SECONDS, True
                scaled_bytes = piece_bytes * done_bytes // total_bytes
                # Some pieces may be read twice.
                done = min(start_bytes + scaled_bytes, self._total_bytes - 1)
                self._on_progress(done, self._total_bytes)

        on_progress(0, 1)  # A piece may be too short for the core to report on it.
        return self._record if self._on_run else None, on_progress

    def _record(self, *fields: Any) -> None:
        self._runs.append(_run_of(*fields))

    def finish(self) -> None:
        """Report the end, and one run: the longest piece's, with the work of all."""
        if self._on_progress and self._reported:
            self._on_progress(self._total_bytes, self._total_bytes)
        if self._on_run and self._runs:
            runs = self._runs
            longest = max(runs, key=lambda run: run.kernel_seconds)
            whole = longest._replace(
                kernel_seconds=sum(run.kernel_seconds for run in runs),
                bytes_copied=sum(run.bytes_copied for run in runs),
                threads=max(run.threads for run in runs),
                redone=sum(run.redone for run in runs),
            )
            self._on_run(*whole)


def in_turn(observer: _Observer | None, sizes_bytes: list[int]) -> Iterator[_Observer | None]:
    """One for each of several calls of the core, which `observer` sees as one. Take all."""
    if not observer or len(sizes_bytes) == 1:
        yield from [observer] * len(sizes_bytes)
        return
    pieces = Pieces(sum(sizes_bytes), observer)
    yield from map(pieces.observer, sizes_bytes)
    pieces.finish()
