"""Ops that copy, fill, convert or choose values without computing new ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ..._ndarray import NDArray
from .._core.elementwise import ANY, ElementwiseOp, TransformOp
from .._core.forms import is_flag, is_list_or_none
from .._core.layout import broadcast_to
from .._core.legacy import LegacyOp
from .._core.op import OpType, reads_no_values
from .._core.operands import (
    Shape,
    V,
    as_array,
    as_shape,
    dtype_of,
    result_dtype,
    shape_of,
    shapes_agree,
)
from .arithmetic import Set


class CopyOp(Set, num=1, name="copy"):
    """Writes y into z, or x if there is no y.

    ``CopyOp(x, y, z)``, ``CopyOp(x, y, z, n)`` and ``CopyOp(x, z, n)`` are ND4J's array forms. Two arrays alone are x
    and y, so ND4J's (x, z) is ``CopyOp(x, z=z)``. ``CopyOp(x)`` makes a new array, and ``CopyOp()`` is empty until it
    is given an x. The graph forms take one or two variables, with or without the graph before them; `shape` then states
    the shape that the result must have. A graph never overwrites a value, so there `in_place` changes nothing.
    """

    _input_counts = (1, 2)

    def __init__(self, *operands: Any, shape: Sequence[int | None] | None = None, **keywords: Any) -> None:
        self._shape = as_shape(shape)
        super().__init__(*operands, **keywords)

    def _expect_shape(self, shape: Sequence[int | None], x: Any) -> None:
        if self._shape is not None:
            raise TypeError("CopyOp got shape both by position and by name")
        self._shape = as_shape(shape)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return super().properties if self._shape is None else {"shape": list(self._shape), **super().properties}

    def calculate_output_shape(self) -> list[Shape]:
        """The broadcast shape of the operands."""
        (shape,) = super().calculate_output_shape()
        if not shapes_agree(shape, self._shape):
            raise ValueError(f"CopyOp was told to expect shape {self._shape}, but its operands have shape {shape}")
        return [shape]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The operand that was copied gets the gradient; an x that was passed over gets zeros."""
        return super().do_diff(grads) if len(self.args) == 2 else [grads[0]]


class Constant(LegacyOp, num=0, name="constant", placeholder_num=True):
    """Marks a value in a graph as fixed: ``Constant(graph, variable, shape)``, where the graph may be left out.

    Its output is the variable broadcast to `shape`, in which None or -1 leaves a size as it is. No gradient passes
    through it. As in ND4J it has no kernel, and its opNum is a placeholder: ``by_num("transform", 0)`` is `Abs`.
    An in-place flag may follow the shape, and changes nothing.
    """

    family = "transform"
    op_type = OpType.TRANSFORM

    def __init__(self, *operands: Any, shape: Sequence[int | None] | None = None, in_place: bool = False) -> None:
        if len(operands) > 2 and is_flag(operands[-1]):
            operands = operands[:-1]
        if shape is None and len(operands) > 1 and is_list_or_none(operands[-1]):
            operands, shape = operands[:-1], operands[-1]
        self.shape = as_shape(shape)
        self._bind(*self._without_graph(operands))

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {"shape": None if self.shape is None else list(self.shape)}

    def _output_shape(self, given: Shape) -> Shape:
        if self.shape is None or given is None:
            return given if self.shape is None else self.shape
        padded = (1,) * (len(self.shape) - len(given)) + given
        pairs = list(zip(padded, self.shape, strict=False))
        if len(padded) > len(self.shape) or any(b is not None and a not in (1, None, b) for a, b in pairs):
            raise ValueError(f"Constant cannot give shape {self.shape} to a value of shape {given}")
        return tuple(a if b is None else b for a, b in pairs)

    def calculate_output_shape(self) -> list[Shape]:
        """The recorded shape."""
        return [self._output_shape(shape_of(self.x))]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of the variable."""
        return [dtype_of(self.x)]

    def forward(self, *inputs: V) -> list[NDArray]:
        """The value, as a view of the recorded shape."""
        return [broadcast_to(as_array(inputs[0]), self._output_shape(shape_of(inputs[0])))]

    def _check_executable(self) -> None:
        raise TypeError("Constant has no kernel: it marks a fixed value in a graph, so ask the graph for its output")

    def do_diff(self, grads: list[V]) -> list[V]:
        """Zeros, shaped like the incoming gradient."""
        return [self.f.zeros_like(grads[0])]

    def dup(self) -> Self:
        """Another Constant, over this one's output."""
        return type(self)(self.z, shape=self.shape) if self.args else type(self)(shape=self.shape)


