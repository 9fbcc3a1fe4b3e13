"""Operators that reduce, normalise or accumulate along axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import along, rank, sizes
from ....ops import _functions as f
from ....ops._core.operands import V, reduced_shape
from ...allowance import reserve
from .table import axis_of, imports, integers, single, size_of, wait_for_a_run

Reduce = Callable[..., V]


def _extreme(pick: Reduce, is_max: bool) -> Reduce:
    """`pick`, with ONNX's answer for an empty slice: the far end of the type."""

    def reduce(x: V, axes: Any, keepdims: bool) -> V:
        if all(size_of(x, axis) for axis in (range(rank(x)) if axes is None else axes)):
            return pick(x, axes, keepdims=keepdims)
        limits = np.iinfo(x.dtype) if x.dtype.kind in "iu" else None
        low, high = (limits.min, limits.max) if limits else (-np.inf, np.inf) if x.dtype.kind == "f" else (False, True)
        shape: Any = reduced_shape(sizes(x), axes, keepdims)
        reserve(math.prod(shape))
        return np.full(shape, low if is_max else high, x.dtype)

    return reduce


_REDUCTIONS: dict[str, Reduce] = {
    "ReduceSum": f.sum,
    "ReduceMean": f.mean,
    "ReduceProd": f.prod,
    "ReduceMax": _extreme(f.max, is_max=True),
    "ReduceMin": _extreme(f.min, is_max=False),
    "ReduceL1": lambda x, axes, keepdims: f.sum(f.abs(x), axes, keepdims=keepdims),
    "ReduceL2": f.norm2,
    "ReduceSumSquare": lambda x, axes, keepdims: f.sum(f.square(x), axes, keepdims=keepdims),
    "ReduceLogSum": lambda x, axes, keepdims: f.log(f.sum(x, axes, keepdims=keepdims)),
    "ReduceLogSumExp": f.logsumexp,
}


def _reduction(reduce: Reduce) -> Reduce:
    def rule(data: V, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> V:
        listed = () if axes is None else tuple(dict.fromkeys(integers(axes)))
        return reduce(data, listed if listed or noop_with_empty_axes else None, keepdims=bool(keepdims))

    return rule


def _search(find: Reduce) -> Reduce:
    def rule(data: V, *, axis: int, keepdims: int, select_last_index: int = 0) -> V:
        if not select_last_index:
            return find(data, axis, keepdims=bool(keepdims))
        return size_of(data, axis) - 1 - find(f.flip(data, axis), axis, keepdims=bool(keepdims))

    return rule


def _normaliser(normalise: Reduce) -> Reduce:
    """Before opset 13, these operators took all the axes from `axis` on as one."""

    def rule(x: V, *, axis: int, legacy: bool) -> V:
        return normalise(x, tuple(range(axis_of(x, axis), rank(x))) if legacy and axis != -1 else (axis,))

    return rule


for _name, _reduce in _REDUCTIONS.items():
    imports(_name, known="axes")(_reduction(_reduce))
imports("ArgMax")(_search(f.argmax))
imports("ArgMin")(_search(f.argmin))
imports("Softmax", changed_in=13)(_normaliser(f.softmax))
imports("LogSoftmax", changed_in=13)(_normaliser(f.log_softmax))
imports("Hardmax", changed_in=13)(_normaliser(f.is_max))


@imports("CumSum", known="axis")
def cumsum(x: V, axis: Any, *, exclusive: int, reverse: int) -> V:
    return f.cumsum(x, single(axis, "axis"), exclusive=bool(exclusive), reverse=bool(reverse))


@imports("CumProd", known="axis")
def cumprod(x: V, axis: Any, *, exclusive: int, reverse: int) -> V:
    wait_for_a_run()  # where NumPy multiplies in order, which a graph's ops do not
    axis = axis_of(x, single(axis, "axis"))
    x = f.flip(x, axis) if reverse else x
    if exclusive:
        x = f.concat([f.ones_like(x[along(axis, slice(1))]), x[along(axis, slice(-1))]], axis)
    products = np.cumprod(x, axis)
    return f.flip(products, axis) if reverse else products


def _p_norm(x: V, axes: Any, p: float) -> V:
    if not 0 < p < math.inf:
        raise ValueError(f"p must be positive, not {p}")
    if p in (1, 2):
        return (f.norm1 if p == 1 else f.norm2)(x, axes, keepdims=True)
    return f.sum(f.abs(x) ** p, axes, keepdims=True) ** (1 / p)


def spatial_axes(x: V) -> tuple[int, ...]:
    """The axes of images [N, C, ...] after the channels."""
    if rank(x) < 2:
        raise ValueError(f"expected a batch of channels [N, C, ...], not the shape {x.shape}")
    return tuple(range(2, rank(x)))


imports("GlobalAveragePool")(lambda x: f.mean(x, spatial_axes(x), keepdims=True))
imports("GlobalMaxPool")(lambda x: f.max(x, spatial_axes(x), keepdims=True))
imports("GlobalLpPool")(lambda x, *, p: _p_norm(x, spatial_axes(x), p))
imports("LpNormalization")(lambda x, *, axis, p: f.safe_divide(x, _p_norm(x, axis, p)))
