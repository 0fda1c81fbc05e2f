"""Data that is hard to round. Each kind fills a matrix whose rows are separate problems."""

import functools
import math
import zlib

import numpy as np

KINDS = {}


@functools.lru_cache(maxsize=64)
def rows_of(kind, dtype, outputs, items):
    """A read-only matrix of this kind, the same in every run. `items` is even, and at least 6."""
    rng = np.random.default_rng(zlib.crc32(f"{kind} {dtype} {outputs} {items}".encode()))
    with np.errstate(all="ignore"):
        rows = KINDS[kind](rng, np.finfo(dtype), (outputs, items)).astype(dtype)
    rows = rng.permuted(rows, axis=1)
    rows.flags.writeable = False
    return rows


def kind(function):
    KINDS[function.__name__] = function
    return function


def _signs(rng, shape):
    return rng.choice([-1.0, 1.0], shape)


def _mantissas(rng, info, shape):
    """Integers that use every bit of the type."""
    return rng.integers(2**info.nmant, 2 ** (info.nmant + 1), shape).astype(float)


def _spread(rng, info, shape, low, high):
    """Magnitudes from 2**low to 2**high."""
    exponents = rng.integers(low, high, shape) - info.nmant
    return np.ldexp(_signs(rng, shape) * _mantissas(rng, info, shape), exponents)


