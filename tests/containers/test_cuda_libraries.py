"""PyTorch's, CuPy's and JAX's arrays on a real GPU. engines.py has CUDA's own engine."""

import contextlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cuda_arrays
import ml_dtypes
import numpy as np
import oracle
import pytest
from corpus import DTYPES, reductions_of, run, values
from isolation import alone
from oracle import assert_same

import clreduce
from clreduce._containers.device import LIBRARIES

pytestmark = pytest.mark.skipif(not cuda_arrays.has_gpu(), reason="needs an NVIDIA GPU")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

DATA = values("f4", (37, 130))
ONES = 1 << 22


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def _torch(torch):
    def to(a):
        return torch.from_numpy(a.view("u1")).cuda().view(getattr(torch, a.dtype.name))

    def back(t):
        assert t.is_cuda
        raw = t.cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        return raw.view(str(t.dtype).removeprefix("torch.")).reshape(t.shape)

    return SimpleNamespace(to=to, back=back, kind=torch.Tensor)


def _cupy(cupy):
    return SimpleNamespace(to=cupy.asarray, back=cupy.asnumpy, kind=cupy.ndarray)


def _jax(jax):
    def back(array):
        assert array.device.platform == "gpu"
        return np.asarray(array)

    return SimpleNamespace(to=jax.numpy.asarray, back=back, kind=jax.Array)


@pytest.fixture(params=[_torch, _cupy, _jax], ids=lambda make: make.__name__[1:])
def library(request):
    library = request.param(pytest.importorskip(request.param.__name__[1:]))

    def check(result, expected):
        __tracebackhide__ = True
        assert isinstance(result, library.kind)
        assert_same(library.back(result), np.asarray(expected))

    library.check = check
    with sys.modules["jax"].enable_x64(True) if request.param is _jax else contextlib.nullcontext():
        yield library


@pytest.mark.parametrize("kind", [*DTYPES, ml_dtypes.bfloat16])
def test_every_function_and_dtype(library, kind):
    a = values("f4", DATA.shape).astype(kind) if kind not in DTYPES else values(kind, DATA.shape)
    x = library.to(a)
    for name in reductions_of(kind):
        for axis in (None, 0):
            library.check(run(clreduce, name, x, axis), run(clreduce, name, a, axis))
    library.check(clreduce.vecdot(x, x), clreduce.vecdot(a, a))
    library.check(clreduce.vdot(a, x), clreduce.vdot(a, a))


def test_views_and_arguments(library):
    x = library.to(DATA)
    for view in [lambda a: a[3:, 1:], lambda a: a.T, lambda a: a[::2, ::3], lambda a: a[:0]]:
        for axis in (None, 0, 1):
            with clreduce.profile() as runs:
                result = clreduce.sum(view(x), axis)
            library.check(result, oracle.reduce("sum", view(DATA), axis))
            assert runs[0].bytes_copied == 0 or not view(DATA).size
    cube = DATA.reshape(37, 10, 13)
    library.check(clreduce.sum(x.reshape(cube.shape).swapaxes(0, 2), 1), clreduce.sum(cube, 1).T)
    library.check(
        clreduce.mean(x, 1, "f8", keepdims=True, where=x > 0),
        clreduce.mean(DATA, 1, "f8", keepdims=True, where=DATA > 0),
    )
    for result, expected in zip(clreduce.describe(x, 0), clreduce.describe(DATA, 0), strict=True):
        library.check(result, expected)
    running = clreduce.Accumulator()
    running.add(x)
    assert_same(running.sum(), oracle.reduce("sum", DATA))


@pytest.mark.parametrize("kind", ["f4", ml_dtypes.bfloat16])
def test_groups_weights_and_scans(library, kind):
    labels, weights = np.arange(37) * 7 % 5, values("f4", (130,)).astype(kind)
    prepared = clreduce.Groups(library.to(labels), size=6)
    calls = [
        lambda a, by, w: clreduce.sum(a, 0, by=by),
        lambda a, by, w: clreduce.var(a.T, 1, by=labels, where=a.T > -1),
        lambda a, by, w: clreduce.argmax(a, 0, by=prepared),
        lambda a, by, w: clreduce.mean(a, 0, by=prepared, weights=w),
        lambda a, by, w: clreduce.describe(a, 0, by=by).std,
        lambda a, by, w: clreduce.sum(a, weights=w),
        lambda a, by, w: clreduce.average(a, 1, w, returned=True)[1],
        lambda a, by, w: clreduce.average(a, returned=True)[1],
        lambda a, by, w: clreduce.correlation(a, w, 1),
        lambda a, by, w: clreduce.correlation(a[0], w),
        lambda a, by, w: clreduce.mean(a[1], weights=w),
        lambda a, by, w: clreduce.bincount(by),
        lambda a, by, w: clreduce.cumsum(a.T),
        lambda a, by, w: clreduce.cumulative_sum(a, axis=0, include_initial=True),
        lambda a, by, w: clreduce.move_std(a, 5),
        lambda a, by, w: clreduce.cumsum(a, 0, by=by),
        lambda a, by, w: clreduce.cumsum(a.T, by=np.arange(37 * 130) % 3),
        lambda a, by, w: clreduce.move_mean(a, 9, axis=0, by=prepared, on=range(37)),
        lambda a, by, w: clreduce.move_cov(a, w, 5),
    ]
    operands = DATA.astype(kind), labels, weights
    for call in calls:
        library.check(call(*map(library.to, operands)), call(*operands))


