"""The way from a public function's arguments to the core, and back to its result."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from clreduce import _arguments, _core, _dtypes, _notes, _output
from clreduce._complete import complete, without_unit
from clreduce._containers import pairing, unpack
from clreduce._containers.device import LIBRARIES
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._observe import local
from clreduce._prepare import prepare
from clreduce._reductions import REDUCTIONS
from clreduce._views import View, ViewOwner, allocate

if TYPE_CHECKING:
    from clreduce._core import _Options
    from clreduce._reductions import Reduction

# Those whose partial states, for Dask, are the cells of a grouped reduction.
_LAZY_BY_CELLS = frozenset({"describe", "nandescribe", "norm1", "norm2", "norminf"})

_EXACT_IN_A_FLOAT = 1 << 53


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
) -> Any:
    """Run the core's reduction `name` of one array. An ellipsis is an argument not given."""
    if by is not None or weights is not None or (name in _LAZY_BY_CELLS and is_dask(a)):
        from clreduce._grouped import reduce as grouped  # It would slow the import of clreduce.

        placement = vector, device
        return grouped.reduce(
            name, a, axis, keepdims, placement, out, where, dtype, initial, ddof, by, weights
        )
    # Common calls go straight to the core: NumPy's own take a microsecond, and a GPU's twenty.
    x: Any = None
    options: _Options | None = None
    library = None
    if type(a) is ndarray:
        x = a
    elif isinstance(a, ViewOwner):
        x = a._view
    elif (library := LIBRARIES.get(type(a))) and out is None and not REDUCTIONS[name].gives_several:
        lent = 0 not in a.shape and library.for_one_call(a)
        if lent:
            x, options = lent[0], {"make": lent[1]}
    if out is not None:
        takes_it = keepdims is False and _takes_result_as_it_is(out, name, x, axis)
        if not takes_it:
            x = None
        elif REDUCTIONS[name].refuses_all_nan:  # which must leave `out` as it was
            options = {"out": allocate(out._view.buffer, out.shape, out.dtype, temporary=True)}
        else:
            options = {"out": out._view}
    if x is not None and dtype is None:
        if device is not None or not (vector is None or vector is True):
            vector, device = _arguments.placement(vector, device)
        try:
            if where is not True or initial is not ... or ddof is not ...:
                x, options = _with_options(REDUCTIONS[name], x, options, where, initial, ddof)
            answer = x is not None and _core.try_reduce(
                name, x, axis, keepdims, vector, device, local.observer, options
            )
        except TypeError:
            _dtypes.check_elements(REDUCTIONS[name], unpack(a, "a").elements.dtype)
            raise
        if answer:
            result, notes = answer
            if notes and initial is ...:
                _notes.report(REDUCTIONS[name], notes)
            if out is not None and result is not out._view:
                _core.copy(out._view, View(*result), None)
            if library:
                return library.array(result)
            return result if out is None else out

    reduction = REDUCTIONS[name]
    keepdims, where = _arguments.given(keepdims, False), _arguments.given(where, True)
    if where is not True:
        pairing.check(Placed(reduction.argument, a), Placed("where", where))
    needs_elements = initial is None and reduction.converts  # NumPy then gives a sum no identity.
    initial = ... if initial is None else _arguments.given(initial, ...)
    contents = None if is_dask(a) else unpack(a, reduction.argument, in_blocks=True)
    if needs_elements:
        shape = a.shape if contents is None else contents.elements.shape
        if 0 in [shape[at] for at in _arguments.reduced_axes(reduction, axis, len(shape))]:
            raise _notes.no_identity("add")
    if initial is not ... or out is not None:
        initial = without_unit(reduction, a, contents, out, initial)
    if contents is None:
        from clreduce._partial.dask_graph import build  # It imports Dask, which is optional.

        return build(reduction, a, axis, keepdims, vector, device, out, where, dtype, initial, ddof)
    call = prepare(reduction, contents, axis, keepdims, vector, device, where)
    if ddof is not ...:
        call.options["ddof"] = _arguments.exact_ddof(ddof)
    if initial is ...:
        _notes.require_elements(call.reduction, call.slice_items(), where is not True)
    return complete(call, out, dtype, initial)


def _with_options(
    reduction: Reduction, x: Any, options: _Options | None, where: Any, initial: Any, ddof: Any
) -> tuple[Any, _Options | None]:
    """`x` and its options with these arguments, or None for `x` if they need preparing."""
    if ddof is not ... and (type(ddof) is not int or abs(ddof) > _EXACT_IN_A_FLOAT):
        return None, None
    if where is True and initial is ... and ddof == 0:
        return x, options
    if type(x) not in (ndarray, View) or _dtypes.form_for(reduction, x.dtype) is not reduction:
        return None, None
    options = options or {}
    if ddof is not ...:
        options["ddof"] = ddof
    if where is not True:
        mask = where._view if isinstance(where, ViewOwner) else where
        fits = type(mask) is type(x) and mask.dtype == bool and mask.shape == x.shape
        if not fits or (reduction.ufunc and initial is ...):
            return None, None
        if isinstance(out := options.get("out"), View) and out.buffer is mask.buffer:
            return None, None
        options["masks"] = ((mask, True),)
    if initial is not ...:
        if type(initial) not in (float, int, bool) or initial != initial:
            return None, None
        dtype = _core.result_dtype(reduction.name, x.dtype)
        options["initial"] = _arguments.initial_value(initial, dtype)
    return x, options


def _takes_result_as_it_is(out: Any, name: str, x: Any, axis: Any) -> bool:
    """Whether `out` is device memory apart from the view `x`, of the result's shape and dtype."""
    if not isinstance(out, ViewOwner) or type(x) is not View:
        return False
    view, ndim = out._view, len(x.shape)
    if axis is None or type(axis) is int:
        kept = () if axis is None else x.shape[:axis] + x.shape[axis:][1:]
    elif type(axis) is tuple and all(type(each) is int for each in axis):
        kept = tuple(n for at, n in enumerate(x.shape) if at not in axis and at - ndim not in axis)
    else:
        return False
    return (
        view.buffer is not x.buffer
        and view.shape == kept
        and not (REDUCTIONS[name].refuses_all_nan and math.prod(kept) > _output.PIECE_ITEMS)
        and view.dtype == _core.result_dtype(name, x.dtype)
    )
