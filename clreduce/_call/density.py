"""A histogram as a density: each bin over its width and over the total, rounded once."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray


def density_of(totals: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """`totals` are counts, or float64 sums."""
    return _core.in_standard_mode(lambda: _quotients(totals, edges))


def _quotients(totals: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """Where there is no exact quotient, IEEE 754 gives the result and NumPy its warnings."""
    with np.errstate(over="ignore"):
        widths = np.diff(edges.astype(np.float64))
    whole = _exact_sum(totals) if np.isfinite(totals).all() else None
    if not whole:
        return np.asarray(totals / widths / (totals.sum() if whole is None else 0.0))
    is_finite = np.isfinite(edges)
    has_width = (edges[:-1] < edges[1:]) & is_finite[:-1] & is_finite[1:]
    quotients = np.zeros(totals.size)
    np.divide(totals, widths, out=quotients, where=~has_width)
    quotients *= 1 if whole > 0 else -1
    for at in np.flatnonzero(has_width & (totals != 0)):
        quotients[at] = _quotient(totals.item(at), edges.item(at), edges.item(at + 1), whole)
    return quotients


def _exact_sum(totals: NDArray[Any]) -> Fraction:
    if totals.dtype.kind == "i":
        return Fraction(int(totals.sum()))
    return sum(map(Fraction, totals[totals != 0]), Fraction())


def _quotient(part: Any, left: Any, right: Any, whole: Fraction) -> float:
    """Python rounds a quotient of integers once. Fractions would take several times as long."""
    part, part_scale = part.as_integer_ratio()
    left, left_scale = left.as_integer_ratio()
    right, right_scale = right.as_integer_ratio()
    above = part * left_scale * right_scale * whole.denominator
    below = (right * left_scale - left * right_scale) * part_scale * whole.numerator
    try:
        return float(above / below)
    except OverflowError:
        return math.inf if (above > 0) == (below > 0) else -math.inf
