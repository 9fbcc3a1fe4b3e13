"""TensorFlow's products, convolutions and pooling.

Our sliding ops take images as [N, C, ...]. Channels-last images reach them as transposed views, which they compute on
in that layout, so no data is moved.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._autodiff.numpy_calls.table import rank, sizes
from ...ops import _functions as f
from ...ops._core.operands import V, shapes_agree
from ...ops._custom.convolution import Convolution, ConvolutionGradient
from ...ops._custom.pooling import AveragePool, MaxPool
from .converters import (
    FLOAT,
    NUMBER,
    REAL,
    converts,
    declared,
    filled,
    require_rank,
    same_rank,
    same_shape,
    size_along,
    vector,
)
from .shapes import as_sizes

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


def channels_are_last(data_format: str, *spatial_ranks: int) -> bool:
    allowed = [name for spatial_rank in spatial_ranks for name in _FORMATS[spatial_rank]]
    if data_format not in allowed:
        raise ValueError(f"the data_format must be {' or '.join(allowed)}, not {data_format!r}")
    return data_format.endswith("C")


def per_channel(numbers: V, x: V, channels_last: bool) -> V:
    """A vector made to broadcast along the channels of x."""
    channels = (None,) if x.shape is None else (x.shape[-1 if channels_last else 1],)
    if not shapes_agree(numbers.shape, channels):
        raise ValueError(f"an input of shape {x.shape} needs one number for each channel, not shape {numbers.shape}")
    return numbers if channels_last or rank(x) == 2 else f.expand_dims(numbers, tuple(range(1, x.ndim - 1)))


@converts("BiasAdd", "TT", NUMBER, shape=same_shape)
def bias_add(x: V, bias: V, *, data_format: str = "NHWC") -> V:
    require_rank(x, "the input", 2)
    return declared("AddV2", x, per_channel(bias, x, channels_are_last(data_format, 2)))


class ImageFormat:
    """Translates images and per-axis attributes from a `data_format` to the order N, C, ..., and images back."""

    def __init__(self, spatial_rank: int, data_format: str) -> None:
        self.rank = spatial_rank + 2
        self._last = channels_are_last(data_format or _FORMATS[spatial_rank][0], spatial_rank)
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

    def geometry(
        self, strides: Sequence[int], dilations: Sequence[int], padding: str, explicit: Sequence[int] = ()
    ) -> dict[str, Any]:
        return {
            "strides": self.spatial(strides, "strides"),
            "dilations": self.spatial(dilations or [1] * self.rank, "dilations"),
            "padding": self.padding(padding, explicit),
        }


def _convolve(
    spatial_rank: int,
    depthwise: bool,
    x: V,
    filters: V,
    gradient: V = None,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    dilations: Sequence[int] = (),
    data_format: str = "",
) -> V:
    """Filters are [kernel..., inputs of a group, outputs], or if `depthwise`, [kernel..., channels, multiplier].

    Given the `gradient` of the result this gives that of x, which is a transposed convolution. x is then its shape.
    """
    layout = ImageFormat(spatial_rank, data_format)
    geometry = layout.geometry(strides, dilations, padding, explicit_paddings)
    require_rank(filters, "the filter", layout.rank, layout.rank)
    if gradient is not None:
        shape = as_sizes(x)
        if len(shape) == spatial_rank:
            shape.insert(0, size_along(gradient, 0))
            shape.insert(layout.channel_axis % layout.rank, size_along(filters, -2))
        x = filled(filters, shape)
    if depthwise:
        groups = size_along(filters, -2)
        filters = f.reshape(filters, [*(size_along(filters, axis) for axis in range(spatial_rank)), 1, -1])
    else:
        require_rank(x, "the input", layout.rank, layout.rank)
        channels, in_group = size_along(x, layout.channel_axis), size_along(filters, -2)
        if not in_group or not channels or channels % in_group:
            raise ValueError(f"a filter for {in_group} channel(s) does not suit an input with {channels}")
        groups = channels // in_group
    operands = [layout.ours(x), f.permute(filters, layout.rank - 1, layout.rank - 2, *range(spatial_rank))]
    if gradient is None:
        return layout.theirs(Convolution._call(*operands, groups=groups, **geometry)[0])
    return layout.theirs(ConvolutionGradient._call(*operands, layout.ours(gradient), groups=groups, **geometry)[0])


for _op_type, _transposed, _spatial_rank, _kinds in (
    ("Conv2D", "Conv2DBackpropInput", 2, REAL),
    ("Conv3D", "Conv3DBackpropInputV2", 3, FLOAT),
    ("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", 2, FLOAT),
):
    _function = functools.partial(_convolve, _spatial_rank, _op_type.startswith("Depthwise"))
    converts(_op_type, "TT", _kinds, shape=same_rank)(_function)
    converts(_transposed, "sTT", _kinds, shape=lambda sizes, filters, gradient, **attributes: same_rank(filters))(
        _function
    )


@converts("Conv3DBackpropInput", "TTT", FLOAT, shape=same_shape)
def transposed_like(
    x: V, filters: V, gradient: V, *, strides: Sequence[int], padding: str, dilations: Sequence[int] = ()
) -> V:
    geometry: dict[str, Any] = {"strides": strides, "padding": padding, "dilations": dilations}
    return _convolve(3, False, np.array(sizes(x)), filters, gradient, **geometry)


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
    layout = ImageFormat(spatial_rank, data_format)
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


@converts("MaxPoolV2", "Tss", REAL, shape=same_rank)
def pool_by_inputs(x: V, ksize: np.ndarray, strides: np.ndarray, *, padding: str, data_format: str = "") -> V:
    window: dict[str, Any] = {"ksize": vector(ksize, "ksize"), "strides": vector(strides, "strides")}
    return _pool(MaxPool, 2, x, padding=padding, data_format=data_format, **window)
