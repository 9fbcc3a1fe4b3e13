"""Elementwise operators whose attributes, or whose treatment of integers, no op of ours has."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import values
from ....ops import _functions as f
from ....ops._core.operands import V, is_literal
from ....ops._numbered.remainders import TruncateDiv
from ..dtypes import dtype_numbered
from .table import cast, choice, imports, single

imports("Identity")(lambda x: x)
imports("Max")(lambda *inputs: functools.reduce(f.maximum, inputs))
imports("Min")(lambda *inputs: functools.reduce(f.minimum, inputs))
imports("Sum")(lambda *inputs: functools.reduce(f.add, inputs))
imports("Mean")(lambda *inputs: functools.reduce(f.add, inputs) / len(inputs))
imports("Div")(lambda a, b: a / b if a.dtype.kind == "f" else TruncateDiv.apply(a, b))
imports("Mod")(lambda a, b, *, fmod: f.fmod(a, b) if fmod else f.remainder(a, b))
imports("PRelu")(lambda x, slope: f.where(x < 0, slope * x, x))
imports("HardSigmoid")(lambda x, *, alpha, beta: f.clip(alpha * x + beta, 0, 1))
# `saturate` and `round_mode` concern only floats of 8 bits.
imports("Cast")(lambda x, *, to, saturate=1, round_mode="up": cast(x, dtype_numbered(to)))
imports("CastLike")(lambda x, like, *, saturate=1, round_mode="up": cast(x, like.dtype))


@imports("Pow", scalars="exponent")
def power(base: V, exponent: V) -> V:
    is_whole = type(exponent) is int if is_literal(exponent) else exponent.dtype.kind != "f"
    if is_literal(exponent) and exponent in (2, 3) and (is_whole or base.dtype.kind == "f"):
        return f.square(base) if exponent == 2 else f.square(base) * base
    if base.dtype.kind == "f" or not is_whole:
        return f.pow(base, exponent)
    # NumPy refuses negative integer powers, which are 0 unless the base is 1 or -1.
    exponent = np.int64(exponent) if is_literal(exponent) else cast(exponent, np.int64)
    return f.where((f.abs(base) != 1) & (exponent < 0), 0, f.pow(base, abs(exponent)))


@imports("BitShift")
def bit_shift(x: V, y: V, *, direction: str) -> V:
    return choice(direction, {"LEFT": f.left_shift, "RIGHT": f.right_shift}, "direction")(x, y)


@imports("BitCast")
def bit_cast(x: V, *, to: int) -> V:
    dtype = dtype_numbered(to)
    if dtype.itemsize != x.dtype.itemsize:
        raise ValueError(f"the bits of {x.dtype} do not make {dtype}, which has another width")
    if dtype == x.dtype or "f" not in (dtype.kind, x.dtype.kind):
        return cast(x, dtype)
    return np.array(values(x)).view(dtype)


@imports("Elu")
def elu(x: V, *, alpha: float) -> V:
    return f.elu(x) if alpha == 1 else f.where(x < 0, alpha * f.elu(x), x)


@imports("Celu")
def celu(x: V, *, alpha: float) -> V:
    # ONNX's own function body for it has the two sides swapped when alpha is negative.
    return f.where(x < 0, alpha * f.expm1(f.minimum(x, 0) / alpha), x)


@imports("Selu")
def selu(x: V, *, alpha: float, gamma: float) -> V:
    return gamma * elu(x, alpha=alpha)


@imports("IsInf")
def is_inf(x: V, *, detect_negative: int, detect_positive: int) -> V:
    if detect_negative and detect_positive:
        return f.isinf(x)
    return x == -np.inf if detect_negative else x > np.finfo(x.dtype).max if detect_positive else x > np.inf


@imports("Clip")
def clip(x: V, min: Any = None, max: Any = None) -> V:
    with np.errstate(over="ignore"):  # the attributes' defaults are the limits of float32
        bounds = [float(x.dtype.type(bound)) if is_literal(bound) else bound for bound in (min, max)]
    return f.clip(x, *bounds)


@imports("Dropout", known="ratio training_mode")
def dropout(x: V, ratio: Any = 0.5, training_mode: Any = False, *, output_count: int, seed: int = 0) -> list[V]:
    if single(training_mode, "training_mode") and single(ratio, "ratio"):
        raise NotImplementedError("in training mode")
    return [x, f.ones_like(x)] if output_count > 1 else [x]
