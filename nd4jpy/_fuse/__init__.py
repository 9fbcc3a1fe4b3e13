"""Runs unchanged NumPy functions on the engine, and reports on them.

`calls` swaps arguments for stand-ins and results for real arrays; `decorator`, `explanation` and `comparison` are
the public faces. It imports the layers up to `_ndarray`.
"""

from .decorator import fuse

__all__ = ["fuse"]
