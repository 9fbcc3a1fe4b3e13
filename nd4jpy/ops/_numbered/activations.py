"""Activation functions, their derivatives, and ops that limit a value."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.elementwise import FLOATING, NUMERIC, TransformOp
from .._core.legacy import REQUIRED
from .._core.operands import V
from .trigonometry import TanhDerivative

# Kernels can name no constants, so they spell these out.
_SELU_L, _SELU_A = 1.0507009873554805, 1.6732632423543772
_CUTOFF = 3.79297773665


def _sigmoid(x: Any) -> Any:
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x)))


class Sigmoid(TransformOp, num=10, name="sigmoid", onnx="Sigmoid", tf="Sigmoid"):
    """1 / (1 + exp(-x))."""

    kernel = "sigmoid(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: _sigmoid(x))
    function = "sigmoid"

    def _grad(self, grad: V) -> V:
        return grad * (self.z * (1 - self.z))


class SigmoidDerivative(TransformOp, num=29, name="_sigmoidderivative"):
    """sigmoid(x) * sigmoid(-x), where x is the input of sigmoid."""

    kernel = "sigmoid(x) * sigmoid(-x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: _sigmoid(x) * _sigmoid(-x))
    function = "sigmoid_derivative"

    def _grad(self, grad: V) -> V:
        return -grad * self.z * self.f.tanh(0.5 * self.x)


class LogSigmoid(TransformOp, num=88, name="logsigmoid"):
    """log(sigmoid(x)), finite for any finite x."""

    kernel = "-softplus(-x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: -np.logaddexp(0, -x))
    function = "log_sigmoid"

    def _grad(self, grad: V) -> V:
        return grad * LogSigmoidDerivative.apply(self.x)


class LogSigmoidDerivative(TransformOp, num=89, name="_logsigmoidderivative"):
    """1 / (1 + exp(x))."""

    kernel = "sigmoid(-x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: _sigmoid(-x))

    def _grad(self, grad: V) -> V:
        return -grad * SigmoidDerivative.apply(self.x)


class SoftPlus(TransformOp, num=13, name="softplus", onnx="Softplus", tf="Softplus"):
    """log(1 + exp(x)), finite for any finite x."""

    kernel = "softplus(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.logaddexp(0, x))
    function = "softplus"

    def _grad(self, grad: V) -> V:
        return grad * self.f.sigmoid(self.x)


class SoftSign(TransformOp, num=20, name="softsign", onnx="Softsign", tf="Softsign"):
    """x / (1 + |x|)."""

    kernel = "x / (1 + abs(x))"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: x / (1 + abs(x)))
    function = "softsign"

    def _grad(self, grad: V) -> V:
        return grad * SoftSignDerivative.apply(self.x)


class SoftSignDerivative(TransformOp, num=30, name="softsignderivative"):
    """1 / (1 + |x|) ** 2."""

    kernel = "1 / ((1 + abs(x)) * (1 + abs(x)))"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: 1 / (1 + abs(x)) ** 2)
    function = "softsign_derivative"

    def _grad(self, grad: V) -> V:
        return grad * (-2 * self.f.sign(self.x) * self.z / (1 + abs(self.x)))


class Swish(TransformOp, num=74, name="swish", onnx="Swish", imports=False):
    """x * sigmoid(x)."""

    kernel = "x * sigmoid(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: x * _sigmoid(x))
    function = "swish"

    def _grad(self, grad: V) -> V:
        return grad * SwishDerivative.apply(self.x)


class SwishDerivative(TransformOp, num=75, name="_swishderivative"):
    """sigmoid(x) * (1 + x * sigmoid(-x))."""

    kernel = "sigmoid(x) * (1 + x * sigmoid(-x))"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: _sigmoid(x) * (1 + x * _sigmoid(-x)))

    def _grad(self, grad: V) -> V:
        return grad * SigmoidDerivative.apply(self.x) * (2 - self.x * self.f.tanh(0.5 * self.x))


# Rectifiers


class RectifiedLinear(TransformOp, num=33, name="relu", onnx="Relu", tf="Relu"):
    """cutoff where x < cutoff, else x. The operators of ONNX and TensorFlow have a cutoff of 0."""

    extra = {"cutoff": 0}
    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, cutoff: np.maximum(x, cutoff))
    function = "relu"

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x > self.cutoff, grad, 0)


class Relu6(TransformOp, num=96, name="relu6", onnx="Clip", tf="Relu6", imports=False):
    """x limited to [cutoff, 6]."""

    extra = {"cutoff": 0}
    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, cutoff: np.minimum(np.maximum(x, cutoff), 6))
    function = "relu6"

    def _grad(self, grad: V) -> V:
        return self.f.where((self.x > self.cutoff) & (self.x < 6), grad, 0)


class LeakyReLU(TransformOp, num=31, name="leakyrelu", onnx="LeakyRelu", tf="LeakyRelu"):
    """alpha * x where x < 0, else x."""

    extra = {"alpha": 0.01}
    kernel = "alpha * x if x < 0 else x"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, alpha: np.where(x < 0, alpha * x, x))
    onnx_attributes = tensorflow_attributes = {"alpha": "alpha"}
    function = "leaky_relu"

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x >= 0, grad, grad * self.alpha)


class LeakyReLUDerivative(TransformOp, num=32, name="leakyreluderivative"):
    """1 where x >= 0, else alpha."""

    extra = {"alpha": 0.01}
    kernel = "1 if x >= 0 else alpha"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, alpha: np.where(x >= 0, 1, alpha))
    piecewise_constant = True
    function = "leaky_relu_derivative"


class ELU(TransformOp, num=21, name="elu", onnx="Elu", tf="Elu"):
    """x where x >= 0, else exp(x) - 1."""

    kernel = "x if x >= 0 else expm1(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.where(x >= 0, x, np.expm1(x)))
    function = "elu"

    def _grad(self, grad: V) -> V:
        return grad * ELUDerivative.apply(self.x)


class ELUDerivative(TransformOp, num=22, name="eluderivative"):
    """1 where x >= 0, else exp(x)."""

    kernel = "1 if x >= 0 else exp(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.where(x >= 0, 1, np.exp(x)))
    function = "elu_derivative"

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x >= 0, 0, grad * self.z)


class SELU(TransformOp, num=67, name="selu", onnx="Selu", tf="Selu"):
    """L * x where x > 0, else L * A * (exp(x) - 1), with L = 1.0507 and A = 1.6733."""

    kernel = "1.0507009873554805 * x if x > 0 else 1.7580993408473766 * expm1(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: _SELU_L * np.where(x > 0, x, _SELU_A * np.expm1(x)))
    function = "selu"

    def _grad(self, grad: V) -> V:
        return grad * SELUDerivative.apply(self.x)


class SELUDerivative(TransformOp, num=68, name="seluderivative"):
    """L where x > 0, else L * A * exp(x), with the constants of `SELU`."""

    kernel = "1.0507009873554805 if x > 0 else 1.7580993408473766 * exp(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: _SELU_L * np.where(x > 0, 1, _SELU_A * np.exp(x)))

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x > 0, 0, grad * self.z)


class Step(TransformOp, num=34, name="step"):
    """1 where x > cutoff, else 0."""

    extra = {"cutoff": 0}
    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, cutoff: x > cutoff)
    predicate = True
    function = "step"


# Squashing functions


class HardTanh(TransformOp, num=19, name="hardtanh", onnx="Clip", imports=False):
    """x limited to [-1, 1]."""

    kernel = "-1 if x < -1 else 1 if x > 1 else x"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.clip(x, -1, 1))
    function = "hard_tanh"

    def _grad(self, grad: V) -> V:
        return self.f.where(abs(self.x) <= 1, grad, 0)


class HardTanhDerivative(TransformOp, num=25, name="hardtanhderivative"):
    """1 where -1 <= x <= 1, else 0."""

    kernel = "1 if abs(x) <= 1 else 0"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: abs(x) <= 1)
    piecewise_constant = True
    function = "hard_tanh_derivative"


class HardSigmoid(TransformOp, num=51, name="hard_sigmoid", onnx="HardSigmoid"):
    """0.2 * x + 0.5, limited to [0, 1]."""

    kernel = "0 if x < -2.5 else 1 if x > 2.5 else 0.2 * x + 0.5"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.clip(0.2 * x + 0.5, 0, 1))
    function = "hard_sigmoid"

    def _grad(self, grad: V) -> V:
        return grad * HardSigmoidDerivative.apply(self.x)


class HardSigmoidDerivative(TransformOp, num=52, name="hard_sigmoidderivative"):
    """0.2 where -2.5 <= x <= 2.5, else 0."""

    kernel = "0.2 if abs(x) <= 2.5 else 0"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.where(abs(x) <= 2.5, 0.2, 0))
    piecewise_constant = True


class RectifiedTanh(TransformOp, num=61, name="rectified_tanh"):
    """max(0, tanh(x))."""

    kernel = "0 if x < 0 else tanh(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.maximum(0, np.tanh(x)))

    def _grad(self, grad: V) -> V:
        return grad * RectifiedTanhDerivative.apply(self.x)


class RectifiedTanhDerivative(TransformOp, num=62, name="rectified_tanh_derivative"):
    """1 / cosh(x) ** 2 where x > 0, else 0."""

    compose = staticmethod(lambda x: np.where(x > 0, TanhDerivative.apply(x), 0))

    def _grad(self, grad: V) -> V:
        return grad * (-2 * self.z * self.f.tanh(self.x))


def _rational_terms(f: Any, x: V) -> tuple[V, V, V]:
    """u = |2x/3|, then the polynomial a = 1 + u + u^2 + 1.41645 u^4 and its slope in u."""
    # The cap keeps u^4 finite in float32; the function is flat to rounding long before it.
    u = f.minimum(abs(x) * (2 / 3), 1e9)
    square = u * u
    return u, 1 + u + square * (1 + 1.41645 * square), 1 + u * (2 + 4 * 1.41645 * square)


class RationalTanh(TransformOp, num=53, name="rational_tanh"):
    """1.7159 * sign(x) * (1 - 1/a), where u = |2x/3| and a = 1 + u + u ** 2 + 1.41645 * u ** 4."""

    @staticmethod
    def compose(x: V) -> V:
        """1 - 1/a is taken as (a - 1)/a, which does not cancel near 0."""
        u = np.minimum(abs(x) * (2 / 3), 1e9)
        excess = u * (1 + u * (1 + 1.41645 * (u * u)))
        return np.copysign(1.7159 * (excess / (1 + excess)), x)

    def _grad(self, grad: V) -> V:
        return grad * RationalTanhDerivative.apply(self.x)


class RationalTanhDerivative(TransformOp, num=54, name="rational_tanh_derivative"):
    """The slope of `RationalTanh`."""

    @staticmethod
    def compose(x: V) -> V:
        """Divides by a twice, since its square can overflow."""
        _, a, slope = _rational_terms(np, x)
        return 1.7159 * 2 / 3 * (slope / a) / a

    def _grad(self, grad: V) -> V:
        u, a, slope = _rational_terms(self.f, self.x)
        bend = (2 + 12 * 1.41645 * u * u) / slope - 2 * slope / a
        return grad * self.z * bend * (2 / 3 * self.f.sign(self.x))


# Limits and replacements


class ClipByValue(TransformOp, num=73, name="clip_by_value", onnx="Clip", imports=False):
    """max where x > max, else min where x < min, else x."""

    extra = {"min": REQUIRED, "max": REQUIRED}
    dtype_rule = NUMERIC

    @staticmethod
    def compose(x: V, low: float, high: float) -> V:
        """`numpy.clip`, except for bounds that are NaN or the wrong way round."""
        return np.clip(x, low, high) if low <= high else np.where(x > high, high, np.where(x < low, low, x))

    def _grad(self, grad: V) -> V:
        return self.f.where((self.x > self.max) | (self.x < self.min), 0, grad)


class SetRange(ClipByValue, num=9, name="setrange", onnx="Clip", imports=False):
    """x where min <= x <= max, else the nearer bound."""

    extra = {"min": 0, "max": 1}

    def _check(self) -> None:
        super()._check()
        if self.min > self.max:
            raise ValueError(f"the range of SetRange is empty: min {self.min} exceeds max {self.max}")


class Stabilize(TransformOp, num=28, name="stabilize"):
    """c / k where x * k > c, -c / k where x * k < -c, else x, with c = 3.79297773665."""

    extra = {"k": REQUIRED}
    kernel = "3.79297773665 / k if x * k > 3.79297773665 else -3.79297773665 / k if x * k < -3.79297773665 else x"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, k: np.where(abs(x * k) > _CUTOFF, np.sign(x * k) * _CUTOFF / k, x))
    function = "stabilize"

    def _grad(self, grad: V) -> V:
        return self.f.where(abs(self.x * self.k) > _CUTOFF, 0, grad)


class StabilizeFP16(TransformOp, num=47, name="stabilize_fp16"):
    """0.001 where x <= 0, else x."""

    kernel = "0.001 if x <= 0 else x"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.where(x <= 0, 0.001, x))

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x <= 0, 0, grad)


class ReplaceNans(TransformOp, num=46, name="replace_nans"):
    """set where x is NaN, else x; infinities stay."""

    extra = {"set": REQUIRED}
    compose = staticmethod(lambda x, set: np.where(np.isnan(x), set, x))
    _takes_unused_count = True

    def _grad(self, grad: V) -> V:
        return self.f.where(self.f.isnan(self.x), 0, grad)
