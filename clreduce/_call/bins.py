"""From the edges of a histogram to the bounds that the core compares elements with.

kernels/grouped/bins.h describes the bounds: each bin's least value, and the last bin's greatest.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers.integers import is_long

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A float64 holds every integer below this, and no greater integer rounds to less.
_ALL_EXACT_BELOW = 2**53


def bounds_of(edges: NDArray[Any], dtype: np.dtype[Any], limits: Any = None) -> NDArray[Any]:
    """For elements of `dtype`, and at least two edges. It needs the standard floating-point mode.

    Even edges are floats, which may have rounded the integer `limits` that they were made from.
    Those limits then stay the outer bounds, so that a least or greatest element is never lost.
    """
    is_small = all(abs(float(edge)) < _ALL_EXACT_BELOW for edge in (edges[0], edges[-1]))
    if is_small or not is_long(dtype):
        return _as_floats(edges.astype(object) if is_long(edges.dtype) and not is_small else edges)
    outer = [edges[0], edges[-1]]
    if limits is not None:
        pairs = zip(limits, outer, strict=True)
        outer = [own if np.asarray(own).dtype.kind in "iu" else edge for own, edge in pairs]
    return _as_integers(edges, outer, np.iinfo(dtype))


def _as_floats(edges: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        bounds = edges.astype(np.float64)
        if edges.dtype.kind == "O" or edges.dtype.itemsize > 8:
            is_short, is_beyond = bounds[:-1] < edges[:-1], bounds[-1:] > edges[-1:]
            np.nextafter(bounds[:-1], np.inf, out=bounds[:-1], where=is_short)
            np.nextafter(bounds[-1:], -np.inf, out=bounds[-1:], where=is_beyond)
    return bounds


def _as_integers(edges: NDArray[Any], outer: list[Any], info: np.iinfo[Any]) -> NDArray[Any]:
    """Bins that start beyond the greatest integer get no bounds, and so no elements."""
    first, last = _whole(outer[0], np.ceil), _whole(outer[1], np.floor)
    if first > info.max or last < info.min:
        return np.array([1, 0], info.dtype)
    first, inner = max(first, info.min), edges[1:-1]
    if inner.dtype.kind == "f":
        inner = np.ceil(inner, dtype=np.result_type(inner, np.float64))
    inner = inner[inner < info.max + 1]  # Unlike the greatest integer, a float holds this one.
    bounds = np.full(inner.size + 2, first, info.dtype)
    np.copyto(bounds[1:-1], inner, "unsafe", where=inner > first)
    bounds[-1] = min(last, info.max)
    return bounds


def _whole(number: Any, rounded: np.ufunc) -> Any:
    """A Python int, unless it is infinite."""
    if np.asarray(number).dtype.kind != "f":
        return int(number)
    return float(number) if math.isinf(number) else int(rounded(number))
