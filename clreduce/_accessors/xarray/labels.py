"""xarray labels a result by working on a stand-in without data. The numbers are filled in after."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr

from clreduce._accessors.guard import out_of_turn
from clreduce._accessors.xarray.elements import is_extension
from clreduce._devices.views import kind_of


def dims_of(dim: Any, default: Iterable[Hashable], every: Iterable[Hashable]) -> list[Hashable]:
    if dim is None or dim is ...:
        return list(default if dim is None else every)
    return [dim] if isinstance(dim, str) or not isinstance(dim, Iterable) else list(dim)


def axes_of(variable: xr.Variable, dims: Collection[Hashable]) -> tuple[int, ...]:
    return tuple(at for at, dim in enumerate(variable.dims) if dim in dims)


def keeps_attrs(keep_attrs: bool | None) -> bool:
    """For groups and windows, which keep them by default in every version of xarray."""
    return xr.get_options()["keep_attrs"] is not False if keep_attrs is None else keep_attrs


@functools.cache
def dtype_of(call: Callable[..., Any], *dtypes: np.dtype[Any], **options: Any) -> Any:
    """Of xarray's own result for arrays of `dtypes`. Its rules differ between versions."""
    # xarray cannot reduce bfloat16, every value of which is a float32.
    known = [np.dtype("f4") if each.kind != kind_of(each) else each for each in dtypes]
    arrays = (xr.DataArray(np.arange(2).astype(dtype)) for dtype in known)
    return call(*arrays, **options).dtype


def filled(labels: Any, obj: Any, compute: Callable[[Hashable, xr.Variable], xr.Variable]) -> Any:
    """`labels`, with the data that `compute` gives for the name and each variable of `obj`."""

    def data(name: Hashable, variable: xr.Variable, dims: tuple[Hashable, ...]) -> xr.Variable:
        result = compute(name, variable.to_base_variable())
        return result if result.dims == dims else result.transpose(*dims)

    if isinstance(labels, xr.DataArray):
        variable = data(obj.name, obj.variable, labels.dims)
        if isinstance(labels.variable, xr.IndexVariable):  # which takes only an index as its data
            labels = xr.DataArray(labels.variable.to_base_variable(), labels.coords, name=obj.name)
        return labels.copy(deep=False, data=variable)
    arrays = {
        name: data(name, obj.variables[name], labels.variables[name].dims)
        for name in labels.data_vars
    }
    return labels.copy(deep=False, data=arrays)


def _repeated(element: Any, variable: xr.Variable) -> xr.Variable:
    """With the dimensions of `variable`, in no memory."""
    return xr.Variable(variable.dims, np.broadcast_to(element, variable.shape), fastpath=True)


def _in_memory(variable: xr.Variable) -> Any:
    data = variable.data
    with out_of_turn():
        return np.asarray(data)


def hollow(obj: Any) -> Any:
    """With zeros for data. Those of a Dask array are lazy, so that arithmetic on them is too."""

    def zeros(_: Hashable, variable: xr.Variable) -> xr.Variable:
        if variable.chunks is not None:
            return xr.zeros_like(variable, np.float32)
        return _repeated(np.float32(0), variable)

    return filled(obj, obj, zeros)


def _hollow_but_for_types(dataset: xr.Dataset, dims: list[Hashable], numeric_only: bool) -> Any:
    """With no more of the data than xarray needs to choose the variables that a reduction keeps."""

    def stand_in(_: Hashable, variable: xr.Variable) -> xr.Variable:
        if is_extension(variable):
            return variable
        is_chosen_by_type = numeric_only and axes_of(variable, dims)
        if not is_chosen_by_type or kind_of(variable.dtype) == "f":
            return _repeated(np.float32(0), variable)
        if variable.dtype != object or not variable.size:
            return _repeated(np.zeros((), variable.dtype), variable)
        # Objects are kept if the first one is a date of cftime.
        return _repeated(_in_memory(variable[(slice(1),) * variable.ndim]), variable)

    return filled(dataset, dataset, stand_in)


def without_subclass(obj: Any) -> Any:
    """For the results that xarray puts together anew."""
    if isinstance(obj, xr.Dataset):
        return xr.Dataset(obj.data_vars.variables, obj.coords, obj.attrs)
    return xr.DataArray(obj.variable, obj.coords, name=obj.name)


def thin(obj: Any, dims: Iterable[Hashable]) -> Any:
    """With one position along each of `dims`, so that xarray's own arithmetic costs little."""
    return obj.isel({dim: slice(1) for dim in dims if dim in obj.dims})


def with_coords_to_compare(first: Any, second: Any) -> tuple[Any, Any]:
    """With those lazy coordinates loaded that xarray would compute to see whether they agree."""
    for name in set(first.coords) & set(second.coords):
        one, other = first.coords.variables[name], second.coords.variables[name]
        if one.chunks is None and other.chunks is None:
            continue
        if one.chunks is None or other.chunks is None or one.data.name != other.data.name:
            first = first.assign_coords({name: one.copy(deep=False, data=_in_memory(one))})
            second = second.assign_coords({name: other.copy(deep=False, data=_in_memory(other))})
    return first, second


def _blank(data: Any, axis: Any = None) -> Any:
    axes = range(data.ndim) if axis is None else np.atleast_1d(axis).tolist()
    if len(set(axes)) < len(axes):
        raise ValueError("dim names a dimension twice")
    return np.broadcast_to(0.0, [n for at, n in enumerate(data.shape) if at not in axes])


def _unreduced(data: Any, axis: Any = None) -> Any:
    return np.broadcast_to(0.0, data.shape)


def after_reducing(
    obj: Any, dims: list[Hashable], keep_attrs: bool | None, numeric_only: bool, scan: bool = False
) -> Any:
    """The labels of a reduction, or with `scan`, of a running sum."""
    function = _unreduced if scan else _blank
    if isinstance(obj, xr.Dataset):
        stand_in = _hollow_but_for_types(obj, dims, numeric_only)
        labels = stand_in.reduce(function, dims, keep_attrs=keep_attrs, numeric_only=numeric_only)
        return labels.assign_coords(obj.coords) if scan else labels
    stand_in = filled(obj, obj, lambda _, variable: _repeated(np.float32(0), variable))
    return stand_in.reduce(function, dims, keep_attrs=keep_attrs)
