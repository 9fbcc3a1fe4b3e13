"""A graph as text: a table for reading, and DOT for Graphviz. Names from models are escaped in both."""

from __future__ import annotations

import reprlib
from typing import TYPE_CHECKING, Any

from ..ops._core.op import Op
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


def summary(sd: SameDiff) -> str:
    """See `SameDiff.summary`."""
    rows = [["name", "kind", "dtype", "shape", "op"]]
    for variable in sd.variables:
        source = "" if variable.op is None else _call(variable.op, lambda value: value.name)
        rows.append([*map(_printable, (variable.name, variable.kind, _dtype(variable), _shape(variable), source))])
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


def to_dot(sd: SameDiff) -> str:
    """See `SameDiff.to_dot`."""
    nodes = {variable: f"v{number}" for number, variable in enumerate(sd.variables)}
    lines = ["digraph SameDiff {", '  node [fontname="Helvetica"];']
    for variable, node in nodes.items():
        source = [] if variable.op is None else [_call(variable.op, lambda value: "_")]
        label = _label(variable.name, *source, _dtype(variable) + _shape(variable))
        lines.append(f"  {node} [label={label}, {_NODE_STYLES[variable.kind]}];")
        inputs = () if variable.op is None else variable.op.args
        lines += [f"  {nodes[value]} -> {node};" for value in inputs if isinstance(value, SDVariable)]
    return "\n".join([*lines, "}\n"])
