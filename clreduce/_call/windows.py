"""Which elements each entry of a running sum or a moving window holds."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._call import arguments, dtypes
from clreduce._call.groups import Groups, check_offsets, label_contents
from clreduce._containers.kinds import is_dask
from clreduce._devices.views import kind_of, on_host

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._core import _Options, _Span, _Windows
    from clreduce._devices.layout import Shape

# For each value of `closed`: whether the start is open, and whether the end is.
_OPENS = {
    "right": (True, False),
    "left": (False, True),
    "both": (False, False),
    "neither": (True, True),
}


class Windows(NamedTuple):
    """The checked domain of a scan. Its arrays are 1-D, and in host memory wherever the data is.

    A *row* is a place along the axis. By default, it describes a plain running sum.
    """

    counts: _Windows = ()  # the core's option "windows"
    labels: NDArray[Any] | None = None  # one for each row, or offsets
    are_offsets: bool = False
    coordinates: NDArray[Any] | None = None
    span: _Span | None = None  # along the coordinates

    @classmethod
    def moving(
        cls, rows: int, window: Any, min_count: Any, center: Any, on: Any, closed: Any
    ) -> Windows:
        """From the arguments of a `move_` function, for an axis of so many rows."""
        if math.isnan(rows):
            raise ValueError(
                "a window needs known chunk sizes; call the array's compute_chunk_sizes()"
            )
        center, opens = arguments.flag(center, "center"), _opens(closed)
        if on is None:
            return cls(_fixed_counts(rows, window, min_count, center, opens))

        from clreduce._call.spans import Span  # A program without `on` never needs it.

        coordinates = _coordinates(on, rows)
        least = 1 if min_count is None else _integer(min_count, "min_count")
        if least < 1:
            raise ValueError(f"min_count must be at least 1, not {least}")
        span = Span.of(window, coordinates.dtype, center, opens)
        return cls((1, min(least, rows + 1), 0), coordinates=coordinates, span=span)

    def grouped(self, by: Any, lengths: Shape) -> Windows:
        """With the argument `by`. The rows run through axes of these lengths, in C order."""
        if by is None:
            return self
        rows, groups = math.prod(lengths), by if isinstance(by, Groups) else None
        _refuse_lazy(groups._values if groups else by, "by")
        if math.isnan(rows):
            raise ValueError("by needs known chunk sizes; call the array's compute_chunk_sizes()")
        labels = groups._on_host() if groups else _labels(by)
        if groups and groups._are_offsets:
            check_offsets(labels, rows)
            return self._replace(labels=labels, are_offsets=True)
        if labels.shape not in (lengths, (rows,)):
            wanted = " or ".join(map(str, dict.fromkeys([lengths, (rows,)])))
            raise ValueError(f"by has shape {labels.shape}, but the axis needs {wanted}")
        return self._replace(labels=labels.reshape(-1))

    @property
    def carries(self) -> bool:
        """Whether a block starts from the totals before it. Others read into their neighbours."""
        return not self.counts and self.labels is None

    def options(self) -> _Options:
        """Those of `_core.compute`."""
        options: _Options = {"windows": self.counts}
        if self.labels is not None:
            size = self.labels.size - 1 if self.are_offsets else 0
            options["groups"] = self.labels, size, self.are_offsets
        if self.coordinates is not None and self.span:
            options["on"] = self.coordinates, *self.span
        return options

    def reach(self, rows: int) -> tuple[int, int]:
        """The most rows that a window holds before its own, and after. Checks the coordinates."""
        if self.carries or not rows:
            return 0, 0
        if self.counts and self.labels is None and self.coordinates is None:
            length, _, lead = self.counts
            return min(length - 1 - lead, rows - 1), max(lead, 0)
        stand_in, name = np.broadcast_to(0.0, rows), "nansum" if self.counts else "sum"
        return _core.window_reach(name, stand_in, (0,), False, None, "host", None, self.options())

    def cut(self, rows: slice) -> Windows:
        """For a block of these rows, as if there were no others."""
        labels, start, stop = self.labels, rows.start, rows.stop
        if labels is not None and self.are_offsets:
            first = max(int(labels.searchsorted(start, "right")) - 1, 0)
            last = max(int(labels.searchsorted(stop)), first)
            labels = labels[first : last + 1].clip(start, stop) - start
        elif labels is not None:
            labels = labels[rows]
        coordinates = None if self.coordinates is None else self.coordinates[rows]
        return self._replace(labels=labels, coordinates=coordinates)

    def copied(self) -> Windows:
        """With arrays that the caller cannot change."""
        labels, coordinates = (x if x is None else x.copy() for x in self.arrays)
        return self._replace(labels=labels, coordinates=coordinates)

    @property
    def arrays(self) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
        return self.labels, self.coordinates


def _opens(closed: Any) -> tuple[bool, bool]:
    if closed is not None and not (isinstance(closed, str) and closed in _OPENS):
        raise ValueError(f"closed must be 'right', 'left', 'both' or 'neither', not {closed!r}")
    return _OPENS[closed or "right"]


def _integer(value: Any, argument: str, advice: str = "") -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{argument} must be an integer, not {type(value).__name__}{advice}")
    return operator.index(value)


def _check_range(count: int, argument: str, most: int, limit: str) -> None:
    if not 1 <= count <= most:
        raise ValueError(f"{argument} must be from 1 to {most}, {limit}, not {count}")


def _fixed_counts(
    rows: int, window: Any, min_count: Any, center: bool, opens: tuple[bool, bool]
) -> _Windows:
    """As in pandas, a closed start adds the element before, and an open end drops the last."""
    window = _integer(window, "window", "; any other length needs coordinates, as on=")
    _check_range(window, "window", rows, "the length of the axis")
    least = window if min_count is None else _integer(min_count, "min_count")
    _check_range(least, "min_count", window, "the window")
    length, lead = window + 1 - sum(opens), (window - 1) // 2 * center - opens[1]
    return (length, least, lead) if length else (1, 2, 0)  # The core has no empty windows.


def _refuse_lazy(obj: Any, argument: str) -> None:
    if is_dask(obj):
        raise TypeError(
            f"{argument} is a Dask array, but running sums and windows need it in memory to plan "
            "their blocks; call its compute() first"
        )


def _labels(by: Any) -> NDArray[Any]:
    """Without a copy, unless some are masked: those become -1. They may be of any size."""
    given = label_contents(by, "by")
    labels = on_host(given.elements)
    if given.mask is None:
        return labels
    if not np.can_cast(labels.dtype, np.int64):  # Any numbers will do that keep the groups apart.
        labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    return np.where(on_host(given.mask), np.int64(-1), labels)


def _coordinates(on: Any, rows: int) -> NDArray[Any]:
    """The core checks their order, and looks for NaN and NaT."""
    from clreduce._containers import coordinates  # A program without `on` never needs it.

    _refuse_lazy(on, "on")
    given = coordinates.contents_of(on, "on")
    if given.shape != (rows,):
        raise ValueError(f"on has shape {given.shape}, but the axis needs {(rows,)}")
    if given.mask is not None and (missing := on_host(given.mask)).any():
        raise ValueError(f"on[{missing.argmax()}] is missing")
    if kind_of(given.dtype) not in "iufmM":
        raise TypeError(f"on must hold integers, floats, dates or durations, not {given.dtype}")
    dtypes.supported(given.dtype, "on")
    return on_host(given.elements)
