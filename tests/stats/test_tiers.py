"""Which tier decides what. Ordinary hard data stays in the fast tier, and the rest is redone."""

import functools

import numpy as np
import oracle
import pytest
from corpus import run
from hard_data import rows_of
from oracle import assert_same

import clreduce

LEAST = np.finfo(np.float64).min


def profiled(engine, name, *args, **arguments):
    with clreduce.profile() as runs:
        result = run(engine, name, *args, **arguments)
    return result, runs[-1]


def _normal(shape):
    return np.random.default_rng(0).standard_normal(shape)


def _with(value, a, share=0.1):
    return np.where(np.random.default_rng(1).random(a.shape) < share, value, a)


def _bell(items):
    return np.exp(-(np.linspace(-38.6, 38.6, 200 * items) ** 2) / 2).reshape(-1, items)


def _stamps(dtype, base):
    return np.random.default_rng(0).integers(0, 2**40, (200, 3)).astype(dtype) + dtype(base)


ORDINARY = {
    "pairs": (["std"], _normal((300, 2))),
    "float32 pairs": (["std"], _normal((300, 2)).astype("f4")),
    "tiny pairs": (["var", "std"], np.ldexp(_normal((300, 2)), -1000)),
    "from float32": (["var"], _normal((300, 4)).astype("f4").astype("f8")),
    "decimals": (["mean", "var", "std"], (10 * _normal((300, 4))).round(1)),
    "sparse": (["var", "std", "norm2"], _with(0, _normal((300, 4)), 0.8)),
    "offset": (["var", "std"], _normal((300, 4)) + 1e9),
    "variance ties": (["var"], rows_of("variance_ties", "f8", 100, 22)),
    "bell": (["sum", "mean", "var", "std", "norm2"], _bell(20)),
    "long bell": (["sum", "mean", "var", "std", "norm2"], _bell(20).reshape(2, -1)),
    "huge": (["mean", "var", "std", "norm2"], np.ldexp(_normal((100, 20)), 1020)),
    "fill values": (
        ["sum", "mean", "std"],
        np.where(_normal((100, 1)) > 1, LEAST, _normal((100, 4))),
    ),
    "NaN": (["norm2", "var"], _with(np.nan, _normal((100, 3)))),
    "infinite": (["norm2", "mean"], _with(-np.inf, _normal((100, 3)))),
    "time stamps": (["mean", "var", "std"], _stamps(np.int64, -(17 * 10**17))),
    "unsigned": (["mean", "var", "std"], _stamps(np.uint64, 2**64 - 2**41)),
}


@functools.cache
def exactly(name, case):
    return oracle.reduce(name, ORDINARY[case][1], 1)


@pytest.mark.parametrize(("case", "dtype"), [(k, a.dtype.name) for k, (_, a) in ORDINARY.items()])
def test_the_fast_tier_decides_ordinary_hard_data(engine, case, dtype):
    names, rows = ORDINARY[case]
    for name in names:
        for a, axis in [(rows, 1), (rows.T.copy(), 0)]:
            result, how = profiled(engine, name, a, axis)
            assert_same(result, exactly(name, case), name)
            assert (how.path != "exact", how.redone) == (True, 0), name


def test_the_pairs_have_ties():
    """Else the test above proves nothing. A tie is half a last place from a float."""
    a, b = ORDINARY["pairs"][1].T
    a, b = np.where(abs(a) > abs(b), [a, -b], [-b, a])
    assert np.mean(abs(b - ((a + b) - a)) == np.spacing(abs(a + b)) / 2) > 0.1


@pytest.mark.elements("f8")
def test_the_fast_tier_decides_products_out_of_range(engine):
    x = _with(np.inf, _with(0, _normal((200, 9))), 0.02)
    for first, second in [(-700, -360), (900, -900), (600, 423), (-1060, 30)]:
        a, b = np.ldexp(x, first), np.ldexp(x[::-1], second)
        with clreduce.profile() as runs:
            assert_same(engine.vecdot(a, b), oracle.vecdot(a, b))
        assert runs[-1].redone == 0


@pytest.mark.elements("f8")
@pytest.mark.filterwarnings("ignore:Degrees of freedom")
def test_the_fast_tier_divides_by_no_degrees_of_freedom(engine):
    rows = np.tile([[1.0, 2.0], [3.0, 3.0], [0.0, -0.0], [5e-324, 0.0], [1.0, np.inf]], (20, 1))
    result, how = profiled(engine, "var", rows, 1, ddof=2)
    assert_same(result, np.tile([np.inf, np.nan, np.nan, np.inf, np.nan], 20))
    assert how.redone == 0


