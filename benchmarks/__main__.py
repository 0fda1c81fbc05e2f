"""Measure clreduce beside its peers, judge the targets, and save the results as JSON."""

import argparse
import datetime
import os
import shlex
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

import clreduce

from . import records, tables
from .data import data_set
from .records import OURS, Outcome, Record, Results
from .settings import LEAST_DRAWN_ITEMS, Draws, Place, Settings
from .suite import Cell, Suite
from .suites import SUITES
from .timing import reporting


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {suite.name:16} {suite.title}" for suite in SUITES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=["*"], help="names or patterns such as 'gpu-*' (default: all)")
    add(
        "-k",
        action="append",
        default=[],
        metavar="PATTERN",
        help="only cells with this in their name; may be repeated",
    )
    add("--quick", action="store_true", help="no peers, no checks, and small cpu-chunks-* cells")
    add("--no-peers", action="store_true", help="no peers, but check our results")
    add("--kernels", action="store_true", help="also print our kernel, its time and its device")
    add(
        "--shrink",
        type=int,
        default=1,
        choices=[4**n for n in range(6)],
        help="divide sizes by this",
    )
    add("--gpu", type=int, metavar="INDEX", help="the device for gpu-* (default: the first GPU)")
    add("--cpu", type=int, metavar="INDEX", help="the device for cpu-* (default: the first CPU)")
    add("--seed", type=_natural, default=0, help="of the *-draws suites (default: %(default)s)")
    add("--draws", type=_natural, default=300, metavar="N", help="how many (default: %(default)s)")
    add(
        "--largest",
        type=float,
        default=1e8,
        metavar="ELEMENTS",
        help="of a draw (default: %(default).0e)",
    )
    add(
        "--draw",
        type=_natural,
        action="append",
        metavar="NUMBER",
        help="only this draw of the same --seed and --largest; may be repeated",
    )
    add(
        "--save",
        type=Path,
        default=Path("build/benchmarks.json"),
        metavar="FILE",
        help="default: %(default)s",
    )
    return parser


def _command(argv: list[str]) -> str:
    """The command line, less the place where it saves."""
    saving = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    saving.add_argument("--save")
    return shlex.join(["python", "-m", "benchmarks", *saving.parse_known_args(argv)[1]])


def _device(kind: str, index: int | None) -> clreduce.Device | None:
    if index is not None:
        return clreduce.devices()[index]
    return next((device for device in clreduce.devices() if device.kind == kind), None)


def _measure(cell: Cell) -> Record:
    failure: Outcome = {"ours": True}
    sides = {OURS: failure}
    with reporting(failure):
        sides = cell.measure()
    return {"name": cell.name, "nbytes": cell.nbytes, "items": cell.items, "sides": sides}


def _run(
    suite: Suite, settings: Settings, options: argparse.Namespace, saved: list[Results]
) -> None:
    """Append the suite's results to `saved`, which is written after every cell."""
    start, device = time.perf_counter(), settings.place.device
    results: Results = {
        "suite": suite.name,
        "command": _command(sys.argv[1:]),
        "date": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
        "device": device.name,
        "driver": f"{device.platform}, {device.driver}",
        "host": records.describe_host(),
        "versions": "",
        "cells": [],
    }
    saved.append(results)
    print(f"\n{suite.name}: {suite.title} ({device.name})", flush=True)
    for cell in suite.cells(settings):
        if settings.wants(cell.name):
            record = _measure(cell)
            print(*tables.cell_lines(suite, record, options.kernels), sep="\n", flush=True)
            results["cells"].append(record)
            results["versions"] = records.describe_versions()
            records.save(options.save, saved)
    data_set.cache_clear()
    print(f"{suite.name} took {time.perf_counter() - start:.0f} s", flush=True)


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    for pattern in options.suites:
        if not any(fnmatchcase(suite.name, pattern) for suite in SUITES):
            parser.error(f"no suite matches {pattern!r}; --help lists them")
    for index in (options.cpu, options.gpu):
        if index is not None and index not in range(len(clreduce.devices())):
            parser.error(f"there is no device {index}; python -m clreduce lists them")
    if not LEAST_DRAWN_ITEMS <= options.largest <= 1e12:
        parser.error(f"--largest must be from {LEAST_DRAWN_ITEMS} to 1e12")
    draws = Draws(options.seed, options.draw or range(options.draws), int(options.largest))
    for name in os.environ:
        if name.startswith("CLREDUCE_") or name in ("OPENBLAS_CORETYPE", "OMP_NUM_THREADS"):
            print(f"note: {name} is set, which changes what is measured")

    saved: list[Results] = []
    for suite in SUITES:
        if any(fnmatchcase(suite.name, pattern) for pattern in options.suites):
            kind = suite.name.partition("-")[0]
            if (device := _device(kind, getattr(options, kind))) is None:
                print(f"{suite.name}: skipped, since OpenCL has no {kind.upper()} here")
                continue
            peers, checks = not (options.quick or options.no_peers), not options.quick
            place = Place(device, suite.resident)
            _run(
                suite,
                Settings(place, tuple(options.k), options.shrink, peers, checks, draws),
                options,
                saved,
            )

    cells = [cell for results in saved for cell in results["cells"]]
    if not cells:
        sys.exit("no cell was measured")
    print()
    by_name = {suite.name: suite for suite in SUITES}
    for results in saved:
        if results["cells"]:
            print(*tables.verdict_lines(by_name[results["suite"]], results), sep="\n")
    return int(any(map(records.we_failed, cells)))


if __name__ == "__main__":
    sys.exit(main())
