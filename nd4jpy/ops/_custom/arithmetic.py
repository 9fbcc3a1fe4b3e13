"""Custom ops that compute: broadcasting arithmetic, the matrix product and the running sum."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, ClassVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._ndarray import NDArray, core
from ..._ndarray.numpy_api.loops import reducer
from ..._ndarray.numpy_api.matrices import queue_product
from .._core import registry
from .._core.op import reads_the_other_factor
from .._core.operands import (
    Shape,
    V,
    as_array,
    broadcast_shapes,
    dtype_of,
    is_known,
    is_literal,
    result_dtype,
    shape_of,
)
from .._core.routes import Call, Copy, Map, Route
from . import keys
from .arguments import IntArg
from .base import DynamicCustomOp
from .linear import LinearOp
from .shapes import AsMatrix

_FEW_ELEMENTS = 4096  # in a matrix whose product is never worth more than a call of BLAS


class _Arithmetic(DynamicCustomOp):
    """A ufunc of x and y with NumPy's broadcasting. Its dtype and gradient are those of the ufunc's legacy op."""

    _num_inputs, _allows_inplace, _gives_views, _imports = 2, True, False, False
    _is_plain = True
    _ufunc: ClassVar[np.ufunc]
    _order: ClassVar[slice] = slice(None)

    def _legacy(self) -> Any:
        wanted = None if self._wanted is None else self._wanted[self._order]
        return registry.by_ufunc[self._ufunc]()._rebound(self.args[self._order], self._targets(), wanted)

    def forward(self, *inputs: V) -> list[NDArray]:
        x, y = inputs[self._order]
        return [self._ufunc(as_array(x) if is_literal(x) and is_literal(y) else x, y)]

    def _forward_ufunc(self) -> np.ufunc | None:
        return None if self._order.step else self._ufunc

    def _short_route(self) -> Map:
        (dtype,) = self.calculate_output_data_types()
        route = Map(self._ufunc, dtype)
        route.swapped, route.fits_z = self._order.step == -1, self._fits_z()
        return route

    def calculate_output_shape(self) -> list[Shape]:
        return [broadcast_shapes(shape_of(self.x), shape_of(self.y))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return self._legacy().calculate_output_data_types()

    def do_diff(self, grads: list[V]) -> list[V]:
        return self._legacy().do_diff(grads)[self._order]


class Add(_Arithmetic, name="add", onnx="Add", tf=("Add", "AddV2")):
    """x + y, broadcast."""

    _ufunc = np.add


class Subtract(_Arithmetic, name="subtract", onnx="Sub", tf="Sub"):
    """x - y, broadcast."""

    _ufunc = np.subtract


class Multiply(_Arithmetic, name="multiply", onnx="Mul", tf="Mul"):
    """x * y, broadcast."""

    _ufunc = np.multiply


class Divide(_Arithmetic, name="divide", onnx="Div", tf="RealDiv"):
    """x / y, broadcast."""

    _ufunc = np.divide


class ReverseSubtract(_Arithmetic, name="reversesubtract"):
    """y - x, broadcast."""

    _ufunc, _order = np.subtract, slice(None, None, -1)


class ReverseDivide(_Arithmetic, name="reversedivide"):
    """y / x, broadcast."""

    _ufunc, _order = np.divide, slice(None, None, -1)


class MatMul(DynamicCustomOp, name="matmul", onnx="MatMul", tf=("MatMul", "BatchMatMul", "BatchMatMulV2")):
    """x @ y, with NumPy's rules for vectors and batches. Either one's last two axes can be transposed first."""

    tensorflow_attributes = {
        "transpose_a": "transpose_a",
        "transpose_b": "transpose_b",
        "adj_x": "transpose_a",
        "adj_y": "transpose_b",
    }
    _num_inputs, _num_i_args, _gives_views = 2, -2, False
    _is_plain = True
    transpose_a = IntArg(0, default=0)
    transpose_b = IntArg(1, default=0)

    def forward(self, *inputs: V) -> list[NDArray]:
        a, b = map(as_array, inputs)
        if not self._i_args:
            return [a @ b]
        a = a.swapaxes(-1, -2) if self.transpose_a and a.ndim > 1 else a
        return [a @ (b.swapaxes(-1, -2) if self.transpose_b and b.ndim > 1 else b)]

    def _short_route(self) -> Route:
        if self._i_args:
            return Route()
        (shape,), (dtype,) = self.calculate_output_shape(), self.calculate_output_data_types()
        if all(isinstance(each, NDArray) and each.ndim == 2 and 0 < each.size < _FEW_ELEMENTS for each in self.args):
            return Call(queue_product, shape, dtype)
        return Call(operator.matmul)

    def calculate_output_shape(self) -> list[Shape]:
        a, b = shape_of(self.x), shape_of(self.y)
        if a == () or b == ():
            raise ValueError("matmul cannot take a scalar; use * instead")
        if a is None or b is None:
            return [None]
        *rows, inner = a[-2:][:: -1 if self.transpose_a else 1]
        other, *columns = b[-2:][:: -1 if self.transpose_b else 1]
        if None not in (inner, other) and inner != other:
            raise ValueError(f"matmul cannot multiply shapes {a} and {b}: {inner} differs from {other}")
        return [(*broadcast_shapes(a[:-2], b[:-2]), *rows, *columns)]  # type: ignore[misc]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [result_dtype(self.x, self.y)]

    _rule_reads = staticmethod(reads_the_other_factor)

    def do_diff(self, grads: list[V]) -> list[V]:
        grad, a, b = grads[0], self.x, self.y
        flip_a, flip_b = bool(self.transpose_a), bool(self.transpose_b)
        if a.ndim in (1, None):
            (a,) = AsMatrix._call(a, column=flip_a)
        if b.ndim in (1, None):
            (b,) = AsMatrix._call(b, column=not flip_b)
        if self.x.ndim is None or self.y.ndim is None:
            grad = self.f.reshape_as(grad, _product(a, b, flip_a, flip_b))
        elif 1 in (self.x.ndim, self.y.ndim):
            grad = self.f.expand_dims(grad, (-2,) * (self.x.ndim == 1) + (-1,) * (self.y.ndim == 1))

        of_a = of_b = None
        if self._wants(0):
            of_a = _product(b, grad, flip_b, True) if flip_a else _product(grad, b, False, not flip_b)
            of_a = self._shaped(of_a, a, self.x)
        if self._wants(1):
            if b.ndim == 2 and not flip_a and is_known(a.shape) and is_known(grad.shape) and a.ndim > 2:
                # One product over the whole batch, rather than one for each matrix and then their sum.
                a, grad = (self.f.reshape(v, (math.prod(v.shape[:-1]), v.shape[-1])) for v in (a, grad))
            of_b = _product(grad, a, True, flip_a) if flip_b else _product(a, grad, not flip_a, False)
            of_b = self._shaped(of_b, b, self.y)
        return [of_a, of_b]

    def _shaped(self, grad: V, matrix: V, given: V) -> V:
        return grad if matrix is given else self.f.reshape_as(self.f.sum_like(grad, matrix), given)


def _product(a: V, b: V, transpose_a: bool, transpose_b: bool) -> V:
    return MatMul._call(a, b, transpose_a=transpose_a, transpose_b=transpose_b)[0]


class CumSum(LinearOp, name="cumsum", onnx="CumSum", tf="Cumsum", imports=False):
    """Running sums along `axis`, which may also be a second input.

    `exclusive` leaves each element out of its own sum, and `reverse` runs from the end. Small integers widen as in
    `np.cumsum`.
    """

    _is_plain = True
    _optional_inputs, _allows_inplace = 1, True
    exclusive = IntArg(0, default=0)
    reverse = IntArg(1, default=0)
    axis = IntArg(2, default=0)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        (axis,) = self._integers((), others) or (self.axis,)
        order = keys.along_axis(axis, x.ndim, slice(None, None, -1 if self.reverse else 1))
        sums: Any = np.cumsum(x[order], axis)
        if self.exclusive:
            shifted = np.zeros_like(sums)
            shifted[(*order[:-1], slice(1, None))] = sums[(*order[:-1], slice(None, -1))]
            sums = shifted
        return sums[order]

    def _short_route(self) -> Route | None:
        x = self.x
        if self.exclusive or self.reverse or x.dtype.char not in "fd" or not x.size:
            return super()._short_route()
        opcode: Any = reducer("cumsum", x.dtype)
        route = Call(functools.partial(core.fold, opcode), (normalize_axis_index(self.axis, x.ndim),), False)
        return route if x.ndim == 1 else Copy(route)

    def output_shape(self, shape: Any, *others: V) -> Shape:
        if shape is not None:
            normalize_axis_index(self.axis, len(shape))
        return shape

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        dtype = dtype_of(self.x)
        return [None if dtype is None else np.zeros(0, dtype).cumsum().dtype]

    def do_diff(self, grads: list[V]) -> list[V]:
        mirrored = {**self.properties, "reverse": not self.reverse}
        return CumSum._call(grads[0], *self.args[1:], **mirrored) + [None] * (len(self.args) - 1)
