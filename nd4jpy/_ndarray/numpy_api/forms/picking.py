"""NumPy's other spellings of indexing by a mask."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import core
from ...core import Array
from ..dispatch import Declined, implements, is_ours, require
from .arguments import NUMBERS, with_axes


def _require_mask(mask: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(mask, Array) or mask.dtype != np.bool_ or mask.shape != shape:
        raise Declined("the condition is not a mask of the array's shape")
    require(mask)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    _require_mask(condition, with_axes(arr).shape)
    return arr[condition]


@implements(np.compress)
def compress(condition: Any, a: Any, axis: Any = None) -> Any:
    is_first_axis = with_axes(a).ndim == 1 if axis is None else type(axis) is int and axis == 0
    if not (is_first_axis and with_axes(a).flags.c_contiguous):
        raise Declined("only the first axis of an array in C order has a fused form")
    _require_mask(condition, a.shape[:1])
    return a[condition]


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    _require_mask(mask, with_axes(arr).shape)
    if arr._readonly or any(core.may_share(arr, each) for each in (mask, vals) if isinstance(each, Array)):
        raise Declined("the array cannot be written, or NumPy would read what it has just written")
    if type(vals) in NUMBERS and np.result_type(arr.dtype, vals) == arr.dtype and arr.dtype.kind in "fc":
        arr[mask] = vals
        return
    if not is_ours(vals) or vals.ndim == 0 or not np.can_cast(vals.dtype, arr.dtype):
        raise Declined("the values need NumPy's own checks")
    count = int(np.count_nonzero(mask._value("the mask is counted")))
    if count != vals.size:
        raise Declined("the values are repeated or cut short")
    if count == arr.size:
        arr[...] = vals.reshape(arr.shape)
    else:
        arr[mask] = vals.reshape(-1)
