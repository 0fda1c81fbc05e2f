"""The rules of `by=`, `Groups` and `bincount`: empty groups, other arguments, and bad ones."""

import pickle
import threading

import numpy as np
import pytest
from grouped_data import NAMES
from grouped_oracle import by_groups
from oracle import assert_same

import clreduce
from clreduce import Groups

A = np.array([1.0, 2.0, 4.0, 8.0])
GAP = [0, 2, 2, -1]  # Nothing has the label 1.


@pytest.mark.parametrize(
    ("names", "nothing"),
    [
        ("sum nansum count_nonzero any", 0),
        ("mean nanmean var std nanvar min max nanmin", np.nan),
        ("all", True),
        ("argmin argmax nanargmin", -1),
    ],
)
def test_nothing_in_a_group(names, nothing):
    for name in names.split():
        function = getattr(clreduce, name)
        np.testing.assert_equal(function(A, by=GAP)[1], nothing)
        np.testing.assert_equal(function(A[:0], by=Groups([], 2)), [nothing] * 2)
        assert function(np.ones((0, 3)), 0, by=[]).shape == (0, 3)
        assert function(np.ones((4, 0)), 0, by=GAP).shape == (3, 0)


def test_an_empty_group_of_integers():
    a, out = A.astype("i2"), np.full(3, 7, "i2")
    with pytest.raises(ValueError, match="initial"):
        clreduce.min(a, by=GAP, out=out)
    assert out.tolist() == [7, 7, 7]
    assert_same(clreduce.max(a, by=GAP, initial=3), np.int16([3, 3, 4]))
    described = clreduce.describe(a, by=GAP)
    assert (described.min.tolist(), described.max.tolist()) == ([1, None, 2], [1, None, 4])
    assert_same(described.sum, np.int64([1, 0, 6]))
    assert np.ma.isMaskedArray(clreduce.describe(a, by=[0] * 4).min)


def test_masks():
    a = np.ma.array([1.0, 2.0, np.nan, 8.0, 16.0], mask=[0, 1, 0, 0, 0])
    labels = np.ma.array(np.uint8([0, 1, 2, 0, 200]), mask=[0, 0, 0, 0, 1])
    assert clreduce.nansum(a, by=labels).tolist() == [9, None, 0]
    assert clreduce.argmax(a, by=Groups(labels)).tolist() == [3, None, 2]
    assert clreduce.describe(a, by=labels).count.tolist() == [2, 0, 1]
    weights = np.ma.array([1, 1, 1, 1, 1], mask=[1, 0, 0, 0, 0])
    out = np.ma.zeros(3)
    clreduce.sum(a, by=labels, weights=weights, where=a.data > 0, out=out)
    assert out.tolist() == [8, None, None]


def test_dtype_initial_and_out():
    a, by = np.array([2.0**24, 1, 2.0**-100, 5]), [0, 0, 0, 1]
    assert_same(clreduce.sum(a, by=by, out=np.empty(2, "f4")), np.float32([2**24 + 2, 5]))
    assert_same(clreduce.sum(a + 2.0**-26, by=by, dtype="f4"), np.float32([2**24 + 2, 5]))
    assert_same(clreduce.sum([2**24 + 1] * 4, by=by, dtype="f4"), np.float32([3 * 2**24, 2**24]))
    assert_same(clreduce.sum([100] * 4, by=by, dtype="i1", initial=-3), np.int8([41, 97]))
    assert_same(clreduce.sum([1j] * 4, by=by, initial=2 + 1j), np.array([2 + 4j, 2 + 2j]))
    assert_same(clreduce.mean([1] * 4, by=by, dtype="c8"), np.complex64([1, 1]))
    assert_same(clreduce.nanmin(a, by=by, initial=np.nan), a[2:])
    assert_same(clreduce.max(a, by=by, where=a < 2, initial=-0.0), np.array([1, -0.0]))
    assert_same(clreduce.var(a, by=by, ddof=0.5), by_groups("var", a, by, ddof=0.5))
    assert_same(clreduce.sum(5.0, by=1), np.array([0.0, 5.0]))
    assert clreduce.sum(a, by=by, out=a[2:]).tolist() == [2**24 + 1, 5]


@pytest.mark.parametrize("dtype", ["?", "i2", "u8", ">f4"])
def test_the_short_way_of_a_common_call_gives_what_the_long_one_does(dtype):
    a, labels = np.array([3, 0, 2, 5, 1], dtype), np.array([1, 0, 1, -1, 0])
    for name in NAMES:
        function = getattr(clreduce, name)
        for by in (labels, Groups(labels)):
            assert_same(function(a, by=by), function(a, 0, by=by), name)


def test_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a, by = np.array([256, 1, 2.0**-30, 3], bfloat16), [0, 0, 0, 1]
    assert_same(clreduce.sum(a, by=by, initial=0), np.array([258, 3], bfloat16))
    assert_same(clreduce.max(a, by=by), a[::3])
    assert_same(clreduce.sum(a, weights=a[1]), np.array(260, bfloat16)[()])
    assert_same(clreduce.correlation(a, -a), bfloat16(-1))


