"""ND4J's op executioner for Python: unchanged NumPy code runs fused, vectorised and threaded.

    import nd4jpy as nd

    @nd.fuse
    def loss(score, label):
        return np.mean(np.log1p(np.exp(-label * score)))
"""

# ruff: noqa: F401, F403
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from ._base import VERSION as __version__
from ._base import lazy as _lazy
from ._base import moved as _moved
from ._fuse import fuse, unfused
from ._ndarray import NDArray, array, asarray, batch

_EAGER = ["NDArray", "array", "asarray", "batch", "fuse", "ops", "unfused"]

# The rest loads on first use, which keeps `import nd4jpy` quick. Each module's `__all__` is what we export.
_LAZY = ("_settings", "_fuse.explanation", "_fuse.comparison", "_ndarray.factories", "_ndarray.nd4j_functions",
         "ops._functions", "ops._executioner", "_autodiff", "_samediff", "_formats")  # fmt: skip

if _TYPE_CHECKING:
    from . import ops as ops
    from ._autodiff import *
    from ._formats import *
    from ._fuse.comparison import *
    from ._fuse.explanation import *
    from ._ndarray.factories import *
    from ._ndarray.nd4j_functions import *
    from ._samediff import *
    from ._settings import *
    from .ops._executioner import *
    from .ops._functions import *
else:

    def __getattr__(name: str) -> _Any:
        if name == "ops":
            return _load("ops")
        if name in ("load_ipython_extension", "unload_ipython_extension"):
            return getattr(_load("_fuse.programs.notebook"), name)
        if name == "__all__":
            return sorted({*_EAGER, *(each for module in _LAZY for each in _load(module).__all__)})
        for module in () if name.startswith("_") else map(_load, _LAZY):
            if name in module.__all__:
                globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module 'nd4jpy' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]

    def _load(module: str) -> _Any:
        return _lazy.load(f".{module}", __name__)
