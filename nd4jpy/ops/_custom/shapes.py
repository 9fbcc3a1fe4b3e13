"""Custom ops that show an array's elements under another shape or order."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._ndarray import NDArray, array, core
from .._core.operands import Shape, V, as_array, broadcast_shapes, shape_of, shapes_agree
from .._core.routes import Call, Copy, Route
from .arguments import IntArg, IntArgs
from .base import DynamicCustomOp
from .linear import LinearOp, is_unknown, unknown_sizes


class Identity(LinearOp, name="identity", onnx="Identity", tf="Identity"):
    """z = x. The gradient is passed on as it is."""

    _allows_inplace = True
    _is_plain = True

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return x[...]

    def _short_route(self) -> Route:
        return Copy(Call(operator.getitem, ...))

    def do_diff(self, grads: list[V]) -> list[V]:
        return [grads[0]]


def _reshaped(x: NDArray, shape: tuple[int, ...]) -> NDArray:
    view = core.reshaped(x, shape)
    return view if isinstance(view, NDArray) else x.reshape(shape)


class _Rearranging(LinearOp):
    """An op that takes a list of integers after x, or as a second input, and can change x's shape in place."""

    _num_i_args, _optional_inputs, _allows_inplace = -2, 1, True
    _is_plain = True

    def _short_route(self) -> Route:
        """For an op that keeps the elements in their order."""
        return Copy(Call(_reshaped, self.calculate_output_shape()[0]))

    def _rebinds_x(self) -> bool:
        return self.in_place and self.calculate_output_shape()[0] != self.x.shape


class Transpose(_Rearranging, name="transpose", onnx="Transpose", tf="Transpose", imports=False):
    """x with its axes reversed, or in the order `dims`."""

    _listed, _takes_result = "dims", True
    onnx_attributes, _tensorflow_inputs = {"perm": "dims"}, {1: "dims"}
    dims = IntArgs(0)

    def _axes(self, rank: int, others: tuple[V, ...]) -> Any:
        dims = self._integers(self.dims, others)
        if is_unknown(dims):
            return None
        if dims and (len(dims) != rank or sorted(axis + rank * (axis < 0) for axis in dims) != list(range(rank))):
            normalize_axis_tuple(dims, rank, "dims", allow_duplicate=True)
            raise ValueError(f"dims {list(dims)} must name each of the {rank} axes of x once")
        return tuple(axis % rank for axis in dims) or tuple(reversed(range(rank)))

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return x.transpose(self._axes(x.ndim, others))

    def _short_route(self) -> Route:
        return Copy(Call(NDArray.transpose, self._axes(self.x.ndim, ())))

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        return grad.transpose(_inverse(self._axes(x.ndim, others)))

    def output_shape(self, shape: Any, *others: V) -> Shape:
        if shape is None and self.dims:
            shape = (None,) * len(self.dims)
        axes = None if shape is None else self._axes(len(shape), others)
        return unknown_sizes(shape) if axes is None else tuple(shape[axis] for axis in axes)

    def do_diff(self, grads: list[V]) -> list[V]:
        if len(self.args) > 1:
            return super().do_diff(grads)
        return Permute._call(grads[0], dims=_inverse(self._axes(len(self.dims), ())))


class Permute(Transpose, name="permute", onnx="Transpose", tf="Transpose"):
    """Output axis i is axis dims[i] of x: ``Permute(x, dims)``.

    ``Permute(x, result, *dims)`` writes into `result`.
    The axes come from the integer arguments, or else from a second input; with neither, all axes are reversed.
    Negative axes count from the end. The gradient is the incoming one under the inverse permutation.
    """


def _inverse(axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(range(len(axes)), key=axes.__getitem__))


