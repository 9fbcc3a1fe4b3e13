"""Convolution over any number of spatial axes, and its gradients.

The weights are multiplied by a view of the windows, and are never rearranged. Our own kernel reads that view where it
is, for floats with the channels first. Otherwise, and for the images' gradient with strides, blocks of it are unfolded
into columns for BLAS. A depthwise convolution has too little to multiply for either to pay: it is a sum of shifted
views, which fuses.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..._executioner.cpu.products import multiply
from ..._ndarray import NDArray, defer
from .._core.operands import Shape, V, as_array, result_dtype, shape_of, working_dtype
from .arguments import Setting
from .sliding import MOST_SHIFTED_VIEWS, SlidingOp, Sweep, is_channels_last, padded, positions_of

# The columns unfolded at once. Smaller blocks stay in cache, but make BLAS pack the weights more often.
BLOCK_BYTES = 2 << 20
# Our kernel's vectors hold positions of one sample, so with fewer they would be nearly empty.
LEAST_POSITIONS = 4


def _windows(x: np.ndarray, sweeps: Sequence[Sweep]) -> np.ndarray:
    """A view [N, C, kernel..., positions...] of the padded x."""
    steps = list(zip(sweeps, x.strides[2:], strict=True))
    shape = (*x.shape[:2], *(sweep.size for sweep in sweeps), *positions_of(sweeps))
    strides = (*(sweep.dilation * step for sweep, step in steps), *(sweep.stride * step for sweep, step in steps))
    return as_strided(x, shape, x.strides[:2] + strides)


def _blocks(windows: np.ndarray, rank: int) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Cut the windows into runs of samples, or of one sample's rows: (samples, flat positions, their windows)."""
    count, rows, row_size = len(windows), windows.shape[2 + rank], math.prod(windows.shape[3 + rank :])
    rows_at_once = max(BLOCK_BYTES * count * rows // windows.nbytes, 1)
    samples_at_once = max(rows_at_once // rows, 1)
    rows_at_once = -(-rows // -(-rows // rows_at_once))  # evenly, so that no sliver is left
    for sample, row in itertools.product(range(0, count, samples_at_once), range(0, rows, rows_at_once)):
        samples = slice(sample, sample + samples_at_once)
        block = windows[(samples, *(slice(None),) * (1 + rank), slice(row, row + rows_at_once))]
        yield samples, slice(row * row_size, (row + rows_at_once) * row_size), block


def _grouped(images: np.ndarray, groups: int) -> np.ndarray:
    """[N, M, ...] as matrices [N, groups, M / groups, positions]."""
    return images.reshape(len(images), groups, images.shape[1] // groups, -1)


def _matrices(w: np.ndarray, groups: int) -> np.ndarray:
    return w.reshape(groups, len(w) // groups, -1)


def _convolve(sweeps: Sequence[Sweep], groups: int, out: np.ndarray, x: np.ndarray, w: np.ndarray) -> None:
    weights, results, windows = _matrices(w, groups), _grouped(out, groups), _windows(x, sweeps)
    if out.dtype.char in "fd" and results.shape[-1] >= LEAST_POSITIONS and x.flags.aligned and w.flags.aligned:
        by_group = windows.reshape(len(x), groups, -1, *windows.shape[2:])  # splitting an axis never copies
        multiply(results, weights, by_group, 1 + len(sweeps), len(sweeps))
        return
    for samples, positions, block in _blocks(windows, len(sweeps)):
        columns = block.reshape(len(block), groups, weights.shape[2], -1)
        np.matmul(weights, columns, out=results[samples, :, :, positions])


def _convolve_channels_last(
    sweeps: Sequence[Sweep], groups: int, out: np.ndarray, x: np.ndarray, w: np.ndarray
) -> None:
    rank = len(sweeps)
    weights, results = w.reshape(-1, w.shape[-1]), out.reshape(len(out), -1, out.shape[-1])
    order = (0, *range(2 + rank, 2 + 2 * rank), *range(2, 2 + rank), 1)
    for samples, positions, block in _blocks(_windows(x, sweeps), rank):
        rows = block.transpose(order).reshape(-1, len(weights))
        np.matmul(rows, weights, out=results[samples, positions].reshape(len(rows), -1))


def _image_gradient(sweeps: Sequence[Sweep], groups: int, out: np.ndarray, grad: np.ndarray, w: np.ndarray) -> None:
    out.fill(0)
    weights, grads = _matrices(w, groups).swapaxes(1, 2), _grouped(grad, groups)
    for samples, positions, block in _blocks(_windows(out, sweeps), len(sweeps)):
        columns = (weights @ grads[samples, :, :, positions]).reshape(block.shape)
        for tap in np.ndindex(w.shape[2:]):  # windows overlap, but one tap of them all does not
            block[:, :, *tap] += columns[:, :, *tap]


def _weight_gradient(sweeps: Sequence[Sweep], groups: int, out: np.ndarray, grad: np.ndarray, x: np.ndarray) -> None:
    total, grads = _matrices(out, groups), _grouped(grad, groups)
    if out.dtype.char in "fd" and x.flags.aligned and grad.flags.aligned:
        # The samples join the positions as the depth of one product, whose columns are the places of a window.
        rank, windows = len(sweeps), _windows(x, sweeps)
        by_group = windows.reshape(len(x), groups, -1, *windows.shape[2:])
        right = by_group.transpose(1, 0, *range(3 + rank, 3 + 2 * rank), *range(2, 3 + rank))
        multiply(total, np.moveaxis(grads, 0, 2).reshape(*total.shape[:2], -1), right, 1 + rank, 1 + rank)
        return
    out.fill(0)
    for samples, positions, block in _blocks(_windows(x, sweeps), len(sweeps)):
        # The samples join the positions, so that one product sums over both.
        columns = np.moveaxis(block, 0, 1 + len(sweeps)).reshape(groups, total.shape[2], -1)
        total += np.moveaxis(grads[samples, :, :, positions], 0, 2).reshape(*total.shape[:2], -1) @ columns.mT


def _is_reversible(sweep: Sweep) -> bool:
    return sweep.stride == 1 and max(sweep.border) < sweep.span


def _depthwise(x: V, w: V, sweeps: Sequence[Sweep]) -> V:
    x = padded(x, sweeps, 0, is_channels_last(x))
    per_channel = (slice(None), *(None,) * len(sweeps))
    terms = (
        x[:, :, *map(Sweep.tap, sweeps, tap)] * w[:, 0, *tap][per_channel]  # type: ignore[index]
        for tap in np.ndindex(w.shape[2:])
    )
    return functools.reduce(operator.add, terms)


class _Convolving(SlidingOp):
    """An op whose first inputs are the images x [N, C, ...] and the weights [M, C / groups, kernel...]."""

    groups = Setting(1)

    def _geometry(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _Convolving._settings}

    def _layout(self, x: Shape, w: Shape) -> tuple[Shape, list[Any]]:
        """The shape of the convolution, and the sweeps."""
        if operator.index(self.groups) < 1:
            raise ValueError(f"a convolution needs at least one group, not {self.groups}")
        ranked = x if w is None else w
        if ranked is None:
            return None, []
        x, w = self._image_shape(x, len(ranked) - 2), (None,) * len(ranked) if w is None else w
        if (w[0] or 0) % self.groups or (None not in (x[1], w[1]) and x[1] != w[1] * self.groups):
            raise ValueError(f"cannot convolve images {x} with weights {w} in {self.groups} group(s) of channels")
        sweeps = self._sweeps(x[2:], w[2:])
        return (x[0], w[0], *positions_of(sweeps)), sweeps

    def _defer(self, fill: Callable[..., None], sweeps: Sequence[Sweep], inputs: Sequence[V], shape: Any) -> V:
        if not all(value.size for value in inputs) or 0 in shape:
            return np.zeros_like(inputs[0], shape=shape)
        return defer(self.op_name, functools.partial(fill, sweeps, self.groups), inputs, shape, inputs[0].dtype)

    def _compute(self, *inputs: V) -> V:
        raise NotImplementedError

    def forward(self, *inputs: V) -> list[NDArray]:
        dtype: Any = result_dtype(*inputs)
        widened = (as_array(value).astype(working_dtype(dtype), copy=False) for value in inputs)
        return [self._compute(*widened).astype(dtype, copy=False)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [result_dtype(*self.args)]

    def _partial(self, position: int, x: V, w: V, grad: V) -> V:
        """The derivative of ``sum(convolution(x, w) * grad)`` by one of the three. It is linear in each."""
        if position == 2:
            return Convolution._call(x, w, **self._geometry())[0]
        return ConvolutionGradient._call(x, w, grad, position=position, **self._geometry())[0]


class Convolution(_Convolving, name="convolution", onnx="Conv", tf=("Conv2D", "DepthwiseConv2dNative"), imports=False):
    """The cross-correlation of images x [N, C, ...] with weights y [M, C / groups, kernel...], as [N, M, ...]."""

    _num_inputs = 2

    def _compute(self, *inputs: V) -> V:
        x, w = inputs
        shape: Any
        shape, sweeps = self._layout(x.shape, w.shape)
        if self.groups == len(w) > 1 and w.shape[1] == 1 and math.prod(w.shape[2:]) <= MOST_SHIFTED_VIEWS:
            return _depthwise(x, w, sweeps)
        if self.groups == 1 and (is_channels_last(x) if len(w) == 1 else abs(w.strides[0]) == w.itemsize):
            operands = padded(x, sweeps, 0, True), w.transpose(*range(2, w.ndim), 1, 0)
            last = self._defer(_convolve_channels_last, sweeps, operands, (shape[0], *shape[2:], shape[1]))
            return np.moveaxis(last, -1, 1)
        return self._defer(_convolve, sweeps, (padded(x, sweeps, 0, False), w), shape)

    def calculate_output_shape(self) -> list[Shape]:
        return [self._layout(shape_of(self.x), shape_of(self.y))[0]]

    def do_diff(self, grads: list[V]) -> list[V]:
        return [self._partial(i, self.x, self.y, grads[0]) if self._wants(i) else None for i in range(2)]


class ConvolutionGradient(_Convolving, name="convolution_gradient"):
    """The gradient of a convolution's images (`position` 0) or weights (1), from both and the gradient of its result.

    The input at `position` gives only its shape.
    """

    _num_inputs = 3
    position = Setting(0)

    def _compute(self, *inputs: V) -> V:
        x, w, grad = inputs
        shape, sweeps = self._layout(x.shape, w.shape)
        if grad.shape != shape:
            raise ValueError(f"a gradient of shape {grad.shape} does not suit a convolution of shape {shape}")
        if self.position:
            return self._defer(_weight_gradient, sweeps, (grad, padded(x, sweeps, 0, False)), w.shape)
        if w.size and grad.size and all(map(_is_reversible, sweeps)):
            return self._convolved_back(grad, w, sweeps)
        extents = (*x.shape[:2], *(sweep.length + sum(sweep.border) for sweep in sweeps))
        return self._defer(_image_gradient, sweeps, (grad, w), extents)[:, :, *(sweep.pixels for sweep in sweeps)]

    def _convolved_back(self, grad: V, w: V, sweeps: Sequence[Sweep]) -> V:
        """With strides of 1, the images' gradient is itself a convolution, with the kernels turned round."""
        by_group = w.reshape(self.groups, -1, *w.shape[1:]).swapaxes(1, 2)[..., *[slice(None, None, -1)] * len(sweeps)]
        turned = by_group.copy().reshape(-1, *by_group.shape[2:])
        padding = [sweep.span - 1 - sweep.border[side] for side in (0, 1) for sweep in sweeps]
        return Convolution._call(grad, turned, groups=self.groups, dilations=self.dilations, padding=padding)[0]

    def calculate_output_shape(self) -> list[Shape]:
        return [shape_of(self.y if self.position else self.x)]

    def do_diff(self, grads: list[V]) -> list[V]:
        factors = [grads[0] if i == self.position else value for i, value in enumerate(self.args)]
        return [self._partial(i, *factors) if i != self.position and self._wants(i) else None for i in range(3)]
