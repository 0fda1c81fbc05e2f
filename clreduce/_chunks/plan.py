"""Which blocks are reduced together, for files and for Dask. It reads no data.

The first reduced axis is the *lead*, and a place along it is a row. Rows are stored in *units*: a
file's chunks, or Dask's blocks. A *cohort* is a range of groups that is finished on its own, from
the rows that have those groups. These rows come in *batches*, each of which is reduced at once.
"""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce._call.inputs import Labels
from clreduce._call.stored_labels import StoredLabels
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from numpy.typing import NDArray

    from clreduce._call.outcome import Outcome
    from clreduce._call.request import Request
    from clreduce._containers.contents import Key
    from clreduce._devices.layout import Shape

# Rows are planned for in at most about so many stretches, which keeps planning cheap.
_MOST_STRETCHES = 1 << 14


class Batch(NamedTuple):
    """Parts of an array that are joined along the lead."""

    keys: list[Key]  # in order; they differ only along the lead
    axes: Shape  # that are reduced
    whole: Shape  # the array's shape

    @property
    def shape(self) -> Shape:
        lengths = [cut.stop - cut.start for cut in self.keys[0]]
        for lead in self.axes[:1]:
            lengths[lead] = sum(key[lead].stop - key[lead].start for key in self.keys)
        return tuple(lengths)

    def in_whole(self, positions: NDArray[Any]) -> NDArray[np.int64]:
        """Positions along the batch's reduced axes, in C order, as those along the array's."""
        if not self.axes or not positions.size:
            return positions
        (lead, *others), first_key = self.axes, self.keys[0]
        if len(self.keys) == 1 and not others:
            return np.asarray(positions + first_key[lead].start)
        rows, *indices = np.unravel_index(positions, [self.shape[at] for at in self.axes])
        rows = np.r_[tuple(key[lead] for key in self.keys)][rows]
        indices = [each + first_key[at].start for each, at in zip(indices, others, strict=True)]
        lengths = [self.whole[at] for at in self.axes]
        return np.asarray(np.ravel_multi_index([rows, *indices], lengths))

    def _count_before(self, positions: NDArray[np.int64], key: Key) -> Any:
        """The places of one key along the reduced axes that precede each position in the whole."""
        counts: Any = np.minimum(positions, 1) if not self.axes else 0
        is_inside: Any = True  # along the axes so far
        for at, axis in enumerate(self.axes):
            inner = self.axes[at + 1 :]
            index, positions = np.divmod(
                positions, math.prod(self.whole[each] for each in inner) or 1
            )
            start, stop = key[axis].start, key[axis].stop
            row_items = math.prod(key[each].stop - key[each].start for each in inner)
            counts = counts + (index.clip(start, stop) - start) * row_items * is_inside
            is_inside = is_inside & (start <= index) & (index < stop)
        return counts

    def located(self, outcome: Outcome, request: Request) -> Outcome:
        """The outcome of the batch alone, with any positions as those in the whole array."""
        if not request.statistic.gives_position or request.groups is None:
            return outcome  # Without groups, such a batch has whole slices.
        (positions,) = outcome.results
        positions = on_host(positions)
        is_found = positions >= 0
        positions[is_found] = self.in_whole(positions[is_found])
        return outcome._replace(results=[positions])

    def labels(self, labels: Labels, groups: range) -> Labels:
        """Its part of the array's labels, counted among a cohort's groups."""
        if labels.are_bins:
            return labels._replace(size=len(groups), first_bin=groups.start)
        if labels.are_offsets:
            offsets = labels.values[groups.start : groups.stop + 1]
            return Labels(
                sum(self._count_before(offsets, key) for key in self.keys), len(groups), True
            )
        parts = [labels.values[(*(key[at] for at in self.axes), ...)] for key in self.keys]
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if groups.start:  # What wraps around stays outside the cohort.
            values = on_host(values)
            own = np.dtype(np.uint8) if values.dtype == bool else values.dtype.newbyteorder("=")
            own = own if groups.stop - 1 <= np.iinfo(own).max else np.dtype(np.int64)
            values = values.astype(own, copy=False) - groups.start
        return Labels(values, len(groups))


