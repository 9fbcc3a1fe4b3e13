"""Sliding windows over images of shape [N, C, H, W]: their geometry, and the ops that unfold and fold them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._kernels import special
from ..._ndarray import NDArray, defer
from .._core.operands import Shape, V, working_dtype
from .arguments import IntArg
from .linear import LinearOp


class Window(NamedTuple):
    """How a window moves along one axis of an image."""

    size: int
    stride: int
    padding: int
    dilation: int

    def checked(self) -> Window:
        if min(self.size, self.stride, self.dilation) < 1 or self.padding < 0 or max(self) >= 2**31:
            raise ValueError(f"a window needs a size, stride and dilation from 1 and a padding from 0, not {self}")
        return self

    def positions(self, length: int | None, stated: int = -1) -> int | None:
        """How many places the window takes in an axis of this length, unless that is stated."""
        if stated >= 0 or length is None:
            return stated if stated >= 0 else None
        room = length + 2 * self.padding - (self.size - 1) * self.dilation - 1
        if room < 0:
            raise ValueError(f"{self} does not fit in an axis of size {length}")
        return room // self.stride + 1


def with_rank(shape: Shape, rank: int, layout: str) -> Any:
    if shape is not None and len(shape) != rank:
        raise ValueError(f"x must have the shape {layout}, not {shape}")
    return (None,) * rank if shape is None else shape


def planes(values: np.ndarray) -> np.ndarray:
    """The samples and channels as one axis, laid out as the kernels need. An output array stays shared."""
    return np.require(values, requirements=["C", "A"]).reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def _queue(kernel: Any, x: NDArray, shape: tuple[int, ...], down: Window, across: Window) -> NDArray:
    if x.dtype.kind == "c" or x.dtype.itemsize > 8:
        raise TypeError(f"sliding windows need real numbers of up to 64 bits, not {x.dtype}")
    dtype = np.dtype(working_dtype(x.dtype).type if x.dtype.kind == "f" else np.int64)

    def fill(out: np.ndarray, values: np.ndarray) -> None:
        if kernel is special.col2im:
            out.fill(0)
        kernel(planes(values), planes(out), down._asdict(), across._asdict())

    name = "col2im" if kernel is special.col2im else "im2col"
    return defer(name, fill, [x.astype(dtype, copy=False)], shape, dtype).astype(x.dtype, copy=False)


class Unfold(LinearOp, name="im2col"):
    """Transform 37 as a custom op: the windows of x, of shape [N, C, kH, kW, oH, oW]."""

    _num_i_args, _gives_views = 8, False
    kh, kw, sh, sw, ph, pw, dh, dw = (IntArg(position) for position in range(8))
    oh, ow = IntArg(8, default=-1), IntArg(9, default=-1)

    def _windows(self) -> tuple[Window, Window]:
        return Window(self.kh, self.sh, self.ph, self.dh).checked(), Window(
            self.kw, self.sw, self.pw, self.dw
        ).checked()

    def output_shape(self, shape: Any, *others: V) -> Any:
        samples, channels, height, width = with_rank(shape, 4, "[N, C, H, W]")
        down, across = self._windows()
        return samples, channels, self.kh, self.kw, down.positions(height, self.oh), across.positions(width, self.ow)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return _queue(special.im2col, x, self.output_shape(x.shape), *self._windows())

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        return _queue(special.col2im, _of_shape(grad, self.output_shape(x.shape)), x.shape, *self._windows())


class Fold(LinearOp, name="col2im"):
    """Transform 36 as a custom op: the windows in x added up into images of shape [N, C, h, w]."""

    _num_i_args, _gives_views = 8, False
    sh, sw, ph, pw, h, w, dh, dw = (IntArg(position) for position in range(8))

    def _windows(self) -> tuple[Window, Window]:
        """The kernels take the window's size from the columns' shape."""
        return Window(1, self.sh, self.ph, self.dh).checked(), Window(1, self.sw, self.pw, self.dw).checked()

    def output_shape(self, shape: Any, *others: V) -> Any:
        self._windows()
        if min(self.h, self.w) < 0:
            raise ValueError(f"an image cannot have the size {self.h} by {self.w}")
        return *with_rank(shape, 6, "[N, C, kH, kW, oH, oW]")[:2], self.h, self.w

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return _queue(special.col2im, x, self.output_shape(x.shape), *self._windows())

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        return _queue(special.im2col, _of_shape(grad, self.output_shape(x.shape)), x.shape, *self._windows())


def _of_shape(grad: NDArray, shape: tuple[int, ...]) -> NDArray:
    """The kernels trust their operands to have matching planes."""
    if grad.shape != shape:
        raise ValueError(f"a gradient of shape {grad.shape} does not suit an output of shape {shape}")
    return grad