def test_results_stay_on_a_device(device):
    a, groups = np.arange(24, dtype="f4").reshape(4, 6), Groups(GAP)
    resident, expected = clreduce.to_device(a, device), by_groups("sum", a, GAP, 0)
    for out in (clreduce.empty((3, 6), "f4", device), clreduce.empty((6, 3), "f4", device).T):
        with clreduce.profile() as runs:
            assert clreduce.sum(resident, 0, by=groups, out=out) is out
        assert_same(out.numpy(), expected)
        assert runs[0].bytes_copied == 0
    assert_same(clreduce.sum(resident, 0, by=groups, out=resident[1:]).numpy(), expected)
    assert_same(clreduce.sum(a, 0, by=clreduce.to_device(GAP, device)), expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"by": A}, TypeError, r"by must hold integers.*np\.unique\(.*return_inverse=True"),
        ({"by": list("abca")}, TypeError, "return_inverse"),
        ({"by": np.array(list("abca"), object)}, TypeError, "return_inverse"),
        ({"by": [0, 1]}, ValueError, r"by has shape \(2,\)"),
        ({"by": [GAP]}, ValueError, r"by has shape \(1, 4\)"),
        ({"by": Groups.from_offsets([0, 1, 2, 5])}, ValueError, "by has offsets up to 5"),
        ({"by": GAP, "keepdims": True}, ValueError, "keepdims"),
        ({"by": [0, 1, 2, 3]}, ValueError, "out has shape"),
        ({"by": GAP, "weights": [1, 2]}, ValueError, "weights has shape"),
        ({"by": GAP, "weights": 1j}, TypeError, "weights must be real"),
        ({"by": GAP, "weights": list("abcd")}, TypeError, "weights"),
    ],
)
def test_a_bad_argument_leaves_out_alone(arguments, error, message):
    out = np.full(3, 7.0)
    with pytest.raises(error, match=message):
        clreduce.sum(A, out=out, **arguments)
    assert out.tolist() == [7, 7, 7]


@pytest.mark.parametrize("size", [10**13, 2**55, 2**70])
def test_a_size_that_cannot_fit(size):
    with pytest.raises(MemoryError):
        clreduce.sum(A, by=Groups(GAP, size))
    with pytest.raises(MemoryError):
        clreduce.sum(A, by=np.uint64([0, 0, 0, min(size, 2**64 - 1)]))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Groups([0, 7], size=7), ValueError, "label 7, but size is 7"),
        (lambda: Groups([0], size=-1), ValueError, "size"),
        (lambda: Groups([0], size=1.0), TypeError, "size"),
        (lambda: Groups.from_offsets([0, 3, 2]), ValueError, "2 follows 3"),
        (lambda: Groups.from_offsets([-1, 2]), ValueError, "offsets"),
        (lambda: Groups.from_offsets([]), ValueError, "offsets"),
        (lambda: Groups.from_offsets([0.0, 1.0]), TypeError, "offsets"),
        (lambda: clreduce.bincount([1, -2]), ValueError, "negative"),
        (lambda: clreduce.bincount([[1]]), ValueError, "1-D"),
        (lambda: clreduce.bincount([1.0]), TypeError, "x must hold integers"),
        (lambda: clreduce.bincount([1], [1, 2]), ValueError, "weights"),
        (lambda: clreduce.bincount([1], minlength=-1), ValueError, "minlength"),
    ],
)
def test_bad_groups(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_groups_are_immutable_and_pickle():
    labels, offsets = np.array([0, 2, 2, -(2**32)]), np.array([1, 1, 3])
    for groups, sums in (Groups(labels, 4), [1, 0, 6, 0]), (Groups.from_offsets(offsets), [0, 6]):
        labels[:] = offsets[0] = 99
        with pytest.raises(AttributeError):
            groups.size = 1
        for each in (groups, pickle.loads(pickle.dumps(groups))):
            assert (each.size, clreduce.sum(A, by=each).tolist()) == (len(sums), sums)


def test_what_changes_in_mid_call_reaches_no_other_memory():
    a, labels = np.ones(100_000), np.arange(100_000) // 60
    done = threading.Event()

    def meddle():
        while not done.is_set():
            labels[::701], a[::5] = 3000, 1e300
            labels[::701], a[::5] = 3, 1.0

    thread = threading.Thread(target=meddle)
    thread.start()
    try:
        sizes = {clreduce.var(a, by=labels).size for _ in range(10)}
    finally:
        done.set()
        thread.join()
    assert sizes <= {1667, 3001}


@pytest.mark.elements("f4")
def test_bincount(engine):
    x = np.random.default_rng(0).integers(0, 30, 500, np.int32)
    weights = np.float32(x % 7) / 4
    for labels in [x, clreduce.to_device(x, engine.device)] if engine.device else [x]:
        assert_same(engine.bincount(labels, minlength=33), np.bincount(x, minlength=33))
        assert_same(engine.bincount(labels, weights), np.bincount(x, weights))


def test_bincount_of_nothing_of_bools_and_with_a_mask():
    assert clreduce.bincount(np.ma.array([1, -5, 1], mask=[0, 1, 0])).tolist() == [0, 2]
    assert_same(clreduce.bincount([], minlength=2), np.zeros(2, np.intp))
    assert_same(clreduce.bincount([True, False, True], [1, 2, 3]), np.array([2.0, 4.0]))


def test_progress_and_interruption():
    def stop(done_bytes, total_bytes):
        assert total_bytes == 8 << 36
        raise KeyboardInterrupt

    groups = Groups.from_offsets([0, 1 << 36])
    with pytest.raises(KeyboardInterrupt), clreduce.progress(stop):
        clreduce.sum(np.broadcast_to(1.0, 1 << 36), by=groups)


@pytest.mark.parametrize("initial", [..., 1 + 2j])
def test_a_complex_sum_of_real_elements_has_only_the_imaginary_part_of_initial(initial):
    x, start = np.ones((8, 6), "f4"), 0 if initial is ... else initial
    for keywords, total in [({"by": np.arange(6) % 3}, 2), ({"weights": 2 * x}, 12)]:
        clreduce.covariance(x * 2.0, x * 3.0, axis=-1)  # It leaves sums of y on the stack.
        result = clreduce.sum(x, 1, complex, initial=initial, **keywords)
        assert (result == total + start).all()
