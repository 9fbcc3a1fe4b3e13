"""Functions that make arrays like another, change shapes, and join or cut arrays."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...ops._core.operands import V, as_axes
from ...ops._core.symbol import Symbol
from ...ops._core.symbol import functions as f
from .table import Unsupported, along, dtype_of, implements, operand, rank

implements("shape")(lambda a: a.shape)
implements("ndim")(lambda a: a.ndim)
implements("size")(lambda a, axis=None: a.size if axis is None else a.shape[axis])
implements("iscomplexobj")(lambda x: dtype_of(x).kind == "c")
implements("isrealobj")(lambda x: dtype_of(x).kind != "c")


@implements("result_type")
def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    return np.result_type(*[item.dtype if isinstance(item, Symbol) else item for item in arrays_and_dtypes])


@implements("zeros_like", "empty_like")
def zeros_like(a: V, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> V:
    zeros = f().zeros_like(a)
    if shape is not None:
        zeros = f().identity(f().broadcast_to(f().sum(zeros[(*[slice(1)] * rank(a), ...)]), as_axes(shape)))
        dtype = dtype_of(a) if dtype is None else dtype
    return zeros if dtype is None else f().cast(zeros, dtype)


@implements("full_like")
def full_like(a: V, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> V:
    zeros = zeros_like(operand(a), dtype, shape=shape)
    return f().identity(f().broadcast_like(f().cast(operand(fill_value), dtype_of(zeros)), zeros))


@implements("ones_like")
def ones_like(a: V, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> V:
    return f().ones_like(zeros_like(a, dtype, shape=shape))


@implements("array")
def array(object: Any, dtype: Any = None) -> V:
    """Reached through `like=`, the one way in which `np.array([x, y])` can keep the gradient."""
    return f().identity(operand(object), dtype)


# Shapes


def _ranked(x: V) -> V:
    rank(x)
    return x


@implements("reshape")
def reshape(a: V, shape: Any = None, order: str = "C", *, newshape: Any = None) -> V:
    shape = newshape if shape is None else shape
    if shape is None:
        raise TypeError("reshape needs a shape")
    if order not in ("C", "F"):
        raise Unsupported(f"order={order!r}")
    return f().reshape(a, shape) if order == "C" else transpose(f().reshape(transpose(a), np.ravel(shape)[::-1]))


@implements("ravel")
def ravel(a: Any, order: str = "C") -> V:
    return reshape(operand(a), -1, order)


@implements("transpose")
def transpose(a: V, axes: Any = None) -> V:
    return f().transpose(a) if axes is None else f().permute(a, as_axes(axes))


implements("moveaxis")(lambda a, source, destination: f().moveaxis(_ranked(a), source, destination))
swapaxes = implements("swapaxes")(lambda a, axis1, axis2: f().swapaxes(_ranked(a), axis1, axis2))


@implements("rollaxis")
def rollaxis(a: V, axis: int, start: int = 0) -> V:
    # A stand-in whose sizes are the axis numbers shows where NumPy puts each.
    return transpose(a, np.rollaxis(np.empty(range(rank(a))), axis, start).shape)


implements("matrix_transpose", "linalg.matrix_transpose")(lambda x: swapaxes(x, -1, -2))
implements("expand_dims")(lambda a, axis: f().expand_dims(a, axis))
implements("squeeze")(lambda a, axis=None: f().squeeze(a, axis))
implements("broadcast_to")(lambda array, shape, subok=False: f().broadcast_to(array, shape))
implements("flip")(lambda m, axis=None: f().flip(m, axis))
implements("flipud")(lambda m: m[::-1])
implements("fliplr")(lambda m: m[:, ::-1])
implements("tile")(lambda A, reps: f().tile(A, reps))


@implements("rot90")
def rot90(m: V, k: int = 1, axes: tuple[int, int] = (0, 1)) -> V:
    first, second = normalize_axis_tuple(axes, rank(m))
    for _ in range(k % 4):
        m = swapaxes(f().flip(m, second), first, second)
    return m


@implements("broadcast_arrays")
def broadcast_arrays(*args: Any) -> tuple[V, ...]:
    arrays = [operand(arg) for arg in args]
    widest = functools.reduce(operator.add, [f().zeros_like(array) for array in arrays])
    return tuple(f().broadcast_like(array, widest) for array in arrays)


@implements("meshgrid")
def meshgrid(*xi: Any, sparse: bool = False, indexing: str = "xy", copy: bool = True) -> tuple[V, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("indexing must be 'xy' or 'ij'")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    lines = [
        reshape(operand(x), [-1 if i == at else 1 for i in range(len(xi))]) for x, at in zip(xi, axes, strict=True)
    ]
    return tuple(f().identity(grid) for grid in (lines if sparse else broadcast_arrays(*lines)))


def _at_least(*new_axes: tuple[int, ...]) -> Callable[..., V]:
    """A function that adds `new_axes[r]` to each array of a rank r that is too low."""

    def at_least(*arrays: Any) -> V:
        raised = [f().expand_dims(x, new_axes[rank(x)]) if rank(x) < len(new_axes) else x for x in map(operand, arrays)]
        return raised[0] if len(raised) == 1 else tuple(raised)

    return at_least


atleast_1d = implements("atleast_1d")(_at_least((0,)))
atleast_2d = implements("atleast_2d")(_at_least((0, 1), (0,)))
atleast_3d = implements("atleast_3d")(_at_least((0, 1, 2), (0, 2), (2,)))


# Joining and cutting


@implements("concatenate")
def concatenate(arrays: Any, axis: int | None = 0, *, dtype: Any = None) -> V:
    parts = [ravel(part) if axis is None else operand(part) for part in arrays]
    joined = f().concat(parts, axis or 0)
    return joined if dtype is None else f().cast(joined, dtype)


@implements("stack")
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> V:
    joined = f().stack([operand(part) for part in arrays], axis)
    return joined if dtype is None else f().cast(joined, dtype)


@implements("hstack")
def hstack(tup: Any, *, dtype: Any = None) -> V:
    parts = [atleast_1d(part) for part in tup]
    return concatenate(parts, 0 if rank(parts[0]) == 1 else 1, dtype=dtype)


implements("vstack")(lambda tup, *, dtype=None: concatenate([atleast_2d(part) for part in tup], 0, dtype=dtype))
implements("dstack")(lambda tup: concatenate([atleast_3d(part) for part in tup], 2))
implements("column_stack")(lambda tup: concatenate([_at_least((0, 1), (1,))(part) for part in tup], 1))
implements("append")(lambda arr, values, axis=None: concatenate([arr, values], axis))


@implements("block")
def block(arrays: Any) -> V:
    def depth(tree: Any) -> int:
        return 1 + depth(tree[0]) if isinstance(tree, list) else 0

    def highest_rank(tree: Any) -> int:
        return max(map(highest_rank, tree)) if isinstance(tree, list) else rank(operand(tree))

    def build(tree: Any, levels: int) -> V:
        if isinstance(tree, list) != (levels > 0):
            raise ValueError("the lists given to block are nested to different depths")
        if levels:
            return concatenate([build(part, levels - 1) for part in tree], -levels)
        return operand(tree)[(*[None] * (result_rank - rank(operand(tree))), ...)]

    result_rank = max(depth(arrays), highest_rank(arrays))
    return build(arrays, depth(arrays))


def _length(x: V, axis: int) -> int:
    length = x.shape and x.shape[normalize_axis_index(axis, len(x.shape))]
    if not isinstance(length, int):
        raise Unsupported("an axis of unknown length, since the number or the sizes of the parts depend on it")
    return length


def _cutter(cut: Callable[..., list[np.ndarray]]) -> Callable[..., list[V]]:
    def split(ary: V, indices_or_sections: Any, axis: int = 0) -> list[V]:
        if np.ndim(indices_or_sections):
            bounds = [None, *map(operator.index, indices_or_sections), None]
        else:
            pieces = cut(np.empty((_length(ary, axis), 0)), operator.index(indices_or_sections))
            bounds = [0, *itertools.accumulate(map(len, pieces))]
        return [ary[along(axis, slice(start, stop))] for start, stop in itertools.pairwise(bounds)]

    return split


split = implements("split")(_cutter(np.split))
implements("array_split")(_cutter(np.array_split))
implements("vsplit")(lambda ary, indices_or_sections: split(ary, indices_or_sections, 0))
implements("hsplit")(lambda ary, indices_or_sections: split(ary, indices_or_sections, 0 if ary.ndim == 1 else 1))
implements("dsplit")(lambda ary, indices_or_sections: split(ary, indices_or_sections, 2))
implements("unstack")(lambda x, *, axis=0: tuple(x[along(axis, index)] for index in range(_length(x, axis))))


implements("roll")(lambda a, shift, axis=None: f().roll(a, shift, axis))


@implements("pad")
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> V:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise Unsupported(f"mode={mode!r}")
    x, widths = operand(array), np.broadcast_to(pad_width, (rank(array), 2))
    if mode != "constant" or isinstance(constant_values, (int, float, np.number)):
        return f().pad(x, widths.tolist(), mode, constant_values)
    fills = f().broadcast_to(f().cast(operand(constant_values), dtype_of(x)), widths.shape)
    for axis, side in np.argwhere(widths).tolist():
        border = np.zeros_like(widths)
        border[axis, side] = widths[axis, side]
        x = f().where(f().pad(f().ones_like(x), border.tolist()) != 0, f().pad(x, border.tolist()), fills[axis, side])
    return x
