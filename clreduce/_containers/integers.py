"""Refuses to let integers be rounded on their way into one array with other numbers."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._devices import layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ALL_EXACT_BELOW = 2.0**53
_PIECE_ITEMS = 1 << 18


class IntegerTooWide(OverflowError, TypeError):
    """Also a TypeError, as for anything else that NumPy can hold only as an object."""


def _rounded(integer: int, argument: str) -> OverflowError:
    return OverflowError(
        f"{argument} holds the integer {integer} among numbers that together need a float dtype, "
        "in which integers of that size are rounded; subtract an offset, or convert them to one "
        "dtype first"
    )


def check_list(obj: Any, array: NDArray[Any], leaves: set[type], argument: str) -> None:
    """`array` is what NumPy made of `obj`, whose items have the types `leaves`."""
    if array.dtype.kind == "O":
        if any(isinstance(item, int) and not -(2**63) <= item < 2**64 for item in array.flat):
            raise IntegerTooWide(
                f"{argument} holds an integer that no 64-bit dtype can; convert it to a float first"
            )
        return
    with np.errstate(invalid="ignore"):
        large = np.abs(array.real) >= np.float64(_ALL_EXACT_BELOW)
    if large.any():
        only_integers = all(issubclass(kind, (int, np.integer)) for kind in leaves)
        for item in np.asarray(obj, object)[large]:
            number = item.item() if isinstance(item, (np.generic, np.ndarray)) else item
            if isinstance(number, int) and (only_integers or float(number) != number):
                raise _rounded(number, argument)


def is_long(dtype: Any) -> bool:
    """Whether it is a type of integers that a float64 cannot all hold."""
    return bool(dtype.kind in "iu" and dtype.itemsize == 8)


def check_promotion(
    values: NDArray[Any], missing: Any, dtype: np.dtype[Any], argument: str
) -> None:
    """Raise unless `dtype`, which NumPy promotes them to, holds the `values` not `missing`."""
    if not (is_long(values.dtype) and dtype.kind in "fc") or are_all_small(values):
        return
    for box in layout.boxes(values.shape, _PIECE_ITEMS):
        key: Any = (*box, ...)
        changes = _core.in_standard_mode(functools.partial(_would_change, values[key]))
        if missing is not None:
            changes &= ~missing[key]
        if changes.any():
            raise _rounded(int(values[key][changes][0]), argument)


def are_all_small(values: NDArray[Any]) -> bool:
    """Whether a float64 surely holds these integers. It takes one quick reading."""
    greatest, _ = _core.compute("norminf", values, None, False, None, "host", None, None)
    return bool(greatest < _ALL_EXACT_BELOW)


def _would_change(values: NDArray[Any]) -> Any:
    floats = values.astype(np.float64)
    # The greatest integers round to a float beyond their dtype, which has no cast back.
    greatest_float = np.nextafter(float(np.iinfo(values.dtype).max), 0)
    return np.minimum(floats, greatest_float).astype(values.dtype) != values
