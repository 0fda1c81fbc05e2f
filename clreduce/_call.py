"""A reduction whose arguments have been checked, ready for the core."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from clreduce import _core
from clreduce._observe import local
from clreduce._operands import dtype_of, shape_of

if TYPE_CHECKING:
    from clreduce._core import _Observer, _Operand, _Options
    from clreduce._strides import Shape


class Call(NamedTuple):
    """The arguments of `_core.reduce`, which describes them."""

    name: str
    x: _Operand
    axes: Shape
    keepdims: bool
    vector: bool | None
    device: str | None
    options: _Options

    def run(self, observer: _Observer | None, out: _Operand | None = None) -> tuple[Any, int]:
        options = self.options if out is None else self.options | {"out": out}
        return _core.reduce(
            self.name, self.x, self.axes, self.keepdims, self.vector, self.device, observer, options
        )

    def preliminary_observer(self) -> _Observer | None:
        """For a pass ahead of this call. No profile sees it, and progress reports stay at zero."""
        on_progress = local.observer and local.observer[1]
        if not on_progress:
            return None
        operands = self.inputs()[: 2 if "y" in self.options else 1]
        total_bytes = math.prod(shape_of(self.x)) * sum(dtype_of(x).itemsize for x in operands)
        return None, lambda *_: on_progress(0, total_bytes)

    def result_shape(self) -> Shape:
        lengths = enumerate(shape_of(self.x))
        if self.keepdims:
            return tuple(1 if axis in self.axes else length for axis, length in lengths)
        return tuple(length for axis, length in lengths if axis not in self.axes)

    def inputs(self) -> list[_Operand]:
        second = [self.options["y"]] if "y" in self.options else []
        return [self.x, *second, *(mask for mask, _ in self.options.get("masks", ()))]

    def with_inputs(self, inputs: list[_Operand]) -> Call:
        """The same call on other operands, given in the order of `inputs()`."""
        x, *others = inputs
        options = self.options.copy()
        if "y" in options:
            options["y"] = others.pop(0)
        if "masks" in options:
            keeping = (keeps for _, keeps in options["masks"])
            options["masks"] = tuple(zip(others, keeping, strict=True))
        return self._replace(x=x, options=options)
