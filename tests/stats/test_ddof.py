"""Any `ddof` gives the oracle's bits everywhere, and only an absurd one leaves the fast tier."""

import numpy as np
import oracle
import pytest
import scan_oracle
from engines import SCAN_ENGINES, THOROUGH_ENGINES
from grouped_oracle import by_groups, of_pairs
from oracle import assert_same

import clreduce
from clreduce._call.statistics import STATISTICS
from clreduce._chunks.state import without_data

# The divisor n * (n - ddof) is an integer, a short fraction, or no double at all. The last two are
# a hair from 0 and from 2.
USUAL = [1, 0.5, -2.25, 0.1, 1 / 3, -1e6 / 7, 1e-20, np.nextafter(2, 0)]
ABSURD = [-1e40, -1e300, 5e-324]


@pytest.fixture(params=["f4", "f8"])
def a(request):
    """Columns around zero, far from zero, and constant."""
    columns = np.random.default_rng(0).standard_normal((12, 40))
    columns[:, 20:] += 1e4
    columns[:, -2:] = np.float32(0.1)
    return columns.astype(request.param)


def check(engine, wanted, name, *arguments, **options):
    """Returns whether the fast tier made every result."""
    __tracebackhide__ = True
    with clreduce.profile() as runs:
        result = getattr(engine, name)(*arguments, **options)
    assert_same(result, wanted, f"{name} {options}")
    return runs[0].path in ("fast", "short cut") and runs[0].redone == 0


def has_fast_tier(engine):
    return getattr(engine.device, "fp64", True)


@pytest.mark.parametrize("engine", THOROUGH_ENGINES, ids=str)
def test_plain(engine, a):
    for ddof in USUAL:
        for name in ("var", "std"):
            is_fast = check(engine, oracle.reduce(name, a, 0, ddof=ddof), name, a, 0, ddof=ddof)
            assert is_fast == has_fast_tier(engine), (name, ddof)


def test_groups_and_pairs(engine, a):
    """Some engines finish these with big numbers, but none does so because of the ddof."""
    labels, other = np.arange(12) % 2, a[::-1, ::-1]

    def tiers(ddof):
        deviations = by_groups("std", a, labels, 0, ddof=ddof)
        covariances = of_pairs("covariance", a, other, 0, ddof=ddof)
        return (
            check(engine, deviations, "std", a, 0, by=labels, ddof=ddof),
            check(engine, covariances, "covariance", a, other, 0, ddof=ddof),
        )

    usual = tiers(0)
    assert {tiers(ddof) for ddof in USUAL} == {usual}
    if engine.groups and has_fast_tier(engine):
        assert usual == (True, True)


def test_cells_of_a_table(a):
    a, labels = a[:, :20].ravel(), np.arange(240) % 16

    def way(ddof):
        with clreduce.profile() as runs:
            result = clreduce.std(a, by=labels, ddof=ddof, device="host")
        assert_same(result, by_groups("std", a, labels, ddof=ddof))
        return runs[0].kernel, runs[0].path, runs[0].redone

    assert {way(ddof) for ddof in USUAL} == {way(0)}


@pytest.mark.parametrize("engine", SCAN_ENGINES, ids=str)
@pytest.mark.parametrize(("name", "window"), [("move_var", 3), ("move_std", 20)])
def test_windows(engine, a, name, window):
    lines = a[:, :20].reshape(2, -1).copy()
    lines[1, ::7] = np.nan
    for ddof in USUAL:
        wanted = scan_oracle.expected(name, lines, window, 1, ddof=ddof)
        is_fast = check(engine, wanted, name, lines, window, 1, ddof=ddof)
        assert is_fast == has_fast_tier(engine), ddof


@pytest.mark.parametrize("ddof", [1e-20, -1e-20, 5e-324])
def test_the_least_ddof_breaks_the_ties_of_pairs(a, ddof):
    """With a ddof of 0, the deviation of two elements is half their distance: often a tie."""
    line = a[:, :20].ravel()
    wanted = scan_oracle.expected("move_std", line, 2, ddof=ddof)
    assert_same(clreduce.move_std(line, 2, ddof=ddof, device="host"), wanted)
    assert wanted.tobytes() != clreduce.move_std(line, 2, device="host").tobytes()
    labels = np.arange(line.size) // 2
    assert_same(clreduce.std(line, by=labels, ddof=ddof, device="host"), wanted[1::2])


@pytest.mark.usefixtures("isa")
def test_stored_sums(a):
    running = clreduce.Accumulator(axis=0, stats=["std"])
    running.add(a)
    held = running._held
    request = held.form.request(running._settings, STATISTICS["std"], "x")
    for ddof in USUAL:
        assert_same(running.std(ddof), oracle.reduce("std", a, 0, ddof=ddof))
        arguments = without_data(request.with_options(ddof))
        assert held.states["x"].partial.finish((1, False), *arguments)[2] == 0


@pytest.mark.parametrize("ddof", ABSURD)
def test_an_absurd_ddof_is_still_exact(a, ddof):
    a = a * a.dtype.type(1e15)
    labels, wanted = np.arange(12) % 2, oracle.reduce("std", a, 0, ddof=ddof)
    running = clreduce.Accumulator(axis=0, stats=["std"])
    running.add(a)
    assert_same(running.std(ddof), wanted)
    assert_same(clreduce.std(a, 0, ddof=ddof), wanted)
    assert_same(clreduce.move_std(a, 12, axis=0, ddof=ddof)[-1], wanted)
    assert_same(clreduce.std(a, 0, by=labels, ddof=ddof), by_groups("std", a, labels, 0, ddof=ddof))
