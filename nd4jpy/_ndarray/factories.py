"""Functions that make arrays. Those with NumPy's names take NumPy's arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from nd4jpy._ndarray import NDArray, adopt, array, asarray
from nd4jpy._ndarray.indarray.arguments import integers, operand
from nd4jpy._ndarray.numpy_arguments import take_numpys_arguments

if TYPE_CHECKING:
    from nd4jpy._base.random import Random

__all__ = [
    "NDArray",
    "arange",
    "array",
    "asarray",
    "choice",
    "diag",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "get_random",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "rand",
    "randn",
    "zeros",
    "zeros_like",
]


def empty(shape: Any, dtype: DTypeLike = float, order: Any = "C") -> NDArray:
    """A new array whose values are unspecified."""
    return adopt(np.empty(shape, dtype, order))


def zeros(shape: Any, dtype: DTypeLike = float, order: Any = "C") -> NDArray:
    """A new array of zeros."""
    return adopt(np.zeros(shape, dtype, order))


def ones(shape: Any, dtype: DTypeLike = float, order: Any = "C") -> NDArray:
    """A new array of ones."""
    return adopt(np.ones(shape, dtype, order))


def full(shape: Any, fill_value: Any, dtype: DTypeLike | None = None, order: Any = "C") -> NDArray:
    """A new array filled with a value, and by default of that value's dtype."""
    if isinstance(fill_value, NDArray):
        fill_value = np.asarray(fill_value)
    return adopt(np.full(shape, fill_value, dtype, order))


def empty_like(prototype: Any, dtype: DTypeLike | None = None, order: Any = "K", shape: Any = None) -> NDArray:
    """A new array with the prototype's shape, dtype and layout, whose values are unspecified."""
    return np.empty_like(operand(prototype), dtype=dtype, order=order, shape=shape)  # type: ignore[return-value]


def zeros_like(prototype: Any, dtype: DTypeLike | None = None, order: Any = "K", shape: Any = None) -> NDArray:
    """Zeros with the prototype's shape, dtype and layout."""
    return np.zeros_like(operand(prototype), dtype=dtype, order=order, shape=shape)  # type: ignore[return-value]


def ones_like(prototype: Any, dtype: DTypeLike | None = None, order: Any = "K", shape: Any = None) -> NDArray:
    """Ones with the prototype's shape, dtype and layout."""
    return np.ones_like(operand(prototype), dtype=dtype, order=order, shape=shape)  # type: ignore[return-value]


def full_like(
    prototype: Any, fill_value: Any, dtype: DTypeLike | None = None, order: Any = "K", shape: Any = None
) -> NDArray:
    """One value with the prototype's shape, dtype and layout."""
    like = operand(prototype)
    return np.full_like(like, fill_value, dtype=dtype, order=order, shape=shape)  # type: ignore[return-value]


def arange(start: Any, stop: Any = None, step: Any = None, dtype: DTypeLike | None = None) -> NDArray:
    """Evenly spaced values from `start` up to but not including `stop`; with one argument, from 0 up to it."""
    return adopt(np.arange(*map(_plain, (start, stop, step)), dtype=dtype))


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: DTypeLike | None = None, axis: int = 0
) -> NDArray:
    """`num` evenly spaced values from `start` to `stop`."""
    return adopt(np.linspace(_plain(start), _plain(stop), num, endpoint, dtype=dtype, axis=axis))


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, order: Any = "C") -> NDArray:
    """An N by M matrix with ones on diagonal `k` and zeros elsewhere."""
    return adopt(np.eye(N, M, k, dtype, order))


def diag(v: Any, k: int = 0) -> NDArray:
    """The matrix with a 1-D array on diagonal `k`, or that diagonal of a matrix."""
    return np.diag(operand(v), k)  # type: ignore[return-value]


def meshgrid(*vectors: Any, sparse: bool = False, indexing: Any = "xy") -> tuple[NDArray, ...]:
    """Coordinate arrays for the grid that the vectors span."""
    return tuple(np.meshgrid(*map(operand, vectors), sparse=sparse, indexing=indexing))  # type: ignore[arg-type]


def get_random() -> Random:
    """The NumPy generator that random ops and factories share; `get_random().set_seed(n)` makes them repeatable."""
    from nd4jpy._base.random import SHARED

    return SHARED


def rand(*shape: Any, dtype: Any = float, seed: Any = None) -> NDArray:
    """Uniform float64 or float32 values in [0, 1). `seed`, an int or a generator, replaces the shared generator."""
    return adopt(_generator(seed).random(integers(shape), dtype))


def randn(*shape: Any, dtype: Any = float, seed: Any = None) -> NDArray:
    """Standard normal float64 or float32 values. `seed`, an int or a generator, replaces the shared generator."""
    return adopt(_generator(seed).standard_normal(integers(shape), dtype))


def choice(source: Any, probabilities: Any, size: Any, *, seed: Any = None) -> NDArray:
    """Elements of `source` drawn with replacement. The last one takes whatever probability is left over."""
    values, weights = np.asarray(source).ravel(), np.asarray(probabilities, np.float64).ravel()
    if values.size != weights.size or not values.size:
        raise ValueError(f"choice needs one probability for each of the {values.size} values, not {weights.size}")
    if not (weights >= 0).all():
        raise ValueError("probabilities cannot be negative or NaN")
    picks = np.searchsorted(np.cumsum(weights[:-1]), _generator(seed).random(integers((size,))), side="right")
    return adopt(np.asarray(values[picks]))


def _generator(seed: Any) -> np.random.Generator:
    from nd4jpy._base.random import generator

    return generator(seed)


def _plain(value: Any) -> Any:
    return np.array(value)[()] if isinstance(value, NDArray) else value


take_numpys_arguments(globals())
