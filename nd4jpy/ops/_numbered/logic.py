"""Comparisons, logic and bits.

ND4J's classes give 1 or 0 in the type of their operands. Each shares its kernel with a subclass, numbered from
1000, that gives NumPy's bools.
"""

from __future__ import annotations

import numpy as np

from .._core.elementwise import ANY, BITS, BOOLEAN, FLOATING, INTEGER, PairwiseOp, TransformOp


class EqualTo(PairwiseOp, num=3, name="oldeq", onnx="Equal", tf="Equal", imports=False):
    """1 where x equals y exactly, else 0."""

    kernel = "x == y"
    dtype_rule = ANY
    ufunc = np.equal
    predicate = True


class NotEqualTo(PairwiseOp, num=15, name="old_neq", tf="NotEqual", imports=False):
    """1 where x differs from y or either is NaN, else 0."""

    kernel = "x != y"
    dtype_rule = ANY
    ufunc = np.not_equal
    predicate = True


class GreaterThan(PairwiseOp, num=4, name="oldgt", onnx="Greater", tf="Greater", imports=False):
    """1 where x > y, else 0."""

    kernel = "x > y"
    dtype_rule = ANY
    ufunc = np.greater
    predicate = True


class LessThan(PairwiseOp, num=5, name="oldlt", onnx="Less", tf="Less", imports=False):
    """1 where x < y, else 0."""

    kernel = "x < y"
    dtype_rule = ANY
    ufunc = np.less
    predicate = True


class GreaterThanOrEqual(PairwiseOp, num=11, name="oldgte", onnx="GreaterOrEqual", tf="GreaterEqual", imports=False):
    """1 where x >= y, else 0."""

    kernel = "x >= y"
    dtype_rule = ANY
    ufunc = np.greater_equal
    predicate = True
    function = "greater_than_or_equal"


class LessThanOrEqual(PairwiseOp, num=12, name="oldlte", onnx="LessOrEqual", tf="LessEqual", imports=False):
    """1 where x <= y, else 0."""

    kernel = "x <= y"
    dtype_rule = ANY
    ufunc = np.less_equal
    predicate = True
    function = "less_than_or_equal"


class Equal(EqualTo, num=1020, name="equal", onnx="Equal", tf="Equal"):
    """Whether x equals y."""

    keeps_bool = True
    function = "equal"


class NotEqual(NotEqualTo, num=1021, name="not_equal", tf="NotEqual"):
    """Whether x differs from y."""

    keeps_bool = True
    function = "not_equal"


class Greater(GreaterThan, num=1022, name="greater", onnx="Greater", tf="Greater"):
    """Whether x > y."""

    keeps_bool = True
    function = "greater"


class Less(LessThan, num=1023, name="less", onnx="Less", tf="Less"):
    """Whether x < y."""

    keeps_bool = True
    function = "less"


class GreaterEqual(GreaterThanOrEqual, num=1024, name="greater_equal", onnx="GreaterOrEqual", tf="GreaterEqual"):
    """Whether x >= y."""

    keeps_bool = True
    function = "greater_equal"


class LessEqual(LessThanOrEqual, num=1025, name="less_equal", onnx="LessOrEqual", tf="LessEqual"):
    """Whether x <= y."""

    keeps_bool = True
    function = "less_equal"


class Eps(PairwiseOp, num=10, name="eps", tf="ApproximateEqual", imports=False):
    """1 where |x - y| <= 1e-5, else 0."""

    kernel = "abs(x - y) <= 1e-5"
    dtype_rule = FLOATING
    reference = staticmethod(lambda x, y: abs(x - y) <= 1e-5)
    predicate = True
    function = "eps"


# Kinds of float


class IsNaN(TransformOp, num=80, name="isnan", onnx="IsNaN", tf="IsNan", imports=False):
    """1 where x is NaN, else 0."""

    kernel = "isnan(x)"
    dtype_rule = FLOATING
    ufunc = np.isnan
    predicate = True


class IsInf(TransformOp, num=79, name="isinf", onnx="IsInf", tf="IsInf", imports=False):
    """1 where x is infinite, else 0."""

    kernel = "isinf(x)"
    dtype_rule = FLOATING
    ufunc = np.isinf
    predicate = True


class IsFinite(TransformOp, num=81, name="isfinite", tf="IsFinite", imports=False):
    """1 where x is neither NaN nor infinite, else 0."""

    kernel = "isfinite(x)"
    dtype_rule = FLOATING
    ufunc = np.isfinite
    predicate = True


class NaNMask(IsNaN, num=1020, name="nan_mask", onnx="IsNaN", tf="IsNan"):
    """Whether x is NaN."""

    keeps_bool = True
    function = "isnan"


class InfMask(IsInf, num=1021, name="inf_mask", onnx="IsInf", tf="IsInf"):
    """Whether x is infinite."""

    keeps_bool = True
    function = "isinf"


