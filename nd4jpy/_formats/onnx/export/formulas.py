"""Ops that have no ONNX operator, as functions of graph variables that record simpler ops.

Most come from the op's own declaration. The tables hold those whose declaration needs real values, and the operators
that onnxruntime has for float32 only.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .... import ops
from ...._autodiff.composite import CompositeOp
from ...._samediff.losses import ClassMask
from ....ops import _functions as f
from ....ops._core.elementwise import BroadcastOp, ElementwiseOp, ScalarOp
from ....ops._core.operands import V, is_known, is_literal, result_dtype, shape_of
from ....ops._core.reduction import ReductionOp
from ....ops._core.registry import by_ufunc
from ....ops._custom.pooling import AveragePool, SumPool
from ....ops._layers.formula import FormulaOp
from .layers import layer_formula

Formula = Callable[..., Any]

# erf(x) is 1 to the last bit from here on, and this many Gauss-Legendre nodes integrate up to there.
_ERF_SATURATION, _ERF_NODES = 6.0, 24


def _hypot(x: V, y: V) -> V:
    large, small = f.maximum(abs(x), abs(y)), f.minimum(abs(x), abs(y))
    return f.where((small == 0) | f.isinf(large), large, large * f.sqrt(1 + f.square(small / large)))


def _log1p(x: V) -> V:
    rounded = 1 + x  # x / (rounded - 1) makes up for the rounding
    return f.where((rounded == 1) | (x == np.inf), x, f.log(rounded) * (x / (rounded - 1)))


def _expm1(x: V) -> V:
    return f.where(abs(x) < 1, f.tanh(x * 0.5) * (f.exp(x) + 1), f.exp(x) - 1)


def _signbit(x: V) -> V:
    return (x < 0) | (1 / x < 0) if x.dtype.kind == "f" else x < 0


def _logaddexp(x: V, y: V) -> V:
    return f.maximum(x, y) + f.where(x == y, math.log(2), f.log1p(f.exp(-abs(x - y))))


def _atan2(y: V, x: V) -> V:
    ratio = f.where(abs(y) == abs(x), f.sign(abs(x)), abs(y / x))
    return f.copysign(f.where(f.signbit(x), math.pi - f.atan(ratio), f.atan(ratio)), y)


def _remainder(x: V, y: V) -> V:
    rest = f.fmod(x, y)
    return f.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _floor_divide(x: V, y: V) -> V:
    rest = f.fmod(x, y)
    step = (rest != 0) & ((rest < 0) != (y < 0))
    if x.dtype.kind != "f":
        return ops.TruncateDiv.apply(x, y) - f.cast(step, x.dtype)
    return f.where(y == 0, x / y, f.rint((x - rest) / y) - f.cast(step, x.dtype))


def _atan(x: V) -> V:
    """The float32 answer, corrected by the tangent of its error."""
    x = f.clip(x, -1e30, 1e30)
    rough = f.cast(f.atan(f.cast(x, np.float32)), np.float64)
    cos, sin = f.cos(rough), f.sin(rough)
    return rough + (x * cos - sin) / (cos + x * sin)


def _erf(x: V) -> V:
    nodes, weights = np.polynomial.legendre.leggauss(2 * _ERF_NODES)  # the integrand is even, so half of them do
    x = f.clip(x, -_ERF_SATURATION, _ERF_SATURATION)
    heights = f.exp(f.expand_dims(f.square(x), -1) * -np.square(nodes[_ERF_NODES:]))
    return x * f.sum(heights * (weights[_ERF_NODES:] * 2 / math.sqrt(math.pi)), -1)


def _asinh(x: V) -> V:
    size = abs(x)
    moderate = f.log1p(size + size * size / (1 + f.sqrt(1 + size * size)))
    return f.sign(x) * f.where(size > 1e9, f.log(size) + math.log(2), moderate)


def _second(x: V, y: V) -> V:
    return f.where(f.zeros_like(x), x, y)


def _softplus(x: V) -> V:
    return f.maximum(x, 0) + f.log1p(f.exp(-abs(x)))


# Each takes the operands, already in the type to compute in, and then the op's extra arguments.
_ELEMENTWISE: dict[Any, Formula] = {
    np.square: lambda x: x * x,
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.fabs: abs,
    np.not_equal: lambda x, y: ~(x == y),
    np.isfinite: lambda x: ~(f.isinf(x) | f.isnan(x)),
    np.signbit: _signbit,
    np.copysign: lambda x, y: f.where(f.signbit(y), -1, 1).astype(x.dtype) * abs(x),
    np.trunc: lambda x: f.sign(x) * f.floor(abs(x)) if x.dtype.kind == "f" else x,
    np.log1p: _log1p,
    np.expm1: _expm1,
    np.log2: lambda x: f.log(x) / math.log(2),
    np.log10: lambda x: f.log(x) / math.log(10),
    np.exp2: lambda x: 2.0**x,
    np.cbrt: lambda x: f.sign(x) * abs(x) ** (1 / 3),
    np.float_power: lambda x, y: x**y,
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.radians: lambda x: x * (math.pi / 180),
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.degrees: lambda x: x * (180 / math.pi),
    np.fmax: lambda x, y: f.where(f.isnan(y) | (x > y), x, y),
    np.fmin: lambda x, y: f.where(f.isnan(y) | (x < y), x, y),
    np.hypot: _hypot,
    np.arctan2: _atan2,
    np.logaddexp: _logaddexp,
    np.logaddexp2: lambda x, y: _logaddexp(x * math.log(2), y * math.log(2)) / math.log(2),
    np.heaviside: lambda x, y: f.where(x == 0, y, f.maximum(f.sign(x), 0)),
    np.remainder: _remainder,
    np.floor_divide: _floor_divide,
    ops.Erfc: lambda x: 1 - f.erf(f.cast(x, np.float64)),
    ops.NormalCdf: lambda x: 0.5 * f.erfc(f.cast(x, np.float64) * -math.sqrt(0.5)),
    ops.Swish: lambda x: x * f.sigmoid(x),
    ops.LogSigmoid: lambda x: -_softplus(-x),
    ops.RectifiedLinear: f.maximum,
    ops.ZerosLike: lambda x: f.broadcast_like(np.zeros((), x.dtype), x),
    ops.Ones: lambda x: f.broadcast_like(np.ones((), x.dtype), x),
    ops.Set: _second,
    ops.CopyOp: _second,
    ops.Clip: lambda x, low, high: f.minimum(f.maximum(x, low), high),
}
IN_FLOAT64: dict[Any, Formula] = {
    ops.Tan: lambda x: f.sin(x) / f.cos(x),
    ops.ATan: _atan,
    ops.ASin: lambda x: f.atan(x / f.sqrt((1 - x) * (1 + x))),
    ops.ACos: lambda x: 2 * f.atan(f.sqrt((1 - x) / (1 + x))),
    ops.Sinh: lambda x: f.tanh(x) * f.cosh(x),
    ops.Cosh: lambda x: (f.exp(x) + f.exp(-x)) * 0.5,
    ops.ASinh: _asinh,
    ops.ACosh: lambda x: 2 * f.asinh(f.sqrt((x - 1) * 0.5)),
    ops.ATanh: lambda x: (f.log1p(x) - f.log1p(-x)) * 0.5,
    ops.Erf: _erf,
    ops.SoftPlus: _softplus,
    ops.SoftSign: lambda x: x / (1 + abs(x)),
    ops.LeakyReLU: lambda x, alpha: f.where(x < 0, alpha * x, x),
    ops.ELU: lambda x: f.where(x < 0, f.expm1(x), x),
    ops.SELU: lambda x: f.where(x > 0, 1.0507009873554805 * x, 1.7580993408473766 * f.expm1(x)),
    ops.HardSigmoid: lambda x: f.clip(0.2 * x + 0.5, 0, 1),
}


def loop_dtype(op: Any) -> Any:
    """The one dtype in which an elementwise op takes its operands."""
    return result_dtype(*op.args) if op.predicate else op.z.dtype


def _elementwise(op: Any) -> Formula | None:
    cls, extras = type(op), tuple(op._extras.values())
    if isinstance(op, ScalarOp):
        return lambda x: op.formula.apply(x, op.properties["scalar"])
    if isinstance(op, BroadcastOp):
        return lambda x, y: op.formula.apply(x, y if op.dimensions is None else f.align(y, x, op.dimensions))
    if hasattr(op, "reverses"):
        return lambda x, y: op.reverses.apply(y, x)
    if op.ufunc is not None and by_ufunc[op.ufunc] is not cls:
        return op.ufunc
    dtype = loop_dtype(op)
    if op.predicate and dtype.kind == "b":  # a test may subtract
        dtype = np.dtype(np.int32)
    known = IN_FLOAT64.get(cls) if dtype == np.float64 else None
    formula = known or _ELEMENTWISE.get(op.ufunc or cls) or getattr(cls, "compose", getattr(cls, "reference", None))
    if formula is None:
        return None

    def typed(*operands: V) -> V:
        graph = next(each.same_diff for each in operands if not is_literal(each))
        operands = tuple(graph.constant(None, each, dtype) if is_literal(each) else each for each in operands)
        return formula(*(each.astype(dtype, copy=False) for each in operands), *extras)

    return typed


def _variance(x: V, ddof: float, **along: Any) -> V:
    squares = f.sum(f.square(x - f.mean(x, along["axis"], keepdims=True)), **along)
    return squares / (f.element_count(x, along["axis"], x.dtype) - ddof)


def _log_sum_exp(x: V, **along: Any) -> V:
    top = f.max(x, along["axis"], keepdims=True)
    top = f.where(f.isfinite(top), top, 0)
    kept = top + f.log(f.sum(f.exp(x - top), along["axis"], keepdims=True))
    return kept if along["keepdims"] else f.sum(kept, along["axis"])


# As an op's `combine`.
_REDUCTIONS: dict[Any, Formula] = {
    ops.Var: _variance,
    ops.Std: lambda x, ddof, **along: f.sqrt(_variance(x, ddof, **along)),
    ops.LogSumExp: _log_sum_exp,
    ops.NormP: lambda x, p, **along: f.sum(abs(x) ** p, **along) ** (1 / p) if 0 < p < math.inf else None,
    ops.Any: lambda x, **along: f.sum(x != 0, **along) > 0,
    ops.All: lambda x, **along: f.sum(x == 0, **along) == 0,
    ops.CountNonZero: lambda x, **along: f.sum(x != 0, **along),
    ops.IAMax: lambda x, **along: f.argmax(abs(x), **along),
    ops.IAMin: lambda x, **along: f.argmin(abs(x), **along),
    ops.EuclideanDistance: lambda x, y, **along: f.norm2(x - y, **along),
    ops.CosineSimilarity: lambda x, y, **along: f.sum(x * y, **along) / (f.norm2(x, **along) * f.norm2(y, **along)),
    ops.CosineDistance: lambda x, y, **along: 1 - f.cosine_sim(x, y, along["axis"]),
}
_REDUCTIONS |= {ops.LogicalAny: _REDUCTIONS[ops.Any], ops.LogicalAll: _REDUCTIONS[ops.All]}
_REDUCTIONS[ops.NonZeroCount] = _REDUCTIONS[ops.CountNonZero]


def _reduction(op: Any) -> Formula | None:
    if getattr(op, "all_pairs", False) or (len(op.args) > 1 and op.x.ndim != op.y.ndim):
        return None
    combine = _REDUCTIONS.get(type(op), op.combine)

    def reduce(*operands: V) -> V:
        if op.needs_floats:
            operands = tuple(each.astype(op.z.dtype, copy=False) for each in operands)
        return combine(*operands, *op._extras.values(), axis=op.dimensions, keepdims=op.keepdims)

    return reduce


# Each takes the op and then its operands.
_OTHERS: dict[Any, Any] = {
    ops.Flip: lambda op, x: x[_flipped(x, op.axes or None)],
    ops.Reverse: lambda op, x: x[_flipped(x, op.dimensions)],
    ops.Slice: lambda op, x: x[op.index(x.shape, ())],
    ops.Stack: lambda op, *parts: f.concat([f.expand_dims(part, op.axis) for part in parts], op.axis),
    ops.Unstack: lambda op, x: [f.gather(x, index, op.axis) for index in range(len(op.outputs))],
    ops.SoftMaxDerivative: lambda op, x: (share := f.softmax(x, op.dimensions)) * (1 - share),
    SumPool: lambda op, x: AveragePool(x, count_include_pad=True, **op.properties).z * math.prod(op.kernel),
    ClassMask: lambda op, labels, logits: labels[..., None] == np.arange(logits.shape[-1]),
}


def _flipped(x: V, axes: Any) -> tuple[slice, ...]:
    chosen = range(x.ndim) if axes is None else [axis % x.ndim for axis in axes]
    return tuple(slice(None, None, -1 if axis in chosen else 1) for axis in range(x.ndim))


def formula_of(op: Any) -> Formula | None:
    """A function of the op's operands that gives its outputs by other ops."""
    if type(op) in _OTHERS and not getattr(op, "ceil_mode", False):
        return lambda *operands: _OTHERS[type(op)](op, *operands)
    if isinstance(op, ElementwiseOp):
        return _elementwise(op)
    if isinstance(op, ReductionOp):
        return _reduction(op)
    if isinstance(op, FormulaOp):
        return layer_formula(op)
    # An op's own code may look at its operands' sizes. Broadcasting arithmetic and the check of labels do not.
    if hasattr(op, "_ufunc") or op.op_name == "matching_labels" or all(is_known(shape_of(each)) for each in op.args):
        return (lambda *operands: op.compute(*operands, **op._settings)) if isinstance(op, CompositeOp) else op.forward
    return None
