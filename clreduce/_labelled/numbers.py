"""clreduce's calls as both accessors need them: silent about empty slices, with any window."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import clreduce
from clreduce import _notes
from clreduce._containers.kinds import is_dask
from clreduce._dtypes import kind_of
from clreduce._grouped.inputs import Inputs, Labels, opened
from clreduce._grouped.prepare import make_task, real_operand
from clreduce._grouped.reduce import run
from clreduce._labelled import lazy_groups
from clreduce._reduce import reduce
from clreduce._reductions import REDUCTIONS

# The statistics whose result is one of the elements, or a count.
UNROUNDED = ("min", "max", "count")


def is_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufc"


def _one_group(shape: tuple[int, ...], axes: tuple[int, ...]) -> clreduce.Groups:
    """A Dask worker cannot be silenced from here, but a grouped call draws no warning."""
    return clreduce.Groups.from_offsets([0, math.prod(shape[at] for at in axes)])


def _as_one_group(call: Callable[..., Any], values: Any, axes: tuple[int, ...]) -> Any:
    return call(values, by=_one_group(values.shape, axes)).squeeze(axes[0] if axes else 0)


def _by_groups(
    call: Callable[..., Any], values: Any, axes: tuple[int, ...], by: Any, is_weighted: bool
) -> Any:
    if is_dask(values) and isinstance(by, np.ndarray) and by.ndim == 1 and not is_weighted:
        return lazy_groups.reduced(call, values, axes[0], by)
    return call(values, by=by)


def reduced(
    name: str, skipna: bool, values: Any, axes: tuple[int, ...], by: Any = None, **options: Any
) -> Any:
    """A reduction by its name, which may be "count". `axes` are in ascending order.

    If `by` is an array, each label from 0 to the greatest occurs in it.
    """
    reduction = REDUCTIONS[name].skipping_nan(skipna)
    call: Callable[..., Any] = functools.partial(
        reduce, reduction.name, axis=axes, keepdims=False, vector=None, device=None, **options
    )
    is_weighted = "weights" in options
    if by is not None:
        return _by_groups(call, values, axes, by, is_weighted)
    if is_dask(values) and name in ("sum", "mean", "min", "max") and not is_weighted:
        from clreduce._partial.dask_graph import build  # It imports Dask, which is optional.

        silent = copy.copy(reduction)
        silent.empty_warning = None
        return build(silent, values, axes, False, None, None, None, True, None, ..., ...)
    is_lazy = is_dask(values) or is_dask(options.get("weights"))
    if is_lazy or (name == "count" and not isinstance(values, np.ndarray)):
        return _as_one_group(call, values, axes)
    with _notes.silenced():
        return call(values)


def rounded_to(
    dtype: np.dtype[Any],
    name: str,
    skipna: bool,
    values: Any,
    axes: tuple[int, ...],
    by: Any = None,
    weights: Any = None,
) -> Any:
    """As `reduced`, with the exact "sum" or "mean" rounded to the float `dtype`.

    `dtype=` would round each 64-bit integer first, and a cast afterwards would see a wrapped sum.
    """
    reduction = REDUCTIONS[name].skipping_nan(skipna)
    y = None if weights is None else real_operand(weights, "weights")

    def call(x: Any, by: Any) -> Any:
        labels = None if by is None else Labels.of(by, tuple(x.shape[at] for at in axes))
        inputs = Inputs(x.shape, opened(x, "the data"), y, None, labels)
        return run(make_task(reduction, inputs, axes, False, (None, None), result=dtype), inputs)[0]

    if by is not None:
        return _by_groups(call, values, axes, by, weights is not None)
    if is_dask(values) or is_dask(weights):
        return _as_one_group(call, values, axes)
    with _notes.silenced():
        if weights is not None:
            return call(values, None)
        # The plain kernels are faster, and round to the dtype of `out`.
        out = np.empty([n for at, n in enumerate(values.shape) if at not in axes], dtype)
        return reduce(reduction.name, values, axes, False, None, None, out)


def of_pairs(
    method: str, x: Any, y: Any, axes: tuple[int, ...], ddof: Any = ..., dtype: Any = None
) -> Any:
    """The "cov" or "corr" of the pairs that have no NaN."""
    name = {"cov": "covariance", "corr": "correlation"}[method]
    shape = np.broadcast_shapes(x.shape, y.shape)
    labels = Labels.of(_one_group(shape, axes), tuple(shape[at] for at in axes))
    x, y = (real_operand(each, "the data") for each in (x, y))
    inputs = Inputs(shape, x, y, None, labels)
    reduction = REDUCTIONS["nanvar"]
    task = make_task(
        reduction, inputs, axes, False, (None, None), ddof=ddof, statistic=name, result=dtype
    )
    return run(task, inputs)[0].squeeze(axes[0] if axes else 0)


def moving(
    name: str, values: Any, axis: int, window: int, min_count: int, center: bool, **options: Any
) -> Any:
    """`clreduce.move_*`, also for a `window` or a `min_count` that the axis cannot fill."""
    length = values.shape[axis]
    window = min(window, 2 * length)  # which is enough to reach both ends from anywhere
    if min_count > window:
        return np.full_like(values, np.nan, dtype=np.result_type(values.dtype, 0.0))
    function = getattr(clreduce, f"move_{name}")
    if window <= length:
        return function(values, window, min_count, axis, center=center, **options)
    if kind_of(values.dtype) == "f" and not np.ma.isMaskedArray(values):
        padded = np.concatenate([values, np.full_like(values, np.nan)], axis)
    else:
        gap = np.ma.MaskedArray(np.zeros(values.shape, values.dtype), True)
        padded = (np.concatenate if is_dask(values) else np.ma.concatenate)([values, gap], axis)
    result = function(padded, window, min_count, axis, center=center, **options)
    return result[(slice(None),) * axis + (slice(length),)]
