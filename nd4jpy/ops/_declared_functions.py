"""A function for each op that names one.

Written by `python tools/generate_ops.py` from the op classes; edit those instead.
"""

from ._core.operands import Axes, V
from ._numbered import (
    activations,
    arithmetic,
    copies,
    distances,
    index_reductions,
    logic,
    maths,
    reductions,
    remainders,
    trigonometry,
)

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "all_cosine_distances",
    "all_cosine_similarities",
    "all_euclidean_distances",
    "all_manhattan_distances",
    "any",
    "argmax",
    "argmin",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "cosine_distance",
    "cosine_sim",
    "count_nonzero",
    "cube",
    "divide",
    "elu",
    "elu_derivative",
    "eps",
    "equal",
    "erf",
    "erfc",
    "euclidean_distance",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "greater",
    "greater_equal",
    "greater_than_or_equal",
    "hamming_distance",
    "hard_sigmoid",
    "hard_tanh",
    "hard_tanh_derivative",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "jaccard_distance",
    "leaky_relu",
    "leaky_relu_derivative",
    "left_shift",
    "less",
    "less_equal",
    "less_than_or_equal",
    "log",
    "log10",
    "log1p",
    "log2",
    "log_sigmoid",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "manhattan_distance",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "multiply",
    "neg",
    "norm1",
    "norm2",
    "norm_max",
    "not_equal",
    "pow",
    "prod",
    "reciprocal",
    "relu",
    "relu6",
    "remainder",
    "right_shift",
    "rint",
    "rsqrt",
    "safe_divide",
    "selu",
    "sigmoid",
    "sigmoid_derivative",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "softplus",
    "softsign",
    "softsign_derivative",
    "sqrt",
    "square",
    "squared_difference",
    "stabilize",
    "std",
    "step",
    "stop_gradient",
    "subtract",
    "sum",
    "swish",
    "tan",
    "tanh",
    "trunc",
    "var",
]


def abs(x: V) -> V:
    """|x|."""
    return maths.Abs.apply(x)


def acos(x: V) -> V:
    """The arccosine, in [0, pi]."""
    return trigonometry.ACos.apply(x)


def acosh(x: V) -> V:
    """The inverse hyperbolic cosine, for x >= 1."""
    return trigonometry.ACosh.apply(x)


def add(x: V, y: V) -> V:
    """x + y."""
    return arithmetic.AddOp.apply(x, y)


