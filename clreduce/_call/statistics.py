"""The core's table of statistics, kernels/stats/table.h, with NumPy's conventions for each."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from clreduce import _core
from clreduce._devices.views import kind_of

ALL_NAN = "All-NaN slice encountered"

# What a user calls, where that is not the name of the row.
_CALLED = {
    "norm1": "vector_norm with ord=1",
    "norm2": "vector_norm",
    "norminf": "vector_norm with ord=inf",
}

# NumPy's names for the reductions that have no value for an empty slice, and for their nan forms.
_UFUNCS = {"min": ("minimum", "fmin"), "max": ("maximum", "fmax"), "describe": ("minimum", "fmin")}


class Statistic:
    """What one call computes: a row of the table, or several with a result each.

    The first row decides the conventions. A `quiet` one gives no warnings about empty slices.
    """

    def __init__(
        self,
        rows: tuple[str, ...],
        name: str | None = None,  # of several rows together
        skips_nan: bool = False,
        quiet: bool = False,
        called: str | None = None,  # in messages: what the user wrote
    ) -> None:
        self.rows, self.name, self.skips_nan, self.quiet = rows, name or rows[0], skips_nan, quiet
        prefix = "nan" if skips_nan else ""
        names = tuple(prefix + row for row in rows)
        self.core_names: Any = names if len(rows) > 1 else names[0]
        unweighted = rows[0].removeprefix("weighted_")
        self.called: str = called or name or prefix + _CALLED.get(unweighted, unweighted)
        self.argument = "x" if self.name.startswith("norm") else "a"  # its name for the array

        _, dtype_rule, self.unit_power, traits = _core.STATISTICS[rows[0]]
        self.fields = {field for row in rows for field in _core.STATISTICS[row][0]}
        # Whether the states of the plain loops can give it. Otherwise it needs cells.
        self.is_plain = all("plain" in _core.STATISTICS[row][3] for row in rows)
        self.gives_several = len(rows) > 1
        self.gives_position = "position" in self.fields
        self.is_quantile = "ranks" in self.fields
        self.picks = self.name in ("min", "max")  # one of the elements
        self.converts = dtype_rule == "of_sum"  # dtype= applies to the elements too
        self.is_weighted = "weighted" in traits  # by its last operand
        is_float = dtype_rule in ("float", "real_float")
        self.rounds = is_float or self.converts or "xy" in self.fields

        # NumPy lets a 0-d array have the axis 0 or -1 where it uses a ufunc, as its nan forms do.
        self.scalar_has_axis = skips_nan or not (is_float or self.gives_several)
        self.needs_float_out = unweighted == "std" or (skips_nan and is_float)
        self.refuses_all_nan = self.gives_position and skips_nan
        self.ufunc = _UFUNCS[self.name][skips_nan] if self.name in _UFUNCS else None
        self.empty_warning = ALL_NAN if self.ufunc and skips_nan else None
        if self.is_quantile:
            self.scalar_has_axis = False
            self.needs_float_out = is_float and "median" not in self.called
            self.empty_warning = ALL_NAN if skips_nan else "Mean of empty slice"
        if unweighted == "mean":
            self.empty_warning = "Mean of empty slice"

    def of_rows(self, *rows: str, name: str | None = None) -> Statistic:
        """Other rows, which treat NaN and empty slices as this does."""
        return _made(rows, name, self.skips_nan, self.quiet)

    def weighted(self) -> Statistic:
        return self.of_rows(f"weighted_{self.name}")

    def skipping_nan(self, skips: bool) -> Statistic:
        return _made(self.rows, self._own_name(), skips, self.quiet)

    def called_as(self, called: str) -> Statistic:
        return _made(self.rows, self._own_name(), self.skips_nan, self.quiet, called)

    def quietly(self) -> Statistic:
        return _made(self.rows, self._own_name(), self.skips_nan, True)

    def for_elements(self, dtype: np.dtype[Any]) -> Statistic:
        """For integers, a nan form is the plain one. NumPy has it so, down to the warnings."""
        if not self.skips_nan or kind_of(dtype) in "fcmM":
            return self
        return _made(self.rows, self._own_name(), False, self.quiet, self.called)

    def _own_name(self) -> str | None:
        return None if self.name == self.rows[0] else self.name


_made = functools.cache(Statistic)

STATISTICS = {row: Statistic((row,)) for row in _core.STATISTICS}
STATISTICS["describe"] = Statistic(("count", "sum", "mean", "var", "std", "min", "max"), "describe")
STATISTICS |= {f"nan{name}": plain.skipping_nan(True) for name, plain in STATISTICS.items()}
