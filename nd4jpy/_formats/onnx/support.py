"""How each node of a model can be imported, and which ones cannot."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import onnx
from onnx.defs import OpSchema

from ..._samediff.bodies import check_depth
from ...ops._core.registry import by_onnx_name
from ..model_graph import ModelSummary
from . import control_flow
from .dtypes import DTYPES, TYPE_STRINGS
from .operators import rules
from .reading import (
    Model,
    domain_of,
    in_order,
    info_of,
    initializers_of,
    name_of,
    opsets_of,
    reads_of,
    subgraphs_of,
    type_name,
)

OLDEST_OPSET = 7
# A few functions that call each other twice can stand for more nodes than memory holds.
MOST_NODES = 2_000_000
DEEPEST_CALL = 64

_TYPE_ATTRIBUTES = {"to", "dtype", "output_datatype", "output_dtype"}
_DTYPE_NAMES = {dtype.name for dtype in DTYPES.values()}

Opsets = Mapping[str, int]


@functools.lru_cache(maxsize=4096)
def _schema(operator: str, domain: str, version: int) -> OpSchema | None:
    if not 0 < version <= (2**31 - 1 if domain else onnx.defs.onnx_opset_version()):
        return None
    try:
        schema = onnx.defs.get_schema(operator, version, domain)
    except onnx.defs.SchemaError:
        return None
    if not domain and version < OLDEST_OPSET:  # fine as long as the operator has not changed since
        return schema if onnx.defs.get_schema(operator, OLDEST_OPSET).since_version == schema.since_version else None
    return schema


def schema_of(node: onnx.NodeProto, opsets: Opsets) -> OpSchema | None:
    """The definition of a node's operator at the model's opset, unless that opset is out of range."""
    return _schema(node.op_type, domain_of(node), opsets.get(domain_of(node), 0))


def is_built_in(node: onnx.NodeProto) -> bool:
    """Whether a rule or an op of ours stands for the node's operator."""
    return any(operator_of(node) in table for table in (rules, by_onnx_name, control_flow.operators))


def local_function(model: Model, node: onnx.NodeProto) -> onnx.FunctionProto | None:
    """The function that the model itself defines for a node's operator."""
    return model.functions.get((domain_of(node), node.op_type, node.overload))


