"""What a reduction knows after a part of its input. States merge exactly, in any order.

A state is never modified, and holds nothing of a device's. Its arrays are flat, with an item for
each output.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _masked, _notes
from clreduce._operands import dtype_of, shape_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call import Call
    from clreduce._core import _Observer, _Options
    from clreduce._strides import Shape


def _of_pairs(name: str, pair: tuple[NDArray[Any], ...], options: _Options) -> NDArray[Any]:
    """Reduce two arrays item by item, by the core's rules for zeros, NaN and subnormals."""
    result = _core.reduce(name, np.stack(pair), (0,), False, None, "host", None, options)[0]
    return np.asarray(result)


def _note_if(note: int, affected: NDArray[np.bool_], hidden: NDArray[np.bool_] | None) -> int:
    return note if (affected if hidden is None else affected & ~hidden).any() else 0


def identity(name: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The value that leaves a min or a max, or a nan form of one, as it is."""
    if dtype.kind == "f":
        least, greatest = (math.nan, math.nan) if "nan" in name else (-math.inf, math.inf)
    else:
        least, greatest = (
            (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
    return np.array(greatest if name.endswith("min") else least, dtype)


class Totals:
    """Exact counts and sums, and with `squares` sums of squares."""

    def __init__(
        self, dtype: np.dtype[Any], outputs: int, squares: bool, saved: bytes | None = None
    ) -> None:
        self.form = dtype, outputs, squares
        self.ledger = _core.Ledger(dtype, outputs, squares, saved)

    @classmethod
    def of(cls, call: Call, squares: bool, observer: _Observer | None) -> Totals:
        dtype = call.options.get("convert", dtype_of(call.x)).newbyteorder("=")
        totals = cls(dtype, math.prod(call.result_shape()), squares)
        name = "nan" * call.name.startswith("nan") + ("moments" if squares else "totals")
        call._replace(name=name, options=call.options | {"sink": totals.ledger.sink()}).run(
            observer
        )
        return totals

    def merged(self, other: Totals) -> Totals:
        totals = Totals(*self.form)
        totals.ledger.merge(self.ledger, other.ledger)
        return totals

    def counts(self) -> NDArray[np.intp]:
        return self.finish("count", np.dtype(np.intp), 0, None)[0]

    def finish(
        self, name: str, dtype: np.dtype[Any], ddof: float, hidden: NDArray[np.bool_] | None
    ) -> tuple[NDArray[Any], int]:
        plain = name.removeprefix("nan")
        values, notes = self.ledger.finish(plain, dtype, ddof, name != plain)
        if notes and hidden is not None:
            counts = self.counts()
            empty = _note_if(_core.EMPTY, counts == 0, hidden)
            notes &= empty | _note_if(_core.NO_DOF, counts <= ddof, hidden)
        return values, notes

    def __reduce__(self) -> tuple[Any, ...]:
        return Totals, (*self.form, self.ledger.save())

    def __sizeof__(self) -> int:
        return self.ledger.nbytes


@dataclass(frozen=True, eq=False)
class Results:
    """The results of a reduction that rounds nothing, which the reduction `name` merges."""

    name: str
    values: NDArray[Any]

    @classmethod
    def of(cls, call: Call, observer: _Observer | None) -> Results:
        if call.name in ("min", "max"):
            start = identity(call.name, dtype_of(call.x).newbyteorder("="))
            call = call._replace(options=call.options | {"initial": start})
        name = "sum" if call.name == "count_nonzero" else call.name
        return cls(name, np.ravel(call.run(observer)[0]))

    def merged(self, other: Results) -> Results:
        options: _Options = {"result": self.values.dtype} if self.name == "sum" else {}
        return Results(self.name, _of_pairs(self.name, (self.values, other.values), options))

    def finish(
        self, name: str, dtype: np.dtype[Any], ddof: float, hidden: NDArray[np.bool_] | None
    ) -> tuple[NDArray[Any], int]:
        skips_nan = self.name.startswith("nan")
        notes = _note_if(_core.EMPTY, np.isnan(self.values), hidden) if skips_nan else 0
        return self.values.astype(dtype), notes

    def __sizeof__(self) -> int:
        return self.values.nbytes


@dataclass(frozen=True, eq=False)
class Positions:
    """What the arg function `name` has picked: positions in the whole array, and the values there.

    Where there was nothing to pick, the value is not `present`, or is a NaN that `name` skips.
    """

    name: str
    positions: NDArray[np.intp]
    values: NDArray[Any]
    present: NDArray[np.bool_]

    @classmethod
    def of(cls, call: Call, start: Shape, whole: Shape, observer: _Observer | None) -> Positions:
        """`call` reduces the block of host data that lies at `start` in an array shaped `whole`."""
        x, shape, axes = np.atleast_1d(call.x), call.result_shape(), call.axes  # type: ignore[arg-type]
        if not x.size:
            nothing = (np.zeros(math.prod(shape), dtype) for dtype in (np.intp, x.dtype, bool))
            return cls(call.name, *nothing)
        picked = np.ravel(call.run(observer)[0])
        if len(axes) == 1:
            index = list(np.unravel_index(np.arange(picked.size), shape))
            index[axes[0]] = picked
            positions = picked + start[axes[0]]
        else:
            index = list(np.unravel_index(picked, x.shape))
            moved = tuple(at + offset for at, offset in zip(index, start or (0,), strict=True))
            positions = np.ravel_multi_index(moved, whole or (1,))
        present = np.ones(picked.size, bool)
        for mask, _ in call.options.get("masks", ()):
            present = ~np.atleast_1d(mask)[tuple(index)]  # type: ignore[arg-type]
        return cls(call.name, positions, x[tuple(index)], present)

    def merged(self, other: Positions) -> Positions:
        # The core picks the first among equals, so the earlier position goes first.
        first = self._where(self.positions <= other.positions, other)
        second = other._where(self.positions <= other.positions, self)
        masks = ((np.stack((first.present, second.present)), True),)
        picked = _of_pairs(self.name, (first.values, second.values), {"masks": masks})
        return first._where(picked == 0, second)

    def _where(self, condition: NDArray[np.bool_], other: Positions) -> Positions:
        return Positions(
            self.name,
            np.where(condition, self.positions, other.positions),
            np.where(condition, self.values, other.values),
            np.where(condition, self.present, other.present),
        )

    def finish(
        self, name: str, dtype: np.dtype[Any], ddof: float, hidden: NDArray[np.bool_] | None
    ) -> tuple[NDArray[Any], int]:
        all_nan = ~self.present | np.isnan(self.values)
        notes = _note_if(_core.EMPTY, all_nan, hidden) if self.name.startswith("nan") else 0
        return self.positions.astype(dtype), notes

    def __sizeof__(self) -> int:
        return self.positions.nbytes + self.values.nbytes + self.present.nbytes


@dataclass(frozen=True, eq=False)
class State:
    shape: Shape  # of the result
    has_items: bool  # whether the slices have any length, masked elements included
    hidden: NDArray[np.bool_] | None  # the outputs with nothing left; None if nothing was masked
    parts: dict[str, Any]  # Totals, Results and Positions

    @classmethod
    def of(cls, call: Call, masked: bool, parts: dict[str, Any]) -> State:
        has_items = all(shape_of(call.x)[axis] for axis in call.axes)
        hidden = np.ravel(_masked.empty_slices(call)) if masked else None
        return cls(call.result_shape(), has_items, hidden, parts)

    def merged(self, other: State) -> State:
        hidden = None
        if self.hidden is not None or other.hidden is not None:
            hidden = np.logical_and(self.nothing_left(), other.nothing_left())
        # A Dask block that is all masked adds nothing, and may have another dtype than the rest.
        if other.hidden is not None and other.hidden.all():
            parts = self.parts
        elif self.hidden is not None and self.hidden.all():
            parts = other.parts
        else:
            parts = {key: part.merged(other.parts[key]) for key, part in self.parts.items()}
        return State(self.shape, self.has_items or other.has_items, hidden, parts)

    def nothing_left(self) -> NDArray[np.bool_] | bool:
        return not self.has_items if self.hidden is None else self.hidden

    def result(
        self, key: str, name: str, dtype: np.dtype[Any], ddof: float = 0, has_initial: bool = False
    ) -> Any:
        """What the function `name` returns, warns and raises, from the part `key`."""
        values, notes = self.parts[key].finish(name, dtype, ddof, self.hidden)
        if not has_initial:
            _notes.require_elements(name, self.has_items)
            _notes.report(name, notes)
        result = values.reshape(self.shape)[()]
        if self.hidden is None:
            return result
        return _masked.wrap(result, self.hidden.reshape(self.shape).copy())

    def __sizeof__(self) -> int:
        """Lets Dask's scheduler, and sys.getsizeof(), see the memory behind a state."""
        hidden_bytes = 0 if self.hidden is None else self.hidden.nbytes
        return hidden_bytes + sum(part.__sizeof__() for part in self.parts.values())
