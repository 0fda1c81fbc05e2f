"""Every statistic that moves has the oracle's bits, by group and by time, on the host."""

import contextlib
import itertools

import corpus
import hard_moments
import moments_oracle
import numpy as np
import pytest
import window_oracle
from engines import HOST
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from moment_calls import (
    CORRELATION,
    COVARIANCE,
    KURTOSIS,
    SEM,
    SHAPES,
    SKEW,
    TAKE_SKIPNA,
    WEIGHTED_MEAN,
    WEIGHTED_STD,
    WEIGHTED_SUM,
    WEIGHTED_VAR,
    Operands,
)
from oracle import assert_same
from window_calls import (
    BY_LOOP,
    CUMSUM,
    HOST_WAYS,
    INSTRUCTION_SETS,
    MAX,
    MEAN,
    MIN,
    MOVING,
    NANCUMSUM,
    ROUNDED,
    STD,
    SUM,
    VAR,
    WEIGHTED,
    WITH_OPTIONS,
    check,
    domains,
    each_way,
    expected,
    labels,
    run,
    times,
)
from window_oracle import CLOSED, RUNNING

import clreduce

EVERY_CALL = [*MOVING, CUMSUM, NANCUMSUM]
REAL_DTYPES = corpus.INTEGERS + corpus.FLOATS


def operands_of(element, shape, nans=0.0):
    x, y, w = (corpus.values(element, shape, seed, nans) for seed in range(3))
    return Operands(x, y, abs(w))


# ---- The definition ----


def plain_call(call, operands, dtype):
    """On elements of which none is missing, rounded to `dtype`."""
    arrays, keywords = call.arguments(operands)
    name = "sum" if call.name in RUNNING else call.name
    if name in TAKE_SKIPNA:
        keywords["skipna"] = True
    elif call.name != "cumsum":
        name = "nan" + name
    if name == "nansum" and np.result_type(*arrays, keywords.get("weights", False)).kind in "iub":
        # A plain sum of integers wraps, and a window's does not.
        lists = {"weights": operands.w.tolist()} if "weights" in keywords else {}
        total = moments_oracle.exact("sum", operands.x.tolist(), **lists)
        return moments_oracle.rounded(total, dtype)
    if "weights" not in keywords and len(operands.x) <= keywords.get("ddof", -1):
        return np.nan  # The nanvar of integers would be infinite, as NumPy's is.
    result = getattr(clreduce, name)(*arrays, **keywords)
    return result if result == result else np.nan


@st.composite
def problems(draw):
    """A call, its operands with the lines in rows, and its keywords."""
    call, length = draw(st.sampled_from(EVERY_CALL + WITH_OPTIONS)), draw(st.integers(1, 40))
    shape, types = (draw(st.integers(1, 2)), length), st.sampled_from(["f8", "f4", *REAL_DTYPES])

    def operand():
        element = np.dtype(draw(types))
        usual = st.integers(0, 1) if element.kind == "b" else st.integers(0, 9)
        usual = (
            usual | st.floats(-8, 8, width=8 * element.itemsize) if element.kind == "f" else usual
        )
        a = draw(hnp.arrays(element, shape, elements=draw(st.sampled_from([None, usual]))))
        return np.ma.array(a, mask=draw(hnp.arrays(bool, shape))) if draw(one_in(5)) else a

    operands = Operands(*(operand() if letter in call.takes else None for letter in "xyw"))
    keywords = {"closed": draw(st.sampled_from(CLOSED)), "center": draw(st.booleans())}
    keywords["window"] = draw(st.integers(1, length))
    keywords["min_count"] = draw(st.sampled_from([1, 1, None]) | st.integers(1, keywords["window"]))
    if draw(st.booleans()):
        by = np.array(draw(st.lists(st.integers(-1, 2), min_size=length, max_size=length)))
        keywords["by"] = np.sort(by) if draw(one_in(3)) else by
    if draw(st.booleans()):
        on = np.cumsum(draw(st.lists(st.integers(0, 3), min_size=length, max_size=length)))
        unit = draw(st.sampled_from([1, 0.1, np.timedelta64(1, "s")]))
        start = np.datetime64(0, "s") if isinstance(unit, np.timedelta64) else 0
        keywords |= {"on": start + on * unit, "window": keywords["window"] * unit}
    return call, operands, keywords


