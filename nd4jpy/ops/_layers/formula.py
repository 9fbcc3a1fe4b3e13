"""FormulaOp: one node of a graph that is written in other ops, which also give its shapes and its gradient."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray, adopt, asarray
from .._core import registry
from .._core.op import Op
from .._core.operands import Shape, V, as_operand, dtype_of, is_known, is_literal, shape_of, shapes_agree
from .._core.symbol import Symbol, functions
from .._custom.arguments import Setting
from .._custom.base import DynamicCustomOp
from .._custom.composed import pulled_back, untaped
from .._custom.linear import unknown_sizes

Layout = tuple[Shape, Any]


class KnownOnlyInARun(ValueError):
    """A formula needs a size or a value that a graph does not have yet."""


class Outline(Symbol):
    """The shape and dtype of a value, as far as they are known. A formula run on these computes nothing."""

    def __init__(self, shape: Shape, dtype: Any) -> None:
        self.shape, self.dtype = shape, dtype

    def _record(self, op: Op) -> Sequence[Symbol]:
        return list(map(Outline, op.calculate_output_shape(), op.calculate_output_data_types()))


def _is_node(value: V) -> bool:
    return getattr(value, "same_diff", None) is not None


def is_abstract(value: V) -> bool:
    """Whether `value` has no contents, as in inference or an export."""
    return isinstance(value, Outline) or _is_node(value)


def known(value: Any) -> Any:
    """A rank, a size, a dtype or a whole shape, which a formula cannot do without."""
    if value is None or (isinstance(value, tuple) and not is_known(value)):
        raise KnownOnlyInARun
    return value


def product(*sizes: int | None) -> Any:
    """The product of sizes, or None if one is unknown."""
    return None if None in sizes else math.prod(sizes)  # type: ignore[arg-type]


def reshaped(x: V, shape: Sequence[int | None]) -> V:
    """x in a shape that may hold unknown sizes."""
    if isinstance(x, Outline):
        return Outline(tuple(shape), x.dtype)
    if list(shape).count(None) > 1:
        raise KnownOnlyInARun
    return functions().reshape(x, [-1 if size is None else size for size in shape])


def integers(value: V, what: str) -> np.ndarray:
    """The contents of an input of whole numbers. ND4J may hold them as floats."""
    value = untaped(value)
    if is_abstract(value):
        raise KnownOnlyInARun
    if value.dtype.kind in "biu":
        return np.asarray(value).astype(np.int64, copy=False)
    whole = functions().cast(value, np.int64)
    if not np.asarray(whole == value).all():
        raise ValueError(f"{what} must be whole numbers")
    return np.asarray(whole)


def zeros(shape: Sequence[int], dtype: Any) -> V:
    """Zeros that take no memory."""
    return np.broadcast_to(adopt(np.zeros((), known(dtype))), known(tuple(shape)))


def require_shape(x: V, shape: Sequence[int | None], what: str) -> Any:
    """All that is known of the shape of x, which must agree with `shape`."""
    if not shapes_agree(x.shape, tuple(shape)):
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"{what} must have the shape [{wanted}], not {x.shape}")
    return tuple(size if own is None else own for own, size in zip(x.shape or shape, shape, strict=True))


def as_vector(x: V, length: int | None, what: str) -> V:
    """x as a vector of that length. ND4J also writes one as a matrix of one row."""
    if x.ndim == 2 and x.shape[0] in (1, None):
        x = x[0]
    require_shape(x, [length], what)
    return x


def choice(value: Any, allowed: Any, what: str) -> Any:
    """`value`, which must be among those allowed."""
    if value not in list(allowed):
        raise ValueError(f"{what} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


class FormulaOp(DynamicCustomOp):
    """An op whose `compute` uses only operators and `self.f`, so that it can run on outlines and be differentiated."""

    # Whether the results have the rank of x, for when `compute` cannot tell.
    _keeps_rank: ClassVar[bool] = True

    def compute(self, *inputs: Any) -> Any:
        """The output, or a list of them. It checks the inputs and the settings too."""
        raise NotImplementedError

    def infer(self, *inputs: Any) -> Sequence[Layout]:
        """The shape and dtype of each output, given outlines of the inputs."""
        try:
            return [(z.shape, z.dtype) for z in self.forward(*inputs)]
        except KnownOnlyInARun:
            x = inputs[0]
            return [(unknown_sizes(x.shape) if self._keeps_rank else None, x.dtype)] * self._num_outputs

    @classmethod
    def of(cls, *inputs: Any, **settings: Any) -> V:
        """The first output, for arrays or symbols. Inputs of None are left out."""
        return cls._call(*(value for value in inputs if value is not None), **settings)[0]

    def _typed(self, inputs: Sequence[V]) -> Sequence[V]:
        """The inputs, with each Python number as an array that does not widen the first of the others."""
        if not any(map(is_literal, inputs)):
            return inputs
        like = [value.dtype for value in inputs if not is_literal(value) and value.dtype is not None][:1]
        positions = range(len(inputs))[self._read_inputs]
        return [
            asarray(x, None if place in positions else np.result_type(x, *like)) if is_literal(x) else x
            for place, x in enumerate(inputs)
        ]

    def forward(self, *inputs: V) -> list[NDArray]:
        found = self.compute(*self._typed(inputs))
        return list(map(as_operand, found if isinstance(found, (list, tuple)) else [found]))

    def _in_simpler_ops(self, *inputs: V) -> list[V]:
        """What a gradient follows. An op with a kernel of its own gives a formula here."""
        return self.forward(*inputs)

    def _layouts(self) -> Sequence[Layout]:
        self._check_counts()
        found = self.infer(*(Outline(shape_of(value), dtype_of(value)) for value in self._typed(self.args)))
        if self._in_graph or all(is_known(shape) for shape, _ in found):
            return found
        return [(z.shape, z.dtype) for z in self.forward(*self.args)]  # the shapes depend on the values

    def calculate_output_shape(self) -> list[Shape]:
        return [shape for shape, _ in self._layouts()]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [None if dtype is None else np.dtype(dtype) for _, dtype in self._layouts()]

    def do_diff(self, grads: list[V]) -> list[V]:
        if not any(map(_is_node, (*self.args, *grads))):
            return pulled_back(self._in_simpler_ops, self.args, grads)
        grads = [self.f.zeros_like(z) if grad is None else grad for grad, z in zip(grads, self.outputs, strict=True)]
        settings = {"op": self.op_name, "settings": self.properties, "count": len(self.args)}
        return FormulaGradient._call(*self.args, *grads, **settings)


class FormulaGradient(FormulaOp, name="formula_gradient"):
    """The gradients of the `count` inputs of the formula named `op`, from them and the gradients of its outputs."""

    _num_inputs, _optional_inputs, _num_outputs = 2, math.inf, -1
    op = Setting()
    settings = Setting({})
    count = Setting()

    def _formula(self) -> FormulaOp:
        found = registry.by_name("custom", self.op)
        if not issubclass(found, FormulaOp):
            raise ValueError(f"custom op {self.op!r} is not a formula, so {self.op_name} cannot stand for its gradient")
        return found(**self.settings)

    def compute(self, *values: V) -> list[V]:
        inputs = values[: self.count]
        found = pulled_back(self._formula()._in_simpler_ops, inputs, values[self.count :])
        return [self.f.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, found, strict=True)]

    def infer(self, *values: V) -> Sequence[Layout]:
        return [(x.shape, x.dtype) for x in values[: self.count]]
