"""Quantiles of arrays in files: from blocks of whole slices, or by searches."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from clreduce._call import memory
from clreduce._call.inputs import Block
from clreduce._call.outcome import Outcome
from clreduce._chunks import search
from clreduce._chunks.file_reductions import Reduction, halves_of
from clreduce._chunks.plan import Batch
from clreduce._chunks.search import Counts, Search
from clreduce._chunks.walk import Part

if TYPE_CHECKING:
    from collections.abc import Iterator

    from clreduce._call.inputs import Inputs
    from clreduce._core import _Observer

# The most that a block of whole slices takes, and the counts of a search.
GATHERED_BYTES, COUNTS_BYTES = 32 << 20, 64 << 20


class _SearchPass:
    """The readings of the blocks that have some quantiles. Whole slices need no search."""

    def __init__(self, part: Part, batches: list[Batch], search: Search | None) -> None:
        self.part, self.batches, self.search = part, batches, search
        self.counts: Counts | None = None


class Selection(Reduction):
    def _steps(self) -> Iterator[tuple[Any, Batch, range | None]]:
        while self._due:
            if current := self._plan(self._due.popleft()):
                self._walk.passes = len(current.search.digits) if current.search else 1
                for batch in current.batches * self._walk.passes:
                    yield (current, batch), batch, current.part.groups

    def _plan(self, part: Part) -> _SearchPass | None:
        """Whichever reads less: whole slices of fewer columns, or a search. None if halved."""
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
                Part(each.box, part.groups) for each in halves_of(Part(part.box, None), request)
            ]
        else:
            halves = halves_of(part, request) if rounds > 1 else []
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
