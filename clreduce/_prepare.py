"""From a public function's arguments to a `Call`, without running it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _arguments, _core, _dtypes
from clreduce._call import Call
from clreduce._operands import broadcast

if TYPE_CHECKING:
    from clreduce._containers import Contents
    from clreduce._core import _Options
    from clreduce._reductions import Reduction


def prepare(
    reduction: Reduction,
    a: Contents,
    axis: Any,
    keepdims: Any,
    vector: Any,
    device: Any,
    where: Any = True,
) -> Call:
    """Check the arguments that say which elements to reduce, and where."""
    x, called = a.elements, reduction.called
    _dtypes.check_elements(reduction, x.dtype)
    reduction = _dtypes.form_for(reduction, x.dtype)
    axes = _arguments.reduced_axes(reduction, axis, len(x.shape))
    masks = a.masks()
    sources = [a.source] if a.source else []
    if where is not True:
        given = _arguments.where_contents(where, in_blocks=bool(sources))
        if given.source and given.source.shape == x.shape:
            sources.append(given.source)
        else:
            masks.append((broadcast(_arguments.selected(given), x.shape, "where"), True))
    options: _Options = {"masks": tuple(masks)} if masks else {}
    keepdims = _arguments.flag(keepdims, "keepdims")
    vector, device = _arguments.placement(vector, device)
    return Call(
        reduction, x, axes, keepdims, vector, device, options, a.masked, called, (*sources,)
    )


def choose_dtypes(call: Call, dtype: Any, out: np.dtype[Any] | None) -> list[np.dtype[Any]]:
    """Set the call's types. Return the core's result dtype, and those it is then cast to."""
    reduction, options = call.reduction, call.options
    element = options.get("convert", call.x.dtype)
    casts = []
    if dtype is not None:
        casts.append(_dtypes.supported(dtype, "dtype="))
        options.update(_dtypes.for_dtype(reduction, element, casts[0], call.called))
    if out is not None:
        casts.append(_dtypes.supported(out, "out"))
        _dtypes.check_out(reduction, out, call.called)
        if dtype is None:
            options.update(_dtypes.for_out(reduction, element, casts[0]))
    if reduction.gives_several:
        return []
    casts.insert(
        0, options["result"] if "result" in options else _core.result_dtype(reduction.name, element)
    )
    if len(casts) > 1:
        _dtypes.warn_if_discarding(*casts)
    return casts


def add_initial(call: Call, initial: Any, dtype: np.dtype[Any]) -> None:
    value = _arguments.initial_value(initial, dtype)
    if not (call.reduction.picks and call.reduction.skips_nan and np.isnan(value)):
        call.options["initial"] = value
