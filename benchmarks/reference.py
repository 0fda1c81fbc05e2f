"""Exact answers for gigabytes of data, and each side's distance from them.

The tests' oracle adds Python numbers, which would take minutes a cell. So the sums come from a
loop in C, and only the rounding from the oracle.
"""

import ctypes
import functools
import math
import runpy
import subprocess
import tempfile
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .data import Array, blocks, in_parallel

SAMPLED_OUTPUTS = 32
SAMPLED_ITEMS = 1 << 24  # fewer outputs are checked where they have more elements than this
_ONES = np.ones(1 << 17)  # the length of a block, which stays in the cache
_HERE = Path(__file__).parent
_rounded = runpy.run_path(str(_HERE.parent / "tests/support/oracle.py"))["rounded"]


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


def _pieces(x: Array) -> list[tuple[Array, int]]:
    """Arrays of float64, and the shifts with which they add up to `x`."""
    if x.dtype.kind in "iu" and max(int(x.max()), -int(x.min())) > 1 << 53:
        return [((x >> 32).astype(float), 32), ((x & 0xFFFFFFFF).astype(float), 0)]
    return [(np.ascontiguousarray(x, float), 0)]


def _units(x: Array, y: Array) -> int:
    """The sum of the products of finite float64, in units of 2^-2150."""
    bins = np.zeros((4096, 2), np.int64)
    _add_products()(x, y, len(x), bins)
    used = np.flatnonzero(bins[:, 0] | bins[:, 1]).tolist()
    return sum(int.from_bytes(bins[k].tobytes(), "little", signed=True) << k for k in used)


def _total(x: Array, y: Array | None = None) -> Any:
    """The sum of real `x` or of `x * y`: a Fraction, or a float if it is not finite."""

    @np.errstate(all="ignore")
    def of_block(block: slice) -> Fraction | float:
        left = _pieces(x[block])
        right = [(_ONES, 0)] if y is None else left if y is x else _pieces(y[block])
        a, b = left[0][0], right[0][0][: len(left[0][0])]
        if not (finite := np.isfinite(a) & np.isfinite(b)).all():
            return float(np.sum(a[~finite] * b[~finite]))
        return Fraction(sum(_units(a, b) << p + q for a, p in left for b, q in right), 1 << 2150)

    _add_products()  # compiles it, in one thread
    return _add(Fraction(0), *in_parallel(of_block, blocks(len(x), len(_ONES))))


def _add(*totals: Any) -> Any:
    """Without converting a Fraction to a float, which may overflow."""
    return sum([total for total in totals if isinstance(total, float)] or totals)


