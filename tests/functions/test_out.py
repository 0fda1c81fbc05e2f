"""`out=`: any dtype, layout and place, overlapping the input or not."""

import itertools
import warnings

import numpy as np
import oracle
import pytest
from corpus import DTYPES, LAYOUTS, values
from oracle import assert_same
from test_conventions import MATRIX, outcome, takes

import clreduce

WRITABLE = [layout for layout in LAYOUTS if layout != "read_only"]


def contents(out):
    array = np.asarray(out)
    return array.astype(array.dtype.newbyteorder("="))


@pytest.mark.parametrize("layout", WRITABLE)
def test_any_layout(engine, layout):
    a = values("f4", (7, 9, 20))
    for name in ["sum", "std", "max", "nanargmin"]:
        for keepdims in (False, True):
            wanted = oracle.reduce(name, a, 1, keepdims=keepdims)
            out = LAYOUTS[layout](np.zeros_like(wanted))
            assert getattr(engine, name)(a, 1, out=out, keepdims=keepdims) is out
            assert_same(contents(out), wanted, name)


@pytest.mark.parametrize("name", takes("out"))
def test_any_dtype_is_cast_into_or_refused_as_in_numpy(name):
    a = np.array([[1.0, 6], [5, 0]])
    for dtype in DTYPES[1:]:
        ours, theirs = np.zeros(2, dtype), np.zeros(2, dtype)
        result = outcome(clreduce, name, a, 0, out=ours)[0]
        reference = outcome(np, name, a, 0, out=theirs)[0]
        if reference is theirs:
            assert result is ours
            assert_same(ours, getattr(np, name)(a, 0).astype(dtype))
        else:
            assert result is reference
            assert not ours.any()


def test_an_integer_out_gets_the_finished_result():
    assert clreduce.sum([0.6, 0.6], out=np.empty((), int)) == 1


def test_with_dtype_the_result_is_cast():
    a, out = np.array([2.0**24, 1, 2.0**-100]), np.empty((), "f4")
    assert clreduce.sum(a, out=out) == 16777218
    assert clreduce.sum(a, dtype="f8", out=out) == 16777216
    assert clreduce.sum(a, dtype="f4", out=np.empty(())) == 16777218


@pytest.mark.elements("i8")
def test_integers_round_once_into_a_float_out(engine):
    a = np.array([2**62, 2**62, 2**39, 1])  # past int64, and just above a float32 tie
    assert engine.sum(a, out=np.empty((), "f4")) == 2**63 + 2**40


def test_complex_into_real_warns():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert clreduce.sum([1 + 2j, 3], out=np.empty(())) == 4


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("sum", {"axis": 2}, np.exceptions.AxisError),
        ("sum", {"axis": 1}, ValueError),
        ("sum", {"axis": 0, "keepdims": True}, ValueError),
        ("sum", {"axis": 0, "dtype": int}, TypeError),
        ("sum", {"axis": 0, "initial": "one"}, ValueError),
        ("sum", {"axis": 0, "where": [True] * 2}, ValueError),
        ("sum", {"axis": 0, "device": "no such device"}, (ValueError, clreduce.NoDeviceError)),
        ("min", {"axis": 0, "where": [True] * 3}, ValueError),
        ("nanargmax", {"axis": 0}, ValueError),
    ],
)
def test_an_error_leaves_out_untouched(name, arguments, error):
    out = np.full(3, 7)
    with pytest.raises(error):
        getattr(clreduce, name)(MATRIX * [1, 1, np.nan], out=out, **arguments)
    assert out.tolist() == [7, 7, 7]


@pytest.mark.parametrize(
    ("out", "error"),
    [
        ([0.0] * 3, TypeError),
        (np.zeros(3, "U3"), TypeError),
        (np.zeros((1, 3)), ValueError),
        (np.broadcast_to(0.0, 3), ValueError),
    ],
)
def test_a_bad_out_is_named(out, error):
    with pytest.raises(error, match="out"):
        clreduce.sum(MATRIX, 0, out=out)


@pytest.mark.parametrize(
    ("axis", "key"), [(0, np.s_[-1]), (1, np.s_[-1]), (0, np.s_[:, 0]), (1, np.s_[::-1, 5])]
)
def test_out_overlaps_the_input(engine, axis, key, pretend):
    pretend(tile_items=1_000)
    original = values("f4", (90, 90))
    for name in ["sum", "var", "max"]:
        wanted = original.copy()
        wanted[key] = oracle.reduce(name, original, axis)
        a = original.copy()
        for data in [clreduce.to_device(a, engine.device), a] if engine.device else [a]:
            getattr(engine, name)(data, axis, out=data[key])
            assert_same(contents(data), wanted, name)


def test_out_overlaps_where(engine, pretend):
    pretend(tile_items=100)
    a, where = np.ones((50, 50), "f4"), np.eye(50, dtype=bool)
    where[0, 0] = False
    engine.any(a, 1, out=where[:, 0][::-1], where=where)
    assert where[::-1, 0].tolist() == [False] + [True] * 49


