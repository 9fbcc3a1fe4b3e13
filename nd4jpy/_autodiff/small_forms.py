"""The one call of NumPy's that does a common op's work on small plain arrays, once a program knows its shapes."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops._core import layout
from ..ops._core.op import Op
from ..ops._core.operands import V, as_array, shape_of
from ..ops._custom import arithmetic, joining, shapes
from ..ops._custom.linear import Backprop
from ..ops._numbered import copies, reductions
from .core import Call

_LARGE = 1 << 14  # elements; such a result belongs in the queue, even if its operands are small
_RESHAPES = (
    shapes.Reshape, shapes.ExpandDims, shapes.Squeeze, shapes.AsMatrix, layout.ReshapeAs, layout.KeepDims, layout.Align,
)  # fmt: skip
_REDUCTIONS = {reductions.Sum: np.sum, reductions.Mean: np.mean, reductions.Max: np.max, reductions.Min: np.min}


def small_form(op: Any, results: Sequence[V], knows_shapes: bool) -> Call | None:
    """For an op that has just given these results."""
    cls, shape, dtype = type(op), results[0].shape, results[0].dtype
    if cls is copies.Cast and not isinstance(op.x, (int, float, complex)):
        return Call(operator.methodcaller("astype", dtype), 1)
    if not knows_shapes:
        return Call(_where, 3) if cls is copies.Where else None
    if math.prod(shape) >= _LARGE or not hasattr(op.x, "shape"):
        return None
    if cls is Backprop and any(op.of == each.op_name for each in _RESHAPES) or cls in _RESHAPES:
        return Call(operator.methodcaller("reshape", shape), 1)
    if cls in _REDUCTIONS:
        return _reduction(op)
    if cls in (shapes.Transpose, shapes.Permute) and len(op.args) == 1:
        return Call(operator.methodcaller("transpose", op._axes(op.x.ndim, ())), 1)
    if cls in (layout.BroadcastLike, shapes.BroadcastTo):
        return Call(_spread, 1, shape, dtype)
    if cls is layout.SumLike and np.broadcast_shapes(op.x.shape, shape) == op.x.shape:
        padded = (1,) * (op.x.ndim - len(shape)) + shape
        return Call(_summed, 1, tuple(axis for axis, size in enumerate(padded) if size != op.x.shape[axis]), shape)
    if cls is arithmetic.MatMul:
        return _product(op)
    if cls in (shapes.Identity, copies.OldIdentity):
        return Call(np.asarray, 1)
    if cls is layout.ElementCount:
        return Call(dtype.type, 0, layout.count_along(op.x.shape, op.dimensions))
    if cls in (copies.ZerosLike, copies.Ones):
        return Call(np.zeros if cls is copies.ZerosLike else np.ones, 0, shape, dtype)
    return _joining(op) or (Call(np.where, 3) if cls is copies.Where else None)


def _reduction(op: Any) -> Call:
    axes = op.dimensions
    options = {} if axes is None else {"axis": axes[0] if len(axes) == 1 else axes}
    return Call(_REDUCTIONS[type(op)], 1, **options, **({"keepdims": True} if op.keepdims else {}))


def _product(op: Any) -> Call:
    turns = (bool(op.transpose_a) and op.x.ndim > 1, bool(op.transpose_b) and op.y.ndim > 1)
    return Call(_turned_product, 2, *turns) if any(turns) else Call(np.matmul, 2)


def _joining(op: Op) -> Call | None:
    cls, axis = type(op), getattr(op, "axis", 0)
    if cls is joining.Concat:
        return Call(lambda *parts: np.concatenate(parts, axis), len(op.args))
    if cls is joining.Stack and axis == 0:
        return Call(lambda *parts: np.array(parts), len(op.args))
    if cls is joining.SplitLike and len(op.args) > 2:
        ends = np.cumsum([shape_of(as_array(like))[axis] for like in op.args[1:]]).tolist()  # type: ignore[index]
        before = (slice(None),) * (axis % op.x.ndim)
        parts = [(*before, slice(start, end)) for start, end in zip([0, *ends], ends, strict=False)]
        return Call(lambda x: [x[part] for part in parts], 1)
    return None


def _where(condition: Any, x: Any, y: Any) -> Any:
    """Of scalars, NumPy's takes a microsecond."""
    if type(condition) is np.bool_ and type(chosen := x if condition else y) is np.float64:
        if type(x) in (np.float64, int, float) and type(y) in (np.float64, int, float):
            return chosen
    return np.where(condition, x, y)


def _spread(x: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    result = np.empty(shape, dtype)
    result[...] = x
    return result


def _summed(x: Any, axes: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    return np.add.reduce(x, axes).reshape(shape)


def _turned_product(a: Any, b: Any, turns_a: bool, turns_b: bool) -> np.ndarray:
    return (a.mT if turns_a else a) @ (b.mT if turns_b else b)
