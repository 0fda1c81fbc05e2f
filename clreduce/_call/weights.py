"""Which axes of the array a call's other operands run along."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from clreduce._call import arguments
from clreduce._containers import pairing
from clreduce._containers.pairing import Placed
from clreduce._devices import layout

if TYPE_CHECKING:
    from clreduce._devices.layout import Shape


def along(argument: str, obj: Any, axes: Shape, ndim: int) -> Placed:
    """For an argument whose own axes are these `axes` of the array."""
    return Placed(argument, obj, [at - ndim for at in axes])


def axes_of_weights(data: list[Placed], weights: Any, shape: Shape, own: Shape, axis: Any) -> Shape:
    """The axis of the `data` for each axis of `weights`. They have the shapes `shape` and `own`.

    Weights with fewer dimensions have two readings: along the reduced axes, or broadcast.
    `by=` takes those axes in the array's order and `np.average` in that of `axis`, so both count.
    """
    ndim = len(shape)
    if own == shape:
        return tuple(range(ndim))
    readings = []
    if len(own) < ndim and axis is not None:
        listed = axis if isinstance(axis, tuple) else (axis,)
        given = tuple(arguments.one_axis(each, ndim) for each in listed)
        for axes in dict.fromkeys([given, tuple(sorted(given))]):
            # A length that Dask does not know is NaN, and goes only with another such.
            if repr(own) == repr(tuple(shape[at] for at in axes)):
                readings.append(axes)
    is_known = not math.isnan(sum(own))
    if layout.may_broadcast(own, shape) and (is_known or not readings):
        readings.append(tuple(range(ndim - len(own), ndim)))
    if not readings:
        cure = "; call compute_chunk_sizes()" if math.isnan(sum(shape + own)) else ""
        raise ValueError(
            f"weights has shape {own}, which does not broadcast to {shape}, and does not have the "
            f"lengths of the reduced axes{cure}"
        )
    if len(readings) > 1:
        readings = _distinct(readings, own)
    if len(readings) == 1:
        return readings[0]
    for axes in readings:  # Labels, if there are any, make for better advice.
        pairing.check(*data, along("weights", weights, axes, ndim))
    choices = ", or ".join(_spelling(axes, ndim) for axes in readings)
    raise ValueError(
        f"weights of shape {own} fit an array of shape {shape} in more than one way; pass {choices}"
    )


def _distinct(readings: list[Shape], own: Shape) -> list[Shape]:
    """Where an axis of length 1 stands makes no difference."""
    long_axes = [at for at, length in enumerate(own) if length != 1]
    return list({tuple(axes[at] for at in long_axes): axes for axes in readings}.values())


def _spelling(axes: Shape, ndim: int) -> str:
    """Such as "weights[:, None] for axis 0"."""
    order = tuple(sorted(range(len(axes)), key=axes.__getitem__))
    turned = "" if order == tuple(range(len(axes))) else f".transpose{order}"
    key = ", ".join(":" if at in axes else "None" for at in range(ndim))
    place = f"axis {axes[0]}" if len(axes) == 1 else f"axes {axes}"
    return f"weights{turned}[{key}] for {place}"


def refuse_column_against_row(x: Shape, y: Shape, axes: Shape) -> None:
    """Broadcasting would pair every element with every other, which always gives a covariance of 0.

    Shapes such as (time, n, 1) and (time, 1, m), which give a matrix along time, are welcome.
    """
    lengths = layout.side_by_side(x, y)
    only_x = {at for at, (n, m) in enumerate(lengths) if n != 1 and m == 1}
    only_y = {at for at, (n, m) in enumerate(lengths) if n == 1 and m != 1}
    if not (only_x and only_y):
        return
    reduces_x, reduces_y = not only_x.isdisjoint(axes), not only_y.isdisjoint(axes)
    reduces_shared_axis = any(1 not in lengths[at] for at in axes)
    if (reduces_x and reduces_y) or ((reduces_x or reduces_y) and not reduces_shared_axis):
        raise ValueError(
            f"x and y have shapes {x} and {y}, which sets a column against a row; "
            "give them one shape, as with ravel()"
        )
