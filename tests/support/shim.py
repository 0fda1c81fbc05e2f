"""The interface of shim.c. It stays in the process, so it is for tests that run `alone`."""

import contextlib
import ctypes
import os
import sys

OUT_OF_RESOURCES = -5
OUT_OF_HOST_MEMORY = -6
NVIDIA_THAT_WORKS = 1
NVIDIA_THAT_COPIES = 2


class Shim:
    """Watches the calls of one thread at a time. Make it before clreduce first uses a device."""

    def __init__(self, path, pose=0):
        self._library = ctypes.CDLL(str(path))
        self._library.shim_calls.restype = ctypes.c_long
        self._library.ocl_set_prefix(os.fsencode(sys.prefix))
        self._library.shim_install()
        self._variable(ctypes.c_int, "pose").value = pose

    def _variable(self, kind, name):
        return kind.in_dll(self._library, f"shim_{name}")

    def calls(self, start="cl"):
        """The number of calls so far to entry points whose names start this way."""
        return self._library.shim_calls(start.encode())

    @property
    def objects(self):
        """The references to OpenCL objects that have been taken and not given back."""
        return self._variable(ctypes.c_long, "objects").value

    @property
    def loans(self):
        """The buffers over host memory, and the queues with kernels that may still run."""
        return self._variable(ctypes.c_int, "loans").value

    @property
    def ragged_wraps(self):
        """The buffers over input whose address or size was no multiple of 64."""
        return self._variable(ctypes.c_long, "ragged_wraps").value

    def alter(self, old, new):
        """From now on, give the driver kernels that have the text `new` in place of `old`."""
        self._library.shim_alter(old.encode(), new.encode())

    @property
    def alterations(self):
        return self._variable(ctypes.c_long, "alterations").value

    @property
    def failed(self):
        """The name of the call that the latest `failing` block failed, if it got that far."""
        name = self._variable(ctypes.c_char_p, "failed").value
        return name and name.decode()

    @contextlib.contextmanager
    def failing(self, nth, code=OUT_OF_RESOURCES):
        """Fail the `nth` call of the block, counted from 1."""
        self._variable(ctypes.c_char_p, "failed").value = None
        self._variable(ctypes.c_int, "code").value = code
        self._variable(ctypes.c_long, "countdown").value = nth
        try:
            yield
        finally:
            self._variable(ctypes.c_long, "countdown").value = 0
