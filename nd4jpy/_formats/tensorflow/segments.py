"""TensorFlow's ops that place slices by arrays of indices: segment reductions, scatters, partitions and counts."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ..._autodiff.numpy_calls.table import rank, sizes, values
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, shapes_agree
from ...ops._layers.placing import DynamicPartition, DynamicStitch, scatter
from .converters import (
    ANY,
    FLOAT,
    INT32,
    NUMBER,
    REAL,
    cast,
    converts,
    counted,
    filled,
    if_known,
    limits_of,
    require_rank,
    same_shape,
    size_along,
    widened,
)
from .elementwise import divide
from .selections import NonNegative
from .shapes import as_sizes, listed_rank

_REDUCTIONS = {"Sum": "add", "Mean": "add", "SqrtN": "add", "Prod": "mul", "Max": "max", "Min": "min"}


def _reduced(kind: str, data: V, ids: np.ndarray, count: int, empty: Any = None) -> V:
    """The slices of `data` combined by their ids. A negative id drops its slice. `empty` is for a segment of none."""
    if data.shape[: ids.ndim] != ids.shape:
        raise ValueError(f"data of shape {data.shape} does not start with the shape {ids.shape} of its segment ids")
    if ids.size and ids.max() >= count:
        raise IndexError(f"the segment id {ids.max()} is out of bounds for {count} segments")
    rest = data.shape[ids.ndim :]
    rows, ids = f.reshape(widened(data), (ids.size, *rest)), ids.ravel().astype(np.int64)
    if not (kept := ids >= 0).all():
        rows, ids = f.gather(rows, np.flatnonzero(kept)), ids[kept]
    neutral = limits_of(data.dtype)[kind == "Min"] if kind in ("Max", "Min") else int(kind == "Prod")
    if empty is not None and data.dtype.kind == "f":
        neutral = math.copysign(math.inf, neutral)
    totals = scatter(filled(rows, (count, *rest), neutral), [ids], rows, _REDUCTIONS[kind])
    members = np.bincount(ids, minlength=count).reshape(-1, *[1] * len(rest))
    if kind in ("Mean", "SqrtN"):
        return divide(totals, (np.maximum(members, 1) ** (1 if kind == "Mean" else 0.5)).astype(totals.dtype))
    return totals if empty is None else f.where(members > 0, totals, empty)


def _in_order(ids: V) -> np.ndarray:
    require_rank(ids, "the segment ids", 1, 1)
    numbers = values(ids)
    if numbers.size and (numbers[0] < 0 or (numbers[1:] < numbers[:-1]).any()):
        raise ValueError("the segment ids must be sorted, and not negative")
    return numbers


def _sorted_segments(kind: str, data: V, ids: V, count: np.ndarray | None = None) -> V:
    """Without a count, as in the ops' first version, the extremes of an empty segment are 0."""
    numbers = _in_order(ids)
    if count is not None:
        return _reduced(kind, data, numbers, counted(count, "the number of segments"))
    return _reduced(
        kind, data, numbers, int(numbers[-1]) + 1 if numbers.size else 0, 0 if kind in ("Max", "Min") else None
    )


def _unsorted_segments(kind: str, data: V, ids: V, count: np.ndarray) -> V:
    return _reduced(kind, data, values(ids), counted(count, "the number of segments"))


def _sparse_segments(kind: str, data: V, indices: V, ids: V, count: np.ndarray | None = None) -> V:
    _in_order(ids)
    return _sorted_segments(kind, f.gather(data, NonNegative.of(indices)), ids, count)


def _segments_shape(data: V, ids: V, count: V = None) -> Shape:
    return None if None in (data.ndim, ids.ndim) else (if_known(count), *data.shape[ids.ndim :])


def _sparse_shape(data: V, indices: V, ids: V, count: V = None) -> Shape:
    return _segments_shape(data, ids, count)


for _kind, _kinds in {"Sum": NUMBER, "Prod": NUMBER, "Max": REAL, "Min": REAL, "Mean": NUMBER}.items():
    converts(f"Segment{_kind}", "Ti", _kinds, shape=_segments_shape)(functools.partial(_sorted_segments, _kind))
    if _kind != "Mean":
        for _op_type, _function in (
            (f"Segment{_kind}V2", _sorted_segments),
            (f"UnsortedSegment{_kind}", _unsorted_segments),
        ):
            converts(_op_type, "Tis", _kinds, shape=_segments_shape)(functools.partial(_function, _kind))
for _kind, _kinds in {"Sum": REAL, "Mean": FLOAT, "SqrtN": FLOAT}.items():
    for _op_type, _signature in ((f"SparseSegment{_kind}", "Tii"), (f"SparseSegment{_kind}WithNumSegments", "Tiis")):
        converts(_op_type, _signature, _kinds, shape=_sparse_shape)(functools.partial(_sparse_segments, _kind))


