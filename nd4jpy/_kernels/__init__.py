"""The compiled loops, and the choice of the SIMD level that runs them.

`codegen` generates the `elementwise` module from the opcode table. It and `tile_loops` are compiled once a
level, into a folder named after the level. Importing this package picks the fastest level that was built and that
the machine can run, or the one that ND4JPY_SIMD names. Every table of loops is indexed by family, opNum and signature.
It imports no other layer.
"""

import os
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType

__all__ = ["available_levels", "level", "load"]

_LEVELS = ("baseline", "avx2", "avx512", "neon")
_NOT_BUILT = "nd4jpy's kernels are not built for this Python and CPU: run `pip install .` or `make build` in the clone"

try:
    from .cpu import supported_levels
except ModuleNotFoundError:
    raise ImportError(_NOT_BUILT) from None


def _is_built(name: str) -> bool:
    return any(os.path.exists(os.path.join(__path__[0], name, f"elementwise{end}")) for end in EXTENSION_SUFFIXES)


def available_levels() -> tuple[str, ...]:
    """The SIMD levels that were built and that this machine can run, slowest first."""
    return tuple(filter(_is_built, supported_levels()))


def _checked(name: str, source: str) -> str:
    """Refuse a level before its code can raise an illegal instruction."""
    available = available_levels()
    if name in available:
        return name
    if name not in _LEVELS:
        reason = "is not a SIMD level"
    else:
        reason = "was not built" if name in supported_levels() else "is not supported by this machine"
    raise ValueError(f"{source}={name!r} {reason}; the choices here are {', '.join(available)}")


def _choose_level() -> str:
    available = available_levels()
    if not available:
        raise ImportError(_NOT_BUILT)
    return _checked(os.environ.get("ND4JPY_SIMD", "").strip().lower() or available[-1], "ND4JPY_SIMD")


level = _default_level = _choose_level()


def load(module_name: str, level: str | None = None) -> ModuleType:
    """Import a module that is compiled once a level, by default for the level in use."""
    return import_module(f"{__name__}.{_default_level if level is None else _checked(level, 'level')}.{module_name}")
