"""The argument `out`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce._containers.device import as_view
from clreduce._containers.kinds import is_pyopencl

if TYPE_CHECKING:
    from clreduce._core import _Options
    from clreduce._devices.layout import Shape
    from clreduce._devices.views import Operand


class Output(NamedTuple):
    given: Any  # what the call returns
    operand: Operand

    @classmethod
    def of(cls, out: Any, shape: Shape, is_lazy: bool) -> Output:
        """Raises unless `out` can take a result of this shape."""
        if is_lazy:
            raise TypeError("out= does not go with a Dask array, whose result is lazy")
        operand = np.asarray(out) if isinstance(out, np.ndarray) else as_view(out, to_write=True)
        if operand is None:
            raise TypeError(
                f"out must be a NumPy array or a device array, not {type(out).__name__}"
            )
        if operand.shape != shape:
            raise ValueError(f"out has shape {operand.shape}, but the result has shape {shape}")
        if isinstance(operand, np.ndarray) and not operand.flags.writeable:
            raise ValueError("out is read-only")
        return cls(out, operand)

    def core_options(self) -> _Options:
        # PyOpenCL's sub-buffers and shared virtual memory can alias in ways that cannot be seen.
        return {"out": self.operand, "may_alias": is_pyopencl(self.given)}
