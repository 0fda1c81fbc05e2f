"""Decide which clreduce the tests and their subprocesses import.

It is this tree's if the extension has been built in place for this interpreter, and otherwise the
installed one, which the unbuilt sources here must not shadow.
"""

import importlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent
BUILT_IN_PLACE = (ROOT / "clreduce" / f"_core{EXTENSION_SUFFIXES[0]}").exists()

# No test needs OpenBLAS's threads, which spin for a while in each of hundreds of subprocesses.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

others = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
sys.path[:] = [str(ROOT), *others] if BUILT_IN_PLACE else [*others, str(ROOT)]
importlib.import_module("clreduce")


@pytest.fixture(scope="session", autouse=True)
def _same_package_in_subprocesses(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # `python -c` and `python -m` look in the working directory first.
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        if BUILT_IN_PLACE:
            patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        yield
