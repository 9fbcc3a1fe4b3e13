"""A graph as text: a table for reading, and DOT for Graphviz. Names from models are escaped in both."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..ops._core.op import Op
from .bodies import Body
from .variable import SDVariable

if TYPE_CHECKING:
    from .graph import SameDiff

_NODE_STYLES = {
    "placeholder": 'shape=ellipse, style=filled, fillcolor="#d6e9f8"',
    "variable": 'shape=box, style=filled, fillcolor="#fde7c4"',
    "constant": 'shape=box, style=filled, fillcolor="#eeeeee"',
    "array": "shape=box, style=rounded",
}


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _shape(variable: SDVariable) -> str:
    if variable.symbolic_shape is None:
        return "[...]"
    return f"[{', '.join('?' if size is None else str(size) for size in variable.symbolic_shape)}]"


def _dtype(variable: SDVariable) -> str:
    return "?" if variable.dtype is None else str(variable.dtype)


def _call(op: Op, spell: Any) -> str:
    parts = [spell(value) if isinstance(value, SDVariable) else repr(value) for value in op.args]
    parts += [f"{key}={reprlib.repr(value)}" for key, value in op.properties.items()]
    return f"{op.op_name}({', '.join(parts)})"


def _bodies_made_by(variable: SDVariable) -> list[tuple[str, Body]]:
    """The bodies of the variable's op, by role. They are shown with its first output."""
    if variable.op is None or variable is not variable.op._outputs[0]:
        return []
    return [(role, value) for role, value in variable.op.properties.items() if isinstance(value, Body)]


def _signature(role: str, body: Body) -> str:
    parameters, results = (", ".join(each.name for each in group) for group in (body.parameters, body.results))
    return f"{role}({parameters}) -> {results}"


def _rows(sd: SameDiff, indent: str = "") -> Iterator[list[str]]:
    for variable in sd.variables:
        source = "" if variable.op is None else _call(variable.op, lambda value: value.name)
        yield [indent + variable.name, variable.kind, _dtype(variable), _shape(variable), source]
        for role, body in _bodies_made_by(variable):
            yield [f"{indent}  {role}:", "", "", "", _signature(role, body)]
            yield from _rows(body.graph, indent + "    ")


def summary(sd: SameDiff) -> str:
    """See `SameDiff.summary`."""
    rows = [["name", "kind", "dtype", "shape", "op"], *([*map(_printable, row)] for row in _rows(sd))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    parameters = sum(variable.size or 0 for variable in sd.trainable_variables)
    lines.append(f"{len(sd.variables):,} variables, {len(sd.ops):,} ops, {parameters:,} trainable parameters")
    if sd.loss_variables:
        lines.append(_printable(f"loss: {', '.join(loss.name for loss in sd.loss_variables)}"))
    return "\n".join(lines)


def _label(*lines: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even inside quotes.
    escaped = [_printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines]
    return '"' + "\\n".join(escaped) + '"'


def _statements(sd: SameDiff, nodes: dict[SDVariable, str], clusters: Iterator[int]) -> Iterator[str]:
    """The nodes and edges of a graph. Each body is a box, with dashed edges from its results to its op."""
    for variable in sd.variables:
        node = nodes[variable] = f"v{len(nodes)}"
        source = [] if variable.op is None else [_call(variable.op, lambda value: "_")]
        label = _label(variable.name, *source, _dtype(variable) + _shape(variable))
        yield f"  {node} [label={label}, {_NODE_STYLES[variable.kind]}];"
        inputs = () if variable.op is None else variable.op.args
        yield from (f"  {nodes[value]} -> {node};" for value in inputs if isinstance(value, SDVariable))
        for role, body in _bodies_made_by(variable):
            yield f"  subgraph cluster_{next(clusters)} {{"
            yield f"    label={_label(_signature(role, body))};"
            yield from (f"  {line}" for line in _statements(body.graph, nodes, clusters))
            yield "  }"
            yield from (f"  {nodes[result]} -> {node} [style=dashed];" for result in body.results)


def to_dot(sd: SameDiff) -> str:
    """See `SameDiff.to_dot`."""
    statements = _statements(sd, {}, itertools.count())
    return "\n".join(["digraph SameDiff {", '  node [fontname="Helvetica"];', *statements, "}\n"])
