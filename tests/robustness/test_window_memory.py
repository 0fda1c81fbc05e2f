"""Windows by group and by time take 256 MiB, and 16 bytes a row where labels are not sorted."""

from pathlib import Path

import numpy as np
from isolation import alone

import clreduce

BOUND_BYTES = 256 << 20
ROWS = 36_000_000  # One 64-bit number for each breaks that bound.


def status_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))


@alone
def test_no_bounds_or_sums_are_kept_for_every_row():
    x, out, on = np.ones(ROWS, "f4"), np.ones(ROWS, "f4"), np.arange(ROWS, dtype="i4")
    rising, mixed = on >> 10, on & 4095
    before = status_bytes("VmRSS")
    clreduce.move_cov(x, x, ROWS // 2, on=on, out=out)
    clreduce.move_max(out, 9, by=rising, on=on, out=out)
    assert status_bytes("VmHWM") - before < BOUND_BYTES
    clreduce.move_sum(x, 10_000, by=mixed, on=on, out=out)
    assert status_bytes("VmHWM") - before < BOUND_BYTES + 16 * ROWS
    assert out[-1] == 3
