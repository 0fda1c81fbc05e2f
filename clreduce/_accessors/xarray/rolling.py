"""Reductions after `rolling`."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from clreduce._accessors.guard import computing, guarded
from clreduce._accessors.numbers import moving
from clreduce._accessors.xarray import routing
from clreduce._accessors.xarray.elements import Numbers, is_extension, nan_where, unmasked
from clreduce._accessors.xarray.labels import filled, hollow, keeps_attrs, without_subclass
from clreduce._accessors.xarray.statistics import Statistic

_EXTRA = "__clreduce_extra__"  # a dimension that is added for a moment


@dataclass(frozen=True)
class _Windows:
    """The `routing.Operation` that takes a statistic of each window."""

    dim: Hashable
    length: int
    min_periods: int
    center: bool
    name: str
    options: dict[str, Any]
    takes_times = False

    @property
    def dims(self) -> list[Hashable]:
        return [self.dim]

    def new_sizes(self, variable: xr.Variable) -> dict[Hashable, int]:
        return {self.dim: variable.sizes[self.dim]}

    def by_clreduce(self, numbers: Numbers) -> xr.Variable:
        values, gaps = numbers.values, numbers.gaps
        if self.name == "count":
            return self._counts(values == values)
        if numbers.kind == "c":
            return self._of_complex(values)
        is_plain = self.min_periods <= self.length <= values.sizes[self.dim]
        data = numbers.unloaded() if is_plain else numbers.loaded()
        result = self._moving(self.name, data, values, self.min_periods)
        return xr.Variable(values.dims, result if gaps is None else unmasked(result, np.nan))

    def _moving(self, name: str, data: Any, like: xr.Variable, min_count: int) -> Any:
        axis = like.get_axis_num(self.dim)
        options = self.options if name == self.name else {}
        with computing(data):
            return moving(name, data, axis, self.length, min_count, self.center, **options)

    def _counts(self, is_present: xr.Variable) -> xr.Variable:
        counts = self._moving("sum", is_present.data, is_present, 1)
        return xr.Variable(is_present.dims, nan_where(counts < self.min_periods, counts))

    def _of_complex(self, values: xr.Variable) -> xr.Variable:
        """`clreduce.move_*` take real numbers, so each window is reduced by itself."""
        windows = values.rolling_window(self.dim, self.length, _EXTRA, center=self.center)
        result = Statistic(self.name, None, self.options).of(Numbers(windows), [_EXTRA])
        is_short = np.isnan(self._counts(values == values).data)
        return xr.Variable(values.dims, nan_where(is_short, result))

    def by_xarray(self, variable: xr.Variable) -> xr.Variable:
        if self.name == "count":
            return self._counts(variable.notnull())
        if is_extension(variable):  # which can have only one dimension
            variable = variable.as_numpy()
        # xarray gives windows along one dimension to Bottleneck, which makes floats of anything.
        array = xr.DataArray(variable).expand_dims(_EXTRA)
        rolling = array.rolling({self.dim: self.length, _EXTRA: 1}, self.min_periods, self.center)
        result: xr.Variable = getattr(rolling, self.name)(**self.options).variable.squeeze(_EXTRA)
        return result

    def of(self, label: Hashable, variable: xr.Variable) -> xr.Variable:
        if self.dim not in variable.dims:
            return variable.copy()
        return routing.applied(self, label, variable)


class Rolling:
    """The exact reductions of each window."""

    def __init__(self, rolling: Any) -> None:
        if len(rolling.dim) != 1:
            raise NotImplementedError(
                f".exact.rolling moves along one dimension, but dim has {rolling.dim}"
            )
        self._obj = rolling.obj
        (dim,), (length,), (center,) = rolling.dim, rolling.window, rolling.center
        self._windows = functools.partial(_Windows, dim, length, rolling.min_periods, bool(center))

    @guarded
    def _reduce(self, name: str, keep_attrs: bool | None, **options: Any) -> Any:
        labels = without_subclass(hollow(self._obj))
        is_array = isinstance(labels, xr.DataArray)
        arrays = [] if is_array else [labels.variables[each] for each in labels.data_vars]
        for part in (labels, *arrays):
            part.attrs = part.attrs if keeps_attrs(keep_attrs) else {}
            part.encoding = {}  # How the input was packed need not suit the result.
        return filled(labels, self._obj, self._windows(name, options).of)

    def sum(self, keep_attrs: bool | None = None) -> Any:
        """The exact sum of each window, rounded once."""
        return self._reduce("sum", keep_attrs)

    def mean(self, keep_attrs: bool | None = None) -> Any:
        """The exact mean of each window, rounded once."""
        return self._reduce("mean", keep_attrs)

    def var(self, keep_attrs: bool | None = None, *, ddof: float = 0) -> Any:
        """The exact variance of each window, rounded once."""
        return self._reduce("var", keep_attrs, ddof=ddof)

    def std(self, keep_attrs: bool | None = None, *, ddof: float = 0) -> Any:
        """The exact standard deviation of each window, rounded once."""
        return self._reduce("std", keep_attrs, ddof=ddof)

    def min(self, keep_attrs: bool | None = None) -> Any:
        """The least element of each window."""
        return self._reduce("min", keep_attrs)

    def max(self, keep_attrs: bool | None = None) -> Any:
        """The greatest element of each window."""
        return self._reduce("max", keep_attrs)

    def count(self, keep_attrs: bool | None = None) -> Any:
        """The elements of each window that are not missing."""
        return self._reduce("count", keep_attrs)
