"""Elementwise functions of NumPy that are not an op of their own, and the op for those of SciPy."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ndarray import adopt
from ...ops._core.operands import V, is_literal
from ...ops._core.symbol import functions as f
from .. import core
from ..composite import CompositeOp
from ..lost_gradient import no_rule
from .routines import LinearRoutine, from_scipy, routine
from .table import Unsupported, dtype_of, holds_symbols, implements, operand, rank, refuse_graphs, sizes, values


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
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> V:
    x, xp, fp = operand(x), operand(xp), operand(fp)
    if rank(xp) != 1 or sizes(xp) != sizes(fp):
        raise ValueError(f"xp and fp must be vectors of one length, not of shapes {xp.shape} and {fp.shape}")
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        period = abs(period)
        order = np.argsort(values(xp := xp % period))
        xp, fp = f().concat([xp[order[-1:]] - period, xp[order], xp[order[:1]] + period], 0), fp[order]
        return interp(x % period, xp, f().concat([fp[-1:], fp, fp[:1]], 0))
    if not len(xp):
        raise ValueError("array of sample points is empty")
    if len(xp) == 1:
        xp, fp = xp[[0, 0]], fp[[0, 0]]
    low = np.clip(np.searchsorted(values(xp), values(x), side="right") - 1, 0, len(xp) - 2)
    widths = xp[1:] - xp[:-1]
    inside = fp[low] + ((fp[1:] - fp[:-1]) / f().where(widths == 0, 1, widths))[low] * (x - xp[low])
    inside = f().where((widths[-1] == 0) & (x == xp[-1]), fp[-1], inside)
    inside = f().where(x < xp[0], fp[0] if left is None else left, inside)
    return f().where(x > xp[-1], fp[-1] if right is None else right, inside)


@implements("linspace")
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    start, stop = (x if is_literal(x) else operand(x) for x in (start, stop))
    span = operand(stop - start)
    fractions, step = np.linspace(0, 1, num, endpoint, retstep=True, dtype=np.result_type(dtype_of(span), 1.0))
    points = start + span * fractions.reshape(-1, *[1] * rank(span))
    if endpoint and num > 1:  # the sum may miss it by a rounding
        points = f().where((np.arange(num) == num - 1).reshape(-1, *[1] * rank(span)), stop, points)
    points = _finished(points, dtype, axis)
    return (points, span * float(step)) if retstep else points


def _finished(points: V, dtype: Any, axis: int) -> V:
    if dtype is not None:
        points = f().cast(np.floor(points) if np.dtype(dtype).kind in "iu" else points, dtype)
    return np.moveaxis(points, 0, axis) if axis else points


@implements("logspace")
def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> V:
    if not is_literal(base):
        start, stop, base = np.broadcast_arrays(*map(operand, (start, stop, base)))
    points = base ** linspace(start, stop, num, endpoint)
    return _finished(points if dtype is None else f().cast(points, dtype), None, axis)


@implements("geomspace")
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> V:
    start, stop = operand(start), operand(stop)
    if not (values(start).all() and values(stop).all()):
        raise ValueError("Geometric sequence cannot include zero")
    points = start * np.exp(linspace(0.0, np.log(stop / start), num, endpoint))
    return _finished(points if dtype is None else f().cast(points, dtype), None, axis)


@implements("polymul")
def polymul(a1: Any, a2: Any) -> V:
    def without_leading_zeros(x: V) -> V:
        return x[np.append(values(x)[:-1] != 0, True).argmax() :]

    return np.convolve(without_leading_zeros(np.atleast_1d(a1)), without_leading_zeros(np.atleast_1d(a2)))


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


_OUTPUTS = {"sici": 2, "shichi": 2, "fresnel": 2, "airy": 4}


def call_special(function: str, *args: Any, **order: int) -> Any:
    """The function of `scipy.special` of that name. A number stays one, so that it does not widen the result."""
    inputs = [x if is_literal(x) and len(args) > 1 else operand(x) for x in args]
    results = SciPyFunction(*inputs, function=function, num_outputs=_OUTPUTS.get(function, 1), **order).results()
    return tuple(results) if function in _OUTPUTS else results[0]


_ldexp: Any = routine(LinearRoutine, "ldexp", np.ldexp)(lambda x, exponents, z, g: [_ldexp(g, exponents)])
implements("ldexp")(lambda x1, x2: _ldexp(x1, x2))


@implements("frexp")
def frexp(x: V) -> tuple[V, np.ndarray]:
    refuse_graphs(x)
    exponents = np.frexp(values(x))[1]
    return _ldexp(x, -exponents), exponents


implements("fix")(np.trunc)
implements("modf")(lambda x: (x - np.trunc(x), np.trunc(x)))
implements("divmod")(lambda x, y: (x // y, x % y))
