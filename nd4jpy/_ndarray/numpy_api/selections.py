"""Boolean-mask indexing, kept elementwise for as long as that pays.

The length of `x[mask]` is unknown until the mask has been computed. But `x[mask] *= 2` and `y[mask] = f(x[mask])`
never need it: they can be a `where` over the whole array. So `x[mask]` and the ops on it start as `recipes`, unless
the mask is known to be sparse.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

import numpy as np

from nd4jpy._executioner import tuning
from nd4jpy._executioner.buffers.layout import DTYPES

from .. import core, small
from ..core import Array
from . import compaction
from .dispatch import Declined, require
from .lookups import gather, is_index
from .loops import resolve_opcode
from .masks import COUNT_NEEDED, SPARSE, is_sparse, pays_to_note, pays_to_wait, widened
from .recipes import LENGTH_NEEDED, Pick, Selection, compute_mask, waiting_picks
from .ufuncs import assign_where

_KINDS: dict[Any, int] = {kind: number for number, kind in enumerate((*DTYPES, int, float, complex))}
_KINDS[bool] = _KINDS[np.dtype(np.bool_)]
_OPTIONS = (type, np.dtype, type(None))  # of `astype` and `clip`
_FUNCTION_COST = 2  # of `where`, `clip`, `round` and `astype`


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


def _shown(selection: Selection, like: Any) -> Any:
    array = core.deferred_selection(selection, like)
    selection.holder = weakref.ref(array)
    return array


def _chooses_alike(pick: Pick, mask: Any) -> bool:
    """Whether the pick's mask has the values that this one has now."""
    own = pick.mask
    if own is None or own.shape != mask.shape:
        return False
    if not pick.has_mask(mask):
        for each in (own, mask):
            compute_mask(each, "two masks are compared")
        if not (pick.pick and np.array_equal(own._value(), mask._value() if isinstance(mask, Array) else mask)):
            return False
    return pick.pick is not None


def _chooses_little(view: Any, mask: Any) -> bool:
    """Whether an NDArray is better indexed at once. In a fused call the hook has already asked that."""
    if not view._public:
        return False
    if isinstance(mask, Array):
        is_queued, is_known = not core.is_ready(view), core.is_ready(mask)
        if (is_queued or not is_known) and (
            waiting_picks() or pays_to_wait(view.size, is_queued, not core.is_ready(view, True))
        ):
            return False
        mask = mask._value(COUNT_NEEDED)
    return not pays_to_note(view.size, view.dtype.itemsize, mask)


def select(array: Any, key: Any) -> Any:
    """The fused form of `array[key]`, for a key that is not a basic index."""
    items = key if type(key) is tuple else (key,)
    indices = list(takewhile(is_index, items))
    rest = items[len(indices) :]
    if indices and not array._scalar and all(type(item) in (slice, int) or item is Ellipsis for item in rest):
        return gather(array[(*[slice(None)] * len(indices), *rest)] if rest else array, indices)
    view, mask, axis = _split_key(array, key)
    if axis or (view.ndim > mask.ndim + 1 and not view.flags.c_contiguous):
        raise Declined(LENGTH_NEEDED)
    if _chooses_little(view, mask):
        why = None
    elif type(mask) is np.ndarray or view._volatile or mask._volatile:
        why = LENGTH_NEEDED
    elif is_sparse(mask, [view]):
        why = SPARSE
    else:
        return _shown(Pick(view, mask), array)
    return core.run_in_numpy(compaction.getitem, (view, mask), None, why, writing=False)


def assign_selected(array: Any, key: Any, value: Any) -> None:
    """The fused form of `array[key] = value`, for a key that is not a basic index."""
    view, mask, axis = _split_key(array, key)
    trailing = view.shape[axis + mask.ndim :]
    selection = _selection_of(value)
    values, why = None, "each selected element gets a value of its own"
    if selection is not None:
        pick = None if axis or selection.shape[1:] != trailing else selection.pick
        if pick is not None and _chooses_alike(pick, mask):
            why = SPARSE
            values, _ = selection.spread(view) or (None, None)
    elif type(value) in (list, tuple) and trailing == (len(value),) and all(map(_is_number, value)):
        values = np.array(value, view.dtype)
    elif _is_the_same_for_all(value, () if axis else trailing):
        values = value
    if selection is None and not axis and core.is_ready(view) and _chooses_little(view, mask):
        core.run_in_numpy(compaction.setitem, (view, mask, value))
        return
    if selection is None and values is not None and not axis and _is_at_hand(view, values) and is_sparse(mask, [view]):
        values, why = None, SPARSE
    if values is not None:
        assign_where(view, values, widened(mask, len(trailing)))
    elif axis or not (_is_array(value) or why is SPARSE):
        raise Declined(why)
    else:
        core.run_in_numpy(compaction.setitem, (view, mask, value), None, why)


def _is_at_hand(target: Any, value: Any) -> bool:
    return core.is_ready(target, True) and (not isinstance(value, Array) or core.is_ready(value))


