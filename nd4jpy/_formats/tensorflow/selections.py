"""TensorFlow's ops that pick elements by position."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import rank, values
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, shapes_agree
from ...ops._custom.indexing import Slice
from ...ops._layers.placing import GatherNd
from .converters import converts, require_rank, same_rank, scalar, vector


@converts("Slice", "Tss", shape=same_rank)
def block(x: V, begin: np.ndarray, size: np.ndarray) -> V:
    bounds = vector(begin, "begin", x.ndim) + vector(size, "size", begin.size)
    return Slice._call(x, bounds=bounds)[0]


def _sliced_rank(x: V, begin: V, end: V, strides: V, **masks: int) -> Shape:
    if x.ndim is None or begin.size is None or begin.size > 64:
        return None
    entries = ((1 << begin.size) - 1) & ~masks["ellipsis_mask"]
    added = entries & masks["new_axis_mask"]
    return (None,) * (x.ndim + added.bit_count() - (entries & ~added & masks["shrink_axis_mask"]).bit_count())


@converts("StridedSlice", "Tsss", shape=_sliced_rank)
def strided_slice(
    x: V,
    begin: np.ndarray,
    end: np.ndarray,
    strides: np.ndarray,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> V:
    """The Python index that the operands encode. Where masks overlap, the first one tested here wins."""
    index: list[Any] = []
    rows = zip(
        vector(begin, "begin"), vector(end, "end", begin.size), vector(strides, "strides", begin.size), strict=True
    )
    for place, (start, stop, step) in enumerate(rows):
        bit = 1 << place
        if ellipsis_mask & bit:
            index.append(...)
        elif new_axis_mask & bit:
            index.append(None)
        elif not step:
            raise ValueError(f"the stride at position {place} is 0")
        elif shrink_axis_mask & bit:
            index.append(start)
        else:
            index.append(slice(None if begin_mask & bit else start, None if end_mask & bit else stop, step))
    return f.getitem(x, tuple(index))


class NonNegative(CompositeOp, name="tensorflow.non_negative"):
    """Indices as they are, unless one is negative: TensorFlow refuses what NumPy would count from the end."""

    def compute(self, *inputs: Any) -> Any:  # type: ignore[override]
        """Check the indices."""
        if (lowest := values(inputs[0]).min(initial=0)) < 0:
            raise IndexError(f"index {lowest} is out of bounds: TensorFlow's gathers do not count from the end")
        return inputs[0]

    def infer(self, *inputs: Any, **properties: Any) -> list[tuple[Shape, Any]]:
        """Those of the indices."""
        return [(inputs[0].shape, inputs[0].dtype)]


@converts("Gather", "Ti")
def gather_rows(x: V, indices: V) -> V:
    return f.gather(x, NonNegative.of(indices))


@converts("GatherV2", "Tis")
def gather(x: V, indices: V, axis: np.ndarray, *, batch_dims: int = 0) -> V:
    """x and the indices share their first `batch_dims` axes."""
    along = scalar(axis, "the axis")
    if not batch_dims:
        return f.gather(x, NonNegative.of(indices), along)
    along, batch = normalize_axis_index(along, rank(x)), batch_dims + rank(indices) * (batch_dims < 0)
    if not 0 <= batch <= min(along, rank(indices)) or not shapes_agree(x.shape[:batch], indices.shape[:batch]):
        raise ValueError(
            f"shapes {x.shape} and {indices.shape} cannot have {batch_dims} batch axes before axis {along}"
        )
    ones = f.ones_like(indices)
    own_places = [f.cumsum(ones, place, exclusive=True) for place in range(batch)]
    picked = f.getitem(f.moveaxis(x, along, batch), (*own_places, NonNegative.of(indices)))
    # The axes that stood between the batch and `along` now follow those of the indices.
    return f.moveaxis(picked, range(indices.ndim, indices.ndim + along - batch), range(batch, along))


@converts("GatherNd", "Ti")
def gather_nd(x: V, indices: V) -> V:
    """The last axis of the indices runs over the first axes of x."""
    require_rank(indices, "the indices", 1)
    return GatherNd.of(x, NonNegative.of(indices))


@converts("OneHot", "isTT")
def one_hot(indices: V, depth: np.ndarray, on: V, off: V, *, axis: int = -1) -> V:
    """An index outside the depth is off everywhere."""
    count = scalar(depth, "the depth")
    if count < 0 or axis < -1:
        raise ValueError(f"it needs a depth of 0 or more and an axis of -1 or more, not {count} and {axis}")
    for value in (on, off):
        require_rank(value, "each of the on and off values", 0, 0)
    trailing = 0 if axis == -1 else rank(indices) - normalize_axis_index(axis, rank(indices) + 1)
    # Counted by ops, so that importing never allocates what the file merely describes.
    ones = f.broadcast_to(f.cast(f.ones_like(on), np.int64), (count, *[1] * trailing))
    return f.where(f.expand_dims(indices, axis) == f.cumsum(ones, 0, exclusive=True), on, off)
