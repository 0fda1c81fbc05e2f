"""The C layers depend on each other one way, and only csrc/python knows a vendor."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

_BELOW_RUN = {"csrc/plan", "csrc/state", "csrc/device", "csrc/base", "kernels"}

# A folder inside another comes first.
MAY_INCLUDE = {
    "csrc/python": {
        "csrc/run",
        "csrc/device/opencl",
        "csrc/device/cuda",
        "CPython",
        *_BELOW_RUN,
    },
    "csrc/run": _BELOW_RUN,
    "csrc/plan": {"csrc/state", "csrc/device", "csrc/base", "kernels"},
    "csrc/state": {"csrc/base", "kernels"},
    "csrc/device/opencl": {"csrc/device", "csrc/base"},
    "csrc/device/cuda": {"csrc/device", "csrc/base"},
    "csrc/device": {"csrc/base"},
    "csrc/base": set(),
    "kernels": set(),
}


def layer_at(path, root):
    layers = (layer for layer in MAY_INCLUDE if path.is_relative_to(root / layer))
    return next(layers, "outside the layers")


def layer_of(header, source, root):
    """The layer that `header` belongs to, or None for the C library and generated files."""
    if header in ("Python.h", "structmember.h") or header.startswith("numpy/"):
        return "CPython"
    if header.startswith(("CL/", "OpenCL/")):
        return "OpenCL headers"  # which no layer may include: building needs only a compiler
    for folder in (source.parent, root / "csrc", root):
        path = (folder / header).resolve()
        if path.is_file():
            return layer_at(path, root)
    return None


def sources(layer, root):
    paths = (root / layer).rglob("*")
    return sorted(path for path in paths if path.is_file() and layer_at(path, root) == layer)


def wrong_includes(layer, root):
    return [
        f"{source.relative_to(root)} includes {header}"
        for source in sources(layer, root)
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.M)
        if layer_of(header, source, root) not in {None, layer, *MAY_INCLUDE[layer]}
    ]


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_includes_point_down(layer):
    assert sources(layer, ROOT)
    assert wrong_includes(layer, ROOT) == []


@pytest.mark.parametrize("layer", ["csrc/run", "csrc/plan", "csrc/device"])
def test_no_backend_is_named_outside_its_folder(layer):
    named = re.compile(r"\b(ocl_|cl_|CL_|cuda_|CU_)\w+|-cl-|opencl/|cuda/")
    assert [path.name for path in sources(layer, ROOT) if named.search(path.read_text())] == []


def test_every_source_is_in_a_layer():
    sources = [path.relative_to(ROOT) for path in (ROOT / "csrc").rglob("*.[ch]")]
    assert {"/".join(path.parts[:2]) for path in sources} <= set(MAY_INCLUDE)


@pytest.mark.parametrize(
    "header", ['"plan/plan.h"', '"../plan/plan.h"', '"kernels/types.h"', "<Python.h>", "<CL/cl.h>"]
)
def test_a_wrong_include_is_caught(header, tmp_path):
    root = tmp_path.resolve()
    files = {
        "csrc/plan/plan.h": "",
        "kernels/types.h": "",
        "csrc/device/device.c": f"#include <stdio.h>\n#include {header}\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text)
    assert wrong_includes("csrc/device", root) == [f"csrc/device/device.c includes {header[1:-1]}"]
