"""Quantiles of arrays in files: from whole slices, from the rows of some groups, or by searches."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._call import memory
from clreduce._call.inputs import Block, Labels
from clreduce._call.outcome import Outcome
from clreduce._chunks import search
from clreduce._chunks.file_reductions import Reduction, halves_of
from clreduce._chunks.plan import Batch
from clreduce._chunks.search import Counts, Search
from clreduce._chunks.walk import Part
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

    from clreduce._call.inputs import Inputs
    from clreduce._call.request import Request
    from clreduce._core import _Observer

# The most that a block of whole slices takes, and the counts of a search.
GATHERED_BYTES, COUNTS_BYTES = 32 << 20, 64 << 20

# A search whose counts leave room for so many bits a reading is as good as sifting.
_ENOUGH_BITS = 8


class _Pass:
    """A way to the quantiles of a part. This one has them whole in its one block."""

    readings = 1

    def __init__(self, request: Request, part: Part, batches: list[Batch]) -> None:
        self.request, self.part, self.batches = request.for_cohort(part.groups), part, batches
        self.is_given_up = False

    def take(self, block: Block, is_last: bool, observer: _Observer) -> Outcome | None:
        """Each block of each reading in turn. The very last gives the outcome."""
        return memory.outcome_of(self.request, block, observer)


class _Searching(_Pass):
    def __init__(
        self, request: Request, part: Part, batches: list[Batch], digits: list[int]
    ) -> None:
        super().__init__(request, part, batches)
        self.readings, self._search = len(digits), Search(digits)
        self._counts: Counts | None = None

    def take(self, block: Block, is_last: bool, observer: _Observer) -> Outcome | None:
        self._counts = self._search.count(self.request, block, observer, self._counts)
        if not is_last:
            return None
        found = self._search.narrowed(self.request, self._counts)
        if isinstance(found, Outcome):
            return found
        self._search, self._counts = found, None
        return None


class _Sifting(_Pass):
    """Keeps the rows that have the part's groups. It gives up if they are too many."""

    def __init__(self, request: Request, part: Part, batches: list[Batch]) -> None:
        super().__init__(request, part, batches)
        self._kept: list[tuple[NDArray[Any], ...]] = []  # labels, elements and their mask
        self._bytes, self._masked = 0, False

    def take(self, block: Block, is_last: bool, observer: _Observer) -> Outcome | None:
        request, lead = self.request, self.request.group_axis
        assert block.labels
        labels, size = on_host(block.labels.values), block.labels.size
        is_ours = (labels >= 0) & (labels < size)

        def sifted(array: Any) -> NDArray[Any]:
            rows = np.moveaxis(array, request.axes, range(lead, lead + labels.ndim))
            return np.asarray(rows[(*[slice(None)] * lead, is_ours)])

        elements = sifted(block.x)
        keeps = np.ones(elements.shape, bool)
        for mask, value in block.masks:
            keeps &= sifted(mask) == value
        self._kept.append((labels[is_ours].astype(np.min_scalar_type(size)), elements, keeps))
        self._bytes += elements.nbytes
        self._masked |= block.masked
        self.is_given_up = self._bytes > GATHERED_BYTES
        if self.is_given_up:
            self._kept.clear()
        if self.is_given_up or not is_last:
            return None

        labels, elements, keeps = map(
            np.concatenate, zip(*self._kept, strict=True), (0, lead, lead)
        )
        self._kept.clear()
        masks = () if keeps.all() else ((keeps, True),)
        whole = Block((elements,), masks, Labels(labels, size), self._masked)
        return memory.outcome_of(request._replace(axes=(lead,)), whole, observer)


class Selection(Reduction):
    def _steps(self) -> Iterator[tuple[Any, Batch, range | None]]:
        while self._due:
            if not (current := self._plan(self._due.popleft())):
                continue
            self._walk.passes = current.readings
            for batch in current.batches * current.readings:
                if not current.is_given_up:
                    yield (current, batch), batch, current.part.groups

    def _plan(self, part: Part) -> _Pass | None:
        """The way that reads least. None if that is to halve the part, whose halves become due."""
        request, batches = self._request, self._walk.batches(part)
        whole = self._walk.as_one(part, batches)
        blocks = math.prod(whole.shape) * request.element.itemsize / GATHERED_BYTES
        if len(batches) == 1 or blocks <= 1:
            return _Pass(request, part, [whole])

        columns = math.prod(request.kept_shape(whole.shape))
        groups = 1 if part.groups is None else len(part.groups)
        digits = search.digits(request, columns * groups, COUNTS_BYTES // 2)
        rounds = math.ceil(
            search.counts_bytes(request, columns * groups, max(digits)) / COUNTS_BYTES
        )
        searching = self._walk.readings(part, rounds) * len(digits)
        gathering = self._walk.readings(part, math.ceil(blocks)) if blocks <= columns else math.inf
        sifting = math.inf
        if groups > 1 and max(digits) < _ENOUGH_BITS and self._walk.has_plain_labels:
            sifting = 1.25 * blocks * groups / (request.groups or 1)  # if they are about even

        halves = []
        if gathering <= min(searching, max(sifting, 1)):
            halves = [
                Part(each.box, part.groups) for each in halves_of(Part(part.box, None), request)
            ]
        elif sifting <= 1:
            return _Sifting(request, part, batches)
        elif rounds > 1 or sifting < searching:
            halves = halves_of(part, request)
        self._due.extendleft(halves)
        return None if halves else _Searching(request, part, batches, digits)

    def _take(self, note: tuple[Any, Batch], inputs: Inputs, observer: _Observer) -> None:
        current, batch = note
        if current.is_given_up:
            return
        if found := current.take(Block.of(inputs), batch is current.batches[-1], observer):
            self._put(current.part, found)
        if current.is_given_up:
            self._due.extendleft(halves_of(current.part, self._request))
