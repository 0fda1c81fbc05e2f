"""For each row of kernels/stats/table.h, its public function and its oracle."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import grouped_oracle
import numpy as np
import oracle

import clreduce


@dataclass(frozen=True)
class Row:
    """`call(x, y, axis, skipna, **keywords)` must give `exact(x, y, axis, where)`."""

    call: Callable
    exact: Callable
    takes_y: bool = False
    has_groups: bool = False
    has_skipna: bool = False


def _exact(name):
    return lambda x, y, axis, where, **more: oracle.reduce(name, x, axis, where=where, **more)


def _numpy(name, has_skipna=True):
    def call(x, y, axis, skipna, **keywords):
        return getattr(clreduce, "nan" * skipna + name)(x, axis, **keywords)

    return Row(call, _exact(name), has_groups=True, has_skipna=has_skipna)


def _norm(name, order):
    def call(x, y, axis, skipna, **keywords):
        return clreduce.vector_norm(x, axis=axis, ord=order, **keywords)

    return Row(call, _exact(name))


def _weighted(name):
    def call(x, y, axis, skipna, **keywords):
        return getattr(clreduce, "nan" * skipna + name)(x, axis, weights=y, **keywords)

    exact = functools.partial(_with_where, grouped_oracle.weighted, name)
    return Row(call, exact, takes_y=True, has_groups=True, has_skipna=True)


def _pair(name):
    def call(x, y, axis, skipna, **keywords):
        return getattr(clreduce, name)(x, y, axis, skipna=skipna, **keywords)

    exact = functools.partial(_with_where, grouped_oracle.of_pairs, name)
    return Row(call, exact, takes_y=True, has_skipna=True)


def _with_where(function, name, x, y, axis, where):
    return function(name, x, y, axis, where=where)


def _count(x, y, axis, skipna, **keywords):
    return clreduce.describe(x, axis, skipna=skipna, **keywords).count


def _dot(x, y, axis, skipna, **keywords):
    return clreduce.dot(x, y, **keywords)


def _vdot(x, y, axis, skipna, **keywords):
    if axis is None:
        return clreduce.vdot(x, y, **keywords)
    return clreduce.vecdot(x, y, axis=axis, **keywords)


def _exact_dot(x, y, axis, where, conjugate):
    return oracle.vecdot(np.where(where, x, 0), np.where(where, y, 0), axis, conjugate=conjugate)


def _sum_of_weights(x, y, axis, skipna, **keywords):
    return clreduce.average(x, axis, y, returned=True, **keywords)[1]


def _exact_sum_of_weights(x, y, axis, where):
    dtype = x.dtype if x.dtype.kind in "fc" else float  # that of the average
    return oracle.reduce("sum", y, axis, where=where, dtype=dtype)


ROWS = {
    **{name: _numpy(name) for name in ["sum", "mean", "var", "std"]},
    **{name: _numpy(name) for name in ["min", "max", "argmin", "argmax"]},
    **{name: _numpy(name, has_skipna=False) for name in ["count_nonzero", "any", "all"]},
    "count": Row(_count, _exact("count"), has_groups=True, has_skipna=True),
    "norm1": _norm("norm1", 1),
    "norm2": _norm("norm2", 2),
    "norminf": _norm("norminf", math.inf),
    "dot": Row(_dot, functools.partial(_exact_dot, conjugate=False), takes_y=True),
    "vdot": Row(_vdot, functools.partial(_exact_dot, conjugate=True), takes_y=True),
    "weighted_sum": _weighted("sum"),
    "weighted_mean": _weighted("mean"),
    "sum_of_weights": Row(_sum_of_weights, _exact_sum_of_weights, takes_y=True),
    "covariance": _pair("covariance"),
    "correlation": _pair("correlation"),
}

# No function returns these. `weightless` is why `average` raises ZeroDivisionError.
PRIVATE_ROWS = {"weightless"}