class FiniteMask(IsFinite, num=1022, name="finite_mask", tf="IsFinite"):
    """Whether x is neither NaN nor infinite."""

    keeps_bool = True
    function = "isfinite"


class SignBit(TransformOp, num=1023, name="signbit"):
    """Whether the sign bit of x is set."""

    kernel = "signbit(x)"
    dtype_rule = FLOATING
    ufunc = np.signbit
    predicate = True
    keeps_bool = True
    function = "signbit"


# Logic. In ND4J's classes, `comparable` is the value that counts as false.


class Not(TransformOp, num=59, name="boolean_not", onnx="Not", tf="LogicalNot", imports=False):
    """1 where x equals comparable, else 0."""

    extra = {"comparable": 0}
    dtype_rule = ANY
    compose = staticmethod(lambda x, false: x == false)
    predicate = True


class And(PairwiseOp, num=56, name="boolean_and", onnx="And", tf="LogicalAnd", imports=False):
    """1 where both x and y differ from comparable, else 0."""

    extra = {"comparable": 0}
    dtype_rule = ANY
    compose = staticmethod(lambda x, y, false: (x != false) & (y != false))
    predicate = True


class Or(PairwiseOp, num=57, name="boolean_or", onnx="Or", tf="LogicalOr", imports=False):
    """1 where x or y differs from comparable, else 0."""

    extra = {"comparable": 0}
    dtype_rule = ANY
    compose = staticmethod(lambda x, y, false: (x != false) | (y != false))
    predicate = True


class Xor(PairwiseOp, num=58, name="boolean_xor", onnx="Xor", imports=False):
    """1 where exactly one of x and y differs from comparable, else 0."""

    extra = {"comparable": 0}
    dtype_rule = ANY
    compose = staticmethod(lambda x, y, false: (x != false) ^ (y != false))
    predicate = True


class LogicalNot(TransformOp, num=1024, name="logical_not", onnx="Not", tf="LogicalNot"):
    """Whether x is zero."""

    kernel = "not x"
    dtype_rule = BOOLEAN
    ufunc = np.logical_not
    predicate = True
    keeps_bool = True
    function = "logical_not"


class LogicalAnd(PairwiseOp, num=1026, name="logical_and", onnx="And", tf="LogicalAnd"):
    """Whether both x and y are non-zero."""

    kernel = "x and y"
    dtype_rule = BOOLEAN
    ufunc = np.logical_and
    predicate = True
    keeps_bool = True
    function = "logical_and"


class LogicalOr(PairwiseOp, num=1027, name="logical_or", onnx="Or", tf="LogicalOr"):
    """Whether x or y is non-zero."""

    kernel = "x or y"
    dtype_rule = BOOLEAN
    ufunc = np.logical_or
    predicate = True
    keeps_bool = True
    function = "logical_or"


class LogicalXor(PairwiseOp, num=1028, name="logical_xor", onnx="Xor"):
    """Whether exactly one of x and y is non-zero."""

    kernel = "x != y"
    dtype_rule = BOOLEAN
    ufunc = np.logical_xor
    predicate = True
    keeps_bool = True
    function = "logical_xor"


# Bits


class Invert(TransformOp, num=1025, name="invert", onnx="BitwiseNot", tf="Invert"):
    """~x."""

    kernel = {"iu": "~x", "b": "not x"}
    dtype_rule = BITS
    ufunc = np.invert
    function = "invert"


class BitwiseAnd(PairwiseOp, num=1029, name="bitwise_and", onnx="BitwiseAnd", tf="BitwiseAnd"):
    """x & y."""

    kernel = {"iu": "x & y", "b": "x and y"}
    dtype_rule = BITS
    ufunc = np.bitwise_and
    function = "bitwise_and"


class BitwiseOr(PairwiseOp, num=1030, name="bitwise_or", onnx="BitwiseOr", tf="BitwiseOr"):
    """x | y."""

    kernel = {"iu": "x | y", "b": "x or y"}
    dtype_rule = BITS
    ufunc = np.bitwise_or
    function = "bitwise_or"


class BitwiseXor(PairwiseOp, num=1031, name="bitwise_xor", onnx="BitwiseXor", tf="BitwiseXor"):
    """x ^ y."""

    kernel = {"iu": "x ^ y", "b": "x != y"}
    dtype_rule = BITS
    ufunc = np.bitwise_xor
    function = "bitwise_xor"


class LeftShift(PairwiseOp, num=1032, name="left_shift", tf="LeftShift"):
    """x << y, and 0 for a shift beyond the width."""

    kernel = "left_shift(x, y)"
    dtype_rule = INTEGER
    ufunc = np.left_shift
    function = "left_shift"


class RightShift(PairwiseOp, num=1033, name="right_shift", tf="RightShift"):
    """x >> y, keeping the sign."""

    kernel = "right_shift(x, y)"
    dtype_rule = INTEGER
    ufunc = np.right_shift
    function = "right_shift"
