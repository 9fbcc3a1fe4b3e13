"""TensorFlow's ops that order elements or look for them. The places come from NumPy, and the values are gathered."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._autodiff.numpy_calls.selecting import take_along_axis
from ..._autodiff.numpy_calls.table import values
from ...ops import _functions as f
from ...ops._core.operands import Shape, V
from .converters import FLOAT, INT32, INT64, REAL, converts, counted, if_known, require_rank, scalar, vector

_TOP = ("values", "indices")


def _top(x: V, count: int) -> list[V]:
    """Of equal elements the first comes first."""
    require_rank(x, "the input", 1)
    numbers = values(x)
    if not 0 <= count <= (length := numbers.shape[-1]):
        raise ValueError(f"an axis of size {length} does not have {count} largest elements")
    places = length - 1 - np.argsort(numbers[..., ::-1], stable=True)[..., ::-1][..., :count]
    return [take_along_axis(x, places), places]


def _last_resized(x: V, count: int | None) -> Shape:
    return x.shape and (*x.shape[:-1], count)


@converts("TopK", "T", REAL, result=["T", INT32], outputs=_TOP, shape=lambda x, k: _last_resized(x, max(k, 0)))
def top_by_attribute(x: V, *, k: int) -> list[V]:
    return _top(x, k)


@converts(
    "TopKV2", "Ts", REAL, result=["T", "index_type"], outputs=_TOP,
    shape=lambda x, k, index_type: _last_resized(x, if_known(k)),
)  # fmt: skip
def top(x: V, k: np.ndarray, *, index_type: np.dtype = INT32) -> list[V]:
    return _top(x, scalar(k, "k"))


@converts("NthElement", "Ts", REAL, shape=lambda x, n, reverse: x.shape and x.shape[:-1])
def nth_element(x: V, n: np.ndarray, *, reverse: bool = False) -> V:
    require_rank(x, "the input", 1)
    numbers, place = values(x), counted(n, "n")
    if place >= numbers.shape[-1]:
        raise ValueError(f"an axis of size {numbers.shape[-1]} has no element number {place}")
    place = -1 - place if reverse else place
    return f.squeeze(take_along_axis(x, np.argpartition(numbers, place)[..., [place]]), -1)


@converts("InTopK", "fi", result=bool, shape=lambda predictions, targets, k: targets.shape)
def in_top(predictions: V, targets: V, *, k: int) -> V:
    """Ties count for the target. A row that is not finite, or a target that it lacks, is a miss."""
    scores, classes = values(predictions), values(targets)
    if scores.ndim != 2 or classes.shape != scores.shape[:1]:
        raise ValueError(f"predictions of shape {scores.shape} do not suit targets of shape {classes.shape}")
    is_target = np.arange(scores.shape[1]) == classes[:, None]
    own = scores.max(1, keepdims=True, where=is_target, initial=-np.inf)
    return ((scores > own).sum(1) < k) & is_target.any(1) & np.isfinite(scores).all(1)


@converts("InTopKV2", "fis", FLOAT, result=bool, shape=lambda predictions, targets, k: targets.shape)
def in_top_by_input(predictions: V, targets: V, k: np.ndarray) -> V:
    return in_top(predictions, targets, k=scalar(k, "k"))


@converts("Where", "T", result=INT64, shape=lambda x: (None, x.ndim))
def coordinates(x: V) -> V:
    return np.argwhere(values(x))


def _unique(count: int, x: V, axes: np.ndarray | None = None, *, out_idx: np.dtype = INT32) -> list[V]:
    """The distinct slices in the order in which they first occur, which of them each slice is, and their counts."""
    numbers, axis = values(x), None
    if axes is not None and axes.size:
        axis = normalize_axis_index(vector(axes, "the axis", 1)[0], numbers.ndim)
    else:
        require_rank(x, "the input", 1, 1)
    _, firsts, which, counts = np.unique(numbers, True, True, True, axis if numbers.ndim > 1 else None, equal_nan=False)
    order = np.argsort(firsts)
    return [f.gather(x, firsts[order], axis or 0), np.argsort(order)[which.ravel()], counts[order]][:count]


def _unique_shapes(count: int, x: V, *axes: V, out_idx: np.dtype) -> list[Shape]:
    return [x.shape and (None,) * x.ndim, x.shape if x.ndim == 1 else (None,), (None,)][:count]


for _op_type, _count in (("Unique", 2), ("UniqueWithCounts", 3)):
    _options: dict[str, Any] = {
        "result": ["T", "out_idx", "out_idx"][:_count],
        "outputs": ("y", "idx", "count")[:_count],
        "shape": functools.partial(_unique_shapes, _count),
    }
    converts(_op_type, "T", **_options)(functools.partial(_unique, _count))
    converts(f"{_op_type}V2", "Ts", **_options)(functools.partial(_unique, _count))


@converts("ListDiff", "TT", result=["T", "out_idx"], outputs=("out", "idx"), shape=lambda x, y, out_idx: (None,))
def difference(x: V, y: V, *, out_idx: np.dtype = INT32) -> list[V]:
    for each in (x, y):
        require_rank(each, "each input", 1, 1)
    places = np.flatnonzero(~np.isin(values(x), values(y)))
    return [f.gather(x, places), places]


def _bound(side: Any, rows: V, wanted: V, *, out_type: np.dtype = INT32) -> V:
    for each in (rows, wanted):
        require_rank(each, "each input", 2, 2)
    found = [np.searchsorted(*pair, side) for pair in zip(values(rows), values(wanted), strict=True)]
    return np.array(found, out_type).reshape(wanted.shape)


for _op_type, _side in (("LowerBound", "left"), ("UpperBound", "right")):
    converts(_op_type, "TT", REAL, result="out_type", shape=lambda rows, wanted, out_type: wanted.shape)(
        functools.partial(_bound, _side)
    )
