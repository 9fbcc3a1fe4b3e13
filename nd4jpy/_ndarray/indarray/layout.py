"""INDArray's shape queries, views and copies."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..core import as_array
from .arguments import integers


def _matrix_shape(array: Any, name: str) -> tuple[int, ...]:
    if array.ndim not in (1, 2):  # an AttributeError, because libraries probe for `columns` to spot data frames
        raise AttributeError(f"only a matrix or a vector has {name}; this array has shape {array.shape}")
    return (1, *array.shape)[-2:]


class LayoutMethods:
    __slots__ = ()

    @property
    def rank(self: Any) -> int:
        """The number of axes."""
        return self.ndim

    @property
    def length(self: Any) -> int:
        """The number of elements."""
        return self.size

    @property
    def stride(self: Any) -> tuple[int, ...]:
        """The step along each axis in elements; `strides` is in bytes."""
        return tuple(step // self.itemsize for step in self.strides)

    @property
    def rows(self) -> int:
        """The number of rows of a matrix. A 1-D array is one row."""
        return _matrix_shape(self, "rows")[0]

    @property
    def columns(self) -> int:
        """The number of columns of a matrix, or the length of a 1-D array."""
        return _matrix_shape(self, "columns")[1]

    @property
    def slices(self: Any) -> int:
        """The size of the first axis, or 1 for a 0-d array."""
        return self.shape[0] if self.ndim else 1

    @property
    def ordering(self: Any) -> str:
        """'f' if the first axis changes fastest in memory, otherwise 'c'."""
        steps = [abs(step) for size, step in zip(self.shape, self.strides, strict=True) if size > 1 and step]
        return "f" if len(steps) > 1 and steps == sorted(set(steps)) else "c"

    @property
    def element_wise_stride(self: Any) -> int:
        """The one forward step, in elements, that visits the whole array in its `ordering`; -1 if there is none."""
        axes = [(size, step) for size, step in zip(self.shape, self.stride, strict=True) if size > 1]
        if not axes or not self.size:
            return 1
        if self.ordering == "c":
            axes.reverse()
        first = expected = axes[0][1]
        for size, step in axes:
            if step != expected or step <= 0:
                return -1
            expected *= size
        return first

    @property
    def is_scalar(self: Any) -> bool:
        """Whether this is one element with at most two axes, which ND4J regards as a scalar."""
        return self.size == 1 and self.ndim <= 2

    @property
    def is_vector(self) -> bool:
        """Whether this is a row or a column vector."""
        return self.is_row_vector or self.is_column_vector

    @property
    def is_row_vector(self: Any) -> bool:
        """Whether the shape is (n,) or (1, n), and not a scalar's."""
        return self.size != 1 and (self.ndim == 1 or (self.ndim == 2 and self.shape[0] == 1))

    @property
    def is_column_vector(self: Any) -> bool:
        """Whether the shape is (n, 1), and not a scalar's."""
        return self.size != 1 and self.ndim == 2 and self.shape[1] == 1

    @property
    def is_matrix(self: Any) -> bool:
        """Whether there are two axes and neither has size 1."""
        return self.ndim == 2 and 1 not in self.shape

    @property
    def is_square(self: Any) -> bool:
        """Whether there are two axes of the same size."""
        return self.ndim == 2 and self.shape[0] == self.shape[1]

    def dup(self: Any, order: str = "K") -> Any:
        """A copy, in order 'c' or 'f' if one is given."""
        return as_array(self.astype(self.dtype, order.upper()))

    def swap_axes(self: Any, first: int, second: int) -> Any:
        """A view with two axes exchanged."""
        return self.swapaxes(first, second)

    def transposei(self: Any) -> Any:
        """Reverse this array's axes in place, moving no data, and return it."""
        self._become(self.transpose())
        return self

    def permutei(self: Any, *dimensions: Any) -> Any:
        """Reorder this array's axes in place, moving no data, and return it."""
        self._become(self.transpose(integers(dimensions) or None))
        return self

    def broadcast(self: Any, *shape: Any) -> Any:
        """A new, writable array of this shape; `np.broadcast_to` gives a view."""
        return np.broadcast_to(self, integers(shape)).copy()

    def repmat(self: Any, *repeats: Any) -> Any:
        """A new array of this one repeated so many times along each axis."""
        return np.tile(self, integers(repeats))

    def slice(self: Any, index: int, dimension: int = 0) -> Any:
        """A view of one position along an axis."""
        before = (slice(None),) * normalize_axis_index(dimension, self.ndim)
        return self[(*before, operator.index(index), ...)]

    def tensors_along_dimension(self: Any, *dimensions: Any) -> int:
        """How many sub-arrays span these axes."""
        kept = normalize_axis_tuple(integers(dimensions), self.ndim)
        return math.prod(size for axis, size in enumerate(self.shape) if axis not in kept)

    def tensor_along_dimension(self: Any, index: int, *dimensions: Any) -> Any:
        """A view of a sub-array that spans these axes; `index` counts over the other axes in row-major order."""
        kept = normalize_axis_tuple(integers(dimensions), self.ndim)
        if not kept:
            raise ValueError("tensor_along_dimension needs at least one dimension")
        count, rest = self.tensors_along_dimension(kept), operator.index(index)
        if not -count <= rest < count:
            raise IndexError(f"index {index} is out of bounds for the {count} tensors along dimensions {kept}")
        key: list[Any] = [slice(None)] * self.ndim
        for axis in reversed(range(self.ndim)):
            if axis not in kept:
                rest, key[axis] = divmod(rest, self.shape[axis])
        return self[tuple(key)]

    def vector_along_dimension(self, index: int, dimension: int) -> Any:
        """A view of the 1-D run along `dimension` that has this index."""
        return self.tensor_along_dimension(index, operator.index(dimension))
