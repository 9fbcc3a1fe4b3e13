"""Graph nodes written as plain NumPy code, which get their gradient by being traced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from .._ndarray import NDArray, asarray
from ..ops._core.op import Op, OpType
from ..ops._core.operands import Shape, V
from ..ops._core.symbol import Symbol

composites: dict[str, type[CompositeOp]] = {}


class CompositeOp(Op):
    """An op whose `compute` is NumPy code over arrays of known shape: ``Cls(*inputs, **properties)``.

    It suits work that depends on shapes which a graph learns only when it runs. Unless a subclass defines `do_diff`,
    `compute` is run on tracers when a gradient is wanted. Composites are kept apart from ND4J's numbered ops.
    """

    family = "composite"
    op_type = OpType.CUSTOM
    op_num = -1
    # False for an op that may give other results on the same inputs, so that it is never folded.
    deterministic: ClassVar[bool] = True
    _is_replayable = False  # its settings may hold a user's arrays or functions
    num_outputs = 1
    _pull_back: ClassVar[Callable[..., list[V]]]  # tracers are built on composites, so the package hands it over

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        if name is not None:
            if name in composites:
                raise ValueError(f"{cls.__name__} cannot take the name {name!r}: {composites[name].__name__} has it")
            cls.op_name = name
            composites[name] = cls

    def __init__(self, *inputs: Any, num_outputs: int | None = None, **properties: Any) -> None:
        if num_outputs is not None:
            self.num_outputs = num_outputs
        self._settings = properties
        self._bind(*inputs)

    def compute(self, *inputs: Any, **properties: Any) -> Any:
        """The output, or a list of them. Must not write into the inputs."""
        raise NotImplementedError

    def infer(self, *inputs: Any, **properties: Any) -> Sequence[tuple[Shape, Any]]:
        """The shape and dtype of each output, as far as those of the inputs tell."""
        return [(None, None)] * self.num_outputs

    @property
    def properties(self) -> dict[str, Any]:
        """The keywords that the op was made with."""
        count = {} if self.num_outputs == type(self).num_outputs else {"num_outputs": self.num_outputs}
        return {**self._settings, **count}

    def forward(self, *inputs: V) -> list[V]:
        """Run `compute`."""
        results: Any = self.compute(*inputs, **self._settings)
        if not isinstance(results, (list, tuple)):
            results = (results,)
        if len(results) != self.num_outputs:
            raise ValueError(f"{self.op_name} gave {len(results)} outputs instead of {self.num_outputs}")
        return [result if isinstance(result, (NDArray, Symbol)) else asarray(result) for result in results]

    def calculate_output_shape(self) -> list[Shape]:
        """The shapes that `infer` gives."""
        return [None if shape is None else tuple(shape) for shape, _ in self.infer(*self.args, **self._settings)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtypes that `infer` gives."""
        return [None if dtype is None else np.dtype(dtype) for _, dtype in self.infer(*self.args, **self._settings)]

    def do_diff(self, grads: list[V]) -> list[V]:
        """Differentiate `compute`. In a graph that takes one more node, which does so when it runs."""
        if any(getattr(value, "same_diff", None) is not None for value in (*self.args, *grads)):
            count = len(self.args)
            return PullBack(*self.args, *grads, of=self.op_name, settings=self.properties, num_outputs=count).outputs
        return CompositeOp._pull_back(self.forward, self.args, grads)

    def results(self) -> list[V]:
        """The outputs as a function would give them, whether the inputs are arrays or symbols."""
        return self.outputs if self._in_graph else self.forward(*self.args)

    @classmethod
    def of(cls, *inputs: Any, **properties: Any) -> Any:
        """The first of the results for these inputs."""
        return cls(*inputs, **properties).results()[0]


class PullBack(CompositeOp, name="pull_back"):
    """The gradients of a composite's inputs, from those inputs followed by the gradients of its outputs."""

    def compute(self, *values: Any, of: str, settings: dict[str, Any]) -> Any:
        """Trace the composite named `of`. Inputs with no gradient get zeros, since a node's outputs all have values."""
        inputs, grads = values[: self.num_outputs], list(values[self.num_outputs :])
        found = composites[of](**settings)._rebound(inputs, ()).do_diff(grads)
        return [np.zeros_like(x) if gradient is None else gradient for x, gradient in zip(inputs, found, strict=True)]

    def infer(self, *values: Any, **properties: Any) -> Sequence[tuple[Shape, Any]]:
        """Each gradient is like its input."""
        return [(getattr(x, "shape", ()), getattr(x, "dtype", None)) for x in values[: self.num_outputs]]
