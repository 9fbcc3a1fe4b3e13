"""Ops that turn class numbers, lengths and orders into arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core.operands import V
from .._custom.arguments import FloatArg, IntArg, Setting
from .formula import FormulaOp, KnownOnlyInARun, Layout, integers, known, require_shape, zeros
from .placing import as_indices


def _number_type(name: Any) -> np.dtype:
    if (dtype := np.dtype(name)).kind not in "biuf":
        raise TypeError(f"the dtype must be one of real numbers, not {dtype}")
    return dtype


class OneHot(FormulaOp, name="onehot"):
    """A new `axis` of `depth` places, which is `on` at each index and else `off`. No place is on for other indices."""

    _num_i_args = 2
    axis, depth = IntArg(0, -1), IntArg(1)
    on, off = FloatArg(0, 1), FloatArg(1, 0)
    dtype = Setting("float64")

    def infer(self, indices: V) -> Sequence[Layout]:  # type: ignore[override]
        if self.depth < 0:
            raise ValueError(f"the depth of onehot cannot be {self.depth}")
        if (shape := indices.shape) is not None:
            axis = normalize_axis_index(self.axis, len(shape) + 1)
            shape = (*shape[:axis], self.depth, *shape[axis:])
        return [(shape, _number_type(self.dtype))]

    def compute(self, indices: V) -> V:  # type: ignore[override]
        f, ((_, dtype),) = self.f, self.infer(indices)
        axis = normalize_axis_index(self.axis, known(indices.ndim) + 1)
        places = np.arange(self.depth).reshape(-1, *[1] * (indices.ndim - axis))
        is_on = f.expand_dims(as_indices(indices), axis) == places
        return f.where(is_on, np.array(self.on).astype(dtype), np.array(self.off).astype(dtype))


class SequenceMask(FormulaOp, name="sequence_mask"):
    """A new last axis that is 1 before each length. It is as long as the longest, or `max_length` if that is more."""

    _optional_inputs, _num_i_args, _read_inputs = 1, -2, slice(None)
    max_length = IntArg(0, 0)
    dtype = Setting("bool")

    def infer(self, lengths: V, *others: V) -> Sequence[Layout]:  # type: ignore[override]
        return [(None if lengths.shape is None else (*lengths.shape, None), _number_type(self.dtype))]

    def compute(self, lengths: V, *others: V) -> V:  # type: ignore[override]
        counts = integers(lengths, "the lengths")
        least = integers(others[0], "the greatest length").item() if others else self.max_length
        return (np.arange(max(counts.max(initial=0), least)) < counts[..., None]).astype(_number_type(self.dtype))


class InvertPermutation(FormulaOp, name="invert_permutation"):
    """For each of 0 to n - 1, its place in the vector x."""

    _read_inputs = slice(None)

    def infer(self, x: V) -> Sequence[Layout]:  # type: ignore[override]
        return [(require_shape(x, [None], "a permutation"), x.dtype)]

    def compute(self, x: V) -> V:  # type: ignore[override]
        self.infer(x)
        places = np.argsort(numbers := integers(x, "a permutation"))
        if not np.array_equal(numbers[places], np.arange(len(numbers))):
            raise ValueError(f"a permutation must hold each number from 0 to {len(numbers) - 1} once")
        return places.astype(x.dtype)


class ConfusionMatrix(FormulaOp, name="confusion_matrix"):
    """How often each label, a row, met each prediction, a column. A third input weights the examples.

    Without `num_classes`, the largest class is the last.
    """

    _num_inputs, _optional_inputs, _num_i_args, _read_inputs = 2, 1, -2, slice(2)
    num_classes = IntArg(0, -1)

    def infer(self, labels: V, predictions: V, weights: V = None) -> Sequence[Layout]:  # type: ignore[override]
        shape = require_shape(predictions, require_shape(labels, [None], "the labels"), "the predictions")
        if weights is not None:
            require_shape(weights, shape, "the weights")
        size = None if self.num_classes < 0 else self.num_classes
        return [((size, size), np.dtype(np.int64) if weights is None else weights.dtype)]

    def compute(self, labels: V, predictions: V, weights: V = None) -> V:  # type: ignore[override]
        (((size, _), dtype),) = self.infer(labels, predictions, weights)  # type: ignore[misc]
        try:
            classes = np.concatenate([integers(each, "the classes") for each in (labels, predictions)])
        except KnownOnlyInARun:  # which leaves the formula that an export needs
            known(size)
        else:
            size = int(classes.max(initial=-1)) + 1 if size is None else size
            if classes.size and not 0 <= classes.min() <= classes.max() < size:
                raise ValueError(f"the classes run from {classes.min()} to {classes.max()}, but there are {size}")
        places = as_indices(labels), as_indices(predictions)
        return self.f.scatter_add(zeros([known(size)] * 2, dtype), places, 1 if weights is None else weights)
