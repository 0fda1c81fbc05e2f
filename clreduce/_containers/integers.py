"""Refuses to let integers be rounded on their way into one array with other numbers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._devices import layout
from clreduce._devices.operands import sliced
from clreduce._devices.views import View, on_host

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._devices.views import Operand

    Masks = Sequence[tuple[Operand, bool]]  # each with the value that keeps an element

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


def check_promotion(values: Operand, masks: Masks, dtype: np.dtype[Any], argument: str) -> None:
    """Raise unless `dtype`, which NumPy promotes them to, holds those `values` that count."""
    if not (is_long(values.dtype) and dtype.kind in "fc") or are_all_small(values):
        return
    for key in layout.boxes(values.shape, _PIECE_ITEMS):
        piece = on_host(sliced(values, key))
        changes = _core.in_standard_mode(functools.partial(_would_change, piece))
        for mask, keeps in masks:
            changes &= on_host(sliced(mask, key)) == keeps
        if changes.any():
            raise _rounded(int(piece[changes][0]), argument)


def are_all_small(values: Operand) -> bool:
    """Whether a float64 surely holds these integers. It takes one quick reading, where they lie."""
    distinct = sliced(values, tuple(slice(None if step else 1) for step in values.strides))
    device = None if isinstance(values, View) else "host"
    greatest, _ = _core.compute("norminf", distinct, None, False, None, device, None, None)
    return bool(greatest < _ALL_EXACT_BELOW)


def _would_change(values: NDArray[Any]) -> Any:
    floats = values.astype(np.float64)
    # The greatest integers round to a float beyond their dtype, which has no cast back.
    greatest_float = np.nextafter(float(np.iinfo(values.dtype).max), 0)
    return np.minimum(floats, greatest_float).astype(values.dtype) != values
