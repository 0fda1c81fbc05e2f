"""Common calls go straight to the core, since checking all else takes ten times as long."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _dtypes, _strides
from clreduce._containers import Contents
from clreduce._containers.device import plain_operand, plain_target
from clreduce._grouped.block import is_cuda
from clreduce._grouped.groups import Groups, checked_size
from clreduce._grouped.inputs import Inputs, Labels
from clreduce._grouped.prepare import make_task
from clreduce._grouped.recipe import COUNT, POSITION
from clreduce._observe import local
from clreduce._operands import with_axis_moved
from clreduce._reductions import REDUCTIONS
from clreduce._views import View, ViewOwner, allocate, in_library

if TYPE_CHECKING:
    from clreduce._core import _Options
    from clreduce._grouped.recipe import Output
    from clreduce._strides import Shape
    from clreduce._views import Operand


@functools.cache
def _settings(
    name: str, statistic: str | None, labelled: bool, *dtypes: np.dtype[Any]
) -> tuple[str, np.dtype[Any], int, Output] | None:
    """None unless the core's one output is the result."""
    if any(dtype.kind not in "biuf" or dtype.itemsize > 8 for dtype in dtypes):
        return None
    x, y, *_ = *(Contents(np.zeros(0, dtype)) for dtype in dtypes), None
    inputs = Inputs((0,), x, y, None, Labels(None, 0))
    task = make_task(REDUCTIONS[name], inputs, (0,), False, (None, None), statistic=statistic)
    ((fields, outputs, skips_nan, _),) = task.passes
    # Without labels, a slice of nothing but NaN draws a warning, and a sum is a dot product.
    if len(outputs) > 1 or not (labelled or (not skips_nan and name != "sum")):
        return None
    fields |= 0 if labelled else COUNT  # as on the long way, so that a device has one program
    return "nancount" if skips_nan else "count", task.element, fields, outputs["value"]


def _labels(by: Any, a: Any, x: Operand, lengths: Shape) -> tuple[Operand, int] | None:
    """Labels of those lengths that lie where `x`, the operand of `a`, does; and the groups."""
    if type(by) is Groups:
        if by._are_offsets or type(by._values) is not np.ndarray or by._values.shape != lengths:
            return None
        return by._beside(x) if isinstance(x, View) else by._values, by.size
    labels = plain_operand(by) if type(by) is type(a) else None
    if labels is None or labels.shape != lengths or labels.dtype.kind not in "iub":
        return None
    return labels, checked_size(labels, None, "by")


def _spread(labels: Operand, shape: Shape, axis: int) -> Operand:
    """As `np.broadcast_to`, in a fifth of the time."""
    strides = [0] * len(shape)
    if isinstance(labels, View):
        (strides[axis],) = labels.strides
        return labels.with_layout(shape, tuple(strides))
    strides[axis] = labels.itemsize
    return np.ndarray(shape, labels.dtype, np.ascontiguousarray(labels), 0, strides)


def directly(
    name: str,
    operands: tuple[Any, Any],
    axis: Any,
    by: Any,
    ddof: Any,
    out: Any = None,
    statistic: str | None = None,
) -> Any:
    """Of one or two real arrays whose axes lie in C or Fortran order, with no other argument.

    None if the call has to go the long way.
    """
    (a, b), ddof = operands, 0 if ddof is ... else ddof
    if type(ddof) is not int or not 0 <= ddof <= 1 or not (b is None or type(b) is type(a)):
        return None
    if out is not None and not isinstance(out, ViewOwner):
        return None
    x, y = plain_operand(a), None if b is None else plain_operand(b)
    if x is None or 0 in x.shape or (b is not None and (y is None or y.shape != x.shape)):
        return None
    shape, ndim = x.shape, len(x.shape)
    if not ndim or (axis is not None and (type(axis) is not int or not -ndim <= axis < ndim)):
        return None
    dtypes = (x.dtype,) if y is None else (x.dtype, y.dtype)
    if not (settings := _settings(name, statistic, by is not None, *dtypes)):
        return None
    counting, element, fields, output = settings
    is_turned = ndim > 1 and not _is_in_c_order(x)
    if is_turned and (fields & POSITION or not _is_in_c_order(_turned(x))):
        return None

    axis = None if axis is None or ndim == 1 else axis % ndim
    lengths = shape if axis is None else (shape[axis],)
    labels, size = (None, 1) if by is None else _labels(by, a, x, lengths) or (None, 0)
    if not size or (by is None and math.prod(lengths) <= ddof):
        return None
    groups = () if by is None else (size,)
    result_shape = groups if axis is None else (*shape[:axis], *groups, *shape[axis + 1 :])
    target = None
    if isinstance(x, View) and result_shape:
        target = plain_target(x, out, result_shape, output.dtype, y, labels)
    if out is not None and target is None:
        return None

    if axis is not None and labels is not None:
        labels = _spread(labels, shape, axis)
    if is_turned:
        x, y, labels = _turned(x), _turned(y), _turned(labels)
        axis, result_shape = None if axis is None else ndim - 1 - axis, result_shape[::-1]
    options: _Options = {"convert": element, "ddof": ddof}
    if y is not None:
        _dtypes.check_pair(x, y, ())
        options["y"] = y
    axes = tuple(range(ndim)) if axis is None else (axis,)
    grouping = fields, (output,), labels, False, size, axis != ndim - 1
    # The core puts the groups first, unless they are last.
    moved = 0 if by is None or axis is None or axis == ndim - 1 else axis

    if target is not None:
        place = with_axis_moved(_turned(target) if is_turned else target, moved, 0)
        dense = _dense_for(place)
        options["out"] = dense.with_layout((math.prod(dense.shape),), (dense.dtype.itemsize,))
    results, _ = _core.tabulate(
        counting, x, axes, False, None, None, local.observer, options, grouping
    )
    if target is not None:
        if dense is not place:
            _core.copy(place, dense, None)
        return target.buffer.library.array(target) if out is None else out
    (flat,) = results
    if not result_shape:
        return in_library(flat[0], x.buffer) if is_cuda(x) else flat[0]
    if moved:
        by_group = flat.reshape(size, *result_shape[:moved], *result_shape[moved + 1 :])
        result = with_axis_moved(by_group, 0, moved)
    else:
        result = flat.reshape(result_shape)
    return _turned(result) if is_turned else result


def _dense_for(place: Any) -> View:
    """The view itself if the core can write it, and else a temporary one of its shape."""
    view: View = place
    if _strides.is_contiguous(view.shape, view.strides, view.dtype.itemsize):
        return view
    return allocate(view.buffer, view.shape, view.dtype, temporary=True)


def _turned(x: Any) -> Any:
    """An operand with its axes in reverse, or None."""
    if isinstance(x, View):
        return x.with_layout(x.shape[::-1], x.strides[::-1])
    return None if x is None else x.T


def _is_in_c_order(x: Operand) -> bool:
    if not isinstance(x, View) and x.flags.c_contiguous:
        return True
    pitches = [abs(step) for length, step in zip(x.shape, x.strides, strict=True) if length > 1]
    return pitches == sorted(pitches, reverse=True)