class _Slice:
    """The elements that count in one output, with their statistics correctly rounded."""

    def __init__(self, operands: list[Array], keep: Array | None, options: dict[str, Any]) -> None:
        self._keep, self._options = keep, options
        counted = [x if keep is None else x[keep] for x in operands]
        self.x, self.y = counted[0], counted[-1]
        self._parts = [self.x.real, self.x.imag] if self.x.dtype.kind == "c" else [self.x]

    @cached_property
    def _totals(self) -> list[Any]:
        return [_total(part) for part in self._parts]

    @cached_property
    def _squares(self) -> Any:
        return _add(*(_total(part, part) for part in self._parts))

    def _round(self, *values: Any, root: bool = False) -> Any:
        """One real value, or the two components of a complex one."""
        real = np.finfo(self.x.dtype).dtype.type if self.x.dtype.kind in "fc" else np.float64
        parts = [real(v if isinstance(v, float) else _rounded(v, real, root=root)) for v in values]
        return parts[0] if len(parts) == 1 else np.array(parts).view(f"c{2 * real().itemsize}")[0]

    def _product(self, conjugate: bool) -> Any:
        x, y, sign = self.x, self.y, -1 if conjugate else 1
        if x.dtype.kind != "c":
            return self._round(_total(x, y)) if x.dtype.kind == "f" else np.dot(x, y)
        return self._round(
            _add(_total(x.real, y.real), -sign * _total(x.imag, y.imag)),
            _add(_total(x.real, y.imag), sign * _total(x.imag, y.real)),
        )

    def _variance(self, root: bool) -> Any:
        count = len(self.x)
        freedom = count - self._options.get("ddof", 0)
        if freedom <= 0 or isinstance(self._squares, float):
            return self._round(math.nan)
        scatter = self._squares - sum(total**2 for total in self._totals) / count
        return self._round(scatter / freedom, root=root)

    def _of_pairs(self, name: str) -> Any:
        """Of real elements. Only a weighted mean can be infinite."""
        count, (of_x,), of_y, both = (
            len(self.x),
            self._totals,
            _total(self.y),
            _total(self.x, self.y),
        )
        if isinstance(of_y, float) or (not of_y if name == "weighted mean" else count < 2):
            return self._round(math.nan)
        if name == "weighted mean":
            return self._round(
                both * (1 if of_y > 0 else -1) if isinstance(both, float) else both / of_y
            )
        if isinstance(of_x, float):
            return self._round(math.nan)
        both = count * both - of_x * of_y
        if name == "covariance":
            return self._round(both / (count * (count - 1)))
        spreads = (count * self._squares - of_x**2) * (count * _total(self.y, self.y) - of_y**2)
        return self._round(both * abs(both) / spreads if spreads else math.nan, root=True)

    def _norm(self) -> Any:
        x, order = self.x, self._options.get("ord", 2)
        if order == 2:
            return self._round(self._squares, root=True)
        size = np.abs(x).view(f"u{x.itemsize}") if x.dtype.kind == "i" else np.abs(x)
        return self._round(_total(size if order == 1 else size.max(keepdims=True)))

    def statistic(self, name: str) -> Any:
        """NumPy is trusted where nothing is rounded."""
        x, count = self.x, len(self.x)
        if name in ("min", "max"):
            if not count:
                return self._options.get("initial", math.nan)
            return getattr(x, name)(initial=self._options.get("initial", x[0]))
        if name in ("argmin", "argmax"):
            at = getattr(x, name)()
            return at if self._keep is None else np.flatnonzero(self._keep)[at]
        if name in ("any", "all", "count_nonzero") or (name == "sum" and x.dtype.kind in "biu"):
            return getattr(np, name)(x)
        if name == "sum":
            return self._round(*self._totals)
        if name == "mean":
            return self._round(*(total / count if count else math.nan for total in self._totals))
        if name in ("var", "std"):
            return self._variance(root=name == "std")
        if name in ("dot", "vdot", "vecdot"):
            return self._product(conjugate=name != "dot")
        if name in ("weighted mean", "covariance", "correlation"):
            return self._of_pairs(name)
        return {"count": lambda: count, "vector_norm": self._norm}[name]()

    def in_floats(self, name: str) -> Any:
        """As a moving window has it: integers give float64, and do not wrap."""
        if name == "sum":
            return self._round(*self._totals)
        return (
            self.statistic(name) if self.x.dtype.kind == "f" else np.float64(self.statistic(name))
        )


def _ulps(got: Any, right: Any) -> float:
    if got is np.ma.masked or right is np.ma.masked:
        return 0.0 if got is right else math.inf
    if isinstance(right, np.complexfloating):
        return max(_ulps(got.real, right.real), _ulps(got.imag, right.imag))
    if got == right or (got != got and right != right):
        return 0.0
    unit = float(np.spacing(abs(right))) if isinstance(right, np.floating) else 1
    distance = abs(got.item() - np.asarray(right).item()) / unit
    return float(distance) if math.isfinite(distance) else math.inf


