"""xarray's arrays, whose data may be in memory, in a Dask array, or still in a file."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers import stored
from clreduce._containers.contents import Source

if TYPE_CHECKING:
    from clreduce._containers.contents import Block, Key


def source_of(obj: Any) -> Source | None:
    """Of a `DataArray` or a `Variable` that has been opened but not loaded, unless it is small."""
    variable = getattr(obj, "variable", obj)
    if variable._in_memory or math.prod(variable.shape) <= stored.SMALL_ITEMS:
        return None
    # xarray counts other libraries' arrays as not in memory too. Reading nothing tells them apart.
    try:
        sample = variable[(slice(0, 0),) * variable.ndim].data
    except IndexError:  # xarray cannot take nothing of an axis that has been reversed.
        sample = variable[(slice(0, 1),) * variable.ndim].data
    return _Unloaded(variable) if type(sample) is np.ndarray else None


class _Unloaded(Source):
    masked = False  # xarray decodes what is missing as NaN.

    def __init__(self, variable: Any) -> None:
        self._variable, self.shape, self.dtype = variable, variable.shape, variable.dtype
        if lengths := variable.encoding.get("preferred_chunks"):
            self.chunk = tuple(int(np.max(lengths.get(dim, 1))) for dim in variable.dims)

    def _read(self, key: Key) -> Block:
        return np.asarray(self._variable[key].data, self.dtype), None
