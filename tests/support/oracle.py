"""The numeric contract in Python's integers. It shares nothing with the code under test.

`reduce` and `vecdot` give the expected result of a call, and `assert_same` compares bit for bit.
"""

import functools
import hashlib
import math
import pickle
from fractions import Fraction

import numpy as np


def remembered(function):
    """Computes once for equal arguments, arrays included: each engine asks for the same values."""
    results = {}

    @functools.wraps(function)
    def recall(*arguments, **keywords):
        key = hashlib.sha256(pickle.dumps((arguments, keywords), 5)).digest()
        if key not in results:
            results[key] = function(*arguments, **keywords)
        return results[key].copy()

    return recall


@functools.cache
def _format(dtype):
    """The bits of a fraction, the least normal exponent, and the exponent that overflows."""
    if np.dtype(dtype).name == "bfloat16":
        return 7, -126, 128
    info = np.finfo(dtype)
    return info.nmant, info.minexp, info.maxexp


def rounded(value, dtype, root=False):
    """The float of `dtype` nearest to a Fraction, or to its square root; ties go to even."""
    return quotient(value.numerator, value.denominator, dtype, root)


def quotient(numerator, bottom, dtype, root=False):
    """As `rounded`, of two integers. `bottom` is positive. Reducing a Fraction would be slower."""
    if not numerator:
        return 0.0
    top, (nmant, minexp, maxexp) = abs(numerator), _format(dtype)
    # Scale so that the integer part has some bits more than the result, and note any remainder.
    power = 2 if root else 1
    shift = nmant + 5 - (top.bit_length() - bottom.bit_length()) // power
    whole, inexact = divmod(top << max(power * shift, 0), bottom << max(-power * shift, 0))
    if root:
        square, whole = whole, math.isqrt(whole)
        inexact = inexact or whole * whole != square
    exponent = max(whole.bit_length() - 1 - shift, minexp) - nmant
    mantissa, rest = divmod(whole, 1 << (exponent + shift))
    half = 1 << (exponent + shift - 1)
    mantissa += rest > half or (rest == half and bool(inexact or mantissa % 2))
    overflows = mantissa.bit_length() + exponent > maxexp
    magnitude = math.inf if overflows else math.ldexp(mantissa, exponent)
    return -magnitude if numerator < 0 else magnitude


def reduce(name, a, axis=None, *, keepdims=False, where=True, ddof=0, dtype=None, initial=None):
    """What the function `name` returns; norms are "norm1", "norm2" and "norminf".

    `dtype` is what the exact value is rounded to: the elements are not converted to it.
    """
    return _reduce(name, np.asarray(a), axis, keepdims, np.asarray(where), ddof, dtype, initial)


@remembered
@np.errstate(invalid="ignore")  # Signalling NaNs are data like any other.
def _reduce(name, a, axis, keepdims, where, ddof, dtype, initial):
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


@remembered
@np.errstate(invalid="ignore")
def vecdot(x, y, axis=-1, *, conjugate=True, dtype=None):
    """The sums of products over `axis` (None for all) of two arrays, broadcast first."""
    common = np.result_type(x, y).newbyteorder("=")
    dtype = np.dtype(dtype or common)
    pair = (x, y) if x.shape == y.shape else np.broadcast_arrays(x, y)  # which stops at 32 axes
    (x, shape), (y, _) = (_as_rows(_promoted(each, common), axis) for each in pair)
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


def _promoted(a, common):
    """Only 64-bit integers could change in a promotion, so they stay as they are."""
    return a if a.dtype.kind in "iu" and a.itemsize == 8 else a.astype(common)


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
    """The finite elements as Python integers over one denominator. The others become 0."""
    if rows.dtype.kind != "f":
        return rows.astype(np.uint8 if rows.dtype == bool else rows.dtype).astype(object), 1
    digits = np.finfo(rows.dtype).nmant + 1
    fractions, exponents = np.frexp(np.where(np.isfinite(rows), rows, 0).astype(np.float64))
    mantissas = np.ldexp(fractions, digits).astype(np.int64).astype(object)
    least = int(exponents.min(initial=0))
    return mantissas << (exponents - least).astype(object), 1 << (digits - least)


