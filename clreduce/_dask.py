"""The way in for Dask arrays. Dask is optional, and is imported only once one has been seen."""

from __future__ import annotations

import sys
from typing import Any


def is_dask(obj: object) -> bool:
    array_type = getattr(sys.modules.get("dask.array"), "Array", None)
    return array_type is not None and isinstance(obj, array_type)


def reduce(name: str, a: Any, axis: Any, **arguments: Any) -> Any:
    """The lazy result of the public function `name`, given its other arguments by keyword."""
    if "describe" in name or name == "vector_norm":
        function = name.removeprefix("nan")
        raise TypeError(f"{function} does not take Dask arrays; call the array's compute() first")
    from clreduce._dask_graph import build

    return build(name, a, axis, **arguments)
