"""Every family of kernels under NVIDIA's compute-sanitizer. Run as a script, this is the work."""

import os
import shutil
import subprocess
import sys

import cuda_arrays
import numpy as np
import pytest

import clreduce
from clreduce import _core

TRAVERSALS = {f"group_{name}" for name in ("rows", "columns", "short", "bins")}
PAIRED = ("vecdot", "move_cov", "move_corr")


def check(name, a, **arguments):
    """The arrays end where their memory does, so no access past the end goes unseen."""
    function, operands = getattr(clreduce, name), 1 + (name in PAIRED)
    result = function(*(cuda_arrays.asarray(a) for _ in range(operands)), **arguments)
    np.testing.assert_array_equal(result.numpy(), function(*[a] * operands, **arguments))


def exercise():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((3, 20_001), np.float32)
    wide = np.ldexp(rows[0, :19_500], rng.integers(-100, 100, 19_500)).reshape(300, 65)
    check("sum", rows, axis=1)
    check("sum", rows, axis=0)
    check("var", rows.reshape(59, -1).astype("f8"), axis=0)
    check("argmax", rows[:, 1:], axis=1, vector=False)
    check("vecdot", rows.astype("c8"))
    check("vecdot", rows.astype("c8"), vector=False)  # Its operands are gathered.
    check("sum", np.hstack([wide, -wide, rows[1, :300, None] / 2**100]), axis=1)  # It is redone.
    labels = rng.integers(-1, 5000, rows.shape)
    check("sum", rows, by=labels)
    check("argmax", rows, by=clreduce.Groups.from_offsets([1, 70, 70, 50_000]))
    check("mean", rows, weights=rows[0], axis=1)
    check("cumsum", rows, axis=1)
    check("move_std", rows[:, 1:], window=600)
    check("move_mean", rows.reshape(59, -1), window=3, axis=0)
    check("move_max", wide, window=7, axis=0)
    check("sum", wide, by=labels[0, :300] % 20, axis=0)
    for axis in (0, 1):
        check("quantile", rows, q=[0.5, 0.3], axis=axis)
        check("median", wide, axis=axis, where=wide > -1)
    check("nanmedian", rows, by=labels)
    check("move_median", rows, window=600)
    by, on = labels[0] % 7 - 1, np.cumsum(labels[1] % 3)
    check("cumsum", rows, axis=1, by=by)
    check("cumsum", labels, axis=1, by=np.sort(by))
    for name in ("move_std", "move_min", "move_median", "move_corr"):
        check(name, rows, window=5000, by=by, on=on, center=True)
    check("move_kurtosis", rows.reshape(59, -1), window=9, axis=0, closed="both")
    check("move_var", rows, window=40, weights=abs(rows), on=on)
    huge = wide.astype("f8") * 2.0**250  # which the exact tier takes
    for name in ("move_mean", "move_cov", "move_skew"):
        check(name, huge, window=7, by=by[:65], min_count=1)
    _core.pretend({"fp64": False})
    check("sum", rows, axis=1)
    check("move_std", wide, window=7, on=on[:65])


@pytest.mark.skipif(
    not (cuda_arrays.has_gpu() and shutil.which("compute-sanitizer")),
    reason="needs an NVIDIA GPU and compute-sanitizer",
)
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_every_family_is_clean(tool):
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [*command, sys.executable, __file__], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0 and "SUMMARY: 0 " in done.stdout, done.stdout + done.stderr


if __name__ == "__main__":
    with clreduce.profile() as runs:
        exercise()
    assert {run.kernel.split("_", 2)[-1] for run in runs} >= TRAVERSALS
    assert any(run.redone for run in runs if run.device)
