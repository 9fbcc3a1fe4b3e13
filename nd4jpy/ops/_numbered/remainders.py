"""Rounded quotients and their remainders."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core.elementwise import FLOATING, NUMERIC, PairwiseOp
from .._core.operands import V, is_literal
from .arithmetic import ReversedOp


class FloorDivide(PairwiseOp, num=1005, name="floor_divide"):
    """Python's x // y: the floor of the exact quotient."""

    kernel = "floor_divide(x, y)"
    dtype_rule = NUMERIC
    ufunc = np.floor_divide
    piecewise_constant = True
    function = "floor_divide"


def _is_float(x: V, y: V) -> bool:
    return np.result_type(*(value if is_literal(value) else value.dtype for value in (x, y))).kind == "f"


class FloorDivOp(PairwiseOp, num=20, name="oldfloordiv", tf="FloorDiv"):
    """The floor of the rounded quotient: 1 and 0.1 give 10, where Python's // gives 9."""

    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, y: np.floor(x / y) if _is_float(x, y) else x // y)
    piecewise_constant = True


class TruncateDiv(PairwiseOp, num=19, name="truncate_div", tf="TruncateDiv"):
    """x / y rounded toward zero."""

    dtype_rule = NUMERIC
    compose = staticmethod(lambda x, y: np.trunc(x / y) if _is_float(x, y) else (x - np.fmod(x, y)) // y)
    piecewise_constant = True


class ModuloOp(PairwiseOp):
    """x - k * y for an integer k."""

    def _grad_x(self, grad: V) -> V:
        return grad

    def _grad_y(self, grad: V) -> V:
        # k comes from z, because rounding x / y could give its neighbour.
        return grad * self.f.rint((self.z - self.x) / self.y)


class FloorModOp(ModuloOp, num=21, name="floormod", tf="FloorMod"):
    """Python's x % y: a non-zero result has the sign of y."""

    kernel = "floor_mod(x, y)"
    dtype_rule = NUMERIC
    ufunc = np.remainder
    function = "remainder"


class Mod(FloorModOp, num=25, name="mod", tf="FloorMod", imports=False):
    """The same as `FloorModOp`."""


class ReverseMod(ReversedOp, num=23, name="reverse_mod"):
    """Python's y % x."""

    reverses = FloorModOp


class FModOp(ModuloOp, num=60, name="fmod", onnx="Mod", tf="TruncateMod", imports=False):
    """C's fmod: the result has the sign of x. In ONNX it is Mod with fmod=1."""

    kernel = "trunc_mod(x, y)"
    dtype_rule = NUMERIC
    ufunc = np.fmod
    function = "fmod"


class RemainderOp(ModuloOp, num=59, name="remainder"):
    """IEEE 754's remainder, as `math.remainder`: x minus the nearest multiple of y."""

    kernel = "remainder(x, y)"
    dtype_rule = FLOATING

    @staticmethod
    def reference(x: Any, y: Any) -> Any:
        """`math.remainder`, with NaN where that raises."""
        defined = np.isfinite(x) & (y != 0)
        exact = np.vectorize(math.remainder, otypes=[float])(np.where(defined, x, 0), np.where(defined, y, 1))
        return np.where(defined, exact, np.nan)
