"""Cuts a source into blocks of whole chunks, and reads each once. It knows no statistic."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from clreduce._call.inputs import Block, Inputs, Labels
from clreduce._containers import Contents
from clreduce._devices import observe
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from clreduce._call.request import Request
    from clreduce._containers.contents import Key, Source
    from clreduce._core import _Observer
    from clreduce._devices.layout import Shape

_Outcome = TypeVar("_Outcome")

# Small enough for the allocator to reuse one block's memory for the next, and for a large cache.
BLOCK_BYTES = 1 << 24

# A partial state costs time for each output, so a block with many of them may be larger.
_MANY_OUTPUTS, _LARGER = 1 << 10, 4

# Where the chunks allow: a result is put together from parts of at most so many outputs.
_MOST_OUTPUTS = 1 << 18

# Data without chunks is read in runs no shorter than this share of a block.
_RUNS = 1 << 8


def _grown(block: Shape, shape: Shape, axes: Shape, most_items: int) -> Shape:
    """The largest multiple of `block` along `axes`, the last ones first, within `most_items`."""
    lengths = list(block)
    for axis in reversed(axes):
        times = max(most_items // math.prod(lengths), 1)
        lengths[axis] = min(lengths[axis] * times, shape[axis])
    return tuple(lengths)


def _edges_of(source: Source, axes: Shape, splits_outputs: bool) -> list[list[int]]:
    """Along each axis, where blocks start and end. They grow along the reduced `axes` first."""
    shape, every_axis = source.shape, tuple(range(len(source.shape)))
    kept = tuple(axis for axis in every_axis if axis not in axes)
    if (own := source.own_edges(axes)) and (splits_outputs or not kept):
        return own
    room = max(BLOCK_BYTES // source.dtype.itemsize, 1)
    chunk = source.chunk or _grown((1,) * len(shape), shape, every_axis, room // _RUNS)
    block = tuple(map(min, chunk, shape))
    if not splits_outputs:
        block = tuple(shape[axis] if axis in kept else block[axis] for axis in every_axis)
    many_outputs = math.prod(block[axis] for axis in kept) >= _MANY_OUTPUTS
    block = _grown(block, shape, axes, room * _LARGER if many_outputs else room)
    slice_items = math.prod(block[axis] for axis in axes)
    block = _grown(block, shape, kept, min(room, _MOST_OUTPUTS * slice_items))
    return [[*range(0, length, step), length] for length, step in zip(shape, block, strict=True)]


class _Worker(threading.Thread):
    """An executor would refuse work once the main thread has ended."""

    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(name="clreduce-block")
        self._work = [work]  # Taken out to be run, so that its block goes as soon as it is done.
        self._future: Future[Any] = Future()
        self.outcome = self._future.result

    def run(self) -> None:
        try:
            self._future.set_result(self._work.pop()())
        except BaseException as error:
            self._future.set_exception(error)


def _reader(array: Contents, shape: Shape) -> Callable[[Key], Contents]:
    """Blocks are in host memory, so an array on a device has to join them."""
    if (source := array.source) and source.shape == shape:
        return lambda key: Contents(*source.read(key), source.masked, array.unit)
    whole = array.whole()
    elements = np.broadcast_to(on_host(whole.elements), shape)
    mask = None if whole.mask is None else np.broadcast_to(on_host(whole.mask), shape)
    return lambda key: whole._replace(
        elements=elements[key], mask=None if mask is None else mask[key]
    )


class Walk:
    """The blocks of inputs that have a source. To the watchers, it looks like one call."""

    def __init__(self, request: Request, inputs: Inputs, splits_outputs: bool = True) -> None:
        """Unless it `splits_outputs`, every block has a part of every output."""
        source, shape, labels = inputs.source(), inputs.shape, inputs.labels
        assert source
        self._request, self._in_memory = request, source.in_memory
        self._readers = [_reader(each, shape) for each in inputs.operands]
        self._read_where = inputs.where and _reader(inputs.where, shape)
        self._labels = labels and Labels(on_host(labels.values), labels.size, labels.are_offsets)
        self._cuts = [
            list(itertools.starmap(slice, itertools.pairwise(edges)))
            for edges in _edges_of(source, request.axes, splits_outputs)
        ]
        self._item_bytes = sum(dtype.itemsize for dtype in request.operand_dtypes)
        self._pieces = observe.Pieces(math.prod(shape) * self._item_bytes)

    def bundles(self) -> Iterator[list[Key]]:
        """Lists of the blocks that have the same outputs."""
        axes = self._request.axes
        choices = (
            [cuts] if axis in axes else [[cut] for cut in cuts]
            for axis, cuts in enumerate(self._cuts)
        )
        for bundle in itertools.product(*choices):
            yield list(itertools.product(*bundle))

    def read(self, key: Key) -> tuple[Block, _Observer]:
        """One block, and the observer for any pass over it."""
        shape, labels = tuple(cut.stop - cut.start for cut in key), self._labels
        on_run, _ = self._pieces.observer(
            math.prod(shape) * self._item_bytes
        )  # It reports progress.
        if labels and not labels.are_offsets:
            along_reduced = (key[at] for at in self._request.axes)
            labels = labels._replace(values=labels.values[(*along_reduced, ...)])
        operands = tuple(read(key) for read in self._readers)
        where = self._read_where and self._read_where(key)
        block = Block.of(Inputs(shape, operands, where, labels))
        return block._replace(masked=block.masked or self._request.masked), (on_run, None)

    def map(
        self, work: Callable[[Key, Block, _Observer], _Outcome], keys: list[Key]
    ) -> Iterator[_Outcome]:
        """What `work` makes of each block, in order.

        Another thread works on a block of a file while the next is read. The reading stays in this
        one, since the file's library may not be thread-safe, or the caller may hold its lock.
        """
        if self._in_memory:
            yield from (work(key, *self.read(key)) for key in keys)
            return
        block = self.read(keys[0])
        for key, following in itertools.pairwise(keys):
            worker = _Worker(partial(work, key, *block))
            worker.start()
            try:
                block = self.read(following)
            finally:
                worker.join()
            yield worker.outcome()
        yield work(keys[-1], *block)

    def finish(self) -> None:
        self._pieces.finish()
