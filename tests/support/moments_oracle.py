"""The oracle for weights, pairs, higher moments, dates and durations, plainly and by group.

It follows the definitions, by deviations from the exact mean. The library works with sums of
powers, so a slip in its algebra cannot recur here. No operand is converted to another's dtype.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import oracle

NAT = -(2**63)


class Root(NamedTuple):
    """The square root of a magnitude, with its sign: Root(-4) is -2."""

    signed_square: Fraction


@oracle.remembered
@np.errstate(invalid="ignore")  # Signalling NaNs are data like any other.
def reduce(
    name, *operands, axis=None, weights=None, by=None, size=None, where=True, dtype=None, **options
):
    """What the function `name` returns. A date or duration out of range is an OverflowError.

    `skipna=True` means what the prefix "nan" does. `size` is the number of groups.
    """
    base = name.removeprefix("nan")
    options["skipna"] = options.get("skipna") or base != name
    arrays, common = _promoted([*operands] if weights is None else [*operands, weights])
    dtype = np.dtype(dtype or _result_dtype(base, common))
    if "initial" in options:
        (options["initial"],) = _numbers(np.array([options["initial"]], dtype))
    *arrays, keep = np.broadcast_arrays(*arrays, where)
    for a in arrays if options["skipna"] else []:
        keep = keep & (a == a)
    rows = [oracle._as_rows(a, axis)[0] for a in arrays]
    keep, shape = oracle._as_rows(keep, axis)

    def entry(output, in_group):
        places = np.flatnonzero(keep[output] & in_group)
        numbers = [_numbers(each[output, places]) for each in rows]
        if base.startswith("arg"):
            return places[_position(base, *numbers)] if places.size else -1
        own_weights = None if weights is None else numbers.pop()
        if dtype.kind == "c":
            return _by_components(base, *numbers, own_weights, dtype, options.get("initial", 0))
        value = exact(base, *numbers, weights=own_weights, **options)
        if dtype.kind in "mM" and base in ("std", "sem") and value == math.inf:
            return NAT  # for want of degrees of freedom
        return rounded(value, dtype)

    def entries(in_group):
        values = [entry(output, in_group) for output in range(len(keep))]
        return np.array(values, "i8" if dtype.kind in "mM" else dtype).view(dtype).reshape(shape)

    if by is None:
        return entries(True)[()]
    labels = np.ravel(by)
    groups = range(labels.max(initial=0) + 1 if size is None else size)
    first_axis = 0 if axis is None else min(np.atleast_1d(axis) % arrays[0].ndim)
    return np.stack([entries(labels == group) for group in groups], first_axis)


def exact(name, *operands, weights=None, skipna=False, **options):
    """Of lists of Python's numbers: a rational number, a Root, or a float that is not finite."""
    if name in ("min", "max"):
        return oracle._extreme(name, [*operands[0], *options.values()])
    if name in ("sum", "mean"):
        return _sum_or_mean(name, *operands, weights, **options)
    numbers = [number for each in (*operands, weights or []) for number in each]
    if not all(math.isfinite(n.real) and math.isfinite(n.imag) for n in numbers):
        return math.nan
    sample = _Sample(weights, len(operands[0]), skipna)
    return _FORMULAS[name](sample, *operands, **options) if sample.total else math.nan


def rounded(value, dtype):
    """What `exact` has given, as a Python number of `dtype`. Dates and durations count units."""
    if dtype.kind in "mM":
        return _in_units(value)
    if isinstance(value, Root):
        return oracle.rounded(value.signed_square, dtype, root=True)
    if isinstance(value, float):
        return value if value == value else math.nan
    return oracle._finish(value.numerator, value.denominator, 0, dtype)


# ---- From arrays to numbers, and back ----


def _promoted(operands):
    """Arrays, and their common dtype. Only a Python scalar is converted to it."""
    operands = [each if type(each) in (int, float) else np.asarray(each) for each in operands]
    first = np.asarray(operands[0]).dtype
    common = np.result_type(first) if first.kind in "mM" else np.result_type(*operands)
    scalar_dtype = None if common.kind in "mMc" else common
    arrays = [a if isinstance(a, np.ndarray) else np.asarray(a, scalar_dtype) for a in operands]
    return [a.astype(a.dtype.newbyteorder("=")) for a in arrays], common.newbyteorder("=")


def _result_dtype(name, common):
    if common.kind not in "mM" or name.startswith("arg"):
        return oracle._result_dtype(name, common)
    return np.dtype(common.str.replace("M8", "m8")) if name in ("std", "sem") else common


def _numbers(a):
    if a.dtype.kind in "mM":
        return [math.nan if units == NAT else units for units in a.view("i8").tolist()]
    return a.tolist()


def _in_units(value):
    if value != value:
        return NAT
    if isinstance(value, Root):
        below = math.isqrt(math.floor(value.signed_square))
        past_half = value.signed_square - (below + Fraction(1, 2)) ** 2
        units = below + (past_half > 0 or (past_half == 0 and below % 2))
    else:
        units = round(value)  # to even, and an infinity is an OverflowError
    if abs(units) >= 2**63:
        raise OverflowError(units)
    return units


