"""Indexing a short table by a long array, as an elementwise op."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import core
from ..core import Array
from .dispatch import Declined, accepted
from .loops import opcode_named

_BYTE, _INT64 = np.dtype(np.uint8), np.dtype(np.int64)
_SHORT_TABLE = 1 << 16  # a longer one is copied only for an index at least as long


def table_values(table: Any, index: Any) -> Any:
    """A private copy of a table, in C order."""
    if table.ndim == 0 or not 0 < table.size <= max(_SHORT_TABLE, index.size) or core.refusal(table):
        raise Declined("the table is empty, long or of a dtype without kernels")
    return np.array(table._value("a table is read") if isinstance(table, Array) else table, order="C")


def look_up(handle: str, x: Any, given: Any, result: Any, table: Any) -> Any:
    """Queue a look-up of `x`, cast to `given`. The op takes the table over."""
    return accepted(core.apply_opcode(opcode_named(handle, given, result), (x,), None, False, table.reshape(-1)))


def take_rows(table: Any, index: Any) -> Any:
    """`table[index]` for one of our arrays of integers. Unless their type rules out a bad one, they are read now."""
    if index.dtype.kind not in "iu" or index.dtype == np.uint64:
        raise Declined("the index is not of integers")
    values = table_values(table, index)
    limits, length, width = np.iinfo(index.dtype), len(values), values.size // len(values)
    if width > 1 and not (table.flags.c_contiguous and index.flags.c_contiguous):
        raise Declined("the rows are not in C order")
    if limits.max >= length:
        lowest, highest = np.min(index), np.max(index)
        if not (-length <= int(lowest) and int(highest) < length):
            raise Declined("an index is out of bounds")
    if values.ndim > 1:
        offsets = np.arange(width).reshape(values.shape[1:])
        index = index.astype(_INT64, copy=False)[(..., *[None] * offsets.ndim)] * width + offsets
    given = _BYTE if index.dtype == _BYTE and length > limits.max else _INT64
    return look_up("take", index, given, values.dtype, values)
