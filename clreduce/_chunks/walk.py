"""Cuts a source into blocks of whole chunks, and reads them. It knows no statistic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from clreduce._call.inputs import Inputs
from clreduce._call.stored_labels import StoredLabels
from clreduce._chunks import plan
from clreduce._chunks.plan import Batch
from clreduce._chunks.read_ahead import overlap
from clreduce._containers import Contents
from clreduce._containers.joining import joined
from clreduce._devices import observe
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from clreduce._call.request import Request
    from clreduce._containers.contents import Key, Source
    from clreduce._core import _Observer
    from clreduce._devices.layout import Shape

_Note = TypeVar("_Note")

# Small enough for the allocator to reuse one block's memory for the next, and for a large cache.
BLOCK_BYTES = 1 << 24

# A partial state costs time for each output, so a block with many of them may be larger. With
# groups it is not, since their rows may have to be joined.
_MANY_OUTPUTS, _LARGER = 1 << 10, 2

# Where the chunks allow: a result is put together from parts of at most so many columns.
_MOST_COLUMNS = 1 << 18

# Data without chunks is read in runs no shorter than this share of a block.
_RUNS = 1 << 8

# Reading fewer of its elements at a time takes about as long.
_SHORTEST_RUN = 1 << 10

# Groups are taken in cohorts if those read at most so many times the data, and in runs of about
# this share of a block or more. The plan for them counts chunks in at most so many units.
_MOST_REREADING, _COHORT_RUNS, _MOST_UNITS = 1.25, 16, 1 << 14

# With so many rows of a block to each group, a state of all groups costs less than a plan.
_MANY_MEMBERS = 64

# A row with a label may take some words besides: for that, and for its position.
_LABELLED_ROW_BYTES = 8


def _grown(block: Shape, shape: Shape, axes: Shape, most_items: int) -> Shape:
    """The largest multiple of `block` along `axes`, the last ones first, within `most_items`."""
    lengths = list(block)
    for axis in reversed(axes):
        times = max(most_items // math.prod(lengths), 1)
        lengths[axis] = min(lengths[axis] * times, shape[axis])
    return tuple(lengths)


def _chunk_of(source: Source, room: int) -> Shape:
    shape, every_axis = source.shape, tuple(range(len(source.shape)))
    chunk = source.chunk or _grown((1,) * len(shape), shape, every_axis, room // _RUNS)
    return tuple(map(min, chunk, shape))


def _block_of(least: Shape, shape: Shape, request: Request, room: int) -> Shape:
    """A multiple of the `least` block, which grows along the reduced axes first."""
    axes, kept = request.axes, request.kept_shape(tuple(range(len(shape))))
    is_larger = request.groups is None and math.prod(request.kept_shape(least)) >= _MANY_OUTPUTS
    most_items = room * _LARGER if is_larger else room
    if request.groups is not None:
        most_rows = BLOCK_BYTES // _LABELLED_ROW_BYTES
        most_items = min(most_items, most_rows * math.prod(request.kept_shape(least)))
    block = _grown(least, shape, axes, most_items)
    slice_items = math.prod(block[axis] for axis in axes)
    return _grown(block, shape, kept, min(room, _MOST_COLUMNS * slice_items))


def _edges(length: int, step: int) -> list[int]:
    return [*range(0, length, step), length]


def _reader(array: Contents, shape: Shape, in_place: bool = False) -> Callable[[Key], Contents]:
    """Blocks are in host memory, so an array on a device has to join them."""
    if (source := array.source) and source.shape == shape:
        read = source.read_in_place if in_place else source.read
        return lambda key: Contents(*read(key), source.masked, array.unit)
    whole = array.whole()
    elements = np.broadcast_to(on_host(whole.elements), shape)
    mask = None if whole.mask is None else np.broadcast_to(on_host(whole.mask), shape)
    return whole._replace(elements=elements, mask=mask).sliced


def _own_edges(request: Request, inputs: Inputs, least: Shape | None) -> tuple[Any, bool]:
    """Any edges that the source prefers, and whether columns are then read in place."""
    source, axes = inputs.source(), request.axes
    sources = [each.source for each in inputs.arrays if each.source]
    if inputs.labels and isinstance(inputs.labels.values, StoredLabels):
        sources.append(inputs.labels.values.source)
    if not source or "windows" in request.options or not all(each.in_memory for each in sources):
        return None, False
    kinds = {dtype.kind for dtype in (*request.operand_dtypes, request.element)}
    in_place = 0 in axes and request.names_no_device and "c" not in kinds
    edges = source.own_edges(axes, in_place)
    if not edges:
        return None, False
    if least and any(len(own) > 2 and wanted > 1 for own, wanted in zip(edges, least, strict=True)):
        return None, False  # They would cut an axis that is to stay whole.
    has_lone_columns = all(own == list(range(own[-1] + 1)) for own in edges[1:])
    return edges, in_place and has_lone_columns


class Part(NamedTuple):
    """Some outputs of a reduction."""

    box: Key  # along the reduced axes, it is whole
    groups: range | None


class Walk:
    """The blocks of inputs that have a source. To the watchers, it looks like one call."""

    def __init__(self, request: Request, inputs: Inputs, least: Shape | None = None) -> None:
        """Along each axis, a block has at least that length."""
        source, shape = inputs.source(), inputs.shape
        assert source
        self._request, self._shape, self._in_memory = request, shape, source.in_memory
        own_edges, in_place = _own_edges(request, inputs, least)
        self._readers = [_reader(each, shape, in_place) for each in inputs.operands]
        self._read_where = inputs.where and _reader(inputs.where, shape)
        self._labels = labels = inputs.labels
        if labels and isinstance(labels.values, StoredLabels):
            self._labels = labels._replace(values=StoredLabels(labels.values.source, in_place))
        elif labels:
            self._labels = labels.on_host()
        # Whether each block has an array of them, beside its elements in one piece
        self.has_plain_labels = bool(labels and not labels.are_offsets and not in_place)
        self._item_bytes = sum(dtype.itemsize for dtype in request.operand_dtypes)
        self._pieces = observe.Pieces(math.prod(shape) * self._item_bytes)
        self.passes = 1  # how often the next blocks are read, for the progress that they make

        sources = [each.source for each in inputs.operands if each.source] or [source]
        self._room = max(BLOCK_BYTES // sum(each.dtype.itemsize for each in sources), 1)
        self._chunk = _chunk_of(source, self._room)
        self._least_read = math.prod(self._chunk) if source.chunk else _SHORTEST_RUN
        lengths = zip(least or self._chunk, self._chunk, shape, strict=True)
        first = tuple(min(-(-wanted // unit) * unit, whole) for wanted, unit, whole in lengths)
        self._block = _block_of(first, shape, request, self._room)
        self._cuts = list(map(plan.cuts_between, own_edges or map(_edges, shape, self._block)))
        self._rows: plan.Rows | None = None  # once some cohort needs it

    def boxes(self) -> list[Key]:
        """The blocks along the kept axes."""
        choices = [
            [slice(0, self._shape[axis])] if axis in self._request.axes else cuts
            for axis, cuts in enumerate(self._cuts)
        ]
        return list(itertools.product(*choices))

    def parts(self) -> list[Part]:
        """All outputs, in parts that can be reduced one after the other with little reading."""
        size = self._request.groups
        cohorts: list[Any] = [None] if size is None else self._cohorts(size)
        return [Part(box, each) for box in self.boxes() for each in cohorts]

    def _cohorts(self, size: int) -> list[range]:
        """The narrowest that fill blocks, and are read in long runs that few others need."""
        axes = self._request.axes
        members = math.prod(self._block[axis] for axis in axes) / max(size, 1)
        if not axes or len(self._cuts[axes[0]]) == 1 or members >= _MANY_MEMBERS:
            return [range(size)]
        rows, block_rows = self._planned_rows(), self._block[axes[0]]
        for width in plan.widths(size):
            if not (shares := rows.shares(width)) or not shares[0].size:
                continue
            numbers, units = shares
            read_rows = np.diff(rows.edges)[units].sum()
            runs = 1 + np.count_nonzero((np.diff(numbers) != 0) | (np.diff(units) != 1))
            if (
                read_rows <= _MOST_REREADING * rows.edges[-1]
                and read_rows * _COHORT_RUNS >= runs * block_rows
                and read_rows * 2 >= (1 + np.count_nonzero(np.diff(numbers))) * block_rows
            ):
                return plan.cohorts(size, width, numbers)
        return [range(size)]

    def _planned_rows(self) -> plan.Rows:
        lead, *others = self._request.axes
        length, chunk = self._shape[lead], self._chunk[lead]
        unit = min(chunk * (length // chunk // _MOST_UNITS + 1), self._block[lead])
        row_items = math.prod(self._shape[axis] for axis in others)
        self._rows = self._rows or plan.Rows(_edges(length, unit), self._labels, row_items)
        return self._rows

    def batches(self, part: Part) -> list[Batch]:
        """Those that have all elements of the part's outputs."""
        axes = self._request.axes
        choices: list[list[Any]] = [
            [[cut] for cut in self._cuts[axis]] if axis in axes else [[own]]
            for axis, own in enumerate(part.box)
        ]
        if axes and part.groups is not None and len(part.groups) != self._request.groups:
            planned = self._planned_rows().batches(part.groups, self._block[axes[0]])
            choices[axes[0]] = [_runs(cut for _, cut in each) for each in planned]
        return [
            Batch(list(itertools.product(*runs)), axes, self._shape)
            for runs in itertools.product(*choices)
        ]

    def as_one(self, part: Part, batches: list[Batch]) -> Batch:
        """All that the part's batches have."""
        if len(batches) == 1:
            return batches[0]
        lead = self._request.axes[0]
        edges = sorted({(key[lead].start, key[lead].stop) for each in batches for key in each.keys})
        runs = _runs(itertools.starmap(slice, edges))
        return batches[0]._replace(keys=[plan.with_cut(part.box, lead, run) for run in runs])

    def readings(self, part: Part, cuts: int) -> float:
        """About how often a chunk is read, if the part's columns are taken in so many cuts."""
        columns = math.prod(
            self._request.kept_shape(tuple(cut.stop - cut.start for cut in part.box))
        )
        stored = math.prod(self._request.kept_shape(self._chunk))
        return max(cuts * min(stored, self._least_read) / max(columns, 1), 1)

    def read(self, batch: Batch, groups: range | None) -> tuple[Inputs, _Observer]:
        """One block, and the observer for any pass over it."""
        share_bytes = math.prod(batch.shape) * self._item_bytes // self.passes
        on_run, on_progress = self._pieces.observer(share_bytes)

        def gather(read: Callable[[Key], Contents]) -> Contents:
            return joined(list(map(read, batch.keys)), self._request.group_axis)

        operands = tuple(map(gather, self._readers))
        where = self._read_where and gather(self._read_where)
        labels = batch.labels(self._labels, groups) if self._labels and groups is not None else None
        if self._request.masked:
            operands = tuple(each._replace(masked=True) for each in operands)
        observer = on_run, on_progress if self._in_memory else None  # Else another thread works.
        return Inputs(batch.shape, operands, where, labels), observer

    def each(
        self,
        work: Callable[[_Note, Inputs, _Observer], None],
        steps: Iterable[tuple[_Note, Batch, range | None]],
    ) -> None:
        """Calls `work` with each step's note and its block of some groups, one after the other.

        Another thread works on a block of a file while the next is read. The reading stays in this
        one, since the file's library may not be thread-safe, or the caller may hold its lock.
        """
        tasks = (partial(work, note, *self.read(batch, groups)) for note, batch, groups in steps)
        if self._in_memory:
            for task in tasks:
                task()
        else:
            overlap(tasks)

    def finish(self) -> None:
        self._pieces.finish()


def _runs(cuts: Iterable[slice]) -> list[slice]:
    """Neighbours become one."""
    runs: list[slice] = []
    for cut in cuts:
        if runs and runs[-1].stop == cut.start:
            runs[-1] = slice(runs[-1].start, cut.stop)
        else:
            runs.append(cut)
    return runs
