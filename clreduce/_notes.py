"""NumPy's warnings and errors about slices with too few elements."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

from clreduce import _core
from clreduce._reductions import ALL_NAN, Reduction

_NO_DOF = "Degrees of freedom <= 0 for slice"

_is_silenced = ContextVar("is_silenced", default=False)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """`report` gives no warnings in this thread. A warning filter would act on every thread."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warn, and point at the innermost caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] == "clreduce":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def require_elements(reduction: Reduction, slice_items: int, has_where: bool = False) -> None:
    """Raise if `reduction`, without `initial`, could be left with nothing to pick."""
    if reduction.gives_position and not slice_items:
        raise ValueError(f"attempt to get {reduction.function} of an empty sequence")
    if reduction.gives_several and not slice_items:
        raise ValueError(f"{reduction.called} of a zero-size slice has no minimum and no maximum")
    if operation := reduction.ufunc:
        if has_where:
            raise ValueError(
                f"reduction operation '{operation}' does not have an identity, so to use a where "
                "mask one has to specify 'initial'"
            )
        if not slice_items:
            raise no_identity(operation)


def no_identity(operation: str) -> ValueError:
    return ValueError(f"zero-size array to reduction operation {operation} which has no identity")


def report(reduction: Reduction, notes: int) -> None:
    """Turn the core's notes on `reduction`, without `initial`, into NumPy's reaction."""
    if notes & _core.EMPTY and reduction.refuses_all_nan:
        raise ValueError(ALL_NAN)
    if _is_silenced.get():
        return
    if notes & _core.EMPTY and reduction.empty_warning:
        warn(reduction.empty_warning)
    if notes & _core.NO_DOF:
        warn(_NO_DOF + "." if reduction.skips_nan else _NO_DOF)