@pytest.mark.parametrize("resident", [False, True])
def test_out_on_the_device(device, resident):
    a = values("f4", (30, 20))
    data = clreduce.to_device(a, device) if resident else a
    for name, dtype in [
        ("mean", "f4"),
        ("mean", "f8"),
        ("mean", "c8"),
        ("max", "f8"),
        ("sum", "i4"),
    ]:
        rounded = oracle.reduce(name, a, 0, dtype="f8" if dtype == "f8" else "f4")
        for key in [np.s_[:20], np.s_[::-2]]:
            whole, wanted = clreduce.to_device(np.zeros(40, dtype), device), np.zeros(40, dtype)
            out, wanted[key] = whole[key], rounded
            assert getattr(clreduce, name)(data, 0, out=out) is out
            assert_same(whole.numpy(), wanted, f"{name} {dtype}")
    scalar = clreduce.sum(data, out=clreduce.empty((), "f4", device))
    assert_same(scalar.numpy()[()], oracle.reduce("sum", a))


def test_a_device_out_of_the_wrong_shape_is_untouched(device):
    data, out = (clreduce.to_device(a, device) for a in (MATRIX, np.zeros(3)))
    for arguments in [{"axis": 1}, {"axis": -1}, {}, {"axis": 0, "keepdims": True}]:
        with pytest.raises(ValueError, match="out has shape"):
            clreduce.sum(data, out=out, **arguments)
    assert not out.numpy().any()
    assert clreduce.sum(data, -2, out=out).numpy().tolist() == [3, 5, 7]


def test_a_host_out_for_an_array_on_the_device(device):
    a = values("f4", (30, 20))
    for layout in WRITABLE:
        out = LAYOUTS[layout](np.zeros(20, "f4"))
        clreduce.sum(clreduce.to_device(a, device), 0, out=out)
        assert_same(contents(out), oracle.reduce("sum", a, 0))


@pytest.mark.parametrize("piece_items", [1, 4, 13, 50])
def test_a_large_out_is_written_in_pieces_of_one_call(engine, piece_items, pretend):
    pretend(piece_items=piece_items)
    a, where = values("f4", (3, 4, 5, 6)), values("?", (5, 6))
    for axis, keepdims in itertools.product([1, 3], [False, True]):
        wanted = oracle.reduce("sum", a, axis, keepdims=keepdims, where=where)
        out = LAYOUTS["stepped"](np.zeros_like(wanted))
        engine.sum(a, axis, out=out, keepdims=keepdims, where=where)
        assert_same(contents(out), wanted)


@pytest.mark.parametrize("piece_items", [1, 7, 50])
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_groups_are_written_in_pieces_too(dtype, piece_items, pretend):
    a, by = values(dtype, (3, 9, 5)), np.arange(9) % 4
    wanted = np.stack([oracle.reduce("mean", a[:, by == group], 1) for group in range(4)], 1)
    pretend(piece_items=piece_items)
    for layout in WRITABLE:
        out = LAYOUTS[layout](np.zeros_like(wanted))
        assert_same(contents(clreduce.mean(a, 1, by=by, out=out)), wanted, layout)


def test_an_empty_group_of_integers_leaves_out_untouched(pretend):
    pretend(piece_items=3)
    a, out = np.ones((4, 5), int), np.full((3, 5), 7)
    with pytest.raises(ValueError, match="a group has no elements"):
        clreduce.min(a, 0, by=np.array([0, 2, 2, 0]), out=out)
    assert (out == 7).all()


@pytest.mark.parametrize("name", ["sum", "cumsum"])
def test_pieces_show_one_progress(name, pretend):
    pretend(piece_items=2)
    rows = 1 << 14
    reports = []
    while len(reports) < 3:  # Only a call that lasts reports.
        rows, reports = 2 * rows, []
        a, out = np.ones((rows, 2)), np.empty(rows if name == "sum" else (rows, 2))[::-1]
        with clreduce.progress(lambda *report, seen=reports: seen.append(report)):
            getattr(clreduce, name)(a, 1, out=out.view(">f8"))
    assert reports == sorted(set(reports))
    assert reports[-1] == (a.nbytes, a.nbytes)


def test_pieces_warn_once(pretend):
    pretend(piece_items=2)
    a = np.full((9, 2), np.nan)
    a[-1] = 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        clreduce.nanmean(a, 1, out=np.empty(9)[::-1])
    assert len(caught) == 1


def test_positions_in_pieces_are_checked_on_the_device(device, pretend):
    pretend(piece_items=2)
    a = np.random.default_rng(0).standard_normal((3, 101), np.float32)
    out = clreduce.empty(101, np.intp, device)
    clreduce.nanargmax(clreduce.to_device(a, device), 0, out=out)
    expected, a[:, -1] = np.argmax(a, 0), np.nan
    with pytest.raises(ValueError, match="All-NaN"):
        clreduce.nanargmin(clreduce.to_device(a, device), 0, out=out)
    assert_same(out.numpy(), expected)
