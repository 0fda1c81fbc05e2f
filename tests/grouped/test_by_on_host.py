"""The host's own ways through groups, weights and pairs give the oracle's bits."""

import hard_data
import numpy as np
import pytest
from corpus import LAYOUTS
from engines import use_instruction_set
from grouped_data import random_bits, random_labels
from grouped_oracle import by_groups, of_pairs, weighted
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.filterwarnings("ignore:(Degrees of freedom|Mean of empty):RuntimeWarning")

STRIPS = "host_grouped_strips"
STATISTICS = ["sum", "mean", "var", "std", "min", "max"]


@pytest.fixture(params=["avx2", "avx512"])
def vectors(request, pretend):
    """Takes further keys of `pretend`."""
    use_instruction_set(request.param, pretend)
    return lambda **limits: pretend(host_isa=request.param, **limits)


def ran(kernel, function, *arguments, **options):
    """The result, and how many outputs the exact tier redid."""
    with clreduce.profile() as runs:
        result = function(*arguments, **options)
    assert [run.kernel for run in runs] == [kernel]
    return result, runs[0].redone


def check(kernel, name, a, labels, axis, by=None, **options):
    size = None if by is None else by.size
    result, redone = ran(kernel, getattr(clreduce, name), a, axis, by=by or labels, **options)
    assert_same(result, by_groups(name, a, labels, axis, size, **options), name)
    return redone


def check_pairs(x, y, axis, **options):
    """Returns the most that were redone."""
    result, redone = ran(STRIPS, clreduce.mean, x, axis, weights=y, **options)
    assert_same(result, weighted("mean", x, y, axis, **options), "weighted mean")
    for name in ("covariance", "correlation"):
        result, more = ran(STRIPS, getattr(clreduce, name), x, y, axis, **options)
        assert_same(result, of_pairs(name, x, y, axis, **options), name)
        redone = max(redone, more)
    return redone


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("items", [6, 20])
def test_hard_data_in_strips(vectors, dtype, items):
    redone = {}
    for kind, other in zip(hard_data.KINDS, [*hard_data.KINDS][::-1], strict=True):
        x, labels = hard_data.rows_of(kind, dtype, 11, items), np.zeros(items, int)
        redone[kind] = max(check(STRIPS, name, x.T.copy(), labels, 0) for name in STATISTICS)
        check(STRIPS, "nanstd", x, np.arange(items) % 3, 1, ddof=1)
        redone[kind] = max(redone[kind], check_pairs(x, x[::-1], 1))
        check_pairs(x.T.copy(), hard_data.rows_of(other, dtype, 11, items).T, 0)
    assert redone["normal"] == redone["small_integers"] == 0
    assert redone["cancels_to_little"] > 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hard_data_in_cells(vectors, dtype):
    """Tables finish their cells as balls too, if their exponents allow."""
    labels, redone = np.tile(np.arange(11), 8), {}
    for kind in hard_data.KINDS:
        a = hard_data.rows_of(kind, dtype, 11, 8).T.ravel()
        redone[kind] = sum(check("host_grouped", name, a, labels, 0) for name in STATISTICS[:4])
        check("host_grouped", "mean", a, labels, 0, weights=a[::-1])
    assert redone["normal"] == 0
    past_a_tie = np.zeros((8, 11), dtype)
    past_a_tie[:3, 4] = [2.0**55, 2.0**54 * np.finfo(dtype).eps, 2.0**-70]
    # A ball's two doubles hold the float32 terms exactly, but not the float64 ones.
    assert check("host_grouped", "sum", past_a_tie.ravel(), labels, 0) == (dtype == "f8")


