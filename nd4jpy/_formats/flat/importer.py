"""A FlatGraph as a SameDiff graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..._autodiff.numpy_calls.table import NotKnownYet
from ..._ndarray import adopt
from ..._samediff import SameDiff, SDVariable
from ...ops._custom.shapes import Identity
from ..model_graph import (
    Links,
    ModelSummary,
    TensorInfo,
    UnsupportedModelError,
    execution_order,
    possible,
    refuse_unsupported,
)
from ..nd4j_streams import File, reading_bytes
from .converters import REFUSED, Arguments, Deferred, Refused, converters
from .reading import COMPUTED, PLACEHOLDER, TRAINABLE, FlatGraph, Node, Variable, read_graph


def import_flat_graph(file: File) -> SameDiff:
    """See `SameDiff.from_flat_file`."""
    with reading_bytes(file) as stream:
        return _build(read_graph(stream.read()))


def summarize(file: File) -> ModelSummary:
    """The inputs, outputs and ops of a graph, and what of it cannot be imported."""
    with reading_bytes(file) as stream:
        graph = read_graph(stream.read())
        outputs = [TensorInfo(name, graph.variables[name].dtype) for name in _default_outputs(graph)]
        try:
            sd, unsupported = _build(graph), {}
            outputs = [output._replace(shape=sd[output.name].shape) for output in outputs]
        except UnsupportedModelError as error:
            unsupported = error.operators
    inputs = [
        TensorInfo(each.name, each.unsupported or each.dtype, tuple(None if n < 0 else n for n in each.shape) or None)
        for each in graph.variables.values()
        if each.kind == PLACEHOLDER
    ]
    return ModelSummary("ND4J SameDiff graph", inputs, outputs, Counter(node.op for node in graph.nodes), unsupported)


def _build(graph: FlatGraph) -> SameDiff:
    refuse_unsupported(_unsupported(graph))
    sd = SameDiff()
    given = {name: _source(sd, each) for name, each in graph.variables.items() if each.kind != COMPUTED}
    order = execution_order([Links(node.name, node.inputs, node.outputs) for node in graph.nodes], given)
    computed = {name for node in graph.nodes for name in node.outputs}
    for name in graph.variables:
        if name not in given and name not in computed:
            raise ValueError(f"the file is damaged: no node computes {name!r}")
    for node in map(graph.nodes.__getitem__, order):
        with _blaming(node):
            _add(sd, node, Arguments(**node.arguments, dtypes=[graph.variables[name].dtype for name in node.outputs]))
    sd.outputs = _default_outputs(graph)
    sd.loss_variables = [_as_loss(sd[name]) for name in graph.losses]
    if any(graph.mapping.values()):
        sd.data_set_mapping = graph.mapping
    return sd


def _unsupported(graph: FlatGraph) -> dict[str, str]:
    """Each op and dtype that cannot be imported, with the first node or variable that needs it."""
    found: dict[str, str] = {}
    for node in graph.nodes:
        if node.op not in converters:
            found.setdefault(f"{node.op} ({REFUSED[node.op]})" if node.op in REFUSED else node.op, node.name)
    for variable in graph.variables.values():
        if variable.unsupported:
            found.setdefault(f"a variable of {variable.unsupported}", variable.name)
    return found


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    """Ops refuse their operands in several ways, but here each of them is a fault of the file."""
    try:
        yield
    except Refused as use:
        raise UnsupportedModelError({f"{node.op} {use}": node.name}) from None
    except (ValueError, TypeError, IndexError, ArithmeticError) as error:
        raise ValueError(f"cannot import the node {node.name!r}, whose op is {node.op}: {error}") from error


def _source(sd: SameDiff, variable: Variable) -> SDVariable:
    if variable.value is None:
        # ND4J holds no feed to the declared sizes, and saves an unknown rank as it does a scalar's.
        return sd.placeholder(variable.name, (None,) * len(variable.shape) or None, variable.dtype)
    is_trainable = variable.kind == TRAINABLE and variable.value.dtype.kind == "f"
    return sd._store(variable.name, "variable" if is_trainable else "constant", adopt(variable.value))


def _add(sd: SameDiff, node: Node, arguments: Arguments) -> None:
    """Add the ops of one node, and name its outputs."""
    converter, inputs = converters[node.op], [sd[name] for name in node.inputs]
    if not node.outputs:
        raise ValueError("it has no output")
    if converter.source:
        inputs.insert(0, sd.constant(None, np.zeros((), arguments.dtypes[0] or np.float32)))
    converter.check(arguments, inputs)
    try:
        results = converter.call(arguments, inputs)
    except NotKnownYet:
        results = Deferred(*inputs, num_outputs=len(node.outputs), op=node.op, arguments=arguments._asdict()).outputs
    for name, result in zip(node.outputs, map(sd._adopt, results), strict=True):
        # A variable of its own, so that feeding one changes no other.
        possible(result if result._name_is_generated else Identity(result).z).rename(name)


def _default_outputs(graph: FlatGraph) -> list[str]:
    """The results that no node reads, and the predictions that a loss judges."""
    read = {name for node in graph.nodes for name in node.inputs}
    for node in graph.nodes:
        if node.op in converters and (position := converters[node.op].predictions) is not None:
            read.difference_update(node.inputs[position : position + 1])
    return [name for node in graph.nodes for name in node.outputs if name not in read]


def _as_loss(variable: SDVariable) -> SDVariable:
    """ND4J minimises the sum of a loss that is not a scalar."""
    if variable.dtype is not None and variable.dtype.kind != "f":
        raise ValueError(f"the loss {variable.name!r} is {variable.dtype}, which has no gradient")
    return variable if variable.shape == () else variable.sum()
