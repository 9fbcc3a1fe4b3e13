"""Adds the ops of single nodes to a graph, and reads their settings ahead of a run where it can."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from ..._autodiff.numpy_calls.table import NotKnownYet
from ..._ndarray import adopt
from ..._samediff import SameDiff, SDVariable
from ...ops._core.operands import Shape, V
from ..allowance import Allowance
from ..folding import Folder
from ..model_graph import possible
from . import tensors
from .converters import MAX_COUNT, Converter, Deferred, converter_for, setting
from .library import Library
from .lists import LIST_OPS, TensorList, import_list_op
from .nodes import SOURCES, Node

Value = SDVariable | TensorList

_ROLE_KINDS = {"b": "b", "i": "iu", "s": "iu", "f": "f", "?": "biufc"}
_KIND_NAMES = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats", "c": "complex numbers"}
# Up to this version of the format, a placeholder's empty shape meant an unknown rank and not a scalar.
_LAST_VERSION_WITHOUT_SCALARS = 21
# How often a node may be imported, on average. It is again if a loop's shapes change, or if two branches need it.
_COPIES_PER_NODE = 32
# Looking at a node, as each body around it does, costs about so much less than importing it.
_LOOKS_PER_COPY = 32


def placeholder_shape(node: Node, version: int) -> Shape:
    """The shape that a Placeholder declares."""
    shape = tensors.as_shape(node.field("shape", "shape")) if "shape" in node.attrs else None
    return None if shape == () and version <= _LAST_VERSION_WITHOUT_SCALARS else shape


def as_tensor(value: Value) -> SDVariable:
    """The value, unless it is a list."""
    if isinstance(value, TensorList):
        raise TypeError("one of its inputs is a list of tensors, where a tensor is needed")
    return value


class Builder:
    """What all the branches, loops and functions of one import share. `size` is that of its `Survey`."""

    def __init__(self, version: int, library: Library, size: int) -> None:
        self.sd, self.library = SameDiff(), library
        self._version = version
        self._reader = tensors.TensorReader()
        self._constants: dict[Node, np.ndarray] = {}  # a function's are met at every call
        self._allowance = Allowance()
        # The tensors that settings may be read from now: they depend on no placeholder, and on nothing large.
        self._fixed = Folder(self._allowance)
        self._copies_left: float = _COPIES_PER_NODE * size

    def spend(self, copies: int, looks: int = 0) -> None:
        """Account for work on so many nodes. Branches that share nodes could double it at each level."""
        self._copies_left -= copies + looks / _LOOKS_PER_COPY
        if self._copies_left < 0:
            raise ValueError(f"its branches are so entangled that nodes would be copied over {_COPIES_PER_NODE} times")

    def results(self, node: Node, inputs: list[Value]) -> list[Value]:
        """Add the ops of a node that is not control flow."""
        with self._allowance.in_force():
            if node.op in LIST_OPS:
                return import_list_op(node, inputs, self._known)
            variables = list(map(as_tensor, inputs))
            found = [self._source(node)] if node.op in SOURCES else self._convert(node, variables)
        results = [x if isinstance(x, SDVariable) else self.sd._store(None, "constant", adopt(x)) for x in found]
        for result in map(possible, results):
            self.inherit(result, variables if node.op != "Placeholder" else [result])
        return list(results)

    def inherit(self, result: SDVariable, inputs: list[SDVariable]) -> None:
        """Let settings be read from `result` if they may be from all that it was made of."""
        is_fixed = result.kind == "constant" or all(x in self._fixed for x in inputs)
        if is_fixed and result.size is not None and result.size <= MAX_COUNT:
            self._fixed.add(result)

    def _source(self, node: Node) -> V:
        if node.inputs:
            raise ValueError(f"it takes no inputs, but has {len(node.inputs)}")
        if node.op == "Placeholder":
            shape = placeholder_shape(node, self._version)
            return self.sd.placeholder(node.name, shape, node.attribute("dtype", "np.dtype"))
        if node not in self._constants:
            self._constants[node] = self._reader.read(proto := node.field("value", "tensor"))
            self._allowance.grant(tensors.held_count(proto))
        value = self._constants[node]
        if "dtype" in node.attrs and (dtype := node.attribute("dtype", "np.dtype")) != value.dtype:
            raise ValueError(f"its dtype is {dtype}, but its value is {value.dtype}")
        return value

    def _convert(self, node: Node, inputs: list[SDVariable]) -> list[V]:
        converter: Any = converter_for(node.op)
        roles, attributes, count = converter.roles(len(inputs)), converter.attributes(node), converter.count(node)
        dtype = _result_type(converter.result, _checked_type(node, converter, inputs, roles), attributes, inputs)
        try:
            operands = [self._setting(x) if role in "sS" else x for x, role in zip(inputs, roles, strict=True)]
            waiting = any(role in "sS" and isinstance(x, SDVariable) for x, role in zip(operands, roles, strict=True))
            if not waiting and not converter.always_deferred:
                with contextlib.suppress(NotKnownYet):
                    return converter.call(operands, attributes, dtype)
            shape = converter.shape(*operands, **attributes) if converter.shape else None
        except (ValueError, IndexError):
            # A branch may be there just to keep this node from such shapes, so it fails only if it runs.
            if not self.sd._open_bodies or dtype is None:
                raise
            shape = None
        properties = {"op_type": node.op, "attributes": attributes, "dtype": dtype, "shape": shape}
        return Deferred(*inputs, num_outputs=count, **properties).outputs

    def _known(self, variable: SDVariable) -> np.ndarray | None:
        """The variable's value if that can be had now. It may then never change."""
        if (value := self._fixed.value_of(variable)) is None:
            return None
        self._fixed.mark_folded(variable)
        return setting(value)

    def _setting(self, variable: SDVariable) -> V:
        return variable if (value := self._known(variable)) is None else value


def _result_type(stated: Any, own_type: Any, attributes: dict[str, Any], inputs: list[SDVariable]) -> Any:
    """A converter's `result` as dtypes."""
    if isinstance(stated, list):
        return [_result_type(each, own_type, attributes, inputs) for each in stated]
    if isinstance(stated, str):
        return own_type if stated == "T" else attributes[stated]
    if isinstance(stated, int):
        return inputs[stated].dtype
    return None if stated is None else np.dtype(stated)


def _checked_type(node: Node, converter: Converter, inputs: list[SDVariable], roles: str) -> Any:
    """The op's type T, once every input's dtype is found to suit. TensorFlow never promotes."""
    shared = [x for x, role in zip(inputs, roles, strict=True) if role in "TS"]
    for x, role in zip(inputs, roles, strict=True):
        if x.dtype.kind not in (kinds := _ROLE_KINDS.get(role, converter.kinds)):
            wanted = " or ".join(dict.fromkeys(_KIND_NAMES[kind] for kind in kinds))
            raise TypeError(f"its input {x.name!r} must hold {wanted}, not {x.dtype}")
        if role in "TS" and x.dtype != shared[0].dtype:
            raise TypeError(f"its input {shared[0].name!r} is {shared[0].dtype}, but {x.name!r} is {x.dtype}")
    if not shared:
        return None
    if "T" in node.attrs and (stated := node.attribute("T", "np.dtype")) != shared[0].dtype:
        raise TypeError(f"its type T is {stated}, but its input {shared[0].name!r} is {shared[0].dtype}")
    return shared[0].dtype
