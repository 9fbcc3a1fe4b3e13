"""NumPy's reductions and scans, with its dtype rules, on the reduction kernels."""

from __future__ import annotations

from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import core
from ..core import Array
from .complexes import from_parts, parts, squared_size
from .dispatch import Declined, implements, require
from .loops import reducer
from .masks import SPARSE, is_rare, widened
from .shapes import as_operand

_BOOL, _INT64, _UINT64 = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.uint64)
_HALF, _SINGLE, _DOUBLE = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
_PAIRWISE = {"sum": np.add, "max": np.maximum, "min": np.minimum}
_SHORT_WINDOW = 24
_SHORT_SUM = 7  # terms that NumPy too adds one after another
_COUNTS_ARE_INTS = type(np.count_nonzero(0)) is int  # as in older NumPy


def checked_axes(a: Any, axis: Any) -> tuple[int, ...]:
    """The sorted axes to reduce, once it is clear that the engine should."""
    if not isinstance(a, Array):
        raise Declined("the array is a plain one")
    require(a)
    if a.ndim == 0 and axis is None:
        return ()
    if a.ndim == 0 or not (axis is None or isinstance(axis, (int, np.integer, tuple))) or isinstance(axis, bool):
        raise Declined("the axis needs NumPy's own checks")
    given: Any = range(a.ndim) if axis is None else axis
    return tuple(given if axis is None else sorted(normalize_axis_tuple(given, a.ndim)))


def deliver(result: Any, out: Any) -> Any:
    """The result, or `out` holding it."""
    if out is None:
        return result
    if getattr(out, "shape", None) != result.shape or out.dtype != result.dtype:
        raise Declined("`out` has another shape or dtype")
    np.copyto(out, result)
    return out


def _is_short_window(a: Any, axes: tuple[int, ...]) -> bool:
    """Whether the one axis to reduce steps as another does, as in `sliding_window_view`."""
    if len(axes) != 1 or not 1 < a.shape[axes[0]] <= _SHORT_WINDOW:
        return False
    strides = [stride for stride, length in zip(a.strides, a.shape, strict=True) if length > 1]
    return a.strides[axes[0]] != 0 and strides.count(a.strides[axes[0]]) > 1


