"""Every way to run a reduction on this machine, each with proof that it ran that way."""

import functools
import math
import os
from dataclasses import dataclass

import cuda_arrays
import numpy as np
import pytest

import clreduce


@dataclass(frozen=True)
class Engine:
    """`engine.sum(a, axis=0)` is `clreduce.sum(a, axis=0)` on this engine."""

    device: clreduce.Device | None = None
    vector: bool | None = None
    workgroup: bool = False
    label: str = "host"

    def __str__(self):
        return self.label

    @property
    def groups(self):
        """Whether it runs the GPU-shaped kernels."""
        return self.workgroup or (self.device is not None and self.device.kind == "gpu")

    def tests(self, dtype):
        """Whether this run of the suite tries `dtype` here. Each type needs its own kernels.

        Building all of them takes too long for every run; CLREDUCE_TEST_ALL_KERNELS=1 does it.
        """
        if os.environ.get("CLREDUCE_TEST_ALL_KERNELS"):
            return True
        if self.workgroup:
            return np.dtype(dtype).char in "fF"
        return self.vector is not False or np.dtype(dtype).char in "fFdD"

    def __getattr__(self, name):
        if name not in clreduce.__all__:
            raise AttributeError(name)
        return functools.partial(self.call, getattr(clreduce, name))

    def call(self, function, *args, **kwargs):
        """Call anything that takes `vector` and `device`, and check through a profile what ran."""
        with pytest.MonkeyPatch.context() as patch, clreduce.profile() as runs:
            if self.workgroup:
                patch.setenv("CLREDUCE_TRAVERSAL", "workgroup")
            result = function(*args, **kwargs, vector=self.vector, device=self.device or "host")
        if not any(map(_is_empty, args[:2])):  # Empty input needs no kernel.
            (run,) = runs
            assert run.device == self.device
            if self.device:
                loads = "vector" if self.vector else "scalar"
                shape = "group" if self.groups else "slice"
                by_cells = f"grouped_{loads}_{'workgroup' if self.groups else 'slice'}"
                assert run.kernel.startswith(
                    (f"reduction_{loads}_{shape}", by_cells, "scan", "select")
                )
        return result


@dataclass(frozen=True)
class CudaEngine(Engine):
    """Moves the operands to CUDA memory, in their layouts, and brings the results back."""

    groups = True

    def call(self, function, *args, **kwargs):
        __tracebackhide__ = True
        if not _fits_cuda(args[0]):
            pytest.skip(f"CUDA has no such {type(args[0]).__name__}")
        if function is clreduce.dot and len(args) == 3:
            *args, kwargs["out"] = args
        first = np.asarray(args[0])
        args = [_to_cuda(each) for each in (first, *args[1:])]
        kwargs = {name: each if name == "out" else _to_cuda(each) for name, each in kwargs.items()}
        with clreduce.profile() as runs:
            result = function(*args, **kwargs, vector=self.vector)
        if not any(map(_is_empty, args[:2])):
            (run,) = runs
            assert (run.device.platform, run.kernel != "host") == ("CUDA", True)
        return result if result is kwargs.get("out") else _from_cuda(result)


def _fits_cuda(a):
    return type(a) in (np.ndarray, list) and np.asarray(a).dtype.char in "?bBhHiIlLqQeEfdFD"


def _to_cuda(a):
    return cuda_arrays.asarray(a) if type(a) is np.ndarray and _fits_cuda(a) else a


def _from_cuda(result):
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(_from_cuda, result))
    assert not isinstance(result, (np.ndarray, np.generic)) or np.ma.isMaskedArray(result)
    return result.numpy()[()] if isinstance(result, cuda_arrays.Array) else result


def use_instruction_set(name, pretend, **limits):
    """Skips the test on a processor that lacks it."""
    try:
        pretend(host_isa=name, **limits)
    except NotImplementedError as lack:
        pytest.skip(str(lack))


def _is_empty(a):
    return math.prod(a.shape if hasattr(a, "shape") else np.shape(a)) == 0


def _engines_of(index, device):
    for workgroup in (False,) if device.kind == "gpu" else (False, True):  # A GPU has no other.
        for vector in (True, False):
            words = [f"{device.kind}{index}", "vector" if vector else "scalar"]
            yield Engine(device, vector, workgroup, "-".join(words + ["workgroup"] * workgroup))


HOST = Engine()
OPENCL_ENGINES = [engine for pair in enumerate(clreduce.devices()) for engine in _engines_of(*pair)]
CUDA_ENGINES = [CudaEngine(vector=True, label="cuda")] if cuda_arrays.has_gpu() else []
ENGINES = [HOST, *OPENCL_ENGINES, *CUDA_ENGINES]
THOROUGH_ENGINES = [engine for engine in ENGINES if engine.tests(int)]  # for the slowest tests

# A scan has one traversal. CLREDUCE_TRAVERSAL only gives it work-groups, which few tests need.
SCAN_ENGINES = [engine for engine in ENGINES if not engine.workgroup]
