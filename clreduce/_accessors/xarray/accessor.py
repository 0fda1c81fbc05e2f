"""What ``.exact`` is, for a `DataArray` and for a `Dataset`."""

from __future__ import annotations

from typing import Any

import xarray as xr

from clreduce._accessors.guard import guarded
from clreduce._accessors.xarray.elements import real_numbers_in
from clreduce._accessors.xarray.grouped import Grouped, WeightedGrouped
from clreduce._accessors.xarray.labels import after_reducing, dims_of, filled
from clreduce._accessors.xarray.methods import Statistics, WeightedStatistics
from clreduce._accessors.xarray.pairs import paired
from clreduce._accessors.xarray.rolling import Rolling
from clreduce._accessors.xarray.running import RunningSum
from clreduce._accessors.xarray.statistics import Reduction, Statistic


@guarded
def _plainly(obj: Any, statistic: Statistic, dim: Any, every: list[Any]) -> Any:
    dims = dims_of(dim, every, every)
    return filled(statistic.labels(obj, dims), obj, Reduction(statistic, dims).of)


def _checked_weights(weights: xr.DataArray) -> xr.DataArray:
    """With NumPy's numbers. Lazy weights are checked for NaN when they are computed."""
    if not isinstance(weights, xr.DataArray):
        raise ValueError(f"weights must be a DataArray, not {type(weights).__name__}")
    label = "weights" if weights.name is None else weights.name
    numbers = real_numbers_in("weighted", label, weights.variable.to_base_variable())
    values = numbers.values if numbers.gaps is None else numbers.values.where(~numbers.gaps)
    unboxed: xr.DataArray = filled(weights, weights, lambda *_: values)
    return unboxed.weighted(unboxed).weights  # xarray refuses those that are missing.


class Exact(Statistics):
    """xarray's reductions, with each floating-point result exact and rounded once."""

    def __init__(self, obj: xr.DataArray | xr.Dataset) -> None:
        self._obj = obj

    def _reduce(self, statistic: Statistic, dim: Any) -> Any:
        return _plainly(self._obj, statistic, dim, list(self._obj.dims))

    @guarded
    def groupby(self, *args: Any, **kwargs: Any) -> Grouped:
        """Takes the arguments of xarray's `groupby`."""
        return Grouped(self._obj, self._obj.groupby(*args, **kwargs))

    @guarded
    def resample(self, *args: Any, **kwargs: Any) -> Grouped:
        """Takes the arguments of xarray's `resample`."""
        return Grouped(self._obj, self._obj.resample(*args, **kwargs), resamples=True)

    @guarded
    def rolling(self, *args: Any, **kwargs: Any) -> Rolling:
        """Takes the arguments of xarray's `rolling`, for one dimension."""
        return Rolling(self._obj.rolling(*args, **kwargs))

    @guarded
    def weighted(self, weights: xr.DataArray) -> Weighted:
        """Takes the weights of xarray's `weighted`."""
        # As in `xarray.dot`. Any other join would add only terms that are left out.
        is_strict = xr.get_options()["arithmetic_join"] == "exact"
        pair = self._obj, _checked_weights(weights)
        return Weighted(*xr.align(*pair, join="exact" if is_strict else "inner", copy=False))

    @guarded
    def cumsum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's `cumsum` along one dimension, with each entry exact and rounded once."""
        dims = dims_of(dim, self._obj.dims, self._obj.dims)
        labels = after_reducing(self._obj, dims, keep_attrs, numeric_only=True, scan=True)
        return filled(labels, self._obj, RunningSum(dims, skipna).of)

    def cov(self, other: xr.DataArray, dim: Any = None, ddof: float = 1) -> Any:
        """`xarray.cov` with `other`, exact and rounded once. A dataset gives each variable's."""
        return self._with("cov", other, dim, ddof)

    def corr(self, other: xr.DataArray, dim: Any = None) -> Any:
        """`xarray.corr` with `other`, exact and rounded once. A dataset gives each variable's."""
        return self._with("corr", other, dim)

    @guarded
    def _with(self, method: str, other: xr.DataArray, dim: Any, ddof: Any = ...) -> Any:
        if not isinstance(other, xr.DataArray):
            raise TypeError(f"other must be a DataArray, not {type(other).__name__}")
        if isinstance(self._obj, xr.Dataset):
            return self._obj.map(lambda array: paired(method, array, other, dim, ddof))
        return paired(method, self._obj, other, dim, ddof)


class Weighted(WeightedStatistics):
    """The exact weighted reductions."""

    def __init__(self, obj: Any, weights: xr.DataArray) -> None:
        self._obj, self._weights = obj, weights

    def _reduce(self, statistic: Statistic, dim: Any) -> Any:
        return _plainly(self._obj, statistic, dim, list({**self._obj.sizes, **self._weights.sizes}))

    @guarded
    def groupby(self, *args: Any, **kwargs: Any) -> WeightedGrouped:
        """Takes the arguments of xarray's `groupby`. Each group is weighted by its own weights."""
        return WeightedGrouped(self._obj, self._obj.groupby(*args, **kwargs), self._weights)
