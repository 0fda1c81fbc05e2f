"""Runs a request on arrays in files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call.outcome import Outcome
from clreduce._call.windows import Windows
from clreduce._chunks.file_quantiles import Selection
from clreduce._chunks.file_reductions import Reduction
from clreduce._chunks.file_scans import Scan
from clreduce._containers.times import is_time

if TYPE_CHECKING:
    from clreduce._call.inputs import Inputs
    from clreduce._call.output import Output
    from clreduce._call.request import Request


def outcome_of(request: Request, inputs: Inputs, output: Output | None) -> Outcome:
    """It has been reported, and has gone to any `output`."""
    target = output.operand if output and _may_fill(output.operand, request, inputs) else None
    if inputs.windows:
        found = Scan(request, inputs, inputs.windows, target).run()
    else:
        kind = Selection if request.statistic.is_quantile else Reduction
        found = kind(request, inputs, target).run()
        if found.hidden is not None and not request.masked and (inputs.where or inputs.labels):
            # netCDF4 has begun to mask, so the empty outputs before that have to be hidden too.
            found = kind(request._replace(masked=True), inputs, target).run()
    found.report(request)
    if output and target is None:
        _core.copy(output.operand, np.asarray(found.results[0]), None)
    return found


def _may_fill(target: Any, request: Request, inputs: Inputs) -> bool:
    """Whether outputs can go to `target` before all is read."""
    statistic = request.statistic
    may_raise = statistic.refuses_all_nan or (statistic.picks and request.groups is not None)
    may_raise = may_raise or (statistic.is_quantile and request.result_dtypes[0].kind in "iub")
    may_overflow = is_time(request.element)
    if may_raise or may_overflow or not isinstance(target, np.ndarray):
        return False
    arrays = [inputs.labels and inputs.labels.values, *(inputs.windows or Windows()).arrays]
    for each in inputs.arrays:
        if each.source and each.source.in_memory:
            return False
        arrays += [each.elements, each.mask]
    return not any(isinstance(x, np.ndarray) and np.may_share_memory(target, x) for x in arrays)
