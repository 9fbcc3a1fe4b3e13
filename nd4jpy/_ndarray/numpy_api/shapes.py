"""Reshapes, views, copies and arrays shaped like others."""

from __future__ import annotations

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from .. import core
from ..core import Array
from .dispatch import Declined, accepted, implements, require


def axis_order(a: Any, order: Any) -> list[int] | None:
    """The axes of a copy, slowest first, for NumPy's `order` argument; None is C order."""
    letter = order.upper() if isinstance(order, str) else order
    if letter not in ("C", "F", "A", "K"):
        raise Declined("the order needs NumPy's own checks")
    layout = a._layout
    if letter == "F" or (letter != "C" and layout.f_contiguous and not layout.c_contiguous):
        return list(range(a.ndim))[::-1]
    if letter != "K" or layout.c_contiguous:
        return None
    strides = a.strides
    return sorted(range(a.ndim), key=lambda axis: -abs(strides[axis]))


def ours(a: Any) -> Any:
    if not isinstance(a, Array) or a._scalar:
        raise Declined(None if isinstance(a, Array) else "the array is a plain one")
    return a


def as_dtype(value: Any) -> np.dtype[Any]:
    if isinstance(value, Array):  # np.dtype would take its `dtype`, though it refuses an ndarray
        raise Declined("an array is given as a dtype")
    return np.dtype(value)


def astype(a: Any, dtype: Any, order: Any = "K", casting: Any = "unsafe", subok: Any = True, copy: Any = True) -> Any:
    dtype = as_dtype(dtype)
    if casting != "unsafe" and (casting == "same_value" or not np.can_cast(a.dtype, dtype, casting)):
        raise Declined("the cast needs NumPy's own checks")
    if not copy and dtype == a.dtype and (order in ("K", "k") or _is_laid_out(a, order)):
        return a
    return accepted(core.convert(a, dtype, axis_order(a, order)))


def _is_laid_out(a: Any, order: Any) -> bool:
    return a._layout.c_contiguous if axis_order(a, order) is None else a._layout.f_contiguous


def as_operand(a: Any, dtype: Any) -> Any:
    """The array cast for use in another op. Broadcast axes stay so, or they would change the layout of its result."""
    if a.dtype == dtype or all(stride or length < 2 for length, stride in zip(a.shape, a.strides, strict=True)):
        return a.astype(dtype, copy=False)
    return np.broadcast_to(a[tuple(slice(None if stride else 1) for stride in a.strides)].astype(dtype), a.shape)


@implements(np.copy)
def copy(a: Any, order: Any = "K", subok: Any = False) -> Any:
    return accepted(core.convert(ours(a), a.dtype, axis_order(a, order)))


def _lengths(a: Any, shape: Any) -> tuple[int, ...]:
    given = list(shape) if np.iterable(shape) else [shape]
    if not all(hasattr(length, "__index__") and type(length) is not bool for length in given):
        raise Declined("the shape needs NumPy's own checks")
    lengths = list(map(operator.index, given))
    unknown = [axis for axis, length in enumerate(lengths) if length < 0]
    known = prod(length for length in lengths if length >= 0)
    if len(unknown) > 1:
        raise ValueError("can only specify one unknown dimension")
    if (known == 0 or a.size % known) if unknown else known != a.size:
        raise ValueError(f"cannot reshape array of size {a.size} into shape {tuple(lengths)}")
    if unknown:
        lengths[unknown[0]] = a.size // known
    return tuple(lengths)


@implements(np.reshape)
def reshape(a: Any, /, shape: Any, order: Any = "C") -> Any:
    if order == "F":
        return reshape(ours(a).T, _lengths(a, shape)[::-1]).T
    if order != "C" or ours(a).size == 0:
        raise Declined(None if order == "C" else "the order has no fused form")
    lengths = _lengths(a, shape)
    view = core.reshaped(a, lengths)
    return core.reshaped(a.copy(), lengths) if view is None else view


def set_shape(a: Any, shape: Any) -> None:
    view = core.reshaped(a, _lengths(a, shape))
    if view is None or a._scalar:
        raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
    a._become(view)


