"""Elementwise functions of NumPy and SciPy that are not an op of their own."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ndarray import adopt
from ...ops._core.operands import V, as_operand
from ...ops._core.symbol import functions as f
from ..composite import CompositeOp
from .table import Unsupported, dtype_of, holds_symbols, implements, operand, rank, sizes, values

_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def _stacked(value: Any) -> Any:
    return operand(value) if holds_symbols(value) else value


@implements("where")
def where(condition: Any, *choices: Any) -> V:
    return f().where(*map(_stacked, (condition, *choices))) if choices else np.nonzero(values(condition))


@implements("select")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> V:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = f().where(condition, choice, default)
    return default


@implements("clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> V:
    return f().clip(a, min if a_min is None else a_min, max if a_max is None else a_max)


@implements("astype")
def astype(x: V, dtype: Any, *, copy: bool = True) -> V:
    return x if not copy and x.dtype is np.dtype(dtype) else f().cast(x, dtype)


@implements("copy")
def copy(a: V, order: str = "K", subok: bool = False) -> V:
    return f().identity(a)


implements("round", "around")(lambda a, decimals=0: f().round(a, decimals))


@implements("nan_to_num")
def nan_to_num(x: V, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> V:
    if not copy:
        raise Unsupported("copy=False")
    if dtype_of(x).kind != "f":
        return x
    limits = np.finfo(x.dtype)
    finite = f().where(x == np.inf, float(limits.max if posinf is None else posinf), x)
    finite = f().where(x == -np.inf, float(limits.min if neginf is None else neginf), finite)
    return f().where(np.isnan(x), float(nan), finite)


@implements("sinc")
def sinc(x: V) -> V:
    angle = np.pi * x
    near_zero, square = abs(angle) < 1e-2, angle * angle
    safe = f().where(near_zero, 1.0, angle)  # the quotient's derivatives cancel badly there, so a series takes over
    return f().where(near_zero, 1 - square / 6 * (1 - square / 20 * (1 - square / 42)), np.sin(safe) / safe)


@implements("polyval")
def polyval(p: Any, x: Any) -> V:
    p, total = operand(p), f().zeros_like(operand(x))
    for index in range(sizes(p)[0]):
        total = total * x + p[index]
    return total


@implements("vander")
def vander(x: V, N: int | None = None, increasing: bool = False) -> V:
    powers = range(sizes(x)[0] if N is None else N)
    return f().stack([x**power for power in (powers if increasing else powers[::-1])], 1)


@implements("interp")
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> V:
    x, xp, fp = operand(x), operand(xp), operand(fp)
    if rank(xp) != 1 or sizes(xp) != sizes(fp):
        raise ValueError(f"xp and fp must be vectors of one length, not of shapes {xp.shape} and {fp.shape}")
    if len(xp) < 2:
        raise Unsupported("fewer than two points")
    low = np.clip(np.searchsorted(values(xp), values(x), side="right") - 1, 0, len(xp) - 2)
    inside = fp[low] + (fp[low + 1] - fp[low]) / (xp[low + 1] - xp[low]) * (x - xp[low])
    inside = f().where(x < xp[0], fp[0] if left is None else left, inside)
    return f().where(x > xp[-1], fp[-1] if right is None else right, inside)


@implements("linspace")
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> V:
    span = operand(as_operand(stop) - as_operand(start))
    fractions = np.linspace(0, 1, num, endpoint, dtype=np.result_type(dtype_of(span), 1.0))
    return start + span * fractions.reshape(-1, *[1] * rank(span))


def _times_unless_zero(x: V, function: Callable[[V], V], y: V, harmless: float) -> V:
    """x * function(y), which is 0 where x is 0 even if the function is infinite there."""
    return x * function(f().where((x == 0) & np.isinf(function(y)), harmless, y))


def _entr(x: V) -> V:
    return f().where(x < 0, -np.inf, -_times_unless_zero(x, np.log, x, 1.0))


def _rel_entr(x: V, y: V) -> V:
    inside = (x > 0) & (y > 0)
    edge = f().where(np.isnan(x + y), x + y, f().where((x == 0) & (y >= 0), 0.0 * x, np.inf))
    return f().where(inside, x * np.log(f().where(inside, x, 1.0) / f().where(inside, y, 1.0)), edge)


class SciPyFunction(CompositeOp, name="scipy_function"):
    """A function of `scipy.special` whose values SciPy computes and whose derivative is known."""

    def compute(self, x: Any, *, function: str, order: int = 0) -> Any:
        """Call SciPy. `order` is that of polygamma."""
        if function not in _DERIVATIVES:
            raise ValueError(f"there is no special function named {function!r}")
        special, x = importlib.import_module("scipy.special"), np.asarray(x)
        return adopt(special.polygamma(order, x) if function == "polygamma" else getattr(special, function)(x))

    def infer(self, x: Any, **properties: Any) -> Any:
        """The shape of x."""
        return [(x.shape, None)]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The chain rule."""
        order = self._settings.get("order", 0)
        return [grads[0] * _DERIVATIVES[self._settings["function"]](self.x, self.z, order)]


