"""Custom ops that work element by element, with NumPy's broadcasting."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ..._autodiff.numpy_calls.table import dtype_of, rank
from ...ops import _functions as f
from ...ops._core.operands import V
from ...ops._numbered.remainders import TruncateDiv
from .converters import Arguments, converts, result_of


def _divide(x: V, y: V, of_floats: Callable[[V, V], V] = f.divide) -> V:
    """Integers divide as in C."""
    if "f" in (dtype_of(x).kind, dtype_of(y).kind):
        return of_floats(x, y)
    return result_of(TruncateDiv(x, y))


def _floor_divide(x: V, y: V) -> V:
    return _divide(x, y, lambda x, y: f.floor(x / y))


def _binary(function: Callable[[V, V], V], arguments: Arguments, x: V, y: V) -> V:
    return function(x, y)


_BINARY: dict[str, Callable[[V, V], V]] = {
    "add": f.add,
    "subtract": f.subtract,
    "multiply": f.multiply,
    "divide realdiv": _divide,
    "reversesubtract": lambda x, y: y - x,
    "reversedivide": lambda x, y: _divide(y, x),
    "floordiv": _floor_divide,
    "mod": lambda x, y: x - _floor_divide(x, y) * y,
    "truncatediv": lambda x, y: _divide(f.cast(x, "int32"), f.cast(y, "int32")),
    "divide_no_nan": f.safe_divide,
    "squaredsubtract": f.squared_difference,
    "Pow": f.pow,
    "maximum": f.maximum,
    "minimum": f.minimum,
    "tf_atan2": f.atan2,
    "equals": f.equal,
    "not_equals": f.not_equal,
    "greater": f.greater,
    "greater_equal": f.greater_equal,
    "less": f.less,
    "less_equal": f.less_equal,
    "bitwise_and": f.bitwise_and,
    "bitwise_or": f.bitwise_or,
    "bitwise_xor": f.bitwise_xor,
    "shift_bits": f.left_shift,
    "rshift_bits": f.right_shift,
}
for _names, _function in _BINARY.items():
    converts(_names)(functools.partial(_binary, _function))


@converts("identity")
def identity(arguments: Arguments, x: V) -> V:
    """x."""
    return x


@converts("stop_gradient")
def stop_gradient(arguments: Arguments, x: V) -> V:
    """x, with no gradient."""
    return f.stop_gradient(x)


@converts("cast", i=1)
def cast(arguments: Arguments, x: V) -> V:
    """Every result is cast to its variable's dtype, which the iArg repeats."""
    if None in arguments.dtypes:
        raise ValueError("its output has no dtype")
    return x


@converts("ClipByValue clipbyvalue", t=2)
def clip_by_value(arguments: Arguments, x: V) -> V:
    """tArgs: the bounds."""
    return f.clip(x, arguments.t_arg(0), arguments.t_arg(1))


@converts("elu", t=1)
def elu(arguments: Arguments, x: V) -> V:
    """tArgs: the scale of the negative part."""
    alpha = arguments.t_arg(0, 1)
    return f.elu(x) if alpha == 1 else f.where(x >= 0, x, alpha * f.elu(x))


@converts("thresholdedrelu", t=1)
def thresholded_relu(arguments: Arguments, x: V) -> V:
    """tArgs: the threshold, up to which the result is 0."""
    return f.where(x > arguments.t_arg(0, 0), x, 0)


@converts("gelu")
def gelu(arguments: Arguments, x: V) -> V:
    """ND4J's is the approximation by a sigmoid."""
    return x * f.sigmoid(1.702 * x)


@converts("mish")
def mish(arguments: Arguments, x: V) -> V:
    """x tanh(softplus(x))."""
    return x * f.tanh(f.softplus(x))


@converts("mergeavg")
def merge_average(arguments: Arguments, x: V, *others: V) -> V:
    """The mean of the inputs."""
    return sum(others, start=x) / (1 + len(others))


@converts("mergemax")
def merge_max(arguments: Arguments, x: V, *others: V) -> V:
    """The largest of the inputs."""
    return functools.reduce(f.maximum, others, x)


@converts("select Where")
def select(arguments: Arguments, condition: V, x: V, y: V) -> V:
    """The condition has x's shape, or is a vector that chooses whole rows."""
    if rank(condition) == 1 and rank(x) > 1:
        condition = f.expand_dims(condition, tuple(range(1, rank(x))))
    return f.where(condition, x, y)
