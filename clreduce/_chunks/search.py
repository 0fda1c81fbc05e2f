"""Quantiles of slices that come in blocks, by the readings of kernels/select/search.h.

Each reading counts the keys of every block. The counts add up, and then narrow the search.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call.outcome import Outcome, any_visible
from clreduce._containers import units

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.inputs import Block
    from clreduce._call.request import Request
    from clreduce._core import _Observer
    from clreduce._devices.layout import Shape

LEAST_BITS, _MOST_BITS = 4, 16


def _targets(request: Request) -> int:
    return 2 * math.prod(request.shape_of_q)


def counts_bytes(request: Request, slices: int, bits: int) -> int:
    return 8 * slices * (1 + (_targets(request) << bits))


def digits(request: Request, slices: int, room_bytes: int) -> list[int]:
    """The bits that each reading finds, so that the counts of so many slices fit, if they can."""
    width, bits = 8 * request.element.itemsize, _MOST_BITS
    while bits > LEAST_BITS and counts_bytes(request, slices, bits) > room_bytes:
        bits -= 1
    readings = -(-width // bits)
    return [(width + reading) // readings for reading in range(readings)]


@dataclass(frozen=True)
class Counts:
    """Of some blocks, in one reading."""

    bins: NDArray[np.int64]
    kept_shape: Shape
    masked: bool
    unit: str | None

    def merged(self, *others: Counts) -> Counts:
        merged = self
        for other in others:
            unit = units.common(merged.unit, other.unit, "the blocks of this array")
            masked = merged.masked or other.masked
            merged = Counts(merged.bins + other.bins, self.kept_shape, masked, unit)
        return merged


@dataclass(frozen=True)
class Search:
    """What the readings so far have found."""

    digits: list[int]  # of the readings to come
    known_bits: int = 0
    words: NDArray[np.int64] | None = None

    def count(
        self,
        request: Request,
        block: Block,
        observer: _Observer | None,
        counts: Counts | None = None,
    ) -> Counts:
        """Adds to any `counts` in place."""
        if block.x.dtype.newbyteorder("=") != request.element.newbyteorder("="):
            raise TypeError(f"an array of {request.element} has a block of {block.x.dtype}")
        kept_shape = request.kept_shape(block.x.shape)
        if counts is None:
            slices = math.prod(kept_shape) * (1 if request.groups is None else request.groups)
            windows = _targets(request) if self.known_bits else 1
            bins = np.zeros((slices, 1 + (windows << self.digits[0])), np.int64)
        else:
            bins = counts.bins
        reading = self._words_for(request, bins), bins, self.known_bits, self.digits[0]
        request.run(block, observer, {"reading": reading})
        return Counts(
            bins, kept_shape, block.masked or bool(counts and counts.masked), block.units[0]
        )

    def narrowed(self, request: Request, counts: Counts) -> Search | Outcome:
        """Given the counts of all blocks. The last reading gives the outcome."""
        (bits, *later), words = self.digits, self._words_for(request, counts.bins).copy()
        shape = (*request.shape_of_q, len(words))
        results = None if later else np.empty(shape, request.rounded_dtypes[0])
        reading = words, counts.bins, self.known_bits, bits
        name, quantiles = request.statistic.core_names, request.options["quantiles"]
        _core.narrow(name, request.element, quantiles, reading, results)
        if results is None:
            return Search(later, self.known_bits + bits, words)

        def shaped(flat: NDArray[Any]) -> NDArray[Any]:
            """From an entry for each q and slice."""
            leading, kept = request.shape_of_q, list(counts.kept_shape)
            flat = np.broadcast_to(flat, shape)
            if request.groups is not None:
                by_column = flat.reshape(*leading, *kept, request.groups)
                return np.moveaxis(by_column, -1, len(leading) + request.group_axis).copy()
            for axis in request.axes if request.keepdims else ():
                kept.insert(axis, 1)
            return flat.reshape((*leading, *kept)).copy()

        numbers, nans = words[:, 0], words[:, 1]
        hidden = numbers + nans == 0 if counts.masked else None
        is_empty = numbers == 0 if request.statistic.skips_nan else numbers + nans == 0
        notes = _core.EMPTY * (results.size > 0 and any_visible(is_empty, hidden))
        return Outcome([shaped(results)], None if hidden is None else shaped(hidden), notes)

    def _words_for(self, request: Request, bins: NDArray[np.int64]) -> NDArray[np.int64]:
        if self.words is None:
            return np.zeros((len(bins), 2 + 2 * _targets(request)), np.int64)
        return self.words
