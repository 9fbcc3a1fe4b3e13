"""Signs, rounding, powers, exponentials and logarithms of one number."""

from __future__ import annotations

import math

import numpy as np

from .._core.elementwise import FLOATING, NUMERIC, TransformOp
from .._core.legacy import REQUIRED
from .._core.op import reads_no_values
from .._core.operands import V
from .arithmetic import PairwisePow, PairwisePowDerivative, power_slope


class Abs(TransformOp, num=0, name="abs", onnx="Abs", tf="Abs"):
    """|x|."""

    kernel = {"fi": "abs(x)", "u": "x"}
    dtype_rule = NUMERIC
    ufunc = np.absolute
    function = "abs"

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x >= 0, grad, -grad)


class FAbs(TransformOp, num=1000, name="fabs"):
    """|x| as a float."""

    kernel = "abs(x)"
    dtype_rule = FLOATING
    ufunc = np.fabs
    _grad = Abs._grad


class Negative(TransformOp, num=6, name="neg", onnx="Neg", tf="Neg"):
    """-x."""

    kernel = "-x"
    dtype_rule = NUMERIC
    ufunc = np.negative
    function = "neg"

    _rule_reads = staticmethod(reads_no_values)

    def _grad(self, grad: V) -> V:
        return -grad


class Positive(TransformOp, num=1001, name="positive"):
    """+x."""

    kernel = "x"
    dtype_rule = FLOATING
    ufunc = np.positive

    def _grad(self, grad: V) -> V:
        return grad


class Conjugate(TransformOp, num=1002, name="conjugate", tf="Conj"):
    """The complex conjugate, which for real x is x."""

    ufunc = np.conjugate

    def _grad(self, grad: V) -> V:
        return Conjugate.apply(grad)


class Sign(TransformOp, num=11, name="sign", onnx="Sign", tf="Sign"):
    """-1, 0 or 1 as x is negative, zero or positive; NaN stays."""

    kernel = {
        "f": "1 if x > 0 else -1 if x < 0 else 0 if x == 0 else x",
        "i": "1 if x > 0 else -1 if x < 0 else 0",
        "u": "1 if x > 0 else 0",
    }
    dtype_rule = NUMERIC
    ufunc = np.sign
    piecewise_constant = True
    function = "sign"


# Rounding


class Ceil(TransformOp, num=1, name="ceil", onnx="Ceil", tf="Ceil"):
    """The smallest integer >= x."""

    kernel = "ceil(x)"
    dtype_rule = FLOATING
    ufunc = np.ceil
    piecewise_constant = True
    function = "ceil"


class Floor(TransformOp, num=4, name="floor", onnx="Floor", tf="Floor"):
    """The largest integer <= x."""

    kernel = "floor(x)"
    dtype_rule = FLOATING
    ufunc = np.floor
    piecewise_constant = True
    function = "floor"


class Trunc(TransformOp, num=1003, name="trunc"):
    """x rounded toward zero."""

    kernel = "trunc(x)"
    dtype_rule = FLOATING
    ufunc = np.trunc
    piecewise_constant = True
    function = "trunc"


class Rint(TransformOp, num=87, name="rint", onnx="Round", tf=("Rint", "Round")):
    """The nearest integer, halves to even."""

    kernel = "rint(x)"
    dtype_rule = FLOATING
    ufunc = np.rint
    piecewise_constant = True
    function = "rint"


class Round(TransformOp, num=8, name="round"):
    """The nearest integer, halves away from zero."""

    kernel = "trunc(x) + copysign(1, x) if abs(x - trunc(x)) >= 0.5 else trunc(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: np.where(abs(x) % 1 == 0.5, x + np.copysign(0.5, x), np.rint(x)))
    piecewise_constant = True


# Powers and roots


class Sqr(TransformOp, num=95, name="sqr", tf="Square"):
    """x squared."""

    kernel = "x * x"
    dtype_rule = NUMERIC
    ufunc = np.square
    function = "square"

    def _grad(self, grad: V) -> V:
        return grad * (2 * self.x)


class Cube(TransformOp, num=49, name="cube"):
    """x cubed."""

    kernel = "x * x * x"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: x**3)
    function = "cube"

    def _grad(self, grad: V) -> V:
        return grad * CubeDerivative.apply(self.x)


class CubeDerivative(TransformOp, num=50, name="cubederivative"):
    """3 * x ** 2."""

    kernel = "3 * x * x"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: 3 * x**2)

    def _grad(self, grad: V) -> V:
        return grad * (6 * self.x)


class Sqrt(TransformOp, num=14, name="sqrt", onnx="Sqrt", tf="Sqrt"):
    """The square root."""

    kernel = "sqrt(x)"
    dtype_rule = FLOATING
    ufunc = np.sqrt
    function = "sqrt"

    def _grad(self, grad: V) -> V:
        return grad * (0.5 / self.z)


class RSqrt(TransformOp, num=76, name="rsqrt", tf="Rsqrt"):
    """1 / sqrt(x)."""

    kernel = "1 / sqrt(x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: 1 / np.sqrt(x))
    function = "rsqrt"

    def _grad(self, grad: V) -> V:
        return grad * (-0.5 * self.z / self.x)


class Cbrt(TransformOp, num=1004, name="cbrt"):
    """The cube root."""

    kernel = "cbrt(x)"
    dtype_rule = FLOATING
    ufunc = np.cbrt
    function = "cbrt"

    def _grad(self, grad: V) -> V:
        return grad / (3 * self.z * self.z)


class Reciprocal(TransformOp, num=94, name="Reciprocal", onnx="Reciprocal", tf="Reciprocal"):
    """1 / x."""

    kernel = "1 / x"
    dtype_rule = FLOATING
    ufunc = np.reciprocal
    function = "reciprocal"

    def _grad(self, grad: V) -> V:
        return -grad * (self.z * self.z)


