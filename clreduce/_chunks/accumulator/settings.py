"""The arguments that an Accumulator was made with, in one spelling."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from clreduce._call.arguments import flag

_STATS = ("sum", "mean", "var", "std", "min", "max", "sem", "skew", "kurtosis", "vector_norm")
OF_PAIRS = ("covariance", "correlation")


class Settings(NamedTuple):
    stats: tuple[str, ...]  # in the order of _STATS and OF_PAIRS
    axis: tuple[int, ...] | None  # sorted
    skipna: bool

    @classmethod
    def checked(cls, stats: Any, axis: Any, skipna: Any) -> Settings:
        if not np.iterable(stats):
            raise TypeError(
                f"Accumulator's stats must be a name or several, such as ('mean', 'std'), not "
                f"{stats!r}"
            )
        names, known = [stats] if isinstance(stats, str) else list(stats), _STATS + OF_PAIRS
        for name in names:
            if name not in (*known, "count"):  # The count is always kept.
                raise ValueError(f"stats may name {', '.join(known)}, but not {name!r}")
        ordered = tuple(name for name in known if name in names)
        return cls(ordered, None if axis is None else _sorted_axes(axis), flag(skipna, "skipna"))

    def __str__(self) -> str:
        return f"stats={self.stats}, axis={self.axis}, skipna={self.skipna}"


def _sorted_axes(axis: Any) -> tuple[int, ...]:
    axes = axis if isinstance(axis, tuple) else (axis,)
    if any(isinstance(each, bool) or not hasattr(each, "__index__") for each in axes):
        raise TypeError(f"axis must be None, an integer or a tuple of integers, not {axis!r}")
    indices = sorted(map(operator.index, axes))
    if len(set(indices)) < len(indices):
        raise ValueError("duplicate value in 'axis'")
    return tuple(indices)