class OldIdentity(TransformOp, num=27, name="old_identity", onnx="Identity", tf="Identity", imports=False):
    """A copy of x."""

    dtype_rule = ANY
    compose = staticmethod(lambda x: x.astype(x.dtype))

    _rule_reads = staticmethod(reads_no_values)

    def _grad(self, grad: V) -> V:
        return grad


class StopGradient(OldIdentity, num=1030, name="stop_gradient", tf=("StopGradient", "PreventGradient")):
    """x, through which no gradient passes."""

    function = "stop_gradient"

    def _grad(self, grad: V) -> V:
        return None


class Ones(TransformOp, num=26, name="ones", tf="OnesLike"):
    """1 for every element."""

    dtype_rule = ANY
    compose = staticmethod(np.ones_like)
    piecewise_constant = True


class ZerosLike(TransformOp, num=1031, name="zeros_like", tf="ZerosLike"):
    """0 for every element."""

    dtype_rule = ANY
    compose = staticmethod(np.zeros_like)
    piecewise_constant = True


class Cast(TransformOp, num=1032, name="cast", onnx="Cast", tf="Cast", imports=False):
    """x converted to dtype, as `numpy.ndarray.astype`."""

    def __init__(self, *operands: Any, dtype: Any, **keywords: Any) -> None:
        self.dtype = np.dtype(dtype)
        super().__init__(*operands, **keywords)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {"dtype": self.dtype.name, **super().properties}

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the conversion of `inputs[0]`."""
        return [as_array(inputs[0]).astype(self.dtype)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype asked for."""
        return [self.dtype]

    _rule_reads = staticmethod(reads_no_values)

    def _grad(self, grad: V) -> V:
        source = dtype_of(self.x)
        if self.dtype.kind not in "fc" or (source is not None and source.kind not in "fc"):
            return None
        return grad if source is None else self.f.cast(grad, source)


class _TernaryOp(ElementwiseOp):
    family = "transform"
    op_type = OpType.TRANSFORM
    _input_counts: ClassVar[tuple[int, ...]] = (3,)

    @classmethod
    def _evaluate(cls, operands: tuple[V, ...], extras: tuple[Any, ...] = ()) -> NDArray:
        return cls.compose(as_array(operands[0]), *operands[1:])


class Where(_TernaryOp, num=1033, name="where", onnx="Where", tf="SelectV2"):
    """The second input where the first is true, else the third, as `numpy.where`."""

    compose = staticmethod(np.where)

    @classmethod
    def _dtype(cls, operands: tuple[V, ...], extras: tuple[Any, ...]) -> np.dtype | None:
        return result_dtype(*operands[1:])

    _rule_reads = staticmethod(lambda wanted, place: place == 0)

    def do_diff(self, grads: list[V]) -> list[V]:
        """Each element's gradient goes to the input that it came from."""
        return [
            None,
            self.f.where(self.x, grads[0], 0) if self._wants(1) else None,
            self.f.where(self.x, 0, grads[0]) if self._wants(2) else None,
        ]


class Clip(_TernaryOp, num=1034, name="clip", onnx="Clip", tf="ClipByValue", imports=False):
    """The first input limited to lie between the second and the third, as `numpy.clip`."""

    compose = staticmethod(np.clip)

    @classmethod
    def _dtype(cls, operands: tuple[V, ...], extras: tuple[Any, ...]) -> np.dtype | None:
        return result_dtype(as_array(operands[0]), *operands[1:])

    def do_diff(self, grads: list[V]) -> list[V]:
        """That of ``minimum(maximum(x, low), high)``: a value on a bound shares the gradient with it."""
        x, low, high = self.args
        raised = self.f.maximum(x, low)

        def larger_takes(a: V, b: V, grad: V) -> V:
            return self.f.where(a > b, grad, self.f.where(a == b, grad * 0.5, 0))

        below = larger_takes(high, raised, grads[0])
        return [
            larger_takes(x, low, below) if self._wants(0) else None,
            larger_takes(low, x, below) if self._wants(1) else None,
            larger_takes(raised, high, grads[0]) if self._wants(2) else None,
        ]