def all(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """Whether every element is non-zero."""
    return reductions.LogicalAll.apply(x, axis, keepdims)


def all_cosine_distances(x: V, y: V, axis: Axes = -1) -> V:
    """The matrix of `cosine_distance` between every slice of x along `axis` and every slice of y."""
    return distances.CosineDistance.between(x, y, axis, all_pairs=True)


def all_cosine_similarities(x: V, y: V, axis: Axes = -1) -> V:
    """The matrix of `cosine_sim` between every slice of x along `axis` and every slice of y."""
    return distances.CosineSimilarity.between(x, y, axis, all_pairs=True)


def all_euclidean_distances(x: V, y: V, axis: Axes = -1) -> V:
    """The matrix of `euclidean_distance` between every slice of x along `axis` and every slice of y."""
    return distances.EuclideanDistance.between(x, y, axis, all_pairs=True)


def all_manhattan_distances(x: V, y: V, axis: Axes = -1) -> V:
    """The matrix of `manhattan_distance` between every slice of x along `axis` and every slice of y."""
    return distances.ManhattanDistance.between(x, y, axis, all_pairs=True)


def any(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """Whether some element is non-zero."""
    return reductions.LogicalAny.apply(x, axis, keepdims)


def argmax(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The index of the largest element, the first on ties. A NaN wins, as in NumPy."""
    return index_reductions.IMax.apply(x, axis, keepdims)


def argmin(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The index of the smallest element, the first on ties. A NaN wins, as in NumPy."""
    return index_reductions.IMin.apply(x, axis, keepdims)


def asin(x: V) -> V:
    """The arcsine, in [-pi/2, pi/2]."""
    return trigonometry.ASin.apply(x)


def asinh(x: V) -> V:
    """The inverse hyperbolic sine."""
    return trigonometry.ASinh.apply(x)


def atan(x: V) -> V:
    """The arctangent."""
    return trigonometry.ATan.apply(x)


def atan2(x: V, y: V) -> V:
    """The angle of the point whose ordinate is x and whose abscissa is y, as `numpy.arctan2`."""
    return arithmetic.ArcTan2.apply(x, y)


def atanh(x: V) -> V:
    """The inverse hyperbolic tangent, for |x| < 1."""
    return trigonometry.ATanh.apply(x)


def bitwise_and(x: V, y: V) -> V:
    """x & y."""
    return logic.BitwiseAnd.apply(x, y)


def bitwise_or(x: V, y: V) -> V:
    """x | y."""
    return logic.BitwiseOr.apply(x, y)


def bitwise_xor(x: V, y: V) -> V:
    """x ^ y."""
    return logic.BitwiseXor.apply(x, y)


def cbrt(x: V) -> V:
    """The cube root."""
    return maths.Cbrt.apply(x)


def ceil(x: V) -> V:
    """The smallest integer >= x."""
    return maths.Ceil.apply(x)


def copysign(x: V, y: V) -> V:
    """The magnitude of x with the sign of y."""
    return arithmetic.CopySign.apply(x, y)


def cos(x: V) -> V:
    """The cosine of x radians."""
    return trigonometry.Cos.apply(x)


def cosh(x: V) -> V:
    """The hyperbolic cosine."""
    return trigonometry.Cosh.apply(x)


def cosine_distance(x: V, y: V, axis: Axes = None) -> V:
    """1 minus the `CosineSimilarity`."""
    return distances.CosineDistance.between(x, y, axis)


def cosine_sim(x: V, y: V, axis: Axes = None) -> V:
    """The sum of x * y over the product of the two lengths, and NaN if either is all zero."""
    return distances.CosineSimilarity.between(x, y, axis)


def count_nonzero(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The number of elements that are not 0, as an integer."""
    return reductions.NonZeroCount.apply(x, axis, keepdims)


def cube(x: V) -> V:
    """x cubed."""
    return maths.Cube.apply(x)


def divide(x: V, y: V) -> V:
    """x / y. A zero divisor gives an infinity, and 0 / 0 gives NaN."""
    return arithmetic.DivOp.apply(x, y)


def elu(x: V) -> V:
    """x where x >= 0, else exp(x) - 1."""
    return activations.ELU.apply(x)


def elu_derivative(x: V) -> V:
    """1 where x >= 0, else exp(x)."""
    return activations.ELUDerivative.apply(x)


def eps(x: V, y: V) -> V:
    """1 where |x - y| <= 1e-5, else 0."""
    return logic.Eps.apply(x, y)


def equal(x: V, y: V) -> V:
    """Whether x equals y."""
    return logic.Equal.apply(x, y)


def erf(x: V) -> V:
    """The error function."""
    return maths.Erf.apply(x)


def erfc(x: V) -> V:
    """1 - erf(x), accurate for large x."""
    return maths.Erfc.apply(x)


def euclidean_distance(x: V, y: V, axis: Axes = None) -> V:
    """The square root of the sum of (x - y) ** 2, without overflow or underflow. Its gradient at 0 is 0."""
    return distances.EuclideanDistance.between(x, y, axis)


def exp(x: V) -> V:
    """e to the power x."""
    return maths.Exp.apply(x)


def exp2(x: V) -> V:
    """2 to the power x."""
    return maths.Exp2.apply(x)


def expm1(x: V) -> V:
    """exp(x) - 1, accurate near 0."""
    return maths.Expm1.apply(x)


def floor(x: V) -> V:
    """The largest integer <= x."""
    return maths.Floor.apply(x)


def floor_divide(x: V, y: V) -> V:
    """Python's x // y: the floor of the exact quotient."""
    return remainders.FloorDivide.apply(x, y)


def fmax(x: V, y: V) -> V:
    """The larger of x and y, passing over a NaN."""
    return arithmetic.FMax.apply(x, y)


def fmin(x: V, y: V) -> V:
    """The smaller of x and y, passing over a NaN."""
    return arithmetic.FMin.apply(x, y)


def fmod(x: V, y: V) -> V:
    """C's fmod: the result has the sign of x. In ONNX it is Mod with fmod=1."""
    return remainders.FModOp.apply(x, y)


def greater(x: V, y: V) -> V:
    """Whether x > y."""
    return logic.Greater.apply(x, y)


def greater_equal(x: V, y: V) -> V:
    """Whether x >= y."""
    return logic.GreaterEqual.apply(x, y)


def greater_than_or_equal(x: V, y: V) -> V:
    """1 where x >= y, else 0."""
    return logic.GreaterThanOrEqual.apply(x, y)


def hamming_distance(x: V, y: V, axis: Axes = None) -> V:
    """The fraction of positions at which x and y differ."""
    return distances.HammingDistance.between(x, y, axis)


def hard_sigmoid(x: V) -> V:
    """0.2 * x + 0.5, limited to [0, 1]."""
    return activations.HardSigmoid.apply(x)


def hard_tanh(x: V) -> V:
    """x limited to [-1, 1]."""
    return activations.HardTanh.apply(x)


def hard_tanh_derivative(x: V) -> V:
    """1 where -1 <= x <= 1, else 0."""
    return activations.HardTanhDerivative.apply(x)


def hypot(x: V, y: V) -> V:
    """sqrt(x ** 2 + y ** 2), without overflow."""
    return arithmetic.Hypot.apply(x, y)


def invert(x: V) -> V:
    """~x."""
    return logic.Invert.apply(x)


def isfinite(x: V) -> V:
    """Whether x is neither NaN nor infinite."""
    return logic.FiniteMask.apply(x)


def isinf(x: V) -> V:
    """Whether x is infinite."""
    return logic.InfMask.apply(x)


def isnan(x: V) -> V:
    """Whether x is NaN."""
    return logic.NaNMask.apply(x)


def jaccard_distance(x: V, y: V, axis: Axes = None) -> V:
    """1 - sum(min(x, y)) / sum(max(x, y)), for inputs that are not negative."""
    return distances.JaccardDistance.between(x, y, axis)


def leaky_relu(x: V, alpha: float = 0.01) -> V:
    """alpha * x where x < 0, else x."""
    return activations.LeakyReLU.apply(x, alpha=alpha)


def leaky_relu_derivative(x: V, alpha: float = 0.01) -> V:
    """1 where x >= 0, else alpha."""
    return activations.LeakyReLUDerivative.apply(x, alpha=alpha)


def left_shift(x: V, y: V) -> V:
    """x << y, and 0 for a shift beyond the width."""
    return logic.LeftShift.apply(x, y)


def less(x: V, y: V) -> V:
    """Whether x < y."""
    return logic.Less.apply(x, y)


def less_equal(x: V, y: V) -> V:
    """Whether x <= y."""
    return logic.LessEqual.apply(x, y)


def less_than_or_equal(x: V, y: V) -> V:
    """1 where x <= y, else 0."""
    return logic.LessThanOrEqual.apply(x, y)


def log(x: V) -> V:
    """The natural logarithm."""
    return maths.Log.apply(x)


def log10(x: V) -> V:
    """The logarithm to base 10."""
    return maths.Log10.apply(x)


def log1p(x: V) -> V:
    """log(1 + x), accurate near 0."""
    return maths.Log1p.apply(x)


def log2(x: V) -> V:
    """The logarithm to base 2."""
    return maths.Log2.apply(x)


def log_sigmoid(x: V) -> V:
    """log(sigmoid(x)), finite for any finite x."""
    return activations.LogSigmoid.apply(x)


def logaddexp(x: V, y: V) -> V:
    """log(exp(x) + exp(y)), without overflow."""
    return arithmetic.LogAddExp.apply(x, y)


def logical_and(x: V, y: V) -> V:
    """Whether both x and y are non-zero."""
    return logic.LogicalAnd.apply(x, y)


def logical_not(x: V) -> V:
    """Whether x is zero."""
    return logic.LogicalNot.apply(x)


def logical_or(x: V, y: V) -> V:
    """Whether x or y is non-zero."""
    return logic.LogicalOr.apply(x, y)


def logical_xor(x: V, y: V) -> V:
    """Whether exactly one of x and y is non-zero."""
    return logic.LogicalXor.apply(x, y)


def logsumexp(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """log(sum(exp(x))), without overflow."""
    return reductions.LogSumExp.apply(x, axis, keepdims)


def manhattan_distance(x: V, y: V, axis: Axes = None) -> V:
    """The sum of |x - y|."""
    return distances.ManhattanDistance.between(x, y, axis)


def max(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The largest element, and NaN if there is one."""
    return reductions.Max.apply(x, axis, keepdims)


def maximum(x: V, y: V) -> V:
    """The larger of x and y, and NaN if either is."""
    return arithmetic.OldMax.apply(x, y)


def mean(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The mean."""
    return reductions.Mean.apply(x, axis, keepdims)


def min(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The smallest element, and NaN if there is one."""
    return reductions.Min.apply(x, axis, keepdims)


def minimum(x: V, y: V) -> V:
    """The smaller of x and y, and NaN if either is."""
    return arithmetic.OldMin.apply(x, y)


def multiply(x: V, y: V) -> V:
    """x * y."""
    return arithmetic.MulOp.apply(x, y)


def neg(x: V) -> V:
    """-x."""
    return maths.Negative.apply(x)


def norm1(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The sum of |x|."""
    return reductions.Norm1.apply(x, axis, keepdims)


def norm2(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The square root of the sum of squares, without overflow or underflow. Its gradient at 0 is 0."""
    return reductions.Norm2.apply(x, axis, keepdims)


def norm_max(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The largest |x|."""
    return reductions.NormMax.apply(x, axis, keepdims)


def not_equal(x: V, y: V) -> V:
    """Whether x differs from y."""
    return logic.NotEqual.apply(x, y)


def pow(x: V, y: V) -> V:
    """x to the power y, as C's pow. ``Pow(x, y)`` makes one."""
    return arithmetic.PairwisePow.apply(x, y)


def prod(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The product."""
    return reductions.Prod.apply(x, axis, keepdims)


def reciprocal(x: V) -> V:
    """1 / x."""
    return maths.Reciprocal.apply(x)


def relu(x: V, cutoff: float = 0) -> V:
    """cutoff where x < cutoff, else x. The operators of ONNX and TensorFlow have a cutoff of 0."""
    return activations.RectifiedLinear.apply(x, cutoff=cutoff)


def relu6(x: V, cutoff: float = 0) -> V:
    """x limited to [cutoff, 6]."""
    return activations.Relu6.apply(x, cutoff=cutoff)


def remainder(x: V, y: V) -> V:
    """Python's x % y: a non-zero result has the sign of y."""
    return remainders.FloorModOp.apply(x, y)


def right_shift(x: V, y: V) -> V:
    """x >> y, keeping the sign."""
    return logic.RightShift.apply(x, y)


def rint(x: V) -> V:
    """The nearest integer, halves to even."""
    return maths.Rint.apply(x)


def rsqrt(x: V) -> V:
    """1 / sqrt(x)."""
    return maths.RSqrt.apply(x)


def safe_divide(x: V, y: V) -> V:
    """0 where y is 0, else x / y."""
    return arithmetic.SafeDivide.apply(x, y)


def selu(x: V) -> V:
    """L * x where x > 0, else L * A * (exp(x) - 1), with L = 1.0507 and A = 1.6733."""
    return activations.SELU.apply(x)


def sigmoid(x: V) -> V:
    """1 / (1 + exp(-x))."""
    return activations.Sigmoid.apply(x)


def sigmoid_derivative(x: V) -> V:
    """sigmoid(x) * sigmoid(-x), where x is the input of sigmoid."""
    return activations.SigmoidDerivative.apply(x)


def sign(x: V) -> V:
    """-1, 0 or 1 as x is negative, zero or positive; NaN stays."""
    return maths.Sign.apply(x)


def signbit(x: V) -> V:
    """Whether the sign bit of x is set."""
    return logic.SignBit.apply(x)


def sin(x: V) -> V:
    """The sine of x radians."""
    return trigonometry.Sin.apply(x)


def sinh(x: V) -> V:
    """The hyperbolic sine."""
    return trigonometry.Sinh.apply(x)


def softplus(x: V) -> V:
    """log(1 + exp(x)), finite for any finite x."""
    return activations.SoftPlus.apply(x)


def softsign(x: V) -> V:
    """x / (1 + |x|)."""
    return activations.SoftSign.apply(x)


def softsign_derivative(x: V) -> V:
    """1 / (1 + |x|) ** 2."""
    return activations.SoftSignDerivative.apply(x)


def sqrt(x: V) -> V:
    """The square root."""
    return maths.Sqrt.apply(x)


def square(x: V) -> V:
    """x squared."""
    return maths.Sqr.apply(x)


def squared_difference(x: V, y: V) -> V:
    """(x - y) squared."""
    return arithmetic.SquaredSubtract.apply(x, y)


def stabilize(x: V, k: float) -> V:
    """c / k where x * k > c, -c / k where x * k < -c, else x, with c = 3.79297773665."""
    return activations.Stabilize.apply(x, k=k)


def std(x: V, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> V:
    """The standard deviation as NumPy has it: the square root of the variance over n - ddof."""
    return reductions.Std.apply(x, axis, keepdims, ddof=ddof)


def step(x: V, cutoff: float = 0) -> V:
    """1 where x > cutoff, else 0."""
    return activations.Step.apply(x, cutoff=cutoff)


def stop_gradient(x: V) -> V:
    """x, through which no gradient passes."""
    return copies.StopGradient.apply(x)


def subtract(x: V, y: V) -> V:
    """x - y."""
    return arithmetic.SubOp.apply(x, y)


def sum(x: V, axis: Axes = None, *, keepdims: bool = False) -> V:
    """The sum."""
    return reductions.Sum.apply(x, axis, keepdims)


def swish(x: V) -> V:
    """x * sigmoid(x)."""
    return activations.Swish.apply(x)


def tan(x: V) -> V:
    """The tangent of x radians."""
    return trigonometry.Tan.apply(x)


def tanh(x: V) -> V:
    """The hyperbolic tangent."""
    return trigonometry.Tanh.apply(x)


def trunc(x: V) -> V:
    """x rounded toward zero."""
    return maths.Trunc.apply(x)


def var(x: V, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> V:
    """The variance as NumPy has it: the sum of squared deviations over n - ddof."""
    return reductions.Var.apply(x, axis, keepdims, ddof=ddof)
