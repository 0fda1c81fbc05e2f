"""Moments, dates and 64-bit integers take each of the host's ways, and give the oracle's bits."""

import itertools

import hard_moments
import numpy as np
import pytest
from corpus import LAYOUTS
from engines import HOST, use_instruction_set
from grouped_data import random_labels
from hard_moments import ordinary
from moment_calls import (
    CALLS,
    CALLS_BY_SUMS,
    CORRELATION,
    EXTREMES,
    IGNORES_EMPTY_SLICES,
    KURTOSIS,
    SKEW,
    WEIGHTED_CORRELATION,
    WEIGHTED_MEAN,
    WEIGHTED_VAR,
    Call,
    Operands,
    calls_of_times,
)
from moment_ways import as_columns, as_rows, as_runs, as_shuffled_groups, check_ways
from oracle import assert_same

import clreduce

pytestmark = IGNORES_EMPTY_SLICES

TABLE, STRIPS = "host_grouped", "host_grouped_strips"
each_set_of_sums = pytest.mark.parametrize("call", CALLS_BY_SUMS, ids=str)


@pytest.fixture(params=["avx2", "avx512"])
def vectors(request, pretend):
    use_instruction_set(request.param, pretend)


def calls_for(dtype):
    if np.dtype(dtype).kind in "mM":
        return calls_of_times(dtype)
    return CALLS_BY_SUMS + [CORRELATION, WEIGHTED_MEAN] * (np.dtype(dtype).kind != "f")


# ---- Single terms and batches in a table ----


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8", "M8[ns]", "m8[s]"])
def test_random_labels(isa, dtype):
    operands, labels = ordinary(dtype, (500,)), random_labels(500, 7)
    for call in calls_for(dtype):
        run = call.check(HOST, operands, by=labels)
        assert (run.kernel, run.path == "short cut") == (TABLE, False)


