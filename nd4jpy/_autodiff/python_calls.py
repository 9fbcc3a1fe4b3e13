"""Python's builtins, `math` and NumPy's converters on tracers. None of them would ask a tracer what to do."""

from __future__ import annotations

import cmath
import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._ndarray import core as arrays
from ..ops._core.symbol import functions
from . import core
from .calls import call_back, contents_of, is_followed
from .core import Traced, expose
from .lost_gradient import lost_gradient, no_rule
from .numpy_calls import implementation_of

DECLINED = arrays.DECLINED
_handlers: dict[int, Callable[..., Any]] = {}  # by the id of the callee
_names: set[str] = set()


def _handles(*callees: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(handler: Callable[..., Any]) -> Callable[..., Any]:
        _handlers.update(dict.fromkeys(map(id, callees), handler))
        _names.update(callee.__name__ for callee in callees)
        return handler

    return register


def _example(value: Any) -> Any:
    return value._example() if isinstance(value, Traced) else value


_handles(type)(lambda *args: type(_example(args[0])) if len(args) == 1 else DECLINED)
_handles(isinstance)(
    lambda value, kinds: isinstance(value._example(), kinds) if isinstance(value, Traced) else DECLINED
)
_handles(hasattr)(lambda value, name: hasattr(value._example(), name) if isinstance(value, Traced) else DECLINED)
_handles(np.isscalar)(lambda element: np.isscalar(_example(element)))


@_handles(getattr)
def _getattr(value: Any, name: str, *default: Any) -> Any:
    return default[0] if default and isinstance(value, Traced) and not hasattr(value._example(), name) else DECLINED


# Numbers


def _as_number(value: Any, kind: type = float) -> Any:
    """`float(value)` or `complex(value)`, with its errors, still traced."""
    if not isinstance(value, Traced):
        return kind(value)
    kind(np.zeros(value.shape[:2], value.dtype)[()])
    number = value.item()
    if not isinstance(number, Traced):
        return kind(number)
    return _weak(number.astype(complex) if kind is complex else number.real)


def _weak(value: Any) -> Any:
    if not isinstance(value, Traced):
        return value.item() if isinstance(value, np.generic) else value
    number = expose(value, True)
    number._is_weak = True
    return number


_handles(float)(_as_number)
_handles(complex)(lambda real, imag=0: _weak(_as_number(real, complex) + 1j * _as_number(imag, complex)))


@_handles(round)
def _round(number: Any, ndigits: Any = None) -> Any:
    return round(contents_of(number), ndigits)


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Any:
        if (
            kwargs
            or len(args) < 2
            or not all(not each.shape if isinstance(each, Traced) else type(each) in (int, float) for each in args)
        ):
            return DECLINED
        return functools.reduce(lambda a, b: b if beats(core.bottom_of(b), core.bottom_of(a)) else a, args)

    return choose


_handles(max)(_extreme(operator.gt))
_handles(min)(_extreme(operator.lt))
_handles(pow)(lambda base, exp: base**exp)
_handles(divmod)(lambda x, y: (x // y, x % y))


def _mathematical(original: Callable[..., Any], formula: Callable[..., Any], kind: type) -> Callable[..., Any]:
    def function(*args: Any) -> Any:
        numbers = [each if type(each) is int or _is_plain_number(each) else _as_number(each, kind) for each in args]
        original(*[kind(core.bottom_of(each)) if isinstance(each, Traced) else each for each in numbers])  # may raise
        return _weak(
            formula(*[each.astype(kind, copy=False) if isinstance(each, Traced) else each for each in numbers])
        )

    return function


def _is_plain_number(value: Any) -> bool:
    return isinstance(value, Traced) and not value.shape and value.dtype == float


def _special(name: str) -> Callable[..., Any]:
    return lambda x: implementation_of(f"scipy.special.{name}")(x)  # type: ignore[misc]


_SAME = "exp sqrt sin cos tan sinh cosh tanh log10 asin acos atan asinh acosh atanh".split()
_FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME},
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
}
_REAL_FORMULAS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in "expm1 exp2 log1p log2 cbrt fabs atan2 copysign fmod degrees radians".split()
    },
    "pow": np.power,
    "hypot": lambda first, *others: functools.reduce(np.hypot, others, abs(first)),
    "erf": lambda x: functions().erf(x),
    "erfc": lambda x: functions().erfc(x),
    "gamma": _special("gamma"),
    "lgamma": _special("gammaln"),
    "ldexp": lambda x, exponent: x * 2.0**exponent,
    "remainder": lambda x, y: x - y * np.rint(x / y),
}
for _name, _formula in (_FORMULAS | _REAL_FORMULAS).items():
    _handles(getattr(math, _name))(_mathematical(getattr(math, _name), _formula, float))
for _name in (*_SAME, "log"):
    core.compute_as(getattr(math, _name), getattr(np, _name))
for _name, _formula in (_FORMULAS | {"phase": np.angle}).items():
    _handles(getattr(cmath, _name))(_mathematical(getattr(cmath, _name), _formula, complex))
for _function in (math.isnan, math.isinf, math.isfinite, math.isclose, cmath.isnan, cmath.isinf, cmath.isfinite):
    _handles(_function)(lambda *args, _test=_function, **kwargs: _test(*contents_of(args), **contents_of(kwargs)))
_handles(math.fsum)(lambda items: _weak(np.sum(_converted(items, float))))
_handles(math.prod)(lambda items, start=1: functools.reduce(operator.mul, items, start))
_handles(math.dist)(lambda p, q: _weak(np.linalg.norm(_converted(p, float) - _converted(q, float))))
_handles(cmath.rect)(lambda r, phi: _weak(r * np.exp(1j * phi)))


