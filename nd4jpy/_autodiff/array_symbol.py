"""The ndarray methods and NumPy protocols that graph variables and tracers share."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._ndarray.indarray.arguments import axes_or_all
from .._ndarray.indarray.arithmetic import ArithmeticMethods, ComparisonMethods
from ..ops._core.operands import is_literal
from ..ops._core.registry import by_ufunc
from ..ops._core.symbol import Symbol, functions
from .numpy_calls import Unsupported, implementation_of, name_of
from .numpy_calls.elementwise import astype
from .numpy_calls.table import operand


def read_only(slot: str, doc: str) -> Any:
    """A property that gives the attribute `slot`."""
    return property(operator.attrgetter(slot), doc=doc)


def _method(function: Any) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return function(self, *args, **kwargs)

    method.__name__, method.__doc__ = function.__name__, f"As `np.{function.__name__}`."
    return method


def _of_magnitudes(reduce: Callable[[Any, Any], Any], what: str) -> Callable[..., Any]:
    def method(self: Any, *dimensions: Any) -> Any:
        return reduce(self, axes_or_all(dimensions))

    method.__doc__ = f"The {what} of the absolute values, along these dimensions or of the whole array."
    return method


def _sizes_or_axes(given: tuple[Any, ...]) -> Any:
    return given[0] if len(given) == 1 else given


def _ufunc_implementation(ufunc: np.ufunc, method: str) -> Callable[..., Any] | None:
    if method not in ("__call__", "outer"):
        return implementation_of(f"{name_of(ufunc)}.{method}")
    op = by_ufunc.get(ufunc)
    function = implementation_of(name_of(ufunc)) if op is None else lambda *inputs: op(*inputs).z
    if function is None or method == "__call__":
        return function
    return lambda a, b: function(operand(a)[(..., *[None] * operand(b).ndim)], b)


class ArraySymbol(Symbol):
    """A symbol that NumPy's functions accept. A subclass says how a call is made, and what if there is no way."""

    __slots__ = ()

    def _call(self, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _call_unsupported(self, what: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _store(self, out: Any, result: Any, where: Any) -> Any:
        """Write `result` into a call's `out` argument, and return that."""
        raise TypeError("a graph makes its own outputs, so its ops take no `out` argument")

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = name_of(function)
        return self._dispatch(name, implementation_of(name), function, args, kwargs, kwargs.get("out"), True)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        name = name_of(ufunc) + ("" if method == "__call__" else f".{method}")
        implementation, where = _ufunc_implementation(ufunc, method), True
        out = kwargs.get("out", (None,))
        if len(out) > 1:
            implementation = None
        elif implementation is not None and method == "__call__" and kwargs.keys() <= {"out", "where", "dtype"}:
            if (dtype := kwargs.pop("dtype", None)) is not None:
                inputs = tuple(operand(x).astype(dtype) for x in inputs)
            if out[0] is not None and (where := kwargs.pop("where", True)) is not True:
                # The places left out get a harmless operand, or 0 * inf there would spoil the gradient.
                inputs = tuple(x if is_literal(x) else np.where(where, x, np.ones_like(x)) for x in inputs)
        return self._dispatch(name, implementation, getattr(ufunc, method), inputs, kwargs, out[0], where)

    def _dispatch(
        self, name: str, implementation: Any, function: Any, args: Any, kwargs: dict[str, Any], out: Any, where: Any
    ) -> Any:
        if implementation is None:
            return self._call_unsupported(name, function, args, kwargs)
        options = {key: value for key, value in kwargs.items() if key != "out"}
        try:
            result = self._call(name, implementation, args, options)
        except Unsupported as reason:
            return self._call_unsupported(f"{name} with {reason}", function, args, kwargs)
        except TypeError:
            if _accepts(implementation, args, options):
                raise
            return self._call_unsupported(f"{name} with these arguments", function, args, kwargs)
        return result if out is None else self._store(out, result, where)

    sum, prod, mean, var, std = map(_method, (np.sum, np.prod, np.mean, np.var, np.std))
    max, min, argmax, argmin, any, all = map(_method, (np.max, np.min, np.argmax, np.argmin, np.any, np.all))
    cumsum, cumprod, dot, trace, round = map(_method, (np.cumsum, np.cumprod, np.dot, np.trace, np.round))
    ravel, squeeze, swapaxes, diagonal = map(_method, (np.ravel, np.squeeze, np.swapaxes, np.diagonal))
    take, repeat, copy, conj, conjugate = map(_method, (np.take, np.repeat, np.copy, np.conjugate, np.conjugate))
    T = property(_method(np.transpose))
    mT = property(_method(np.matrix_transpose))

    def clip(self: Any, min: Any = None, max: Any = None) -> Any:
        """As `ndarray.clip`."""
        return np.clip(self, min, max)  # NumPy 2.0's function lacks these keywords

    real = property(_method(np.real))
    imag = property(_method(np.imag))

    # INDArray's spellings. NDArray's own definitions of these use only NumPy's functions.
    add, sub, mul, div = ArithmeticMethods.add, ArithmeticMethods.sub, ArithmeticMethods.mul, ArithmeticMethods.div
    rsub, rdiv, fmod = ArithmeticMethods.rsub, ArithmeticMethods.rdiv, ArithmeticMethods.fmod
    neg, mmul = ArithmeticMethods.neg, ArithmeticMethods.mmul
    eq, neq, gt, gte = ComparisonMethods.eq, ComparisonMethods.neq, ComparisonMethods.gt, ComparisonMethods.gte
    lt, lte = ComparisonMethods.lt, ComparisonMethods.lte
    norm1 = _of_magnitudes(lambda x, axes: functions().norm1(x, axes), "sum")
    norm2 = _of_magnitudes(lambda x, axes: functions().norm2(x, axes), "Euclidean norm")
    amax = normmax = _of_magnitudes(lambda x, axes: abs(x).max(axes), "largest")
    amin = _of_magnitudes(lambda x, axes: abs(x).min(axes), "smallest")
    amean = _of_magnitudes(lambda x, axes: abs(x).mean(axes), "mean")

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """The same elements under another shape."""
        return np.reshape(self, _sizes_or_axes(shape), order=order)  # type: ignore[call-overload]

    def transpose(self, *axes: Any) -> Any:
        """The axes reversed, or in the order given."""
        return np.transpose(self, _sizes_or_axes(axes) if axes else None)  # type: ignore[call-overload]

    def permute(self, *axes: Any) -> Any:
        """The axes in the order given."""
        return functions().permute(self, *axes)

    def astype(
        self, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        """The values cast to `dtype`. `order` and `subok` have no effect."""
        if casting != "unsafe" and self.dtype is not None and not np.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"Cannot cast array data from {self.dtype} to {np.dtype(dtype)} by the rule {casting!r}")
        return astype(self, dtype, copy=copy)

    def flatten(self, order: str = "C") -> Any:
        """A copy with one axis."""
        return self.ravel(order).copy()

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other


def _accepts(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True
