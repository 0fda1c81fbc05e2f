"""Running sums and windows of an array in a file, block by block."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call.inputs import Block
from clreduce._call.outcome import Outcome
from clreduce._chunks.plan import Batch, with_cut
from clreduce._chunks.state import State, totals_of
from clreduce._chunks.walk import Part, Walk
from clreduce._devices.operands import reshaped, sliced

if TYPE_CHECKING:
    from clreduce._call.inputs import Inputs
    from clreduce._call.request import Request
    from clreduce._call.windows import Windows
    from clreduce._containers.contents import Key
    from clreduce._core import _Observer


class Scan:
    """Each block starts from the totals before it, or is read with the rows that it reaches."""

    def __init__(self, request: Request, inputs: Inputs, windows: Windows, target: Any) -> None:
        self._request, self._shape, self._axis = request, inputs.shape, request.axes[0]
        self._windows = windows
        self._behind, self._ahead = windows.reach(inputs.shape[self._axis])
        # A block of a flattened array has to be neighbours in C order.
        least = [length if at in request.axes else 1 for at, length in enumerate(inputs.shape)]
        least[self._axis] = self._behind + 1 + self._ahead
        self._walk = Walk(request, inputs, tuple(least))
        shape = request.result_shape(inputs.shape)
        self._result = np.empty(shape, request.result_dtypes[0]) if target is None else target
        self._entries: Any = reshaped(self._result, inputs.shape)  # One axis can always be split.
        self._hidden: Any = None
        self._totals: State | None = None

    def run(self) -> Outcome:
        batches = [
            each for box in self._walk.boxes() for each in self._walk.batches(Part(box, None))
        ]
        if self._windows.carries:
            self._walk.each(self._sum, ((each, each, None) for each in batches))
        else:
            self._walk.each(self._move, ((each, self._widened(each), None) for each in batches))
        self._walk.finish()
        hidden = None if self._hidden is None else self._hidden.reshape(self._result.shape)
        return Outcome([self._result], hidden, 0)

    def _widened(self, batch: Batch) -> Batch:
        (key,), axis = batch.keys, self._axis
        start = max(key[axis].start - self._behind, 0)
        stop = min(key[axis].stop + self._ahead, self._shape[axis])
        return batch._replace(keys=[with_cut(key, axis, slice(start, stop))])

    def _move(self, batch: Batch, inputs: Inputs, observer: _Observer) -> None:
        (key,), axis = batch.keys, self._axis
        windows = self._windows.cut(self._widened(batch).keys[0][axis])
        block = Block.of(inputs._replace(windows=windows))
        entries, _ = self._request.within(windows).run(block, observer)
        first = min(key[axis].start, self._behind)
        own = (*[slice(None)] * axis, slice(first, first + batch.shape[axis]))
        _core.copy(self._entries[key], entries[own], None)
        if not windows.counts:
            self._keep_mask(block, own, key)

    def _sum(self, batch: Batch, inputs: Inputs, observer: _Observer) -> None:
        (key,), request, block = batch.keys, self._request, Block.of(inputs)
        before = self._totals if key[self._axis].start else None
        place = self._entries[key]
        options: Any = {"out": reshaped(place, request.result_shape(batch.shape))}
        request.run(block, observer, options | ({"carry": before.partial} if before else {}))
        if key[self._axis].stop < self._shape[self._axis]:
            self._totals = totals_of(request, block, before)
        self._keep_mask(block, (), key)

    def _keep_mask(self, block: Block, own: Key, key: Key) -> None:
        """In a running sum, a masked element stays masked. `own` is the block's part at `key`."""
        if block.masked and self._hidden is None:
            self._hidden = np.zeros(self._shape, bool)
        for mask, _ in block.masks:
            self._hidden[key] = sliced(mask, own)
