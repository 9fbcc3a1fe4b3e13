"""Pairwise arithmetic: the formulas that the scalar and broadcast families share."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray
from .._core.elementwise import ANY, FLOATING, INTEGER, NUMERIC, PairwiseOp
from .._core.legacy import REQUIRED
from .._core.op import reads_no_values, reads_the_other_factor
from .._core.operands import V, as_array, broadcast_shapes, is_literal, shape_of
from .._core.routes import Map, Route, Transfer


class AddOp(PairwiseOp, num=0, name="old_add", onnx="Add", tf=("Add", "AddV2")):
    """x + y."""

    kernel = {"fiu": "x + y", "b": "x or y"}
    dtype_rule = ANY
    ufunc = np.add
    function = "add"

    _rule_reads = staticmethod(reads_no_values)

    def _grad_x(self, grad: V) -> V:
        return grad

    _grad_y = _grad_x


class SubOp(PairwiseOp, num=9, name="old_sub", onnx="Sub", tf="Sub"):
    """x - y."""

    kernel = "x - y"
    dtype_rule = NUMERIC
    ufunc = np.subtract
    function = "subtract"

    _rule_reads = staticmethod(reads_no_values)

    def _grad_x(self, grad: V) -> V:
        return grad

    def _grad_y(self, grad: V) -> V:
        return -grad


class MulOp(PairwiseOp, num=6, name="oldmul", onnx="Mul", tf="Mul"):
    """x * y."""

    kernel = {"fiu": "x * y", "b": "x and y"}
    dtype_rule = ANY
    ufunc = np.multiply
    function = "multiply"

    _rule_reads = staticmethod(reads_the_other_factor)

    def _grad_x(self, grad: V) -> V:
        return grad * self.y

    def _grad_y(self, grad: V) -> V:
        return grad * self.x


class DivOp(PairwiseOp, num=2, name="olddiv", onnx="Div", tf="RealDiv"):
    """x / y. A zero divisor gives an infinity, and 0 / 0 gives NaN."""

    kernel = "x / y"
    dtype_rule = FLOATING
    ufunc = np.divide
    function = "divide"

    _rule_reads = staticmethod(lambda wanted, place: wanted[1] or place == 1)

    def _grad_x(self, grad: V) -> V:
        return grad / self.y

    def _grad_y(self, grad: V) -> V:
        return -(grad / self.y) * self.z


class ReversedOp(PairwiseOp):
    """The op named by `reverses`, with its operands swapped."""

    reverses: ClassVar[type[PairwiseOp]]
    _imports = False

    @classmethod
    def _dtype(cls, operands: tuple[V, ...], extras: tuple[Any, ...]) -> np.dtype | None:
        return cls.reverses._dtype(operands[::-1], extras)

    @classmethod
    def _evaluate(cls, operands: tuple[V, ...], extras: tuple[Any, ...] = ()) -> NDArray:
        return cls.reverses._evaluate(operands[::-1], extras)

    @classmethod
    def _map(cls, operands: tuple[V, ...], extras: tuple[Any, ...] = ()) -> Map | None:
        route = cls.reverses._map(operands[::-1], extras)
        if route is not None:
            route.swapped = not route.swapped
        return route

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradients of x and y, given that of the output."""
        swapped = object.__new__(self.reverses)._rebound(self.args[::-1], [self.z], (self._wants(1), self._wants(0)))
        return swapped.do_diff(grads)[::-1]


class RSubOp(ReversedOp, num=8, name="reverse_subtract", onnx="Sub", tf="Sub"):
    """y - x."""

    reverses = SubOp


class RDivOp(ReversedOp, num=18, name="oldrdiv", onnx="Div", tf="RealDiv"):
    """y / x."""

    reverses = DivOp


class Set(PairwiseOp, num=16, name="set"):
    """y, broadcast against x, whose values are ignored."""

    dtype_rule = ANY

    @classmethod
    def _evaluate(cls, operands: tuple[V, ...], extras: tuple[Any, ...] = ()) -> Any:
        x, y = as_array(operands[0]), operands[-1]
        shape: Any = broadcast_shapes(x.shape, shape_of(y))
        dtype = cls._dtype(operands, extras)
        if is_literal(y):
            return np.full_like(x, y, dtype=dtype)
        return (y if y.shape == shape else np.broadcast_to(y, shape)).astype(dtype)

    def _short_route(self) -> Route | None:
        y, (shape,), (dtype,) = self.args[-1], self.calculate_output_shape(), self.calculate_output_data_types()
        return Transfer() if shape and shape_of(y) == shape and y.dtype == dtype else None

    def _grad_x(self, grad: V) -> V:
        return self.f.zeros_like(grad)

    def _grad_y(self, grad: V) -> V:
        return grad


