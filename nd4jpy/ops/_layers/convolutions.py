"""Transposed and morphological convolution, on images [N, C, ...] with any number of spatial axes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.operands import V, as_axes, result_dtype
from .._custom.arguments import Setting
from .._custom.convolution import ConvolutionGradient
from .._custom.sliding import SAME_PADDINGS, SlidingOp, Sweep, positions_of
from .formula import FormulaOp, Layout, choice, known, product, require_shape, zeros


class TransposedConvolution(FormulaOp, name="transposed_convolution"):
    """The adjoint of `Convolution`: x [N, C, ...] and weights [C, M / groups, kernel...] give [N, M, ...].

    `padding` lists the pixels to cut before each spatial axis and then those after; a negative amount adds zeros.
    `output_padding` adds pixels at the ends. "same_upper" and "same_lower" cut so that there are `strides` pixels for
    each of x's, and `output_shape` so that there are so many. An odd pixel is cut from the end only by "same_upper".
    """

    _num_inputs = 2
    groups = Setting(1)
    strides, dilations, padding, output_padding, output_shape = (Setting([]) for _ in range(5))

    def _configure(self, operands: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, ...]:
        for name, value in settings.items():
            if name != "groups" and value is not None and not isinstance(value, str):
                settings[name] = list(as_axes(value) or ())
        return super()._configure(operands, settings)

    def _axes(self, lengths: Sequence[Any], kernel: Sequence[Any]) -> list[Any]:
        """For each spatial axis, the pixels that the windows cover and those to cut before and after; or None."""
        rank, same = len(kernel), isinstance(self.padding, str) and choice(self.padding, SAME_PADDINGS, "padding")
        amounts = [0] * 2 * rank if same or not self.padding else self.padding
        columns = self.strides or [1] * rank, self.dilations or [1] * rank, self.output_padding or [0] * rank
        wanted = self.output_shape or [None] * rank
        if len(amounts) != 2 * rank or any(len(column) != rank for column in (*columns, wanted)):
            raise ValueError(f"{self.op_name} over {rank} spatial axes cannot take {self.properties}")
        found: list[Any] = []
        for axis, (length, size, stride, dilation, extra) in enumerate(zip(lengths, kernel, *columns, strict=True)):
            if min(stride, dilation) < 1 or extra < 0 or 0 in (size, length):
                raise ValueError(f"{self.op_name} needs pixels, and strides and dilations from 1: {self.properties}")
            if None in (length, size):
                found.append(None)
                continue
            full = (length - 1) * stride + (size - 1) * dilation + 1
            before, after = amounts[axis], amounts[rank + axis]
            if same or self.output_shape:
                excess = full + extra - (wanted[axis] if self.output_shape else length * stride)
                before = max(excess // 2 if same == "same_upper" else excess - excess // 2, 0)
                after = excess - before
            if before + after > full + extra:
                raise ValueError(f"{self.op_name} cannot cut {before + after} pixels from {full + extra}")
            found.append((full, before, after - extra))
        return found

    def infer(self, x: V, w: V) -> Sequence[Layout]:  # type: ignore[override]
        if (rank := x.ndim or w.ndim) is None:
            return [(None, result_dtype(x, w))]
        count, channels, *lengths = require_shape(x, [None] * max(rank, 3), "the images")
        channels, depth, *kernel = require_shape(w, [channels, None, *[None] * len(lengths)], "the weights")
        if operator.index(self.groups) < 1 or (channels or 0) % self.groups:
            raise ValueError(f"{channels} channels do not make {self.groups} equal groups")
        sizes = [axis and axis[0] - axis[1] - axis[2] for axis in self._axes(lengths, kernel)]
        return [((count, product(depth, self.groups), *sizes), result_dtype(x, w))]

    def compute(self, x: V, w: V) -> V:  # type: ignore[override]
        ((shape, dtype),) = self.infer(x, w)
        axes = self._axes(known(x.shape)[2:], known(w.shape)[2:])
        images = zeros((*known(shape)[:2], *(full for full, _, _ in axes)), dtype)
        (z,) = ConvolutionGradient._call(
            images, w, x, groups=self.groups, strides=self.strides, dilations=self.dilations
        )
        added = [(max(-before, 0), max(-after, 0)) for _, before, after in axes]
        z = self.f.pad(z, [(0, 0), (0, 0), *added]) if any(map(any, added)) else z
        return z[:, :, *(slice(max(before, 0), -after if after > 0 else None) for _, before, after in axes)]


class Dilation(SlidingOp, FormulaOp, name="dilation"):
    """The largest sum of a pixel and its weight in each window of x [N, C, ...], with weights [C, kernel...]."""

    _num_inputs = 2

    def _placed_windows(self, x: V, w: V) -> tuple[Any, list[Any]]:
        shape = self._image_shape(x.shape, known(w.ndim) - 1)
        return shape, self._sweeps(shape[2:], require_shape(w, [shape[1], *[None] * (w.ndim - 1)], "the weights")[1:])

    def infer(self, x: V, w: V) -> Sequence[Layout]:  # type: ignore[override]
        if w.ndim is None:
            return [(None, result_dtype(x, w))]
        shape, sweeps = self._placed_windows(x, w)
        return [((*shape[:2], *positions_of(sweeps)), result_dtype(x, w))]

    def compute(self, x: V, w: V) -> V:  # type: ignore[override]
        f, sweeps = self.f, known(tuple(self._placed_windows(x, w)[1]))
        dtype = known(result_dtype(x, w))
        lowest = -np.inf if dtype.kind == "f" else int(np.iinfo(dtype).min)
        borders = [(0, 0), (0, 0), *(sweep.border for sweep in sweeps)]
        inside = np.pad(np.ones([sweep.length for sweep in sweeps], bool), borders[2:])
        x = f.pad(x, borders)

        def term(tap: tuple[int, ...]) -> V:
            places = tuple(map(Sweep.tap, sweeps, tap))
            sums = x[:, :, *places] + w[:, *tap, *[None] * len(tap)]
            return sums if inside[places].all() else f.where(inside[places], sums, lowest)

        # Of tied pixels the first gets the gradient.
        return functools.reduce(lambda a, b: f.where((b > a) | (b != b), b, a), map(term, np.ndindex(w.shape[1:])))
