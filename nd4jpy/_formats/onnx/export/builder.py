"""An ONNX graph under construction, and the short runs of nodes that many ops need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from ..dtypes import CODES, TYPE_STRINGS
from ..support import allowed_types, formal_at

OPSET = 22
IR_VERSION = 10
INT64 = np.dtype(np.int64)


class NoCounterpart(Exception):
    """An op cannot be written in ONNX. The argument, if any, says in which case."""


class Value(NamedTuple):
    """A tensor of the ONNX graph."""

    name: str
    dtype: np.dtype


def widened(dtype: np.dtype) -> np.dtype:
    """The type to compute `dtype` in. Many operators, or their kernels, leave out booleans and small integers."""
    if dtype.kind == "f" or dtype.itemsize == 8 or dtype == np.int32:
        return dtype
    return INT64 if dtype == np.uint32 else np.dtype(np.int32)


def code_of(dtype: np.dtype) -> int:
    """ONNX's number for a dtype."""
    if dtype not in CODES:
        raise NoCounterpart(f"on {dtype}")
    return CODES[dtype]


class Builder:
    """Adds nodes and initializers to `graph`, under fresh names that start with `stem`."""

    def __init__(self, graph: onnx.GraphProto, taken: Iterable[str]) -> None:
        self.graph = graph
        self.stem = ""
        self._taken = set(taken)
        self._counts: dict[str, int] = {}

    def _fresh(self, kind: str) -> str:
        name = stem = f"{self.stem}/{kind}"
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def constant(self, value: Any, dtype: Any = None, name: str | None = None) -> Value:
        """An initializer."""
        with np.errstate(over="ignore"):
            array = np.asarray(value).astype(dtype) if dtype is not None else np.asarray(value)
        code_of(array.dtype)
        self.graph.initializer.append(onnx.numpy_helper.from_array(array, name or self._fresh("constant")))
        return Value(self.graph.initializer[-1].name, array.dtype)

    def cast(self, value: Any, dtype: Any) -> Value:
        """A tensor, or numbers, as a tensor of `dtype`."""
        if not isinstance(value, Value):
            return self.constant(value, dtype)
        dtype = np.dtype(dtype)
        return value if value.dtype == dtype else self.node("Cast", value, dtype=dtype, to=code_of(dtype))

    def nodes(self, operator: str, inputs: Sequence[Any], dtypes: Sequence[Any], **attributes: Any) -> list[Value]:
        """A node with an output of each dtype. An input may be None, or integers. Attributes of None are left out."""
        operands = [each if each is None or isinstance(each, Value) else self.constant(each, INT64) for each in inputs]
        schema = onnx.defs.get_schema(operator, OPSET)
        formals = schema.inputs
        for position, operand in enumerate(operands):
            if operand and TYPE_STRINGS.get(operand.dtype) not in allowed_types(schema, formal_at(formals, position)):
                raise NoCounterpart(f"on {operand.dtype}")
        outputs = [Value(self._fresh(operator), np.dtype(dtype)) for dtype in dtypes]
        names = [operand.name if operand else "" for operand in operands]
        while names and not names[-1]:
            names.pop()
        given = {name: value for name, value in attributes.items() if value is not None and not _is_empty(value)}
        self.graph.node.append(
            onnx.helper.make_node(operator, names, [z.name for z in outputs], outputs[0].name, **given)
        )
        return outputs

    def node(self, operator: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> Value:
        """A node with one output, by default of the first input's dtype."""
        if dtype is None:
            dtype = inputs[0].dtype if isinstance(inputs[0], Value) else INT64
        return self.nodes(operator, inputs, [dtype], **attributes)[0]

    def shape(self, x: Value) -> Value:
        """The shape of x."""
        return self.node("Shape", x, dtype=INT64)

    def size(self, x: Value, axis: int) -> Value:
        """The size of one axis, as a scalar."""
        return self.node("Gather", self.shape(x), axis)

    def reshape(self, x: Any, shape: Any) -> Value:
        """x in another shape, in which 0 is a size like any other."""
        return self.node("Reshape", x, shape, allowzero=1)

    def vector(self, integers: Any) -> Value:
        """A tensor of integers, or a number, as a vector of int64."""
        if not isinstance(integers, Value):
            return self.constant(np.ravel(integers), INT64)
        return self.reshape(self.cast(integers, INT64), [-1])

    def positions(self, x: Value) -> Value:
        """The row-major position of each element of x."""
        return self.reshape(self.node("Range", 0, self.node("Size", x, dtype=INT64), 1), self.shape(x))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        """x with its axes in another order."""
        return x if list(order) == sorted(order) else self.node("Transpose", x, perm=list(order))


def _is_empty(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and not value
