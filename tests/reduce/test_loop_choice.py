"""Calls take the paths that are meant for them, as `profile` reports, and give the right bits."""

import numpy as np
import oracle
import pytest
from corpus import check, values
from engines import HOST, OPENCL_ENGINES, use_instruction_set
from hard_data import rows_of

import clreduce

pytestmark = pytest.mark.filterwarnings("error")


def run_of(engine, name, a, axis=None, **arguments):
    with clreduce.profile() as runs:
        check(engine, name, a, axis, **arguments)
    return runs[0]


def normal(dtype, *shape):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((2, 9_000), 1), ((300, 70), 0), ((300, 100), 1), ((300, 3), 1), ((3, 300), 0)],
)
def test_sums_take_a_short_cut_unless_their_terms_lie_far_apart(cpu_engine, dtype, shape, axis):
    a = normal(dtype, *shape)
    assert run_of(cpu_engine, "sum", a, axis).path == "short cut"
    a.flat[::37] = np.nan
    assert run_of(cpu_engine, "mean", a, axis).path == "short cut"
    far_apart = np.ldexp(normal(dtype, *shape), np.random.default_rng(1).integers(-90, 90, shape))
    assert run_of(cpu_engine, "sum", far_apart, axis).path == "fast"


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", ["var", "norm2", "max", "argmin"])
@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_the_length_of_a_row_decides_its_loop(isa, name, dtype, pretend):
    use_instruction_set(isa, pretend)
    assert run_of(HOST, name, normal(dtype, 2, 9_000), 1).path == "short cut"
    # Extremes and their positions have loops of their own for any row that fills a vector.
    shorter = "short cut" if name in ("max", "argmin") else "fast"
    assert run_of(HOST, name, normal(dtype, 2, 90), 1).path == shorter
    assert run_of(HOST, name, normal(dtype, 2, 40), 1).path == shorter
    assert run_of(HOST, name, normal(dtype, 2, 3), 1).path == "fast"


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(3, 9_011), (2, 140_000), (301, 71)])
@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
def test_filtered_sums_take_a_short_cut_down_columns(isa, shape, dtype, pretend):
    use_instruction_set(isa, pretend)
    a, axis = values(dtype, shape, nans=0.2).round(1), int(shape[0] < 9)
    kept = values("?", shape, seed=1) & (a == a)
    path = "fast" if axis else "short cut"
    assert run_of(HOST, "nanmean", a, axis).path == path
    assert run_of(HOST, "mean", a, axis, where=kept).path == path
    assert run_of(HOST, "norm1", np.nan_to_num(a), axis).path == path
    masked = HOST.nanmean(np.ma.array(a, mask=~values("?", shape, seed=1)), axis)
    oracle.assert_same(masked.data, oracle.reduce("mean", a, axis, where=kept))


def test_a_nan_whose_payload_a_cut_drops_is_no_infinity(cpu_engine):
    a = normal("f8", 300, 300)
    a.view("u8")[7, 9] = 0x7FF00000000007A2  # R's NA
    for view in [a, a[7:10], a[:, 8:11]]:
        for axis in [0, 1]:
            check(cpu_engine, "sum", view, axis)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((8, 4_500), 1), ((300, 70), 0), ((300, 100), 1), ((3, 300), 0)]
)
@pytest.mark.parametrize("spread", [0, 8])
def test_sums_with_infinities_take_a_short_cut(cpu_engine, dtype, shape, axis, spread):
    exponents = np.random.default_rng(1).integers(-spread, spread + 1, shape)
    a = np.ldexp(normal(dtype, *shape).round(1), exponents)
    lines = np.moveaxis(a, axis, 1)
    lines[0::4, ::50], lines[1::4, 1::50] = np.inf, -np.inf
    lines[4::8, -1] = -np.inf
    lines[5, 2:3].view(f"u{a.itemsize}")[:] = lines[0, :1].view(f"u{a.itemsize}") + 1  # a NaN
    for name in ("sum", "mean"):
        assert run_of(cpu_engine, name, a, axis).path == "short cut"


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_long_products_with_infinities(isa, dtype, pretend):
    """Finite products that overflow, and those of zeros, are not taken for infinite ones."""
    use_instruction_set(isa, pretend)
    huge, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    for pair in [(huge, -huge), (tiny, np.inf), (-tiny, np.inf), (0, np.inf), (np.nan, 1)]:
        for place in (7, 3_000, 4_499):
            x, y = normal(dtype, 2, 4_500)
            x[100::1_000], y[100::1_000] = np.inf, 1
            x[place], y[place] = pair
            oracle.assert_same(HOST.dot(x, y), oracle.vecdot(x, y), f"{pair}")
            check(HOST, "norm2", x)


