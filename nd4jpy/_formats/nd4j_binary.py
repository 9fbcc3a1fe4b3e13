"""The streams of `Nd4j.write` and `Nd4j.read`: a shape-info buffer, then a data buffer, all big-endian."""

from __future__ import annotations

import io
import os
import stat
import struct
from typing import IO, Any, NamedTuple

import numpy as np

from nd4jpy._formats.nd4j_layout import EMPTY, ShapeInfo, as_values
from nd4jpy._formats.nd4j_streams import (
    File,
    is_path,
    reading,
    refuse_other_format,
    values_to_write,
    write_all,
    writing,
)
from nd4jpy._ndarray import NDArray, adopt


class _ElementType(NamedTuple):
    dtype: str
    flag: int


_UNSIGNED = 1 << 23
_ELEMENT_TYPES = {
    "DOUBLE": _ElementType("f8", 1 << 14),
    "FLOAT": _ElementType("f4", 1 << 13),
    "HALF": _ElementType("f2", 1 << 12),
    "LONG": _ElementType("i8", 1 << 18),
    "INT": _ElementType("i4", 1 << 17),
    "SHORT": _ElementType("i2", 1 << 16),
    "BYTE": _ElementType("i1", 1 << 15),
    "UINT64": _ElementType("u8", 1 << 18 | _UNSIGNED),
    "UINT32": _ElementType("u4", 1 << 17 | _UNSIGNED),
    "UINT16": _ElementType("u2", 1 << 16 | _UNSIGNED),
    "UBYTE": _ElementType("u1", 1 << 15 | _UNSIGNED),
    "BOOL": _ElementType("b1", 1 << 19),
    "BFLOAT16": _ElementType("u2", 1 << 11),
}
_TYPE_NAMES = {element.dtype: name for name, element in _ELEMENT_TYPES.items() if name != "BFLOAT16"}
_TYPE_FLAGS = (1 << 24) - (1 << 11)
_SPARSE, _COMPRESSED = 2, 4

_NEWEST_MODE = "MIXED_DATA_TYPES"
_COUNT_FORMATS = {"HEAP": ">i", "DIRECT": ">i", "JAVACPP": ">i", "LONG_SHAPE": ">q", _NEWEST_MODE: ">q"}
_LONGEST_NAME = 32
_CHUNK_BYTES = 1 << 20


def read(file: File) -> NDArray:
    """Read an array saved by any release's `Nd4j.write` or `Nd4j.saveBinary`, keeping its dtype and layout.

    `file` is a path or a binary file. An open file is left just after the array, so repeated calls read arrays that
    were written one after another. BFLOAT16 data becomes float32. A damaged file is a ValueError.
    """
    with reading(file) as stream:
        return read_array(stream, alone=is_path(file))


def write(array: Any, file: File) -> None:
    """Write an array as ND4J 1.0.0-beta4 and later do, to a binary file or, atomically, to a path."""
    values = values_to_write(array)
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'wb', or use write_txt")
    type_name = _TYPE_NAMES[values.dtype.str[1:]]
    axes, strides = _storage_order(values)
    is_c, is_f = axes == sorted(axes), axes == sorted(axes, reverse=True)
    flags = _ELEMENT_TYPES[type_name].flag | (0 if values.size else EMPTY)
    info = [values.ndim, *values.shape, *strides, flags, int(is_c or is_f), ord("f" if is_f and not is_c else "c")]
    chunks = np.nditer(
        values.transpose(axes),
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[values.dtype.newbyteorder(">")],
        order="C",
        buffersize=_CHUNK_BYTES // values.itemsize,
    )
    with writing(file) as stream:
        write_all(stream, _header(len(info), "LONG") + struct.pack(f">{len(info)}q", *info))
        write_all(stream, _header(values.size, type_name))
        for piece in chunks:
            chunk = np.asarray(piece)
            write_all(stream, (chunk.view(np.uint8) != 0 if type_name == "BOOL" else chunk).tobytes())


def to_byte_array(array: Any) -> bytes:
    """The bytes that `write` would write."""
    stream = io.BytesIO()
    write(array, stream)
    return stream.getvalue()


def from_byte_array(data: bytes | bytearray | memoryview) -> NDArray:
    """The array held in bytes from `to_byte_array` or `Nd4j.toByteArray`."""
    return read_array(io.BytesIO(data), alone=True)


def _header(count: int, type_name: str) -> bytes:
    mode, name = _NEWEST_MODE.encode(), type_name.encode()
    return struct.pack(f">H{len(mode)}sqH{len(name)}s", len(mode), mode, count, len(name), name)


def _storage_order(values: np.ndarray) -> tuple[list[int], list[int]]:
    """The axes from slowest to fastest and the stride of each. A view with gaps is written in C order."""
    axes = list(range(values.ndim))
    if not values.flags.c_contiguous:
        by_stride = axes[::-1] if values.flags.f_contiguous else sorted(axes, key=lambda axis: -values.strides[axis])
        if values.transpose(by_stride).flags.c_contiguous:
            axes = by_stride
    strides, step = [0] * values.ndim, 1
    for axis in reversed(axes):
        strides[axis] = step
        step *= max(values.shape[axis], 1)
    return axes, strides


