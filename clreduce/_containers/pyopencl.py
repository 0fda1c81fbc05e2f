"""PyOpenCL's arrays as views for the core. PyOpenCL is never imported here: it is optional."""

from __future__ import annotations

import sys
from typing import Any

from clreduce import _core
from clreduce._devices.views import View


def view_of(array: Any) -> View:
    """Share an array's memory, once the work that is pending on it has finished.

    The caller holds `array` while it uses the view: pooled and SVM storage go with that object.
    """
    cl = sys.modules["pyopencl"]
    memory = array.base_data
    if memory is None:  # An empty array has no storage, but its results belong in its context.
        memory = cl.Buffer(array.context, cl.mem_flags.READ_WRITE, 1)
    elif not isinstance(memory, cl.MemoryObjectHolder):
        memory = memory.as_buffer(array.context)
    device = array.context.devices[0] if array.queue is None else array.queue.device

    # This raises in a forked child, where the waits below would never end.
    buffer = _core.adopt(memory.int_ptr, device.int_ptr)
    for event in list(array.events):
        event.wait()
    if array.queue is not None:
        array.queue.finish()  # The caller's own kernels leave no event with the array.
    offset = int(array.offset) if array.size else 0
    shape, strides = (tuple(map(int, numbers)) for numbers in (array.shape, array.strides))
    return View(buffer, offset, shape, strides, array.dtype)
