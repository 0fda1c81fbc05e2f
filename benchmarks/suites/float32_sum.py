"""The main job, clreduce.sum(float32, vector=True), beside the tutorial that it grew from."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..baselines import CEILING, SCALAR_DESIGN, VECTOR_DESIGN, read_ceiling, tutorial
from ..cases import Case
from ..ours import ours
from ..peers import peers
from ..records import OURS
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import Target, speed_over, time_over
from ..timing import compare

_GPU_PEERS = ("PyTorch", "CuPy")
_DESIGNS = "tutorial"


def _designs(case: Case, settings: Settings) -> Cell:
    entries = {
        OURS: ours(case, settings.place, vector=True),
        "vector=False": ours(case, settings.place, vector=False),
        **tutorial(case, settings.place),
    }
    return Cell(_DESIGNS, case.nbytes, partial(compare, entries, settings))


def _gpu_cells(settings: Settings) -> Iterator[Cell]:
    place = settings.place
    largest = Case("sum", "float32", settings.scaled(1 << 28))
    for power in (13, 20, 24, 28):
        case = replace(largest, items=settings.scaled(1 << power))
        entries = {OURS: ours(case, place, vector=True), **peers(case, place, *_GPU_PEERS)}
        yield Cell(case.sized_name, case.nbytes, partial(compare, entries, settings))
    kinds = {OURS: "normal", "wide": "wide", "cancelling": "cancelling"}
    entries = {
        side: ours(replace(largest, kind=kind), place, vector=True) for side, kind in kinds.items()
    }
    yield Cell("hard data", largest.nbytes, partial(compare, entries, settings))
    yield _designs(largest, settings)


def _cpu_cells(settings: Settings) -> Iterator[Cell]:
    place = settings.place
    case = Case("sum", "float32", settings.scaled(1 << 26))
    entries = {
        OURS: ours(case, place, vector=True),
        **peers(case, place, "NumPy", "PyTorch"),
        **read_ceiling(case, place),
    }
    yield Cell(case.sized_name, case.nbytes, partial(compare, entries, settings))
    yield _designs(case, settings)


_TUTORIAL_TARGETS = [
    Target(
        "speed over the tutorial's scalar design",
        speed_over(SCALAR_DESIGN),
        at_least=3,
        cells=_DESIGNS,
    ),
    Target(
        "the tutorial's float4 design over its scalar one (it claims 4 x)",
        speed_over(SCALAR_DESIGN, side=VECTOR_DESIGN),
        cells=_DESIGNS,
    ),
]

GPU = Suite(
    "gpu-sum",
    "The float32 sum of data on the GPU",
    _gpu_cells,
    [
        Target(
            "time over the faster of PyTorch and CuPy, worst size",
            time_over(*_GPU_PEERS),
            at_most=1.0,
            cells="sum/*",
        ),
        *(
            Target(
                f"time on {kind} data over normal data",
                time_over(OURS, side=kind),
                at_most=1.15,
                cells="hard data",
            )
            for kind in ("wide", "cancelling")
        ),
        *_TUTORIAL_TARGETS,
    ],
    ratios={"ours / best": time_over(*_GPU_PEERS)},
    resident=True,
)

CPU = Suite(
    "cpu-sum",
    "The float32 sum of a host array on the CPU",
    _cpu_cells,
    [
        Target("speed over NumPy", speed_over("NumPy"), at_least=2, cells="sum/*"),
        Target("speed over the read ceiling", speed_over(CEILING), at_least=0.85, cells="sum/*"),
        *_TUTORIAL_TARGETS,
    ],
)
