"""Runs a request on arrays in files block by block, and puts its results together."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import memory
from clreduce._call.inputs import Block
from clreduce._call.outcome import Outcome
from clreduce._chunks import search
from clreduce._chunks.file_scans import Scan
from clreduce._chunks.plan import Batch, with_cut
from clreduce._chunks.search import Counts, Search
from clreduce._chunks.state import State
from clreduce._chunks.walk import Part, Walk
from clreduce._containers.times import is_time

if TYPE_CHECKING:
    from collections.abc import Iterator

    from clreduce._call.inputs import Inputs
    from clreduce._call.output import Output
    from clreduce._call.request import Request
    from clreduce._core import _Observer

# A state, together with the one that is being made of it, takes at most so much: in all, and for
# each output of the call. docs/streaming.md adds this up to the bound on memory.
STATE_BYTES, STATE_BYTES_PER_OUTPUT = 64 << 20, 32

# For quantiles: the most that a block of whole slices takes, and the counts of a search.
GATHERED_BYTES, COUNTS_BYTES = 32 << 20, 64 << 20


def outcome_of(request: Request, inputs: Inputs, output: Output | None) -> Outcome:
    """It has been reported, and has gone to any `output`."""
    target = output.operand if output and _may_fill(output.operand, request, inputs) else None
    if "windows" in request.options:
        found = Scan(request, inputs, target).run()
    else:
        kind = _Selection if request.statistic.is_quantile else _Reduction
        found = kind(request, inputs, target).run()
        if found.hidden is not None and not request.masked and (inputs.where or inputs.labels):
            # netCDF4 has begun to mask, so the empty outputs before that have to be hidden too.
            found = kind(request._replace(masked=True), inputs, target).run()
    found.report(request)
    if output and target is None:
        _core.copy(output.operand, np.asarray(found.results[0]), None)
    return found


def _may_fill(target: Any, request: Request, inputs: Inputs) -> bool:
    """Whether outputs can go to `target` before all is read."""
    statistic = request.statistic
    may_raise = statistic.refuses_all_nan or (statistic.picks and request.groups is not None)
    may_raise = may_raise or (statistic.is_quantile and request.result_dtypes[0].kind in "iub")
    may_overflow = is_time(request.element)
    if may_raise or may_overflow or not isinstance(target, np.ndarray):
        return False
    arrays = [inputs.labels and inputs.labels.values]
    for each in inputs.arrays:
        if each.source and each.source.in_memory:
            return False
        arrays += [each.elements, each.mask]
    return not any(isinstance(x, np.ndarray) and np.may_share_memory(target, x) for x in arrays)


class _Pass:
    """One reading of the blocks that have some outputs."""

    def __init__(self, part: Part, batches: list[Batch]) -> None:
        self.part, self.batches = part, batches
        self.state: State | None = None
        self.is_given_up = False


class _Reduction:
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
            if not (halves := _halves(current.part, request)):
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


class _SearchPass:
    """The readings of the blocks that have some quantiles. Whole slices need no search."""

    def __init__(self, part: Part, batches: list[Batch], search: Search | None) -> None:
        self.part, self.batches, self.search = part, batches, search
        self.counts: Counts | None = None


class _Selection(_Reduction):
    def _steps(self) -> Iterator[tuple[Any, Batch, range | None]]:
        while self._due:
            if current := self._plan(self._due.popleft()):
                self._walk.passes = len(current.search.digits) if current.search else 1
                for batch in current.batches * self._walk.passes:
                    yield (current, batch), batch, current.part.groups

    def _plan(self, part: Part) -> _SearchPass | None:
        """Whichever reads less: whole slices of fewer columns, or a search. None if it is halved."""
        request, batches = self._request, self._walk.batches(part)
        whole = self._walk.as_one(part, batches)
        blocks = -(-math.prod(whole.shape) * request.element.itemsize // GATHERED_BYTES)
        if len(batches) == 1 or blocks <= 1:
            return _SearchPass(part, [whole], None)
        columns = math.prod(request.kept_shape(whole.shape))
        slices = columns * (1 if part.groups is None else len(part.groups))
        digits = search.digits(request, slices, COUNTS_BYTES // 2)
        rounds = -(-search.counts_bytes(request, slices, max(digits)) // COUNTS_BYTES)
        gathering, searching = (self._walk.readings(part, cuts) for cuts in (blocks, rounds))
        if blocks <= columns and gathering <= searching * len(digits):
            halves = [
                Part(each.box, part.groups) for each in _halves(Part(part.box, None), request)
            ]
        else:
            halves = _halves(part, request) if rounds > 1 else []
        self._due.extendleft(halves)
        return None if halves else _SearchPass(part, batches, Search(digits))

    def _take(self, note: tuple[Any, Batch], inputs: Inputs, observer: _Observer) -> None:
        current, batch = note
        request, block = self._request.for_cohort(current.part.groups), Block.of(inputs)
        if current.search is None:
            self._put(current.part, memory.outcome_of(request, block, observer))
            return
        current.counts = current.search.count(request, block, observer, current.counts)
        if batch is current.batches[-1]:
            current.search, current.counts = current.search.narrowed(request, current.counts), None
            if isinstance(current.search, Outcome):
                self._put(current.part, current.search)


def _halves(part: Part, request: Request) -> list[Part]:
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
