"""Random ops that keep or replace each element of x."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray, adopt
from .._core.legacy import REQUIRED
from .._core.op import OpType
from .._core.operands import (
    Shape,
    V,
    as_array,
    dtype_of,
    float_dtype,
    shape_of,
    shapes_agree,
)
from .._core.random import RandomOp, draw_dtype
from .._core.symbol import Symbol
from .distributions import UniformDistribution

__all__ = [
    "AlphaDropOut",
    "DropOut",
    "DropOutInverted",
    "LegacyDropOut",
    "LegacyDropOutInverted",
    "ProbabilisticMerge",
]


class _Masking(RandomOp):
    """An op that picks one of two values for each element, the first with the probability of its first extra arg.

    The gradient must see the same draws. So in a graph they are a node of their own, which the op takes as its last
    input, marked by `with_draws`. On arrays, the op remembers its last key.
    """

    _num_values: ClassVar[int] = 1

    def __init__(self, *operands: Any, with_draws: bool = False, **keywords: Any) -> None:
        self.with_draws = with_draws
        super().__init__(*operands, **keywords)

    @property
    def _input_counts(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self._num_values + self.with_draws,)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return super().properties | ({"with_draws": True} if self.with_draws else {})

    def _bind(self, *operands: Any) -> None:
        symbols = [value for value in operands if isinstance(value, Symbol)]
        if symbols and not self.with_draws and len(operands) == self._num_values:
            self.with_draws = True
            operands = (*operands, UniformDistribution(symbols[0], seed=self.seed).z)
        super()._bind(*operands)

    def _chosen(self, inputs: Sequence[V], again: bool = False) -> V:
        """The mask of the elements that take the first value."""
        if self.with_draws:
            draws = inputs[-1]
        else:
            x = as_array(inputs[0])
            generator = np.random.default_rng(self._last_key) if again else self._generator()
            draws = adopt(generator.random(x.shape, draw_dtype(x.dtype)))
        return draws < self.extra_args[0]

    def forward(self, *inputs: V) -> list[NDArray]:
        dtype = float_dtype(as_array(inputs[0]).dtype)
        values = [as_array(value).astype(dtype, copy=False) for value in inputs[: self._num_values]]
        return [np.where(self._chosen(inputs), *self._alternatives(*values))]  # type: ignore[list-item]

    def _alternatives(self, *values: V) -> tuple[V, V]:
        raise NotImplementedError

    def calculate_output_shape(self) -> list[Shape]:
        if not all(shapes_agree(shape_of(self.x), shape_of(value)) for value in self.args):
            raise ValueError(f"x and y must have one shape, not {shape_of(self.x)} and {shape_of(self.y)}")
        return [shape_of(self.x)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        dtype = dtype_of(self.x)
        return [None if dtype is None else float_dtype(dtype)]

    def do_diff(self, grads: list[V]) -> list[V]:
        if not self.with_draws and self._last_key is None:
            raise ValueError(f"execute this {type(self).__name__} first: its gradient depends on what it draws")
        return self._masked_grads(self._chosen(self.args, again=True), grads[0]) + [None] * self.with_draws

    def _masked_grads(self, chosen: V, grad: V) -> list[V]:
        return [self.f.where(chosen, self._alternatives(grad)[0], 0)]


class _Dropping(_Masking):
    extra = {"p": REQUIRED}
    _probabilities = ("p",)
    _takes_unused_count = True

    def _alternatives(self, *values: V) -> tuple[V, V]:
        return values[0], 0


class _Rescaling(_Dropping):
    def _alternatives(self, *values: V) -> tuple[V, V]:
        return values[0] / self.p, 0


class DropOut(_Dropping, num=1, name="dropout"):
    """x with probability p, the chance to keep, and otherwise 0."""


class DropOutInverted(_Rescaling, num=2, name="dropout_inverted", onnx="Dropout"):
    """x / p with probability p, the chance to keep, and otherwise 0."""


class LegacyDropOut(_Dropping, num=43, name="legacy_dropout"):
    """`DropOut` under its number in the transform family."""

    family = "transform"
    op_type = OpType.TRANSFORM


class LegacyDropOutInverted(_Rescaling, num=44, name="legacy_dropout_inverted", onnx="Dropout"):
    """`DropOutInverted` under its number in the transform family."""

    family = "transform"
    op_type = OpType.TRANSFORM


class AlphaDropOut(_Masking, num=12, name="alpha_dropout"):
    """a * x + b with probability p, the chance to keep, and otherwise a * alpha_prime + b."""

    extra = {"p": REQUIRED, "a": REQUIRED, "b": REQUIRED, "alpha_prime": REQUIRED}
    _probabilities = ("p",)

    def _alternatives(self, *values: V) -> tuple[V, V]:
        return self.a * values[0] + self.b, self.a * self.alpha_prime + self.b

    def _masked_grads(self, chosen: V, grad: V) -> list[V]:
        return [self.f.where(chosen, self.a * grad, 0)]


class ProbabilisticMerge(_Masking, num=3, name="probablistic_merge"):
    """y with the given probability, and otherwise x."""

    extra = {"probability": REQUIRED}
    _probabilities = ("probability",)
    _num_values = 2

    def _alternatives(self, *values: V) -> tuple[V, V]:
        return values[1], values[0]

    def _masked_grads(self, chosen: V, grad: V) -> list[V]:
        return [self.f.where(chosen, 0, grad), self.f.where(chosen, grad, 0)]
