"""Reductions after `groupby` and `resample`. xarray numbers the groups, and names them."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clreduce._accessors.guard import guarded
from clreduce._accessors.xarray.by_group import GROUP, GroupReduction
from clreduce._accessors.xarray.elements import is_extension
from clreduce._accessors.xarray.labels import axes_of, dims_of, filled, keeps_attrs
from clreduce._accessors.xarray.methods import Statistics, WeightedStatistics
from clreduce._accessors.xarray.statistics import Statistic
from clreduce._devices.views import kind_of


def _with_every_variable_along(dataset: xr.Dataset, dims: tuple[Hashable, ...]) -> xr.Dataset:
    """Where groups overlap, xarray repeats a variable without their dimension for each member."""
    sizes = {dim: dataset.sizes[dim] for dim in dims}
    repeated = {
        name: variable.set_dims({**variable.sizes, **sizes})
        for name, variable in dataset.data_vars.variables.items()
        if not axes_of(variable, dims) and not is_extension(variable)
    }
    return dataset.assign(repeated)


def _coords_of(key: Any, name: Hashable, is_alone: bool) -> Any:
    """Those of the dimension `name`, which runs over the groups of `key`."""
    if not key.encoded.coords:  # It is a dimension without labels.
        return {}
    if isinstance(key.full_index, pd.MultiIndex):
        return xr.Coordinates.from_pandas_multiindex(key.full_index, name)
    present = key.encoded.coords.variables[key.name]
    # An index has no dtype for text of a fixed width, which xarray keeps if it need not reindex.
    keeps_dtype = is_alone and present.dtype.kind in "SU" and present.size == len(key.full_index)
    return {name: (name, present.data if keeps_dtype else key.full_index, key.codes.attrs)}


def _with_empty_groups(by_group: xr.Variable, present: Any, size: int) -> xr.Variable:
    """The results of the groups `present`, among the missing values of the others."""
    numbered = xr.DataArray(by_group, {GROUP: present})
    fill: dict[str, Any] = {}
    # Left to itself, xarray refuses bfloat16, and may change the dtype of an empty array.
    if (kind := kind_of(by_group.dtype)) in "fOmM":
        fill["fill_value"] = np.array("NaT" if kind in "mM" else np.nan, by_group.dtype)
    return numbered.reindex({GROUP: range(size)}, **fill).variable


class _Grouping:
    def __init__(self, obj: Any, grouped: Any, resamples: bool = False) -> None:
        """`grouped` is what xarray's own `groupby` or `resample` of `obj` returns."""
        self._obj = obj
        self._keys, codes = grouped.groupers, grouped.encoded.codes.variable
        if codes.chunks is not None:
            raise NotImplementedError(
                ".exact cannot group by a lazy array; compute the group first"
            )
        self._names = [codes.dims[0] if resamples else key.name for key in self._keys]
        self._sizes = [len(key.full_index) for key in self._keys]
        # Only groups with members are reduced. As in xarray, the others are NaN even in a count.
        numbered = codes.to_numpy()
        is_present = np.bincount(numbered.ravel() + 1, minlength=math.prod(self._sizes) + 1)[1:] > 0
        self._present = np.flatnonzero(is_present)
        if not is_present.all():
            numbered = np.where(numbered < 0, -1, np.cumsum(is_present)[numbered] - 1)
        self._codes = xr.Variable(codes.dims, numbered)

    @guarded
    def _reduce(self, statistic: Statistic, dim: Any) -> Any:
        obj = self._obj
        along = tuple(each for each in self._codes.dims if each in obj.dims)
        dims = dims_of(dim, along, obj.dims)
        if absent := [each for each in dims if each not in obj.dims]:
            raise ValueError(f"cannot reduce over {absent}, as the dimensions are {list(obj.dims)}")
        if not set(along) <= set(dims):
            raise NotImplementedError(
                f"after grouping, .exact needs dim to include {along}, but it is {dim!r}"
            )
        if isinstance(obj, xr.Dataset):
            obj = obj.drop_vars([name for name in self._names if name in obj.data_vars])
            if len(along) < self._codes.ndim:
                obj = _with_every_variable_along(obj, along)

        statistic = replace(statistic, beside_nan=len(self._present) < math.prod(self._sizes))
        # Groups that overlap, such as seasons, are numbered along a dimension of their own.
        with_codes = [*dims, *self._codes.dims]
        reduction = GroupReduction(statistic, with_codes, self._codes, len(self._present))

        def compute(label: Hashable, variable: xr.Variable) -> xr.Variable:
            return self._of_all_groups(reduction.of(label, variable))

        return filled(self._with_groups(statistic.labels(obj, dims)), obj, compute)

    def _with_groups(self, labels: Any) -> Any:
        labels = labels.expand_dims(dict(zip(self._names, self._sizes, strict=True)))
        for name, key in zip(self._names, self._keys, strict=True):
            labels = labels.assign_coords(_coords_of(key, name, len(self._keys) == 1))
        if isinstance(labels, xr.Dataset) and len(self._names) == 1:
            return labels
        if isinstance(labels, xr.Dataset):
            last = {name: labels.variables[name].transpose(..., *self._names) for name in labels}
            return labels.assign(last)
        # In an array, a lone key stands where its one dimension stood. Others come last.
        places = {dim: at for at, dim in enumerate(self._obj.dims)}
        if self._codes.ndim == len(self._names) == 1:
            places[self._names[0]] = places[self._codes.dims[0]]
        else:
            places |= dict.fromkeys(self._names, len(places))
        order = sorted(labels.dims, key=lambda dim: places.get(dim, len(places)))
        return labels.transpose(*order, transpose_coords=False)

    def _of_all_groups(self, by_group: xr.Variable) -> xr.Variable:
        """With a dimension for each key."""
        if len(self._present) < (size := math.prod(self._sizes)):
            by_group = _with_empty_groups(by_group, self._present, size)
        at, dims, shape = by_group.get_axis_num(GROUP), list(by_group.dims), list(by_group.shape)
        dims[at : at + 1], shape[at : at + 1] = self._names, self._sizes
        return xr.Variable(dims, by_group.data.reshape(shape))


class Grouped(_Grouping, Statistics):
    """The exact reductions of each group."""

    def _reduce(self, statistic: Statistic, dim: Any) -> Any:
        kept = replace(statistic, keep_attrs=keeps_attrs(statistic.keep_attrs))
        return super()._reduce(kept, dim)


class WeightedGrouped(_Grouping, WeightedStatistics):
    """The exact weighted reductions of each group."""

    def __init__(self, obj: Any, grouped: Any, weights: xr.DataArray) -> None:
        super().__init__(obj, grouped)
        self._weights = weights