def one_in(count):
    return st.integers(1, count).map(count.__eq__)


def laid_out(a, layout, axis):
    if a is None:
        return None
    arrange = corpus.LAYOUTS[layout]
    a = a.T if axis == 0 else a
    return np.ma.array(arrange(a.data), mask=arrange(a.mask)) if np.ma.isMA(a) else arrange(a)


@settings(max_examples=1000)
@given(
    problems(), st.sampled_from(list(corpus.LAYOUTS)), st.integers(0, 1), st.sampled_from(HOST_WAYS)
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_entry_is_the_plain_call_on_its_window(problem, layout, axis, way):
    call, operands, keywords = problem
    used = [each for each in operands if each is not None]
    present = np.all([~np.ma.getmaskarray(each) for each in used], 0)
    if call != CUMSUM:
        present &= np.all([np.asarray(each) == np.asarray(each) for each in used], 0)
    domain = {key: value for key, value in keywords.items() if key != "min_count"}
    least = keywords["min_count"] or (1 if "on" in keywords else keywords["window"])
    if call.name in RUNNING:
        domain, least = {"by": keywords.get("by")}, 0

    dtype = np.dtype(window_oracle.result_dtype(call.name, *used))
    wanted = np.full(present.shape, np.nan if dtype.kind == "f" else 0, dtype)
    is_left_out = np.broadcast_to(keywords.get("by", 0), len(present.T)) < 0
    for at, places in enumerate(window_oracle.members(len(present.T), **domain)):
        for line in range(len(present)) if not is_left_out[at] else []:
            if len(held := places[present[line, places]]) >= least:
                own = operands.each(lambda a: a if a is None else np.asarray(a)[line, held])  # noqa: B023
                wanted[line, at] = plain_call(call, own, dtype)

    assert_same(expected(call, operands, **keywords), wanted, "the oracle")
    arranged = operands.each(lambda a: laid_out(a, layout, axis))
    check(call, arranged, [way], axis=axis, **keywords)


@pytest.mark.parametrize("call", ROUNDED + WITH_OPTIONS, ids=str)
def test_the_oracle_agrees_with_that_of_the_reductions(call):
    operands = Operands.joined(hard_moments.of_kinds("f4", 2, 6))
    wanted = call.expected(operands, axis=1, skipna=True)
    wanted[np.isnan([getattr(operands, letter) for letter in call.takes]).any(0).all(1)] = np.nan
    assert_same(expected(call, operands, window=6, min_count=1)[:, -1], wanted)


def test_what_other_libraries_get_wrong():
    x, y = 1e8 + np.array([1, 2, 4, 3]), 1e8 + np.array([1, 3, 2, 5])
    assert clreduce.move_corr(x, y, 3)[2:].tolist() == [0.3273268353539886, -0.3273268353539886]
    uneven = np.array([1, 0.3, 7, 0.1, 2, 5, 0.7])
    assert clreduce.move_var(np.full(7, 1e9 + 0.1), 7, weights=uneven)[-1] == 0
    assert clreduce.move_mean(np.array([2**53 + 1, -(2**53)]), 2, weights=[1.0, 1.0])[-1] == 0.5


# ---- Hard data ----


@pytest.mark.parametrize("element", ["f4", "f8"])
@pytest.mark.parametrize("call", EVERY_CALL, ids=str)
def test_hard_data(call, element):
    """A row of each kind has ordinary partners and weights, and another has hard ones."""
    operands = Operands.joined(hard_moments.of_kinds(element, 2, 24))
    check(call, operands, window=24, min_count=1, by=np.zeros(24, int))
    check(call, operands.each(np.ravel), **domains(operands.x.size, 4)["by and on"])


@pytest.mark.parametrize("call", WITH_OPTIONS, ids=str)
def test_options(call):
    operands = operands_of("f8", (200,), nans=0.1)
    for domain in ("fixed", "by and on"):
        check(call, operands, **domains(200, 4)[domain])


@pytest.mark.parametrize("element", ["f4", "f8"])
@pytest.mark.parametrize("call", [SEM, *SHAPES, *WEIGHTED[2:], COVARIANCE, CORRELATION], ids=str)
def test_ties_and_their_neighbours(call, element):
    """Each row is one group, and the window of its last entry."""
    operands = hard_moments.ties(call, element)
    rows, length = operands.x.shape
    check(call, operands, window=length)
    by = np.tile(np.arange(rows), length)
    check(call, operands.each(lambda a: a.T.ravel()), window=length, by=by)


@pytest.mark.parametrize("call", ROUNDED, ids=str)
def test_the_widest_numbers(call):
    for element in corpus.FLOATS:
        check(call, hard_moments.widest(element, 4), window=9, min_count=2, closed="both")


@pytest.mark.parametrize("call", ROUNDED, ids=str)
def test_values_around_the_limits_of_the_fast_tier(call):
    """In the second half of a row, the values differ only in their last bits."""
    steps = np.random.default_rng(0).integers(0, 9, (3, 1, 7)) * 2.0**-52
    operands = Operands(*np.concatenate([hard_moments.ordinary("f8", (1, 7)), 1 + steps], -1))
    powers = [*range(176, 185, 2), *range(296, 305, 2), 250, 340, 510]
    powers = np.array([*powers, *np.negative(powers)])[:, None]
    for signs in ([1, 1, 1], [1, -1, -1], [0, 1, 1]):
        scaled = Operands(*map(np.ldexp, operands, np.multiply.outer(signs, powers)))
        check(call, scaled, INSTRUCTION_SETS, window=5, on=np.arange(14))


def eventful(element, length=640):
    """Spikes, constant stretches, zeros, infinities and a decay into the subnormals."""
    info, (x, y, w) = np.finfo(element), hard_moments.ordinary(element, (length,))
    x[[40, 41, 200, 330, 400, 403]] = [info.max, info.max, -1e30, np.inf, np.inf, -np.inf]
    y[[20, 210, 345, 430]], w[[60, 220, 355]] = (
        [1e15, -info.max, -np.inf, np.nan],
        [1e20, np.nan, np.inf],
    )
    x[100:190], x[230:300], y[150:260] = 0.1, np.copysign(0, x[230:300]), 1e9 + 0.1
    w[120:170], w[440:470], w[470:480] = 0, -w[440:470], [1, -1] * 5
    x[520:] = np.ldexp(x[520:] + 40, info.minexp + 55 - np.arange(length - 520))
    return Operands(x, y, w)


@pytest.mark.parametrize("element", ["f4", "f8"])
@pytest.mark.parametrize("call", EVERY_CALL, ids=str)
def test_spikes_constant_stretches_zeros_and_infinities(call, element):
    operands = eventful(element)
    check(call, operands, **domains(640, 3)["on"])
    check(call, operands, **domains(640, 12)["by"])


@pytest.mark.parametrize("call", [SKEW, KURTOSIS, COVARIANCE, CORRELATION, *WEIGHTED], ids=str)
def test_small_integers_give_exact_zeros_and_ones(call):
    """Symmetric windows, uncorrelated and collinear pairs, and weights that cancel."""
    rng = np.random.default_rng(0)
    x, y, w = rng.integers(-1, 2, (3, 300)).astype(float)
    x[200:], y[150:] = np.arange(100), -3 * np.r_[x[150:200], np.arange(100)]
    for offset, unit in [(0, 1), (1e9, 1), (0, 0.1)]:
        operands = Operands(offset + x * unit, y * unit - offset, w * unit)
        check(call, operands, window=4, min_count=2)


@pytest.mark.parametrize("call", EVERY_CALL, ids=str)
def test_64_bit_integers_count_exactly(call):
    floats = hard_moments.ordinary("f4", (4, 12))
    signed, unsigned = (hard_moments.extreme_integers(each, 4) for each in ("i8", "u8"))
    stamps = hard_moments.ordinary("i8", (4, 12)).x
    close = 2**62 + np.random.default_rng(0).integers(0, 3, (4, 12))
    cases = [(signed, unsigned, unsigned), (unsigned, signed, signed), (stamps, *floats[1:])]
    cases += [(close, close[::-1], floats.w), (floats.x, close, stamps)]
    for operands in cases:
        check(call, Operands(*operands), window=5, min_count=1, by=np.arange(12) // 9)


# ---- Types and layouts ----


@pytest.mark.parametrize("element", REAL_DTYPES)
def test_every_dtype(element):
    operands = operands_of(element, (45, 2), nans=0.03)
    for call in [*BY_LOOP, CUMSUM, MIN, WEIGHTED_SUM]:
        check(call, operands, axis=0, **domains(45, 5)["by and on"])


def test_operands_of_different_types():
    for first, second in itertools.permutations(["?", "i1", "u4", "i8", "f2", "f4", "f8"], 2):
        operands = operands_of(second, (20,))._replace(x=corpus.values(first, (20,), 5))
        for call in (COVARIANCE, WEIGHTED_MEAN):
            check(call, operands, HOST_WAYS[:3], window=4)


def test_bfloat16():
    bfloat16 = np.dtype(pytest.importorskip("ml_dtypes").bfloat16)
    operands = operands_of("f4", (90,), nans=0.02).each(lambda a: a.astype(bfloat16))
    plain, keywords = operands.each(lambda a: a.astype("f4")), domains(90, 5)["by and on"]
    for call in BY_LOOP:
        wanted = expected(call, plain, dtype=bfloat16, **keywords)
        assert_same(run(HOST, call, operands, **keywords)[0], wanted, str(call))


@pytest.mark.parametrize("element", corpus.COMPLEX)
def test_running_sums_of_complex_numbers_by_group(element):
    z, by = corpus.values(element, (3, 80)), abs(labels(80, 3))
    result = clreduce.cumsum(z, 1, by=by)
    for part in (np.real, np.imag):
        assert_same(part(result), window_oracle.expected("cumsum", part(z), by=by))


def test_cumulative_sum_and_a_dtype_by_group():
    by = labels(80, 3)
    x, small = corpus.values("f4", (80,)), corpus.values("i1", (80,))
    for a, dtype in [(x, None), (x, "f8"), (small, "i1"), (small, "f4"), (small, None)]:
        wanted = window_oracle.expected("cumsum", a, by=by, dtype=dtype)
        assert_same(clreduce.cumulative_sum(a, dtype=dtype, by=by), wanted)


@pytest.mark.parametrize("layout", corpus.LAYOUTS)
def test_every_layout(layout):
    """Each operand has a layout of its own."""
    x, y, w = operands_of("f4", (3, 19, 9), nans=0.02)
    arrange = corpus.LAYOUTS[layout]
    operands = Operands(arrange(x), arrange(y.T).T, corpus.LAYOUTS["reversed"](w))
    for call, axis in itertools.product([NANCUMSUM, COVARIANCE, WEIGHTED_MEAN, MAX], range(3)):
        check(call, operands, axis=axis, **domains(x.shape[axis], 2)["by and on"])


def test_partners_and_weights_that_are_broadcast():
    x, y, w = operands_of("f8", (30, 11))
    for axis, key in itertools.product((0, 1), (np.s_[:1], np.s_[:, :1])):
        operands = Operands(x, *(np.broadcast_to(a[key], x.shape) for a in (y, w)))
        for call in (CORRELATION, WEIGHTED_VAR):
            check(call, operands, axis=axis, **domains(x.shape[axis], 4)["by"])


@pytest.mark.parametrize("call", [*BY_LOOP, CUMSUM, WEIGHTED_STD], ids=str)
def test_a_place_is_missing_if_any_operand_is_masked_or_nan(call):
    """The masks hide values that would change every result."""
    rng = np.random.default_rng(0)

    def masked(a):
        mask = rng.random(a.shape) < 0.15
        return np.ma.array(np.where(mask, rng.choice([np.inf, 1e300], a.shape), a), mask=mask)

    plain = operands_of("f8", (2, 90), nans=0.05 * (call != CUMSUM))
    for operands in (plain.each(masked), plain.each(masked)._replace(x=plain.x)):
        for domain in ("fixed", "by and on"):
            check(call, operands, **domains(90, 6)[domain] | {"min_count": 4})


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 9, 16, 17])
def test_short_lines(length):
    operands = operands_of("f8", (19, length), nans=0.05)
    windows = {1, min(2, length), length // 2 + 1, length}
    for call, window in itertools.product([SUM, MEAN, STD, MIN, CORRELATION], windows):
        keywords = {"window": window, "center": window % 3 == 0, "min_count": 1 + window // 2}
        check(call, operands, **keywords)
        check(call, operands.each(lambda a: a.T.astype("f4", "C")), axis=0, **keywords)


# ---- Long windows and long groups ----


@pytest.mark.parametrize("window", [31, 33, 255, 256, 257, 513])
def test_windows_around_the_size_of_a_batch(window):
    operands = hard_moments.ordinary("f8", (900,))
    for call in (MEAN, COVARIANCE, MAX):
        check(call, operands, window=window, min_count=1, on=np.arange(900))
        check(call, operands, window=window, min_count=1, by=np.arange(900) // (window + 1) % 2)


def wandering(length):
    """Levels far apart beside their noise, so that the nodes of a pyramid differ in centre."""
    rng, (x, y, w) = np.random.default_rng(1), hard_moments.ordinary("f8", (length,))
    x += np.repeat(rng.choice([0, 1e3, 1e9, 1e9 + 7], 6), -(-length // 6))[:length]
    x[rng.random(length) < 0.02], x[length // 2 :][:700] = np.nan, np.nan
    return Operands(x, y + np.linspace(-1e6, 1e6, length), w)


@pytest.mark.parametrize("call", [*BY_LOOP, SKEW, WEIGHTED_VAR], ids=str)
def test_long_windows_and_long_groups(call):
    length = 9000
    by = (np.arange(length) % 11 == 0) + 2 * (np.arange(length) > 8000)
    check(call, wandering(length), window=3000, by=by, on=times(length), center=True)


@pytest.mark.parametrize("call", [*BY_LOOP, SKEW, WEIGHTED_VAR], ids=str)
def test_very_long_windows_against_the_plain_functions(call):
    length, rng = 400_000, np.random.default_rng(0)
    operands, by, on = wandering(length), rng.random(length) < 0.2, times(length)
    operands.x[[1000, 350_000]] = 1e200, -1e18
    result = run(HOST, call, operands, window=150_000, by=by.astype("u1"), on=on)[0]
    for end in rng.integers(0, length, 12):
        is_recent = (on > on[end] - 150_000) | (call.name in RUNNING)
        held = np.flatnonzero(((by == by[end]) & is_recent & (operands.x == operands.x))[: end + 1])
        wanted = plain_call(call, Operands(*(a[held] for a in operands)), result.dtype)
        assert_same(result[end], np.float64(wanted), f"at {end}")


def test_running_sums_of_integers_wrap_in_long_groups():
    x, by = corpus.values("i8", (5000,)), labels(5000, 2)
    for keywords in ({"by": by}, {"by": np.sort(by)}):
        check(CUMSUM, Operands(x, None, None), **keywords)


# ---- The way into out ----


@pytest.mark.parametrize("domain", domains(1, 1))
@pytest.mark.parametrize("call", BY_LOOP, ids=str)
def test_out_may_be_an_operand_or_need_a_cast(call, domain):
    operands = operands_of("f8", (2, 260), nans=0.03)
    keywords = domains(260, 30)[domain]
    wanted = expected(call, operands, **keywords)
    narrow = expected(call, operands, dtype="f4", **keywords)
    ways = [(HOST, {}), *((HOST, {"piece_items": items}) for items in (7, 100))]
    with contextlib.closing(each_way(ways)) as engines:
        for engine, limits in engines:
            for letter in call.takes:
                copies = operands.each(np.copy)
                out = getattr(copies, letter)
                assert run(engine, call, copies, out=out, **keywords)[0] is out
                assert_same(out, wanted, f"in place of {letter}, {limits}")
            copies = operands.each(np.copy)
            reversed_x = run(engine, call, copies, out=copies.x[:, ::-1], **keywords)[0]
            assert_same(reversed_x, wanted, f"over x, reversed, {limits}")
            for out, right in [
                (np.ones((2, 260), ">f8"), wanted),
                (np.ones((260, 2), "f4").T, narrow),
            ]:
                run(engine, call, operands, out=out, **keywords)
                assert_same(out.astype(right.dtype), right, f"into {out.dtype}, {limits}")


# ---- The tiers ----


def ordinary_operands(length):
    rng, (x, y, w) = np.random.default_rng(0), hard_moments.ordinary("f8", (length,))
    holes = np.where(rng.random(length) < 0.01, rng.choice([np.nan, np.inf], length), x)
    return {
        "normal": Operands(x, y, w),
        "float32": Operands(x, y, w).each(np.float32),
        "holes": Operands(holes, y, w),
        "far from zero": Operands(x + 1e9, y - 1e6, w),
        "prices": Operands(100 + np.cumsum(x) / 100, 50 + np.cumsum(y) / 100, np.ceil(w * 500)),
        "constant stretches": Operands(x[: length // 200].repeat(200), y, w),
        "integers": Operands(x, y, w).each(lambda a: (a * 9999).astype(int)),
        "time stamps": hard_moments.ordinary("i8", (length,)),
    }


@pytest.mark.parametrize("kind", ordinary_operands(200))
def test_the_fast_tier_proves_ordinary_data(kind, isa):
    length = 6000
    operands = ordinary_operands(length)[kind]
    for window, domain in [(9, "fixed"), (21, "by"), (40, "on"), (1500, "sorted by and on")]:
        keywords = domains(length, window)[domain] | {"min_count": 5}
        for call in [*ROUNDED, NANCUMSUM]:
            record = run(HOST, call, operands, **keywords)[1]
            assert record.path in ("fast", "short cut")
            assert record.redone <= length // 100, (str(call), domain)


@pytest.mark.parametrize("element", ["f8", "f4", "f2", "i8", "u1", "?"])
@pytest.mark.parametrize(("label", "arrange"), [("i8", np.sort), (">i2", np.asarray)])
def test_the_host_keeps_a_total_for_each_label(element, label, arrange):
    """Across batches, threads, rounds, and jobs of a few lines."""
    rng, shape = np.random.default_rng(0), (11, 1500)
    operands = Operands((abs(rng.standard_normal(shape)) * 3).astype(element), None, None)
    by = arrange(labels(shape[1], 3)).astype(label)
    ways = [*HOST_WAYS, (HOST, {"share_items": 100})]
    assert {record.path for record in check(CUMSUM, operands, ways, by=by)} == {"short cut"}


def test_totals_that_stay_unproven_go_the_general_way():
    operands = hard_moments.ordinary("f8", (11, 1500))
    operands.x[9, 700:706] = 1e300, 1e200, 1e100, -1e300, -1e200, -1e100
    by = np.arange(1500) // 100 % 3
    assert all(record.redone for record in check(CUMSUM, operands, by=by))


@pytest.mark.parametrize("call", [MEAN, VAR, KURTOSIS, CORRELATION, WEIGHTED_STD], ids=str)
def test_a_spike_leaves_no_doubt_in_the_windows_that_lack_it(call):
    operands = hard_moments.ordinary("f8", (2000,))
    operands.x[[500, 1300]] = 1e300, -1e40
    for record in check(call, operands, window=40, min_count=5, on=np.arange(2000)):
        assert record.path != "exact"
        assert record.redone <= 2 * 40 + 5
