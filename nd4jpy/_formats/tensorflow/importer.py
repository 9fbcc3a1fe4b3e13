"""From a GraphDef to a SameDiff graph, or to a summary of what it holds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..._samediff import SameDiff
from ..model_graph import ModelSummary, TensorInfo, checked_inputs, refuse_unsupported
from . import tensors
from .building import Builder, placeholder_shape
from .control import Scope
from .library import Library
from .lists import TensorList
from .nodes import SOURCES, Node, TensorName, blaming, find, needed_for, nodes_by_name, unread
from .normalizing import BATCH_NORMS
from .reading import read_graph
from .structure import OUTERMOST, Structure
from .support import Survey, output_count, refuse_excess_outputs, type_name


def import_graph(
    source: Any, *, inputs: Mapping[str, tuple[Any, Any]] | None = None, outputs: Iterable[str] | None = None
) -> SameDiff:
    """See `SameDiff.from_tensorflow`."""
    graph = read_graph(source)
    nodes, library = _nodes_of(graph), Library(graph)
    given = {find(nodes, name): layout for name, layout in checked_inputs(inputs).items()}
    if outputs is None:
        names = _ends(nodes, library)
    elif not (names := [outputs] if isinstance(outputs, str) else list(outputs)):
        raise ValueError("outputs is empty; leave it out to import the whole graph")
    wanted = {name: find(nodes, name) for name in names}
    is_whole = outputs is None and not given
    chosen = list(nodes.values()) if is_whole else needed_for(nodes, wanted.values(), given)
    # Before the structure is looked for, since an unknown op type may be why none can be found.
    refuse_unsupported(Survey(chosen, library).unsupported)
    structure = Structure(nodes, chosen, given)
    if outputs is None:
        wanted = _outermost(wanted, structure)
    targets = [*wanted.values()]
    if is_whole:
        targets += (
            TensorName.all_of(node)
            for node in chosen
            if node.op in SOURCES or structure.place_of_node(node) == OUTERMOST
        )
    needed = [node for step in structure.needed(targets) for node in step]
    refuse_unsupported((survey := Survey(needed, library)).unsupported)
    refuse_excess_outputs(needed, nodes, library)

    builder = Builder(graph.versions.producer, library, survey.size)
    fed = {
        tensor: builder.sd.placeholder(str(tensor), shape, np.dtype(dtype)) for tensor, (shape, dtype) in given.items()
    }
    found = Scope(builder, structure).import_outermost(fed, targets, wanted.values())
    lists = [name for name, value in zip(wanted, found, strict=True) if isinstance(value, TensorList)]
    if lists and (outputs is not None or len(lists) == len(wanted)):
        raise ValueError(f"{lists[0]!r} is a list of tensors, which cannot be an output; ask for a node that reads it")
    builder.sd.outputs = [name for name, value in zip(wanted, found, strict=True) if not isinstance(value, TensorList)]
    return builder.sd


def summarize(source: Any) -> ModelSummary:
    """The inputs, outputs and op types of a graph, and what of it cannot be imported."""
    graph = read_graph(source)
    nodes, library = _nodes_of(graph), Library(graph)
    placeholders = [_describe(node, graph.versions.producer) for node in nodes.values() if node.op == "Placeholder"]
    survey = Survey(nodes.values(), library)
    if survey.unsupported:
        results = [TensorInfo(name) for name in _ends(nodes, library)]
    else:
        sd = import_graph(graph)
        results = [TensorInfo(name, sd[name].dtype.name, sd[name].shape) for name in sd.outputs]
    return ModelSummary("TensorFlow GraphDef", placeholders, results, survey.op_types, survey.unsupported)


def _nodes_of(graph: Any) -> dict[str, Node]:
    """Freezing a loop leaves placeholders behind that nothing reads, some of them for lists."""
    nodes = nodes_by_name(graph.node)
    used = {name for node in nodes.values() for name in (*node.waits_for, *(each.node for each in node.inputs))}
    return {
        name: node
        for name, node in nodes.items()
        if name in used or node.op != "Placeholder" or "unused_control_flow_input" not in name
    }


def _describe(node: Node, version: int) -> TensorInfo:
    with blaming(node):
        code = node.field("dtype", "type")
        dtype = tensors.as_dtype(code).name if tensors.is_supported(code) else type_name(node, "dtype", code)
        return TensorInfo(node.name, dtype, placeholder_shape(node, version))


def _ends(nodes: dict[str, Node], library: Library) -> list[str]:
    """The outputs of the nodes that nothing reads. A batch normalisation's further ones serve only training."""
    ends = unread(nodes)
    names: list[str] = []
    refuse_excess_outputs(ends, nodes, library)
    for node in ends:
        with blaming(node):
            count = 1 if node.op in BATCH_NORMS else output_count(node, library)
        names += (str(TensorName(node.name, output)) for output in range(count))
    return names


def _outermost(ends: dict[str, TensorName], structure: Structure) -> dict[str, TensorName]:
    """Those that always have a value, if there are any. A branch or a loop leaves unread nodes inside itself."""
    places = {name: structure.place_of(tensor) for name, tensor in ends.items()}
    always = {name: ends[name] for name, place in places.items() if place == OUTERMOST}
    return always or {name: ends[name] for name, place in places.items() if not place.frame} or ends
