"""Functions that look each element up in a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..dispatch import Declined, implements
from ..lookups import gather, is_index, look_up, table_values, take_along
from .arguments import axis_of, in_order, operand, with_axes

_INT64, _DOUBLE = np.dtype(np.int64), np.dtype(np.float64)


def _sorted_keys(keys: Any, x: Any) -> Any:
    """The keys in a type that orders them and `x` as NumPy's common type would."""
    values = table_values(operand(keys), with_axes(x))
    common = np.promote_types(values.dtype, x.dtype)
    if values.ndim != 1 or common.kind == "c" or common == np.uint64:
        raise Declined("the keys are not a vector of real numbers")
    values = values.astype(_DOUBLE if common.kind == "f" else _INT64)
    if not np.all(values[:-1] <= values[1:]) or np.isnan(values[0]):
        raise Declined("the keys are not in ascending order")
    return values


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    if side not in ("left", "right"):
        raise Declined("the side needs NumPy's own checks")
    keys = _sorted_keys(a, v)
    return in_order(look_up(f"search_{side}", v, keys.dtype, _INT64, keys))


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    return searchsorted(bins, x, "left" if right else "right")


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, heights = _sorted_keys(xp, x).astype(_DOUBLE), table_values(operand(fp), x)
    if heights.shape != knots.shape or len(knots) < 2 or heights.dtype.kind == "c":
        raise Declined("the points need NumPy's own checks")
    if not all(each is None or isinstance(each, (int, float)) for each in (left, right)):
        raise Declined("a value beyond the ends is not a real number")
    heights = heights.astype(_DOUBLE)
    with np.errstate(all="ignore"):
        slopes = np.diff(heights) / np.diff(knots)
        if not np.isfinite([slopes, np.diff(knots)]).all():
            raise Declined("a segment is upright or not finite")
    ends = heights[0] if left is None else left, heights[-1] if right is None else right
    table = np.concatenate([knots, heights, slopes, [0], ends], dtype=_DOUBLE)
    return in_order(look_up("interp", x, _DOUBLE, _DOUBLE, table))


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None) -> Any:
    table = operand(a)
    if (table.ndim != 1) if axis is None else axis_of(axis, table.ndim):
        raise Declined("only the first axis has a fused form")
    if not is_index(indices):
        raise Declined("the index is not an array of integers")
    return in_order(gather(table, [indices]))


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any) -> Any:
    table, axis = operand(arr), axis_of(axis, with_axes(indices).ndim)
    others = [(*each.shape[:axis], *each.shape[axis + 1 :]) for each in (table, indices)]
    if not is_index(indices) or table.ndim != indices.ndim or others[0] != others[1] or not indices.flags.c_contiguous:
        raise Declined("the indices are not integers in C order, or their other axes differ from the array's")
    return in_order(take_along(table, indices, axis))
