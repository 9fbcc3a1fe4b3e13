"""The reduce and summary_stats families."""

from __future__ import annotations

import math
import typing

import numpy as np

from ..._ndarray.indarray.conditions import EPS
from ..._ndarray.indarray.formulas import entropy, p_norm
from .._core.layout import count_along
from .._core.legacy import REQUIRED
from .._core.op import OpType, reads_no_values
from .._core.operands import V, float_dtype, working_dtype
from .._core.reduction import Fold, ReduceOp, bool_dtype, index_dtype, real_dtype, same_dtype, sum_dtype
from .conditions import ConditionOp, holds


class Sum(ReduceOp, num=1, name="sum", onnx="ReduceSum", tf="Sum"):
    """The sum."""

    combine = staticmethod(np.sum)
    result_rule = staticmethod(sum_dtype)
    needs_floats = False
    function = "sum"

    _rule_reads = staticmethod(reads_no_values)

    def _grad(self, grad: V) -> V:
        return self.f.broadcast_like(grad, self.x)


class Mean(ReduceOp, num=0, name="mean", onnx="ReduceMean", tf="Mean"):
    """The mean."""

    combine = staticmethod(np.mean)
    result_rule = staticmethod(float_dtype)
    needs_floats = False
    function = "mean"

    _rule_reads = staticmethod(reads_no_values)

    def _grad(self, grad: V) -> V:
        return self.f.broadcast_like(grad / self._count(grad), self.x)


class Prod(ReduceOp, num=8, name="prod", onnx="ReduceProd", tf="Prod"):
    """The product."""

    combine = staticmethod(np.prod)
    result_rule = staticmethod(sum_dtype)
    needs_floats = False
    function = "prod"

    def _grad(self, grad: V) -> V:
        # The product of the other elements. Zeros are kept out of the division, and a lone zero among the others
        # enters as its own value rather than as a literal, which keeps second derivatives right.
        f, is_zero = self.f, self.x == 0
        nonzero, zeros = f.where(is_zero, 1, self.x), f.where(is_zero, self.x, 0)
        other_zeros = self._sum(is_zero) - is_zero
        factor = f.where(other_zeros == 0, 1, f.where(other_zeros == 1, self._sum(zeros) - zeros, 0))
        return grad * factor * (f.prod(nonzero, self.dimensions, keepdims=True) / nonzero)


def _share(op: ReduceOp, grad: V, values: V) -> V:
    """The gradient of a reduction that picks one of `values`. Ties share it equally."""
    picked = values == op._kept(op.z)
    return op.f.where(picked, grad / op._sum(op.f.cast(picked, grad.dtype)), 0)


class ExtremeOp(ReduceOp):
    """A reduction that picks an element."""

    result_rule = staticmethod(same_dtype)
    needs_floats = False
    needs_elements = True

    def _grad(self, grad: V) -> V:
        return _share(self, grad, self.x)


class Max(ExtremeOp, num=3, name="max", onnx="ReduceMax", tf="Max"):
    """The largest element, and NaN if there is one."""

    combine = staticmethod(np.max)
    function = "max"


class Min(ExtremeOp, num=4, name="min", onnx="ReduceMin", tf="Min"):
    """The smallest element, and NaN if there is one."""

    combine = staticmethod(np.min)
    function = "min"


class NormMax(ExtremeOp, num=7, name="normmax"):
    """The largest |x|."""

    combine = Fold(np.max, abs)
    result_rule = staticmethod(real_dtype)
    needs_floats = True
    function = "norm_max"

    def _grad(self, grad: V) -> V:
        return _share(self, grad, abs(self.x)) * self.f.sign(self.x)


class AMax(NormMax, num=13, name="amax"):
    """The same as `NormMax`."""


class AMin(NormMax, num=14, name="amin"):
    """The smallest |x|."""

    combine = Fold(np.min, abs)


class Norm1(ReduceOp, num=5, name="norm1", onnx="ReduceL1"):
    """The sum of |x|."""

    combine = Fold(np.sum, abs)
    function = "norm1"

    def _grad(self, grad: V) -> V:
        return self.f.where(self.x >= 0, grad, -grad)


class ASum(Norm1, num=11, name="asum", onnx="ReduceL1"):
    """The same as `Norm1`."""


class AMean(Norm1, num=15, name="amean"):
    """The mean of |x|."""

    combine = Fold(np.mean, abs)

    def _grad(self, grad: V) -> V:
        return super()._grad(grad / self._count(grad))


