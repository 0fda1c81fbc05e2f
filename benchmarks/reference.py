"""Exact answers for gigabytes of data, and each side's distance from them.

The tests' oracle adds Python numbers, which would take minutes a cell. So the sums come from a
loop in C, and only the rounding from the oracle.
"""

import ctypes
import functools
import runpy
import subprocess
import tempfile
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .data import BLOCK_ITEMS, Array, blocks, in_parallel

SAMPLED_OUTPUTS = 16
_HERE = Path(__file__).parent
_rounded = runpy.run_path(str(_HERE.parent / "tests" / "oracle.py"))["rounded"]


@functools.cache
def _add_products() -> Callable[[Array, Array, int, Array], None]:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "exact_sums.so")
        command = ["cc", "-O2", "-shared", "-fPIC", "-o", library, _HERE / "exact_sums.c"]
        subprocess.run(list(map(str, command)), check=True)
        function = ctypes.CDLL(str(library)).add_products
    doubles = np.ctypeslib.ndpointer(np.float64, flags="C")
    function.argtypes = [doubles, doubles, ctypes.c_int64, np.ctypeslib.ndpointer(np.int64)]
    function.restype = None
    return function


def exact_dot(x: Array, y: Array | None = None) -> Fraction:
    """Of finite 1-D arrays whose values float64 holds exactly. Without `y`, the sum of `x`."""
    add_products = _add_products()
    ones = np.ones(min(len(x), BLOCK_ITEMS))

    def units(block: slice) -> int:
        left = np.ascontiguousarray(x[block], np.float64)
        right = ones if y is None else left if y is x else np.ascontiguousarray(y[block], float)
        bins = np.zeros((4096, 2), np.int64)
        add_products(left, right, len(left), bins)
        used = np.flatnonzero(bins[:, 0] | bins[:, 1]).tolist()
        return sum(int.from_bytes(bins[k].tobytes(), "little", signed=True) << k for k in used)

    return Fraction(sum(in_parallel(units, blocks(len(x)))), 1 << 2150)


class _Slice:
    """The elements behind one output, with their statistics correctly rounded."""

    def __init__(self, x: Array, y: Array | None = None) -> None:
        self.x, self.y = x, y

    @cached_property
    def total(self) -> Fraction:
        return exact_dot(self.x, self.y)

    @cached_property
    def squares(self) -> Fraction:
        return exact_dot(self.x, self.x)

    def statistic(self, name: str) -> Any:
        x, count = self.x, len(self.x)
        if name in ("min", "max", "argmax"):
            return getattr(x, name)()
        if name == "count":
            return count
        if name == "nanmean":
            return _Slice(x[~np.isnan(x)]).statistic("mean")
        if x.dtype.kind in "iu":
            return int(self.total)
        if name in ("sum", "vdot"):
            value = self.total
        elif name == "mean":
            value = self.total / count
        elif name == "vector_norm":
            value = self.squares
        else:
            value = (self.squares - self.total**2 / count) / count
        return x.dtype.type(_rounded(value, x.dtype.type, root=name in ("std", "vector_norm")))


def _ulps(got: Any, right: Any) -> float:
    if got == right:
        return 0.0
    if not isinstance(right, np.floating):
        return float(abs(int(got) - int(right)))
    distance = abs(float(got) - float(right)) / float(np.spacing(abs(right)))
    return distance if np.isfinite(distance) else float("inf")


class Reference:
    """The right values of evenly spread outputs, the first and the last among them."""

    def __init__(self, function: str, operands: list[Array], axis: int | None) -> None:
        self._function = function
        if axis is None:
            operands = [x[None] if x.ndim == 1 else x.ravel("K")[None] for x in operands]
        else:
            operands = [np.moveaxis(x, axis, -1) for x in operands]
        kept = operands[0].shape[:-1]
        places = np.unique(np.linspace(0, np.prod(kept) - 1, SAMPLED_OUTPUTS).astype(np.int64))
        self._slices = {
            int(place): _Slice(*(x[np.unravel_index(place, kept)] for x in operands))
            for place in places
        }
        self._right: dict[str, list[Any]] = {}

    def error_ulps(self, result: Any, fetch: Callable[[Any], Array] = np.asarray) -> float:
        """The largest distance from the right value. Several results are a dict or named tuple."""
        if hasattr(result, "_asdict"):
            result = result._asdict()
        fields = result if isinstance(result, dict) else {self._function: result}
        return max(self._field_ulps(name, fetch(value)) for name, value in fields.items())

    def _field_ulps(self, name: str, values: Array) -> float:
        if name not in self._right:
            self._right[name] = [part.statistic(name) for part in self._slices.values()]
        got = [values.flat[place] for place in self._slices]
        return max(map(_ulps, got, self._right[name]))
