"""DeviceArray: its views, its lifetime, and how NumPy sees it."""

import copy
import pickle
import threading

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clreduce

DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
CUBE = np.random.default_rng(1).normal(size=(6, 4, 10)).astype(np.float32)


@pytest.fixture
def cube(device):
    with clreduce.to_device(CUBE, device) as resident:
        yield resident


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (7,), (3, 5), (1,) * 62 + (2, 3)], ids=len)
def test_round_trip(device, dtype, shape):
    a = np.random.default_rng(2).integers(0, 3, shape).astype(dtype)
    d = clreduce.to_device(a, device)
    assert (d.shape, d.dtype, d.device) == (shape, a.dtype, device)
    assert (d.ndim, d.size, d.nbytes) == (a.ndim, a.size, a.nbytes)
    oracle.assert_same(d.numpy(), a)
    oracle.assert_same(np.asarray(d), a)
    blank = clreduce.empty(shape, dtype, device)
    assert (blank.shape, blank.dtype, blank.device) == (shape, a.dtype, device)


@pytest.mark.parametrize(
    "source",
    [CUBE.T, CUBE[::-2, :, 1::3], CUBE.astype(">f4"), np.broadcast_to(CUBE[0, 0], (3, 10))],
    ids=["fortran", "sliced", "big-endian", "broadcast"],
)
def test_any_layout_is_uploaded(device, source):
    oracle.assert_same(clreduce.to_device(source, device).numpy(), source.astype(np.float32))


def test_uploads_are_copies(device):
    a = np.ones(100, np.float32)
    d = clreduce.to_device(a, device)
    twins = [clreduce.to_device(d), clreduce.to_device(d, device), copy.copy(d), copy.deepcopy(d)]
    a[:] = 0
    assert d.sum() == 100
    d.close()
    assert [twin.sum() for twin in twins] == [100] * 4


def test_lists_and_buffers_are_uploaded():
    oracle.assert_same(clreduce.to_device([[1, 2]]).numpy(), np.array([[1, 2]]))
    oracle.assert_same(clreduce.to_device(b"\1\2").numpy(), np.uint8([1, 2]))


@given(key=hnp.basic_indices(CUBE.shape, allow_newaxis=True), transposed=st.booleans())
def test_slices_select_what_numpy_selects(cube, key, transposed):
    view, expected = cube[key], np.asarray(CUBE[key])
    if transposed:
        view, expected = view.T, expected.T
    oracle.assert_same(view.numpy(), expected)
    oracle.assert_same(view.sum(), oracle.reduce("sum", expected))


@given(data=st.data(), key=hnp.basic_indices(CUBE.shape), transposed=st.booleans())
def test_reshape_is_a_view_where_numpy_gives_one(device, data, key, transposed):
    base = clreduce.to_device(CUBE, device)
    source, host = base[key], np.asarray(CUBE[key])
    if transposed:
        source, host = source.T, host.T
    shape, left = [], host.size
    for _ in range(data.draw(st.integers(0, 3)) if left else 0):
        shape.append(data.draw(st.sampled_from([n for n in range(1, left + 1) if left % n == 0])))
        left //= shape[-1]
    expected = host.reshape(*shape, -1)
    reshaped = source.reshape(*shape, -1)
    oracle.assert_same(reshaped.numpy(), expected)
    base.close()
    assert ("closed" in repr(reshaped)) == (not host.size or np.shares_memory(expected, host))


def test_views_write_through(device):
    target = clreduce.to_device(np.zeros((10, 8), np.float32), device)
    clreduce.sum(clreduce.to_device(CUBE, device), axis=0, out=target.T[::-2])
    expected = np.zeros((10, 8), np.float32)
    expected.T[::-2] = oracle.reduce("sum", CUBE, 0)
    oracle.assert_same(target.numpy(), expected)


def test_a_view_outlives_the_array_it_came_from(device):
    view = clreduce.to_device(CUBE, device)[2]
    oracle.assert_same(view.numpy(), CUBE[2])


