"""What a call has found, and NumPy's reactions to slices with too few elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._call.statistics import ALL_NAN, Statistic
from clreduce._containers import masked
from clreduce._containers.caller import warn
from clreduce._devices.views import View, on_host

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.request import Request

_NO_DOF = "Degrees of freedom <= 0 for slice"


def require_elements(statistic: Statistic, has_items: bool, has_where: bool = False) -> None:
    """Raise if `statistic`, without `initial`, could be left with nothing to pick."""
    if statistic.gives_position and not has_items:
        raise ValueError(f"attempt to get {statistic.name} of an empty sequence")
    if not statistic.ufunc:
        return
    if statistic.gives_several and not has_items:
        raise ValueError(f"{statistic.called} of a zero-size slice has no minimum and no maximum")
    if has_where and not statistic.gives_several:
        raise ValueError(
            f"reduction operation '{statistic.ufunc}' does not have an identity, so to use a where "
            "mask one has to specify 'initial'"
        )
    if not has_items:
        raise no_identity(statistic.ufunc)


def no_identity(operation: str) -> ValueError:
    return ValueError(f"zero-size array to reduction operation {operation} which has no identity")


def no_extreme(row: str, dtype: np.dtype[Any]) -> ValueError:
    """For integers, in a call that takes `where` but no `initial`."""
    return ValueError(
        f"where= has left some output without elements, and {dtype.newbyteorder('=')} has no NaN "
        f"to stand for its {row}; use masked arrays to get a masked result"
    )


def any_visible(holds: Any, hidden: NDArray[np.bool_] | None) -> bool:
    """Whether something holds for an output that is not hidden."""
    return bool(np.any(holds if hidden is None else holds & ~hidden))


def notes_on(counts: Any, ddof: float | None, hidden: NDArray[np.bool_] | None) -> int:
    """The core's notes on outputs of so many elements, of which those that are hidden draw none."""
    notes = _core.EMPTY if any_visible(counts == 0, hidden) else 0
    if ddof is not None and any_visible(counts <= ddof, hidden):
        notes |= _core.NO_DOF
    return notes


def react(statistic: Statistic, notes: int, element: np.dtype[Any], by_groups: bool) -> None:
    """Warn or raise about the notes on a call without `initial`. Empty groups are usual."""
    is_empty = notes & _core.EMPTY
    if is_empty and statistic.name == "element_at_quantile" and element.kind in "iub":
        raise ValueError(
            f"some slice has no elements, and {element.newbyteorder('=')} has no NaN to stand for "
            f"its {statistic.called}; use a method that interpolates, or a masked array"
        )
    if by_groups:
        if is_empty and statistic.picks and element.kind in "iub":
            raise ValueError(
                f"a group has no elements, so {statistic.called} of {element.newbyteorder('=')} "
                "needs initial= to give it a value"
            )
        return
    if is_empty and statistic.ufunc and element.kind in "iub":
        raise no_extreme(statistic.name if statistic.picks else "min", element)
    if is_empty and statistic.refuses_all_nan:
        raise ValueError(ALL_NAN)
    if is_empty and statistic.empty_warning and not statistic.quiet:
        warn(statistic.empty_warning)
    if notes & _core.NO_DOF and not statistic.quiet:
        warn(_NO_DOF + "." if statistic.skips_nan else _NO_DOF)


class Outcome(NamedTuple):
    """It is the same whether the data was in memory, in a file or in Dask's blocks."""

    results: list[Any]  # for each row of the statistic: an array, a scalar or a CUDA library's view
    hidden: Any  # where masks have left nothing; None unless the results are masked arrays
    notes: int  # on the outputs that are not hidden

    def report(self, request: Request) -> None:
        """Warn or raise."""
        rows = request.statistic.rows
        if "weightless" in rows:
            weightless = on_host(self.results[rows.index("weightless")])
            if any_visible(weightless, self.hidden):
                raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        if self.notes and "initial" not in request.options:
            react(request.statistic, self.notes, request.element, request.groups is not None)

    def presented(self, request: Request) -> list[Any]:
        """The results as scalars, masked arrays and CUDA arrays, where they are to be."""
        statistic = request.statistic
        if not statistic.gives_several:
            return [_presented(self.results[0], self.hidden)]
        results = dict(zip(statistic.rows, self.results, strict=True))
        masks = {row: None if row == "count" else self.hidden for row in results}
        if request.groups is not None and "min" in results and request.element.kind in "iub":
            # No integer can stand for the extremes of an empty group.
            masks["min"] = masks["max"] = on_host(results["count"]) == 0
        return [
            _presented(results[row], None if mask is None else mask.copy())
            for row, mask in masks.items()
        ]


def _presented(result: Any, hidden: Any) -> Any:
    if isinstance(result, View):
        if hidden is None:
            return result.buffer.library.array(result)
        result = on_host(result)
    if type(result) is np.ndarray and result.ndim == 0:
        result = result[()]
    return result if hidden is None else masked.wrap(result, hidden)
