"""Arrays in a device's memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, final

import numpy as np

from clreduce import _core
from clreduce._call import dtypes
from clreduce._containers import unpack
from clreduce._containers.kinds import is_masked
from clreduce._devices import Device, device_text, from_fields, layout
from clreduce._devices.views import View, ViewOwner, allocate, copy_to, on_host
from clreduce._functions.numpy_protocols import NumPyProtocols

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


@final
class DeviceArray(ViewOwner, NumPyProtocols):
    """An array in the memory of an OpenCL device, made by `to_device` or `empty`.

    Reductions of it run on that device without a copy, whether they are spelled
    ``clreduce.sum(d)``, ``np.sum(d)`` or ``d.sum()``. Other NumPy functions raise `TypeError`.
    `reshape`, `T` and basic slicing give views. The memory is freed with its last view, or at once
    by `close` or the end of a ``with`` block.

    Examples
    --------
    >>> with clreduce.to_device(np.arange(6.0)) as d:
    ...     d.reshape(2, 3)[:, 1:].sum(axis=0)
    array([5., 7.])
    """

    __module__ = "clreduce"
    __slots__ = ("__weakref__",)

    def __init__(self) -> None:
        raise TypeError("a DeviceArray is made by clreduce.to_device() or clreduce.empty()")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._view.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, in native byte order."""
        return self._view.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> Device:
        """The device that holds the elements."""
        return from_fields(self._open().buffer.device)

    @property
    def T(self) -> DeviceArray:
        """A view with the axes reversed."""
        view = self._open()
        return _wrap(view.with_layout(view.shape[::-1], view.strides[::-1]))

    def reshape(self, *shape: SupportsIndex | Sequence[SupportsIndex]) -> DeviceArray:
        """The same elements, in C order, in another shape, of which one length may be -1.

        As in NumPy, the result is a view where the strides allow one, and otherwise a copy.
        """
        view = self._open()
        stand_in: Any = np.broadcast_to(False, view.shape)
        new_shape = stand_in.reshape(*shape).shape
        strides = layout.reshaped(view.shape, view.strides, new_shape)
        if strides is None:
            return _wrap(copy_to(view.buffer, view)).reshape(new_shape)
        return _wrap(view.with_layout(new_shape, strides))

    def numpy(self) -> NDArray[Any]:
        """Download the elements into a new NumPy array."""
        return on_host(self._open())

    def close(self) -> None:
        """Free the memory, which this array shares with its views. Any use then raises.

        A call that another thread has under way finishes, or raises `ValueError`. Closing again
        does nothing.
        """
        self._view.buffer.close()

    def __enter__(self) -> DeviceArray:
        self._open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getitem__(self, key: Any) -> DeviceArray:
        return _wrap(self._open().sliced(key))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d DeviceArray has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[DeviceArray]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of a DeviceArray of {self.size} elements is ambiguous; "
                "use its any() or all()"
            )
        return bool(self.numpy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __copy__(self) -> DeviceArray:
        return to_device(self)

    def __deepcopy__(self, memo: object) -> DeviceArray:
        return to_device(self)

    def __reduce__(self) -> Any:
        raise TypeError("a DeviceArray cannot be pickled; pickle what its numpy() returns")

    def __repr__(self) -> str:
        place = "closed" if self._view.buffer.closed else f"device={self.device.name!r}"
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, {place})"


def to_device(a: Any, device: Device | int | str | None = None) -> DeviceArray:
    """Copy an array into the memory of an OpenCL device.

    Parameters
    ----------
    a : array_like
        Anything that the reductions take, except Dask arrays and data with a mask or nulls.
    device : Device, int or str, optional
        As for the reductions, but not ``"host"``. The default is the device of a `DeviceArray`, and
        otherwise the one that ``CLREDUCE_DEVICE`` names, the first GPU or the first device.

    Raises
    ------
    MemoryError
        If `a` is larger than the device's largest allocation. Reduce such an array as it is: it
        then streams through the device.

    Examples
    --------
    >>> d = clreduce.to_device(np.ones((3, 2), np.float32))
    >>> np.mean(d, axis=0)
    array([1., 1.], dtype=float32)
    """
    if isinstance(a, DeviceArray) and device is None:
        return _wrap(copy_to(a._open().buffer, a._view))
    contents = unpack(a, "a")
    if contents.masked and (contents.mask is not None or is_masked(a)):
        raise TypeError(
            f"a DeviceArray has no mask for what this {type(a).__name__} counts as missing; "
            "upload the data with its gaps filled, and pass ~mask as where="
        )
    array = on_host(contents.elements)
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return to_device(array.T, device).T  # Keeps the copy sequential.
    dtypes.supported(array.dtype, "a")
    return _wrap(copy_to(_core.find_device(device_text(device)), array))


def empty(
    shape: SupportsIndex | Sequence[SupportsIndex],
    dtype: DTypeLike = np.float64,
    device: Device | int | str | None = None,
) -> DeviceArray:
    """Allocate a `DeviceArray` without setting its elements, as an ``out=`` for reductions.

    Parameters
    ----------
    shape : int or tuple of ints
    dtype : data-type, optional
    device : Device, int or str, optional
        As for `to_device`.

    Examples
    --------
    >>> totals = clreduce.empty(2, np.float32)
    >>> clreduce.sum(clreduce.to_device(np.ones((3, 2), np.float32)), axis=0, out=totals).numpy()
    array([3., 3.], dtype=float32)
    """
    dtype = dtypes.supported(dtype, "the array")
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))  # type: ignore[arg-type, list-item, unused-ignore]
    except TypeError:
        raise TypeError(f"shape must be an integer or a tuple of integers, not {shape!r}") from None
    if any(length < 0 for length in lengths):
        raise ValueError(f"shape must have no negative length, but is {shape!r}")
    try:
        np.broadcast_to(np.zeros((), dtype), lengths)
    except ValueError:
        raise ValueError(f"an array of shape {shape!r} and dtype {dtype} is too large") from None
    return _wrap(allocate(_core.find_device(device_text(device)), lengths, dtype))


def _wrap(view: View) -> DeviceArray:
    array = object.__new__(DeviceArray)
    array._view = view
    return array
