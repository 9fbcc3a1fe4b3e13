"""Sorting and order statistics. Each gathers its elements from where the values put them."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ...ops._core.operands import V, as_axes, reduced_shape, resolve_axes
from ...ops._core.symbol import functions as f
from .reducing import flattened_unless
from .selecting import take
from .table import Unsupported, implements, operand, rank, refuse_graphs, sizes, values


@implements("sort")
def sort(a: V, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> V:
    a, axis = flattened_unless(a, axis)
    return np.take_along_axis(a, np.argsort(values(a), axis, kind="stable"), axis)


@implements("partition")
def partition(a: V, kth: Any, axis: int | None = -1) -> V:
    a, axis = flattened_unless(a, axis)
    return np.take_along_axis(a, np.argpartition(values(a), kth, axis), axis)


@implements("unique")
def unique(
    ar: V, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, axis: Any = None
) -> Any:
    """A value that repeats is taken from where it first stands."""
    refuse_graphs(ar)
    _, first, *others = np.unique(values(ar), True, return_inverse, return_counts, axis)  # type: ignore[call-overload]
    results = take(ar, first, axis), *[first][:return_index], *others
    return results if len(results) > 1 else results[0]


def _quantile(
    skips_nan: bool, a: Any, q: Any, axis: Any = None, *, keepdims: bool = False, method: str = "linear"
) -> V:
    a, q = operand(a), q if isinstance(q, (int, float)) else operand(q)
    levels = values(q)
    if not np.all((levels >= 0) & (levels <= 1)):
        raise ValueError("quantiles must be in the range [0, 1]")
    axes = resolve_axes(as_axes(axis), rank(a))
    kept, count = reduced_shape(sizes(a), axes, keepdims), math.prod(a.shape[each] for each in axes)
    ordered = sort(np.moveaxis(a, axes, range(len(axes))).reshape(count, -1), 0)
    columns = np.arange(ordered.shape[1])
    last: Any = np.maximum(count - 1 - np.isnan(values(ordered)).sum(0), 0) if skips_nan else count - 1
    if method == "linear":
        places = operand(q)[..., None] * last
    elif skips_nan or getattr(q, "_is_followed", False):
        raise Unsupported(f"method={method!r}")
    else:  # every method's answer lies between two neighbours, and those of the places themselves say where
        places = operand(np.quantile(np.arange(count, dtype=float), levels, method=method)[..., None])  # type: ignore[call-overload]
    below = np.floor(values(places)).astype(np.intp)
    fraction = places - below
    if isinstance(q, (int, float)):
        fraction = f().cast(fraction, np.result_type(a.dtype, 1.0))
    low, high = ordered[below, columns], ordered[np.minimum(below + 1, last), columns]
    result = f().where(fraction == 0, low, low + (high - low) * fraction)
    return f().where(np.isnan(ordered[last, columns]), np.nan, result).reshape(*levels.shape, *kept or (), -1)[..., 0]


def _percentile(
    skips_nan: bool, a: Any, q: Any, axis: Any = None, *, keepdims: bool = False, method: str = "linear"
) -> V:
    levels = (q if isinstance(q, (int, float)) else operand(q)) / 100
    return _quantile(skips_nan, a, levels, axis, keepdims=keepdims, method=method)


def _median(skips_nan: bool, a: V, axis: Any = None, *, keepdims: bool = False) -> V:
    return _quantile(skips_nan, a, 0.5, axis, keepdims=keepdims)


_STATISTICS: dict[str, Any] = {"quantile": _quantile, "percentile": _percentile, "median": _median}
for _name, _statistic in _STATISTICS.items():
    implements(_name)(functools.partial(_statistic, False))
    implements(f"nan{_name}")(functools.partial(_statistic, True))