class PairwisePow(PairwiseOp, num=7, name="pow", onnx="Pow", tf="Pow"):
    """x to the power y, as C's pow. ``Pow(x, y)`` makes one."""

    kernel = {"f": "pow(x, y)", "iu": "int_pow(x, y)"}
    dtype_rule = NUMERIC
    ufunc = np.power
    function = "pow"

    _rule_reads = staticmethod(lambda wanted, place: wanted[1] or place is not None)

    def _grad_x(self, grad: V) -> V:
        return grad * power_slope(self.f, self.x, self.y)

    def _grad_y(self, grad: V) -> V:
        if is_literal(self.x) and not isinstance(self.x, complex):
            return grad * self.z * (math.log(self.x) if self.x > 0 else 0.0 if self.x == 0 else math.nan)
        return grad * self.z * self.f.log(self.f.where(self.x == 0, 1, self._typed(self.x)))


def power_slope(f: Any, x: V, power: V) -> V:
    """power * x ** (power - 1), which is 0 for a power of 0 even at x = 0."""
    if not is_literal(power):
        return power * f.pow(f.where((power == 0) & (x == 0), 1, x), power - 1)
    if power in (0, 1):
        return f.ones_like(x) if power else f.zeros_like(x)
    return power * (x if power == 2 else f.pow(x, power - 1))


class FloatPower(PairwiseOp, num=1000, name="float_power"):
    """x to the power y, in float64 at least."""

    ufunc = np.float_power
    _grad_x = PairwisePow._grad_x
    _grad_y = PairwisePow._grad_y


class PairwisePowDerivative(PairwiseOp, num=92, name="pow_derivative"):
    """y * x ** (y - 1), and 0 where y is 0."""

    kernel = "0 if y == 0 else y * pow(x, y - 1)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: np.where(y == 0, 0, y * x ** (y - 1)))

    def _grad_x(self, grad: V) -> V:
        return grad * self.y * power_slope(self.f, self.x, self.y - 1)

    def _grad_y(self, grad: V) -> V:
        x = self._typed(self.x)
        return grad * self.f.pow(x, self.y - 1) * (1 + self.y * self.f.log(self.f.where(x == 0, 1, x)))


class ExtremumOp(PairwiseOp):
    """An op that returns one of its operands. On a tie each gets half of the gradient."""

    def _share(self, grad: V, mine: V, other: V) -> V:
        return self.f.where(mine == self.z, self.f.where(mine == other, grad * 0.5, grad), 0)

    def _grad_x(self, grad: V) -> V:
        return self._share(grad, self.x, self.y)

    def _grad_y(self, grad: V) -> V:
        return self._share(grad, self.y, self.x)


class OldMax(ExtremumOp, num=13, name="old_max_transform", onnx="Max", tf="Maximum"):
    """The larger of x and y, and NaN if either is."""

    kernel = {"fiu": "maximum(x, y)", "b": "x or y"}
    dtype_rule = ANY
    ufunc = np.maximum
    function = "maximum"


class OldMin(ExtremumOp, num=14, name="old_min_transform", onnx="Min", tf="Minimum"):
    """The smaller of x and y, and NaN if either is."""

    kernel = {"fiu": "minimum(x, y)", "b": "x and y"}
    dtype_rule = ANY
    ufunc = np.minimum
    function = "minimum"


class FMax(ExtremumOp, num=1001, name="fmax"):
    """The larger of x and y, passing over a NaN."""

    kernel = "fmax(x, y)"
    dtype_rule = FLOATING
    ufunc = np.fmax
    function = "fmax"


class FMin(ExtremumOp, num=1002, name="fmin"):
    """The smaller of x and y, passing over a NaN."""

    kernel = "fmin(x, y)"
    dtype_rule = FLOATING
    ufunc = np.fmin
    function = "fmin"


