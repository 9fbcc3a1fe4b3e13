"""The reduce3 family: reductions of two arrays, slice against slice or all pairs of slices."""

from __future__ import annotations

import math
import operator
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray
from ..._ndarray.indarray.formulas import differs, p_norm
from .._core.layout import aligned_shape, count_along
from .._core.op import OpType
from .._core.operands import Shape, V, as_array, as_axes, resolve_axes, shape_of, shapes_agree
from .._core.reduction import Fold, ReductionOp, sum_dtype
from .._core.routes import Route
from .reductions import count_dtype


class Reduce3Op(ReductionOp):
    """Combines each slice of x along `dimensions` with the matching slice of y, or with y if that is one slice.

    With `all_pairs`, every slice of x meets every slice of y and z is a matrix, a row for each slice of x. The
    slices are then rows unless `dimensions` says otherwise. A class gives its gradient as `_grads`.
    """

    family = "reduce3"
    op_type = OpType.REDUCE3
    _input_counts = (2,)
    # The name of the function that offers the all-pairs form.
    all_pairs_function: ClassVar[str | None] = None

    def __init__(self, *operands: Any, all_pairs: bool = False, **keywords: Any) -> None:
        self.all_pairs = bool(all_pairs)
        super().__init__(*operands, **keywords)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {**super().properties, "all_pairs": self.all_pairs}

    @classmethod
    def between(cls, x: Any, y: Any, axis: Any = None, **settings: Any) -> V:
        """The op's result at once: queued for arrays, and a new node for graph variables."""
        return cls(x, y, dimensions=as_axes(axis), **settings)._value()

    def _check(self) -> None:
        if self.all_pairs and (self.keepdims or self._n is not None):
            raise ValueError(f"{type(self).__name__} takes neither keepdims nor n together with all_pairs")
        super()._check()

    def _split(self, shape: Any) -> tuple[list[int], list[int]]:
        """For all pairs: the axes that number the slices, and those within a slice."""
        within = sorted(resolve_axes(self.dimensions or (-1,), len(shape)))
        return [axis for axis in range(len(shape)) if axis not in within], within

    def _as_rows(self, value: V) -> V:
        between, within = self._split(value.shape)
        counts = [math.prod(value.shape[axis] for axis in axes) for axes in (between, within)]
        return value.transpose([*between, *within]).reshape(counts)

    def _combine_rows(self, x: V, y: V) -> NDArray:
        return self._evaluate((x[:, None, :], y[None, :, :]), (2,), False, tuple(self._extras.values()))

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands, changing neither them nor the op."""
        x, y = map(as_array, inputs)
        if self.all_pairs:
            self._pairs_shape(x.shape, y.shape)
            return [self._combine_rows(self._as_rows(x), self._as_rows(y))]
        if y.shape != x.shape:
            y = y.reshape(aligned_shape(y.shape, x.shape, self.dimensions))
        return [self._evaluate((x, y), self.dimensions, self.keepdims, tuple(self._extras.values()))]

    def _short_route(self) -> Route | None:
        return None if self.all_pairs else super()._short_route()

    def _pairs_shape(self, *shapes: Shape) -> Shape:
        counts, slices = [], []
        for shape in shapes:
            between, within = ((), ()) if shape is None else self._split(shape)
            counts.append(count_along(shape, tuple(between)))
            slices.append(None if shape is None else tuple(shape[axis] for axis in within))
        if not shapes_agree(*slices):
            raise ValueError(f"slices of x have shape {slices[0]}, but slices of y have shape {slices[1]}")
        return tuple(counts)

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of x without the reduced axes, or for all pairs the numbers of slices in x and y."""
        if self.all_pairs:
            return [self._pairs_shape(shape_of(self.x), shape_of(self.y))]
        aligned_shape(shape_of(self.y), shape_of(self.x), self.dimensions)
        return super().calculate_output_shape()

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradients of x and y, given that of the output."""
        f = self.f
        if self.all_pairs:
            return self._diff_all_pairs(grads[0])
        y = f.align(self.y, self.x, self.dimensions)
        grad_x, grad_y = self._grads(self.x, y, self._kept(self.z), self._kept(grads[0]), self.dimensions)
        return [
            f.broadcast_like(grad_x, self.x),
            f.reshape_as(f.sum_like(f.broadcast_like(grad_y, self.x), y), self.y) if self._wants(1) else None,
        ]

    def _diff_all_pairs(self, grad: V) -> list[V]:
        f, orders, moved, rows = self.f, [], [], []
        for value in self.args:
            between, within = ((), ()) if value.shape is None else self._split(value.shape)
            length = count_along(value.shape, tuple(within))
            if length is None:
                raise ValueError(f"the gradient of all-pairs {type(self).__name__} needs slices of a known length")
            orders.append([*between, *within])
            moved.append(f.permute(value, orders[-1]))
            rows.append(f.reshape(moved[-1], (-1, length)))
        x, y = rows[0][:, None, :], rows[1][None, :, :]
        found = self._grads(x, y, self.z[..., None], grad[..., None], (2,))
        return [
            f.permute(f.reshape_as(f.sum(each, 1 - side), moved[side]), np.argsort(orders[side]).tolist())
            for side, each in enumerate(found)
        ]

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        """The gradients for each pair of elements. All the arguments broadcast together."""
        zeros = self.f.zeros_like(x - y)
        return zeros, zeros


class ManhattanDistance(Reduce3Op, num=0, name="manhattan"):
    """The sum of |x - y|."""

    combine = Fold(np.sum, lambda x, y: abs(x - y))
    function = "manhattan_distance"
    all_pairs_function = "all_manhattan_distances"

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        slope = self.f.where(x >= y, grad, -grad)
        return slope, -slope


class EuclideanDistance(Reduce3Op, num=1, name="euclidean"):
    """The square root of the sum of (x - y) ** 2, without overflow or underflow. Its gradient at 0 is 0."""

    combine = staticmethod(p_norm)
    function = "euclidean_distance"
    all_pairs_function = "all_euclidean_distances"

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        slope = self.f.safe_divide(grad, z) * (x - y)
        return slope, -slope


class Dot(Reduce3Op, num=3, name="dot"):
    """The sum of x * y."""

    result_rule = staticmethod(sum_dtype)
    needs_floats = False

    @staticmethod
    def combine(x: V, y: V, **along: Any) -> V:
        """Small integers are widened before they are multiplied."""
        dtype = sum_dtype(np.result_type(x.dtype, y.dtype))
        return np.sum(x.astype(dtype, copy=False) * y, **along)

    def _as_fold(self, axes: tuple[int, ...]) -> Fold:
        return Fold(np.sum, operator.mul)

    def _combine_rows(self, x: V, y: V) -> NDArray:
        return x.astype(sum_dtype(np.result_type(x.dtype, y.dtype)), copy=False) @ y.T

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        return grad * y, grad * x


class CosineSimilarity(Reduce3Op, num=2, name="cosinesimilarity"):
    """The sum of x * y over the product of the two lengths, and NaN if either is all zero."""

    function = "cosine_sim"
    all_pairs_function = "all_cosine_similarities"

    @staticmethod
    def combine(x: V, y: V, *, axis: Any, keepdims: bool) -> V:
        """Three sums in one pass."""
        xy, xx, yy = [np.sum(a * b, axis=axis, keepdims=keepdims) for a, b in ((x, y), (x, x), (y, y))]
        return xy / (np.sqrt(xx) * np.sqrt(yy))

    def _combine_rows(self, x: V, y: V) -> NDArray:
        dtype = type(self).result_rule(np.result_type(x.dtype, y.dtype))
        return self.f.unit_vec(x.astype(dtype, copy=False), 1) @ self.f.unit_vec(y.astype(dtype, copy=False), 1).T

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        length_x, length_y = (self.f.norm2(value, axes, keepdims=True) for value in (x, y))
        unit_x, unit_y = x / length_x, y / length_y
        return grad / length_x * (unit_y - z * unit_x), grad / length_y * (unit_x - z * unit_y)


class CosineDistance(CosineSimilarity, num=5, name="cosinedistance"):
    """1 minus the `CosineSimilarity`."""

    combine = staticmethod(lambda x, y, **along: 1 - CosineSimilarity.combine(x, y, **along))
    function = "cosine_distance"
    all_pairs_function = "all_cosine_distances"

    def _combine_rows(self, x: V, y: V) -> NDArray:
        return 1 - super()._combine_rows(x, y)

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        return super()._grads(x, y, 1 - z, -grad, axes)


class JaccardDistance(Reduce3Op, num=6, name="jaccarddistance"):
    """1 - sum(min(x, y)) / sum(max(x, y)), for inputs that are not negative."""

    function = "jaccard_distance"

    @staticmethod
    def combine(x: V, y: V, **along: Any) -> V:
        """Two sums in one pass."""
        return 1 - np.sum(np.minimum(x, y), **along) / np.sum(np.maximum(x, y), **along)

    def _grads(self, x: V, y: V, z: V, grad: V, axes: Any) -> tuple[V, V]:
        scaled = grad / self.f.sum(self.f.maximum(x, y), axes, keepdims=True)
        # The larger of the two gets scaled * (1 - z) and the smaller -scaled; a tie gets the mean of those.
        mean, swing = scaled * (-0.5 * z), scaled * (1 - 0.5 * z) * self.f.sign(x - y)
        return mean + swing, mean - swing


class HammingDistance(Reduce3Op, num=7, name="hammingdistance"):
    """The fraction of positions at which x and y differ."""

    needs_floats = False
    function = "hamming_distance"

    @staticmethod
    def combine(x: V, y: V, *, axis: Any, keepdims: bool) -> V:
        """Compares in the operands' own type, which tells large integers apart."""
        return np.sum(x != y, axis=axis, keepdims=keepdims) / count_along(x.shape, axis)


class EqualsWithEps(Reduce3Op, num=4, name="equals_with_eps"):
    """The number of positions that differ by more than eps * max(1, |x|, |y|), or hold a NaN. 0 means equal."""

    extra = {"eps": 1e-5}
    result_rule = staticmethod(count_dtype)
    combine = staticmethod(lambda x, y, eps, **along: np.sum(differs(x, y, eps), **along))
