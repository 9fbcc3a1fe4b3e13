"""Resize and its forerunner Upsample. Each axis is resampled by itself, as a weighted sum of gathered slices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...._autodiff.numpy_calls.table import rank
from ....ops import _functions as f
from ....ops._core.operands import V
from ...allowance import FREE, elements_of, reserve
from .table import choice, imports, integers, size_of

_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_COORDINATE_ARRAYS = 16  # about how many are alive at once


def _coordinates(mode: str, length: int, count: int, scale: float, region: Sequence[float]) -> np.ndarray:
    """Where on an axis of `length` pixels each of `count` new ones lies."""
    reserve(_COORDINATE_ARRAYS * count)
    index, exact = np.arange(count, dtype=np.float64), length * scale
    centred = (index + 0.5) / scale - 0.5
    fractions = index / (count - 1) if count > 1 else index + 0.5
    modes = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + length / 2 * (1 - count / exact),
        "pytorch_half_pixel": centred if count > 1 else index,
        "tf_half_pixel_for_nn": centred + 0.5,
        "asymmetric": index / scale,
        "align_corners": index * (length - 1) / (count - 1) if count > 1 else index,
        "tf_crop_and_resize": (region[0] + fractions * (region[1] - region[0])) * (length - 1),
    }
    # Scales are stored in float32, so a place that is meant to be a whole or a half pixel is a little off.
    places = choice(mode, modes, "coordinate_transformation_mode")
    halves = np.round(places * 2) / 2
    return np.where(abs(places - halves) <= 2e-7 * (abs(halves) + 1), halves, places)


def cubic_near(distance: V, coefficient: float) -> V:
    """The weight of a pixel up to one away, in cubic convolution."""
    return ((coefficient + 2) * distance - (coefficient + 3)) * distance**2 + 1


def cubic_far(distance: V, coefficient: float) -> V:
    """The weight of a pixel from one to two away."""
    return coefficient * (((distance - 5) * distance + 8) * distance - 4)


def _taps(places: np.ndarray, cubic: float | None, stretch: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that each place draws on, and their weights, both as [taps, places]. `stretch` widens the filter."""
    reach = math.ceil((1 if cubic is None else 2) * stretch)
    reserve(2 * reach * (4 * len(places) + FREE))  # each tap is also a few nodes
    pixels = np.floor(places) + np.arange(1 - reach, reach + 1)[:, None]
    distance = abs(pixels - places) / stretch
    if cubic is None:
        return pixels, np.maximum(1 - distance, 0)
    near, far = cubic_near(distance, cubic), cubic_far(distance, cubic)
    return pixels, np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _targets(x: V, axes: Sequence[int], scales: Any, sizes: Any, policy: str) -> list[tuple[int, int, float]]:
    """The axes that may change, each with its new size and its scale."""
    if bool(scales) == bool(sizes) or len(scales or sizes) != len(axes) or min(scales or sizes) <= 0:
        raise ValueError(f"expected positive scales or else sizes for {len(axes)} axes, not {scales} and {sizes}")
    if scales:
        pairs = [(axis, scale) for axis, scale in zip(axes, scales, strict=True) if scale != 1]
        return [(axis, int(np.float32(size_of(x, axis)) * np.float32(scale)), scale) for axis, scale in pairs]
    ratios = [size / size_of(x, axis) for axis, size in zip(axes, integers(sizes), strict=True)]
    pick = choice(policy, {"stretch": None, "not_larger": min, "not_smaller": max}, "keep_aspect_ratio_policy")
    if pick is None:
        return list(zip(axes, sizes, ratios, strict=True))
    return [(axis, int(pick(ratios) * size_of(x, axis) + 0.5), pick(ratios)) for axis in axes]


@imports("Resize", known="roi scales sizes", changed_in=11)
def resize(
    x: V,
    roi: Any = None,
    scales: Any = None,
    sizes: Any = None,
    *,
    mode: str,
    legacy: bool,
    coordinate_transformation_mode: str = "asymmetric",
    nearest_mode: str | None = None,
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    antialias: int = 0,
    axes: Any = None,
    keep_aspect_ratio_policy: str = "stretch",
) -> V:
    choice(mode, ("nearest", "linear", "cubic"), "mode")
    if legacy:  # the scales were the second input
        roi, scales = None, roi
    axes = normalize_axis_tuple(range(rank(x)) if axes is None else axes, rank(x))
    targets = _targets(x, axes, scales, sizes, keep_aspect_ratio_policy)
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    regions = dict(zip(axes, np.reshape(roi, (2, len(axes))).T.tolist(), strict=True)) if crops else {}
    for axis in regions.keys() - {axis for axis, _, _ in targets}:
        targets.append((axis, size_of(x, axis), 1))
    is_rounded, result, outside = mode != "nearest" and x.dtype.kind != "f", x, np.zeros((), bool)
    for axis, count, scale in sorted(targets, reverse=True):  # the last axis is the slowest to gather, so goes first
        length, lanes = size_of(x, axis), (-1, *[1] * (x.ndim - 1 - axis))
        if scale == 1 and regions.get(axis, [0, 1]) == [0, 1]:
            continue
        places = _coordinates(coordinate_transformation_mode, length, count, scale, regions.get(axis, (0, 1)))
        if crops:
            reserve(elements_of(outside.shape) * count)
            outside = outside | ((places < 0) | (places > length - 1)).reshape(lanes)
        if mode == "nearest":
            rounding = choice(nearest_mode or ("ceil" if scale < 1 else "floor"), _ROUNDINGS, "nearest_mode")
            result = f.gather(result, np.clip(rounding(places), 0, length - 1).astype(np.int64), axis)
            continue
        stretch = max(1 / scale, 1) if antialias else 1
        pixels, weights = _taps(places, cubic_coeff_a if mode == "cubic" else None, stretch)
        if exclude_outside:
            weights = np.where((pixels >= 0) & (pixels < length), weights, 0)
        totals = weights.sum(0)
        weights = (weights / np.where(totals == 0, 1, totals)).astype(np.result_type(x.dtype, np.float32))
        taps = zip(np.clip(pixels, 0, length - 1).astype(np.int64), weights, strict=True)
        first, *rest = (f.gather(result, chosen, axis) * weight.reshape(lanes) for chosen, weight in taps)
        result = sum(rest, first)
    if is_rounded:
        result = f.clip(f.rint(result), np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return f.where(outside, extrapolation_value, result) if outside.any() else result


imports("Upsample", known="scales")(lambda x, scales, *, mode: resize(x, scales, mode=mode, legacy=True))
