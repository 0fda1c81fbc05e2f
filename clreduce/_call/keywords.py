"""The arguments that say which elements count, and for what: `where`, `by` and `weights`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clreduce._call.inputs import Inputs, Labels, opened_real, opened_where, placed_along
from clreduce._call.weights import along, axes_of_weights
from clreduce._containers import pairing
from clreduce._containers.pairing import Placed

if TYPE_CHECKING:
    from clreduce._devices.layout import Shape


def with_keywords(
    inputs: Inputs, data: dict[str, Any], axis: Any, axes: Shape, where: Any, by: Any, weights: Any
) -> Inputs:
    """`inputs` with the arguments `where`, `by` and `weights`, opened and checked.

    `data` has the operands so far as the user gave them, by name. `axis` reduces the `axes`.
    """
    if where is True and by is None and weights is None:
        return inputs
    shape, operands, labels = inputs.shape, inputs.operands, None
    ndim, placed = len(shape), [Placed(*each) for each in data.items()]
    keywords = [Placed("where", where)]
    if by is not None:
        in_blocks = not inputs.is_lazy and inputs.source() is not None
        labels = Labels.of(by, tuple(shape[at] for at in axes), in_blocks)
        keywords.append(along("by", by, axes, ndim))
    if weights is not None:
        factors = opened_real(weights, "weights")
        weighted_axes = axes_of_weights(placed, weights, shape, factors.shape, axis)
        operands += (placed_along(factors, weighted_axes, ndim),)
        keywords.append(along("weights", weights, weighted_axes, ndim))
    pairing.check(*placed, *keywords)
    return Inputs(shape, operands, opened_where(where, shape), labels)
