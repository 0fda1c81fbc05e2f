"""What a reduction knows after some blocks. States merge exactly, in any order.

A state is never modified, and holds nothing of a device's. csrc/state/partial.h has its inside.
"""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import dtypes
from clreduce._call.inputs import Block
from clreduce._call.outcome import Outcome, notes_on, require_elements
from clreduce._chunks import readings
from clreduce._chunks.version import Versioned
from clreduce._containers import units
from clreduce._devices.views import View

if TYPE_CHECKING:
    from clreduce._call.request import Request
    from clreduce._chunks.plan import Batch
    from clreduce._core import _Observer
    from clreduce._devices.layout import Shape


@dataclass(eq=False, repr=False)  # Each generated method adds to the time of the import.
class State(Versioned):
    partial: _core.Partial
    kept: Shape  # the lengths of the axes that are not reduced
    has_items: bool = False  # whether the slices have any length, masked elements included
    masked: bool = False  # whether the results are masked arrays
    units: tuple[str | None, ...] = ()  # of each operand, if any block has named one

    @classmethod
    def empty(cls, kept: Shape) -> State:
        return cls(_core.Partial(math.prod(kept)), kept)

    def added(
        self,
        request: Request,
        block: Block,
        observer: _Observer | None,
        batch: Batch | None = None,
        most_bytes: int = 0,
    ) -> State:
        """With the elements of a block that lies in one place.

        The arg functions need its `batch`. Needing more than `most_bytes` of new memory, if that is
        given, is a MemoryError.
        """
        has_items = request.slice_items(block.x.shape) > 0
        both_units = _common_units(self.units, block.units)
        partial = readings.added(self.partial, request, block, observer, batch, most_bytes)
        masked = self.masked or block.masked
        return State(partial, self.kept, self.has_items or has_items, masked, both_units)

    def merged(self, *others: State) -> State:
        states = self, *others
        return State(
            self.partial.merged(*[each.partial for each in others]),
            self.kept,
            any(each.has_items for each in states),
            any(each.masked for each in states),
            functools.reduce(_common_units, [each.units for each in states]),
        )

    def outcome(self, request: Request) -> Outcome:
        """Of the request that the blocks were added for."""
        return self.outcome_of_fields(request, readings.merger_of(request))

    def outcome_of_fields(self, request: Request, formulas: Request) -> Outcome:
        """With the `formulas` of a request whose fields the state has."""
        if request.groups is None and not request.has_initial:
            require_elements(request.statistic, self.has_items)
        groups = 1 if request.groups is None else request.groups
        (*flat, hidden), least_count, _ = self.partial.finish(
            (groups, self.masked), *without_data(formulas)
        )
        if request.statistic.gives_position and request.groups is None:
            np.maximum(flat[0], 0, out=flat[0])  # Only an empty group has the position -1.
        results = [
            self._in_shape(dtypes.cast(values, dtype), request)
            for values, dtype in zip(flat, request.result_dtypes, strict=True)
        ]
        hidden = None if hidden is None else self._in_shape(hidden, request)
        return Outcome(results, hidden, notes_on(least_count, request.too_few, None))

    def _in_shape(self, flat: Any, request: Request) -> Any:
        if request.groups is not None:
            return np.moveaxis(flat.reshape(request.groups, *self.kept), 0, request.group_axis)
        values = flat.reshape(self.kept)
        return np.expand_dims(values, request.axes) if request.keepdims else values

    def __sizeof__(self) -> int:
        """Lets Dask's scheduler, and sys.getsizeof(), see the memory behind a state."""
        return self.partial.nbytes


def totals_of(request: Request, block: Block, before: State | None = None) -> State:
    """What a running sum carries on with, after a block. It is reduced where it lies."""
    device = None if isinstance(block.x, View) else "host"
    exact = request.for_statistic(request.statistic.of_rows("mean"))._replace(
        vector=None, device=device
    )
    return (before or State.empty(request.kept_shape(block.x.shape))).added(exact, block, None)


def without_data(request: Request) -> tuple[Any, ...]:
    """The core's arguments, where they only tell it the statistics and the dtypes."""
    stand_ins = Block(tuple([np.empty(0, dtype) for dtype in request.operand_dtypes]))
    return request._replace(axes=(0,)).core_arguments(stand_ins, None)


def _common_units(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[str | None, ...]:
    if first == second or not first:
        return second
    pairs = itertools.zip_longest(first, second)
    return tuple(units.common(*pair, "the blocks of this array") for pair in pairs)
