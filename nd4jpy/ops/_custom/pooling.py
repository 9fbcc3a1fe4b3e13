"""Pooling over any number of spatial axes.

A window's maximum or sum can be taken one axis at a time. Along an axis it is a chain of elementwise ops on shifted
views, which fuses into one pass.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._ndarray import NDArray, adopt
from .._core.operands import Shape, V, as_array, dtype_of, float_dtype, shape_of, working_dtype
from .arguments import Setting
from .linear import Backprop, LinearOp
from .sliding import MOST_SHIFTED_VIEWS, SlidingOp, Sweep, is_channels_last, padded, positions_of


def _along(x: V, axis: int, index: slice) -> V:
    return x[(*(slice(None),) * axis, index)]


def _pooled(x: V, sweeps: Sequence[Sweep], combine: np.ufunc, fill: Any) -> V:
    """The windows of x reduced by `np.add` or `np.maximum`."""
    x = padded(x, sweeps, fill, is_channels_last(x))
    for axis, sweep in enumerate(sweeps, 2):
        if 0 < 4 * sweep.positions < sweep.size:  # a few wide windows, as in global pooling
            windows = [_along(x, axis, sweep.window(position)) for position in range(sweep.positions)]
            parts = [(np.sum if combine is np.add else np.max)(window, axis, keepdims=True) for window in windows]
            x = (parts[0] if len(parts) == 1 else np.concatenate(parts, axis)).astype(x.dtype, copy=False)
        else:
            x = functools.reduce(combine, (_along(x, axis, sweep.tap(offset)) for offset in range(sweep.size)))
    return x.copy("K") if all(sweep.size == 1 for sweep in sweeps) else x


def _spread(values: V, sweeps: Sequence[Sweep]) -> V:
    """The adjoint of summing windows: each value is added to all the pixels of its window."""
    for axis, sweep in enumerate(sweeps, 2):
        shape = (*values.shape[:axis], sweep.length + sum(sweep.border), *values.shape[axis + 1 :])
        total = np.zeros_like(values, shape=shape)
        for offset in range(sweep.size):
            target = _along(total, axis, sweep.tap(offset))
            target += values
        values = _along(total, axis, sweep.pixels)
    return values


def _to_winners(grad: V, x: V, z: V, sweeps: Sequence[Sweep]) -> V:
    """The gradient of a maximum over windows with no padding, by shifted views, so that no index need be read."""
    total = np.zeros_like(x, grad.dtype)
    for tap in np.ndindex(*(sweep.size for sweep in sweeps)):
        place = slice(None), slice(None), *map(Sweep.tap, sweeps, tap)
        pixels, target = x[place], total[place]
        wins = (pixels == z) | (pixels != pixels)
        target += np.where(wins, grad, 0)
        grad = np.where(wins, 0, grad)
    return total


def _lowest(dtype: np.dtype) -> Any:
    if dtype.kind not in "iuf":
        raise TypeError(f"max pooling needs real numbers, not {dtype}")
    return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


def _widened(x: V) -> V:
    return x.astype(working_dtype(float_dtype(x.dtype)), copy=False)


class _Pooling(SlidingOp):
    """`kernel` is the window's size along each spatial axis. With `ceil_mode`, a last window may hang over the end."""

    kernel = Setting()
    ceil_mode = Setting(False)

    def _sweeps_over(self, shape: Shape) -> list[Any]:
        return self._sweeps(self._image_shape(shape, len(self.kernel))[2:], self.kernel, self.ceil_mode)

    def _geometry(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _Pooling._settings}

    def calculate_output_shape(self) -> list[Shape]:
        shape = self._image_shape(shape_of(self.x), len(self.kernel))
        return [(*shape[:2], *positions_of(self._sweeps_over(shape)))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        dtype = dtype_of(self.x)
        return [None if dtype is None else float_dtype(dtype)]


class MaxPool(_Pooling, name="max_pool", onnx="MaxPool", tf=("MaxPool", "MaxPool3D"), imports=False):
    """The largest pixel of each window of x [N, C, ...]. The first of tied pixels gets the gradient."""

    def forward(self, *inputs: V) -> list[NDArray]:
        x = as_array(inputs[0])
        return [_pooled(x, self._sweeps_over(x.shape), np.maximum, _lowest(x.dtype))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)]

    def do_diff(self, grads: list[V]) -> list[V]:
        f = self.f
        if all(isinstance(value, NDArray) for value in (self.x, self.z, grads[0])):
            sweeps = self._sweeps_over(self.x.shape)
            if math.prod(self.kernel) <= MOST_SHIFTED_VIEWS and not any(any(sweep.border) for sweep in sweeps):
                return [_to_winners(grads[0], self.x, self.z, sweeps)]
        (winners,) = MaxPoolIndices._call(self.x, **self._geometry())
        flat = f.scatter_add(f.reshape(f.zeros_like(self.x), -1), winners, f.where(winners < 0, 0, grads[0]))
        return [f.reshape_as(flat, self.x)]


