"""An ONNX file as checked protos, and its tensors and attributes as arrays and Python values."""

from __future__ import annotations

import contextlib
import functools
import io
import math
import mmap
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from ..._samediff.bodies import check_depth
from ..model_graph import Links, TensorInfo, execution_order
from .dtypes import DTYPES, dtype_numbered

_Kind = onnx.AttributeProto
# Tied weights may name the same external bytes, but each gets a copy. These bound what is read of one file.
MOST_REREADS, SPARE_BYTES = 16, 64 << 20


def domain_of(proto: Any) -> str:
    """The domain of a node, a function or an opset. The standard one has two spellings."""
    return "" if proto.domain == "ai.onnx" else proto.domain


def opsets_of(proto: Any) -> dict[str, int]:
    """The version of each domain that a model or a function uses."""
    return {domain_of(opset): opset.version for opset in proto.opset_import}


def name_of(node: onnx.NodeProto) -> str:
    """A node's name, which is optional, or else that of its first output."""
    return node.name or next(filter(None, node.output), node.op_type)


def in_order(nodes: Iterable[onnx.NodeProto], given: Iterable[str]) -> list[onnx.NodeProto]:
    """The nodes, each after those that it reads."""
    listed = list(nodes)
    links = [Links(name_of(node), reads_of(node), [*filter(None, node.output)]) for node in listed]
    return [listed[index] for index in execution_order(links, set(given))]