class Rows:
    """The rows of an array in stretches, each within a unit, and the groups that each may have."""

    def __init__(self, edges: Sequence[int], labels: Labels | None, row_items: int) -> None:
        """The units lie between `edges`. A row has so many places along the reduced axes."""
        self.edges = np.array(edges, np.int64)
        starts = self.edges[:-1]
        if labels and row_items:
            starts = np.append(starts, np.arange(0, edges[-1], edges[-1] // _MOST_STRETCHES + 1))
        self.starts = np.unique(starts[starts < edges[-1]])
        self.stops = np.append(self.starts[1:], edges[-1])[: self.starts.size]
        self.units = np.searchsorted(self.edges, self.starts, "right") - 1
        self.first_groups = self.last_groups = np.zeros_like(self.starts)
        if labels and row_items and self.starts.size:
            self._bound_groups(labels, row_items)

    def _bound_groups(self, labels: Labels, row_items: int) -> None:
        if labels.are_bins or isinstance(labels.values, StoredLabels):  # Nothing is read for this.
            first, last = self.first_groups, self.last_groups + labels.size
        elif labels.are_offsets:
            first = np.searchsorted(labels.values, self.starts * row_items, "right") - 1
            last = np.searchsorted(labels.values, self.stops * row_items - 1, "right") - 1
        else:
            values = labels.values
            others = tuple(range(1, values.ndim))
            unsigned = values.view(values.dtype.str.replace("i", "u"))  # Negative ones come last.
            first = np.minimum.reduceat(unsigned, self.starts).min(others).astype(np.int64)
            last = np.maximum.reduceat(values, self.starts).max(others).astype(np.int64)
        self.first_groups = np.maximum(first, 0)
        self.last_groups = np.minimum(last, labels.size - 1)

    def shares(self, width: int) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """For cohorts of so many groups: each cohort and unit that have rows in common.

        None if the groups are so mixed that most stretches would be in several cohorts.
        """
        has_groups = self.first_groups <= self.last_groups
        first, last = self.first_groups[has_groups] // width, self.last_groups[has_groups] // width
        counts = last - first + 1
        if counts.sum(dtype=float) > 2 * counts.size:
            return None
        cohorts = np.arange(counts.sum()) + np.repeat(last + 1 - np.cumsum(counts), counts)
        pairs = np.sort(cohorts * self.edges.size + np.repeat(self.units[has_groups], counts))
        return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], self.edges.size)

    def batches(self, groups: range | None, rows: int) -> list[list[tuple[int, slice]]]:
        """Lists of a unit and some of its rows, which together have the groups, or all there are.

        A batch ends with the first unit that brings it to about so many `rows`. There is always
        one, even if it is empty.
        """
        chosen: Any = slice(None)
        if groups is not None:
            chosen = (self.last_groups >= groups.start) & (self.first_groups < groups.stop)
        starts, stops, units = self.starts[chosen], self.stops[chosen], self.units[chosen]
        if not starts.size:
            return [[(0, slice(0, 0))]]
        is_new_run = np.append(True, (starts[1:] != stops[:-1]) | (units[1:] != units[:-1]))
        starts, stops = starts[is_new_run], stops[np.roll(is_new_run, -1)]
        units = units[is_new_run]
        rows_before = np.cumsum(stops - starts) - (stops - starts)
        numbers = rows_before[np.searchsorted(units, units)] // max(rows, 1)
        runs = zip(numbers.tolist(), units.tolist(), starts.tolist(), stops.tolist(), strict=True)
        return [
            [(unit, slice(start, stop)) for _, unit, start, stop in batch]
            for _, batch in itertools.groupby(runs, lambda run: run[0])
        ]


def widths(groups: int) -> Iterator[int]:
    """Those that cohorts may have, rising, unless one is to have all groups."""
    return (1 << power for power in range(max(groups - 1, 0).bit_length()))


def cohorts(groups: int, width: int, occupied: NDArray[Any]) -> list[range]:
    """Those of that width which are `occupied`, by their numbers, and one for each gap between."""
    firsts = np.unique(occupied) * width
    edges = np.unique(np.minimum(np.r_[0, firsts, firsts + width, groups], groups))
    return list(itertools.starmap(range, itertools.pairwise(edges.tolist())))


def cuts_between(edges: Sequence[int]) -> list[slice]:
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


def with_cut(key: Key, axis: int, cut: slice) -> Key:
    return (*key[:axis], cut, *key[axis + 1 :])
