"""TensorFlow's batch normalisation, and its losses on normalised logits."""

from __future__ import annotations

import functools

import numpy as np

from ..._autodiff.numpy_calls.table import rank
from ...ops import _functions as f
from ...ops._core.operands import V, is_known
from .converters import FLOAT, cast, converts, require_rank, size_along, widened
from .networks import channels_are_last, per_channel
from .selections import NonNegative

BATCH_NORMS = {"FusedBatchNorm": 5, "FusedBatchNormV2": 5, "FusedBatchNormV3": 6}  # with their numbers of outputs
_NORM_OUTPUTS = ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3")


def _batch_norm(
    count: int,
    x: V,
    *statistics: V,
    epsilon: float = float(np.float32(1e-4)),
    data_format: str = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> list[V]:
    """The further outputs are the running mean and variance, and then those that x was normalised by."""
    last = channels_are_last(data_format, 2, 3)
    require_rank(x, f"an input in format {data_format}", len(data_format), len(data_format))
    if x.shape is None:
        x = f.permute(x, range(len(data_format)))  # which checks the rank when it runs, and tells it to the graph
    wide = cast(x, statistics[0].dtype)
    running = used = list(statistics[2:])
    if is_training:
        axes = tuple(axis for axis in range(x.ndim) if axis != (x.ndim - 1 if last else 1))
        used, samples = [f.mean(wide, axes), f.var(wide, axes)], f.element_count(x, axes, wide.dtype)
        found = [used[0], used[1] * samples / (max if isinstance(samples, int) else f.maximum)(samples - 1, 1)]
        # At a factor of 1 the old statistics may be empty.
        running = found if exponential_avg_factor == 1 else [
            old + (new - old) * exponential_avg_factor for old, new in zip(running, found, strict=True)
        ]  # fmt: skip
    scale, offset, mean, variance = (per_channel(numbers, x, last) for numbers in (*statistics[:2], *used))
    y = (wide - mean) * (scale * f.rsqrt(variance + epsilon)) + offset
    return [y, *running, *used, np.zeros((), scale.dtype)][:count]


for _op_type, _count in BATCH_NORMS.items():
    converts(_op_type, "Tffff", FLOAT, result=["T", *[1] * (_count - 1)], outputs=_NORM_OUTPUTS[:_count])(
        functools.partial(_batch_norm, _count)
    )


@converts("SoftmaxCrossEntropyWithLogits", "TT", FLOAT, outputs=("loss", "backprop"))
def cross_entropy(logits: V, labels: V) -> list[V]:
    logits, labels = widened(logits), widened(labels)
    if not (is_known(logits.shape) and logits.shape == labels.shape):
        logits = logits + f.zeros_like(labels)  # either may be broadcast
    require_rank(logits, "the logits", 2, 2)
    return [-f.sum(labels * f.log_softmax(logits, -1), -1), f.softmax(logits, -1) - labels]


@converts("SparseSoftmaxCrossEntropyWithLogits", "Ti", FLOAT, outputs=("loss", "backprop"))
def sparse_cross_entropy(logits: V, labels: V) -> list[V]:
    if rank(logits) != 2 or size_along(logits, 0) != size_along(labels, 0) or rank(labels) != 1:
        raise ValueError(f"logits of shape {logits.shape} do not suit labels of shape {labels.shape}")
    index = f.cumsum(f.cast(f.ones_like(labels), np.int64), 0, exclusive=True), NonNegative.of(labels)
    logits = widened(logits)
    return [-f.getitem(f.log_softmax(logits, -1), index), f.scatter_add(f.softmax(logits, -1), index, -1)]
