"""The text of the parameters that the public functions share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_ARRAY = """array_like
    Any buffer, a device array, an array in a file, or whatever `numpy.asarray` takes. Masked
    elements and nulls are left out."""

_PARAMETERS = {
    **dict.fromkeys(("a", "b", "x", "x1", "x2"), _ARRAY),
    "axis": """int or tuple of ints, optional
    The axes to reduce; all of them by default.""",
    "dtype": """data-type, optional
    The type that the exact result is rounded to; NumPy's choice by default.""",
    "out": """ndarray or device array, optional
    Takes the result, and is returned. Without `dtype`, a float `out` gets the exact value
    rounded once to its own type. It may overlap the input.""",
    "keepdims": """bool, optional
    Keep the reduced axes, with length one.""",
    "initial": """scalar, optional
    One more element of every slice, converted to the result's type.""",
    "where": """array_like of bool, optional
    The elements to include. It is broadcast to the shape of `a`.""",
    "ddof": """int or float, optional
    The variance's divisor is the number of elements, or the sum of any weights, less `ddof`.""",
    "correction": """int or float, optional
    The array API's name for `ddof`.""",
    "skipna": """bool, optional
    Leave out NaNs, as the ``nan`` functions do.""",
    "ord": """{1, 2, inf}, optional
    The sum of the magnitudes, the root of the sum of their squares, or the largest.""",
    "by": """array_like of int or bool, or Groups, optional
    A label for each position along the reduced axes. The result then has an entry for each
    label, along an axis that stands where the first reduced one stood.""",
    "weights": """array_like, optional
    A real factor for each element. With as many dimensions as `a`, it is broadcast. With fewer,
    it runs along the reduced axes if it has their lengths, and is otherwise broadcast; if both
    fit and differ, that is a `ValueError`.""",
    "vector": """bool, optional
    True runs OpenCL's vector kernels and False its scalar kernels. The bits are the same.""",
    "device": """Device, int or str, optional
    Where to run: a `Device`, its index, ``"gpu"``, ``"cpu"``, a part of its name, or ``"host"``
    for no OpenCL. With neither this nor `vector`, data is reduced where it lies: host data by the
    host engine on all usable cores, and a device array on its device.""",
}


def with_parameters(**own: str) -> Callable[[_Function], _Function]:
    """Put a Parameters section before a docstring's Examples. `own` overrides the shared text."""

    def decorate(function: _Function) -> _Function:
        function.__module__ = "clreduce"
        if function.__doc__:  # Python's -OO strips it.
            code, texts = function.__code__, _PARAMETERS | own
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            entries = "".join(f"{name} : {texts[name]}\n" for name in names)
            head, _, tail = function.__doc__.partition("Examples\n")
            indent = head[head.rindex("\n") :]  # Python 3.13 and later remove it.
            section = f"Parameters\n----------\n{entries}\nExamples".replace("\n", indent)
            function.__doc__ = f"{head}{section}\n{tail}"
        return function

    return decorate