def _among(pairs, *terms):
    """Rows of `terms`, an even number of columns, filled up with pairs that cancel."""
    half = pairs[:, : (pairs.shape[1] - len(terms)) // 2]
    columns = [np.broadcast_to(term, len(pairs)) for term in terms]
    return np.column_stack([*columns, half, -half])


def _nudges(rng, info, outputs):
    """Terms of either sign, from just below a half to the least subnormal."""
    exponents = rng.integers(info.minexp - info.nmant, -2, outputs)
    near = np.maximum(exponents, rng.integers(-130, -2, outputs))
    return np.ldexp(_signs(rng, outputs), np.where(rng.random(outputs) < 0.7, near, exponents))


def _halves(first, second, shape):
    return np.repeat(np.column_stack([first, second]), shape[1] // 2, axis=1)


@kind
def normal(rng, info, shape):
    return rng.standard_normal(shape)


@kind
def log_normal(rng, info, shape):
    return rng.lognormal(0, 3, shape)


@kind
def large_mean(rng, info, shape):
    return rng.standard_normal(shape) + 2.0 ** rng.integers(4, info.nmant + 2, (shape[0], 1))


@kind
def small_integers(rng, info, shape):
    return rng.integers(-3, 9, shape)


@kind
def mostly_zero(rng, info, shape):
    return rng.standard_normal(shape) * (rng.random(shape) < 0.01)


@kind
def constant(rng, info, shape):
    return np.broadcast_to(whole_range(rng, info, (shape[0], 1)), shape)


@kind
def almost_constant(rng, info, shape):
    rows = constant(rng, info, shape).astype(info.dtype)
    rows[:, 0] = np.nextafter(rows[:, 0], info.dtype.type(0))
    return rows


@kind
def whole_range(rng, info, shape):
    return _spread(rng, info, shape, info.minexp - info.nmant, info.maxexp)


@kind
def cancels_to_zero(rng, info, shape):
    return _among(whole_range(rng, info, shape))


@kind
def cancels_to_little(rng, info, shape):
    return _among(whole_range(rng, info, shape), *whole_range(rng, info, (2, shape[0])))


@kind
def two_scales(rng, info, shape):
    """Cancels to zero, so a bit shows if a block is wrongly taken to add exactly in a double."""
    drops = rng.integers(22, 32, (shape[0], 1)) * (rng.random(shape) < 0.2)
    return _among(np.ldexp(_spread(rng, info, shape, 12, 13), -drops))


@kind
def ties(rng, info, shape):
    head = _mantissas(rng, info, shape[0]) * _signs(rng, shape[0])
    return _among(normal(rng, info, shape), head, 0.5)


@kind
def near_ties(rng, info, shape):
    head = _mantissas(rng, info, shape[0]) * _signs(rng, shape[0])
    return _among(normal(rng, info, shape), head, 0.25, 0.25, _nudges(rng, info, shape[0]))


@kind
def few_hard_rows(rng, info, shape):
    """The fast tier proves most outputs, and not the first, the last and a few between."""
    rows = normal(rng, info, shape)
    for row in {0, shape[0] - 1, *rng.integers(0, shape[0], 3)}:
        pairs = whole_range(rng, info, (1, shape[1]))
        rows[row] = _among(pairs, 2.0 ** (info.nmant + 1), 0.5, 0.5, info.smallest_subnormal)
    return rows


@kind
def mean_and_std_ties(rng, info, shape):
    """Half the sum of two values, and half their distance, need one more bit than there is."""
    rows = _halves(_mantissas(rng, info, shape[0]), _signs(rng, shape[0]) / 2, shape)
    rows[1::2, -1] *= 1 + float(info.eps)  # Now the tie is only near.
    return rows


@kind
def variance_ties(rng, info, shape):
    """The square of an odd deviation needs one more bit than there is."""
    least, most = (math.isqrt(2 ** (info.nmant + extra)) for extra in (1, 2))
    deviations = 2.0 * rng.integers(least // 2 + 1, most // 2, shape[0]) + 1
    means = rng.integers(0, 2**info.nmant, shape[0]) * rng.integers(0, 2, shape[0])
    return _halves(means + deviations, means - deviations, shape)


@kind
def norm_ties(rng, info, shape):
    """The legs of right triangles whose odd hypotenuse needs one more bit than there is."""
    least, most = (math.isqrt(2 ** (info.nmant + extra)) for extra in (0, 1))
    u = rng.integers(least + 4, most, shape[0])
    v = u - rng.choice([1, 3], shape[0])
    nudges = _nudges(rng, info, shape[0]) * rng.integers(0, 2, shape[0])
    return _among(np.zeros(shape), u * u - v * v, 2 * u * v, nudges, 0)


@kind
def overflow_edge(rng, info, shape):
    """The largest float and half its last place: exactly there, the sum turns infinite."""
    half_place = 2.0 ** (info.maxexp - info.nmant - 2)
    nudges = _nudges(rng, info, shape[0]) * rng.integers(0, 2, shape[0])
    pairs = _spread(rng, info, shape, info.maxexp - 3, info.maxexp)
    return _among(pairs, float(info.max), half_place, nudges, 0) * _signs(rng, (shape[0], 1))


@kind
def squares_overflow(rng, info, shape):
    scales = info.maxexp // 2 - rng.integers(-2, shape[1].bit_length(), (shape[0], 1))
    return np.ldexp(normal(rng, info, shape), scales)


@kind
def squares_underflow(rng, info, shape):
    scales = info.minexp // 2 - rng.integers(-info.nmant, info.nmant, (shape[0], 1))
    return np.ldexp(normal(rng, info, shape), scales)


@kind
def scaled_ties(rng, info, shape):
    """Ties of variances and deviations anywhere in the range, and so among subnormal results."""
    rows = np.where(
        rng.random((shape[0], 1)) < 0.5,
        variance_ties(rng, info, shape),
        mean_and_std_ties(rng, info, shape),
    )
    # Where a value, and where its square, is about the least normal or the greatest float.
    edges = rng.choice([info.minexp, info.minexp // 2, info.maxexp // 2, info.maxexp], shape[0])
    exponents = edges - info.nmant - 2 + rng.integers(-info.nmant, info.nmant, shape[0])
    return np.ldexp(rows, np.minimum(exponents, info.maxexp - info.nmant - 3)[:, None])


@kind
def window_edges(rng, info, shape):
    """Around the magnitudes at which a float64 state takes a scale, or drops a term."""
    edges = np.array([-800, -566, -400, -300, -266, -100, 0, 300, 800]) * info.maxexp // 1024
    first, second = rng.choice(edges, (2, shape[0], 1))
    exponents = np.where(rng.random(shape) < 0.5, first, second) + rng.integers(-3, 3, shape)
    return np.ldexp(normal(rng, info, shape), exponents)


@kind
def subnormal(rng, info, shape):
    largest = 2 ** rng.integers(0, info.nmant + 2, (shape[0], 1))
    return rng.integers(-largest, largest + 1, shape) * float(info.smallest_subnormal)


@kind
def zeros(rng, info, shape):
    return np.copysign(0.0, rng.random(shape) - rng.choice([0, 0.5, 1], (shape[0], 1)))


@kind
def not_finite(rng, info, shape):
    rows = normal(rng, info, shape)
    choices = [np.inf, np.inf, -np.inf, np.nan, -np.nan, 0, float(info.max), -float(info.max)]
    rows[:, :2] = rng.choice(choices, (shape[0], 2))
    return rows
