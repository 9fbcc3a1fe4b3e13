"""The public array type."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import core
from .indarray.methods import Nd4jMethods
from .numpy_api.methods import NumpyMethods


class NDArray(NumpyMethods, Nd4jMethods):
    """An n-dimensional array whose ops are queued, fused, and run when a value is read.

    NumPy's operators, methods and functions work on it with NumPy's meaning, and it has INDArray's methods too.
    Make one with `nd.array`, `nd.asarray` or a factory such as `nd.zeros`.
    """

    __slots__ = ()
    __module__ = "nd4jpy"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("make an NDArray with nd.array, nd.asarray or a factory such as nd.zeros")

    def numpy(self) -> np.ndarray[Any, np.dtype[Any]]:
        """Run what the values need and give an ndarray that shares their memory.

        For as long as that ndarray lives, ops on this array run at once instead of waiting in the queue.
        """
        return self._export("the array was read")

    def permute(self, *axes: Any) -> NDArray:
        """A view whose axis i is axis `axes[i]` of this array."""
        return self.transpose(*axes)

    @property
    def offset(self) -> int:
        """The position of the first element in its buffer, in elements."""
        return self._byte_offset // max(self.itemsize, 1)

    @property
    def is_view(self) -> bool:
        """Whether this array was made as a view of another."""
        return self._base is not None

    def __repr__(self) -> str:
        return "NDArray" + repr(np.asarray(self._value())).removeprefix("array").replace("\n ", "\n   ")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._value(),)


def _unpickle(value: Any) -> NDArray:
    array = core.adopt(np.array(value, order="K"))
    return core.as_result(array) if isinstance(value, np.generic) else array
