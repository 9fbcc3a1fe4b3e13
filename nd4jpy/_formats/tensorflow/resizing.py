"""TensorFlow's resizing of images [N, H, W, C]. Each axis is resampled by itself, from gathered slices.

Places are worked out in float32, as TensorFlow does, since its roundings decide which pixel is the nearest.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._autodiff.numpy_calls.table import sizes, values
from ...ops import _functions as f
from ...ops._core.operands import Shape, V
from ..allowance import reserve
from .converters import REAL, cast, converts, require_rank, size_along, vector
from .selections import NonNegative

_FLOAT32 = np.dtype(np.float32)
_CUBIC_STEPS = 1024  # TensorFlow looks its weights up in a table of so many fractions of a pixel
_PLACE_ARRAYS = 32  # about how many are alive at once


class _Axis:
    """The way from `length` pixels to `count`."""

    def __init__(self, length: int, count: int, align_corners: bool, is_centred: bool) -> None:
        if length < 1 or count < 1:
            raise ValueError(f"it cannot resize {length} pixels to {count}")
        reserve(_PLACE_ARRAYS * count)
        self.length, self.align_corners, self.is_centred = length, align_corners, is_centred
        ends = align_corners and count > 1
        self.scale = np.float32(length - ends) / np.float32(count - ends)
        self.steps = np.arange(count, dtype=np.float32)

    def places(self) -> np.ndarray:
        """Where among the old pixels each new one lies."""
        return (self.steps + 0.5) * self.scale - 0.5 if self.is_centred else self.steps * self.scale

    def picked(self, x: V, pixels: np.ndarray, axis: int) -> V:
        """Those pixels of x, with the edge repeated."""
        return f.gather(x, np.clip(pixels.astype(np.int64), 0, self.length - 1), axis)

    def blended(self, x: V, pixels: np.ndarray, weights: np.ndarray, axis: int) -> V:
        """Weighted sums of pixels. Both have a row for each new pixel."""
        return f.sum(self.picked(x, pixels, axis) * _lanes(weights, axis), axis + 1)


def _lanes(numbers: np.ndarray, axis: int) -> np.ndarray:
    return numbers.astype(np.float32).reshape(*numbers.shape, *[1] * (3 - axis))


def _nearest(x: V, way: _Axis, axis: int) -> V:
    places = ((way.steps + 0.5 * way.is_centred) * way.scale).astype(np.float64)
    return way.picked(x, np.floor(places + 0.5 * way.align_corners), axis)


def _linear(x: V, way: _Axis, axis: int) -> V:
    places = way.places()
    before, after = (way.picked(x, rounded(places), axis) for rounded in (np.floor, np.ceil))
    return before + (after - before) * _lanes(places - np.floor(places), axis)


def _cubic(x: V, way: _Axis, axis: int) -> V:
    """With centred pixels the kernel is Keys's, and leaves out what lies beyond the edge."""
    places, taps, a = way.places()[:, None], np.arange(-1, 3), -0.5 if way.is_centred else -0.75
    pixels = np.floor(places).astype(np.int64) + taps
    distance = abs(taps - np.rint((places - np.floor(places)) * _CUBIC_STEPS) / _CUBIC_STEPS)
    weights = np.where(
        distance <= 1, np.polyval([a + 2, -a - 3, 0, 1], distance), a * np.polyval([1, -5, 8, -4], distance)
    )
    if way.is_centred:
        weights *= (pixels >= 0) & (pixels < way.length)
        weights /= weights.sum(1, keepdims=True)
    return way.blended(x, pixels, weights, axis)


def _area(x: V, way: _Axis, axis: int) -> V:
    """Each old pixel counts by how much of it the new one covers."""
    if way.length == 1:  # whose aligned corners would cover nothing
        return way.picked(x, way.steps, axis)
    start, end = (way.steps[:, None] * way.scale), (way.steps[:, None] + 1) * way.scale
    width = max(int((np.ceil(end) - np.floor(start)).max()), 1)
    reserve(_PLACE_ARRAYS * width * len(start))
    # Taps past the end repeat the last one, so that no NaN of a neighbour is drawn in.
    taps = np.floor(start) + np.arange(width)
    shares = np.maximum(np.minimum(taps + 1, end) - np.maximum(taps, start), 0)
    return way.blended(x, np.minimum(taps, np.ceil(end) - 1), shares / way.scale, axis)


