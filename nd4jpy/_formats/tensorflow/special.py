"""The gamma, beta and zeta functions, which SciPy computes in double precision."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._base.extras import require
from ..._ndarray import defer
from ...ops import _functions as f
from ...ops._core.op import NoGradientError
from ...ops._core.operands import Shape, V, as_array, broadcast_shapes, result_dtype, shape_of
from .converters import FLOAT, converts


def _scipy() -> Any:
    return require("scipy.special", extra="tensorflow")


def _digamma(x: np.ndarray) -> np.ndarray:
    return np.where(x == 0, -np.inf, _scipy().digamma(x))


def _zeta(x: np.ndarray, q: np.ndarray) -> np.ndarray:
    """At a pole in q, only an even power tends to one value from both sides."""
    undefined = (q <= 0) & (q == np.floor(q)) & (x % 2 != 0) & (x != 1)
    return np.where(undefined, np.nan, _scipy().zeta(x, q))


def _polygamma(n: np.ndarray, x: np.ndarray) -> np.ndarray:
    derivative = (-1.0) ** (n + 1) * _scipy().gamma(n + 1) * _zeta(n + 1, x)
    return np.where((n < 0) | (n != np.floor(n)), np.nan, np.where(n == 0, _digamma(x), derivative))


def _lower_gamma(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where(x == 0, 0, np.where(a > 0, _scipy().gammainc(a, x), np.nan))


def _upper_gamma(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where(a > 0, _scipy().gammaincc(a, x), np.nan)


def _incomplete_beta(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where((a > 0) & (b > 0), _scipy().betainc(a, b, x), np.nan)


def _apply(op_type: str, *inputs: V) -> V:
    _scipy()  # so that it is missed at import, and not when the queue runs
    return SpecialFunction.of(*inputs, op_type=op_type)


def _log_power(base: V, exponent: V) -> V:
    """log(base ** exponent), where 0 ** 0 is 1."""
    return exponent * f.log(f.where((exponent == 0) & (base == 0), 1, base))


def _gamma_density(a: V, x: V) -> V:
    return f.exp(_log_power(x, a - 1) - x - _apply("Lgamma", a))


def _beta_density(a: V, b: V, x: V) -> V:
    log_beta = _apply("Lgamma", a) + _apply("Lgamma", b) - _apply("Lgamma", a + b)
    return f.exp(_log_power(x, a - 1) + _log_power(1 - x, b - 1) - log_beta)


class _Function(NamedTuple):
    operands: int
    values: Callable[..., np.ndarray]
    # The derivative by the last operand, in ops.
    slope: Callable[..., V]


_FUNCTIONS = {
    "Lgamma": _Function(
        1, lambda x: _scipy().gammaln(np.where(np.isinf(x), np.inf, x)), lambda x: _apply("Digamma", x)
    ),
    "Digamma": _Function(1, _digamma, lambda x: _apply("Polygamma", f.ones_like(x), x)),
    "Polygamma": _Function(2, _polygamma, lambda n, x: _apply("Polygamma", n + 1, x)),
    "Zeta": _Function(2, _zeta, lambda x, q: -x * _apply("Zeta", x + 1, q)),
    "Igamma": _Function(2, _lower_gamma, _gamma_density),
    "Igammac": _Function(2, _upper_gamma, lambda a, x: -_gamma_density(a, x)),
    "Betainc": _Function(3, _incomplete_beta, _beta_density),
}


class SpecialFunction(CompositeOp, name="tensorflow.special_function"):
    """The special function that TensorFlow calls `op_type`, with broadcasting. Only its last operand has a gradient."""

    def compute(self, *inputs: Any, op_type: str) -> Any:  # type: ignore[override]
        """Queue the call."""
        function = _FUNCTIONS[op_type]
        if len(inputs) != function.operands:
            raise ValueError(f"{op_type} takes {function.operands} operand(s), not {len(inputs)}")
        _scipy()

        def fill(out: np.ndarray, *operands: np.ndarray) -> None:
            out[...] = function.values(*(operand.astype(np.float64) for operand in operands))

        shape = np.broadcast_shapes(*(as_array(x).shape for x in inputs))
        return defer(op_type, fill, [as_array(x) for x in inputs], shape, result_dtype(*inputs))

    def infer(self, *inputs: Any, **properties: Any) -> Sequence[tuple[Shape, Any]]:
        """The broadcast shape and the common dtype."""
        return [(broadcast_shapes(*map(shape_of, inputs)), result_dtype(*inputs))]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of the last operand."""
        op_type, parameters = self.properties["op_type"], len(self.args) - 1
        if self._wanted is not None and any(self._wanted[:parameters]):
            raise NoGradientError(f"{op_type} has a gradient only for its last operand")
        return [None] * parameters + [grads[0] * _FUNCTIONS[op_type].slope(*self.args)]


for _op_type, _function in _FUNCTIONS.items():
    converts(_op_type, "T" * _function.operands, FLOAT)(functools.partial(_apply, _op_type))
