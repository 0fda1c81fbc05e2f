"""A scan whose arguments have been checked, and the totals that carry a running sum onwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core, _dtypes
from clreduce._call import Call
from clreduce._operands import sliced
from clreduce._reductions import REDUCTIONS
from clreduce._strides import boxes
from clreduce._views import View

if TYPE_CHECKING:
    from clreduce._core import _Options
    from clreduce._partial.states import Totals
    from clreduce._strides import Shape
    from clreduce._views import Operand

Key = tuple[slice, ...]


class Elements(NamedTuple):
    x: Operand
    mask: Operand | None = None  # true where an element is missing

    def part(self, key: Key) -> Elements:
        return Elements(sliced(self.x, key), None if self.mask is None else sliced(self.mask, key))


class Scan(NamedTuple):
    """The core reads the first six fields by position."""

    statistic: str  # sum; with a window also mean, var, std, min or max
    skip_nan: bool
    window: int  # or 0 for a running sum
    min_count: int
    ddof: float
    via: np.dtype[Any]  # what the elements become first

    casts: list[np.dtype[Any]]  # the dtype to round to, and any that the result is then cast to
    axis: int
    ahead: int  # the elements of a window that come after its entry
    vector: bool | None
    device: str | None

    def along(self, start: int, stop: int) -> Key:
        return (slice(None),) * self.axis + (slice(start, stop),)

    def lines(self, shape: Shape, most: int) -> Iterator[Key]:
        """Cuts an array into parts of at most so many whole lines."""
        kept = tuple(1 if axis == self.axis else length for axis, length in enumerate(shape))
        for key in boxes(kept, most):
            yield (*key[: self.axis], slice(None), *key[self.axis + 1 :])

    def totals(self, elements: Elements, before: Totals | None = None) -> Totals:
        """The exact sum of each line, on top of those `before`."""
        from clreduce._partial.states import Totals  # Most calls need none.

        x, mask = elements
        options: _Options = {} if mask is None else {"masks": ((mask, False),)}
        if not np.can_cast(x.dtype, self.via, "equiv"):
            options["convert"] = self.via
        reduction = REDUCTIONS["sum"].skipping_nan(self.skip_nan)
        device = None if isinstance(x, View) else "host"
        call = Call(reduction, x, (self.axis,), True, None, device, options)
        totals = Totals.of(call, False, None)
        return totals if before is None else before.merged(totals)


def choose_dtypes(
    name: str, element: np.dtype[Any], dtype: Any, out: np.dtype[Any] | None
) -> tuple[np.dtype[Any], list[np.dtype[Any]]]:
    """A scan's `via` and `casts`, by the rules of the reduction `name`."""
    reduction, default = REDUCTIONS[name], _core.result_dtype(name, element)
    options: _Options = {}
    casts = []
    if dtype is not None:
        casts.append(_dtypes.supported(dtype, "dtype="))
        options = _dtypes.for_dtype(reduction, element, casts[0], "a running sum")
    if out is not None:
        casts.append(_dtypes.supported(out, "out"))
        options = options or _dtypes.for_out(reduction, element, casts[0])
    via, result = options.get("convert", element), options.get("result", default)
    if result.kind == "c" and element.kind != "c":
        via = result = np.finfo(result).dtype  # The imaginary parts are zeros.
    _dtypes.warn_if_discarding(result, *casts)
    return via, [result, *casts]
