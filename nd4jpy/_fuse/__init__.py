"""Runs one call of unchanged NumPy code on the engine, and reports on it.

`twins` follows the code, and `call` is the life of a call around that. `decorator`, `explanation` and `comparison`
are the public faces. `programs` runs whole scripts and notebook cells, and `reports` words and draws explanations.
It imports the layers up to `_ndarray`.
"""

from collections.abc import Callable

from .._base import lazy
from .decorator import fuse, unfused
from .twins import hooks

__all__ = ["fuse", "unfused"]


def _import_rules() -> Callable[[], None]:
    """Declares the rules of twins, and gives the function that adapts them to the libraries loaded since."""
    lazy.load("nd4jpy._fuse.twins.rules")
    return lazy.load("nd4jpy._fuse.twins.adapters").adapt


hooks.import_rules = _import_rules
