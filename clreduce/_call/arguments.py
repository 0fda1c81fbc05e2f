"""Checks of single arguments. Each raises what NumPy raises, and names the argument."""

from __future__ import annotations

import operator
import sys
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np

from clreduce import _core
from clreduce._call import dtypes
from clreduce._call.statistics import Statistic
from clreduce._containers import Contents, times, unpack
from clreduce._containers.kinds import is_pyopencl
from clreduce._devices import Device, device_text
from clreduce._devices.views import View, kind_of, on_host

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._devices.layout import Shape
    from clreduce._devices.views import Operand

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
DeviceLike: TypeAlias = Device | int | str | None
Initial: TypeAlias = complex | np.generic | EllipsisType | None

# NumPy's default for many arguments, which its wrappers may pass on.
NO_VALUE: Any = np._NoValue  # type: ignore[attr-defined, unused-ignore]


def one_axis(axis: Any, ndim: int) -> int:
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"axis must be an integer, not {type(axis).__name__}")
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim)
    return index % ndim


def reduced_axes(statistic: Statistic, axis: Any, ndim: int) -> Shape:
    """The distinct, non-negative axes, in order, that `statistic` removes."""
    if axis is None:
        return tuple(range(ndim))
    if not isinstance(axis, tuple) or statistic.gives_position:
        if ndim == 0 and statistic.scalar_has_axis:
            one_axis(axis, 1)  # NumPy's ufuncs let a scalar have the axis 0 or -1.
            return ()
        return (one_axis(axis, ndim),)
    axes = sorted(one_axis(each, ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError("duplicate value in 'axis'")
    return tuple(axes)


def given(value: Any, default: Any) -> Any:
    return default if value is NO_VALUE else value


def flag(value: Any, argument: str) -> bool:
    if not isinstance(value, (int, np.integer, np.bool_)):
        raise TypeError(f"{argument} must be True or False, not {type(value).__name__}")
    return bool(value)


def placement(vector: Any, device: Any) -> tuple[bool | None, str | None]:
    """The `vector` and `device` that the core takes."""
    text = None if device is None else device_text(device)
    if vector is None:
        return None, text
    if type(vector) is not bool and type(vector) is not np.bool_:
        raise TypeError(f"vector must be True, False or None, not {type(vector).__name__}")
    if text == "host":
        raise ValueError('vector= picks an OpenCL kernel, so it cannot go with device="host"')
    return bool(vector), text


def where_contents(where: Any) -> Contents:
    contents = unpack(where, "where", in_blocks=True)
    mask = contents.elements
    if isinstance(mask, View):
        if is_pyopencl(where) and mask.dtype == np.int8:  # PyOpenCL's comparisons give int8.
            mask = mask._replace(dtype=np.dtype(bool))
    elif isinstance(where, (list, tuple, int, float, np.generic)):
        mask = dtypes.cast(mask, np.dtype(bool))
    check_where_dtype(mask.dtype)
    return contents._replace(elements=mask)


def selected(where: Contents) -> Operand:
    """The elements of `where`, false where they are missing."""
    where = where.whole()
    if where.mask is None:
        return where.elements
    return np.asarray(np.logical_and(where.elements, np.logical_not(where.mask)))  # type: ignore[arg-type]


def check_where_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.kind != "b":
        raise TypeError(f"where must have dtype bool, not {dtype}")


def _as_array(number: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """What rounds to the float `dtype` as `number` does, even if that is an integer of any size."""
    array = np.asarray(number)
    if array.dtype.kind != "O":
        return array
    if dtype.char not in "dD":  # Keep the bits that a double holds, and set the last for any rest.
        shift = number.bit_length() - 53
        kept, rest = divmod(number, 1 << shift)
        number = (kept | bool(rest)) << shift
    return np.asarray(float(number))


def initial_value(initial: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    value = np.empty(1, dtype)
    try:
        if times.is_time(dtype):
            return times.scalar_as(initial, dtype)
        # An assignment could round a number twice, by way of another float.
        if kind_of(dtype) in "fc" and isinstance(initial, (int, float, np.integer)):
            return np.asarray(dtypes.cast(_as_array(initial, dtype), dtype))
        with np.errstate(all="ignore"):
            _core.in_standard_mode(lambda: value.__setitem__(0, initial))
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"initial={initial!r} cannot be converted to {dtype}: {error}") from None
    return value.reshape(())


def either_ddof(ddof: float, correction: float | None) -> float:
    if correction is None or correction is NO_VALUE:
        return ddof
    if given(ddof, 0) != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return correction


def exact_ddof(ddof: Any) -> float:
    ddof = given(ddof, 0)
    if isinstance(ddof, (np.ndarray, np.generic)) and ddof.ndim == 0:
        ddof = ddof.item()  # Python compares an int with a float exactly.
    if not hasattr(ddof, "as_integer_ratio"):
        raise TypeError(f"ddof must be a real number, not {type(ddof).__name__}")
    if ddof != ddof or abs(ddof) > sys.float_info.max or float(ddof) != ddof:
        raise ValueError(f"ddof must be a finite number that a float holds exactly, not {ddof!r}")
    return float(ddof)


def without_gaps(values: Any, argument: str) -> NDArray[Any]:
    """The elements of a small argument in host memory, none of which may be masked or null."""
    contents = unpack(values, argument)
    if contents.mask is not None and on_host(contents.mask).any():
        raise ValueError(f"{argument} has missing values")
    return on_host(contents.elements)
