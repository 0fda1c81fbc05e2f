"""The least and greatest elements, and their positions."""

from __future__ import annotations

from typing import Any, SupportsIndex

from clreduce._call.arguments import Axes, DeviceLike, Initial
from clreduce._functions.dispatch import reduce
from clreduce._functions.docstrings import with_parameters

_ONE_AXIS = """int, optional
    The axis to search along. By default, the index is into the array flattened in C order."""


@with_parameters()
def min(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Initial = ...,
    where: Any = True,
    *,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The least element. NaN wins, and -0.0 is below +0.0.

    An empty slice, or `where`, needs `initial`.

    Examples
    --------
    >>> clreduce.min([[3, 1], [2, 4]], axis=1)
    array([1, 2])
    """
    return reduce("min", a, axis, keepdims, vector, device, out, where, None, initial, by=by)


@with_parameters()
def max(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Initial = ...,
    where: Any = True,
    *,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The greatest element. NaN wins, and +0.0 is above -0.0.

    An empty slice, or `where`, needs `initial`.

    Examples
    --------
    >>> clreduce.max([3, 9, 4], where=[True, False, True], initial=0)
    np.int64(4)
    """
    return reduce("max", a, axis, keepdims, vector, device, out, where, None, initial, by=by)


@with_parameters()
def nanmin(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Initial = ...,
    where: Any = True,
    *,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The least element that is not NaN.

    A slice with none gives `initial`, or else NaN and a `RuntimeWarning`.

    Examples
    --------
    >>> clreduce.nanmin([2.0, np.nan, 1.0])
    np.float64(1.0)
    """
    return reduce("nanmin", a, axis, keepdims, vector, device, out, where, None, initial, by=by)


@with_parameters()
def nanmax(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Initial = ...,
    where: Any = True,
    *,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The greatest element that is not NaN.

    A slice with none gives `initial`, or else NaN and a `RuntimeWarning`.

    Examples
    --------
    >>> clreduce.nanmax([2.0, np.nan, 1.0])
    np.float64(2.0)
    """
    return reduce("nanmax", a, axis, keepdims, vector, device, out, where, None, initial, by=by)


@with_parameters(axis=_ONE_AXIS)
def argmin(
    a: Any,
    axis: SupportsIndex | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The index of the first least element, or of the first NaN. The zeros are equal.

    Examples
    --------
    >>> clreduce.argmin([3, 1, 1])
    np.int64(1)
    """
    return reduce("argmin", a, axis, keepdims, vector, device, out, by=by)


@with_parameters(axis=_ONE_AXIS)
def argmax(
    a: Any,
    axis: SupportsIndex | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The index of the first greatest element, or of the first NaN. The zeros are equal.

    Examples
    --------
    >>> clreduce.argmax([[3, 1], [2, 4]], axis=0)
    array([0, 1])
    """
    return reduce("argmax", a, axis, keepdims, vector, device, out, by=by)


@with_parameters(axis=_ONE_AXIS)
def nanargmin(
    a: Any,
    axis: SupportsIndex | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The index of the first least element that is not NaN; a `ValueError` if a slice has none.

    Examples
    --------
    >>> clreduce.nanargmin([np.nan, np.inf])
    np.int64(1)
    """
    return reduce("nanargmin", a, axis, keepdims, vector, device, out, by=by)


@with_parameters(axis=_ONE_AXIS)
def nanargmax(
    a: Any,
    axis: SupportsIndex | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The index of the first greatest element that is not NaN; a `ValueError` if there is none.

    Examples
    --------
    >>> clreduce.nanargmax([np.nan, 1.0, 2.0])
    np.int64(2)
    """
    return reduce("nanargmax", a, axis, keepdims, vector, device, out, by=by)