def standard_function(
    schema: OpSchema, node: onnx.NodeProto, opsets: Opsets, types: Sequence[onnx.TypeProto]
) -> onnx.FunctionProto | None:
    """The body that ONNX defines for an operator, which may depend on the node and on the types of its inputs."""
    definition: Any = schema
    fixed, dependent = definition.function_opset_versions, definition.context_dependent_function_opset_versions
    if not fixed and not dependent:
        return None
    versions = sorted({*fixed, *dependent})
    version = max((each for each in versions if each <= opsets[domain_of(node)]), default=versions[0])
    if version in fixed:
        body = definition.get_function_with_opset_version(version)
    else:
        try:
            body = definition.get_context_dependent_function_with_opset_version(
                version, node.SerializeToString(), [each.SerializeToString() for each in types]
            )
        except (RuntimeError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise ValueError(f"ONNX cannot expand {node.op_type}: {error}") from None
    function = onnx.FunctionProto.FromString(body)
    if not function.node:
        raise ValueError(f"ONNX cannot expand {node.op_type} with these inputs and attributes")
    return function


def allowed_types(schema: OpSchema, formal: Any) -> Sequence[str]:
    """The types that one of an operator's inputs or outputs may have."""
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    return constraints.get(formal.type_str, [formal.type_str])


def formal_at(formals: Sequence[Any], position: int) -> Any:
    """The declaration of an input or output. The last one may be variadic."""
    return formals[min(position, len(formals) - 1)]


def check_node(schema: Any, node: onnx.NodeProto) -> None:
    """Raise unless the node has the inputs, outputs and attributes that its operator takes."""
    for what, names, least, most in (
        ("input", node.input, schema.min_input, schema.max_input),
        ("output", node.output, schema.min_output, schema.max_output),
    ):
        if not least <= len(names) <= most:
            bound = f"at least {least}" if len(names) < least else f"at most {most}"
            raise ValueError(f"{node.op_type} takes {bound} {what}(s), not {len(names)}")
    formals, declared = schema.inputs, schema.attributes
    for position, name in enumerate(node.input):
        formal = formal_at(formals, position)
        if not name and formal.option != OpSchema.FormalParameterOption.Optional:
            raise ValueError(f"{node.op_type} needs its input {formal.name!r}")
    for attribute in node.attribute:
        if attribute.name not in declared:
            raise ValueError(f"{node.op_type} has no attribute {attribute.name!r} at this opset")
        if attribute.type != int(declared[attribute.name].type):
            raise ValueError(f"the attribute {attribute.name!r} must be of type {declared[attribute.name].type.name}")
    for name in {name for name, each in declared.items() if each.required} - {each.name for each in node.attribute}:
        raise ValueError(f"{node.op_type} needs the attribute {name!r}")


def operator_of(node: onnx.NodeProto) -> str:
    """The operator's name, with its domain unless that is the standard one."""
    return f"{domain_of(node)}.{node.op_type}" if domain_of(node) else node.op_type


class Survey:
    """Collects what cannot be imported, through subgraphs and functions, each with a node that uses it."""

    def __init__(self, model: Model) -> None:
        self.missing: dict[str, str] = {}
        self._model = model
        self._sizes: dict[int, int] = {}  # of the model's functions once expanded, by id
        self._calls: list[onnx.FunctionProto] = []
        self._depth = 0  # of subgraphs

    def graph(self, nodes: Sequence[onnx.NodeProto], outputs: Iterable[str], fed: Collection[str] = ()) -> int:
        """As `nodes`, for some of the main graph's. Also look at the types of the tensors they and `outputs` name."""
        if (count := self.nodes(nodes, self._model.opsets)) > MOST_NODES:
            raise ValueError(f"the model's functions expand to more than {MOST_NODES:,} nodes")
        self._sources(self._model.graph, nodes, outputs, fed)
        return count

    def _subgraph(self, graph: onnx.GraphProto, opsets: Opsets) -> int:
        self._depth += 1
        check_depth(self._depth)
        count = self.nodes(graph.node, opsets)
        self._depth -= 1
        self._sources(graph, graph.node, (value.name for value in graph.output))
        return count

    def _sources(self, graph: onnx.GraphProto, nodes: Any, outputs: Iterable[str], fed: Collection[str] = ()) -> None:
        readers = {name: name for name in outputs} | {name: name_of(node) for node in nodes for name in reads_of(node)}
        types = {info.name: info.dtype for info in map(info_of, graph.input)}
        for name, tensor in initializers_of(graph).items():
            types[name] = type_name(getattr(tensor, "values", tensor).data_type)
        for name, dtype in types.items():
            if name in readers and name not in fed:
                self._type(dtype, readers[name])

    def _type(self, dtype: str | None, user: str) -> None:
        if dtype is not None and dtype not in _DTYPE_NAMES:
            self.missing.setdefault(f"values of type {dtype}", user)

    def nodes(self, nodes: Iterable[onnx.NodeProto], opsets: Opsets) -> int:
        """Look at `nodes`, and return how many they stand for."""
        return sum(self._node(node, opsets) for node in nodes)

    def _node(self, node: onnx.NodeProto, opsets: Opsets) -> int:
        inner = sum(self._subgraph(graph, opsets) for graph in subgraphs_of(node))
        if (function := local_function(self._model, node)) is not None:
            return inner + self._function(function)
        schema = schema_of(node, opsets)
        if schema is None:
            self.missing.setdefault(operator_of(node) + self._opset_note(node, opsets), name_of(node))
        elif not is_built_in(node) and not self._expands(schema, node, opsets):
            self.missing.setdefault(operator_of(node), name_of(node))
        else:
            for attribute in node.attribute:
                if attribute.type == attribute.TENSOR and attribute.t.data_type:
                    self._type(type_name(attribute.t.data_type), name_of(node))
                elif attribute.name in _TYPE_ATTRIBUTES and attribute.i:
                    self._type(type_name(attribute.i), name_of(node))
                elif attribute.name in ("value_string", "value_strings", "pool_strings"):
                    self._type("string", name_of(node))
        return inner + 1

    @staticmethod
    def _opset_note(node: onnx.NodeProto, opsets: Opsets) -> str:
        if domain_of(node) or not onnx.defs.has(node.op_type):
            return ""
        version, newest = opsets.get("", 0), onnx.defs.onnx_opset_version()
        if OLDEST_OPSET <= version <= newest:
            return f" (not part of opset {version})"
        return f" (at opset {version}; opsets {OLDEST_OPSET} to {newest} are read with onnx {onnx.__version__})"

    def _function(self, function: onnx.FunctionProto) -> int:
        if id(function) not in self._sizes:
            if any(caller is function for caller in self._calls):
                raise ValueError(f"the model has a cycle: its function {function.name!r} calls itself")
            if len(self._calls) == DEEPEST_CALL:
                raise ValueError(f"the model's functions are nested more than {DEEPEST_CALL} deep")
            self._calls.append(function)
            self._sizes[id(function)] = 1 + self.nodes(function.node, {**self._model.opsets, **opsets_of(function)})
            self._calls.pop()
        return self._sizes[id(function)]

    def _expands(self, schema: OpSchema, node: onnx.NodeProto, opsets: Opsets) -> bool:
        """Whether the operator has a body that we can import. The types of its inputs are not known yet, so guessed."""
        try:
            check_node(schema, node)
            types = [_likely_type(schema, position) if name else onnx.TypeProto()
                     for position, name in enumerate(node.input)]  # fmt: skip
            function = standard_function(schema, node, opsets, types)
        except ValueError:  # the importer will say what is wrong, if anything is with the real types
            definition: Any = schema
            return definition.has_function or definition.has_context_dependent_function
        return function is not None and can_import(self._model, function, opsets)


def can_import(model: Model, function: onnx.FunctionProto, opsets: Opsets) -> bool:
    """Whether nothing in a standard function's body is missing."""
    survey = Survey(model)
    survey.nodes(function.node, {**opsets, **opsets_of(function)})
    return not survey.missing


def _likely_type(schema: OpSchema, position: int) -> onnx.TypeProto:
    allowed = allowed_types(schema, formal_at(schema.inputs, position))
    code = next((code for code, dtype in DTYPES.items() if TYPE_STRINGS[dtype] in allowed), 0)
    return onnx.helper.make_tensor_type_proto(code, None)


def needed_nodes(model: Model, outputs: Sequence[str], prune: bool, fed: Collection[str] = ()) -> list[onnx.NodeProto]:
    """The main graph's nodes in running order; with `prune`, only those that `outputs` need besides those `fed`."""
    given = Counter([*(value.name for value in model.inputs), *model.initializers])
    for name in (name for name, count in given.items() if count > 1 or not name):
        raise ValueError(f"the input {name!r} is defined twice" if name else "an input or initializer has no name")
    nodes = in_order(model.graph.node, given)
    for name in {*outputs, *fed}.difference(given, (name for node in nodes for name in node.output if name)):
        raise ValueError(f"nothing in the model defines the {'input' if name in fed else 'output'} {name!r}")
    if not prune:
        return nodes
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(name for name in node.output if name and name not in fed):
            kept.append(node)
            wanted.update(reads_of(node))
    return kept[::-1]


def _with_inner(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs_of(node):
            yield from _with_inner(graph.node)


def summary_of(model: Model) -> ModelSummary:
    """What `python -m nd4jpy inspect` shows."""
    outputs = [info_of(value) for value in model.graph.output]
    names = [info.name for info in outputs]
    nodes, survey = needed_nodes(model, names, prune=False), Survey(model)
    survey.graph(nodes, names)
    opsets = ", ".join(f"{domain!r} {version}" if domain else str(version) for domain, version in model.opsets.items())
    inputs = [info_of(value) for value in model.inputs]
    operators = Counter(map(operator_of, _with_inner(nodes)))
    return ModelSummary(f"ONNX model, opset {opsets}", inputs, outputs, operators, survey.missing)
