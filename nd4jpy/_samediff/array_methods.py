"""SameDiff's methods that index, rearrange, make, sum up and test arrays, where NumPy has no function for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops._core.operands import as_dimensions
from ..ops._core.symbol import functions
from ..ops._custom.arguments import spread
from ..ops._custom.shapes import ShapeOf
from ..ops._layers import blocks, classes, dense, normalizing, placing, statistics
from .layer_methods import is_channels_last
from .methods import Methods
from .variable import SDVariable


def _block_numbers(sizes: Sequence[int], borders: Any) -> list[int]:
    if np.shape(borders) != (len(sizes), 2):
        raise ValueError(f"the blocks {list(sizes)} need a pair of borders each, not {borders}")
    return spread([sizes, borders])


class ArrayMethods(Methods):
    """A negative index counts from the end, and one that is out of range is an error when the graph runs."""

    # Indexing

    def one_hot(
        self, indices: Any, depth: int, axis: int = -1, on: float = 1.0, off: float = 0.0, *,
        dtype: Any = np.float64, name: str | None = None,
    ) -> SDVariable:  # fmt: skip
        """A new axis that is `on` at each index and else `off`. An index outside 0 to depth - 1 is off everywhere."""
        settings = {"axis": axis, "depth": depth, "on": on, "off": off, "dtype": np.dtype(dtype).name}
        return self._node(classes.OneHot, name, indices, **settings)

    def gather_nd(self, x: Any, indices: Any, *, name: str | None = None) -> SDVariable:
        """The elements or slices of x at the tuples of coordinates along the last axis of `indices`."""
        return self._node(placing.GatherNd, name, x, indices)

    def scatter_add(self, x: Any, indices: Any, updates: Any, *, name: str | None = None) -> SDVariable:
        """x with each of `updates` added to the row at its index. A repeated index takes all of its updates."""
        return self._node(placing.ScatterPlus, name, x, indices, updates)

    def scatter_sub(self, x: Any, indices: Any, updates: Any, *, name: str | None = None) -> SDVariable:
        """As `scatter_add`, subtracting."""
        return self._node(placing.ScatterSub, name, x, indices, updates)

    def scatter_mul(self, x: Any, indices: Any, updates: Any, *, name: str | None = None) -> SDVariable:
        """As `scatter_add`, multiplying."""
        return self._node(placing.ScatterMul, name, x, indices, updates)

    def scatter_div(self, x: Any, indices: Any, updates: Any, *, name: str | None = None) -> SDVariable:
        """As `scatter_add`, dividing. A quotient of integers is rounded toward zero."""
        return self._node(placing.ScatterDiv, name, x, indices, updates)

    def dynamic_partition(
        self, x: Any, partitions: Any, num_partitions: int, *, name: str | None = None
    ) -> tuple[SDVariable, ...]:
        """For each number k, ``x[partitions == k]``."""
        return self._node(placing.DynamicPartition, name, x, partitions, count=num_partitions)

    def dynamic_stitch(self, indices: Sequence[Any], data: Sequence[Any], *, name: str | None = None) -> SDVariable:
        """Zeros, after ``result[indices[k]] = data[k]`` for each k in turn."""
        if not len(indices) == len(data) > 0:
            raise ValueError(f"dynamic_stitch needs as many arrays of indices as of data: {len(indices)}, {len(data)}")
        return self._node(placing.DynamicStitch, name, *indices, *data)

    def reverse_sequence(
        self, x: Any, lengths: Any, seq_dim: int = 1, batch_dim: int = 0, *, name: str | None = None
    ) -> SDVariable:
        """x with the first ``lengths[k]`` steps of sample k reversed."""
        return self._node(placing.ReverseSequence, name, x, lengths, sequence_axis=seq_dim, batch_axis=batch_dim)

    def sequence_mask(
        self, lengths: Any, max_len: Any = 0, *, dtype: Any = np.float64, name: str | None = None
    ) -> SDVariable:
        """A new last axis that is 1 before each length. It is as long as the longest, or `max_len` if that is more."""
        given, least = (max_len, 0) if isinstance(max_len, SDVariable) else (None, max_len)
        return self._node(classes.SequenceMask, name, lengths, given, max_length=least, dtype=np.dtype(dtype).name)

    def invert_permutation(self, x: Any, *, name: str | None = None) -> SDVariable:
        """For each of 0 to n - 1, its place in the vector x."""
        return self._node(classes.InvertPermutation, name, x)

    def assign(self, x: Any, y: Any, *, name: str | None = None) -> SDVariable:
        """y broadcast to the shape of x and cast to its dtype. A graph never overwrites a value, so x stays."""
        return self._node(dense.Assign, name, x, y)

    # Shapes

    def shape(self, x: Any, *, name: str | None = None) -> SDVariable:
        """The shape that x has when the graph runs, as a vector."""
        return self._node(ShapeOf, name, x)

    def space_to_batch(
        self, x: Any, block_sizes: Sequence[int], padding: Any, *, name: str | None = None
    ) -> SDVariable:
        """x, padded by a pair for each blocked axis after the first, with each place in a block as a sample."""
        return self._node(blocks.SpaceToBatchNd, name, x, numbers=_block_numbers(block_sizes, padding))

    def batch_to_space(self, x: Any, block_sizes: Sequence[int], crops: Any, *, name: str | None = None) -> SDVariable:
        """The inverse of `space_to_batch`."""
        return self._node(blocks.BatchToSpaceNd, name, x, numbers=_block_numbers(block_sizes, crops))

    def space_to_depth(
        self, x: Any, block_size: int, data_format: str = "NCHW", *, name: str | None = None
    ) -> SDVariable:
        """Images with each square block moved into the channels, ordered by row, column and then channel."""
        last = is_channels_last(data_format, 2)
        return self._node(blocks.SpaceToDepth, name, x, block_size=block_size, channels_last=last)

    def depth_to_space(
        self, x: Any, block_size: int, data_format: str = "NCHW", *, name: str | None = None
    ) -> SDVariable:
        """The inverse of `space_to_depth`."""
        last = is_channels_last(data_format, 2)
        return self._node(blocks.DepthToSpace, name, x, block_size=block_size, channels_last=last)

    # New values

    def zero(self: Any, name: str | None, shape: Any, dtype: Any = np.float64) -> SDVariable:
        """A trainable variable that starts as zeros."""
        return self.var(name, np.zeros(shape, dtype))

    def one(self: Any, name: str | None, shape: Any, dtype: Any = np.float64) -> SDVariable:
        """A trainable variable that starts as ones."""
        return self.var(name, np.ones(shape, dtype))

    # Statistics and maths

    def moments(self, x: Any, *axes: Any, keepdims: bool = False, name: str | None = None) -> tuple[SDVariable, ...]:
        """The mean along `axes`, or of all of x, and the variance divided by n."""
        return self._node(statistics.Moments, name, x, axes=axes, keepdims=keepdims)

    def normalize_moments(
        self, counts: Any, means: Any, variances: Any, shift: float = 0.0, *, name: str | None = None
    ) -> tuple[SDVariable, ...]:
        """The mean and variance of `counts` values that, less `shift`, sum to `means` and squared to `variances`."""
        return self._node(statistics.NormalizeMoments, name, counts, means, variances, shift=shift)

    def count_zero(self, x: Any, *axes: Any, name: str | None = None) -> SDVariable:
        """The number of elements that are 0, along `axes` or in all of x."""
        along = as_dimensions(spread(axes))
        return self._built(name, lambda: functions().count_nonzero(self._operands(x)[0] == 0, along))

    def zero_fraction(self, x: Any, *, name: str | None = None) -> SDVariable:
        """The share of x's elements that are 0."""
        return self._node(statistics.ZeroFraction, name, x)

    def confusion_matrix(
        self, labels: Any, predictions: Any, num_classes: Any = None, weights: Any = None, *,
        name: str | None = None,
    ) -> SDVariable:  # fmt: skip
        """How often each label, a row, met each prediction, a column; or the sum of those examples' `weights`.

        As in Java, a variable in the place of `num_classes` is the weights.
        """
        if isinstance(num_classes, SDVariable) and weights is None:
            num_classes, weights = None, num_classes
        if num_classes is not None and num_classes < 0:
            raise ValueError(f"there cannot be {num_classes} classes")
        return self._node(classes.ConfusionMatrix, name, labels, predictions, weights, num_classes=num_classes)

    def merge_add(self, *inputs: Any, name: str | None = None) -> SDVariable:
        """The sum of inputs of one shape, given one by one or as a list of variables."""
        if (
            len(inputs) == 1
            and isinstance(inputs[0], (list, tuple))
            and any(isinstance(x, SDVariable) for x in inputs[0])
        ):
            inputs = tuple(inputs[0])
        if not inputs:
            raise ValueError("merge_add needs at least one input")
        return self._node(dense.MergeAdd, name, *inputs)

    def clip_by_norm(self, x: Any, limit: float, *axes: Any, name: str | None = None) -> SDVariable:
        """x, or each slice that spans `axes`, scaled down if its 2-norm exceeds `limit`."""
        return self._node(normalizing.ClipByNorm, name, x, limit=limit, axes=axes)

    # Tests

    def is_non_decreasing(self, x: Any, *, name: str | None = None) -> SDVariable:
        """Whether each element, in row-major order, is at least the one before."""
        return self._node(statistics.IsNonDecreasing, name, x)

    def is_strictly_increasing(self, x: Any, *, name: str | None = None) -> SDVariable:
        """Whether each element, in row-major order, is above the one before."""
        return self._node(statistics.IsStrictlyIncreasing, name, x)

    def is_numeric_tensor(self, x: Any, *, name: str | None = None) -> SDVariable:
        """Whether x holds numbers and not booleans."""
        return self._node(statistics.IsNumericTensor, name, x)
