"""Operators that pick or place elements by position."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...._autodiff.numpy_calls.table import along, rank, sizes, values
from ....ops import _functions as f
from ....ops._core.operands import V
from ....ops._layers.placing import ReverseSequence, scatter
from ...allowance import elements_of, reserve
from .table import axis_of, cast, choice, imports, integers, single, size_of, wait_for_a_run


@imports("Gather", scalars="indices")
def gather(data: V, indices: V, *, axis: int) -> V:
    if type(indices) is int:  # a view
        return f.getitem(data, along(axis_of(data, axis), indices))
    return f.gather(data, indices, axis)


@imports("Slice", known="starts ends axes steps")
def slice_(data: V, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> V:
    starts, ends = integers(starts), integers(ends)
    axes = normalize_axis_tuple(range(len(starts)) if axes is None else integers(axes), rank(data))
    steps = [1] * len(starts) if steps is None else integers(steps)
    if not len(starts) == len(ends) == len(axes) == len(steps) or 0 in steps:
        raise ValueError(f"cannot slice axes {list(axes)} from {starts} to {ends} in steps of {steps}")
    index = [slice(None)] * data.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 0 and start < -1:  # ONNX moves a start before the first element onto it, where Python takes nothing
            start = max(start + size_of(data, axis), 0)
        index[axis] = slice(start, end, step)
    return f.getitem(data, tuple(index))


def _element_index(data: V, indices: V, axis: int) -> tuple[Any, ...]:
    """The index that takes `indices` along `axis`, and each element's own position along the others."""
    if rank(data) != rank(indices):
        raise ValueError(f"indices of shape {indices.shape} do not have the rank of data of shape {data.shape}")
    reserve(sum(sizes(indices)))
    index: list[Any] = list(np.indices(sizes(indices), sparse=True))
    index[axis_of(data, axis)] = indices
    return tuple(index)


def _tuple_index(data: V, indices: V, batch_dims: int = 0) -> tuple[Any, ...]:
    """The index that the tuples along the last axis of `indices` stand for, after so many shared axes."""
    depth = size_of(indices, -1)
    if not 0 <= batch_dims < rank(indices) or batch_dims + depth > rank(data):
        raise ValueError(f"indices of shape {indices.shape} with {batch_dims} batch axes do not suit {data.shape}")
    batch = [size_of(indices, axis) for axis in range(batch_dims)]
    reserve(sum(batch))
    grids = np.indices(batch + [1] * (indices.ndim - 1 - batch_dims), sparse=True)[:batch_dims]
    return (*grids, *(f.getitem(indices, (..., place)) for place in range(depth)))


imports("GatherElements")(lambda data, indices, *, axis: f.getitem(data, _element_index(data, indices, axis)))
imports("GatherND")(lambda data, indices, *, batch_dims=0: f.getitem(data, _tuple_index(data, indices, batch_dims)))


def _scattered(data: V, index: tuple[Any, ...], updates: V, reduction: str) -> V:
    if choice(reduction, ("none", "add", "mul", "max", "min", "mean"), "reduction") == "mean":
        counts = f.scatter_add(f.ones_like(data), index, f.ones_like(updates))
        return (f.divide if data.dtype.kind == "f" else f.floor_divide)(f.scatter_add(data, index, updates), counts)
    if reduction not in ("none", "add"):
        wait_for_a_run()  # even with plain indices, since there may be a round of work for each update
    return scatter(data, index, updates, reduction)


@imports("ScatterElements", "Scatter")
def scatter_elements(data: V, indices: V, updates: V, *, axis: int, reduction: str = "none") -> V:
    return _scattered(data, _element_index(data, indices, axis), updates, reduction)


@imports("ScatterND")
def scatter_nd(data: V, indices: V, updates: V, *, reduction: str = "none") -> V:
    if size_of(indices, -1):
        return _scattered(data, _tuple_index(data, indices), updates, reduction)
    reserve(elements_of(sizes(indices)[:-1]))
    whole = np.zeros(sizes(indices)[:-1], np.int64)  # an empty tuple addresses all of data
    return f.squeeze(_scattered(f.expand_dims(data, 0), (whole,), updates, reduction), 0)


@imports("OneHot", known="depth", changed_in=11)
def one_hot(indices: V, depth: Any, choices: V, *, axis: int, legacy: bool) -> V:
    count, axis = int(single(depth, "depth")), normalize_axis_index(axis, rank(indices) + 1)
    if count < 1 or sizes(choices) != (2,):
        raise ValueError(f"expected a positive depth and two values, not {depth} and the shape {choices.shape}")
    reserve(count)
    classes = np.arange(count).reshape(-1, *[1] * (indices.ndim - axis))
    indices = cast(indices, np.int64)
    if not legacy:
        indices = f.where(indices < 0, indices + count, indices)
    return f.where(f.expand_dims(indices, axis) == classes, f.getitem(choices, 1), f.getitem(choices, 0))


@imports("TopK", known="k")
def top_k(x: V, k: Any, *, axis: int, largest: int = 1, sorted: int = 1) -> list[V]:
    data, count, length = values(x), single(k, "k"), size_of(x, axis)
    if not 0 <= count <= length:
        raise ValueError(f"cannot take the top {count} of {length} elements")
    # Of equal elements, the first comes first.
    if largest:
        order = length - 1 - np.flip(np.argsort(np.flip(data, axis), axis, kind="stable"), axis)
    else:
        order = np.argsort(data, axis, kind="stable")
    order = np.ascontiguousarray(order[along(axis, slice(count))])
    return [f.getitem(x, _element_index(x, order, axis)), order]


@imports("Trilu", known="k")
def trilu(x: V, k: Any = 0, *, upper: int) -> V:
    rows, columns = size_of(x, -2), size_of(x, -1)
    reserve(elements_of((rows, columns)))
    offsets = np.arange(columns) - np.arange(rows)[:, None]
    kept = offsets >= single(k, "k") if upper else offsets <= single(k, "k")
    return f.where(kept, x, np.zeros((), x.dtype))


@imports("ReverseSequence")
def reverse_sequence(x: V, lengths: V, *, batch_axis: int, time_axis: int) -> V:
    return ReverseSequence.of(x, lengths, sequence_axis=time_axis, batch_axis=batch_axis)


@imports("TensorScatter")
def write_into_cache(cache: V, update: V, starts: V = None, *, axis: int, mode: str) -> V:
    is_circular, axis = choice(mode, {"linear": False, "circular": True}, "mode"), axis_of(cache, axis)
    wait_for_a_run()
    count, room, length = cache.shape[0], cache.shape[axis], size_of(update, axis)
    if not axis or length > room or update.shape != (*cache.shape[:axis], length, *cache.shape[axis + 1 :]):
        raise ValueError(f"cannot write the shape {update.shape} into the shape {cache.shape} along axis {axis}")
    first = np.zeros(count, np.int64) if starts is None else values(starts)
    if first.shape != (count,) or (first < 0).any() or not (is_circular or (first <= room - length).all()):
        raise ValueError(f"cannot write {length} of {room} places from {first} in a batch of {count}")
    index = np.arange(count)[:, None], (first[:, None] + np.arange(length)) % max(room, 1)
    return f.moveaxis(f.setitem(f.moveaxis(cache, axis, 1), index, f.moveaxis(update, axis, 1)), 1, axis)
