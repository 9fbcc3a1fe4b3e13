"""How ND4J's methods take their arguments."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

from ..construct import asarray
from ..core import Array, as_array

Method = TypeVar("Method", bound=Callable[..., Any])


def integers(values: tuple[Any, ...]) -> tuple[int, ...]:
    """Java's `int...`: the integers, given one by one or as one sequence."""
    for value in values:
        if type(value) is not int:
            break
    else:
        return values
    if len(values) == 1 and isinstance(values[0], Iterable) and getattr(values[0], "ndim", 1) > 0:
        values = tuple(values[0])
    return tuple(map(operator.index, values))


def axes_or_all(dimensions: tuple[Any, ...]) -> tuple[int, ...] | None:
    """ND4J's dimensions as NumPy's `axis`: none at all means the whole array."""
    return integers(dimensions) or None


def operand(value: Any) -> Any:
    """The value as an NDArray. Graph variables and other arrays that handle NumPy's functions stay as they are."""
    if isinstance(value, Array) or (hasattr(value, "__array_function__") and not isinstance(value, np.ndarray)):
        return value
    return asarray(value)


def overwrites(method: Method) -> Method:
    """Let a method that writes into its array take the result of a whole reduction, as in ``x.sum().divi(n)``.

    That result stands for a NumPy scalar, whose memory never changes, so it is pointed at a changed copy.
    """

    @functools.wraps(method)
    def write(self: Any, *args: Any, **keywords: Any) -> Any:
        return on_copy(method, self, *args, **keywords) if self._scalar else method(self, *args, **keywords)

    return cast(Method, write)


def on_copy(method: Callable[..., Any], scalar: Any, /, *args: Any, **keywords: Any) -> Any:
    """What `overwrites` does for the result of a whole reduction. The commonest methods call it, to spare a wrapper."""
    copy = as_array(scalar.astype(scalar.dtype))
    result = method(copy, *args, **keywords)
    scalar._become(copy)
    return scalar if result is copy else result


def as_vector(vector: Any, length: int, role: str) -> Any:
    """A 1-D, row or column vector as 1-D, after checking its length."""
    vector = operand(vector)
    if vector.shape == (length,):
        return vector
    if vector.shape not in ((1, length), (length, 1)):
        raise ValueError(f"the {role} must be a vector of length {length}, not of shape {vector.shape}")
    return vector.reshape(length)


def require_matrix(array: Any, method: str) -> Any:
    """The array as a matrix: like ND4J, take a 1-D array for one row."""
    if array.ndim not in (1, 2):
        raise ValueError(f"{method} needs a matrix or a vector, not an array of shape {array.shape}")
    return array if array.ndim == 2 else array[None]
