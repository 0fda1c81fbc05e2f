"""Units of astropy, pint and unyt. Results have none, so they are only checked and warned of.

A bare number has no unit, and goes with any.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from clreduce._containers.caller import warn
from clreduce._containers.contents import Contents
from clreduce._containers.kinds import is_instance, is_masked

_DIMENSIONLESS = "dimensionless"


def unit_of(obj: Any) -> Any:
    """The unit of an array or a scalar, or None."""
    if type(obj) in (int, float):
        return None
    if is_instance(obj, "astropy.units", "Quantity") or any(
        is_instance(obj, "astropy.table", kind) for kind in ("Column", "MaskedColumn")
    ):
        return obj.unit
    if is_instance(obj, "pint", "Quantity") or is_instance(obj, "unyt", "unyt_array"):
        return obj.units
    if is_masked(obj) and obj.baseclass is not np.ndarray:
        return unit_of(obj.data)
    return None


def name_of(unit: Any) -> str:
    """Text that is the same in every process, whatever the library is set to print."""
    return (format(unit, "D") if is_instance(unit, "pint", "Unit") else str(unit)) or _DIMENSIONLESS


def name_in(contents: Contents) -> str | None:
    return None if contents.unit is None else name_of(contents.unit)


def common(first: Any, second: Any, owners: str) -> Any:
    """The unit of two things that must not differ in it. Either may be given by its name."""
    if first is None or second is None:
        return second if first is None else first
    if name_of(first) != name_of(second):
        raise ValueError(
            f"{owners} have different units, {name_of(first)} and {name_of(second)}; "
            "clreduce converts none, so convert them to one unit first"
        )
    return first


def check_out(out: Any, factors: tuple[Any, ...]) -> None:
    """Raise if `out` has another unit than the result, whose own is the product of `factors`."""
    if out is None or type(out) is np.ndarray or any(factor is None for factor in factors):
        return
    if (unit := unit_of(out)) is not None:
        product = math.prod(factors[1:], start=factors[0]) if factors else _DIMENSIONLESS
        common(product, unit, "the result and out")


def warn_of_dropping(unit: Any, argument: str) -> None:
    if (name := name_of(unit)) != _DIMENSIONLESS:
        bare = "m_as(unit)" if is_instance(unit, "pint", "Unit") else "to_value(unit)"
        warn(
            f"the unit of {argument}, {name}, is dropped, and the result is a bare number; "
            f"to avoid this warning, pass bare numbers, as from a quantity's {bare}",
            UserWarning,
        )
