"""Layers that scale values by statistics of their neighbours, of their channel or of them all."""

from __future__ import annotations

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.operands import V, as_dimensions
from .._core.symbol import functions
from .._custom.arguments import FloatArg, IntArg, IntArgs
from .._custom.pooling import SumPool
from .formula import FormulaOp, as_vector, known, require_shape


def normalize_locally(x: V, axis: int, before: int, after: int, *, bias: float, alpha: float, beta: float) -> V:
    """x / (bias + alpha * s) ** beta, where s sums the squares from `before` places back to `after` on along `axis`."""
    f, rank = functions(), known(x.ndim)
    axis = normalize_axis_index(axis, rank)
    if min(before, after) < 0:
        raise ValueError(f"a local response cannot reach {before} places back and {after} on")
    if (length := x.shape[axis]) is not None:
        before, after = min(before, length), min(after, length)
    # The axis becomes the first that is pooled. Exports can pool no more than three.
    added, others = (None,) * max(3 - rank, 0), [0] * max(rank - 3, 0)
    squares = f.moveaxis(f.square(x)[*added, ...], axis + len(added), 2)
    kernel = [before + 1 + after, *[1] * len(others)]
    (sums,) = SumPool._call(squares, kernel=kernel, padding=[before, *others, after, *others])
    return x / (bias + alpha * f.moveaxis(sums, 2, axis + len(added))[*[0] * len(added), ...]) ** beta


class LocalResponseNormalization(FormulaOp, name="lrn"):
    """`normalize_locally` over `depth` channels to either side. They lie along `axis`, which in ND4J is the last."""

    _num_i_args, _num_t_args = 1, 3
    depth, axis = IntArg(0), IntArg(1, -1)
    bias, alpha, beta = FloatArg(0), FloatArg(1), FloatArg(2)

    def compute(self, x: V) -> V:  # type: ignore[override]
        return normalize_locally(x, self.axis, self.depth, self.depth, bias=self.bias, alpha=self.alpha, beta=self.beta)


class BatchNorm(FormulaOp, name="batchnorm"):
    """(x - mean) / sqrt(variance + epsilon) * gamma + beta. The inputs are in that order, gamma and beta if flagged.

    All but x are vectors along one of the `axes`, by default the last. For several they have x's rank.
    """

    _num_inputs, _optional_inputs, _num_i_args, _num_t_args = 3, 2, 2, 1
    has_gamma, has_beta, axes = IntArg(0), IntArg(1), IntArgs(2)
    epsilon = FloatArg(0)

    def _spread(self, value: V, x: V, what: str) -> V:
        axes = normalize_axis_tuple(self.axes or -1, known(x.ndim))
        if len(axes) > 1:
            require_shape(value, [size if axis in axes else 1 for axis, size in enumerate(x.shape)], what)
            return value
        vector = value if value.ndim == 0 else as_vector(value, x.shape[axes[0]], what)
        return vector[..., *[None] * (x.ndim - 1 - axes[0])]

    def compute(self, x: V, *others: V) -> V:  # type: ignore[override]
        names = ["the mean", "the variance", *["gamma"] * bool(self.has_gamma), *["beta"] * bool(self.has_beta)]
        if len(others) != len(names):
            raise ValueError(f"batchnorm is told to take x, {', '.join(names)}, but has {len(others) + 1} inputs")
        mean, variance, *rest = (self._spread(value, x, what) for value, what in zip(others, names, strict=True))
        z = (x - mean) * ((rest[0] if self.has_gamma else 1) / self.f.sqrt(variance + self.epsilon))
        return z + rest[-1] if self.has_beta else z


class ClipByNorm(FormulaOp, name="clipbynorm"):
    """x, or each slice that spans `axes`, scaled down if its 2-norm exceeds `limit`."""

    _num_t_args, _num_i_args, _allows_inplace = 1, -2, True
    limit, axes = FloatArg(0), IntArgs(0)

    def compute(self, x: V) -> V:  # type: ignore[override]
        if not self.limit >= 0:
            raise ValueError(f"a norm cannot be limited to {self.limit}")
        f, is_half = self.f, x.dtype == np.float16
        norm = f.norm2(f.cast(x, np.float32) if is_half else x, as_dimensions(self.axes), keepdims=True)
        exceeds = norm > self.limit
        z = x / f.where(exceeds, norm, 1) * f.where(exceeds, self.limit, f.ones_like(norm))  # x * limit may overflow
        return f.cast(z, np.float16) if is_half else z
