"""What a call that no plain state can serve knows after some blocks: the cells of their groups.

kernels/grouped/job.h explains a cell. Its limbs come carried, so 2^47 states can be added without
carrying again.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._call import dtypes
from clreduce._call.groups import checked_size
from clreduce._call.inputs import Block, Labels
from clreduce._call.outcome import Outcome, notes_on, require_elements
from clreduce._call.statistics import STATISTICS
from clreduce._chunks.positions import Place, in_whole
from clreduce._chunks.version import Versioned
from clreduce._containers import units
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from clreduce._call.request import Request
    from clreduce._core import _Limbs, _Observer
    from clreduce._devices.layout import Shape


class Form(NamedTuple):
    """Where a cell has its fields. Word 0 has flags, and those up to `counter` have extremes."""

    position: int  # or 0 if there is none; its extreme is the word before
    counter: int
    first_limb: int
    limbs: _Limbs


class Cells:
    """Of one reading of the data."""

    def __init__(self, form: Form, groups: NDArray[Any], words: NDArray[np.uint64]) -> None:
        self.form = form
        self.groups = groups  # those that have elements, rising
        self.words = words  # by group, kept axes and word

    @classmethod
    def of(
        cls, request: Request, block: Block, groups: Any, place: Place, observer: _Observer | None
    ) -> Cells:
        """The block's labels count among `groups`."""
        words, fields = _core.make_cells(*request.core_arguments(block, observer))
        form = Form(*fields)
        is_reached = words[..., form.counter] > 0
        if form.position:  # It counts back from the end of the rows.
            positions = words[..., form.position]
            own = request.slice_items(block.x.shape) - positions[is_reached].astype(np.intp)
            everywhere = in_whole(own, request.axes, block.x.shape, place)
            positions[is_reached] = request.slice_items(place[1]) - everywhere
        seen = is_reached.any(axis=tuple(range(1, is_reached.ndim)))
        return cls(form, groups[seen], words if seen.all() else words[seen])

    @classmethod
    def merged(cls, parts: list[Cells]) -> Cells:
        form, kept = parts[0].form, parts[0].words.shape[1:-1]
        parts = [part for part in parts if part.groups.size] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        limbs = []
        for same_sum in zip(*(part.form.limbs for part in parts), strict=True):
            first = min(first for first, _ in same_sum)
            limbs.append((first, max(map(sum, same_sum)) - first))
        groups = np.unique(np.concatenate([part.groups for part in parts]))
        length = form.first_limb + sum(count for _, count in limbs)
        words = np.zeros((groups.size, *kept, length), np.uint64)
        total = cls(form._replace(limbs=tuple(limbs)), groups, words)
        for part in parts:
            total._take(part)
        return total

    def _widened(self, limbs: _Limbs, length: int) -> NDArray[np.uint64]:
        """The words, with zeros where those `limbs` reach further."""
        if limbs == self.form.limbs:
            return self.words
        words = np.zeros((*self.words.shape[:-1], length), np.uint64)
        at = source = self.form.first_limb
        words[..., :at] = self.words[..., :at]
        for (first, room), (start, count) in zip(limbs, self.form.limbs, strict=True):
            words[..., at + start - first :][..., :count] = self.words[..., source:][..., :count]
            at, source = at + room, source + count
        return words

    def _take(self, part: Cells) -> None:
        is_whole = part.groups.size == self.groups.size
        rows: Any = ... if is_whole else np.searchsorted(self.groups, part.groups)
        own, other = self.words[rows], part._widened(self.form.limbs, self.words.shape[-1])
        heads = [own[..., 0] | other[..., 0]]
        if self.form.position:
            is_earlier = (other[..., 1] == own[..., 1]) & (other[..., 2] > own[..., 2])
            wins = (other[..., 1] > own[..., 1]) | is_earlier
            heads += [np.where(wins, other[..., at], own[..., at]) for at in (1, 2)]
        else:
            heads += [
                np.maximum(own[..., at], other[..., at]) for at in range(1, self.form.counter)
            ]
        own += other  # NumPy adds whole cells many times faster than a few words of each.
        for at, head in enumerate(heads):
            own[..., at] = head
        if not is_whole:
            self.words[rows] = own

    def finish(self, request: Request, rows: int) -> list[NDArray[Any]]:
        """For slices of so many rows. Groups without a cell get the results of an empty one."""
        *lengths, length = self.words.shape
        stand_ins = Block(tuple(np.empty(0, dtype) for dtype in request.operand_dtypes))
        call = request._replace(axes=(0,)).core_arguments(stand_ins, None)
        seen, unseen = (
            _core.finish_cells((words, self.form.limbs, rows), *call)
            for words in (
                np.require(self.words.reshape(-1, length), requirements=["C", "A", "W"]),
                np.zeros((1, length), np.uint64),
            )
        )
        results = []
        for values, nothing in zip(seen, unseen, strict=True):
            groups = 1 if request.groups is None else request.groups
            by_group = np.full((groups, *lengths[1:]), nothing[0])
            by_group[self.groups] = values.reshape(lengths)
            results.append(_in_result_shape(by_group, request))
        return results


