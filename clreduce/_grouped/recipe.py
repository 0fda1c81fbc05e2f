"""What each function asks of the core: the fields of its cells, and what is made of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._reductions import Reduction

# As kernels/grouped/job.h has them.
OF_X, OF_Y, OF_XX, OF_YY, OF_XY = range(5)
GREATEST, LEAST, POSITION, COUNT, NONZERO, X, Y, XX, YY, XY, PAIRS = (1 << k for k in range(11))
_GIVES = (
    "count sum mean var std min max peak norm2 position argmax nonzero all is_zero weighted_mean"
)
GIVES = {name: at for at, name in enumerate(f"{_GIVES} covariance correlation cell".split())}

# For real elements: the fields, and what the result is.
_OF_ONE = {
    "sum": (X, "sum"),
    "mean": (X | COUNT, "mean"),
    "var": (X | XX | COUNT, "var"),
    "std": (X | XX | COUNT, "std"),
    "min": (LEAST | COUNT, "min"),
    "max": (GREATEST | COUNT, "max"),
    "argmin": (LEAST | POSITION | COUNT, "position"),
    "argmax": (GREATEST | POSITION | COUNT, "position"),
    "any": (NONZERO, "nonzero"),
    "all": (NONZERO | COUNT, "all"),
    "count_nonzero": (NONZERO, "nonzero"),
    "count": (COUNT, "count"),
    "norm2": (XX, "norm2"),
}
_OF_TWO = {
    "sum": (XY, "sum"),
    "mean": (XY | Y, "weighted_mean"),
    "covariance": (X | Y | XY | COUNT, "covariance"),
    "correlation": (X | Y | XX | YY | XY | COUNT, "correlation"),
}
DESCRIBED = ("sum", "mean", "var", "std", "min", "max")


class Output(NamedTuple):
    """The core reads these fields by position."""

    gives: int
    of: int
    dtype: np.dtype[Any]
    initial: bytes | None = None


class Pass(NamedTuple):
    """One reading of the data."""

    fields: int
    outputs: dict[str, Output]
    skips_nan: bool
    component: int | None = None  # of complex elements that have weights


COUNTED = Output(GIVES["count"], OF_X, np.dtype(np.intp))


def real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype.newbyteorder("=")


def passes_for(
    statistic: str,
    reduction: Reduction,
    element: np.dtype[Any],
    result: np.dtype[Any] | None,
    has_y: bool,
    initial: NDArray[Any] | None = None,
) -> list[Pass]:
    """The outputs are "value", and "imag" for a complex one; or those that `describe` has."""
    skips_nan = reduction.skips_nan
    if result is None:
        dtypes = {name: _core.result_dtype(name, element) for name in DESCRIBED}
        outputs = {name: Output(GIVES[name], OF_X, dtype) for name, dtype in dtypes.items()}
        return [Pass(X | XX | COUNT | LEAST | GREATEST, outputs | {"count": COUNTED}, skips_nan)]

    fields, gives = (_OF_TWO if has_y else _OF_ONE)[statistic]
    names = ("value", "imag") if result.kind == "c" else ("value",)
    starts = (None, None) if initial is None else (initial.real.tobytes(), initial.imag.tobytes())
    outputs = {
        name: Output(GIVES[gives], OF_XY if has_y else OF_X + k, real_dtype(result), starts[k])
        for k, name in enumerate(names)
    }
    if has_y and element.kind == "c":
        return [
            Pass(fields | PAIRS, {name: outputs[name]}, skips_nan, k)
            for k, name in enumerate(names)
        ]
    if element.kind == "c":  # The imaginary parts are the second operand.
        fields |= (fields & (X | XX)) << 1 | PAIRS
    return [Pass(fields | (PAIRS if has_y else 0), outputs, skips_nan)]


def with_output(passes: list[Pass], name: str, output: Output, fields: int = 0) -> list[Pass]:
    first, *others = passes
    more = first._replace(fields=first.fields | fields, outputs=first.outputs | {name: output})
    return [more, *others]
