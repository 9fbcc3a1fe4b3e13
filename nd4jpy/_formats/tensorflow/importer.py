"""From a GraphDef to a SameDiff graph, or to a summary of what it holds."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..._autodiff.numpy_calls.table import NotKnownYet
from ..._ndarray import adopt
from ..._samediff import SameDiff, SDVariable
from ...ops._core.operands import Shape, V
from ...ops._custom.shapes import Identity
from ..allowance import Allowance
from ..folding import Folder
from ..model_graph import ModelSummary, TensorInfo, checked_inputs, possible, refuse_unsupported
from . import tensors
from .converters import MAX_COUNT, Converter, Deferred, converter_for, setting
from .networks import BATCH_NORMS
from .nodes import Node, TensorName, find, in_order, needed_for, nodes_by_name, unread
from .reading import read_graph

_SOURCES = ("Const", "Placeholder")
_ROLE_KINDS = {"b": "b", "i": "iu", "s": "iu", "f": "f", "?": "biufc"}
_KIND_NAMES = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats", "c": "complex numbers"}
# Up to this version of the format, a placeholder's empty shape meant an unknown rank and not a scalar.
_LAST_VERSION_WITHOUT_SCALARS = 21
# For each node and each input that a file names. No op with a fixed number of outputs has more.
_OUTPUTS_PER_MENTION = 8


def import_graph(
    source: Any, *, inputs: Mapping[str, tuple[Any, Any]] | None = None, outputs: Iterable[str] | None = None
) -> SameDiff:
    """See `SameDiff.from_tensorflow`."""
    graph = read_graph(source)
    nodes = nodes_by_name(graph)
    given = {find(nodes, name): layout for name, layout in checked_inputs(inputs).items()}
    if outputs is None:
        names = _default_outputs(nodes)
    elif not (names := [outputs] if isinstance(outputs, str) else list(outputs)):
        raise ValueError("outputs is empty; leave it out to import the whole graph")
    wanted = [find(nodes, name) for name in names]
    chosen = list(nodes.values()) if outputs is None and not given else needed_for(nodes, wanted, given)
    refuse_unsupported(_unsupported(chosen))
    _refuse_excess_outputs(chosen, nodes)

    importer = _Importer(graph.versions.producer)
    for tensor, (shape, dtype) in given.items():
        importer.define(tensor, importer.sd.placeholder(str(tensor), shape, np.dtype(dtype)))
    for node in in_order(chosen, nodes, given):
        with _blaming(node):
            importer.add(node)
    for tensor in wanted:
        importer.variable(tensor)
    importer.sd.outputs = names
    return importer.sd


def summarize(source: Any) -> ModelSummary:
    """The inputs, outputs and op types of a graph, and what of it cannot be imported."""
    graph = read_graph(source)
    nodes = nodes_by_name(graph)
    placeholders = [_describe(node, graph.versions.producer) for node in nodes.values() if node.op == "Placeholder"]
    if unsupported := _unsupported(nodes.values()):
        results = [TensorInfo(name) for name in _default_outputs(nodes)]
    else:
        sd = import_graph(graph)
        results = [TensorInfo(name, sd[name].dtype.name, sd[name].shape) for name in sd.outputs]
    counts = Counter(node.op for node in nodes.values())
    return ModelSummary("TensorFlow GraphDef", placeholders, results, counts, unsupported)


@contextlib.contextmanager
def _blaming(node: Node) -> Iterator[None]:
    """Ops refuse their operands in several ways, but here each of them is a fault of the file."""
    try:
        yield
    except (ValueError, TypeError, IndexError, ArithmeticError) as error:
        raise ValueError(f"cannot import {node}: {error}") from error


def _describe(node: Node, version: int) -> TensorInfo:
    with _blaming(node):
        code = node.field("dtype", "type")
        dtype = tensors.as_dtype(code).name if tensors.is_supported(code) else _type_name(node, "dtype", code)
        return TensorInfo(node.name, dtype, _placeholder_shape(node, version))


def _placeholder_shape(node: Node, version: int) -> Shape:
    shape = tensors.as_shape(node.field("shape", "shape")) if "shape" in node.attrs else None
    return None if shape == () and version <= _LAST_VERSION_WITHOUT_SCALARS else shape


def _refuse_excess_outputs(chosen: Iterable[Node], nodes: dict[str, Node]) -> None:
    """One attribute can ask for thousands of outputs, and each becomes a variable even if nothing reads it."""
    most = left = MAX_COUNT + _OUTPUTS_PER_MENTION * sum(1 + len(node.inputs) for node in nodes.values())
    for node in chosen:
        converter = converter_for(node.op)
        with contextlib.suppress(ValueError):  # a faulty count is reported when its node is added
            left -= 1 if converter is None else converter.count(node)
        if left < 0:
            raise ValueError(f"cannot import {node}: a graph of this size may have at most {most} outputs in all")


def _default_outputs(nodes: dict[str, Node]) -> list[str]:
    ends = unread(nodes)
    _refuse_excess_outputs(ends, nodes)
    return [name for node in ends for name in _result_names(node)]


def _result_names(node: Node) -> list[str]:
    """A batch normalisation's further outputs serve only training."""
    converter = converter_for(node.op)
    with _blaming(node):
        count = 1 if converter is None or node.op in BATCH_NORMS else converter.count(node)
    return [str(TensorName(node.name, output)) for output in range(count)]


def _type_name(node: Node, attribute: str, code: int) -> str:
    known = node.attrs[attribute].DESCRIPTOR.fields_by_name["type"].enum_type.values_by_number
    return known[code].name.removeprefix("DT_").lower() if code in known else f"data type {code}"


