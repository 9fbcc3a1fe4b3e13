"""Operators that read or write images at computed places, for any number of spatial axes."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import sizes, values
from ....ops import _functions as f
from ....ops._core.operands import V
from ...allowance import elements_of, reserve
from .layers import Sizes, check_kernel, per_channel
from .resizing import cubic_far, cubic_near
from .table import choice, imports, integers, wait_for_a_run

_CUBIC_COEFFICIENT = -0.75
_FARTHEST = 2**62  # so that a pixel's number and its neighbours' fit in 64 bits


def _taps(place: V, mode: str) -> list[tuple[np.ndarray, V]]:
    """The pixels along one axis that each place draws on, with their weights, which have gradients."""
    whole = (np.rint if mode == "nearest" else np.floor)(values(place))
    pixel = np.clip(np.nan_to_num(whole), -_FARTHEST, _FARTHEST).astype(np.int64)
    if mode == "nearest":
        return [(pixel, None)]
    t, a = place - whole, _CUBIC_COEFFICIENT
    if mode == "linear":
        return [(pixel, 1 - t), (pixel + 1, t)]
    weights = cubic_far(1 + t, a), cubic_near(t, a), cubic_near(1 - t, a), cubic_far(2 - t, a)
    return [(pixel + step, weight) for step, weight in enumerate(weights, -1)]


def _on_image(pixel: np.ndarray, length: int, border: str) -> np.ndarray:
    """The pixel that stands for one which may lie outside. A mirror is on the outer pixels, or just beyond them."""
    if border == "mirror_on" and length > 1:
        return length - 1 - abs(pixel % (2 * length - 2) - (length - 1))
    if border == "mirror_beyond":
        return np.minimum(pixel % (2 * length), (-1 - pixel) % (2 * length))
    return np.clip(pixel, 0, length - 1)


def _sampled(images: V, places: Sequence[V], mode: str, border: str) -> V:
    """Images [N, C, ...] at places [N, P] along each spatial axis, as [N, P, C]."""
    count, channels, *lengths = images.shape
    pixels = f.permute(f.reshape(images, (count, channels, math.prod(lengths))), 0, 2, 1)
    pixels = f.reshape(pixels, (count * math.prod(lengths), channels))
    result = None
    for corner in itertools.product(*(_taps(place, mode) for place in places)):
        rows, inside = np.arange(count)[:, None], np.True_
        for (pixel, _), length in zip(corner, lengths, strict=True):
            rows = rows * length + _on_image(pixel, length, border)
            inside = inside & (pixel >= 0) & (pixel < length)
        term = f.gather(pixels, rows, 0)
        if border == "zeros":
            term = f.where(inside[..., None], term, np.zeros((), term.dtype))  # type: ignore[index]
        if mode != "nearest":
            term = term * f.expand_dims(functools.reduce(f.multiply, [weight for _, weight in corner]), -1)
        result = term if result is None else result + term
    return result


@imports("GridSample", changed_in=20)
def grid_sample(x: V, grid: V, *, mode: str, padding_mode: str, align_corners: int, legacy: bool) -> V:
    modes = {"nearest": "nearest", "linear": "linear", "cubic": "cubic"}
    if legacy:
        modes |= {"bilinear": "linear", "bicubic": "cubic"}
    borders = {"zeros": "zeros", "border": "edge", "reflection": "mirror_on" if align_corners else "mirror_beyond"}
    mode, border = choice(mode, modes, "mode"), choice(padding_mode, borders, "padding_mode")
    wait_for_a_run()
    if x.ndim < 3 or grid.ndim != x.ndim or (grid.shape[0], grid.shape[-1]) != (x.shape[0], x.ndim - 2):
        raise ValueError(f"a grid of shape {grid.shape} does not suit images of shape {x.shape}")
    (count, channels, *lengths), targets = x.shape, grid.shape[1:-1]
    points = f.reshape(grid, (count, math.prod(targets), len(lengths)))
    places = []
    for axis, length in enumerate(lengths):
        shifted = f.getitem(points, (..., -1 - axis)) + 1  # a point lists the last axis first
        places.append(shifted / 2 * (length - 1) if align_corners else (shifted * length - 1) / 2)
    return f.reshape(f.permute(_sampled(x, places, mode, border), 0, 2, 1), (count, channels, *targets))


@imports("AffineGrid", known="size")
def affine_grid(theta: V, size: Any, *, align_corners: int) -> V:
    lengths = integers(size)[2:]
    rank = len(lengths)
    if rank not in (2, 3) or min(lengths) < 0 or sizes(theta) != (size[0], rank, rank + 1):
        raise ValueError(f"matrices of shape {theta.shape} do not suit images of shape {size}")
    reserve(elements_of(lengths) * (rank + 1))
    ticks = [(2 * np.arange(n) + 1 - n) / (max(n - 1, 1) if align_corners else n) for n in lengths]
    points = np.stack([*np.meshgrid(*ticks, indexing="ij")[::-1], np.ones(lengths)], -1).reshape(-1, rank + 1)
    return f.reshape(f.matmul(points.astype(theta.dtype), theta, transpose_b=True), (size[0], *lengths, rank))


def _geometry(kernel: Sizes, strides: Sizes, dilations: Sizes, pads: Sizes) -> list[tuple[int, ...]]:
    """For each spatial axis: the kernel's size, the stride, the dilation, and the padding before and after."""
    rank = len(kernel)
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0] * 2 * rank
    counts = len(strides), len(dilations), len(pads)
    if not rank or counts != (rank, rank, 2 * rank) or min(*kernel, *strides, *dilations, min(pads) + 1) < 1:
        raise ValueError(f"a kernel {kernel} cannot take strides {strides}, dilations {dilations} and pads {pads}")
    return list(zip(kernel, strides, dilations, pads[:rank], pads[rank:], strict=True))


