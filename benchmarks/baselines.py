"""Inexact OpenCL sums of float32, run through PyOpenCL: the tutorial's and the read ceiling."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Case
from .data import Array
from .settings import Place
from .timing import Entry, Side

CEILING = "read ceiling"
SCALAR_DESIGN, VECTOR_DESIGN = "tutorial, scalar", "tutorial, float4"
_GROUP_ITEMS = 256
_CEILING_SHARES = 64


@functools.cache
def _queue(platform: str, name: str) -> Any:
    import pyopencl as cl

    for candidate in cl.get_platforms():
        if candidate.name.strip() == platform:
            for device in candidate.get_devices():
                if device.name.strip() == name:
                    return cl.CommandQueue(cl.Context([device]))
    raise LookupError(f"PyOpenCL does not see {name}")


@functools.cache
def _kernel(queue: Any, file: str, options: str) -> Any:
    import pyopencl as cl

    source = Path(__file__).with_name(file).read_text()
    kernel = cl.Kernel(cl.Program(queue.context, source).build(options), "partial_sums")
    kernel.set_scalar_arg_dtypes([None, np.uint64, None])
    return kernel


def _summing(
    x: Array, place: Place, file: str, options: str, groups: int, group_items: int
) -> Callable[[], Any]:
    """A whole call: launch, fetch the groups' partial sums, add them."""
    import pyopencl as cl

    queue = _queue(place.device.platform, place.device.name)
    kernel = _kernel(queue, file, options)
    placement = cl.mem_flags.COPY_HOST_PTR if place.resident else cl.mem_flags.USE_HOST_PTR
    source = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY | placement, hostbuf=x)
    partials = np.empty(groups, np.float32)
    sink = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, partials.nbytes)

    def call() -> Any:
        kernel(queue, (groups * group_items,), (group_items,), source, np.uint64(x.size), sink)
        cl.enqueue_copy(queue, partials, sink)
        return partials.sum()

    return call


def _tutorial(case: Case, place: Place, width: int) -> Side:
    (x,) = case.operands()
    options = f"-DWIDTH={width} -DGROUP_ITEMS={_GROUP_ITEMS}"
    groups = x.size // width // _GROUP_ITEMS
    call = _summing(x, place, "tutorial.cl", options, groups, _GROUP_ITEMS)
    return Side(call, lambda result: case.reference.error_ulps(result))


def tutorial(case: Case, place: Place) -> dict[str, Entry]:
    return {
        SCALAR_DESIGN: Entry(lambda: _tutorial(case, place, 1)),
        VECTOR_DESIGN: Entry(lambda: _tutorial(case, place, 4)),
    }


def read_ceiling(case: Case, place: Place) -> dict[str, Entry]:
    """The time to read as many bytes of float32 as the case's data set holds."""

    def make() -> Side:
        floats = Case("sum", "float32", case.items * np.dtype(case.dtype).itemsize // 4)
        call = _summing(floats.operands()[0], place, "read_ceiling.cl", "", _CEILING_SHARES, 1)
        return Side(call, floats.reference.error_ulps if floats == case else None)

    return {CEILING: Entry(make)}
