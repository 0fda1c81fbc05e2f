"""Runs a request on arrays in files block by block, and puts its results together."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import memory
from clreduce._call.outcome import Outcome
from clreduce._chunks.partial import state_of
from clreduce._chunks.walk import Walk
from clreduce._containers.times import is_time

if TYPE_CHECKING:
    from clreduce._call.inputs import Block, Inputs
    from clreduce._call.output import Output
    from clreduce._call.request import Request
    from clreduce._containers.contents import Key
    from clreduce._core import _Observer


def outcome_of(request: Request, inputs: Inputs, output: Output | None) -> Outcome:
    """It has been reported, and has gone to any `output`."""
    in_place = output is not None and _may_fill(output.operand, request, inputs)
    shape = request.result_shape(inputs.shape)
    results: list[Any] = [output.operand] if output and in_place else []
    results = results or [np.empty(shape, dtype) for dtype in request.result_dtypes]
    hidden, notes = None, 0
    for key, part in _outcomes_of_bundles(request, inputs):
        place = (*request.per_axis(key, slice(None), slice(None)), ...)
        for result, values in zip(results, part.results, strict=True):
            _core.copy(result[place], np.asarray(values), None)
        if part.hidden is not None:
            if not request.masked and (inputs.where or inputs.labels):
                # netCDF4 has begun to mask, so the empty outputs so far have to be hidden too.
                return outcome_of(request._replace(masked=True), inputs, output)
            hidden = np.zeros(shape, bool) if hidden is None else hidden
            hidden[place] = part.hidden
        notes |= part.notes

    found = Outcome(results, hidden, notes)
    found.report(request)
    if output and not in_place:
        _core.copy(output.operand, results[0], None)
    return found


def _may_fill(target: Any, request: Request, inputs: Inputs) -> bool:
    """Whether outputs can go to `target` before all is read."""
    statistic = request.statistic
    may_raise = statistic.refuses_all_nan or (statistic.picks and request.groups is not None)
    may_overflow = is_time(request.element)
    if may_raise or may_overflow or not isinstance(target, np.ndarray):
        return False
    arrays = [inputs.labels and inputs.labels.values]
    for each in inputs.arrays:
        if each.source and each.source.in_memory:
            return False
        arrays += [each.elements, each.mask]
    return not any(isinstance(x, np.ndarray) and np.may_share_memory(target, x) for x in arrays)


def _outcomes_of_bundles(request: Request, inputs: Inputs) -> Iterator[tuple[Key, Outcome]]:
    """For each bundle of blocks that have the same outputs: its first block, and its outcome."""

    def at_once(key: Key, block: Block, observer: _Observer) -> tuple[Key, Outcome]:
        return key, memory.outcome_of(request, block, observer)

    def as_state(key: Key, block: Block, observer: _Observer) -> Any:
        place = tuple(cut.start for cut in key), inputs.shape
        return state_of(request, block, place, lambda: observer)

    walk = Walk(request, inputs)
    bundles = list(walk.bundles())
    if len(bundles[0]) == 1:  # Whole slices need no partial state.
        yield from walk.map(at_once, [key for (key,) in bundles])
    else:
        for keys in bundles:
            state = functools.reduce(lambda a, b: a.merged(b), walk.map(as_state, keys))
            yield keys[0], state.outcome(request, inputs.shape)
    walk.finish()
