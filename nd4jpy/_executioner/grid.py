"""Queued ops as plain data, with no CPU detail and no reference to the arrays themselves."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np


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

    @classmethod
    def of(cls, array: Any) -> ArrayPointer:
        """Describe an NDArray or ndarray without reading it."""
        return cls._from_bytes(array.dtype, array.shape, array.strides)

    @classmethod
    def _from_bytes(cls, dtype: np.dtype[Any], shape: tuple[int, ...], byte_strides: tuple[int, ...]) -> ArrayPointer:
        strides = tuple(stride // max(dtype.itemsize, 1) for stride in byte_strides)
        axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length != 1]
        order = "f" if len(axes) > 1 and abs(axes[0][1]) < abs(axes[-1][1]) else "c"
        if order == "c":
            axes.reverse()
        even = all(outer == length * stride for (length, stride), (_, outer) in zip(axes, axes[1:], strict=False))
        return cls(dtype, shape, strides, prod(shape), order, (axes[0][1] if axes else 1) if even else -1)


@dataclass(frozen=True)
class GridPointers:
    """One op, flattened for launch. `family` and `op_num` are None for an op that has no number."""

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


def describe_node(node: Any) -> GridPointers:
    """The public form of a queued op."""
    layouts = [operand.layout for operand in node.inputs if hasattr(operand, "layout")]
    constants = tuple(operand.value.item() for operand in node.inputs if not hasattr(operand, "layout"))
    out = node.out.layout
    pointers = [ArrayPointer._from_bytes(each.dtype, each.shape_tuple, each.strides_tuple) for each in (out, *layouts)]
    z, x, y = (*pointers, None, None)[:3]

    numbers: dict[str, int] = getattr(node.action, "numbers", {})
    if "scalar" in numbers and constants and hasattr(node.inputs[0], "layout"):
        family: str | None = "scalar"
    elif "broadcast" in numbers and x and y and x.shape != y.shape:
        family = "broadcast"
    else:
        family = "pairwise" if "pairwise" in numbers else next(iter(numbers), None)
    pairs = zip(node.space.shape_tuple, out.shape_tuple, strict=True)
    dimensions = tuple(axis for axis, (before, after) in enumerate(pairs) if before != after)
    op_num = numbers[family] if family else None
    return GridPointers(family, op_num, node.name, out.dtype, x, y, z, dimensions or None, constants)
