"""Elements in a device's memory, as the core takes them, and copies to and from there."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from clreduce import _core
from clreduce._devices import layout, observe

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._devices.layout import Shape

    Operand: TypeAlias = "NDArray[Any] | View"


def kind_of(dtype: np.dtype[Any]) -> str:
    """NumPy's letter for the kind, but "f" for bfloat16, which is of no kind to NumPy."""
    kind = dtype.kind
    return "f" if kind == "V" and dtype.name == "bfloat16" else kind


class View(NamedTuple):
    """The core reads these fields by position. The last three are spelled as an ndarray's."""

    buffer: _core.Buffer
    offset: int  # in bytes
    shape: Shape
    strides: Shape  # in bytes
    dtype: np.dtype[Any]

    def with_layout(self, shape: Shape, strides: Shape, start: int = 0) -> View:
        """Other elements of the same memory, the first of them `start` bytes after this one's."""
        return View(self.buffer, self.offset + start, shape, strides, self.dtype)

    def sliced(self, key: Any) -> View:
        start, shape, strides = layout.sliced(self.shape, self.strides, key)
        return self.with_layout(shape, strides, start)


class ViewOwner:
    """All that the reductions know of a DeviceArray, whose methods in turn call them."""

    __slots__ = ("_view",)
    _view: View

    def _open(self) -> View:
        if self._view.buffer.closed:
            raise ValueError("the DeviceArray is closed")
        return self._view


class Library:
    """A library of CUDA arrays. Memory that it has lent, or that lies beside such, names it."""

    def view(self, array: Any) -> View | None:
        """Share an array's memory, once its pending work is done. None for an array on the host."""
        raise NotImplementedError

    def target(self, array: Any) -> View | None:
        """The same, for `out`."""
        view = self.view(array)
        if view is None:
            return None
        lengths = zip(view.shape, view.strides, strict=True)
        if view.buffer.read_only or any(length > 1 and not stride for length, stride in lengths):
            raise ValueError("out is read-only, or broadcast")
        if view.buffer.owner is not array:
            raise ValueError("out is a conjugated or negated view, which cannot be written")
        return view

    def empty(
        self, beside: _core.Buffer, shape: Shape, strides: Shape, dtype: np.dtype[Any]
    ) -> View:
        """Memory for a result, on the GPU of `beside`. The strides are dense, in some order."""
        raise NotImplementedError

    def for_one_call(self, array: Any) -> tuple[Any, Callable[..., Any]] | None:
        """The core's operand for an array and its option `make`, as quickly as can be."""
        view = self.view(array)
        return None if view is None else (view, partial(self.empty, view.buffer))

    def array(self, view: View) -> Any:
        """The library's array for what `empty` or that `make` has given."""
        raise NotImplementedError


def allocate(where: int | _core.Buffer, shape: Shape, dtype: np.dtype[Any]) -> View:
    """New C-contiguous memory on the device with the index `where`, or beside that buffer."""
    buffer = _core.allocate(where, math.prod(shape) * dtype.itemsize)
    return View(buffer, 0, shape, layout.contiguous(shape, dtype.itemsize), dtype.newbyteorder("="))


def copy_to(where: int | _core.Buffer, source: Operand) -> View:
    view = allocate(where, source.shape, source.dtype)
    _core.copy(view, source, observe.local.observer)
    return view


def upload_beside(array: NDArray[Any], view: View) -> View:
    """Copy `array` into the context of `view`. Axes that are broadcast stay so."""
    distinct = tuple(slice(None) if stride else slice(1) for stride in array.strides)
    copy = copy_to(view.buffer, array[(*distinct, ...)])
    strides = tuple(new if old else 0 for new, old in zip(copy.strides, array.strides, strict=True))
    return copy.with_layout(array.shape, strides)


def on_host(x: Operand) -> NDArray[Any]:
    """An ndarray as it is, or a new one with the elements of a view or of pieces."""
    if not isinstance(x, View):
        return np.asanyarray(x)
    array = np.empty(x.shape, x.dtype.newbyteorder("="))
    _core.copy(array, x, observe.local.observer)
    return array