class Reshape(_Rearranging, name="reshape", onnx="Reshape", tf="Reshape", imports=False):
    """The elements of x, in row-major order, under a new `shape`. One size may be -1, for whatever is left."""

    _listed = "shape"
    shape = IntArgs(0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return x.reshape(self._integers(self.shape, others))

    def output_shape(self, shape: Any, *others: V) -> Shape:
        target = self._integers(self.shape, others)
        if is_unknown(target):
            return target
        free = [axis for axis, size in enumerate(target) if size < 0]
        if len(free) > 1:
            raise ValueError(f"the shape {target} can have only one unknown size")
        rest = None
        if not is_unknown(shape):
            total, fixed = math.prod(shape), math.prod(size for size in target if size >= 0)
            if (not fixed or total % fixed) if free else total != fixed:
                raise ValueError(f"cannot reshape an array of shape {shape} into shape {target}")
            rest = total // fixed if free else None
        return tuple(rest if size < 0 else size for size in target)


class ExpandDims(_Rearranging, name="expand_dims", onnx="Unsqueeze", tf="ExpandDims", imports=False):
    """x with new axes of size 1, at the positions `axes` of the result."""

    _listed = "axes"
    axes = IntArgs(0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return np.expand_dims(x, self._integers(self.axes, others))  # type: ignore[return-value]

    def output_shape(self, shape: Any, *others: V) -> Shape:
        axes = self._integers(self.axes, others)
        if shape is None or is_unknown(axes):
            return None if axes is None else unknown_sizes(shape, len(axes))
        rank, sizes = len(shape) + len(axes), iter(shape)
        added = normalize_axis_tuple(axes, rank)
        return tuple(1 if axis in added else next(sizes) for axis in range(rank))


class Squeeze(_Rearranging, name="squeeze", onnx="Squeeze", tf="Squeeze", imports=False):
    """x without the given `axes` of size 1, or without all such axes."""

    _listed = "axes"
    axes = IntArgs(0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return np.squeeze(x, self._integers(self.axes, others) or None)  # type: ignore[return-value]

    def output_shape(self, shape: Any, *others: V) -> Shape:
        axes = self._integers(self.axes, others)
        if shape is None or is_unknown(axes):
            return None if axes is None else unknown_sizes(shape, -len(axes))
        if not axes:
            return None if None in shape else tuple(size for size in shape if size != 1)
        removed = normalize_axis_tuple(axes, len(shape))
        if any(shape[axis] not in (1, None) for axis in removed):
            raise ValueError(f"cannot squeeze axes {axes} of shape {shape}: their sizes must be 1")
        return tuple(size for axis, size in enumerate(shape) if axis not in removed)


class BroadcastTo(LinearOp, name="broadcast_to", tf="BroadcastTo"):
    """x broadcast to `shape`."""

    _is_plain = True
    _num_i_args, _optional_inputs, _listed = -2, 1, "shape"
    shape = IntArgs(0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return np.broadcast_to(x, self._integers(self.shape, others))  # type: ignore[return-value]

    def output_shape(self, shape: Any, *others: V) -> Shape:
        target = self._integers(self.shape, others)
        if is_unknown(target):
            return target
        if min(target, default=0) < 0 or not shapes_agree(broadcast_shapes(shape, target), target):
            raise ValueError(f"cannot broadcast shape {shape} to {target}")
        return target

    def do_diff(self, grads: list[V]) -> list[V]:
        return [self.f.sum_like(grads[0], self.x)] + [None] * (len(self.args) - 1)


class AsMatrix(LinearOp, name="as_matrix"):
    """A 1-D x as one row, or as one `column`, the way a matrix product takes it. Higher ranks are left alone."""

    column = IntArg(0, default=0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return x.reshape(self.output_shape(x.shape))

    def output_shape(self, shape: Any, *others: V) -> Shape:
        if shape is None or len(shape) != 1:
            return shape
        return (*shape, 1) if self.column else (1, *shape)


class Flip(LinearOp, name="reverse", tf="ReverseV2", imports=False):
    """x in reverse order along `axes`, or along all axes."""

    _is_plain = True
    _num_i_args, _optional_inputs, _allows_inplace, _listed = -2, 1, True, "axes"
    axes = IntArgs(0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        axes = self._integers(self.axes, others)
        flipped = normalize_axis_tuple(axes, x.ndim) if axes or others else range(x.ndim)
        return x[(*(slice(None, None, -1 if axis in flipped else 1) for axis in range(x.ndim)), ...)]

    def output_shape(self, shape: Any, *others: V) -> Shape:
        if shape is not None and not is_unknown(axes := self._integers(self.axes, others)):
            normalize_axis_tuple(axes, len(shape))
        return shape

    def do_diff(self, grads: list[V]) -> list[V]:
        return Flip._call(grads[0], *self.args[1:], axes=self.axes) + [None] * (len(self.args) - 1)


class Roll(LinearOp, name="roll", tf="Roll", imports=False):
    """x with its elements moved `shift` places along each of `axes`, or in row-major order, wrapping round."""

    _is_plain = True
    _num_i_args, _allows_inplace, _gives_views = 1, True, False
    shift = IntArg(0)
    axes = IntArgs(1)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        return np.roll(x, self.shift, self.axes or None)  # type: ignore[return-value]

    def output_shape(self, shape: Any, *others: V) -> Shape:
        if shape is not None:
            normalize_axis_tuple(self.axes, len(shape), allow_duplicate=True)
        return shape

    def do_diff(self, grads: list[V]) -> list[V]:
        return Roll._call(grads[0], shift=-self.shift, axes=self.axes)


class ShapeOf(DynamicCustomOp, name="shape_of", onnx="Shape", tf="Shape", imports=False):
    """The shape of x as a 1-D int64 array."""

    _gives_views = False

    def forward(self, *inputs: V) -> list[NDArray]:
        return [array(as_array(inputs[0]).shape, np.int64)]

    def calculate_output_shape(self) -> list[Shape]:
        shape = shape_of(self.x)
        return [(None if shape is None else len(shape),)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [np.dtype(np.int64)]

    def do_diff(self, grads: list[V]) -> list[V]:
        return [None]
