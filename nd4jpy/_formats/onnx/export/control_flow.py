"""Branches and loops as If and Loop, whose subgraphs read outer tensors by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

from ...._samediff.bodies import Body
from ...._samediff.control_flow import If, While
from ...._samediff.schedule import ops_for
from ....ops._core.op import Op
from .builder import INT64, NoCounterpart, Value, code_of
from .exporter import Exporter

Values = Sequence[Value]


class NestingExporter(Exporter):
    """An exporter that also writes the ops which hold bodies."""

    def _write(self, op: Op) -> None:
        if not isinstance(op, (If, While)):
            return super()._write(op)
        settings = {name: value for name, value in op.properties.items() if name not in ("num_outputs", "row_shapes")}
        write: Any = self._branch if isinstance(op, If) else self._loop
        self._values.update(zip(op.outputs, write([self._values[each] for each in op.args], **settings), strict=True))

    def _inlined(self, body: Body, arguments: Values) -> list[Value]:
        """Write a body's ops into the graph at hand."""
        self._values.update(zip(body.parameters, arguments, strict=True))
        for constant in (each for each in body.graph.variables if each.kind == "constant"):
            self._values[constant] = self._builder.constant(constant.value)
        for op in ops_for(body.results):
            try:
                self._write(op)
            except NoCounterpart as reason:
                raise NoCounterpart("that holds", op.op_name, *reason.args) from None
        return [self._values[result] for result in body.results]

    def _subgraph(self, layouts: Sequence[tuple[Any, Any]], fill: Callable[..., Values]) -> tuple[Any, list[np.dtype]]:
        """The graph that `fill` writes, given an input of each dtype and shape, and the dtypes of its outputs."""
        b, outer = self._builder, self._builder.graph
        b.graph = graph = onnx.GraphProto(name=b._fresh("graph"))
        try:
            inputs = [Value(b._fresh("input"), dtype) for dtype, _ in layouts]
            outputs = [b.node("Identity", result) for result in fill(*inputs)]  # each must be the subgraph's own
        finally:
            b.graph = outer
        graph.input.extend(_declared(value, shape) for value, (_, shape) in zip(inputs, layouts, strict=True))
        graph.output.extend(_declared(value, None) for value in outputs)
        return graph, [value.dtype for value in outputs]

    def _truth(self, condition: Value) -> Value:
        return self._builder.reshape(self._builder.cast(condition, bool), [])

    def _branch(self, inputs: Values, true_body: Body, false_body: Body) -> list[Value]:
        split = 1 + len(true_body.parameters)
        true, dtypes = self._subgraph([], lambda: self._inlined(true_body, inputs[1:split]))
        false, others = self._subgraph([], lambda: self._inlined(false_body, inputs[split:]))
        if dtypes != others:
            raise NoCounterpart("whose branches give different dtypes")
        return self._builder.nodes("If", [self._truth(inputs[0])], dtypes, then_branch=true, else_branch=false)

    def _loop(self, inputs: Values, condition: Body | None, body: Body, states: int, scanned: int) -> list[Value]:
        b, first_state, sequences = self._builder, inputs[:states], inputs[states : states + scanned]
        for_body, for_condition = inputs[states + scanned : len(body.parameters)], inputs[len(body.parameters) :]

        def goes_on(state: Values) -> Value:
            if condition is None:
                return b.constant(True)
            return self._truth(self._inlined(condition, [*state, *for_condition])[0])

        def take_turn(turn: Value, going: Value, *state: Value) -> Values:
            results = self._inlined(body, [*state, *(b.node("Gather", x, turn) for x in sequences), *for_body])
            if any(new.dtype != old.dtype for new, old in zip(results, state, strict=False)):
                raise NoCounterpart("whose state changes its dtype")
            return [goes_on(results[:states]), *results]

        carried = [(value.dtype, each.shape) for value, each in zip(first_state, body.parameters, strict=False)]
        graph, dtypes = self._subgraph([(INT64, ()), (np.dtype(bool), ()), *carried], take_turn)
        limit = b.size(sequences[0], 0) if sequences else None
        return b.nodes("Loop", [limit, goes_on(first_state), *first_state], dtypes[1:], body=graph)


def _declared(value: Value, shape: Any) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(value.name, code_of(value.dtype), shape)
