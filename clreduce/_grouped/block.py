"""Takes arrays in memory through the core."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np

from clreduce import _core, _observe, _strides
from clreduce._grouped.recipe import PAIRS, POSITION, Output, Pass, real_dtype
from clreduce._operands import broadcast, transposed
from clreduce._views import View, on_host, upload_beside

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._core import _Observer, _Options, _Windows
    from clreduce._grouped.task import Task
    from clreduce._strides import Shape
    from clreduce._views import Operand


class Block(NamedTuple):
    """All of one shape, but for offsets, and all in one place."""

    x: Operand
    y: Operand | None
    masks: list[tuple[Operand, bool]]  # each with the value that keeps an element
    labels: Operand | None = None
    are_offsets: bool = False


def is_cuda(x: Any) -> TypeGuard[View]:
    return isinstance(x, View) and x.buffer.library is not None


def _component(x: Operand, k: int) -> Operand:
    if not isinstance(x, View):
        return x.imag if k else x.real
    dtype = real_dtype(x.dtype)
    return x._replace(offset=x.offset + k * dtype.itemsize, dtype=dtype)


def _at_most_two(masks: list[tuple[Operand, bool]], x: Operand) -> list[tuple[Operand, bool]]:
    """The core takes no more. Only masked arrays have others, which lie in host memory."""
    while len(masks) > 2:
        (first, keeps), (second, also_keeps), *others = masks
        both = np.asarray((on_host(first) == keeps) & (on_host(second) == also_keeps))
        masks = [(upload_beside(both, x) if isinstance(x, View) else both, True), *others]
    return masks


class Layout(NamedTuple):
    """The order in which the core goes through the axes, and lays out its results."""

    kept: list[int]
    reduced: list[int]
    groups_first: bool

    @classmethod
    def of(cls, task: Task, block: Block) -> Layout:
        shape = block.x.shape
        pitches = [
            abs(step) if step and length > 1 else math.inf
            for length, step in zip(shape, block.x.strides, strict=True)
        ]
        order = sorted(range(len(shape)), key=pitches.__getitem__, reverse=True)
        counts_rows = block.are_offsets or task.passes[0].fields & POSITION
        kept = [at for at in order if at not in task.axes]
        reduced = list(task.axes) if counts_rows else [at for at in order if at in task.axes]
        return cls(kept, reduced, not kept or order[-1] == kept[-1])

    def by_group(self, flat: NDArray[Any], shape: Shape, groups: int) -> NDArray[Any]:
        """A result of the core as groups times the kept axes, and then any axis of its own."""
        lengths = [shape[at] for at in self.kept]
        first = 0 if self.groups_first else len(lengths)
        array = flat.reshape(*lengths[:first], groups, *lengths[first:], *flat.shape[1:])
        order = [first, *(self.kept.index(at) + self.groups_first for at in sorted(self.kept))]
        return array.transpose(*order, *range(len(order), array.ndim))

    def as_flat(self, task: Task, out: View) -> View | None:
        """A result as the core lays it out, if its strides are such."""
        if task.size is None or not self.groups_first or self.kept != sorted(self.kept):
            return None
        is_dense = _strides.is_contiguous(out.shape, out.strides, out.dtype.itemsize)
        if not is_dense or math.prod(out.shape[: task.group_axis]) != 1:
            return None
        flat = out.with_layout((math.prod(out.shape),), (out.dtype.itemsize,))
        return None if out.offset % out.dtype.itemsize else flat


def run_pass(
    task: Task,
    step: Pass,
    block: Block,
    groups: int,
    outputs: tuple[Output, ...],
    observer: _Observer | None,
    layout: Layout,
    out: View | None = None,
) -> tuple[list[NDArray[Any]], _Windows]:
    """The `outputs`, each as groups times the kept axes; none if the one has gone to `out`."""
    x, y, masks, labels, are_offsets = block
    if x.dtype.kind == "c":
        if y is not None and step.skips_nan:
            masks = [*masks, (x, True)]
        x, y = _component(x, step.component or 0), _component(x, 1) if y is None else y
    order = layout.kept + layout.reduced
    options: _Options = {"convert": task.element, "ddof": task.ddof or 0}
    if y is not None and step.fields & PAIRS:
        options["y"] = transposed(y, order)
    if masks:
        pairs = _at_most_two(masks, x)
        options["masks"] = tuple((transposed(mask, order), keeps) for mask, keeps in pairs)
    if out is not None:
        options["out"] = out
    if labels is not None and not are_offsets:
        labels = transposed(broadcast(labels, x.shape, "by"), order)
    results, windows = _core.tabulate(
        "nancount" if step.skips_nan else "count",
        transposed(x, order),
        tuple(range(len(layout.kept), len(order))),
        False,
        task.vector,
        task.device,
        observer,
        options,
        (step.fields, outputs, labels, are_offsets, groups, layout.groups_first),
    )
    return [layout.by_group(result, x.shape, groups) for result in results], windows


def outputs_in_memory(
    task: Task, block: Block, out: View | None = None, uploaded_bytes: int = 0
) -> dict[str, NDArray[Any]]:
    """None at all if the core could write the result to `out`."""
    layout, groups = Layout.of(task, block), 1 if task.size is None else task.size
    first = task.passes[0]
    if out is not None:
        operands = [block.x, block.y, block.labels, *(mask for mask, _ in block.masks)]
        is_apart = not any(out.buffer.overlaps(x.buffer) for x in operands if isinstance(x, View))
        is_lone = len(task.passes) == len(first.outputs) == 1 and {*task.casts} == {out.dtype}
        is_beside = isinstance(block.x, View) and is_apart and is_lone
        out = layout.as_flat(task, out) if is_beside else None

    pass_bytes = math.prod(block.x.shape) * block.x.dtype.itemsize
    pieces = _observe.Pieces(pass_bytes * len(task.passes)) if len(task.passes) > 1 else None
    outputs: dict[str, NDArray[Any]] = {}
    for step in task.passes:
        observer = pieces.observer(pass_bytes) if pieces else _observe.after_upload(uploaded_bytes)
        wanted = tuple(step.outputs.values())
        results, _ = run_pass(task, step, block, groups, wanted, observer, layout, out)
        outputs.update(zip(step.outputs, map(task.arranged, results), strict=False))
    if pieces:
        pieces.finish()
    return outputs
