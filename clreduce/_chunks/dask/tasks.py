"""What the workers do for a reduction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from clreduce._call import arguments, memory
from clreduce._call.groups import checked_size, labels_of
from clreduce._call.inputs import Block, Inputs, Labels
from clreduce._chunks.dask.blocks import as_declared, exactly_as_declared
from clreduce._chunks.readings import is_plain
from clreduce._chunks.search import Counts, Search
from clreduce._chunks.state import State
from clreduce._chunks.version import Versioned
from clreduce._containers import Contents, unpack
from clreduce._containers.joining import joined
from clreduce._devices import observe
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from clreduce._call.outcome import Outcome
    from clreduce._call.request import Request
    from clreduce._chunks.plan import Batch

_Merging = TypeVar("_Merging", State, Counts)


class Leaf(NamedTuple):
    """A task that reads blocks."""

    batch: Batch
    cuts: list[slice]  # for each of its keys: the rows that it takes of a block
    groups: range | None
    labels: Labels | None  # for its rows, but offsets count in the whole; None for lazy ones

    @classmethod
    def of(
        cls, batch: Batch, cuts: list[slice], labels: Labels | None, groups: range | None
    ) -> Leaf:
        if labels and groups is not None and labels.are_offsets:
            labels = Labels(labels.values[groups.start : groups.stop + 1], len(groups), True)
        elif labels and groups is not None:
            labels = batch.labels(labels, groups)
        return cls(batch, cuts, groups, labels)


class _Results:
    """Of one box of outputs. Dask would take a list or a tuple apart."""

    def __init__(self, request: Request, outcome: Outcome) -> None:
        outcome.report(request)
        self.results = outcome.presented(request)


def pick(box: Any, index: int) -> Any:
    return box.results[index]


def merged(first: _Merging, *others: _Merging) -> _Merging:
    return first.merged(*others) if others else first


def operand_names(request: Request) -> list[str]:
    """For errors."""
    names = ["a", "the second operand", "weights"][: len(request.operand_dtypes)]
    return [*names[:-1], "weights"] if request.statistic.is_weighted else names


class Job(Versioned):
    """The steps of one call. It is pickled to the workers.

    For each of its keys, a leaf gets a block of each operand, any `where` and any lazy labels.
    """

    def __init__(self, request: Request, has_where: bool) -> None:
        self.request, self.has_where = request, has_where

    def state_of(self, leaf: Leaf, *arrays: Any) -> State:
        return self._state_of(leaf, self._block_of(leaf, arrays))

    def results_of(self, leaf: Leaf, *arrays: Any) -> _Results:
        """For a leaf that has all elements of its outputs."""
        request, block = self.request.for_cohort(leaf.groups), self._block_of(leaf, arrays)
        is_usual = block.x.dtype == request.operand_dtypes[0] and 0 not in block.x.shape
        if not (is_usual or request.statistic.is_quantile):
            return self.finish(leaf.groups, self._state_of(leaf, block))
        outcome = memory.outcome_of(request, block, observe.local.observer)
        return _Results(request, leaf.batch.located(outcome, request))

    def finish(self, groups: range | None, *states: State) -> _Results:
        request = self.request.for_cohort(groups)
        return _Results(request, merged(*states).outcome(request))

    def counts_of(self, leaf: Leaf, search: Search, *arrays: Any) -> Counts:
        request, block = self.request.for_cohort(leaf.groups), self._block_of(leaf, arrays)
        return search.count(request, block, observe.local.observer)

    def narrow(self, groups: range | None, search: Search, *counts: Counts) -> Search | _Results:
        request = self.request.for_cohort(groups)
        found = search.narrowed(request, merged(*counts))
        return found if isinstance(found, Search) else _Results(request, found)

    def _state_of(self, leaf: Leaf, block: Block) -> State:
        request = self.request.for_cohort(leaf.groups)
        state = State.empty(request.kept_shape(block.x.shape))
        return state.added(request, block, observe.local.observer, leaf.batch)

    def _block_of(self, leaf: Leaf, arrays: tuple[Any, ...]) -> Block:
        request, count = self.request, len(arrays) // len(leaf.cuts)
        parts = [
            self._opened(arrays[count * at : count * (at + 1)], cut)
            for at, cut in enumerate(leaf.cuts)
        ]
        contents = [joined(list(each), request.group_axis) for each in zip(*parts, strict=True)]
        operands, shape = tuple(contents[: len(request.operand_dtypes)]), contents[0].shape
        where = contents[len(operands)] if self.has_where else None
        labels = leaf.labels
        if labels and labels.are_offsets:
            labels = leaf.batch.labels(labels, range(labels.size))
        elif not labels and request.groups is not None:
            along_reduced = (
                slice(None) if at in request.axes else slice(1) for at in range(len(shape))
            )
            values = on_host(contents[-1].elements)[(*along_reduced, ...)]
            values = np.resize(values, [shape[at] for at in request.axes])
            labels = Labels(values, request.groups)
        block = Block.of(Inputs(shape, operands, where, labels))
        return block._replace(masked=block.masked or request.masked).in_one_place()[0]

    def _opened(self, arrays: tuple[Any, ...], rows: slice) -> list[Contents]:
        """Some rows of a block of each array, all in one shape."""
        request = self.request
        declared = as_declared if is_plain(request) else exactly_as_declared
        contents = list(
            map(declared, map(unpack, arrays, operand_names(request)), request.operand_dtypes)
        )
        if self.has_where:
            contents.append(arguments.where_contents(arrays[len(contents)]))
        for lazy_labels in arrays[len(contents) :]:
            values = labels_of(lazy_labels, "by")
            checked_size(values, request.groups, "by")
            contents.append(Contents(values))
        key = tuple(
            rows if at in request.axes[:1] else slice(None) for at in range(len(contents[0].shape))
        )
        return [each.whole().broadcast(contents[0].shape).sliced(key) for each in contents]
