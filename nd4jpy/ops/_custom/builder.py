"""ND4J's step-by-step way to put a custom op together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from .._core.operands import held_operand
from .._core.symbol import Graph
from .arguments import as_boolean, as_integer, as_real, spread

if TYPE_CHECKING:
    from .base import DynamicCustomOp


class DynamicCustomOpsBuilder:
    """Collects a custom op's arguments. Each method returns the builder, and `build` the op."""

    def __init__(self, op_class: type[DynamicCustomOp], graph: Graph | None = None) -> None:
        self._op_class, self._graph = op_class, graph
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._i_args: list[int] = []
        self._t_args: list[float] = []
        self._b_args: list[bool] = []
        self._shapes: list[tuple[int, ...]] = []
        self._inplace = False

    def add_inputs(self, *inputs: Any) -> Self:
        """Append arrays or graph variables as inputs."""
        operands = [held_operand(value) for value in inputs]
        self._inputs += operands if self._graph is None else [self._graph._adopt(value) for value in operands]
        return self

    def add_outputs(self, *outputs: Any) -> Self:
        """Append arrays for the results to be written into. Without any, the op makes its own."""
        op = self._op_class.__new__(self._op_class)
        self._outputs += [op._as_output(value) for value in outputs]
        return self

    def add_integer_arguments(self, *values: Any) -> Self:
        """Append to `i_args`."""
        self._i_args += [as_integer(value) for value in spread(values)]
        return self

    def add_floating_point_arguments(self, *values: Any) -> Self:
        """Append to `t_args`."""
        self._t_args += [as_real(value) for value in spread(values)]
        return self

    def add_boolean_arguments(self, *values: Any) -> Self:
        """Append to `b_args`."""
        self._b_args += [as_boolean(value) for value in spread(values)]
        return self

    def add_output_shape(self, *shape: Any) -> Self:
        """State the shape of the next output, which is then checked."""
        self._shapes.append(tuple(map(as_integer, spread(shape))))
        return self

    def call_inplace(self, inplace: bool = True) -> Self:
        """Have the result written over the first input."""
        if inplace and not self._op_class.descriptor.allows_inplace:
            raise ValueError(f"custom op {self._op_class.op_name!r} cannot be called in place")
        self._inplace = bool(inplace)
        return self

    def build(self) -> DynamicCustomOp:
        """The op, after checking its arguments. With no inputs it is empty, to be filled in before it is executed."""
        op = self._op_class.__new__(self._op_class)
        op._i_args, op._t_args, op._b_args = tuple(self._i_args), tuple(self._t_args), tuple(self._b_args)
        op._outputs, op._output_shapes = tuple(self._outputs), tuple(self._shapes)
        op.is_inplace_call = self._inplace
        if self._graph is not None and not self._inputs:
            op._given_graph = self._graph
        op._bind(*self._inputs)
        return op


class SameDiffBuilder(DynamicCustomOpsBuilder):
    """A builder whose op becomes a node of a graph, with any array inputs as constants."""

    def __init__(self, op_class: type[DynamicCustomOp], graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"expected a SameDiff, not {type(graph).__name__}")
        super().__init__(op_class, graph)


CustomOpBuilder = DynamicCustomOpsBuilder  # the name in older pickles
