"""The table of rules, the node that puts one off until the graph runs, and what rules share."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...._autodiff.composite import CompositeOp
from ...._autodiff.numpy_calls.table import NotKnownYet, rank, values
from ....ops import _functions as f
from ....ops._core.operands import Shape, V
from ...allowance import reserve

F = TypeVar("F", bound=Callable[..., Any])

rules: dict[str, Rule] = {}


class Rule:
    """A function that stands for an operator. It may raise `NotKnownYet` for a size or a rank that it needs.

    The inputs `known` reach it as Python numbers and lists; so do `scalars`, if they are constants of rank 0.
    It may ask for `output_count`, and for `legacy`, which is true before the opset `changed_in`.
    """

    def __init__(self, operator: str, function: Callable[..., Any], known: str, scalars: str, changed_in: int) -> None:
        self.operator, self.function, self.changed_in = operator, function, changed_in
        self.known, self.scalars = known.split(), scalars.split()
        self._parameters = inspect.signature(function).parameters
        self.inputs = [name for name, each in self._parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
        self.is_variadic = any(each.kind is each.VAR_POSITIONAL for each in self._parameters.values())

    def named(self, inputs: Sequence[Any]) -> dict[str, Any]:
        """The inputs that are present, by parameter, or by position for a variadic rule."""
        names = map(str, range(len(inputs))) if self.is_variadic else self.inputs
        return {name: value for name, value in zip(names, inputs, strict=False) if value is not None}

    def context(self, version: int, outputs: Sequence[str]) -> dict[str, Any]:
        """What the function asks to know besides the node's inputs and attributes."""
        offered = {"output_count": len(outputs), "legacy": version < self.changed_in}
        return {name: value for name, value in offered.items() if name in self._parameters}

    def call(self, operands: Mapping[str, Any], settings: Mapping[str, Any]) -> list[V]:
        """The operator's outputs."""
        if self.is_variadic:
            results = self.function(*operands.values(), **settings)
        else:
            results = self.function(**operands, **settings)
        return list(results) if isinstance(results, (list, tuple)) else [results]


def imports(*operators: str, known: str = "", scalars: str = "", changed_in: int = 0) -> Callable[[F], F]:
    """Make the decorated function the `Rule` of these operators."""

    def register(function: F) -> F:
        rules.update({name: Rule(name, function, known, scalars, changed_in) for name in operators})
        return function

    return register


class DeferredNode(CompositeOp, name="onnx.deferred"):
    """An ONNX node whose ops depend on sizes or values that only a run will tell. It queues them then."""

    _is_replayable = True

    def compute(self, *inputs: Any, operator: str, names: list[str], settings: Any, dtypes: list[Any]) -> Any:
        """Apply the operator's rule. `names` are its parameters that the inputs go to."""
        if operator not in rules:
            raise ValueError(f"there is no rule for the ONNX operator {operator!r}")
        rule = rules[operator]
        operands = {
            name: values(x).tolist() if name in rule.known else x for name, x in zip(names, inputs, strict=True)
        }
        return converted(rule.call(operands, settings), dtypes)

    @property
    def onnx_name(self) -> str:
        """The operator that the node was imported from."""
        return self._settings["operator"]

    def infer(self, *inputs: Any, **properties: Any) -> Sequence[tuple[Shape, Any]]:
        """The dtypes that the operator's schema gives."""
        return [(None, dtype) for dtype in properties["dtypes"]]


def wait_for_a_run() -> None:
    """Make the node a deferred one. A rule's operands have known shapes and values from here on."""
    reserve(math.inf)


def cast(x: V, dtype: Any) -> V:
    """x as `dtype`, with no op if it has that already."""
    return x if x.dtype == dtype else f.cast(x, dtype)


def converted(results: Sequence[V], dtypes: Sequence[Any]) -> list[V]:
    """As many results as there are dtypes, each of its own: ONNX keeps a type where NumPy widens it."""
    return [x if dtype is None else cast(x, dtype) for x, dtype in zip(results, dtypes, strict=False)]


def axis_of(x: V, axis: int) -> int:
    """`axis`, counted from the front."""
    return normalize_axis_index(axis, rank(x))


def size_of(x: V, axis: int) -> int:
    """The size of one axis."""
    axis = axis_of(x, axis)
    size = x.shape[axis]
    if size is None:
        raise NotKnownYet
    return size


def single(value: Any, name: str) -> Any:
    """The one number that a known input holds, whatever its rank."""
    if np.size(value) != 1:
        raise ValueError(f"{name} must be one number, not {value}")
    return np.asarray(value).item()


def integers(value: Any) -> list[int]:
    """A known input as a flat list of whole numbers."""
    numbers = value if type(value) is list else [value]
    if not all(type(number) is int for number in numbers):
        raise ValueError(f"expected a list of integers, not {str(value)[:80]}")
    return numbers


def choice(value: str, options: Any, name: str) -> Any:
    """`value` if it is among `options`, or what they map it to."""
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return options[value] if isinstance(options, Mapping) else value
