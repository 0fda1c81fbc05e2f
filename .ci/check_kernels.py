"""Run every family of kernels under Oclgrind, which sees races and accesses out of bounds.

Oclgrind exits with 0 whatever it finds, so its reports are read. To show that it can see a race
here, a second run has the kernels' barriers taken out.
"""

import itertools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import clreduce
from clreduce import _core

OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
PROGRAMS = Path(__file__).resolve().parents[1] / "csrc/plan/programs.c"
# How the names of the traversals start, for each value of CLREDUCE_TRAVERSAL.
SHAPES = {"": "slice", "workgroup": "group"}

# With fp64 and without, these reach every state.
FAST_CALLS = [("sum", "f4"), ("nanmean", "f8"), ("vecdot", "f4"), ("describe", "f4")]
FAST_CALLS += [("sum", "u1"), ("vecdot", "i8"), ("max", "i4"), ("argmax", "f4"), ("any", "u1")]
EXACT_CALLS = [("sum", "f4"), ("vecdot", "f4"), ("var", "f4")]


def check(name, a, axis, vector, **arguments):
    """Device arrays end where their memory does, so no access past the end goes unseen."""
    function = getattr(clreduce, name)
    operands = 2 if name in ("vecdot", "move_cov") else 1
    expected = function(*[a] * operands, axis=axis, device="host", **arguments)
    resident = [clreduce.to_device(a) for _ in range(operands)]
    np.testing.assert_equal(function(*resident, axis=axis, vector=vector, **arguments), expected)


def exercise(vector):
    rng = np.random.default_rng(0)
    # Several teams to a group, several groups to an output, and a ragged end.
    shapes = [((3, 1301), 1), ((67, 69), 0)]
    for fp64, calls in [(True, FAST_CALLS), (False, EXACT_CALLS)]:
        _core.pretend({"fp64": fp64, "max_group_items": 32})
        for (name, dtype), (shape, axis) in itertools.product(calls, shapes):
            check(name, rng.uniform(0, 99, shape).astype(dtype), axis, vector)

    _core.pretend({"max_group_items": 32})
    check("sum", rng.standard_normal((4099, 3), np.float32), 1, vector)  # Many short rows.
    check("sum", rng.standard_normal((23, 3, 14), np.float32), (0, 2), vector)  # Many short runs.
    check("var", rng.standard_normal((3, 134), np.float32).view("c8"), 0, vector)

    for name in ("vecdot", "nanmean"):
        check(name, rng.standard_normal((67, 6), np.float32).view("c8"), 0, vector)

    # Sums that cancel over the whole range are redone, and float64 ones take a scale.
    spread = np.ldexp(rng.standard_normal((150, 3)), rng.integers(-1000, 1000, (150, 3)))
    check("sum", np.hstack([spread, -spread]), 1, vector)
    check("std", spread, 1, vector)

    a = rng.standard_normal((67, 69), np.float32)
    _core.pretend({"tile_items": 1024})
    check("sum", a, 0, vector, where=a > 0)
    for name in ("sum", "nansum"):  # Every device gathers the second first.
        check(name, a[:20].astype("c8"), 0, vector, where=a[:20] > 0)
    for shares_memory in (False, True):
        _core.pretend({"tile_items": 1024, "shares_memory": shares_memory})
        assert clreduce.sum(a, vector=vector) == clreduce.sum(a, device="host")


def exercise_scans():
    """Every state, with and without a pyramid, at every alignment, masked, and carried on."""
    rng = np.random.default_rng(0)
    series, table = rng.standard_normal(301), rng.standard_normal((70, 3), np.float32)
    spikes = np.array([1e300, 1e200, 1e100])  # for the rescaled pass, and then for the exact tier
    series[100:106] = [*spikes, *-spikes]
    for vector in (True, False):
        check("cumsum", series, 0, vector)
        check("cumsum", (table * 99).astype("i4"), None, vector)
        for name, window in [("move_mean", 3), ("move_std", 41), ("move_max", 66)]:
            check(name, series[: 90 + window], 0, vector, window=window, center=True)
            check(name, table.ravel()[:101], 0, vector, window=window - 1)
        check("move_sum", table, 0, vector, window=5)
        check("move_sum", series[90:130], 0, vector, window=9)
    long_lines = rng.standard_normal((2, 1701), np.float32)  # A GPU takes them as series.
    long_lines[0, 5] = 1e-20
    _core.pretend({"max_group_items": 8})
    check("cumsum", long_lines, 1, True)
    masked = np.ma.masked_less(table, 0)
    _core.pretend({"piece_items": 32})
    np.testing.assert_equal(clreduce.cumsum(masked, 0, vector=True), clreduce.cumsum(masked, 0))


