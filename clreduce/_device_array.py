"""Arrays in a device's memory, and the core's view of anything that lies on a device."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, final

import numpy as np

from clreduce import _core, _dtypes, _observe, _strides
from clreduce._devices import Device, device_text, from_fields
from clreduce._host_data import as_ndarray, is_masked
from clreduce._numpy_protocols import NumPyProtocols
from clreduce._pyopencl import is_pyopencl, view_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from clreduce._core import _View

# DLPack's codes for the memory of GPU runtimes other than OpenCL.
_FOREIGN_MEMORY = {2: "CUDA", 8: "Metal", 10: "ROCm", 13: "CUDA"}


@final
class DeviceArray(NumPyProtocols):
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
    __slots__ = ("__weakref__", "_view")
    _view: _View

    def __init__(self) -> None:
        raise TypeError("a DeviceArray is made by clreduce.to_device() or clreduce.empty()")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._view[2]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, in native byte order."""
        return self._view[4]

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
        return from_fields(self._open()[0].device)

    @property
    def T(self) -> DeviceArray:
        """A view with the axes reversed."""
        buffer, offset, shape, strides, dtype = self._open()
        return _wrap((buffer, offset, shape[::-1], strides[::-1], dtype))

    def reshape(self, *shape: SupportsIndex | Sequence[SupportsIndex]) -> DeviceArray:
        """The same elements, in C order, in another shape, of which one length may be -1.

        As in NumPy, the result is a view where the strides allow one, and otherwise a copy.
        """
        buffer, offset, old_shape, old_strides, dtype = self._open()
        stand_in: Any = np.broadcast_to(False, old_shape)
        new_shape = stand_in.reshape(*shape).shape
        strides = _strides.reshaped(old_shape, old_strides, new_shape)
        if strides is None:
            return _wrap(copy_to(buffer, self._view)).reshape(new_shape)
        return _wrap((buffer, offset, new_shape, strides, dtype))

    def numpy(self) -> NDArray[Any]:
        """Download the elements into a new NumPy array."""
        return _download(self._open())

    def close(self) -> None:
        """Free the memory, which this array shares with its views. Any use then raises.

        A call that another thread has under way finishes, or raises `ValueError`. Closing again
        does nothing.
        """
        self._view[0].close()

    def _open(self) -> _View:
        if self._view[0].closed:
            raise ValueError("the DeviceArray is closed")
        return self._view

    def __enter__(self) -> DeviceArray:
        self._open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getitem__(self, key: Any) -> DeviceArray:
        buffer, offset, shape, strides, dtype = self._open()
        start, shape, strides = _strides.sliced(shape, strides, key)
        return _wrap((buffer, offset + start, shape, strides, dtype))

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
        place = "closed" if self._view[0].closed else f"device={self.device.name!r}"
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, {place})"


def to_device(a: Any, device: Device | int | str | None = None) -> DeviceArray:
    """Copy an array into the memory of an OpenCL device.

    Parameters
    ----------
    a : array_like
        Anything that the reductions take, except masked and Dask arrays.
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
        return _wrap(copy_to(a._open()[0], a._view))
    array = _host_array(a)
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return to_device(array.T, device).T  # Keeps the copy sequential.
    _dtypes.supported(array.dtype, "a")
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
    dtype = _dtypes.supported(dtype, "the array")
    stand_in: Any = np.broadcast_to(np.zeros((), dtype), shape)  # type: ignore[arg-type]
    return _wrap(allocate(_core.find_device(device_text(device)), stand_in.shape, dtype))


def as_view(obj: Any) -> _View | None:
    """The core's view of a DeviceArray or a PyOpenCL array; None for data on the host.

    The caller holds `obj` while it uses the view. Memory of another GPU runtime is a TypeError.
    """
    if isinstance(obj, DeviceArray):
        return obj._open()
    if isinstance(obj, np.ndarray):
        return None
    if is_pyopencl(obj):
        return view_of(obj)
    if runtime := _foreign_runtime(obj):
        raise TypeError(
            f"this {type(obj).__name__} lies in {runtime} memory, which OpenCL cannot read; copy "
            "it to the host first, as with a tensor's cpu() or a CuPy array's get()"
        )
    return None


def upload_beside(array: NDArray[Any], view: _View) -> _View:
    """Copy `array` into the context of `view`. Axes that are broadcast stay so."""
    distinct = tuple(slice(None) if stride else slice(1) for stride in array.strides)
    buffer, offset, _, strides, dtype = copy_to(view[0], array[(*distinct, ...)])
    strides = tuple(new if old else 0 for new, old in zip(strides, array.strides, strict=True))
    return buffer, offset, array.shape, strides, dtype


def _foreign_runtime(obj: Any) -> str | None:
    try:
        return _FOREIGN_MEMORY.get(obj.__dlpack_device__()[0])
    except (AttributeError, BufferError, TypeError, ValueError):  # It has no one place to name.
        return "CUDA" if hasattr(obj, "__cuda_array_interface__") else None


def _host_array(a: Any) -> NDArray[Any]:
    if view := as_view(a):
        return _download(view)
    if is_masked(a):
        raise TypeError("a DeviceArray has no mask; upload the data, and pass ~mask as where=")
    return as_ndarray(a, "a")


def _wrap(view: _View) -> DeviceArray:
    array = object.__new__(DeviceArray)
    array._view = view
    return array


def allocate(where: int | _core.Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> _View:
    """New C-contiguous memory on the device with the index `where`, or beside that buffer."""
    buffer = _core.allocate(where, math.prod(shape) * dtype.itemsize)
    return buffer, 0, shape, _strides.contiguous(shape, dtype.itemsize), dtype.newbyteorder("=")


def copy_to(where: int | _core.Buffer, source: NDArray[Any] | _View) -> _View:
    if isinstance(source, tuple):
        view = allocate(where, source[2], source[4])
    else:
        view = allocate(where, source.shape, source.dtype)
    _core.copy(view, source, _observe.local.observer)
    return view


def _download(view: _View) -> NDArray[Any]:
    array = np.empty(view[2], view[4].newbyteorder("="))
    _core.copy(array, view, _observe.local.observer)
    return array
