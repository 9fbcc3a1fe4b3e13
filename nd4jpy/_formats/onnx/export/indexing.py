"""NumPy's index expressions as Slice, Gather and their kin."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....ops._custom import keys
from .builder import INT64, Builder, NoCounterpart, Value, widened

_FIRST, _LAST = -(2**63), 2**63 - 1


def _spelled_out(index: tuple[Any, ...], rank: int | None) -> list[Any]:
    """The index with a slice for every axis that it leaves out. The ellipsis stays, as it may part two arrays."""
    index = keys.as_view_index(index)
    if rank is None or any(keys.is_array(item) and item.shape is None for item in index):
        raise NoCounterpart("on a value of unknown rank")
    used = sum(item.ndim if _is_mask(item) else item is not None and item is not Ellipsis for item in index)
    return [each for item in index for each in ([slice(None)] * (rank - used) + [...] if item is Ellipsis else [item])]


def _is_mask(item: Any) -> bool:
    return keys.is_array(item) and item.dtype.kind == "b"


def _backward_stop(b: Builder, x: Value, axis: int, size: int | None, start: Any, stop: Any) -> Any:
    """Going backwards from before the first element, Python takes nothing where ONNX would take that element."""
    if not isinstance(start, Value) and (size is not None or start >= -1):
        return 0 if size is not None and start < -size else stop
    is_before = b.node("Less", b.vector(start), b.node("Neg", b.size(x, axis)), dtype=bool)
    return b.node("Where", is_before, [0], b.vector(stop), dtype=INT64)


def _sliced(b: Builder, x: Value, parts: dict[int, slice], sizes: dict[int, Any], values: dict[int, Value]) -> Value:
    bounds = []
    for axis, part in parts.items():
        if keys.is_array(part.step):
            raise NoCounterpart("with a computed step")
        first, last = (0, _LAST) if (part.step or 1) > 0 else (-1, _FIRST)
        ends = first if part.start is None else part.start, last if part.stop is None else part.stop
        start, stop = (values[id(end)] if keys.is_array(end) else max(min(end, _LAST), _FIRST) for end in ends)
        bounds.append((start, stop if first == 0 else _backward_stop(b, x, axis, sizes[axis], start, stop)))
    starts, stops = (
        b.node("Concat", *map(b.vector, column), axis=0) if any(isinstance(end, Value) for end in column) else column
        for column in zip(*bounds, strict=True)
    )
    return b.node("Slice", x, starts, stops, list(parts), [part.step or 1 for part in parts.values()])


def selected(b: Builder, x: Value, shape: Any, index: tuple[Any, ...], values: dict[int, Value]) -> Value:
    """``x[index]``. `values` holds the tensor of each graph variable in the index, by its id."""
    slices: dict[int, slice] = {}
    sizes: dict[int, int | None] = {}
    picks: dict[int, tuple[Any, int]] = {}  # for each axis, the integers and their rank
    new_axes, places, axis = [], [], 0
    for place, item in enumerate(_spelled_out(index, None if shape is None else len(shape))):
        if item is Ellipsis:
            continue
        if item is None:
            new_axes.append(axis)
        elif isinstance(item, slice):
            if any(bound is not None for bound in (item.start, item.stop)) or item.step not in (None, 1):
                slices[axis], sizes[axis] = item, shape[axis - len(new_axes)]
        else:
            places.append(place)
            if _is_mask(item):
                if not item.ndim:
                    raise NoCounterpart("with a single boolean as index")
                found = b.node("NonZero", values[id(item)], dtype=INT64)
                picks |= {axis + row: (b.node("Gather", found, row), 1) for row in range(item.ndim)}
                axis += item.ndim - 1
            else:
                picks[axis] = (b.cast(values[id(item)], INT64), item.ndim) if keys.is_array(item) else (item, 0)
        axis += 1
    x = b.node("Unsqueeze", x, new_axes) if new_axes else x
    x = _sliced(b, x, slices, sizes, values) if slices else x
    if not picks:
        return x
    together = places[-1] - places[0] < len(places)
    return _picked(b, x, axis, picks, min(picks) if together else 0)


def _picked(b: Builder, x: Value, rank: int, picks: dict[int, tuple[Any, int]], first: int) -> Value:
    """Index arrays that broadcast together, their axes going to position `first` of the result."""
    arrays = [axis for axis, (_, ndim) in picks.items() if ndim]
    picked_rank, kept = max(ndim for _, ndim in picks.values()), rank - len(picks)
    if len(arrays) <= 1:
        for axis in sorted(picks, reverse=True):
            x = b.node("Gather", x, picks[axis][0], axis=axis)
        now = sum(axis not in picks for axis in range(arrays[0])) if arrays else 0
    else:
        columns = [b.cast(integers, INT64) for integers, _ in picks.values()]
        common = b.shape(b.node("Max", *columns))
        tuples = [b.node("Unsqueeze", b.node("Expand", column, common), [-1]) for column in columns]
        x = b.transpose(x, [*picks, *(axis for axis in range(rank) if axis not in picks)])
        x, now = b.node("GatherND", x, b.node("Concat", *tuples, axis=-1)), 0
    block = range(now, now + picked_rank)
    others = [axis for axis in range(kept + picked_rank) if axis not in block]
    return b.transpose(x, [*others[:first], *block, *others[first:]])


def _index_of(op: Any, inputs: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[int, Value]]:
    operands = op.args[len(op.args) - len(inputs) :]
    return keys.decode(op.key, operands), dict(zip(map(id, operands), inputs, strict=True))


def get_item(b: Builder, op: Any, x: Value, *inputs: Any) -> Value:
    """The nodes of `GetItem`."""
    return selected(b, x, op.x.shape, *_index_of(op, inputs))


def update(b: Builder, op: Any, x: Any, new: Any, *inputs: Any, reduction: str) -> Value:
    """The nodes of `SetItem` and `ScatterAdd`: the index selects positions, and the values are scattered to them."""
    dtype = widened(op.z.dtype) if op.z.dtype != np.float16 else np.dtype(np.float32)
    x = b.cast(b.cast(x, op.z.dtype), dtype)
    positions = selected(b, b.positions(x), op.x.shape, *_index_of(op, inputs))
    new = b.node("Expand", b.cast(b.cast(new, op.z.dtype), dtype), b.shape(positions))
    flat = b.node("ScatterElements", *(b.reshape(each, [-1]) for each in (x, positions, new)), reduction=reduction)
    return b.reshape(flat, b.shape(x))