def runs_with_outliers(dtype):
    """Pairs of two runs and a bit, in which most elements are in reach of one top."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 2_101))
    some, others = rng.random((2, 2_101)) < 0.03
    pairs = [(np.exp(3 * x), np.exp(3 * y)), (np.where(some, 9.97e36, x), y * others)]
    for first, second in [(np.inf, 1), (np.inf, 0), (1, -np.inf), (np.nan, 1), (np.nan, np.nan)]:
        pairs.append((np.where(some, first, x), np.where(some, second, y)))
    pairs.append((np.where(some, np.copysign(np.inf, x), np.exp(3 * x)), y))
    late = np.arange(2_101) == 2_100
    pairs.append((np.where(some, np.nan, x), np.where(late, np.inf, y)))
    return [(a.astype(dtype), b.astype(dtype)) for a, b in pairs]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("options", [{}, {"where": np.arange(2_101) % 7 > 0}], ids=["all", "some"])
def test_runs_with_outliers_take_the_short_cut(vectors, dtype, options):
    labels = np.zeros(2_101, int)
    for x, y in runs_with_outliers(dtype):
        for each in (options, options | {"by": labels}):  # Without labels, balls may prove it.
            with clreduce.profile() as runs:
                for name in ("mean", "nanmean"):
                    result = getattr(clreduce, name)(x, 0, weights=y, **each)
                    assert_same(result, weighted(name, x, y, 0, **each), name)
                result = clreduce.correlation(x, y, 0, **each)
                assert_same(result, of_pairs("correlation", x, y, 0, **each))
        with clreduce.profile() as more:
            for name in ("sum", "nanvar"):
                result = getattr(clreduce, name)(x, 0, by=labels, **options)
                assert_same(result, by_groups(name, x, labels, 0, None, **options), name)
        assert {run.path for run in runs + more} == {"short cut"}
        if not options:
            _, total = clreduce.average(x, weights=y, returned=True)
            assert_same(total, by_groups("sum", y, labels, 0, None)[0])


def test_ordinary_data_is_not_redone(vectors):
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    normal, places = rng.standard_normal((40, 16)), rng.random((40, 16)) < 0.1
    specials = [np.where(places, value, normal) for value in (np.nan, np.inf, -9999)]
    for a in (normal + 1e9, normal * 0 + 0.1, normal * places, *specials):
        for name in ("mean", "std", "nanmean", "nanvar"):
            assert check(STRIPS, name, a, labels, 0) == 0
        assert check_pairs(a, normal, 0) == 0
    # The mean of two values with equal weights is often a tie.
    pairs = np.abs(normal[:2])
    result, redone = ran(STRIPS, clreduce.mean, pairs, 0, weights=np.full((2, 1), 3.0))
    assert_same(result, pairs.sum(0) / 2)
    assert redone == 0


def test_strips_scale_what_they_multiply(vectors):
    """In three blocks of rows, of which a later one may need a greater scale."""
    rng, labels = np.random.default_rng(0), np.zeros(40, int)
    x, y = rng.standard_normal((2, 40, 16))
    rising = np.arange(-1000, 1000, 50)[:, None]
    fills = np.where(rng.random(x.shape) < 0.03, np.finfo(float).min, x)
    scaled = [np.ldexp(x, by) for by in (-1060, -540, 900, rising, -rising)]
    for a in (*scaled, np.ldexp(x + 1e9, -700), np.ldexp(x, rng.integers(-1070, 1020, x.shape))):
        for name in ("var", "std"):
            assert check(STRIPS, name, a, labels, 0) == 0
            assert check(STRIPS, name, a + 1j * y, labels, 0) == 0
        assert max(check_pairs(a, y, 0), check_pairs(y, a, 0), check_pairs(a, a, 0)) == 0
    assert check(STRIPS, "std", fills, labels, 0) == 0
    assert check_pairs(0 * x, np.ldexp(-abs(y), 900), 0) == 0  # The mean is +0.0.
    for a in (fills, np.where(fills == x, x + 1e9, fills)):  # The second has centres to lose.
        check(STRIPS, "std", a, labels, 0)
        check_pairs(a, a[::-1], 0)


def test_strips_scale_sums_that_could_overflow(vectors):
    rng, labels = np.random.default_rng(0), np.zeros(40, int)
    x, y = rng.standard_normal((2, 40, 16))
    fills = np.where(rng.random(x.shape) < 0.05, np.finfo(float).min, x)
    rising = np.ldexp(x, np.linspace(700, 1022, 40, dtype=int)[:, None])
    for a in (fills, np.where(y > 1, np.nan, fills), np.ldexp(x, 1022), rising, rising[::-1]):
        for name in ("sum", "mean", "nansum", "nanmean"):
            assert check(STRIPS, name, a, labels, 0) == 0
            assert check(STRIPS, name, y + 1j * np.nan_to_num(a), labels, 0) == 0
    # Beside a column that needs a scale, or in it, tiny terms are dropped and then redone.
    tiny = x * 1e-200
    tiny[20:22, 0] = 1e308, -1e308
    assert check(STRIPS, "sum", tiny, labels, 0) > 0


def test_strips_take_longer_rows_whose_cells_would_be_wide(vectors):
    x, y = np.random.default_rng(0).standard_normal((2, 40, 150))
    assert ran("host_grouped_balls", clreduce.correlation, x, y, 1)[1] == 0
    x[::3, 7] = y[::4, 90] = np.finfo(float).min
    x[1, :4], y[1] = [1e300, 1e100, -1e300, -1e100], 3  # Only the exact tier can tell.
    redone = []
    for name in ("covariance", "correlation"):
        result, count = ran(STRIPS, getattr(clreduce, name), x, y, 1)
        assert_same(result, of_pairs(name, x, y, 1), name)
        redone.append(count)
    assert 0 < max(redone) < 4


@pytest.mark.parametrize("scale", [-1070, -560, -470, -420, -390, 500, 1020])
def test_near_the_ends_of_the_range(vectors, scale):
    x, y = np.random.default_rng(1).standard_normal((2, 3, 9))
    x[:, 0], y[:, 1] = x[0, 0], [1, -1, 0]
    small = np.ldexp(x, scale)
    for other in (y, np.ldexp(y, scale), np.ldexp(y, min(-scale, 1000))):
        check_pairs(small, other, 0)
        check_pairs(other, small, 0)
    for name in ("mean", "var", "std"):
        check(STRIPS, name, small, np.zeros(3, int), 0)
        check("host_grouped", name, small.ravel(), np.arange(27) % 9, 0)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "u4", "f2", "f4", ">f8", "c8", "c16"])
def test_dtypes_in_strips(vectors, dtype):
    a, labels = random_bits(dtype, (40, 9)), random_labels(40, 2).astype(">i2")
    where = random_bits("?", (40, 9), 2)
    for name in STATISTICS[: 4 if a.dtype.kind == "c" else 6]:
        check(STRIPS, name, a, labels, 0)
        check(STRIPS, f"nan{name}", a, labels, 0, **({} if name[0] == "m" else {"where": where}))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_in_strips(vectors, layout, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    vectors(share_items=50)
    a = LAYOUTS[layout](random_bits("f4", (9, 3, 35)))
    for axis in (0, 1, 2, (0, 1)):
        labels = random_labels(np.array(a.shape)[np.atleast_1d(axis)], 2)
        check(STRIPS, "nanmean", a, labels, axis)
    by = clreduce.Groups.from_offsets([1, 3, 3, 8])
    check(STRIPS, "var", a, np.array([-1, 0, 0, 2, 2, 2, 2, 2, -1]), 0, by)
    check_pairs(a, np.nan_to_num(a[::-1]), 1, where=a > -50)


@pytest.mark.parametrize("label_type", ["i4", "i8", "u8"])
def test_sorted_labels_and_offsets_on_several_threads(label_type, pretend, monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "3")
    pretend(share_items=4)
    a = random_bits("f8", (400, 2))
    labels = np.sort(np.random.default_rng(0).integers(0, 50, 400)).astype(label_type)
    for name in ("nansum", "var", "argmax", "min"):
        check("host_grouped", name, a, labels, 0)
        check("host_grouped", name, a[:, 0], labels, 0)
    offsets = np.searchsorted(labels, np.arange(2, 49))
    inside = np.where((labels >= 2) & (labels < 48), labels.astype(int) - 2, -1)
    check("host_grouped", "nanmean", a, inside, 0, clreduce.Groups.from_offsets(offsets))
    for stray in (0, 137, 399):
        check("host_grouped", "nansum", a, np.where(np.arange(400) == stray, 30, labels), 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_calls_that_go_straight_to_the_core(layout):
    x, y = (LAYOUTS[layout](random_bits("f8", (5, 4, 3), seed)) for seed in (0, 1))
    for axis in (None, 0, 1, -1):
        labels = random_labels(x.shape if axis is None else x.shape[axis], 2)
        for name in ("nansum", "argmax"):
            result = getattr(clreduce, name)(x, axis, by=labels)
            assert_same(result, by_groups(name, x, labels, axis))
        assert_same(clreduce.mean(x, axis, weights=y), weighted("mean", x, y, axis))
        assert_same(clreduce.covariance(x, y, axis), of_pairs("covariance", x, y, axis))
