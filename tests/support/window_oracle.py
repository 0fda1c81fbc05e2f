"""Windows by group, by time, weighted and of pairs, in Python's integers and fractions.

`runs` says which elements each entry has, and `expected` gives the entries. Those come from
differences of exact running sums, so a long window costs no more than a short one.
"""

import bisect
import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import moments_oracle
import numpy as np
import oracle
import quantile_oracle

RUNNING = ("cumsum", "nancumsum")
ORDERED = ("min", "max", "median", "quantile")
CLOSED = ("right", "left", "both", "neither")

_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOSECONDS |= {"h": 3600 * 10**9, "D": 86_400 * 10**9, "W": 7 * 86_400 * 10**9}


class Run(NamedTuple):
    """The places of one group, in order. The entry at places[i] has places[slice(*bounds[i])]."""

    places: np.ndarray
    bounds: list


def _exactly(numbers):
    """Dates and durations count nanoseconds."""
    numbers = np.atleast_1d(numbers)
    if numbers.dtype.kind in "mM":
        unit, step = np.datetime_data(numbers.dtype)
        return [each * step * _NANOSECONDS[unit] for each in numbers.astype("i8").tolist()]
    return [each if isinstance(each, int) else Fraction(each) for each in numbers.tolist()]


def _by_count(length, window, has_left, has_right, center):
    ends = range(1 + center * ((window - 1) // 2), length + 1 + center * ((window - 1) // 2))
    pairs = ((end - window - has_left, end - (not has_right)) for end in ends)
    return [(min(max(first, 0), length), min(end, length)) for first, end in pairs]


def _by_coordinate(times, window, has_left, has_right, center):
    """Unless it is centred, a window never reaches a later place, even one with the same time."""
    times = [2 * time for time in times]  # so that half a window is whole
    before, after = (window, window) if center else (2 * window, 0)
    find_first = bisect.bisect_left if has_left else bisect.bisect_right
    find_end = bisect.bisect_right if has_right else bisect.bisect_left
    return [
        (
            find_first(times, time - before),
            min(find_end(times, time + after), len(times) if center else at + 1),
        )
        for at, time in enumerate(times)
    ]


def runs(length, window=None, *, by=None, on=None, closed=None, center=False):
    """Without a `window`, those of a running sum."""
    labels = np.zeros(length, int) if by is None else np.asarray(by)
    order = np.argsort(labels, kind="stable")
    order = order[labels[order] >= 0]
    rule = closed in ("left", "both"), closed in (None, "right", "both"), center
    for places in np.split(order, np.flatnonzero(labels[order][1:] != labels[order][:-1]) + 1):
        if window is None:
            yield Run(places, [(0, end + 1) for end in range(len(places))])
        elif on is None:
            yield Run(places, _by_count(len(places), window, *rule))
        else:
            times = _exactly(np.asarray(on)[places])
            yield Run(places, _by_coordinate(times, *_exactly(window), *rule))


def members(length, window=None, **domain):
    """For each entry, the places of its elements."""
    found = [np.zeros(0, int)] * length
    for places, bounds in runs(length, window, **domain):
        for place, pair in zip(places, bounds, strict=True):
            found[place] = places[slice(*pair)]
    return found


# ---- The entries of one run ----


def _running(terms):
    return [0, *itertools.accumulate(terms)]


class _Sums:
    """Sums of weight * product over any range, in the operands' least units: `sums("xy")`."""

    def __init__(self, operands, present):
        self.integers, self.unit, self.running = {}, {}, {}
        for letter, numbers in {"w": [1] * len(present), **operands}.items():
            finite = zip(numbers, present, strict=True)
            own = [x if keeps and math.isfinite(x) else 0 for x, keeps in finite]
            self.integers[letter], self.unit[letter] = moments_oracle._integers(own)
        self.first = self.end = 0

    def __call__(self, letters=""):
        if letters not in self.running:
            factors = (self.integers[letter] for letter in "w" + letters)
            self.running[letters] = _running(map(math.prod, zip(*factors, strict=True)))
        return self.running[letters][self.end] - self.running[letters][self.first]

    def scatter(self, a, b):
        """Times the total weight."""
        return self() * self(a + b) - self(a) * self(b)

    def covariance(self, a, b, ddof):
        top, bottom = ddof.as_integer_ratio()
        freedom = max(self() * bottom - top * self.unit["w"], 0)
        return self.scatter(a, b) * bottom, self() * freedom * self.unit[a] * self.unit[b]


def _skew(s, bias=True):
    n, second = s(), s.scatter("x", "x")
    third = n * n * s("xxx") - 3 * n * s("x") * s("xx") + 2 * s("x") ** 3
    top, bottom = (1, 1) if bias else (n * (n - 1), (n - 2) ** 2)
    return third * abs(third) * top, second**3 * bottom


def _kurtosis(s, fisher=True, bias=True):
    n, x, bottom = s(), s("x"), s.scatter("x", "x") ** 2
    top = n**3 * s("xxxx") - 4 * n * n * x * s("xxx") + 6 * n * x * x * s("xx") - 3 * x**4
    top -= 3 * bottom
    if not bias:
        top, bottom = ((n + 1) * top + 6 * bottom) * (n - 1), bottom * (n - 2) * (n - 3)
    return top + 3 * bottom * (not fisher), bottom


def _sem(s, ddof=1):
    top, bottom = s.covariance("x", "x", ddof)
    return top, bottom * s()


def _correlation(s):
    both = s.scatter("x", "y")
    return both * abs(both), s.scatter("x", "x") * s.scatter("y", "y")


# Each gives a numerator and a denominator, which is 0 for a NaN.
_QUOTIENTS = {
    "sum": lambda s: (s("x"), s.unit["w"] * s.unit["x"]),
    "mean": lambda s: (s("x"), s() * s.unit["x"]),
    "var": lambda s, ddof=0: s.covariance("x", "x", ddof),
    "std": lambda s, ddof=0: s.covariance("x", "x", ddof),
    "covariance": lambda s, ddof=1: s.covariance("x", "y", ddof),
    "correlation": _correlation,
    "sem": _sem,
    "skew": _skew,
    "kurtosis": _kurtosis,
}
_SQUARED = ("std", "sem", "skew", "correlation")  # whose quotients are squares, with a sign


def _of_sums(name, operands, present, bounds, dtype, options):
    sums = _Sums(operands, present)
    rows = zip(present, *operands.values(), strict=True)
    special = [keeps and not all(map(math.isfinite, row)) for keeps, *row in rows]
    specials, places = _running(special), np.flatnonzero(special).tolist()
    for sums.first, sums.end in bounds:
        if held := places[specials[sums.first] : specials[sums.end]]:
            if name == "mean" and "w" in operands:  # The finite weights have a say in the sign.
                held = [at for at in range(sums.first, sums.end) if present[at]]
            x, *others = ([numbers[at] for at in held] for numbers in operands.values())
            is_linear, weights = name in ("sum", "mean"), others[0] if others else None
            value = moments_oracle.exact(name, x, weights=weights) if is_linear else math.nan
            yield moments_oracle.rounded(value, dtype)
            continue
        top, bottom = _QUOTIENTS[name](sums, **options)
        top, bottom = (top, bottom) if bottom > 0 else (-top, -bottom)
        if not bottom or (name == "std" and top < 0):
            yield math.nan
        elif dtype.kind in "iub":
            yield oracle._finish(top, bottom, 0, dtype)
        else:
            yield oracle.quotient(top, bottom, dtype, name in _SQUARED)


def _of_order(name, xs, present, bounds, dtype, options):
    """A window is a sorted list of (element, sign), so that -0.0 is below +0.0."""
    q = quantile_oracle.fraction_of({"min": 0, "max": 1, "median": 0.5}.get(name, options.get("q")))
    keys, held, left, entered = [(x, math.copysign(1, x)) for x in xs], [], 0, 0
    for first, end in bounds:
        for at in filter(present.__getitem__, range(entered, end)):
            bisect.insort(held, keys[at])
        for at in filter(present.__getitem__, range(left, first)):
            del held[bisect.bisect_left(held, keys[at])]
        left, entered = first, end
        rank, way = divmod(q.numerator * (len(held) - 1), q.denominator)
        if not held:
            yield math.nan
        else:
            lower, upper = held[rank][0], held[rank + bool(way)][0]
            yield quantile_oracle.between(lower, upper, Fraction(way, q.denominator), dtype)


def result_dtype(name, *operands):
    common = np.result_type(*(np.asarray(each).dtype for each in operands)).newbyteorder("=")
    if common.kind not in "iub":
        return common
    return oracle._result_dtype("sum", common) if name in RUNNING else np.dtype(float)


@oracle.remembered
@np.errstate(invalid="ignore", over="ignore")
def expected(
    name,
    *operands,
    window=None,
    min_count=None,
    axis=-1,
    weights=None,
    by=None,
    on=None,
    closed=None,
    center=False,
    dtype=None,
    **options,
):
    """`name` is a plain function's, or a running sum's. `dtype` is what entries are rounded to."""
    arrays = dict(zip("xy", operands, strict=False)) | ({} if weights is None else {"w": weights})
    dtype = np.dtype(dtype or result_dtype(name, *arrays.values()))
    shape = np.broadcast_shapes(*map(np.shape, arrays.values()))
    present = np.ones(shape, bool)
    for a in arrays.values():
        present &= ~np.ma.getmaskarray(a) & ((name == "cumsum") | (np.asarray(a) == np.asarray(a)))

    def lines(a):
        return np.moveaxis(np.broadcast_to(np.asarray(a), shape), axis, -1).reshape(-1, shape[axis])

    least = 0 if name in RUNNING else min_count or (window if on is None else 1)
    present, arrays = lines(present), {letter: lines(a) for letter, a in arrays.items()}
    missing = 0 if dtype.kind in "iub" else math.nan
    result = np.full(present.shape, missing, dtype)
    domain = runs(shape[axis], window, by=by, on=on, closed=closed, center=center)
    for (places, bounds), line in itertools.product(domain, range(len(result))):
        keeps = present[line, places].tolist()
        numbers = {letter: a[line, places].tolist() for letter, a in arrays.items()}
        if name in ORDERED:
            entries = _of_order(name, numbers["x"], keeps, bounds, dtype, options)
        else:
            own = "sum" if name in RUNNING else name
            entries = _of_sums(own, numbers, keeps, bounds, dtype, options)
        counts = _running(keeps)
        pairs = zip(entries, bounds, strict=True)
        kept = [
            each if counts[end] - counts[first] >= least else missing
            for each, (first, end) in pairs
        ]
        result[line, places] = np.array(kept, dtype)
    moved = np.moveaxis(np.empty(shape, bool), axis, -1).shape
    return np.moveaxis(result.reshape(moved), -1, axis)
