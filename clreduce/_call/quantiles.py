"""The arguments `q` and `method`, as exact fractions and rules for the core."""

from __future__ import annotations

import functools
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._call import arguments
from clreduce._containers.times import is_time
from clreduce._devices.views import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._core import _Quantiles
    from clreduce._devices.layout import Shape

# With (scale, added, offset, take), a quantile of n elements lies at the place
# (q * (scale * n + added) + offset) / scale. kernels/stats/position.h says what is taken there.
_METHODS = {
    "inverted_cdf": (1, 0, -1, "higher"),
    "averaged_inverted_cdf": (1, 0, -1, "higher or middle"),
    "closest_observation": (1, 0, -1, "nearest odd"),
    "interpolated_inverted_cdf": (1, 0, -1, "between"),
    "hazen": (2, 0, -1, "between"),
    "weibull": (1, 1, -1, "between"),
    "linear": (1, -1, 0, "between"),
    "median_unbiased": (3, 1, -2, "between"),
    "normal_unbiased": (8, 2, -5, "between"),
    "lower": (1, -1, 0, "lower"),
    "higher": (1, -1, 0, "higher"),
    "midpoint": (1, -1, 0, "middle"),
    "nearest": (1, -1, 0, "nearest even"),
}
_TAKES_ONE_ELEMENT = {"lower", "higher", "nearest even", "nearest odd"}

_GREATEST_DENOMINATOR = 10**6


class Quantiles(NamedTuple):
    """Checked arguments."""

    option: _Quantiles
    picks: bool  # whether each result is one of the elements, and keeps its dtype
    dtype: np.dtype[Any] | None  # of q, which joins in the result's; None for a Python number

    def rounded_to(self, element: np.dtype[Any]) -> np.dtype[Any] | None:
        """The results' dtype, if q has a say in it."""
        if self.dtype is None or self.picks or is_time(element):
            return None
        is_bfloat16 = kind_of(element) != element.kind
        return np.result_type(np.float32 if is_bfloat16 else element, self.dtype)


def quantiles_of(q: Any, method: Any, whole: int = 1) -> Quantiles:
    """`q` runs from 0 to `whole`, which is 100 for percentiles."""
    if method not in _METHODS:
        raise ValueError(f"{method!r} is not a valid method. Use one of: {', '.join(_METHODS)}")
    if type(q) in (int, float):
        return _of_values((q,), (), type(q) is int, None, method, whole)
    given = _as_array(q)
    kind = kind_of(given.dtype)
    if kind not in "biufO" or (kind == "O" and None in given):
        raise TypeError(f"q must be real numbers, not {given.tolist()!r}")
    values = tuple(_core.in_standard_mode(given.ravel().tolist))
    dtype = given.dtype if given.dtype.char in "ef" else np.dtype(np.float64)
    return _of_values(values, given.shape, kind in "biu", dtype, method, whole)


def _as_array(q: Any) -> NDArray[Any]:
    if isinstance(q, Fraction | list | tuple) or q is None:
        return np.asarray(q)
    return arguments.without_gaps(q, "q")


def _fractions_of(values: tuple[Any, ...], whole: int) -> NDArray[np.int64]:
    if not all(0 <= value <= whole for value in values):
        name = "Quantiles" if whole == 1 else "Percentiles"
        raise ValueError(f"{name} must be in the range [0, {whole}]")
    places = sorted(range(len(values)), key=values.__getitem__)
    rows = [(*_parts_of(float(values[place]), whole), place) for place in places]
    return np.array(rows, np.int64).reshape(-1, 4)


@functools.lru_cache(maxsize=64)
def _of_values(
    values: tuple[Any, ...],
    shape: Shape,
    are_integers: bool,
    dtype: np.dtype[Any] | None,
    method: str,
    whole: int,
) -> Quantiles:
    fractions = _core.in_standard_mode(lambda: _fractions_of(values, whole))
    if len(shape) > 2:
        raise ValueError("q must be a scalar or 1d")
    rule = _METHODS[method]
    is_at_ends = are_integers and method == "linear" and whole == 1
    return Quantiles((rule, fractions, shape), rule[-1] in _TAKES_ONE_ELEMENT or is_at_ends, dtype)


def _parts_of(value: float, whole: int) -> tuple[int, int, int]:
    """The fraction that it stands for, as a numerator, an odd divisor and a power of two."""
    simple = Fraction(value).limit_denominator(_GREATEST_DENOMINATOR)
    numerator, denominator = (
        (simple if float(simple) == value else Fraction(value)) / whole
    ).as_integer_ratio()
    shift = (denominator & -denominator).bit_length() - 1
    return numerator, denominator >> shift, shift