# Python's library, by name, so that none of it is imported for our sake


def _statistic(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    def statistic(data: Any, *others: Any, **keywords: Any) -> Any:
        return DECLINED if others or keywords else _weak(function(_converted(data, float), **options))

    return statistic


def _refusal(name: str) -> Callable[..., Any]:
    def refuse(*args: Any) -> Any:
        if is_followed(args):
            raise no_rule(name)
        return DECLINED

    return refuse


def _as_json(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: call_back(getattr(sys.modules["json"], name), *contents_of(args), **kwargs)


_handles(memoryview)(_refusal("memoryview"))
_BY_NAME: dict[tuple[str, str], Callable[..., Any]] = {
    **{("statistics", name): _statistic(np.mean) for name in ("mean", "fmean")},
    ("statistics", "variance"): _statistic(np.var, ddof=1),
    ("statistics", "stdev"): _statistic(np.std, ddof=1),
    ("statistics", "pvariance"): _statistic(np.var),
    ("statistics", "pstdev"): _statistic(np.std),
    **{("json", name): _as_json(name) for name in ("dump", "dumps")},  # like printing
    ("_struct", "pack"): _refusal("struct.pack"),
}


def handled_names() -> set[str]:
    """The `__name__` of everything that has a handler."""
    return _names.union(name for _, name in _BY_NAME)


def handler_of(callee: Any) -> Callable[..., Any] | None:
    """It is given lifted arguments, one of which holds a tracer, and may give DECLINED."""
    if id(callee) in _handlers or type(callee) not in (FunctionType, BuiltinFunctionType):
        return _handlers.get(id(callee))
    return _BY_NAME.get((callee.__module__, callee.__name__))


# NumPy's converters and factories


def _converted(value: Any, dtype: Any = None, order: Any = None, copy: Any = None, ndmin: int = 0) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "biufc":
        return DECLINED if np.dtype(dtype) == object else np.array(contents_of(value), dtype)
    source = value if isinstance(value, Traced) else expose(core.operand_of(value))
    result = source if dtype is None else source.astype(dtype, copy=False)
    if order == "F" and result.ndim > 1 and not result.flags.f_contiguous:
        result = _in_c_order(result.T).T
    elif order == "C" and not result._is_c_order():
        result = _in_c_order(result)
    if result is source and (copy or source._is_scalar or source._labels) or result._is_scalar:
        result = expose(result)
    return result[(None,) * (ndmin - result.ndim) + (...,)] if result.ndim < ndmin else result


def _in_c_order(tracer: Any) -> Any:
    return tracer.flatten().reshape(tracer.shape)


@_handles(np.array)
def _array(object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: int = 0, **_: Any) -> Any:
    return _converted(object, dtype, order, copy is True or getattr(copy, "name", "") == "ALWAYS", ndmin)


@_handles(np.asarray, np.asanyarray)
def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, **_: Any) -> Any:
    return _converted(a, dtype, order, copy)


_handles(np.ascontiguousarray)(lambda a, dtype=None, **_: _converted(a, dtype, "C", None, 1))
_handles(np.asfortranarray)(lambda a, dtype=None, **_: _converted(a, dtype, "F", None, 1))


def _scalar_maker(kind: type) -> Callable[[Any], Any]:
    def make(value: Any) -> Any:
        result = _converted(value, kind)
        return result if result.shape else expose(result, True)

    return make


for _kind in {np.dtype(letter).type for letter in "?bhilqBHILQefdFD"}:
    _handles(_kind)(_scalar_maker(_kind))


@_handles(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", **_: Any) -> Any:
    return expose(np.copy(np.broadcast_to(_converted(fill_value, dtype), shape)))


@_handles(np.fromiter)
def _fromiter(iter: Any, dtype: Any, count: int = -1, **_: Any) -> Any:
    items = call_back(list, iter if count < 0 else itertools.islice(iter, count))
    core.finish_arrays()
    if core.holds_tracers(items) and len(items) >= count:
        return _converted(items, dtype)
    return np.fromiter(contents_of(items), dtype, count)


@_handles(as_strided)
def _as_strided(x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True) -> Any:
    x = _converted(x)
    shape, steps = x.shape if shape is None else tuple(shape), np.divide(strides or x.strides, x.itemsize)
    positions = sum(map(np.multiply, np.indices(shape, sparse=True), steps.astype(np.intp)), np.intp(0))
    if (
        not x._is_c_order()
        or x._parent is not None
        or np.any(steps % 1)
        or np.any((positions < 0) | (positions >= x.size))
    ):
        raise lost_gradient("as_strided has a gradient only within a whole array in C order", "Copy the array first.")
    view = x.reshape(-1)[positions]
    view._link(x, lambda parent: parent.reshape(-1)[positions])
    return view


@_handles(np.vectorize.__call__)
def _vectorized(self: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs or self.signature or self.excluded:
        return DECLINED
    spread = np.broadcast_arrays(*[_converted(each) for each in args])
    items = [call_back(self.pyfunc, *[_item(each[place]) for each in spread]) for place in np.ndindex(spread[0].shape)]
    first = items[0] if items else 0.0
    if isinstance(first, tuple):
        return DECLINED
    return _converted(items, self.otypes[0] if self.otypes else np.result_type(first)).reshape(spread[0].shape)


def _item(element: Any) -> Any:
    return element.item() if element._is_followed else element._contents().item()
