"""Arrays that belong to PyOpenCL."""

import threading

import numpy as np
import oracle
import pytest

import clreduce

cl = pytest.importorskip("pyopencl")
cl_array = pytest.importorskip("pyopencl.array")

DATA = np.random.default_rng(3).normal(size=(300, 70)).astype(np.float32)


@pytest.fixture(scope="module", params=clreduce.devices(), ids=lambda device: device.kind)
def queue(request):
    everywhere = (device for platform in cl.get_platforms() for device in platform.get_devices())
    device = next(device for device in everywhere if device.name.strip() == request.param.name)
    context = cl.Context([device])  # On Intel's runtime a queue does not keep its context usable.
    yield cl.CommandQueue(context)


@pytest.mark.parametrize(
    "view",
    [lambda a: a, lambda a: a[5:], lambda a: a[7:200:3, 1::2], lambda a: a[::-1, 3], lambda a: a.T],
    ids=["whole", "offset", "strided", "reversed", "transposed"],
)
@pytest.mark.parametrize("axis", [None, 0])
def test_views_are_read_in_place(queue, view, axis):
    array = view(cl_array.to_device(queue, DATA))
    with clreduce.profile() as runs:
        result = clreduce.sum(array, axis)
    oracle.assert_same(result, oracle.reduce("sum", view(DATA), axis))
    assert runs[0].device.name == queue.device.name.strip()
    assert runs[0].kernel.startswith("reduction_")


def test_no_copy_is_made(queue):
    array = cl_array.to_device(queue, np.ones(1 << 22, np.float32))
    with clreduce.profile() as runs:
        assert clreduce.sum(array) == array.size
    assert runs[0].bytes_copied < array.nbytes // 16


def test_empty_and_queueless_arrays(queue):
    assert clreduce.sum(cl_array.empty(queue, (0, 3), np.float32), axis=0).tolist() == [0, 0, 0]
    array = cl_array.to_device(queue, DATA).with_queue(None)
    oracle.assert_same(clreduce.sum(array), oracle.reduce("sum", DATA))


@pytest.mark.parametrize("storage", ["pool", "svm", "svm pool"])
def test_other_storage(queue, storage):
    if storage == "pool":
        allocator = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    else:
        allocator = cl.tools.SVMAllocator(queue.context, queue=queue)
        allocator = cl.tools.SVMPool(allocator) if "pool" in storage else allocator
    array = cl_array.to_device(queue, DATA, allocator=allocator)
    out = cl_array.empty(queue, 70, np.float32, allocator=allocator)
    clreduce.sum(array[3:], axis=0, out=out)
    oracle.assert_same(out.get(), oracle.reduce("sum", DATA[3:], 0))


@pytest.mark.parametrize("pending_in", ["events", "queue"])
def test_pending_work_comes_first(queue, pending_in):
    array = cl_array.to_device(queue, np.zeros_like(DATA))
    gate = cl.UserEvent(queue.context)
    writer = cl.CommandQueue(queue.context) if pending_in == "events" else queue
    written = cl.enqueue_copy(writer, array.data, DATA, wait_for=[gate], is_blocking=False)
    if pending_in == "events":
        array.add_event(written)
    opener = threading.Timer(0.2, gate.set_status, [cl.command_execution_status.COMPLETE])
    opener.start()
    try:
        oracle.assert_same(clreduce.sum(array), oracle.reduce("sum", DATA))
    finally:
        opener.join()


@pytest.mark.parametrize("source", ["pyopencl", "numpy"])
@pytest.mark.parametrize("part", [slice(70), slice(139, None, -2)], ids=["dense", "strided"])
def test_as_out(queue, source, part):
    a = cl_array.to_device(queue, DATA) if source == "pyopencl" else DATA
    whole = cl_array.to_device(queue, np.zeros(140, np.float32))
    out = whole[part]
    assert clreduce.mean(a, axis=0, out=out) is out
    expected = np.zeros(140, np.float32)
    expected[part] = oracle.reduce("mean", DATA, 0)
    oracle.assert_same(whole.get(), expected)


def test_out_inside_the_input(queue):
    array = cl_array.to_device(queue, DATA)
    clreduce.sum(array, axis=0, out=array[0])
    oracle.assert_same(array.get()[0], oracle.reduce("sum", DATA, 0))


def test_with_host_operands_and_our_own_types(queue):
    array = cl_array.to_device(queue, DATA)
    where = DATA[0] > 0
    oracle.assert_same(clreduce.sum(array, where=where), oracle.reduce("sum", DATA, where=where))
    oracle.assert_same(clreduce.to_device(array[::2]).numpy(), DATA[::2])
    running = clreduce.Accumulator()
    running.add(array)
    oracle.assert_same(running.sum(), oracle.reduce("sum", DATA))


def test_operands_in_two_contexts_raise(queue):
    x = cl_array.to_device(queue, DATA[0])
    with pytest.raises(ValueError, match="context"):
        clreduce.dot(x, clreduce.to_device(DATA[0]))
    with pytest.raises(ValueError, match="context"):
        clreduce.sum(clreduce.to_device(DATA), axis=0, out=x)
    oracle.assert_same(x.get(), DATA[0])


def test_a_comparison_serves_as_where(queue):
    array = cl_array.to_device(queue, DATA)
    wanted = oracle.reduce("sum", DATA, where=DATA > 1)
    oracle.assert_same(clreduce.sum(array, where=array > 1), wanted)


def with_flag(queue, values, flag):
    flags = getattr(cl.mem_flags, flag) | cl.mem_flags.COPY_HOST_PTR
    memory = cl.Buffer(queue.context, flags, hostbuf=values)
    return cl_array.Array(queue, values.shape, values.dtype, data=memory)


def test_a_buffer_serves_as_its_flags_allow(queue):
    out = with_flag(queue, np.zeros(70, np.float32), "WRITE_ONLY")
    clreduce.sum(with_flag(queue, DATA, "READ_ONLY"), axis=0, out=out)
    oracle.assert_same(out.get(), oracle.reduce("sum", DATA, 0))


def test_a_write_only_buffer_is_not_read(queue):
    array, unreadable = cl_array.to_device(queue, DATA), with_flag(queue, DATA, "WRITE_ONLY")
    for call in (
        lambda: clreduce.sum(unreadable),
        lambda: clreduce.vecdot(array, unreadable),
        lambda: clreduce.sum(array, where=with_flag(queue, DATA > 0, "WRITE_ONLY")),
        lambda: clreduce.to_device(unreadable[::2]).numpy(),
    ):
        with pytest.raises(ValueError, match="WRITE_ONLY"):
            call()


@pytest.mark.parametrize("source", ["pyopencl", "numpy"])
@pytest.mark.parametrize("part", [slice(70), slice(139, None, -2)], ids=["dense", "strided"])
def test_a_read_only_buffer_is_not_written(queue, source, part):
    a = cl_array.to_device(queue, DATA) if source == "pyopencl" else DATA
    whole = with_flag(queue, np.zeros(140, np.float32), "READ_ONLY")
    with pytest.raises(ValueError, match="READ_ONLY"):
        clreduce.sum(a, axis=0, out=whole[part])
    assert not whole.get().any()