def read_array(stream: IO[bytes], alone: bool) -> NDArray:
    """The array at the stream's position. If it is to be `alone`, nothing may follow it."""
    if isinstance(stream, io.TextIOBase):
        raise TypeError("the file is open in text mode; open it with 'rb', or use read_txt")
    mode, info = _read_shape_info(stream)
    _, count, type_name = _read_header(stream, "data")
    if type_name not in _ELEMENT_TYPES:
        raise ValueError(f"the element type {type_name!r} is not supported; known: {', '.join(_ELEMENT_TYPES)}")
    _check_extra_word(info.extra, mode, type_name, count)
    info.check_count(count)
    flat = _read_elements(stream, count, type_name)
    if alone and stream.read(1):
        raise ValueError("more data follows the array; to read several arrays, open the file and call read for each")
    return adopt(info.arrange(flat))


def _read_shape_info(stream: IO[bytes]) -> tuple[str, ShapeInfo]:
    mode, count, type_name = _read_header(stream, "shape info")
    if type_name not in ("INT", "LONG"):
        raise ValueError(f"the shape info has type {type_name!r}; expected INT or LONG")
    ShapeInfo.check_length(count)
    return mode, ShapeInfo.of(_read_elements(stream, count, type_name, "shape info").tolist())


def _read_header(stream: IO[bytes], part: str) -> tuple[str, int, str]:
    """A buffer's allocation mode, element count and element type."""
    mode = _read_name(stream, f"allocation mode of the {part}")
    if mode not in _COUNT_FORMATS:
        raise ValueError(f"the {part} has the unknown allocation mode {mode!r}; known: {', '.join(_COUNT_FORMATS)}")
    layout = _COUNT_FORMATS[mode]
    (count,) = struct.unpack(layout, read_bytes(stream, struct.calcsize(layout), f"element count of the {part}"))
    if count < 0:
        raise ValueError(f"the {part} has the negative element count {count}")
    return mode, count, _read_name(stream, f"element type of the {part}")


def _read_name(stream: IO[bytes], part: str) -> str:
    prefix = bytes(read_bytes(stream, 2, part))
    length = int.from_bytes(prefix, "big")
    refuse_other_format(prefix, "an ND4J binary array")
    if length > _LONGEST_NAME:
        raise ValueError(f"not an ND4J binary array, or damaged: the {part} claims to be {length} bytes long")
    return read_bytes(stream, length, part).decode("ascii", "backslashreplace")


def read_bytes(stream: IO[bytes], size: int, part: str) -> bytearray:
    """Exactly `size` bytes. Memory grows only as data arrives, so a false size costs nothing."""
    data = bytearray()
    while len(data) < size:
        chunk = stream.read(min(size - len(data), _CHUNK_BYTES))
        if not chunk:
            raise _truncated(part, size, len(data))
        data += chunk
    return data


def _truncated(part: str, needed: int, held: int) -> ValueError:
    return ValueError(f"the file is truncated: the {part} needs {needed} bytes, but only {held} remain")


def _bytes_left(stream: Any) -> int | None:
    """How much a plain file still holds. Others, such as gzip files, report a size that is not their data's."""
    if not isinstance(getattr(stream, "raw", stream), io.FileIO):
        return None
    status = os.fstat(stream.fileno())
    return status.st_size - stream.tell() if stat.S_ISREG(status.st_mode) else None


def _read_elements(stream: IO[bytes], count: int, type_name: str, part: str = "data") -> np.ndarray:
    dtype = np.dtype(_ELEMENT_TYPES[type_name].dtype)
    size, left = count * dtype.itemsize, _bytes_left(stream)
    if left is not None and left < size:
        raise _truncated(part, size, left)
    flat = np.frombuffer(read_bytes(stream, size, part), dtype)
    if dtype != dtype.newbyteorder(">"):
        flat.byteswap(inplace=True)
    return as_values(flat, is_bfloat16=type_name == "BFLOAT16")


def _check_extra_word(extra: int, mode: str, type_name: str, count: int) -> None:
    """The word after the strides was first an offset, and later became flags."""
    if not extra:
        return
    if _COUNT_FORMATS[mode] == ">i" or not extra & (_TYPE_FLAGS | _SPARSE | _COMPRESSED | EMPTY):
        raise ValueError(f"the shape info has the offset {extra}, but a saved array's data starts at 0")
    if extra & (_SPARSE | _COMPRESSED):
        raise ValueError(f"{'sparse' if extra & _SPARSE else 'compressed'} arrays are not supported")
    if extra & _TYPE_FLAGS not in (0, _ELEMENT_TYPES[type_name].flag):
        raise ValueError(f"the dtype flag {extra & _TYPE_FLAGS} in the shape info disagrees with the {type_name} data")
    if extra & EMPTY and count:
        raise ValueError(f"the shape info marks the array as empty, but the data buffer claims {count} elements")
