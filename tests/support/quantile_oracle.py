"""Quantiles by sorting, in Python's fractions. It shares nothing with the code under test."""

import math
from fractions import Fraction

import numpy as np
import oracle

# Hyndman and Fan's alpha and beta.
_PLOTTING = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (Fraction(1, 2), Fraction(1, 2)),
    "weibull": (0, 0),
    "linear": (1, 1),
    "median_unbiased": (Fraction(1, 3), Fraction(1, 3)),
    "normal_unbiased": (Fraction(3, 8), Fraction(3, 8)),
}
PICKING = ["inverted_cdf", "closest_observation", "lower", "higher", "nearest"]
METHODS = [*_PLOTTING, "averaged_inverted_cdf", "midpoint", *PICKING]


def fraction_of(q):
    simple = Fraction(float(q)).limit_denominator(10**6)
    return simple if float(simple) == q else Fraction(float(q))


def place_of(q, n, method):
    """Among n elements in order, where the least is at 0."""
    if method in _PLOTTING:
        alpha, beta = _PLOTTING[method]
        place = n * q + alpha + q * (1 - alpha - beta) - 1
    else:
        linear, ordinal = q * (n - 1), n * q
        place = {
            "lower": math.floor(linear),
            "higher": math.ceil(linear),
            "nearest": round(linear),
            "midpoint": Fraction(math.floor(linear) + math.ceil(linear), 2),
            "inverted_cdf": math.ceil(ordinal) - 1,
            "closest_observation": round(ordinal) - 1,
            "averaged_inverted_cdf": Fraction(math.ceil(ordinal) + math.floor(ordinal) - 1, 2),
        }[method]
    return min(max(place, 0), n - 1)


def between(lower, upper, weight, dtype):
    is_one = weight == 0 or repr(lower) == repr(upper)
    if is_one and (dtype.kind in "iubmM" or lower == 0 or math.isinf(lower)):
        return lower
    if math.isinf(lower) or math.isinf(upper):
        return math.nan if lower == -upper else lower if math.isinf(lower) else upper
    point = Fraction(lower) + weight * (Fraction(upper) - Fraction(lower))
    return round(point) if dtype.kind in "mM" else oracle.rounded(point, dtype)


def of_slice(values, qs, method, dtype, skipna=False):
    """For each Fraction in `qs`: a Python number that `dtype` holds, or None for its NaN."""
    with np.errstate(invalid="ignore"):
        is_nan = values != values
        if is_nan.any() and not skipna:
            return [None] * len(qs)
        values = values[~is_nan]
        if values.dtype.kind in "iubmM":
            ordered = np.sort(values.astype("u8" if values.dtype.kind == "u" else "i8"))
        else:
            values = values.astype("f8")
            ordered = values[np.lexsort((~np.signbit(values), values))]
    if not ordered.size:
        return [None] * len(qs)
    places = [place_of(q, ordered.size, method) for q in qs]
    return [
        between(ordered[math.floor(at)].item(), ordered[math.ceil(at)].item(), at % 1, dtype)
        for at in places
    ]


def quantile(
    a, q, axis=None, *, dtype, method="linear", skipna=False, where=True, by=None, whole=1
):
    """The result in `dtype`, with the axes of q first. Integers have 0 for an empty slice."""
    a, dtype = np.asarray(a), np.dtype(dtype)
    axes = sorted(
        np.lib.array_utils.normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    )
    kept = tuple(n for at, n in enumerate(a.shape) if at not in axes)
    length = math.prod(a.shape[at] for at in axes)

    def as_lines(x):
        x = np.moveaxis(np.broadcast_to(x, a.shape), axes, range(-len(axes), 0))
        return x.reshape(math.prod(kept), length)

    members = [True] if by is None else [np.ravel(by) == k for k in range(int(np.max(by)) + 1)]
    qs = [fraction_of(each) / whole for each in np.ravel(q).tolist()]
    missing = np.iinfo("i8").min if dtype.kind in "mM" else 0 if dtype.kind in "iub" else np.nan
    numbers = [
        missing if each is None else each
        for line, keeps in zip(as_lines(a), as_lines(where), strict=True)
        for member in members
        for each in of_slice(line[keeps & member], qs, method, dtype, skipna)
    ]
    flat = np.array(numbers, "i8").view(dtype) if dtype.kind in "mM" else np.array(numbers, dtype)
    result = np.moveaxis(flat.reshape(*kept, len(members), len(qs)), -1, 0)
    result = result[..., 0] if by is None else np.moveaxis(result, -1, 1 + (axes or [0])[0])
    return result.reshape(np.shape(q) + result.shape[1:])[()]
