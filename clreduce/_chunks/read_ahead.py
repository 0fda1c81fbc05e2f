"""Works on one block while the next is read."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any


class _Worker(threading.Thread):
    """An executor would refuse work once the main thread has ended."""

    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(name="clreduce-block")
        self._work = [work]  # Taken out to be run, so that its block goes as soon as it is done.
        self._future: Future[Any] = Future()
        self.outcome = self._future.result

    def run(self) -> None:
        try:
            self._future.set_result(self._work.pop()())
        except BaseException as error:
            self._future.set_exception(error)


def overlap(tasks: Iterator[Callable[[], None]]) -> None:
    """Runs them in order, each in another thread while this one makes the next."""
    due = next(tasks, None)
    while due:
        worker, due = _Worker(due), None
        worker.start()
        try:
            due = next(tasks, None)
        finally:
            worker.join()
        worker.outcome()
