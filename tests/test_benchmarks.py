"""The benchmarks' own logic: their reference, their data and their verdicts. Nothing is timed."""

import numpy as np
import oracle
import pytest

from benchmarks.cases import AXES, SQUARES, VIEWS, WHOLE, Case
from benchmarks.suites import matrix


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["normal", "offset", "wide"])
@pytest.mark.parametrize("function", ["sum", "mean", "var", "std", "max"])
def test_the_reference_agrees_with_the_oracle(function, kind, dtype):
    for layout in (WHOLE, *SQUARES, AXES[-1], *VIEWS):
        case = Case(function, dtype, 1000, layout, kind)
        right = oracle.reduce(function, *case.operands(), layout.axis)
        assert case.reference.error_ulps(right) == 0
        assert case.reference.error_ulps(np.nextafter(right, -np.inf, dtype=dtype)) > 0


@pytest.mark.parametrize("layout", [WHOLE, *AXES, *VIEWS], ids=lambda layout: layout.name)
def test_cancelling_data_cancels_in_every_output(layout):
    (x,) = Case("sum", "float32", 4096, layout, "cancelling").operands()
    assert np.all(x) and not np.any(oracle.reduce("sum", x, layout.axis))


def cell(ours, numpy, ceiling=0.1, ulps=0.0):
    sides = {
        "clreduce": {"ours": True, "seconds": ours, "ulps": ulps},
        "NumPy": {"seconds": numpy, "ulps": 7.0},
        "PyTorch": {"missing": "torch"},
        "read ceiling": {"seconds": ceiling},
    }
    return {"name": f"sum/{ours}/{numpy}", "nbytes": 0, "sides": sides}


def test_no_slower_allows_more_only_at_the_read_ceiling():
    judge = matrix.CPU.targets[1].judge
    assert judge([cell(1.04, 1)]).status == "met"
    assert judge([cell(1.04, 1), cell(1.2, 1)]).status == "missed"
    assert judge([cell(1.2, 1, ceiling=0.85)]).status == "met"
    assert judge([cell(1.3, 1, ceiling=0.85)]).status == "missed"


def test_one_slow_peer_cell_cannot_carry_a_mean():
    verdict = matrix.CPU.targets[2].judge([cell(1, 1000), cell(8, 1)])
    assert (verdict.status, verdict.measured) == ("missed", "2 x")


def test_a_wrong_or_absent_result_meets_nothing():
    for target in matrix.CPU.targets[:3]:
        assert target.judge([cell(0.1, 1)]).status == "met"
        assert target.judge([cell(0.1, 1, ulps=1.0)]).status == "failed"
        assert target.judge([]).status == "not measured"
