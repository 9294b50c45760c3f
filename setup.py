"""Builds the kernels: with the system's gcc or clang, or on Windows with the clang in PyPI's ziglang."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# No -march=native (the SIMD level is chosen at run time) and no -ffast-math (it would change
# how the whole process treats subnormals).
FLAGS = [
    "-std=c++17",
    "-O3",
    "-g0",
    "-fno-trapping-math",
    "-fno-math-errno",
    "-ffp-contract=fast",
    "-fno-wrapv",
    "-fvisibility=hidden",
    "-Wno-psabi",
]
PLATFORM = sysconfig.get_platform()
if PLATFORM == "win32":
    sys.exit("fastconvex needs a 64-bit Python.")
if PLATFORM.startswith("macosx"):
    os.environ.setdefault("MACOSX_DEPLOYMENT_TARGET", "13.3")  # the first with std::to_chars for a double


class BuildInParallel(build_ext):
    """setuptools can build modules side by side, but compiles each one's sources in turn."""

    def build_extensions(self):
        compile_in_turn, self.parallel = self.compiler.compile, len(self.extensions)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        listed = [source for extension in self.extensions for source in extension.sources]
        with ThreadPoolExecutor(cores) as pool:

            def compile_side_by_side(sources, **options):
                sources = sorted(sources, key=listed.index)  # setuptools has sorted them by name
                return list(pool.map(lambda source: compile_in_turn([source], **options)[0], sources))

            self.compiler.compile = compile_side_by_side
            super().build_extensions()


class BuildWithZig(build_ext):
    """Microsoft's compiler has no vector types, and MinGW's gcc misaligns AVX registers on the stack."""

    def build_extension(self, extension):
        module = Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        cpu = {"win-amd64": "x86_64", "win-arm64": "aarch64"}[PLATFORM]
        command = [sys.executable, "-m", "ziglang", "c++", "-target", f"{cpu}-windows-gnu", "-shared", "-s"]
        command += [*extension.sources, *extension.extra_compile_args, "-DMS_WIN64", "-DNDEBUG"]
        command += [f"-I{folder}" for folder in extension.include_dirs + self.include_dirs]
        command += [f"-L{folder}" for folder in self.library_dirs if os.path.isdir(folder)]
        command += [f"-lpython{sys.version_info.major}{sys.version_info.minor}"]
        command += [f"-Wl,--out-implib,build/{module.stem}.lib"]  # or it would go into the wheel
        subprocess.run([*command, "-o", module], check=True)


# The slowest to compile come first, so that the cores finish together.
KERNELS = ["solvers/row_pairs", "solvers/dual_ascent", "matrix/passes", "loss/loss", "matrix/dense"]
MODULES = {"native": [f"csrc/{name}.cpp" for name in KERNELS], "svmlight": [], "delimited": []}

extensions = [
    Extension(
        f"fastconvex._kernels.{name}",
        [f"fastconvex/_kernels/{name}.pyx", *sources],
        include_dirs=["csrc"],
        depends=sorted(header.as_posix() for header in Path("csrc").rglob("*.h*")),
        extra_compile_args=FLAGS,
        language="c++",
    )
    for name, sources in MODULES.items()
]
directives = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}

setup(
    ext_modules=cythonize(extensions, build_dir="build", compiler_directives=directives),
    cmdclass={"build_ext": BuildWithZig if PLATFORM.startswith("win") else BuildInParallel},
)
