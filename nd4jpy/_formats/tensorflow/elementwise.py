"""TensorFlow's elementwise ops. Most are just the op classes that declare their names."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import NotKnownYet, rank, sizes, values
from ..._ndarray import defer
from ..._samediff import SDVariable
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, broadcast_shapes, shapes_agree
from ...ops._numbered.activations import Relu6
from .converters import (
    ANY,
    BOOL,
    FLOAT,
    INEXACT,
    INTEGER,
    NUMBER,
    REAL,
    as_declared,
    cast,
    common_shape,
    converts,
    declared,
    same_shape,
)

as_declared("Identity StopGradient OnesLike ZerosLike", "T", ANY)
as_declared("Neg Sign Square Reciprocal", "T", NUMBER)
as_declared("Abs Relu", "T", REAL)
as_declared("Sqrt Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh", "T", INEXACT)
as_declared("Ceil Floor Rint Erf Erfc Softplus Softsign Elu Selu", "T", FLOAT)
as_declared("IsFinite IsInf IsNan", "T", FLOAT, result=bool)
as_declared("Invert", "T", INTEGER)
as_declared("LogicalNot", "T", BOOL)

as_declared("Add AddV2 Sub Mul Pow", "TT", NUMBER)
as_declared("Maximum Minimum FloorMod", "TT", REAL)
as_declared("Atan2", "TT", FLOAT)
as_declared("Greater GreaterEqual Less LessEqual", "TT", REAL, result=bool)
as_declared("BitwiseAnd BitwiseOr BitwiseXor", "TT", INTEGER)
as_declared("LogicalAnd LogicalOr", "TT", BOOL)
as_declared("SelectV2", "bTT", ANY)

converts("Mod TruncateMod", "TT", REAL)(lambda x, y: f.fmod(x, y))
converts("Relu6", "T", REAL)(lambda x: Relu6.apply(x))
converts("IdentityN", "?*", result=None, outputs="inputs")(lambda *inputs: list(inputs))
converts("DeepCopy Snapshot", "T")(functools.partial(declared, "Identity"))
converts("NoOp", "", result=None, outputs=0)(lambda: [])


@converts("CheckNumerics CheckNumericsV2", "T", FLOAT, shape=same_shape)
def check_numerics(x: V, *, message: str = "") -> V:
    if not np.isfinite(values(x)).all():
        raise ValueError(f"a tensor that must be finite holds NaN or infinity: {message!r}")
    return x


@converts("EnsureShape", "T", shape=lambda x, shape: common_shape(x.shape, shape))
@converts(
    "PlaceholderWithDefault", "T", shape=lambda x, shape: shape, always_deferred=True
)  # so it may be fed any size
def ensure_shape(x: V, *, shape: Shape = None) -> V:
    if common_shape(x.shape, shape) != x.shape:
        raise NotKnownYet
    return x


@converts("ClipByValue", "TTT", REAL)
def clip(x: V, low: V, high: V) -> V:
    return f.maximum(f.minimum(x, high), low)


@converts("Div RealDiv", "TT", NUMBER)
def divide(x: V, y: V) -> V:
    """Integers are divided as in C."""
    return declared("TruncateDiv" if x.dtype.kind in INTEGER else "RealDiv", x, y)


@converts("DivNoNan", "TT", INEXACT)
def divide_or_zero(x: V, y: V) -> V:
    return f.where(y == 0, 0, x / y) if x.dtype.kind == "c" else declared("DivNoNan", x, y)


@converts("MulNoNan", "TT", INEXACT)
def multiply_or_zero(x: V, y: V) -> V:
    return f.where(y == 0, 0, x * y)


def _unless_zero(combine: Any, x: V, y: V) -> V:
    """0 where x is, whatever y is. Only a y that would spoil that is replaced, so the gradient of x stays."""
    return combine(x, f.where((x == 0) & ~f.isfinite(combine(x, y)), 1, y))


converts("Xdivy", "TT", INEXACT)(functools.partial(_unless_zero, lambda x, y: x / y))
converts("Xlogy", "TT", INEXACT)(functools.partial(_unless_zero, lambda x, y: x * f.log(y)))
converts("Xlog1py", "TT", INEXACT)(functools.partial(_unless_zero, lambda x, y: x * f.log1p(y)))


def _rounded_quotient(op_type: str, rounding: np.ufunc, x: V, y: V) -> V:
    """The op classes would divide float16 in single precision, and so land on the other side of an integer."""
    return rounding(x / y) if x.dtype == np.float16 else declared(op_type, x, y)


converts("FloorDiv", "TT", REAL)(functools.partial(_rounded_quotient, "FloorDiv", np.floor))
converts("TruncateDiv", "TT", REAL)(functools.partial(_rounded_quotient, "TruncateDiv", np.trunc))


@converts("Rsqrt", "T", INEXACT)
def reciprocal_root(x: V) -> V:
    return 1 / f.sqrt(x) if x.dtype.kind == "c" else declared("Rsqrt", x)


@converts("Sigmoid", "T", INEXACT)
def sigmoid(x: V) -> V:
    return 1 / (1 + f.exp(-x)) if x.dtype.kind == "c" else declared("Sigmoid", x)


@converts("Round", "T", REAL)
def round_to_even(x: V) -> V:
    return x if x.dtype.kind in INTEGER else declared("Round", x)


@converts("SquaredDifference", "TT", NUMBER)
def squared_difference(x: V, y: V) -> V:
    return np.conjugate(x - y) * (x - y) if x.dtype.kind == "c" else declared("SquaredDifference", x, y)


@converts("LeakyRelu", "T", FLOAT)
def leaky_relu(x: V, *, alpha: float = float(np.float32(0.2))) -> V:
    return declared("LeakyRelu", x, alpha=alpha)


def _shift(op_type: str, x: V, y: V) -> V:
    """TensorFlow's CPU kernels clamp the distance."""
    return declared(op_type, x, f.clip(y, 0, 8 * x.dtype.itemsize - 1))


