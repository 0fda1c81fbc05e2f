"""NumPy's own functions that take weights: `average` and `bincount`."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np

from clreduce._call import arguments
from clreduce._call.arguments import Axes, DeviceLike
from clreduce._call.groups import (
    check_label_dtype,
    checked_size,
    count_of,
    extreme_label,
    label_contents,
    labels_of,
)
from clreduce._call.inputs import Inputs, Labels, opened, opened_real, opened_where, placed_along
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._call.weights import along
from clreduce._containers import Contents, pairing
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._devices import layout
from clreduce._devices.layout import Shape
from clreduce._devices.views import View, on_host
from clreduce._functions.dispatch import reduce, run
from clreduce._functions.docstrings import with_parameters

# With more, finding the bins that occur is quicker than writing them all.
_BINS_PER_ELEMENT = 64


@with_parameters(
    weights="array_like, optional\n    Real, with the shape of `a` or the lengths of its `axis`.",
    returned="bool, optional\n    Return the sum of the weights too.",
)
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    where: Any = True,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact weighted mean, rounded once, with the conventions of `numpy.average`.

    Weights whose exact sum is zero are a `ZeroDivisionError`.

    Examples
    --------
    >>> clreduce.average([1.0, 2.0, 4.0], weights=[3, 0, 1], returned=True)
    (np.float64(1.75), np.float64(4.0))
    """
    returned = arguments.flag(returned, "returned")
    axis = tuple(axis) if isinstance(axis, list) else axis
    mean = STATISTICS["mean"]
    if weights is None and not returned:
        return reduce("mean", a, axis, keepdims, vector, device, where=where)
    x = opened(a, "a")
    axes = arguments.reduced_axes(mean, axis, len(x.shape))
    ndim, keywords = len(x.shape), [Placed("where", where)]
    if weights is None:
        y, rows = Contents(np.ones((), bool)), ["weighted_mean"]
    else:
        y, rows = opened_real(weights, "weights"), ["weighted_mean", "weightless"]
        places = _axes_of_weights(x.shape, y.shape, axis)
        y = placed_along(y, places, ndim)
        keywords.append(along("weights", weights, places, ndim))
    rows += ["sum_of_weights"] * returned
    pairing.check(Placed("a", a), *keywords)

    inputs = Inputs(x.shape, (x, y), opened_where(where, x.shape))
    request = Request.of(
        mean.of_rows(*rows, name="average"), inputs, axes, keepdims, (vector, device)
    )
    if x.dtype.kind in "iub":
        request = request.with_options(rounded_to=np.result_type(request.element, np.float64))
    elif x.dtype.kind == "c":  # NumPy makes the sum of the weights complex too.
        request = request.with_options(rounded_to=request.element)
    results = run(request, inputs)
    return (results[0], results[-1]) if returned else results[0]


def _axes_of_weights(shape: Shape, own: Shape, axis: Any) -> Shape:
    """NumPy's rule: weights have the array's `shape`, or the lengths of `axis` in its own order."""
    if layout.may_be_equal(own, shape):
        return tuple(range(len(shape)))
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    given = axis if isinstance(axis, tuple) else (axis,)
    places = tuple(arguments.one_axis(at, len(shape)) for at in given)
    if not layout.may_be_equal(own, tuple(shape[at] for at in places)):
        raise ValueError(
            "Shape of weights must be consistent with shape of a along specified axis."
        )
    return places


@with_parameters(
    x="array_like of int\n    1-D, with no negative element.",
    weights="array_like, optional\n    What each element of `x` adds to its bin, in place of one.",
    minlength="int, optional\n    The least length of the result. With a Dask `x`, its length.",
)
def bincount(
    x: Any,
    /,
    weights: Any = None,
    minlength: SupportsIndex = 0,
    *,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """How often each integer occurs, or the exact sum of its weights, rounded once to float64.

    Examples
    --------
    >>> clreduce.bincount([0, 2, 0])
    array([2, 0, 1])
    >>> clreduce.bincount([0, 0, 0, 0], [1e16, 1, -1e16, 1])
    array([2.])
    """
    labels = _bins_of(x, count_of(minlength, "minlength"))
    shape = labels.values.shape
    if len(shape) != 1:
        raise ValueError(f"x must be 1-D, but has shape {shape}")
    if weights is None:
        name, elements, dtype = "count", _to_be_counted(labels.values), None
    else:
        name, elements, dtype = "sum", opened_real(weights, "weights"), np.dtype(np.float64)
        if not layout.may_be_equal(elements.shape, shape):
            raise ValueError(f"weights has shape {elements.shape}, but x has shape {shape}")
        pairing.check(Placed("x", x), Placed("weights", weights))

    def totals(labels: Labels) -> Any:
        inputs = Inputs(shape, (elements,), labels=labels)
        request = Request.of(STATISTICS[name], inputs, (0,), False, (vector, device))
        return run(request.with_options(rounded_to=dtype), inputs)

    is_plain = all(
        type(each) is np.ndarray for each in (labels.values, getattr(elements, "elements", None))
    )
    if not is_plain or elements.masked or labels.size <= _BINS_PER_ELEMENT * (shape[0] + 1000):
        return totals(labels)
    own, bins = labels.among_own_groups()
    result = np.zeros(labels.size, dtype or np.intp)  # Its pages take no memory until written.
    result[bins] = totals(own)
    return result


def _bins_of(x: Any, least: int) -> Labels:
    if is_dask(x):
        check_label_dtype(x.dtype, "x")
        if not least:
            raise ValueError("with a Dask x, minlength must give the length of the result")
        return Labels(x.map_blocks(_without_negatives, meta=x._meta), least)
    contents = label_contents(x, "x")
    _refuse_negatives(contents)
    values = labels_of(contents, "x")
    return Labels(values, max(least, checked_size(values, None, "x")))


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


def _to_be_counted(labels: Any) -> Any:
    """Elements that lie where the labels do, and if possible need no conversion."""
    if is_dask(labels):
        return labels.map_blocks(np.ma.getdata, meta=np.zeros(0, labels.dtype))
    if not isinstance(labels, View):
        return Contents(np.broadcast_to(np.float32(0), labels.shape))
    return Contents(labels._replace(dtype=np.dtype("f4")) if labels.dtype.itemsize == 4 else labels)
