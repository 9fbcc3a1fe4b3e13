"""Operands that are not plain arrays, such as pandas's. Their values take part by position.

pandas would go by labels. So what is computed from one of its objects remembers them, and a use in which labels and
positions could disagree is refused.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..ops._core.symbol import Symbol
from . import core
from .lost_gradient import lost_gradient

_ADVICE = "Take the values out first, with .to_numpy()."


def captured_object(value: Any) -> Any:
    """A constant for an object that converts to an array of numbers, and anything else as it is."""
    if isinstance(value, Symbol):
        raise TypeError("a value traced by nd.grad cannot join a graph; feed it to a placeholder")
    if isinstance(value, type) or not hasattr(type(value), "__array__"):
        return value
    if isinstance(value, np.ndarray):
        raise lost_gradient(f"a {type(value).__name__} has rules of its own, which nd.grad does not follow")
    core.finish_arrays()
    constant = core.captured(np.asarray(value))
    if not hasattr(type(value), "__pandas_priority__") or not hasattr(value, "axes") or constant.dtype == object:
        return constant
    tracer = core.expose(constant)
    tracer._labels = tuple(value.axes)
    return tracer


def joint_axes(earlier: tuple[Any, ...] | None, axes: tuple[Any, ...]) -> tuple[Any, ...]:
    """The labels of an elementwise result."""
    if earlier is not None and not all(a.equals(b) for a, b in zip(earlier[::-1], axes[::-1], strict=False)):
        raise lost_gradient("pandas would align these operands by their labels, which nd.grad does not do", _ADVICE)
    return max(earlier or (), axes, key=len)


def check_key(tracer: Any, key: Any) -> None:
    """Only a mask, a slice or a position in a default index means the same to pandas and to NumPy."""
    index = tracer._labels[0]
    is_mask = getattr(getattr(key, "dtype", None), "kind", "") == "b"
    is_default = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
    if not (is_mask or isinstance(key, slice) or is_default and len(tracer._labels) == 1):
        raise lost_gradient("pandas would take this index as a label, which nd.grad does not do", _ADVICE)
