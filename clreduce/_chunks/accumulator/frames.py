"""Adds a chunk of a few frames to a state in one pass, without making a state of the chunk.

A frame is one element for each output.
"""

from __future__ import annotations

import math
import os
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._chunks.parts import Results, Totals, identity

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.inputs import Block
    from clreduce._call.request import Request
    from clreduce._chunks.accumulator.settings import Settings
    from clreduce._core import _Observer

# With more, an engine's speed along the reduced axes repays the states that it has to merge.
_MOST_FRAMES = 32


def suits(request: Request, block: Block) -> bool:
    """Whether the request would run on the host, and has few frames of many outputs."""
    device = request.device or os.environ.get("CLREDUCE_DEVICE") or "host"
    on_host = (
        isinstance(block.x, np.ndarray) and request.vector is None and device.lower() == "host"
    )
    outputs = math.prod(request.result_shape(block.x.shape))
    return on_host and 0 < request.slice_items(block.x.shape) <= min(_MOST_FRAMES, outputs)


def empty_parts(settings: Settings, dtype: np.dtype[Any], outputs: int) -> dict[str, Any]:
    parts: dict[str, Any] = {"totals": Totals(dtype, outputs, settings.squares)}
    for stat in settings.extremes:
        statistic = settings.statistic(stat, dtype)
        parts[stat] = Results(statistic, np.full(outputs, identity(statistic, dtype)))
    return parts


def added(
    parts: dict[str, Any], request: Request, block: Block, observer: _Observer | None
) -> dict[str, Any]:
    """An Accumulator's `parts` with the elements of `block`. The old ones stay as they are."""
    start = time.perf_counter()
    sums, least, greatest, threads = parts["totals"].sums.add(
        _rows(block.x, request),
        tuple((_rows(mask, request), keeps) for mask, keeps in block.masks),
        request.statistic.skips_nan,
        *(parts[stat].values[None] if stat in parts else None for stat in ("min", "max")),
        observer,
    )
    new: dict[str, Any] = {"totals": parts["totals"].with_sums(sums)}
    for stat, values in (("min", least), ("max", greatest)):
        if values is not None:
            new[stat] = Results(parts[stat].merger, values[0])
    if on_run := observer and observer[0]:
        reason = "the chunk is a few frames in host memory"
        on_run(None, "frames", 1, time.perf_counter() - start, 0, reason, threads, "exact", 0)
    return new


def _rows(array: Any, request: Request) -> NDArray[Any]:
    """A dense row for each frame. It is a copy only if the frames do not lie so."""
    axes, frames = request.axes, request.slice_items(array.shape)
    rows = np.moveaxis(array, axes, range(len(axes))).reshape(frames, -1)
    return rows if rows.strides[1] == rows.itemsize else np.ascontiguousarray(rows)
