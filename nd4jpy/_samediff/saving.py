"""A graph as the manifest of a saved file, and back. See docs/graph-format.md."""

from __future__ import annotations

import importlib
import io
import os
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from .._autodiff.composite import CompositeOp, composites
from .._base.atomic import atomic_write
from .._ndarray import adopt
from ..ops._core.op import Op
from ..ops._core.operands import is_literal
from ..ops._core.registry import by_name
from .archive import Reader, Writer, dtype_named, expect
from .bodies import Body
from .data_sets import names_by_part
from .variable import SDVariable, as_symbolic_shape

if TYPE_CHECKING:
    from .graph import File, SameDiff

# The importers define ops under these prefixes, and are imported only when a file has one.
_IMPORTERS = {prefix: f"nd4jpy._formats.{prefix}" for prefix in ("flat", "onnx", "tensorflow")}
# Constructor keywords that are operands, and so never properties.
_OPERAND_KEYWORDS = {"x", "y", "z"}


class _GraphWriter(Writer):
    """Sets the bodies of branches and loops aside too, each after those that it holds, so the JSON stays shallow."""

    def __init__(self) -> None:
        super().__init__()
        self.bodies: list[dict[str, Any]] = []

    def encode(self, value: Any, depth: int = 0) -> Any:
        if not isinstance(value, Body):
            return super().encode(value, depth)
        self.bodies.append({"nodes": _encode_nodes(self, value.graph), "results": [z.name for z in value.results]})
        self.version = 2
        return {"body": len(self.bodies) - 1}


class _GraphReader(Reader):
    """Hands each body out once, or a short file could stand for a tree of any size."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.unused_bodies: dict[int, Body] = {}

    def decode(self, value: Any, depth: int = 0) -> Any:
        if not (isinstance(value, dict) and value.keys() == {"body"}):
            return super().decode(value, depth)
        if (index := expect(value["body"], int, "the index of a body")) not in self.unused_bodies:
            raise ValueError(f"body {index} is missing, comes after its reader or is used twice")
        return self.unused_bodies.pop(index)


class _PropertyCheck(Writer):
    """Raises for a property that could not be saved again. Bodies were checked as they were read."""

    def encode(self, value: Any, depth: int = 0) -> Any:
        return None if isinstance(value, Body) else super().encode(value, depth)


def save(sd: SameDiff, file: File) -> None:
    """See `SameDiff.save`."""
    writer = _GraphWriter()
    manifest = {
        "nodes": _encode_nodes(writer, sd),
        **({"bodies": writer.bodies} if writer.bodies else {}),
        "aliases": {name: variable.name for name, variable in sd._by_name.items() if name != variable.name},
        "outputs": sd.outputs if sd._outputs else [],
        "losses": [loss.name for loss in sd.loss_variables],
    }
    if sd.data_set_mapping is not None:
        manifest["data_set_mapping"] = names_by_part(sd.data_set_mapping)
    if isinstance(file, (str, os.PathLike)):
        with atomic_write(file) as opened:
            writer.write(manifest, opened)
    else:
        writer.write(manifest, file)


def _encode_nodes(writer: Writer, sd: SameDiff) -> list[dict[str, Any]]:
    return [_encode_node(writer, each) for each in sd.variables if each.op is None or each is each.op._outputs[0]]


def _encode_variable(variable: SDVariable) -> dict[str, Any]:
    dtype = None if variable.dtype is None else dtype_named(variable.dtype.name).name
    entry = {"name": variable.name, "shape": variable.symbolic_shape, "dtype": dtype}
    flags = {"generated": variable._name_is_generated, "folded": variable._is_folded}
    return entry | {key: True for key, is_set in flags.items() if is_set}


def _encode_node(writer: Writer, variable: SDVariable) -> dict[str, Any]:
    try:
        if (op := variable.op) is None:
            value = {} if variable.is_placeholder else {"value": writer.encode(variable._value)}
            return {"kind": variable.kind, **_encode_variable(variable), **value}
        return {
            "kind": "op",
            "family": op.family,
            "op": op.op_name,
            "inputs": [value.name if isinstance(value, SDVariable) else writer.encode(value) for value in op.args],
            "properties": {key: writer.encode(value) for key, value in op.properties.items()},
            "outputs": [_encode_variable(output) for output in op._outputs],
        }
    except ValueError as error:
        raise ValueError(f"cannot save {variable.name!r}: {error}") from None


def load(sd: SameDiff, file: File) -> SameDiff:
    """Fill the empty graph `sd` from `file`."""
    if isinstance(file, (str, os.PathLike)):
        with open(file, "rb") as opened:
            return _load(sd, opened, repr(os.fspath(file)))
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(f"a graph is loaded from a path or a binary file, not from {type(file).__name__}")
    return _load(sd, file if file.seekable() else io.BytesIO(file.read()), "the file")


def _load(sd: SameDiff, file: IO[bytes], label: str) -> SameDiff:
    place: list[str] = []  # an error leaves it saying where that arose
    generated: list[SDVariable] = []

    def fill(graph: SameDiff, entry: dict[str, Any]) -> None:
        for number, node in enumerate(expect(entry.get("nodes"), list, "'nodes'")):
            place.append(f"node {number}: ")
            generated.extend(_decode_node(graph, reader, expect(node, dict, "a node")))
            place.pop()

    try:
        reader = _GraphReader(file)
        bodies = expect(reader.manifest.get("bodies"), list, "'bodies'") if reader.manifest["version"] > 1 else []
        for index, entry in enumerate(bodies):
            place.append(f"body {index}: ")
            fill(graph := type(sd)(), expect(entry, dict, "a body"))
            results = [graph[_known(graph, name)] for name in expect(entry.get("results"), list, "'results'")]
            reader.unused_bodies[index] = Body(graph, results)
            place.pop()
        fill(sd, reader.manifest)
        for alias, name in expect(reader.manifest.get("aliases"), dict, "'aliases'").items():
            sd.alias(alias, _known(sd, name))
        sd.outputs = [_known(sd, name) for name in expect(reader.manifest.get("outputs"), list, "'outputs'")]
        sd.loss_variables = [_known(sd, name) for name in expect(reader.manifest.get("losses"), list, "'losses'")]
        if (mapping := reader.manifest.get("data_set_mapping")) is not None:
            sd.data_set_mapping = names_by_part(mapping)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, NotImplementedError) as error:
        # Ops check their own properties, and complain in any of these ways about ones that they never wrote.
        cause = error.args[0] if isinstance(error, KeyError) and error.args else error
        raise ValueError(f"cannot load {label}: {''.join(place)}{cause}") from error
    for variable in generated:  # only now, or a generated name would give way to a duplicate of itself
        variable._name_is_generated = True
    return sd


def _known(sd: SameDiff, name: Any) -> str:
    """`name`, if the graph has it. The graph's own error looks for near matches, which is quadratic in long names."""
    if expect(name, str, "a name") not in sd:
        raise ValueError(f"there is no variable named {name[:200]!r}")
    return name


