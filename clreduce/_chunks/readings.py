"""The calls of the core that take a block into a partial state, each in the loops that suit it.

The core adds exact sums to a state itself. A plain statistic that loses nothing by finishing early,
such as a minimum, is quicker in its own loops. Its results then go in as one more frame: an element
for each output.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce._call import dtypes
from clreduce._call.inputs import Block, Labels
from clreduce._call.memory import empty_slices
from clreduce._call.request import Request
from clreduce._call.statistics import STATISTICS
from clreduce._containers.times import is_time
from clreduce._devices import observe
from clreduce._devices.views import View, kind_of, on_host

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._chunks.plan import Batch
    from clreduce._core import Partial, _Observer, _Options

# With more, the speed of the plain loops along the reduced axes repays what they cost an output.
_MOST_FRAMES, _MOST_FRAMES_WITH_PRODUCTS = 96, 256
_LEAST_OUTPUTS = 8  # that the core's loop for frames takes

# The statistic that merges the results of another, where that is not the same one.
_MERGED_BY = {"count": "sum", "count_nonzero": "sum", "norminf": "max"}


class _Sink(NamedTuple):
    """The first argument of `Partial.added`."""

    groups: NDArray[np.int64] | None = None
    positions: NDArray[np.int64] | None = None
    only_marks: bool = False
    most_bytes: int = 0


def is_plain(request: Request) -> bool:
    """Whether the plain loops take it, and with one array of numbers."""
    is_of_one_array = request.groups is None and len(request.operand_dtypes) == 1
    return is_of_one_array and request.statistic.is_plain and not is_time(request.element)


def _finishes_early(request: Request) -> bool:
    """Integers wrap, so partial sums of them lose nothing either."""
    statistic = request.statistic
    if statistic.gives_several or not is_plain(request):
        return False
    wraps = statistic.converts and kind_of(request.rounded_dtypes[0]) not in "fc"
    return wraps or statistic.fields.isdisjoint({"x", "xx"})


def merger_of(request: Request) -> Request:
    """The request that makes the results of this one out of its state."""
    if not _finishes_early(request) or request.statistic.gives_position:
        return request
    statistic, (dtype,) = request.statistic, request.rounded_dtypes
    options: Any = {"initial": 0.0} if statistic.name == "norminf" else {}
    if "initial" in request.options:
        options["initial"] = request.options["initial"]
    merger = statistic.of_rows(_MERGED_BY.get(statistic.name, statistic.name))
    return request._replace(
        statistic=merger, operand_dtypes=(dtype,), options=options | {"result": dtype}
    )


def added(
    partial: Partial,
    request: Request,
    block: Block,
    observer: _Observer | None,
    batch: Batch | None,
    most_bytes: int,
) -> Partial:
    """As `State.added`. The watchers see one call, however many readings it takes."""
    sink = _Sink(most_bytes=most_bytes)
    if request.statistic.name == "norm1" and (block.labels or _is_few_frames(request, block)):
        request, block = _as_sum_of_magnitudes(request, block)
    if (
        block.labels
        and not request.bins_x
        and block.labels.size > request.slice_items(block.x.shape)
    ):
        own, groups = block.labels.among_own_groups()
        block, sink = block._replace(labels=own).in_one_place()[0], sink._replace(groups=groups)
    if request.statistic.gives_position and batch and not _finishes_early(request):
        sink = sink._replace(positions=_positions_of_rows(request, block, batch))

    first, *extremes = _readings_of(request, block)
    observers = observe.in_turn(observer, [block.nbytes] * (1 + len(extremes)))
    if _finishes_early(request):
        partial, has_empty = _with_results(partial, request, block, next(observers), batch, sink)
    else:
        partial, has_empty = partial.added(sink, *first.core_arguments(block, next(observers)))
    for reading, own_observer in zip(extremes, observers, strict=True):
        uncounted = sink._replace(only_marks=True)  # The first reading has counted the elements.
        partial, _ = _with_results(partial, reading, block, own_observer, batch, uncounted)
    if has_empty and request.statistic.skips_nan:
        partial = _with_marks(partial, request, block, sink)
    return partial


def _as_sum_of_magnitudes(request: Request, block: Block) -> tuple[Request, Block]:
    """Cells take elements only as they are."""
    magnitudes = np.asarray(np.abs(on_host(block.x)))
    if magnitudes.dtype.kind == "i":  # The least integer has no signed magnitude.
        magnitudes = magnitudes.view(f"u{magnitudes.itemsize}")
    request = request.for_statistic(request.statistic.of_rows("mean"))
    block, _ = block._replace(operands=(magnitudes,)).in_one_place()
    return request._replace(operand_dtypes=(magnitudes.dtype,)), block


def _readings_of(request: Request, block: Block) -> list[Request]:
    """One for the sums, or for everything; and then any for extremes beside those."""
    statistic = request.statistic
    if statistic.name == "norm2":  # Its own loops do not tell the two infinities apart.
        statistic = statistic.of_rows("var")
    whole = request.for_statistic(statistic)
    if _is_few_frames(request, block):
        return [whole._replace(options=whole.options | {"in_cells": True})]
    if not (is_plain(request) and statistic.gives_several):
        return [whole]
    extremes = [row for row in statistic.rows if STATISTICS[row].picks]
    rows = ("var" if "xx" in statistic.fields else "sum", *extremes)
    return [request.for_statistic(statistic.of_rows(row)) for row in rows]


def _is_few_frames(request: Request, block: Block) -> bool:
    """Whether the block would be reduced on the host, and has few rows of many outputs."""
    x, rows = block.x, request.slice_items(block.x.shape)
    has_products = "xx" in request.statistic.fields or len(block.operands) > 1
    most = _MOST_FRAMES_WITH_PRODUCTS if has_products else _MOST_FRAMES
    if not (0 < rows <= most and isinstance(x, np.ndarray)):
        return False
    if x.size < rows * max(rows, _LEAST_OUTPUTS):
        return False
    is_declared = np.can_cast(x.dtype, request.operand_dtypes[0], "equiv")
    is_complex_dot = request.element.kind == "c" and "xy" in request.statistic.fields
    suits_cells = not is_complex_dot and request.statistic.name != "norminf"
    return request.names_no_device and is_declared and suits_cells


def _positions_of_rows(request: Request, block: Block, batch: Batch) -> NDArray[np.int64]:
    rows = batch.in_whole(np.arange(request.slice_items(block.x.shape)))
    columns = math.prod(request.kept_shape(block.x.shape))
    return np.broadcast_to(rows[:, None], (rows.size, columns))


def _with_results(
    partial: Partial,
    request: Request,
    block: Block,
    observer: _Observer | None,
    batch: Batch | None,
    sink: _Sink,
) -> tuple[Partial, bool]:
    """Takes in the block's results, for a request that finishes early."""
    if 0 in block.x.shape:
        return partial, False
    statistic, (dtype,) = request.statistic, request.rounded_dtypes
    options: _Options = {"result": dtype} if statistic.converts else {}
    results = np.ravel(request.for_statistic(statistic).run(block, observer, options)[0])
    if statistic.gives_position and batch:
        sink = sink._replace(positions=batch.in_whole(results)[None])
        frame = _picked(request, block, results)
    else:
        hidden = np.ravel(empty_slices(request, block)) if block.masks else None
        masks = () if hidden is None else ((hidden, False),)
        frame = Block((dtypes.cast(results, dtype),), masks)  # Dask may have widened the block.
    return _with_frame(partial, merger_of(request).statistic.core_names, frame, (), sink)


