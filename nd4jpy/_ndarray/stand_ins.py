"""What the engine's own code gets in place of a fused call's ndarrays and NumPy scalars. Users never see one."""

from __future__ import annotations

from .numpy_api.methods import NumpyMethods


class StandIn(NumpyMethods):
    """An array whose ops give more stand-ins, where an NDArray's give NDArrays."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]


class ScalarStandIn(NumpyMethods):
    """A NumPy scalar whose value may not have been computed yet."""

    __slots__ = ()
    __len__ = __iter__ = None  # type: ignore[assignment]
