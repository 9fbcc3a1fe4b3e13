"""ND4J's small layers around a product or a sum."""

from __future__ import annotations

import functools
import math
import operator

from .._core.operands import V, shapes_agree
from .._custom.arguments import IntArg
from .._custom.composed import BoolArg
from .formula import FormulaOp, as_vector, known, require_shape


class BiasAdd(FormulaOp, name="biasadd"):
    """x plus a vector along its last axis, or with `nchw` along axis 1."""

    _num_inputs, _allows_inplace = 2, True
    nchw = BoolArg(0, False)

    def compute(self, x: V, bias: V) -> V:  # type: ignore[override]
        trailing = known(x.ndim) - 2 if self.nchw else 0
        if x.ndim == 0 or trailing < 0:
            raise ValueError(f"x of shape {x.shape} has no axis of channels for a bias")
        return x + as_vector(bias, x.shape and x.shape[-1 - trailing], "the bias")[:, *[None] * trailing]


class XwPlusB(FormulaOp, name="xw_plus_b"):
    """x @ weights + bias, with the weights `transposed` first if asked."""

    _num_inputs = 3
    transposed = IntArg(0, 0)

    def compute(self, x: V, w: V, bias: V) -> V:  # type: ignore[override]
        w = self.f.transpose(w) if self.transposed else w
        return x @ w + as_vector(bias, require_shape(w, [None, None], "the weights")[1], "the bias")


class ReluLayer(XwPlusB, name="relu_layer"):
    """relu(x @ weights + bias)."""

    def compute(self, x: V, w: V, bias: V) -> V:  # type: ignore[override]
        return self.f.relu(super().compute(x, w, bias))


class SoftmaxGradient(FormulaOp, name="softmaxderivative"):
    """The gradient of x, given that of its softmax along the last axis."""

    _num_inputs = 2

    def compute(self, x: V, grad: V) -> V:  # type: ignore[override]
        shares = self.f.softmax(x, -1)
        return shares * (grad - (shares * grad).sum(-1, keepdims=True))


class MergeAdd(FormulaOp, name="mergeadd"):
    """The sum of inputs of one shape."""

    _num_inputs, _optional_inputs = -1, math.inf

    def compute(self, *inputs: V) -> V:
        if not all(shapes_agree(x.shape, inputs[0].shape) for x in inputs):
            raise ValueError(f"mergeadd needs inputs of one shape, not {[x.shape for x in inputs]}")
        return functools.reduce(operator.add, inputs)


class Assign(FormulaOp, name="assign"):
    """y in the shape and dtype of x."""

    _num_inputs, _allows_inplace = 2, True

    def compute(self, x: V, y: V) -> V:  # type: ignore[override]
        if None not in (x.shape, y.shape):
            sizes = zip(reversed(x.shape), reversed(y.shape), strict=False)
            if y.ndim > x.ndim or any(own is not None and size not in (None, 1, own) for own, size in sizes):
                raise ValueError(f"values of shape {y.shape} cannot be assigned to the shape {x.shape}")
        return self.f.broadcast_like(self.f.cast(y, known(x.dtype)), x)
