"""What lets traced code write into arrays, although the tape holds only values that never change.

A write gives the array a new value. A view remembers how it was taken from its parent: a write into it becomes a
write into each ancestor in turn, and it is taken afresh when read after a write to any of its relatives.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from .._ndarray import adopt
from ..ops._core.operands import V
from ..ops._core.symbol import functions
from ..ops._custom import indexing, joining, shapes
from .lost_gradient import LostGradientError, lost_gradient

VIEW_OPS = (
    shapes.Reshape, shapes.Transpose, shapes.ExpandDims, shapes.Squeeze, shapes.BroadcastTo, shapes.Flip,
    indexing.GetItem, indexing.Slice, joining.Split, joining.Unstack,
)  # fmt: skip


class Memory:
    """Stands for the buffer that an array and its views would share."""

    __slots__ = ("c_order", "writes")

    def __init__(self, c_order: bool) -> None:
        self.writes = 0
        self.c_order = c_order  # as it was before any write, since the values that writes make may be laid out anew


@dataclasses.dataclass(slots=True)
class View:
    """How an array was taken from `parent`: by a function or a basic index, or neither if NumPy might have copied."""

    parent: Any
    take: Callable[[V], V] | None
    index: Any
    writes_seen: int

    def parent_after(self, parent: V, written: V) -> V:
        """The value of the parent once this view holds `written`."""
        if self.index is not None:
            return functions().setitem(parent, self.index, written)
        if self.take is None:
            raise unknown_sharing()
        positions = np.array(self.take(adopt(np.arange(parent.size).reshape(parent.shape))))
        if len(np.unique(positions)) < positions.size:
            raise ValueError("assignment destination is read-only")
        return functions().setitem(parent.reshape(-1), positions, written).reshape(parent.shape)


def unknown_sharing() -> LostGradientError:
    """The error for a write whose effect depends on whether two arrays share memory."""
    return lost_gradient(
        "an array was written into, and nd.grad cannot tell whether it shares memory with another",
        "Call .copy() on the result of the reshape, diagonal or einsum that made one from the other.",
    )


def is_basic(items: tuple[Any, ...]) -> bool:
    """Whether an index has only integers, slices, None and Ellipsis."""
    return all(item is None or item is ... or type(item) in (int, slice) for item in items)


def keeps_long_axes(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """Whether a reshape only adds or drops axes of size 1, which never takes a copy."""
    return [size for size in before if size != 1] == [size for size in after if size != 1]