def _in_result_shape(by_group: NDArray[Any], request: Request) -> NDArray[Any]:
    if request.groups is not None:
        return np.moveaxis(by_group, 0, request.group_axis)
    return np.expand_dims(by_group[0, ...], request.axes) if request.keepdims else by_group[0, ...]


def _readings(request: Request) -> dict[str, Request]:
    """The first has all real results, and then the count."""
    statistic, options = request.statistic, request.options
    readings = {"main": request._replace(statistic=statistic.of_rows(*statistic.rows, "count"))}
    if statistic.rows[0] == "count":
        readings["main"] = request
    if request.rounded_dtypes[0].kind == "c":
        readings["main"] = readings["main"]._replace(options=options | {"imaginary": False})
        first = statistic.of_rows(statistic.rows[0])
        readings["imaginary"] = request._replace(
            statistic=first, options=options | {"imaginary": True}
        )
    if request.masked and statistic.skips_nan:  # A slice of NaNs is empty, but not hidden.
        only_x = request.operand_dtypes[:1]
        readings["unmasked"] = request._replace(
            statistic=STATISTICS["count"], operand_dtypes=only_x, options={}
        )
    return readings


@dataclass(eq=False, repr=False)
class CellState(Versioned):
    cells: dict[str, Cells]  # of each reading
    has_items: bool  # whether the slices have any length, masked elements included
    masked: bool
    units: tuple[str | None, ...]  # of each operand

    @classmethod
    def of(
        cls, request: Request, block: Block, place: Place, observe: Callable[[], _Observer | None]
    ) -> CellState:
        groups = np.zeros(1, np.intp)
        if block.labels:
            groups, labels = _own_groups(_as_labels(block.labels, request, block.x.shape, place))
            block = block._replace(labels=labels)
        cells = {}
        for name, reading in _readings(request).items():
            own = block.x_alone() if name == "unmasked" else block
            cells[name] = Cells.of(reading, own, groups, place, observe())
        return cls(cells, request.slice_items(block.x.shape) > 0, block.masked, block.units)

    def merged(self, *others: CellState) -> CellState:
        states = self, *others
        cells = {name: Cells.merged([each.cells[name] for each in states]) for name in self.cells}
        common = functools.partial(units.common, owners="the blocks of this array")
        by_operand = zip(*(each.units for each in states), strict=True)
        unit_names = tuple(functools.reduce(common, names) for names in by_operand)
        has_items = any(each.has_items for each in states)
        return CellState(cells, has_items, any(each.masked for each in states), unit_names)

    def outcome(self, request: Request, whole: Shape) -> Outcome:
        if request.groups is None and not request.has_initial:
            require_elements(request.statistic, self.has_items)
        rows = request.statistic.rows
        items = request.slice_items(whole) if request.statistic.gives_position else 0
        found = {
            name: self.cells[name].finish(own, items) for name, own in _readings(request).items()
        }
        results, counts = found["main"][: len(rows)], found["main"][0 if rows[0] == "count" else -1]
        if "imaginary" in found:
            real, results[0] = results[0], np.empty_like(results[0], request.rounded_dtypes[0])
            results[0].real, results[0].imag = real, found["imaginary"][0]
        results = list(map(dtypes.cast, results, request.result_dtypes))
        hidden = np.asarray(found.get("unmasked", [counts])[0] == 0) if self.masked else None
        return Outcome(results, hidden, notes_on(counts, request.too_few, hidden))

    def __sizeof__(self) -> int:
        return sum(each.words.nbytes + each.groups.nbytes for each in self.cells.values())


def _as_labels(labels: Labels, request: Request, shape: Shape, place: Place) -> Labels:
    """Offsets count in the whole array, so a block takes labels in their place."""
    if not labels.are_offsets:
        return labels
    lengths = [shape[at] for at in request.axes]
    positions = in_whole(np.arange(math.prod(lengths)), request.axes, shape, place)
    values = np.searchsorted(on_host(labels.values), positions, "right") - 1
    values[values == labels.size] = -1
    return Labels(values.reshape(lengths), labels.size)


def _own_groups(labels: Labels) -> tuple[NDArray[Any], Labels]:
    """Groups that include a block's, and are no more than its labels; and its labels among them."""
    size, shape = checked_size(labels.values, labels.size, "by"), labels.values.shape
    if size <= math.prod(shape):
        return np.arange(size), labels
    groups, values = np.unique(on_host(labels.values), return_inverse=True)
    negatives = int(np.count_nonzero(groups < 0))
    own = Labels(np.asarray(values - negatives).reshape(shape), groups.size - negatives)
    return groups[negatives:].astype(np.intp), own
