"""A window has the elements that pandas gives it, whatever the labels and the coordinates."""

import itertools

import numpy as np
import pytest
import window_oracle
from engines import HOST
from moment_calls import Operands
from oracle import assert_same
from window_calls import CUMSUM, HOST_WAYS, MAX, MEDIAN, MIN, SUM, check, labels, run, times
from window_oracle import CLOSED

import clreduce

RULES = [{"closed": c, "center": center} for c in CLOSED for center in (False, True)]
WAYS = [(HOST, {}), *HOST_WAYS[-2:]]


def places(length):
    """The least, the greatest and the sum of these tell a window's elements."""
    return Operands(np.arange(1.0, length + 1), None, None)


def check_elements(length, calls=(MIN, MAX, SUM, MEDIAN), **keywords):
    __tracebackhide__ = True
    for call in calls:
        check(call, places(length), WAYS, **keywords)


def in_pandas(name, x, window, min_count, by=None, on=None, **rule):
    pd = pytest.importorskip("pandas")
    series = pd.Series(x, None if on is None else pd.DatetimeIndex(on))
    window = window if on is None else pd.Timedelta(window)
    if by is None:
        return getattr(series.rolling(window, min_count, **rule), name)().to_numpy()
    result, kept = np.full(len(x), np.nan), np.flatnonzero(by >= 0)
    rolling = series.iloc[kept].groupby(by[kept]).rolling(window, min_count, **rule)
    result[kept[np.argsort(by[kept], kind="stable")]] = getattr(rolling, name)()
    return result


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "-".join(map(str, rule.values())))
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_the_elements_are_those_of_pandas(rule, grouped, timed):
    length = 560
    domain = {"by": labels(length, 4)} if grouped else {}
    if timed:
        domain["on"] = np.datetime64("2024-02-29", "ns") + times(length)
    for window in (1, 2, 3, 4, 7, 60, 61, length):
        least = 2 if window == 7 else 1
        window = np.timedelta64(window, "ns") if timed else window
        for call in (MIN, MAX, SUM, MEDIAN):
            wanted = in_pandas(call.name, places(length).x, window, least, **domain, **rule)
            wanted = np.where(wanted == wanted, wanted, np.nan)
            keywords = {"window": window, "min_count": least, **domain, **rule}
            assert_same(run(HOST, call, places(length), **keywords)[0], wanted, f"{call} {window}")
        check_elements(length, [SUM], **keywords)


@pytest.mark.parametrize("closed", CLOSED)
def test_min_count_is_the_window_or_with_coordinates_1(closed):
    check_elements(40, window=5, closed=closed)
    check_elements(40, window=5, closed=closed, by=labels(40, 2))
    check_elements(40, window=5, closed=closed, on=times(40))
    check_elements(40, window=2, closed=closed, on=times(40), min_count=4)


# ---- Coordinates ----


