"""A driver that miscompiles gives an error that names it, and never a number."""

import os

import numpy as np
import pytest
from isolation import alone
from shim import Shim

import clreduce

# Most of the faults below would leave the results on this array right: the trials must find them.
ONES = np.ones((100, 300), np.float32)


def assert_refused(call, device, kernel):
    for _ in range(2):
        with pytest.raises(clreduce.Error, match=f"wrong results.*Kernel {kernel}") as caught:
            call(device)
        assert f"{device.platform} {device.driver}" in str(caught.value)


def whole(device):
    return clreduce.sum(ONES, device=device)


def of_columns(device):
    return clreduce.sum(ONES, axis=0, device=device)


def skipping_nans(device):
    return clreduce.nansum(ONES, device=device)


def by_teams(device):
    os.environ["CLREDUCE_TRAVERSAL"] = "workgroup"
    return clreduce.sum(ONES, axis=1, device=device)


def merged(device):
    return clreduce.var(ONES.astype(np.complex64), axis=1, device=device)


def redone(device):
    terms = np.float32([2.0**100, 2.0**24, 1, 2.0**-100, 2.0**-40, -(2.0**100)])
    return clreduce.sum(np.tile(terms, (100, 1)), axis=1, device=device)


def copied(device):
    return clreduce.to_device(ONES, device).T.numpy()


def in_windows(device):
    return clreduce.move_sum(ONES, 3, device=device)


def by_groups(device):
    """Takes a table on every device. A GPU scatters a plain sum, and takes wide rows in strips."""
    return clreduce.nansum(ONES.ravel(), by=np.arange(ONES.size) % 3, device=device)


def scattered(device):
    os.environ["CLREDUCE_TRAVERSAL"] = "workgroup"
    segments = clreduce.Groups.from_offsets(np.arange(0, 101, 10))
    return clreduce.sum(clreduce.to_device(ONES, device), axis=0, by=segments)


def into_few_cells(device):
    resident, out = clreduce.to_device(ONES[0], device), clreduce.empty(3, np.float32, device)
    return clreduce.nansum(resident, by=np.arange(300) % 3, out=out)


def in_strips(device):
    os.environ["CLREDUCE_TRAVERSAL"] = "workgroup"
    return clreduce.covariance(ONES, ONES, axis=0, device=device)


def rescaled(device):
    return clreduce.move_mean(np.full(100, 1e308), 3, device=device)


def in_windows_by_group(device):
    return clreduce.move_mean(ONES, 3, by=np.arange(300) % 2, device=device)


def in_windows_of_pairs(device):
    return clreduce.move_corr(ONES, ONES, 3, device=device)


def in_redone_windows(device):
    return clreduce.move_cov(np.full(100, 1e300), np.ones(100), 3, device=device)


def in_medians_by_time(device):
    return clreduce.move_median(ONES, 3, on=np.arange(300), device=device)


def in_bins(device):
    return clreduce.histogram(clreduce.to_device(ONES, device), [0, 1, 2])


def median_of_rows(device):
    return clreduce.median(ONES, axis=1, device=device)


def median_of_all(device):
    return clreduce.median(ONES, device=device)


FAULTS = {
    "teams": (median_of_rows, "select", "shown[k ^ turn]", "shown[k]"),
    "search": (median_of_all, "select", "aim.rank -= sums[item + other];", ""),
    "bins": (in_bins, "grouped_bins", "key >= key_in_bins(", "key > key_in_bins("),
    "groups": (by_groups, "grouped", "if (!is_skipped && fields & FIELDS_OF_SUMS)", "if (0)"),
    "few cells": (into_few_cells, "grouped", "j.span + id, GROUP", "j.span + id + 1, GROUP"),
    "scatter": (scattered, "grouped", "is_standard && are_exact(&plain, terms)", "1"),
    "scan": (in_windows, "scan", "s->falling += later->falling;", ""),
    "pivots": (in_windows_by_group, "scan", "restart(&s, TRUTH(own_pivot != pivot));", ""),
    "centres": (in_windows_of_pairs, "scan", "if (ANY(moves != 0)) shift_sums(s, k, shift);", ""),
    "exact windows": (in_redone_windows, "scan", "terms, sign < 0);", "terms, false);"),
    "listed bounds": (
        in_medians_by_time,
        "scan",
        "j->first_listed, j->listed - 1)",
        "j->first_listed, 1)",
    ),
    "strip": (in_strips, "grouped", "count += kept(1, b.keeps[row]);", "count += 1;"),
    "rescaled pass": (
        rescaled,
        "scan",
        "marked |= IS_RESCALED",
        "if (IS_RESCALED) bits[k][0] ^= k == 5; marked |= IS_RESCALED",
    ),
    "short cut": (whole, "reduction", "!has_rounded(", "!!("),
    "mask": (skipping_nans, "reduction", "if (j->masked)", "if (0)"),
    "tail": (by_teams, "reduction", "at < head + tail", "at < head"),
    "team": (by_teams, "reduction", "member + kept < left", "member + kept + 1 < left"),
    "finishing": (of_columns, "reduction", "r->initial[0]", "0"),
    "records": (of_columns, "reduction", "column % columns", "column % 2"),
    "merge": (merged, "merge", "r.member * j->parts_after", "r.member * 2"),
    "redo": (redone, "redo", "0 : owner % j->inner", "0 : owner % 2"),
    "copy": (copied, "copy", "bytes - 1 - k", "k"),
}


