"""The C layers depend on each other one way: python -> core -> opencl -> base, core -> kernels."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

MAY_INCLUDE = {
    "csrc/python": {"csrc/core", "csrc/opencl", "csrc/base", "kernels", "CPython"},
    "csrc/core": {"csrc/opencl", "csrc/base", "kernels"},
    "csrc/opencl": {"csrc/base"},
    "csrc/base": set(),
    "kernels": set(),
}


def layer_of(header, source, root):
    """The layer that `header` belongs to, or None for the C library and generated files."""
    if header in ("Python.h", "structmember.h") or header.startswith("numpy/"):
        return "CPython"
    if header.startswith(("CL/", "OpenCL/")):
        return "OpenCL headers"  # which no layer may include: building needs only a compiler
    for folder in (source.parent, root / "csrc", root / "kernels"):
        path = (folder / header).resolve()
        if path.is_file():
            layers = (layer for layer in MAY_INCLUDE if path.is_relative_to(root / layer))
            return next(layers, "outside the layers")
    return None


def sources(layer, root):
    return sorted(path for path in (root / layer).rglob("*") if path.is_file())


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


def test_every_source_is_in_a_layer():
    assert {f"csrc/{path.name}" for path in (ROOT / "csrc").iterdir()} <= set(MAY_INCLUDE)


@pytest.mark.parametrize(
    "header", ['"core/plan.h"', '"../core/plan.h"', '"types.h"', "<Python.h>", "<CL/cl.h>"]
)
def test_a_wrong_include_is_caught(header, tmp_path):
    root = tmp_path.resolve()
    files = {
        "csrc/core/plan.h": "",
        "kernels/types.h": "",
        "csrc/opencl/device.c": f"#include <stdio.h>\n#include {header}\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text)
    assert wrong_includes("csrc/opencl", root) == [f"csrc/opencl/device.c includes {header[1:-1]}"]
