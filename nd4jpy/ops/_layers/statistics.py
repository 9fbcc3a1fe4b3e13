"""ND4J's custom ops that sum up an array, or test it as a whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from .._core.operands import V, as_dimensions, float_dtype
from .._custom.arguments import FloatArg, IntArgs
from .._custom.composed import BoolArg
from .formula import FormulaOp, Layout, known


class Moments(FormulaOp, name="moments"):
    """The mean along `axes`, or of all of x, and the variance divided by n."""

    _num_outputs, _num_i_args, _keeps_rank = 2, -2, False
    axes, keepdims = IntArgs(0), BoolArg(0, False)

    def compute(self, x: V) -> list[V]:  # type: ignore[override]
        # Later releases of ND4J have `keepdims` as a floating-point argument instead.
        keepdims, axes = self.keepdims or any(self._t_args[:1]), as_dimensions(self.axes)
        return [self.f.mean(x, axes, keepdims=keepdims), self.f.var(x, axes, keepdims=keepdims)]


class NormalizeMoments(FormulaOp, name="normalize_moments"):
    """The mean and variance, from a count and the sums of the values less `shift` and of the squares of those."""

    _num_inputs, _num_outputs, _keeps_rank = 3, 2, False
    shift = FloatArg(0, 0)

    def compute(self, count: V, sums: V, squares: V) -> list[V]:  # type: ignore[override]
        if sums.dtype is not None:
            count = self.f.cast(count, float_dtype(sums.dtype))
        offset = sums / count
        return [offset + self.shift, squares / count - offset * offset]


class ZeroFraction(FormulaOp, name="zero_fraction"):
    """The share of x's elements that are 0."""

    _keeps_rank = False

    def compute(self, x: V) -> V:  # type: ignore[override]
        return self.f.cast(self.f.mean(x == 0), float_dtype(known(x.dtype)))


class _Test(FormulaOp):
    def infer(self, x: V) -> Sequence[Layout]:  # type: ignore[override]
        return [((), bool)]


class IsNonDecreasing(_Test, name="is_non_decreasing"):
    """Whether each element, in row-major order, is at least the one before."""

    _holds: ClassVar[np.ufunc] = np.less_equal

    def compute(self, x: V) -> V:  # type: ignore[override]
        flat = self.f.reshape(x, -1)
        return self.f.all(self._holds(flat[:-1], flat[1:]))


class IsStrictlyIncreasing(IsNonDecreasing, name="is_strictly_increasing"):
    """Whether each element, in row-major order, is above the one before."""

    _holds = np.less


class IsNumericTensor(_Test, name="is_numeric_tensor"):
    """Whether x holds numbers and not booleans."""

    def compute(self, x: V) -> V:  # type: ignore[override]
        return np.array(known(x.dtype).kind != "b")