def _totals(integers):
    return list(map(sum, integers.tolist()))


def _specials(rows):
    """For each row, the sum of its non-finite terms: 0, an infinity or NaN."""
    up, down = (rows == np.inf).any(axis=1), (rows == -np.inf).any(axis=1)
    nan = np.isnan(rows).any(axis=1) | up & down
    return np.where(nan, np.nan, np.where(up, np.inf, np.where(down, -np.inf, 0))).tolist()


def _finish(top, bottom, special, dtype, root=False):
    if dtype.kind in "fcV":  # The last is bfloat16's.
        return special or quotient(top, bottom, dtype, root)
    if dtype.kind == "b":
        return top != 0
    values = 1 << 8 * dtype.itemsize
    least = -values // 2 if dtype.kind == "i" else 0
    return (top // bottom - least) % values + least


def _sums(rows, keep, dtype, initial, divide):
    counts = keep.sum(axis=1).tolist() if divide else [1] * len(rows)
    parts = []
    for index, part in enumerate(_components(np.where(keep, rows, rows.dtype.type(0)))):
        (integers, bottom), specials = _integers(part), _specials(part)
        totals = _totals(integers)
        if initial is not None:
            term = _components(initial.reshape(1, 1))[index]
            top, own = _integers(term)
            totals, bottom = [total * own + top.item() * bottom for total in totals], bottom * own
            specials = _specials(np.column_stack([specials, _specials(term) * len(rows)]))
        states = zip(totals, specials, counts, strict=True)
        parts.append([_finish(t, bottom * n, s, dtype) if n else math.nan for t, s, n in states])
    return parts[0] if len(parts) == 1 else list(map(complex, *parts))


def _variances(rows, keep, dtype, ddof, skips_nan, root):
    counts = keep.sum(axis=1).tolist()
    rows = np.where(keep, rows, rows.dtype.type(0))
    parts, bottom = _integers(np.stack(_components(rows)))
    scatters = [0] * len(rows)  # The sums of the squared deviations, times the counts.
    for integers in parts:
        states = zip(scatters, counts, _totals(integers), _totals(integers * integers), strict=True)
        scatters = [scatter + n * q - s * s for scatter, n, s, q in states]
    ddof_top, ddof_bottom = Fraction(ddof).as_integer_ratio()

    def variance(scatter, count, finite):
        freedom = count * ddof_bottom - ddof_top
        if not (finite and count):
            return math.nan
        if freedom <= 0:
            return math.inf if scatter and not skips_nan else math.nan
        return quotient(scatter * ddof_bottom, bottom * bottom * count * freedom, dtype, root)

    return list(map(variance, scatters, counts, np.isfinite(rows).all(axis=1).tolist()))


def _extreme(name, values):
    if not values or any(map(math.isnan, values)):
        return math.nan
    best = min if name == "min" else max
    return best(values) or best((v for v in values if v == 0), key=lambda v: math.copysign(1, v))


def _position(name, row, keep):
    indices, values = np.flatnonzero(keep), row[keep].tolist()
    if True in (nans := list(map(math.isnan, values))):
        return indices[nans.index(True)]
    return indices[values.index((min if name == "argmin" else max)(values))]


def _norms(name, rows, dtype):
    rows = np.hstack(_components(rows))
    integers, bottom = _integers(rows)
    if name == "norm2":
        totals, bottom = _totals(integers * integers), bottom * bottom
    elif name == "norm1":
        totals = _totals(abs(integers))
    else:
        totals = [max(row, default=0) for row in abs(integers).tolist()]
    states = zip(totals, _specials(np.abs(rows)), strict=True)
    return [_finish(top, bottom, special, dtype, root=name == "norm2") for top, special in states]


def _dots(x, y, dtype):
    (x_integers, x_bottom), (y_integers, y_bottom) = _integers(x), _integers(y)
    with np.errstate(all="ignore"):
        specials = _specials(np.where(np.isfinite(x) & np.isfinite(y), 0, x * y))
    states = zip(_totals(x_integers * y_integers), specials, strict=True)
    return [_finish(top, x_bottom * y_bottom, special, dtype) for top, special in states]
