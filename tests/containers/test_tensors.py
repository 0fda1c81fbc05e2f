"""Other libraries' arrays: read if they are on the host, refused if neither there nor CUDA's."""

import subprocess
import sys

import numpy as np
import oracle
import pytest

import clreduce

DATA = np.random.default_rng(4).normal(size=(30, 7)).astype(np.float32)


def test_optional_libraries_are_not_imported():
    program = """
import sys, clreduce
clreduce.to_device([1.0]).numpy(), clreduce.sum([1.0]), clreduce.Accumulator().add([1.0])
print([name for name in ("pyopencl", "dask", "tqdm", "torch") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=120) == b"[]\n"


class Tensor:
    """Shows what PyTorch's, CuPy's and JAX's arrays show, for a DLPack device type."""

    def __init__(self, device_type):
        self.device_type = device_type

    def __dlpack_device__(self):
        return self.device_type, 0

    def __array__(self, dtype=None, copy=None):
        return DATA


class NumbaArray:
    __cuda_array_interface__ = property(lambda self: {})


@pytest.mark.parametrize("tensor", [Tensor(2), Tensor(10), NumbaArray()])
@pytest.mark.parametrize("use", [clreduce.sum, clreduce.to_device, clreduce.Accumulator().add])
def test_other_memory_is_refused(tensor, use):
    with pytest.raises(TypeError, match="memory, and clreduce reads only CUDA arrays that offer"):
        use(tensor)


@pytest.mark.parametrize("device_type", [1, 3], ids=["pageable", "pinned"])
def test_tensors_on_the_host_are_read(device_type):
    oracle.assert_same(clreduce.sum(Tensor(device_type)), oracle.reduce("sum", DATA))


def test_pytorch():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(DATA)
    oracle.assert_same(clreduce.sum(tensor.T, axis=1), oracle.reduce("sum", DATA, 0))
    oracle.assert_same(clreduce.to_device(tensor).numpy(), DATA)


def test_pytorchs_views_and_gradients_are_as_on_a_gpu():
    torch = pytest.importorskip("torch")
    a = (DATA + 1j * DATA[::-1]).astype("c8")
    z = torch.from_numpy(a)
    oracle.assert_same(clreduce.sum(z.conj()), oracle.reduce("sum", a.conj()))
    oracle.assert_same(clreduce.sum(z.conj().imag), oracle.reduce("sum", -a.imag))
    for dtype in (torch.float32, torch.bfloat16):
        weights = torch.nn.Parameter(torch.ones(7, dtype=dtype))
        for call in (clreduce.sum, clreduce.cumsum, lambda w: clreduce.mean(DATA, weights=w)):
            with pytest.raises(ValueError, match=r"requires grad.*detach\(\)"):
                call(weights)
        with torch.no_grad():
            assert clreduce.sum(weights) == 7
        assert clreduce.sum(weights.detach()) == clreduce.sum(weights.requires_grad_(False)) == 7


def test_pytorchs_tensors_without_memory():
    torch = pytest.importorskip("torch")
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(100)[1:]
    whole, shrunk = torch.ones(100), torch.ones(100)
    freed = whole[1:]
    whole.untyped_storage().resize_(0)
    shrunk.untyped_storage().resize_(396)
    for hollow in (fake, freed, whole, shrunk):
        with pytest.raises(TypeError, match="no memory of its own"):
            clreduce.sum(hollow)
    assert clreduce.sum(torch.ones(100)[100:]) == 0
