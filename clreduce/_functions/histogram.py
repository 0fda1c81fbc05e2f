"""Histograms: a count or a sum by groups, which are the bins of the elements."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import arguments, dtypes
from clreduce._call.arguments import DeviceLike
from clreduce._call.bins import bounds_of
from clreduce._call.density import density_of
from clreduce._call.inputs import Inputs, Labels, opened, opened_real
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._containers import pairing, unpack
from clreduce._containers.caller import warn
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._devices import layout
from clreduce._devices.views import View, kind_of, on_host
from clreduce._functions.dispatch import execute, outcome_of
from clreduce._functions.docstrings import with_parameters

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._core import _Options


@with_parameters(
    bins="""int or array_like, optional
    The number of even bins, or edges that do not decrease. A bin has its left edge, and the last
    one has its right edge too.""",
    range="""(float, float), optional
    The outer edges of even bins; by default the least and the greatest element. A Dask array
    needs this, or edges.""",
    density="""bool, optional
    Divide each bin by its width and by the total of all bins. That quotient is exact and rounded
    once, but each sum of weights has been rounded to float64 before.""",
    weights="""array_like, optional
    What each element adds to its bin, in place of one. It has the shape of `a`.""",
)
def histogram(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> tuple[Any, Any]:
    """The counts or the exact sums of weights in each bin, and the edges of `numpy.histogram`.

    Each element is compared exactly with the edges. A sum is rounded once, to the weights' dtype.

    Examples
    --------
    >>> clreduce.histogram([1, 2, 2, 4], bins=3)
    (array([1, 2, 1]), array([1., 2., 3., 4.]))
    >>> clreduce.histogram([0.5, 2, 20], [0, 1, 10, 100], weights=[1e17, 5, 7])[0].tolist()
    [1e+17, 5.0, 7.0]
    """
    inputs = _inputs_of(a, weights)
    if density and inputs.operands[-1].dtype.kind == "c":
        raise TypeError("a density needs real weights")
    placement = arguments.placement(vector, device)
    edges, bounds = _edges_and_bounds(inputs.x, bins, range, placement)
    inputs = inputs._replace(labels=Labels(bounds, max(edges.size - 1, 0), first_bin=0))
    request = _request_for(inputs, bool(density), placement)
    (totals,) = (
        execute(request, inputs) if inputs.is_lazy else outcome_of(request, inputs, None).results
    )
    if inputs.is_lazy and density:
        meta = np.zeros(0)
        return totals.rechunk(-1).map_blocks(partial(density_of, edges=edges), meta=meta), edges
    beside = totals.buffer if isinstance(totals, View) else None
    if density:
        totals = density_of(on_host(totals), edges)
    if beside is None:
        return totals, edges
    return _in_library(totals, beside), _in_library(edges, beside)


def _inputs_of(a: Any, weights: Any) -> Inputs:
    x = opened_real(a, "a")
    if weights is None:
        return Inputs(x.shape, (x,))
    factors = opened(weights, "weights")
    dtypes.of_numbers(factors.dtype, "weights")
    if not layout.may_be_equal(factors.shape, x.shape):
        raise ValueError(f"weights has shape {factors.shape}, but a has shape {x.shape}")
    pairing.check(Placed("a", a), Placed("weights", weights))
    return Inputs(x.shape, (x, factors))


def _request_for(inputs: Inputs, for_density: bool, placement: tuple[Any, Any]) -> Request:
    own = tuple(each.dtype for each in inputs.operands)
    name = "count"
    options: _Options = {}
    if len(own) > 1:
        element = own[1].newbyteorder("=")
        result = np.dtype(np.float64) if for_density else element
        name, options = "sum", {"common": element, "result": result}
    axes, size = tuple(range(len(inputs.shape))), inputs.labels and inputs.labels.size
    return Request(STATISTICS[name], own, axes, False, size, *placement, options, bins_x=True)


def _in_library(array: Any, beside: _core.Buffer) -> Any:
    """As an array of the library that CUDA memory belongs to."""
    if not isinstance(array, View):
        strides = layout.contiguous(array.shape, array.itemsize)
        view = beside.library.empty(beside, array.shape, strides, array.dtype.newbyteorder("="))
        _core.copy(view, array, None)
        array = view
    return beside.library.array(array)


# ---- Edges ----


def _edges_and_bounds(
    x: Any, bins: Any, limits: Any, placement: tuple[Any, Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """NumPy checks the arguments and makes the edges, from a sample with the extremes of `x`."""
    if isinstance(bins, str):
        raise ValueError(
            f"bins={bins!r} is not offered; pass a number, or the edges from "
            f"np.histogram_bin_edges(a, {bins!r})"
        )
    if getattr(bins, "shape", None):  # It may lie on a device.
        bins = on_host(unpack(bins, "bins").elements)
    is_count = np.ndim(bins) == 0
    sample = np.zeros(0, x.dtype.newbyteorder("="))
    if limits is None and is_count and np.asarray(bins).dtype.kind in "iub" and bins > 0:
        sample = _extremes_of(x, placement).astype(sample.dtype)
    if x.dtype.kind == "b":
        warn("Converting input from bool to <class 'numpy.uint8'> for compatibility.")
        sample = sample.astype(np.uint8)
    elif x.dtype.kind == "V":  # NumPy cannot make edges of bfloat16.
        sample = dtypes.cast(sample, np.dtype(np.float32))

    def make() -> tuple[NDArray[Any], NDArray[Any]]:
        edges = np.histogram_bin_edges(sample, bins, limits)
        if kind_of(edges.dtype) not in "biuf":
            raise TypeError(f"bins must be real numbers of one dtype, not {edges.dtype}")
        if np.any(edges != edges):
            raise ValueError("the edges of the bins must not be NaN")
        if edges.size < 2:
            return edges, np.zeros(2)
        ends = None if not is_count else sample if sample.size else limits
        return edges, bounds_of(edges, x.dtype.newbyteorder("="), ends)

    return _core.in_standard_mode(make)


def _extremes_of(x: Any, placement: tuple[Any, Any]) -> NDArray[Any]:
    """The least and the greatest element, or nothing if there are none."""
    if is_dask(x):
        raise ValueError(
            "the histogram of a Dask array needs range=, or edges as bins, since finding the range "
            "would compute the array"
        )
    inputs, axes = Inputs(x.shape, (x,)), tuple(range(len(x.shape)))
    ends = []
    for name in ("min", "max") if math.prod(x.shape) else ():
        found = outcome_of(
            Request.of(STATISTICS[name], inputs, axes, False, placement), inputs, None
        )
        if found.hidden is not None and found.hidden.all():
            break
        ends.append(on_host(found.results[0]))
    return np.array(ends)
