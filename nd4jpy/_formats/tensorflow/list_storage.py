"""A list of tensors while a graph runs, as the two arrays that a graph can carry and differentiate.

The pool holds the items' elements, flat, in the order in which they were written. A write appends to it, and so leaves
every earlier version of the list intact without copying their elements. The table has a row for each item: its start in
the pool or -1, its rank, and its sizes. A first row has the most items allowed, and the shape that they must have, with
-1 for what is left open.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import values
from ..._ndarray import NDArray, adopt, empty
from ...ops import _functions as f
from ...ops._core.op import reads_no_values
from ...ops._core.operands import Shape, V, is_known
from .converters import common_shape

MAX_ITEMS = 1 << 24
# What items that have been overwritten or dropped may take in a pool, beyond as much as the others do.
_SPARE_ELEMENTS = 1 << 16
# By the id of a pool, the larger buffer that it is the start of. The first to append to that pool takes the entry.
_buffers: dict[int, tuple[weakref.ref[NDArray], NDArray]] = {}


class Append(CompositeOp, name="tensorflow.append"):
    """Two vectors joined, in time for the second alone if the first came from this op and has not been appended to."""

    deterministic = False  # a folded result would be shared between threads
    _rule_reads = staticmethod(reads_no_values)

    def compute(self, *inputs: Any) -> Any:  # type: ignore[override]
        """Write past the end of the first, where no other array looks."""
        pool, more = inputs
        used, length = len(pool), len(pool) + len(more)
        _, buffer = _buffers.pop(id(pool), (None, None))
        if buffer is None or len(buffer) < length:
            buffer = empty(2 * length if used else length, pool.dtype)
            buffer[:used] = pool
        buffer[used:length] = more
        key = id(joined := buffer[:length])
        _buffers[key] = weakref.ref(joined, lambda _, forget=_buffers.pop: forget(key, None)), buffer  # type: ignore[misc]
        return joined

    def do_diff(self, grads: list[V]) -> list[V]:
        """Each takes its part."""
        return [f.getitem(grads[0], part) for part in (slice(self.x.size), slice(self.x.size, None))]


def _row(first: int, shape: Shape, width: int) -> list[int]:
    sizes = [-1 if size is None else size for size in shape or ()]
    return [first, -1 if shape is None else len(shape), *sizes, *[1] * (width - 2 - len(sizes))]


def _shape(row: np.ndarray) -> Any:
    return None if row[1] < 0 else tuple(None if size < 0 else size for size in row[2 : 2 + row[1]].tolist())


class Items:
    """One version of a list. Its methods return new versions."""

    def __init__(self, pool: V, table: Any) -> None:
        self.pool, self.table = pool, values(table)
        self.limit, self.element, self._rows = int(self.table[0, 0]), _shape(self.table[0]), self.table[1:]

    @classmethod
    def blank(cls, dtype: np.dtype, element: Shape, count: int, limit: int = MAX_ITEMS) -> Items:
        """A list of items that have not been written."""
        header = np.array([_row(min(limit, MAX_ITEMS), element, 2)], np.int64)
        return cls(empty(0, dtype), header).resized(count)

    def __len__(self) -> int:
        return len(self._rows)

    def arrays(self) -> list[V]:
        """The pool and the table."""
        return [self.pool, adopt(self.table)]

    def resized(self, count: int) -> Items:
        """The list cut short, or with more items that have not been written."""
        if not 0 <= count <= self.limit:
            raise ValueError(f"this list may have from 0 to {self.limit} items, not {count}")
        table = np.full((1 + count, self.table.shape[1]), -1, np.int64)
        table[: len(self.table)] = self.table[: len(table)]
        return Items(self.pool, table)

    def checked(self, indices: Any) -> np.ndarray:
        """The indices, if the list has them."""
        indices = np.asarray(indices, np.int64)
        for index in indices[(indices < 0) | (indices >= len(self))][:1]:
            raise IndexError(f"index {index} is out of bounds for a list of {len(self)} items")
        return indices

    def is_written(self, indices: Any) -> np.ndarray:
        """Whether each of these items has a value."""
        return self._rows[self.checked(indices), 0] >= 0

    def shapes(self, indices: Any) -> list[Any]:
        """The shape of each of these items, or None for one that has not been written."""
        return list(map(_shape, self._rows[self.checked(indices)]))

    def written(self, indices: Any, data: V, shapes: Sequence[tuple[int, ...]]) -> Items:
        """The list with these items replaced. `data` holds their elements in order, and one shape may serve all."""
        indices = self.checked(indices)
        for shape in set(shapes):
            common_shape(self.element, shape)
        width = max(self.table.shape[1], 2 + max(map(len, shapes), default=0))
        rows = np.array([_row(0, shape, width) for shape in shapes], np.int64).reshape(-1, width)
        rows = np.broadcast_to(rows, (len(indices), width)).copy()
        counts = rows[:, 2:].prod(1)
        rows[:, 0] = self.pool.size + counts.cumsum() - counts
        table = np.ones((len(self.table), width), np.int64)
        table[:, : self.table.shape[1]] = self.table
        table[1 + indices] = rows
        pool = Append.of(self.pool, f.reshape(data, -1))
        # Looking only as the pool passes a power of two keeps the cost of a write down.
        items = Items(pool, table)
        return items._tidied() if pool.size.bit_length() > self.pool.size.bit_length() else items

    def _tidied(self) -> Items:
        (alive,) = np.nonzero(self._rows[:, 0] >= 0)
        counts = self._rows[alive, 2:].prod(1)
        if self.pool.size <= 2 * counts.sum() + _SPARE_ELEMENTS:
            return self
        table = self.table.copy()
        table[1 + alive, 0] = counts.cumsum() - counts
        return Items(f.identity(self.elements(alive, counts.tolist())), table)

    def elements(self, indices: Any, counts: Sequence[int]) -> V:
        """The elements of these items as one vector, with so many zeros for one that has not been written."""
        runs: list[list[int]] = []  # where each starts, or -1 for zeros, and its length
        for start, count in zip(self._rows[self.checked(indices), 0].tolist(), counts, strict=True):
            if runs and start == (sum(runs[-1]) if runs[-1][0] >= 0 else -1):
                runs[-1][1] += count
            else:
                runs.append([start, count])
        parts = [
            adopt(np.zeros(count, self.pool.dtype)) if start < 0 else f.getitem(self.pool, slice(start, start + count))
            for start, count in runs or [[-1, 0]]
        ]
        return parts[0] if len(parts) == 1 else f.concat(parts)

    def stacked(self, indices: Any, element: Shape) -> V:
        """These items along a new axis. One that has not been written is zeros, if its shape can be told."""
        shape: Any = common_shape(self.element, element, *set(self.shapes(indices)))
        if not is_known(shape):
            shape = common_shape(shape, *set(self.shapes(range(len(self)))))
        if not is_known(shape):
            raise ValueError(f"no item of the list has been written, and their shape {shape} is not fully known")
        return f.reshape(self.elements(indices, [math.prod(shape)] * len(indices)), (len(indices), *shape))
