"""The public form of a grid descriptor and its bindings: plain data, with no reference to the arrays themselves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from .descriptor.decoding import ConstantOperand, DecodedOp, ViewOperand, decode
from .descriptor.nodes import Bindings, describe, outline_node
from .descriptor.opcodes import named
from .queueing.queue import current_queue


@dataclass(frozen=True)
class ArrayPointer:
    """How an op sees one array. Strides count elements, as in ND4J."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    length: int
    order: str
    element_stride: int
    """The one stride that reaches every element, or -1 if there is none."""
    buffer: int = 0
    """Which of the grid's buffers holds it. They are numbered from 0, the oldest first."""
    offset: int = 0
    """The position of its first element in that buffer."""

    @classmethod
    def of(cls, array: Any) -> ArrayPointer:
        """Describe an NDArray or ndarray without reading it. It is in no grid, so `buffer` and `offset` are 0."""
        return _pointer(array.dtype, array.shape, array.strides, 0, 0)


@dataclass(frozen=True)
class GridPointers:
    """One op, flattened for launch."""

    family: str | None
    op_num: int | None
    op_name: str
    dtype: np.dtype[Any]
    x: ArrayPointer | None
    y: ArrayPointer | None
    z: ArrayPointer | None
    dimensions: tuple[int, ...] | None = None
    extra_args: tuple[Any, ...] = ()


@dataclass(frozen=True)
class GridDescriptor:
    """A batch of ops in the order that they were queued."""

    grid_pointers: tuple[GridPointers, ...]

    @property
    def grid_depth(self) -> int:
        """The number of ops."""
        return len(self.grid_pointers)


def queued_grid() -> GridDescriptor:
    """The ops that this thread has queued."""
    reading = _Reading(describe(list(current_queue().nodes)))
    return GridDescriptor(tuple(map(reading.grid_pointers, range(len(reading.ops)))))


def array_pointers(views: Sequence[Any]) -> list[ArrayPointer]:
    """The views of a meta op's arrays, as the descriptor of a batch that used them all would give them."""
    opcode: Any = named["call"].at()
    return _Reading(describe([outline_node(opcode, tuple(views))])).inputs(0) if views else []


class _Reading:
    """Decodes one descriptor. That numbers buffers as they appear, so only the bindings tell `a - b` from `b - a`."""

    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self.ops, buffers = decode(bindings.descriptor)
        self.ranks = {buffer: rank for rank, buffer in enumerate(sorted(range(len(buffers)), key=bindings.age))}

    def array(self, index: int, position: int, view: ViewOperand) -> ArrayPointer:
        shape, strides = view.layout.shape_tuple, view.layout.strides_tuple
        return _pointer(self.bindings.dtype(index, position), shape, strides, self.ranks[view.buffer], view.offset)

    def inputs(self, index: int) -> list[ArrayPointer]:
        operands = enumerate(self.ops[index].inputs)
        return [self.array(index, position, each) for position, each in operands if isinstance(each, ViewOperand)]

    def grid_pointers(self, index: int) -> GridPointers:
        op = self.ops[index]
        z, x, y = (self.array(index, -1, op.out), *self.inputs(index), None, None)[:3]
        assert z is not None
        slots = [each.slot for each in op.inputs if isinstance(each, ConstantOperand)]
        constants = tuple(self.bindings.constant(slot).item() for slot in slots)
        kept = z.shape if len(z.shape) == len(op.space.shape_tuple) else (0,) * len(op.space.shape_tuple)  # a scatter
        lengths = enumerate(zip(op.space.shape_tuple, kept, strict=True))
        dimensions = tuple(axis for axis, (before, after) in lengths if before != after)
        family, row = _family(op, x, y), op.opcode.row
        return GridPointers(family, row.numbers[family], row.name, z.dtype, x, y, z, dimensions or None, constants)


def _family(op: DecodedOp, x: ArrayPointer | None, y: ArrayPointer | None) -> str:
    """ND4J has up to three ops for one formula, by the form of the second operand."""
    row = op.opcode.row
    if "scalar" in row.numbers and [type(each) for each in op.inputs[:2]] == [ViewOperand, ConstantOperand]:
        return "scalar"
    return "broadcast" if "broadcast" in row.numbers and x and y and x.shape != y.shape else row.family


def _pointer(
    dtype: np.dtype[Any], shape: tuple[int, ...], byte_strides: tuple[int, ...], buffer: int, byte_offset: int
) -> ArrayPointer:
    itemsize = max(dtype.itemsize, 1)
    strides = tuple(stride // itemsize for stride in byte_strides)
    axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length != 1]
    order = "f" if len(axes) > 1 and abs(axes[0][1]) < abs(axes[-1][1]) else "c"
    if order == "c":
        axes.reverse()
    even = all(outer == length * stride for (length, stride), (_, outer) in zip(axes, axes[1:], strict=False))
    element_stride = (axes[0][1] if axes else 1) if even else -1
    return ArrayPointer(dtype, shape, strides, prod(shape), order, element_stride, buffer, byte_offset // itemsize)
