"""Runs one call of unchanged NumPy code on the engine, and reports on it.

`twins` follows the code, and `call` is the life of a call around that. `decorator`, `explanation` and `comparison`
are the public faces. It imports the layers up to `_ndarray`.
"""

from .decorator import fuse, unfused

__all__ = ["fuse", "unfused"]