def with_hard_rows(outputs, items):
    """Normal rows, but every seventh has a sum that a term far below all others decides."""
    rows = _normal((outputs, items)).astype("f4")
    rows[::7] = 0
    rows[::7, :6] = [2.0**100, 2.0**24, 1, 2.0**-100, 2.0**-40, -(2.0**100)]
    return rows, len(rows[::7])


@pytest.mark.elements("f4")
@pytest.mark.parametrize("tile_items", [None, 500])
def test_only_the_unproven_short_outputs_are_redone(engine, pretend, tile_items):
    if tile_items:
        pretend(tile_items=tile_items)
    rows, hard = with_hard_rows(300, 8)
    wanted = oracle.reduce("sum", rows, 1)
    padded = np.insert(rows, 3, np.nan, axis=1)
    for name, a, axis, arguments in [
        ("sum", rows, 1, {}),
        ("sum", rows.T.copy(), 0, {}),
        ("sum", rows.astype(">f4"), 1, {}),
        ("sum", rows.reshape(5, 60, 8).transpose(0, 2, 1).copy(), 1, {}),
        ("sum", rows.reshape(300, 2, 4).transpose(1, 0, 2).copy(), (0, 2), {}),
        ("nansum", padded, 1, {}),
        ("sum", padded, 1, {"where": padded == padded}),
    ]:
        result, how = profiled(engine, name, a, axis, **arguments)
        assert_same(result.ravel(), wanted, f"{name} {a.shape}")
        # A team adds a row in another order, in which the large terms of some cancel early.
        assert 0 < how.redone <= hard if "group_rows" in how.kernel else how.redone == hard


@pytest.mark.elements("f4")
def test_complex_outputs_are_redone_whole(engine):
    rows, hard = with_hard_rows(100, 8)
    for z in (rows + 1j * _normal(rows.shape), _normal(rows.shape) + 1j * rows):
        z = z.astype("c8")
        result, how = profiled(engine, "sum", z, 1, initial=2j)
        assert_same(result, oracle.reduce("sum", z, 1, initial=2j))
        assert how.redone == hard


@pytest.mark.elements("f8")
@pytest.mark.parametrize("factor", [1, 1j])
def test_deviations_are_redone(engine, factor):
    rows = _normal((100, 4))
    # Half the distance of 1 and -2**-53 is a tie, and the last bit of a small value decides it.
    rows[::7] = [1, 1, -(2.0**-53), -(2.0**-53) * (1 + 2.0**-52)]
    rows[::7, :2] += 2.0**-52 * np.arange(15)[:, None]
    result, how = profiled(engine, "std", rows * factor, 1)
    assert_same(result, oracle.reduce("std", rows * factor, 1))
    assert how.redone > 0


@pytest.mark.elements("f4")
def test_long_outputs_are_redone(engine):
    rows, hard = with_hard_rows(15, 3000)
    result, how = profiled(engine, "sum", rows, 1)
    assert_same(result, oracle.reduce("sum", rows, 1))
    assert hard <= how.redone <= len(rows)


def test_resident_results_are_redone_where_they_lie(device):
    rows, hard = with_hard_rows(3000, 8)
    resident = clreduce.to_device(rows, device=device)
    result = clreduce.to_device(np.zeros(len(rows), "f4"), device=device)
    with clreduce.profile() as runs:
        clreduce.sum(resident, axis=1, out=result)
    assert (runs[0].redone, runs[0].bytes_copied) == (hard, 0)
    assert_same(np.asarray(result), oracle.reduce("sum", rows, 1))


@pytest.mark.parametrize("shares_memory", [True, False])
def test_many_results_are_redone_before_they_are_fetched(device, pretend, shares_memory):
    rows, hard = with_hard_rows(700, 8)
    resident = clreduce.to_device(np.tile(rows, (400, 1)), device=device)
    pretend(shares_memory=shares_memory)
    with clreduce.profile() as runs:
        result = clreduce.sum(resident, axis=1)
    assert_same(result, np.tile(oracle.reduce("sum", rows, 1), 400))
    assert runs[0].redone == 400 * hard
    assert shares_memory or runs[0].bytes_copied == result.nbytes


def test_an_interrupted_redo_leaves_no_marks(monkeypatch):
    """The redo is long enough for several calls of the callback on any machine."""
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "1")
    a = np.broadcast_to(rows_of("cancels_to_zero", "f4", 1, 4096), (2**16, 4096))
    out = np.ones((), "f4")

    def stop_once_all_is_read(done, total):
        if done >= total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), clreduce.progress(stop_once_all_is_read):
        clreduce.sum(a, initial=5, out=out)
    assert out == 0
