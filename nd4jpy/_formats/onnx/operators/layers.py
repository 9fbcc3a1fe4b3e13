"""The layers of networks: products, convolution, pooling and normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...._autodiff.numpy_calls.table import implementations, rank, sizes
from ....ops import _functions as f
from ....ops._core.operands import V, shapes_agree
from ....ops._custom.convolution import Convolution
from ....ops._custom.pooling import AveragePool, LpPool, MaxPool, MaxPoolIndices
from ....ops._layers.convolutions import TransposedConvolution
from ....ops._layers.normalizing import normalize_locally
from ...allowance import reserve
from ..dtypes import dtype_numbered
from .reducing import spatial_axes
from .table import axis_of, cast, choice, imports, size_of, wait_for_a_run

Sizes = Sequence[int]


@imports("Gemm")
def gemm(a: V, b: V, c: V = None, *, alpha: float, beta: float, transA: int, transB: int) -> V:
    if b.ndim not in (2, None):
        raise ValueError(f"B must be a matrix, not of shape {b.shape}")
    result = f.matmul(a, b, transpose_a=bool(transA), transpose_b=bool(transB))
    result = result if alpha == 1 else alpha * result
    return result if c is None or not beta else result + (c if beta == 1 else beta * c)


@imports("Det")
def determinant(x: V) -> V:
    wait_for_a_run()  # so that it is never folded, at the cube of its size, and can be exported
    return implementations["np.linalg.det"](x)


@imports("Einsum")
def einsum(*inputs: V, equation: str) -> V:
    equation = equation.replace(" ", "")
    for term, x in zip(equation.partition("->")[0].replace(".", "").split(","), inputs, strict=False):
        if len(set(term)) < len(term):  # a diagonal is gathered by its positions
            reserve(sum(size or 0 for size in x.shape or ()))
    return implementations["np.einsum"](equation, *inputs)


# Convolution and pooling


def _geometry(auto_pad: str, pads: Sizes = (), strides: Sizes = (), dilations: Sizes = ()) -> dict[str, Any]:
    paddings = {"NOTSET": list(pads), "VALID": [], "SAME_UPPER": "same_upper", "SAME_LOWER": "same_lower"}
    padding = choice(auto_pad or "NOTSET", paddings, "auto_pad")
    return {"padding": padding, "strides": list(strides), "dilations": list(dilations)}


def per_channel(value: V, x: V) -> V:
    """`value` [C, ...] made to broadcast against x [N, C, ...]."""
    missing = rank(x) - 1 - rank(value)
    return f.expand_dims(value, tuple(range(-missing, 0))) if missing > 0 else value


def check_kernel(w: V, kernel_shape: Sizes) -> None:
    """Raise unless `w` holds kernels, of that shape if one is given."""
    if rank(w) < 3 or (kernel_shape and not shapes_agree(w.shape[2:], tuple(kernel_shape))):
        raise ValueError(f"weights of shape {w.shape} do not hold kernels of shape {list(kernel_shape)}")


@imports("Conv")
def convolution(x: V, w: V, bias: V = None, *, group: int, kernel_shape: Sizes = (), **geometry: Any) -> V:
    check_kernel(w, kernel_shape)
    (result,) = Convolution._call(x, w, groups=group, **_geometry(**geometry))
    return result if bias is None else result + per_channel(bias, w)


@imports("ConvTranspose")
def transposed_convolution(
    x: V,
    w: V,
    bias: V = None,
    *,
    auto_pad: str,
    group: int,
    kernel_shape: Sizes = (),
    pads: Sizes = (),
    strides: Sizes = (),
    dilations: Sizes = (),
    output_padding: Sizes = (),
    output_shape: Sizes = (),
) -> V:
    check_kernel(w, kernel_shape)
    ends = {"output_padding": output_padding, "output_shape": output_shape[2 - len(sizes(x)) :]}
    result = TransposedConvolution.of(x, w, groups=group, **ends, **_geometry(auto_pad, pads, strides, dilations))
    return result if bias is None else result + per_channel(bias, w)


def _window(kernel_shape: Sizes, ceil_mode: int = 0, **geometry: Any) -> dict[str, Any]:
    return {"kernel": kernel_shape, "ceil_mode": bool(ceil_mode), **_geometry(**geometry)}


@imports("MaxPool")
def max_pool(x: V, *, output_count: int, storage_order: int = 0, **window: Any) -> list[V]:
    results = MaxPool._call(x, **_window(**window))
    if output_count > 1:
        results += MaxPoolIndices._call(x, column_major=bool(storage_order), **_window(**window))
    return results


@imports("AveragePool")
def average_pool(x: V, *, count_include_pad: int, **window: Any) -> list[V]:
    return AveragePool._call(x, count_include_pad=bool(count_include_pad), **_window(**window))


imports("LpPool")(lambda x, *, p, **window: LpPool._call(x, p=p, **_window(**window)))


# Normalisation


def _moments(x: V, axes: tuple[int, ...]) -> tuple[V, V, V]:
    """The mean, the deviations from it and the variance, all of x's rank."""
    mean = f.mean(x, axes, keepdims=True)
    deviations = x - mean
    return mean, deviations, f.mean(f.square(deviations), axes, keepdims=True)