def _integers(xs):
    """Finite numbers as integers over one denominator."""
    ratios = [x.as_integer_ratio() for x in xs]
    bottom = max((own for _, own in ratios), default=1)  # They are powers of two.
    return [top * (bottom // own) for top, own in ratios], bottom


def _sum_of_products(*factors):
    """Each factor is a list of integers and their denominator."""
    tops, bottoms = zip(*factors, strict=True)
    return Fraction(sum(map(math.prod, zip(*tops, strict=True))), math.prod(bottoms))


# ---- Sums, means and positions ----


def _by_components(name, zs, ws, dtype, initial):
    real = _sum_or_mean(name, [z.real for z in zs], ws, initial.real)
    imag = _sum_or_mean(name, [z.imag for z in zs], ws, initial.imag)
    return complex(*(rounded(part, np.finfo(dtype).dtype) for part in (real, imag)))


def _sum_or_mean(name, xs, ws, initial=0):
    ws = [1] * len(xs) if ws is None else ws
    xs, ws = ([*xs, initial], [*ws, 1]) if initial else (xs, ws)
    special = sum(x * w for x, w in zip(xs, ws, strict=True) if not math.isfinite(x * 0 + w * 0))
    if name == "sum":
        return special or _sum_of_products(_integers(xs), _integers(ws))
    if not all(map(math.isfinite, ws)) or not (total := _sum_of_products(_integers(ws))):
        return math.nan
    if special:
        return special if total > 0 else -special
    return _sum_of_products(_integers(xs), _integers(ws)) / total


def _position(name, xs):
    if True in (nans := list(map(math.isnan, xs))):
        return nans.index(True)
    return xs.index((min if name == "argmin" else max)(xs))


# ---- Central moments, of finite numbers whose total weight is not zero ----


class _Sample:
    """The weights of one output's elements: ones, unless they are given."""

    def __init__(self, weights, count, skipna):
        self.is_weighted, self.skipna = weights is not None, skipna
        self.weights = _integers(weights) if self.is_weighted else ([1] * count, 1)
        self.total = _sum_of_products(self.weights)

    def deviations(self, xs):
        """From the weighted mean, as integers over one denominator."""
        tops, bottom = _integers(xs)
        mean = _sum_of_products(self.weights, (tops, 1)) / self.total
        return [top * mean.denominator - mean.numerator for top in tops], bottom * mean.denominator

    def scatter(self, *deviations):
        return _sum_of_products(self.weights, *deviations)

    def per_freedom(self, scatter, ddof):
        if (freedom := self.total - Fraction(ddof)) > 0:
            return scatter / freedom
        if self.is_weighted or self.skipna or not scatter:
            return math.nan
        return math.inf if scatter > 0 else -math.inf

    def moments(self, xs, order):
        """The second central moment, and that of this order."""
        deviations = self.deviations(xs)
        return (self.scatter(*[deviations] * power) / self.total for power in (2, order))


def _var(sample, xs, ddof=0):
    parts = [[x.real for x in xs], [x.imag for x in xs]] if type(xs[0]) is complex else [xs]
    scatter = sum(sample.scatter(each, each) for each in map(sample.deviations, parts))
    return sample.per_freedom(scatter, ddof)


def _root(variance):
    if isinstance(variance, float):
        return variance
    return Root(variance) if variance >= 0 else math.nan


def _std(sample, xs, ddof=0):
    return _root(_var(sample, xs, ddof))


def _sem(sample, xs, ddof=1):
    return _root(_var(sample, xs, ddof) / len(xs))


def _skew(sample, xs, bias=True):
    n, (second, third) = len(xs), sample.moments(xs, 3)
    if not second or (n < 3 and not bias):
        return math.nan
    squared_correction = 1 if bias else Fraction(n * (n - 1), (n - 2) ** 2)
    return Root(third * abs(third) / second**3 * squared_correction)


def _kurtosis(sample, xs, fisher=True, bias=True):
    n, (second, fourth) = len(xs), sample.moments(xs, 4)
    if not second or (n < 4 and not bias):
        return math.nan
    excess = fourth / second**2 - 3
    if not bias:
        excess = ((n + 1) * excess + 6) * (n - 1) / ((n - 2) * (n - 3))
    return excess if fisher else excess + 3


def _covariance(sample, xs, ys, ddof=1):
    return sample.per_freedom(sample.scatter(sample.deviations(xs), sample.deviations(ys)), ddof)


def _correlation(sample, xs, ys):
    x, y = sample.deviations(xs), sample.deviations(ys)
    of_x, of_y, of_both = sample.scatter(x, x), sample.scatter(y, y), sample.scatter(x, y)
    if min(sample.total, of_x, of_y) <= 0:
        return math.nan
    return Root(of_both * abs(of_both) / (of_x * of_y))


_FORMULAS = {
    "var": _var,
    "std": _std,
    "sem": _sem,
    "skew": _skew,
    "kurtosis": _kurtosis,
    "covariance": _covariance,
    "correlation": _correlation,
}
