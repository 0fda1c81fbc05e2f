"""The numeric contract in Python's integers. It shares nothing with the code under test.

`reduce` and `vecdot` give the expected result of a call, and `assert_same` compares bit for bit.
"""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np

_BFLOAT16 = SimpleNamespace(nmant=7, minexp=-126, maxexp=128)


def rounded(value, dtype, root=False):
    """The float of `dtype` nearest to a Fraction, or to its square root; ties go to even."""
    if not value:
        return 0.0
    info = _BFLOAT16 if np.dtype(dtype).name == "bfloat16" else np.finfo(dtype)
    top, bottom = abs(value.numerator), value.denominator
    # Scale so that the integer part has some bits more than the result, and note any remainder.
    power = 2 if root else 1
    shift = info.nmant + 5 - (top.bit_length() - bottom.bit_length()) // power
    whole, inexact = divmod(top << max(power * shift, 0), bottom << max(-power * shift, 0))
    if root:
        square, whole = whole, math.isqrt(whole)
        inexact = inexact or whole * whole != square
    exponent = max(whole.bit_length() - 1 - shift, info.minexp) - info.nmant
    mantissa, rest = divmod(whole, 1 << (exponent + shift))
    half = 1 << (exponent + shift - 1)
    mantissa += rest > half or (rest == half and bool(inexact or mantissa % 2))
    overflows = mantissa.bit_length() + exponent > info.maxexp
    magnitude = math.inf if overflows else math.ldexp(mantissa, exponent)
    return -magnitude if value < 0 else magnitude


@np.errstate(invalid="ignore")  # Signalling NaNs are data like any other.
def reduce(name, a, axis=None, *, keepdims=False, where=True, ddof=0, dtype=None, initial=None):
    """What the function `name` returns; norms are "norm1", "norm2" and "norminf".

    `dtype` is what the exact value is rounded to: the elements are not converted to it.
    """
    a = np.asarray(a)
    a = a.astype(a.dtype.newbyteorder("="))
    base = name.removeprefix("nan")
    dtype = np.dtype(_result_dtype(base, a.dtype) if dtype is None else dtype)
    keep = np.broadcast_to(where, a.shape)
    skips_nan = name != base and a.dtype.kind in "fc"
    if skips_nan:
        keep = keep & (a == a)
    rows, shape = _as_rows(a, axis, keepdims)
    keep = _as_rows(keep, axis, keepdims)[0]
    if initial is not None:
        initial = np.array(initial, dtype)

    if base in ("sum", "mean"):
        values = _sums(rows, keep, dtype, initial, divide=base == "mean")
    elif base in ("var", "std"):
        values = _variances(rows, keep, dtype, ddof, skips_nan, root=base == "std")
    elif base in ("min", "max"):
        extra = [] if initial is None else [initial.item()]
        values = [_extreme(base, r[k].tolist() + extra) for r, k in zip(rows, keep, strict=True)]
    elif base in ("argmin", "argmax"):
        values = [_position(base, r, k) for r, k in zip(rows, keep, strict=True)]
    elif base.startswith("norm"):
        values = _norms(base, np.where(keep, rows, a.dtype.type(0)), dtype)
    else:
        counted = {"count": keep, "all": keep & (rows == 0)}.get(base, keep & (rows != 0))
        counts = counted.sum(axis=1)
        values = counts == 0 if base == "all" else counts
    return np.array(values, dtype).reshape(shape)[()]


@np.errstate(invalid="ignore")
def vecdot(x, y, axis=-1, *, conjugate=True, dtype=None):
    """The sums of products over `axis` (None for all) of two arrays, broadcast first."""
    common = np.result_type(x, y).newbyteorder("=")
    dtype = np.dtype(dtype or common)
    pair = (x, y) if x.shape == y.shape else np.broadcast_arrays(x, y)  # which stops at 32 axes
    (x, shape), (y, _) = (_as_rows(each.astype(common), axis) for each in pair)
    if common.kind == "c":
        x_imag = -x.imag if conjugate else x.imag
        real = _dots(np.hstack([x.real, -x_imag]), np.hstack([y.real, y.imag]), dtype)
        imag = _dots(np.hstack([x.real, x_imag]), np.hstack([y.imag, y.real]), dtype)
        values = list(map(complex, real, imag))
    else:
        values = _dots(x, y, dtype)
    return np.array(values, dtype).reshape(shape)[()]


def assert_same(actual, expected, context=""):
    """The same type, dtype, shape and bits."""
    __tracebackhide__ = True
    assert type(actual) is type(expected), f"{actual!r} is not {expected!r} {context}"
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    if actual.tobytes() != expected.tobytes():
        got, wanted = np.ravel(actual), np.ravel(expected)
        wrong = np.flatnonzero(got.view(f"V{got.itemsize}") != wanted.view(f"V{got.itemsize}"))
        at = wrong[0]
        raise AssertionError(
            f"{wrong.size} of {got.size} differ, first at {at}: {got[at]!r} "
            f"({got[at].tobytes()[::-1].hex()}) is not {wanted[at]!r} {context}"
        )


