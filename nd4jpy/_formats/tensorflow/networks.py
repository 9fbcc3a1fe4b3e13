"""TensorFlow's products, convolutions, pooling and normalisation.

Our sliding ops take images as [N, C, ...]. Channels-last images reach them as transposed views, which they compute on
in that layout, so no data is moved.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._autodiff.numpy_calls.table import rank
from ...ops import _functions as f
from ...ops._core.operands import V, shapes_agree
from ...ops._custom.convolution import Convolution
from ...ops._custom.pooling import AveragePool, MaxPool
from .converters import FLOAT, NUMBER, REAL, cast, converts, declared, require_rank, same_rank, same_shape, size_along

BATCH_NORMS = {"FusedBatchNorm": 5, "FusedBatchNormV2": 5, "FusedBatchNormV3": 6}  # with their numbers of outputs
_FORMATS = {2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}


@converts("MatMul", "TT", NUMBER)
def matmul(a: V, b: V, *, transpose_a: bool = False, transpose_b: bool = False) -> V:
    for matrix in (a, b):
        require_rank(matrix, "each factor", 2, 2)
    return declared("MatMul", a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@converts("BatchMatMul BatchMatMulV2", "TT", NUMBER)
def batch_matmul(a: V, b: V, *, adj_x: bool = False, adj_y: bool = False) -> V:
    for matrices in (a, b):
        require_rank(matrices, "each factor", 2)
    if a.dtype.kind == "c":
        a, b = declared("Conj", a) if adj_x else a, declared("Conj", b) if adj_y else b
    return declared("BatchMatMulV2", a, b, adj_x=adj_x, adj_y=adj_y)


def _channels_are_last(data_format: str, *spatial_ranks: int) -> bool:
    allowed = [name for spatial_rank in spatial_ranks for name in _FORMATS[spatial_rank]]
    if data_format not in allowed:
        raise ValueError(f"the data_format must be {' or '.join(allowed)}, not {data_format!r}")
    return data_format.endswith("C")


def _per_channel(numbers: V, x: V, channels_last: bool) -> V:
    """A vector made to broadcast along the channels of x."""
    channels = (None,) if x.shape is None else (x.shape[-1 if channels_last else 1],)
    if not shapes_agree(numbers.shape, channels):
        raise ValueError(f"an input of shape {x.shape} needs one number for each channel, not shape {numbers.shape}")
    return numbers if channels_last or rank(x) == 2 else f.expand_dims(numbers, tuple(range(1, x.ndim - 1)))


@converts("BiasAdd", "TT", NUMBER, shape=same_shape)
def bias_add(x: V, bias: V, *, data_format: str = "NHWC") -> V:
    require_rank(x, "the input", 2)
    return declared("AddV2", x, _per_channel(bias, x, _channels_are_last(data_format, 2)))


def _batch_norm(
    count: int, x: V, *statistics: V, epsilon: float = float(np.float32(1e-4)), data_format: str = "NHWC"
) -> list[V]:
    """Inference, in which the further outputs repeat the mean and the variance."""
    last = _channels_are_last(data_format, 2, 3)
    require_rank(x, f"an input in format {data_format}", len(data_format), len(data_format))
    if x.shape is None:
        x = f.permute(x, range(len(data_format)))  # which checks the rank when it runs, and tells it to the graph
    scale, offset, mean, variance = (_per_channel(numbers, x, last) for numbers in statistics)
    y = (cast(x, scale.dtype) - mean) * (scale * f.rsqrt(variance + epsilon)) + offset
    return [cast(y, x.dtype), *statistics[2:], *statistics[2:], np.zeros((), scale.dtype)][:count]


for _op_type, _count in BATCH_NORMS.items():
    converts(_op_type, "Tffff", FLOAT, result=None, outputs=_count)(functools.partial(_batch_norm, _count))


class _Layout:
    """Translates images and per-axis attributes from a `data_format` to the order N, C, ..., and images back."""

    def __init__(self, spatial_rank: int, data_format: str) -> None:
        self.rank = spatial_rank + 2
        self._last = _channels_are_last(data_format or _FORMATS[spatial_rank][0], spatial_rank)
        self.channel_axis = -1 if self._last else 1
        self._order = [0, self.rank - 1, *range(1, self.rank - 1)] if self._last else list(range(self.rank))

    def ours(self, x: V) -> V:
        require_rank(x, "the input", self.rank, self.rank)
        return f.permute(x, self._order) if self._last or x.shape is None else x

    def theirs(self, x: V) -> V:
        return f.moveaxis(x, 1, -1) if self._last else x

    def per_axis(self, numbers: Sequence[int], what: str) -> list[int]:
        if len(numbers) != self.rank:
            raise ValueError(f"{what} must have {self.rank} entries, not {list(numbers)}")
        return [numbers[axis] for axis in self._order]

    def spatial(self, numbers: Sequence[int], what: str, neutral: int = 1) -> list[int]:
        batch, channels, *rest = self.per_axis(numbers, what)
        if batch != neutral or channels != neutral:
            raise ValueError(f"{what} must be {neutral} for the batch and the channels, not {list(numbers)}")
        return rest

    def padding(self, padding: str, explicit: Sequence[int]) -> Any:
        if padding not in ("SAME", "VALID", "EXPLICIT"):
            raise ValueError(f"the padding must be SAME, VALID or EXPLICIT, not {padding!r}")
        if len(explicit) != 2 * self.rank * (padding == "EXPLICIT"):
            raise ValueError(f"the padding {padding} does not go with the explicit_paddings {list(explicit)}")
        if padding == "EXPLICIT":
            return [size for side in (0, 1) for size in self.spatial(explicit[side::2], "explicit_paddings", 0)]
        return "same_upper" if padding == "SAME" else []


def _convolve(
    spatial_rank: int,
    depthwise: bool,
    x: V,
    filters: V,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    dilations: Sequence[int] = (),
    data_format: str = "",
) -> V:
    """Filters are [kernel..., inputs of a group, outputs], or if `depthwise`, [kernel..., channels, multiplier]."""
    layout = _Layout(spatial_rank, data_format)
    geometry = {
        "strides": layout.spatial(strides, "strides"),
        "dilations": layout.spatial(dilations or [1] * layout.rank, "dilations"),
        "padding": layout.padding(padding, explicit_paddings),
    }
    require_rank(filters, "the filter", layout.rank, layout.rank)
    if depthwise:
        groups = size_along(filters, -2)
        filters = f.reshape(filters, [*(size_along(filters, axis) for axis in range(spatial_rank)), 1, -1])
    else:
        require_rank(x, "the input", layout.rank, layout.rank)
        channels, in_group = size_along(x, layout.channel_axis), size_along(filters, -2)
        if not in_group or not channels or channels % in_group:
            raise ValueError(f"a filter for {in_group} channel(s) does not suit an input with {channels}")
        groups = channels // in_group
    weights = f.permute(filters, layout.rank - 1, layout.rank - 2, *range(spatial_rank))
    return layout.theirs(Convolution._call(layout.ours(x), weights, groups=groups, **geometry)[0])


converts("Conv2D", "TT", REAL, shape=same_rank)(functools.partial(_convolve, 2, False))
converts("Conv3D", "TT", FLOAT, shape=same_rank)(functools.partial(_convolve, 3, False))
converts("DepthwiseConv2dNative", "TT", FLOAT, shape=same_rank)(functools.partial(_convolve, 2, True))


def _pool(
    op: Any,
    spatial_rank: int,
    x: V,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "",
) -> V:
    layout = _Layout(spatial_rank, data_format)
    kernel, steps = layout.per_axis(ksize, "ksize"), layout.per_axis(strides, "strides")
    x, border = layout.ours(x), layout.padding(padding, explicit_paddings)
    if kernel[:2] == steps[:2] == [1, 1]:
        return layout.theirs(op._call(x, kernel=kernel[2:], strides=steps[2:], padding=border)[0])
    # Windows that span channels: every axis is pooled as if it were spatial.
    (pooled,) = op._call(f.expand_dims(x, (0, 1)), kernel=kernel, strides=steps, padding=border)
    return layout.theirs(f.squeeze(pooled, (0, 1)))


converts("MaxPool", "T", REAL)(functools.partial(_pool, MaxPool, 2))
converts("MaxPool3D", "T", FLOAT)(functools.partial(_pool, MaxPool, 3))
converts("AvgPool", "T", FLOAT)(functools.partial(_pool, AveragePool, 2))
converts("AvgPool3D", "T", FLOAT)(functools.partial(_pool, AveragePool, 3))
