"""Running sums."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

import clreduce
from clreduce._accessors.guard import computing
from clreduce._accessors.xarray import routing
from clreduce._accessors.xarray.elements import Numbers, nan_where


@dataclass(frozen=True)
class RunningSum:
    """The `routing.Operation` of `cumsum`. A variable may have only one of `dims`."""

    dims: list[Hashable]
    skipna: bool | None
    name: str = "cumsum"
    takes_times = False

    def _own_dims(self, variable: xr.Variable) -> list[Any]:
        return [dim for dim in self.dims if dim in variable.dims]

    def new_sizes(self, variable: xr.Variable) -> dict[Hashable, int]:
        return {dim: variable.sizes[dim] for dim in self._own_dims(variable)}

    def by_clreduce(self, numbers: Numbers) -> xr.Variable:
        values, gaps = numbers.values, numbers.gaps
        (axis,) = values.get_axis_num(self._own_dims(values))
        data = numbers.unloaded() if gaps is None else values.data  # A gap holds a zero.
        skips = numbers.skips(self.skipna)
        # The dtype of `out`, unlike `dtype=`, leaves the elements as they are.
        out = np.empty(data.shape) if numbers.sums_to_float(skips) else None
        with computing(data):
            result = (clreduce.nancumsum if skips else clreduce.cumsum)(data, axis, out=out)
        if gaps is not None and not skips:
            result = nan_where(np.logical_or.accumulate(gaps.data, axis), result)
        return xr.Variable(values.dims, result)

    def by_xarray(self, variable: xr.Variable) -> xr.Variable:
        return variable.cumsum(self._own_dims(variable), skipna=self.skipna)

    def of(self, label: Hashable, variable: xr.Variable) -> xr.Variable:
        own = self._own_dims(variable)
        if len(own) > 1:
            raise NotImplementedError(f".exact.cumsum needs one dim, not all of {own}")
        return routing.applied(self, label, variable) if own else variable.copy()
