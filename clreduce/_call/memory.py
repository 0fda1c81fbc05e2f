"""Runs a request on arrays in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call.inputs import Block
from clreduce._call.outcome import Outcome, notes_on
from clreduce._call.statistics import STATISTICS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.request import Request
    from clreduce._core import _Observer, _Options


def outcome_of(
    request: Request, block: Block, observer: _Observer | None, destination: _Options | None = None
) -> Outcome:
    """The block lies in one place. `destination` has the core's options `out` or `make`."""
    if not block.masked:
        results, notes = _run(request, block, observer, destination)
        return Outcome(results, None, notes | _notes_on_no_outputs(request, block))

    statistic = request.statistic
    can_count = not (statistic.skips_nan or statistic.gives_several or statistic.is_quantile)
    if block.labels and can_count and not destination:
        # The groups' counts come from the same reading, and tell which are hidden.
        with_counts = request._replace(statistic=statistic.of_rows(*statistic.rows, "count"))
        (result, counts), _ = with_counts.run(block, observer)
        return Outcome([result], counts == 0, 0)

    hidden = empty_slices(request, block, _at_standstill(observer, block))
    results, notes = _run(request, block, observer, destination)
    visible_notes = notes and _visible_notes(request, block, notes, hidden)
    may_refuse = statistic.refuses_all_nan or (statistic.picks and block.labels)
    may_refuse = may_refuse or statistic.is_quantile
    if destination and may_refuse and notes & ~visible_notes & _core.EMPTY:
        # The core has spared `out` for an error that masked slices do not draw.
        request.run(block, None, destination | {"fills_empty": True})
    if request.shape_of_q:
        hidden = np.broadcast_to(hidden, request.result_shape(block.x.shape)).copy()
    return Outcome(results, hidden, visible_notes)


def _run(
    request: Request, block: Block, observer: _Observer | None, destination: _Options | None
) -> tuple[list[Any], int]:
    result, notes = request.run(block, observer, destination)
    return list(result) if request.statistic.gives_several else [result], notes


def _notes_on_no_outputs(request: Request, block: Block) -> int:
    """NumPy goes by the length of a slice, even if there is no slice."""
    if 0 not in block.x.shape or block.masks or block.labels or request.statistic.skips_nan:
        return 0
    return notes_on(request.slice_items(block.x.shape), request.too_few, None)


def _at_standstill(observer: _Observer | None, block: Block) -> _Observer | None:
    """For a pass ahead of the call's own. No profile sees it, and progress stays at zero."""
    on_progress = observer and observer[1]
    return (None, lambda *_: on_progress(0, block.nbytes)) if on_progress else None


def empty_slices(
    request: Request, block: Block, observer: _Observer | None = None
) -> NDArray[np.bool_]:
    """For each output, whether the masks leave it no element."""
    if block.labels:
        counting = request._replace(statistic=STATISTICS["count"], options={})
        return np.asarray(counting.run(block.x_alone(), observer)[0] == 0)
    shape = block.x.shape
    if not block.masks:
        return np.full(request.per_axis(shape, None, 1), not request.slice_items(shape))
    (mask, keeps), *others = block.with_masks_joined().masks
    name, placement = "any" if keeps else "all", (request.vector, request.device)
    options: _Options | None = {"masks": tuple(others)} if others else None
    found, _ = _core.compute(
        name, mask, request.axes, request.keepdims, *placement, observer, options
    )
    return np.asarray(~found if keeps else found)


def _visible_notes(request: Request, block: Block, notes: int, hidden: NDArray[np.bool_]) -> int:
    """Those of `notes` that concern outputs which are not `hidden`."""
    statistic, too_few = request.statistic, request.too_few or 0
    if not (statistic.skips_nan or too_few > 0):
        return 0
    if len(block.operands) == 1:
        counts = request.for_statistic(statistic.of_rows("count")).run(block, None)[0]
    else:  # An element is skipped if any operand is NaN there, so the count has to see them all.
        both = request._replace(statistic=statistic.of_rows(statistic.rows[0], "count"))
        counts = both.run(block, None)[0][1]
    return notes & notes_on(counts, too_few, hidden)
