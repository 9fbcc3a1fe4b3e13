"""The custom ops as functions of arrays and graph variables alike, with NumPy's arguments.

Shapes, axes, repeats and widths may also be integer arrays or graph variables, whose values are read at run time.
For arrays, the result is a view wherever NumPy's would be.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.operands import V, as_array, as_axes, as_operand
from .._core.symbol import Symbol
from . import keys
from .arithmetic import CumSum, MatMul
from .indexing import Gather, GetItem, ScatterAdd, SetItem
from .joining import Concat, Pad, Split, Stack, Tile, Unstack
from .shapes import BroadcastTo, ExpandDims, Flip, Permute, Reshape, Roll, ShapeOf, Squeeze

__all__ = [
    "broadcast_to",
    "concat",
    "cumsum",
    "expand_dims",
    "flip",
    "gather",
    "getitem",
    "matmul",
    "moveaxis",
    "pad",
    "permute",
    "reshape",
    "roll",
    "scatter_add",
    "setitem",
    "shape_of",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "tile",
    "transpose",
    "unstack",
]
# For gradient rules and importers; the others are also `nd.<name>`.
INTERNAL = ("getitem", "scatter_add", "setitem", "shape_of")


def _integers(values: Any) -> Any:
    """A list that mixes graph variables with plain integers as one variable; anything else as it is."""
    if isinstance(values, (list, tuple)) and any(isinstance(value, Symbol) for value in values):
        return concat([reshape(value, -1) for value in values])
    return values


def _rank(x: V, function: str) -> int:
    if x.ndim is None:
        raise ValueError(f"{function} needs a variable whose rank is known")
    return x.ndim


def reshape(x: V, shape: Any) -> V:
    """The elements of x, in row-major order, under a new shape. One size may be -1."""
    return Reshape._call(x, _integers(shape))[0]


def permute(x: V, *dims: Any) -> V:
    """x with output axis i taken from axis dims[i]. The axes are given one by one or as a sequence."""
    return Permute._call(x, *dims)[0]


def transpose(x: V, axes: Any = None) -> V:
    """x with its axes reversed, or in the order given."""
    return Permute._call(x, axes)[0]


def swapaxes(x: V, axis1: int, axis2: int) -> V:
    """x with two axes exchanged."""
    x = as_array(as_operand(x))
    order = list(range(_rank(x, "swapaxes")))
    first, second = normalize_axis_tuple((axis1, axis2), len(order), allow_duplicate=True)
    order[first], order[second] = second, first
    return permute(x, order)


def moveaxis(x: V, source: Any, destination: Any) -> V:
    """x with some axes moved to new positions, the others keeping their order."""
    x = as_array(as_operand(x))
    sizes_are_axes = np.broadcast_to(False, range(_rank(x, "moveaxis")))
    return permute(x, np.moveaxis(sizes_are_axes, source, destination).shape)


def expand_dims(x: V, axis: Any) -> V:
    """x with a new axis of size 1, or several."""
    return ExpandDims._call(x, axis)[0]


def squeeze(x: V, axis: Any = None) -> V:
    """x without the given axes of size 1, or without all of them."""
    return getitem(x, ...) if _is_no_axes(axis) else Squeeze._call(x, axis)[0]


def flip(x: V, axis: Any = None) -> V:
    """x in reverse order along the given axes, or along all of them."""
    return getitem(x, ...) if _is_no_axes(axis) else Flip._call(x, axis)[0]


def _is_no_axes(axis: Any) -> bool:
    return not isinstance(axis, Symbol) and as_axes(axis) == ()


def roll(x: V, shift: Any, axis: Any = None) -> V:
    """x with its elements moved along the given axes, or in row-major order, wrapping round."""
    if axis is None:
        return Roll._call(x, shift=sum(as_axes(shift) or ()))[0]
    for places, along in np.broadcast(np.array(as_axes(shift)), np.array(as_axes(axis))):
        (x,) = Roll._call(x, shift=places, axes=along)
    return x


def broadcast_to(x: V, shape: Any) -> V:
    """x broadcast to a shape."""
    return BroadcastTo._call(x, _integers(shape))[0]


def shape_of(x: V) -> V:
    """The shape of x as a 1-D int64 value."""
    return ShapeOf._call(x)[0]


def concat(arrays: Iterable[V], axis: int | None = 0) -> V:
    """The arrays joined along an axis that they have, or flattened and joined. ND4J puts the axis first."""
    if axis is None:
        return Concat._call(*(reshape(x, -1) for x in arrays))[0]
    return Concat._call(*arrays, axis=axis)[0]


def stack(arrays: Iterable[V], axis: int = 0) -> V:
    """Arrays of one shape joined along a new axis."""
    return Stack._call(*arrays, axis=axis)[0]


def unstack(x: V, axis: int = 0, num: int | None = None) -> list[V]:
    """The slices of x along an axis. A graph that does not know that axis's size needs their number."""
    return Unstack._call(x, axis=axis, num=num)