class Pow(TransformOp, num=7, name="pow", onnx="Pow", tf="Pow", imports=False):
    """x to the power pow, as C's pow. Given a y instead, it makes a `PairwisePow`."""

    extra = {"pow": REQUIRED}
    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, power: x**power)
    with_y = PairwisePow

    def _grad(self, grad: V) -> V:
        return grad * power_slope(self.f, self.x, self.pow)


class PowDerivative(TransformOp, num=92, name="_powderivative"):
    """pow * x ** (pow - 1), and 0 if pow is 0. Given a y instead, it makes a `PairwisePowDerivative`."""

    extra = {"pow": REQUIRED}
    compose = staticmethod(lambda x, power: power_slope(np, x, power))
    with_y = PairwisePowDerivative

    def _grad(self, grad: V) -> V:
        return grad * self.pow * power_slope(self.f, self.x, self.pow - 1) if self.pow else self.f.zeros_like(grad)


class OneMinus(TransformOp, num=35, name="oneminus"):
    """1 - x."""

    dtype_rule = NUMERIC
    compose = staticmethod(lambda x: 1 - x)

    def _grad(self, grad: V) -> V:
        return -grad


class TimesOneMinus(TransformOp, num=24, name="timesoneminus"):
    """x * (1 - x)."""

    kernel = "x * (1 - x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: x * (1 - x))

    def _grad(self, grad: V) -> V:
        return grad * (1 - 2 * self.x)


class SpecialDerivative(TransformOp, num=42, name="special_derivative"):
    """The same as `TimesOneMinus`."""

    compose = staticmethod(lambda x: TimesOneMinus.apply(x))
    _grad = TimesOneMinus._grad


# Exponentials and logarithms


class Exp(TransformOp, num=3, name="exp", onnx="Exp", tf="Exp"):
    """e to the power x."""

    kernel = "exp(x)"
    dtype_rule = FLOATING
    ufunc = np.exp
    function = "exp"

    def _grad(self, grad: V) -> V:
        return grad * self.z


class Exp2(TransformOp, num=1005, name="exp2"):
    """2 to the power x."""

    kernel = "exp2(x)"
    dtype_rule = FLOATING
    ufunc = np.exp2
    function = "exp2"

    def _grad(self, grad: V) -> V:
        return grad * (self.z * math.log(2))


class Expm1(TransformOp, num=91, name="expm1", onnx="Expm1", tf="Expm1"):
    """exp(x) - 1, accurate near 0."""

    kernel = "expm1(x)"
    dtype_rule = FLOATING
    ufunc = np.expm1
    function = "expm1"

    def _grad(self, grad: V) -> V:
        return grad * (self.z + 1)


class Log(TransformOp, num=5, name="log", onnx="Log", tf="Log"):
    """The natural logarithm."""

    kernel = "log(x)"
    dtype_rule = FLOATING
    ufunc = np.log
    function = "log"

    def _grad(self, grad: V) -> V:
        return grad / self.x


class Log2(TransformOp, num=1006, name="log2"):
    """The logarithm to base 2."""

    kernel = "log2(x)"
    dtype_rule = FLOATING
    ufunc = np.log2
    function = "log2"

    def _grad(self, grad: V) -> V:
        return grad / (self.x * math.log(2))


class Log10(TransformOp, num=1007, name="log10"):
    """The logarithm to base 10."""

    kernel = "log10(x)"
    dtype_rule = FLOATING
    ufunc = np.log10
    function = "log10"

    def _grad(self, grad: V) -> V:
        return grad / (self.x * math.log(10))


class Log1p(TransformOp, num=77, name="log1p", onnx="Log1p", tf="Log1p"):
    """log(1 + x), accurate near 0."""

    kernel = "log1p(x)"
    dtype_rule = FLOATING
    ufunc = np.log1p
    function = "log1p"

    def _grad(self, grad: V) -> V:
        return grad / (1 + self.x)


def _log_of(base: float) -> float:
    return math.log(base) if base > 0 else -math.inf if base == 0 else math.nan


class LogX(TransformOp, num=55, name="log_x"):
    """log(x) / log(base)."""

    extra = {"base": REQUIRED}
    compose = staticmethod(lambda x, base: np.log(x) / _log_of(base))

    def _grad(self, grad: V) -> V:
        return grad / (self.x * _log_of(self.base))


class Erf(TransformOp, num=78, name="erf", onnx="Erf", tf="Erf"):
    """The error function."""

    kernel = "erf(x)"
    dtype_rule = FLOATING
    reference = staticmethod(np.vectorize(math.erf, otypes=[float]))
    function = "erf"

    def _grad(self, grad: V) -> V:
        return grad * (2 / math.sqrt(math.pi) * self.f.exp(-self.x * self.x))


class Erfc(TransformOp, num=90, name="erfc", tf="Erfc"):
    """1 - erf(x), accurate for large x."""

    kernel = "erfc(x)"
    dtype_rule = FLOATING
    reference = staticmethod(np.vectorize(math.erfc, otypes=[float]))
    function = "erfc"

    def _grad(self, grad: V) -> V:
        return grad * (-2 / math.sqrt(math.pi) * self.f.exp(-self.x * self.x))


class NormalCdf(TransformOp, num=1100, name="ndtr"):
    """The chance that a standard normal variable is below x, as `scipy.special.ndtr`."""

    kernel = "ndtr(x)"
    dtype_rule = FLOATING
    reference = staticmethod(np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2, otypes=[float]))

    def _grad(self, grad: V) -> V:
        return grad * (self.f.exp(-0.5 * self.x * self.x) / math.sqrt(2 * math.pi))
