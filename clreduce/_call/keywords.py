"""The arguments that say which elements count, and for what: `where`, `by` and `weights`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clreduce._call.inputs import Inputs, Labels, opened_real, opened_where, placed_along
from clreduce._call.weights import along, axes_of_weights
from clreduce._containers import pairing
from clreduce._containers.pairing import Placed
from clreduce._devices import layout

if TYPE_CHECKING:
    from clreduce._call.windows import Windows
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
        factors, place = _opened_weights(weights, placed, shape, axis)
        operands += (factors,)
        keywords.append(place)
    pairing.check(*placed, *keywords)
    return Inputs(shape, operands, opened_where(where, shape), labels)


def with_windows(
    inputs: Inputs,
    data: dict[str, Any],
    axis: int,
    windows: Windows,
    by: Any,
    on: Any,
    weights: Any,
) -> Inputs:
    """As `with_keywords`, for moving `windows`, which were made of `by` and `on`."""
    shape, operands = inputs.shape, inputs.operands
    placed = [Placed(*each) for each in data.items()]
    keywords = [along("by", by, (axis,), len(shape)), along("on", on, (axis,), len(shape))]
    if weights is not None:
        factors, place = _opened_weights(weights, placed, shape, axis)
        operands += (factors,)
        keywords.append(place)
    pairing.check(*placed, *keywords)
    return Inputs(shape, operands, windows=windows)


def _opened_weights(
    weights: Any, data: list[Placed], shape: Shape, axis: Any
) -> tuple[Any, Placed]:
    """In a shape that broadcasts to `shape`; and where the user's own axes then stand."""
    factors = opened_real(weights, "weights")
    axes = axes_of_weights(data, weights, shape, factors.shape, axis)
    return placed_along(factors, axes, len(shape)), along("weights", weights, axes, len(shape))


def opened_pair(x: Any, y: Any) -> Inputs:
    """Two real arrays that are broadcast against each other."""
    first, second = opened_real(x, "x"), opened_real(y, "y")
    pairing.check(Placed("x", x), Placed("y", y))
    if (shape := layout.broadcast_together(first.shape, second.shape)) is None:
        raise ValueError(
            f"x and y have shapes {first.shape} and {second.shape}, which do not broadcast"
        )
    return Inputs(shape, (first, second))
