"""ONNX's standard backend interface. Needs the `onnx` extra.

    from nd4jpy import onnx_backend

    outputs = onnx_backend.prepare(model).run(inputs)

The module itself can be handed to `onnx.backend.test.BackendTest`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._base.extras import require
from ._formats.onnx import import_model, summarize

if TYPE_CHECKING:
    import onnx
    from onnx.backend import base

    from ._samediff import SameDiff
else:
    onnx, base = (require(name, extra="onnx") for name in ("onnx", "onnx.backend.base"))

__all__ = ["Backend", "PreparedModel", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


def _as_array(value: Any) -> Any:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def _by_name(inputs: Any, names: Sequence[str]) -> dict[str, Any]:
    if not isinstance(inputs, Mapping):
        listed = inputs if isinstance(inputs, (list, tuple)) else [inputs]
        if len(listed) != len(names):
            raise ValueError(f"expected a value for each of the inputs {list(names)}, but got {len(listed)}")
        inputs = dict(zip(names, listed, strict=True))
    return {name: _as_array(value) for name, value in inputs.items()}


class PreparedModel(base.BackendRep):
    """An imported model, which `prepare` returns. `same_diff` is its graph."""

    def __init__(self, same_diff: SameDiff) -> None:
        self.same_diff = same_diff
        self._inputs = [variable.name for variable in same_diff.placeholders]
        self._result = base.namedtupledict("Outputs", same_diff.outputs)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Run on one array, a list in the model's order or a dict. The outputs can be indexed by position or name."""
        return self._result(*self.same_diff.output(_by_name(inputs, self._inputs)).values())


class Backend(base.Backend):
    """Runs ONNX models as SameDiff graphs, on the CPU. Its methods are also this module's functions."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether `device` is the CPU."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the device and all of the model's operators and types are supported."""
        return cls.supports_device(device) and not summarize(model).unsupported

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Import a model. `inputs`, `outputs` and `external_data_dir` are as in `SameDiff.from_onnx`."""
        if not cls.supports_device(device):
            raise ValueError(f"models run on the device 'CPU', not {device!r}")
        # ONNX's test runner passes options of its own, such as tolerances.
        options = {name: kwargs[name] for name in ("inputs", "outputs", "external_data_dir") if name in kwargs}
        return PreparedModel(import_model(model, **options))

    @classmethod
    def run_model(cls, model: Any, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
        """Import a model and run it once."""
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Run one node, at the opset `opset_version` or else the newest."""
        helper = onnx.helper
        feeds = {name: np.asarray(value) for name, value in _by_name(inputs, [*filter(None, node.input)]).items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            for name, value in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=[opset])
        return cls.run_model(model, feeds, device)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
