"""Series and frames, whose columns lie apart, perhaps each in several pieces."""

from __future__ import annotations

import bisect
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._containers import integers, times
from clreduce._containers.contents import Contents, Source

if TYPE_CHECKING:
    from collections.abc import Iterable

    from clreduce._containers.contents import Block, Key
    from clreduce._devices.layout import Shape

# Pieces of at least this many rows, on average, repay a call each. Others are gathered.
LONG_PIECE_ROWS = 1 << 14


def not_numbers(obj: Any, argument: str, column: Any, dtype: Any) -> TypeError:
    """The error for a series, or for the `column` of a frame."""
    kind = type(obj).__name__
    if column is None:
        return TypeError(f"{argument} is a {kind} of {dtype}; cast it to integers or floats first")
    return TypeError(
        f"{argument} is a {kind} whose column {column!r} holds {dtype}; "
        "select the columns of numbers, or cast the others"
    )


def series(pieces: list[Block]) -> Contents:
    """One or more pieces of one dtype, joined along their first axis."""
    if len(pieces) == 1:
        values, mask = pieces[0]
        return Contents(values, mask, mask is not None)
    return _Series(pieces).contents()


def frame(columns: list[list[Block]], argument: str) -> Contents:
    """One or more columns of one length, as a matrix of the dtype that they promote to."""
    times.check_kinds((pieces[0][0].dtype for pieces in columns), argument)
    source = _Frame([_Series(pieces) for pieces in columns])
    for values, mask in itertools.chain.from_iterable(columns):
        check_promotion(values, mask, source.dtype, argument)
    return source.contents()


def check_promotion(values: Any, missing: Any, dtype: np.dtype[Any], argument: str) -> None:
    """Raise if converting to `dtype` would change one of the `values` that is not `missing`."""
    check = times.check_unit if times.is_time(dtype) else integers.check_promotion
    check(values, missing, dtype, argument)


class Pieces(list[Any]):
    """A column as the core can take it: dense arrays of one dtype, one after the other."""

    def __init__(self, arrays: Iterable[Any], dtype: np.dtype[Any]) -> None:
        super().__init__(
            x
            if x.dtype == dtype and x.flags.c_contiguous and x.flags.aligned
            else np.array(x, dtype)
            for x in arrays
        )
        self.shape, self.dtype = (sum(map(len, self)), *self[0].shape[1:]), dtype

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.concatenate(list(self))


def _in_pieces(blocks: list[Block], dtype: np.dtype[Any]) -> Any:
    """As `_joined` along the first axis, without the copy."""
    if len(blocks) == 1:
        return _joined(blocks, 0, dtype)
    values = _core.in_standard_mode(lambda: Pieces((each for each, _ in blocks), dtype))
    if all(mask is None for _, mask in blocks):
        return values, None
    nothing = np.zeros((max(map(len, values)), *values.shape[1:]), bool)
    masks = (nothing[: len(each)] if mask is None else mask for each, mask in blocks)
    return values, Pieces(masks, nothing.dtype)


def _joined(blocks: list[Block], axis: int, dtype: np.dtype[Any]) -> Block:
    if len(blocks) == 1:
        return blocks[0][0].astype(dtype, copy=False), blocks[0][1]
    values = np.concatenate([values for values, _ in blocks], axis, dtype=dtype)
    if all(mask is None for _, mask in blocks):
        return values, None
    masks = [np.zeros(each.shape, bool) if mask is None else mask for each, mask in blocks]
    return values, np.concatenate(masks, axis)


def _cut(block: Block, key: Any) -> Block:
    values, mask = block
    return values[key], None if mask is None else mask[key]


class _Series(Source):
    in_memory = True

    def __init__(self, pieces: list[Block]) -> None:
        first = pieces[0][0]
        self._pieces = pieces
        self.edges = [0, *itertools.accumulate(len(values) for values, _ in pieces)]
        self.shape, self.dtype = (self.edges[-1], *first.shape[1:]), first.dtype
        self.masked = any(mask is not None for _, mask in pieces)

    def pieces_in(self, key: Key) -> list[Block]:
        rows, edges = key[0], self.edges
        if len(key) == 1 and rows.stop - rows.start == self.shape[0]:
            return self._pieces
        first = min(bisect.bisect_right(edges, rows.start), len(self._pieces)) - 1
        end = max(bisect.bisect_left(edges, rows.stop), first + 1)
        return [
            _cut(piece, (slice(max(rows.start - start, 0), rows.stop - start), *key[1:]))
            for piece, start in zip(self._pieces[first:end], edges[first:end], strict=True)
        ]

    def _read(self, key: Key) -> Block:
        return _joined(self.pieces_in(key), 0, self.dtype)

    def read_in_place(self, key: Key) -> Block:
        return _in_pieces(self.pieces_in(key), self.dtype) if len(key) == 1 else self.read(key)

    def own_edges(self, axes: Shape, in_place: bool) -> list[list[int]] | None:
        if in_place and len(self.shape) == 1:
            return [[0, *self.shape]]
        if self.shape[0] < LONG_PIECE_ROWS * len(self._pieces):
            return None
        return [sorted(set(self.edges)), *([0, length] for length in self.shape[1:])]


class _Frame(Source):
    in_memory = True

    def __init__(self, columns: list[_Series]) -> None:
        self._columns = columns
        self.shape = (columns[0].shape[0], len(columns))
        self.dtype = np.result_type(*{column.dtype for column in columns})
        self.masked = any(column.masked for column in columns)

    def _read(self, key: Key) -> Block:
        rows = [_cut(column._read(key[:1]), None) for column in self._columns[key[1]]]
        values, mask = _joined(rows, 0, self.dtype)
        return values.T, None if mask is None else mask.T

    def read_in_place(self, key: Key) -> Block:
        columns = self._columns[key[1]]
        if len(columns) > 1:
            return self.read(key)
        pieces = [_cut(piece, (..., None)) for piece in columns[0].pieces_in(key[:1])]
        return self.read(key) if len(pieces) == 1 else _in_pieces(pieces, self.dtype)

    def own_edges(self, axes: Shape, in_place: bool) -> list[list[int]] | None:
        edges = sorted({edge for column in self._columns for edge in column.edges})
        edges = [0, edges[-1]] if in_place else edges
        if 0 not in axes or self.shape[0] < LONG_PIECE_ROWS * (len(edges) - 1):
            return None
        return [edges, list(range(len(self._columns) + 1))]