class Norm2(ReduceOp, num=6, name="norm2", onnx="ReduceL2"):
    """The square root of the sum of squares, without overflow or underflow. Its gradient at 0 is 0."""

    combine = staticmethod(p_norm)
    function = "norm2"

    def _grad(self, grad: V) -> V:
        return self.f.safe_divide(grad, self._kept(self.z)) * self.x


class NormFrobenius(Norm2, num=23, name="norm_frobenius", onnx="ReduceL2"):
    """The same as `Norm2`."""


class NormP(ReduceOp, num=24, name="norm_p"):
    """sum(|x| ** p) ** (1 / p)."""

    extra = {"p": REQUIRED}

    @staticmethod
    def combine(x: V, p: float, **along: typing.Any) -> V:
        """An infinite p gives the limit, which is the largest or smallest |x|."""
        if math.isinf(p):
            return (np.max if p > 0 else np.min)(abs(x), **along)
        return p_norm(x, p=p, **along) if p > 0 else np.sum(abs(x) ** p, **along) ** (1 / p)

    def _check(self) -> None:
        super()._check()
        if self.p == 0:
            raise ValueError("p of NormP cannot be 0; CountNonZero counts the non-zero elements")

    def _grad(self, grad: V) -> V:
        if math.isinf(self.p):
            return _share(self, grad, abs(self.x)) * self.f.sign(self.x)
        return grad * self.f.sign(self.x) * self.f.safe_divide(abs(self.x), self._kept(self.z)) ** (self.p - 1)


class SquaredNorm(ReduceOp, num=25, name="squared_norm", onnx="ReduceSumSquare"):
    """The sum of squares."""

    combine = Fold(np.sum, lambda x: np.square(abs(x) if x.dtype.kind == "c" else x))

    def _grad(self, grad: V) -> V:
        return 2 * grad * self.x


def finite_max(x: V, axis: typing.Any) -> V:
    """The shift that keeps exp(x - shift) in range: the maximum along `axis`, or 0 where that is not finite."""
    if count_along(x.shape, axis) == 0:
        return np.sum(x, axis=axis, keepdims=True)
    largest = np.max(x, axis=axis, keepdims=True)
    return np.where(np.isfinite(largest), largest, 0)


class LogSumExp(ReduceOp, num=19, name="logexpsum", onnx="ReduceLogSumExp"):
    """log(sum(exp(x))), without overflow."""

    function = "logsumexp"

    @staticmethod
    def combine(x: V, *, axis: typing.Any, keepdims: bool) -> V:
        """Takes the maximum out of the exponent."""
        shift = finite_max(x, axis)
        result = np.log(np.sum(np.exp(x - shift), axis=axis, keepdims=True)) + shift
        return result if keepdims else np.squeeze(result, axis)

    def _grad(self, grad: V) -> V:
        z = self._kept(self.z)
        return grad * self.f.exp(self.x - self.f.where(z == -np.inf, 0, z))  # a slice that is all -inf gets zeros


class Entropy(ReduceOp, num=16, name="entropy"):
    """-sum(x * log(x)), to which a zero adds 0. x is not normalised."""

    combine = staticmethod(lambda x, **along: entropy(x, **along))

    def _grad(self, grad: V) -> V:
        return -grad * (self.f.log(self.x) + 1)


class LogEntropy(Entropy, num=17, name="logentropy"):
    """The logarithm of `Entropy`."""

    combine = staticmethod(lambda x, **along: np.log(entropy(x, **along)))

    def _grad(self, grad: V) -> V:
        return super()._grad(grad * self.f.exp(-self._kept(self.z)))


class ShannonEntropy(Entropy, num=18, name="shannonentropy"):
    """-sum(x * log2(x)), to which a zero adds 0. x is not normalised."""

    combine = staticmethod(lambda x, **along: entropy(x, np.log2, **along))

    def _grad(self, grad: V) -> V:
        return super()._grad(grad / math.log(2))


# Tests and counts. ND4J's classes answer in x's float type; those numbered from 1000 answer as NumPy does.


def count_dtype(dtype: np.dtype) -> np.dtype:
    """The result rule of a count: x's float type, unless that is float16, which overflows at 65,504."""
    return working_dtype(dtype) if dtype.kind == "f" else np.dtype(np.int64)


class CountingOp(ReduceOp):
    """A reduction that counts elements or tests for them."""

    result_rule = staticmethod(count_dtype)
    needs_floats = False
    piecewise_constant = True


