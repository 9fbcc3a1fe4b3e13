"""Transforms in which an element of z depends on a whole slice of x."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._ndarray import NDArray, adopt, defer
from .._core.forms import Form
from .._core.legacy import LegacyOp
from .._core.op import OpType
from .._core.operands import (
    Axes,
    Shape,
    V,
    as_array,
    as_dimensions,
    dtype_of,
    float_dtype,
    resolve_axes,
    shape_of,
    working_dtype,
)
from .index_reductions import IMax


class SliceTransformOp(LegacyOp):
    """Transforms each slice of x that spans `dimensions`. z has the shape of x."""

    family = "transform"
    op_type = OpType.SPECIAL
    is_exec_special = True
    _imports = False
    _is_plain = True

    def __init__(self, *operands: Any, dimensions: Axes = None, **keywords: Any) -> None:
        self.dimensions = as_dimensions(dimensions)
        super().__init__(*operands, **keywords)

    def _positional_extras(self, form: Form) -> Sequence[float] | None:
        """Numbers after the rest are dimensions, as in ND4J's IsMax(x, z, n, 1)."""
        if form.numbers:
            self._place_dimensions(form.numbers)
        return form.extra_args or None

    def _place_dimensions(self, dimensions: Sequence[int]) -> None:
        if self.dimensions is not None:
            raise TypeError(f"{type(self).__name__} got its dimensions twice")
        self.dimensions = as_dimensions(dimensions)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {"dimensions": None if self.dimensions is None else list(self.dimensions), **super().properties}

    def _check(self) -> None:
        super()._check()
        if self.args and self._is_partial:
            raise ValueError(f"{type(self).__name__} works on whole slices, so n must be the length of x")

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of x."""
        shape = shape_of(self.x)
        if shape is not None:
            resolve_axes(self.dimensions, len(shape))
        return [shape]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of x."""
        return [dtype_of(self.x)]


class SoftMax(SliceTransformOp, num=38, name="old_softmax", onnx="Softmax", tf="Softmax"):
    """exp(x) / sum(exp(x)) without overflow. By default along the last axis, or down a column vector."""

    def _axes(self, shape: Shape) -> tuple[int, ...] | None:
        if self.dimensions is not None:
            return self.dimensions
        return None if shape is not None and len(shape) in (0, 2) and shape[1:] in ((), (1,)) else (-1,)

    def _normalise(self, shifted: V, axes: Any) -> V:
        weights = np.exp(shifted)
        return weights / np.sum(weights, axis=axes, keepdims=True)

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operand."""
        x = as_array(inputs[0])
        dtype, axes = float_dtype(x.dtype), self._axes(x.shape)
        if x.size == 0:
            return [x.astype(dtype)]
        x = x.astype(working_dtype(dtype), copy=False)
        return [self._normalise(x - np.max(x, axis=axes, keepdims=True), axes).astype(dtype, copy=False)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The float type of x."""
        dtype = dtype_of(self.x)
        return [None if dtype is None else float_dtype(dtype)]

    def _through_softmax(self, grad: V, softmax: V) -> V:
        return softmax * (grad - self.f.sum(grad * softmax, self._axes(shape_of(self.x)), keepdims=True))

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x, given that of the output."""
        return [self._through_softmax(grads[0], self.z)]


class SoftMaxDerivative(SoftMax, num=39, name="_softmaxderivative"):
    """s * (1 - s) with s the `SoftMax` of x: the diagonal of its Jacobian."""

    def _normalise(self, shifted: V, axes: Any) -> V:
        softmax = super()._normalise(shifted, axes)
        return softmax * (1 - softmax)

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x, given that of the output."""
        softmax = self.f.softmax(self.x, self.dimensions)
        return [self._through_softmax(grads[0] * (1 - 2 * softmax), softmax)]


class LogSoftMax(SoftMax, num=40, name="logsoftmax", onnx="LogSoftmax", tf="LogSoftmax"):
    """The logarithm of `SoftMax`, finite even where that underflows."""

    def _normalise(self, shifted: V, axes: Any) -> V:
        # The largest weight is 1. Summed with the others it would round away all of a result near 0.
        weights = np.exp(shifted)
        ones = np.floor(weights)
        ties = np.sum(ones, axis=axes, keepdims=True) - 1
        return shifted - np.log1p(np.sum(weights - ones, axis=axes, keepdims=True) + ties)

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x, given that of the output."""
        total = self.f.sum(grads[0], self._axes(shape_of(self.x)), keepdims=True)
        return [grads[0] - self.f.exp(self.z) * total]


def _mark_one(out: np.ndarray, position: np.ndarray) -> None:
    out.view(np.uint8).fill(0)  # NumPy fills bytes by memset, and wider types an element at a time
    out.put(position, 1)


class IsMax(SliceTransformOp, num=41, name="ismax", onnx="Hardmax"):
    """1 at the first largest element of each slice, else 0. The extra args are the count of dimensions, then each."""

    def __init__(
        self, *operands: Any, dimensions: Axes = None, extra_args: Sequence[float] | None = None, **keywords: Any
    ) -> None:
        if extra_args is not None and len(extra_args) > 0:
            if dimensions is not None:
                raise TypeError("IsMax got its dimensions both by name and in extra_args")
            dimensions = self._read_dimensions(extra_args)
        super().__init__(*operands, dimensions=dimensions, **keywords)

    def _positional_extras(self, form: Form) -> None:
        if extra_args := super()._positional_extras(form):
            self._place_dimensions(self._read_dimensions(extra_args))

    @staticmethod
    def _read_dimensions(values: Sequence[float]) -> list[int]:
        if any(not float(value).is_integer() for value in values) or (len(values) and values[0] != len(values) - 1):
            raise ValueError(f"the extra args of IsMax are a count and then that many dimensions, not {list(values)}")
        return [int(value) for value in values[1:]]

    @property
    def extra_args(self) -> list[Any]:
        """The number of dimensions, then the dimensions."""
        return [len(self.dimensions or ()), *(self.dimensions or ())]

    @extra_args.setter
    def extra_args(self, values: Sequence[float]) -> None:
        self.dimensions = as_dimensions(self._read_dimensions(values))

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operand."""
        x = as_array(inputs[0])
        if x.size <= 1:
            return [np.ones_like(x)]
        within = resolve_axes(self.dimensions, x.ndim)
        slice_shape = [size if axis in within else 1 for axis, size in enumerate(x.shape)]
        if math.prod(slice_shape) == x.size:  # a position for each element would take more memory than x
            return [defer("ismax", _mark_one, [IMax.apply(x)], x.shape, x.dtype)]
        positions = adopt(np.arange(math.prod(slice_shape)).reshape(slice_shape))
        return [(IMax.apply(x, within, keepdims=True) == positions).astype(x.dtype)]

    def do_diff(self, grads: list[V]) -> list[V]:
        """Zeros: the op is constant wherever it has a slope."""
        return [self.f.zeros_like(grads[0])]


class Reverse(SliceTransformOp, num=70, name="old_reverse", tf="ReverseV2"):
    """The elements in reverse order: every axis flipped, or those in `dimensions`."""

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operand."""
        x = as_array(inputs[0])
        return [(np.flip(x, self.dimensions) if x.ndim else x).astype(x.dtype, order="C")]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The incoming gradient, reversed."""
        return [self.f.reverse(grads[0], self.dimensions)]
