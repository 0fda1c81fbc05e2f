"""Sends common calls straight to the core, which turns down any that needs Python's checks.

This only finds the operands of arrays that have no mask, unit or labels.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from clreduce import _core
from clreduce._call import arguments, dtypes, outcome
from clreduce._call.groups import Groups, checked_size
from clreduce._call.inputs import OTHER_OPERANDS
from clreduce._containers.device import LIBRARIES, plain_operand
from clreduce._devices.observe import local
from clreduce._devices.views import View

if TYPE_CHECKING:
    from clreduce._call.statistics import Statistic
    from clreduce._core import _Options
    from clreduce._devices.views import Library


def attempt(
    statistic: Statistic,
    a: Any,
    axis: Any,
    keepdims: Any,
    vector: Any,
    device: Any,
    options: _Options | None,
    out: Any = None,
    others: tuple[Any, ...] = (),
    where: Any = True,
    by: Any = None,
) -> Any:
    """The result; or None, and then nothing has been done. All arguments are the user's own.

    `others` are the operands after `a`, with any weights last.
    """
    x, library = a, None
    is_alone = out is None and not others and where is True and by is None
    if type(a) is not ndarray or not is_alone:
        options = options or {}
        x, library = _first_operand(a, options, is_alone)
        if x is None or not (is_alone or _add_operands(x, options, out, others, where, by)):
            return None
    if device is not None:
        vector, device = arguments.placement(vector, device)
    answer = _core.try_compute(
        statistic.core_names, x, axis, keepdims, vector, device, local.observer, options
    )
    if answer is None:
        return None

    result, notes = answer
    if notes and "initial" not in (options or ()):
        operands: Any = [plain_operand(each) for each in (a, *others)]
        dtype = dtypes.common(*(each.dtype for each in operands))
        outcome.react(statistic.for_elements(dtype), notes, dtype, by is not None)
    if out is not None:
        return out
    if library:
        return (
            tuple(map(library.array, result)) if statistic.gives_several else library.array(result)
        )
    return result


def add_scan_labels(by: Any, options: _Options) -> bool:
    """False if they are not plain. A scan takes them on the host, and needs no number of groups."""
    labels = by._values if type(by) is Groups and not by._are_offsets else by
    if type(labels) is not ndarray or labels.ndim != 1 or labels.dtype.kind not in "iub":
        return False
    options["groups"] = labels, 0, False
    return True


def _first_operand(a: Any, options: Any, is_alone: bool) -> tuple[Any, Library | None]:
    """Or None. A CUDA array also has a library, which makes the result."""
    library = LIBRARIES.get(type(a))
    if library and is_alone:
        x, options["make"] = library.for_one_call(a) or (None, None)
        return x, library
    x = plain_operand(a)
    if library and isinstance(x, View):
        options["make"] = partial(library.empty, x.buffer)
    return x, library


def _add_operands(x: Any, options: Any, out: Any, others: Any, where: Any, by: Any) -> bool:
    """False if one is not plain. The core would refuse None in its place, but only later."""
    for at, other in enumerate(others):
        options[OTHER_OPERANDS[at]] = plain_operand(other)
    if where is not True:
        options["masks"] = ((plain_operand(where), True),)
    if out is not None:
        options["out"] = plain_operand(out, to_write=True)
    if by is not None:
        options["groups"] = _groups_beside(x, by, options)
    for value in options.values():  # noqa: SIM110, since a generator takes a tenth of a small call
        if value is None:
            return False
    return True


def _groups_beside(x: Any, by: Any, options: Any) -> tuple[Any, int, bool] | None:
    """Adds any list of their rows to the options."""
    if type(by) is Groups:
        if by._are_offsets or type(by._values) not in (ndarray, View):
            return None
        if type(x) is not View:
            return by._on_host(), by.size, False
        values, listed = by._beside(x) or (None, None)
        if listed:
            options["list"] = listed
        return values, by.size, False
    labels = plain_operand(by)
    if type(labels) is not type(x) or labels.dtype.kind not in "iub":  # type: ignore[union-attr]
        return None
    return labels, checked_size(labels, None, "by"), False  # type: ignore[arg-type]
