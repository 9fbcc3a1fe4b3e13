"""The base of graph values, through which ops join a graph without knowing what kind it is."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import registry

if TYPE_CHECKING:
    from .op import Op
    from .operands import Axes, Shape

_functions: Any = None


def connect(namespace: Any) -> None:
    """Take the function namespace. It is built on the op classes, so the package hands it over once they exist."""
    global _functions
    _functions = namespace


def functions() -> Any:
    """The functions that take arrays and symbols alike."""
    return _functions


def _operator(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda *operands: registry.by_ufunc[ufunc](*operands).z


def _reflected(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda self, other: registry.by_ufunc[ufunc](other, self).z


class Graph:
    """The base of SameDiff, which ND4J's graph constructors take as their first argument."""

    __slots__ = ()

    def _adopt(self, value: Any) -> Symbol:
        """Return `value` as one of this graph's variables, or raise if it belongs to another graph."""
        raise NotImplementedError


class Symbol:
    """A value in a graph or a trace. An op given one records itself instead of waiting to be executed.

    A subclass supplies `shape`, `dtype` and `_record`, and inherits the operators and array methods.
    """

    __slots__ = ()
    __array_priority__ = 1000.0
    _records_ops = True  # tells arrays to leave mixed operations to us

    shape: Shape
    dtype: Any

    def _record(self, op: Op) -> Sequence[Symbol]:
        """Add `op`, one of whose `args` is this symbol, and return a symbol for each of its outputs."""
        raise NotImplementedError

    @property
    def ndim(self) -> int | None:
        """The rank, or None if it is unknown."""
        return None if self.shape is None else len(self.shape)

    @property
    def size(self) -> int | None:
        """The number of elements, or None if it is unknown."""
        sizes: Any = self.shape
        return None if sizes is None or None in sizes else math.prod(sizes)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not kwargs:
            if ufunc is np.matmul:
                return functions().matmul(*inputs)
            if ufunc in registry.by_ufunc:
                return registry.by_ufunc[ufunc](*inputs).z
        return NotImplemented

    __add__, __radd__ = _operator(np.add), _reflected(np.add)
    __sub__, __rsub__ = _operator(np.subtract), _reflected(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply), _reflected(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.divide), _reflected(np.divide)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _reflected(np.floor_divide)
    __mod__, __rmod__ = _operator(np.remainder), _reflected(np.remainder)
    __pow__, __rpow__ = _operator(np.power), _reflected(np.power)
    __and__, __rand__ = _operator(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _operator(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _reflected(np.bitwise_xor)
    __lshift__, __rlshift__ = _operator(np.left_shift), _reflected(np.left_shift)
    __rshift__, __rrshift__ = _operator(np.right_shift), _reflected(np.right_shift)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.invert)

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else functions().equal(self, other)

    def __ne__(self, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else functions().not_equal(self, other)

    __hash__ = object.__hash__

    def __matmul__(self, other: Any) -> Any:
        return functions().matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return functions().matmul(other, self)

    def __getitem__(self, index: Any) -> Any:
        return functions().getitem(self, index)

    def astype(self, dtype: Any) -> Any:
        """The values cast to `dtype`."""
        return functions().cast(self, dtype)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        """The values limited to [min, max]."""
        return functions().clip(self, min, max)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The sum along `axis`."""
        return functions().sum(self, axis, keepdims=keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The product along `axis`."""
        return functions().prod(self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The mean along `axis`."""
        return functions().mean(self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The largest element along `axis`."""
        return functions().max(self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The smallest element along `axis`."""
        return functions().min(self, axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Any:
        """The index of the largest element along `axis`."""
        return functions().argmax(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Any:
        """The index of the smallest element along `axis`."""
        return functions().argmin(self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """Whether some element along `axis` is non-zero."""
        return functions().any(self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """Whether every element along `axis` is non-zero."""
        return functions().all(self, axis, keepdims=keepdims)

    def var(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
        """The variance along `axis`."""
        return functions().var(self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
        """The standard deviation along `axis`."""
        return functions().std(self, axis, ddof=ddof, keepdims=keepdims)
