"""Compile every family of kernels with NVRTC, as csrc/device/cuda does. It needs no GPU."""

import ctypes
import os
import re
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cuda.pathfinder import load_nvidia_dynamic_lib

PROGRAMS = runpy.run_path("scripts/kernel_text.py")["programs"]()
PRELUDE = "".join(PROGRAMS.pop("cuda_prelude"))
OPTIONS = re.search(r'FIXED_OPTIONS "(.+)"', Path("csrc/device/cuda/program.c").read_text())[1]
NVRTC = ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)


def state(name, element):
    return f"STATE=STATE_{name} ELEMENT=TYPE_{element}"


def traversal(name, of, width, features=0, program="reduction_vector"):
    defines = f"TRAVERSAL=TRAVERSAL_{name.upper()} TRAVERSAL_NAME={name} ROWS=3"
    return program, f"{of} {defines} WIDTH={width} FEATURES={features}"


def general_scan(name, fields):
    return "scan", f"STATE=STATE_{name} FIELDS=FIELDS_OF_{fields}"


def grouped_add(element, fields=None, unlabelled=0):
    fixed = "NAME=add VECTOR_LOADS=1 SHARES_TABLE=1 NEAR_WORDS=1000 NARROW_ATOMICS=0"
    defines = f"FIELDS={fields or -1} FIXED_FIELDS={int(bool(fields))} UNLABELLED={unlabelled}"
    return "grouped_add", f"{fixed} ELEMENT={element} {defines}"


def scatter(stage, element="BF16", width=8, is_extreme=0):
    types = f"ELEMENT=TYPE_{element} RESULT=TYPE_{element} IS_EXTREME={is_extreme}"
    return "grouped_scatter", f"NAME=scatter STAGE={stage} {types} WIDTH={width} ALIGNED=1"


def select(stage, element_bytes=4, is_simple=1):
    loads = f"ELEMENT_BYTES={element_bytes} IS_SIMPLE={is_simple}"
    return "select", f"NAME=select STAGE={stage} {loads} LOCAL_WORDS=1000 CLR_BIG_DIGITS=26"


# Every traversal, state and width of element, each at least once.
FAMILIES = [
    traversal("group_rows", state("SUM", "F16"), 8),
    traversal("group_rows", state("MOMENTS", "F32"), 4, "FEATURE_FILTERS"),
    traversal("group_rows", state("SUM", "F32") + " STORED=TYPE_BF16", 8),
    traversal("group_rows", state("RANGE", "I8"), 16),
    traversal("group_rows", state("EXACT_DOT", "I64"), 1),
    traversal("group_rows", state("WRAP_DOT", "I64"), 1, program="reduction_scalar"),
    traversal("group_columns", state("DOT", "F64"), 1),
    traversal("group_columns", state("DOT", "F32"), 2, "FEATURE_PAIRS"),
    traversal("group_columns", state("ARG", "F32"), 2),
    traversal("group_columns", state("WRAP_SUM", "I64") + " STORED=TYPE_I8", 4),
    traversal("group_short", state("SUM", "F32"), 1),
    traversal("group_short", state("TALLY", "U8"), 1),
    traversal("group_bins", state("EXACT_SUM", "F32"), 4),
    ("merge", state("MOMENTS", "F32")),
    ("redo", state("EXACT_MOMENTS", "F32") + " FEATURES=FEATURE_FILTERS"),
    ("copy", ""),
    *(("scan", f"STATE=STATE_{name}") for name in ("MOMENTS", "WRAP_SUM", "RANGE")),
    general_scan("SUM", "CORRELATION"),
    general_scan("SUM", "WEIGHTED_MEAN"),
    general_scan("EXACT_SUM", "VAR"),
    general_scan("RANGE", "KEYS"),
    general_scan("WRAP_SUM", "MEAN"),
    ("scan", "STATE=STATE_MOMENTS PROGRAM=SCAN_RESCALED HAS_WINDOW=1"),
    (
        "scan",
        state("SUM", "F32") + " STATISTIC=FORMULA_SUM PROGRAM=SCAN_COMMON HAS_WINDOW=0 GROUP=32",
    ),
    (
        "scan",
        state("MOMENTS", "F64")
        + " STATISTIC=FORMULA_STD PROGRAM=SCAN_COMMON HAS_WINDOW=1 GROUP=32",
    ),
    ("series", "ELEMENT=TYPE_BF16 RESULT=TYPE_F32 ALIGNED=1 GROUP=64"),
    *(("wavelet", f"COUNTS={counts} GROUP=128") for counts in (0, 1)),
    grouped_add("TYPE_F32", "FIELDS_OF_SUM"),
    grouped_add("ANY_LONG"),
    grouped_add("TYPE_F64", "FIELDS_OF_KURTOSIS", unlabelled=1),
    ("grouped_strip", "NAME=strip ELEMENT=ANY_LONG FIELDS=FIELDS_OF_KURTOSIS"),
    ("grouped_strip", "NAME=strip ELEMENT=TYPE_F64 FIELDS=(FIELDS_OF_CORRELATION|FIELD_PAIRS)"),
    ("grouped_survey", "ELEMENT=TYPE_F64 VECTOR_LOADS=1"),
    ("grouped_upkeep", ""),
    ("grouped_bins", ""),
    *(select(stage) for stage in range(4)),
    select("SELECT_TEAMS", 8),
    select("SELECT_COUNT", 2, is_simple=0),
    *(scatter(stage) for stage in range(10)),
    *(scatter(f"STAGE_{stage}", "F64", 2, 1) for stage in ("OWN", "PARTS", "ADD")),
    scatter("STAGE_OWN", "F64", 2),
    scatter("STAGE_OWN", "F16", 1),
    ("grouped_finish", "CLR_BIG_DIGITS=72"),
]


def faults(program, defines):
    """The compiler's log, if it fails."""
    source = PRELUDE + "".join(PROGRAMS[program])
    # CUDA would take such a declaration for private memory, without a word.
    if declared := re.findall(r"^local [\w ]+(?:\[.*\])?;$", source, re.M):
        return f"{program} must declare these with SHARED: {declared}"
    defines += "" if "GROUP=" in defines else " GROUP=256"
    words = ["-arch=sm_80", *OPTIONS.split(), *(f"-D{d}" for d in defines.split())]
    unit, size = ctypes.c_void_p(), ctypes.c_size_t()
    NVRTC.nvrtcCreateProgram(ctypes.byref(unit), source.encode(), program.encode(), 0, None, None)
    options = (ctypes.c_char_p * len(words))(*map(str.encode, words))
    if NVRTC.nvrtcCompileProgram(unit, len(words), options) == 0:
        return ""
    NVRTC.nvrtcGetProgramLogSize(unit, ctypes.byref(size))
    NVRTC.nvrtcGetProgramLog(unit, log := ctypes.create_string_buffer(size.value))
    return f"{program} with {defines}:\n{log.value.decode()[:3000]}"


def main():
    if missing := set(PROGRAMS) - {program for program, _ in FAMILIES}:
        sys.exit(f"FAMILIES has none of {sorted(missing)}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if logs := [log for log in pool.map(faults, *zip(*FAMILIES, strict=True)) if log]:
            sys.exit("\n".join(logs))
    print(f"{len(FAMILIES)} kernels compile as CUDA")


if __name__ == "__main__":
    main()
