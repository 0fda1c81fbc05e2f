"""The scans' conventions: arguments, errors, `out=`, masks, tiles and Dask."""

import itertools
import pickle

import corpus
import numpy as np
import pytest
from engines import SCAN_ENGINES
from oracle import assert_same
from scan_oracle import MOVING, RUNNING, check, expected, run

import clreduce
from clreduce._containers.kinds import is_dask


@pytest.fixture(params=[e for e in SCAN_ENGINES if e.vector is not False], ids=str)
def scanner(request):
    return request.param


@pytest.fixture
def small_tiles(pretend):
    pretend(piece_items=50)


def wide(shape, element="f8"):
    """Elements whose running sum no pair of doubles holds."""
    a = corpus.values(element, shape)
    if a.dtype.char in "dD":
        a *= 2.0 ** np.random.default_rng(1).choice([-200, 0, 300], shape)
        a[shape[0] // 2 :] = -a[: -(shape[0] // 2)]
    return a


@pytest.mark.parametrize("shape", [(), (0,), (1,), (0, 3), (3, 0), (2, 3, 4)])
@pytest.mark.parametrize("element", corpus.DTYPES)
def test_running_sums_have_the_shapes_and_dtypes_of_numpy(shape, element):
    a = (np.arange(np.prod(shape)).reshape(shape) % 5).astype(element)
    for name, axis in itertools.product(RUNNING, [None, 0, -1]):
        assert_same(getattr(clreduce, name)(a, axis), getattr(np, name)(a, axis))
    for axis in (0, -1):
        sums = np.cumsum(a, axis)
        assert_same(clreduce.cumulative_sum(a, axis=axis), sums)
        with_zeros = np.insert(sums, 0, 0, axis)
        assert_same(clreduce.cumulative_sum(a, axis=axis, include_initial=True), with_zeros)


@pytest.mark.parametrize("name", MOVING)
@pytest.mark.parametrize("element", ["f4", "f8", "i4", "i8"])
def test_windows_agree_with_bottleneck_and_pandas(name, element):
    bottleneck, pandas = pytest.importorskip("bottleneck"), pytest.importorskip("pandas")
    a = np.random.default_rng(0).integers(-9, 9, (12, 7)).astype(element)
    if a.dtype.kind == "f":
        a[a % 4 == 0] = np.nan
    ddof = {"ddof": 1} if name in ("move_var", "move_std") else {}
    for window, least in [(1, None), (3, None), (4, 2), (7, 1)]:
        for axis in (0, 1):
            ours = getattr(clreduce, name)(a, window, least, axis, **ddof)
            theirs = getattr(bottleneck, name)(a, window, least, axis, **ddof)
            theirs[np.isinf(theirs)] = np.nan  # Where the count is ddof, its noise is divided by 0.
            np.testing.assert_allclose(ours, theirs, 1e-4, 1e-2, strict=True)
        rolling = pandas.DataFrame(a).rolling(window, least, center=True)
        ours = getattr(clreduce, name)(a, window, least, 0, center=True, **ddof)
        np.testing.assert_allclose(ours, getattr(rolling, name[5:])(), 1e-6, 1e-6)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize(
    ("element", "wanted"),
    [
        *itertools.product(["f8", "f4", "i8", "i2"], ["f8", "f4", "c16"]),
        ("f4", "f2"),
        ("c16", "c8"),
        ("i8", "i1"),
        ("i1", "u8"),
        ("u2", "?"),
    ],
)
def test_dtype_converts_the_elements(scanner, element, wanted):
    a = corpus.values(element, (300,))
    result = run(scanner, "cumsum", a, dtype=wanted)[0]
    assert_same(result, expected("cumsum", a.astype(wanted), dtype=wanted))
    assert_same(result[-1], clreduce.sum(a, dtype=wanted))


@pytest.mark.parametrize(
    ("element", "into"), [("f8", "f4"), ("f4", ">f8"), ("i8", "f4"), ("f8", "f2"), ("f4", "c16")]
)
def test_a_float_out_gets_the_exact_values_rounded_once(scanner, element, into):
    a, out = corpus.values(element, (90,)), np.empty(90, into)
    real = out.real.dtype.newbyteorder("=")
    for name, *arguments in [("cumsum",), ("move_std", 4, 1), ("move_max", 4, 1)]:
        assert run(scanner, name, a, *arguments, out=out)[0] is out
        assert_same(out, expected(name, a, *arguments, dtype=real).astype(into), name)


def test_other_outs_get_the_result_cast():
    assert clreduce.cumsum([0.75, 0.75, 0.75], out=np.empty(3, int)).tolist() == [0, 1, 2]
    with pytest.warns(np.exceptions.ComplexWarning):
        assert clreduce.cumsum([1 + 2j, 3j], out=np.empty(2)).tolist() == [1, 1]


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("layout", [name for name in corpus.LAYOUTS if name != "read_only"])
def test_out_may_be_the_input(scanner, layout):
    a = wide((70, 9))
    calls = [("cumsum", (0,), {}), ("nancumsum", (1,), {}), ("move_min", (30, 1, 0), {})]
    calls += [("move_mean", (window, 1, 0), {"center": True}) for window in (5, 41)]
    for name, arguments, keywords in calls:
        both = corpus.LAYOUTS[layout](a.copy())
        run(scanner, name, both, *arguments, **keywords, out=both)
        assert_same(both.astype(float), expected(name, a, *arguments, **keywords), name)


@pytest.mark.usefixtures("small_tiles")
def test_out_may_overlap_the_input_in_any_way():
    a = wide((301,))
    for ins, outs in [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]), (np.s_[:], np.s_[::-1])]:
        for name, *arguments in [("cumsum",), ("move_sum", 7)]:
            memory = a.copy()
            getattr(clreduce, name)(memory[ins], *arguments, out=memory[outs])
            assert_same(memory[outs], expected(name, a[ins], *arguments))
    memory = a.copy()
    clreduce.cumulative_sum(memory[:-1], include_initial=True, out=memory)
    assert_same(memory, np.insert(expected("cumsum", a[:-1]), 0, 0))


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("element", ["f8", "c16", "i4"])
def test_tiles_carry_exact_totals(scanner, element):
    a = wide((80, 6), element)
    if element == "f8":
        a[[3, 4, 70, 71], 0] = 1e308, 1e308, -1e308, -1e308
        a[20, 1:4], a[60, 1] = [np.inf, -np.inf, np.nan], -np.inf
    check(scanner, "cumsum", np.asfortranarray(a[:, 4:]))
    for name in RUNNING:
        out = corpus.LAYOUTS["misaligned"](np.zeros(a.shape, np.cumsum(a[:0]).dtype))
        assert_same(run(scanner, name, a, 0, out=out)[0], expected(name, a, 0))


