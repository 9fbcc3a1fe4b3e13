"""Ops that give one value the shape of another. Gradients need them where a graph's shapes are not yet known."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ..._ndarray import NDArray, adopt, core
from .op import Op, OpType, Reads, reads_no_values
from .operands import (
    Axes,
    Shape,
    V,
    as_array,
    as_axes,
    dtype_of,
    is_known,
    reduced_shape,
    resolve_axes,
    shape_of,
)


def aligned_shape(y: Shape, x: Shape, dimensions: tuple[int, ...] | None) -> Shape:
    """The shape of x's rank in which y spans `dimensions` of x, or all of x. Axes of size 1 do not count."""
    return _aligned_shape(y, x, None if dimensions is None else tuple(dimensions))


@functools.lru_cache(maxsize=256)
def _aligned_shape(y: Shape, x: Shape, dimensions: tuple[int, ...] | None) -> Shape:
    if x is None or (y == x and is_known(x) and dimensions is None):
        return x
    axes = resolve_axes(dimensions, len(x))
    spanning = tuple(size if axis in axes else 1 for axis, size in enumerate(x))
    if y is None or not is_known(x) or not is_known(y):
        return spanning if y is not None and len(y) <= len(axes) else (None,) * len(x)
    for shape in (spanning, x):
        if [size for size in y if size != 1] == [size for size in shape if size != 1]:
            return shape
    where = "x" if dimensions is None else f"dimensions {list(dimensions)} of x"
    raise ValueError(f"y of shape {y} does not match {where}, whose shape is {x}")


class LikeOp(Op):
    """An op on x that reads only the shape of its second input."""

    family = "layout"
    op_type = OpType.SHAPE

    def __init__(self, x: V, like: V, *, dimensions: Axes = None) -> None:
        self.dimensions = as_axes(dimensions)
        self._bind(x, like)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {} if self.dimensions is None else {"dimensions": list(self.dimensions)}

    @classmethod
    def _reads(cls) -> Reads:
        return reads_no_values

    def _shape(self, x: Shape, like: Shape) -> Shape:
        return like

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands."""
        return [as_array(inputs[0]).reshape(self._shape(*map(shape_of, inputs)))]

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of z."""
        return [self._shape(*map(shape_of, self.args))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of x."""
        return [dtype_of(self.x)]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x; the other input gives only a shape."""
        return [self.f.reshape_as(grads[0], self.x), None]


class ReshapeAs(LikeOp, num=1000, name="reshape_as"):
    """x in the shape of the second input."""


class Align(LikeOp, num=1001, name="align"):
    """x with axes of size 1 added, so that it spans `dimensions` of the second input."""

    def _shape(self, x: Shape, like: Shape) -> Shape:
        return aligned_shape(x, like, self.dimensions)


class KeepDims(LikeOp, num=1002, name="keep_dims"):
    """x, a reduction of the second input along `dimensions`, with those axes put back at size 1."""

    def _shape(self, x: Shape, like: Shape) -> Shape:
        return reduced_shape(like, self.dimensions, keepdims=True)


class BroadcastLike(LikeOp, num=1003, name="broadcast_like"):
    """x broadcast to the shape of the second input."""

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands."""
        return [broadcast_to(as_array(inputs[0]), shape_of(inputs[1]))]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x; the other input gives only a shape."""
        return [self.f.sum_like(grads[0], self.x), None]


class SumLike(LikeOp, num=1004, name="sum_like"):
    """x summed over the axes along which the second input was broadcast."""

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands."""
        return [sum_to(as_array(inputs[0]), shape_of(inputs[1]))]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x; the other input gives only a shape."""
        return [self.f.broadcast_like(grads[0], self.x), None]


class ElementCount(Op, num=1005, name="element_count"):
    """The number of elements of x that a reduction along `dimensions` combines, as a scalar of `dtype`."""

    family = "layout"
    op_type = OpType.SHAPE

    def __init__(self, x: V, *, dimensions: Axes = None, dtype: Any = "int64") -> None:
        self.dimensions, self.dtype = as_axes(dimensions), np.dtype(dtype)
        self._bind(x)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {"dimensions": None if self.dimensions is None else list(self.dimensions), "dtype": self.dtype.name}

    def forward(self, *inputs: V) -> list[NDArray]:
        """Count the elements of `inputs[0]`."""
        return [adopt(np.array(count_along(shape_of(inputs[0]), self.dimensions), self.dtype))]

    def calculate_output_shape(self) -> list[Shape]:
        """That of a scalar."""
        return [()]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype asked for."""
        return [self.dtype]

    def do_diff(self, grads: list[V]) -> list[V]:
        """A count does not depend on the values."""
        return [None]


def count_along(shape: Any, axes: tuple[int, ...] | None) -> Any:
    """The number of elements in a slice along `axes`, or None if it is unknown."""
    if shape is None:
        return None
    sizes = shape if axes is None else [shape[axis] for axis in resolve_axes(axes, len(shape))]
    return None if None in sizes else math.prod(sizes)


def broadcast_to(x: Any, shape: Any) -> Any:
    """`x` itself if it has `shape`, else a broadcast view."""
    if x.shape == shape:
        return x
    # NumPy would read a pending scalar, and so run the queue in the middle of a backward pass.
    return np.broadcast_to(core.as_array(x) if isinstance(x, NDArray) else x, shape)


def sum_to(x: Any, shape: Any) -> Any:
    """The adjoint of broadcasting an array of `shape` to that of `x`."""
    if x.shape == shape:
        return x
    x = broadcast_to(x, np.broadcast_shapes(x.shape, shape))
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size != x.shape[axis])
    return (x.sum(axes, dtype=x.dtype) if axes else x).reshape(shape)
