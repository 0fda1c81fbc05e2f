"""What a variable holds, and its numbers in the form that clreduce takes."""

from __future__ import annotations

import datetime
import enum
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clreduce._containers.kinds import is_dask, is_instance
from clreduce._containers.xarray import source_of
from clreduce._devices.views import kind_of

_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


class Kind(enum.Enum):
    NUMBERS = enum.auto()  # that clreduce reduces
    TIMES = enum.auto()  # dates or durations
    TEXT = enum.auto()
    OTHER = enum.auto()  # such as decimals, long doubles, and floats in an object array


@dataclass(frozen=True)
class Numbers:
    """What is missing is NaN or NaT. Integers and bools may have `gaps` instead."""

    values: xr.Variable
    gaps: xr.Variable | None = None  # true where an element is missing, and its value is 0
    unboxed_from: Any = None  # the object or extension dtype that the variable had, if any

    @property
    def kind(self) -> str:
        """NumPy's letter."""
        return kind_of(self.values.dtype)

    def skips(self, skipna: bool | None) -> bool:
        """Whether to leave out what is missing. xarray's default is to, if anything can be."""
        if skipna is None:
            return (
                self.kind in "fc" or self.gaps is not None or self.unboxed_from == np.dtype(object)
            )
        return bool(skipna)

    def sums_to_float(self, skips: bool) -> bool:
        """Whether the gaps make a sum float64. In xarray, bools whose gaps are skipped do not."""
        return self.gaps is not None and not (self.kind == "b" and skips)

    def with_dims(self, sizes: Mapping[Hashable, int] | list[Hashable]) -> Numbers:
        """Broadcast to `sizes`. A mere list of dimensions gives the new ones a length of 1."""
        if list(self.values.dims) == sizes:  # xarray would load it.
            return self
        gaps = None if self.gaps is None else self.gaps.set_dims(sizes)
        return replace(self, values=self.values.set_dims(sizes), gaps=gaps)

    def loaded(self) -> Any:
        """A NumPy, masked or Dask array."""
        data = self.values.data
        return data if self.gaps is None else np.ma.MaskedArray(data, self.gaps.data)

    def unloaded(self) -> Any:
        """As `loaded`, but what is still in its file stays there, to be read a block at a time."""
        is_in_file = self.values.chunks is None and source_of(self.values)
        return self.values if is_in_file else self.loaded()


def unmasked(result: Any, fill: float) -> Any:
    """A result of `Numbers` with gaps, in the dtype of `fill`, which replaces what is masked."""
    if is_dask(result):
        return result.map_blocks(unmasked, fill, meta=np.empty((0,) * result.ndim, type(fill)))
    return np.where(np.ma.getmaskarray(result), fill, np.ma.getdata(result)).astype(type(fill))


def nan_where(is_missing: Any, result: Any) -> Any:
    """`result` keeps its dtype, which is a float, or has NaT."""
    missing = np.array("NaT" if result.dtype.kind in "mM" else np.nan, result.dtype)
    return np.where(is_missing, missing, result)


def is_extension(variable: xr.Variable) -> bool:
    """Whether it holds one of pandas' extension arrays."""
    return not isinstance(variable.dtype, np.dtype)


def _kind_of_dtype(dtype: np.dtype[Any]) -> Kind:
    if kind_of(dtype) in "biufc":
        return Kind.OTHER if dtype.char in "gG" and np.finfo(dtype).nmant > 52 else Kind.NUMBERS
    return Kind.TIMES if dtype.kind in "mM" else Kind.TEXT if dtype.kind in "SUT" else Kind.OTHER


def _kind_of_object(element: object) -> Kind:
    if isinstance(element, bool | np.bool_):  # which xarray boxes whenever it adds a gap to them
        return Kind.NUMBERS
    if isinstance(element, _TIMES) or is_instance(element, "cftime", "datetime"):
        return Kind.TIMES
    return Kind.TEXT if isinstance(element, str | bytes) else Kind.OTHER


def _kind_of_objects(present: Any) -> Kind:
    one_of_each_type = dict(zip(map(type, present), present, strict=True)).values()
    kinds = set(map(_kind_of_object, one_of_each_type)) or {Kind.NUMBERS}
    return kinds.pop() if len(kinds) == 1 else Kind.OTHER


def _unboxed(flat: Any, gaps: Any) -> tuple[Kind, Any]:
    """The kind of an object or extension array. Numbers come with NaN or 0 in their gaps."""
    dtype = getattr(flat.dtype, "numpy_dtype", None)  # of nullable and Arrow arrays
    if dtype is not None and dtype.kind in "biuf":
        return Kind.NUMBERS, flat.to_numpy(dtype, na_value=_in_a_gap(dtype))

    # Converted with its gaps, an array of integers would turn into floats.
    present = np.asarray(flat[~gaps])
    are_objects = present.dtype == object
    kind = _kind_of_objects(present) if are_objects else _kind_of_dtype(present.dtype)
    if kind is not Kind.NUMBERS:
        return kind, None
    dtype = np.dtype(bool) if are_objects else present.dtype
    values = np.full(len(gaps), _in_a_gap(dtype), dtype)
    values[~gaps] = present
    return kind, values


def _in_a_gap(dtype: np.dtype[Any]) -> Any:
    return np.nan if dtype.kind in "fc" else dtype.type(0).item()


def inspected(variable: xr.Variable) -> tuple[Kind, Numbers | None]:
    """The kind of the elements, and the `Numbers` if that is what they are. Nothing is computed."""
    if not is_extension(variable) and variable.dtype != object:
        kind = _kind_of_dtype(variable.dtype)
        return kind, Numbers(variable) if kind is Kind.NUMBERS else None
    if variable.chunks is not None or (variable.dtype == object and not variable.size):
        return Kind.OTHER, None

    # Older versions of xarray give their wrapper of an extension array.
    flat = getattr(variable.data, "array", variable.data).ravel()
    gaps = np.asarray(pd.isna(flat))
    kind, values = _unboxed(flat, gaps)
    if kind is not Kind.NUMBERS:
        return kind, None

    def shaped(data: Any) -> xr.Variable:
        return xr.Variable(variable.dims, data.reshape(variable.shape))

    needs_gaps = values.dtype.kind in "biu" and gaps.any()
    return kind, Numbers(shaped(values), shaped(gaps) if needs_gaps else None, variable.dtype)


def refusal(method: str, label: Hashable, variable: xr.Variable) -> TypeError:
    owner = "the data" if label is None else repr(label)
    return TypeError(
        f"{owner} has dtype {variable.dtype}, which .exact.{method} does not take; "
        "convert it with astype(float)"
    )


def numbers_in(method: str, label: Hashable, variable: xr.Variable) -> Numbers:
    """For a `method` that takes nothing else."""
    _, numbers = inspected(variable)
    if numbers is None:
        raise refusal(method, label, variable)
    return numbers


def real_numbers_in(method: str, label: Hashable, variable: xr.Variable) -> Numbers:
    numbers = numbers_in(method, label, variable)
    if numbers.kind == "c":
        raise refusal(method, label, variable)
    return numbers
