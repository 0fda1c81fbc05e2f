"""Common calls go straight to the core, since checking all else takes ten times as long."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._containers import Contents
from clreduce._containers.device import LIBRARIES, as_view
from clreduce._grouped.groups import Groups, checked_size
from clreduce._grouped.inputs import Inputs, Labels
from clreduce._grouped.prepare import make_task
from clreduce._grouped.recipe import COUNT, POSITION
from clreduce._observe import local
from clreduce._reductions import REDUCTIONS
from clreduce._views import ViewOwner, in_library

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._core import _Options
    from clreduce._grouped.recipe import Output
    from clreduce._views import Operand


class _Settings(NamedTuple):
    counting: str
    element: np.dtype[Any]
    fields: int
    output: Output

    def tabulate(
        self,
        x: Operand,
        y: Operand | None,
        axes: tuple[int, ...],
        ddof: int,
        rows: tuple[NDArray[Any] | None, bool, int, bool],
    ) -> Any:
        """The flat result. `rows` are the fields of the core's grouping from the labels on."""
        options: _Options = {"convert": self.element, "ddof": ddof}
        if y is not None:
            options["y"] = y
        grouping = self.fields, (self.output,), *rows
        (flat,), _ = _core.tabulate(
            self.counting, x, axes, False, None, None, local.observer, options, grouping
        )
        return flat


@functools.cache
def _settings(
    name: str, statistic: str | None, labelled: bool, *dtypes: np.dtype[Any]
) -> _Settings | None:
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
    return _Settings("nancount" if skips_nan else "count", task.element, fields, outputs["value"])


def _spread(labels: NDArray[Any], shape: tuple[int, ...], axis: int) -> NDArray[Any]:
    """As `np.broadcast_to`, in a fifth of the time."""
    strides = [0] * len(shape)
    strides[axis] = labels.itemsize
    return np.ndarray(shape, labels.dtype, np.ascontiguousarray(labels), 0, strides)


def directly(
    name: str, x: Any, y: Any, axis: Any, by: Any, ddof: Any, statistic: str | None = None
) -> Any:
    """Of real arrays whose axes lie in C or Fortran order, with no other argument.

    None if the call has to go the long way.
    """
    ddof = 0 if ddof is ... else ddof
    if type(ddof) is not int or not 0 <= ddof <= 1:
        return None
    if type(x) is not np.ndarray:
        return _of_resident_pair(name, x, y, ddof, statistic) if by is axis is None else None
    if not x.size or (y is not None and (type(y) is not np.ndarray or y.shape != x.shape)):
        return None
    if axis is not None and (type(axis) is not int or not -x.ndim <= axis < x.ndim):
        return None
    lengths = x.shape if axis is None else (x.shape[axis],)
    prepared = type(by) is Groups and not by._are_offsets
    labels = by._values if prepared else by
    if by is None:
        if math.prod(lengths) <= ddof:
            return None
    elif (
        type(labels) is not np.ndarray or labels.shape != lengths or labels.dtype.kind not in "iub"
    ):
        return None
    dtypes = (x.dtype,) if y is None else (x.dtype, y.dtype)
    if not x.ndim or not (settings := _settings(name, statistic, by is not None, *dtypes)):
        return None

    axis = None if axis is None or x.ndim == 1 else axis % x.ndim
    if axis is not None and labels is not None:
        labels = _spread(labels, x.shape, axis)
    is_turned = x.ndim > 1 and not x.flags.c_contiguous and not _is_in_c_order(x)
    if is_turned:
        if settings.fields & POSITION or not _is_in_c_order(x.T):
            return None
        x, y, labels = (None if each is None else each.T for each in (x, y, labels))
        axis = None if axis is None else x.ndim - 1 - axis

    size = 1 if by is None else by.size if prepared else checked_size(by, None, "by")
    is_last = axis == x.ndim - 1
    axes = tuple(range(x.ndim)) if axis is None else (axis,)
    flat = settings.tabulate(x, y, axes, ddof, (labels, False, size, not is_last))
    if axis is None:
        return flat[0] if by is None else flat
    kept = x.shape[:axis] + x.shape[axis + 1 :]
    if by is None:
        result = flat.reshape(kept)
    elif is_last:
        result = flat.reshape(*kept, size)
    else:
        order = *range(1, axis + 1), 0, *range(axis + 1, x.ndim)
        result = flat.reshape(size, *kept).transpose(order)
    return result.T if is_turned else result


def _of_resident_pair(name: str, a: Any, b: Any, ddof: int, statistic: str | None) -> Any:
    """Of all elements of two DeviceArrays, or CUDA arrays of a kind that has been seen."""
    if type(a) is not type(b) or not (isinstance(a, ViewOwner) or type(a) in LIBRARIES):
        return None
    x, y = as_view(a), as_view(b)
    if x is None or y is None or x.shape != y.shape or math.prod(x.shape) <= ddof:
        return None
    settings = _settings(name, statistic, False, x.dtype, y.dtype)
    if settings is None or not _is_in_c_order(x):
        return None
    flat = settings.tabulate(x, y, tuple(range(len(x.shape))), ddof, (None, False, 1, True))
    return in_library(flat[0], x.buffer) if x.buffer.library else flat[0]


def _is_in_c_order(x: Operand) -> bool:
    pitches = [abs(step) for length, step in zip(x.shape, x.strides, strict=True) if length > 1]
    return pitches == sorted(pitches, reverse=True)