def exercise_listed_windows():
    """The general loops: with a pyramid, in several tiles, and with rows in no group."""
    rng = np.random.default_rng(0)
    series, by, on = rng.standard_normal(150), rng.integers(-1, 3, 150), np.arange(150) ** 2 // 99
    halves = series.astype("f2")
    series[50] = 1e300  # for the exact tier
    _core.pretend({"tile_items": 64})
    check("move_cov", series, 0, True, window=70, on=on, center=True)
    check("move_mean", series, 0, True, window=3, by=by, weights=series[::-1])
    check("cumsum", by, 0, True, by=by)
    for name in ("move_min", "move_median"):
        check(name, halves, 0, True, window=9, by=by, on=on, closed="left")


def exercise_moving_quantiles():
    """With several blocks of words for each work-item, and in several tiles."""
    halves = np.random.default_rng(0).standard_normal((2, 90)).astype("f2")
    for most_keys in (-1, 64):
        _core.pretend({"max_group_items": 2, "tile_items": most_keys})
        check("move_quantile", halves, 1, True, window=6, q=0.3, min_count=1, center=True)


def exercise_selection():
    """Alone, in teams that leave work-items over, and by counts in local and in global memory."""
    a = np.random.default_rng(0).standard_normal((70, 5), np.float32)
    _core.pretend({"max_group_items": 8})
    for axis in (0, 1, None):
        check("quantile", a.astype("f2"), axis, True, q=[0.5, 0.3])
    _core.pretend({"max_group_items": 8, "local_bytes": 1024, "tile_items": 200})
    check("median", a.astype("f2"), 0, True, by=np.arange(70) % 3, where=a > -1)
    check("median", a.astype("u1"), None, True, by=clreduce.Groups.from_offsets([1, 90, 340]))


def exercise_groups(vector):
    rng = np.random.default_rng(0)
    a, labels = rng.standard_normal((1301, 2)), rng.integers(-1, 70, 1301, np.int32)
    a[5] = np.nan
    dense, offsets = a[:, 0].astype("f4"), clreduce.Groups.from_offsets([3, 3, 700, 1299])
    for fp64 in (True, False):  # and so with 64-bit atomics and without
        _core.pretend({"fp64": fp64, "max_group_items": 32, "local_bytes": 2048})
        check("sum", dense, 0, vector, by=labels)
        check("nanmean", dense, 0, vector, weights=dense)
    check("describe", a[:300], 0, vector, by=labels[:300])
    check("argmax", a, 0, vector, by=offsets)
    _core.pretend({"max_group_items": 32})
    check(
        "nanmean", a.T[:, :300].repeat(5, 0), 1, vector, weights=a[:300, 1], where=a[:300, 0] > -1
    )
    check("nansum", dense[:91, None].repeat(33, 1), 0, vector, by=labels[:91] % 10 - 1)
    stamps = 17 * 10**17 + rng.integers(0, 10**17, (7, 9))
    check("kurtosis", stamps, 0, vector)
    check("kurtosis", a[6:90, 0], 0, vector)


def exercise_histograms(vector):
    """Values in place and gathered, in several tiles, and as many bins as no power of two."""
    a = np.random.default_rng(0).standard_normal(203, np.float32)
    _core.pretend({"tile_items": 64, "max_group_items": 32, "local_bytes": 2048})
    for values, weights in [(a, None), (a.astype("f2"), a)]:
        arguments = {"bins": 11, "range": (-1, 2), "weights": weights}
        found = clreduce.histogram(clreduce.to_device(values), vector=vector, **arguments)
        np.testing.assert_equal(found, clreduce.histogram(values, device="host", **arguments))