class Any(CountingOp, num=20, name="any", tf="Any"):
    """1 if some element is non-zero, else 0."""

    combine = staticmethod(np.any)
    result_rule = staticmethod(same_dtype)


class All(CountingOp, num=21, name="all", tf="All"):
    """1 if every element is non-zero, else 0."""

    combine = staticmethod(np.all)
    result_rule = staticmethod(same_dtype)


class CountNonZero(CountingOp, num=22, name="countNonZero"):
    """The number of elements that are not 0. A NaN counts."""

    combine = staticmethod(lambda x, **along: np.sum(x != 0, **along))  # older count_nonzero gives a Python int


class CountZero(CountingOp, num=26, name="countZero"):
    """The number of elements that are 0."""

    combine = staticmethod(lambda x, **along: np.sum(x == 0, **along))


class MatchCondition(ConditionOp, CountingOp, num=12, name="match_condition"):
    """The number of elements for which the condition holds."""

    extra = {"compare": REQUIRED, "eps": EPS, "mode": REQUIRED}
    combine = staticmethod(lambda x, *condition, **along: np.sum(holds(x, *condition), **along))


class LogicalAny(Any, num=1000, name="logical_any", tf="Any"):
    """Whether some element is non-zero."""

    result_rule = staticmethod(bool_dtype)
    function = "any"


class LogicalAll(All, num=1001, name="logical_all", tf="All"):
    """Whether every element is non-zero."""

    result_rule = staticmethod(bool_dtype)
    function = "all"


class NonZeroCount(CountNonZero, num=1002, name="nonzero_count"):
    """The number of elements that are not 0, as an integer."""

    result_rule = staticmethod(index_dtype)
    function = "count_nonzero"


# Spread


class SpreadOp(ReduceOp):
    """A variance, or with `_is_root` a standard deviation."""

    _is_root = False

    def _divisor(self, count: V) -> V:
        raise NotImplementedError

    def _grad(self, grad: V) -> V:
        scaled = self.f.safe_divide(grad, self._kept(self.z)) if self._is_root else 2 * grad
        deviation = self.x - self.f.mean(self.x, self.dimensions, keepdims=True)
        return scaled / self._divisor(self._count(grad)) * deviation


class Var(SpreadOp, num=1000, name="var_ddof"):
    """The variance as NumPy has it: the sum of squared deviations over n - ddof."""

    family = "summary_stats"
    op_type = OpType.VARIANCE
    extra = {"ddof": 0}
    combine = staticmethod(lambda x, ddof, **along: np.var(x, ddof=ddof, **along))
    function = "var"

    def _divisor(self, count: V) -> V:
        return count - self.ddof


class Std(Var, num=1001, name="std_ddof"):
    """The standard deviation as NumPy has it: the square root of the variance over n - ddof."""

    combine = staticmethod(lambda x, ddof, **along: np.std(x, ddof=ddof, **along))
    _is_root = True
    function = "std"


class Variance(SpreadOp, num=0, name="var"):
    """The sum of squared deviations over n - 1 if bias_corrected, else over n; 0 for a single element."""

    family = "summary_stats"
    op_type = OpType.VARIANCE
    extra = {"bias_corrected": True}

    @staticmethod
    def combine(x: V, bias_corrected: bool, *, axis: typing.Any, keepdims: bool) -> V:
        """A single element is not corrected, which would give 0 / 0."""
        ddof = int(bool(bias_corrected) and count_along(x.shape, axis) > 1)
        return np.var(x, axis=axis, ddof=ddof, keepdims=keepdims)

    def _divisor(self, count: V) -> V:
        if not self.bias_corrected:
            return count
        return max(count - 1, 1) if isinstance(count, int) else self.f.maximum(count - 1, 1)


class StandardDeviation(Variance, num=1, name="std"):
    """The square root of `Variance`."""

    combine = staticmethod(lambda x, *extras, **along: np.sqrt(Variance.combine(x, *extras, **along)))
    _is_root = True


class ReduceVariance(SpreadOp, num=10, name="variance"):
    """The sum of squared deviations over n - 1. The op finds the mean itself, so mean and bias are not used."""

    extra = {"mean": 0.0, "bias": 0.0}
    combine = staticmethod(lambda x, *_, **along: np.var(x, ddof=1, **along))

    def _divisor(self, count: V) -> V:
        return count - 1


class ReduceStandardDeviation(ReduceVariance, num=9, name="standard_deviation"):
    """The square root of `ReduceVariance`."""

    combine = staticmethod(lambda x, *_, **along: np.std(x, ddof=1, **along))
    _is_root = True
