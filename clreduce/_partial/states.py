"""What a reduction knows after a part of its input. States merge exactly, in any order.

A state is never modified, and holds nothing of a device's. Its arrays are flat, with an item for
each output.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core, _dtypes, _notes
from clreduce._call import Call
from clreduce._containers import masked, units
from clreduce._partial.version import Versioned
from clreduce._reductions import REDUCTIONS, Partial, Reduction

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._core import _Observer, _Options
    from clreduce._strides import Shape


def of_pairs(
    reduction: Reduction, pair: tuple[NDArray[Any], ...], options: _Options
) -> NDArray[Any]:
    """Reduce two arrays item by item, by the core's rules for zeros, NaN and subnormals."""
    both = _core.in_standard_mode(lambda: np.stack(pair))  # Dask may have widened one.
    result, _ = _core.reduce(reduction.name, both, (0,), False, None, "host", None, options)
    return np.asarray(result)


def note_if(note: int, affected: NDArray[np.bool_], hidden: NDArray[np.bool_] | None) -> int:
    return note if (affected if hidden is None else affected & ~hidden).any() else 0


def identity(reduction: Reduction, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The value that leaves a min or a max, or a nan form of one, as it is."""
    if _dtypes.kind_of(dtype) == "f":
        least, greatest = (math.nan, math.nan) if reduction.skips_nan else (-math.inf, math.inf)
    else:
        least, greatest = (
            (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
    return np.array(greatest if reduction.picks_least else least, dtype)


class Totals:
    """Exact counts and sums, and with `squares` sums of squares."""

    def __init__(
        self, dtype: np.dtype[Any], outputs: int, squares: bool, saved: bytes | None = None
    ) -> None:
        self.form = dtype, outputs, squares
        self.ledger = _core.StoredSums(dtype, outputs, squares, saved)

    @classmethod
    def of(cls, call: Call, squares: bool, observer: _Observer | None) -> Totals:
        dtype = call.options.get("convert", call.x.dtype).newbyteorder("=")
        totals = cls(dtype, math.prod(call.result_shape()), squares)
        reduction = REDUCTIONS["moments" if squares else "totals"].skipping_nan(
            call.reduction.skips_nan
        )
        options = call.options | {"sink": totals.ledger.sink()}
        call._replace(reduction=reduction, options=options).run(observer)
        return totals

    def merged(self, other: Totals) -> Totals:
        totals = Totals(*self.form)
        totals.ledger.merge(self.ledger, other.ledger)
        return totals

    def with_ledger(self, ledger: _core.StoredSums) -> Totals:
        totals = Totals.__new__(Totals)
        totals.form, totals.ledger = self.form, ledger
        return totals

    def counts(self) -> NDArray[np.intp]:
        return self.finish(REDUCTIONS["count"], np.dtype(np.intp), 0, None)[0]

    def finish(
        self,
        reduction: Reduction,
        dtype: np.dtype[Any],
        ddof: float,
        hidden: NDArray[np.bool_] | None,
    ) -> tuple[NDArray[Any], int]:
        values, notes, _ = self.ledger.finish(
            reduction.plain.name, dtype, ddof, reduction.skips_nan
        )
        if notes and hidden is not None:
            counts = self.counts()
            empty = note_if(_core.EMPTY, counts == 0, hidden)
            notes &= empty | note_if(_core.NO_DOF, counts <= ddof, hidden)
        return values, notes

    def __reduce__(self) -> tuple[Any, ...]:
        return Totals, (*self.form, self.ledger.save())

    def __sizeof__(self) -> int:
        return self.ledger.nbytes


class Results:
    """The results of a reduction that rounds nothing, which `reduction` merges."""

    def __init__(self, reduction: Reduction, values: NDArray[Any]) -> None:
        self.reduction, self.values = reduction, values

    @classmethod
    def of(cls, call: Call, observer: _Observer | None) -> Results:
        reduction = call.reduction
        if reduction.picks and not reduction.skips_nan:
            start = identity(reduction, call.x.dtype.newbyteorder("="))
            call = call._replace(options=call.options | {"initial": start})
        return cls(
            REDUCTIONS[reduction.merged_by or reduction.name], np.ravel(call.run(observer)[0])
        )

    def merged(self, other: Results) -> Results:
        options: _Options = {"result": self.values.dtype} if self.reduction.converts else {}
        return Results(
            self.reduction, of_pairs(self.reduction, (self.values, other.values), options)
        )

    def finish(
        self,
        reduction: Reduction,
        dtype: np.dtype[Any],
        ddof: float,
        hidden: NDArray[np.bool_] | None,
    ) -> tuple[NDArray[Any], int]:
        skips_nan = self.reduction.skips_nan
        notes = note_if(_core.EMPTY, np.isnan(self.values), hidden) if skips_nan else 0
        return _dtypes.cast(self.values.copy(), dtype), notes

    def __sizeof__(self) -> int:
        return self.values.nbytes


def part_of(call: Call, dtype: np.dtype[Any], observer: _Observer | None) -> Totals | Results:
    """What `call` keeps of its elements, for a result of `dtype`. It gives no position."""
    reduction = call.reduction
    if reduction.converts and _dtypes.kind_of(dtype) not in "fc":
        # Integers wrap, so their partial sums are exact as they are.
        return Results.of(call._replace(options=call.options | {"result": dtype}), observer)
    if reduction.partial is Partial.RESULTS:
        return Results.of(call, observer)
    return Totals.of(call, reduction.partial is Partial.MOMENTS, observer)


def with_initial(part: Any, call: Call, shape: Shape) -> Any:
    """A part with the `initial` of `call` as one more element of each output."""
    initial = call.options["initial"]
    if isinstance(part, Totals):
        # With `out=`, or Dask blocks that are wider than declared, `initial` need not have the
        # elements' dtype. The widest one holds both totals.
        element, outputs, squares = part.form
        widest = np.dtype(np.complex128 if element.kind == "c" else np.float64)
        part = Totals(widest, outputs, squares, part.ledger.save())
        initial = _dtypes.cast(initial, widest)
    last = Call(call.reduction.plain, np.broadcast_to(initial, shape), (), True, None, "host", {})
    return part.merged(part_of(last, initial.dtype, None))


@dataclass(eq=False, repr=False)  # Each generated method adds to the time of the import.
class State(Versioned):
    shape: Shape  # of the result
    has_items: bool  # whether the slices have any length, masked elements included
    hidden: NDArray[np.bool_] | None  # the outputs with nothing left; None if nothing was masked
    parts: dict[str, Any]  # Totals, Results and Positions
    unit: str | None = None  # of the elements, if any part of the input has named one

    @classmethod
    def of(cls, call: Call, parts: dict[str, Any]) -> State:
        has_items = call.slice_items() > 0
        hidden = np.ravel(masked.empty_slices(call)) if call.masked else None
        return cls(call.result_shape(), has_items, hidden, parts)

    def merged(self, other: State) -> State:
        # A Dask block that is all masked adds nothing, and may have another dtype than the rest.
        if other.hidden is not None and other.hidden.all():
            parts = self.parts
        elif self.hidden is not None and self.hidden.all():
            parts = other.parts
        else:
            parts = {key: part.merged(other.parts[key]) for key, part in self.parts.items()}
        return self.joined(other, parts)

    def joined(self, other: State, parts: dict[str, Any]) -> State:
        """As `merged`, for a caller that has the merged `parts` already."""
        hidden = None
        if self.hidden is not None or other.hidden is not None:
            hidden = np.logical_and(self.nothing_left(), other.nothing_left())
        unit = units.common(self.unit, other.unit, "the blocks of this array")
        return State(self.shape, self.has_items or other.has_items, hidden, parts, unit)

    def nothing_left(self) -> NDArray[np.bool_] | bool:
        return not self.has_items if self.hidden is None else self.hidden

    def result(
        self,
        key: str,
        reduction: Reduction,
        dtype: np.dtype[Any],
        ddof: float = 0,
        has_initial: bool = False,
    ) -> Any:
        """What the function of `reduction` returns, warns and raises, from the part `key`."""
        values, notes = self.parts[key].finish(reduction, dtype, ddof, self.hidden)
        if not has_initial:
            _notes.require_elements(reduction, self.has_items)
            _notes.report(reduction, notes)
        result = values.reshape(self.shape)[()]
        if self.hidden is None:
            return result
        return masked.wrap(result, self.hidden.reshape(self.shape).copy())

    def __sizeof__(self) -> int:
        """Lets Dask's scheduler, and sys.getsizeof(), see the memory behind a state."""
        hidden_bytes = 0 if self.hidden is None else self.hidden.nbytes
        return hidden_bytes + sum(part.__sizeof__() for part in self.parts.values())
