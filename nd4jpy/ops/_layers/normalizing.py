"""Layers that scale values by statistics of their neighbours or of their channel."""

from __future__ import annotations

from numpy.lib.array_utils import normalize_axis_index

from .._core.operands import V
from .._core.symbol import functions
from .._custom.arguments import FloatArg, IntArg
from .._custom.pooling import SumPool
from .formula import FormulaOp, known


def normalize_locally(x: V, axis: int, before: int, after: int, *, bias: float, alpha: float, beta: float) -> V:
    """x / (bias + alpha * s) ** beta, where s sums the squares from `before` places back to `after` on along `axis`."""
    f, rank = functions(), known(x.ndim)
    axis = normalize_axis_index(axis, rank)
    if min(before, after) < 0:
        raise ValueError(f"a local response cannot reach {before} places back and {after} on")
    if (length := x.shape[axis]) is not None:
        before, after = min(before, length), min(after, length)
    kernel, padding = [1] * rank, [0] * 2 * rank
    kernel[axis], padding[axis], padding[rank + axis] = before + 1 + after, before, after
    (sums,) = SumPool._call(f.expand_dims(f.square(x), (0, 1)), kernel=kernel, padding=padding)
    return x / (bias + alpha * f.squeeze(sums, (0, 1))) ** beta


class LocalResponseNormalization(FormulaOp, name="lrn"):
    """`normalize_locally` over `depth` channels to either side. They lie along `axis`, which in ND4J is the last."""

    _num_i_args, _num_t_args = 1, 3
    depth, axis = IntArg(0), IntArg(1, -1)
    bias, alpha, beta = FloatArg(0), FloatArg(1), FloatArg(2)

    def compute(self, x: V) -> V:  # type: ignore[override]
        return normalize_locally(x, self.axis, self.depth, self.depth, bias=self.bias, alpha=self.alpha, beta=self.beta)
