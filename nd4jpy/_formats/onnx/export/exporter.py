"""The walk over a graph's ops, and the model around their nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from ...._autodiff.numpy_calls import NotKnownYet
from ...._base import VERSION
from ...._samediff import SameDiff, SDVariable
from ...._samediff.dropout import TrainingDropout
from ...._samediff.schedule import is_repeatable, ops_for
from ....ops._core.op import Op
from ...model_graph import refuse_unsupported
from ..dtypes import CODES
from .builder import IR_VERSION, OPSET, Builder, NoCounterpart, Value
from .formulas import Formula, formula_of
from .nodes import writer_of

# Protobuf holds no message of 2 GiB, and the nodes need some room too.
_MOST_BYTES = 2**31 - 2**24


class Exporter:
    """Writes one model. Variables keep their names, and stored values become initializers."""

    def __init__(self, sd: SameDiff) -> None:
        opset = onnx.helper.make_opsetid("", OPSET)
        self._model = onnx.ModelProto(
            ir_version=IR_VERSION, opset_import=[opset], producer_name="nd4jpy", producer_version=VERSION
        )
        self._model.graph.name = "graph"
        self._sd = sd
        self._builder = Builder(self._model.graph, sd._by_name)
        self._values: dict[SDVariable, Value] = {}
        self._expanding: list[type[Op] | None] = []

    def model(self, outputs: dict[str, SDVariable]) -> onnx.ModelProto:
        """The model that computes `outputs`, under those names."""
        if not outputs:
            raise ValueError("the graph has no outputs to export")
        graph, ops = self._model.graph, ops_for(outputs.values())
        self._add_sources(_sources(self._sd, ops, list(outputs.values())))
        missing: dict[str, str] = {}
        for op in ops:
            self._builder.stem, first = op.z.name, len(graph.node)
            try:
                self._write(op)
            except NoCounterpart as reason:
                what = op.properties.get("operator") or op.properties.get("function") or type(op).__name__
                missing.setdefault(" ".join([what, *reason.args]), op.z.name)
                self._values.update({z: Value(z.name, z.dtype or np.dtype(float)) for z in op.outputs})
            if len(op.outputs) == 1 and len(graph.node) > first and graph.node[-1].output == [self._values[op.z].name]:
                graph.node[-1].output[0] = op.z.name
                self._values[op.z] = self._values[op.z]._replace(name=op.z.name)
        refuse_unsupported(missing)
        for name, variable in outputs.items():
            value = self._values[variable]
            if value.name != name:
                graph.node.append(onnx.helper.make_node("Identity", [value.name], [name]))
            graph.output.append(onnx.helper.make_tensor_value_info(name, CODES[value.dtype], variable.symbolic_shape))
        self._find_ranks()
        return self._model

    def _add_sources(self, variables: Sequence[SDVariable]) -> None:
        if sum(each._value.size * each.dtype.itemsize for each in variables if not each.is_placeholder) > _MOST_BYTES:
            raise ValueError("the graph's values take more than the 2 GiB that an ONNX file can hold")
        for variable in variables:
            if variable.shape is None or variable.dtype not in CODES:
                raise ValueError(
                    f"ONNX needs a known rank and a real dtype, but {variable.name!r} has the shape "
                    f"{variable.symbolic_shape} and the dtype {variable.dtype}"
                )
            if variable.is_placeholder:
                info = onnx.helper.make_tensor_value_info(variable.name, CODES[variable.dtype], variable.symbolic_shape)
                self._model.graph.input.append(info)
            else:
                self._builder.constant(variable.value, name=variable.name)
            self._values[variable] = Value(variable.name, variable.dtype)

    def _find_ranks(self) -> None:
        """ONNX wants a rank for every output. Its own inference may know one that the graph does not."""
        unknown = [each for each in self._model.graph.output if not each.type.tensor_type.HasField("shape")]
        inferred = onnx.shape_inference.infer_shapes(self._model, data_prop=True).graph.output if unknown else []
        for output in unknown:
            output.CopyFrom(next(each for each in inferred if each.name == output.name))
            if not output.type.tensor_type.HasField("shape"):
                raise ValueError(f"ONNX needs the rank of the output {output.name!r}, which is not known")

    def _write(self, op: Op) -> None:
        inputs = [self._values[each] if isinstance(each, SDVariable) else each for each in op.args]
        if not is_repeatable(op) and not isinstance(op, TrainingDropout):
            raise NoCounterpart
        results: Any
        if any(isinstance(each, SDVariable) and each.dtype is None for each in op.args):  # their tensors have one
            results = self._expand(lambda *operands: type(op)(*operands, **op.properties).outputs, op, inputs, None)
        elif (writer := writer_of(op)) is not None:
            results = writer(self._builder, op, *inputs)
        elif (formula := formula_of(op)) is not None and type(op) not in self._expanding:
            results = self._expand(formula, op, inputs, type(op))
        else:
            raise NoCounterpart
        for z, result in zip(op.outputs, results if isinstance(results, list) else [results], strict=True):
            self._values[z] = result if z.dtype is None else self._builder.cast(result, z.dtype)

    def _expand(self, formula: Formula, op: Op, inputs: list[Any], replaced: type[Op] | None) -> list[Value]:
        """Record a formula of the op's inputs in a graph of its own, and write that. It may not need `replaced`."""
        scratch, operands = SameDiff(), list(inputs)
        for position, value in enumerate(inputs):
            if isinstance(value, Value):
                operands[position] = scratch.placeholder(str(position), op.args[position].shape, value.dtype)
                self._values[operands[position]] = value
        try:
            found = formula(*operands)
            results = [scratch._adopt(each) for each in (found if isinstance(found, (list, tuple)) else [found])]
        except (TypeError, ValueError, AttributeError, NotKnownYet) as error:  # NumPy code that needs real values
            raise NoCounterpart from error
        ops = ops_for(results)
        for variable in _sources(scratch, ops, results):
            if not variable.is_placeholder:
                self._values[variable] = self._builder.constant(variable.value)
        self._expanding.append(replaced)
        try:
            for inner in ops:
                self._write(inner)
        finally:
            self._expanding.pop()
        return [self._values[result] for result in results]


def _sources(sd: SameDiff, ops: Sequence[Op], outputs: Sequence[SDVariable]) -> list[SDVariable]:
    """The placeholders and stored values that `ops` read or that are `outputs`, in the order they were made."""
    used = {*outputs, *(each for op in ops for each in op.args if isinstance(each, SDVariable))}
    return [variable for variable in sd.variables if variable.op is None and variable in used]
