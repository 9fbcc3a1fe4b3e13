"""A grid descriptor as Python objects, for those who read it rather than plan from it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..buffers.layout import DTYPES, Layout
from .opcodes import Opcode
from .words import FLAGS, Descriptor


class Buffer(NamedTuple):
    """A `BufferWords` of words.pxd, with its flags by name."""

    flags: frozenset[str]
    alias_group: int
    alias_offset: int
    low: int
    high: int


class ViewOperand(NamedTuple):
    """An array that lies in a buffer, from `offset` bytes after the buffer's first element."""

    buffer: int
    offset: int
    layout: Layout


class ConstantOperand(NamedTuple):
    """A single number, whose value the bindings hold."""

    slot: int
    dtype: np.dtype[Any]


class DecodedOp(NamedTuple):
    """An `OpWords` of words.pxd, with its operands. `aside` is a scan's totals."""

    opcode: Opcode
    space: Layout
    out: ViewOperand
    aside: ViewOperand | None
    inputs: tuple[ViewOperand | ConstantOperand, ...]
    divisor: float


def decode(descriptor: Descriptor) -> tuple[list[DecodedOp], list[Buffer]]:
    """The ops in order, and the buffers by number."""
    op_records, operand_records, buffer_records, layouts = descriptor.records()
    operands: list[Any] = [
        ViewOperand(each["buffer"], each["offset"], layouts[each["layout"]])
        if each["buffer"] >= 0
        else ConstantOperand(~each["buffer"], DTYPES[each["layout"]])
        for each in operand_records
    ]
    ops = []
    for op in op_records:
        out, first = op["out"], op["inputs"]
        aside, inputs = operands[out + 1] if first > out + 1 else None, operands[first : first + op["input_count"]]
        ops.append(DecodedOp(op["opcode"], layouts[op["space"]], operands[out], aside, tuple(inputs), op["divisor"]))
    buffers = [
        Buffer(frozenset(name for name, flag in FLAGS.items() if each["flags"] & flag),
               each["alias_group"], each["alias_offset"], each["low"], each["high"])
        for each in buffer_records
    ]  # fmt: skip
    return ops, buffers