def subgraphs_of(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    """The branches or the body of a control-flow node."""
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.type == _Kind.GRAPH else attribute.graphs


def reads_of(node: onnx.NodeProto) -> list[str]:
    """A node's inputs, and the tensors around it that its subgraphs use."""
    return [*filter(None, node.input), *(name for graph in subgraphs_of(node) for name in outer_names(graph))]


def outer_names(graph: onnx.GraphProto) -> list[str]:
    """The tensors that a subgraph uses and does not define."""
    own = {*(value.name for value in graph.input), *initializers_of(graph)}
    own.update(name for node in graph.node for name in node.output)
    read = [*(name for node in graph.node for name in reads_of(node)), *(value.name for value in graph.output)]
    return [name for name in dict.fromkeys(read) if name not in own]


def initializers_of(graph: onnx.GraphProto) -> dict[str, Any]:
    """A graph's dense and sparse initializers, by name."""
    tensors: dict[str, Any] = {}
    for tensor in (*graph.initializer, *graph.sparse_initializer):
        name = getattr(tensor, "values", tensor).name
        if name in tensors:
            raise ValueError(f"the initializer {name!r} is defined twice")
        tensors[name] = tensor
    return tensors


def type_name(code: int) -> str:
    """An element type, by NumPy's name if it has one."""
    if code in DTYPES:
        return DTYPES[code].name
    known = code in onnx.TensorProto.DataType.values()
    return onnx.TensorProto.DataType.Name(code).lower() if known else f"type {code}"


def info_of(value: onnx.ValueInfoProto) -> TensorInfo:
    """What a graph declares of an input or output."""
    kind, tensor = value.type.WhichOneof("value"), value.type.tensor_type
    if kind != "tensor_type":
        return TensorInfo(value.name, kind and kind.removesuffix("_type"))
    shape = tuple(map(_size_of, tensor.shape.dim)) if tensor.HasField("shape") else None
    return TensorInfo(value.name, type_name(tensor.elem_type) if tensor.elem_type else None, shape)


def _size_of(dimension: Any) -> int | str | None:
    if dimension.HasField("dim_value"):
        return dimension.dim_value if dimension.dim_value >= 0 else None
    return None if dimension.dim_param in ("", "?") else dimension.dim_param


class Model:
    """A parsed model, and the folder that its external data must lie in."""

    def __init__(self, source: Any, external_data_dir: str | os.PathLike[str] | None = None) -> None:
        self._folders: list[Path] = []
        self._bytes_read: Counter[Path] = Counter()
        label = "the data"
        if isinstance(source, (str, os.PathLike)):
            path, label = Path(source), repr(os.fspath(source))
            # A download cache may hold a model and its data as links into one store, so the model's real folder counts.
            self._folders = [path.parent.resolve(), path.resolve().parent]
            source = path.read_bytes()
        elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            source = source.read()
        if external_data_dir is not None:
            self._folders = [Path(external_data_dir).resolve()]
        self.proto = _parsed(source, label)
        self.graph = self.proto.graph
        self.opsets = opsets_of(self.proto) or ({"": 1} if self.proto.ir_version < 3 else {})
        if not self.proto.HasField("graph") or not self.opsets:
            raise ValueError(f"{label} is not a whole ONNX model: it has no {'opset' if self.graph.node else 'graph'}")
        _check_text(self.proto, label)
        self.functions = {(domain_of(each), each.name, each.overload): each for each in self.proto.functions}

        self.initializers = initializers_of(self.graph)
        self.inputs = [value for value in self.graph.input if value.name not in self.initializers]

    @functools.cached_property
    def file_bytes(self) -> int:
        """The size of the model without its external data. Finding it costs a copy of the model."""
        return self.proto.ByteSize()

    def attribute(self, attribute: onnx.AttributeProto) -> Any:
        """The value of an attribute, as numbers, text and arrays."""
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type in (_Kind.TENSOR, _Kind.SPARSE_TENSOR):
            return self.array(value)
        if attribute.type == _Kind.STRINGS:
            return [item.decode(errors="replace") for item in value]
        return value.decode(errors="replace") if attribute.type == _Kind.STRING else value

    def array(self, tensor: Any) -> np.ndarray:
        """The contents of a dense or sparse tensor, as a new array."""
        is_sparse = isinstance(tensor, onnx.SparseTensorProto)
        try:
            if min(tensor.dims, default=0) < 0:
                raise ValueError(f"its shape {list(tensor.dims)} has a negative size")
            return self._scattered(tensor) if is_sparse else self._elements(tensor).reshape(tensor.dims)
        except ValueError as error:
            name = (tensor.values if is_sparse else tensor).name
            raise ValueError(f"cannot read the tensor {name!r}: {error}") from None

    def _scattered(self, tensor: onnx.SparseTensorProto) -> np.ndarray:
        values, indices = self.array(tensor.values), self.array(tensor.indices)
        if indices.dtype.kind != "i" or indices.shape not in ((values.size,), (values.size, len(tensor.dims))):
            raise ValueError(f"its {values.size} values have {indices.dtype} indices of shape {indices.shape}")
        dense = _zeros(tuple(tensor.dims), values.dtype, values.size)
        places = np.ravel_multi_index(tuple(indices.T), dense.shape) if indices.ndim == 2 else indices
        dense[np.unravel_index(places, dense.shape)] = values
        return dense

    def _elements(self, tensor: onnx.TensorProto) -> np.ndarray:
        dtype, count = dtype_numbered(tensor.data_type), math.prod(tensor.dims)
        stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("<")

        def check(found: int, needed: int, unit: str) -> None:
            if found != needed:
                raise ValueError(f"{dtype} of shape {list(tensor.dims)} takes {needed} {unit}, but it has {found}")

        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            path, offset, length = self._external_range(tensor, count * dtype.itemsize)
            check(length, count * dtype.itemsize, f"bytes of {path.name!r}")
            self._bytes_read[path] += length
            if self._bytes_read[path] > MOST_REREADS * path.stat().st_size + SPARE_BYTES:
                raise ValueError(f"the model's tensors read {path.name!r} more than {MOST_REREADS} times over")
            return np.fromfile(path, stored, count, offset=offset).astype(dtype, copy=False)
        if tensor.HasField("raw_data"):
            raw = tensor.raw_data
            check(len(raw), count * dtype.itemsize, "bytes")
            return np.frombuffer(raw, stored).astype(dtype)
        field = getattr(tensor, onnx.helper.tensor_dtype_to_field(tensor.data_type))
        check(len(field), count, "elements")
        return np.array(field).astype(np.uint16).view(dtype) if dtype == np.float16 else np.array(field).astype(dtype)

    def _external_range(self, tensor: onnx.TensorProto, needed: int) -> tuple[Path, int, int]:
        """The file that holds a tensor, where in it the tensor starts, and how many bytes are there."""
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        if not self._folders:
            raise ValueError(f"its data is in the file {location!r}: give the model as a path, or external_data_dir")
        path = Path(os.path.realpath(self._folders[0] / location))
        climbs = os.path.isabs(location) or os.path.normpath(location).split(os.sep)[0] == os.pardir
        if climbs or not any(map(path.is_relative_to, self._folders)):
            raise ValueError(f"its external data {location!r} lies outside the model's folder")
        if not path.is_file():
            raise ValueError(f"its external data {location!r} is not a file in {str(self._folders[0])!r}")
        offset, length = entries.get("offset") or "0", entries.get("length") or None
        if not (offset + (length or "")).isdecimal():
            raise ValueError(f"its external data has the offset {offset!r} and the length {length!r}")
        available = max(path.stat().st_size - int(offset), 0)
        return path, int(offset), min(available, needed if length is None else int(length))


def _zeros(shape: tuple[int, ...], dtype: np.dtype, writes: int) -> np.ndarray:
    """Zeros that take at most a small page of memory for each write. NumPy's own would take a huge page."""
    size = math.prod(shape) * dtype.itemsize
    if size <= max(writes, 1) * mmap.PAGESIZE or not hasattr(mmap, "MADV_NOHUGEPAGE"):
        return np.zeros(shape, dtype)
    try:
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise ValueError(f"there is no room for {dtype} of shape {list(shape)}") from None
    with contextlib.suppress(OSError):  # from a kernel that has no huge pages
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(pages, dtype).reshape(shape)


def _parsed(source: Any, label: str) -> onnx.ModelProto:
    if isinstance(source, onnx.ModelProto):
        return source
    if not isinstance(source, (bytes, bytearray, memoryview)):
        raise TypeError(f"an ONNX model is a path, bytes, a binary file or a ModelProto, not {type(source).__name__}")
    try:
        return onnx.ModelProto.FromString(bytes(source))
    except (DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{label} is not an ONNX model, or is damaged: {error}") from None


def _check_text(message: Message, label: str, depth: int = 0) -> None:
    """Protobuf hands over a name that is not UTF-8 as bytes, without a word. `depth` counts the nodes around it."""
    if isinstance(message, onnx.GraphProto):
        check_depth(depth)
    if isinstance(message, onnx.TensorProto):  # listing its fields would copy its data
        fields: Any = [(message.DESCRIPTOR.fields_by_name[name], getattr(message, name))
                       for name in ("name", "external_data")]  # fmt: skip
    else:
        fields = message.ListFields()
    for field, value in fields:
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE) and field.name not in ("doc_string", "metadata_props"):
            for item in [value] if isinstance(value, (str, bytes, Message)) else value:
                if isinstance(item, bytes):
                    raise ValueError(f"{label} is damaged: the {field.name} {item[:60]!r} is not text")
                if isinstance(item, Message):
                    _check_text(item, label, depth + isinstance(item, onnx.NodeProto))
