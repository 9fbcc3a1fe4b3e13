"""Functions that pick, repeat or place elements by position."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .arranging import concatenate, ravel
from .table import along, implements, operand, rank, rearranged, sizes, values


@implements("take")
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> V:
    a, axis = (ravel(a), 0) if axis is None else (operand(a), axis)
    indices = f().cast(operand(indices), np.intp)
    if mode != "raise":
        indices = np.take(np.arange(sizes(a)[axis]), values(indices), mode=mode)  # type: ignore[call-overload]
    return a[along(axis, indices)]


@implements("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> V:
    arr, axis = (ravel(arr), 0) if axis is None else (operand(arr), axis)
    if rank(indices := operand(indices)) != rank(arr):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    index: list[Any] = list(np.indices(sizes(arr), sparse=True))
    index[normalize_axis_index(axis, arr.ndim)] = indices
    return arr[tuple(index)]


@implements("repeat")
def repeat(a: Any, repeats: Any, axis: int | None = None) -> V:
    a, axis = (ravel(a), 0) if axis is None else (operand(a), axis)
    return a[along(axis, np.repeat(np.arange(sizes(a)[axis]), values(repeats)))]


@implements("compress")
def compress(condition: Any, a: Any, axis: int | None = None) -> V:
    return take(a, np.flatnonzero(values(condition)), axis)


implements("extract")(lambda condition, arr: compress(condition, arr))
implements("resize")(lambda a, new_shape: rearranged(a, lambda positions: np.resize(positions, new_shape)))


@implements("choose")
def choose(a: Any, choices: Any) -> V:
    choices = list(choices)
    picks = np.choose(values(a), range(len(choices)))
    return np.select([picks == place for place in range(len(choices))], choices)


@implements("delete")
def delete(arr: Any, obj: Any, axis: int | None = None) -> V:
    return rearranged(operand(arr), lambda positions: np.delete(positions, _plain_index(obj), axis))


@implements("insert")
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> V:
    arr, new = operand(arr), operand(values)
    old_positions = np.arange(np.prod(sizes(arr), dtype=int)).reshape(arr.shape)
    new_positions = arr.size + np.arange(np.prod(sizes(new), dtype=int)).reshape(new.shape)
    both = concatenate([arr, f().cast(new, arr.dtype)], None)
    return both[np.insert(old_positions, _plain_index(obj), new_positions, axis)]


def _plain_index(index: Any) -> Any:
    return index if isinstance(index, (slice, int, list)) else values(index)


@implements("diagonal")
def diagonal(a: V, offset: int = 0, axis1: int = 0, axis2: int = 1) -> V:
    a = np.moveaxis(a, (axis1, axis2), (-2, -1))
    rows, columns = sizes(a)[-2:]
    steps = np.arange(max(0, min(rows + min(offset, 0), columns - max(offset, 0))))
    return a[..., steps - min(offset, 0), steps + max(offset, 0)]


@implements("trace")
def trace(a: V, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> V:
    return np.sum(diagonal(a, offset, axis1, axis2), -1, dtype)


implements("linalg.diagonal")(lambda x, *, offset=0: diagonal(x, offset, -2, -1))
implements("linalg.trace")(lambda x, *, offset=0: trace(x, offset, -2, -1))


@implements("diag")
def diag(v: V, k: int = 0) -> V:
    if rank(v) == 2:
        return diagonal(v, k)
    if rank(v) != 1:
        raise ValueError("Input must be 1- or 2-d.")
    padded = np.pad(v, (max(-k, 0), max(k, 0)))
    return f().where(np.eye(sizes(padded)[0], k=k, dtype=bool), padded[:, None], f().zeros_like(padded))


implements("diagflat")(lambda v, k=0: diag(ravel(v), k))


def _below(m: V, k: int) -> np.ndarray:
    return np.tri(sizes(m)[-2:][0], sizes(m)[-1], k, bool)


@implements("tril")
def tril(m: V, k: int = 0) -> V:
    return f().where(_below(m, k), m, f().zeros_like(m))


@implements("triu")
def triu(m: V, k: int = 0) -> V:
    return f().where(_below(m, k - 1), f().zeros_like(m), m)


@implements("bincount")
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> V:
    counts = np.bincount(values(x), minlength=minlength)
    if weights is None:
        return counts
    return f().scatter_add(np.zeros(len(counts)), values(x), f().cast(weights, np.float64))