GPU_SHAPED = [e for e in OPENCL_ENGINES if e.groups and e.vector]


@pytest.mark.parametrize("engine", GPU_SHAPED, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_gpu_finishes_complex_variances_where_it_adds_them(engine, dtype):
    """Short columns, whose results the traversal makes; and long ones, which leave records."""
    for shape in [(70, 2), (70, 22), (34, 1500)]:
        kinds = ["normal", "ties", "whole_range", "not_finite"][: 1 if shape[1] > 22 else 4]
        parts = np.concatenate(
            [rows_of(kind, dtype, *shape) for kind in kinds if shape[1] > 2 or kind != "ties"]
        )
        z = np.stack([parts, parts[::-1]], -1).view(f"c{2 * parts.itemsize}")[..., 0]
        for x, axis in [(z, 1), (z.T.copy(), 0)]:
            with clreduce.profile() as runs:
                result = engine.std(clreduce.to_device(x, engine.device), axis, ddof=1)
            oracle.assert_same(result, oracle.reduce("std", x, axis, ddof=1))
            assert (runs[0].kernel, runs[0].vector_width) == ("reduction_vector_group_columns", 2)


@pytest.mark.parametrize("engine", GPU_SHAPED, ids=str)
def test_a_gpu_reads_masked_complex_numbers_in_place(engine):
    z, where = values("c8", (40, 6, 12)), values("?", (40, 6, 12))
    a, keep = (clreduce.to_device(each, engine.device) for each in (z, where))
    for name, axis in [("sum", 0), ("sum", 2), ("var", 0), ("mean", None)]:
        with clreduce.profile() as runs:
            result = getattr(engine, name)(a, axis, where=keep)
        oracle.assert_same(result, oracle.reduce(name, z, axis, where=where))
        assert runs[0].vector_width == 1  # Gathered, they would take wide loads.


@pytest.mark.parametrize("engine", GPU_SHAPED, ids=str)
@pytest.mark.parametrize("kind", ["normal", "cancels_to_little", "not_finite"])
@pytest.mark.parametrize("tile_items", [0, 3, 1_001])
def test_a_gpu_takes_complex_numbers_apart_as_it_loads_them(engine, kind, tile_items, pretend):
    pretend(tile_items=tile_items)
    shape = (6, 10) if tile_items == 3 else (70, 202)
    x = np.stack([rows_of(each, "f4", *shape) for each in ("normal", kind)], -1).view("c8")[..., 0]
    y = normal("f4", shape[0], 2 * shape[1]).view("c8")
    y.real[::3, ::7] = np.nan if kind == "not_finite" else -0.0
    a, b = (clreduce.to_device(each, engine.device) for each in (x, y))
    with clreduce.profile() as runs:
        for key, axis in [(np.s_[:], 1), (np.s_[:], 0), (np.s_[::-2, 1::3], 1)]:
            result = engine.vecdot(a[key], b[key], axis=axis)
            oracle.assert_same(result, oracle.vecdot(x[key], y[key], axis))
            for own, resident in [(x, a), (y, b)]:
                result = engine.nansum(resident[key], axis)
                oracle.assert_same(result, oracle.reduce("nansum", own[key], axis))
        u, v = (each.reshape(2, -1, shape[1]) for each in (x, y))
        c, d = (clreduce.to_device(each, engine.device) for each in (u, v))
        oracle.assert_same(engine.vecdot(c, d, axis=1), oracle.vecdot(u, v, 1))
        oracle.assert_same(engine.nansum(d, 1), oracle.reduce("nansum", v, 1))
        oracle.assert_same(engine.dot(a[1], b[1]), oracle.vecdot(x[1], y[1], conjugate=False))
        oracle.assert_same(engine.nanvar(b), oracle.reduce("nanvar", y))
    # Gathered, they would be rows, or take wider loads.
    assert {(run.kernel, run.vector_width) for run in runs} == {
        ("reduction_vector_group_columns", 2)
    }


def test_outputs_that_are_redone_are_counted(engine):
    rows = normal("f8", 40, 300)
    assert run_of(engine, "sum", rows, 1).redone == 0
    rows[[3, 17], :7] = 2.0**300, 2.0**200, 2.0**100, 0, -(2.0**300), -(2.0**200), -(2.0**100)
    rows[[3, 17], 64::64] = 2.0**400, 2.0**500, -(2.0**400), -(2.0**500)
    run = run_of(engine, "sum", rows, 1)
    assert 2 <= run.redone <= 40
    assert run.path != "exact"


def test_a_device_without_fp64_starts_in_the_exact_tier(device, pretend):
    pretend(fp64=False)
    engine = next(e for e in OPENCL_ENGINES if e.device == device)
    run = run_of(engine, "sum", rows_of("normal", "f8", 35, 270), 1)
    assert (run.path, run.redone) == ("exact", 0)


@pytest.mark.parametrize("engine", [e for e in OPENCL_ENGINES if e.groups and e.vector], ids=str)
@pytest.mark.parametrize(
    ("name", "stored", "axis"),
    [
        ("mean", "i1", 1),
        ("max", "f2", 0),
        ("sum", "f4", 1),
        ("std", "f2", 1),
        ("count_nonzero", "f4", 0),
    ],
)
def test_gpu_shaped_kernels_convert_and_mask_as_they_load(engine, name, stored, axis):
    """No host thread has to gather for a device that shares memory."""
    a = values(stored, (36, 1_001))
    a[a == 3] = -0.0
    where = {"where": values("?", a.shape, seed=1)} if name == "sum" else {}
    run = run_of(engine, name, a, axis, **where)
    assert run.threads == (0 if engine.device.shares_memory else 1)


def test_bytes_copied_are_those_that_cross_to_or_from_the_device(device, pretend):
    a = normal(">f4", 300, 1_000)
    result_bytes = 4 * a.shape[1]
    for shares_memory in {device.shares_memory, False}:
        pretend(shares_memory=shares_memory)
        with clreduce.profile() as runs:
            clreduce.sum(a, 0, device=device)
        assert runs[0].bytes_copied == result_bytes + a.nbytes  # No device reads it in place.


@pytest.mark.parametrize("engine", GPU_SHAPED, ids=str)
@pytest.mark.parametrize(
    "shape", [(8, 2, 4096), (19, 40, 5), (70, 3, 49), (900, 2, 76), (9, 300, 2)]
)
def test_a_gpu_reads_many_short_runs_across(engine, shape):
    a, where = values("f4", shape), values("?", shape)
    resident = clreduce.to_device(a, engine.device)
    for name, arguments in [("sum", {}), ("std", {}), ("sum", {"where": where})]:
        with clreduce.profile() as runs:
            result = getattr(engine, name)(resident, (0, 2), **arguments)
        oracle.assert_same(result, oracle.reduce(name, a, (0, 2), **arguments))
        assert (runs[0].vector_width == 1) == (shape[2] < 4096)
    assert engine.argmax(resident[:, 1]) == np.argmax(a[:, 1])
    oracle.assert_same(engine.sum(resident[:, 1]), oracle.reduce("sum", a[:, 1]))


@pytest.mark.parametrize("engine", GPU_SHAPED, ids=str)
@pytest.mark.parametrize(("shape", "width"), [((10, 4096), 1), ((1024, 70), 2)])
def test_a_gpu_gives_many_short_wide_variances_a_work_item_each(engine, shape, width):
    assert run_of(engine, "var", values("i8", shape), 0).vector_width == width