def _is_little_mask(array: Any, key: Any) -> bool:
    """The commonest index, recognised without the checks that only queueing needs."""
    if not (isinstance(key, Array) and key._selection is None is array._selection and key.dtype.kind == "b"):
        return False
    return not key._scalar and _chooses_little(array, key)


def get_advanced(array: Any, key: Any) -> Any:
    """`select`, or else NumPy's indexing."""
    if _is_little_mask(array, key):
        return core.run_in_numpy(compaction.getitem, (array, key), None, None, False)
    try:
        return select(array, key)
    except Declined as declined:
        return core.run_in_numpy(operator.getitem, (array, key), None, declined.why, writing=array.dtype.kind == "V")


def set_advanced(array: Any, key: Any, value: Any) -> None:
    """`assign_selected`, or else NumPy's assignment."""
    if _selection_of(value) is None and core.is_ready(array) and _is_little_mask(array, key):
        core.run_in_numpy(compaction.setitem, (array, key, value))
        return
    try:
        assign_selected(array, key, value)
    except Declined as declined:
        core.run_in_numpy(operator.setitem, (array, key, value), None, declined.why)


def _noted(operands: Sequence[Any], first: Selection) -> list[Any] | None:
    """The operands as a recipe keeps them, if they are selections by one mask or are the same for every item."""
    pick = first.pick
    if pick is None or small.errors_watched():
        return None
    noted = []
    for operand in operands:
        selection = _selection_of(operand)
        if selection is None:
            if not (_is_the_same_for_all(operand, first.shape[1:]) or isinstance(operand, _OPTIONS)):
                return None
            noted.append(operand.copy() if _is_array(operand) and operand.ndim else operand)
            continue
        if selection.shape != first.shape or selection.serial - pick.serial > tuning.max_queued_ops:
            return None
        if selection is not first:
            other = selection.pick
            mask = other and other.mask
            if mask is None or not (mask is pick.mask or (_chooses_alike(pick, mask) and selection.pick)):
                return None
        noted.append(selection)
    return noted


def _tried_dtype(function: Callable[..., Any], operands: list[Any]) -> Any:
    """That of NumPy's result for empty arrays, or None if it raises or gives no new array that we have kernels for."""
    empty = [np.empty(0, each.dtype) if isinstance(each, (Selection, Array, np.ndarray)) else each for each in operands]
    try:
        with np.errstate(all="ignore"):
            result = function(*empty)
    except (TypeError, ValueError, OverflowError):
        return None
    return result.dtype if result is not empty[0] and result.dtype in _KINDS else None


def on_selections(form: Callable[..., Any], function: Callable[..., Any], most_arguments: int) -> Callable[..., Any]:
    """The fused form of an elementwise function, made to take selections by one mask too, and to give another."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        first = _selection_of(args[0]) if args else None
        # Casting a complex number warns, which it must do just once.
        if first is not None and not kwargs and len(args) <= most_arguments and first.dtype.kind != "c":
            noted = _noted(args, first)
            dtype = None if noted is None else _tried_dtype(function, noted)
            if noted is not None and dtype is not None:
                return _shown(first.then(function, noted, dtype, _FUNCTION_COST), args[0])
        return form(*args, **kwargs)

    return forward


@lru_cache(1024)
def _opcode(ufunc: np.ufunc, kinds: tuple[Any, ...], dtype: Any) -> Any:
    return None if None in kinds else resolve_opcode(ufunc, list(kinds), dtype)


def _kind(operand: Any) -> int | None:
    return None if isinstance(operand, type) else _KINDS.get(getattr(operand, "dtype", type(operand)))


def ufunc_of_selections(ufunc: np.ufunc, operands: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """A ufunc of numbers and of selections by one mask, as another such selection; otherwise DECLINED."""
    like = next(each for each in operands if _selection_of(each) is not None)
    first: Selection = like._selection
    opcode = _opcode(ufunc, tuple(map(_kind, operands)), dtype)
    if opcode is None or (ufunc is np.power and opcode.dtype.kind == "i"):  # an exponent that is left out could raise
        return core.DECLINED
    if out is not None and (out is not like or out._readonly or not np.can_cast(opcode.dtype, out.dtype, "same_kind")):
        return core.DECLINED
    noted = _noted(operands, first)
    function = ufunc if dtype is None else partial(ufunc, dtype=dtype)
    if noted is None or (any(type(each) is int and not 0 <= each < 128 for each in noted)  # it may not fit the dtype
                         and _tried_dtype(function, noted) is None):  # fmt: skip
        return core.DECLINED
    result = first.then(function, noted, opcode.dtype, opcode.cost)
    if out is None:
        return _shown(result, like)
    if result.dtype != out.dtype:
        result = result.then(cast, [result, out.dtype], out.dtype, _FUNCTION_COST)
    out._selection, result.holder = result, weakref.ref(out)
    return out


def cast(array: Any, dtype: Any) -> Any:
    """`astype` as a function."""
    return array.astype(dtype)
