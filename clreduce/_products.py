"""Dot products and norms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from clreduce import _core, _dtypes, _operands, _strides
from clreduce._arguments import Axes, DeviceLike, flag, given, one_axis, placement
from clreduce._call import Call
from clreduce._complete import complete
from clreduce._containers import pairing, units, unpack
from clreduce._containers.kinds import is_dask
from clreduce._containers.pairing import Placed
from clreduce._docstrings import with_parameters
from clreduce._observe import local
from clreduce._reduce import reduce
from clreduce._reductions import REDUCTIONS
from clreduce._views import View, ViewOwner, copy_to

if TYPE_CHECKING:
    from clreduce._core import _Options
    from clreduce._strides import Shape
    from clreduce._views import Operand

_NORMS = {1: "norm1", 2: "norm2", None: "norm2", math.inf: "norminf"}


@with_parameters()
def dot(
    a: Any, b: Any, out: Any = None, *, vector: bool | None = None, device: DeviceLike = None
) -> Any:
    """The exact dot product of two 1-D arrays, rounded once. Neither is conjugated.

    Examples
    --------
    >>> clreduce.dot([1e200, 3.0, 1e200], [1e200, 2.0, -1e200])
    np.float64(6.0)
    """
    if out is None and (alike := _alike(a, b)) and a.ndim == 1:
        return _multiply_at_once("dot", alike, None, vector, device)
    pair = _pair_of("dot", a=a, b=b)
    first, second = pair.shapes
    if len(first) != 1 or len(second) != 1:
        raise ValueError(
            f"dot takes only 1-D operands, not shapes {first} and {second}; "
            "use vecdot along an axis, or vdot to flatten them"
        )
    if first != second:
        raise ValueError(f"shapes {first} and {second} not aligned")
    pairing.check(Placed("a", a), Placed("b", b))
    return pair.multiply("dot", (0,), vector, device, out)


@with_parameters()
def vdot(a: Any, b: Any, /, *, vector: bool | None = None, device: DeviceLike = None) -> Any:
    """The exact dot product of two arrays flattened in C order, the first conjugated, rounded once.

    Examples
    --------
    >>> clreduce.vdot([1 + 2j, 3j], [1 + 2j, 3j])
    np.complex128(14+0j)
    """
    if alike := _alike(a, b):
        return _multiply_at_once("vdot", alike, None, vector, device)
    pair = _pair_of("vdot", a=a, b=b)
    shape, other = pair.shapes
    pairing.check(
        Placed("a", a, _flattened_places(shape)), Placed("b", b, _flattened_places(other))
    )
    if shape != other:
        if math.prod(shape) != math.prod(other):
            raise ValueError(f"vdot needs operands of one size, not shapes {shape} and {other}")
        shape = pair.reshape(shape, other)
    return pair.multiply("vdot", tuple(range(len(shape))), vector, device)


@with_parameters(axis="int, optional\n    The axis of each operand to multiply along.")
def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """Exact dot products along an axis, `x1` conjugated, each rounded once.

    The other axes are broadcast against each other.

    Examples
    --------
    >>> clreduce.vecdot([[1.0, 2.0], [3.0, 4.0]], [10.0, 1.0])
    array([12., 34.])
    """
    if out is None and keepdims is False and (alike := _alike(x1, x2)) and x1.ndim:
        return _multiply_at_once("vdot", alike, (one_axis(axis, x1.ndim),), vector, device)
    keepdims = flag(given(keepdims, False), "keepdims")
    if isinstance(out, tuple) and len(out) == 1:  # as a ufunc takes it
        (out,) = out
    pair = _pair_of("vecdot", x1=x1, x2=x2)
    shapes = pair.shapes
    if () in shapes:
        raise ValueError("vecdot needs operands of at least one dimension")
    pair.apply(lambda x: _operands.with_axis_moved(x, one_axis(axis, len(x.shape)), len(x.shape)))
    first, second = pair.shapes
    if first[-1] != second[-1]:
        raise ValueError(f"x1 and x2 have lengths {first[-1]} and {second[-1]} along axis {axis}")
    places = [_places_with_axis_last(axis, len(own)) for own in shapes]
    pairing.check(Placed("x1", x1, places[0]), Placed("x2", x2, places[1]))
    if (shape := _strides.broadcast_together(first, second)) is None:
        raise ValueError(
            f"x1 and x2 have shapes {shapes[0]} and {shapes[1]}, which do not broadcast "
            f"beside axis {axis}"
        )
    place = one_axis(axis, len(shape))
    pair.broadcast(shape)
    pair.apply(lambda x: _operands.with_axis_moved(x, len(shape) - 1, place))
    return pair.multiply("vdot", (place,), vector, device, out, keepdims)


@with_parameters()
def vector_norm(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    ord: float = 2,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The exact norm, rounded once. Squares neither overflow nor vanish.

    Complex input has only the 2-norm.

    Examples
    --------
    >>> clreduce.vector_norm([3e200, 4e200], ord=np.inf)
    np.float64(4e+200)
    >>> clreduce.vector_norm(np.float32([3, 4]) * 2**100) / 2**100
    np.float32(5.0)
    """
    try:
        name = _NORMS[ord]
    except (KeyError, TypeError):
        raise ValueError(f"ord must be 1, 2 or inf, not {ord!r}") from None
    return reduce(name, x, axis, keepdims, vector, device)