def _special(function: str, x: V, **order: int) -> V:
    return SciPyFunction.of(operand(x), function=function, **order)


def _over_x(bessel: V, x: V) -> V:
    """A Bessel function of order 1 divided by x, which tends to a half at zero."""
    return f().where(x == 0, 0.5, bessel / f().where(x == 0, 1, x))


# Each takes the argument, the result and polygamma's order.
_DERIVATIVES: dict[str, Callable[[V, V, int], V]] = {
    "i0": lambda x, z, n: _special("i1", x),
    "i1": lambda x, z, n: _special("i0", x) - _over_x(z, x),
    "j0": lambda x, z, n: -_special("j1", x),
    "j1": lambda x, z, n: _special("j0", x) - _over_x(z, x),
    "gamma": lambda x, z, n: z * _special("psi", x),
    "gammaln": lambda x, z, n: _special("psi", x),
    "psi": lambda x, z, n: _special("polygamma", x, order=1),
    "polygamma": lambda x, z, n: _special("polygamma", x, order=n + 1),
    "erfinv": lambda x, z, n: math.sqrt(math.pi) / 2 * np.exp(z * z),
    "erfcinv": lambda x, z, n: -math.sqrt(math.pi) / 2 * np.exp(z * z),
    "erfcx": lambda x, z, n: 2 * x * z - 2 / math.sqrt(math.pi),
    "ndtri": lambda x, z, n: _ROOT_TWO_PI * np.exp(z * z / 2),
    "log_ndtr": lambda x, z, n: np.exp(-x * x / 2 - z) / _ROOT_TWO_PI,
}

_FORMULAS: dict[str, Callable[..., V]] = {
    "fix": np.trunc,
    "modf": lambda x: (x - np.trunc(x), np.trunc(x)),
    "divmod": lambda x, y: (x // y, x % y),
    "scipy.special.erf": lambda x: f().erf(x),
    "scipy.special.erfc": lambda x: f().erfc(x),
    "scipy.special.expit": lambda x: f().sigmoid(x),
    "scipy.special.log_expit": lambda x: f().log_sigmoid(x),
    "scipy.special.logit": lambda x: np.log(x / (1 - x)),
    "scipy.special.ndtr": lambda x: 0.5 * f().erfc(x * -math.sqrt(0.5)),
    "scipy.special.log1p": np.log1p,
    "scipy.special.expm1": np.expm1,
    "scipy.special.exp2": np.exp2,
    "scipy.special.cbrt": np.cbrt,
    "scipy.special.xlogy": lambda x, y: _times_unless_zero(x, np.log, y, 1.0),
    "scipy.special.xlog1py": lambda x, y: _times_unless_zero(x, np.log1p, y, 0.0),
    "scipy.special.entr": _entr,
    "scipy.special.rel_entr": _rel_entr,
    "scipy.special.betaln": lambda a, b: _special("gammaln", a) + _special("gammaln", b) - _special("gammaln", a + b),
}

for _name, _formula in _FORMULAS.items():
    implements(_name)(_formula)
for _name in _DERIVATIVES.keys() - {"polygamma"}:
    implements(f"scipy.special.{_name}")(lambda x, function=_name: _special(function, x))