def exercise_scatters(vector):
    """By few cells, by surveyed ones, by a list and by offsets. One group is large."""
    rng = np.random.default_rng(0)
    rows = np.ldexp(rng.standard_normal((150, 8), np.float32), rng.integers(-60, 60, (150, 8)))
    labels, offsets = (
        rng.integers(-1, 40, 150).clip(max=9),
        clreduce.Groups.from_offsets([2, 9, 149]),
    )
    for few, columns, by in [(-1, 3, labels), (2, 3, labels), (2, 8, labels), (2, 8, offsets)]:
        _core.pretend({"tile_items": few, "max_group_items": 32})
        check("mean", rows[:, :columns].copy(), 0, vector, by=by)


def simulate(job, traversal, options=""):
    """Run this file under Oclgrind. Return its reports, and the names of the kernels that ran."""
    environment = {"CLREDUCE_TRAVERSAL": traversal}
    # Its optimiser and its inliner make instructions that its interpreter lacks.
    environment |= {"OCLGRIND_BUILD_OPTIONS": f"-cl-opt-disable -Dalways_inline=unused {options}"}
    environment |= {"OCL_ICD_VENDORS": OCLGRIND, "OCLGRIND_MAX_ERRORS": "5"}
    environment |= {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_CHECK_API": "1"}
    environment |= {"OCLGRIND_INST_COUNTS": "1"}
    command = [sys.executable, __file__, job]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    reports = re.sub(r"\d+ warnings? generated.\n", "", run.stderr)  # It ignores -w.
    reports += f"exit code {run.returncode}" if run.returncode else ""
    return reports, set(re.findall(r"executed for kernel '(\w+)'", run.stdout))


def check_family(shape, loads):
    reports, kernels = simulate(loads, shape)
    traversals = re.findall(rf'"({SHAPES[shape]}_\w+)"', PROGRAMS.read_text())
    missing = {
        "merge",
        "redo",
        "copy",
        *(f"grouped_{name}" for name in ("survey", "upkeep", "bins", "finish")),
        f"grouped_{loads}_{shape or 'slice'}",
        *(f"grouped_{loads}_{shape}_{way}" for way in ("strip", "rows", "cells") if shape),
        *(f"reduction_{loads}_{name}" for name in traversals),
    } - kernels
    if reports or missing or not traversals:
        sys.exit(f"{reports}\nkernels that did not run: {sorted(missing)}")
    print("clean:", *sorted(kernels), flush=True)


def check_scans(shape):
    reports, kernels = simulate("scans", shape)
    if reports or not kernels >= {"scan", "scan_series" if shape else "scan_quantiles"}:
        sys.exit(f"{reports}\nkernels that ran: {sorted(kernels)}")
    print("clean: scan", shape, flush=True)


def check_selection():
    reports, kernels = simulate("selection", "")
    if reports or not kernels >= {
        f"select_{name}" for name in ("teams", "counts", "narrow", "finish")
    }:
        sys.exit(f"{reports}\nkernels that ran: {sorted(kernels)}")
    print("clean: select", flush=True)


def main():
    reports, _ = simulate("once", "workgroup", "-Dbarrier=mem_fence")
    if "data race" not in reports:
        sys.exit(f"{reports}\nOclgrind missed the planted race")
    print("caught: the planted race", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(check_family, s, k) for s in SHAPES for k in ("vector", "scalar")]
        jobs.append(pool.submit(check_selection))
        for job in [*jobs, *(pool.submit(check_scans, s) for s in SHAPES)]:
            job.result()


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    elif [device.platform for device in clreduce.devices()] != ["Oclgrind"]:
        sys.exit("Oclgrind is not the only platform")
    elif sys.argv[1] == "once":
        clreduce.sum(np.ones(4096), vector=True)
    elif sys.argv[1] == "selection":
        exercise_selection()
    elif sys.argv[1] == "scans":
        exercise_scans()
        if not os.environ["CLREDUCE_TRAVERSAL"]:  # which changes nothing for these
            exercise_moving_quantiles()
            exercise_listed_windows()
    else:
        exercise(sys.argv[1] == "vector")
        exercise_groups(sys.argv[1] == "vector")
        exercise_histograms(sys.argv[1] == "vector")
        exercise_scatters(sys.argv[1] == "vector")
