"""The formulas that INDArray's methods share with the op classes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..core import defer


def _split_axes(ndim: int, axes: Any) -> tuple[list[int], list[int]]:
    """The axes that a reduction keeps, and those that it reduces."""
    if axes is None:
        return [], list(range(ndim))
    reduced = sorted(normalize_axis_tuple(axes, ndim))
    return [axis for axis in range(ndim) if axis not in reduced], reduced


def with_one_axis(x: Any, axes: Any) -> tuple[Any, int | None]:
    """x with `axes` merged into one in row-major order, and the place of that one: None if it is all of x."""
    if axes is None and x.ndim:
        return x, None
    kept, merged = _split_axes(x.ndim, axes)
    if x.ndim and not kept:
        return x, None
    if len(merged) == 1:
        return x, merged[0]
    sizes = [*(x.shape[axis] for axis in kept), math.prod(x.shape[axis] for axis in merged)]
    return x.transpose(kept + merged).reshape(sizes), len(kept)


def entropy(x: Any, log: np.ufunc = np.log, **along: Any) -> Any:
    """-sum(x * log(x)), to which a zero adds 0."""
    return np.sum(np.where(x == 0, 0, -x * log(x)), **along)


def differs(x: Any, y: Any, eps: float) -> Any:
    """Where floats differ by more than eps * max(1, |x|, |y|) or hold a NaN. An infinity equals only itself."""
    gap = abs(x - y)
    close = (gap <= eps * np.maximum(np.maximum(abs(x), abs(y)), 1)) & np.isfinite(gap)
    return ~close & (x != y)


def p_norm(x: Any, y: Any = None, *, p: float = 2, axis: Any = None, keepdims: bool = False) -> Any:
    """The p-norm of x, or of x - y, for a finite p > 0, with neither overflow nor underflow.

    One fused pass sums the powers. Only a slice whose sum left the safe range is then done again, scaled.
    """
    values = x if y is None else x - y
    if values.dtype.kind == "c":
        values = abs(values)
    total = (np.square(values) if p == 2 else abs(values) ** p).sum(axis)
    shape = values.shape
    kept, reduced = _split_axes(len(shape), axis)
    limits = np.finfo(total.dtype)
    least, most = limits.tiny / limits.eps, limits.max

    def take_root(out: np.ndarray, total: np.ndarray, *operands: np.ndarray) -> None:
        out, total = out.reshape(total.shape), total[()]  # a scalar, if it can be, is several times faster
        out[...] = _root(total, p)
        unsafe = (total < least) | (total > most)
        if 0 in shape or not (unsafe.any() if unsafe.ndim else unsafe):
            return
        slices = [np.broadcast_to(operand, shape).transpose(kept + reduced)[unsafe] for operand in operands]
        rows = abs(slices[0] if len(slices) == 1 else slices[0] - slices[1]).reshape(len(slices[0]), -1)
        largest = rows.max(axis=1)
        scale = np.where((largest > 0) & np.isfinite(largest), largest, 1)
        out[unsafe] = scale * _root(((rows / scale[:, None]) ** p).sum(axis=1), p)

    result_shape = [size if place in kept else 1 for place, size in enumerate(shape)] if keepdims else total.shape
    inputs = [total, x] if y is None else [total, x, y]
    return defer("norm_root", take_root, inputs, result_shape, total.dtype, not result_shape)


def _root(total: np.ndarray, p: float) -> np.ndarray:
    return np.sqrt(total) if p == 2 else total ** (1 / p)
