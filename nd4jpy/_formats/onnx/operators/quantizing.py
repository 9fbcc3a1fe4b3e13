"""Operators of models quantised to 8 or 16 bits. They give the quantised model's results, computed in floats."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import rank, sizes
from ....ops import _functions as f
from ....ops._core.operands import V
from ...allowance import reserve
from ..dtypes import dtype_numbered
from .layers import convolution, per_channel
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
    if working.kind != "f":  # the quotient is still rounded, not cut, and float64 holds every int32
        working = np.dtype(np.float64)
    steps = cast(f.rint(cast(x, working) / cast(_aligned(scale, x, axis, block_size), working)), np.float32)
    if zero is None:
        return _saturated(steps, dtype_numbered(output_dtype) if output_dtype else np.uint8)
    return _saturated(steps + _aligned(zero, x, axis, block_size), zero.dtype)


@imports("DequantizeLinear")
def dequantize(x: V, scale: V, zero: V = None, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0) -> V:
    steps = x if zero is None else cast(x, np.int32) - _aligned(zero, x, axis, block_size)
    result = cast(steps, np.float32) * _aligned(scale, x, axis, block_size)
    return cast(result, dtype_numbered(output_dtype) if output_dtype else scale.dtype)


def _centred(x: V, zero: V, terms: int) -> V:
    """x less its zero point, in floats that can add up so many products of bytes exactly."""
    x = cast(x, np.float32 if terms <= _EXACT_IN_FLOAT32 else np.float64)
    return x if zero is None else x - zero


def _per_row(parameter: V, a: V) -> V:
    return f.expand_dims(parameter, -1) if parameter is not None and rank(parameter) == 1 < rank(a) else parameter


def _requantized(totals: V, scale: V, other_scale: V, result_scale: V, zero: V) -> V:
    factor = cast(scale, np.float32) * other_scale / result_scale
    return _saturated(f.rint(cast(cast(totals, np.int32), np.float32) * factor) + zero, zero.dtype)


@imports("MatMulInteger")
def integer_product(a: V, b: V, a_zero: V = None, b_zero: V = None) -> V:
    depth = size_of(b, -min(rank(b), 2))
    return cast(f.matmul(_centred(a, _per_row(a_zero, a), depth), _centred(b, b_zero, depth)), np.int64)


@imports("QLinearMatMul")
def quantized_product(a: V, a_scale: V, a_zero: V, b: V, b_scale: V, b_zero: V, scale: V, zero: V) -> V:
    totals = integer_product(a, b, a_zero, b_zero)
    # A vector operand loses its axis in the product, so the other's scales need none for it.
    a_scale = _per_row(a_scale, a) if rank(b) > 1 else a_scale
    a_scale, b_scale, scale, zero = (
        f.reshape(each, ()) if math.prod(sizes(each)) == 1 else each for each in (a_scale, b_scale, scale, zero)
    )
    return _requantized(totals, a_scale, b_scale, scale, zero)


@imports("ConvInteger")
def integer_convolution(x: V, w: V, x_zero: V = None, w_zero: V = None, **window: Any) -> V:
    terms = math.prod(sizes(w)[1:])
    x_zero = None if x_zero is None else f.reshape(x_zero, ())
    w_zero = None if w_zero is None else f.reshape(w_zero, (-1, *[1] * (w.ndim - 1)))
    return cast(convolution(_centred(x, x_zero, terms), _centred(w, w_zero, terms), **window), np.int64)


@imports("QLinearConv")
def quantized_convolution(
    x: V, x_scale: V, x_zero: V, w: V, w_scale: V, w_zero: V, scale: V, zero: V, bias: V = None, **window: Any
) -> V:
    totals = integer_convolution(x, w, x_zero, w_zero, **window)
    totals = totals if bias is None else totals + per_channel(bias, w)
    return _requantized(totals, x_scale, per_channel(w_scale, w), scale, zero)
