"""Reductions that leave out NaNs. A slice of nothing but NaNs gives NaN, without NumPy's warning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import reductions
from ..dispatch import Declined, implements
from ..reductions import deliver
from ..shapes import axis_order
from .arguments import in_order, with_axes


def _has_gaps(a: Any) -> bool:
    return with_axes(a).dtype.kind in "fc"


def _filled(a: Any, value: float) -> Any:
    return np.where(np.isnan(a), value, a) if _has_gaps(a) else a


def _as_copied(a: Any) -> Any:
    """NumPy works on a copy, whose layout the result follows. It matters only for broadcast axes."""
    return a.copy("K") if _has_gaps(a) and 0 in a.strides else a


def _with_filler(function: Callable[..., Any], plain: Callable[..., Any], value: int) -> None:
    @implements(function)
    def forward(a: Any, *args: Any, **kwargs: Any) -> Any:
        return plain(_filled(_as_copied(a), value), *args, **kwargs)


_with_filler(np.nansum, reductions.sum_, 0)
_with_filler(np.nanprod, reductions.prod_, 1)
_with_filler(np.nancumsum, reductions.cumsum, 0)
_with_filler(np.nancumprod, reductions.cumprod, 1)


def _over(total: Any, count: Any) -> Any:
    return (total / count).astype(total.dtype, copy=False)


def _count(a: Any, axis: Any, keepdims: Any) -> Any:
    return reductions.sum_(a == a, axis, keepdims=keepdims)  # noqa: PLR0124


@implements(np.nanmean)
def nanmean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    if not _has_gaps(a):
        return reductions.mean(a, axis, dtype, out, keepdims)
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        raise Declined(f"a mean is taken in {np.dtype(dtype)}")
    a = _as_copied(a)
    return deliver(_over(reductions.sum_(_filled(a, 0), axis, dtype, None, keepdims), _count(a, axis, keepdims)), out)


@implements(np.nanvar)
def nanvar(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: Any = False) -> Any:
    if not _has_gaps(a):
        return reductions.var(a, axis, dtype, out, ddof, keepdims)
    if a.dtype.kind == "c" or type(ddof) not in (int, float):
        raise Declined("these arguments have no fused form")
    a = _as_copied(a)
    deviations = (a - nanmean(a, axis, dtype, keepdims=True)).astype(a.dtype, copy=False)
    total = reductions.sum_(np.where(np.isnan(a), 0, np.square(deviations)), axis, dtype, None, keepdims)
    freedom = _count(a, axis, keepdims) - ddof
    return deliver(_nan_where(freedom <= 0, _over(total, freedom)), out)


@implements(np.nanstd)
def nanstd(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: Any = False) -> Any:
    return deliver(np.sqrt(nanvar(a, axis, dtype, None, ddof, keepdims)), out)


def _nan_where(mask: Any, result: Any) -> Any:
    chosen = np.where(mask, np.nan, result)
    return chosen if chosen.ndim else +chosen  # a scalar again


def _extreme(function: Callable[..., Any], plain: Callable[..., Any], filler: float) -> None:
    @implements(function)
    def extreme(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        if not _has_gaps(a):
            return plain(a, axis, out, keepdims)
        best = plain(_filled(a, filler), axis, None, keepdims)
        return deliver(_nan_where(reductions.all_(np.isnan(a), axis, None, keepdims), best), out)


def _position(function: Callable[..., Any], plain: Callable[..., Any], filler: float) -> None:
    @implements(function)
    def position(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
        result = plain(_filled(a, filler), axis, keepdims=keepdims)
        if _has_gaps(a) and np.any(reductions.all_(np.isnan(a), axis)):
            raise Declined("a slice holds only NaNs")
        return result


_extreme(np.nanmax, reductions.max_, -np.inf)
_extreme(np.nanmin, reductions.min_, np.inf)
_position(np.nanargmax, reductions.argmax, -np.inf)
_position(np.nanargmin, reductions.argmin, np.inf)


@implements(np.nan_to_num)
def nan_to_num(x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if with_axes(x).dtype.kind != "f" or type(copy) is not bool:
        raise Declined("only real floats have a fused form")
    largest = float(np.finfo(x.dtype).max)
    fillers = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    if not all(isinstance(filler, (int, float, np.floating)) for filler in fillers):
        raise Declined("a replacement is not a real number")
    result = x
    for mask, filler in zip((np.isnan(x), x == np.inf, x == -np.inf), fillers, strict=True):
        result = np.where(mask, x.dtype.type(filler), result)
    return in_order(result, axis_order(x, "K")) if copy else deliver(result, x)
