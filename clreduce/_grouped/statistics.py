"""The calls of `clreduce._statistics`, which is imported at once and so only names them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from clreduce import _arguments, _dtypes, _strides
from clreduce._containers import Contents, pairing
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._grouped import common, recipe
from clreduce._grouped.block import is_cuda
from clreduce._grouped.groups import (
    Groups,
    check_label_dtype,
    checked_size,
    count_of,
    extreme_label,
    label_contents,
    labels_of,
)
from clreduce._grouped.inputs import Inputs, Labels, described, has_mask, opened, spread, where_of
from clreduce._grouped.pairing import along, refuse_column_against_row
from clreduce._grouped.prepare import make_task, real_operand, with_weight_sums
from clreduce._grouped.reduce import run
from clreduce._reduce import reduce
from clreduce._reductions import REDUCTIONS
from clreduce._views import View, on_host


def of_pairs(
    statistic: str,
    operands: tuple[Any, Any],
    axis: Any,
    keepdims: Any,
    where: Any,
    skipna: Any,
    placement: tuple[Any, Any],
    ddof: Any = ...,
) -> Any:
    if keepdims is skipna is False and where is True and placement[0] is placement[1] is None:
        is_pair = operands[1] is not None
        result = (
            common.directly("var", operands, axis, None, ddof, None, statistic) if is_pair else None
        )
        if result is not None:
            return result
    x, y = map(real_operand, operands, ("x", "y"))
    shapes = described(x).shape, described(y).shape
    pairing.check(Placed("x", operands[0]), Placed("y", operands[1]), Placed("where", where))
    if (shape := _strides.broadcast_together(*shapes)) is None:
        raise ValueError(f"x and y have shapes {shapes[0]} and {shapes[1]}, which do not broadcast")
    reduction = REDUCTIONS["var"].skipping_nan(_arguments.flag(skipna, "skipna"))
    axes = _arguments.reduced_axes(REDUCTIONS["var"], axis, len(shape))
    refuse_column_against_row(*shapes, axes)
    inputs = Inputs(shape, x, y, where_of(where, shape), None)
    task = make_task(reduction, inputs, axes, keepdims, placement, ddof=ddof, statistic=statistic)
    return run(task, inputs)[0]


def average(
    a: Any, axis: Any, weights: Any, returned: bool, keepdims: Any, placement: tuple[Any, Any]
) -> Any:
    axis = tuple(axis) if isinstance(axis, list) else axis
    if weights is None and not returned:
        return reduce("mean", a, axis, keepdims, *placement)
    x, reduction = opened(a, "a"), REDUCTIONS["mean"]
    shape, dtype = described(x).shape, described(x).dtype
    axes = _arguments.reduced_axes(reduction, axis, len(shape))
    if weights is None:
        inputs = Inputs(shape, x, None, None, None)
        if not (inputs.is_lazy or has_mask(x) or x.unit or is_cuda(x.elements)):
            mean = reduce("mean", a, axis, keepdims, *placement)
            count = np.full(np.shape(mean), math.prod(shape[at] for at in axes))
            return mean, _dtypes.cast(count, _dtypes.supported(mean.dtype, "a"))[()]
        task = make_task(reduction, inputs, axes, keepdims, placement)
        task = task._replace(passes=recipe.with_output(task.passes, "weight", recipe.COUNTED))
        return tuple(run(task, inputs))

    y = real_operand(weights, "weights")
    places = tuple(range(len(shape)))
    if not _strides.may_be_equal(own := described(y).shape, shape):
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        given = axis if isinstance(axis, tuple) else (axis,)
        places = tuple(_arguments.one_axis(at, len(shape)) for at in given)
        if not _strides.may_be_equal(own, tuple(shape[at] for at in places)):
            raise ValueError(
                "Shape of weights must be consistent with shape of a along specified axis."
            )
        y = spread(y, places, len(shape))
    pairing.check(Placed("a", a), along("weights", weights, places, len(shape)))
    both = _dtypes.common(_dtypes.supported(dtype, "a"), described(y).dtype)
    result = np.result_type(both, np.float64) if dtype.kind in "iub" else both
    inputs = Inputs(shape, x, y, None, None)
    task = make_task(reduction, inputs, axes, keepdims, placement, result=result)
    results = run(with_weight_sums(task, returned), inputs)
    return tuple(results) if returned else results[0]


def _refuse_negatives(x: Contents) -> None:
    given = x.elements if x.mask is None else on_host(x.elements)[~on_host(x.mask)]
    if (
        given.dtype.kind == "i"
        and 0 not in given.shape
        and (least := extreme_label("min", given)) < 0
    ):
        raise ValueError(f"x must have no negative elements, but has {least}")


def _without_negatives(block: Any) -> Any:
    _refuse_negatives(label_contents(block, "x"))
    return block


def bincount(x: Any, weights: Any, minlength: Any, placement: tuple[Any, Any]) -> Any:
    size = count_of(minlength, "minlength")
    if is_dask(x):
        check_label_dtype(x.dtype, "x")
        if not size:
            raise ValueError("with a Dask x, minlength must give the length of the result")
        groups = Groups(x.map_blocks(_without_negatives, meta=x._meta), size)
        labels = Labels(groups._values, size, groups)
    else:
        contents = label_contents(x, "x")
        _refuse_negatives(contents)
        values = labels_of(contents, "x")
        labels = Labels(values, max(size, checked_size(values, None, "x")))
    shape = labels.values.shape
    if len(shape) != 1:
        raise ValueError(f"x must be 1-D, but has shape {shape}")

    if weights is None:
        inputs = Inputs(shape, _to_be_counted(labels.values), None, None, labels)
        task = make_task(REDUCTIONS["count"], inputs, (0,), False, placement)
        return run(task, inputs)[0]
    elements = real_operand(weights, "weights")
    if not _strides.may_be_equal(own := described(elements).shape, shape):
        raise ValueError(f"weights has shape {own}, but x has shape {shape}")
    pairing.check(Placed("x", x), Placed("weights", weights))
    inputs = Inputs(shape, elements, None, None, labels)
    task = make_task(REDUCTIONS["sum"], inputs, (0,), False, placement, result=np.dtype(float))
    return run(task, inputs)[0]


def _to_be_counted(labels: Any) -> Any:
    """Elements that lie where the labels do, and if possible need no conversion."""
    if is_dask(labels):
        return labels.map_blocks(np.ma.getdata, meta=np.zeros(0, labels.dtype))
    if not isinstance(labels, View):
        return Contents(np.broadcast_to(np.float32(0), labels.shape))
    return Contents(labels._replace(dtype=np.dtype("f4")) if labels.dtype.itemsize == 4 else labels)
