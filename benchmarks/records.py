"""What is saved as JSON: for each suite that ran, the machine and every cell's measurements."""

import json
import os
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

OURS = "clreduce"
_LIBRARIES = (
    "clreduce",
    "numpy",
    "scipy",
    "torch",
    "cupy",
    "jax",
    "bottleneck",
    "numbagg",
    "pandas",
    "xarray",
    "flox",
    "dask",
    "pyarrow",
    "pyopencl",
    "pygram11",
)


class Outcome(TypedDict, total=False):
    """One side of one cell. With `error` or `missing` it has no figures."""

    seconds: float
    samples: int
    ulps: float
    extra_bytes: int
    driver_bytes: int
    started_driver: bool
    kernel: str
    kernel_seconds: float
    ran_on: str
    path: str
    redone: int
    ours: bool
    error: str
    missing: str  # the module that is not installed


class Record(TypedDict):
    name: str
    nbytes: int
    items: int
    sides: dict[str, Outcome]


class Results(TypedDict):
    suite: str
    command: str
    date: str
    device: str
    driver: str
    host: str
    versions: str
    cells: list[Record]


def fault(outcome: Outcome) -> str | None:
    """Why a side does not count: it raised, or it is ours and was not exact."""
    if outcome.get("ours") and outcome.get("ulps", 0):
        return f"wrong by {outcome['ulps']:.3g} ulps"
    return outcome.get("error")


def we_failed(cell: Record) -> bool:
    return any(side.get("ours") and fault(side) for side in cell["sides"].values())


def describe_host() -> str:
    processor = platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        lines = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = lines[0].split(": ", 1)[1] if lines else processor
    return f"{processor}, {os.cpu_count()} cores"


def describe_versions() -> str:
    """Of the libraries imported so far."""
    modules = [sys.modules[name] for name in _LIBRARIES if name in sys.modules]
    versions = [f"{module.__name__} {module.__version__}" for module in modules]
    return ", ".join([f"Python {platform.python_version()}", *versions])


def save(path: Path, suites: list[Results]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    one_cell_a_line = json.dumps(suites).replace('{"name": ', '\n{"name": ')
    partial.write_text(one_cell_a_line + "\n")
    partial.replace(path)


def load(paths: Iterable[Path]) -> dict[str, Results]:
    """The latest results of each suite."""
    suites: list[Results] = [suite for path in paths for suite in json.loads(path.read_text())]
    suites.sort(key=lambda suite: suite["date"])
    return {suite["suite"]: suite for suite in suites if suite["cells"]}
