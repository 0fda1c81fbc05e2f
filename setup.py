"""Builds clreduce._core. The metadata is in pyproject.toml."""

import itertools
import json
import os
import platform
import re
import runpy
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GENERATED = Path("build/generated")

# The results rest on -ffp-contract=off and -fno-fast-math, which so come after any CFLAGS.
FLAGS = ["-std=gnu11", "-O2", "-fvisibility=hidden", "-pthread", "-ftree-vectorize"]
FLAGS += ["-ffp-contract=off", "-fno-fast-math", "-fno-math-errno", "-fno-strict-aliasing"]
if "-O0" in os.environ.get("CFLAGS", ""):
    FLAGS.remove("-O2")
if "-g" not in os.environ.get("CFLAGS", ""):
    FLAGS.append("-g0")

# Passes that take GCC a seventh of its time, and gain these loops nothing. Clang has no such flags.
IDLE_PASSES = ["-fno-thread-jumps", "-fno-schedule-insns2", "-fno-ipa-icf", "-fno-tree-vrp"]

AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")]

# The builds that specialisations.txt names: the instruction set that each needs, and its flags.
BUILDS = {
    "avx512": ("CLR_AVX512", [*AVX2, *AVX512, "-mprefer-vector-width=512"]),
    "avx2": ("CLR_AVX2", AVX2),
    "plain": ("CLR_BASELINE", []),
    "small": ("CLR_BASELINE", ["-DFOR_SIZE", "-fno-tree-vectorize", *["-O1"] * ("-O2" in FLAGS)]),
}

# The families that it names: the source of each, and the struct that this defines as KERNEL_SET.
FAMILIES = {
    "reduce": ("run/reduce/host_kernels.c", "clr_kernel_set"),
    "picks": ("run/reduce/picks/host_kernels.c", "clr_picks"),
    "grouped": ("run/grouped/host_kernels.c", "clr_grouped_vectors"),
    "scan": ("run/scan/host_kernels.c", "clr_scan_kernel"),
    "general_scan": ("run/scan/host_kernels.c", "clr_scan_kernel"),
    "lineup": ("run/scan/lineup/host_kernels.c", "clr_lineup_loops"),
    "select": ("run/select/host_kernels.c", "clr_select_loops"),
    "moving_quantiles": ("run/scan/quantiles/host_kernels.c", "clr_quantile_kernel"),
    "convert": ("run/convert.c", "clr_loops"),
    "sheet": ("state/host_kernels.c", "clr_sheet_loops"),
}
ON_X86 = platform.machine() in ("x86_64", "AMD64")


def generate(name: str, text: str) -> str:
    """Write a file unless it has that text already, so that its object stays fresh."""
    path = GENERATED / name
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return str(path)


def specialisations() -> Iterator[tuple[str, str, str, str]]:
    """Each family, state, element type or set of fields, and build. The middle two may be empty."""
    for line in Path("csrc/plan/specialisations.txt").read_text().splitlines():
        if words := line.partition("#")[0].split():
            names = [word for word in words if word.isupper()]
            elements = [name for name in names if re.match(r"BOOL|FIELDS_|.*\d", name)]
            states = [name for name in names if name not in elements]
            builds = [build for build in BUILDS if build in words] if ON_X86 else ["plain"]
            yield from itertools.product(words[:1], states or [""], elements or [""], builds)


