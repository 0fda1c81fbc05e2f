"""From a public function's arguments to a request, and on to wherever the data is."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._call import arguments, bypass, memory, outcome
from clreduce._call.inputs import (
    Block,
    Inputs,
    opened,
    unit_of,
)
from clreduce._call.keywords import with_keywords
from clreduce._call.output import Output
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS, Statistic
from clreduce._containers import masked, units, unpack
from clreduce._devices.observe import after_upload
from clreduce._devices.views import View, on_host

if TYPE_CHECKING:
    from clreduce._core import _Options


def reduce(
    name: str,
    a: Any,
    axis: Any,
    keepdims: Any,
    vector: Any,
    device: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    initial: Any = ...,
    ddof: Any = ...,
    by: Any = None,
    weights: Any = None,
    rounded_to: np.dtype[Any] | None = None,
    quiet: bool = False,
    called: str | None = None,
) -> Any:
    """A reduction of one array, by the arguments of `numpy.sum` and its like.

    An ellipsis is an argument not given. `rounded_to` takes the place of NumPy's result dtype.
    `called` is the function for errors to name, if `name` is that of one of its variants.
    """
    statistic = STATISTICS[name].quietly() if quiet else STATISTICS[name]
    if called:
        statistic = statistic.called_as(called)
    others: tuple[Any, ...] = ()
    if weights is not None:
        statistic, others = statistic.weighted(), (weights,)
    if dtype is None and rounded_to is None and not (by is not None and statistic.gives_several):
        options: Any = None if ddof is ... else {"ddof": ddof}
        if initial is not ...:
            options = {"initial": initial}
        result = bypass.attempt(
            statistic, a, axis, keepdims, vector, device, options, out, others, where, by
        )
        if result is not None:
            return result

    x = opened(a, statistic.argument)
    axes = arguments.reduced_axes(statistic.for_elements(x.dtype), axis, len(x.shape))
    inputs = with_keywords(
        Inputs(x.shape, (x,)), {statistic.argument: a}, axis, axes, where, by, weights
    )
    request = Request.of(statistic, inputs, axes, keepdims, (vector, device))
    if ddof is not ... or rounded_to is not None:
        request = request.with_options(ddof, rounded_to)
    if initial is None:  # NumPy then gives a sum no identity.
        if statistic.converts and by is None and not request.slice_items(inputs.shape):
            raise outcome.no_identity("add")
        initial = ...
    return run(request, inputs, out, dtype, arguments.given(initial, ...))


def run(
    request: Request, inputs: Inputs, out: Any = None, dtype: Any = None, initial: Any = ...
) -> Any:
    """Check the arguments that shape the result, and compute it. Several come as a tuple."""
    statistic = request.statistic
    output = None
    if out is not None:
        output = Output.of(out, request.result_shape(inputs.shape), inputs.is_lazy)
    if out is not None or initial is not ...:
        initial = _without_unit(statistic, inputs, out, initial)
    request = request.with_dtypes(dtype, output and output.operand.dtype)
    if initial is not ...:
        request = request.with_initial(initial)
    elif "windows" not in request.options:
        has_items = request.groups is not None or request.slice_items(inputs.shape) != 0
        outcome.require_elements(request.statistic, has_items, inputs.where is not None)
    results = execute(request, inputs, output)
    return tuple(results) if statistic.gives_several else results[0]


def _without_unit(statistic: Statistic, inputs: Inputs, out: Any, initial: Any) -> Any:
    """`initial` as a bare number, once it and `out` have been checked against the data's unit."""
    unit = unit_of(inputs.x)
    if initial is not ... and units.unit_of(initial) is not None:
        first = unpack(initial, "initial")
        unit = units.common(unit, first.unit, f"{statistic.argument} and initial")
        initial = on_host(first.elements)[()]
    if len(inputs.operands) == 1:
        units.check_out(out, (unit,) * statistic.unit_power)
    return initial


def execute(request: Request, inputs: Inputs, output: Output | None = None) -> list[Any]:
    """A result for each row of the statistic."""
    if inputs.is_lazy:
        from clreduce._chunks.dask.build import build  # It imports Dask, which is optional.

        return build(request, inputs)
    found = outcome_of(request, inputs, output)
    if output is None:
        return found.presented(request)
    masked.replace_mask(output.given, False if found.hidden is None else found.hidden)
    return [output.given]


def outcome_of(request: Request, inputs: Inputs, output: Output | None) -> outcome.Outcome:
    """For inputs that are not lazy. It has been reported, and has gone to any `output`."""
    if inputs.source():
        from clreduce._chunks import files  # Few programs need it.

        return files.outcome_of(request, inputs, output)
    found = _in_memory(request, inputs, output)
    found.report(request)
    return found


def _in_memory(request: Request, inputs: Inputs, output: Output | None) -> outcome.Outcome:
    block, uploaded_bytes = Block.of(inputs).in_one_place()
    hidden = None
    if request.options.get("windows") == () and block.masked:
        # In a running sum, a masked element stays masked. `out` may be the input, and so a copy.
        mask = False if inputs.x.mask is None else inputs.x.mask
        hidden = np.full(inputs.shape, mask).reshape(request.result_shape(inputs.shape))
    if inputs.windows:
        request, block = request.within(inputs.windows), block._replace(masked=False)
    destination: _Options | None = output and output.core_options()
    if isinstance(block.x, View) and block.x.buffer.library and not output and not block.masked:
        destination = {"make": partial(block.x.buffer.library.empty, block.x.buffer)}
    found = memory.outcome_of(request, block, after_upload(uploaded_bytes), destination)
    return found if hidden is None else found._replace(hidden=hidden)
