"""Histograms in Python's exact numbers, and data that tries their edges."""

import bisect
import itertools
import math
from fractions import Fraction

import numpy as np
import oracle


def exact(number):
    """Infinities and NaN stay floats, which compare exactly with fractions."""
    if isinstance(number, (int, np.integer, np.bool_)):
        return int(number)
    if not isinstance(number, np.longdouble):
        number = float(number)
    return Fraction(*number.as_integer_ratio()) if np.isfinite(number) else float(number)


def bins_of(a, edges):
    """The bin of each element in C order, or -1."""
    starts, last = [exact(edge) for edge in edges[:-1]], exact(edges[-1])
    values = map(exact, np.ravel(a))
    found = [bisect.bisect_right(starts, x) - 1 if starts[0] <= x <= last else -1 for x in values]
    return np.array(found, np.intp)


def totals(a, edges, weights=None):
    found = bins_of(a, edges)
    if weights is None:
        return np.array([np.sum(found == k) for k in range(len(edges) - 1)], np.intp)
    terms, dtype = np.ravel(weights), weights.dtype.newbyteorder("=")
    sums = [oracle.reduce("sum", terms[found == k], None) for k in range(len(edges) - 1)]
    return np.array(sums).astype(dtype)


def density(sums, edges):
    parts, ends = [Fraction(exact(each)) for each in sums], map(exact, edges)
    whole, widths = sum(parts), [right - left for left, right in itertools.pairwise(ends)]
    return np.array([float(p / w / whole) for p, w in zip(parts, widths, strict=True)])


def around(edges, dtype, rng, items=403):
    """Each edge's neighbours in `dtype`, the type's extremes and other values, in random order."""
    dtype = np.dtype(dtype)
    finite = [exact(edge) for edge in edges if np.isfinite(edge)]
    fill = [Fraction(rng.random()) * (finite[-1] - finite[0]) + finite[0] for _ in range(items)]
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near = [math.floor(edge) + step for edge in finite for step in (-1, 0, 1)]
        chosen = [*near, *map(math.floor, fill), info.min, info.max]
        return rng.permutation(np.array([min(max(x, info.min), info.max) for x in chosen], dtype))
    info = np.finfo(dtype)
    rare = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, info.max, info.min]
    rare += [info.smallest_subnormal, -info.smallest_subnormal]
    with np.errstate(all="ignore"):
        near = np.asarray(edges).astype(dtype)
        sides = [np.nextafter(near, dtype.type(end)) for end in (-np.inf, np.inf)]
        others = np.array([*map(float, fill), *rare]).astype(dtype)
    return rng.permutation(np.concatenate([near, *sides, others]))
