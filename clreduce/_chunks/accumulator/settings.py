"""The arguments that an Accumulator was made with, in one spelling."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from clreduce._call.arguments import flag
from clreduce._call.statistics import STATISTICS, Statistic

_STATS = ("sum", "mean", "var", "std", "min", "max")


class Settings(NamedTuple):
    stats: tuple[str, ...]  # in the order of _STATS
    axis: tuple[int, ...] | None  # sorted
    skipna: bool

    @classmethod
    def checked(cls, stats: Any, axis: Any, skipna: Any) -> Settings:
        if not np.iterable(stats):
            raise TypeError(
                f"Accumulator's stats must be a name or several, such as ('mean', 'std'), not "
                f"{stats!r}"
            )
        names = [stats] if isinstance(stats, str) else list(stats)
        for name in names:
            if name not in (*_STATS, "count"):  # The count is always kept.
                raise ValueError(f"stats may name {', '.join(_STATS)}, but not {name!r}")
        ordered = tuple(name for name in _STATS if name in names)
        return cls(ordered, None if axis is None else _sorted_axes(axis), flag(skipna, "skipna"))

    @property
    def squares(self) -> bool:
        return any("xx" in STATISTICS[stat].fields for stat in self.stats)

    @property
    def extremes(self) -> list[str]:
        return [stat for stat in self.stats if STATISTICS[stat].picks]

    def statistic(self, stat: str, dtype: np.dtype[Any]) -> Statistic:
        """What `stat` stands for, on elements of `dtype`."""
        return STATISTICS[stat].skipping_nan(self.skipna).for_elements(dtype)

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
