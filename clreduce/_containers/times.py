"""Refuses to let dates and durations wrap, or mix with numbers, on their way into one array."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_time(dtype: np.dtype[Any]) -> bool:
    """Whether it is `datetime64` or `timedelta64`."""
    return dtype.kind in "mM"


def microseconds_in(duration: datetime.timedelta) -> int:
    return duration // datetime.timedelta(microseconds=1)


def check_kinds(dtypes: Iterable[np.dtype[Any]], argument: str) -> None:
    """Raise unless all are dates, or all are durations, or none is either."""
    distinct = list(dict.fromkeys(dtypes))
    for time in filter(is_time, distinct):
        if others := [each for each in distinct if each.kind != time.kind]:
            raise TypeError(
                f"{argument} holds both {time} and {others[0]}, which do not go into one array; "
                "select those of one kind"
            )


def check_unit(values: NDArray[Any], missing: Any, dtype: np.dtype[Any], argument: str) -> None:
    """Raise unless the unit of `dtype` holds each of the `values` that is not `missing`."""
    if values.dtype == dtype:
        return
    present = values[~np.isnat(values) if missing is None else ~(np.isnat(values) | missing)]
    try:
        changed = present[present.astype(dtype).astype(values.dtype) != present]
    except OverflowError:  # Older versions of NumPy wrap around. Newer ones name no value.
        changed = present[np.argsort(-np.abs(present.astype(np.int64)))]
    if changed.size:
        raise OverflowError(
            f"{argument} holds {changed[0]}, which {dtype} cannot; convert to one unit first"
        )


def _has_wrapped(scalar: Any, value: NDArray[Any]) -> bool:
    """As NumPy's `value` has for "9999-12-31T23:59:59.999999999" and for `timedelta.max`."""
    if isinstance(scalar, (str, bytes)):
        return bool(value.astype("M8[s]") != np.datetime64(scalar, "s"))
    return isinstance(scalar, datetime.timedelta) and value.item() != scalar


def scalar_as(scalar: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An assignment would drop pandas' nanoseconds, cut off finer units, and wrap coarser ones."""
    if getattr(scalar, "tzinfo", None) is not None:
        raise ValueError("it has a time zone")
    if hasattr(scalar, "to_numpy"):  # pandas has one NaT for both dates and durations.
        scalar = scalar.to_numpy() if scalar == scalar else "NaT"
    is_text = isinstance(scalar, (str, bytes))
    if dtype.kind == "m" and (is_text or isinstance(scalar, int)):  # which have no unit
        return np.array(scalar, dtype)
    if is_text and np.isnat(np.datetime64(scalar, "s")):
        return np.array("NaT", dtype)

    value = np.asarray(dtype.type(scalar))
    if _has_wrapped(scalar, value):
        raise OverflowError(f"it is out of the range of {value.dtype}")
    check_unit(value, None, dtype, "it")
    return value.astype(dtype, casting="same_kind")


def with_zone(obj: Any, argument: str) -> TypeError:
    return TypeError(
        f"{argument} is a {type(obj).__name__} of dates with a time zone, which a NumPy result "
        "cannot keep; convert them to UTC without one, as pandas' tz_convert(None) does, or use "
        "the .exact accessor of clreduce.pandas"
    )