def _unsupported(nodes: Iterable[Node]) -> dict[str, str]:
    """Each op type, or use of one, that cannot be imported, with the first node that needs it."""
    found: dict[str, str] = {}
    for node in nodes:
        if node.op not in _SOURCES and converter_for(node.op) is None:
            found.setdefault(node.op, node.name)
            continue
        if node.op in BATCH_NORMS and ("is_training" not in node.attrs or node.attrs["is_training"].b):
            found.setdefault(f"{node.op} with is_training", node.name)
        for name in sorted(node.attrs):
            value = node.attrs[name]
            for code in (value.type, *value.list.type, value.tensor.dtype):
                if code and not tensors.is_supported(code) and not name.startswith("_"):
                    found.setdefault(f"{node.op} of {_type_name(node, name, code)}", node.name)
    return found


class _Importer:
    """Adds nodes, in order, to one graph."""

    def __init__(self, version: int) -> None:
        self.sd = SameDiff()
        self._version = version
        self._constants = tensors.TensorReader()
        self._variables: dict[TensorName, SDVariable] = {}
        self._allowance = Allowance()
        # The tensors that settings may be read from now: they depend on no placeholder, and on nothing large.
        self._fixed = Folder(self._allowance)

    def variable(self, tensor: TensorName) -> SDVariable:
        """The variable of a tensor whose node has been added."""
        if tensor not in self._variables:
            raise ValueError(f"there is no tensor {str(tensor)!r}: that node has no output {tensor.output}")
        return self._variables[tensor]

    def define(self, tensor: TensorName, variable: SDVariable) -> None:
        """Give `variable` the tensor's names, unless a placeholder stands in for that tensor."""
        if self._variables.setdefault(tensor, variable) is variable:
            self.sd._name(variable, str(tensor))
            if not tensor.output:
                self.sd.alias(f"{tensor}:0", variable)

    def add(self, node: Node) -> None:
        """Add the ops of one node, and name its outputs."""
        inputs = [self.variable(tensor) for tensor in node.inputs]
        converter = converter_for(node.op)
        results = [self._source(node)] if converter is None else self._convert(node, converter, inputs)
        is_fixed = node.op != "Placeholder" and all(x in self._fixed for x in inputs)
        for output, result in enumerate(results):
            if not isinstance(result, SDVariable):
                result = self.sd._store(None, "constant", adopt(result))
            elif not result._name_is_generated and node.op != "Placeholder":
                result = Identity(result).z  # a variable of its own, so that feeding one tensor changes no other
            possible(result)
            if (is_fixed or result.kind == "constant") and result.size is not None and result.size <= MAX_COUNT:
                self._fixed.add(result)
            self.define(TensorName(node.name, output), result)

    def _source(self, node: Node) -> V:
        if node.inputs:
            raise ValueError(f"it takes no inputs, but has {len(node.inputs)}")
        if node.op == "Placeholder":
            shape = _placeholder_shape(node, self._version)
            return self.sd.placeholder(node.name, shape, node.attribute("dtype", "np.dtype"))
        value = self._constants.read(proto := node.field("value", "tensor"))
        self._allowance.grant(tensors.held_count(proto))
        if "dtype" in node.attrs and (dtype := node.attribute("dtype", "np.dtype")) != value.dtype:
            raise ValueError(f"its dtype is {dtype}, but its value is {value.dtype}")
        return value

    def _convert(self, node: Node, converter: Converter, inputs: list[SDVariable]) -> list[V]:
        roles, attributes, count = converter.roles(len(inputs)), converter.attributes(node), converter.count(node)
        own_type = _checked_type(node, converter, inputs, roles)
        dtype = converter.result
        if isinstance(dtype, str):
            dtype = own_type if dtype == "T" else attributes[dtype]
        operands = [self._setting(x) if role in "sS" else x for x, role in zip(inputs, roles, strict=True)]
        waiting = any(role in "sS" and isinstance(x, SDVariable) for x, role in zip(operands, roles, strict=True))
        if not waiting and not converter.always_deferred:
            with contextlib.suppress(NotKnownYet):
                return converter.call(operands, attributes, dtype)
        shape = converter.shape(*operands, **attributes) if converter.shape else None
        properties = {"op_type": node.op, "attributes": attributes, "dtype": np.dtype(dtype), "shape": shape}
        return Deferred(*inputs, num_outputs=count, **properties).outputs

    def _setting(self, variable: SDVariable) -> V:
        """The variable's value if that can be had now, and else the variable."""
        if (value := self._fixed.value_of(variable)) is None:
            return variable
        self._fixed.mark_folded(variable)
        return setting(value)


def _checked_type(node: Node, converter: Converter, inputs: list[SDVariable], roles: str) -> Any:
    """The op's type T, once every input's dtype is found to suit. TensorFlow never promotes."""
    shared = [x for x, role in zip(inputs, roles, strict=True) if role in "TS"]
    for x, role in zip(inputs, roles, strict=True):
        if x.dtype.kind not in (kinds := _ROLE_KINDS.get(role, converter.kinds)):
            wanted = " or ".join(dict.fromkeys(_KIND_NAMES[kind] for kind in kinds))
            raise TypeError(f"its input {x.name!r} must hold {wanted}, not {x.dtype}")
        if role in "TS" and x.dtype != shared[0].dtype:
            raise TypeError(f"its input {shared[0].name!r} is {shared[0].dtype}, but {x.name!r} is {x.dtype}")
    if not shared:
        return None
    if "T" in node.attrs and (stated := node.attribute("T", "np.dtype")) != shared[0].dtype:
        raise TypeError(f"its type T is {stated}, but its input {shared[0].name!r} is {shared[0].dtype}")
    return shared[0].dtype
