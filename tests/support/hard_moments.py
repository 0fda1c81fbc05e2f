"""Operands for the statistics of moments: matrices whose rows are separate problems."""

import functools
import math
import random
from fractions import Fraction

import hard_data
import moments_oracle
import numpy as np
from moment_calls import Operands
from moments_oracle import Root

TIES = 4  # rows that are exactly on a tie; as many rows beside those follow them


def ordinary(dtype, shape, seed=0):
    """Related elements and positive weights. Integers, dates and durations are like the
    nanoseconds of a day in 2023, which no float holds, and have float64 partners and weights."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    x, noise, w = *rng.standard_normal((2, *shape)), rng.uniform(0.5, 2, shape)
    if dtype.kind == "f":
        return Operands(x, x + noise, w).each(lambda a: a.astype(dtype))
    start = 0 if dtype.kind == "m" else 17 * 10**17
    return Operands((start + (x * 1e13).astype("i8")).astype(dtype), x + noise, w)


def of_kinds(dtype, rows, items):
    """Some rows of each kind of hard data. Half of them have ordinary partners and weights, and
    the others have hard ones, with weights of either sign in every other row."""
    kinds, several = list(hard_data.KINDS), []
    for at, kind in enumerate(kinds):
        x, y, w = (
            hard_data.rows_of(name, dtype, rows, items).copy()
            for name in (kind, kinds[-at], kinds[(at + 7) % len(kinds)])
        )
        w[::2] = abs(w[::2])
        _, y[: rows // 2], w[: rows // 2] = ordinary(dtype, (rows // 2, items), at)
        several.append(Operands(x, y, w))
    return several


def widest(dtype, rows=8, items=12):
    """Every row of each operand has the greatest float and the least, which meet in all their
    combinations. The sums then need the widest big numbers. Weights are mostly positive."""
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    x, y, w = hard_data.rows_of("whole_range", dtype, 3 * rows, items).reshape(3, rows, -1).copy()
    for bit, a in enumerate((x, y, w)):
        ends = np.where(np.arange(8) >> bit & 1, info.max, info.smallest_subnormal)
        a[:, :8] = ends * rng.choice([1, -1], (rows, 8))
    w[1:] = abs(w[1:])
    # Where the greatest elements have the least weights, even a variance is finite.
    x[-2:, 8:], w[-2:, 1:8:2] = 1, info.smallest_subnormal
    return Operands(x, y, w)


def extreme_integers(dtype, rows=8, items=12, seed=0):
    """The ends of the type, and long runs of binary digits that are all ones."""
    info, rng = np.iinfo(dtype), np.random.default_rng(seed)
    ones = [sign * (2**bits - 1) for bits in (16, 32, 48, 53, 54, 63) for sign in (1, -1)]
    others = [info.min, info.min + 1, info.max, info.max - 1, 2**53 + 1, 2**63, 0, 1]
    a = rng.choice(np.array([n for n in ones + others if info.min <= n <= info.max], dtype), items)
    a = np.stack([a, *(rng.choice(a, items) for _ in range(rows - 1))])
    a[1], a[2] = info.max, info.min
    a[1:3, 0] = info.max - 1, info.min + 1
    a[3] = np.where(np.arange(items) % 3, a[1], a[2])
    return a


# ---- Ties ----


def is_tie(value, dtype):
    """Whether an exact value lies halfway between two results: the least change then decides."""
    if isinstance(value, float):
        return False
    changes = [1 + Fraction(side, 2**300) for side in (-1, 1)]
    beside = [Root(value[0] * by) if isinstance(value, Root) else value * by for by in changes]
    return len({moments_oracle.rounded(each, np.dtype(dtype)) for each in beside}) == 2


def _deviations(rng, items, bits):
    """Integers whose sum is 0, and whose squares add up to 2^bits. Dividing by powers of that is
    exact, so their skewness, their kurtosis and their correlations have few binary digits."""
    reach = math.isqrt(2**bits // 8)
    while True:
        a, b, c = (rng.randint(-reach, reach) for _ in "abc")
        found = [0, a, b, -a - b, c, -c]
        while rest := 2**bits - sum(each * each for each in found):
            found += [math.isqrt(rest // 2), -math.isqrt(rest // 2)]
        if len(found) <= items:
            return found + [0] * (items - len(found))


def _candidate(rng, call, digits):
    """Elements and partners, for which the result has about one digit more than `digits`."""
    unbiased = ("bias", False) in call.options
    if call.name == "sem":  # the odd element's distance from the others, over their count
        return [[0.5] + [rng.getrandbits(digits)] * 7] * 2
    if call.name == "std":  # half the distance between the two values
        return [[0.5, rng.getrandbits(digits)] * 4] * 2
    if call.name == "var":
        return [[0, rng.getrandbits(digits // 2 + 1)] * 4] * 2
    # With these counts, the corrections for bias are often binary fractions too.
    power, items = {"skew": (3, 26), "kurtosis": (4, 18)}.get(call.name, (2, 17))
    items = items if unbiased or call.name == "covariance" else 16
    x = _deviations(rng, items, 2 * digits // power + rng.randint(-1, 6))
    return x, rng.sample(x, len(x))


def _with_split_weights(rng, x, y):
    """Each pair comes twice, with uneven weights that add up to 1, and so no result changes."""
    shares = [rng.randint(-100, 356) / 256 for _ in x]
    return x * 2, y * 2, shares + [1 - share for share in shares]


@functools.cache
def ties(call, dtype):
    """The first TIES rows give exact ties, half of them far from zero. In the others, an element
    has moved by far less than a result's last place."""
    rng, info, rows = random.Random(f"{call} {dtype}"), np.finfo(dtype), []
    while len(rows) < TIES:
        x, y = _candidate(rng, call, info.nmant + 1)
        row = _with_split_weights(rng, x, y) if "w" in call.takes else (x, y, [1] * len(x))
        lists, options = call.arguments(Operands(*row))
        if is_tie(moments_oracle.exact(call.name, *lists, **options), dtype):
            rows.append(row)
    on = Operands(*np.array(rows, dtype).transpose(1, 0, 2))
    beside = on.each(np.copy)
    if on.x[0, 0]:
        beside.x[:, 0] = np.nextafter(on.x[:, 0], np.array([0, 1, 0, 1], dtype))
    else:
        beside.x[:, 0] = np.ldexp([1.0, -1, 1, -1], [-12, -24, *[-3 * info.nmant // 2] * 2])
        on.x[::2] += 2**info.nmant
    return Operands.joined([on, beside])
