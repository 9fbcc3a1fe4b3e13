"""Every option that the build gives to Cython and to the C compiler."""

import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
from dataclasses import dataclass

_AVX2 = ["-mavx2", "-mfma", "-mf16c"]
_AVX512 = [*_AVX2, "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mprefer-vector-width=512"]
LEVEL_FLAGS = {"baseline": [], "avx2": _AVX2, "avx512": _AVX512, "neon": []}
_LEVELS_BY_MACHINE = {
    "x86_64": ["baseline", "avx2", "avx512"],
    "amd64": ["baseline", "avx2", "avx512"],
    "aarch64": ["neon"],
    "arm64": ["neon"],
}

# The two -fno options let branches and sqrt vectorise without changing any result. Contraction would change them.
# Hosts that guard against Spectre mispredict every jump through a table, which would triple the time of a chain.
_COMMON_FLAGS = [
    "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing", "-fno-jump-tables",
    "-fPIC", "-pthread", "-fvisibility=hidden",
    "-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION", "-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION",
]  # fmt: skip
_CHECKED_FLAGS = [
    "-O1", "-g1", "-fno-omit-frame-pointer", "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
]  # fmt: skip

_PRAGMAS = """\
#if defined(__clang__)
#define SIMD_LOOP _Pragma("clang loop vectorize(assume_safety)")
#define UNROLLED_LOOP SIMD_LOOP
#define LANE_LOOP _Pragma("clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define SIMD_LOOP _Pragma("GCC ivdep")
#define UNROLLED_LOOP SIMD_LOOP _Pragma("GCC unroll 4")
#define LANE_LOOP SIMD_LOOP _Pragma("GCC unroll 1")
#endif
/* On x86 GCC leaves independent chains one after another unless asked. Before 12, asking resets other options. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure")))
#else
#define INTERLEAVED
#endif
"""


def annotate(c_source: str) -> str:
    """Add to a kernel module's C what Cython has no syntax for.

    A `cdef inline` function is always inlined, since a call stops a loop from vectorising. A `range` loop whose
    variable is `simd_index`, `unrolled_index` or `lane_index` has independent iterations, so it needs no run-time
    overlap test. The last covers one vector. In an `enter_interleaved_` function, independent steps are to alternate.
    """
    loop = re.compile(r"for \(.*\) \{\n\s*__pyx_v_(simd|unrolled|lane)_index = ")
    interleaved = re.compile(r"^static (?=void __pyx_f_\w+_enter_interleaved_)", re.MULTILINE)
    inline = re.compile(r"^static CYTHON_INLINE (?=[\w *]*\b__pyx_(?:fuse_\w+)?f_\dnd4jpy)", re.MULTILINE)
    c_source = loop.sub(lambda match: f"{match[1].upper()}_LOOP {match[0]}", c_source)
    c_source = interleaved.sub("static INTERLEAVED ", c_source)
    return _PRAGMAS + inline.sub("static inline __attribute__((always_inline)) ", c_source)


def machine_levels() -> list[str]:
    """The SIMD levels of the architecture being built for, which a cross build names in _PYTHON_HOST_PLATFORM."""
    machine = os.environ.get("_PYTHON_HOST_PLATFORM", platform.machine()).rpartition("-")[2]
    return _LEVELS_BY_MACHINE.get(machine.lower(), ["baseline"])


def requested_levels() -> list[str]:
    """The SIMD levels to build: all of the architecture's, unless ND4JPY_BUILD_SIMD lists fewer."""
    levels = machine_levels()
    requested = os.environ.get("ND4JPY_BUILD_SIMD", "").replace(",", " ").split() or levels
    if unknown := [level for level in requested if level not in levels]:
        raise ValueError(f"ND4JPY_BUILD_SIMD names {', '.join(unknown)}; this architecture has {', '.join(levels)}")
    return [level for level in levels if level in requested]


@dataclass(frozen=True)
class Toolchain:
    """The compiler, and whether it builds with run-time checks."""

    compiler: list[str]
    version: str
    checked: bool

    @classmethod
    def from_environment(cls) -> "Toolchain":
        """Honour CC and ND4JPY_CHECKED."""
        compiler = shlex.split(os.environ.get("CC") or "cc")
        try:
            version = subprocess.run([*compiler, "--version"], capture_output=True, text=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            raise ValueError(f"cannot run the C compiler ({error}); install GCC or Clang, or set CC") from None
        return cls(compiler, version, os.environ.get("ND4JPY_CHECKED", "0") not in ("", "0"))

    def cython_options(self) -> list[str]:
        """The directives of every module."""
        directives = {
            "language_level": 3,
            "boundscheck": self.checked,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "binding": False,
            "auto_pickle": False,
            "emit_code_comments": False,
            "show_performance_hints": not self.checked,
        }
        return [f"-X{name}={value}" for name, value in directives.items()]

    def c_options(self, level: str | None, optimisation: int) -> list[str]:
        """Options that compile and link one module. CFLAGS and LDFLAGS come last, so they win."""
        options = [*_COMMON_FLAGS, *LEVEL_FLAGS[level or "baseline"]]
        if self.checked:
            options += _CHECKED_FLAGS
        else:
            options += [f"-O{optimisation}", "-g0", "-DNDEBUG"]
            if optimisation == 3 and "clang" not in self.version:
                options += ["--param=vect-epilogues-nomask=0"]
        options += ["-bundle", "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-shared", "-fno-plt"]
        options += [f"-I{sysconfig.get_path(name)}" for name in ("include", "platinclude")]
        return options + shlex.split(" ".join(os.environ.get(name, "") for name in ("CFLAGS", "LDFLAGS")))
