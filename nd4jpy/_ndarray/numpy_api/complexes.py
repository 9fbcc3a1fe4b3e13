"""Complex arrays taken apart and put together by elementwise ops, which fuse where views of the parts would not."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import core
from .dispatch import accepted
from .loops import opcode_named


def parts(z: Any) -> tuple[Any, ...]:
    """Copies of the real and imaginary parts."""
    opcodes = (opcode_named(name, z.dtype, np.finfo(z.dtype).dtype) for name in ("real", "imag"))
    return tuple(accepted(core.apply_opcode(opcode, (z,), None, False)) for opcode in opcodes)


def from_parts(real: Any, imaginary: Any, dtype: np.dtype[Any]) -> Any:
    part = np.finfo(dtype).dtype
    return accepted(core.apply_opcode(opcode_named("complex", part, part, dtype), (real, imaginary), None, False))


def squared_size(x: Any) -> Any:
    """`abs(x) ** 2` for real or complex x, without the root."""
    if x.dtype.kind != "c":
        return np.square(x)
    real, imaginary = parts(x)
    return np.square(real) + np.square(imaginary)