class PairwiseAMax(PairwiseOp, num=1003, name="pairwise_amax"):
    """x if |x| > |y|, else y."""

    kernel = "x if abs(x) > abs(y) else y"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: np.where(abs(x) > abs(y), x, y))

    def _grad_x(self, grad: V) -> V:
        return self.f.where(abs(self.x) > abs(self.y), grad, 0)

    def _grad_y(self, grad: V) -> V:
        return self.f.where(abs(self.x) > abs(self.y), 0, grad)


class PairwiseAMin(PairwiseOp, num=1004, name="pairwise_amin"):
    """x if |x| < |y|, else y."""

    kernel = "x if abs(x) < abs(y) else y"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: np.where(abs(x) < abs(y), x, y))

    def _grad_x(self, grad: V) -> V:
        return self.f.where(abs(self.x) < abs(self.y), grad, 0)

    def _grad_y(self, grad: V) -> V:
        return self.f.where(abs(self.x) < abs(self.y), 0, grad)


class Axpy(PairwiseOp, num=17, name="axpy"):
    """alpha * x + y."""

    extra = {"alpha": REQUIRED}
    _takes_unused_count = True
    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, y, alpha: alpha * x + y)

    def _grad_x(self, grad: V) -> V:
        return grad * self.alpha

    def _grad_y(self, grad: V) -> V:
        return grad


class SquaredSubtract(PairwiseOp, num=22, name="squared_subtract", tf="SquaredDifference"):
    """(x - y) squared."""

    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, y: np.square(x - y))
    function = "squared_difference"

    def _grad_x(self, grad: V) -> V:
        return grad * (2 * (self.x - self.y))

    def _grad_y(self, grad: V) -> V:
        return grad * (2 * (self.y - self.x))


class SafeDivide(PairwiseOp, num=24, name="safe_divide", tf="DivNoNan"):
    """0 where y is 0, else x / y."""

    kernel = "0 if y == 0 else x / y"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: np.where(y == 0, 0, x / y))
    function = "safe_divide"

    def _grad_x(self, grad: V) -> V:
        return self.f.safe_divide(grad, self.y)

    def _grad_y(self, grad: V) -> V:
        return -self.f.safe_divide(grad, self.y) * self.z


# Other functions of two numbers


class ArcTan2(PairwiseOp, num=1006, name="arctan2", tf="Atan2"):
    """The angle of the point whose ordinate is x and whose abscissa is y, as `numpy.arctan2`."""

    kernel = "atan2(x, y)"
    dtype_rule = FLOATING
    ufunc = np.arctan2
    function = "atan2"

    def _grad_x(self, grad: V) -> V:
        return grad * (self.y / (self.x * self.x + self.y * self.y))

    def _grad_y(self, grad: V) -> V:
        return grad * (-self.x / (self.x * self.x + self.y * self.y))


class Atan2Op(ReversedOp, num=69, name="old_atan2", tf="Atan2"):
    """The angle of the point (x, y), which is ``numpy.arctan2(y, x)``."""

    reverses = ArcTan2


class Hypot(PairwiseOp, num=1007, name="hypot"):
    """sqrt(x ** 2 + y ** 2), without overflow."""

    kernel = "hypot(x, y)"
    dtype_rule = FLOATING
    ufunc = np.hypot
    function = "hypot"

    def _grad_x(self, grad: V) -> V:
        return grad * self.f.safe_divide(self.x, self.z)

    def _grad_y(self, grad: V) -> V:
        return grad * self.f.safe_divide(self.y, self.z)


class LogAddExp(PairwiseOp, num=1008, name="logaddexp"):
    """log(exp(x) + exp(y)), without overflow."""

    kernel = "x + 0.6931471805599453 if x == y else maximum(x, y) + softplus(-abs(x - y))"
    dtype_rule = FLOATING
    ufunc = np.logaddexp
    function = "logaddexp"

    def _grad_x(self, grad: V) -> V:
        return grad * self.f.sigmoid(self.x - self.y)

    def _grad_y(self, grad: V) -> V:
        return grad * self.f.sigmoid(self.y - self.x)


class LogAddExp2(PairwiseOp, num=1009, name="logaddexp2"):
    """log2(2 ** x + 2 ** y), without overflow."""

    ufunc = np.logaddexp2

    def _grad_x(self, grad: V) -> V:
        return grad * self.f.exp2(self.x - self.z)

    def _grad_y(self, grad: V) -> V:
        return grad * self.f.exp2(self.y - self.z)


