"""The parts of a `State`. None is ever modified, and their arrays have an item for each output."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call import dtypes
from clreduce._call.outcome import any_visible, notes_on
from clreduce._call.statistics import STATISTICS, Statistic
from clreduce._devices.views import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.inputs import Block
    from clreduce._call.request import Request
    from clreduce._core import _Observer, _Options

# The statistic that merges the results of another, where that is not the same one.
_MERGED_BY = {"count": "sum", "count_nonzero": "sum", "norminf": "max"}


def of_pairs(
    statistic: Statistic, pair: tuple[NDArray[Any], ...], options: _Options
) -> NDArray[Any]:
    """Reduce two arrays item by item, by the core's rules for zeros, NaN and subnormals."""
    both = _core.in_standard_mode(lambda: np.stack(pair))  # Dask may have widened one.
    result, _ = _core.compute(statistic.core_names, both, 0, False, None, "host", None, options)
    return np.asarray(result)


def identity(statistic: Statistic, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The value that leaves a min or a max, or a nan form of one, as it is."""
    if kind_of(dtype) == "f":
        least, greatest = (math.nan, math.nan) if statistic.skips_nan else (-math.inf, math.inf)
    else:
        least, greatest = (
            (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
    return np.array(greatest if statistic.name == "min" else least, dtype)


class Totals:
    """Exact counts and sums, and with `squares` sums of squares."""

    def __init__(
        self, dtype: np.dtype[Any], outputs: int, squares: bool, saved: bytes | None = None
    ) -> None:
        self.form = dtype, outputs, squares
        self.sums = _core.StoredSums(dtype, outputs, squares, saved)

    @classmethod
    def of(cls, request: Request, block: Block, observer: _Observer | None) -> Totals:
        """Those that the request's statistic needs."""
        statistic, squares = request.statistic, "xx" in request.statistic.fields
        dtype = request.options.get("convert", block.x.dtype).newbyteorder("=")
        for_norm = statistic.name == "norm2"
        if not statistic.takes_magnitudes:
            statistic = statistic.of_rows("var" if squares else "sum")
        request = request.for_statistic(statistic)
        totals = cls(dtype, math.prod(request.result_shape(block.x.shape)), squares)
        request.run(block, observer, {"sink": totals.sums.sink(for_norm)})
        return totals

    def merged(self, other: Totals) -> Totals:
        totals = Totals(*self.form)
        totals.sums.merge(self.sums, other.sums)
        return totals

    def with_sums(self, sums: _core.StoredSums) -> Totals:
        totals = Totals.__new__(Totals)
        totals.form, totals.sums = self.form, sums
        return totals

    def counts(self) -> NDArray[np.intp]:
        return self.sums.finish("count", np.dtype(np.intp), 0)[0]

    def finish(
        self, statistic: Statistic, dtype: np.dtype[Any], ddof: float, hidden: Any
    ) -> tuple[NDArray[Any], int]:
        """The results, and the notes on those that are not `hidden`."""
        values, notes, _ = self.sums.finish(statistic.core_names, dtype, ddof)
        if notes and hidden is not None:
            notes &= notes_on(self.counts(), ddof, hidden)
        return values, notes

    def __reduce__(self) -> tuple[Any, ...]:
        return Totals, (*self.form, self.sums.save())

    def __sizeof__(self) -> int:
        return self.sums.nbytes


class Results:
    """The results of a statistic that loses nothing by finishing early. `merger` merges them."""

    def __init__(self, merger: Statistic, values: NDArray[Any]) -> None:
        self.merger, self.values = merger, values

    @classmethod
    def of(cls, request: Request, block: Block, observer: _Observer | None) -> Results:
        statistic = request.statistic
        options: _Options = {}
        if statistic.picks and not statistic.skips_nan:
            options["initial"] = identity(statistic, block.x.dtype.newbyteorder("="))
        elif statistic.converts:
            options["result"] = request.rounded_dtypes[0]
        values, _ = request.for_statistic(statistic).run(block, observer, options)
        other = _MERGED_BY.get(statistic.name)
        return cls(STATISTICS[other] if other else statistic, np.ravel(values))

    def merged(self, other: Results) -> Results:
        options: _Options = {"result": self.values.dtype} if self.merger.converts else {}
        return Results(self.merger, of_pairs(self.merger, (self.values, other.values), options))

    def finish(
        self, statistic: Statistic, dtype: np.dtype[Any], ddof: float, hidden: Any
    ) -> tuple[NDArray[Any], int]:
        is_empty = self.merger.skips_nan and any_visible(np.isnan(self.values), hidden)
        return dtypes.cast(self.values.copy(), dtype), _core.EMPTY if is_empty else 0

    def __sizeof__(self) -> int:
        return self.values.nbytes
