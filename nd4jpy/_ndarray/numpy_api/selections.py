"""Boolean-mask indexing, kept elementwise for as long as possible.

The length of `x[mask]` is unknown until the mask has been computed. But `x[mask] *= 2` and `y[mask] = f(x[mask])`
never need it: they are a `where` over the whole array. So `x[mask]` starts as the whole of `x` with its mask, and
is only compacted when something asks for its shape or its values.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import core
from ..core import Array
from .dispatch import Declined, require
from .lookups import compacted, take_rows
from .ufuncs import assign_where


class Selection:
    """`values[mask]`, where both are private copies. Unused copies cost nothing: they never get memory."""

    __slots__ = ("mask", "source", "values")

    def __init__(self, values: Any, mask: Any, source: tuple[Any, int]) -> None:
        self.values, self.mask = values, mask  # the mask matches leading axes of the values
        self.source = source  # names the mask as it was; see _identify

    @property
    def trailing(self) -> tuple[int, ...]:
        """The shape of each selected item."""
        return self.values.shape[self.mask.ndim :]

    @property
    def wide_mask(self) -> Any:
        return _widened(self.mask, self.values.ndim - self.mask.ndim)

    def resolve(self) -> Any:
        return _compact(self.values, self.mask)

    def has_mask(self, mask: Any, source: tuple[Any, int]) -> bool:
        if self.source[0]() is source[0]() is not None and self.source[1] == source[1]:
            return True
        return self.source is source or (self.mask.shape == mask.shape and not np.any(self.mask != mask))


def _compact(values: Any, mask: Any) -> Any:
    return core.run_in_numpy(compacted, (values, mask), None, "the selection's length is needed", writing=False)


def _widened(mask: Any, axes: int) -> Any:
    return mask[(..., *[None] * axes)] if axes else mask


def _identify(mask: Any) -> tuple[Any, int]:
    """Equal for two uses of one mask with no write between them. It is weak, or the mask would need memory."""
    return weakref.ref(mask), core.write_count()


def _is_array(value: Any) -> bool:
    return isinstance(value, Array) or type(value) is np.ndarray


def _split_key(array: Any, key: Any) -> tuple[Any, Any, int]:
    """For one mask among slices and integers: the view that those take, the mask, and its first axis in the view."""
    items = key if type(key) is tuple else (key,)
    places = [place for place, item in enumerate(items) if type(item) not in (slice, int)]
    if len(places) == 2 and items[-1] is Ellipsis:
        places.pop()
    if len(places) != 1 or not _is_array(mask := items[places[0]]) or mask.dtype != np.bool_ or array._scalar:
        raise Declined("the index is neither basic nor one mask")
    require(array, mask)
    place = places[0]
    if mask.ndim == 0 or mask.shape != array.shape[place : place + mask.ndim]:
        raise Declined("the mask does not match the array")
    if len(items) > 1:
        array = array[(*items[:place], *[slice(None)] * mask.ndim, *items[place + 1 :])]
    return array, mask, sum(type(item) is slice for item in items[:place])


def _is_number(value: Any) -> bool:
    if isinstance(value, Array):
        return value._scalar
    return type(value) in (bool, int, float, complex) or isinstance(value, (np.number, np.bool_))


def _selection_of(value: Any) -> Selection | None:
    return value._selection if isinstance(value, Array) else None


def _is_the_same_for_all(value: Any, trailing: tuple[int, ...]) -> bool:
    if _is_number(value):
        return True
    return _is_array(value) and bool(trailing) and _selection_of(value) is None and value.shape == trailing


def select(array: Any, key: Any) -> Any:
    """The fused form of `array[key]`, for a key that is not a basic index."""
    if isinstance(key, Array) and key.dtype.kind in "iu" and key.ndim and not array._scalar:
        require(key)
        return take_rows(array, key)
    view, mask, axis = _split_key(array, key)
    if axis or (view.ndim > mask.ndim + 1 and not view.flags.c_contiguous):
        raise Declined("the selection's length is needed")
    if type(mask) is np.ndarray or view._volatile or mask._volatile:
        return _compact(view, mask)
    return core.deferred_selection(Selection(view.copy("K"), mask.copy("K"), _identify(mask)), array)


def assign_selected(array: Any, key: Any, value: Any) -> None:
    """The fused form of `array[key] = value`, for a key that is not a basic index."""
    view, mask, axis = _split_key(array, key)
    trailing = view.shape[axis + mask.ndim :]
    selection = _selection_of(value)
    if selection is not None and not axis and selection.trailing == trailing:
        values = selection.values if selection.has_mask(mask, _identify(mask)) else None
    elif type(value) in (list, tuple) and trailing == (len(value),) and all(map(_is_number, value)):
        values = np.array(value, view.dtype)
    else:
        values = value if _is_the_same_for_all(value, () if axis else trailing) else None
    if values is None:
        raise Declined("each selected element gets a value of its own")
    assign_where(view, values, _widened(mask, len(trailing)))


def get_advanced(array: Any, key: Any) -> Any:
    """`select`, or else NumPy's indexing."""
    try:
        return select(array, key)
    except Declined as declined:
        return core.run_in_numpy(operator.getitem, (array, key), None, declined.why, writing=array.dtype.kind == "V")


def set_advanced(array: Any, key: Any, value: Any) -> None:
    """`assign_selected`, or else NumPy's assignment."""
    try:
        assign_selected(array, key, value)
    except Declined as declined:
        core.run_in_numpy(operator.setitem, (array, key, value), None, declined.why)


def _wholes(operands: Sequence[Any], first: Selection) -> list[Any] | None:
    """The operands with each selection's whole values in its place, if the others are the same for every item."""
    wholes = []
    for operand in operands:
        selection = _selection_of(operand)
        if selection is None:
            fits = _is_the_same_for_all(operand, first.trailing) or isinstance(operand, (type, np.dtype, type(None)))
        else:
            fits = selection.values.shape == first.values.shape and first.has_mask(selection.mask, selection.source)
        if not fits:
            return None
        wholes.append(operand if selection is None else selection.values)
    return wholes


def on_selections(function: Callable[..., Any], most_arguments: int) -> Callable[..., Any]:
    """The fused form of an elementwise function, which also takes selections by one mask and gives another."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        like: Any = args[0] if args else None
        first = _selection_of(like)
        if first is not None and not kwargs and len(args) <= most_arguments:
            wholes = _wholes(args, first)
            if wholes is not None:
                return core.deferred_selection(Selection(function(*wholes), first.mask, first.source), like)
        return function(*args, **kwargs)

    return forward


def ufunc_of_selections(ufunc: np.ufunc, operands: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """A ufunc of numbers and of selections by one mask, as another such selection; otherwise DECLINED."""
    like = next(each for each in operands if _selection_of(each) is not None)
    first: Selection = like._selection
    wholes = _wholes(operands, first)
    if wholes is None or (out is not None and (out is not like or out._readonly)):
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