class CopySign(PairwiseOp, num=1010, name="copysign"):
    """The magnitude of x with the sign of y."""

    kernel = "copysign(x, y)"
    dtype_rule = FLOATING
    ufunc = np.copysign
    function = "copysign"

    def _grad_x(self, grad: V) -> V:
        return self.f.where(self.f.signbit(self.x) == self.f.signbit(self.y), grad, -grad)

    def _grad_y(self, grad: V) -> V:
        return self.f.zeros_like(grad)


class Heaviside(PairwiseOp, num=1011, name="heaviside"):
    """0 for negative x, y for x = 0, and 1 for positive x."""

    kernel = "y if x == 0 else x if x != x else x > 0"
    dtype_rule = FLOATING
    ufunc = np.heaviside

    def _grad_x(self, grad: V) -> V:
        return self.f.zeros_like(grad)

    def _grad_y(self, grad: V) -> V:
        return self.f.where(self.x == 0, grad, 0)


class NextAfter(PairwiseOp, num=1012, name="nextafter"):
    """The float next to x in the direction of y."""

    ufunc = np.nextafter


class Gcd(PairwiseOp, num=1013, name="gcd"):
    """The greatest common divisor of integers."""

    dtype_rule = INTEGER
    ufunc = np.gcd


class Lcm(PairwiseOp, num=1014, name="lcm"):
    """The least common multiple of integers."""

    dtype_rule = INTEGER
    ufunc = np.lcm


# Errors and losses


class RelativeError(PairwiseOp, num=26, name="RelativeError"):
    """|x - y| / (|x| + |y|), and 0 where both are 0."""

    kernel = "0 if x == 0 and y == 0 else abs(x - y) / (abs(x) + abs(y))"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: np.where((x == 0) & (y == 0), 0, abs(x - y) / (abs(x) + abs(y))))

    def _slope(self, mine: V, other: V) -> V:
        rise = self.f.sign(mine - other) - self.z * self.f.sign(mine)
        return self.f.safe_divide(rise, abs(mine) + abs(other))

    def _grad_x(self, grad: V) -> V:
        return grad * self._slope(self.x, self.y)

    def _grad_y(self, grad: V) -> V:
        return grad * self._slope(self.y, self.x)


class BinaryRelativeError(PairwiseOp, num=27, name="BinaryRelativeError"):
    """1 where the `RelativeError` exceeds the threshold, else 0."""

    extra = {"threshold": 0.0}
    predicate = True
    compose = staticmethod(lambda x, y, threshold: RelativeError.apply(x, y) > threshold)


class BinaryMinimalRelativeError(PairwiseOp, num=28, name="BinaryMinimalRelativeError"):
    """1 where the `RelativeError` exceeds threshold_relative and |x - y| reaches threshold_absolute, else 0."""

    extra = {"threshold_relative": 0.0, "threshold_absolute": 0.0}
    predicate = True
    compose = staticmethod(lambda x, y, ratio, gap: (RelativeError.apply(x, y) > ratio) & (abs(x - y) >= gap))


class LogPoissonLoss(PairwiseOp, num=93, name="log_poisson_loss"):
    """exp(y) - x * y, for a count x and the log y of the rate."""

    kernel = "exp(y) - x * y"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: np.exp(y) - x * y)

    def _grad_x(self, grad: V) -> V:
        return grad * -self.y

    def _grad_y(self, grad: V) -> V:
        return grad * (self.f.exp(self.y) - self.x)


class LogPoissonLossFull(PairwiseOp, num=94, name="log_poisson_loss_full"):
    """`LogPoissonLoss` plus Stirling's term x * log(x) - x + log(2 * pi * x) / 2 where x > 1."""

    kernel = "exp(y) - x * y + ((x + 0.5) * log(x) - x + 0.9189385332046727 if x > 1 else 0)"
    dtype_rule = FLOATING
    reference = staticmethod(
        lambda x, y: np.exp(y) - x * y + np.where(x > 1, x * np.log(x) - x + np.log(2 * np.pi * x) / 2, 0)
    )

    def _grad_x(self, grad: V) -> V:
        x = self.f.where(self.x > 1, self.x, 1)
        return grad * (self.f.where(self.x > 1, self.f.log(x) + 0.5 / x, 0) - self.y)

    _grad_y = LogPoissonLoss._grad_y
