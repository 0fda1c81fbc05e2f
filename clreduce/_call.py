"""A reduction whose arguments have been checked, ready for the core."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from clreduce import _core
from clreduce._observe import after_upload, local
from clreduce._operands import in_one_place
from clreduce._views import View

if TYPE_CHECKING:
    from clreduce._containers.contents import Source
    from clreduce._core import _Observer, _Options
    from clreduce._reductions import Reduction
    from clreduce._strides import Shape
    from clreduce._views import Operand


class Call(NamedTuple):
    """The arguments of `_core.reduce`, which describes them, and the kind of result."""

    reduction: Reduction
    x: Operand
    axes: Shape
    keepdims: bool
    vector: bool | None
    device: str | None
    options: _Options
    masked: bool = False  # whether the result is a masked array
    called: str = ""  # in messages, since `reduction` may be the plain form of what was called
    # If the data is read a block at a time, `x` is a stand-in for the first of these. A second is
    # `where`, which is then not among the masks.
    sources: tuple[Source, ...] = ()

    def run(self, observer: _Observer | None, out: Operand | None = None) -> tuple[Any, int]:
        options = self.options if out is None else self.options | {"out": out}
        name = self.reduction.name
        return _core.reduce(
            name, self.x, self.axes, self.keepdims, self.vector, self.device, observer, options
        )

    def preliminary_observer(self) -> _Observer | None:
        """For a pass ahead of this call. No profile sees it, and progress reports stay at zero."""
        on_progress = local.observer and local.observer[1]
        if not on_progress:
            return None
        operands = self.inputs()[: 2 if "y" in self.options else 1]
        total_bytes = math.prod(self.x.shape) * sum(x.dtype.itemsize for x in operands)
        return None, lambda *_: on_progress(0, total_bytes)

    def slice_items(self) -> int:
        """The elements behind each output, masked ones included."""
        return math.prod([self.x.shape[axis] for axis in self.axes])

    def result_shape(self) -> Shape:
        lengths = enumerate(self.x.shape)
        if self.keepdims:
            return tuple(1 if axis in self.axes else length for axis, length in lengths)
        return tuple(length for axis, length in lengths if axis not in self.axes)

    def inputs(self) -> list[Operand]:
        second = [self.options["y"]] if "y" in self.options else []
        return [self.x, *second, *(mask for mask, _ in self.options.get("masks", ()))]

    def with_inputs(self, inputs: list[Operand]) -> Call:
        """The same call on other operands, given in the order of `inputs()`."""
        x, *others = inputs
        options = self.options.copy()
        if "y" in options:
            options["y"] = others.pop(0)
        if "masks" in options:
            keeping = (keeps for _, keeps in options["masks"])
            options["masks"] = tuple(zip(others, keeping, strict=True))
        return self._replace(x=x, options=options)

    def in_one_place(self) -> tuple[Call, _Observer | None]:
        """With the host's operands uploaded beside any on a device, and the observer for it."""
        if "masks" not in self.options and "y" not in self.options:
            return self, local.observer
        inputs = self.inputs()
        if View not in map(type, inputs):
            return self, local.observer
        inputs, uploaded_bytes = in_one_place(inputs)
        return self.with_inputs(inputs), after_upload(uploaded_bytes)
