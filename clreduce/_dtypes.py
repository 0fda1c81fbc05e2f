"""What `dtype=` and the dtype of `out=` mean for the types that the core computes in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _notes
from clreduce._containers import integers

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from clreduce._containers.integers import Masks
    from clreduce._core import _Options
    from clreduce._reductions import Reduction
    from clreduce._views import Operand


def kind_of(dtype: np.dtype[Any]) -> str:
    """NumPy's letter for the kind, but "f" for bfloat16, which is of no kind to NumPy."""
    kind = dtype.kind
    return "f" if kind == "V" and dtype.name == "bfloat16" else kind


def supported(dtype: DTypeLike, argument: str) -> np.dtype[Any]:
    """`dtype` in native byte order, or a TypeError that names it and the argument."""
    checked = np.dtype(dtype)
    try:
        _core.result_dtype("sum", checked)
    except TypeError:
        raise TypeError(f"{argument} has dtype {checked}, which clreduce does not reduce") from None
    return checked.newbyteorder("=")


def common(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """NumPy's promotion, with a rule for bfloat16, which older versions of ml_dtypes lack."""
    brain = [each for each in dtypes if each.kind != kind_of(each)]
    if not brain:
        return np.result_type(*dtypes)
    wider = [each for each in dtypes if each.itemsize > 1 and each not in brain]
    return np.result_type(np.float32, *wider) if wider else brain[0]


def check_pair(x: Operand, y: Operand, masks: Masks) -> None:
    """Raise if promoting two operands of one shape would round an integer that counts."""
    if x.dtype != y.dtype:
        dtype = common(x.dtype, y.dtype)
        for operand in (x, y):
            integers.check_promotion(operand, masks, dtype, "an operand")


def check_elements(reduction: Reduction, dtype: np.dtype[Any]) -> None:
    """Raise the core's TypeError for elements of `dtype`, but in the name of what was called."""
    try:
        _core.result_dtype(reduction.name, dtype)
    except TypeError as error:
        if dtype.kind != "c" or dtype.itemsize > 16:
            raise error from None
        raise TypeError(f"{reduction.called} is not offered for the dtype {dtype}") from None


def form_for(reduction: Reduction, dtype: np.dtype[Any]) -> Reduction:
    """For integers, a nan form is the plain one. NumPy has it so, down to the warnings."""
    return reduction.plain if reduction.skips_nan and kind_of(dtype) not in "fc" else reduction


def _at_precision_of(wanted: np.dtype[Any], default: np.dtype[Any]) -> np.dtype[Any]:
    """The float type of `wanted`'s precision that is complex exactly if `default` is."""
    if (wanted.kind == "c") == (default.kind == "c"):
        return wanted
    if wanted.kind == "c":
        return np.dtype(f"f{wanted.itemsize // 2}")
    if wanted.itemsize == 2:
        raise TypeError(f"a complex result cannot be rounded to {wanted}; reduce the real part")
    return np.dtype(f"c{wanted.itemsize * 2}")


def for_dtype(
    reduction: Reduction, element: np.dtype[Any], wanted: np.dtype[Any], called: str
) -> _Options:
    """The core's options for `dtype=wanted`. Its result may still need `cast`."""
    name, converts = reduction.name, reduction.converts
    if kind_of(wanted) not in "fc" and (kind_of(element) in "fc" or not converts):
        raise TypeError(f"{called} of {element} needs a float or complex dtype=, not {wanted}")
    default = _core.result_dtype(name, element)
    if converts and default.kind != "c":
        return {"convert": wanted, "result": wanted}
    result = _at_precision_of(wanted, default)
    return {"convert": result, "result": result} if converts else {"result": result}


def for_out(reduction: Reduction, element: np.dtype[Any], out: np.dtype[Any]) -> _Options:
    """The core's options for an `out` of this dtype, in a call without `dtype=`."""
    if kind_of(out) in "fc" and reduction.rounds:
        return {"result": _at_precision_of(out, _core.result_dtype(reduction.name, element))}
    return {}


def check_out(reduction: Reduction, out: np.dtype[Any], called: str) -> None:
    """Raise where NumPy refuses to cast the result into `out`."""
    if reduction.gives_position and not np.can_cast(out, np.intp):
        raise TypeError(f"out of {called} needs a dtype that casts safely to intp, not {out}")
    if reduction.needs_float_out and kind_of(out) not in "fc":
        raise TypeError(f"out of {called} needs a float or complex dtype, not {out}")


def warn_if_discarding(*casts: np.dtype[Any]) -> None:
    """Give NumPy's warning if casting along this chain of dtypes loses an imaginary part."""
    if casts[0].kind == "c" and any(dtype.kind not in "cb" for dtype in casts):
        message = "Casting complex values to real discards the imaginary part"
        _notes.warn(message, np.exceptions.ComplexWarning)


def cast(result: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """NumPy's unsafe cast, which rounds once, to nearest, without a warning. A scalar stays one."""
    if result.dtype == dtype:
        return result
    with np.errstate(all="ignore"):
        kept = result if dtype.kind in "cb" else result.real
        if kind_of(dtype) != dtype.kind:
            return _core.in_standard_mode(lambda: _as_bfloat16(kept, dtype))
        return _core.in_standard_mode(lambda: kept.astype(dtype))


def _as_bfloat16(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """ml_dtypes 0.5 rounds to float32 first. A sum of one term rounds once, but has no -0.0."""
    terms = np.asarray(values)
    sums, _ = _core.reduce("sum", terms, (), False, None, "host", None, {"result": dtype})
    return np.where(terms == 0, terms.astype(dtype), sums)[()]
