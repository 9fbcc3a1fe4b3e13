"""A graph's functions, which If, While, Case and call nodes name."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .converters import converter_for
from .lists import LIST_OPS
from .nodes import Node, TensorName, needed_for, nodes_by_name
from .structure import Structure

# By op type, the attributes that name its functions.
FUNCTIONAL = {
    "PartitionedCall": ("f",),
    "StatefulPartitionedCall": ("f",),
    "If": ("else_branch", "then_branch"),
    "StatelessIf": ("else_branch", "then_branch"),
    "Case": ("branches",),
    "StatelessCase": ("branches",),
    "While": ("cond", "body"),
    "StatelessWhile": ("cond", "body"),
}
# Inside a function, a tensor is a parameter's name or `node:output:index`, where an output may be a list.
_TENSOR_NAME = re.compile(r"([^:^][^:]*)(?::([^:]+):([0-9]{1,9}))?")
_DATAFLOW_OUTPUTS = {"Switch": ("output_false", "output_true"), "Merge": ("output", "value_index")}


class Function(NamedTuple):
    """A FunctionDef. `needed` are the nodes that its results depend on, and the others are never imported."""

    name: str
    parameters: list[TensorName]
    results: list[TensorName]
    structure: Structure
    needed: list[Node]

    def passes_on(self, position: int) -> bool:
        """Whether the result at this position is the parameter at the same one."""
        return self.structure.original(self.results[position]) == self.parameters[position]


class Library:
    """Reads each function when it is first asked for."""

    def __init__(self, graph: Any) -> None:
        self._protos: dict[str, Any] = {}
        for proto in graph.library.function:
            if self._protos.setdefault(proto.signature.name, proto) != proto:
                raise ValueError(f"the function {proto.signature.name!r} is defined twice")
        self.node_count = len(graph.node) + sum(len(proto.node_def) for proto in self._protos.values())
        self._functions: dict[str, Function] = {}

    def calls(self, node: Node) -> bool:
        """Whether the node runs functions. A function's name may itself be an op type."""
        return node.op in FUNCTIONAL or node.op in self._protos

    def called_by(self, node: Node) -> list[Function]:
        """The functions that a node runs. Those of a conditional are in the order of their selector."""
        if node.op not in FUNCTIONAL:
            return [self._function(node.op)] if node.op in self._protos else []
        if FUNCTIONAL[node.op] != ("branches",):
            return [self._function(node.field(key, "func").name) for key in FUNCTIONAL[node.op]]
        if not (branches := node.field("branches", "list").func):
            raise ValueError("it has no branches")
        return [self._function(branch.name) for branch in branches]

    def _function(self, name: str) -> Function:
        if name not in self._protos:
            raise ValueError(f"the graph's library has no function named {name!r}")
        if name not in self._functions:
            try:
                self._functions[name] = self._read(self._protos[name])
            except ValueError as error:
                raise ValueError(f"in the function {name!r}: {error}") from error
        return self._functions[name]

    def _read(self, proto: Any) -> Function:
        op_types = {node.name: node.op for node in proto.node_def}
        parse = functools.partial(_parse, lambda name: self._output_names(op_types.get(name, "")))
        nodes = nodes_by_name(proto.node_def, parse)
        parameters = [TensorName(argument.name) for argument in proto.signature.input_arg]
        if len({*parameters, *map(TensorName, nodes)}) != len(parameters) + len(nodes):
            raise ValueError("a parameter's name is used twice")
        given, results = set(parameters), []
        for argument in proto.signature.output_arg:
            if argument.name not in proto.ret:
                raise ValueError(f"its result {argument.name!r} is not defined")
            results.append(result := parse(proto.ret[argument.name]))
            if result not in given and result.node not in nodes:
                raise ValueError(f"it returns {result.node!r}, which it does not define")
        structure = Structure(nodes, needed_for(nodes, results, given), given)
        needed = [node for step in structure.needed(results) for node in step]
        return Function(proto.signature.name, parameters, results, structure, needed)

    def _output_names(self, op_type: str) -> Sequence[str]:
        if op_type in self._protos:
            return [argument.name for argument in self._protos[op_type].signature.output_arg]
        if op_type in LIST_OPS:
            return list(LIST_OPS[op_type].results)
        converter = converter_for(op_type)
        if converter is not None and isinstance(converter.outputs, tuple):
            return converter.outputs
        return _DATAFLOW_OUTPUTS.get(op_type.removeprefix("Ref"), ())


def _parse(output_names: Callable[[str], Sequence[str]], text: str) -> TensorName:
    if (match := _TENSOR_NAME.fullmatch(text)) is None:
        raise ValueError(f"{text!r} is not a tensor's name, which in a function has the form 'node:output:0'")
    node, output, index = match.groups()
    if output is None or len(names := output_names(node)) < 2:
        return TensorName(node, int(index or 0))
    if output not in names or int(index):
        raise ValueError(f"there is no tensor {text!r}: that node's outputs are {list(names)}")
    return TensorName(node, names.index(output))