@pytest.mark.parametrize("coordinate", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integer_coordinates_at_the_ends_of_their_type(coordinate):
    """No difference may wrap, and no bound may round."""
    info = np.iinfo(coordinate)
    middle = (info.min + info.max) // 2
    starts = [info.min, middle - 2, info.max - 5]
    on = np.array([start + step for start in starts for step in (0, 0, 1, 3, 4, 5, 5)], coordinate)
    half = min(info.max - middle, 2**63 - 1)
    windows = {1, 2, 3, half - 4, half - 1, half, min(info.max - info.min, 2**63 - 1), 2**63 - 1}
    for window, rule in itertools.product(windows, RULES):
        check_elements(len(on), [SUM], window=window, on=on, **rule)


@pytest.mark.parametrize("coordinate", ["f2", "f4", "f8"])
def test_float_coordinates_compare_exactly(coordinate):
    """In floats, 0.3 - 0.1 is not 0.2, and 1 - 2^-60 is 1."""
    info = np.finfo(coordinate)
    tiny, greatest, eps = map(float, (info.smallest_subnormal, info.max, info.eps))
    around = [0.0, -0.0, tiny, 2 * tiny, 3 * tiny, eps / 4, 1 - eps / 2, 1, 1 + eps, 2, 2 / eps]
    around += [
        2 / eps + 2,
        greatest / 2,
        float(np.nextafter(info.max, info.dtype.type(0))),
        greatest,
    ]
    cases = [
        (np.arange(-20, 40) / 10, [0.1, 0.2, 0.3, 0.1 + 0.2, 0.6, 1]),
        (np.r_[around, np.negative(around)], [tiny, 3 * tiny, eps / 8, 1.0, 2.0, 4.0, greatest]),
    ]
    for on, windows in cases:
        on = np.sort(on.astype(coordinate))
        for window, rule in itertools.product(windows, RULES):
            check_elements(len(on), [SUM], window=window, on=on, **rule)


def test_float_coordinates_beside_each_bound():
    rng = np.random.default_rng(0)
    for window in (0.1, 1 / 3, 1e-17, 7e15):
        starts = np.ldexp(rng.standard_normal(12), rng.integers(-60, 60, 12))
        ends = np.concatenate([starts + share * window for share in (-1, -0.5, 0, 0.5, 1)])
        on = np.sort([*ends, *np.nextafter(ends, np.inf), *np.nextafter(ends, -np.inf)])
        for rule in RULES:
            check_elements(len(on), [SUM], window=window, on=on, **rule)


@pytest.mark.parametrize("unit", ["D", "s", "10ms", "ns"])
def test_dates_and_a_window_in_another_unit(unit):
    on = (times(90) - 40).astype(f"M8[{unit}]")
    step = np.timedelta64(1, unit).astype("m8[ns]")
    windows = [np.timedelta64(3, unit), np.timedelta64(1, "W"), 4 * step, 5 * step // 2]
    for window, rule in itertools.product(windows, RULES):
        check_elements(len(on), [SUM], window=window, on=on, **rule)


def test_dates_at_the_ends_of_their_range():
    on = np.array([1 - 2**63, 2 - 2**63, -1, 0, 1, 2**63 - 2, 2**63 - 1]).view("M8[ns]")
    for window, rule in itertools.product([1, 2, 2**63 - 2, 2**63 - 1], RULES):
        check_elements(len(on), [SUM], window=np.timedelta64(window, "ns"), on=on, **rule)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "-".join(map(str, rule.values())))
def test_bursts_of_one_time_make_the_bounds_jump(rule):
    on = np.repeat([0, 1, 2, 3, 9, 10, 11, 30], [1, 700, 1, 300, 2, 1100, 257, 1])
    check_elements(len(on), window=2, on=on, **rule)
    check_elements(600, [SUM], window=1, on=np.zeros(600, int), **rule)


def test_coordinates_need_rise_only_within_a_group():
    by = labels(300, 5)
    on = np.where(by < 0, -np.arange(300), times(300) - 1000 * by)
    check_elements(300, window=9, by=by, on=on)
    order = np.argsort(by, kind="stable")
    check_elements(300, window=9, by=by[order], on=on[order], center=True)


def test_labels_and_coordinates_in_any_layout():
    by, on = labels(200, 3), times(200)
    for arrange in (
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.repeat(3)[::3],
        lambda a: a.astype(">i4"),
        lambda a: a.tolist(),
    ):
        check_elements(200, [SUM], window=6, by=arrange(by), on=arrange(on))
    check_elements(200, [SUM], window=6, by=np.broadcast_to(2, 200), on=np.broadcast_to(1.5, 200))


# ---- Labels ----


def label_patterns(length=700):
    rng, at = np.random.default_rng(0), np.arange(length)
    return {
        "one group": at * 0,
        "a group each": at,
        "a group each, mixed": rng.permutation(length),
        "falling": (length - at) // 50,
        "in turns": at % 7,
        "runs that come back": at // 100 % 2,
        "sorted but for the last": np.r_[at[1:] // 60, 0],
        "sorted, with some left out": np.where(at % 13 == 5, -1, at // 90),
        "left out at both ends": np.where(abs(at - 350) > 300, -7, at // 90),
        "all left out": at * 0 - 1,
        "long and short groups": np.sort(rng.zipf(1.5, length)),
        "differing in one digit": rng.choice([0, *(1 << np.arange(0, 63, 5))], length),
        "around the digits": rng.choice([2047, 2048, 2**22 - 1, 2**22, 2**33, 2**33 + 1], length),
        "huge": rng.choice([-(2**63), -1, 0, 2**31, 2**32, 2**63 - 2, 2**63 - 1], length),
        "huge and close": 2**62 + rng.integers(0, 5, length),
        "hashes": rng.choice(rng.integers(0, 2**63, 40), length),
    }


@pytest.mark.parametrize("pattern", label_patterns())
def test_an_entry_sees_only_its_own_label(pattern):
    by = label_patterns()[pattern]
    check_elements(len(by), [SUM, MIN, MEDIAN, CUMSUM], window=4, min_count=1, by=by)
    check_elements(len(by), [SUM], window=70, by=by, on=times(len(by)), center=True)


@pytest.mark.parametrize("label", ["i1", "u1", "i2", "u2", "i4", "u4", "u8"])
def test_labels_of_every_type(label):
    info = np.iinfo(label)
    choices = np.array(
        [info.min, 0, 1, min(info.max, 2**63 - 1) - 1, min(info.max, 2**63 - 1)], label
    )
    by = np.random.default_rng(0).choice(choices, 100)
    check_elements(100, [SUM, CUMSUM], window=3, by=by)


@pytest.mark.parametrize("offsets", [[0, 90], [0, 1, 1, 40, 40, 90], [7, 30, 31, 80], [5, 5]])
def test_groups_stand_for_their_labels(offsets):
    at = np.arange(90)
    segments = np.where(at < offsets[-1], np.digitize(at, offsets) - 1, -1)
    mixed = labels(90, 4, len(offsets))
    pairs = [(clreduce.Groups.from_offsets(offsets), segments), (clreduce.Groups(mixed, 9), mixed)]
    for (groups, by), call in itertools.product(pairs, [SUM, MAX, MEDIAN, CUMSUM]):
        for domain in ({"min_count": 2}, {"on": times(90), "center": True}):
            wanted = run(HOST, call, places(90), window=5, by=by, **domain)[0]
            assert_same(run(HOST, call, places(90), window=5, by=groups, **domain)[0], wanted)
            check(call, places(90), WAYS, window=5, by=by, **domain)


def test_very_many_rows_and_groups():
    """Enough for the threads to share the sort, and for many tiles of bounds."""
    rng, length = np.random.default_rng(0), 600_000
    x = rng.integers(-1000, 1000, length)
    for by in (rng.integers(0, 3, length), rng.integers(0, 10**5, length) * 1_000_003):
        order = np.argsort(by, kind="stable")
        starts = np.searchsorted(by[order], by[order])
        totals, ends = np.r_[0, np.cumsum(x[order])], np.arange(1, length + 1)
        assert_same(clreduce.cumsum(x, by=by)[order], totals[ends] - totals[starts])
        sums = totals[ends] - totals[np.maximum(starts, ends - 5)]
        assert_same(clreduce.move_sum(x, 5, 1, by=by)[order], sums.astype(float))
    on = times(length)
    totals, firsts = np.r_[0, np.cumsum(x)], np.searchsorted(on, on - 100_000, "right")
    assert_same(clreduce.move_sum(x, 100_000, on=on), (totals[1:] - totals[firsts]).astype(float))


def test_the_oracle_lists_a_window_as_defined():
    found = window_oracle.members(5, 2, by=[0, 0, -1, 0, 0], on=[0, 2, 9, 2, 3], closed="both")
    assert [each.tolist() for each in found] == [[0], [0, 1], [], [0, 1, 3], [1, 3, 4]]
