"""The index_reduce family. An index counts in row-major order within the slice that was searched."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from .._ndarray.nd4j_conditions import EPS
from ._conditions import ConditionOp, holds
from ._legacy import REQUIRED
from ._op import OpType
from ._operands import V, reduced_shape, resolve_axes
from ._reduction import ReductionOp, index_dtype


def with_one_axis(x: V, axes: tuple[int, ...] | None) -> tuple[V, int]:
    """x with `axes` merged into one, and the place of that one."""
    merged = sorted(resolve_axes(axes, x.ndim))
    if len(merged) == 1:
        return x, merged[0]
    others = [axis for axis in range(x.ndim) if axis not in merged]
    sizes = [x.shape[axis] for axis in others]
    return x.transpose([*others, *merged]).reshape([*sizes, math.prod(x.shape[axis] for axis in merged)]), len(others)


class IndexReduceOp(ReductionOp):
    """A reduction that gives the position of an element, as int64. A class finds it along one axis, in `search`."""

    family = "index_reduce"
    op_type = OpType.INDEXREDUCE
    result_rule = staticmethod(index_dtype)
    needs_floats = False
    needs_elements = True

    # search(x, axis, *extra_args)
    search: ClassVar[Any]

    @classmethod
    def combine(cls, x: V, *extras: Any, axis: Any, keepdims: bool) -> V:
        """Search each slice as if it were flat."""
        return cls.search(*with_one_axis(x, axis), *extras).reshape(reduced_shape(x.shape, axis, keepdims))

    def do_diff(self, grads: list[V]) -> list[V]:
        """An index has no gradient by nature."""
        return [None]


def _magnitude(x: V) -> V:
    # The most negative integer is its own absolute value, until it is read as unsigned.
    return abs(x).astype(f"u{x.dtype.itemsize}") if x.dtype.kind == "i" else abs(x)


class IMax(IndexReduceOp, num=0, name="imax", onnx="ArgMax", tf="ArgMax"):
    """The index of the largest element, the first on ties. A NaN wins, as in NumPy."""

    search = staticmethod(np.argmax)
    function = "argmax"


class IMin(IndexReduceOp, num=1, name="imin", onnx="ArgMin", tf="ArgMin"):
    """The index of the smallest element, the first on ties. A NaN wins, as in NumPy."""

    search = staticmethod(np.argmin)
    function = "argmin"


class IAMax(IndexReduceOp, num=2, name="iamax"):
    """The index of the largest |x|, the first on ties."""

    search = staticmethod(lambda x, axis: np.argmax(_magnitude(x), axis))


class IAMin(IndexReduceOp, num=3, name="iamin"):
    """The index of the smallest |x|, the first on ties."""

    search = staticmethod(lambda x, axis: np.argmin(_magnitude(x), axis))


class FirstIndex(ConditionOp, IndexReduceOp, num=4, name="first_index"):
    """The lowest index at which the condition holds, or -1."""

    extra = {"compare": REQUIRED, "eps": EPS, "mode": REQUIRED}
    needs_elements = False

    @staticmethod
    def search(x: V, axis: int, *extras: Any) -> V:
        """The argmax of a mask is its first true element, if it has one."""
        mask = holds(x, *extras)
        return np.where(np.any(mask, axis), np.argmax(mask, axis) if x.shape[axis] else 0, -1)


class LastIndex(FirstIndex, num=5, name="last_index"):
    """The highest index at which the condition holds, or -1."""

    @staticmethod
    def search(x: V, axis: int, *extras: Any) -> V:
        """Searches from the other end."""
        from_end = FirstIndex.search(np.flip(x, axis), axis, *extras)
        return np.where(from_end < 0, -1, x.shape[axis] - 1 - from_end)
