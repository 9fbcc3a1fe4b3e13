"""The functions whose signatures do not follow from an op's declaration."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._ndarray import adopt
from ._core import layout as _layout
from ._core.operands import Axes, V, as_array, as_axes, as_operand, is_known, shape_of
from ._core.symbol import Symbol, functions
from ._numbered.copies import Cast, Clip, OldIdentity, Ones, Where, ZerosLike
from ._numbered.reductions import Norm2
from ._numbered.slice_transforms import IsMax, LogSoftMax, Reverse, SoftMax

__all__ = ["cast", "clip", "identity", "is_max", "log_softmax", "reverse", "round", "softmax", "unit_vec", "where"]


def where(condition: V, x: V, y: V) -> V:
    """x where the condition is true, else y."""
    return Where.apply(condition, x, y)


def clip(x: V, min: V = None, max: V = None) -> V:
    """x limited to [min, max]. Either bound may be an array, or None for no bound."""
    if min is not None and max is not None:
        return Clip.apply(x, min, max)
    if min is None and max is None:
        return OldIdentity.apply(x)
    return functions().maximum(x, min) if max is None else functions().minimum(x, max)


def cast(x: V, dtype: Any) -> V:
    """x converted to `dtype`."""
    x = as_operand(x)
    return Cast(x, dtype=dtype).z if isinstance(x, Symbol) else as_array(x).astype(dtype)


def identity(x: V, dtype: Any = None) -> V:
    """A copy of the array x, as in ND4J. For an integer, the identity matrix of that size, as in NumPy."""
    if isinstance(x, (int, np.integer)):
        return adopt(np.identity(int(x), dtype))
    return OldIdentity.apply(x) if dtype is None else cast(x, dtype)


def round(x: V, decimals: int = 0) -> V:
    """x rounded to `decimals` places with halves to even, as in NumPy. `ops.Round` sends halves away from zero."""
    x = as_array(as_operand(x))
    if not isinstance(x, Symbol):
        return np.round(x, decimals)
    is_integer = x.dtype is not None and x.dtype.kind in "iu"
    if decimals >= 0 and is_integer:
        return x
    scale = 10.0 ** abs(decimals)
    rint = functions().rint
    rounded = rint(x) if decimals == 0 else rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale
    return cast(rounded, x.dtype) if is_integer else rounded


def softmax(x: V, axis: Axes = None) -> V:
    """exp(x) / sum(exp(x)) without overflow. By default along the last axis, or down a column vector."""
    return SoftMax(x, dimensions=axis)._value()


def log_softmax(x: V, axis: Axes = None) -> V:
    """The logarithm of `softmax`, finite even where that underflows."""
    return LogSoftMax(x, dimensions=axis)._value()


def is_max(x: V, axis: Axes = None) -> V:
    """1 at the first largest element along `axis`, or of the whole array, and 0 elsewhere."""
    return IsMax(x, dimensions=axis)._value()


def reverse(x: V, axis: Axes = None) -> V:
    """A copy of x with `axis`, or every axis, reversed."""
    return Reverse(x, dimensions=axis)._value()


def unit_vec(x: V, axis: Axes = None) -> V:
    """x divided by its Euclidean length, which is taken along `axis` or over the whole array. Zeros stay zeros."""
    return functions().safe_divide(x, Norm2.apply(x, axis, keepdims=True))


# What gradient rules use besides


def zeros_like(x: V) -> V:
    """Zeros of the shape and dtype of x."""
    return ZerosLike.apply(x)


def ones_like(x: V) -> V:
    """Ones of the shape and dtype of x."""
    return Ones.apply(x)


def _like(op: type[_layout.LikeOp], x: V, like: V, dimensions: Axes = None) -> V:
    if dimensions is None and is_known(shape_of(like)) and shape_of(x) == shape_of(like):
        return x
    return op(x, like, dimensions=dimensions)._value()


def sum_like(x: V, like: V) -> V:
    """x summed back to the shape of `like`, which undoes broadcasting."""
    return _like(_layout.SumLike, x, like)


def broadcast_like(x: V, like: V) -> V:
    """x broadcast to the shape of `like`."""
    return _like(_layout.BroadcastLike, x, like)


def reshape_as(x: V, like: V) -> V:
    """x in the shape of `like`."""
    return _like(_layout.ReshapeAs, x, like)


def align(x: V, like: V, dimensions: Axes) -> V:
    """x with axes of size 1 added, so that it spans `dimensions` of `like`."""
    return _like(_layout.Align, x, like, dimensions)


def keep_dims(x: V, like: V, dimensions: Axes) -> V:
    """x, a reduction of `like` along `dimensions`, with those axes put back at size 1."""
    return _layout.KeepDims(x, like, dimensions=dimensions)._value()


def element_count(x: V, axis: Axes = None, dtype: Any = np.int64) -> V:
    """The number of elements along `axis`: a Python int if it is known, else a scalar of `dtype` in x's graph."""
    count = _layout.count_along(shape_of(x), as_axes(axis))
    return _layout.ElementCount(x, dimensions=axis, dtype=dtype).z if count is None else count
