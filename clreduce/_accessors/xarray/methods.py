"""The methods that ask for a statistic, which plain and grouped data share."""

from __future__ import annotations

from typing import Any

import xarray as xr

from clreduce._accessors.xarray.statistics import Statistic, WeightedStatistic


class Statistics:
    """The reductions of an array or a dataset, or of its groups."""

    def _reduce(self, statistic: Statistic, dim: Any) -> Any:
        raise NotImplementedError

    def sum(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
        keep_attrs: bool | None = None,
    ) -> Any:
        """xarray's `sum`, exact and rounded once."""
        options = {"skipna": skipna, "min_count": min_count}
        return self._reduce(Statistic("sum", keep_attrs, options), dim)

    def mean(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's `mean`, exact and rounded once."""
        return self._reduce(Statistic("mean", keep_attrs, {"skipna": skipna}), dim)

    def var(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        keep_attrs: bool | None = None,
    ) -> Any:
        """xarray's `var`, exact and rounded once."""
        return self._reduce(Statistic("var", keep_attrs, {"skipna": skipna, "ddof": ddof}), dim)

    def std(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        ddof: float = 0,
        keep_attrs: bool | None = None,
    ) -> Any:
        """xarray's `std`, exact and rounded once."""
        return self._reduce(Statistic("std", keep_attrs, {"skipna": skipna, "ddof": ddof}), dim)

    def min(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's `min`."""
        return self._reduce(Statistic("min", keep_attrs, {"skipna": skipna}), dim)

    def max(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """xarray's `max`."""
        return self._reduce(Statistic("max", keep_attrs, {"skipna": skipna}), dim)

    def count(self, dim: Any = None, *, keep_attrs: bool | None = None) -> Any:
        """xarray's `count` of the elements that are not missing."""
        return self._reduce(Statistic("count", keep_attrs), dim)


class WeightedStatistics:
    """The weighted reductions of an array or a dataset, or of its groups."""

    _weights: xr.DataArray

    def _reduce(self, statistic: Statistic, dim: Any) -> Any:
        raise NotImplementedError

    def _weigh(self, name: str, dim: Any, skipna: bool | None, keep_attrs: bool | None) -> Any:
        statistic = WeightedStatistic(name, keep_attrs, {"skipna": skipna}, weights=self._weights)
        return self._reduce(statistic, dim)

    def sum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """The exact sum of the products with the weights, rounded once."""
        return self._weigh("sum", dim, skipna, keep_attrs)

    def mean(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """The exact weighted mean, rounded once; NaN where the weights sum to zero."""
        return self._weigh("mean", dim, skipna, keep_attrs)