def host_builds() -> dict[str, list[str]]:
    """A C file for each build of the host's loops and one that lists them, with their flags."""
    files, listing = {}, '#include "kernels/base/builds_host.h"\n'
    rows = dict.fromkeys(FAMILIES, "")
    for family, state, element, build in specialisations():
        (source, struct), (isa, flags) = FAMILIES[family], BUILDS[build]
        name = "_".join(filter(None, [family, state, element, build]))
        keys = {"STATE": state and f"STATE_{state}"}
        if element.startswith("FIELDS_"):
            keys["FIELDS"] = element
        else:
            keys["ELEMENT"] = element and f"TYPE_{element}"
        defines = {**keys, "KERNEL_SET": f"clr_{name}"}
        text = "".join(f"#define {key} {value}\n" for key, value in defines.items() if value)
        files[generate(f"{name}.c", f'{text}#include "{source}"\n')] = [*flags, "-Wno-psabi"]
        listing += f"extern const struct {struct} clr_{name};\n"
        values = ", ".join(value or "CLR_ANY" for value in keys.values())
        rows[family] += f"{{{isa}, {values}, &clr_{name}}},\n"
    for family, text in rows.items():
        listing += f"const clr_build clr_{family}_builds[] = {{\n{text}{{0}}}};\n"
    return files | {generate("builds.c", f'#include "kernels/base/job.h"\n{listing}'): []}


def is_fresh(target: Path, command: str) -> bool:
    """Whether `command` has made the object, and no file that it read has changed since."""
    try:
        read = target.with_suffix(".d").read_text().replace("\\\n", "").split()[1:]
        newest = max(os.path.getmtime(path) for path in read)
        return target.with_suffix(".cmd").read_text() == command and newest < target.stat().st_mtime
    except (OSError, ValueError):  # A compiler that failed may have left an empty list.
        return False


class BuildExtension(build_ext):
    """Compiles the files that are out of date side by side, each with its own flags."""

    def build_extension(self, ext: Extension) -> None:
        GENERATED.mkdir(parents=True, exist_ok=True)
        own_flags = host_builds()
        kernel_text = runpy.run_path("scripts/kernel_text.py")["as_c"]()
        ext.sources = [*own_flags, *ext.sources, generate("kernel_text.c", kernel_text)]
        self.write_compile_commands(ext, own_flags)
        compile_together = self.compiler.compile
        probe = [*self.compiler.compiler_so, *IDLE_PASSES, "-Werror", "-E", "-xc", os.devnull]
        savings = [] if subprocess.run(probe, capture_output=True).returncode else IDLE_PASSES

        def compile_apart(sources: list[str], extra_postargs: list[str], **options) -> list[str]:
            def compile_one(source: str) -> str:
                flags = [*extra_postargs, *savings, *own_flags.get(source, []), "-MMD"]
                (target,) = self.compiler.object_filenames([source], output_dir=self.build_temp)
                command = repr([self.compiler.compiler_so, flags, options["include_dirs"]])
                if not is_fresh(Path(target), command):
                    compile_together([source], extra_postargs=flags, **options)
                    Path(target).with_suffix(".cmd").write_text(command)
                return target

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(compile_one, sources))

        self.compiler.compile = compile_apart
        self.force = True  # is_fresh() decides, file by file.
        super().build_extension(ext)

    def write_compile_commands(self, ext: Extension, own_flags: dict[str, list[str]]) -> None:
        """For clang-tidy and editors."""
        common = ["cc", *FLAGS, "-D_GNU_SOURCE", "-Icsrc", "-I."]
        common += [f"-isystem{path}" for path in [numpy.get_include(), *self.include_dirs]]
        commands = [
            {
                "directory": str(Path.cwd()),
                "file": source,
                "arguments": [*common, *own_flags.get(source, []), "-c", source],
            }
            for source in ext.sources
        ]
        Path("build/compile_commands.json").write_text(json.dumps(commands, indent=1))


setup(
    license="MIT",  # Old and new setuptools disagree on how pyproject.toml spells it.
    cmdclass={"build_ext": BuildExtension},
    ext_modules=[
        Extension(
            "clreduce._core",
            sources=sorted(
                {str(path) for path in Path("csrc").rglob("*.c")}
                - {f"csrc/{source}" for source, _ in FAMILIES.values()}
            ),
            include_dirs=["csrc", ".", numpy.get_include()],
            define_macros=[("_GNU_SOURCE", None)],
            extra_compile_args=FLAGS,
            extra_link_args=["-pthread"],
            libraries=["m", "dl"],
        )
    ],
)
