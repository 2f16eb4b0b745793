"""Builds the compiled modules. Everything else is in pyproject.toml."""

import gc
import multiprocessing
import os
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer: see docs/contributing.rst.
CHECKED = os.environ.get("TOPTWO_CHECKED") == "1"
BUILD_DIR = "build/checked" if CHECKED else "build/release"

# A free-threaded Python has no limited API, and so gets a wheel of its own.
LIMITED = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Cython's code for memoryviews is compiled once, into this module, which has no source of its own.
SHARED_MODULE = "toptwo._core.support._cython"

NUMPY_INCLUDE = Path(np.get_include())
C_SOURCES = {
    "kernels": ["src_c/dispatch.c", "src_c/kernels_scalar.c", "src_c/kernels_avx2.c"],
    "interrupts": ["src_c/clock.c"],
}


class BuildWithCompilerFlags(build_ext):
    """Chooses flags from the compiler in use, which the platform alone does not tell."""

    def build_extensions(self) -> None:
        """Add the flags, then build."""
        if self.compiler.compiler_type == "msvc":
            compile_flags = ["/O2", "/fp:precise"] + ["/fsanitize=address"] * CHECKED
            link_flags = []
        else:
            # Compensated sums rely on each operation being rounded as written.
            compile_flags = ["-ffp-contract=off", "-fno-math-errno"]
            link_flags = ["-lm"]
            if CHECKED:
                sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
                compile_flags += ["-O1", "-g1", "-fno-wrapv", *sanitizers]
                link_flags += sanitizers
            else:
                compile_flags += ["-O3", "-g0"]
            compile_flags += ["-include", "src_c/startup.h"]
        for module in self.extensions:
            is_plumbing = module.name == SHARED_MODULE and "-O3" in compile_flags
            module.extra_compile_args = compile_flags + ["-O1"] * is_plumbing
            module.extra_link_args = link_flags
        super().build_extensions()


def extension(name: str, source: str) -> Extension:
    """Describe one compiled module."""
    stem = name.rpartition(".")[2]
    return Extension(
        name,
        [source, *C_SOURCES.get(stem, [])],
        include_dirs=["src_c", str(NUMPY_INCLUDE)],
        depends=[header.as_posix() for header in Path("src_c").glob("*.h")],
        library_dirs=[str(NUMPY_INCLUDE / "../../random/lib"), str(NUMPY_INCLUDE / "../lib")],
        libraries=["npyrandom", "npymath"] if stem == "rng" else [],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] * LIMITED,
        py_limited_api=LIMITED,
    )


modules = [
    extension(".".join(source.with_suffix("").parts), source.as_posix())
    for source in sorted(Path("toptwo").rglob("*.pyx"))
]
gc.disable()  # Cython frees little, so looking for garbage only slows it
setup(
    ext_modules=cythonize(
        [extension(SHARED_MODULE, SHARED_MODULE.replace(".", "/") + ".c"), *modules],
        shared_utility_qualified_name=SHARED_MODULE,
        build_dir=BUILD_DIR,
        # Workers that are not forked would run this file again.
        nthreads=(os.cpu_count() or 0) if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,
            "freethreading_compatible": True,  # each experiment has a lock
        },
    ),
    cmdclass={"build_ext": BuildWithCompilerFlags},
    options={
        "build": {"build_base": BUILD_DIR},
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if LIMITED else {},
    },
)