def _window_counts(lengths: Sizes, geometry: list[tuple[int, ...]]) -> list[int]:
    if len(lengths) != len(geometry):
        raise ValueError(f"a kernel of {len(geometry)} axes does not suit images of {list(lengths)} pixels")
    return [
        max((length + before + after - (size - 1) * dilation - 1) // stride + 1, 0)
        for length, (size, stride, dilation, before, after) in zip(lengths, geometry, strict=True)
    ]


def _window_pixels(counts: Sizes, geometry: list[tuple[int, ...]]) -> np.ndarray:
    """The pixel under each tap of each window, as [axis, taps * windows]. Padding lies outside the image."""
    kernel, strides, dilations, before, _ = np.array(geometry).T[:, :, None]
    taps, windows = (np.indices(shape).reshape(len(counts), -1) for shape in (kernel.ravel(), counts))
    return ((taps * dilations - before)[:, :, None] + (windows * strides)[:, None]).reshape(len(counts), -1)


@imports("DeformConv")
def deformable_convolution(
    x: V,
    w: V,
    offset: V,
    bias: V = None,
    mask: V = None,
    *,
    group: int,
    offset_group: int,
    kernel_shape: Sizes = (),
    strides: Sizes = (),
    dilations: Sizes = (),
    pads: Sizes = (),
) -> V:
    wait_for_a_run()
    check_kernel(w, kernel_shape)
    (count, channels, *lengths), (filters, depth, *kernel) = x.shape, w.shape
    if min(group, offset_group) < 1 or channels != depth * group or filters % group or channels % offset_group:
        raise ValueError(f"{x.shape} and weights {w.shape} do not make {group} groups and {offset_group} of offsets")
    geometry = _geometry(kernel, strides, dilations, pads)
    counts = _window_counts(lengths, geometry)
    taps, windows, rank = math.prod(kernel), math.prod(counts), len(kernel)
    for name, value, width in (("offsets", offset, rank), ("mask", mask, 1)):
        if value is not None and value.shape != (needed := (count, offset_group * taps * width, *counts)):
            raise ValueError(f"the {name} must have the shape {needed}, not {value.shape}")

    planes, share = count * offset_group, channels // offset_group
    offset = f.reshape(offset, (planes, taps, rank, windows))
    places = [
        f.reshape(f.getitem(offset, (slice(None), slice(None), axis)), (planes, taps * windows)) + pixels
        for axis, pixels in enumerate(_window_pixels(counts, geometry).astype(offset.dtype))
    ]
    samples = _sampled(f.reshape(x, (planes, share, *lengths)), places, "linear", "zeros")
    if mask is not None:
        samples = samples * f.reshape(mask, (planes, taps * windows, 1))
    columns = f.reshape(f.permute(samples, 0, 2, 1), (count, group, depth * taps, windows))
    result = f.matmul(f.reshape(w, (group, filters // group, depth * taps)), columns)
    result = f.reshape(result, (count, filters, *counts))
    return result if bias is None else result + per_channel(bias, w)


@imports("Col2Im", known="image_shape block_shape")
def columns_to_image(
    x: V, image_shape: Any, block_shape: Any, *, strides: Sizes = (), dilations: Sizes = (), pads: Sizes = ()
) -> V:
    lengths, geometry = integers(image_shape), _geometry(integers(block_shape), strides, dilations, pads)
    wait_for_a_run()
    counts, taps = _window_counts(lengths, geometry), math.prod(integers(block_shape))
    if x.ndim != 3 or x.shape[1] % taps or x.shape[2] != math.prod(counts):
        raise ValueError(f"columns of shape {x.shape} do not hold {math.prod(counts)} blocks of {taps} pixels")
    planes = x.shape[0], x.shape[1] // taps
    pixels = _window_pixels(counts, geometry)
    inside = np.flatnonzero(((pixels >= 0) & (pixels < np.array(lengths)[:, None])).all(0))
    parts = f.gather(f.reshape(x, (*planes, taps * x.shape[2])), inside, 2)
    return f.scatter_add(np.zeros((*planes, *lengths), x.dtype), (..., *pixels[:, inside]), parts)


@imports("MaxUnpool", known="output_shape")
def max_unpool(
    x: V, indices: V, output_shape: Any = None, *, kernel_shape: Sizes, strides: Sizes = (), pads: Sizes = ()
) -> V:
    geometry, places = _geometry(kernel_shape, strides, (), pads), values(indices).ravel()
    if indices.shape != x.shape or x.ndim != 2 + len(geometry):
        raise ValueError(f"{x.shape} and indices {indices.shape} do not suit a kernel of shape {kernel_shape}")
    axes = zip(x.shape[2:], geometry, strict=True)
    lengths = [(count - 1) * stride + size - before - after for count, (size, stride, _, before, after) in axes]
    shape = [*x.shape[:2], *lengths] if output_shape is None else integers(output_shape)
    if places.size and not 0 <= places.min() <= places.max() < math.prod(shape):
        raise ValueError(f"indices from {places.min()} to {places.max()} do not lie in the shape {shape}")
    return f.reshape(f.setitem(np.zeros(math.prod(shape), x.dtype), (places,), f.reshape(x, -1)), shape)