def _standardised(x: V, axes: tuple[int, ...], epsilon: float) -> V:
    _, deviations, variance = _moments(x, axes)
    return deviations * f.rsqrt(variance + epsilon)


@imports("BatchNormalization")
def batch_normalization(
    x: V,
    scale: V,
    bias: V,
    mean: V,
    variance: V,
    *,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
    spatial: int = 1,
) -> list[V]:
    running = []
    if training_mode:
        axes = (0, *spatial_axes(x))
        found = f.mean(x, axes), f.var(x, axes)
        running = [old * momentum + new * (1 - momentum) for old, new in zip((mean, variance), found, strict=True)]
        mean, variance = found
    factor = scale * f.rsqrt(variance + epsilon)
    return [(x - per_channel(mean, x)) * per_channel(factor, x) + per_channel(bias, x), *running]


@imports("InstanceNormalization")
def instance_normalization(x: V, scale: V, bias: V, *, epsilon: float) -> V:
    return _standardised(x, spatial_axes(x), epsilon) * per_channel(scale, x) + per_channel(bias, x)


@imports("GroupNormalization", changed_in=21)
def group_normalization(x: V, scale: V, bias: V, *, epsilon: float, num_groups: int, legacy: bool,
                        stash_type: int = 1) -> V:  # fmt: skip
    shape = sizes(x)
    if num_groups < 1 or size_of(x, 1) % num_groups:
        raise ValueError(f"{shape[1]} channels do not make {num_groups} equal groups")
    groups = f.reshape(x, (shape[0], num_groups, shape[1] // num_groups, math.prod(shape[2:])))
    factors = (num_groups, 1 if legacy else -1, 1)  # at first, a whole group shared its scale and bias
    return f.reshape(
        _standardised(groups, (2, 3), epsilon) * f.reshape(scale, factors) + f.reshape(bias, factors), shape
    )


def _trailing_axes(x: V, axis: int) -> tuple[int, ...]:
    return tuple(range(axis, 0) if axis < 0 else range(axis_of(x, axis), rank(x)))


@imports("LayerNormalization")
def layer_normalization(
    x: V, scale: V, bias: V = None, *, axis: int, epsilon: float, stash_type: int, output_count: int
) -> list[V]:
    mean, deviations, variance = _moments(x, _trailing_axes(x, axis))
    inverse = f.rsqrt(variance + epsilon)
    scaled = deviations * inverse * scale
    statistics = [cast(each, dtype_numbered(stash_type)) for each in (mean, inverse)[: output_count - 1]]
    return [scaled if bias is None else scaled + bias, *statistics]


@imports("RMSNormalization")
def rms_normalization(x: V, scale: V, *, axis: int, epsilon: float, stash_type: int) -> V:
    return x * f.rsqrt(f.mean(f.square(x), _trailing_axes(x, axis), keepdims=True) + epsilon) * scale


@imports("LRN")
def local_response_normalization(x: V, *, alpha: float, beta: float, bias: float, size: int) -> V:
    if size < 1:
        raise ValueError(f"size must be positive, not {size}")
    planes = f.reshape(x, (size_of(x, 0), size_of(x, 1), math.prod(sizes(x)[2:])))  # runtimes pool over few axes
    result = normalize_locally(planes, 1, (size - 1) // 2, size // 2, bias=bias, alpha=alpha / size, beta=beta)
    return f.reshape(result, x.shape)