@pytest.mark.usefixtures("small_tiles")
def test_device_arrays(device):
    a = wide((40, 30))
    resident, out = clreduce.to_device(a, device), clreduce.empty(a.shape, float, device)
    with clreduce.profile() as runs:
        assert clreduce.move_var(resident, 9, 2, out=out) is out
    assert [(run.device, run.bytes_copied) for run in runs] == [(device, 0)]
    assert_same(out.numpy(), expected("move_var", a, 9, 2))
    assert_same(np.cumsum(resident, 0), expected("cumsum", a, 0))
    assert_same(clreduce.cumsum(resident.T[::-1]), expected("cumsum", a.T[::-1]))
    assert_same(clreduce.cumsum(a, 1, out=out).numpy(), expected("cumsum", a, 1))
    narrow = clreduce.empty((41, 30), np.float32, device)
    clreduce.cumulative_sum(resident, axis=0, include_initial=True, out=narrow)
    assert_same(narrow.numpy(), np.insert(expected("cumsum", a, 0, "f4"), 0, 0, 0))
    clreduce.move_sum(resident, 5, axis=0, out=resident)
    assert_same(resident.numpy(), expected("move_sum", a, 5, axis=0))


@pytest.mark.parametrize("start", range(4))
@pytest.mark.parametrize("element", ["f4", "f8"])
def test_wide_loads_at_every_alignment(device, element, start):
    a = corpus.values(element, (103,))
    resident, out = clreduce.to_device(a, device), clreduce.to_device(a, device)
    for window in range(1, 6):
        clreduce.move_sum(resident[start:], window, out=out[start:])
        assert_same(out.numpy(), np.r_[a[:start], expected("move_sum", a[start:], window)])


