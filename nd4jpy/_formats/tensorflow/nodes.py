"""A GraphDef's nodes: what each one reads, its attributes, and which of them some outputs need."""

from __future__ import annotations

import contextlib
import difflib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from ..model_graph import Links, execution_order, printable
from .tensors import as_dtype, as_shape

_TENSOR_NAME = re.compile(r"([^:^][^:]*)(?::([0-9]{1,9}))?")
# For each annotation that a converter may give an attribute, the field of AttrValue that holds it.
_FIELDS = {"int": "i", "float": "f", "bool": "b", "str": "s", "np.dtype": "type", "Sequence[int]": "list"}
_FIELDS["Shape"] = "shape"
SOURCES = ("Const", "Placeholder")
# Freezing can leave these behind. They differ from the plain ops only for variables.
_BY_REFERENCE = ("RefIdentity", "RefSwitch", "RefMerge", "RefEnter", "RefExit", "RefNextIteration")


class TensorName(NamedTuple):
    """One output of a node."""

    node: str
    output: int = 0

    @classmethod
    def all_of(cls, node: Node) -> TensorName:
        """What stands for a node itself, whichever of its outputs are fed."""
        return cls(node.name, -1)

    @classmethod
    def parse(cls, text: str) -> TensorName:
        """The tensor that is written `name` or `name:1`."""
        if not isinstance(text, str):
            raise TypeError(f"a tensor is given by its name, not by {type(text).__name__}")
        if (match := _TENSOR_NAME.fullmatch(text)) is None:
            raise ValueError(f"{text!r} is not a tensor's name, which has the form 'node' or 'node:1'")
        return cls(match[1], int(match[2] or 0))

    def __str__(self) -> str:
        return f"{self.node}:{self.output}" if self.output else self.node


class Node:
    """A NodeDef, with its inputs told apart from the nodes that it only waits for."""

    def __init__(self, proto: Any, parse: Callable[[str], TensorName] = TensorName.parse) -> None:
        self.name, self.attrs = proto.name, proto.attr
        self.op = proto.op.removeprefix("Ref") if proto.op in _BY_REFERENCE else proto.op
        if not self.name or not self.op:
            raise ValueError(f"every node needs a name and an op, but one has {self.name!r} and {self.op!r}")
        if ":" in self.name or self.name.startswith("^"):
            raise ValueError(f"a node's name cannot hold ':' or start with '^', as {self.name!r} does")
        self.waits_for = [text[1:] for text in proto.input if text.startswith("^")]
        try:
            self.inputs = [parse(text) for text in proto.input if not text.startswith("^")]
        except ValueError as error:
            raise ValueError(f"{self}: {error}") from None

    def __str__(self) -> str:
        return f"the {printable(self.op)} node {self.name!r}"

    def field(self, name: str, field: str) -> Any:
        """That field of an attribute's AttrValue. The node must have it."""
        if name not in self.attrs:
            raise ValueError(f"the attribute {name!r} is missing")
        if (held := self.attrs[name].WhichOneof("value")) != field and (held, field) != (None, "list"):
            raise ValueError(f"the attribute {name!r} should set {field!r}, not {held!r}")
        return getattr(self.attrs[name], field)

    def attribute(self, name: str, annotation: str | None = None) -> Any:
        """An attribute as plain data: of the annotated type, or without one, of the type that it has."""
        if annotation is None:
            held = self.attrs[name].WhichOneof("value")
            annotation = next((key for key, field in _FIELDS.items() if field == held), "Sequence[int]")
        value = self.field(name, field := _FIELDS[annotation])
        if field == "list":
            if any(listed.name != "i" for listed, _ in value.ListFields()):
                raise ValueError(f"the attribute {name!r} should be a list of integers")
            return list(value.i)
        if field == "shape":
            return as_shape(value)
        return as_dtype(value) if field == "type" else value.decode(errors="replace") if field == "s" else value


class _NodeError(ValueError):
    """A fault that names its node already."""


@contextlib.contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Ops refuse their operands in several ways, but here each of them is a fault of the file."""
    try:
        yield
    except _NodeError:
        raise
    except (ValueError, TypeError, IndexError, ArithmeticError) as error:
        raise _NodeError(f"cannot import {node}: {error}") from error


def nodes_by_name(protos: Iterable[Any], parse: Callable[[str], TensorName] = TensorName.parse) -> dict[str, Node]:
    """The nodes of a graph or a function, in the file's order."""
    nodes: dict[str, Node] = {}
    for node in (Node(proto, parse) for proto in protos):
        if nodes.setdefault(node.name, node) is not node:
            raise ValueError(f"the node {node.name!r} is defined twice")
    return nodes


def find(nodes: dict[str, Node], text: str) -> TensorName:
    """The tensor that a user names."""
    tensor = TensorName.parse(text)
    if tensor.node not in nodes:
        near = difflib.get_close_matches(tensor.node, nodes)
        hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise ValueError(f"the graph has no node named {tensor.node!r}{hint}")
    return tensor


def unread(nodes: dict[str, Node]) -> list[Node]:
    """The nodes whose results no other reads. Stray constants and placeholders count only if there is nothing else."""
    read = {tensor.node for node in nodes.values() for tensor in node.inputs}
    ends = [node for node in nodes.values() if node.name not in read and node.op != "NoOp"]
    return [node for node in ends if node.op not in SOURCES] or ends


def needed_for(
    nodes: dict[str, Node], outputs: Iterable[TensorName], given: Collection[TensorName], with_waits: bool = False
) -> list[Node]:
    """The nodes whose results `outputs` depend on when the tensors `given` are fed, in the file's order."""
    needed, pending = set(), list(outputs)
    while pending:
        tensor = pending.pop()
        if tensor not in given and tensor.node in nodes and tensor.node not in needed:
            needed.add(tensor.node)
            pending += nodes[tensor.node].inputs
            pending += map(TensorName, nodes[tensor.node].waits_for if with_waits else ())
    return [node for node in nodes.values() if node.name in needed]


def in_order(
    chosen: list[Node],
    names: Collection[str],
    given: Collection[TensorName],
    is_back_edge: Callable[[Node, TensorName], bool],
) -> list[Node]:
    """`chosen`, each after those that it reads or waits for. `names` are those of all the graph's nodes."""
    links = []
    for node in chosen:
        read = [tensor.node for tensor in node.inputs if tensor not in given and not is_back_edge(node, tensor)]
        links.append(Links(node.name, read + node.waits_for, [node.name]))
    return [chosen[index] for index in execution_order(links, set(names) - {node.name for node in chosen})]
