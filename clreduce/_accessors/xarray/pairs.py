"""Covariance and correlation."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr

from clreduce._accessors.guard import computing
from clreduce._accessors.numbers import of_pairs
from clreduce._accessors.xarray.elements import real_numbers_in, unmasked
from clreduce._accessors.xarray.labels import (
    after_reducing,
    axes_of,
    dims_of,
    dtype_of,
    hollow,
    thin,
    with_coords_to_compare,
    without_subclass,
)


def paired(method: str, first: xr.DataArray, second: xr.DataArray, dim: Any, ddof: Any) -> Any:
    """xarray's function `method`, which is "cov" or "corr"."""
    pair = xr.align(first, second, join="inner", copy=False)
    every = list({**pair[0].sizes, **pair[1].sizes})
    dims = dims_of(dim, every, every)
    left, right = with_coords_to_compare(*(hollow(thin(each, dims)) for each in pair))
    product = without_subclass(left * right)
    labels = after_reducing(product, dims, None, numeric_only=True)

    operands = [
        real_numbers_in(method, each.name, each.variable.to_base_variable())
        for each in sorted(pair, key=lambda each: each.size)
    ]
    x, y = (each.with_dims(every).unloaded() for each in operands)
    has_gaps = any(each.gaps is not None for each in operands)
    dtype = np.dtype(float) if has_gaps else dtype_of(getattr(xr, method), x.dtype, y.dtype)
    with computing(x, y):
        data = of_pairs(method, x, y, axes_of(product.variable, dims), ddof, dtype)
    return labels.copy(deep=False, data=unmasked(data, np.nan) if has_gaps else data)
