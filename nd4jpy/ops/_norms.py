"""Norms that neither overflow nor underflow, at the cost of the plain formula when it would do neither."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._ndarray import NDArray, defer
from ._operands import resolve_axes


def p_norm(x: Any, y: Any = None, *, p: float = 2, axis: Any, keepdims: bool) -> NDArray:
    """The p-norm of x, or of x - y, for a finite p > 0.

    One fused pass sums the powers. A slice whose sum left the safe range is then done again, scaled.
    """
    values = x if y is None else x - y
    if values.dtype.kind == "c":
        values = abs(values)
    total = np.sum(np.square(values) if p == 2 else abs(values) ** p, axis=axis, keepdims=True)
    shape, axes = values.shape, resolve_axes(axis, values.ndim)
    kept = [other for other in range(len(shape)) if other not in axes]
    limits = np.finfo(total.dtype)

    def take_root(out: np.ndarray, total: np.ndarray, *operands: np.ndarray) -> None:
        total = total.reshape([shape[other] for other in kept])
        out = out.reshape(total.shape)
        with np.errstate(all="ignore"):
            out[...] = _root(total, p)
            unsafe = (total < limits.tiny / limits.eps) | (total > limits.max)
            if 0 in shape or not unsafe.any():
                return
            slices = [np.broadcast_to(operand, shape).transpose(*kept, *axes)[unsafe] for operand in operands]
            rows = abs(slices[0] if len(slices) == 1 else slices[0] - slices[1]).reshape(len(slices[0]), -1)
            largest = rows.max(axis=1)
            if largest.any():
                scale = np.where((largest > 0) & np.isfinite(largest), largest, 1)
                out[unsafe] = scale * _root(((rows / scale[:, None]) ** p).sum(axis=1), p)

    result_shape = total.shape if keepdims else tuple(shape[other] for other in kept)
    return defer("norm_root", take_root, [total, x] if y is None else [total, x, y], result_shape, total.dtype)


def _root(total: np.ndarray, p: float) -> np.ndarray:
    return np.sqrt(total) if p == 2 else total ** (1 / p)
