"""Reduces arrays in files block by block, and puts the results together."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import memory
from clreduce._call.inputs import Block
from clreduce._call.outcome import Outcome
from clreduce._chunks.plan import Batch, with_cut
from clreduce._chunks.state import State
from clreduce._chunks.walk import Part, Walk

if TYPE_CHECKING:
    from collections.abc import Iterator

    from clreduce._call.inputs import Inputs
    from clreduce._call.request import Request
    from clreduce._core import _Observer

# A state, together with the one that is being made of it, takes at most so much: in all, and for
# each output of the call. docs/streaming.md adds this up to the bound on memory.
STATE_BYTES, STATE_BYTES_PER_OUTPUT = 64 << 20, 32


class _Pass:
    """One reading of the blocks that have some outputs."""

    def __init__(self, part: Part, batches: list[Batch]) -> None:
        self.part, self.batches = part, batches
        self.state: State | None = None
        self.is_given_up = False


class Reduction:
    def __init__(self, request: Request, inputs: Inputs, target: Any) -> None:
        self._request, self._walk = request, Walk(request, inputs)
        self._shape = request.result_shape(inputs.shape)
        self._state_bytes = STATE_BYTES + STATE_BYTES_PER_OUTPUT * math.prod(self._shape)
        self._due = deque(self._walk.parts())
        self._found = Outcome([] if target is None else [target], None, 0)

    def run(self) -> Outcome:
        while self._due:  # The last pass may have been given up.
            self._walk.each(self._take, self._steps())
        self._walk.finish()
        return self._found

    def _steps(self) -> Iterator[tuple[tuple[_Pass, Batch], Batch, range | None]]:
        while self._due:
            part = self._due.popleft()
            current = _Pass(part, self._walk.batches(part))
            for batch in current.batches:
                if not current.is_given_up:
                    yield (current, batch), batch, part.groups

    def _take(self, note: tuple[_Pass, Batch], inputs: Inputs, observer: _Observer) -> None:
        current, batch = note
        if current.is_given_up:
            return
        request, block = self._request.for_cohort(current.part.groups), Block.of(inputs)
        if len(current.batches) == 1:  # It needs no partial state.
            outcome = memory.outcome_of(request, block, observer)
            self._put(current.part, batch.located(outcome, request))
            return
        state = current.state or State.empty(request.kept_shape(block.x.shape))
        current.state = None
        try:
            room = max(self._state_bytes - state.partial.nbytes, 1)
            state = state.added(request, block, observer, batch, room)
        except MemoryError:
            if not (halves := halves_of(current.part, request)):
                raise
            current.is_given_up = True
            self._due.extendleft(halves)
            return
        if batch is current.batches[-1]:
            self._put(current.part, state.outcome(request))
        else:
            current.state = state

    def _put(self, part: Part, own: Outcome) -> None:
        (results, hidden, notes), shape = self._found, self._shape
        if not results and np.shape(own.results[0]) == shape:
            self._found = own
            return
        groups = part.groups and slice(part.groups.start, part.groups.stop)
        place = (..., *self._request.per_axis(part.box, groups or slice(0), slice(None)))
        results = results or [np.empty(shape, dtype) for dtype in self._request.result_dtypes]
        for result, values in zip(results, own.results, strict=True):
            _core.copy(result[place], np.asarray(values), None)
        if own.hidden is not None:
            hidden = np.zeros(shape, bool) if hidden is None else hidden
            hidden[place] = own.hidden
        self._found = Outcome(results, hidden, notes | own.notes)


def halves_of(part: Part, request: Request) -> list[Part]:
    """By groups, or else along the first kept axis that allows. None are left of one output."""
    if part.groups and len(part.groups) > 1:
        middle = len(part.groups) // 2
        return [Part(part.box, part.groups[:middle]), Part(part.box, part.groups[middle:])]
    for axis, cut in enumerate(part.box):
        if axis not in request.axes and cut.stop - cut.start > 1:
            middle = (cut.start + cut.stop) // 2
            cuts = slice(cut.start, middle), slice(middle, cut.stop)
            return [Part(with_cut(part.box, axis, half), part.groups) for half in cuts]
    return []
