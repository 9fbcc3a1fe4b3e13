"""TensorFlow's dtypes, shapes and tensors as NumPy's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._samediff.archive import MAX_RANK
from ...ops._core.operands import Shape

# Each DataType that NumPy has, with the field of TensorProto that lists its values.
_TYPES = {
    1: ("float32", "float_val"),
    2: ("float64", "double_val"),
    3: ("int32", "int_val"),
    4: ("uint8", "int_val"),
    5: ("int16", "int_val"),
    6: ("int8", "int_val"),
    8: ("complex64", "scomplex_val"),
    9: ("int64", "int64_val"),
    10: ("bool", "bool_val"),
    17: ("uint16", "int_val"),
    18: ("complex128", "dcomplex_val"),
    19: ("float16", "half_val"),
    22: ("uint32", "uint32_val"),
    23: ("uint64", "uint64_val"),
}
_VALUE_FIELDS = sorted({field for _, field in _TYPES.values()})
# A reference to a variable is numbered this much higher than its dtype. Freezing can leave such types behind.
_REFERENCE = 100

# No GraphDef could spell out a larger tensor, as this is protobuf's limit.
MAX_TENSOR_BYTES = 2 << 30
# What a graph's constants may take beyond the values in its file.
MAX_FILLED_BYTES = 256 << 20


def is_supported(code: int) -> bool:
    """Whether NumPy has this DataType."""
    return code in _TYPES or code - _REFERENCE in _TYPES


def as_dtype(code: int) -> np.dtype:
    """The dtype of a DataType."""
    if not is_supported(code):
        raise ValueError(f"TensorFlow's data type number {code} has no NumPy dtype")
    return np.dtype(_TYPES[code % _REFERENCE][0])


def as_shape(proto: Any) -> Shape:
    """A TensorShapeProto as sizes, with None for what it leaves open."""
    if proto.unknown_rank:
        return None
    if len(proto.dim) > MAX_RANK:
        raise ValueError(f"a shape has rank {len(proto.dim)}; the limit is {MAX_RANK}")
    sizes = [dim.size for dim in proto.dim]
    if min(sizes, default=0) < -1:
        raise ValueError(f"the shape {sizes} has a negative size")
    return tuple(None if size == -1 else size for size in sizes)


class TensorReader:
    """Reads the constants of one graph, and never allocates much more than the file holds."""

    def __init__(self) -> None:
        self._filled_bytes = 0

    def read(self, proto: Any) -> np.ndarray:
        """The values of a TensorProto."""
        dtype, shape = as_dtype(proto.dtype), as_shape(proto.tensor_shape)
        if shape is None or None in shape:
            raise ValueError(f"a constant needs a fully known shape, not {shape}")
        sizes: Any = shape
        size, what = math.prod(sizes), f"a tensor of {dtype} and shape {shape}"
        if content := proto.tensor_content:
            if len(content) != size * dtype.itemsize:
                raise ValueError(f"{what} needs {size * dtype.itemsize} bytes of data, but has {len(content)}")
            stored = np.frombuffer(content, np.uint8 if dtype.kind == "b" else dtype.newbyteorder("<"))
            return stored.astype(dtype).reshape(sizes)

        values = _listed_values(proto, dtype)
        if len(values) == size:
            return values.reshape(sizes)
        if len(values) > size or size * dtype.itemsize > MAX_TENSOR_BYTES:
            raise ValueError(f"{what} needs {size} values, but has {len(values)}")
        # In a short list the last value repeats, and an empty list stands for zeros.
        if len(values) <= 1:
            return np.broadcast_to(values[0] if len(values) else dtype.type(0), sizes)
        self._filled_bytes += (size - len(values)) * dtype.itemsize
        if self._filled_bytes > MAX_FILLED_BYTES:
            raise ValueError(
                f"{what} needs {size} values, but has {len(values)}; "
                f"a graph may leave out at most {MAX_FILLED_BYTES >> 20} MiB of repeated values"
            )
        return np.pad(values, (0, size - len(values)), "edge").reshape(sizes)


def held_count(proto: Any) -> int:
    """About how many values a sound TensorProto spells out, as opposed to describes."""
    listed = getattr(proto, _TYPES[proto.dtype % _REFERENCE][1])
    return len(listed) + len(proto.tensor_content) // as_dtype(proto.dtype).itemsize


def _listed_values(proto: Any, dtype: np.dtype) -> np.ndarray:
    field = _TYPES[proto.dtype % _REFERENCE][1]
    for other in (*_VALUE_FIELDS, "string_val"):
        if other != field and len(getattr(proto, other)):
            raise ValueError(f"a tensor of {dtype} lists its values in {field}, not in {other}")
    listed = list(getattr(proto, field))
    if dtype.kind == "c":
        if len(listed) % 2:
            raise ValueError(f"a tensor of {dtype} needs two numbers for each value, but has {len(listed)}")
        return np.array(listed, np.finfo(dtype).dtype).view(dtype)
    try:
        return np.array(listed, np.uint16).view(dtype) if dtype == np.float16 else np.array(listed, dtype)
    except OverflowError as error:
        raise ValueError(f"a tensor of {dtype} has a value that does not fit: {error}") from None
