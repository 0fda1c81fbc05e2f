"""Seven statistics from one read of the data."""

from __future__ import annotations

from typing import Any

from clreduce._call.arguments import Axes, DeviceLike, flag
from clreduce._describe import Description
from clreduce._functions.dispatch import reduce
from clreduce._functions.docstrings import with_parameters


@with_parameters()
def describe(
    a: Any,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Any = True,
    ddof: float = 0,
    skipna: bool = False,
    by: Any = None,
    vector: bool | None = None,
    device: DeviceLike = None,
) -> Description:
    """A named tuple of count, sum, mean, var, std, min and max, from one read of the data.

    Each equals the result of the function of its name or, with `skipna`, of the ``nan`` form. As
    for `min`, complex input and empty slices are errors. A slice that `where` empties has NaN for
    its extremes, which for integers is a `ValueError`, or with `by` a masked value.

    Examples
    --------
    >>> summary = clreduce.describe([1.0, np.nan, 3.0], skipna=True)
    >>> summary.count, summary.mean, summary.std
    (np.int64(2), np.float64(2.0), np.float64(1.0))
    """
    name = "nandescribe" if flag(skipna, "skipna") else "describe"
    results = reduce(name, a, axis, keepdims, vector, device, where=where, ddof=ddof, by=by)
    return Description(*results)
