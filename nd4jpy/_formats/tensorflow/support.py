"""What of a graph cannot be imported, or would cost more than its size warrants. No node is converted to find out."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable

from ..._samediff.bodies import MAX_DEPTH
from . import tensors
from .converters import MAX_COUNT, converter_for
from .library import Function, Library
from .lists import LIST_OPS
from .nodes import SOURCES, Node, blaming
from .structure import DATAFLOW, SWITCHES, ways_of

# For each node and each input that a file names. No op with a fixed number of outputs has more.
_OUTPUTS_PER_MENTION = 8
# For each node of the file, how many there may be once every call has been replaced by its function.
_COPIES_PER_NODE = 64
_HANDLE_TYPES = (20, 21)  # resource and variant, which a TensorArray and a TensorList have
_PASSING_HANDLES = (*DATAFLOW, "Identity", "IdentityN", "StopGradient")


def output_count(node: Node, library: Library) -> int:
    """The number of a node's outputs, or 1 if its op type is unknown."""
    if library.calls(node):
        return len(library.called_by(node)[-1].results)
    if node.op in LIST_OPS:
        return len(LIST_OPS[node.op].results)
    if node.op in SWITCHES:
        if not 0 < ways_of(node) <= (most := _OUTPUTS_PER_MENTION * library.node_count):  # each becomes a branch
            raise ValueError(f"in a graph of this size it may have from 1 to {most} outputs, not {ways_of(node)}")
        return ways_of(node)
    converter = converter_for(node.op)
    return 1 if converter is None else converter.count(node)


def refuse_excess_outputs(chosen: Iterable[Node], nodes: dict[str, Node], library: Library) -> None:
    """One attribute can ask for thousands of outputs, and each becomes a variable even if nothing reads it."""
    most = left = MAX_COUNT + _OUTPUTS_PER_MENTION * sum(1 + len(node.inputs) for node in nodes.values())
    for node in chosen:
        with contextlib.suppress(ValueError):  # a faulty count is reported when its node is added
            left -= output_count(node, library)
        if left < 0:
            raise ValueError(f"cannot import {node}: a graph of this size may have at most {most} outputs in all")


def type_name(node: Node, attribute: str, code: int) -> str:
    """What TensorFlow calls a DataType."""
    known = node.attrs[attribute].DESCRIPTOR.fields_by_name["type"].enum_type.values_by_number
    return known[code].name.removeprefix("DT_").lower() if code in known else f"data type {code}"


class Survey:
    """Some nodes and the functions that they call.

    `unsupported` has each op type, or use of one, that cannot be imported, with the first node that needs it.
    `size` counts the nodes and their outputs, with a function's once for each call.
    """

    def __init__(self, nodes: Iterable[Node], library: Library) -> None:
        self.unsupported: dict[str, str] = {}
        self.op_types: Counter[str] = Counter()
        self._library = library
        self._open: list[str] = []
        self._measured: dict[str, tuple[int, int]] = {}  # by function, its size and how deep calls nest in it
        self._most_copies = MAX_COUNT + _COPIES_PER_NODE * library.node_count
        self.size = self._visit(nodes, "")[0]

    def _visit(self, nodes: Iterable[Node], prefix: str) -> tuple[int, int]:
        size = copies = depth = 0
        for node in nodes:
            self.op_types[node.op] += 1
            for lack in self._lacks(node):
                self.unsupported.setdefault(lack, prefix + node.name)
            with blaming(node):
                for called_size, called_depth in map(self._measure, self._library.called_by(node)):
                    copies, depth = copies + called_size, max(depth, called_depth)
                if copies > self._most_copies:
                    raise ValueError(f"the calls in a graph of this size may come to at most {self._most_copies} nodes")
                size += max(output_count(node, self._library), 1)
        return size + copies, depth

    def _measure(self, function: Function) -> tuple[int, int]:
        if function.name in self._open:
            raise ValueError(f"the function {function.name!r} calls itself")
        if function.name not in self._measured and len(self._open) < MAX_DEPTH:
            self._open.append(function.name)
            size, depth = self._visit(function.needed, f"{function.name}/")
            self._measured[self._open.pop()] = size + len(function.parameters) + len(function.results), depth + 1
        if function.name not in self._measured or len(self._open) + self._measured[function.name][1] > MAX_DEPTH:
            raise ValueError(f"functions are nested more than {MAX_DEPTH} deep")
        return self._measured[function.name]

    def _lacks(self, node: Node) -> Iterable[str]:
        passes_handles = node.op in _PASSING_HANDLES or self._library.calls(node)
        if not (passes_handles or node.op in SOURCES or node.op in LIST_OPS or converter_for(node.op)):
            yield node.op
            return
        for name in sorted(node.attrs):
            value = node.attrs[name]
            for code in (value.type, *value.list.type, value.tensor.dtype):
                is_handle = passes_handles and code in _HANDLE_TYPES
                if code and not (is_handle or tensors.is_supported(code) or name.startswith("_")):
                    yield f"{node.op} of {type_name(node, name, code)}"