def test_a_scan_into_a_shifted_view_of_its_input(torch):
    a = values("f4", (100_000,))
    x = torch.from_numpy(a).cuda()
    clreduce.move_sum(x[:-64], 9, 1, out=x[64:])  # Both views are aligned alike.
    assert_same(x[64:].cpu().numpy(), clreduce.move_sum(a[:-64], 9, 1))


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_out_and_broadcasts(name):
    module = pytest.importorskip(name)
    library = {"torch": _torch, "cupy": _cupy}[name](module)
    x, expected = library.to(DATA), oracle.reduce("sum", DATA, 0)
    stretched = module.broadcast_to(x[0], (5, 130))
    assert_same(library.back(clreduce.mean(stretched, 0)), DATA[0])
    with pytest.raises(ValueError, match="broadcast"):
        clreduce.sum(x, 0, out=module.broadcast_to(x[0, :1], (130,)))
    for out in [module.zeros_like(x)[0], module.zeros_like(x).reshape(130, 37)[:, 5], x[0]]:
        assert clreduce.sum(x, 0, out=out) is out
        assert_same(library.back(out), expected)


@pytest.mark.parametrize("exchange", [True, False], ids=["exchange", "capsule"])
def test_pytorchs_side_stream(torch, exchange, monkeypatch):
    x = torch.zeros(ONES, device="cuda")
    assert clreduce.sum(x) == 0
    assert LIBRARIES[torch.Tensor]._exchange or torch.__version__ < "2.10"
    if not exchange:
        monkeypatch.setattr(LIBRARIES[torch.Tensor], "_exchange", None)
    x.fill_(0)  # Loading a kernel can wait for the whole GPU.
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        assert not side.query()
        total = clreduce.sum(x)
    assert total.item() == ONES


@pytest.mark.parametrize("blocking", [True, False])
def test_cupys_side_stream(cupy, blocking):
    source = """extern "C" __global__ void linger(long long cycles) {
        for (const long long start = clock64(); clock64() - start < cycles;) {} }"""
    linger, x = cupy.RawKernel(source, "linger"), cupy.empty(ONES, "f4")
    for value, cycles in [(2, 0), (1, 200_000_000)]:
        with cupy.cuda.Stream(non_blocking=not blocking) as side:
            linger((1,), (1,), (np.int64(cycles),))
            x.fill(value)
            assert not (cycles and side.done)
            total = clreduce.sum(x)
        assert total.item() == value * ONES


def test_jax_has_work_pending(jax):
    x = jax.numpy.ones((4096, 4096))
    chain = jax.jit(lambda x: jax.lax.fori_loop(0, 50, lambda _, y: y @ x / 4096, x))
    for scale in (2, 1):
        assert clreduce.sum(chain(x) * scale) == scale * x.size
    with pytest.raises(ValueError, match="read-only"):
        clreduce.sum(x, 0, out=x[0])


def test_jax_without_its_64_bit_mode(jax):
    x = jax.numpy.array([2**30, 2**30 + 1, 2**30, 2**30 - 1], "int32")
    total, mean, index = clreduce.sum(x), clreduce.mean(x[:2]), clreduce.argmax(x)
    assert (total.dtype, int(total)) == (np.int64, 2**32)
    assert (mean.dtype, float(mean)) == (np.float64, 2**30 + 0.5)
    assert (index.dtype, int(x[index])) == (np.int32, 2**30 + 1)


def test_a_capture_is_refused_and_unharmed(torch, cupy):
    x, y = torch.ones(100, device="cuda"), cupy.ones(100)
    assert clreduce.sum(x).item() == clreduce.sum(y).item()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        x += 1
        with pytest.raises(clreduce.Error, match="outside the capture"):
            clreduce.sum(x)
    graph.replay()
    assert clreduce.sum(x) == 200
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with pytest.raises(clreduce.Error, match="outside the capture"):
            clreduce.sum(y)
        stream.end_capture()


def test_freeing_in_a_capture_does_not_spoil_it(torch):
    x, labels = torch.ones(100, device="cuda"), np.arange(100) % 3
    groups = clreduce.Groups(labels)
    assert clreduce.sum(x, by=groups).tolist() == [34, 33, 33]
    in_our_memory = clreduce.sum(cuda_arrays.asarray(DATA), 0)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        x += 1
        del groups, in_our_memory
        x += 1
    graph.replay()
    assert clreduce.sum(x) == 300


def test_nor_do_the_calls_of_another_thread(torch):
    """Once JAX has run, a thread of its own polls its streams, which ends any long capture."""
    _capture_beside_another_threads_calls()