def _resize(
    resample: Callable[[V, _Axis, int], V],
    x: V,
    size: np.ndarray,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> V:
    require_rank(x, "the images", 4, 4)
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers exclude each other")
    counts = dict(enumerate(vector(size, "the size", 2), 1))
    ways = {axis: _Axis(size_along(x, axis), counts[axis], align_corners, half_pixel_centers) for axis in (2, 1)}
    x = x if resample is _nearest else cast(x, _FLOAT32)
    for axis, way in ways.items():
        x = resample(x, way, axis)
    return x


def _image_shape(count: int | None, x: V, size: V) -> Shape:
    pixels = vector(size, "the size", 2) if isinstance(size, np.ndarray) else [None, None]
    if any(length is not None and length < 1 for length in pixels):
        raise ValueError(f"an image cannot have the size {pixels}")
    return count, *pixels, x.shape[-1] if x.shape else None


def _resized_shape(x: V, size: V, **attributes: Any) -> Shape:
    return _image_shape(x.shape[0] if x.shape else None, x, size)


for _name, _resample in {"NearestNeighbor": _nearest, "Bilinear": _linear, "Bicubic": _cubic, "Area": _area}.items():
    converts(f"Resize{_name}", "Ts", REAL, result="T" if _resample is _nearest else _FLOAT32, shape=_resized_shape)(
        functools.partial(_resize, _resample)
    )


def _crop_places(first: V, last: V, length: int, count: Any) -> V:
    """[boxes, count], from the edges of the boxes as fractions of the image."""
    if count == 1:
        return 0.5 * (first + last) * (length - 1)
    return first * (length - 1) + (last - first) * (length - 1) / (count - 1) * np.arange(count, dtype=np.float32)


@converts(
    "CropAndResize", "Tfis", REAL, result=_FLOAT32, always_deferred=True,
    shape=lambda x, boxes, samples, size, **attributes: _image_shape(samples.size, x, size),
)  # fmt: skip
def crop_and_resize(
    x: V, boxes: V, samples: V, size: np.ndarray, *, method: str = "bilinear", extrapolation_value: float = 0.0
) -> V:
    """A box is its top, left, bottom and right."""
    require_rank(x, "the images", 4, 4)
    if method not in ("bilinear", "nearest") or sizes(boxes) != (*sizes(samples), 4) or samples.ndim != 1:
        raise ValueError(f"it cannot crop boxes {boxes.shape} from samples {samples.shape} by the method {method!r}")
    x, samples, counts = cast(x, _FLOAT32), NonNegative.of(samples)[:, None, None], _image_shape(0, x, size)[1:3]  # type: ignore[index]
    inside, taps = np.ones((), bool), []
    for axis, (length, count) in enumerate(zip(x.shape[1:3], counts, strict=True)):
        places = f.expand_dims(_crop_places(boxes[:, axis, None], boxes[:, axis + 2, None], length, count), 2 - axis)
        is_inside = (values(places) >= 0) & (values(places) <= length - 1)
        places, inside = f.where(is_inside, places, 0), inside & is_inside
        before, after = (rounded(values(places)).astype(np.int64) for rounded in (np.floor, np.ceil))
        fraction = places - before.astype(np.float32)
        nearest = [(before + (values(fraction) >= 0.5), np.ones(before.shape, np.float32))]
        taps.append(nearest if method == "nearest" else [(before, 1 - fraction), (after, fraction)])
    terms = (
        f.getitem(x, (samples, rows, columns)) * f.expand_dims(f.multiply(down, across), -1)
        for rows, down in taps[0]
        for columns, across in taps[1]
    )
    return f.where(inside[..., None], functools.reduce(f.add, terms), extrapolation_value)
