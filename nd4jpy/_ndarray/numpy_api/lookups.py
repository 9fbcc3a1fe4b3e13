"""Indexing by arrays of integers, as an elementwise op that looks each result up in a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from nd4jpy._executioner import current_queue, tuning

from .. import core
from ..core import Array
from .dispatch import Declined, accepted, implements, is_ours, require, require_waiting
from .loops import opcode_named
from .positions import true_positions

_BYTE, _INT32, _INT64 = np.dtype(np.uint8), np.dtype(np.int32), np.dtype(np.int64)
_SHORT_TABLE = 1 << 16  # a longer one is copied only for an index at least as long
_WIDE_ROW = 16  # elements; NumPy copies a row of more quicker than they can be looked up
_INDEX_NEEDED = "an index must be checked at its line"


def table_values(table: Any, index: Any) -> Any:
    """A private copy of a table, in C order."""
    if table.ndim == 0 or not 0 < table.size <= max(_SHORT_TABLE, index.size) or core.refusal(table):
        raise Declined("the table is empty, long or of a dtype without kernels")
    return np.array(table._value("a table is read") if isinstance(table, Array) else table, order="C")


def look_up(handle: str, x: Any, given: Any, result: Any, table: Any) -> Any:
    """Queue a look-up of `x`, cast to `given`, in a contiguous vector. The op takes a plain one over."""
    table = table if isinstance(table, Array) else core.adopt(table, False)
    return accepted(core.apply_opcode(opcode_named(handle, given, result), (x,), None, False, table))


def extremes(x: Any, reason: str) -> tuple[Any, Any]:
    """The least and the greatest element, now. If they are ready, whatever else is queued goes on waiting."""
    if isinstance(x, Array) and core.is_ready(x) and (len(current_queue()) or x.size < tuning.sure_size):
        x = x._value()
    bounds = x.min(), x.max()
    lowest, highest = (each._value(reason) if isinstance(each, Array) else each for each in bounds)
    return lowest, highest


def is_index(value: Any) -> bool:
    """Whether it is an array of integers, with axes, whose values all fit in int64."""
    is_array = isinstance(value, Array) or type(value) is np.ndarray
    return is_array and value.dtype.kind in "iu" and value.dtype != np.uint64 and value.ndim > 0 and value.size > 0


def has_negatives(index: Any, length: int) -> bool:
    """Declines unless every element is a right index for an axis."""
    if index.dtype.kind == "u" and 256**index.dtype.itemsize <= length:
        return False
    if not isinstance(index, Array) or core.is_ready(index):  # as a rule one look does, since -1 is huge without a sign
        values = index._value() if isinstance(index, Array) else index
        if values.dtype.isnative and values.view(f"u{values.itemsize}").max() < min(length, 256**values.itemsize // 2):
            return False
    lowest, highest = extremes(index, _INDEX_NEEDED)
    if not -length <= int(lowest) <= int(highest) < length:
        raise Declined("an index is out of bounds")
    return bool(lowest < 0)


def from_start(index: Any, length: int) -> Any:
    """A checked index as int64, with no negative element."""
    require_waiting(index)
    wraps = has_negatives(index, length)
    index = index.astype(_INT64, copy=False)
    return np.where(index < 0, index + length, index) if wraps else index


def _table(array: Any, index: Any) -> Any:
    """One of our arrays whose values a queued op can rely on."""
    if isinstance(array, Array) and not array._volatile:
        if core.refusal(array) or array.size == 0 or any(stride % array.dtype.itemsize for stride in array.strides):
            raise Declined("the table is empty, or has no kernels for its dtype or strides")
        return array
    return core.adopt(table_values(array, index), isinstance(array, Array) and array._public)


def at_offsets(table: Any, terms: Sequence[tuple[Any, int]]) -> Any:
    """The elements of a table at one place along each axis. A term is some places, and that axis."""
    span, first = core.span_of(table)
    offsets = None
    for places, axis in sorted(terms, key=lambda term: -term[0].size):
        step = table.strides[axis] // table.dtype.itemsize
        term = places if step == 1 else places * step
        offsets = term if offsets is None else offsets + term
    return look_up("take", offsets + first if first else offsets, _INT64, table.dtype, span)  # type: ignore[operator]


def _take_items(table: Any, index: Any) -> Any:
    if not table.flags.c_contiguous:
        if index.ndim > 1 and not index.flags.c_contiguous:
            raise Declined("the result would not be in C order")
        return at_offsets(table, [(from_start(index, len(table)), 0)])
    has_negatives(index, len(table))  # for its check of the bounds: the kernel counts from the end by itself
    given = _BYTE if index.dtype == _BYTE and len(table) > 255 else _INT32 if index.dtype == _INT32 else _INT64
    return look_up("take", index, given, table.dtype, table)


def gather(array: Any, indices: Sequence[Any]) -> Any:
    """`array[indices]`, for an array of integers on each of the first axes. At least one is ours."""
    largest = max(indices, key=lambda index: index.size)
    if not isinstance(largest, Array) or len(indices) > array.ndim:
        raise Declined("the index is a plain array, or has too many axes")
    require(largest)
    table = _table(array, largest)
    if table.ndim == 1:
        return _take_items(table, largest)
    trailing = table.shape[len(indices) :]
    if not all(index.flags.c_contiguous for index in indices) or len(trailing) > 1 and not array.flags.c_contiguous:
        raise Declined("the result would not be in C order")
    if np.prod(trailing) > _WIDE_ROW and tuning.small_size:
        raise Declined("the rows are wide")
    try:
        np.broadcast_shapes(*(index.shape for index in indices))
    except ValueError:
        raise Declined("the indices do not broadcast") from None
    wider = (..., *[None] * len(trailing))
    terms = [(from_start(index, table.shape[axis])[wider], axis) for axis, index in enumerate(indices)]
    terms += [(places, axis) for axis, places in enumerate(np.indices(trailing, sparse=True), len(indices))]
    result = at_offsets(table, terms)
    return result if result.flags.c_contiguous else result.copy()


def take_along(array: Any, index: Any, axis: int) -> Any:
    """`np.take_along_axis`, for one of our indices whose other axes are as long as the array's."""
    table = _table(array, index)
    terms = [(places, each) for each, places in enumerate(np.indices(index.shape, sparse=True)) if each != axis]
    return at_offsets(table, [(from_start(index, table.shape[axis]), axis), *terms])


def nonzero(a: Any) -> tuple[Any, ...]:
    """As in NumPy, the results are the columns of one array."""
    require(a)
    if not is_ours(a) or a.ndim < 2 or not a.flags.c_contiguous:
        raise Declined("only an array of several axes, in C order, gains from a fused form")
    positions = true_positions((a if a.dtype == np.bool_ else a != 0)._value("the number of indices is needed"))
    return tuple((core.adopt(positions) if a._public else positions).T)


implements(np.nonzero)(nonzero)
