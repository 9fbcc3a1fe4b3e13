"""Circular and hyperbolic functions, and their inverses."""

from __future__ import annotations

import math

import numpy as np

from .._core.elementwise import FLOATING, TransformOp
from .._core.operands import V


class Sin(TransformOp, num=12, name="sin", onnx="Sin", tf="Sin"):
    """The sine of x radians."""

    kernel = "sin(x)"
    dtype_rule = FLOATING
    ufunc = np.sin
    function = "sin"

    def _grad(self, grad: V) -> V:
        return grad * self.f.cos(self.x)


class Cos(TransformOp, num=2, name="cos", onnx="Cos", tf="Cos"):
    """The cosine of x radians."""

    kernel = "cos(x)"
    dtype_rule = FLOATING
    ufunc = np.cos
    function = "cos"

    def _grad(self, grad: V) -> V:
        return -grad * self.f.sin(self.x)


class Tan(TransformOp, num=65, name="tan", onnx="Tan", tf="Tan"):
    """The tangent of x radians."""

    kernel = "tan(x)"
    dtype_rule = FLOATING
    ufunc = np.tan
    function = "tan"

    def _grad(self, grad: V) -> V:
        return grad * (1 + self.z * self.z)


class TanDerivative(TransformOp, num=66, name="tanderivative"):
    """1 / cos(x) ** 2."""

    compose = staticmethod(lambda x: 1 / np.square(np.cos(x)))

    def _grad(self, grad: V) -> V:
        return grad * (2 * self.z * self.f.tan(self.x))


class ASin(TransformOp, num=17, name="asin", onnx="Asin", tf="Asin"):
    """The arcsine, in [-pi/2, pi/2]."""

    kernel = "asin(x)"
    dtype_rule = FLOATING
    ufunc = np.arcsin
    function = "asin"

    def _grad(self, grad: V) -> V:
        return grad / self.f.sqrt((1 - self.x) * (1 + self.x))


class ACos(TransformOp, num=16, name="acos", onnx="Acos", tf="Acos"):
    """The arccosine, in [0, pi]."""

    kernel = "acos(x)"
    dtype_rule = FLOATING
    ufunc = np.arccos
    function = "acos"

    def _grad(self, grad: V) -> V:
        return -grad / self.f.sqrt((1 - self.x) * (1 + self.x))


class ATan(TransformOp, num=18, name="atan", onnx="Atan", tf="Atan"):
    """The arctangent."""

    kernel = "atan(x)"
    dtype_rule = FLOATING
    ufunc = np.arctan
    function = "atan"

    def _grad(self, grad: V) -> V:
        return grad / (1 + self.x * self.x)


class Deg2Rad(TransformOp, num=1008, name="deg2rad"):
    """x degrees in radians."""

    kernel = "x * (pi / 180)"
    dtype_rule = FLOATING
    ufunc = np.deg2rad

    def _grad(self, grad: V) -> V:
        return grad * (math.pi / 180)


class Rad2Deg(TransformOp, num=1009, name="rad2deg"):
    """x radians in degrees."""

    kernel = "x * (180 / pi)"
    dtype_rule = FLOATING
    ufunc = np.rad2deg

    def _grad(self, grad: V) -> V:
        return grad * (180 / math.pi)


class Radians(TransformOp, num=1010, name="radians"):
    """The same as `Deg2Rad`."""

    kernel = "x * (pi / 180)"
    dtype_rule = FLOATING
    ufunc = np.radians
    _grad = Deg2Rad._grad


class Degrees(TransformOp, num=1011, name="degrees"):
    """The same as `Rad2Deg`."""

    kernel = "x * (180 / pi)"
    dtype_rule = FLOATING
    ufunc = np.degrees
    _grad = Rad2Deg._grad


class Sinh(TransformOp, num=63, name="sinh", onnx="Sinh", tf="Sinh"):
    """The hyperbolic sine."""

    kernel = "sinh(x)"
    dtype_rule = FLOATING
    ufunc = np.sinh
    function = "sinh"

    def _grad(self, grad: V) -> V:
        return grad * self.f.cosh(self.x)


class Cosh(TransformOp, num=64, name="cosh", onnx="Cosh", tf="Cosh"):
    """The hyperbolic cosine."""

    kernel = "cosh(x)"
    dtype_rule = FLOATING
    ufunc = np.cosh
    function = "cosh"

    def _grad(self, grad: V) -> V:
        return grad * self.f.sinh(self.x)


class SinhDerivative(Cosh, num=86, name="sinh_derivative"):
    """cosh(x)."""


class Tanh(TransformOp, num=15, name="tanh", onnx="Tanh", tf="Tanh"):
    """The hyperbolic tangent."""

    kernel = "tanh(x)"
    dtype_rule = FLOATING
    ufunc = np.tanh
    function = "tanh"

    def _grad(self, grad: V) -> V:
        return grad * ((1 - self.z) * (1 + self.z))


class TanhDerivative(TransformOp, num=23, name="_tanhderivative"):
    """1 / cosh(x) ** 2, where x is the input of tanh."""

    kernel = "4 * sigmoid(2 * x) * sigmoid(-2 * x)"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: (1 / np.cosh(x)) ** 2)

    def _grad(self, grad: V) -> V:
        return grad * (-2 * self.z * self.f.tanh(self.x))


class ASinh(TransformOp, num=84, name="asinh", onnx="Asinh", tf="Asinh"):
    """The inverse hyperbolic sine."""

    kernel = "asinh(x)"
    dtype_rule = FLOATING
    ufunc = np.arcsinh
    function = "asinh"

    def _grad(self, grad: V) -> V:
        return grad * ASinhDerivative.apply(self.x)


class ASinhDerivative(TransformOp, num=85, name="asinh_derivative"):
    """1 / sqrt(x ** 2 + 1), without overflow."""

    kernel = "1 / (abs(x) if abs(x) > 1e9 else sqrt(x * x + 1))"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: 1 / np.hypot(x, 1))

    def _grad(self, grad: V) -> V:
        return -grad * (self.x * self.z) * (self.z * self.z)


class ACosh(TransformOp, num=82, name="acosh", onnx="Acosh", tf="Acosh"):
    """The inverse hyperbolic cosine, for x >= 1."""

    kernel = "acosh(x)"
    dtype_rule = FLOATING
    ufunc = np.arccosh
    function = "acosh"

    def _grad(self, grad: V) -> V:
        return grad * ACoshDerivative.apply(self.x)


class ACoshDerivative(TransformOp, num=83, name="acosh_derivative"):
    """1 / (sqrt(x - 1) * sqrt(x + 1)), for x > 1."""

    kernel = "1 / (sqrt(x - 1) * sqrt(x + 1))"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x: 1 / (np.sqrt(x - 1) * np.sqrt(x + 1)))

    def _grad(self, grad: V) -> V:
        return -grad * (self.x * self.z) * (self.z * self.z)


class ATanh(TransformOp, num=93, name="atanh", onnx="Atanh", tf="Atanh"):
    """The inverse hyperbolic tangent, for |x| < 1."""

    kernel = "atanh(x)"
    dtype_rule = FLOATING
    ufunc = np.arctanh
    function = "atanh"

    def _grad(self, grad: V) -> V:
        return grad / ((1 - self.x) * (1 + self.x))
