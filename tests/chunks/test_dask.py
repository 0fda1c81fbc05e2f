"""Dask arrays: lazy results with the bits of the in-memory call."""

import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clreduce
from clreduce._chunks import version

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

NAN_AWARE = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
NAMES = [*NAN_AWARE, *("nan" + name for name in NAN_AWARE), "any", "all", "count_nonzero"]
DATA = np.random.default_rng(10).lognormal(0, 9, (60, 45)).astype(np.float32) * np.float32(
    [1, -1, 1] * 15
)
CHUNKS = ((0, 25, 1, 0, 34), (40, 0, 5))


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def outcome(function):
    try:
        return function()
    except (TypeError, ValueError) as error:
        return type(error), str(error)


def assert_as_in_memory(name, a, chunks, lazy_arguments=None, **arguments):
    function = getattr(clreduce, name)

    def through_dask():
        blocks = da.from_array(a, chunks, asarray=False)
        lazy = function(blocks, **arguments | (lazy_arguments or {}))
        result = lazy.compute()
        assert result is np.ma.masked or (lazy.shape, lazy.dtype) == (result.shape, result.dtype)
        return result

    result, expected = outcome(through_dask), outcome(lambda: function(a, **arguments))
    if isinstance(expected, tuple) or expected is np.ma.masked:
        assert result is expected or result == expected
    elif np.ma.isMaskedArray(expected):
        oracle.assert_same(np.ma.getmaskarray(result), expected.mask)
        oracle.assert_same(np.ma.filled(result, 0), expected.filled(0))
    else:
        oracle.assert_same(result, expected)


@st.composite
def chunkings(draw, shape):
    cuts = (sorted(draw(st.lists(st.integers(0, length), max_size=3))) for length in shape)
    return tuple(tuple(np.diff([0, *c, n]).tolist()) for c, n in zip(cuts, shape, strict=True))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(data=st.data())
