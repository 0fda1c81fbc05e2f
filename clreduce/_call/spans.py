"""The length of a window in the terms of its coordinates, with exact arithmetic."""

from __future__ import annotations

import datetime
import numbers
import re
import sys
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._containers import times
from clreduce._containers.kinds import is_instance
from clreduce._devices.views import kind_of

_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60} | {
    unit: Fraction(1, 1000**power)
    for power, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}
_TEXT = r"([0-9]+(?:\.[0-9]+)?)? ?(D|h|min|s|ms|us|ns)"
_LEAST_FLOAT = Fraction(1, 2**1074)
_FARTHEST = 2**64 - 1  # No two integers of one dtype are further apart.


class Span(NamedTuple):
    """Entry i holds each element j with t[i] - behind <= t[j] <= t[i] + ahead."""

    behind: float
    ahead: float | None  # None ends the window with element i, so later duplicates are out
    opens_behind: bool  # makes that comparison strict
    opens_ahead: bool

    @classmethod
    def of(cls, window: Any, dtype: np.dtype[Any], center: bool, opens: tuple[bool, bool]) -> Span:
        """For coordinates of this dtype. `opens` is for the start and for the end."""
        if type(window) is np.ndarray and window.ndim == 0:
            window = window[()]
        length = _in_units(window, dtype) if times.is_time(dtype) else _number(window, dtype)
        if length <= 0:
            raise _not_positive(window)
        exact = length / 2 if center else length
        # Coordinates are whole units apart, so "less than 2.5 units" is "at most 2".
        unit = _LEAST_FLOAT if kind_of(dtype) == "f" else 1
        whole = exact // unit * unit
        if kind_of(dtype) != "f":
            whole = min(whole, _FARTHEST)
            distance: float = int(whole)
        elif (distance := _core.in_standard_mode(lambda: _as_float(whole))) is None:
            raise ValueError(f"on has floats, so a float must hold window exactly, not {window!r}")
        is_on_end = whole == exact
        opens_behind, opens_ahead = (is_open and is_on_end for is_open in opens)
        if center:
            return cls(distance, distance, opens_behind, opens_ahead)
        return cls(distance, type(distance)(0) if opens[1] else None, opens_behind, opens[1])


def _not_positive(window: Any) -> ValueError:
    return ValueError(f"window must be positive and finite, not {window!r}")


def _as_float(exact: Fraction | int) -> Any:
    """None if no float is equal to it."""
    return float(exact) if exact <= sys.float_info.max and float(exact) == exact else None


def _number(window: Any, dtype: np.dtype[Any]) -> Fraction:
    if not isinstance(window, numbers.Real) or isinstance(window, np.timedelta64):
        raise TypeError(f"on has dtype {dtype}, so window must be a number, not {window!r}")
    number: Any = int(window) if isinstance(window, np.integer) else window
    try:
        return Fraction(*_core.in_standard_mode(number.as_integer_ratio))
    except (OverflowError, ValueError):  # of an infinity and of NaN
        raise _not_positive(window) from None


def _in_units(window: Any, dtype: np.dtype[Any]) -> Fraction:
    """A duration, as a multiple of the unit of `dtype`."""
    (count, unit), (own_unit, own_count) = _duration(window, dtype), np.datetime_data(dtype)
    for lengths in (_SECONDS, _MONTHS):
        if unit in lengths and own_unit in lengths:
            return Fraction(count * lengths[unit], own_count * lengths[own_unit])
    raise TypeError(
        f"window={window!r} has no fixed length in the unit of on, {dtype}; give both in "
        "months or years, or both in weeks or less"
    )


def _duration(window: Any, dtype: np.dtype[Any]) -> tuple[Fraction | int, str]:
    """A count, and NumPy's name for its unit."""
    if isinstance(window, str):
        if not (match := re.fullmatch(_TEXT, window)):
            raise ValueError(
                f"window must be a number and one of D, h, min, s, ms, us and ns, as in '5min', "
                f"not {window!r}"
            )
        return Fraction(match[1] or 1), match[2].replace("min", "m")
    if isinstance(window, (np.timedelta64, datetime.datetime)) and window != window:
        raise _not_positive(window)  # pandas' NaT is a datetime.
    if hasattr(window, "to_timedelta64"):  # pandas' own have nanoseconds.
        window = window.to_timedelta64()
    if is_instance(window, "pandas.tseries.offsets", "BaseOffset"):
        return window.nanos, "ns"  # It raises for one without a fixed length.
    if isinstance(window, datetime.timedelta):
        return times.microseconds_in(window), "us"
    if isinstance(window, np.timedelta64) and np.datetime_data(window.dtype)[0] != "generic":
        unit, multiple = np.datetime_data(window.dtype)
        return int(window.astype(np.int64)) * multiple, unit
    raise TypeError(
        f"on has dtype {dtype}, so window must be a duration, such as '5min' or "
        f"np.timedelta64(5, 'm'), not {window!r}"
    )
