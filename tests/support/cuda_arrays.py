"""The least library of CUDA arrays, on the driver alone: any layout that DLPack can describe."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}  # bfloat16's kind is V
_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_CAPSULE_NAME = b"dltensor"


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        *((name, c_int32) for name in ("device_type", "gpu", "ndim")),
        *((name, c_uint8) for name in ("code", "bits")),
        ("lanes", c_uint16),
        *((name, ctypes.POINTER(c_int64)) for name in ("shape", "strides")),
        ("byte_offset", c_uint64),
        *((name, c_void_p) for name in ("manager", "deleter")),
    ]


@functools.cache
def driver():
    library = ctypes.CDLL("libcuda.so.1")
    if library.cuInit(0):
        raise OSError("CUDA's driver does not start")
    return library


def has_gpu():
    try:
        return bool(driver())
    except OSError:
        return False


def _call(name, *arguments):
    code = getattr(driver(), name)(*arguments)
    assert code == 0, f"{name} gave {code}"


@functools.cache
def _context(gpu):
    _call("cuDevicePrimaryCtxRetain", byref(context := c_void_p()), gpu)
    return context


@contextlib.contextmanager
def _on(gpu):
    _call("cuCtxPushCurrent_v2", _context(gpu))
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", byref(c_void_p()))


class _Memory:
    def __init__(self, size, gpu):
        self.gpu, self.start = gpu, c_void_p()
        with _on(gpu):
            _call("cuMemAlloc_v2", byref(self.start), c_size_t(max(size, 1)))

    def __del__(self):
        with contextlib.suppress(Exception), _on(self.gpu):  # as at exit, or in a forked child
            driver().cuMemFree_v2(self.start)


class Array:
    """`like` has the layout, and `address` is where its first element lies on the GPU."""

    def __init__(self, like, address, gpu, memory):
        self.like, self.address, self.gpu, self.memory = like, address, gpu, memory
        self.shape, self.dtype = like.shape, like.dtype
        numbers = c_int64 * like.ndim
        self._tensor = _Tensor(
            *(address, 2, gpu, like.ndim, _CODES[like.dtype.kind], 8 * like.itemsize, 1),
            numbers(*like.shape),
            numbers(*(stride % 2**64 // like.itemsize for stride in like.strides)),  # as CuPy does
        )

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream):
        return _new_capsule(ctypes.addressof(self._tensor), _CAPSULE_NAME, None)

    def __getitem__(self, key):
        like = self.like[(*np.index_exp[key], ...)]
        address = self.address + like.ctypes.data - self.like.ctypes.data
        return Array(like, address, self.gpu, self.memory)

    def _copy(self, download):
        """Between the GPU and all the bytes that `like` spans."""
        if self.like.size:
            start, end = np.lib.array_utils.byte_bounds(self.like)
            ends = c_void_p(start), c_void_p(self.address + start - self.like.ctypes.data)
            name = "cuMemcpyDtoHAsync_v2" if download else "cuMemcpyHtoDAsync_v2"
            with _on(self.gpu):
                _call(name, *ends[:: 1 if download else -1], c_size_t(end - start), None)
                _call("cuStreamSynchronize", None)

    def numpy(self):
        like = _blank(self.shape, self.like.strides, self.dtype)
        Array(like, self.address, self.gpu, self.memory)._copy(download=True)
        return like


def _blank(shape, strides, dtype):
    reach = [max(n - 1, 0) * stride for n, stride in zip(shape, strides, strict=True)]
    room = np.empty(sum(map(abs, reach)) + dtype.itemsize, np.uint8)
    return np.ndarray(shape, dtype, room, -sum(min(each, 0) for each in reach), strides)


def asarray(a, gpu=0):
    """A copy with the same strides and alignment, where DLPack has those, and not a byte more."""
    a = np.asarray(a)
    if not a.dtype.isnative or any(stride % a.itemsize for stride in a.strides):
        a = a.astype(a.dtype.newbyteorder("="), order="C")
    start, end = np.lib.array_utils.byte_bounds(a) if a.size else (a.ctypes.data,) * 2
    memory = _Memory(start % 16 + end - start, gpu)
    array = Array(a, memory.start.value + start % 16 + a.ctypes.data - start, gpu, memory)
    array._copy(download=False)
    return array


def from_dlpack(source):
    capsule = source.__dlpack__(stream=1)  # which frees the memory when it goes
    t = _Tensor.from_address(_capsule_pointer(capsule, _CAPSULE_NAME))
    dtype = np.dtype(f"{_NAMES[t.code]}{t.bits}" if t.code in _NAMES else bool)
    strides = [stride * dtype.itemsize for stride in t.strides[: t.ndim]]
    like = _blank(t.shape[: t.ndim], strides, dtype)
    return Array(like, t.data + t.byte_offset, t.gpu, capsule)
