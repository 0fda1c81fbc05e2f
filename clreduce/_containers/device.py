"""Anything in a device's memory as a view for the core."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers.kinds import is_instance, is_pyopencl
from clreduce._containers.pyopencl import view_of
from clreduce._devices.views import Library, View, ViewOwner

if TYPE_CHECKING:
    from clreduce._devices.views import Operand

# DLPack's codes for the memory of GPU runtimes other than OpenCL.
_RUNTIMES = {2: "CUDA", 8: "Metal", 10: "ROCm", 13: "CUDA"}

# For each type of which a CUDA array has been seen.
LIBRARIES: dict[type, Library] = {}


def as_view(obj: Any, to_write: bool = False) -> View | None:
    """The core's view of a DeviceArray, a PyOpenCL array or a CUDA array; None for host data.

    The caller holds `obj` while it uses the view. Memory of another GPU runtime is a TypeError.
    """
    if isinstance(obj, ViewOwner):
        return obj._open()
    if isinstance(obj, np.ndarray):
        return None
    if is_pyopencl(obj):
        return view_of(obj)
    if library := LIBRARIES.get(type(obj)) or _new_library(obj):
        return library.target(obj) if to_write else library.view(obj)
    return None


def plain_operand(obj: Any, to_write: bool = False) -> Operand | None:
    """Of an ndarray, a DeviceArray, or a kind that has been seen in CUDA memory; else None.

    None of those has a mask, a unit or labels.
    """
    if type(obj) is np.ndarray:
        return obj
    return as_view(obj, to_write) if isinstance(obj, ViewOwner) or type(obj) in LIBRARIES else None


def _new_library(obj: Any) -> Library | None:
    runtime = _runtime_of(obj)
    if runtime is None:
        return None
    if runtime != "CUDA" or not hasattr(obj, "__dlpack__"):
        raise TypeError(
            f"this {type(obj).__name__} lies in {runtime} memory, and clreduce reads only CUDA "
            "arrays that offer DLPack; convert it to one, or copy it to the host"
        )
    from clreduce._containers import cuda  # A program without CUDA arrays never needs it.

    return LIBRARIES.setdefault(type(obj), cuda.library_of(obj))


def _runtime_of(obj: Any) -> str | None:
    try:
        return _RUNTIMES.get(obj.__dlpack_device__()[0])
    except (AttributeError, BufferError, TypeError, ValueError):  # It has no one place to name.
        if is_instance(obj, "jax", "Array") and hasattr(type(obj), "__dlpack__"):
            return "CUDA" if any(each.platform == "gpu" for each in obj.devices()) else None
        return "CUDA" if hasattr(obj, "__cuda_array_interface__") else None
