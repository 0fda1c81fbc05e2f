"""A statistic of each group of one variable."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

import clreduce
from clreduce._accessors.xarray.elements import Numbers, is_extension
from clreduce._accessors.xarray.labels import axes_of
from clreduce._accessors.xarray.statistics import Reduction, Statistic

GROUP = "__clreduce_group__"  # the dimension that runs over the groups of all keys together
_MEMBER = "__clreduce_member__"  # the one that runs over the members of a group


@dataclass(frozen=True)
class GroupReduction:
    """The `routing.Operation` whose result has the dimension `GROUP`."""

    statistic: Statistic
    dims: list[Hashable]  # with those of `codes`
    codes: xr.Variable  # the group of each position, or -1
    count: int  # of the groups, which all have members
    takes_times = True

    @property
    def name(self) -> str:
        return self.statistic.name

    def new_sizes(self, variable: xr.Variable) -> dict[Hashable, int]:
        return {GROUP: self.count}

    def of(self, label: Hashable, variable: xr.Variable) -> xr.Variable:
        has_members = axes_of(variable, self.codes.dims) or self.statistic.spans(self.codes.dims)
        if has_members:
            return self.statistic.applied(self, label, variable)
        shared = Reduction(self.statistic, self.dims).of(label, variable)  # by every group
        once: xr.Variable = xr.Variable.concat([shared], GROUP)
        return once.isel({GROUP: np.zeros(self.count, int)})

    def by_clreduce(self, numbers: Numbers) -> xr.Variable:
        if numbers.gaps is not None and not (numbers.gaps & (self.codes >= 0)).data.any():
            numbers = replace(numbers, gaps=None)  # Those outside the groups change no dtype.
        numbers = self.statistic.operand(numbers)
        if not set(self.codes.dims) <= set(numbers.values.dims):
            numbers = numbers.with_dims({**numbers.values.sizes, **self.codes.sizes})
        kept = [dim for dim in numbers.values.dims if dim not in self.dims]
        kept.insert(axes_of(numbers.values, self.dims)[0], GROUP)
        return xr.Variable(kept, self.statistic.of(numbers, self.dims, self._by(numbers.values)))

    def _by(self, variable: xr.Variable) -> Any:
        """The group of each position along all the reduced dimensions, in no more memory."""
        sizes = {dim: n for dim, n in variable.sizes.items() if dim in self.dims}
        if 0 in sizes.values():  # No code is left to tell how many groups there are.
            if self.name in ("min", "max"):
                raise ValueError(f"the groups have no elements, and so no {self.name}")
            return clreduce.Groups.from_offsets(np.zeros(self.count + 1, int))
        codes = self.codes.set_dims(list(sizes)).data
        if variable.chunks is None or len(sizes) == self.codes.ndim:
            return np.broadcast_to(codes, tuple(sizes.values()))
        import dask.array as da  # It is optional, and would copy what NumPy has broadcast.

        chunks = {dim: variable.chunksizes[dim] for dim in sizes}
        own = tuple(chunks[dim] if dim in self.codes.dims else (1,) for dim in sizes)
        lazy = da.broadcast_to(da.from_array(codes, own), (*sizes.values(),), (*chunks.values(),))
        return clreduce.Groups(lazy, self.count)

    def by_xarray(self, variable: xr.Variable) -> xr.Variable:
        """One group at a time, as xarray does without flox."""
        if self.name == "count":
            summed = replace(self, statistic=replace(self.statistic, name="sum"))
            return summed.by_clreduce(Numbers(variable.notnull()))
        if is_extension(variable):  # Older versions of xarray cannot pick from Arrow's arrays.
            variable = variable.as_numpy()
        along: Hashable = self.codes.dims[0]
        if self.codes.ndim > 1:
            along = _MEMBER
            variable = variable.set_dims({**variable.sizes, **self.codes.sizes})
            variable = variable.stack({along: self.codes.dims})
        codes = self.codes.data.ravel()
        ends = np.cumsum(np.bincount(codes + 1))
        members = np.split(np.argsort(codes, kind="stable"), ends)[1:-1]  # The first are in none.
        results = [
            self.statistic.by_xarray(variable.isel({along: each}), [along, *self.dims])
            for each in members
        ]
        joined: xr.Variable = xr.Variable.concat(results, GROUP)
        return joined
