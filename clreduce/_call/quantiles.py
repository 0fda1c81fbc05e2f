"""The arguments `q` and `method`, as exact fractions and rules for the core."""

from __future__ import annotations

import functools
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._containers import unpack
from clreduce._containers.times import is_time
from clreduce._devices.views import kind_of, on_host

if TYPE_CHECKING:
    from clreduce._core import _Quantiles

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
        return _of_number(q, method, whole)
    return _core.in_standard_mode(lambda: _of_array(_as_array(q), method, whole, True))


@functools.lru_cache(maxsize=256, typed=True)
def _of_number(q: float, method: str, whole: int) -> Quantiles:
    return _core.in_standard_mode(lambda: _of_array(np.asarray(q), method, whole, False))


def _as_array(q: Any) -> np.ndarray[Any, Any]:
    if isinstance(q, Fraction | list | tuple) or q is None:
        return np.asarray(q)
    contents = unpack(q, "q")
    if contents.mask is not None and on_host(contents.mask).any():
        raise ValueError("q has missing values")
    return on_host(contents.elements)


def _of_array(q: np.ndarray[Any, Any], method: str, whole: int, has_dtype: bool) -> Quantiles:
    if kind_of(q.dtype) not in "biufO" or (q.dtype == object and None in q):
        raise TypeError(f"q must be real numbers, not {q.tolist()!r}")
    given = q.ravel().tolist()
    if not all(0 <= value <= whole for value in given):
        name = "Quantiles" if whole == 1 else "Percentiles"
        raise ValueError(f"{name} must be in the range [0, {whole}]")
    if q.ndim > 2:
        raise ValueError("q must be a scalar or 1d")
    values = list(map(float, given))
    places = sorted(range(len(values)), key=values.__getitem__)
    rows = [(*_parts_of(values[place], whole), place) for place in places]
    fractions = np.array(rows, np.int64).reshape(-1, 4)
    rule = _METHODS[method]
    is_at_ends = method == "linear" and whole == 1 and q.dtype.kind in "biu"
    dtype = q.dtype if q.dtype.kind == "f" and q.dtype.itemsize < 8 else np.dtype(np.float64)
    picks = rule[-1] in _TAKES_ONE_ELEMENT or is_at_ends
    return Quantiles((rule, fractions, q.shape), picks, dtype if has_dtype else None)


@functools.lru_cache(maxsize=4096)
def _parts_of(value: float, whole: int) -> tuple[int, int, int]:
    """The fraction that it stands for, as a numerator, an odd divisor and a power of two."""
    simple = Fraction(value).limit_denominator(_GREATEST_DENOMINATOR)
    numerator, denominator = (
        (simple if float(simple) == value else Fraction(value)) / whole
    ).as_integer_ratio()
    shift = (denominator & -denominator).bit_length() - 1
    return numerator, denominator >> shift, shift
