"""An op's counterparts in ONNX and TensorFlow."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self


class NoOpNameError(LookupError):
    """The op has no counterpart in ONNX, or none in TensorFlow."""


class Counterparts:
    """The operators that do an op's work in other frameworks, and how their nodes become the op."""

    op_name: ClassVar[str]
    onnx_names: ClassVar[tuple[str, ...]] = ()
    tensorflow_names: ClassVar[tuple[str, ...]] = ()
    # The foreign operator's attributes, each with the constructor keyword that takes it.
    onnx_attributes: ClassVar[Mapping[str, str]] = {}
    tensorflow_attributes: ClassVar[Mapping[str, str]] = {}
    # The places of the TensorFlow op's inputs that stand for settings.
    _tensorflow_inputs: ClassVar[Mapping[int, str]] = {}

    @property
    def onnx_name(self) -> str:
        """The ONNX operator that does this op's work. Raises `NoOpNameError` if there is none."""
        if not self.onnx_names:
            raise NoOpNameError(f"no ONNX operator matches {type(self).__name__} ({self.op_name!r})")
        return self.onnx_names[0]

    @property
    def tensorflow_name(self) -> str:
        """The TensorFlow op that does this op's work. Raises `NoOpNameError` if there is none."""
        if not self.tensorflow_names:
            raise NoOpNameError(f"no TensorFlow op matches {type(self).__name__} ({self.op_name!r})")
        return self.tensorflow_names[0]

    @property
    def mappings_for_function(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By foreign operator and then by setting, the attribute or input in which an importer finds it."""
        sources: list[tuple[tuple[str, ...], str, Mapping[Any, str]]] = [
            (self.onnx_names, "onnx_attr_name", self.onnx_attributes),
            (self.tensorflow_names, "tf_attr_name", self.tensorflow_attributes),
            (self.tensorflow_names, "tf_input_position", self._tensorflow_inputs),
        ]
        found: dict[str, dict[str, dict[str, Any]]] = {}
        for operators, kind, places in sources:
            for operator, (place, setting) in itertools.product(operators, places.items()):
                found.setdefault(operator, {}).setdefault(setting, {}).setdefault(kind, place)
        return found

    @property
    def attribute_adapters_for_function(self) -> dict[str, Any]:
        """Converters for imported attributes. There are none, since constructors take attributes as they come."""
        return {}

    @classmethod
    def init_from_onnx(cls, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Self:
        """The op for an ONNX node with these inputs and attributes, mapped by `onnx_attributes`."""
        return cls(*inputs, **{ours: attributes[key] for key, ours in cls.onnx_attributes.items() if key in attributes})

    @classmethod
    def init_from_tensorflow(cls, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Self:
        """The op for a TensorFlow node with these inputs and attributes, mapped by `tensorflow_attributes`."""
        mapping = cls.tensorflow_attributes
        return cls(*inputs, **{ours: attributes[key] for key, ours in mapping.items() if key in attributes})