def split(x: V, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[V]:
    """x cut along an axis into so many equal parts, or at the given positions."""
    if np.ndim(indices_or_sections) == 0:
        return Split._call(x, num=indices_or_sections, axis=axis)
    x = as_operand(x)
    if x.ndim is not None:
        axis = normalize_axis_index(axis, x.ndim)
    before, after = ((slice(None),) * axis, ()) if axis >= 0 else ((...,), (slice(None),) * (-1 - axis))
    ends = [None, *map(operator.index, indices_or_sections), None]  # type: ignore[arg-type]
    return [getitem(x, (*before, slice(*pair), *after)) for pair in itertools.pairwise(ends)]


def tile(x: V, reps: Any) -> V:
    """x repeated so many times along each axis."""
    return Tile._call(x, _integers(reps))[0]


def pad(x: V, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> V:
    """x with a border, as by `np.pad` with one constant or in mode "reflect", "symmetric", "edge" or "wrap"."""
    if not isinstance(pad_width, Symbol) and np.ndim(pad_width) == 2:
        pad_width = np.broadcast_to(pad_width, (len(pad_width), 2)).tolist()
    return Pad._call(x, pad_width, mode=mode, value=constant_values)[0]


def gather(x: V, indices: V, axis: int = 0) -> V:
    """The slices of x along an axis at the given indices, like `np.take`."""
    return Gather._call(x, indices, axis=axis)[0]


def getitem(x: V, index: Any) -> V:
    """``x[index]`` for any NumPy index. One element comes as a 0-d array."""
    key, inputs = keys.encode(index)
    return GetItem._call(x, *inputs, key=key)[0]


def setitem(x: V, index: Any, values: V) -> V:
    """A copy of x after ``x[index] = values``."""
    key, inputs = keys.encode(index)
    return SetItem._call(x, values, *inputs, key=key)[0]


def scatter_add(x: V, index: Any, values: V) -> V:
    """A copy of x after ``np.add.at(x, index, values)``."""
    key, inputs = keys.encode(index)
    return ScatterAdd._call(x, values, *inputs, key=key)[0]


def matmul(x: V, y: V, *, transpose_a: bool = False, transpose_b: bool = False) -> V:
    """The matrix product x @ y, with either one's last two axes transposed first if asked."""
    return MatMul._call(x, y, transpose_a=transpose_a, transpose_b=transpose_b)[0]


def cumsum(x: V, axis: Any = None, *, exclusive: bool = False, reverse: bool = False) -> V:
    """Running sums along an axis, or of the flattened x. `exclusive` leaves each element out of its own sum."""
    if axis is None or getattr(x, "shape", None) == ():
        x, axis = reshape(x, -1), 0 if axis is None else axis
    if isinstance(axis, Symbol):
        return CumSum._call(x, axis, exclusive=exclusive, reverse=reverse)[0]
    return CumSum._call(x, exclusive=exclusive, reverse=reverse, axis=axis)[0]
