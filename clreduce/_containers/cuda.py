"""CUDA arrays as views for the core, and results as arrays of the same library.

No library is imported here: one whose array has come in is loaded already.
"""

from __future__ import annotations

import functools
import math
import os
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._containers.kinds import is_instance
from clreduce._containers.torch import plain
from clreduce._devices import layout
from clreduce._devices.views import Library, View, copy_to

if TYPE_CHECKING:
    from clreduce._devices.layout import Shape

MEMORY_CODES = (2, 13)  # DLPack's, for plain and for managed memory
_LEGACY_STREAM = 1
_NO_STREAM = -1


def library_of(array: Any) -> Library:
    """For all arrays of the type of this one, which is in CUDA memory."""
    start()
    if is_instance(array, "torch", "Tensor"):
        return _PyTorch()
    if is_instance(array, "cupy", "ndarray"):
        return _CuPy()
    if is_instance(array, "jax", "Array"):
        return _Jax()
    return _AnyLibrary(array)


@functools.cache
def start() -> None:
    """Gives the core the driver and a compiler."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib
    except ImportError:
        raise _core.Error(
            "clreduce needs cuda-pathfinder to find a compiler for CUDA arrays: "
            "pip install 'clreduce[cuda]'"
        ) from None
    try:
        nvrtc = load_nvidia_dynamic_lib("nvrtc").abs_path
    except RuntimeError as cause:
        raise _core.Error(
            "clreduce needs NVIDIA's compiler NVRTC for CUDA arrays, and found none: "
            "pip install nvidia-cuda-nvrtc, or nvidia-cuda-nvrtc-cu12 for CUDA 12"
        ) from cause
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    cache = os.path.join(home, "clreduce") if os.path.isabs(home) else ""
    _core.start_cuda(os.fsencode(nvrtc), os.fsencode(cache))


class _Borrower(Library):
    def _borrow(self, array: Any, capsule: object, stream: int) -> View:
        return tuple.__new__(View, _core.borrow(array, capsule, stream, self))

    def array(self, view: View) -> Any:
        return view.buffer.owner


class _PyTorch(_Borrower):
    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        # Several times as quick as __dlpack__(), and names the current stream. Since PyTorch 2.10.
        self._exchange = getattr(self._torch.Tensor, "__dlpack_c_exchange_api__", None)
        self._dtypes: dict[np.dtype[Any], Any] = {}

    def view(self, array: Any) -> View | None:
        return self._view(plain(array)) if array.is_cuda else None

    def for_one_call(self, array: Any) -> tuple[Any, Callable[..., Any]] | None:
        exchange = self._exchange
        if not (exchange and array.is_cuda):
            return super().for_one_call(array)

        def make(shape: Shape, strides: Shape, dtype: np.dtype[Any]) -> Any:
            return self._new(array.device, shape, strides, dtype), exchange, True

        return (plain(array), exchange, False), make  # Both are on one stream.

    def array(self, view: Any) -> Any:
        return view.buffer.owner if type(view) is View else view[0]

    def _view(self, array: Any) -> View:
        if self._exchange:
            return self._borrow(array, self._exchange, 0)
        stream = self._torch.cuda.current_stream(array.device).cuda_stream
        return self._borrow(array, self._torch.to_dlpack(array), stream)

    def target(self, array: Any) -> View | None:
        view = super().target(array)
        if view:  # A backward pass that saved the old values must not use the new.
            self._torch.autograd.graph.increment_version(array)
        return view

    def empty(
        self, beside: _core.Buffer, shape: Shape, strides: Shape, dtype: np.dtype[Any]
    ) -> View:
        return self._view(self._new(beside.gpu, shape, strides, dtype))

    def _new(self, device: Any, shape: Shape, strides: Shape, dtype: np.dtype[Any]) -> Any:
        torch, itemsize = self._torch, dtype.itemsize
        own = self._dtypes.get(dtype) or self._dtypes.setdefault(dtype, getattr(torch, dtype.name))
        steps = [stride // itemsize for stride in strides] if strides else ()
        try:
            return torch.empty_strided(shape, steps, dtype=own, device=device)
        except torch.cuda.OutOfMemoryError as cause:
            raise MemoryError(str(cause)) from None


class _CuPy(_Borrower):
    def view(self, array: Any) -> View:
        if any(
            n > 1 and s % array.itemsize for n, s in zip(array.shape, array.strides, strict=True)
        ):
            raise ValueError("DLPack has no strides that are fractions of an item; pass a copy()")
        stream = sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr
        return self._borrow(array, array.__dlpack__(stream=_NO_STREAM), stream)

    def empty(
        self, beside: _core.Buffer, shape: Shape, strides: Shape, dtype: np.dtype[Any]
    ) -> View:
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(beside.gpu):
            array = cupy.empty(shape, dtype)
            if array.size and array.strides != strides:
                array = cupy.ndarray(shape, dtype, array.data, strides)
        return self.view(array)


class _AnyLibrary(_Borrower):
    """One that is known only through DLPack. Results are in our memory, which it takes over."""

    def __init__(self, array: Any) -> None:
        if hasattr(array, "__array_namespace__"):
            self._module = array.__array_namespace__()
        else:
            self._module = sys.modules.get(type(array).__module__.partition(".")[0])
        self._name = type(array).__name__

    def view(self, array: Any) -> View | None:
        if array.__dlpack_device__()[0] not in MEMORY_CODES:
            return None
        try:
            capsule = array.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0))
        except TypeError:  # as DLPack prescribes for libraries from before its version 1
            capsule = array.__dlpack__(stream=_LEGACY_STREAM)
        return self._borrow(array, capsule, _LEGACY_STREAM)

    def empty(
        self, beside: _core.Buffer, shape: Shape, strides: Shape, dtype: np.dtype[Any]
    ) -> View:
        if not hasattr(self._module, "from_dlpack"):
            raise TypeError(
                f"the library of this {self._name} has no from_dlpack() to take a result; pass out="
            )
        buffer = _core.allocate(beside, math.prod(shape) * dtype.itemsize)
        return View(buffer, 0, shape, strides, dtype)

    def array(self, view: View) -> Any:
        if not layout.is_contiguous(view.shape, view.strides, view.dtype.itemsize):
            view = copy_to(view.buffer, view)  # Not every library takes another order.
        return self._module.from_dlpack(_Result(view))


class _Jax(_AnyLibrary):
    def __init__(self) -> None:
        self._jax = sys.modules["jax"]
        self._module = self._jax.numpy
        self._export_lock = threading.Lock()

    def view(self, array: Any) -> View | None:
        devices = array.devices()
        if len(devices) > 1 and next(iter(devices)).platform == "gpu":
            raise ValueError("the array lies on several GPUs; gather it with jax.device_put()")
        if len(devices) != 1:
            return None
        # JAX counts an array's exports without a lock, and aborts when threads make it miscount.
        # So an export begins and ends in here, and from then on the array holds the memory.
        with self._export_lock:
            view = super().view(array)
            if view:
                view.buffer.capsule = None
        return view

    def target(self, array: Any) -> View | None:
        raise ValueError("out is read-only, as every JAX array is")

    def array(self, view: View) -> Any:
        # Without its 64-bit mode JAX narrows what it is given, which could wrap or round a result.
        # But it cannot index with a wide integer then, so those are narrowed if they fit.
        usual = self._jax.dtypes.canonicalize_dtype(view.dtype)
        switches = self._jax if hasattr(self._jax, "enable_x64") else self._jax.experimental
        with switches.enable_x64(True):
            wide = super().array(view)
            if usual == view.dtype or usual.kind not in "iu":
                return wide
            narrow = wide.astype(usual)
            return narrow if (narrow == wide).all() else wide


class _Result:
    """Finished work in our own memory, for a library's from_dlpack()."""

    def __init__(self, view: View) -> None:
        self._view = view

    def __dlpack__(self, **_: Any) -> Any:
        return _core.lend(self._view)

    def __dlpack_device__(self) -> tuple[int, int]:
        return MEMORY_CODES[0], self._view.buffer.gpu
