"""Elementwise functions of NumPy that are not an op of their own, and the op for those of SciPy."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ndarray import adopt
from ...ops._core.operands import V, as_operand, is_literal
from ...ops._core.symbol import functions as f
from .. import core
from ..composite import CompositeOp
from ..lost_gradient import no_rule
from .routines import from_scipy
from .table import Unsupported, dtype_of, holds_symbols, implements, operand, rank, sizes, values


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


# By a special function's name, its partial derivatives, which `special` fills in. Each takes the arguments and results.
slopes: dict[str, tuple[Callable[..., Any] | None, ...]] = {}


class SciPyFunction(CompositeOp, name="scipy_function"):
    """A function of `scipy.special` whose values SciPy computes and whose derivative is known."""

    @property
    def takes_complex(self) -> bool:
        """All that take complex numbers are holomorphic, but for one that is scaled by the real part."""
        return self._settings["function"] != "ive"

    def compute(self, *inputs: Any, function: str, order: int = 0) -> Any:
        """Call SciPy. `order` is that of polygamma."""
        if len(slopes.get(function, ())) != len(inputs):
            raise ValueError(f"there is no special function named {function!r} of {len(inputs)} argument(s)")
        given = [x if is_literal(x) else np.asarray(x) for x in inputs]
        call = from_scipy("special._ufuncs" if function.startswith("_") else "special", function)
        found = core.run_unseen(call, *([order] if function == "polygamma" else []), *given)
        return [*map(adopt, found)] if isinstance(found, tuple) else adopt(found)

    def infer(self, *inputs: Any, **properties: Any) -> Any:
        """The shape of a lone argument."""
        return [(inputs[0].shape if len(inputs) == 1 else None, None)] * self.num_outputs

    def do_diff(self, grads: list[V]) -> list[V]:
        """The chain rule."""
        return [self._through(place, grads) if self._wants(place) else None for place in range(len(self.args))]

    def _through(self, place: int, grads: list[V]) -> V:
        function = self._settings["function"]
        if (slope := slopes[function][place]) is None:
            raise no_rule(f"scipy.special.{function.lstrip('_')}, in its argument number {place + 1},")
        order = {"order": self._settings.get("order", 0)} if function == "polygamma" else {}
        found = slope(*self.args, *self._outputs, **order)
        return functools.reduce(operator.add, map(operator.mul, grads, found if len(grads) > 1 else [found]))


implements("fix")(np.trunc)
implements("modf")(lambda x: (x - np.trunc(x), np.trunc(x)))
implements("divmod")(lambda x, y: (x // y, x % y))