class Reference:
    """The right values of evenly spread outputs, the first and the last among them.

    The operands have one shape, and the first may be masked. `options` are the function's own.
    """

    def __init__(
        self,
        function: str,
        operands: list[Array],
        axis: int | tuple[int, ...] | None,
        where: Array | None = None,
        **options: Any,
    ) -> None:
        self._name = function.removeprefix("nan")
        self._masked = np.ma.isMaskedArray(operands[0])
        keep = ~np.ma.getmaskarray(operands[0]) if self._masked else where
        shape = operands[0].shape
        reduced = range(len(shape)) if axis is None else np.atleast_1d(axis) % len(shape)
        kept = [at for at in range(len(shape)) if at not in reduced]
        lengths = [shape[at] for at in kept]
        outputs = math.prod(lengths)
        sampled = min(max(SAMPLED_ITEMS * outputs // math.prod(shape), 2), SAMPLED_OUTPUTS)
        any_order = keep is None and len(operands) == 1 and "arg" not in function

        def elements(array: Array, place: int) -> Array:
            kept_first = np.asarray(array).transpose(*kept, *reduced)
            part: Array = kept_first[np.unravel_index(place, lengths)]
            return part.ravel("K" if any_order else "C")

        self._slices = {}
        for place in np.unique(np.linspace(0, outputs - 1, sampled).astype(np.int64)).tolist():
            arrays = [elements(x, place) for x in operands]
            arrays = [x.astype(x.dtype.newbyteorder("="), copy=False) for x in arrays]
            counted = None if keep is None else elements(keep, place)
            if function != self._name and not (numbers := arrays[0] == arrays[0]).all():
                counted = numbers if counted is None else counted & numbers
            self._slices[place] = _Slice(arrays, counted, options)
        self._right: dict[str, list[Any]] = {}

    @np.errstate(all="ignore")
    def error_ulps(self, result: Any, fetch: Callable[[Any], Array] = np.asanyarray) -> float:
        """The largest distance from the right value. Several results are a dict or named tuple."""
        if hasattr(result, "_asdict"):
            result = result._asdict()
        fields = result if isinstance(result, dict) else {self._name: result}
        return max(self._field_ulps(name, fetch(value)) for name, value in fields.items())

    def _field_ulps(self, name: str, values: Array) -> float:
        if name not in self._right:
            masks = self._masked and name != "count"
            self._right[name] = [
                np.ma.masked if masks and not len(part.x) else part.statistic(name)
                for part in self._slices.values()
            ]
        got = [values[np.unravel_index(place, values.shape)] for place in self._slices]
        return max(map(_ulps, got, self._right[name]))


class ScanReference:
    """The right values of a few entries of a running sum or of moving windows."""

    def __init__(
        self,
        function: str,
        x: Array,
        axis: int | None,
        window: int = 0,
        min_count: int | None = None,
        **options: Any,
    ) -> None:
        x, axis = (x.ravel(), 0) if axis is None else (x, axis)
        sampled = min(max(SAMPLED_ITEMS // (window or x.shape[axis]), 2), SAMPLED_OUTPUTS)
        self._right = {}
        for flat in np.linspace(x.size // 7, x.size - 1, sampled).astype(np.int64):
            place = np.unravel_index(flat, x.shape)
            end = int(place[axis]) + 1
            reach = slice(max(end - window, 0) if window else 0, end)
            line = x[(*place[:axis], reach, *place[axis + 1 :])]
            held = np.ma.compressed(line).astype(x.dtype.newbyteorder("="))
            held = held if function == "cumsum" else held[held == held]
            if not window:
                right = _Slice([held], None, {}).statistic("sum")
                self._right[place] = np.ma.masked if line[-1] is np.ma.masked else right
            elif len(held) < (min_count or window):
                self._right[place] = math.nan
            else:
                self._right[place] = _Slice([held], None, options).in_floats(function[5:])

    @np.errstate(all="ignore")
    def error_ulps(self, result: Any, fetch: Callable[[Any], Array] = np.asanyarray) -> float:
        """The largest distance from the right value."""
        values = fetch(result)
        return max(_ulps(values[place], right) for place, right in self._right.items())
