"""Boolean-mask indexing, kept elementwise for as long as possible.

The length of `x[mask]` is unknown until the mask has been computed. But `x[mask] *= 2` and `y[mask] = f(x[mask])`
never need it: they are a `where` over the whole array. So `x[mask]` starts as the whole of `x` with its mask, and
is only compacted when something asks for its shape or its values.
"""

from __future__ import annotations

import operator
import weakref
from typing import Any

import numpy as np

from . import core
from .core import Array
from .dispatch import Declined, require
from .ufuncs import assign_where


class Selection:
    """`values[mask]`, where both are private copies of one shape. Unused copies cost nothing: they never get memory."""

    __slots__ = ("mask", "source", "values")

    def __init__(self, values: Any, mask: Any, source: tuple[Any, int]) -> None:
        self.values, self.mask = values, mask
        self.source = source  # names the mask as it was; see _identify

    def resolve(self) -> Any:
        return core.run_in_numpy(operator.getitem, (self.values, self.mask), None, "the selection's length is needed")

    def has_mask(self, mask: Any, source: tuple[Any, int]) -> bool:
        if self.source[0]() is source[0]() is not None and self.source[1] == source[1]:
            return True
        return self.source is source or (self.mask.shape == mask.shape and not np.any(self.mask != mask))


def _identify(mask: Any) -> tuple[Any, int]:
    """Equal for two uses of one mask with no write between them. It is weak, or the mask would need memory."""
    return weakref.ref(mask), core.write_count()


def _as_mask(array: Any, key: Any) -> Any:
    """The key if it is a mask over leading axes of the array, and worth queueing; otherwise it declines."""
    mask = key[0] if type(key) is tuple and len(key) == 1 else key
    if not (isinstance(mask, Array) or type(mask) is np.ndarray) or mask.dtype != np.bool_ or array._scalar:
        raise Declined("the index is neither basic nor one mask")
    if mask.ndim == 0 or mask.shape != array.shape[: mask.ndim]:
        raise Declined("the mask does not match the array")
    require(array, mask)
    return mask


def _is_number(value: Any) -> bool:
    if isinstance(value, Array):
        return value._scalar
    return type(value) in (bool, int, float, complex) or isinstance(value, (np.number, np.bool_))


def _is_the_same_for_all(value: Any, trailing: tuple[int, ...]) -> bool:
    return _is_number(value) or ((isinstance(value, Array) or type(value) is np.ndarray) and value.shape == trailing)


def get_advanced(array: Any, key: Any) -> Any:
    """`array[key]` for a key that is not a basic index."""
    try:
        mask = _as_mask(array, key)
        if mask.shape != array.shape or not isinstance(mask, Array) or array._volatile or mask._volatile:
            raise Declined("the selection's length is needed")
    except Declined as declined:
        return core.run_in_numpy(operator.getitem, (array, key), None, declined.why, writing=array.dtype.kind == "V")
    return core.deferred_selection(Selection(array.copy("K"), mask.copy("K"), _identify(mask)), array)


def set_advanced(array: Any, key: Any, value: Any) -> None:
    """`array[key] = value` for a key that is not a basic index."""
    try:
        mask = _as_mask(array, key)
        trailing = array.shape[mask.ndim :]
        selection = value._selection if isinstance(value, Array) else None
        if selection is not None and not trailing and selection.has_mask(mask, _identify(mask)):
            values = selection.values
        elif _is_the_same_for_all(value, trailing):
            values = value
        else:
            raise Declined("each selected element gets a value of its own")
        assign_where(array, values, mask[(..., *[None] * len(trailing))] if trailing else mask)
    except Declined as declined:
        core.run_in_numpy(operator.setitem, (array, key, value), None, declined.why)


def ufunc_of_selections(ufunc: np.ufunc, operands: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """A ufunc of numbers and of selections by one mask, as another such selection; otherwise DECLINED."""
    like = next(each for each in operands if isinstance(each, Array) and each._selection is not None)
    first: Selection = like._selection
    wholes = []
    for operand in operands:
        selection = operand._selection if isinstance(operand, Array) else None
        if not (_is_number(operand) if selection is None else first.has_mask(selection.mask, selection.source)):
            return core.DECLINED
        wholes.append(operand if selection is None else selection.values)
    if out is not None and out is not like:
        return core.DECLINED
    if ufunc is np.power and np.result_type(*wholes).kind == "i":  # an exponent that is left out must not raise
        return core.DECLINED
    values = core.call_ufunc(ufunc, tuple(wholes), None, dtype)
    if values is core.DECLINED or (out is not None and not np.can_cast(values.dtype, out.dtype, "same_kind")):
        return core.DECLINED
    if out is None:
        return core.deferred_selection(Selection(values, first.mask, first.source), like)
    out._selection = Selection(values.astype(out.dtype, copy=False), first.mask, first.source)
    return out
