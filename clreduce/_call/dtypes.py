"""What `dtype=` and the dtype of `out=` mean for the types that the core computes in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._containers.caller import warn
from clreduce._containers.times import is_time
from clreduce._devices.views import kind_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from clreduce._call.statistics import Statistic
    from clreduce._core import _Options


def supported(dtype: DTypeLike, argument: str) -> np.dtype[Any]:
    """`dtype` in native byte order, or a TypeError that names it and the argument."""
    checked = np.dtype(dtype)
    try:
        _core.result_dtype("mean", checked)
    except TypeError:
        raise TypeError(f"{argument} has dtype {checked}, which clreduce does not reduce") from None
    return checked.newbyteorder("=")


def of_numbers(dtype: DTypeLike, argument: str) -> np.dtype[Any]:
    """As `supported`, where dates and durations have no place."""
    checked = supported(dtype, argument)
    if is_time(checked):
        raise TypeError(f"{argument} has dtype {np.dtype(dtype)}, but here only numbers will do")
    return checked


def common(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """NumPy's promotion, with a rule for bfloat16, which older versions of ml_dtypes lack.

    Dates and durations keep their dtype beside weights.
    """
    if is_time(dtypes[0]):
        return dtypes[0].newbyteorder("=")
    brain = [each for each in dtypes if each.kind != kind_of(each)]
    if not brain:
        return np.result_type(*dtypes).newbyteorder("=")
    wider = [each for each in dtypes if each.itemsize > 1 and each not in brain]
    return np.result_type(np.float32, *wider) if wider else brain[0]


def check_elements(statistic: Statistic, dtype: np.dtype[Any]) -> None:
    """Raise the core's TypeError for elements of `dtype`, but in the name of what was called."""
    try:
        _core.result_dtype(statistic.core_names, dtype)
    except TypeError as error:
        if dtype.kind not in "cmM" or dtype.itemsize > 16:
            raise error from None
        raise TypeError(f"{statistic.called} is not offered for the dtype {dtype}") from None


def _at_precision_of(wanted: np.dtype[Any], default: np.dtype[Any]) -> np.dtype[Any]:
    """The float type of `wanted`'s precision that is complex exactly if `default` is."""
    if (wanted.kind == "c") == (default.kind == "c"):
        return wanted
    if wanted.kind == "c":
        return np.dtype(f"f{wanted.itemsize // 2}")
    if wanted.itemsize == 2:
        raise TypeError(f"a complex result cannot be rounded to {wanted}; reduce the real part")
    return np.dtype(f"c{wanted.itemsize * 2}")


def _for_dtype(statistic: Statistic, element: np.dtype[Any], wanted: np.dtype[Any]) -> _Options:
    if kind_of(wanted) not in "fc" and (kind_of(element) in "fc" or not statistic.converts):
        raise TypeError(
            f"{statistic.called} of {element} needs a float or complex dtype=, not {wanted}"
        )
    default = _core.result_dtype(statistic.core_names, element)
    if not statistic.converts:
        return {"result": _at_precision_of(wanted, default), "dtype": wanted}
    result = _at_precision_of(wanted, default) if default.kind == "c" else wanted
    return {"convert": result, "result": result, "dtype": wanted}


def _check_out(statistic: Statistic, out: np.dtype[Any]) -> None:
    """Raise where NumPy refuses to cast the result into `out`."""
    called = statistic.called
    if statistic.gives_position and not np.can_cast(out, np.intp):
        raise TypeError(f"out of {called} needs a dtype that casts safely to intp, not {out}")
    if statistic.needs_float_out and kind_of(out) not in "fc":
        raise TypeError(f"out of {called} needs a float or complex dtype, not {out}")


def _check_for_times(
    statistic: Statistic, element: np.dtype[Any], dtype: Any, out: np.dtype[Any] | None
) -> None:
    """A result of dates or durations is rounded to their unit, and is never cast."""
    if dtype is not None:
        raise TypeError(f"{statistic.called} of {element} takes no dtype=, but got {dtype}")
    result = _core.result_dtype(statistic.core_names, element)
    if out is not None and out.newbyteorder("=") != result:
        raise TypeError(f"out of {statistic.called} of {element} needs dtype {result}, not {out}")


def options_for(
    statistic: Statistic, element: np.dtype[Any], dtype: Any, out: np.dtype[Any] | None
) -> _Options:
    """The core's options for the argument `dtype`, and for an `out` of that dtype.

    Without `dtype`, a float `out` gets the exact value rounded once to its own precision.
    """
    default = _core.result_dtype(statistic.core_names, element)
    if is_time(default):
        _check_for_times(statistic, element, dtype, out)
        return {}
    options: _Options = {}
    casts = []
    if dtype is not None:
        casts.append(of_numbers(dtype, "dtype="))
        options = _for_dtype(statistic, element, casts[0])
    if out is not None:
        casts.append(of_numbers(out, "out"))
        _check_out(statistic, out)
        if dtype is None and kind_of(out) in "fc" and statistic.rounds:
            options = {"result": _at_precision_of(casts[0], default)}
    if options.get("result", default).kind == "c" and any(each.kind not in "cb" for each in casts):
        message = "Casting complex values to real discards the imaginary part"
        warn(message, np.exceptions.ComplexWarning)
    return options


def cast(values: Any, dtype: np.dtype[Any]) -> Any:
    """NumPy's unsafe cast of an array, which rounds once, to nearest, without a warning."""
    if values.dtype == dtype:
        return values
    if dtype.kind == "V":  # ml_dtypes 0.5 would round to float32 on the way to bfloat16.
        rounded = np.empty(values.shape, dtype)
        _core.copy(rounded, np.asarray(values), None)
        return rounded
    with np.errstate(all="ignore"):
        kept = values if dtype.kind in "cb" else values.real
        return _core.in_standard_mode(lambda: kept.astype(dtype))
