"""An op's counterparts in ONNX and TensorFlow."""

from __future__ import annotations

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

    @classmethod
    def init_from_onnx(cls, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Self:
        """The op for an ONNX node with these inputs and attributes, mapped by `onnx_attributes`."""
        return cls(*inputs, **{ours: attributes[key] for key, ours in cls.onnx_attributes.items() if key in attributes})

    @classmethod
    def init_from_tensorflow(cls, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Self:
        """The op for a TensorFlow node with these inputs and attributes, mapped by `tensorflow_attributes`."""
        mapping = cls.tensorflow_attributes
        return cls(*inputs, **{ours: attributes[key] for key, ours in mapping.items() if key in attributes})
