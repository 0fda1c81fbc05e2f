"""For each row of kernels/stats/table.h, its public function and its oracle."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import moments_oracle
import numpy as np
import oracle
import quantile_oracle
from moment_calls import TAKE_SKIPNA

import clreduce

QUANTILE = 0.3

# The kinds of dtype, beside numbers, that a statistic takes: "M" is dates, and "m" durations.
TIMES = {
    "sum": "m",
    **dict.fromkeys(["mean", "std", "sem", "min", "max", "argmin", "argmax"], "Mm"),
}


@dataclass(frozen=True)
class Row:
    """`call(*operands, axis=, skipna=, **keywords)` must give `exact(*operands, axis=, where=)`."""

    call: Callable
    exact: Callable
    operands: str = "x"  # of the elements x, their partners y and the weights w
    has_groups: bool = False
    has_skipna: bool = False
    times: str = ""
    result: tuple[str, dict] | None = None  # the Accumulator's method for it, and its options


def _exact(name):
    def exact(x, **keywords):
        return (moments_oracle if x.dtype.kind in "mM" else oracle).reduce(name, x, **keywords)

    return exact


def _call(name, *operands, skipna, **keywords):
    if name in TAKE_SKIPNA:
        return getattr(clreduce, name)(*operands, skipna=skipna, **keywords)
    return getattr(clreduce, "nan" * skipna + name)(*operands, **keywords)


def _numpy(name, has_skipna=True):
    call = functools.partial(_call, name)
    result = (name, {}) if name in ("sum", "mean", "var", "std", "min", "max") else None
    return Row(call, _exact(name), "x", True, has_skipna, TIMES.get(name, ""), result)


def _norm(name, order):
    def call(x, *, skipna, **keywords):
        return clreduce.vector_norm(x, ord=order, **keywords)

    return Row(call, _exact(name), result=("vector_norm", {"ord": order}))


def _moments(name, operands, **options):
    def bound(function):
        def with_operands(*arrays, **keywords):
            if "w" in operands:
                *arrays, keywords["weights"] = arrays
            return function(name, *arrays, **options, **keywords)

        return with_operands

    call, exact = bound(_call), bound(moments_oracle.reduce)
    return Row(call, exact, operands, True, True, TIMES.get(name, ""), (name, options))


def _count(x, **keywords):
    return clreduce.describe(x, **keywords).count


def _dot(x, y, *, axis, skipna, **keywords):
    return clreduce.dot(x, y, **keywords)


def _vdot(x, y, *, axis, skipna, **keywords):
    if axis is None:
        return clreduce.vdot(x, y, **keywords)
    return clreduce.vecdot(x, y, axis=axis, **keywords)


def _exact_dot(x, y, *, axis, where, conjugate):
    return oracle.vecdot(np.where(where, x, 0), np.where(where, y, 0), axis, conjugate=conjugate)


def _sum_of_weights(x, w, *, axis, skipna, **keywords):
    return clreduce.average(x, axis, w, returned=True, **keywords)[1]


def _exact_sum_of_weights(x, w, *, axis, where):
    dtype = np.result_type(x, w) if x.dtype.kind in "fc" else float  # that of the average
    return oracle.reduce("sum", w, axis, where=where, dtype=dtype)


def _quantile(method):
    def call(x, *, skipna, **keywords):
        function = clreduce.nanquantile if skipna else clreduce.quantile
        return function(x, QUANTILE, method=method, **keywords)

    def exact(x, *, dtype=None, **keywords):
        own = float if x.dtype.kind == "i" and method == "linear" else x.dtype
        return quantile_oracle.quantile(x, QUANTILE, dtype=dtype or own, method=method, **keywords)

    return Row(call, exact, has_groups=True, has_skipna=True, times="Mm")


ROWS = {
    "quantile": _quantile("linear"),
    "element_at_quantile": _quantile("nearest"),
    **{name: _numpy(name) for name in ["sum", "mean", "var", "std"]},
    **{name: _numpy(name) for name in ["min", "max", "argmin", "argmax"]},
    **{name: _numpy(name, has_skipna=False) for name in ["count_nonzero", "any", "all"]},
    "count": Row(_count, _exact("count"), has_groups=True, has_skipna=True, result=("count", {})),
    "norm1": _norm("norm1", 1),
    "norm2": _norm("norm2", 2),
    "norminf": _norm("norminf", math.inf),
    "dot": Row(_dot, functools.partial(_exact_dot, conjugate=False), "xy"),
    "vdot": Row(_vdot, functools.partial(_exact_dot, conjugate=True), "xy"),
    **{f"weighted_{name}": _moments(name, "xw") for name in ["sum", "mean", "var", "std"]},
    "sum_of_weights": Row(
        _sum_of_weights,
        _exact_sum_of_weights,
        "xw",
        times=TIMES["mean"],
        result=("sum_of_weights", {}),
    ),
    **{name: _moments(name, "xy") for name in ["covariance", "correlation"]},
    **{f"weighted_{name}": _moments(name, "xyw") for name in ["covariance", "correlation"]},
    **{name: _moments(name, "x") for name in ["sem", "skew", "kurtosis"]},
    **{f"unbiased_{name}": _moments(name, "x", bias=False) for name in ["skew", "kurtosis"]},
    "pearson_kurtosis": _moments("kurtosis", "x", fisher=False),
    "unbiased_pearson_kurtosis": _moments("kurtosis", "x", fisher=False, bias=False),
}

# For each row that moves, its function and that function's options.
MOVING_ROWS = {
    **{name: (f"move_{name}", {}) for name in ["sum", "mean", "var", "std", "min", "max"]},
    **{f"weighted_{name}": (f"move_{name}", {}) for name in ["sum", "mean", "var", "std"]},
    **{name: (f"move_{name}", {}) for name in ["sem", "skew", "kurtosis"]},
    **{f"unbiased_{name}": (f"move_{name}", {"bias": False}) for name in ["skew", "kurtosis"]},
    "pearson_kurtosis": ("move_kurtosis", {"fisher": False}),
    "unbiased_pearson_kurtosis": ("move_kurtosis", {"fisher": False, "bias": False}),
    "covariance": ("move_cov", {}),
    "correlation": ("move_corr", {}),
    "quantile": ("move_quantile", {"q": QUANTILE}),
}

# No function returns these. `weightless` is why `average` raises ZeroDivisionError.
PRIVATE_ROWS = {"weightless"}
