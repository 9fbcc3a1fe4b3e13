"""The index_reduce family. An index counts in row-major order within the slice that was searched."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from ..._kernels import special
from ..._ndarray import defer
from ..._ndarray.indarray.conditions import EPS
from ..._ndarray.indarray.formulas import with_one_axis
from .._core.legacy import REQUIRED
from .._core.op import OpType
from .._core.operands import V, reduced_shape
from .._core.reduction import Fold, ReductionOp, index_dtype
from .conditions import ConditionOp, holds


class IndexReduceOp(ReductionOp):
    """A reduction that gives the position of an element, as int64. A class finds it along one axis, in `_search`."""

    family = "index_reduce"
    op_type = OpType.INDEXREDUCE
    result_rule = staticmethod(index_dtype)
    needs_floats = False
    needs_elements = True

    # _search(x, axis, *extra_args), where an axis of None is all of x in row-major order
    _search: ClassVar[Any]

    @classmethod
    def combine(cls, x: V, *extras: Any, axis: Any, keepdims: bool) -> V:
        """Search each slice as if it were flat."""
        found = cls._search(*with_one_axis(x, axis), *extras)
        return found.reshape(reduced_shape(x.shape, axis, keepdims)) if keepdims else found

    def _as_fold(self, axes: tuple[int, ...]) -> Fold | None:
        # For other axes, they need merging first or the result needs another order.
        is_one_fold = len(axes) == self.x.ndim or self.x.ndim == 2
        return Fold(self._search) if is_one_fold and self._search in (np.argmax, np.argmin) else None

    def do_diff(self, grads: list[V]) -> list[V]:
        """An index has no gradient by nature."""
        return [None]


def _magnitude(x: V) -> V:
    # The most negative integer is its own absolute value, until it is read as unsigned.
    return abs(x).astype(f"u{x.dtype.itemsize}") if x.dtype.kind == "i" else abs(x)


class IMax(IndexReduceOp, num=0, name="imax", onnx="ArgMax", tf="ArgMax"):
    """The index of the largest element, the first on ties. A NaN wins, as in NumPy."""

    _search = staticmethod(np.argmax)
    function = "argmax"


class IMin(IndexReduceOp, num=1, name="imin", onnx="ArgMin", tf="ArgMin"):
    """The index of the smallest element, the first on ties. A NaN wins, as in NumPy."""

    _search = staticmethod(np.argmin)
    function = "argmin"


class IAMax(IndexReduceOp, num=2, name="iamax"):
    """The index of the largest |x|, the first on ties."""

    _search = staticmethod(lambda x, axis: np.argmax(_magnitude(x), axis))


class IAMin(IndexReduceOp, num=3, name="iamin"):
    """The index of the smallest |x|, the first on ties."""

    _search = staticmethod(lambda x, axis: np.argmin(_magnitude(x), axis))


class FirstIndex(ConditionOp, IndexReduceOp, num=4, name="first_index"):
    """The lowest index at which the condition holds, or -1."""

    extra = {"compare": REQUIRED, "eps": EPS, "mode": REQUIRED}
    needs_elements = False

    _from_end = False

    @classmethod
    def _search(cls, x: V, axis: int | None, *extras: Any) -> V:
        """One pass makes a mask, in which the search stops at the first hit."""
        sizes = (1, x.size, 1)
        if axis is not None:
            sizes = (math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]))

        def find(out: np.ndarray, mask: np.ndarray) -> None:
            flags = np.ascontiguousarray(mask).view(np.uint8).reshape(sizes)
            special.find_true(flags, out.reshape(sizes[::2]), cls._from_end)

        shape: Any = reduced_shape(x.shape, None if axis is None else (axis,), False)
        return defer(cls.op_name, find, [holds(x, *extras)], shape, np.int64, not shape)


class LastIndex(FirstIndex, num=5, name="last_index"):
    """The highest index at which the condition holds, or -1."""

    _from_end = True
