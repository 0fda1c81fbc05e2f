"""The edges of a histogram, and the bounds that the core compares elements with.

kernels/grouped/bins.h describes the bounds: each bin's least value, and the last bin's greatest.
"""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import arguments, dtypes
from clreduce._containers.caller import warn
from clreduce._containers.integers import is_long
from clreduce._devices.views import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A float64 holds every integer below this, and no greater integer rounds to less.
_ALL_EXACT_BELOW = 2**53


def checked_bins(bins: Any) -> Any:
    """With any edges in host memory. NumPy makes the other checks, along with the edges."""
    if isinstance(bins, str):
        raise ValueError(
            f"bins={bins!r} is not offered; pass a number, or the edges from "
            f"np.histogram_bin_edges(a, {bins!r})"
        )
    is_array = getattr(bins, "shape", None) or hasattr(bins, "null_count")
    return arguments.without_gaps(bins, "bins") if is_array else bins


def is_count(bins: Any) -> bool:
    """Whether it asks for even bins."""
    return np.ndim(bins) == 0 and hasattr(bins, "__index__") and bool(operator.index(bins) > 0)


def edges_and_bounds(
    sample: NDArray[Any], bins: Any, limits: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The `sample` has the data's dtype, and its two extremes if those are to be the `limits`."""
    if sample.dtype.kind == "b":
        warn(f"Converting input from bool to {np.uint8} for compatibility.")
    stand_in = {"b": np.uint8, "V": np.float32}.get(sample.dtype.kind)  # "V" is bfloat16.
    sample = dtypes.cast(sample, np.dtype(stand_in or sample.dtype.newbyteorder("=")))

    def make() -> tuple[NDArray[Any], NDArray[Any]]:
        edges = np.histogram_bin_edges(sample, bins, limits)
        if kind_of(edges.dtype) not in "biuf":
            raise TypeError(f"bins must be real numbers of one dtype, not {edges.dtype}")
        if np.isnan(edges).any():
            raise ValueError("the edges of the bins must not be NaN")
        if edges.size < 2:  # There is no bin to count in.
            return edges, np.zeros(2)
        ends = sample if sample.size else limits if is_count(bins) else None
        return edges, _bounds_of(edges, sample.dtype, ends)

    return _core.in_standard_mode(make)


def _bounds_of(edges: NDArray[Any], dtype: np.dtype[Any], limits: Any) -> NDArray[Any]:
    """For elements of `dtype`, and at least two edges.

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
