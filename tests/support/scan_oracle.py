"""Running sums and moving windows in Python's integers, and a way to run them on each engine."""

import math
from collections import deque

import numpy as np
import oracle

import clreduce

RUNNING = ["cumsum", "nancumsum"]
MOVING = ["move_sum", "move_mean", "move_var", "move_std", "move_min", "move_max"]


class _Window:
    """Some of the numbers of a line. The sums count in the least unit that the line needs."""

    def __init__(self, line):
        self.bottom = max((x.as_integer_ratio()[1] for x in line if math.isfinite(x)), default=1)
        self.count = self.sum = self.squares = 0
        self.specials = {"nan": 0, "inf": 0, "-inf": 0}
        self.special = 0  # their sum

    def take(self, x, sign):
        self.count += sign
        if math.isfinite(x):
            top, bottom = x.as_integer_ratio()
            units = top * (self.bottom // bottom)
            self.sum += sign * units
            self.squares += sign * units * units
        else:
            self.specials[repr(x)] += sign
            self.special = sum(float(name) for name, count in self.specials.items() if count)

    def value(self, statistic, dtype, ddof=0):
        if statistic in ("sum", "mean"):
            divisor = self.bottom * (self.count if statistic == "mean" else 1)
            value = self.special or oracle.quotient(self.sum, divisor, dtype)
            return value if value == value else math.nan
        if self.special or self.count <= ddof:
            return math.nan
        ddof_top, ddof_bottom = ddof.as_integer_ratio()
        scatter = (self.count * self.squares - self.sum**2) * ddof_bottom
        divisor = self.count * self.bottom**2 * (self.count * ddof_bottom - ddof_top)
        return oracle.quotient(scatter, divisor, dtype, statistic == "std")


def _each_line(function, a, axis, dtype):
    lines = np.moveaxis(a, axis, -1)
    entries = [function(line) for line in lines.reshape(-1, lines.shape[-1]).tolist()]
    return np.moveaxis(np.array(entries, dtype).reshape(lines.shape), -1, axis)


def running(name, a, axis=None, dtype=None):
    """`dtype` is what the exact sums are rounded to: the elements are not converted to it."""
    if axis is None:
        a, axis = a.ravel(), 0
    if name == "nancumsum":
        a = np.where(a != a, a.dtype.type(0), a)
    dtype = np.dtype(dtype or np.cumsum(a[:0]).dtype)
    if dtype.kind in "biu":
        return np.cumsum(a, axis, dtype)
    if dtype.kind == "c":
        result = np.empty(a.shape, dtype)
        for part, of in [(result.real, a.real), (result.imag, a.imag)]:
            part[...] = running("cumsum", of, axis, part.dtype)
        return result

    def sums(line):
        window = _Window(line)
        return [window.take(x, 1) or window.value("sum", dtype) for x in line]

    return _each_line(sums, a, axis, dtype)


def moving(name, a, window, min_count=None, axis=-1, *, ddof=0, center=False, dtype=None):
    statistic, ahead = name.removeprefix("move_"), (window - 1) // 2 if center else 0
    dtype = np.dtype(dtype or (a.dtype if a.dtype.kind == "f" else float)).newbyteorder("=")

    def entries(line):
        state, held = _Window(line), deque([math.nan] * window)
        for x in line + [math.nan] * ahead:
            held.append(x)
            for term, sign in [(x, 1), (held.popleft(), -1)]:
                if term == term:
                    state.take(term, sign)
            if state.count < (min_count or window):
                yield math.nan
            elif statistic in ("min", "max"):
                yield float(oracle._extreme(statistic, [x for x in held if x == x]))
            else:
                yield state.value(statistic, dtype, ddof)

    return _each_line(lambda line: list(entries(line))[ahead:], a, axis, dtype)


@oracle.remembered
def expected(name, a, *arguments, **keywords):
    return (moving if name in MOVING else running)(name, a, *arguments, **keywords)


def run(engine, name, *arguments, **keywords):
    """The result and the profile's record, which shows that the call ran on this engine."""
    with clreduce.profile() as runs:
        result = getattr(engine, name)(*arguments, **keywords)
    (record,) = runs
    assert record.kernel == ("scan" if record.device else "host")
    assert not engine.device or (record.vector_width > 1) == engine.vector
    return result, record


def check(engine, name, a, *arguments, **keywords):
    __tracebackhide__ = True
    result, record = run(engine, name, a, *arguments, **keywords)
    context = f"{name}{arguments} {keywords}"
    oracle.assert_same(result, expected(name, a, *arguments, **keywords), context)
    return record
