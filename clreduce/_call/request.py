"""A call whose arguments have been checked: all that the core takes, but for the arrays."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _core
from clreduce._call import arguments, dtypes
from clreduce._call.inputs import OTHER_OPERANDS, has_mask
from clreduce._call.statistics import STATISTICS, Statistic
from clreduce._containers import integers

if TYPE_CHECKING:
    from clreduce._call.inputs import Block, Inputs
    from clreduce._call.quantiles import Quantiles
    from clreduce._call.windows import Windows
    from clreduce._core import _Observer, _Options
    from clreduce._devices.layout import Shape


class Request(NamedTuple):
    """It holds no data, so it serves every block of an array, and pickles for Dask's workers."""

    statistic: Statistic
    operand_dtypes: tuple[np.dtype[Any], ...]
    axes: Shape
    keepdims: bool
    groups: int | None  # their number; None without by=
    vector: bool | None
    device: str | None
    options: _Options  # those of `_core.compute` that are no arrays
    masked: bool = False  # whether the results are sure to be masked arrays
    has_initial: bool = False  # also one that the options leave out, as nanmin does a NaN
    bins_x: bool = False  # the first operand picks a bin, and the statistic is of the last

    @classmethod
    def of(
        cls,
        statistic: Statistic,
        inputs: Inputs,
        axes: Shape,
        keepdims: Any,
        placement: tuple[Any, Any],
    ) -> Request:
        """Checks the arguments that say which elements count, and where to run."""
        operands, windows = inputs.operands, inputs.windows and inputs.windows.counts
        own = tuple([each.dtype for each in operands])
        dtypes.check_elements(statistic, own[0])
        options: _Options = {} if len(own) == 1 else {"common": dtypes.common(*own)}
        if windows is not None:
            dtypes.of_numbers(own[0], "a")
            options["windows"] = windows
        if not windows:  # A window leaves NaN out, and gives it, also for integers.
            statistic = statistic.for_elements(options.get("common", own[0]))
        keepdims = arguments.flag(arguments.given(keepdims, False), "keepdims")
        if keepdims and inputs.labels:
            raise ValueError(
                "keepdims=True does not go with by=, whose groups take the reduced axes"
            )
        groups = inputs.labels.size if inputs.labels else None
        masked = windows is None and any(map(has_mask, operands))
        return cls(
            statistic,
            own,
            axes,
            keepdims,
            groups,
            *arguments.placement(*placement),
            options,
            masked,
        )

    def with_options(self, ddof: Any = ..., rounded_to: np.dtype[Any] | None = None) -> Request:
        """With the argument `ddof`, and a dtype in place of NumPy's choice, if they are given."""
        options = self.options.copy()
        if ddof is not ...:
            options["ddof"] = arguments.exact_ddof(ddof)
        if rounded_to is not None:
            options["result"] = options["dtype"] = rounded_to
        return self._replace(options=options)

    def with_quantiles(self, quantiles: Quantiles) -> Request:
        request = self._replace(options=self.options | {"quantiles": quantiles.option})
        return request.with_options(rounded_to=quantiles.rounded_to(self.element))

    def with_dtypes(self, dtype: Any, out: np.dtype[Any] | None) -> Request:
        """For the argument `dtype`, and an `out` of that dtype."""
        if dtype is None and out is None:
            return self
        moves, element = self.options.get("windows"), self.element
        rules = STATISTICS["mean"] if moves else self.statistic
        options = self.options | dtypes.options_for(rules, element, dtype, out)
        if moves and self.statistic.picks and "result" in options:
            # Extremes are compared as floats. By way of float64, long integers would round twice.
            if integers.is_long(element):
                options["convert"] = options["result"]
            else:
                del options["result"]
        if moves == () and element.kind != "c" and options.get("convert", element).kind == "c":
            # The imaginary parts of this running sum are zeros.
            options["convert"] = options["result"] = np.finfo(options["result"]).dtype
        return self._replace(options=options)

    def with_initial(self, initial: Any) -> Request:
        value = arguments.initial_value(initial, self.rounded_dtypes[0])
        if self.statistic.picks and self.statistic.skips_nan and np.isnan(value):
            return self._replace(has_initial=True)
        return self._replace(options=self.options | {"initial": value}, has_initial=True)

    def for_cohort(self, groups: range | None) -> Request:
        """For some of its groups, which then count from 0."""
        return self if groups is None else self._replace(groups=len(groups))

    def within(self, windows: Windows) -> Request:
        """For one block of a scan, since it then holds that block's labels and coordinates."""
        return self._replace(options=self.options | windows.options())

    def for_statistic(self, statistic: Statistic) -> Request:
        """Another statistic of the same slices, with no options but the elements' dtype."""
        options: Any = {
            key: self.options[key] for key in ("common", "convert") if key in self.options
        }
        return self._replace(statistic=statistic, options=options)

    @property
    def element(self) -> np.dtype[Any]:
        """The dtype that the elements count in."""
        return self.options.get("convert", self.options.get("common", self.operand_dtypes[0]))

    @property
    def names_no_device(self) -> bool:
        """Whether data in host memory would be reduced there."""
        device = self.device or os.environ.get("CLREDUCE_DEVICE") or "host"
        return self.vector is None and device.lower() == "host"

    @property
    def too_few(self) -> float | None:
        """A slice of no more elements has no degree of freedom. None if there is no `ddof`.

        With weights, `ddof` is taken from their sum, so only a slice without elements counts.
        """
        ddof = self.options.get("ddof")
        return 0 if ddof is not None and self.statistic.is_weighted else ddof

    @property
    def rounded_dtypes(self) -> list[np.dtype[Any]]:
        """What each result is rounded to."""
        rows = ("mean",) if self.options.get("windows") else self.statistic.rows
        usual = [_core.result_dtype(row, self.element) for row in rows]
        return self._floats_as(self.options.get("result"), usual)

    @property
    def result_dtypes(self) -> list[np.dtype[Any]]:
        """What each is then cast to, before it goes to any `out`."""
        return self._floats_as(self.options.get("dtype"), self.rounded_dtypes)

    @staticmethod
    def _floats_as(wanted: Any, usual: list[np.dtype[Any]]) -> list[np.dtype[Any]]:
        """A wanted dtype is that of the first result, and of all others but counts and truths."""
        if wanted is None:
            return usual
        return [wanted, *(each if each.kind in "bi" else wanted for each in usual[1:])]

    @property
    def group_axis(self) -> int:
        return self.axes[0] if self.axes else 0

    def per_axis(self, of_input: tuple[Any, ...], groups: Any, one: Any) -> tuple[Any, ...]:
        """What the result's axes have, such as their lengths, given what the input's have."""
        if self.keepdims:
            return tuple([one if at in self.axes else own for at, own in enumerate(of_input)])
        kept = [own for at, own in enumerate(of_input) if at not in self.axes]
        if self.groups is not None:
            kept.insert(self.group_axis, groups)
        return tuple(kept)

    def result_shape(self, shape: Shape) -> Shape:
        if "windows" in self.options:
            return shape if len(self.axes) == 1 else (math.prod(shape),)
        return self.shape_of_q + self.per_axis(shape, self.groups, 1)

    @property
    def shape_of_q(self) -> Shape:
        """The axes that the results of quantiles have before all others."""
        return self.options["quantiles"][2] if "quantiles" in self.options else ()

    def kept_shape(self, shape: Shape) -> Shape:
        return tuple([length for at, length in enumerate(shape) if at not in self.axes])

    def slice_items(self, shape: Shape) -> int:
        """The elements behind each output, masked ones included; NaN if Dask does not know."""
        return math.prod([shape[axis] for axis in self.axes])

    def core_arguments(
        self, block: Block, observer: _Observer | None, more: _Options | None = None
    ) -> tuple[Any, ...]:
        """Those of `_core.compute`, for a block that lies in one place."""
        statistic = self.statistic
        options = self.options | more if more else self.options.copy()
        x, *others = block.operands[-1:] if self.bins_x else block.operands
        if others:
            options.update(zip(OTHER_OPERANDS, others, strict=False))  # type: ignore[typeddict-item]
        if block.masks:
            options["masks"] = block.with_masks_joined().masks
        if block.labels and block.labels.first_bin is not None:
            options["groups"] = block.x, block.labels.size, False
            options["bins"] = block.labels.values, block.labels.first_bin
        elif block.labels:
            options["groups"] = block.labels[:3]
            if block.labels.list:
                options["list"] = block.labels.list
        placement = self.vector, self.device
        return (
            statistic.core_names,
            x,
            self.axes,
            self.keepdims,
            *placement,
            observer,
            options,
        )

    def run(
        self, block: Block, observer: _Observer | None, more: _Options | None = None
    ) -> tuple[Any, int]:
        """The core's result and notes."""
        return _core.compute(*self.core_arguments(block, observer, more))
