"""Reductions of whether elements are nonzero. NaN is nonzero, and -0.0 is zero."""

from __future__ import annotations

from typing import Any

from clreduce._call.arguments import Axes, DeviceLike
from clreduce._functions.dispatch import reduce
from clreduce._functions.docstrings import with_parameters


@with_parameters()
def any(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """Whether some element is nonzero. NaN is nonzero.

    Examples
    --------
    >>> clreduce.any([[0, 0], [0, 2]], axis=1)
    array([False,  True])
    """
    return reduce("any", a, axis, keepdims, vector, device, out, where, by=by)


@with_parameters()
def all(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """Whether every element is nonzero. NaN is nonzero.

    Examples
    --------
    >>> clreduce.all([1.0, np.nan])
    np.True_
    """
    return reduce("all", a, axis, keepdims, vector, device, out, where, by=by)


@with_parameters()
def count_nonzero(
    a: Any,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Any:
    """The number of nonzero elements. NaN is nonzero.

    Examples
    --------
    >>> clreduce.count_nonzero([0.0, -0.0, 5e-324, np.nan])
    np.int64(2)
    """
    return reduce("count_nonzero", a, axis, keepdims, vector, device, by=by)
