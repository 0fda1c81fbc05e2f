"""Histograms: a count or a sum by groups, which are the bins of the elements."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import arguments, dtypes
from clreduce._call.arguments import DeviceLike
from clreduce._call.bins import checked_bins, edges_and_bounds, is_count
from clreduce._call.density import density_of
from clreduce._call.inputs import Inputs, Labels, opened, opened_real
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._containers import pairing
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._devices import layout
from clreduce._devices.views import View, on_host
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
    bins = checked_bins(bins)
    finds_range = range is None and is_count(bins)
    sample = _extremes_of(inputs.x, placement) if finds_range else np.zeros(0, inputs.x.dtype)
    edges, bounds = edges_and_bounds(sample, bins, range)
    inputs = inputs._replace(labels=Labels(bounds, max(edges.size - 1, 0), first_bin=0))
    request = _request_for(inputs, bool(density), placement)
    if inputs.is_lazy:
        (totals,) = execute(request, inputs)
        if density:  # The caller may change its edges before the result is computed.
            divide = partial(density_of, edges=edges.copy())
            totals = totals.rechunk(-1).map_blocks(divide, meta=np.zeros(0))
        return totals, edges
    (totals,) = outcome_of(request, inputs, None).results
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


def _extremes_of(x: Any, placement: tuple[Any, Any]) -> NDArray[Any]:
    """The least and the greatest element, or nothing if there are none."""
    if is_dask(x):
        raise ValueError(
            "the histogram of a Dask array needs range=, or edges as bins, since finding the range "
            "would compute the array"
        )
    if 0 in x.shape:
        return np.zeros(0, x.dtype)
    inputs, axes = Inputs(x.shape, (x,)), tuple(range(len(x.shape)))
    is_file = x.source and not x.source.in_memory  # It is then read once for both.
    results: dict[str, Any] = {}
    for name in ["describe"] if is_file else ["min", "max"]:
        request = Request.of(STATISTICS[name], inputs, axes, False, placement)
        found = outcome_of(request, inputs, None)
        if found.hidden is not None and found.hidden.all():
            return np.zeros(0, x.dtype)
        results.update(zip(request.statistic.rows, found.results, strict=True))
    return np.array([on_host(results["min"]), on_host(results["max"])])
