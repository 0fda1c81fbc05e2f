"""One statistic of numbers, with pandas' rules for when a result is missing."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from clreduce._accessors import numbers
from clreduce._accessors.guard import out_of_turn
from clreduce._accessors.pandas.columns import nan_is_missing, precision_for, values_of


class Statistic(NamedTuple):
    name: str
    skipna: bool = True
    min_count: int = 0
    ddof: float = 1

    def options(self) -> dict[str, Any]:
        """For pandas' own method."""
        defaults = self._field_defaults.items()
        return {key: value for key, usual in defaults if (value := getattr(self, key)) != usual}

    def check_with(self, sample: Any, **flags: Any) -> None:
        """Raise what pandas does for a bad argument. `ddof` is clreduce's to check."""
        unusual = {key: flag for key, flag in flags.items() if not isinstance(flag, bool)}
        if not isinstance(self.min_count, int):
            unusual["min_count"] = self.min_count
        if unusual and self.name != "count":
            getattr(sample, self.name)(**unusual)

    def of(self, obj: Any, axes: tuple[int, ...], dtype: Any, by: Any = None) -> Any:
        """A 1-D array, masked or NaN where pandas has a missing value, for a result of `dtype`.

        It is None for a minimum, a maximum or a count that is better left to pandas.
        """
        try:
            values = values_of(obj)
        except OverflowError:  # A 64-bit integer is beside floats.
            if self.name in numbers.UNROUNDED:
                return None
            raise
        is_extreme, skips_nan = self.name in ("min", "max"), nan_is_missing(obj)
        if is_extreme and values.dtype.kind == "c":
            return None
        precision = precision_for(dtype, values.dtype)
        with out_of_turn():
            result = self._of_array(values, skips_nan, axes, precision, by)
        if skips_nan and not isinstance(dtype, np.dtype):  # A column beside it is nullable.
            result[np.isnan(result.data)] = np.ma.masked
        # Whether a NaN that is a value is also the extreme depends on the array and the method.
        if is_extreme and not skips_nan and np.isnan(result.compressed()).any():
            return None
        return result

    def _of_array(
        self, values: Any, skips_nan: bool, axes: tuple[int, ...], precision: Any, by: Any
    ) -> Any:
        def counts() -> Any:
            return np.ma.filled(numbers.reduced("count", skips_nan, values, axes, by), 0)

        if self.name == "count":
            return np.ma.MaskedArray(counts(), ndmin=1)
        result = self._reduced(values, skips_nan and bool(self.skipna), axes, precision, by)
        if self.name == "sum":
            result = np.ma.filled(result, 0)
        data, missing = np.ma.getdata(result), np.ma.getmaskarray(result)

        if self.min_count > 0:
            missing = missing | (counts() < self.min_count)
        # Too few elements give an infinity or NaN. Only a count tells those from real results.
        if self.name != "sum" and (np.isinf(data) if skips_nan else ~np.isfinite(data)).any():
            too_few = max(self.ddof, 0) if self.name in ("var", "std") else 0
            missing = missing | (counts() <= too_few)
        if not self.skipna and np.ma.is_masked(values):
            missing = missing | numbers.reduced("any", False, values.mask, axes, by)
        return np.ma.MaskedArray(np.atleast_1d(data), np.atleast_1d(missing))

    def _reduced(
        self, values: Any, skips_nan: bool, axes: tuple[int, ...], precision: Any, by: Any
    ) -> Any:
        """Masked where masks leave no element."""
        options: dict[str, Any] = {}
        if self.name in ("var", "std"):
            options["ddof"] = self.ddof
            precision = None if precision is None else np.finfo(precision).dtype  # which is real
        if self.name in numbers.UNROUNDED:
            if by is not None and values.dtype.kind != "f":
                values = np.ma.asarray(values)  # Only a mask can tell of a group without integers.
        elif precision is not None and precision != values.dtype:
            # Unlike `dtype=`, `out=` rounds only the result, and not the elements.
            kept = [length for axis, length in enumerate(values.shape) if axis not in axes]
            options["out"] = np.ma.zeros(kept if by is None else by.size, precision)
        result = numbers.reduced(self.name, skips_nan, values, axes, by, **options)
        if result is np.ma.masked:  # which has lost its dtype
            return np.ma.MaskedArray(np.zeros((), values.dtype), True)
        return result