def _across_windows(name: str, a: Any, axis: int, keepdims: bool, divisor: float) -> Any:
    """As ops on shifted views, which run along the long axis and gather nothing."""
    parts = [a[(*[slice(None)] * axis, place)] for place in range(a.shape[axis])]

    def combined(start: int, stop: int) -> Any:
        if stop - start <= _SHORT_SUM:
            return reduce(_PAIRWISE[name], parts[start:stop])
        return _PAIRWISE[name](combined(start, (start + stop) // 2), combined((start + stop) // 2, stop))

    result = combined(0, len(parts))
    if name == "sum":  # NumPy's sums start from +0
        result = result + 0 if divisor == 1 else (result + 0) / divisor
    return np.expand_dims(result, axis).copy("K") if keepdims else result


def _fold(name: str, a: Any, axes: tuple[int, ...], keepdims: Any, dtype: np.dtype[Any], divisor: float = 1) -> Any:
    """The reduction in `dtype`, by way of a wider or a real type where that has no kernel."""
    keepdims = keepdims is not np._NoValue and bool(keepdims)  # type: ignore[attr-defined]
    if not dtype.isnative or dtype.char in "gG":
        raise Declined(f"there are no kernels for dtype {dtype}")
    if a.dtype.kind == "c" and dtype.kind != "c":
        raise Declined("a complex array is reduced in a real type")
    if a.ndim == 0:
        return _fold(name, core.as_array(a)[None], (0,), False, dtype, divisor)
    if name in _PAIRWISE and dtype == a.dtype and dtype.char in "fd" and _is_short_window(a, axes):
        return _across_windows(name, a, axes[0], keepdims, divisor)
    opcode = reducer(name if divisor == 1 else "mean", dtype)
    if opcode is not None:
        return core.fold(opcode, a, axes, keepdims, divisor)
    if dtype.kind == "c" and name == "sum":
        halves = parts(as_operand(a, dtype))
        real, imaginary = (_fold(name, half, axes, keepdims, half.dtype, divisor) for half in halves)
        return from_parts(real, imaginary, dtype)
    if dtype.kind == "b" and name in ("sum", "max", "prod", "min"):
        return _fold("any" if name in ("sum", "max") else "all", a, axes, keepdims, dtype)
    if dtype.kind in "biu" and dtype != _INT64 and (dtype != _UINT64 or name.endswith(("sum", "prod"))):
        wide = _fold(name, as_operand(a, dtype), axes, keepdims, _INT64)  # wraps to the same low bits
        return wide if name.startswith("arg") else wide.astype(dtype)
    if dtype == _HALF and name.endswith(("max", "min")):
        wide = _fold(name, a, axes, keepdims, _SINGLE)
        return wide if name.startswith("arg") else wide.astype(dtype)
    if dtype == _HALF and name == "sum":
        return _fold(name, as_operand(a, dtype), axes, keepdims, _SINGLE, divisor).astype(dtype)
    raise Declined(f"there is no {name} kernel for {dtype}")


def _total_dtype(a: Any, dtype: Any) -> np.dtype[Any]:
    if dtype is not None:
        return np.dtype(dtype)
    return {"b": _INT64, "i": _INT64, "u": _UINT64}.get(a.dtype.kind, a.dtype)


def _masked(a: Any, where: Any, neutral: Any) -> Any:
    if where is True:
        return a
    if getattr(where, "dtype", None) != _BOOL or np.broadcast_shapes(where.shape, a.shape) != a.shape:
        raise Declined("`where` is not a mask for the array")
    if is_rare(where) and isinstance(a, Array) and core.is_ready(a):
        raise Declined(SPARSE)
    return np.where(where, a, a.dtype.type(neutral))


def _with_mask(a: Any, axis: Any, keepdims: Any, where: Any = True) -> tuple[Any, Any]:
    """An unresolved `x[mask]` that is reduced to one number, as `x` and `where=mask` if the mask is dense."""
    selection = getattr(a, "_selection", None) if axis is None and keepdims is False and where is True else None
    spread = None if selection is None else selection.spread()
    if spread is None:
        return a, where
    values, mask = spread
    return values, widened(mask, values.ndim - mask.ndim)


def _whole(a: Any, axis: Any, keepdims: Any, neutral: int) -> Any:
    """The same, as `x` with a neutral value in the gaps."""
    a, mask = _with_mask(a, axis, keepdims)
    return a if mask is True else np.where(mask, a, a.dtype.type(neutral))


@implements(np.sum)
def sum_(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *,
         where: Any = True) -> Any:  # fmt: skip
    a = _whole(a, axis, keepdims, 0) if where is True else a
    axes = checked_axes(a, axis)
    return deliver(_fold("sum", _masked(a, where, 0), axes, keepdims, _total_dtype(a, dtype)), out)


@implements(np.prod)
def prod_(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *,
          where: Any = True) -> Any:  # fmt: skip
    axes = checked_axes(a, axis)
    return deliver(_fold("prod", _masked(a, where, 1), axes, keepdims, _total_dtype(a, dtype)), out)


def _extreme(name: str, a: Any, axis: Any, keepdims: Any, initial: Any, where: Any) -> Any:
    axes = checked_axes(a, axis)
    if initial is None and where is True:
        return _fold(name, a, axes, keepdims, a.dtype)
    if type(initial) not in (int, float) or a.dtype.kind != "f":
        raise Declined("`initial` and `where` have a fused form only for floats and a number")
    best = _fold(name, _masked(a, where, initial), axes, keepdims, a.dtype)
    return np.maximum(best, initial) if name == "max" else np.minimum(best, initial)


@implements(np.max, np.amax)
def max_(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, initial: Any = None,
         where: Any = True) -> Any:  # fmt: skip
    return deliver(_extreme("max", a, axis, keepdims, initial, where), out)


@implements(np.min, np.amin)
def min_(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, initial: Any = None,
         where: Any = True) -> Any:  # fmt: skip
    return deliver(_extreme("min", a, axis, keepdims, initial, where), out)


@implements(np.any)
def any_(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    a = _whole(a, axis, keepdims, 0)
    return deliver(_fold("any", a, checked_axes(a, axis), keepdims, _BOOL), out)


@implements(np.all)
def all_(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    a = _whole(a, axis, keepdims, 1)
    return deliver(_fold("all", a, checked_axes(a, axis), keepdims, _BOOL), out)


@implements(np.logaddexp)  # a key for its `reduce`: ufunc calls never come through this table
def log_sum_exp(a: Any, axis: Any, out: Any = None, keepdims: Any = False) -> Any:
    """`np.logaddexp.reduce`. The largest term stays out of the sum, so that log1p keeps the others' digits."""
    axes = checked_axes(a, axis)
    if a.dtype not in (_SINGLE, _DOUBLE) or not axes or len(axes) > 1:
        raise Declined("only one axis of float32 or float64 has a fused form")
    largest = _fold("max", a, axes, True, a.dtype)
    ties = a == largest
    others = _fold("sum", np.where(ties, 0, np.exp(a - largest)), axes, True, a.dtype)
    total = largest + np.log1p(others + (_fold("sum", ties, axes, True, a.dtype) - 1))
    return deliver(total if keepdims else core.as_result(total.squeeze(axes)), out)


def _position(name: str, a: Any, axis: Any, out: Any, keepdims: Any) -> Any:
    if isinstance(axis, tuple):
        raise Declined("the axis needs NumPy's own checks")
    result = _fold(name, a, checked_axes(a, axis), keepdims, a.dtype)
    return deliver(result if result._layout.c_contiguous else result.copy(), out)


@implements(np.argmax)
def argmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return _position("argmax", a, axis, out, keepdims)


@implements(np.argmin)
def argmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return _position("argmin", a, axis, out, keepdims)


def _mean_dtype(a: Any, dtype: Any) -> np.dtype[Any]:
    chosen = np.dtype(dtype) if dtype is not None else a.dtype if a.dtype.kind in "fc" else _DOUBLE
    if chosen.kind not in "fc" or (dtype is not None and chosen == _HALF):
        raise Declined(f"a mean is taken in {chosen}")
    return chosen


def _masked_mean(a: Any, axes: tuple[int, ...], keepdims: Any, dtype: np.dtype[Any], where: Any, ddof: Any = 0) -> Any:
    total = _fold("sum", _masked(a, where, 0), axes, keepdims, _SINGLE if dtype == _HALF else dtype)
    count = np.sum(np.broadcast_to(where, a.shape) if where.shape != a.shape else where, axes, keepdims=keepdims)
    total /= np.maximum(count - ddof, 0) if ddof else count
    return total.astype(dtype, copy=False)


@implements(np.mean)
def mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *,
         where: Any = True) -> Any:  # fmt: skip
    a, where = _with_mask(a, axis, keepdims, where)
    axes = checked_axes(a, axis)
    if where is not True:
        return deliver(_masked_mean(a, axes, keepdims, _mean_dtype(a, dtype), where), out)
    dtype, count = _mean_dtype(a, dtype), prod(a.shape[i] for i in axes)
    if dtype.kind == "c":  # NumPy's division is a complex one, in which a part that is not finite spoils the other
        return deliver((_fold("sum", a, axes, keepdims, dtype) / np.intp(count)).astype(dtype, copy=False), out)
    return deliver(_fold("sum", a, axes, keepdims, dtype, count), out)


@implements(np.var)
def var(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: Any = False, *,
        where: Any = True) -> Any:  # fmt: skip
    """Two steps, as in NumPy, so that a mean which dwarfs the spread does no harm."""
    a, where = _with_mask(a, axis, keepdims, where)
    axes = checked_axes(a, axis)
    count = prod(a.shape[i] for i in axes)
    given, dtype = dtype, _mean_dtype(a, dtype)
    if not isinstance(ddof, (int, float, np.number)) or ddof >= count or dtype.char not in "fdFD":
        raise Declined("there are no degrees of freedom, or no kernels for the dtype")
    if given is not None and dtype.kind == "c":
        raise Declined("a variance is asked for in a complex type")
    real = np.finfo(dtype).dtype
    if where is not True:
        squares = squared_size(a - _masked_mean(a, axes, True, dtype, where))
        return deliver(_masked_mean(squares, axes, keepdims, real, where, ddof), out)
    squares = squared_size(a - _fold("sum", a, axes, True, dtype, count))
    return deliver(_fold("sum", squares, axes, keepdims, real, count - ddof), out)


@implements(np.std)
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: Any = False, *,
        where: Any = True) -> Any:  # fmt: skip
    return deliver(np.sqrt(var(a, axis, dtype, None, ddof, keepdims, where=where)), out)


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = _whole(a, axis, keepdims, 0)
    axes = checked_axes(a, axis)
    count = _fold("sum", a if a.dtype == _BOOL else a != 0, axes, keepdims, _INT64)
    return int(count) if _COUNTS_ARE_INTS and axis is None and not keepdims else count


def scan(name: str, a: Any, axis: Any, dtype: Any, out: Any) -> Any:
    """A running sum, product, maximum or minimum, in NumPy's order and so with its bits."""
    checked_axes(a, None)
    if axis is None:
        a, axis = a.ravel(), 0
    elif a.ndim == 0 or not isinstance(axis, (int, np.integer)) or isinstance(axis, bool):
        raise Declined("the axis needs NumPy's own checks")
    dtype = _total_dtype(a, dtype) if name in ("cumsum", "cumprod") else np.dtype(dtype or a.dtype)
    if dtype == _BOOL and name == "cumsum":
        name = "cummax"
    return deliver(_fold(name, a, (normalize_axis_index(axis, a.ndim),), False, dtype), out)


@implements(np.cumsum)
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return scan("cumsum", a, axis, dtype, out)


@implements(np.cumprod)
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return scan("cumprod", a, axis, dtype, out)
