"""TensorFlow's ops that move pixels about or work on windows, other than plain convolution and pooling."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ops import _functions as f
from ...ops._core.operands import V
from ...ops._custom.pooling import MaxPool, MaxPoolIndices
from ...ops._layers import blocks
from ...ops._layers.convolutions import Dilation
from ...ops._layers.normalizing import LocalResponseNormalization
from ..allowance import reserve
from .converters import ANY, FLOAT, INT64, REAL, converts, limits_of, require_rank, same_rank, size_along, vector
from .networks import ImageFormat, channels_are_last


def _move_depth(op: Any, x: V, *, block_size: int, data_format: str = "NHWC") -> V:
    return op.of(x, block_size=block_size, channels_last=int(channels_are_last(data_format, 2)))


converts("DepthToSpace", "T")(functools.partial(_move_depth, blocks.DepthToSpace))
converts("SpaceToDepth", "T")(functools.partial(_move_depth, blocks.SpaceToDepth))


def _move_batch(op: Any, x: V, block: np.ndarray, borders: np.ndarray) -> V:
    if borders.shape != (block.size, 2):
        raise ValueError(f"{block.size} block sizes need borders of shape ({block.size}, 2), not {borders.shape}")
    return op.of(x, numbers=vector(block, "the block") + borders.ravel().tolist())


def _move_squares(op: Any, x: V, borders: np.ndarray, *, block_size: int) -> V:
    require_rank(x, "the input", 4, 4)
    return _move_batch(op, x, np.array([block_size] * 2), borders)


for _op_type, _op in (("SpaceToBatch", blocks.SpaceToBatchNd), ("BatchToSpace", blocks.BatchToSpaceNd)):
    converts(_op_type, "Ts", shape=same_rank)(functools.partial(_move_squares, _op))
    converts(f"{_op_type}ND", "Tss", shape=same_rank)(functools.partial(_move_batch, _op))


@converts("LRN", "T", FLOAT)
def local_response(x: V, *, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5) -> V:
    require_rank(x, "the input", 4, 4)
    return LocalResponseNormalization.of(x, depth=depth_radius, bias=bias, alpha=alpha, beta=beta)


@converts("Dilation2D", "TT", REAL, shape=same_rank)
def dilate(x: V, filters: V, *, strides: Sequence[int], rates: Sequence[int], padding: str) -> V:
    layout = ImageFormat(2, "NHWC")
    require_rank(filters, "the filter", 3, 3)
    geometry = layout.geometry(strides, rates, padding)
    dilated = layout.theirs(Dilation.of(layout.ours(x), f.permute(filters, 2, 0, 1), **geometry))
    return f.maximum(dilated, limits_of(x.dtype)[0].item())  # which a window of padding alone gives


def _patches(
    spatial_rank: int, x: V, *, ksizes: Sequence[int], strides: Sequence[int], padding: str, rates: Sequence[int] = ()
) -> V:
    """The pixels of each window become the channels of one."""
    layout = ImageFormat(spatial_rank, "")
    require_rank(x, "the input", layout.rank, layout.rank)
    *lengths, channels = (size_along(x, axis) for axis in range(1, layout.rank))
    kernel = layout.spatial(ksizes, "ksizes")
    sweeps = MaxPool(kernel=kernel, **layout.geometry(strides, rates, padding))._sweeps(lengths, kernel)
    reserve(sum(max(sweep.positions, 1) * sweep.size for sweep in sweeps))
    x = f.pad(x, [(0, 0), *(sweep.border for sweep in sweeps), (0, 0)])
    for axis, sweep in reversed(list(enumerate(sweeps, 1))):
        x = f.gather(
            x, np.add.outer(sweep.stride * np.arange(sweep.positions), sweep.dilation * np.arange(sweep.size)), axis
        )
    x = f.permute(x, [0, *range(1, x.ndim - 1, 2), *range(2, x.ndim - 1, 2), x.ndim - 1])
    count = -1 if x.shape[0] is None and all(x.shape[1:]) else size_along(x, 0)
    return f.reshape(x, [count, *x.shape[1 : 1 + spatial_rank], math.prod(kernel) * channels])


converts("ExtractImagePatches", "T", ANY, shape=same_rank)(functools.partial(_patches, 2))
converts("ExtractVolumePatches", "T", REAL, shape=same_rank)(functools.partial(_patches, 3))


@converts("MaxPoolWithArgmax", "T", REAL, result=["T", "Targmax"], outputs=("output", "argmax"), shape=same_rank)
def pool_with_places(
    x: V,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
    Targmax: np.dtype = INT64,
    include_batch_in_index: bool = False,
) -> list[V]:
    """A place counts through the rows, the columns and the channels of one sample, or of them all."""
    layout = ImageFormat(2, "NHWC")
    geometry = {"kernel": layout.spatial(ksize, "ksize"), **layout.geometry(strides, (), padding)}
    x = layout.ours(x)
    channels, pixels = size_along(x, 1), size_along(x, 2) * size_along(x, 3)
    (pooled,), (ours,) = MaxPool._call(x, **geometry), MaxPoolIndices._call(x, **geometry)
    planes = ours // pixels
    places = ours % pixels * channels + planes % channels
    if include_batch_in_index:
        places = places + planes // channels * (channels * pixels)
    return [layout.theirs(pooled), layout.theirs(places)]
