"""Who computes a variable's result: clreduce, xarray, or nobody."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from clreduce._accessors.guard import guarded
from clreduce._accessors.numbers import UNROUNDED
from clreduce._accessors.xarray import times
from clreduce._accessors.xarray.elements import Kind, Numbers, inspected, is_extension, refusal
from clreduce._accessors.xarray.labels import axes_of

# All the arithmetic that xarray is trusted with. It would take the mean of text as that of floats.
_LEFT_TO_XARRAY = {Kind.TIMES: ("sum", "cumsum"), Kind.TEXT: ("sum", "cumsum")}


class Operation(Protocol):
    """A method with its arguments, to be applied to one variable at a time."""

    @property
    def name(self) -> str: ...

    @property
    def dims(self) -> list[Hashable]:
        """The dimensions that it runs along."""

    @property
    def takes_times(self) -> bool:
        """Whether `by_clreduce` takes dates and durations. Windows and running sums do not."""

    def new_sizes(self, variable: xr.Variable) -> dict[Hashable, int]:
        """The dimensions that the result has in place of those."""

    def by_clreduce(self, numbers: Numbers) -> xr.Variable: ...

    def by_xarray(self, variable: xr.Variable) -> xr.Variable: ...


def applied(operation: Operation, label: Hashable, variable: xr.Variable) -> xr.Variable:
    """The result for the variable that is called `label`."""
    if operation.name in UNROUNDED:
        numbers = _numbers_to_pick_or_count(operation.name, variable)
        return operation.by_xarray(variable) if numbers is None else operation.by_clreduce(numbers)

    kind, numbers = inspected(variable)
    if numbers is not None:
        return operation.by_clreduce(numbers)
    are_objects, is_lazy = variable.dtype == object, variable.chunks is not None
    if not axes_of(variable, operation.dims) or (are_objects and not variable.size):
        return operation.by_xarray(variable)  # No two elements meet.
    if is_lazy and are_objects:
        dtype = np.dtype(float if operation.name in ("var", "std") else object)
        return _when_computed(operation, label, variable, dtype)
    if kind is Kind.TIMES and operation.takes_times:
        result = times.reduced(operation.name, operation.by_clreduce, variable)
        if result is not None:
            return result
    if operation.name not in _LEFT_TO_XARRAY.get(kind, ()):
        raise refusal(operation.name, label, variable)
    if is_lazy and variable.dtype.kind == "m" and operation.name == "sum":  # which Dask lacks
        return _when_computed(operation, label, variable, variable.dtype)
    return operation.by_xarray(variable)


def _numbers_to_pick_or_count(name: str, variable: xr.Variable) -> Numbers | None:
    """None where it takes xarray to tell what is missing, to compare, or to give the dtype."""
    if variable.dtype == object or (name == "count" and is_extension(variable)):
        return None
    _, numbers = inspected(variable)
    if numbers is None or name == "count":
        return numbers
    has_object_result = numbers.kind == "b" and numbers.gaps is not None
    return None if has_object_result or numbers.kind == "c" else numbers


def _when_computed(
    operation: Operation, label: Hashable, variable: xr.Variable, dtype: np.dtype[Any]
) -> xr.Variable:
    """`applied` to each block of a Dask array, whose elements can then be looked at."""
    import dask.array as da  # It is optional.

    new_sizes = operation.new_sizes(variable)
    kept = {dim: at for at, dim in enumerate(variable.dims) if dim not in operation.dims}
    new_axes = dict(enumerate(new_sizes.values(), start=variable.ndim))
    dims = (*kept, *new_sizes)
    data = da.blockwise(
        functools.partial(_of_block, operation, label, variable.dims, dims, dtype),
        (*kept.values(), *new_axes),
        variable.data,
        tuple(range(variable.ndim)),
        new_axes=new_axes,
        concatenate=True,  # the blocks along the dimensions that are not kept
        meta=np.empty((0,) * len(dims), dtype),
    )
    return xr.Variable(dims, data)


@guarded
def _of_block(
    operation: Operation,
    label: Hashable,
    dims: tuple[Hashable, ...],
    result_dims: tuple[Hashable, ...],
    dtype: np.dtype[Any],
    block: Any,
) -> Any:
    result = applied(operation, label, xr.Variable(dims, block)).transpose(*result_dims).to_numpy()
    if dtype.kind == "O" and result.dtype.kind in "mM":  # NumPy would box nanoseconds as integers.
        return pd.Series(result.ravel()).to_numpy(object).reshape(result.shape)
    return result.astype(dtype, copy=False)
