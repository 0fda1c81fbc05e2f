"""The way from a public function's arguments to its result."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from clreduce import _arguments, _dtypes, _notes, _output, _strides
from clreduce._call import Call
from clreduce._complete import complete, without_unit
from clreduce._containers import Contents, masked, pairing
from clreduce._containers.kinds import is_masked as has_own_mask
from clreduce._containers.kinds import is_pyopencl
from clreduce._containers.pairing import Placed
from clreduce._grouped import common
from clreduce._grouped.block import Block, is_cuda, outputs_in_memory
from clreduce._grouped.inputs import (
    Inputs,
    Labels,
    block_of,
    described,
    opened,
    spread,
    where_of,
)
from clreduce._grouped.pairing import along, axes_of_weights
from clreduce._grouped.prepare import make_task, real_operand
from clreduce._grouped.task import Task
from clreduce._operands import in_one_place
from clreduce._reductions import REDUCTIONS
from clreduce._views import View, ViewOwner, in_library, on_host, upload_into

if TYPE_CHECKING:
    from clreduce._views import Operand


def reduce(
    name: str,
    a: Any,
    axis: Any,
    keepdims: Any,
    placement: tuple[Any, Any],
    out: Any,
    where: Any,
    dtype: Any,
    initial: Any,
    ddof: Any,
    by: Any,
    weights: Any,
) -> Any:
    """As `_reduce.reduce`, for a call that has `by` or `weights`, or needs cells for Dask."""
    if (
        keepdims is False
        and where is True
        and initial is ...
        and dtype is placement[0] is placement[1] is None
        and (result := common.directly(name, (a, weights), axis, by, ddof, out)) is not None
    ):
        return result
    reduction = REDUCTIONS[name]
    if reduction.order:
        from clreduce._grouped.dask_products import norm  # It imports Dask, which is optional.

        return norm(reduction, a, axis, keepdims, placement)
    x = opened(a, reduction.argument)
    shape = described(x).shape
    axes = _arguments.reduced_axes(reduction, axis, len(shape))
    labels = None if by is None else Labels.of(by, tuple(shape[at] for at in axes))
    operands = [Placed("a", a), Placed("where", where), along("by", by, axes, len(shape))]
    y = None if weights is None else real_operand(weights, "weights")
    if y is not None:
        weighted = axes_of_weights(a, weights, shape, described(y).shape, axis)
        is_broadcast = weighted == tuple(range(len(shape) - len(weighted), len(shape)))
        y = y if is_broadcast else spread(y, weighted, len(shape))
        operands.append(along("weights", weights, weighted, len(shape)))
    pairing.check(*operands)
    initial = ... if initial is None else _arguments.given(initial, ...)
    if y is None and (initial is not ... or out is not None):
        initial = without_unit(reduction, a, x if isinstance(x, Contents) else None, out, initial)
    inputs = Inputs(shape, x, y, where_of(where, shape), labels)
    if inputs.is_lazy:
        _arguments.refuse_out_for_dask(out)
    task = make_task(reduction, inputs, axes, keepdims, placement, out, dtype, initial, ddof)
    if initial is ... and inputs.where is not None:
        _notes.require_elements(task.reduction, 1, has_where=True)
    if labels is None and reduction.gives_several:
        _notes.require_elements(task.reduction, math.prod(shape[at] for at in axes) != 0)
    results = run(task, inputs, out, isinstance(a, ViewOwner))
    return tuple(results) if reduction.gives_several else results[0]


def run(task: Task, inputs: Inputs, out: Any = None, in_own_context: bool = False) -> list[Any]:
    """The results. `in_own_context` says that x is a DeviceArray."""
    if inputs.is_lazy:
        from clreduce._grouped.dask_graph import build  # It imports Dask, which is optional.

        return build(task, inputs)
    shape = task.result_shape(inputs.shape)
    target = None if out is None else _output.checked(out, shape)
    home = None  # of CUDA arrays, whose results are arrays of their library
    if any(each.source and each.source.shape == inputs.shape for each in inputs.arrays()):
        from clreduce._grouped.stored import outputs_of  # Few programs need it.

        outputs, is_masked = outputs_of(task, inputs)
    else:
        x, y, where = (each and each.whole() for each in (inputs.x, inputs.y, inputs.where))
        block, is_masked = block_of(inputs.shape, x, y, where), task.masked
        if _is_dot_product(task, block):
            return [_as_dot_product(task, block, out)]
        block, uploaded_bytes = _in_one_place(task, block, inputs.labels, in_own_context)
        direct = target if isinstance(target, View) and not is_pyopencl(out) else None
        if out is None and not is_masked and is_cuda(block.x):
            home = block.x.buffer
            if task.size is not None and task.casts:
                strides = _strides.contiguous(shape, task.casts[-1].itemsize)
                direct = home.library.empty(home, shape, strides, task.casts[-1])
        outputs = outputs_in_memory(task, block, direct, uploaded_bytes)
        if not outputs:
            return [in_library(direct, home) if home else out]

    results, hidden = task.conclude(outputs, is_masked)
    if target is None:
        results = task.presented(results, hidden)
        return [in_library(r, home) if home and not has_own_mask(r) else r for r in results]
    if isinstance(target, View):
        upload_into(target, results[0])
    else:
        target[...] = results[0]
    masked.replace_mask(out, False if hidden is None else hidden)
    return [out]


def _is_dot_product(task: Task, block: Block) -> bool:
    """Whether it is a weighted sum that the kernels of `vecdot` can do, which are faster."""
    return (
        task.size is None
        and block.y is not None
        and task.reduction.name == "sum"
        and _dtypes.kind_of(task.element) == _dtypes.kind_of(task.casts[0]) == "f"
        and len(set(task.casts)) == 1
        and len(block.masks) <= 2
        and not task.has_initial
    )


def _as_dot_product(task: Task, block: Block, out: Any) -> Any:
    assert block.y is not None
    call = Call(
        REDUCTIONS["dot"],
        block.x,
        task.axes,
        task.keepdims,
        task.vector,
        task.device,
        {"y": block.y, "convert": task.element, "result": task.casts[0]},
        task.masked,
    )
    if block.masks:
        call.options["masks"] = tuple(block.masks)
    return complete(call, out)


def _in_one_place(
    task: Task, block: Block, labels: Labels | None, in_own_context: bool
) -> tuple[Block, int]:
    """With the labels, which go where the elements are; and the bytes that were uploaded."""
    if labels and is_cuda(labels.values):
        block = block._replace(x=in_one_place([block.x, labels.values])[0][0])
    second = [] if block.y is None else [block.y]
    (x, *others), uploaded_bytes = in_one_place([block.x, *second, *(m for m, _ in block.masks)])
    y = others.pop(0) if second else None
    masks = [(mask, keeps) for mask, (_, keeps) in zip(others, block.masks, strict=True)]
    if labels is None:
        return Block(x, y, masks), uploaded_bytes
    values: Operand = labels.values
    if not isinstance(x, View):
        values = on_host(values)
    elif labels.prepared and (in_own_context or is_cuda(x)):
        values = labels.prepared._beside(x)
    else:
        (_, values), label_bytes = in_one_place([x, values])
        uploaded_bytes += label_bytes
    if not labels.are_offsets:
        values = spread(values, task.axes, len(x.shape))
    return Block(x, y, masks, values, labels.are_offsets), uploaded_bytes
