"""The shape of a distribution: skewness and kurtosis, as SciPy defines them."""

from __future__ import annotations

from typing import Any

from clreduce._call.arguments import Axes, DeviceLike, flag
from clreduce._functions.dispatch import reduce
from clreduce._functions.docstrings import with_parameters

OF_SHAPE = {
    "bias": """bool, optional
    True gives the value of the elements themselves. False corrects it for the size of a sample.""",
    "fisher": """bool, optional
    True subtracts 3, so that a normal distribution has 0. False gives Pearson's kurtosis.""",
}
_documented = with_parameters(**OF_SHAPE)


def skew_row(bias: Any) -> str:
    """The name of a variant in the table of statistics."""
    return "skew" if flag(bias, "bias") else "unbiased_skew"


def kurtosis_row(fisher: Any, bias: Any) -> str:
    row = "kurtosis" if flag(fisher, "fisher") else "pearson_kurtosis"
    return row if flag(bias, "bias") else f"unbiased_{row}"


@_documented
def skew(
    a: Any,
    axis: Axes = None,
    *,
    bias: bool = True,
    keepdims: bool = False,
    where: Any = True,
    skipna: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact skewness of real numbers, rounded once.

    It is NaN, without a warning, for a slice that is constant, empty or not finite and, with
    ``bias=False``, for one of fewer than 3 elements.

    Examples
    --------
    >>> clreduce.skew(1e15 + np.array([0, 0, 0, 0, 1]))
    np.float64(1.5)
    """
    row = "nan" * flag(skipna, "skipna") + skew_row(bias)
    return reduce(row, a, axis, keepdims, vector, device, where=where, by=by, called="skew")


@_documented
def kurtosis(
    a: Any,
    axis: Axes = None,
    *,
    fisher: bool = True,
    bias: bool = True,
    keepdims: bool = False,
    where: Any = True,
    skipna: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact kurtosis of real numbers, rounded once.

    It is NaN, without a warning, for a slice that is constant, empty or not finite and, with
    ``bias=False``, for one of fewer than 4 elements.

    Examples
    --------
    >>> clreduce.kurtosis([0, 0, 0, 0, 3e-6, 0], bias=False)
    np.float64(6.0)
    """
    row = "nan" * flag(skipna, "skipna") + kurtosis_row(fisher, bias)
    return reduce(row, a, axis, keepdims, vector, device, where=where, by=by, called="kurtosis")
