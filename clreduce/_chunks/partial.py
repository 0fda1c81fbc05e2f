"""The partial state of any request on one block. Both kinds have `merged` and `outcome`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from clreduce._chunks.cells import CellState
from clreduce._chunks.states import State
from clreduce._containers.times import is_time

if TYPE_CHECKING:
    from clreduce._call.inputs import Block
    from clreduce._call.request import Request
    from clreduce._chunks.positions import Place
    from clreduce._core import _Observer


def needs_cells(request: Request) -> bool:
    is_of_one_array = request.groups is None and len(request.operand_dtypes) == 1
    return not (is_of_one_array and request.statistic.is_plain) or is_time(request.element)


def state_of(
    request: Request, block: Block, place: Place, observe: Callable[[], _Observer | None]
) -> State | CellState:
    """`observe` gives the observer for each reading of the block."""
    kind = CellState if needs_cells(request) else State
    return kind.of(request, block, place, observe)