def test_any_chunking_and_tree(name, data):
    dtype = np.dtype(data.draw(st.sampled_from([">f4", "f8", "f2", "i8", "u1", "?", "c8"])))
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5))
    ties = (
        st.sampled_from([0.0, -0.0, 1.0, np.nan, np.inf, -np.inf])
        if dtype.kind == "f"
        else st.nothing()
    )
    a = data.draw(hnp.arrays(dtype, shape, elements=ties | hnp.from_dtype(dtype)))
    if data.draw(st.integers(0, 3)) == 3 and shape:
        a = np.ma.masked_array(a, data.draw(hnp.arrays(bool, shape)))
    axes = st.none() | (st.integers(-a.ndim, a.ndim - 1) if shape else st.nothing())
    axis = data.draw(axes if "arg" in name else axes | hnp.valid_tuple_axes(a.ndim))
    chunks, keepdims = data.draw(chunkings(shape)), data.draw(st.booleans())
    with dask.config.set(split_every=data.draw(st.sampled_from([2, 3, 16]))):
        assert_as_in_memory(name, a, chunks, axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_against_the_oracle(name, axis):
    a = np.where(np.eye(*DATA.shape), np.nan, DATA) if name.startswith("nan") else DATA
    lazy = getattr(clreduce, name)(da.from_array(a, CHUNKS), axis)
    assert isinstance(lazy, da.Array)
    oracle.assert_same(lazy.compute(scheduler="threads"), oracle.reduce(name, a, axis))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize(
    ("name", "dtype", "arguments"),
    [
        ("sum", "f4", {"dtype": "f2"}),
        ("sum", "f4", {"dtype": "c16", "initial": 1e-3j}),
        ("sum", "c8", {"dtype": "f8"}),
        ("sum", "f4", {"initial": 1e9}),
        ("sum", "f4", {"dtype": int}),
        ("nansum", "f8", {"initial": np.nan}),
        ("sum", "i4", {"dtype": "i1", "initial": 100}),
        ("sum", "i4", {"dtype": "f4", "initial": 0.5}),
        ("sum", "i4", {"dtype": bool}),
        ("sum", "u1", {"initial": 2**63}),
        ("mean", "f4", {"dtype": "f8"}),
        ("mean", "i4", {"dtype": "c8"}),
        ("var", "f4", {"ddof": 1.5, "dtype": "f8"}),
        ("nanstd", "f4", {"correction": 1}),
        ("min", "f4", {"initial": -5}),
        ("nanmax", "f4", {"initial": np.nan}),
        ("max", "i4", {"initial": 7, "where": DATA < 0}),
        ("max", "f4", {"where": DATA < 0}),
        ("mean", "f4", {"where": DATA[0] > 0}),
        ("var", "f4", {"where": DATA[:, :1] > 1}),
        ("sum", "f4", {"where": False}),
        ("all", "i4", {"where": DATA > 1}),
        ("sum", "f4", {"where": DATA}),
        ("sum", "f4", {"where": np.ones(7, bool)}),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value,
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_other_arguments(name, dtype, arguments):
    a = DATA.clip(-1e3, 1e3).astype(dtype)
    for axis in (None, 0):
        assert_as_in_memory(name, a, CHUNKS, axis=axis, **arguments)
    if "where" in arguments:
        lazy_where = {"where": da.from_array(np.asarray(arguments["where"]), 11)}
        assert_as_in_memory(name, a, CHUNKS, lazy_where, **arguments)


def test_unknown_chunk_sizes():
    blocks = da.from_array(DATA.ravel(), 500)
    chosen = blocks[blocks > 1]
    result = clreduce.std(chosen, where=chosen < 9).compute()
    oracle.assert_same(result, oracle.reduce("std", DATA[(DATA > 1) & (DATA < 9)]))
    with pytest.raises(ValueError, match="zero-size"):
        clreduce.max(blocks[blocks > np.inf]).compute()
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        clreduce.argmax(chosen)


def test_unknown_chunk_sizes_beside_other_operands():
    a = np.array([1.0, 0, 2, 3, 4, 5])
    blocks = da.from_array(a, 2)
    chosen, known = blocks[blocks > 0], a[a > 0]
    calls = [
        lambda x, y: clreduce.sum(x, weights=y),
        lambda x, y: clreduce.average(x, weights=y),
        lambda x, y: clreduce.sum(x, weights=x, where=y > 2),
        lambda x, y: clreduce.bincount(x.astype(int), y, minlength=6),
        clreduce.covariance,
    ]
    for call in calls:
        oracle.assert_same(call(chosen, chosen + 1).compute(), call(known, known + 1))
        for other in (known, da.from_array(known, 2)):
            for pair in [(chosen, other), (other, chosen)]:
                with pytest.raises(ValueError, match="compute_chunk_sizes"):
                    call(*pair)
        with pytest.raises(ValueError, match="compute_chunk_sizes"):  # One block has one element.
            call(blocks[blocks >= 0], chosen).compute()
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        clreduce.sum(chosen, where=known > 2)
    rows = da.from_array(np.stack([a, a], 1), 2)[blocks > 0]
    assert clreduce.sum(rows, 0, weights=[1.0, 3]).compute().tolist() == [15, 45]
    assert clreduce.sum(rows, 0, weights=chosen).compute().tolist() == [55, 55]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        clreduce.sum(rows, 0, weights=known)
    assert clreduce.sum(chosen, weights=[2.0]).compute() == 30


def test_an_empty_array_is_broadcast():
    x, y = np.ones((0, 2, 1)), np.ones((0, 2, 3))
    lazy = clreduce.correlation(da.from_array(x), y, 0)
    oracle.assert_same(lazy.compute(), np.full((2, 3), np.nan))


def test_with_dasks_query_planning():
    """Its arrays lack many functions, among them cumsum, copy and broadcast_to."""
    program = """
import dask.array as da, numpy as np, clreduce as c
a = np.random.default_rng(0).normal(size=(70, 6))
labels = np.arange(70) % 3
for call in [
    lambda x, k: c.cumsum(x, 0),
    lambda x, k: c.cumulative_sum(x, axis=1, include_initial=True),
    lambda x, k: c.move_std(x, 5, 1, axis=0),
    lambda x, k: c.move_cov(x, a[:, :1], 9, 1, axis=0, by=labels, on=range(70), center=True),
    lambda x, k: c.var(x, 0, where=a > -1),
    lambda x, k: c.argmax(x, 0),
    lambda x, k: c.quantile(x, [0.1, 0.5], 0),
    lambda x, k: c.mean(x, 0, by=c.Groups(k, size=3), weights=a[:, 0]),
    lambda x, k: c.bincount(k, minlength=3),
    lambda x, k: c.covariance(x[0], x, 1),
    lambda x, k: c.vecdot(x * 1j, x[0]),
    lambda x, k: c.vector_norm(x, axis=0, ord=np.inf),
    lambda x, k: c.describe(x, 1).std,
]:
    lazy = call(da.from_array(a, (3, 4)), da.from_array(labels, 9))
    print(lazy.compute(scheduler="sync").tobytes() == call(a, labels).tobytes())
"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, timeout=300)
    assert printed.split() == [b"True"] * 13


@pytest.mark.parametrize("blocks", [1, 2, 5, 6, 18, 100])
@pytest.mark.filterwarnings("error")
def test_running_sums_over_any_number_of_blocks(blocks):
    a = DATA.ravel()[: 3 * blocks]
    oracle.assert_same(clreduce.cumsum(da.from_array(a, 3)).compute(), clreduce.cumsum(a))


def test_blocks_run_where_they_are_sent(opencl_engine):
    vector, device = opencl_engine.vector, opencl_engine.device
    with clreduce.profile() as runs:
        result = clreduce.sum(da.from_array(DATA, 30), vector=vector, device=device).compute()
    oracle.assert_same(result, oracle.reduce("sum", DATA))
    kernel = "reduction_vector" if vector else "reduction_scalar"
    assert [(run.device, run.kernel[: len(kernel)]) for run in runs] == [(device, kernel)] * 4


@pytest.mark.filterwarnings("error")
def test_only_the_whole_slice_can_draw_a_warning():
    blocks = da.from_array(np.array([[np.nan, np.nan], [1.0, np.nan]]), 1)
    for name in ("nanmean", "nanmin", "nanvar", "nanargmax"):
        assert np.isfinite(getattr(clreduce, name)(blocks).compute())
    with pytest.warns(RuntimeWarning, match="Mean of empty slice"):
        clreduce.nanmean(blocks, axis=0).compute()
    with pytest.raises(ValueError, match="All-NaN"):
        clreduce.nanargmax(blocks, axis=0).compute()


def test_results_combine_in_one_graph():
    blocks = da.from_array(DATA, CHUNKS)
    variances = [clreduce.var(blocks, 0, ddof=ddof) for ddof in (0, 1, 0)]
    assert variances[0].name == variances[2].name != variances[1].name
    result = clreduce.max(variances[1] - variances[0]).compute()
    assert result == (oracle.reduce("var", DATA, 0, ddof=1) - oracle.reduce("var", DATA, 0)).max()


def test_through_xarray():
    xarray = pytest.importorskip("xarray")
    labelled = xarray.DataArray(da.from_array(DATA, 20), dims=("time", "place"))
    result = labelled.reduce(clreduce.mean, dim="time")
    assert isinstance(result.data, da.Array)
    oracle.assert_same(result.values, oracle.reduce("mean", DATA, 0))


def test_states_hold_only_what_is_needed():
    wide = np.tile(DATA, 20)

    def state_bytes(name):
        graph = getattr(clreduce, name)(da.from_array(wide, (30, -1)), 0).dask
        key = next(key for key in graph if key[0].startswith("reduce_block"))
        state = dask.get(dict(graph), key)
        assert sys.getsizeof(pickle.loads(pickle.dumps(state))) == sys.getsizeof(state)
        return state.__sizeof__() // wide.shape[1]

    assert (state_bytes("any"), state_bytes("max")) == (8, 8)  # a count, and one more word
    assert state_bytes("mean") < state_bytes("var") < 64


def test_another_version_of_a_job_or_a_state_raises(monkeypatch):
    lazy = clreduce.mean(da.from_array(DATA, (30, 45)), 0)
    key = next(key for key in lazy.dask if key[0].startswith("reduce_block"))
    state = dask.get(dict(lazy.dask), key)
    pickles = [pickle.dumps(state), pickle.dumps(lazy)]
    oracle.assert_same(pickle.loads(pickles[1]).compute(), clreduce.mean(DATA, 0))
    with pytest.raises(ValueError, match="sent version 1; install the same"):
        state.__setstate__(vars(state))
    monkeypatch.setattr(version, "VERSION", 1000)
    for pickled in pickles:
        with pytest.raises(ValueError, match=r"has version 1000 .* install the same"):
            pickle.loads(pickled)


def never(block):
    raise AssertionError("the array was computed")


UNTOUCHABLE = da.ones(8, chunks=4).map_blocks(never, meta=np.empty(0))


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_computed_before_it_is_asked_for(name):
    lazy = getattr(clreduce, name)(UNTOUCHABLE)
    with pytest.raises(AssertionError, match="was computed"):
        lazy.compute()


@pytest.mark.parametrize(
    "use",
    [
        clreduce.to_device,
        clreduce.Accumulator().add,
        lambda a: clreduce.dot(a, a, out=np.empty(())),
        lambda a: clreduce.Accumulator().add(np.ones(8), where=a > 0),
        lambda a: clreduce.sum(a, out=np.empty(())),
    ],
)
def test_the_rest_raises(use):
    with pytest.raises(TypeError, match="Dask"):
        use(UNTOUCHABLE)


def test_bad_arguments_raise_at_once():
    with pytest.raises(np.exceptions.AxisError):
        clreduce.sum(UNTOUCHABLE, axis=1)
    with pytest.raises(ValueError, match="vector"):
        clreduce.sum(UNTOUCHABLE, vector=True, device="host")
    with pytest.raises(TypeError, match="complex"):
        clreduce.max(UNTOUCHABLE.astype(complex))


def several_results(blocks):
    names = ("sum", "nanvar", "argmin", "max", "count_nonzero")
    cases = [(name, axis) for name in names for axis in (None, 0)]
    lazy = [getattr(clreduce, name)(blocks, axis) for name, axis in cases]
    return lazy, [oracle.reduce(name, DATA, axis) for name, axis in cases]


def test_the_process_scheduler():
    lazy, expected = several_results(da.from_array(DATA, CHUNKS))
    for pair in zip(
        dask.compute(*lazy, scheduler="processes", num_workers=2), expected, strict=True
    ):
        oracle.assert_same(*pair)


def test_a_cluster_that_loses_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")

    def stall_once(block, block_id=None):
        """The first worker to reach the middle block signs its name, and waits to be killed."""
        if block_id == (5, 1) and not (tmp_path / "victim").exists():
            (tmp_path / "signing").write_text(str(os.getpid()))
            (tmp_path / "signing").rename(tmp_path / "victim")
            time.sleep(300)
        return block

    lazy, expected = several_results(da.from_array(DATA, (6, 15)).map_blocks(stall_once, meta=DATA))
    on_loopback = {"host": "127.0.0.1", "dashboard_address": None}
    on_loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            local_directory=str(tmp_path),
            **on_loopback,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False, timeout=120) as client,
    ):
        workers = set(client.run(os.getpid).values())
        futures = client.compute(lazy)
        deadline = time.monotonic() + 120
        while not (tmp_path / "victim").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        victim = int((tmp_path / "victim").read_text())
        assert len(workers - {os.getpid()}) == 2
        assert victim in workers
        os.kill(victim, signal.SIGKILL)
        for future, value in zip(futures, expected, strict=True):
            oracle.assert_same(future.result(timeout=120), value)


def test_blocks_that_differ_from_the_declared_dtype():
    table = da.from_array(np.ma.array([[1, 2], [3, 4]], mask=[[1, 1], [0, 0]]), 1, asarray=False)
    assert clreduce.sum(table[0, 0]).compute() is np.ma.masked
    assert clreduce.mean(da.stack([clreduce.sum(row) for row in table])).compute() == 7
    counting = da.arange(4, chunks=2)
    narrower = counting.map_blocks(
        lambda block: block.astype("f4") if block[0] else block, dtype="f8"
    )
    oracle.assert_same(clreduce.mean(narrower).compute(), np.float64(1.5))
    with pytest.raises(TypeError, match="declared as int64, but has a block of float64"):
        clreduce.max(counting.map_blocks(lambda block: block + 0.5, dtype="i8")).compute()


@pytest.mark.parametrize("dtype", ["f4", "i2", "u1"])
def test_masked_blocks_that_arithmetic_has_widened(dtype):
    a = np.ma.array([1, 2, 3, 4, 5, 6], dtype, mask=[0, 1, 1, 1, 0, 0])
    doubled = da.from_array(a, 2, asarray=False) * 2
    assert clreduce.sum(doubled, initial=1).compute() == 25
    assert clreduce.mean(doubled).compute() == 8
    assert clreduce.argmax(doubled).compute() == 5
    oracle.assert_same(clreduce.max(doubled, initial=1).compute(), doubled.dtype.type(12))


@pytest.mark.parametrize("where", [None, "no", [1, 0, 1], memoryview(b"abc")], ids=type)
def test_where_is_checked_as_in_memory(where):
    assert_as_in_memory("sum", np.arange(3.0), 2, where=where)


def test_a_lazy_where_of_another_library_is_not_computed():
    labelled = pytest.importorskip("xarray").DataArray(da.arange(6.0, chunks=2))
    with pytest.raises(TypeError, match="where is a lazy DataArray"):
        labelled.reduce(clreduce.sum, where=labelled > 1)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_an_initial_nan_lets_a_slice_be_empty():
    assert_as_in_memory("nanmin", np.zeros((0, 2)), 1, axis=0, initial=np.nan)


def test_the_arg_functions_name_the_fault_in_blocks_on_a_device():
    resident = da.arange(4.0, chunks=2).map_blocks(clreduce.to_device, meta=np.zeros(0))
    with pytest.raises(TypeError, match="host memory"):
        clreduce.argmax(resident).compute()


def test_a_host_where_joins_blocks_on_a_device():
    resident = da.from_array(DATA, 30).map_blocks(clreduce.to_device, meta=DATA[:0, :0])
    expected = oracle.reduce("sum", DATA, where=DATA > 0)
    oracle.assert_same(clreduce.sum(resident, where=DATA > 0).compute(), expected)


def test_under_query_planning():
    program = """
import dask.array as da, clreduce
a = da.arange(120.0, chunks=2)
print(clreduce.sum(a).compute(), clreduce.argmax(a).compute(), clreduce.var(a[:2]).compute())
"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, timeout=120)
    assert printed == b"7140.0 119 0.25\n"


def test_a_lazy_where_makes_the_result_lazy():
    assert clreduce.sum(np.ones(8), where=UNTOUCHABLE > 0).shape == ()
    assert clreduce.sum(np.arange(8.0), where=da.arange(8, chunks=3) > 4).compute() == 18
