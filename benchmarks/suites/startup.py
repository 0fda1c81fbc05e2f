"""What a fresh process pays for its first call."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import clreduce

from ..records import OURS, Outcome, Record
from ..settings import Settings
from ..suite import Cell, Suite
from ..targets import NO_SLOWER, Target, seconds, time_over
from ..timing import reporting

_IMPORT, _FIRST_SUM, _COLD = "import and a small sum", "one large sum", "first vector=True call"

# The process is timed from within, so that the noise of starting Python and NumPy stays out.
_PROGRAM = """
import json, sys, time
import numpy as np
x = np.random.default_rng(0).standard_normal({items}, np.float32)
{setup}
start = time.perf_counter()
{timed}
seconds = time.perf_counter() - start
maps = open("/proc/self/maps").read() if sys.platform == "linux" else ""
driver = "libOpenCL" in maps or "libpocl" in maps
from benchmarks.reference import Reference
ulps = Reference("sum", [x], None).error_ulps(total) if {checks} else None
print(json.dumps([seconds, driver, ulps]))
"""


def _run_once(program: str) -> tuple[float, bool, float | None]:
    with tempfile.TemporaryDirectory() as empty:
        environment = {**os.environ, "POCL_CACHE_DIR": empty}
        done = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
    if done.returncode:
        raise RuntimeError(done.stderr[-300:])
    taken, driver, ulps = json.loads(done.stdout)
    return taken, driver, ulps


def _measure(
    items: int, sides: dict[str, tuple[str, str]], rounds: int, settings: Settings
) -> dict[str, Outcome]:
    """`sides` has each side's code: what is not timed, and what is."""
    outcomes: dict[str, Outcome] = {
        name: {"ours": name == OURS} for name in sides if name == OURS or settings.peers
    }
    samples: dict[str, list[float]] = {name: [] for name in outcomes}
    for round_ in range(rounds):
        for name, outcome in outcomes.items():
            setup, timed = sides[name]
            checks = settings.checks and round_ == 0
            with reporting(outcome):
                program = _PROGRAM.format(items=items, setup=setup, timed=timed, checks=checks)
                taken, driver, ulps = _run_once(program)
                samples[name].append(taken)
                outcome["seconds"] = statistics.median(samples[name])
                outcome["samples"] = len(samples[name])
                outcome["started_driver"] = driver
                if ulps is not None:
                    outcome["ulps"] = ulps
    return outcomes


def _cells(settings: Settings) -> Iterator[Cell]:
    compileall.compile_dir(Path(clreduce.__file__).parent, quiet=2)  # as installing it would
    numpy = {"NumPy": ("", "total = np.sum(x)")}
    imported, default = "import clreduce", "total = clreduce.sum(x)"
    vector = "total = clreduce.sum(x, vector=True, device='cpu')"
    for name, items, sides, rounds in (
        (_IMPORT, 8192, {OURS: ("", f"{imported}; {default}"), **numpy}, 7),
        (_FIRST_SUM, settings.scaled(1 << 24), {OURS: (imported, default), **numpy}, 7),
        (_COLD, 8192, {OURS: (imported, vector)}, 3),
    ):
        yield Cell(name, 4 * items, partial(_measure, items, sides, rounds, settings))


def _added_ms(cell: Record) -> float:
    return (seconds(cell, OURS) - seconds(cell, "NumPy")) * 1e3


SUITE = Suite(
    "cpu-startup",
    "The first call of a fresh process",
    _cells,
    [
        Target(
            "time that import and a small sum add", _added_ms, at_most=20, cells=_IMPORT, unit="ms"
        ),
        Target(
            "drivers that they start",
            lambda cell: cell["sides"][OURS]["started_driver"],
            at_most=0,
            cells=_IMPORT,
            unit="",
        ),
        Target(
            "one default sum of 2^24 elements: time over NumPy",
            time_over("NumPy"),
            at_most=NO_SLOWER,
            cells=_FIRST_SUM,
        ),
        Target(
            "a first vector=True call with an empty kernel cache",
            lambda cell: seconds(cell, OURS),
            at_most=3,
            cells=_COLD,
            unit="s",
        ),
    ],
)