@alone
def plant(shim_path, device, fault):
    call, kernel, old, new = FAULTS[fault]
    shim = Shim(shim_path)
    shim.alter(old, new)
    try:
        assert_refused(call, device, kernel)
    finally:
        assert shim.alterations, "the kernels no longer have this text"
    assert shim.loans == 0
    assert clreduce.sum(ONES) == ONES.size


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_planted_in_the_source(shim_path, device, fault):
    if fault in ("short cut", "records") and device.platform != "Portable Computing Language":
        pytest.skip("concerns the CPU-shaped kernels, as PoCL builds them")
    plant(shim_path=shim_path, device=device, fault=fault)


@alone
def refuse_sums(device):
    assert_refused(whole, device, "reduction")
    assert_refused(lambda device: clreduce.sum(ONES, vector=False, device=device), device, "red")


def test_unsafe_optimisations(device, monkeypatch):
    if device.platform != "Portable Computing Language":
        pytest.skip("concerns only PoCL")
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-unsafe-math-optimizations")
    refuse_sums(device=device)


@alone
def refuse_without_the_quirk(shim_path, device):
    Shim(shim_path).alter("always_inline", "__always_inline__")
    refuse_sums.__wrapped__(device)


def test_rusticl_as_it_is(shim_path, device):
    if (device.platform, device.driver[:3]) != ("rusticl", "25."):
        pytest.skip("concerns only Rusticl 25, as in `.ci/run rusticl`")
    refuse_without_the_quirk(shim_path=shim_path, device=device)


@alone
def test_a_small_turned_array_is_reduced_straight_into_out(shim_path, device):
    shim, a = Shim(shim_path), np.arange(210, dtype="f4").reshape(7, 5, 6)
    turned, out = clreduce.to_device(a, device).T, clreduce.empty((6, 7), "f4", device)
    for _ in range(2):  # The first call also has the trials.
        before = shim.calls("clEnqueueNDRangeKernel")
        clreduce.sum(turned, 1, out=out)
        launches = shim.calls("clEnqueueNDRangeKernel") - before
    assert np.array_equal(out.numpy(), a.T.sum(1))
    assert launches == 1


@alone
def test_a_trial_runs_once_builds_nothing_and_does_not_show(shim_path, device):
    shim, launches = Shim(shim_path), []
    clreduce.to_device(ONES, device).close()
    with clreduce.profile() as runs:
        for _ in range(3):
            before = shim.calls("clEnqueueNDRangeKernel")
            assert whole(device) == ONES.size
            launches.append(shim.calls("clEnqueueNDRangeKernel") - before)
    assert launches[0] > 10
    assert launches[1:] == [1, 1]
    assert shim.calls("clGetEventProfilingInfo") == 2 * len(runs) == 6  # A start and an end each.
    assert runs[0].bytes_copied == runs[1].bytes_copied
    assert shim.calls("clBuildProgram") == 1 + ("NVIDIA" in device.platform)  # For its mailbox.


def test_a_device_that_flushes_subnormals_is_healthy(device, pretend):
    tiny = np.full(5000, 2.0**-149, np.float32)
    pretend(flush_subnormals=True)
    assert clreduce.sum(tiny, device=device) == 5000 * 2.0**-149
