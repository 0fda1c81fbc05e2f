"""Each statistic of moments as a call on elements x, their partners y and weights w."""

from typing import NamedTuple

import moments_oracle
import numpy as np
import pytest
from oracle import assert_same

import clreduce

TAKE_SKIPNA = ("sem", "skew", "kurtosis", "covariance", "correlation")  # Others have nan forms.

# Slices with too few elements come up. The tests of the public functions check their warnings.
IGNORES_EMPTY_SLICES = pytest.mark.filterwarnings(
    "ignore:(Mean of empty|Degrees of freedom|All-NaN):RuntimeWarning"
)


class Operands(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    w: np.ndarray

    def each(self, change):
        return Operands(*map(change, self))

    @classmethod
    def joined(cls, several):
        return cls(*map(np.concatenate, zip(*several, strict=True)))


class Call(NamedTuple):
    name: str
    takes: str = "x"  # which operands
    options: tuple = ()

    def __str__(self):
        options = (f"{key}={value}" for key, value in self.options)
        return "-".join([*["weighted"] * ("w" in self.takes), self.name, *options])

    def with_options(self, **options):
        return self._replace(options=tuple((dict(self.options) | options).items()))

    def arguments(self, operands):
        """The positional ones, and the keywords."""
        weights = {"weights": operands.w} if "w" in self.takes else {}
        return operands[: 1 + ("y" in self.takes)], dict(self.options) | weights

    def expected(self, operands, **more):
        arrays, keywords = self.arguments(operands)
        return moments_oracle.reduce(self.name, *arrays, **keywords, **more)

    def result(self, engine, operands, **more):
        """`engine` may be the clreduce module."""
        name, (arrays, keywords) = self.name, self.arguments(operands)
        keywords |= more
        if name not in TAKE_SKIPNA and keywords.pop("skipna", False):
            name = f"nan{name}"
        return getattr(engine, name)(*arrays, **keywords)

    def profiled(self, engine, operands, **more):
        """The result, and what profile() says of the call."""
        with clreduce.profile() as runs:
            result = self.result(engine, operands, **more)
        (run,) = runs
        return result, run

    def check(self, engine, operands, **more):
        """Compares the result with the oracle's, and returns what profile() says of the call."""
        __tracebackhide__ = True
        result, run = self.profiled(engine, operands, **more)
        assert_same(result, self.expected(operands, **more), f"{self} in {run.kernel}")
        return run


SEM, SKEW, KURTOSIS = Call("sem"), Call("skew"), Call("kurtosis")
WEIGHTED_VAR, WEIGHTED_STD = Call("var", "xw"), Call("std", "xw")
WEIGHTED_SUM, WEIGHTED_MEAN = Call("sum", "xw"), Call("mean", "xw")
COVARIANCE, CORRELATION = Call("covariance", "xy"), Call("correlation", "xy")
WEIGHTED_COVARIANCE, WEIGHTED_CORRELATION = Call("covariance", "xyw"), Call("correlation", "xyw")

SHAPES = [
    SKEW,
    SKEW.with_options(bias=False),
    KURTOSIS,
    KURTOSIS.with_options(bias=False),
    KURTOSIS.with_options(fisher=False),
    KURTOSIS.with_options(fisher=False, bias=False),
]
WEIGHTED = [WEIGHTED_VAR, WEIGHTED_STD, WEIGHTED_COVARIANCE, WEIGHTED_CORRELATION]
CALLS = [SEM, *SHAPES, *WEIGHTED, COVARIANCE, CORRELATION]

# One for each set of sums that the loops make.
CALLS_BY_SUMS = [SEM, SKEW, KURTOSIS, WEIGHTED_VAR, WEIGHTED_COVARIANCE, WEIGHTED_CORRELATION]

# Those that dates and durations have, apart from the extremes. Only durations have sums.
OF_DATES = [Call("mean"), Call("std"), SEM, WEIGHTED_MEAN, WEIGHTED_STD]
OF_DURATIONS = [*OF_DATES, Call("sum"), WEIGHTED_SUM]
EXTREMES = [Call(name) for name in ("min", "max", "argmin", "argmax")]


def calls_of_times(dtype):
    return OF_DATES if np.dtype(dtype).kind == "M" else OF_DURATIONS
