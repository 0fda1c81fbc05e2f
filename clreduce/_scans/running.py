"""Running sums."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from clreduce import _arguments, _dtypes, _output
from clreduce._arguments import DeviceLike
from clreduce._containers import masked, units, unpack
from clreduce._containers.device import is_plain
from clreduce._containers.kinds import is_dask
from clreduce._docstrings import with_parameters
from clreduce._operands import reshaped, sliced
from clreduce._scans.runner import Runner, apart_from, as_result, assign, directly, new_target
from clreduce._scans.scan import Elements, Scan, choose_dtypes

if TYPE_CHECKING:
    from clreduce._containers import Contents
    from clreduce._strides import Shape
    from clreduce._views import Operand

_AXIS = """int, optional
    The axis to sum along. By default, the array is flattened first."""
_DTYPE = """data-type, optional
    The type that the elements are converted to, and that each exact sum is rounded to."""


def _mask_of_sums(contents: Contents, scan: Scan, shape: Shape, initial: bool) -> Any:
    if contents.mask is None:
        return False
    hidden = np.zeros(shape, bool)
    hidden[scan.along(initial, shape[scan.axis])].reshape(contents.mask.shape)[...] = contents.mask
    return hidden


def _fill(runner: Runner, scan: Scan, elements: Elements, target: Operand, shape: Shape) -> None:
    """The elements are summed in `shape`. A target that is longer starts with zeros."""
    initial = target.shape != shape
    sums = sliced(target, scan.along(initial, target.shape[scan.axis]))
    parts = [part for part in elements if part is not None]
    views: list[Any] = parts if elements.x.shape == shape else [reshaped(x, shape) for x in parts]
    if any(view is None for view in views):
        runner.fill_flat(elements, sums)
    else:
        runner.fill(Elements(*views), sums)
    if initial:
        first = sliced(target, scan.along(0, 1))
        assign(first, np.broadcast_to(np.zeros((), scan.casts[-1]), first.shape))
    runner.finish()


def _running_sum(
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    vector: Any,
    device: Any,
    skip_nan: bool = False,
    standard: bool = False,
    initial: bool = False,
) -> Any:
    """`standard` asks for an axis as the array API does, and `initial` puts zeros in front."""
    contents = None if is_dask(a) else unpack(a, "a")
    x = a if contents is None else contents.elements
    if standard and axis is None and len(x.shape) > 1:
        raise ValueError("axis is required for an array of more than one dimension")
    flattens = len(x.shape) != 1 and (axis is None or not x.shape)
    shape = (math.prod(x.shape),) if flattens else x.shape
    axis = 0 if axis is None else _arguments.one_axis(axis, len(shape))
    skip_nan &= _dtypes.kind_of(x.dtype) in "fc"
    if dtype is None and vector is None and device is None and not initial and is_plain(a):
        line = reshaped(x, shape) if flattens else x
        what = "sum", skip_nan, 0, 0, 0, x.dtype
        if line is not None and (result := directly(what, line, "sum", axis, 0, out)) is not None:
            return result

    full_shape = tuple(length + (initial and at == axis) for at, length in enumerate(shape))
    target = None if out is None or contents is None else _output.checked(out, full_shape)
    via, casts = choose_dtypes("sum", x.dtype, dtype, None if target is None else target.dtype)
    placement = _arguments.placement(vector, device)
    scan = Scan("sum", skip_nan, 0, 0, 0, via, casts, axis, 0, *placement)
    if contents is None:
        from clreduce._scans import dask_graph  # It imports Dask, which is optional.

        return dask_graph.running(scan, a, out, flattens, initial)

    units.check_out(out, (contents.unit,))
    hidden = _mask_of_sums(contents, scan, full_shape, initial)
    runner, elements = Runner(scan, x), Elements(x, contents.mask)
    if target is None:
        target = new_target(x, full_shape, casts[-1])
        _fill(runner, scan, elements, target, shape)
        result = as_result(target)
        return np.ma.MaskedArray(result, hidden, copy=False) if contents.masked else result
    elements = apart_from(elements, target, out, may_be_it=x.shape == full_shape)
    _fill(runner, scan, elements, target, shape)
    masked.replace_mask(out, hidden)
    return out


@with_parameters(axis=_AXIS, dtype=_DTYPE)
def cumsum(
    a: Any,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The running sum. Entry i has the bits of ``sum(a[:i + 1])``: exact, and rounded once.

    A masked element adds nothing, and stays masked.

    Examples
    --------
    >>> clreduce.cumsum([1e100, 1.0, -1e100]).tolist()
    [1e+100, 1e+100, 1.0]
    """
    return _running_sum(a, axis, dtype, out, vector, device)


@with_parameters(axis=_AXIS, dtype=_DTYPE)
def nancumsum(
    a: Any,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The running sum of the elements that are not NaN, each entry exact and rounded once.

    Examples
    --------
    >>> clreduce.nancumsum([np.nan, 1.0, np.nan, 2.0])
    array([0., 1., 1., 3.])
    """
    return _running_sum(a, axis, dtype, out, vector, device, skip_nan=True)


@with_parameters(
    axis="int, optional\n    The axis to sum along. Only a 1-D array needs none.",
    dtype=_DTYPE,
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
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """`cumsum`, with the signature of the array API.

    Examples
    --------
    >>> clreduce.cumulative_sum([1, 2, 3], include_initial=True)
    array([0, 1, 3, 6])
    """
    initial = _arguments.flag(include_initial, "include_initial")
    return _running_sum(x, axis, dtype, out, vector, device, standard=True, initial=initial)