@pytest.mark.parametrize(
    "key", [6, -7, (0, 0, 0, 0), (..., ...), [0, 1], CUBE > 0, True, np.True_, 1.0, "x"]
)
def test_other_indices_raise(cube, key):
    with pytest.raises(IndexError):
        cube[key]


def test_sequence_protocol(cube):
    assert len(cube) == 6
    oracle.assert_same(np.array([plane.numpy() for plane in cube]), CUBE)
    assert cube[0, 0, 0]
    assert not clreduce.to_device([0])
    with pytest.raises(ValueError, match="ambiguous"):
        bool(cube)
    with pytest.raises(TypeError, match="0-d"):
        iter(cube[0, 0, 0])


def test_repr(device):
    d = clreduce.empty((2, 3), np.float32, device)
    assert repr(d) == f"DeviceArray(shape=(2, 3), dtype=float32, device={device.name!r})"
    d.close()
    assert repr(d) == "DeviceArray(shape=(2, 3), dtype=float32, closed)"


USES = {
    "numpy": lambda d: d.numpy(),
    "asarray": np.asarray,
    "sum": clreduce.sum,
    "np.sum": np.sum,
    "slice": lambda d: d[0],
    "T": lambda d: d.T,
    "reshape": lambda d: d.reshape(-1),
    "with": lambda d: d.__enter__(),
    "out": lambda d: clreduce.sum(CUBE, axis=(), out=d),
    "to_device": clreduce.to_device,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_use_after_close_raises(use):
    with clreduce.to_device(CUBE) as d:
        view = d[...]
    d.close()
    for closed in (d, view):
        with pytest.raises(ValueError, match="closed"):
            use(closed)


def test_closing_while_another_thread_reduces(device):
    def reduce_until_closed(d, started, outcomes):
        try:
            while True:
                outcomes.append(d.sum())
                started.set()
        except ValueError as error:
            outcomes.append(str(error))

    for _ in range(20):
        d = clreduce.to_device(np.ones(1 << 20, np.float32), device)
        started, outcomes = threading.Event(), []
        thread = threading.Thread(target=reduce_until_closed, args=(d, started, outcomes))
        thread.start()
        assert started.wait(60)
        d.close()
        thread.join()
        assert "closed" in outcomes.pop()
        assert set(outcomes) == {1 << 20}


NAN_AWARE = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]


def on_device(device, function, *args, **kwargs):
    with clreduce.profile() as runs:
        result = function(*args, **kwargs)
    (run,) = runs
    assert run.device == device
    assert run.kernel.startswith("reduction_")
    return result


@pytest.mark.parametrize("name", [*NAN_AWARE, "any", "all"])
def test_numpy_functions_and_methods_run_on_the_device(device, cube, name):
    expected = oracle.reduce(name, CUBE, 0)
    oracle.assert_same(on_device(device, getattr(np, name), cube, axis=0), expected)
    oracle.assert_same(on_device(device, getattr(cube, name), 0), expected)


@pytest.mark.parametrize("name", ["count_nonzero", *("nan" + name for name in NAN_AWARE)])
def test_numpy_functions_without_a_method(device, cube, name):
    oracle.assert_same(on_device(device, getattr(np, name), cube, 0), oracle.reduce(name, CUBE, 0))


def test_numpy_products_and_aliases(device, cube):
    row, squares = cube[0, 0], oracle.vecdot(CUBE[0, 0], CUBE[0, 0])
    for product in (np.dot, np.vdot, np.vecdot, np.linalg.vecdot, clreduce.DeviceArray.dot):
        oracle.assert_same(on_device(device, product, row, row), squares)
    norm = on_device(device, np.linalg.vector_norm, row)
    oracle.assert_same(norm, oracle.reduce("norm2", CUBE[0, 0]))
    oracle.assert_same(on_device(device, np.amax, cube, 0), CUBE.max(0))
    assert (np.shape(cube), np.ndim(cube), np.size(cube)) == (CUBE.shape, 3, CUBE.size)


def test_numpys_average_and_bincount(device, cube):
    oracle.assert_same(on_device(device, np.average, cube, 0), oracle.reduce("mean", CUBE, 0))
    labels = clreduce.to_device([2, 0, 2], device)
    with clreduce.profile() as runs:
        oracle.assert_same(np.bincount(labels, minlength=4), np.bincount([2, 0, 2], minlength=4))
    assert [run.device for run in runs] == [device]