@pytest.mark.parametrize("call", [*CALLS_BY_SUMS, WEIGHTED_MEAN], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8"])
def test_batches_of_hard_data(vectors, call, dtype):
    if np.dtype(dtype).kind == "f":
        kinds = Operands.joined(hard_moments.of_kinds(dtype, 2, 12))
        several = [kinds, hard_moments.widest(dtype)]
    else:
        integers = Operands(*(hard_moments.extreme_integers(dtype, seed=k) for k in range(3)))
        several = [integers, hard_moments.widest("f8")._replace(x=integers.x)]
    for problems, skipna in itertools.product(several, [False, True]):
        (run,) = check_ways(call, problems, ways=[as_shuffled_groups], skipna=skipna).values()
        assert (run.path, run.vector_width > 1) == ("exact", True)


@pytest.mark.parametrize("dtype", ["f4", "f8", "m8[s]"])
def test_batches_across_short_lines_with_gaps(vectors, dtype):
    """A batch ends in the middle of a line, and a line in the middle of a vector."""
    operands, labels = ordinary(dtype, (210, 27)), random_labels(210, 2)
    for start, a in enumerate(operands):
        a[start::37, start::5] = "NaT" if a.dtype.kind == "m" else np.nan
    operands = operands._replace(w=np.broadcast_to(operands.w[:, :1], (210, 27)))
    where = np.arange(210 * 27).reshape(210, 27) % 11 > 0
    for call, skipna in itertools.product(calls_for(dtype), [False, True]):
        run = call.check(HOST, operands, axis=0, by=labels, where=where, skipna=skipna)
        assert (run.kernel, run.path, run.vector_width > 1) == (TABLE, "exact", True)


@each_set_of_sums
def test_without_vectors(call, pretend):
    """Nothing but single terms and big numbers."""
    pretend(host_isa="baseline")
    integers = Operands(*(hard_moments.extreme_integers(each) for each in ("i8", "u8", "u8")))
    for problems in (hard_moments.widest("f4"), hard_moments.widest("f8"), integers):
        runs = check_ways(call, problems, ways=[as_shuffled_groups, as_runs])
        found = {(run.kernel, run.path, run.vector_width) for run in runs.values()}
        assert found == {(TABLE, "exact", 1)}


@pytest.mark.parametrize(
    ("call", "dtype"), [(KURTOSIS, "f4"), (WEIGHTED_VAR, "u8")], ids=lambda each: str(each)
)
def test_more_rows_than_a_limb_can_take(call, dtype, pretend, monkeypatch):
    """Repeating elements changes neither result. All their binary digits are ones."""
    pretend(host_isa="baseline")  # which has no short cut
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "1")  # so that one table takes them all
    most = np.array(2**64 - 1 if dtype == "u8" else (2**24 - 1) * 2**15, dtype)
    x = np.append(np.full(4_095, most), most // 2)
    period = Operands(x, x, np.full_like(x, most))
    operands = period.each(lambda a: np.broadcast_to(a, (2**12 + 2**8, a.size)))
    result, run = call.profiled(HOST, operands)
    assert_same(result, call.expected(period))
    assert (run.kernel, run.path) == (TABLE, "exact")


@each_set_of_sums
def test_threads_share_rows_and_columns(call, pretend, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    pretend(share_items=50, tile_items=120)
    for shape in [(700, 1), (150, 3), (9, 70)]:
        operands, labels = ordinary("f8", shape), random_labels(shape[0], 2)
        for by in (labels, np.sort(labels)):
            call.check(HOST, operands, axis=0, by=by)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_operand_has_its_own_layout(layout):
    operands = ordinary("f8", (5, 3, 60))._replace(x=ordinary("i8", (5, 3, 60)).x)
    for name, axis in itertools.product("xyw", [None, 0, 2, (0, 1)]):
        moved = operands._replace(**{name: LAYOUTS[layout](getattr(operands, name))})
        wanted = WEIGHTED_CORRELATION.expected(operands, axis=axis)
        assert_same(WEIGHTED_CORRELATION.result(HOST, moved, axis=axis), wanted, f"{name} {axis}")


# ---- Runs ----


def check_runs(call, operands, **options):
    """As one long series, and as sorted groups among rows that have no label."""
    __tracebackhide__ = True
    rows = len(operands.x)
    labels = np.repeat([1, -1, 0], [rows - rows // 3, 0, rows // 3])
    labels[rows // 2 : rows // 2 + rows // 200] = -1
    runs = [call.check(HOST, operands, by=labels if rows > 150 else labels * 0, **options)]
    # Without labels, floats would go to the plain loops or to balls.
    one_group = {"by": np.zeros(rows, int)} if operands.x.dtype.kind == "f" else {}
    if one_group or call.name != "sem" or operands.x.dtype.kind in "mM":
        runs += [call.check(HOST, operands, **one_group, **options)]
    assert {(run.kernel, run.path) for run in runs} == {(TABLE, "short cut")}, call


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8", "M8[ns]", "m8[s]"])
@pytest.mark.parametrize("rows", [48, 55, 1_024, 2_101])
def test_runs_take_the_short_cut(vectors, dtype, rows):
    for call in calls_for(dtype):
        check_runs(call, ordinary(dtype, (rows,)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "m8[s]"])
def test_runs_with_gaps_and_strides(vectors, dtype):
    operands, places = ordinary(dtype, (1_100,)), np.arange(1_100)
    gaps = operands.each(np.copy)
    for start, a in enumerate(gaps):
        if a.dtype.kind != "i":
            a[start::17] = "NaT" if a.dtype.kind == "m" else np.nan
    stepped = operands.each(LAYOUTS["stepped"])._replace(w=operands.w[::-1])
    for call in calls_for(dtype):
        check_runs(call, operands, where=places % 7 > 0)
        check_runs(call, stepped)
        check_runs(call, gaps)
        check_runs(call, gaps, skipna=True)
        check_runs(call, gaps, skipna=True, where=places % 7 > 0)


@each_set_of_sums
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_runs_with_outliers(vectors, call, dtype):
    for name, outlier in itertools.product(call.takes, [9.97e36, 1e-40, 0, np.inf]):
        operands = ordinary(dtype, (400,))
        getattr(operands, name)[5::41] = outlier
        check_runs(call, operands)
    check_runs(call, ordinary(dtype, (400,)).each(lambda a: np.exp(2 * a)))


@each_set_of_sums
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_runs_at_every_reach(vectors, call, dtype):
    """Every bit is set, of the largest elements and of those 2^reach times smaller. The large ones
    have a mirror image, so that skewness and pairs show every bit of the small ones."""
    rng, ones = np.random.default_rng(0), 2 - np.finfo(dtype).eps
    for reach in [*range(0, 32, 3), 23, 25, 26, 40, 53]:
        is_small = rng.random((3, 40)) < 0.3
        x, y, w = (ones * np.where(is_small, 2.0**-reach, 1)).astype(dtype)
        mirrored = np.where(is_small[0], x, -x)
        call.check(HOST, Operands(np.append(x, mirrored), np.tile(y, 2), np.tile(w, 2)))


@each_set_of_sums
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8"])
def test_runs_whose_digits_are_all_ones(vectors, call, dtype):
    """The sums of their products are as great as those of a run can be. One element differs."""
    is_float = np.dtype(dtype).kind == "f"
    ends = [2 - np.finfo(dtype).eps] if is_float else [np.iinfo(dtype).max]
    ends += {"f": [-ends[0]], "i": [-1, -(2**63), -(2**63) + 1], "u": []}[np.dtype(dtype).kind]
    for end in ends:
        x = np.full(2_100, end, dtype)
        x[-1] = np.nextafter(x[0], 0, dtype=dtype) if is_float else x[0] ^ 1
        check_runs(call, Operands(x, x, np.full_like(x, ends[0])))


@each_set_of_sums
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_runs_whose_signed_digits_are_greatest(vectors, call, dtype):
    """Digits are rounded to nearest, so each is greatest where a one stands before zeros, or a
    zero before ones. The last element, which differs, may have the top."""
    bits = np.finfo(dtype).nmant
    for low, top in itertools.product(range(bits - 26, bits - 22), [1, 4]):
        for tail in (1, -1):
            x = np.full(1_024, -1 - 2.0 ** (low - bits) - tail * 2.0**-bits, dtype)
            x[-1] = top
            call.check(HOST, Operands(x, x, abs(x)), by=np.zeros(x.size, int))


@each_set_of_sums
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_rows_of_hard_data(vectors, call, dtype):
    for problems in hard_moments.of_kinds(dtype, 2, 70):
        check_ways(call, problems, ways=[as_runs])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8", "m8[s]"])
@pytest.mark.parametrize("call", EXTREMES, ids=str)
def test_runs_of_extremes(vectors, call, dtype):
    """Each group has two of the type's ends, its zeros or its missing values, many times over."""
    rng, kind = np.random.default_rng(0), np.dtype(dtype).kind
    if kind == "f":
        values = np.array([-np.inf, -1, -0.0, 0.0, 1, np.inf, np.nan, -np.nan], dtype)
    else:
        values = np.array([-(2**63), 1 - 2**63, -1, 0, 1, 2**63 - 1]).view(dtype)
    pairs = list(itertools.combinations(values, 2))
    x = np.concatenate([np.append(rng.choice(pair, 59), np.array(pair)) for pair in pairs])
    labels = np.arange(x.size) // 61
    kept = np.isin(np.arange(x.size) % 61, [59, 60]) | (rng.random(x.size) < 0.5)
    for a, skipna in itertools.product([x, LAYOUTS["stepped"](x)], [False, True]):
        operands, options = Operands(a, a, a), {"by": labels, "skipna": skipna}
        assert call.check(HOST, operands, **options).path == "short cut"
        result, run = call.profiled(
            HOST, operands._replace(x=np.ma.array(a, mask=~kept)), **options
        )
        assert_same(result.data, call.expected(operands, where=kept, **options))
        assert run.path == "short cut"


@each_set_of_sums
def test_runs_down_a_few_columns(vectors, call):
    run = call.check(HOST, ordinary("f8", (600, 3)), axis=0, by=np.arange(600) // 300)
    assert run.kernel == TABLE


@each_set_of_sums
def test_every_scale(vectors, call):
    """Sums meet their limbs at every shift. Runs, strips and balls each give up at some scale."""
    problems = ordinary("f8", (2, 5))
    limits = [sign * limit for limit in (180, 210, 450, 900) for sign in (1, -1)]
    for scale in [*range(16), *(limit + step for limit in limits for step in (-2, 0, 2))]:
        check_ways(call, problems.each(lambda a, scale=scale: np.ldexp(a, scale)))


# ---- The fast tier: strips, and cells that finish as balls ----


@pytest.mark.parametrize("call", CALLS, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_strips_prove_ordinary_data(vectors, call, dtype):
    """In one block of rows, and in three."""
    for rows in (6, 40):
        operands = ordinary(dtype, (rows, 19))
        places = np.random.default_rng(0).random((rows, 19)) < 0.05
        cases = [(operands, {}), (operands, {"where": ~places})]
        if dtype == "i8":  # Stamps of a second, of a day, and of decades
            day = operands.x - 17 * 10**17
            cases += [
                (operands._replace(x=a), {}) for a in (17 * 10**17 + day // 10**5, day * 99_999)
            ]
        else:
            x, far = operands.x, 2 ** (np.finfo(dtype).nmant // 2)
            spotted = [np.where(places, value, x) for value in (np.nan, np.inf, -9999)]
            cases += [(operands._replace(x=a), {}) for a in (x + far, x * 0 + 0.1, *spotted)]
            cases += [(operands._replace(x=spotted[0]), {"skipna": True})]
        for number, (each, options) in enumerate(cases):
            run = call.check(HOST, each, axis=0, by=np.zeros(rows, int), **options)
            assert (run.kernel, run.redone) == (STRIPS, 0), (rows, number)


@each_set_of_sums
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_strips_of_integers_that_no_double_holds(vectors, call, dtype):
    """The columns start just below 2^53, and end just above it."""
    operands = ordinary("f8", (20, 24))
    integers = (2**53 - 16 + np.arange(24) + (operands.x * 3).astype(int)).astype(dtype)
    for name, a in itertools.product(call.takes, [integers, ordinary(dtype, (20, 24)).x]):
        run = call.check(HOST, operands._replace(**{name: a}), axis=0, by=np.zeros(20, int))
        assert run.kernel == STRIPS
    ends = Operands(*(hard_moments.extreme_integers(dtype, seed=k) for k in range(3)))
    for problems in (ends, hard_moments.widest("f8")._replace(x=ends.x)):
        assert check_ways(call, problems, ways=[as_columns])[as_columns].kernel == STRIPS


@each_set_of_sums
def test_strips_of_several_groups_and_of_short_rows(vectors, call):
    operands, offsets = ordinary("f4", (40, 35)), [1, 9, 9, 30]
    assert call.check(HOST, operands, axis=0, by=random_labels(40, 3)).kernel == STRIPS
    assert call.check(HOST, operands, axis=1, by=random_labels(35, 2)).kernel == STRIPS
    labels = np.searchsorted(offsets, np.arange(40), "right") - 1
    result, run = call.profiled(HOST, operands, axis=0, by=clreduce.Groups.from_offsets(offsets))
    assert_same(result, call.expected(operands, axis=0, by=labels, size=3))
    assert run.kernel == STRIPS


@each_set_of_sums
def test_strips_whose_later_rows_need_another_scale_or_centre(vectors, call):
    operands, steps = ordinary("f8", (40, 8)), np.arange(-1000, 1000, 50)[:, None]
    for name, scales in itertools.product(call.takes, [steps, -steps, steps // 10]):
        scaled = operands._replace(**{name: np.ldexp(getattr(operands, name), scales)})
        assert call.check(HOST, scaled, axis=0, by=np.zeros(40, int)).kernel == STRIPS
    for offsets in (steps < -900, steps > 0):
        moved = operands._replace(x=operands.x + 1e12 * offsets)
        assert call.check(HOST, moved, axis=0, by=np.zeros(40, int)).kernel == STRIPS


@pytest.mark.parametrize("call", CALLS, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_many_groups_finish_as_balls(vectors, call, dtype):
    run = call.check(HOST, ordinary(dtype, (600,)), by=random_labels(600, 70))
    assert (run.kernel, run.redone) == (TABLE, 0)


@pytest.mark.parametrize("call", [SKEW, KURTOSIS, WEIGHTED_VAR, WEIGHTED_CORRELATION], ids=str)
def test_what_balls_cannot_prove_is_redone(vectors, call):
    """Only the fast tier counts what it leaves, so this also shows that it has had these cells."""
    problems = Operands.joined([hard_moments.ties(call, "f8")] * 2)
    runs = check_ways(call, problems, ways=[as_columns, as_rows, as_shuffled_groups, as_runs])
    assert [run.kernel for run in runs.values()] == [STRIPS, STRIPS, TABLE, TABLE]
    assert all(run.redone > 0 for run in runs.values())
    assert runs[as_runs].path == "short cut"


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[s]"])
def test_many_columns_and_groups_of_dates(isa, dtype):
    operands = ordinary(dtype, (40, 35))
    operands.x[::9, ::4] = "NaT"
    for call in [*calls_of_times(dtype), Call("max"), Call("argmin")]:
        call.check(HOST, operands, axis=0, by=random_labels(40, 3), skipna=True)
        call.check(HOST, operands, by=random_labels((40, 35), 200))
