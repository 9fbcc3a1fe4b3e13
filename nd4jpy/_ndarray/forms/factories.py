"""NumPy's array factories, which reach us only when they are given `like=`. Each form takes that array first."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from nd4jpy._executioner import tuning

from .. import core
from ..dispatch import Declined, accepted, implements, is_ours
from ..shapes import astype
from .arguments import NUMBERS, in_order, is_integer
from .joining import stack


@implements(np.empty)
def empty(like: Any, /, shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
    if order != "C" or device is not None:
        raise Declined("the order or device has no fused form")
    lengths = shape if type(shape) in (list, tuple) else (shape,)
    if not all(is_integer(length) and length > 0 for length in lengths) or np.dtype(dtype).kind not in "biufc":
        raise Declined("the shape or dtype needs NumPy's own checks")
    if prod(map(int, lengths)) < tuning.small_size:
        raise Declined(None)
    return core.new_like(like, lengths, np.dtype(dtype))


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
