"""The whole-array float32 sum, beside its peers and the classic OpenCL tutorial's kernels."""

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
from ..targets import Target, time_over
from ..timing import compare

_GPU_PEERS = ("PyTorch", "CuPy")
_DESIGNS, _ENGINES, _VECTOR = "tutorial", "engines", "vector=True"


def _designs(case: Case, settings: Settings) -> Cell:
    place = settings.place
    entries = {
        **({} if place.resident else {OURS: ours(case, place)}),
        _VECTOR: ours(case, place, vector=True, device=place.device),
        "vector=False": ours(case, place, vector=False, device=place.device),
        **tutorial(case, place),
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
        OURS: ours(case, place),
        _VECTOR: ours(case, place, vector=True, device=place.device),
        **peers(case, place, "NumPy", "PyTorch"),
        **read_ceiling(case, place),
    }
    yield Cell(case.sized_name, case.nbytes, partial(compare, entries, settings))
    for power in (24, 25, 26, 27, 28):
        sized = replace(case, items=settings.scaled(1 << power))
        entries = {
            OURS: ours(sized, place),
            _VECTOR: ours(sized, place, vector=True, device=place.device),
        }
        yield Cell(f"{_ENGINES}/2^{power}", sized.nbytes, partial(compare, entries, settings))
    yield _designs(case, settings)


_CALLS = {OURS: "a default call", _VECTOR: "a vector=True call"}
_TUTORIAL_CLAIM = Target(
    "time of the tutorial's float4 design over its scalar one (it claims 0.25 x)",
    time_over(SCALAR_DESIGN, side=VECTOR_DESIGN),
    cells=_DESIGNS,
)


def _over_tutorial(side: str) -> Target:
    text = f"time of {_CALLS[side]} over the tutorial's scalar design"
    return Target(text, time_over(SCALAR_DESIGN, side=side), at_most=1 / 3, cells=_DESIGNS)


def _cpu_targets(side: str) -> Iterator[Target]:
    for peer, name, bound in (("NumPy", "NumPy", 0.5), (CEILING, "the read ceiling", 1 / 0.85)):
        text = f"time of {_CALLS[side]} over {name}"
        yield Target(text, time_over(peer, side=side), at_most=bound, cells="sum/*")
    yield _over_tutorial(side)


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
            headline=True,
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
        _over_tutorial(_VECTOR),
        _TUTORIAL_CLAIM,
    ],
    ratios={"ours / best": time_over(*_GPU_PEERS)},
    resident=True,
)

CPU = Suite(
    "cpu-sum",
    "The float32 sum of a host array on the CPU",
    _cpu_cells,
    [
        *_cpu_targets(OURS),
        *_cpu_targets(_VECTOR),
        Target(
            "time of a vector=True call over the host engine from 2^24 elements, worst size",
            time_over(OURS, side=_VECTOR),
            at_most=1.15,
            cells=f"{_ENGINES}/*",
        ),
        _TUTORIAL_CLAIM,
    ],
)
