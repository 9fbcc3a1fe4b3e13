"""Ops that only move, copy or add up the elements of x, and the one op that differentiates them all.

Such an op's gradient is its adjoint, which often needs x's shape, and a graph may not know that until it runs. So the
adjoint is written for arrays, and `Backprop` carries it into a graph.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._ndarray import NDArray
from .._core import registry
from .._core.op import Reads, reads_all_inputs_but_x
from .._core.operands import Shape, V, as_array, dtype_of, shape_of
from .._core.routes import Route
from .._core.symbol import Symbol
from .arguments import Setting, integers_in
from .base import DynamicCustomOp


class LinearOp(DynamicCustomOp):
    """An op that is linear in its first input. Any other inputs are indices, axes or sizes."""

    _read_inputs = slice(1, None)

    def apply(self, x: NDArray, *others: V) -> NDArray:
        """The result for arrays."""
        raise NotImplementedError

    def adjoint(self, grad: NDArray, x: NDArray, *others: V) -> NDArray:
        """The gradient of x for arrays. Only x's shape may be used."""
        return grad.reshape(x.shape)

    def output_shape(self, shape: Any, *others: V) -> Shape:
        """The shape of the result, given x's."""
        return shape

    def _linear_properties(self) -> dict[str, Any]:
        """The settings with which the op adds no constant."""
        return self.properties

    def _integers(self, listed: tuple[int, ...], others: tuple[V, ...]) -> Any:
        """Integers that come from `i_args` or else from a second input. See `integers_in` for a graph's answer."""
        if listed and others:
            raise ValueError(f"custom op {self.op_name!r} got both integer arguments and an input in their place")
        return integers_in(others[0]) if others else listed

    def _route(self) -> Route | None:
        return super()._route() if len(self.args) == 1 else None  # the checks read the values of any other input

    def forward(self, *inputs: V) -> list[NDArray]:
        return [self.apply(as_array(inputs[0]), *inputs[1:])]

    def calculate_output_shape(self) -> list[Shape]:
        return [self.output_shape(shape_of(self.x), *self.args[1:])]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)]

    @classmethod
    def _reads(cls) -> Reads:
        """However a subclass writes its rule, an adjoint cannot depend on x."""
        return reads_all_inputs_but_x

    def do_diff(self, grads: list[V]) -> list[V]:
        if isinstance(grads[0], Symbol) or self._in_graph:
            grad = Backprop(grads[0], *self.args, of=self.op_name, settings=self._linear_properties()).z
        else:
            grad = self.adjoint(as_array(grads[0]), as_array(self.x), *self.args[1:])
        return [grad] + [None] * (len(self.args) - 1)


class Backprop(DynamicCustomOp, name="backprop"):
    """The gradient of x for the linear custom op named `of`: the inputs are the incoming gradient and that op's."""

    _num_inputs, _optional_inputs = 2, math.inf
    of = Setting()
    settings = Setting({})

    def _linear_class(self) -> type[LinearOp]:
        found = registry.by_name("custom", self.of)
        if not issubclass(found, LinearOp):
            raise ValueError(f"custom op {self.of!r} is not linear, so backprop cannot stand for its gradient")
        return found

    def forward(self, *inputs: V) -> list[NDArray]:
        grad, x, *others = inputs
        return [self._linear_class()(**self.settings).adjoint(as_array(grad), as_array(x), *others)]

    def calculate_output_shape(self) -> list[Shape]:
        return [shape_of(self.y)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [dtype_of(self.x)]

    _rule_reads = staticmethod(lambda wanted, place: place not in (0, 1, None))

    def do_diff(self, grads: list[V]) -> list[V]:
        return self._linear_class()._call(grads[0], *self.args[2:], **self.settings) + [None] * (len(self.args) - 1)


def is_unknown(integers: Any) -> bool:
    """Whether a graph does not yet know these sizes, axes or counts."""
    return integers is None or None in integers


def unknown_sizes(shape: Shape, added: int = 0) -> Shape:
    """A shape of the same rank, or so much more, about which nothing else is known."""
    return None if shape is None else (None,) * (len(shape) + added)
