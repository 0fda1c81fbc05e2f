"""Default calls from one element up, where the cost of the call itself matters."""

from collections.abc import Iterator
from functools import partial

from ..cases import Case
from ..ours import ours
from ..peers import peers
from ..records import OURS
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import NO_SLOWER, Target, time_over
from ..timing import compare


def _cells(settings: Settings) -> Iterator[Cell]:
    for dtype in ("float32", "float64"):
        for function in ("sum", "mean", "var", "max"):
            top = 26 if (function, dtype) == ("sum", "float32") else 20
            for items in (1 << power for power in range(0, top + 1, 2)):
                if items <= settings.scaled(1 << top):
                    case = Case(function, dtype, items)
                    entries = {
                        OURS: ours(case, settings.place),
                        **peers(case, settings.place, "NumPy"),
                    }
                    yield Cell(case.sized_name, case.nbytes, partial(compare, entries, settings))


SUITE = Suite(
    "cpu-sizes",
    "Default calls on every power of 4",
    _cells,
    [
        Target(
            "float32 sum, 1 to 2^26 elements: time over NumPy, worst size",
            time_over("NumPy"),
            at_most=NO_SLOWER,
            cells="sum/float32/*",
        ),
        Target(
            "sum, mean, var and max from 1 element up: time over NumPy, worst cell",
            time_over("NumPy"),
            at_most=NO_SLOWER,
        ),
    ],
    ratios={"ours / NumPy": time_over("NumPy")},
)