@implements(np.ravel)
def ravel(a: Any, order: Any = "C") -> Any:
    layout = ours(a)._layout
    if order not in ("C", "F") and not (layout.c_contiguous or layout.f_contiguous):
        raise Declined("the order has no fused form")
    axes = axis_order(a, order)
    walked = a if axes is None else a.transpose(axes)
    return reshape(walked, -1) if walked._layout.c_contiguous else flatten(walked)


def flatten(a: Any, order: Any = "C") -> Any:
    if order not in ("C", "F"):
        raise Declined("the order has no fused form")
    walked = ours(a) if order == "C" else ours(a).T
    require(walked)
    flat = core.new_like(a, (a.size,), a.dtype)
    accepted(core.assign(flat.reshape(walked.shape), walked))
    return flat


def _plain(value: Any) -> Any:
    return value._value() if isinstance(value, Array) else value


def _as_view(function: Callable[..., Any], *, readonly: bool = False) -> None:
    @implements(function)
    def view(a: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("writeable"):
            raise Declined("a writeable view may overlap itself")
        # Left as ours, the places of a split would send NumPy's call back here.
        settings = {name: _plain(value) for name, value in kwargs.items()}
        result = core.view_through(ours(a), function, *map(_plain, args), **settings)
        if readonly:
            result = result[...]
            result._readonly = True
        return result


_function: Callable[..., Any]
for _function in (np.transpose, np.matrix_transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.squeeze, np.expand_dims,
                  np.fliplr, np.flipud, np.rot90, np.split, np.array_split, np.hsplit, np.vsplit,
                  np.dsplit):  # fmt: skip
    _as_view(_function)
for _function in (np.broadcast_to, np.diagonal, np.lib.stride_tricks.sliding_window_view):
    _as_view(_function, readonly=True)


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    if ours(m).ndim == 0:
        raise Declined(None)
    return core.view_through(m, np.flip, axis)


def _at_least(function: Callable[..., Any]) -> None:
    implements(function)(lambda a, /: core.view_through(ours(a), function))


def _outlined(value: Any) -> Any:
    return core.outline(value) if isinstance(value, Array) else value


def _from_outline(function: Callable[..., Any]) -> None:
    @implements(function)
    def describe(*args: Any, **kwargs: Any) -> Any:
        return function(*map(_outlined, args), **{name: _outlined(value) for name, value in kwargs.items()})


for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    _at_least(_function)
for _function in (np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj):
    _from_outline(_function)


@implements(np.real)
def real(val: Any) -> Any:
    return val.real


@implements(np.imag)
def imag(val: Any) -> Any:
    return val.imag


@implements(np.empty_like)
def empty_like(a: Any, /, dtype: Any = None, order: Any = "K", subok: Any = True, shape: Any = None) -> Any:
    require(ours(a))
    if dtype is not None and as_dtype(dtype).kind not in "biufc":
        raise Declined(f"there are no kernels for dtype {np.dtype(dtype)}")
    axes = axis_order(a, order)
    is_simple = axes is None and type(shape) is tuple and all(type(n) is int and n > 0 for n in shape)
    if shape is not None and not is_simple:
        raise Declined("another shape has a fused form only as a tuple, in C order")
    return core.new_like(a, a.shape if shape is None else shape, a.dtype if dtype is None else dtype, axes)


@implements(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None, order: Any = "K", subok: Any = True,
              shape: Any = None) -> Any:  # fmt: skip
    result = empty_like(a, dtype, order, subok, shape)
    if np.ndim(fill_value) == 0 and not isinstance(fill_value, Array):  # cast unsafely, unlike an assignment
        fill_value = np.full_like(np.empty((), result.dtype), fill_value)[()]
    return accepted(core.assign(result, fill_value))


@implements(np.zeros_like)
def zeros_like(a: Any, dtype: Any = None, order: Any = "K", subok: Any = True, shape: Any = None) -> Any:
    return accepted(core.assign(empty_like(a, dtype, order, subok, shape), False))


@implements(np.ones_like)
def ones_like(a: Any, dtype: Any = None, order: Any = "K", subok: Any = True, shape: Any = None) -> Any:
    return accepted(core.assign(empty_like(a, dtype, order, subok, shape), True))