def _scatter_into(reduction: str, x: V, indices: V, updates: V, *, bad_indices_policy: str = "") -> V:
    """The last axis of the indices runs over the first axes of x. A vector lists places along the first."""
    require_rank(indices, "the indices", 1)
    if rank(indices) == 1:
        indices = f.expand_dims(indices, -1)
    depth = size_along(indices, -1)
    if depth > rank(x) or not shapes_agree(updates.shape, indices.shape[:-1] + x.shape[depth:]):
        raise ValueError(f"indices {indices.shape} and updates {updates.shape} do not suit the shape {x.shape}")
    if bad_indices_policy == "IGNORE":
        inside = ((values(indices) >= 0) & (values(indices) < sizes(x)[:depth])).all(-1)
        indices, updates = f.getitem(indices, inside), f.getitem(updates, inside)
    if not depth:  # each empty tuple addresses all of x
        return f.squeeze(scatter(f.expand_dims(x, 0), [f.sum(indices, -1)], updates, reduction), 0)
    return scatter(x, f.unstack(NonNegative.of(indices), -1, depth), updates, reduction)


for _kind, _kinds in {"Update": ANY, "Add": ANY, "Sub": NUMBER, "Max": REAL, "Min": REAL}.items():
    _reduction = "none" if _kind == "Update" else _kind.lower()
    converts(f"TensorScatter{_kind}", "TiT", _kinds, shape=same_shape)(functools.partial(_scatter_into, _reduction))


@converts("ScatterNd", "iTs", shape=lambda indices, updates, shape, **policy: listed_rank(shape))
def scatter_anew(indices: V, updates: V, shape: np.ndarray, *, bad_indices_policy: str = "") -> V:
    zeros = filled(updates, as_sizes(shape))
    return _scatter_into("add", zeros, indices, updates, bad_indices_policy=bad_indices_policy)


@converts("DynamicPartition", "Ti", outputs="num_partitions")
def partition(data: V, partitions: V, *, num_partitions: int) -> list[V]:
    return DynamicPartition._call(data, partitions, count=num_partitions)


@converts("DynamicStitch ParallelDynamicStitch", "??*", result=-1)
def stitch(*inputs: V) -> V:
    indices, data = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    if any(x.dtype != INT32 for x in indices) or any(x.dtype != data[0].dtype for x in data):
        raise TypeError(f"it takes int32 indices and data of one dtype, not {[str(x.dtype) for x in inputs]}")
    return DynamicStitch.of(*inputs)


def _counts(rows: np.ndarray, size: np.ndarray, weights: V) -> V:
    """For each row, the weights of each number below `size`. Without weights, each counts 1."""
    count = counted(size, "the size")
    if rows.min(initial=0) < 0:
        raise ValueError(f"only numbers from 0 can be counted, not {rows.min()}")
    if weights.size not in (0, rows.size):
        raise ValueError(f"{rows.size} numbers cannot have weights of shape {weights.shape}")
    ids = np.where(rows < count, rows + count * np.arange(len(rows))[:, None], -1)
    weights = f.reshape(weights, rows.shape) if weights.size else filled(weights, rows.shape, 1)
    return f.reshape(_reduced("Sum", weights, ids, len(rows) * count), (len(rows), count))


@converts("Bincount", "isT", REAL, shape=lambda numbers, size, weights: (if_known(size),))
def bincount(numbers: V, size: np.ndarray, weights: V) -> V:
    return f.squeeze(_counts(values(numbers).reshape(1, -1), size, weights), 0)


def _dense_shape(numbers: V, size: V, weights: V, *, binary_output: bool) -> Shape:
    return None if numbers.shape is None else (*numbers.shape[:-1], if_known(size))


@converts("DenseBincount", "isT", REAL, shape=_dense_shape)
def dense_bincount(numbers: V, size: np.ndarray, weights: V, *, binary_output: bool = False) -> V:
    require_rank(numbers, "the numbers", 0, 2)
    counts = _counts(np.atleast_2d(values(numbers)), size, filled(weights, (0,)) if binary_output else weights)
    counts = counts if numbers.ndim == 2 else f.squeeze(counts, 0)
    return counts > 0 if binary_output else counts


@converts("HistogramFixedWidth", "TTs", REAL, result="dtype", shape=lambda x, limits, bins, dtype: (if_known(bins),))
def histogram(x: V, limits: V, bins: np.ndarray, *, dtype: np.dtype = INT32) -> V:
    """Outliers count in the end bins. TensorFlow's own roundings decide for a number on an edge."""
    count, ends, numbers = counted(bins, "the number of bins"), values(limits), values(x).ravel()
    if not count or ends.shape != (2,) or not ends[0] < ends[1] or np.isnan(numbers).any():
        raise ValueError(f"it needs numbers, a rising range of two and some bins, not {ends} and {count}")
    offsets = np.maximum(numbers, ends[0]).astype(np.float64) - float(ends[0])
    step = float(ends[1]) / count - float(ends[0]) / count
    return cast(np.bincount(np.minimum(offsets / step, count - 1).astype(np.intp), minlength=count), dtype)
