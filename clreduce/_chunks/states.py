"""What a reduction over axes knows after some blocks. States merge exactly, in any order.

A state is never modified, and holds nothing of a device's.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._call import dtypes
from clreduce._call.inputs import Block
from clreduce._call.memory import empty_slices
from clreduce._call.outcome import Outcome, no_extreme, require_elements
from clreduce._chunks.parts import Results, Totals, identity
from clreduce._chunks.positions import Place, Positions
from clreduce._chunks.version import Versioned
from clreduce._containers import units
from clreduce._devices.views import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.request import Request
    from clreduce._core import _Observer
    from clreduce._devices.layout import Shape

_FIELDS_OF_TOTALS = {"count", "x", "xx"}


def _has_totals(request: Request) -> bool:
    """Integers wrap, so a lone sum of them needs none: its partial results are exact."""
    statistic = request.statistic
    wraps = statistic.converts and kind_of(request.rounded_dtypes[0]) not in "fc"
    return not wraps and not statistic.fields.isdisjoint({"x", "xx"})


@dataclass(eq=False, repr=False)  # Each generated method adds to the time of the import.
class State(Versioned):
    shape: Shape  # of the result
    has_items: bool  # whether the slices have any length, masked elements included
    hidden: NDArray[np.bool_] | None  # the outputs with nothing left; None if nothing was masked
    parts: dict[str, Any]  # any "totals", and a part for each row that needs more, by its name
    unit: str | None = None  # of the elements, if any block has named one

    @classmethod
    def outline(cls, request: Request, block: Block) -> State:
        """All but the parts."""
        shape = block.x.shape
        hidden = np.ravel(empty_slices(request, block)) if block.masked else None
        has_items = request.slice_items(shape) > 0
        return cls(request.result_shape(shape), has_items, hidden, {}, block.units[0])

    @classmethod
    def of(
        cls, request: Request, block: Block, place: Place, observe: Callable[[], _Observer | None]
    ) -> State:
        parts: dict[str, Any] = {}
        if _has_totals(request):
            parts["totals"] = Totals.of(request, block, observe())
        for row in request.statistic.rows:
            own = request._replace(statistic=request.statistic.of_rows(row))
            if own.statistic.gives_position:
                parts[row] = Positions.of(own, block, place, observe())
            elif "totals" not in parts or not own.statistic.fields <= _FIELDS_OF_TOTALS:
                parts[row] = Results.of(own, block, observe())
        return replace(cls.outline(request, block), parts=parts)

    def merged(self, *others: State) -> State:
        state = self
        for other in others:
            state = state.joined(other, state._merged_parts(other))
        return state

    def _merged_parts(self, other: State) -> dict[str, Any]:
        # A Dask block that is all masked adds nothing, and may have another dtype than the rest.
        if other.hidden is not None and other.hidden.all():
            return self.parts
        if self.hidden is not None and self.hidden.all():
            return other.parts
        return {key: part.merged(other.parts[key]) for key, part in self.parts.items()}

    def joined(self, other: State, parts: dict[str, Any]) -> State:
        """As `merged`, for a caller that has the merged `parts` already."""
        hidden = None
        if self.hidden is not None or other.hidden is not None:
            hidden = np.logical_and(self.nothing_left(), other.nothing_left())
        unit = units.common(self.unit, other.unit, "the blocks of this array")
        return State(self.shape, self.has_items or other.has_items, hidden, parts, unit)

    def nothing_left(self) -> NDArray[np.bool_] | bool:
        return not self.has_items if self.hidden is None else self.hidden

    def outcome(self, request: Request, whole: Shape = ()) -> Outcome:
        """Of a request whose fields the state has. The `whole` array's shape is of no account."""
        statistic, ddof = request.statistic, request.options.get("ddof", 0)
        if not request.has_initial:
            require_elements(statistic, self.has_items)
        results, notes = [], 0
        wanted = zip(statistic.rows, request.rounded_dtypes, request.result_dtypes, strict=True)
        for row, rounded, final in wanted:
            part = self.parts.get(row) or self.parts["totals"]
            if "initial" in request.options:
                part = self._with_initial(part, request)
            elif statistic.of_rows(row).picks and "totals" in self.parts:
                part = self._without_identities(part)
            values, more_notes = part.finish(statistic.of_rows(row), rounded, ddof, self.hidden)
            results.append(dtypes.cast(values, final).reshape(self.shape))
            notes |= more_notes
        hidden = None if self.hidden is None else self.hidden.reshape(self.shape).copy()
        return Outcome(results, hidden, notes)

    def _without_identities(self, part: Results) -> Results:
        """An output that `where` has left without elements must not show the extreme of nothing."""
        dtype = part.values.dtype
        empty = part.values == identity(part.merger, dtype)
        if self.hidden is not None:
            empty &= ~self.hidden
        if not empty.any() or not (empty := empty & (self.parts["totals"].counts() == 0)).any():
            return part
        if kind_of(dtype) != "f":
            raise no_extreme(part.merger.name, dtype)
        values = part.values.copy()
        values[empty] = np.nan
        return Results(part.merger, values)

    def _with_initial(self, part: Totals | Results, request: Request) -> Totals | Results:
        """The part with `initial` as one more element of each output."""
        initial = np.asarray(request.options["initial"])
        if isinstance(part, Totals):
            # With `out=`, or Dask blocks that are wider than declared, `initial` need not have the
            # elements' dtype. The widest one holds both totals.
            element, outputs, squares = part.form
            widest = np.dtype(np.complex128 if element.kind == "c" else np.float64)
            part = Totals(widest, outputs, squares, part.sums.save())
            initial = dtypes.cast(initial, widest)
        statistic = request.statistic.skipping_nan(False)
        options: Any = {"result": initial.dtype}
        alone = request._replace(
            statistic=statistic, axes=(), vector=None, device="host", options=options
        )
        last: Any = type(part).of(alone, Block((np.broadcast_to(initial, self.shape),)), None)
        return part.merged(last)

    def __sizeof__(self) -> int:
        """Lets Dask's scheduler, and sys.getsizeof(), see the memory behind a state."""
        hidden_bytes = 0 if self.hidden is None else self.hidden.nbytes
        return hidden_bytes + sum(part.__sizeof__() for part in self.parts.values())
