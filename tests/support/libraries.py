"""Fixtures that compile the C files of this folder into shared libraries."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CSRC = HERE.parents[1] / "csrc"
SHIM_PARTS = ["base/error.c", *(f"device/opencl/{name}.c" for name in ("cl", "loader", "text"))]


@pytest.fixture(scope="session")
def compile_library(tmp_path_factory):
    """Builds a shared library, in a folder of its own, from C files and compiler flags."""

    def build(name, *inputs):
        library = tmp_path_factory.mktemp("library") / name
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{CSRC}", "-pthread"]
        subprocess.run(["cc", *flags, *inputs, "-o", library, "-ldl", "-lm"], cwd=HERE, check=True)
        return library

    return build


@pytest.fixture(scope="session")
def shim_path(compile_library):
    parts = (CSRC / part for part in SHIM_PARTS)
    return compile_library("shim.so", "shim.c", *parts)


@pytest.fixture(scope="session")
def cuda_stand_in_path(compile_library):
    parts = (CSRC / part for part in SHIM_PARTS)
    return compile_library(
        "libcuda.so.1", "cuda_stand_in.c", *parts, "-Wl,-soname,libcuda.so.1,-Bsymbolic"
    )