@alone
def _capture_beside_another_threads_calls():
    import torch

    x, y = torch.ones(100, device="cuda"), cuda_arrays.asarray(DATA)
    labels = np.arange(37) % 3

    def allocate_compile_wait_and_free():
        out = np.empty((3, 130), "f2")
        return clreduce.nanstd(y, 0, out=out, by=clreduce.Groups(labels), vector=False)

    with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        x += 1
        result = pool.submit(allocate_compile_wait_and_free).result()
        x += 1
    graph.replay()
    assert clreduce.sum(x) == 300
    assert_same(result, clreduce.nanstd(DATA, 0, "f2", by=labels))


def test_freeing_a_result_waits_for_the_work_that_reads_it(torch):
    result = clreduce.sum(cuda_arrays.asarray(DATA), 0)
    torch.cuda._sleep(1)
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
    assert not side.query()
    del result
    assert side.query()


def test_tensors_without_memory_are_refused_and_the_context_lives(torch):
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *arguments):
            raise NotImplementedError

    wrapper = torch.Tensor._make_wrapper_subclass(Wrapper, (99,), (1,), 1, device="cuda")
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(100, device="cuda")[1:]
    whole = torch.ones(100, device="cuda")
    freed = whole[1:]
    whole.untyped_storage().resize_(0)
    x = torch.ones(99, device="cuda")
    for hollow in (wrapper, fake, freed, whole):
        for call in (clreduce.sum, clreduce.cumsum, lambda a: clreduce.vdot(a, a)):
            with pytest.raises(TypeError, match="no memory of its own"):
                call(hollow)
    with pytest.raises(TypeError, match="no memory of its own"):
        clreduce.sum(x[None], 0, out=freed)
    assert clreduce.sum(x).item() == x.sum().item() == 99


def test_what_dlpack_does_not_say_of_a_tensor(torch):
    a = values("c8", (100,))
    x = torch.from_numpy(a).cuda()
    assert clreduce.sum(x.conj()).item() == oracle.reduce("sum", a.conj())
    assert clreduce.sum(x.conj().imag).item() == oracle.reduce("sum", -a.imag)
    with pytest.raises(ValueError, match="conjugated"):
        clreduce.sum(x[None], 0, out=x.conj())
    with pytest.raises(TypeError, match="only dense"):
        clreduce.sum(x.real.to_sparse())
    with pytest.raises(TypeError, match="dtype"):
        clreduce.sum(x.real.to(torch.float8_e5m2))

    weights, factors = torch.ones(100, device="cuda", requires_grad=True), x.real.clone()
    with pytest.raises(ValueError, match=r"detach\(\)"):
        clreduce.sum(weights)
    with pytest.raises(ValueError, match=r"detach\(\)"):
        clreduce.mean(factors, weights=weights)
    with torch.no_grad():
        assert clreduce.sum(weights).item() == clreduce.cumsum(weights)[-1].item() == 100
    loss = (weights * factors).sum()
    clreduce.sum(x.imag[None], 0, out=factors)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
    assert_same(clreduce.sum(x.cpu()), oracle.reduce("sum", a))


def test_cupys_odd_strides_and_managed_memory(cupy):
    x = cupy.asarray(DATA)
    assert_same(clreduce.sum(x[::-1, ::-2], 1).get(), oracle.reduce("sum", DATA[::-1, ::-2], 1))
    with pytest.raises(ValueError, match="fractions of an item"):
        clreduce.sum(cupy.ndarray(10, "c8", x.data, (12,)))
    managed = cupy.ndarray(DATA.shape, "f4", cupy.cuda.malloc_managed(DATA.nbytes))
    managed[...] = x
    assert_same(clreduce.sum(managed, 0).get(), oracle.reduce("sum", DATA, 0))


def test_a_result_that_cannot_fit(torch, cupy):
    for module, one in [(torch, torch.ones(1, device="cuda")), (cupy, cupy.ones(1))]:
        with pytest.raises(MemoryError):
            clreduce.sum(module.broadcast_to(one, (2, 2**38)), 0)
        assert clreduce.sum(one) == 1


def test_threads(library):
    x, expected = library.to(DATA), oracle.reduce("var", DATA, 0)
    with ThreadPoolExecutor(12) as pool:
        for result in pool.map(lambda _: clreduce.var(x, 0), range(2000)):
            library.check(result, expected)


def test_the_process_is_left_as_it_was(cupy):
    program = """
import threading, cupy, clreduce, numpy
x, out = cupy.ones(100), numpy.zeros(())
def call():
    clreduce.sum(x, out=out)
    print(out, "libnvidia-opencl" in open("/proc/self/maps").read())
threading.Thread(target=call).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=120) == b"100.0 False\n"
    x = cuda_arrays.asarray(DATA)

    def context_after_a_call():
        clreduce.sum(x)
        return cupy.cuda.driver.ctxGetCurrent()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(context_after_a_call).result() == 0
