"""The container of a saved graph: a zip file of one JSON manifest and raw arrays. See docs/graph-format.md.

Nothing here knows what a graph is. Members are stored uncompressed, so reading never takes more than the file's size.
"""

from __future__ import annotations

import json
import math
import zipfile
from typing import IO, Any

import numpy as np

from .._base.nesting import json_depth
from .._ndarray import NDArray

FORMAT = "nd4jpy.samediff"
VERSION = 2  # the newest that is read. A file gets the oldest that can hold it
MANIFEST = "graph.json"

MAX_RANK = 64
MAX_NESTING = 32
MAX_MANIFEST_BYTES = 256 << 20
_MAX_JSON_DEPTH = 2 * MAX_NESTING + 8  # a tagged value takes two levels, and the manifest around it a few

DTYPES = (
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
)  # fmt: skip


def dtype_named(name: Any) -> np.dtype[Any]:
    """The dtype of that name, if the format has it."""
    if name not in DTYPES:
        raise ValueError(f"the dtype {name!r} is not one that a saved graph can hold")
    return np.dtype(name)


def expect(value: Any, kind: type, what: str) -> Any:
    """`value`, which came from the manifest, if it has exactly the type `kind`."""
    if type(value) is not kind:
        raise ValueError(f"{what} should be of type {kind.__name__}, not {type(value).__name__}")
    return value


def _check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"a value is nested more than {MAX_NESTING} deep")


class Writer:
    """Turns values into JSON, setting their arrays aside, and then writes both."""

    def __init__(self) -> None:
        self._arrays: list[np.ndarray] = []
        self.version = 1

    def encode(self, value: Any, depth: int = 0) -> Any:
        """`value` as JSON. What JSON lacks becomes an object whose one key says what it is."""
        _check_nesting(depth)
        if isinstance(value, (np.ndarray, NDArray, np.generic)) and not isinstance(value, str):
            array = np.asarray(value)
            self._arrays.append(array)
            entry = {"index": len(self._arrays) - 1, "dtype": dtype_named(array.dtype.name).name, "shape": array.shape}
            return {"scalar" if isinstance(value, np.generic) else "array": entry}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, list):
            return [self.encode(item, depth + 1) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value), depth)}
        if isinstance(value, slice):
            return {"slice": self.encode([value.start, value.stop, value.step], depth)}
        if isinstance(value, complex):
            return {"complex": self.encode([value.real, value.imag], depth)}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: self.encode(item, depth + 1) for key, item in value.items()}}
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if value is Ellipsis:
            return {"ellipsis": None}
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, (np.generic, int, float))):
            return {"dtype": dtype_named(np.dtype(value).name).name}
        raise ValueError(f"a value of type {type(value).__name__} is not one that a saved graph can hold")

    def write(self, manifest: dict[str, Any], file: IO[bytes]) -> None:
        """Write `manifest`, which holds what `encode` returned, and the arrays."""
        text = json.dumps({"format": FORMAT, "version": self.version, **manifest}, allow_nan=False).encode()
        if len(text) > MAX_MANIFEST_BYTES:
            raise ValueError(f"the graph's description takes {len(text)} bytes; the limit is {MAX_MANIFEST_BYTES}")
        with zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same graph always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(MANIFEST), text)
            for index, array in enumerate(self._arrays):
                stored = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
                archive.writestr(zipfile.ZipInfo(f"arrays/{index}"), stored.reshape(-1).view(np.uint8).data)


class Reader:
    """Reads the manifest and checks its format and version. Every fault of the file is a ValueError."""

    def __init__(self, file: IO[bytes]) -> None:
        size = file.seek(0, 2)
        try:
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, OSError, OverflowError) as error:
            raise ValueError(f"it is not a saved graph, or is cut short ({error})") from error
        members = self._zip.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED or member.flag_bits & 1 for member in members):
            raise ValueError("it has compressed or encrypted members, which a saved graph never has")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError(f"its members claim more than the {size} bytes that the file holds")
        self._unread = {member.filename: member for member in members}
        self.manifest = self._read_manifest()

    def decode(self, value: Any, depth: int = 0) -> Any:
        """The inverse of `Writer.encode`."""
        _check_nesting(depth)
        if isinstance(value, list):
            return [self.decode(item, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        if len(value) != 1:
            raise ValueError(f"a tagged value should have one key, not {len(value)}")
        ((tag, content),) = value.items()
        match tag, content:
            case "array", dict():
                return self._read_array(content)
            case "scalar", {"shape": []}:
                return self._read_array(content)[()]
            case "float", "nan" | "inf" | "-inf":
                return float(content)
            case "tuple", list():
                return tuple(self.decode(content, depth))
            case "slice", [_, _, _]:
                return slice(*self.decode(content, depth))
            case "complex", [_, _]:
                return complex(*(expect(part, float, "a complex part") for part in self.decode(content, depth)))
            case "dict", dict():
                return {key: self.decode(item, depth + 1) for key, item in content.items()}
            case "bytes", str():
                return bytes.fromhex(content)
            case "ellipsis", None:
                return Ellipsis
            case "dtype", _:
                return dtype_named(content)
        raise ValueError(f"a value tagged {tag!r} is malformed or of no known kind")

    def _read_manifest(self) -> dict[str, Any]:
        if MANIFEST not in self._unread:
            raise ValueError(f"it is not a saved graph: it has no {MANIFEST}")
        if self._unread[MANIFEST].file_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"its {MANIFEST} is over the limit of {MAX_MANIFEST_BYTES} bytes")
        text = self._read_member(MANIFEST)
        if json_depth(text) > _MAX_JSON_DEPTH:
            raise ValueError(f"a value is nested more than {MAX_NESTING} deep")
        try:
            manifest = json.loads(text.decode())
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"its {MANIFEST} is not valid JSON ({error})") from error
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise ValueError(f"it is not a saved graph: its {MANIFEST} does not name the format {FORMAT!r}")
        version = expect(manifest.get("version"), int, "the version")
        if version > VERSION:
            raise ValueError(f"it has format version {version}, and this nd4jpy reads up to {VERSION}; upgrade nd4jpy")
        if version < 1:
            raise ValueError(f"there is no format version {version}")
        return manifest

    def _read_member(self, name: str) -> bytes:
        # Each member is read once, or a short manifest could ask for a large array many times over.
        if name not in self._unread:
            raise ValueError(f"its member {name!r} is missing or is used twice")
        try:
            return self._zip.read(self._unread.pop(name))
        except (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, OverflowError) as error:
            raise ValueError(f"its member {name!r} is damaged ({error})") from error

    def _read_array(self, entry: dict[str, Any]) -> np.ndarray:
        name = f"arrays/{expect(entry.get('index'), int, 'the index of an array')}"
        dtype = dtype_named(entry.get("dtype"))
        shape = expect(entry.get("shape"), list, f"the shape of {name}")
        if len(shape) > MAX_RANK:
            raise ValueError(f"{name} has rank {len(shape)}; the limit is {MAX_RANK}")
        if any(type(size) is not int or not 0 <= size < 2**63 for size in shape):
            raise ValueError(f"{name} has the impossible shape {shape}")
        data = self._read_member(name)
        if len(data) != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"{name} holds {len(data)} bytes, which is not {dtype} of shape {tuple(shape)}")
        stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("<")
        return np.frombuffer(data, stored).reshape(shape).astype(dtype)
