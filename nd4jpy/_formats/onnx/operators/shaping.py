"""Operators that make tensors, change their shapes, and join or cut them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...._autodiff.numpy_calls.table import NotKnownYet, rank, sizes
from ....ops import _functions as f
from ....ops._core.operands import V, is_known, is_literal
from ....ops._custom import Split
from ....ops._layers.blocks import DepthToSpace, SpaceToDepth
from ....ops._layers.formula import FormulaOp
from ...allowance import reserve
from ..dtypes import dtype_numbered
from .table import choice, imports, integers, single, size_of

_CONSTANT_DTYPES = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}

imports("Concat")(lambda *inputs, axis: f.concat(inputs, axis))
imports("Unsqueeze", known="axes")(lambda data, axes: f.expand_dims(data, integers(axes)))
imports("Squeeze", known="axes")(
    lambda data, axes=None: f.squeeze(data, None if axes in (None, []) else integers(axes))
)


@imports("Constant")
def constant(**attributes: Any) -> V:
    if len(attributes) != 1:
        raise ValueError(f"a constant has one value, not {len(attributes)}")
    ((name, value),) = attributes.items()
    return np.asarray(value, _CONSTANT_DTYPES.get(name))


@imports("ConstantOfShape", known="shape")
def constant_of_shape(shape: Any, *, value: Any = None) -> V:
    return f.broadcast_to(np.zeros((), np.float32) if value is None else value.reshape(()), integers(shape))


@imports("Range", known="start limit delta")
def range_(start: Any, limit: Any, delta: Any, *, stash_type: int = 1) -> V:
    start, limit, delta = single(start, "start"), single(limit, "limit"), single(delta, "delta")
    if not delta:
        raise ValueError("the delta of a range cannot be 0")
    count = -((start - limit) // delta) if isinstance(delta, int) else math.ceil((limit - start) / delta)
    reserve(count)
    return start + np.arange(max(count, 0)) * delta


@imports("EyeLike")
def eye_like(x: V, *, k: int, dtype: int | None = None) -> V:
    rows, columns = sizes(x)
    reserve(rows * columns)
    return np.eye(rows, columns, k, x.dtype if dtype is None else dtype_numbered(dtype))


@imports("Shape")
def shape_of(data: V, *, start: int = 0, end: int | None = None) -> V:
    if data.shape is not None and is_known(part := data.shape[start:end]):
        return np.array(part, np.int64)
    return f.shape_of(data) if (start, end) == (0, None) else f.shape_of(data)[start:end]


@imports("Size")
def size(data: V) -> V:
    return f.prod(f.shape_of(data)) if data.size is None else np.array(data.size, np.int64)


def _reshaped(data: V, target: list[Any]) -> V:
    """`data` in a shape that may hold sizes which are not known yet. One of them can be left to the reshape."""
    if None in target and (target.count(None) > 1 or -1 in target or 0 in target):
        raise NotKnownYet
    return f.reshape(data, [-1 if size is None else size for size in target])


@imports("Reshape", known="shape")
def reshape(data: V, shape: Any, *, allowzero: int = 0) -> V:
    target = integers(shape)
    if min(target, default=0) < -1:
        raise ValueError(f"the shape {target} has a size below -1")
    if 0 in target and not allowzero:
        if 0 in target[rank(data) :]:
            raise ValueError(f"the shape {target} copies a size that the shape {data.shape} does not have")
        target = [size or data.shape[axis] for axis, size in enumerate(target)]
    return _reshaped(data, target)


@imports("Flatten")
def flatten(data: V, *, axis: int) -> V:
    if not -rank(data) <= axis <= rank(data):
        raise ValueError(f"axis {axis} is out of range for the shape {data.shape}")
    halves = data.shape[:axis], data.shape[axis:]
    return _reshaped(data, [math.prod(half) if is_known(half) else None for half in halves])


@imports("Expand", known="shape")
def expand(data: V, shape: Any) -> V:
    return f.broadcast_to(data, np.broadcast_shapes(sizes(data), tuple(integers(shape))))


@imports("Tile", known="repeats")
def tile(data: V, repeats: Any) -> V:
    if len(integers(repeats)) != rank(data):
        raise ValueError(f"the repeats {repeats} do not match the shape {data.shape}")
    return f.tile(data, integers(repeats))


@imports("Split", known="split")
def split(data: V, split: Any = None, *, axis: int, output_count: int, num_outputs: int | None = None) -> list[V]:
    if num_outputs not in (None, output_count):
        raise ValueError(f"num_outputs is {num_outputs}, but the node has {output_count} outputs")
    if split in (None, []) and num_outputs:  # the last parts may be shorter
        length = size_of(data, axis)
        step = -(-length // num_outputs)
        split = [max(min(step, length - part * step), 0) for part in range(num_outputs)]
    parts = [] if split is None else integers(split)
    if min(parts, default=0) < 0:
        raise ValueError(f"the sizes {parts} cannot be negative")
    return Split._call(data, num=output_count, axis=axis, sizes=parts)


@imports("Pad", known="pads axes", scalars="value")
def pad(data: V, pads: Any, value: V = 0, axes: Any = None, *, mode: str) -> V:
    choice(mode, ("constant", "reflect", "edge", "wrap"), "mode")
    amounts = integers(pads)
    chosen = range(rank(data)) if axes is None else normalize_axis_tuple(integers(axes), rank(data))
    if len(amounts) != 2 * len(chosen):
        raise ValueError(f"pads needs two numbers for each of {len(chosen)} axes, not {amounts}")
    pairs = dict(zip(chosen, zip(amounts, amounts[len(chosen) :], strict=False), strict=True))
    widths = [pairs.get(axis, (0, 0)) for axis in range(data.ndim)]
    crop = tuple(slice(max(-before, 0), after if after < 0 else None) for before, after in widths)
    border = [(max(before, 0), max(after, 0)) for before, after in widths]
    cropped = min(amounts, default=0) < 0
    if mode != "constant":
        return f.pad(data[crop] if cropped else data, border, mode)
    if is_literal(value) or value.size == 0:
        result = f.pad(data, border, constant_values=value + 0 if is_literal(value) else 0)
    else:
        inside = f.pad(f.ones_like(data), border) != 0
        result = f.where(inside, f.pad(data, border), f.reshape(value, ()))
    return result[crop] if cropped else result


def _block_move(op: type[FormulaOp]) -> Callable[..., V]:
    def rule(x: V, *, blocksize: int, mode: str = "DCR") -> V:
        sizes(x)  # a deferred node can be exported where sizes are unknown
        return op.of(x, block_size=blocksize, depth_first=choice(mode, {"DCR": 0, "CRD": 1}, "mode"))

    return rule


imports("DepthToSpace")(_block_move(DepthToSpace))
imports("SpaceToDepth")(_block_move(SpaceToDepth))