@pytest.mark.parametrize("element", ["f8", "i8"])
def test_masked_elements(scanner, element):
    a = corpus.values(element, (50, 12))
    a = a if element == "f8" else a >> 20
    hidden = np.random.default_rng(0).random((12, 50)).T < 0.3
    masked = np.ma.array(a, mask=hidden)
    for axis in (0, 1, None):
        result = run(scanner, "cumsum", masked, axis)[0]
        assert_same(result.data, expected("cumsum", masked.filled(0), axis))
        assert_same(result.mask, hidden.reshape(result.shape))
        assert not np.shares_memory(result.mask, masked.mask)
    with_gaps = np.where(hidden, np.nan, a)
    for name in MOVING:
        assert_same(run(scanner, name, masked, 4, 2, 0)[0], expected(name, with_gaps, 4, 2, 0))


def test_the_mask_of_out():
    a = np.ma.array([1.0, 2, 3], mask=[0, 1, 0])
    assert clreduce.cumulative_sum(a, include_initial=True).tolist() == [0, 1, None, 4]
    assert clreduce.cumsum(a, out=a).tolist() == [1, None, 4]
    assert clreduce.move_sum(a, 2, 1, out=a).tolist() == [1, 1, 4]


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("move_sum", {"window": 0}, ValueError, "window must be from 1 to 3"),
        ("move_max", {"window": 4}, ValueError, "window must be from 1 to 3"),
        ("move_sum", {"window": 2.0}, TypeError, "window must be an integer"),
        ("move_sum", {"window": 2, "min_count": 0}, ValueError, "min_count must be from 1 to 2"),
        ("move_sum", {"window": 2, "min_count": 3}, ValueError, "min_count must be from 1 to 2"),
        ("move_sum", {"window": 2, "min_count": 1.0}, TypeError, "min_count must be an integer"),
        ("move_sum", {"window": 2, "axis": 2}, np.exceptions.AxisError, "out of bounds"),
        ("move_sum", {"window": 2, "axis": None}, TypeError, "axis must be an integer"),
        ("move_sum", {"window": 2, "center": "yes"}, TypeError, "center must be True or False"),
        ("move_var", {"window": 2, "ddof": None}, TypeError, "ddof"),
        ("move_sum", {"window": 2, "device": "no such"}, ValueError, "no such"),
        ("cumsum", {"axis": -3}, np.exceptions.AxisError, "out of bounds"),
        ("cumsum", {"axis": (0,)}, TypeError, "axis must be an integer"),
        ("cumsum", {}, ValueError, r"the result has shape \(6,\)"),
        ("cumsum", {"axis": 0, "dtype": int}, TypeError, "needs a float or complex dtype"),
        ("cumulative_sum", {}, ValueError, "axis is required"),
        ("cumulative_sum", {"axis": 0, "include_initial": True}, ValueError, "out has shape"),
    ],
)
def test_a_bad_argument_leaves_out_untouched(name, arguments, error, message):
    out = np.full((2, 3), 7.0)
    with pytest.raises(error, match=message):
        getattr(clreduce, name)(np.ones((2, 3)), **arguments, out=out)
    assert (out == 7).all()


