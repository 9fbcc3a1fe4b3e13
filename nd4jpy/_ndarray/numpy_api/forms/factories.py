"""NumPy's array factories, in followed code or with `like=`. Each form first takes the array to be like."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, isfinite, prod
from typing import Any

import numpy as np

from nd4jpy._executioner import tuning

from ... import core
from ..dispatch import Declined, accepted, implements, is_ours
from ..shapes import astype
from .arguments import NUMBERS, in_order, is_integer
from .joining import stack


@implements(np.empty)
def empty(like: Any, /, shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
    if order not in ("C", "F") or device is not None:
        raise Declined("the order or device has no fused form")
    lengths = shape if type(shape) in (list, tuple) else (shape,)
    if not all(is_integer(length) and length > 0 for length in lengths) or np.dtype(dtype).kind not in "biufc":
        raise Declined("the shape or dtype needs NumPy's own checks")
    if prod(map(int, lengths)) < tuning.small_size:
        raise Declined(None)
    return core.new_like(like, lengths, np.dtype(dtype), None if order == "C" else range(len(lengths))[::-1])


@implements(np.full)
def full(like: Any, /, shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
    if is_ours(fill_value) or not isinstance(fill_value, (*NUMBERS, np.number)):
        raise Declined("the value is not a number")
    value = np.full((), fill_value, dtype)
    return accepted(core.assign(empty(like, shape, value.dtype, order, device=device), value[()]))


def _filling(function: Callable[..., Any], value: bool) -> None:
    @implements(function)
    def filled(like: Any, /, shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
        return accepted(core.assign(empty(like, shape, dtype, order, device=device), value))


_filling(np.zeros, False)
_filling(np.ones, True)


_CHECKED_TERMS = 64
_EXACT = 2**53  # whole numbers below this are exact as floats


def _real_number(value: Any) -> int | float:
    if type(value) not in (int, float, np.int64, np.float64) or not (abs(value) < _EXACT or isinstance(value, float)):
        raise Declined("a bound is not a plain real number")
    if not isfinite(value):
        raise Declined("a bound is not finite")
    return value.item() if isinstance(value, np.generic) else value


@implements(np.arange)
def arange(like: Any, /, start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    """NumPy fills in `first + i * (second - first)`, from its first two elements."""
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = map(_real_number, (start, stop, 1 if step is None else step))
    dtype = np.result_type(start, stop, step) if dtype is None else np.dtype(dtype)
    whole = dtype.kind == "i" and all(type(each) is int for each in (start, stop, step))
    if not (whole or dtype in (np.float32, np.float64)):
        raise Declined(f"a range of {dtype} has no fused form")
    length = ceil((stop - start) / step)
    if length < max(tuning.small_size, 1):
        raise Declined(None)
    head = np.arange(start, start + step * (_CHECKED_TERMS - 0.5), step, dtype=dtype)

    def terms(counts: Any) -> Any:
        return counts if (start, step) == (0, 1) else head[0] + counts * (head[1] - head[0])

    # The second is not computed that way, and a compiler may have fused NumPy's product and sum.
    if len(head) < 2 or terms(np.arange(len(head), dtype=dtype)).tobytes() != head.tobytes():
        raise Declined("NumPy rounds this range in another way")
    return terms(core.positions(like, length, np.int64 if whole else np.float64).astype(dtype, copy=False))


@implements(np.linspace)
def linspace(like: Any, /, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: Any = None) -> Any:
    start, stop = float(_real_number(start)), float(_real_number(stop))
    if not is_integer(num) or num < max(tuning.small_size, 2) or np.dtype(dtype).kind != "f":
        raise Declined("these arguments have no fused form")
    step = (stop - start) / (int(num) - bool(endpoint))
    if step == 0:
        raise Declined("the step is zero")
    counts = core.positions(like, num, np.float64)
    samples = counts * step + start
    return (np.where(counts == num - 1, stop, samples) if endpoint else samples).astype(dtype, copy=False)


def copied(a: Any, dtype: Any, order: Any, ndmin: int) -> Any:
    """`np.array` of one of our arrays or scalars, or of a list of arrays."""
    if is_ours(a) and a.ndim >= ndmin:
        return astype(core.as_array(a), a.dtype if dtype is None else dtype, order)
    if order not in ("K", "C") or ndmin > 1:
        raise Declined("the order or the number of axes has no fused form")
    return _converted(a, dtype, "K", copy=True)


def _converted(a: Any, dtype: Any, order: str, copy: bool) -> Any:
    if type(a) in (list, tuple) and a and all(map(is_ours, a)) and dtype is None:
        return in_order(stack(a))
    if not is_ours(a) or a.ndim == 0:
        raise Declined("the values are not one of our arrays")
    return astype(a, a.dtype if dtype is None else dtype, order, copy=copy)


@implements(np.asarray, np.asanyarray)
def asarray(like: Any, /, a: Any, dtype: Any = None) -> Any:
    return _converted(a, dtype, "K", copy=False)


@implements(np.ascontiguousarray)
def ascontiguousarray(like: Any, /, a: Any, dtype: Any = None) -> Any:
    return _converted(a, dtype, "C", copy=False)


@implements(np.array)
def array(like: Any, /, object: Any, dtype: Any = None) -> Any:
    return _converted(object, dtype, "K", copy=True)
