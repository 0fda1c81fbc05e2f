"""Refuses to let dates and durations wrap, or mix with numbers, on their way into one array."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_time(dtype: np.dtype[Any]) -> bool:
    """Whether it is `datetime64` or `timedelta64`."""
    return dtype.kind in "mM"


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
    returned = values.astype(dtype).astype(values.dtype)
    changes = (returned != values) & ~np.isnat(values)
    if missing is not None:
        changes &= ~missing
    if changes.any():
        raise OverflowError(
            f"{argument} holds {values[changes][0]}, which {dtype} cannot; "
            "convert to one unit first"
        )


def with_zone(obj: Any, argument: str) -> TypeError:
    return TypeError(
        f"{argument} is a {type(obj).__name__} of dates with a time zone, which a NumPy result "
        "cannot keep; convert them to UTC without one, as pandas' tz_convert(None) does, or use "
        "the .exact accessor of clreduce.pandas"
    )