def _result_dtype(name, element):
    if name in ("min", "max"):
        return element
    if name in ("any", "all"):
        return bool
    if name.startswith(("arg", "count")):
        return np.intp
    if element.kind in "fc":
        return element if name in ("sum", "mean") else np.finfo(element).dtype
    if name == "sum":
        return np.uint64 if element.kind == "u" else np.int64
    return np.float64


def _as_rows(a, axis, keepdims=False):
    """A row per output, with its elements in C order, and the result's shape."""
    given = range(a.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    axes = sorted(i % a.ndim for i in given)
    kept = [i for i in range(a.ndim) if i not in axes]
    lengths = [math.prod(a.shape[i] for i in group) for group in (kept, axes)]
    shape = [n if i in kept else 1 for i, n in enumerate(a.shape) if keepdims or i in kept]
    return a.transpose([*kept, *axes]).reshape(lengths), shape


def _components(rows):
    return [rows.real, rows.imag] if rows.dtype.kind == "c" else [rows]


def _integers(rows):
    """Python integers, and the unit that makes them the finite elements. The others become 0."""
    if rows.dtype.kind != "f":
        return rows.astype(np.uint8 if rows.dtype == bool else rows.dtype).astype(object), 1
    digits = np.finfo(rows.dtype).nmant + 1
    fractions, exponents = np.frexp(np.where(np.isfinite(rows), rows, 0).astype(np.float64))
    mantissas = np.ldexp(fractions, digits).astype(np.int64).astype(object)
    least = int(exponents.min(initial=0))
    return mantissas << (exponents - least).astype(object), Fraction(2) ** (least - digits)


def _totals(integers, unit):
    return [sum(row) * Fraction(unit) for row in integers.tolist()]


def _specials(rows):
    """For each row, the sum of its non-finite terms: 0, an infinity or NaN."""
    up, down = (rows == np.inf).any(axis=1), (rows == -np.inf).any(axis=1)
    return np.select([np.isnan(rows).any(axis=1) | up & down, up, down], [np.nan, np.inf, -np.inf])


def _finish(total, special, dtype, root=False):
    if dtype.kind in "fcV":  # The last is bfloat16's.
        return special or rounded(total, dtype, root)
    if dtype.kind == "b":
        return total != 0
    least = int(np.iinfo(dtype).min)
    return (int(total) - least) % (1 << 8 * dtype.itemsize) + least


def _sums(rows, keep, dtype, initial, divide):
    counts = keep.sum(axis=1).tolist() if divide else [1] * len(rows)
    parts = []
    for index, part in enumerate(_components(np.where(keep, rows, rows.dtype.type(0)))):
        totals, specials = _totals(*_integers(part)), _specials(part)
        if initial is not None:
            term = _components(initial.reshape(1, 1))[index]
            totals = [total + _totals(*_integers(term))[0] for total in totals]
            specials = _specials(np.column_stack([specials, np.repeat(_specials(term), len(rows))]))
        states = zip(totals, specials, counts, strict=True)
        parts.append([_finish(t / n, s, dtype) if n else math.nan for t, s, n in states])
    return parts[0] if len(parts) == 1 else list(map(complex, *parts))


def _variances(rows, keep, dtype, ddof, skips_nan, root):
    counts = keep.sum(axis=1).tolist()
    rows = np.where(keep, rows, rows.dtype.type(0))
    scatters = [0] * len(rows)  # The sums of the squared deviations, times the counts.
    for integers, unit in map(_integers, _components(rows)):
        sums, squares = _totals(integers, unit), _totals(integers * integers, unit * unit)
        states = zip(scatters, counts, sums, squares, strict=True)
        scatters = [scatter + n * q - s * s for scatter, n, s, q in states]

    def variance(scatter, count, finite):
        freedom = count - Fraction(ddof)
        if not (finite and count):
            return math.nan
        if freedom <= 0:
            return math.inf if scatter and not skips_nan else math.nan
        return rounded(scatter / (count * freedom), dtype, root)

    return list(map(variance, scatters, counts, np.isfinite(rows).all(axis=1)))


def _extreme(name, values):
    if not values or any(value != value for value in values):
        return math.nan
    return (min if name == "min" else max)(values, key=lambda v: (v, math.copysign(1, v)))


def _position(name, row, keep):
    indices, values = np.flatnonzero(keep), row[keep].tolist()
    nans = [at for at, value in enumerate(values) if value != value]
    return indices[nans[0] if nans else values.index((min if name == "argmin" else max)(values))]


def _norms(name, rows, dtype):
    rows = np.hstack(_components(rows))
    integers, unit = _integers(rows)
    if name == "norm2":
        totals = _totals(integers * integers, unit * unit)
    elif name == "norm1":
        totals = _totals(abs(integers), unit)
    else:
        totals = [max(row, default=0) * Fraction(unit) for row in abs(integers).tolist()]
    states = zip(totals, _specials(np.abs(rows)), strict=True)
    return [_finish(total, special, dtype, root=name == "norm2") for total, special in states]


def _dots(x, y, dtype):
    (x_integers, x_unit), (y_integers, y_unit) = _integers(x), _integers(y)
    with np.errstate(all="ignore"):
        specials = _specials(np.where(np.isfinite(x) & np.isfinite(y), 0, x * y))
    states = zip(_totals(x_integers * y_integers, x_unit * y_unit), specials, strict=True)
    return [_finish(total, special, dtype) for total, special in states]
