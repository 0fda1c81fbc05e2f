"""Recognises other libraries' arrays without importing the libraries.

They are optional, and even numpy.ma takes longer to import than clreduce.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np


def is_instance(obj: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(obj, kind)


def is_masked(obj: object) -> bool:
    return is_instance(obj, "numpy.ma", "MaskedArray")


def is_plainly_masked(obj: Any) -> bool:
    """Whether it is a MaskedArray of an ndarray, so with no unit, and its mask is an array."""
    kind = getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)
    return type(obj) is kind and obj._baseclass is type(obj._mask) is np.ndarray


def is_astropy_masked(obj: object) -> bool:
    return is_instance(obj, "astropy.utils.masked", "Masked")


def unwrapped(obj: Any) -> Any:
    """What a series or a frame of narwhals stands for. Its own export would need pyarrow."""
    is_wrapper = is_instance(obj, "narwhals", "Series") or is_instance(obj, "narwhals", "DataFrame")
    return obj.to_native() if is_wrapper else obj


def is_xarray(obj: object) -> bool:
    return is_instance(obj, "xarray", "DataArray") or is_instance(obj, "xarray", "Variable")


def is_dask(obj: object) -> bool:
    return is_instance(obj, "dask.array", "Array")


def is_pyopencl(obj: object) -> bool:
    return is_instance(obj, "pyopencl.array", "Array")
