"""The statistics of one variable, plain or weighted."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from clreduce._accessors.guard import computing
from clreduce._accessors.numbers import UNROUNDED, reduced
from clreduce._accessors.xarray import routing
from clreduce._accessors.xarray.elements import Numbers, nan_where, numbers_in, unmasked
from clreduce._accessors.xarray.labels import (
    after_reducing,
    axes_of,
    dtype_of,
    hollow,
    thin,
    with_coords_to_compare,
)

_FLOAT = np.dtype(float)


@dataclass(frozen=True)
class Statistic:
    name: str
    keep_attrs: bool | None
    options: dict[str, Any] = field(default_factory=dict)  # as xarray's method takes them
    # Whether NaN will be put among the results. A sum of integers is then a float, and cannot wrap.
    beside_nan: bool = False

    def labels(self, obj: Any, dims: list[Hashable]) -> Any:
        return after_reducing(obj, dims, self.keep_attrs, self.name not in UNROUNDED)

    def applied(
        self, operation: routing.Operation, label: Hashable, variable: xr.Variable
    ) -> xr.Variable:
        """The result of an `operation` that takes this statistic."""
        return routing.applied(operation, label, variable)

    def leaves_alone(self, variable: xr.Variable, dims: list[Hashable]) -> bool:
        """Whether xarray returns the variable as it is, NaN included, for lack of any of `dims`."""
        lacks_them = variable.ndim > 0 and not axes_of(variable, dims)
        return lacks_them and self.name in ("sum", "mean", "min", "max")

    def spans(self, dims: Collection[Hashable]) -> bool:
        """Whether `operand` gives any of `dims` to a variable that lacks them."""
        return False

    def operand(self, numbers: Numbers) -> Numbers:
        """With every dimension that the statistic runs over."""
        return numbers

    def of(self, numbers: Numbers, dims: list[Hashable], by: Any = None) -> Any:
        """The result's data."""
        skipna = self.options.get("skipna")
        if skipna is None and self.name in ("mean", "count") and numbers.kind in "mM":
            skipna = True  # By default, xarray skips NaT in these, but not in a sum.
        axes, skips = axes_of(numbers.values, dims), numbers.skips(skipna)
        result = self._of_present(numbers, skips, axes, by)
        if numbers.gaps is not None and not skips:
            result = nan_where(reduced("sum", False, numbers.gaps.data, axes, by) > 0, result)
        if skips and (least := self.options.get("min_count")) is not None:
            counts = Statistic("count", None).of(numbers, dims, by)
            result = nan_where(counts < least, result)
        return result

    def _of_present(self, numbers: Numbers, skips: bool, axes: tuple[int, ...], by: Any) -> Any:
        """The statistic of the elements that are not gaps."""
        data, is_float_sum = numbers.unloaded(), self._is_float_sum_of_integers(numbers, skips)
        with computing(data):
            if is_float_sum:
                result = reduced("sum", skips, data, axes, by, rounded_to=_FLOAT)
            else:
                ddof = self.options.get("ddof", ...)
                result = reduced(self.name, skips, data, axes, by, ddof=ddof)
        if numbers.gaps is None:
            return result
        if self.name in ("sum", "count"):
            return unmasked(result, 0.0 if is_float_sum else 0)
        return unmasked(result, np.nan)

    def _is_float_sum_of_integers(self, numbers: Numbers, skips: bool) -> bool:
        if self.name != "sum" or numbers.kind not in "biu":
            return False
        has_min_count = skips and self.options.get("min_count") is not None
        return self.beside_nan or has_min_count or numbers.sums_to_float(skips)

    def by_xarray(self, variable: xr.Variable, dims: list[Hashable]) -> xr.Variable:
        own = [dim for dim in variable.dims if dim in dims]
        if not own and self.name in ("sum", "mean"):
            return variable.sum([])  # The mean of dates would go through floats even so.
        if not variable.ndim:  # Dask cannot pick the least of one boxed scalar.
            variable, own = variable.set_dims(["only"]), ["only"]
        with np.errstate(all="ignore"):  # An empty slice is no cause for a warning.
            result: xr.Variable = getattr(variable, self.name)(
                None if len(own) == variable.ndim else own, **self.options
            )
        return result


def _weighted(array: xr.DataArray, weights: xr.DataArray, name: str, skipna: bool) -> Any:
    return getattr(array.weighted(weights), name)(skipna=skipna)


@dataclass(frozen=True, kw_only=True)
class WeightedStatistic(Statistic):
    weights: xr.DataArray  # aligned with the data; NumPy's numbers, in memory or in Dask

    def labels(self, obj: Any, dims: list[Hashable]) -> Any:
        data, weights = (hollow(thin(each, dims)) for each in (obj, self.weights))
        data, weights = with_coords_to_compare(data, weights)
        method = getattr(data.weighted(weights), self.name)
        # If they are named, each variable of a dataset must have all the dimensions.
        are_all = set(dims) == {*obj.dims, *weights.dims}
        return method(None if are_all else dims, skipna=False, keep_attrs=self.keep_attrs)

    def applied(
        self, operation: routing.Operation, label: Hashable, variable: xr.Variable
    ) -> xr.Variable:
        return operation.by_clreduce(numbers_in("weighted", label, variable))

    def leaves_alone(self, variable: xr.Variable, dims: list[Hashable]) -> bool:
        return False

    def spans(self, dims: Collection[Hashable]) -> bool:
        return bool(axes_of(self.weights.variable, dims))

    def operand(self, numbers: Numbers) -> Numbers:
        if set(self.weights.dims) <= set(numbers.values.dims):
            return numbers
        return numbers.with_dims({**numbers.values.sizes, **self.weights.sizes})

    def _of_present(self, numbers: Numbers, skips: bool, axes: tuple[int, ...], by: Any) -> Any:
        data, weights = numbers.unloaded(), self.weights.variable.set_dims(numbers.values.dims).data
        # To skip NaN, xarray fills in 0.0, which makes floats of NumPy's integers.
        fills = skips and numbers.unboxed_from is None
        dtype = dtype_of(_weighted, data.dtype, weights.dtype, name=self.name, skipna=fills)
        if numbers.gaps is not None or (self.beside_nan and dtype.kind in "biu"):
            dtype = _FLOAT
        with computing(data, weights):
            if dtype.kind in "biu":  # Narrow integers are summed in 64 bits.
                return reduced(self.name, skips, data, axes, by, weights=weights)
            result = reduced(self.name, skips, data, axes, by, weights=weights, rounded_to=dtype)
        if numbers.gaps is None:
            return result
        return unmasked(result, 0.0 if self.name == "sum" else np.nan)


@dataclass(frozen=True)
class Reduction:
    """The `routing.Operation` that takes a statistic over whole dimensions."""

    statistic: Statistic
    dims: list[Hashable]
    takes_times = True

    @property
    def name(self) -> str:
        return self.statistic.name

    def new_sizes(self, variable: xr.Variable) -> dict[Hashable, int]:
        return {}

    def by_clreduce(self, numbers: Numbers) -> xr.Variable:
        numbers = self.statistic.operand(numbers)
        kept = [dim for dim in numbers.values.dims if dim not in self.dims]
        return xr.Variable(kept, self.statistic.of(numbers, self.dims))

    def by_xarray(self, variable: xr.Variable) -> xr.Variable:
        return self.statistic.by_xarray(variable, self.dims)

    def of(self, label: Hashable, variable: xr.Variable) -> xr.Variable:
        if self.statistic.leaves_alone(variable, self.dims):
            return variable.sum([])
        return self.statistic.applied(self, label, variable)