def test_a_resident_reduction_copies_no_input(device):
    d = clreduce.to_device(np.ones(1 << 22, np.float32), device)
    with clreduce.profile() as runs:
        assert np.sum(d) == d.size
    assert runs[0].bytes_copied < d.nbytes // 16


@pytest.mark.parametrize(
    "use",
    [
        np.ptp,
        np.prod,
        np.sort,
        np.sin,
        np.add.reduce,
        np.linalg.norm,
        lambda d: np.concatenate([d, d]),
        lambda d: CUBE + d,
        lambda d: np.ma.array(CUBE) + d,
        lambda d: np.ma.array(CUBE).__imul__(d),
        lambda d: np.ma.array(CUBE) < d,
    ],
)
def test_other_numpy_functions_raise(cube, use):
    with pytest.raises(TypeError, match="DeviceArray"):
        use(cube)


def test_comparisons_raise(cube):
    for use in (lambda d: d == 0, lambda d: clreduce.mean(d, where=d != 0)):
        with pytest.raises(TypeError, match=r"does not run on a DeviceArray.*numpy\(\)"):
            use(cube)


def test_another_type_gets_its_turn(cube):
    class Other:
        def __array_function__(self, *_, **__):
            return "theirs"

        __array_ufunc__ = __array_function__

    for function in (np.add, np.vecdot, np.dot, lambda *both: np.concatenate(both)):
        assert function(cube, Other()) == "theirs"


def test_numpys_vecdot_takes_out_and_keepdims(cube):
    out = np.empty((*CUBE.shape[:2], 1), CUBE.dtype)
    assert np.vecdot(cube, cube, out=out, keepdims=True) is out
    oracle.assert_same(out[..., 0], oracle.vecdot(CUBE, CUBE))


def test_a_profile_counts_what_is_uploaded_beside_a_device_array(device):
    a = np.ones(1 << 16, np.float32)
    d, keep = clreduce.to_device(a, device), clreduce.to_device(a > 0, device)
    with clreduce.profile() as runs:
        clreduce.vdot(d, d), clreduce.vdot(d, a)
        clreduce.sum(d, where=keep), clreduce.sum(d, where=a > 0, out=np.empty((), "f4"))
    copied = [run.bytes_copied for run in runs]
    assert (copied[1] - copied[0], copied[3] - copied[2]) == (a.nbytes, a.size)


def test_conversions_that_cannot_be_had(cube):
    oracle.assert_same(np.asarray(cube, np.float64), CUBE.astype(np.float64))
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(cube, copy=False)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(cube)
    with pytest.raises(ValueError, match="cannot reshape"):
        cube.reshape(7, -1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: clreduce.to_device(CUBE, "host"), ValueError, "host"),
        (lambda: clreduce.empty(3, "f4", "host"), ValueError, "host"),
        (lambda: clreduce.to_device(np.array(["text"])), TypeError, "<U4"),
        (lambda: clreduce.to_device(np.ma.masked_less(CUBE, 0)), TypeError, "no mask"),
        (lambda: clreduce.empty(3, object), TypeError, "object"),
        (lambda: clreduce.empty(-1, "f4"), ValueError, "^shape must have no negative"),
        (lambda: clreduce.empty(2.5, "f4"), TypeError, "integer"),
        (lambda: clreduce.empty((1 << 40, 1 << 40), "f4"), ValueError, "too (big|large)"),
        (lambda: clreduce.sum(clreduce.empty(3, "f4"), device="host"), ValueError, "device"),
        (clreduce.DeviceArray, TypeError, "to_device"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_too_large_for_one_allocation(device):
    limit = clreduce._core.devices()[clreduce.devices().index(device)]["max_allocation_bytes"]
    with pytest.raises(MemoryError, match=str(limit)):
        clreduce.to_device(np.broadcast_to(np.uint8(1), limit + 1), device)
    with pytest.raises(MemoryError, match=str(limit)):
        clreduce.empty(limit + 1, np.uint8, device)
