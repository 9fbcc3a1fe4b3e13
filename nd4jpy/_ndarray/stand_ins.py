"""What a fused function sees in place of its ndarrays and of the NumPy scalars that it computes."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from . import core
from .methods import NumpyMethods

# These pass whatever claims to be an ndarray straight to compiled code that needs a real one. Told the truth,
# they convert it instead.
_NEED_REAL_ARRAYS = frozenset({"nd4jpy", "numpy", "pandas", "xarray", "scipy", "sklearn", "matplotlib", "dask", "h5py"})


def _claimed_class(stand_in: Any, claim: type) -> type:
    asker = sys._getframe(2).f_globals.get("__name__", "")
    return type(stand_in) if str(asker).partition(".")[0] in _NEED_REAL_ARRAYS else claim


def _of_memory_map(name: str) -> property:
    """An attribute that only a `numpy.memmap` argument has. Reading it lands the queued writes."""
    return property(lambda stand_in: getattr(core.release(stand_in), name))


class StandIn(NumpyMethods):
    """An ndarray, as far as `isinstance` and everything but `type` can tell."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    flush, filename, mode, offset = map(_of_memory_map, ("flush", "filename", "mode", "offset"))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return _claimed_class(self, np.ndarray)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._pin().__array_interface__

    def __repr__(self) -> str:
        return repr(self._value())

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._export().__reduce_ex__(protocol)


class ScalarStandIn(NumpyMethods):
    """A NumPy scalar whose value may not have been computed yet."""

    __slots__ = ()
    __len__ = __iter__ = None  # type: ignore[assignment]

    def __getattribute__(self, name: str) -> Any:
        if name in ("__len__", "__iter__"):  # `hasattr` on these is the usual test for a scalar
            raise AttributeError(name)
        return object.__getattribute__(self, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.dtype.type

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.dtype.type, name):
            raise AttributeError(f"'numpy.{self.dtype}' object has no attribute {name!r}")
        return getattr(self._value(), name)

    def __trunc__(self) -> int:
        return math.trunc(self._value())

    def __floor__(self) -> int:
        return math.floor(self._value())

    def __ceil__(self) -> int:
        return math.ceil(self._value())

    def __repr__(self) -> str:
        return repr(self._value())

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._value().__reduce_ex__(protocol)
