"""Operators whose results have a size that only their inputs' values tell."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import values
from ....ops import _functions as f
from ....ops._core.operands import V
from .table import axis_of, imports, single

imports("NonZero")(lambda x: np.ascontiguousarray(np.argwhere(values(x)).T))


@imports("Compress")
def compress(x: V, condition: V, *, axis: int | None = None) -> V:
    chosen = np.flatnonzero(values(condition))
    return f.gather(f.reshape(x, -1), chosen) if axis is None else f.gather(x, chosen, axis)


@imports("Unique")
def unique(x: V, *, sorted: int, axis: int | None = None) -> list[V]:
    data, axis = values(x), None if axis is None else axis_of(x, axis)
    _, first, inverse, counts = np.unique(data, return_index=True, return_inverse=True, return_counts=True, axis=axis)
    if not sorted:
        order = np.argsort(first)
        first, inverse, counts = first[order], np.argsort(order)[inverse], counts[order]
    found = f.gather(f.reshape(x, -1), first) if axis is None else f.gather(x, first, axis)
    return [found, first, inverse.ravel(), counts]


def _survivors(low: np.ndarray, high: np.ndarray, candidates: np.ndarray, most: int, overlap: float) -> list[int]:
    """The candidates, best first, that overlap no better survivor by more than that share of their union."""
    areas = (high - low).prod(-1)
    kept: list[int] = []
    while candidates.size and len(kept) < most:
        best, candidates = candidates[0], candidates[1:]
        kept.append(best)
        sides = np.minimum(high[best], high[candidates]) - np.maximum(low[best], low[candidates])
        common = np.maximum(sides, 0).prod(-1)
        with np.errstate(all="ignore"):  # boxes of no area give NaN, and so suppress nothing
            candidates = candidates[~(common / (areas[best] + areas[candidates] - common) > overlap)]
    return kept


@imports("NonMaxSuppression", known="most overlap least_score")
def non_max_suppression(
    boxes: V, scores: V, most: Any = 0, overlap: Any = 0.0, least_score: Any = None, *, center_point_box: int
) -> V:
    boxes, scores = values(boxes), values(scores)
    most, overlap = single(most, "max_output_boxes_per_class"), single(overlap, "iou_threshold")
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise ValueError(f"boxes of shape {boxes.shape} do not suit scores of shape {scores.shape}")
    if not 0 <= overlap <= 1:
        raise ValueError(f"iou_threshold must be from 0 to 1, not {overlap}")
    one, other = boxes[..., :2], boxes[..., 2:]
    low, high = (one - other / 2, one + other / 2) if center_point_box else (np.fmin(one, other), np.fmax(one, other))
    selected = []
    for batch, kind in np.ndindex(scores.shape[:2]):
        ranked = np.argsort(-scores[batch, kind], kind="stable")
        if least_score is not None:
            ranked = ranked[scores[batch, kind, ranked] > single(least_score, "score_threshold")]
        selected += [(batch, kind, box) for box in _survivors(low[batch], high[batch], ranked, most, overlap)]
    return np.array(selected, np.int64).reshape(-1, 3)
