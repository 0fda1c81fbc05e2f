"""Check that every header compiles alone, given only the defines that specialise a kernel."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parents[1]
HOST = ["-x", "c", "-std=gnu11", "-D_GNU_SOURCE", "-Icsrc", "-mavx2", "-mfma"]
HOST += [f"-I{sysconfig.get_path('include')}", f"-I{numpy.get_include()}"]
DEVICE = [
    "-x",
    "cl",
    "-cl-std=CL1.2",
    "-D__OPENCL_VERSION__=120",
    "-DGROUP=64",
    "-DFEATURES=0",
    "-DROWS=4",
]
DEVICE += ["-DLOAD_ITEMS=1", "-DWIDE_LOAD=ITEM", "-DELEMENT_BYTES=4", "-DIS_SIMPLE=0"]


def kernel(state, element="F32", lanes=1, traversal=None):
    flags = [f"-DSTATE=STATE_{state}", f"-DELEMENT=TYPE_{element}", f"-DLANES={lanes}"]
    return [*DEVICE, *flags, f"-DTRAVERSAL=TRAVERSAL_{traversal}"] if traversal else [*HOST, *flags]


# A header belongs to some states or traversals only, so one of these has to suit it.
SETTINGS = [
    kernel("SUM", lanes=4),
    kernel("SUM", traversal="GROUP_ROWS"),
    kernel("MOMENTS", "F64", 4),
    kernel("EXACT_SUM", traversal="GROUP_BINS"),
    kernel("SUM", traversal="GROUP_COLUMNS"),
    *(kernel(state, lanes=4) for state in ("DOT", "RANGE", "ARG")),
    kernel("TALLY", "U8", 4),
    kernel("WRAP_SUM", "I64", 4),
    kernel("EXACT_SUM"),
    [*kernel("SUM", lanes=4), "-DFIELDS=FIELDS_OF_VAR"],
    [*kernel("EXACT_SUM"), "-DFIELDS=FIELDS_OF_VAR"],
    [*kernel("SUM", traversal="GROUP_ROWS"), "-DSHARES_TABLE", "-DNEAR_WORDS=8", "-DVECTOR_LOADS"],
    [
        *kernel("SUM", traversal="GROUP_ROWS"),
        *["-DRESULT=ELEMENT", "-DWIDTH=4", "-DALIGNED", "-DIS_EXTREME"],
    ],
]


def complaint(header):
    """The shortest of the compiler's complaints, if it has one under every setting."""
    complaints = []
    for flags in SETTINGS:
        command = ["clang", "-fsyntax-only", "-Werror=implicit-function-declaration", "-I.", *flags]
        text = f'#include "{header.relative_to(ROOT)}"\n'
        run = subprocess.run([*command, "-"], input=text, cwd=ROOT, capture_output=True, text=True)
        if run.returncode == 0:
            return ""
        complaints.append(run.stderr)
    return f"{header.relative_to(ROOT)}:\n{min(complaints, key=len)[:600]}\n"


headers = sorted([*ROOT.glob("csrc/**/*.h"), *ROOT.glob("kernels/**/*.h")])
with ThreadPoolExecutor(os.cpu_count()) as pool:
    if complaints := "".join(pool.map(complaint, headers)):
        sys.exit(complaints)
print(len(headers), "headers compile alone")
