"""Running sums."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from clreduce import _core
from clreduce._call import arguments, bypass
from clreduce._call.arguments import DeviceLike
from clreduce._call.inputs import Inputs, opened, rearranged
from clreduce._call.output import Output
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._call.weights import along
from clreduce._call.windows import Windows
from clreduce._containers import masked, pairing, units
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._devices import layout
from clreduce._devices.operands import reshaped, sliced
from clreduce._devices.views import View, copy_to
from clreduce._functions.dispatch import outcome_of, run
from clreduce._functions.docstrings import with_parameters

if TYPE_CHECKING:
    from clreduce._core import _Options

_AXIS = """int, optional
    The axis to sum along. By default, the array is flattened first."""
_DTYPE = """data-type, optional
    The type that the elements are converted to, and that each exact sum is rounded to."""
_BY = """array_like of int or bool, or Groups, optional
    A label for each place along the axis. An entry adds only the elements with its own label.
    That of a negative or masked label is NaN, or 0 in integers."""


def _running_sum(
    name: str,
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    by: Any,
    placement: tuple[Any, Any],
    needs_axis: bool = False,
    starts_with_zero: bool = False,
) -> Any:
    """Without an axis the array is flattened, unless it `needs_axis` as in the array API."""
    statistic = STATISTICS[name]
    has_plain_axis = type(axis) is int or (axis is None and not needs_axis)
    if has_plain_axis and dtype is None and not starts_with_zero:
        options: _Options = {"windows": ()}
        if by is None or (_has_one_axis(a, axis) and bypass.add_scan_labels(by, options)):
            result = bypass.attempt(statistic, a, axis, False, *placement, options, out)
            if result is not None:
                return result

    x = opened(a, "a")
    ndim = len(x.shape)
    if needs_axis and axis is None and ndim > 1:
        raise ValueError("axis is required for an array of more than one dimension")
    if starts_with_zero and by is not None:
        raise ValueError("include_initial=True does not go with by=, whose groups share the axis")
    place = 0 if axis is None else arguments.one_axis(axis, max(ndim, 1))
    axes = tuple(range(ndim)) if axis is None or not ndim else (place,)
    windows = Windows().grouped(by, tuple(x.shape[at] for at in axes))
    if by is not None:
        is_flat = len(axes) != 1 and np.ndim(by) != ndim  # and so follows no axis of the array
        pairing.check(Placed("a", a), along("by", None if is_flat else by, axes, ndim))
        if len(axes) != 1:
            x, axes = rearranged(x, _flattened), (0,)
    inputs = Inputs(x.shape, (x,), windows=windows)
    request = Request.of(statistic, inputs, axes, False, placement)
    if is_dask(a):
        from clreduce._chunks.dask.scans import after_zeros  # It imports Dask, which is optional.

        sums = run(request, inputs, out, dtype)
        return after_zeros(sums, place) if starts_with_zero else sums
    if starts_with_zero:
        return _after_zeros(request, inputs, place, out, dtype)
    return run(request, inputs, out, dtype)


def _has_one_axis(a: Any, axis: Any) -> bool:
    return axis is not None or getattr(a, "ndim", None) == 1


def _flattened(array: Any) -> Any:
    """An operand or a Dask array as one line. It is a copy if its strides allow no view."""
    if not isinstance(array, View):
        return array.reshape(-1)
    line = (math.prod(array.shape),)
    return reshaped(array, line) or reshaped(copy_to(array.buffer, array), line)


def _after_zeros(request: Request, inputs: Inputs, axis: int, out: Any, dtype: Any) -> Any:
    """The running sums, in an array that has a zero in front of each line."""
    lengths = enumerate(request.result_shape(inputs.shape))
    shape = tuple(length + (at == axis) for at, length in lengths)
    output = None if out is None else Output.of(out, shape, False)
    units.check_out(out, (inputs.x.unit,))
    request = request.with_dtypes(dtype, output and output.operand.dtype)
    (result_dtype,), x = request.result_dtypes, inputs.x.elements
    library = x.buffer.library if isinstance(x, View) and not output else None
    if library:
        strides = layout.contiguous(shape, result_dtype.itemsize)
        whole = library.empty(x.buffer, shape, strides, result_dtype)
    else:
        whole = output.operand if output else np.empty(shape, result_dtype)

    before = (slice(None),) * axis
    found = outcome_of(request, inputs, Output(out, sliced(whole, (*before, slice(1, None)))))
    hidden = False if found.hidden is None else np.insert(found.hidden, 0, False, axis)
    first = sliced(whole, (*before, slice(1)))
    _core.copy(first, np.broadcast_to(False, first.shape), None)
    if output:
        masked.replace_mask(out, hidden)
        return out
    if found.hidden is not None:
        return np.ma.MaskedArray(whole, hidden, copy=False)
    return library.array(whole) if library else whole


@with_parameters(axis=_AXIS, dtype=_DTYPE, by=_BY)
def cumsum(
    a: Any,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The running sum. Entry i has the bits of ``sum(a[:i + 1])``: exact, and rounded once.

    A masked element adds nothing, and stays masked.

    Examples
    --------
    >>> clreduce.cumsum([1e100, 1.0, -1e100]).tolist()
    [1e+100, 1e+100, 1.0]
    >>> clreduce.cumsum([1, 20, 3, 40], by=[0, 1, 0, 1])
    array([ 1, 20,  4, 60])
    """
    return _running_sum("sum", a, axis, dtype, out, by, (vector, device))


@with_parameters(axis=_AXIS, dtype=_DTYPE, by=_BY)
def nancumsum(
    a: Any,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The running sum of the elements that are not NaN, each entry exact and rounded once.

    Examples
    --------
    >>> clreduce.nancumsum([np.nan, 1.0, np.nan, 2.0])
    array([0., 1., 1., 3.])
    """
    return _running_sum("nansum", a, axis, dtype, out, by, (vector, device))


@with_parameters(
    axis="int, optional\n    The axis to sum along. Only a 1-D array needs none.",
    dtype=_DTYPE,
    by=_BY,
    include_initial="bool, optional\n    Start with a zero, which makes the axis one longer.",
)
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """`cumsum`, with the signature of the array API.

    Examples
    --------
    >>> clreduce.cumulative_sum([1, 2, 3], include_initial=True)
    array([0, 1, 3, 6])
    """
    initial = arguments.flag(include_initial, "include_initial")
    return _running_sum(
        "sum", x, axis, dtype, out, by, (vector, device), needs_axis=True, starts_with_zero=initial
    )
