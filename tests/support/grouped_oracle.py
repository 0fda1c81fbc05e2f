"""The oracle for groups, weights and pairs: the plain one on each group, and exact fractions."""

import math
import operator
from fractions import Fraction

import numpy as np
import oracle


@oracle.remembered
def by_groups(name, a, labels, axis=None, size=None, *, where=True, weights=None, **options):
    """Entry g is the plain call on the elements whose label is g."""
    a, labels = np.asarray(a), np.asarray(labels)
    axes = sorted(at % a.ndim for at in (range(a.ndim) if axis is None else np.atleast_1d(axis)))
    rows, shape = oracle._as_rows(a, tuple(axes))
    keep = oracle._as_rows(np.broadcast_to(where, a.shape), tuple(axes))[0]
    entries = []
    for group in range(int(labels.max(initial=0)) + 1 if size is None else size):
        places = np.flatnonzero(labels.ravel() == group)
        own, kept = rows[:, places], keep[:, places]
        if weights is not None:
            factors = oracle._as_rows(np.broadcast_to(weights, a.shape), tuple(axes))[0]
            entries.append(weighted(name, own, factors[:, places], 1, where=kept, **options))
        elif "arg" in name:
            kept = kept & (own == own) if name.startswith("nan") else kept
            found = [
                places[oracle.reduce(name, row, where=some)] if some.any() else -1
                for row, some in zip(own, kept, strict=True)
            ]
            entries.append(np.array(found, np.intp))
        else:
            entries.append(oracle.reduce(name, own, 1, where=kept, **options))
    return np.moveaxis(np.reshape(entries, (len(entries), *shape)), 0, axes[0])


def _pairs(x, y, axis, where, skips_nan):
    """For each output the two lists of what counts, and the result's shape."""
    common = np.result_type(x, y)
    x, y, keep = np.broadcast_arrays(np.asarray(x, common), np.asarray(y, common), where)
    keep = keep & (x == x) & (y == y) if skips_nan else keep
    (x, shape), (y, _), (keep, _) = (oracle._as_rows(each, axis) for each in (x, y, keep))
    return [(a[k].tolist(), b[k].tolist()) for a, b, k in zip(x, y, keep, strict=True)], shape


def _integers(xs):
    """Finite numbers as integers over one denominator."""
    ratios = [x.as_integer_ratio() for x in xs]
    bottom = max((own for _, own in ratios), default=1)  # They are powers of two.
    return [top * (bottom // own) for top, own in ratios], bottom


def _sum(xs):
    tops, bottom = _integers(xs)
    return Fraction(sum(tops), bottom)


def _dot(xs, ys):
    (xs, x_bottom), (ys, y_bottom) = _integers(xs), _integers(ys)
    return Fraction(sum(map(operator.mul, xs, ys)), x_bottom * y_bottom)


def _weighted(xs, ws, dtype, divides, initial):
    xs, ws = ([*xs, initial], [*ws, 1]) if initial else (xs, ws)
    special = sum(x * w for x, w in zip(xs, ws, strict=True) if not math.isfinite(x * 0 + w * 0))
    if not divides:
        return special or oracle._finish(*_dot(xs, ws).as_integer_ratio(), 0, dtype)
    if not all(map(math.isfinite, ws)) or not (total := _sum(ws)):
        return math.nan
    if special:
        return special if total > 0 else -special
    return oracle.rounded(_dot(xs, ws) / total, dtype)


@oracle.remembered
def weighted(name, a, weights, axis=None, *, where=True, dtype=None, initial=0):
    common, base = np.result_type(a, weights), name.removeprefix("nan")
    dtype = np.dtype(dtype or oracle._result_dtype(base, common))
    pairs, shape = _pairs(a, weights, axis, where, name != base)
    values = []
    for xs, ws in pairs:
        ws = [w.real for w in ws]
        real, imag = (
            _weighted([getattr(x, part) for x in xs], ws, dtype, base == "mean", first)
            for part, first in (("real", initial.real), ("imag", initial.imag))
        )
        real, imag = (math.nan if part != part else part for part in (real, imag))
        values.append(complex(real, imag) if dtype.kind == "c" else real)
    return np.array(values, dtype).reshape(shape)[()]


def _comoment(xs, ys):
    return len(xs) * _dot(xs, ys) - _sum(xs) * _sum(ys)


@oracle.remembered
def of_pairs(name, x, y, axis=None, *, where=True, skipna=False, ddof=1):
    dtype = oracle._result_dtype("var", np.result_type(x, y))

    def value(xs, ys):
        if not xs or not all(map(math.isfinite, xs + ys)):
            return math.nan
        both = _comoment(xs, ys)
        if name == "correlation":
            spreads = _comoment(xs, xs) * _comoment(ys, ys)
            return oracle.rounded(both * abs(both) / spreads, dtype, True) if spreads else math.nan
        if (freedom := len(xs) - Fraction(ddof)) <= 0:
            return (math.inf if both > 0 else -math.inf) if both and not skipna else math.nan
        return oracle.rounded(both / (len(xs) * freedom), dtype)

    pairs, shape = _pairs(x, y, axis, where, skipna)
    return np.array([value(*pair) for pair in pairs], dtype).reshape(shape)[()]
