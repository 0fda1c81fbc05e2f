"""NumPy's warnings and errors about slices with too few elements."""

from __future__ import annotations

import sys
import warnings

from clreduce import _core

_NO_DOF = "Degrees of freedom <= 0 for slice"
_ALL_NAN = "All-NaN slice encountered"

_WHEN_EMPTY = {
    "mean": "Mean of empty slice",
    "nanmean": "Mean of empty slice",
    "nanmin": _ALL_NAN,
    "nanmax": _ALL_NAN,
    "nandescribe": _ALL_NAN,
}

# The reductions that have no value for an empty slice, by the names in NumPy's messages.
_WITHOUT_IDENTITY = {
    "min": "minimum",
    "max": "maximum",
    "nanmin": "fmin",
    "nanmax": "fmax",
    "describe": "minimum",
    "nandescribe": "fmin",
}


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warn, and point at the innermost caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def require_elements(name: str, slice_items: int, has_where: bool = False) -> None:
    """Raise if the reduction `name`, without `initial`, could be left with nothing to pick."""
    if "arg" in name and not slice_items:
        raise ValueError(f"attempt to get {name.removeprefix('nan')} of an empty sequence")
    if operation := _WITHOUT_IDENTITY.get(name):
        if has_where:
            raise ValueError(
                f"reduction operation '{operation}' does not have an identity, so to use a where "
                "mask one has to specify 'initial'"
            )
        if not slice_items:
            raise ValueError(
                f"zero-size array to reduction operation {operation} which has no identity"
            )


def report(name: str, notes: int) -> None:
    """Turn the core's notes on the reduction `name`, without `initial`, into NumPy's reaction."""
    if notes & _core.EMPTY:
        if name.startswith("nanarg"):
            raise ValueError(_ALL_NAN)
        if name in _WHEN_EMPTY:
            warn(_WHEN_EMPTY[name])
    if notes & _core.NO_DOF:
        warn(_NO_DOF + "." if name.startswith("nan") else _NO_DOF)
