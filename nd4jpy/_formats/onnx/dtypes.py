"""ONNX's numbers and names for the element types that a graph can hold."""

from __future__ import annotations

import numpy as np

_TYPES = {1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 9: "bool",
          10: "float16", 11: "float64", 12: "uint32", 13: "uint64"}  # fmt: skip
_SPELLINGS = {"float32": "float", "float64": "double"}

DTYPES = {code: np.dtype(name) for code, name in _TYPES.items()}
CODES = {dtype: code for code, dtype in DTYPES.items()}
# As the type constraints of an operator's schema spell them.
TYPE_STRINGS = {np.dtype(name): f"tensor({_SPELLINGS.get(name, name)})" for name in _TYPES.values()}


def dtype_numbered(code: int) -> np.dtype:
    """The dtype that ONNX numbers `code`."""
    if code not in DTYPES:
        raise ValueError(f"ONNX's element type {code} is not a boolean, an integer or a float of 16 to 64 bits")
    return DTYPES[code]
