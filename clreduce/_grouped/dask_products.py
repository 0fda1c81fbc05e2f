"""Dot products and norms of Dask arrays, as weighted sums and as cells of squares."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np

from clreduce import _arguments, _core, _dtypes
from clreduce._blocks.norms import magnitudes
from clreduce._containers import integers, unpack
from clreduce._grouped.dask_graph import as_dask, build, stretched
from clreduce._grouped.inputs import Inputs, opened
from clreduce._grouped.prepare import make_task
from clreduce._reductions import REDUCTIONS, Reduction

if TYPE_CHECKING:
    from collections.abc import Callable

    from clreduce._strides import Shape


def _join(real: Any, imag: Any) -> Any:
    joined = np.empty(np.shape(real), np.result_type(real, 1j))
    joined.real, joined.imag = np.ma.getdata(real), np.ma.getdata(imag)
    if np.ma.isMaskedArray(real):
        return np.ma.MaskedArray(joined, np.ma.getmaskarray(real))[()]
    return joined[()]


def _converted(a: Any, dtype: np.dtype[Any], cast: Callable[..., Any] = _dtypes.cast) -> Any:
    """As `astype`, which would follow the floating-point mode of Dask's threads."""
    if a.dtype == dtype:
        return a
    return a.map_blocks(partial(cast, dtype=dtype), meta=a._meta.astype(dtype))


def _cast_keeping_integers(block: Any, dtype: np.dtype[Any]) -> Any:
    contents = unpack(block, "an operand")
    integers.check_promotion(contents.elements, contents.masks(), dtype, "an operand")
    return _dtypes.cast(block, dtype)


class LazyPair:
    """Two operands of which one at least is a Dask array, as `_products` has two in memory."""

    def __init__(self, **arrays: Any) -> None:
        self.x, self.y = (as_dask(opened(obj, name), name) for name, obj in arrays.items())
        self.dtype = _dtypes.common(*map(_dtypes.supported, (self.x.dtype, self.y.dtype), arrays))
        if math.isnan(sum(self.x.shape + self.y.shape)):
            raise ValueError("a dot product needs known chunk sizes; call compute_chunk_sizes()")

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.x.shape, self.y.shape

    def apply(self, change: Callable[[Any], Any]) -> None:
        self.x, self.y = change(self.x), change(self.y)

    def reshape(self, shape: Shape, other: Shape) -> Shape:
        self.apply(da.ravel)
        return (math.prod(shape),)

    def broadcast(self, shape: Shape) -> None:
        self.x, self.y = stretched(self.x, shape, self.y), stretched(self.y, shape, self.x)

    def multiply(
        self,
        name: str,
        axes: Shape,
        vector: Any,
        device: Any,
        out: Any = None,
        keepdims: bool = False,
    ) -> Any:
        _arguments.refuse_out_for_dask(out)

        def total(x: Any, y: Any, axes: Shape, dtype: np.dtype[Any]) -> Any:
            inputs, placement = Inputs(x.shape, x, y, None, None), (vector, device)
            task = make_task(REDUCTIONS["sum"], inputs, axes, keepdims, placement, result=dtype)
            return build(task, inputs)[0]

        if self.dtype.kind != "c":
            return total(self.x, self.y, axes, self.dtype)
        # Each component of the result is a real dot product, along one more axis.
        x, y = (_converted(each, self.dtype, _cast_keeping_integers) for each in (self.x, self.y))
        y = y.rechunk(x.chunks)
        imag = -x.imag if name == "vdot" else x.imag
        parts = [
            total(da.stack(first, -1), da.stack(second, -1), (*axes, x.ndim), imag.dtype)
            for first, second in [
                ([x.real, -imag], [y.real, y.imag]),
                ([x.real, imag], [y.imag, y.real]),
            ]
        ]
        joined = da.map_blocks(_join, *parts, meta=parts[0]._meta.astype(self.dtype))
        return joined[..., 0] if keepdims else joined


def norm(reduction: Reduction, a: Any, axis: Any, keepdims: Any, placement: tuple[Any, Any]) -> Any:
    _dtypes.check_elements(reduction, a.dtype)
    axes = _arguments.reduced_axes(reduction, axis, a.ndim)
    result = _core.result_dtype(reduction.name, a.dtype)
    if reduction.order != 2:
        a = a.map_blocks(magnitudes, meta=magnitudes(a._meta))
    if reduction.order not in (1, 2):  # Rounding keeps the order.
        a, reduction = _converted(a, result), REDUCTIONS["max"]
    inputs = Inputs(a.shape, a, None, None, None)
    task = make_task(
        reduction,
        inputs,
        axes,
        keepdims,
        placement,
        initial=0 if reduction.picks else ...,
        statistic="sum" if reduction.order == 1 else None,
        result=result,
    )
    return build(task, inputs)[0]
