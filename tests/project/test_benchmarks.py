"""The benchmarks' own logic: their reference, their data and their verdicts. Nothing is timed."""

import numpy as np
import oracle
import pytest

import clreduce
from benchmarks import publish, records, tables, timing
from benchmarks.cases import AXES, SQUARES, VIEWS, WHOLE, Case
from benchmarks.draws.call import Arrays
from benchmarks.draws.draw import draw
from benchmarks.draws.functions import FUNCTIONS
from benchmarks.draws.values import DTYPES, KINDS, WIDE, make
from benchmarks.reference import Reference
from benchmarks.suites import draws, matrix


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["normal", "offset", "wide"])
@pytest.mark.parametrize("function", ["sum", "mean", "var", "std", "max"])
def test_the_reference_agrees_with_the_oracle(function, kind, dtype):
    for layout in (WHOLE, *SQUARES, AXES[-1], *VIEWS):
        case = Case(function, dtype, 1000, layout, kind)
        right = oracle.reduce(function, *case.operands(), layout.axis)
        assert case.reference.error_ulps(right) == 0
        assert case.reference.error_ulps(np.nextafter(right, -np.inf, dtype=dtype)) > 0


def test_the_reference_adds_up_blocks_and_integers_beyond_float64():
    x = np.full(300_000, 2**62 + 1)
    x[-1] += 600_000
    assert Reference("var", [x], None).error_ulps(np.float64(4 * 299_999)) == 0
    y = np.r_[np.inf, np.ones(300_000), -np.inf]
    assert Reference("sum", [y], None).error_ulps(np.float64(np.nan)) == 0
    assert Reference("sum", [y], None).error_ulps(np.float64(np.inf)) > 0


@pytest.mark.parametrize("layout", [WHOLE, *AXES, *VIEWS], ids=lambda layout: layout.name)
def test_cancelling_data_cancels_in_every_output(layout):
    (x,) = Case("sum", "float32", 4096, layout, "cancelling").operands()
    assert np.all(x) and not np.any(oracle.reduce("sum", x, layout.axis))


def test_the_draws_reach_every_function_dtype_and_kind_of_data():
    calls = [draw(0, number, 10**8, resident=False)[1] for number in range(600)]
    assert {call.function for call in calls} == {function.name for function in FUNCTIONS}
    assert {call.dtype.name for call in calls} == set(DTYPES)
    assert {call.kind for call in calls} == set(KINDS) - {WIDE}
    assert {len(call.shape) for call in calls} == {1, 2, 3, 4}
    assert {len(str(call.items)) for call in calls} - {3} == {4, 5, 6, 7, 8}
    assert calls[7] == draw(0, 7, 10**8, resident=False)[1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_check_of_a_draw_passes_our_result_and_no_other():
    spoiled = 0
    for number in range(80):
        function, call = draw(0, number, 2000, resident=False)
        given = Arrays(call).arguments()
        assert given.operands[0].shape == call.shape
        check = function.reference(call, given).error_ulps
        result = function.ours(clreduce, call, given)()
        assert check(result, np.asanyarray) == 0, str(call)
        if type(result) in (np.float32, np.float64) and np.isfinite(result):
            assert check(np.nextafter(result, type(result)(np.inf)), np.asanyarray) > 0, str(call)
            spoiled += 1
    assert spoiled > 5


def test_long_data_does_not_repeat_along_an_axis():
    rows = make("normal", np.dtype("f4"), (3, 1_000_003), np.random.default_rng(0))
    assert np.mean(rows[1:] == rows[:-1]) < 1e-4


def test_a_first_call_says_which_path_it_took():
    outcome = {}
    with clreduce.profile() as runs:
        timing._warm_up(timing.Side(lambda: clreduce.sum([1.0, 2.0])), outcome, checks=False)
    assert tables.how_it_ran(outcome) == f"{runs[0].kernel}, {runs[0].path}, 0 redone"


def cell(ours, numpy, ceiling=0.1, ulps=0.0, items=1):
    sides = {
        "clreduce": {"ours": True, "seconds": ours, "ulps": ulps},
        "NumPy": {"ours": False, "seconds": numpy, "ulps": 7.0},
        "PyTorch": {"ours": False, "missing": "torch"},
        "read ceiling": {"ours": False, "seconds": ceiling},
    }
    return {"name": f"sum/{ours}/{numpy}", "nbytes": 0, "items": items, "sides": sides}


def test_no_slower_allows_more_only_at_the_read_ceiling():
    judge = matrix.CPU.targets[1].judge
    assert judge([cell(1.04, 1)]).status == "met"
    assert judge([cell(1.04, 1), cell(1.2, 1)]).status == "missed"
    assert judge([cell(1.2, 1, ceiling=0.85)]).status == "met"
    assert judge([cell(1.3, 1, ceiling=0.85)]).status == "missed"


def test_one_slow_peer_cell_cannot_carry_a_mean():
    verdict = matrix.CPU.targets[2].judge([cell(1, 1000), cell(8, 1)])
    assert (verdict.status, verdict.measured) == ("missed", "2 x")


def test_the_draws_are_judged_by_size_by_share_and_with_an_allowance():
    large, _, share, worst = (target.judge for target in draws.CPU.targets[:4])
    assert large([cell(0.3, 1, items=10**6), cell(9, 1, items=10**6 - 1)]).status == "met"
    assert large([cell(0.34, 1, items=10**6)]).status == "missed"
    wins = [cell(1, 2 + n) for n in range(9)]
    assert share([*wins, cell(2, 1)]).status == "met"
    assert share([*wins[1:], cell(2, 1)]).status == "missed"
    assert worst([cell(1e-6, 1e-6), cell(34e-6, 10e-6)]).status == "met"
    assert worst([cell(36e-6, 10e-6)]).status == "missed"


def test_a_wrong_or_absent_result_meets_nothing():
    for target in matrix.CPU.targets[:3]:
        assert target.judge([cell(0.1, 1)]).status == "met"
        assert target.judge([cell(0.1, 1, ulps=1.0)]).status == "failed"
        assert target.judge([]).status == "not measured"


def test_publishing_replaces_only_the_suites_of_the_run(tmp_path):
    def run(**cells):
        about = dict.fromkeys(("command", "date", "device", "driver", "host", "versions"), "")
        suites = [{**about, "suite": f"cpu-{name}", "cells": [c]} for name, c in cells.items()]
        records.save(tmp_path / "run.json", suites)
        return publish.merge([tmp_path / "run.json"], tmp_path / "results")

    run(matrix=cell(7, 1), sizes=cell(3, 1))
    with pytest.raises(ValueError, match="no suite cpu-other"):
        run(matrix=cell(9, 1), other=cell(1, 1))
    for folder in ("docs", "benchmarks"):
        (tmp_path / folder).mkdir()
    page = tmp_path / "docs/performance.md"
    page.write_text(f"before\n{publish._BEGIN}stale{publish._END}\nafter")
    publish.publish(run(sizes=cell(5, 1)), tmp_path)
    text = page.read_text()
    assert text.startswith("before") and text.endswith("after") and "stale" not in text
    assert "| 7 x |" in text and "| 5 x |" in text and "| 3 x |" not in text
    assert "| sum/5/1 | 5 s (0) |" in (tmp_path / "benchmarks/measurements.md").read_text()


def test_losses_name_kinds_of_call():
    miss = "#226 move_max float64 16x5x2 axis=(0,1) window=3, constant, swapped (2.80)"
    assert publish._kind_of_call(miss) == "move_max float64, constant, swapped (2.80)"
