"""Complex dot products of Dask arrays. Cells hold real products, so each part is a real one."""

from __future__ import annotations

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from clreduce._call import dtypes
from clreduce._call.inputs import Inputs
from clreduce._call.request import Request
from clreduce._chunks.dask.blocks import as_dask, stretched
from clreduce._chunks.dask.reductions import build
from clreduce._containers import integers


def needs_splitting(request: Request) -> bool:
    """A 64-bit integer must not be converted. Cells take it as they do a real weight."""
    is_complex_dot = request.statistic.name in ("dot", "vdot") and request.element.kind == "c"
    return is_complex_dot and not any(map(integers.is_long, request.operand_dtypes))


def _join(real: Any, imag: Any) -> Any:
    joined = np.empty(np.shape(real), np.result_type(real, 1j))
    joined.real, joined.imag = np.ma.getdata(real), np.ma.getdata(imag)
    if np.ma.isMaskedArray(real):
        return np.ma.MaskedArray(joined, np.ma.getmaskarray(real))[()]
    return joined[()]


def _converted(a: Any, dtype: np.dtype[Any]) -> Any:
    """As `astype`, which would follow the floating-point mode of Dask's threads."""
    if a.dtype == dtype:
        return a
    return a.map_blocks(partial(dtypes.cast, dtype=dtype), meta=a._meta.astype(dtype))


def complex_dot(request: Request, inputs: Inputs) -> Any:
    first, second = map(as_dask, inputs.operands, ("a", "b"))
    x = _converted(stretched(first, inputs.shape, second), request.element)
    y = _converted(stretched(second, inputs.shape, first), request.element).rechunk(x.chunks)

    def real_dot(terms: list[Any], factors: list[Any]) -> Any:
        """Along the request's axes, and along one more that has these two of each."""
        stacked = Inputs((*x.shape, 2), (da.stack(terms, -1), da.stack(factors, -1)))
        axes, placement = (*request.axes, x.ndim), (request.vector, request.device)
        real = Request.of(request.statistic, stacked, axes, request.keepdims, placement)
        return build(real, stacked)[0]

    imag = -x.imag if request.statistic.name == "vdot" else x.imag
    real_part = real_dot([x.real, -imag], [y.real, y.imag])
    imaginary_part = real_dot([x.real, imag], [y.imag, y.real])
    meta = real_part._meta.astype(request.element)
    joined = da.map_blocks(_join, real_part, imaginary_part, meta=meta)
    return joined[..., 0] if request.keepdims else joined