def _decode_node(sd: SameDiff, reader: Reader, node: dict[str, Any]) -> list[SDVariable]:
    """Add the node, and return those of its variables whose names were generated."""
    kind, entries = node.get("kind"), [node]
    if kind == "op":
        entries = [expect(entry, dict, "an output") for entry in expect(node.get("outputs"), list, "'outputs'")]
        sd._declared = [_decode_layout(entry) for entry in entries]
        variables = _decode_op(sd, reader, node).output_variables
        sd._declared = None
        if not entries or len(variables) != len(entries):
            raise ValueError(f"{node['op']} lists {len(entries)} outputs")
        for variable, entry in zip(variables, entries, strict=True):
            variable.rename(entry.get("name"))
    elif kind == "placeholder":
        variables = [sd.placeholder(expect(node.get("name"), str, "a name"), *_decode_layout(node))]
    elif kind in ("variable", "constant"):
        value = expect(reader.decode(node.get("value")), np.ndarray, "a value")
        variables = [sd._store(expect(node.get("name"), str, "a name"), kind, adopt(value))]
    else:
        raise ValueError(f"there is no kind of node called {kind!r}")
    for variable, entry in zip(variables, entries, strict=True):
        variable._is_folded = bool(entry.get("folded"))
    return [variable for variable, entry in zip(variables, entries, strict=True) if entry.get("generated")]


def _decode_layout(entry: dict[str, Any]) -> tuple[Any, Any]:
    shape, dtype = entry.get("shape"), entry.get("dtype")
    return as_symbolic_shape(shape, entry.get("name")), None if dtype is None else dtype_named(dtype)


def _decode_op(sd: SameDiff, reader: Reader, node: dict[str, Any]) -> Op:
    cls = _op_class(expect(node.get("family"), str, "'family'"), expect(node.get("op"), str, "'op'"))
    listed = expect(node.get("inputs"), list, "'inputs'")
    inputs = [sd[_known(sd, value)] if isinstance(value, str) else reader.decode(value) for value in listed]
    variables = [value for value in inputs if not is_literal(value)]
    if not variables or not all(isinstance(value, SDVariable) for value in variables):
        raise ValueError("an op's inputs should be names and numbers, with at least one name")
    encoded = expect(node.get("properties"), dict, "'properties'")
    properties = {key: reader.decode(value) for key, value in encoded.items()}
    if not issubclass(cls, CompositeOp) and properties.keys() & _OPERAND_KEYWORDS:
        raise ValueError(f"{cls.op_name} has an operand among its properties")
    op = cls(*inputs, **properties)
    for value in op.properties.values():  # an op notices a missing property only when that is read
        _PropertyCheck().encode(value)
    if isinstance(op, CompositeOp) and expect(op.num_outputs, int, "'num_outputs'") != len(node["outputs"]):
        raise ValueError(f"{cls.op_name} has {op.num_outputs} outputs, but lists {len(node['outputs'])} outputs")
    return op


def _op_class(family: str, name: str) -> type[Op]:
    """The op class that a file calls `name`."""
    if (prefix := name.partition(".")[0]) in _IMPORTERS:
        importlib.import_module(_IMPORTERS[prefix])
    if family != CompositeOp.family:
        return by_name(family, name)
    if name not in composites:
        raise ValueError(f"there is no composite op named {name!r}")
    return composites[name]


def to_bytes(sd: SameDiff) -> bytes:
    """The contents of the file that `save` would write."""
    file = io.BytesIO()
    save(sd, file)
    return file.getvalue()


def from_bytes(cls: type[SameDiff], data: bytes) -> SameDiff:
    """The inverse of `to_bytes`."""
    return cls.load(io.BytesIO(data))