def _flattened_places(shape: Shape) -> list[int | None]:
    """For `Placed`. An axis of length 1 has no bearing on the order of the elements."""
    places = iter(range(shape.count(1) - len(shape), 0))
    return [None if length == 1 else next(places) for length in shape]


def _places_with_axis_last(axis: SupportsIndex, ndim: int) -> list[int]:
    places = list(range(-ndim, -1))
    places.insert(one_axis(axis, ndim), -1)
    return places


def _alike(a: Any, b: Any) -> tuple[Operand, Operand] | None:
    """The operands of two arrays that the core can multiply as they are."""
    if type(a) is type(b) is np.ndarray:
        return (a, b) if a.shape == b.shape and a.dtype == b.dtype else None
    if isinstance(a, ViewOwner) and isinstance(b, ViewOwner):
        x, y = a._view, b._view
        return (x, y) if x.shape == y.shape and x.dtype == y.dtype else None
    return None


def _multiply_at_once(
    name: str, operands: tuple[Operand, Operand], axes: Shape | None, vector: Any, device: Any
) -> Any:
    x, y = operands
    vector, device = placement(vector, device)
    return _core.reduce(name, x, axes, False, vector, device, local.observer, {"y": y})[0]


def _pair_of(function: str, **arrays: Any) -> Any:
    if not any(map(is_dask, arrays.values())):
        return _Pair(function, **arrays)
    from clreduce._grouped.dask_products import LazyPair  # It imports Dask, which is optional.

    return LazyPair(**arrays)


class _Pair:
    """Two operands and then their masks, on the way to one shape."""

    def __init__(self, function: str, **arrays: Any) -> None:
        both = [unpack(obj, name) for name, obj in arrays.items()]
        self.function = function
        self.units = tuple(each.unit for each in both if each.unit is not None)
        self.masked = any(each.masked for each in both)
        self.operands = [each.elements for each in both]
        self.dtype = _dtypes.common(
            *map(_dtypes.supported, [x.dtype for x in self.operands], arrays)
        )
        self.operands += [each.mask for each in both if each.mask is not None]

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.operands[0].shape, self.operands[1].shape

    def apply(self, change: Callable[[Operand], Operand]) -> None:
        self.operands = [change(x) for x in self.operands]

    def reshape(self, shape: Shape, other: Shape) -> Shape:
        """Give all operands one of the two shapes, without a copy if that can be, and return it."""
        if all(_operands.reshaped(x, other) is not None for x in self.operands):
            shape = other
        self.apply(lambda x: _in_shape(x, shape))
        return shape

    def broadcast(self, shape: Shape) -> None:
        self.apply(lambda x: _operands.broadcast(x, shape, "an operand"))

    def multiply(
        self,
        name: str,
        axes: Shape,
        vector: Any,
        device: Any,
        out: Any = None,
        keepdims: bool = False,
    ) -> Any:
        if self.units:
            units.check_out(out, self.units)
        x, y, *masks = self.operands
        options: _Options = {"y": y}
        if masks:
            options["masks"] = tuple((mask, False) for mask in masks)
        if x.dtype != y.dtype:
            _dtypes.check_pair(x, y, options.get("masks", ()))
            options["convert"] = self.dtype
        vector, device = placement(vector, device)
        call = Call(
            REDUCTIONS[name], x, axes, keepdims, vector, device, options, self.masked, self.function
        )
        return complete(call, out)


def _in_shape(x: Operand, shape: Shape) -> Operand:
    """`x` reshaped, through a copy if no strides can pair its elements with the other's."""
    view = _operands.reshaped(x, shape)
    if view is None:
        return _in_shape(copy_to(x.buffer, x) if isinstance(x, View) else x.copy(), shape)
    return view
