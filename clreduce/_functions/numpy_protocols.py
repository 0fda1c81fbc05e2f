"""What sends `np.sum(d)` and `d.sum()` to clreduce, and keeps NumPy from downloading `d`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from clreduce._functions import (
    extremes,
    histogram,
    pairs,
    products,
    quantiles,
    running,
    sums,
    truth,
    variance,
    weighted,
)

# Each public function by its name, which is also that of the NumPy function that it stands in for.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: function
    for module in (
        extremes,
        histogram,
        pairs,
        products,
        quantiles,
        running,
        sums,
        truth,
        variance,
        weighted,
    )
    for name, function in vars(module).items()
    if getattr(function, "__module__", None) == "clreduce"
}

_STAND_INS: dict[Callable[..., Any], Callable[..., Any]] = {
    getattr(namespace, name): function
    for name, function in (_FUNCTIONS | {"amin": extremes.min, "amax": extremes.max}).items()
    for namespace in (np, np.linalg)
    if name in vars(namespace)
}

_ATTRIBUTES: dict[Callable[..., Any], str] = {np.shape: "shape", np.ndim: "ndim", np.size: "size"}


def _is_known(kind: type, protocol: str) -> bool:
    """Whether an argument's type leaves the call to us."""
    if issubclass(kind, (NumPyProtocols, np.ndarray)) or not hasattr(kind, protocol):
        return True
    # These would only download the array, or refuse it, whereas we read them.
    return kind.__module__.partition(".")[0] in ("pandas", "pyopencl", "xarray")


def _method(name: str) -> Callable[..., Any]:
    def method(self: NumPyProtocols, /, *args: Any, **kwargs: Any) -> Any:
        return _FUNCTIONS[name](self, *args, **kwargs)

    method.__name__ = name
    method.__qualname__ = f"DeviceArray.{name}"
    method.__doc__ = f"Call `clreduce.{name}` on this array."
    return method


class NumPyProtocols:
    __slots__ = ()

    sum = _method("sum")
    mean = _method("mean")
    var = _method("var")
    std = _method("std")
    min = _method("min")
    max = _method("max")
    argmin = _method("argmin")
    argmax = _method("argmax")
    any = _method("any")
    all = _method("all")
    dot = _method("dot")

    @property
    def _data(self) -> NumPyProtocols:
        """numpy.ma computes on this, and without it would download the array with np.array()."""
        return self

    def __eq__(self, other: object) -> bool:
        # Comparing by identity would let `where=d != 0` pass as `where=True`.
        raise TypeError(
            "a comparison does not run on a DeviceArray; call the array's numpy() to download it"
        )

    def __array_function__(
        self, function: Any, types: Iterable[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if function in _ATTRIBUTES and len(args) + len(kwargs) == 1:
            return getattr(self, _ATTRIBUTES[function])
        if function in _STAND_INS and all(_is_known(kind, "__array_function__") for kind in types):
            return _STAND_INS[function](*args, **kwargs)
        return NotImplemented

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        operands = (*args, *kwargs.get("out", ()))
        known = all(_is_known(type(operand), "__array_ufunc__") for operand in operands)
        if known and method == "__call__" and ufunc in _STAND_INS:
            return _STAND_INS[ufunc](*args, **kwargs)
        return NotImplemented
