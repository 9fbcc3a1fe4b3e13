"""TensorFlow's ops that combine elements along axes."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._autodiff.numpy_calls.table import implementations, rank, sizes
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, reduced_shape
from .converters import (
    BOOL,
    FLOAT,
    INT64,
    INTEGER,
    NUMBER,
    REAL,
    cast,
    converts,
    declared,
    filled,
    require_rank,
    same_shape,
    scalar,
    size_along,
    widened,
)


def _mean(x: V, axes: tuple[int, ...], keepdims: bool) -> V:
    if x.dtype.kind not in INTEGER:
        # NumPy would warn of an empty slice.
        return f.sum(x, axes, keepdims=keepdims) * math.nan if x.size == 0 else f.mean(x, axes, keepdims=keepdims)
    total = f.sum(x, axes, keepdims=keepdims)
    return declared("TruncateDiv", total, f.element_count(x, axes, total.dtype))


def _extreme(function: Any, end: int, x: V, axes: tuple[int, ...], keepdims: bool) -> V:
    """An empty slice gives the lowest (`end` 0) or highest (1) number, where NumPy has no answer."""
    if math.prod(size_along(x, axis) for axis in normalize_axis_tuple(axes, rank(x))):
        return function(x, axes, keepdims=keepdims)
    limits = (-math.inf, math.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return cast(f.sum(x, axes, keepdims=keepdims), x.dtype) + limits[end]


def _reduce(function: Any, x: V, axes: np.ndarray, *, keep_dims: bool = False) -> V:
    return function(x, tuple(axes.ravel().tolist()), keepdims=keep_dims) if axes.size else x


def _reduced_shape(x: V, axes: V, *, keep_dims: bool) -> Shape:
    if isinstance(axes, np.ndarray):
        return reduced_shape(x.shape, tuple(axes.ravel().tolist()), keep_dims)
    if x.ndim is None or (axes.size is None and not keep_dims):
        return None
    return (None,) * (x.ndim if keep_dims else x.ndim - axes.size)


for _op_type, _function, _kinds in (
    ("Sum", lambda x, axes, keepdims: f.sum(widened(x), axes, keepdims=keepdims), NUMBER),
    ("Prod", f.prod, NUMBER),
    ("Mean", _mean, NUMBER),
    ("Max", functools.partial(_extreme, f.max, 0), REAL),
    ("Min", functools.partial(_extreme, f.min, 1), REAL),
    ("All", f.all, BOOL),
    ("Any", f.any, BOOL),
):
    converts(_op_type, "Ts", _kinds, shape=_reduced_shape)(functools.partial(_reduce, _function))


def _search(function: Any, worst: float, x: V, axis: np.ndarray, *, output_type: np.dtype = INT64) -> V:
    """A NaN loses, where in NumPy it wins."""
    require_rank(x, "the input", 1)
    return function(f.where(x == x, x, worst) if x.dtype.kind == "f" else x, scalar(axis, "the axis"))


converts("ArgMax", "Ts", REAL + BOOL, result="output_type")(functools.partial(_search, f.argmax, -math.inf))
converts("ArgMin", "Ts", REAL + BOOL, result="output_type")(functools.partial(_search, f.argmin, math.inf))


@converts("Cumsum", "Ts", NUMBER, shape=same_shape)
def running_sum(x: V, axis: np.ndarray, *, exclusive: bool = False, reverse: bool = False) -> V:
    require_rank(x, "the input", 1)
    return f.cumsum(widened(x), scalar(axis, "the axis"), exclusive=exclusive, reverse=reverse)


def _scan(ufunc: str, neutral: float, x: V, axis: np.ndarray, *, exclusive: bool = False, reverse: bool = False) -> V:
    require_rank(x, "the input", 1)
    along = normalize_axis_index(scalar(axis, "the axis"), len(sizes(x)))
    x = f.moveaxis(widened(f.flip(x, along) if reverse else x), along, 0)
    if exclusive:
        x = f.concat([filled(x, (1, *x.shape[1:]), neutral), x])[:-1]
    x = f.moveaxis(implementations[f"np.{ufunc}.accumulate"](x), 0, along)
    return f.flip(x, along) if reverse else x


converts("Cumprod", "Ts", NUMBER, shape=same_shape)(functools.partial(_scan, "multiply", 1))
converts("CumulativeLogsumexp", "Ts", FLOAT, shape=same_shape)(functools.partial(_scan, "logaddexp", -math.inf))


@converts("L2Loss", "T", FLOAT)
def l2_loss(x: V) -> V:
    return f.sum(declared("Square", widened(x))) / 2


def _normalise(function: Any, logits: V) -> V:
    require_rank(logits, "the logits", 1)
    return function(logits, -1)


converts("Softmax", "T", FLOAT)(functools.partial(_normalise, f.softmax))
converts("LogSoftmax", "T", FLOAT)(functools.partial(_normalise, f.log_softmax))