def _picked(request: Request, block: Block, positions: NDArray[np.intp]) -> Block:
    """The elements at those positions along one axis, or along all, and their masks.

    Dask may have widened some blocks, so the elements get a dtype that any block's would.
    """
    if isinstance(block.x, View):
        raise TypeError(
            f"{request.statistic.called} needs a Dask array whose blocks are in host memory"
        )

    def pick(array: Any) -> NDArray[Any]:
        if len(request.axes) != 1:
            return np.asarray(on_host(array).flat[positions])
        kept = request.kept_shape(array.shape)
        indices = np.expand_dims(positions.reshape(kept), request.axes)
        return np.take_along_axis(on_host(array), indices, request.axes[0]).ravel()

    declared = request.element
    widest = "f8" if kind_of(declared) == "f" else "u8" if declared.char in "LQ" else "i8"
    masks = tuple((pick(mask), keeps) for mask, keeps in block.masks)
    return Block((dtypes.cast(pick(block.x), np.dtype(widest)),), masks)


def _with_marks(partial: Partial, request: Request, block: Block, sink: _Sink) -> Partial:
    """Marks the outputs that masks leave some element, so that skipping all does not hide them."""
    outputs = math.prod(request.kept_shape(block.x.shape))
    if block.labels and not block.masks:  # Then one column stands for all.
        shape = [length if at in request.axes else 1 for at, length in enumerate(block.x.shape)]
        block = block._replace(operands=(np.broadcast_to(np.float32(0), shape),))
        block = block._replace(labels=block.labels and block.labels.on_host())
        request = request._replace(vector=None, device="host")
    hidden = empty_slices(request, block)
    labels = block.labels and Labels(np.arange(block.labels.size), block.labels.size)
    if labels:
        hidden = np.moveaxis(hidden, request.group_axis, 0)
    groups = labels.size if labels else 1
    if not groups * outputs:
        return partial
    hidden = np.broadcast_to(hidden.reshape(groups, -1), (groups, outputs))
    frames = Block((np.broadcast_to(np.float32(0), hidden.shape),), ((hidden, False),), labels)
    marks = sink._replace(positions=None, only_marks=True)
    return _with_frame(partial, "count", frames, (0,), marks)[0]


def with_uncounted(partial: Partial, name: str, frame: Block) -> Partial:
    """Takes in a frame for a statistic, but for the count. Its outputs are then not hidden."""
    return _with_frame(partial, name, frame, (), _Sink(only_marks=True))[0]


def _with_frame(
    partial: Partial, name: str, frame: Block, axes: tuple[int, ...], sink: _Sink
) -> tuple[Partial, bool]:
    request = Request(STATISTICS[name], (), axes, False, None, None, "host", {"in_cells": True})
    return partial.added(sink, *request.core_arguments(frame, None))
