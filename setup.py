"""Find and compile the Cython kernels. All other settings are in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = "sklmulti/_kernels"
# Cython's support code for memoryviews is compiled once, into this module.
SUPPORT_MODULE = "sklmulti._kernels._cython_support"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
    "binding": False,
    "freethreading_compatible": True,
}
# One build then serves all later Pythons. Memoryviews need the limited API of 3.11, and
# a free-threaded Python has none.
LIMITED_API = sys.version_info >= (3, 11) and not sysconfig.get_config_var(
    "Py_GIL_DISABLED"
)
N_CORES = os.cpu_count() or 1


class BuildKernels(build_ext):
    """Compiles the modules in parallel, with the flags that suit the compiler."""

    def build_extensions(self):
        self.parallel = self.parallel or N_CORES
        if self.compiler.compiler_type == "msvc":
            flags, standard = ["/O2"], "/std:c++17"
        else:
            # clang cannot dispatch by CPU a function with Cython's own "inline".
            inline = ["-DCYTHON_INLINE=inline", "-Wno-unused-function"]
            flags, standard = ["-O3", "-g0", *inline], "-std=c++17"
        if LIMITED_API:
            self.compiler.define_macro("Py_LIMITED_API", "0x030B0000")
        depends = [self.record_environment(), *map(str, Path(KERNELS).glob("*.h"))]
        for module in self.extensions:
            module.extra_compile_args = flags + [standard] * (module.language == "c++")
            module.depends = [*module.depends, *depends]
        # With the largest first, no core is left to compile one alone at the end.
        self.extensions.sort(key=lambda module: -os.path.getsize(module.sources[0]))
        super().build_extensions()

    def record_environment(self):
        """Return a file that changes whenever the user's compiler settings do."""
        names = "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"
        settings = ascii({name: os.environ.get(name) for name in names})
        record = Path(self.build_temp, "environment.txt")
        if not record.exists() or record.read_text() != settings:
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(settings)
        return str(record)


if __name__ == "__main__":  # Cython's worker processes may import this file
    options = {"include_dirs": [KERNELS], "py_limited_api": LIMITED_API}
    setup(
        ext_modules=cythonize(
            [
                Extension("*", [f"{KERNELS}/**/*.pyx"], **options),
                Extension(SUPPORT_MODULE, [], **options),
            ],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SUPPORT_MODULE,
            nthreads=min(N_CORES, 16),
        ),
        cmdclass={"build_ext": BuildKernels},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
    )