class MaxPoolIndices(_Pooling, name="max_pool_indices"):
    """Where in the flattened x each result of `MaxPool` comes from, or -1 for a window of padding alone.

    With `column_major`, the pixels of a channel are numbered with the first spatial axis running fastest.
    """

    column_major = Setting(False)

    def forward(self, *inputs: V) -> list[NDArray]:
        x = as_array(inputs[0])
        sweeps, pixels = self._sweeps_over(x.shape), math.prod(x.shape[2:])
        order: Any = "F" if self.column_major else "C"
        numbers = np.arange(pixels, dtype=np.int64).reshape((1, 1, *x.shape[2:]), order=order)
        values, places = padded(x, sweeps, _lowest(x.dtype), is_channels_last(x)), padded(numbers, sweeps, -1, False)
        places = adopt(places)
        for axis, sweep in reversed(list(enumerate(sweeps, 2))):  # last axis first, so that ties go in row-major order
            best, winners = _along(values, axis, sweep.tap(0)), _along(places, axis, sweep.tap(0))
            for tap in map(sweep.tap, range(1, sweep.size)):
                rival = _along(values, axis, tap)
                stays = ((rival <= best) | (best != best)) & (winners >= 0)
                best, winners = np.where(stays, best, rival), np.where(stays, winners, _along(places, axis, tap))
            values, places = best, winners
        planes = np.arange(math.prod(x.shape[:2]), dtype=np.int64).reshape(x.shape[:2] + (1,) * len(sweeps))
        return [np.where(places < 0, -1, places + adopt(planes * pixels))]  # type: ignore[list-item]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [np.dtype(np.int64)]

    def do_diff(self, grads: list[V]) -> list[V]:
        return [None]


class SumPool(_Pooling, LinearOp, name="sum_pool"):
    """The sum of each window of x [N, C, ...]."""

    def _scaled(self, values: V, sweeps: Sequence[Sweep]) -> V:
        return values

    def apply(self, x: NDArray, *others: V) -> NDArray:
        sweeps = self._sweeps_over(x.shape)
        return self._scaled(_pooled(_widened(x), sweeps, np.add, 0), sweeps).astype(float_dtype(x.dtype), copy=False)

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        sweeps = self._sweeps_over(x.shape)
        return _spread(self._scaled(_widened(grad), sweeps), sweeps).astype(grad.dtype, copy=False)


class AveragePool(SumPool, name="average_pool", onnx="AveragePool", tf=("AvgPool", "AvgPool3D"), imports=False):
    """The mean of each window of x [N, C, ...]. Padding counts as pixels of 0 only with `count_include_pad`."""

    count_include_pad = Setting(False)

    def _counts(self, sweep: Sweep) -> np.ndarray:
        """How many pixels each window along one axis is divided by."""
        low, high = (-sweep.before, sweep.length + sweep.after) if self.count_include_pad else (0, sweep.length)
        starts = np.arange(sweep.positions) * sweep.stride - sweep.before
        first, end = (np.clip(-((starts - bound) // sweep.dilation), 0, sweep.size) for bound in (low, high))
        return end - first

    def _scaled(self, values: V, sweeps: Sequence[Sweep]) -> V:
        counts = np.maximum(functools.reduce(np.multiply.outer, map(self._counts, sweeps)), 1)
        if counts.size and counts.min() == counts.max():
            return values / int(counts.max())
        return values / adopt(counts.astype(values.dtype))


class LpPool(_Pooling, name="lp_pool", onnx="LpPool", imports=False):
    """The `p`-norm of each window of x [N, C, ...]."""

    p = Setting(2)

    def _sweeps_over(self, shape: Shape) -> list[Any]:
        if not 0 < self.p < math.inf:
            raise ValueError(f"the p of lp_pool must be positive and finite, not {self.p}")
        return super()._sweeps_over(shape)

    def forward(self, *inputs: V) -> list[NDArray]:
        x = as_array(inputs[0])
        totals = _pooled(abs(_widened(x)) ** self.p, self._sweeps_over(x.shape), np.add, 0)
        return [(totals ** (1 / self.p)).astype(float_dtype(x.dtype), copy=False)]

    def do_diff(self, grads: list[V]) -> list[V]:
        f, x, z = self.f, self.x, self.z
        shares = grads[0] / f.where(z == 0, 1, z) ** (self.p - 1)  # the slope at 0 is taken as 0
        (spread,) = Backprop._call(shares, x, of=SumPool.op_name, settings=self._geometry())
        return [spread * f.sign(x) * f.where(x == 0, 1, f.abs(x)) ** (self.p - 1)]