def test_bad_arrays():
    with pytest.raises(TypeError, match="real elements"):
        clreduce.move_sum([1j], 1)
    with pytest.raises(TypeError, match="cannot reduce"):
        clreduce.cumsum(["a"])
    with pytest.raises(ValueError, match="out of bounds"):
        clreduce.move_sum(1.0, 1)
    with pytest.raises(ValueError, match="read-only"):
        clreduce.cumsum([1.0], out=np.broadcast_to(0.0, 1))
    assert clreduce.move_sum(np.ones((0, 3)), 2).shape == (0, 3)


@pytest.mark.parametrize("call", [("cumsum",), ("move_mean", 1000)])
def test_a_memory_map_streams_into_another(call, tmp_path, pretend):
    function, size = getattr(clreduce, call[0]), 1 << 20
    source = np.memmap(tmp_path / "source", ">f8", "w+", shape=size)
    target = np.memmap(tmp_path / "target", ">f8", "w+", shape=size)
    source[:] = np.random.default_rng(0).standard_normal(size)
    wanted = function(source.astype(float), *call[1:])
    pretend(piece_items=1 << 15)
    function(source, *call[1:], out=target)
    assert_same(np.array(target, float), wanted)


@pytest.fixture
def da():
    return pytest.importorskip("dask.array")


def assert_lazily_same(lazy, wanted):
    assert is_dask(lazy)
    assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
    result = lazy.compute(scheduler="sync")
    assert_same(np.ma.getmaskarray(result), np.ma.getmaskarray(wanted))
    assert_same(np.asarray(result), np.asarray(wanted))


@pytest.mark.parametrize("chunks", [(7, 4), (40, 6), ((1, 0, 30, 9), (5, 1))], ids=str)
@pytest.mark.parametrize("element", ["f8", "c16", "i2", "masked"])
def test_dask_gives_the_bits_of_the_array_in_memory(chunks, element, da):
    a = wide((40, 6), "f8" if element == "masked" else element)
    if a.dtype.kind == "f":
        a[9, 1], a[11, 2] = np.nan, np.inf
    if element == "masked":
        a = np.ma.array(a, mask=np.random.default_rng(0).random(a.shape) < 0.2)
    calls = [(name, {"axis": axis}) for name in RUNNING for axis in (0, 1)]
    calls += [("cumsum", {}), ("cumulative_sum", {"axis": 0, "include_initial": True})]
    if element != "c16":
        for name, window in zip(MOVING, [1, 2, 20, 40, 9, 33], strict=True):
            calls += [
                (name, {"window": window, "min_count": 1, "axis": 0, "center": center})
                for center in (False, True)
            ]
    lazy = da.from_array(a, chunks)
    for name, arguments in calls:
        function = getattr(clreduce, name)
        assert_lazily_same(function(lazy, **arguments), function(a, **arguments))


def test_dask_carries_totals_into_more_lines_than_one_piece_takes(da):
    a = wide((4, 40_000))
    assert_lazily_same(clreduce.cumsum(da.from_array(a, (2, -1)), 0), clreduce.cumsum(a, 0))


def test_dask_computes_nothing_early_and_its_graphs_pickle(da):
    a = wide((40,))
    never = da.from_array(a, 7).map_blocks(lambda block: 1 / 0, meta=a[:0])
    assert clreduce.cumsum(never).chunks == clreduce.move_std(never, 20).chunks == never.chunks
    lazy = pickle.loads(pickle.dumps(clreduce.cumsum(da.from_array(a, 7), dtype="f4")))
    assert_lazily_same(lazy, clreduce.cumsum(a, dtype="f4"))
    with pytest.raises(TypeError, match="lazy"):
        clreduce.cumsum(never, out=a)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        clreduce.move_sum(never[never > 0], 2)


def test_dask_with_unknown_chunks(da):
    a = wide((40,))
    lazy = da.from_array(a, 7)
    assert_same(clreduce.cumsum(lazy[lazy > 0]).compute(), clreduce.cumsum(a[a > 0]))
