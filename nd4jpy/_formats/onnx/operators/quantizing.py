"""Operators of models quantised to 8 or 16 bits. They give the quantised model's results, computed in floats."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import rank
from ....ops import _functions as f
from ....ops._core.operands import V
from ...allowance import reserve
from ..dtypes import dtype_numbered
from .table import axis_of, cast, imports, size_of

# A product of two bytes is below 2**16, so float32 adds this many of them exactly.
_EXACT_IN_FLOAT32 = 2**24 // 255**2


def _aligned(parameter: V, x: V, axis: int, block_size: int) -> V:
    """A scale or zero point for all of x, for each slice along `axis`, or for each block of slices."""
    if block_size:
        reserve(size_of(x, axis))
        return f.gather(parameter, np.arange(size_of(x, axis)) // block_size, axis)
    if rank(parameter) == 0 or parameter.size == 1:
        return f.reshape(parameter, ())
    return f.reshape(parameter, (-1, *[1] * (rank(x) - 1 - axis_of(x, axis))))


def _saturated(x: V, dtype: Any) -> V:
    return cast(f.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


@imports("QuantizeLinear")
def quantize(
    x: V,
    scale: V,
    zero: V = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> V:
    working = dtype_numbered(precision) if precision else scale.dtype
    steps = cast(f.rint(cast(x, working) / cast(_aligned(scale, x, axis, block_size), working)), np.float32)
    if zero is None:
        return _saturated(steps, dtype_numbered(output_dtype) if output_dtype else np.uint8)
    return _saturated(steps + _aligned(zero, x, axis, block_size), zero.dtype)


@imports("DequantizeLinear")
def dequantize(x: V, scale: V, zero: V = None, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0) -> V:
    steps = x if zero is None else cast(x, np.int32) - _aligned(zero, x, axis, block_size)
    result = cast(steps, np.float32) * _aligned(scale, x, axis, block_size)
    return cast(result, dtype_numbered(output_dtype) if output_dtype else scale.dtype)


@imports("MatMulInteger")
def integer_product(a: V, b: V, a_zero: V = None, b_zero: V = None) -> V:
    depth = size_of(b, -min(rank(b), 2))
    dtype = np.float32 if depth <= _EXACT_IN_FLOAT32 else np.float64
    a, b = cast(a, dtype), cast(b, dtype)
    if a_zero is not None:
        a = a - (f.expand_dims(a_zero, -1) if rank(a_zero) == 1 and rank(a) > 1 else a_zero)
    return cast(f.matmul(a, b if b_zero is None else b - b_zero), np.int64)
