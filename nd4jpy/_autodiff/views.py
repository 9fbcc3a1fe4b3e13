"""Writing through a view that was not taken by an index, and which ops and functions give views."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._ndarray import adopt
from ..ops._core.operands import V
from ..ops._core.symbol import functions
from ..ops._custom import indexing, joining, shapes
from . import core
from .lost_gradient import LostGradientError, lost_gradient

VIEW_OPS = (
    shapes.Reshape, shapes.Transpose, shapes.ExpandDims, shapes.Squeeze, shapes.BroadcastTo, shapes.Flip,
    indexing.GetItem, indexing.Slice, joining.Split, joining.Unstack,
)  # fmt: skip


def parent_after(parent: V, take: Callable[[V], V] | None, written: V) -> V:
    """The value of an array once the view that `take` gives of it holds `written`."""
    if take is None:
        raise unknown_sharing()
    if take in (np.real, np.imag):
        return written + 1j * np.imag(parent) if take is np.real else np.real(parent) + 1j * written
    if getattr(take, "keeps_order", False):
        return np.reshape(written, parent.shape)
    positions = np.array(take(core.expose(adopt(np.arange(parent.size).reshape(parent.shape)))))
    if np.count_nonzero(np.bincount(positions.ravel())) < positions.size:
        raise ValueError("assignment destination is read-only")
    return functions().setitem(parent.reshape(-1), positions, written).reshape(parent.shape)


def unknown_sharing() -> LostGradientError:
    """The error for a write whose effect depends on whether two arrays share memory."""
    return lost_gradient(
        "an array was written into, and nd.grad cannot tell whether it shares memory with another",
        "Call .copy() on the result of the reshape, diagonal or einsum that made one from the other.",
    )


def keeps_long_axes(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """Whether a reshape only adds or drops axes of size 1, which never takes a copy."""
    return [size for size in before if size != 1] == [size for size in after if size != 1]


def shape_was_set() -> LostGradientError:
    """The error for `a.shape = ...` where other arrays share a's memory."""
    return lost_gradient("the shape of an array that holds traced values was set", "Write `a = a.reshape(...)`.")
