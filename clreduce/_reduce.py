"""The way from a public function's arguments to the core, and back to its result."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from clreduce import _arguments, _core, _dask, _dtypes, _masked, _notes, _output
from clreduce._call import Call
from clreduce._device_array import DeviceArray
from clreduce._host_data import is_masked
from clreduce._observe import local
from clreduce._operands import as_operand, broadcast, dtype_of, in_one_place, mask_of, shape_of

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
) -> Any:
    """Run the core's reduction `name` of one array. An ellipsis is an argument not given."""
    # Common calls go straight to the core: NumPy's own take a microsecond, and a GPU's twenty.
    x: Any
    if type(a) is ndarray:
        x, shape = a, a.shape
    elif type(a) is DeviceArray:
        x, shape = a._view, a._view[2]
    else:
        x, shape = None, (0,)
    if (
        dtype is None
        and where is True
        and initial is ...
        and (keepdims is False or keepdims is True)
        and (ddof is ... or (type(ddof) is int and ddof == 0))
        and (axis is None or (type(axis) is int and -len(shape) <= axis < len(shape)))
        and 0 not in shape
        and (out is None or (not keepdims and _takes_result_as_it_is(out, name, x, axis)))
    ):
        if device is not None or not (vector is None or vector is True):
            vector, device = _arguments.placement(vector, device)
        axes = None if axis is None else (axis % len(shape),)
        options: _Options | None = None if out is None else {"out": out._view}
        result, notes = _core.reduce(
            name, x, axes, keepdims, vector, device, local.observer, options
        )
        if out is not None and result is not out._view:
            _core.copy(out._view, result, None)
        if notes:
            _notes.report(name, notes)
        return result if out is None else out

    if initial is None:
        initial = ...
    if _dask.is_dask(a):
        given = {"keepdims": keepdims, "vector": vector, "device": device, "out": out}
        given |= {"where": where, "dtype": dtype}
        given |= {} if initial is ... else {"initial": initial}
        given |= {} if ddof is ... else {"ddof": ddof}
        return _dask.reduce("vector_norm" if "norm" in name else name, a, axis, **given)
    call = prepare(name, a, axis, keepdims, vector, device, where)
    if ddof is not ...:
        call.options["ddof"] = _arguments.exact_ddof(ddof)
    if initial is ...:
        _notes.require_elements(call.name, _slice_items(call), where is not True)
    return complete(call, is_masked(a), out, dtype, initial)


def _takes_result_as_it_is(out: Any, name: str, x: Any, axis: int | None) -> bool:
    """Whether `out` is device memory apart from the view `x`, of the result's shape and dtype."""
    if type(out) is not DeviceArray or type(x) is not tuple or name.startswith("nanarg"):
        return False
    buffer, _, shape, _, dtype = out._view
    kept = () if axis is None else x[2][:axis] + x[2][axis:][1:]
    return buffer is not x[0] and shape == kept and dtype == _core.result_dtype(name, x[4])


def prepare(
    name: str, a: Any, axis: Any, keepdims: Any, vector: Any, device: Any, where: Any = True
) -> Call:
    """Check the arguments that say which elements to reduce, and where. The caller holds `a`."""
    x = as_operand(a)
    shape, element = shape_of(x), dtype_of(x)
    _core.result_dtype(name, element)
    if element.kind not in "fc":
        name = name.removeprefix("nan")  # As in NumPy, down to the warnings.
    axes = _arguments.reduced_axes(name, axis, len(shape))
    masks = [] if (mask := mask_of(a)) is None else [(mask, False)]
    if where is not True:
        masks.append((broadcast(_arguments.where_mask(where), shape, "where"), True))
    options: _Options = {"masks": tuple(masks)} if masks else {}
    keepdims = _arguments.flag(keepdims, "keepdims")
    return Call(name, x, axes, keepdims, *_arguments.placement(vector, device), options)


def complete(
    call: Call, masked: bool, out: Any = None, dtype: Any = None, initial: Any = ...
) -> Any:
    """Check the arguments that shape the result, run `call`, and react to the core's notes."""
    target = None if out is None else _output.checked(out, call.result_shape())
    casts = choose_dtypes(call, dtype, None if target is None else dtype_of(target))
    if initial is not ...:
        add_initial(call, initial, casts[0])
    if "masks" in call.options or "y" in call.options:
        call = call.with_inputs(in_one_place(call.inputs()))
    hidden = _masked.empty_slices(call, call.preliminary_observer()) if masked else None

    if target is None:
        result, notes = call.run(local.observer)
        _report(call, notes, hidden)
        if len(casts) > 1:
            result = _dtypes.cast(result, casts[-1])
        return result if hidden is None else _with_mask(result, hidden)

    # The error of nanargmin and nanargmax has to come before `out` is touched.
    check = partial(_report, call, hidden=hidden) if call.name.startswith("nanarg") else None
    notes = _output.write(call, out, target, casts, check)
    if is_masked(out):
        _masked.replace_mask(out, False if hidden is None else hidden)
    _report(call, notes, hidden)
    return out


def _slice_items(call: Call) -> int:
    shape = shape_of(call.x)
    return math.prod([shape[axis] for axis in call.axes])


def choose_dtypes(call: Call, dtype: Any, out: np.dtype[Any] | None) -> list[np.dtype[Any]]:
    """Set the call's types. Return the core's result dtype, and those it is then cast to."""
    name, options = call.name, call.options
    element = options.get("convert", dtype_of(call.x))
    casts = []
    if dtype is not None:
        casts.append(_dtypes.supported(dtype, "dtype="))
        options.update(_dtypes.for_dtype(name, element, casts[0]))
    if out is not None:
        casts.append(_dtypes.supported(out, "out"))
        _dtypes.check_out(name, out)
        if dtype is None:
            options.update(_dtypes.for_out(name, element, casts[0]))
    if name.endswith("describe"):
        return []
    casts.insert(0, options["result"] if "result" in options else _core.result_dtype(name, element))
    _dtypes.warn_if_discarding(*casts)
    return casts


def add_initial(call: Call, initial: Any, dtype: np.dtype[Any]) -> None:
    value = _arguments.initial_value(initial, dtype)
    if not (call.name in ("nanmin", "nanmax") and np.isnan(value)):
        call.options["initial"] = value


def _report(call: Call, notes: int, hidden: Any) -> None:
    if "initial" in call.options:
        return
    if hidden is not None:
        notes = _masked.visible_notes(call, notes, hidden)
    elif 0 in shape_of(call.x) and "masks" not in call.options and not call.name.startswith("nan"):
        # NumPy goes by the length of a slice, even if there is none.
        items = _slice_items(call)
        notes |= 0 if items else _core.EMPTY
        notes |= _core.NO_DOF if items <= call.options.get("ddof", -1) else 0
    if notes:
        _notes.report(call.name, notes)


def _with_mask(result: Any, hidden: Any) -> Any:
    if not isinstance(result, tuple):
        return _masked.wrap(result, hidden)
    count, *statistics = result
    return count, *(_masked.wrap(statistic, hidden.copy()) for statistic in statistics)
