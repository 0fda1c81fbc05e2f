"""A default call on a host array, beside the same call on each engine by name."""

from collections.abc import Iterator
from functools import partial

import clreduce

from ..cases import SQUARES, WHOLE, Case
from ..ours import ours
from ..records import OURS, Outcome, Record
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import Target, time_over
from ..timing import compare

# Calls that wake threads vary by half, and the default call is mostly the same as another side.
_ROUNDS = 60

_PROBLEMS = [
    ("sum", "float32", WHOLE),
    ("var", "float64", WHOLE),
    ("max", "float32", WHOLE),
    ("sum", "float32", SQUARES[0]),
]


def _measure(case: Case, settings: Settings) -> dict[str, Outcome]:
    place = settings.place
    entries = {"host": ours(case, place, device="host")}
    for device in clreduce.devices():
        entries[f"device {device.index} ({device.kind})"] = ours(case, place, device=device)
    entries[OURS] = ours(case, place)  # last, so that every device has built its kernel
    return compare(entries, settings, _ROUNDS)


def _cells(settings: Settings) -> Iterator[Cell]:
    for function, dtype, layout in _PROBLEMS:
        for power in range(10, 27, 2):
            if 1 << power <= settings.scaled(1 << 26):
                case = Case(function, dtype, 1 << power, layout)
                yield Cell(case.sized_name, case.nbytes, partial(_measure, case, settings))


def _over_best(cell: Record) -> float:
    return time_over(*(side for side in cell["sides"] if side != OURS))(cell)


def _suite(name: str, machine: str) -> Suite:
    return Suite(
        name,
        f"The automatic choice of engine for a host array, on {machine}",
        _cells,
        [Target("time over the best explicit choice, worst cell", _over_best, at_most=1.2)],
        ratios={"ours / best": _over_best},
    )


CPU = _suite("cpu-choice", "the CPU machine")
GPU = _suite("gpu-choice", "the GPU's host")