converts("LeftShift", "TT", INTEGER)(functools.partial(_shift, "LeftShift"))
converts("RightShift", "TT", INTEGER)(functools.partial(_shift, "RightShift"))


def _compare(op_type: str, x: V, y: V, *, incompatible_shape_error: bool = True) -> V:
    if not incompatible_shape_error:
        try:
            broadcast_shapes(sizes(x), sizes(y))
        except ValueError:
            return np.array(op_type == "NotEqual")
    return declared(op_type, x, y)


converts("Equal", "TT", result=bool)(functools.partial(_compare, "Equal"))
converts("NotEqual", "TT", result=bool)(functools.partial(_compare, "NotEqual"))


def _require_one_shape(*inputs: V) -> None:
    if not all(shapes_agree(inputs[0].shape, x.shape) for x in inputs):
        raise ValueError(f"its operands must have one shape, not {' and '.join(str(x.shape) for x in inputs)}")


@converts("AddN AccumulateNV2", "T*", NUMBER)
def add_all(*terms: V) -> V:
    _require_one_shape(*terms)
    return functools.reduce(functools.partial(declared, "AddV2"), terms)


@converts("Select", "bTT", shape=lambda condition, x, y: x.shape)
def select(condition: V, x: V, y: V) -> V:
    """Unlike SelectV2 this does not broadcast, but a vector of conditions chooses whole rows."""
    _require_one_shape(x, y)
    if rank(condition) == 1 and rank(x) > 1:
        if not shapes_agree(condition.shape, x.shape[:1]):
            raise ValueError(f"{condition.shape[0]} conditions cannot choose among {x.shape[0]} rows")
        condition = f.expand_dims(condition, tuple(range(1, x.ndim)))
    elif condition.ndim:
        _require_one_shape(condition, x)
    return declared("SelectV2", condition, x, y)


class DropLowBits(CompositeOp, name="tensorflow.drop_low_bits"):
    """The floats x with the last `count` bits of their significands cleared."""

    def compute(self, *inputs: Any, count: int) -> Any:  # type: ignore[override]
        """Mask the bits. A NaN could become infinite, so it is left alone."""

        def fill(out: np.ndarray, x: np.ndarray) -> None:
            bits = x.view(f"u{x.itemsize}")
            out[...] = np.where(np.isnan(x), x, (bits >> count << count).view(x.dtype))

        return defer(self.op_name, fill, inputs, inputs[0].shape, inputs[0].dtype)

    def infer(self, *inputs: Any, **properties: Any) -> list[tuple[Shape, Any]]:
        """Those of x."""
        return [(inputs[0].shape, inputs[0].dtype)]

    def do_diff(self, grads: list[V]) -> list[V]:
        """As with any cast between floats, the rounding is ignored."""
        return [grads[0]]


@converts("Cast", "?", result="DstT", shape=same_shape)
def convert_type(x: V, *, DstT: np.dtype, Truncate: bool = False) -> V:
    if x.dtype.kind == "c" and DstT.kind in REAL:
        if isinstance(x, SDVariable):
            raise NotKnownYet  # no op class takes a real part
        x = np.real(x)
    if Truncate and x.dtype.kind == DstT.kind == "f" and DstT.itemsize < x.dtype.itemsize:
        x = DropLowBits.of(x, count=int(np.finfo(x.dtype).nmant - np.finfo(DstT).nmant))
    return cast(x, DstT)
