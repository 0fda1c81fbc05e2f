"""Builds clreduce._core. The metadata is in pyproject.toml."""

import itertools
import json
import os
import platform
import runpy
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GENERATED = Path("build/generated")
HOST_KERNELS = Path("csrc/run/reduce/host_kernels.c")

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

# The builds of each state of a scan on x86-64, the better first.
SCAN_BUILDS = {
    "SUM": ["avx512", "avx2", "small"],
    "MOMENTS": ["avx512", "avx2", "small"],
    "RANGE": ["avx2", "small"],
    "WRAP_SUM": ["avx2", "small"],
    "EXACT_SUM": ["plain"],
    "EXACT_MOMENTS": ["plain"],
}
GROUPED_BUILDS = ["avx512", "avx2"]

# The same for the loops that pick extremes. Signed integers stand for all of their width.
PICK_BUILDS = {
    **dict.fromkeys(["F64", "F32", "I64"], ("avx512", "avx2")),
    **dict.fromkeys(["I32", "I16", "I8", "F16"], ("avx2",)),
}
ON_X86 = platform.machine() in ("x86_64", "AMD64")


def generate(name: str, text: str) -> str:
    """Write a file unless it has that text already, so that its object stays fresh."""
    path = GENERATED / name
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return str(path)


def specialisations() -> Iterator[tuple[str, str, str]]:
    """Each state, element type and build."""
    for line in Path("csrc/plan/specialisations.txt").read_text().splitlines():
        state, *words = line.partition("#")[0].split() or [""]
        builds = [build for build in BUILDS if build in words] if ON_X86 else ["plain"]
        for element, build in itertools.product(filter(str.isupper, words), builds):
            yield state, element, build


def host_kernels() -> dict[str, list[str]]:
    """A C file for each specialisation of the host engine and one that lists them, with flags."""
    files, declarations, rows = {}, "", ""
    for state, element, build in specialisations():
        name, (isa, flags) = f"{state}_{element}_{build}", BUILDS[build]
        text = (
            f"#define STATE STATE_{state}\n#define ELEMENT TYPE_{element}\n"
            f'#define KERNEL_SET clr_kernels_{name}\n#include "run/reduce/{HOST_KERNELS.name}"\n'
        )
        files[generate(f"{name}.c", text)] = [*flags, "-Wno-psabi"]
        declarations += f"extern const clr_kernel_set clr_kernels_{name};\n"
        rows += f"{{STATE_{state}, {isa}, &clr_kernels_{name}}},\n"
        if build == "avx2":
            files[generate("convert_avx2.c", '#include "run/convert.c"\n')] = flags
    listing = f"const clr_listed_set clr_kernel_sets[] = {{\n{rows}{{0}}}};\n"
    text = f'#include "plan/kernel_set.h"\n{declarations}{listing}'
    return files | {generate("kernel_sets.c", text): []}


def listed_kernels(
    folder: str, header: str, struct: str, variants: dict[str, tuple[str, list[str]]]
) -> dict[str, list[str]]:
    """The same for a folder's kernels. Each variant has defines, and builds for x86-64."""
    files, names = {}, []
    for variant, (defines, builds) in variants.items():
        for build in builds if ON_X86 else ["plain"]:
            name, (isa, flags) = f"{variant}_{build}", BUILDS[build]
            text = (
                f"{defines}#define ISA {isa}\n#define KERNEL_SET clr_{name}\n"
                f'#include "run/{folder}/{HOST_KERNELS.name}"\n'
            )
            files[generate(f"{name}.c", text)] = [*flags, "-Wno-psabi"]
            names.append(f"clr_{name}")
    text = (
        f'#include "{header}"\nextern const {struct} {", ".join(names)};\n'
        f"const {struct} *const {struct}_list[] = {{&{', &'.join(names)}, 0}};\n"
    )
    return files | {generate(f"{struct}_list.c", text): []}


def scan_kernels() -> dict[str, list[str]]:
    variants = {
        f"scan_{state}": (f"#define STATE STATE_{state}\n", builds)
        for state, builds in SCAN_BUILDS.items()
    }
    return listed_kernels("scan", "run/scan/engine.h", "clr_scan_kernel", variants)


def grouped_kernels() -> dict[str, list[str]]:
    variants = {"grouped": ("", GROUPED_BUILDS)}
    return listed_kernels(
        "grouped", "kernels/grouped/cpu/vectors.h", "clr_grouped_vectors", variants
    )


def pick_kernels() -> dict[str, list[str]]:
    variants = {
        f"picks_{kind}": (f"#define STATE STATE_RANGE\n#define ELEMENT TYPE_{kind}\n", [*builds])
        for kind, builds in PICK_BUILDS.items()
    }
    return listed_kernels("reduce/picks", "kernels/reduce/cpu/picks/picks.h", "clr_picks", variants)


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
        own_flags = host_kernels() | scan_kernels() | grouped_kernels() | pick_kernels()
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
                str(path) for path in Path("csrc").rglob("*.c") if path.name != HOST_KERNELS.name
            ),
            include_dirs=["csrc", ".", numpy.get_include()],
            define_macros=[("_GNU_SOURCE", None)],
            extra_compile_args=FLAGS,
            extra_link_args=["-pthread"],
            libraries=["m", "dl"],
        )
    ],
)
