"""Picks the graph for a request."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clreduce._chunks.dask import reductions, scans
from clreduce._containers import units
from clreduce._containers.kinds import is_dask

if TYPE_CHECKING:
    from clreduce._call.inputs import Inputs
    from clreduce._call.request import Request


def build(request: Request, inputs: Inputs) -> list[Any]:
    """The lazy results."""
    if is_dask(inputs.x) and (unit := units.unit_of(inputs.x._meta)) is not None:
        units.warn_of_dropping(unit, "a")  # A worker's warning may never reach the caller.
    if inputs.windows:
        return [scans.build(request, inputs, inputs.windows)]
    return reductions.build(request, inputs)
