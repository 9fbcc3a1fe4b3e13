"""Legacy and grid ops behind the interface of a custom op."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from .._ndarray import NDArray
from ._core.op import Op
from ._core.operands import Shape, V
from ._custom.base import DynamicCustomOp
from ._custom.descriptor import CustomOpDescriptor, name_hash, signed
from ._grid import GridOp


def as_custom_op(op: Op) -> DynamicCustomOp:
    """A custom op with the name, inputs, output and meaning of `op`."""
    return GridAsCustom(op) if isinstance(op, GridOp) else LegacyAsCustom(op)


class _Adapter(DynamicCustomOp):
    def __init__(self, op: Op) -> None:
        self.args, self._outputs = op.args, tuple(op._outputs)
        code = name_hash(op.op_name)
        vars(self).update(  # class attributes of every other op
            op_name=op.op_name,
            op_hash=code,
            op_num=signed(code, 32),
            onnx_names=op.onnx_names,
            tensorflow_names=op.tensorflow_names,
            descriptor=CustomOpDescriptor(code, len(op.args), op.num_outputs or 1, True, len(self._t_args), -1),
        )


class GridAsCustom(_Adapter):
    """A grid or meta op as one step from its inputs to its last output. It writes to none of the arrays between."""

    def __init__(self, op: GridOp) -> None:
        op._require_arrays("made a custom op")
        self._grid = op
        super().__init__(op)

    def forward(self, *inputs: V) -> list[NDArray]:
        return self._grid.forward(*inputs)

    def do_diff(self, grads: list[V]) -> list[V]:
        return self._grid._diff_at(self.args, grads)

    def _identity(self) -> tuple[Any, ...]:
        return self._grid, super()._identity()


class LegacyAsCustom(_Adapter):
    """A legacy op whose scalar and extra args are the `t_args`, and whose dimensions are the `i_args`."""

    def __init__(self, op: Op) -> None:
        self._take_settings(op)
        super().__init__(op)

    def _take_settings(self, op: Op) -> None:
        self._legacy = op._rebound((), ())
        self._i_args = tuple(op.dimensions or ())
        self._t_args = tuple([op.scalar] * (op.scalar is not None) + op.extra_args)

    def _current(self) -> Op:
        """The legacy op with this op's arguments as they now are."""
        op: Any = self._legacy._rebound(self.args, self._targets(), self._wanted)
        numbers = list(self._t_args)
        if op.scalar is not None and numbers:
            op.scalar = numbers.pop(0)
        if getattr(op, "extra", None):
            op.extra_args = numbers
        if self._i_args != tuple(op.dimensions or ()):
            op.dimensions = self._i_args or None
        return op

    @property
    def properties(self) -> dict[str, Any]:
        """The legacy op's settings."""
        return self._current().properties

    def _setting_names(self) -> Collection[str]:
        return self._current()._setting_names()

    def _with_settings(self, changes: dict[str, Any]) -> Op:
        changed = self._rebound(self.args, ())
        changed._take_settings(self._current()._with_settings(changes))
        return changed

    def _check_executable(self) -> None:
        self._current()._check_executable()

    def _check_layout(self) -> None:
        self._current()._check_layout()

    @property
    def n(self) -> int | None:
        """The number of elements to process."""
        return self._current().n

    def _queue(self) -> None:
        op = self._current()
        op._queue()
        self._outputs, self._owns_outputs = tuple(op._outputs), self._owns_outputs or op._owns_outputs

    def dup(self) -> Self:
        """Another op with the same inputs and settings, and outputs of its own."""
        return type(self)(self._current().dup())

    def _identity(self) -> tuple[Any, ...]:
        return type(self._legacy), self._current()._identity()

    def forward(self, *inputs: V) -> list[NDArray]:
        return self._current().forward(*inputs)

    def calculate_output_shape(self) -> list[Shape]:
        return self._current().calculate_output_shape()

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return self._current().calculate_output_data_types()

    def do_diff(self, grads: list[V]) -> list[V]:
        return self._current().do_diff(grads)
