"""NumPy's index expressions as plain data plus array inputs, and the shapes that they select."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._ndarray import NDArray, array
from .._core.operands import Shape, V, as_array, broadcast_shapes, shapes_agree
from .._core.symbol import Symbol

# In an encoded key, an int and None are themselves, and a list is a slice's start, stop and step.
_ELLIPSIS, _INPUT = "...", "input"


def encode(index: Any) -> tuple[list[Any], list[V]]:
    """An index expression as JSON-able data, and the arrays or graph variables that it mentions."""
    inputs: list[V] = []

    def bound(value: Any) -> Any:
        if isinstance(value, Symbol):
            inputs.append(value)
            return _INPUT
        return None if value is None else operator.index(value)

    def entry(item: Any) -> Any:
        if isinstance(item, slice):
            return [bound(item.start), bound(item.stop), bound(item.step)]
        if item is Ellipsis:
            return _ELLIPSIS
        if item is None or (isinstance(item, (int, np.integer)) and not isinstance(item, bool)):
            return bound(item)
        inputs.append(_index_array(item))
        return _INPUT

    return [entry(item) for item in (index if isinstance(index, tuple) else (index,))], inputs


def _index_array(item: Any) -> V:
    if not isinstance(item, (NDArray, Symbol)):
        is_array = isinstance(item, np.ndarray)
        item = array(item)  # a copy: the gradient must see the indices that the forward pass saw
        if not item.size and not is_array:
            item = item.astype(np.intp)
    if item.dtype is not None and item.dtype.kind not in "biu":
        raise IndexError(
            f"an index must be an integer, a slice, None, ... or an integer or boolean array, not {item.dtype}"
        )
    return item


def decode(key: Sequence[Any], inputs: Sequence[V]) -> tuple[Any, ...]:
    """The index expression again."""
    wanted = sum(item.count(_INPUT) if isinstance(item, (list, tuple)) else item == _INPUT for item in key)
    if wanted != len(inputs):
        raise ValueError(f"the index {list(key)} needs {wanted} further input(s), not {len(inputs)}")
    remaining = iter(inputs)

    def bound(value: Any) -> Any:
        if value != _INPUT:
            return value
        given = next(remaining)
        return given if isinstance(given, Symbol) else operator.index(given)

    def entry(item: Any) -> Any:
        if isinstance(item, (list, tuple)):
            return slice(*map(bound, item))
        return Ellipsis if item == _ELLIPSIS else as_array(next(remaining)) if item == _INPUT else item

    return tuple(map(entry, key))


def as_view_index(index: tuple[Any, ...]) -> tuple[Any, ...]:
    """The same selection, but giving a 0-d array where NumPy would give a scalar."""
    return index if any(item is Ellipsis for item in index) else (*index, ...)


def is_array(item: Any) -> bool:
    return isinstance(item, (NDArray, Symbol))


def may_repeat(index: tuple[Any, ...]) -> bool:
    """Whether the index can select an element twice, which takes an array of integers."""
    return any(is_array(item) and item.shape != () and not _is_mask(item) for item in index)


def _is_mask(item: Any) -> bool:
    return is_array(item) and item.dtype is not None and item.dtype.kind == "b"


def _axes_used(item: Any) -> int:
    return 0 if item is None or item is Ellipsis else len(item.shape) if _is_mask(item) else 1


def _sliced_size(size: int | None, part: slice) -> int | None:
    if size is None or any(isinstance(bound, Symbol) for bound in (part.start, part.stop, part.step)):
        return None
    return len(range(*part.indices(size)))


def selected_shape(shape: Any, index: tuple[Any, ...]) -> Shape:
    """The shape of ``x[index]``, by NumPy's rules, for an x and index arrays whose sizes may be unknown."""
    if shape is None or any(is_array(item) and (item.shape is None or item.dtype is None) for item in index):
        return None
    index = as_view_index(index)
    spare = len(shape) - sum(map(_axes_used, index))
    if spare < 0 or sum(item is Ellipsis for item in index) > 1:
        raise IndexError(f"too many indices, or more than one ellipsis, for an array of shape {shape}")

    plain: list[int | None] = []
    picks: list[Shape] = []  # the shapes of the integers, integer arrays and masks, which broadcast together
    places: list[int] = []
    axis = first = 0
    for place, item in enumerate(index):
        sizes = shape[axis : axis + (spare if item is Ellipsis else _axes_used(item))]
        if item is None or item is Ellipsis:
            plain += sizes if item is Ellipsis else [1]
        elif isinstance(item, slice):
            plain.append(_sliced_size(sizes[0], item))
        else:
            first = first if picks else len(plain)
            picks.append(_picked_shape(item, sizes, axis))
            places.append(place)
        axis += len(sizes)
    if not picks:
        return tuple(plain)
    try:
        picked: Any = broadcast_shapes(*picks)
    except ValueError:
        raise IndexError(f"index arrays of shapes {picks} cannot be broadcast together") from None
    if places[-1] - places[0] >= len(places):  # index arrays that stand apart put their axes first
        first = 0
    return (*plain[:first], *picked, *plain[first:])


def _picked_shape(item: Any, sizes: tuple[int | None, ...], axis: int) -> Shape:
    if _is_mask(item):
        if not shapes_agree(item.shape, sizes):
            raise IndexError(f"a boolean index of shape {item.shape} does not match the sizes {sizes} from axis {axis}")
        return (None if isinstance(item, Symbol) else int(np.count_nonzero(item)),)
    if is_array(item):
        return item.shape
    if sizes[0] is not None and not -sizes[0] <= item < sizes[0]:
        raise IndexError(f"index {item} is out of bounds for axis {axis} with size {sizes[0]}")
    return ()


def along_axis(axis: int, rank: int, item: Any) -> tuple[Any, ...]:
    """The index that applies `item` to one axis."""
    return (*(slice(None),) * normalize_axis_index(axis, rank), item)
