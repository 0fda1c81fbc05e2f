"""Progress of long calls, as a bar or through a callback."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any

from clreduce._devices.observe import reporting_progress

# A call that is over sooner draws no bar.
_BAR_DELAY_SECONDS = 0.2


class _Bars:
    """Draws a tqdm bar for each call."""

    def __init__(self) -> None:
        try:
            from tqdm.auto import tqdm
        except ImportError as error:
            raise ImportError(
                "progress() draws its bar with tqdm: pip install 'clreduce[progress]', "
                "or pass a callback"
            ) from error
        self._tqdm = tqdm
        self._bar: Any = None

    def __call__(self, done_bytes: int, total_bytes: int) -> None:
        if self._bar is not None and (done_bytes < self._bar.n or total_bytes != self._bar.total):
            self.close()  # Its call ended in an exception.
        if self._bar is None:
            self._bar = self._tqdm(
                desc="clreduce",
                total=total_bytes,
                initial=done_bytes,
                unit="B",
                unit_scale=True,
                unit_divisor=1024,
                delay=_BAR_DELAY_SECONDS,
            )
        self._bar.update(done_bytes - self._bar.n)
        if done_bytes == total_bytes:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextmanager
def _reporting(callback: Callable[[int, int], Any] | None) -> Iterator[None]:
    listening = closing(_Bars()) if callback is None else nullcontext(callback)
    with listening as listener, reporting_progress(listener):
        yield


def progress(callback: Callable[[int, int], object] | None = None) -> AbstractContextManager[None]:
    """Show how far this thread's long calls have got, for the length of a ``with`` block.

    Parameters
    ----------
    callback : callable, optional
        Called as ``callback(done_bytes, total_bytes)`` about 20 times a second during a call, and
        with equal arguments at its end; a call that is over at once may not report at all. An
        exception that it raises ends the call, and reductions that it makes report no progress.
        Without it, each long call draws a tqdm bar, in a terminal or a notebook.

    Examples
    --------
    >>> with clreduce.progress(lambda done, total: None):
    ...     clreduce.sum(np.ones(10**6))
    np.float64(1000000.0)
    """
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {type(callback).__name__}")
    return _reporting(callback)
