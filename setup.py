"""Builds clreduce._core. The metadata is in pyproject.toml."""

import json
import os
import platform
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GENERATED = Path("build/generated")
HOST_KERNELS = Path("csrc/core/host_kernels.c")

# The results rest on -ffp-contract=off and -fno-fast-math, which so come after any CFLAGS.
FLAGS = ["-std=gnu11", "-O2", "-fvisibility=hidden", "-pthread", "-ftree-vectorize"]
FLAGS += ["-ffp-contract=off", "-fno-fast-math", "-fno-math-errno", "-fno-strict-aliasing"]
if "-O0" in os.environ.get("CFLAGS", ""):
    FLAGS.remove("-O2")
if "-g" not in os.environ.get("CFLAGS", ""):
    FLAGS.append("-g0")

INSTRUCTION_SETS = {"baseline": []}
if platform.machine() in ("x86_64", "AMD64"):
    AVX2 = ["-mavx2", "-mfma", "-mf16c"]
    AVX512 = [f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")]
    INSTRUCTION_SETS |= {"avx2": AVX2, "avx512": [*AVX2, *AVX512, "-mprefer-vector-width=512"]}


def generate(name: str, text: str) -> str:
    path = GENERATED / name
    path.write_text(text)
    return str(path)


def with_includes(path: Path) -> str:
    """A kernel's source in one piece. Include guards still decide what counts."""
    return re.sub(
        r'^#include "(.+)"$',
        lambda match: "" if "host" in match[1] else with_includes(path.with_name(match[1])),
        path.read_text(),
        flags=re.MULTILINE,
    )


def embedded_kernels() -> str:
    """A C file with each kernels/NAME.cl as the string clr_source_NAME, without its comments."""
    text = ""
    for path in sorted(Path("kernels").glob("*.cl")):
        source = re.sub(r"/\*.*?\*/", "", with_includes(path), flags=re.DOTALL)
        lines = (json.dumps(line.strip() + "\n") for line in source.splitlines() if line.strip())
        text += f"const char clr_source_{path.stem}[] =\n" + "\n".join(lines) + ";\n"
    return generate("kernel_sources.c", text)


def host_kernels() -> dict[str, list[str]]:
    """A C file for each specialisation of the host engine, and the flags that it needs."""
    listing = Path("csrc/core/specialisations.h").read_text()
    files = {}
    for kind, state, element in re.findall(r"^(\w+)_KERNELS\((\w+), (\w+)\)", listing, re.M):
        for isa in INSTRUCTION_SETS if kind == "VECTOR" else ["baseline"]:
            name = f"{state}_{element}_{isa}"
            text = (
                f"#define STATE STATE_{state}\n#define ELEMENT TYPE_{element}\n"
                f'#define KERNEL_SET clr_kernels_{name}\n#include "core/{HOST_KERNELS.name}"\n'
            )
            files[generate(f"{name}.c", text)] = [*INSTRUCTION_SETS[isa], "-Wno-psabi"]
    return files


class BuildExtension(build_ext):
    """Compiles the files side by side, each with its own flags."""

    def build_extension(self, ext: Extension) -> None:
        GENERATED.mkdir(parents=True, exist_ok=True)
        own_flags = host_kernels()
        ext.sources = [*ext.sources, embedded_kernels(), *own_flags]
        self.write_compile_commands(ext, own_flags)
        compile_together = self.compiler.compile

        def compile_apart(sources: list[str], extra_postargs: list[str], **options) -> list[str]:
            def compile_one(source: str) -> str:
                flags = extra_postargs + own_flags.get(source, [])
                return compile_together([source], extra_postargs=flags, **options)[0]

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(compile_one, sources))

        self.compiler.compile = compile_apart
        super().build_extension(ext)

    def write_compile_commands(self, ext: Extension, own_flags: dict[str, list[str]]) -> None:
        """For clang-tidy and editors."""
        common = ["cc", *FLAGS, "-D_GNU_SOURCE", "-Icsrc", "-Ikernels"]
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


def files(*patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path().glob(pattern))


setup(
    license="MIT",  # Old and new setuptools disagree on how pyproject.toml spells it.
    cmdclass={"build_ext": BuildExtension},
    ext_modules=[
        Extension(
            "clreduce._core",
            sources=[path for path in files("csrc/*/*.c") if Path(path) != HOST_KERNELS],
            depends=[*files("csrc/*/*.h", "kernels/*"), str(HOST_KERNELS)],
            include_dirs=["csrc", "kernels", numpy.get_include()],
            define_macros=[("_GNU_SOURCE", None)],
            extra_compile_args=FLAGS,
            extra_link_args=["-pthread"],
            libraries=["m", "dl"],
        )
    ],
)
