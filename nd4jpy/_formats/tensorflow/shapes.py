"""TensorFlow's ops that measure, make, rearrange, join and pad arrays."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._autodiff.numpy_calls.table import rank, sizes
from ..._samediff.archive import MAX_RANK
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, broadcast_shapes, is_known
from ...ops._custom.joining import Split
from ...ops._layers.classes import InvertPermutation
from ...ops._layers.placing import ReverseSequence
from ..allowance import reserve
from .converters import (
    FLOAT,
    INT32,
    INTEGER,
    REAL,
    converts,
    counted,
    declared,
    if_known,
    require_rank,
    same_rank,
    same_shape,
    scalar,
    size_along,
    vector,
)


def _exactly(numbers: Any, dtype: np.dtype) -> np.ndarray:
    try:
        return np.array(numbers, dtype)
    except OverflowError:
        raise ValueError(f"{dtype} cannot hold the size {numbers}") from None


@converts("Shape", "T", result="out_type")
def shape_of(x: V, *, out_type: np.dtype = INT32) -> V:
    """A known shape becomes a constant, so that the nodes which it feeds know their shapes too."""
    return _exactly(x.shape, out_type) if is_known(x.shape) else f.shape_of(x)


@converts("ShapeN", "T*", result="out_type", outputs="inputs")
def shapes_of(*inputs: V, out_type: np.dtype = INT32) -> list[V]:
    return [shape_of(x, out_type=out_type) for x in inputs]


@converts("Size", "T", result="out_type")
def size_of(x: V, *, out_type: np.dtype = INT32) -> V:
    return f.element_count(x, None, out_type) if x.size is None else _exactly(x.size, out_type)


@converts("Rank", "T", result=INT32, shape=lambda x: ())
def rank_of(x: V) -> V:
    return np.array(rank(x))


def as_sizes(listed: np.ndarray, least: int = 0) -> list[int]:
    found = vector(listed, "a shape")
    if len(found) > MAX_RANK or min(found, default=0) < least:
        raise ValueError(f"{found[: MAX_RANK + 1]} is not a shape of rank {MAX_RANK} or less")
    return found


def listed_rank(listed: V) -> Shape:
    return None if listed.size is None or listed.size > MAX_RANK else (None,) * listed.size


@converts("Fill", "sT", shape=lambda shape, value: listed_rank(shape))
def fill(shape: np.ndarray, value: V) -> V:
    return f.broadcast_to(f.reshape(value, ()), as_sizes(shape))


@converts("BroadcastTo", "Ts", shape=lambda x, shape: listed_rank(shape))
def broadcast_to(x: V, shape: np.ndarray) -> V:
    return declared("BroadcastTo", x, as_sizes(shape))


def _broadcast_rank(one: V, other: V) -> Shape:
    return (None if None in (one.size, other.size) else max(one.size, other.size),)


@converts("BroadcastArgs", "SS", INTEGER, shape=_broadcast_rank)
def broadcast_sizes(one: np.ndarray, other: np.ndarray) -> V:
    return np.array(broadcast_shapes(tuple(as_sizes(one)), tuple(as_sizes(other))), one.dtype)


@converts("LinSpace", "TTs", FLOAT, shape=lambda start, stop, num: (if_known(num),))
def evenly_spaced(start: V, stop: V, num: np.ndarray) -> V:
    if not (count := counted(num, "the number of values")):
        raise ValueError("it must make at least one value")
    reserve(count)
    start, stop, steps = f.reshape(start, ()), f.reshape(stop, ()), np.arange(count)
    spaced = start + (stop - start) / max(count - 1, 1) * steps.astype(start.dtype)
    return f.where(steps < max(count - 1, 1), spaced, stop)


def _range_shape(*bounds: V) -> Any:
    if not all(isinstance(bound, np.ndarray) for bound in bounds):
        return (None,)
    start, limit, delta = (scalar(bound, "a range's start, limit and delta each") for bound in bounds)
    if not all(map(math.isfinite, (start, limit, delta))) or not delta or (limit - start) * delta < 0:
        raise ValueError(f"steps of {delta} do not lead from {start} to {limit}")
    if isinstance(delta, int):
        return (len(range(start, limit, delta)),)
    own_precision = bounds[0].dtype.type  # it decides whether a last step that lands near the limit is taken
    with np.errstate(over="ignore"):
        return (math.ceil((own_precision(limit) - own_precision(start)) / own_precision(delta)),)


@converts("Range", "SSS", REAL, shape=_range_shape, always_deferred=True)
def number_range(start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> V:
    """Deferred, so that importing never allocates what the file merely describes."""
    (count,) = _range_shape(start, limit, delta)
    return start.reshape(()) + np.arange(count).astype(start.dtype) * delta.reshape(())


@converts("Reshape", "Ts", shape=lambda x, shape: listed_rank(shape))
def reshape(x: V, shape: np.ndarray) -> V:
    target = as_sizes(shape, least=-1)
    if 0 in target and target.count(-1) == 1:
        # NumPy finds this ambiguous. TensorFlow leaves the empty axes out of the count, so an empty batch flattens.
        target[target.index(-1)] = math.prod(filter(None, sizes(x))) // -math.prod(filter(None, target))
    return f.reshape(x, target)


@converts("Transpose", "Ts", shape=same_rank)
def transpose(x: V, order: np.ndarray) -> V:
    return declared("Transpose", x, vector(order, "the permutation", x.ndim))


@converts("ExpandDims", "Ts", shape=lambda x, axis: None if x.ndim is None else (None,) * (x.ndim + 1))
def expand_dims(x: V, axis: np.ndarray) -> V:
    return f.expand_dims(x, scalar(axis, "the axis"))


@converts("Squeeze", "T")
def squeeze(x: V, *, squeeze_dims: Sequence[int] = ()) -> V:
    if len(squeeze_dims) > 1:  # an axis may be named twice
        squeeze_dims = sorted({axis + rank(x) * (axis < 0 <= axis + rank(x)) for axis in squeeze_dims})
    return f.squeeze(x, tuple(squeeze_dims) or None)


@converts("ReverseV2", "Ts", shape=same_shape)
def reverse(x: V, axes: np.ndarray) -> V:
    return f.flip(x, tuple(vector(axes, "the axes")))


@converts("Roll", "Tss", shape=same_shape)
def roll(x: V, shifts: np.ndarray, axes: np.ndarray) -> V:
    totals: Counter[int] = Counter()
    for shift, axis in zip(vector(shifts, "the shifts"), vector(axes, "the axes", shifts.size), strict=True):
        totals[normalize_axis_index(axis, rank(x))] += shift
    return f.roll(x, list(totals.values()), list(totals)) if totals else x


@converts("ReverseSequence", "Ti")
def reverse_sequences(x: V, lengths: V, *, seq_dim: int, batch_dim: int = 0) -> V:
    return ReverseSequence.of(x, lengths, sequence_axis=seq_dim, batch_axis=batch_dim)


converts("InvertPermutation", "T", INTEGER)(lambda x: InvertPermutation.of(x))


@converts("Tile", "Ts", shape=same_rank)
def tile(x: V, multiples: np.ndarray) -> V:
    return declared("Tile", x, vector(multiples, "the multiples", x.ndim))


@converts("ConcatV2", "TT*s", shape=same_rank)
def concat(*inputs: V) -> V:
    return f.concat(inputs[:-1], scalar(inputs[-1], "the axis"))


converts("Concat", "sTT*", shape=lambda axis, x, *others: same_rank(x))(lambda axis, *inputs: concat(*inputs, axis))
converts("ParallelConcat", "T*")(lambda *inputs: f.concat(inputs))


@converts("Pack", "T*")
def pack(*inputs: V, axis: int = 0) -> V:
    return declared("Pack", *inputs, axis=axis)


@converts("Unpack", "T", outputs="num")
def unpack(x: V, *, num: int, axis: int = 0) -> V:
    if not num and not size_along(x, axis):
        return []
    return declared("Unpack", x, num=num, axis=axis)


@converts("Split", "sT", outputs="num_split", shape=lambda axis, x, num_split: same_rank(x))
def split(axis: np.ndarray, x: V, *, num_split: int) -> list[V]:
    return f.split(x, num_split, scalar(axis, "the axis"))


@converts("SplitV", "Tss", outputs="num_split", shape=same_rank)
def split_by_sizes(x: V, lengths: np.ndarray, axis: np.ndarray, *, num_split: int) -> list[V]:
    return Split._call(x, num=num_split, axis=scalar(axis, "the axis"), sizes=vector(lengths, "the sizes", num_split))


def _widths(x: V, paddings: np.ndarray) -> list[list[int]]:
    if paddings.shape != (rank(x), 2):
        raise ValueError(f"an input of rank {x.ndim} needs paddings of shape ({x.ndim}, 2), not {paddings.shape}")
    return paddings.tolist()


@converts("Pad", "Ts", shape=same_rank)
def pad(x: V, paddings: np.ndarray) -> V:
    widths = _widths(x, paddings)
    return f.pad(x, widths) if paddings.any() else x


@converts("PadV2", "TsT", shape=same_rank)
def pad_with_value(x: V, paddings: np.ndarray, value: V) -> V:
    """The value stays an operand, so that it can be fed and has a gradient."""
    require_rank(value, "the value to pad with", 0, 0)
    return f.where(pad(f.cast(f.ones_like(x), bool), paddings), pad(x, paddings), value)


@converts("MirrorPad", "Ts", shape=same_rank)
def mirror_pad(x: V, paddings: np.ndarray, *, mode: str) -> V:
    if mode not in ("REFLECT", "SYMMETRIC"):
        raise ValueError(f"the mode must be REFLECT or SYMMETRIC, not {mode!r}")
    widths = _widths(x, paddings)
    for size, pair in zip(x.shape, widths, strict=True):
        if size is not None and max(pair) > max(size - (mode == "REFLECT"), 0):
            raise ValueError(f"an axis of size {size} is too short to be padded by {pair} in mode {mode}")
    return f.pad(x, widths, mode.lower()) if paddings.any() else x
