"""Custom ops that a user defines as a function of other ops."""

from __future__ import annotations

import inspect
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ..._base.signatures import signature_of
from ..._ndarray import NDArray
from .._core.backward import Step, walk_backward
from .._core.legacy import REQUIRED
from .._core.op import Op
from .._core.operands import V, as_array, as_operand, dtype_of, held_operand, is_literal, shape_of, size_of
from .._core.symbol import Symbol, functions
from .arguments import FloatArg, IntArg, as_boolean
from .base import DynamicCustomOp

# What a composed op's own code does not need, so a setting may take the name.
_LEGACY_ATTRIBUTES = ("n", "scalar", "dimensions", "arg")
_slots = itertools.count()


class BoolArg(IntArg):
    """A setting kept at one position of `b_args`."""

    store = "_b_args"
    convert = staticmethod(as_boolean)


class _Taped(Symbol):
    """A value inside a composed op while the op is being differentiated."""

    def __init__(self, value: V, steps: list[Step]) -> None:
        self.value, self.steps, self.slot = value, steps, next(_slots)
        self.shape, self.dtype = shape_of(value), dtype_of(value)

    def _record(self, op: Op) -> Sequence[Symbol]:
        values = [arg.value if isinstance(arg, _Taped) and arg.steps is self.steps else arg for arg in op.args]
        if any(isinstance(value, Symbol) for value in values):
            results = type(op)(*values, **op.properties).outputs
        else:
            results = op.forward(*values)
        outputs = [_Taped(result, self.steps) for result in results]
        sources = [arg.slot if _has_gradient(arg, self.steps) else None for arg in op.args]
        twin = op._rebound(values, results, [source is not None for source in sources])
        self.steps.append(Step(twin, sources, [z.slot for z in outputs]))
        return outputs

    def reshape(self, *shape: Any) -> V:
        return functions().reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> V:
        return functions().transpose(self, axes[0] if len(axes) == 1 else axes or None)

    T = property(transpose)


def _has_gradient(value: V, steps: list[Step]) -> bool:
    return isinstance(value, _Taped) and value.steps is steps and (value.dtype is None or value.dtype.kind == "f")


def untaped(value: V) -> V:
    """The value that an operand stands for while `pulled_back` follows it."""
    return untaped(value.value) if isinstance(value, _Taped) else value


def pulled_back(function: Callable[..., Sequence[V]], args: Sequence[V], grads: Sequence[V]) -> list[V]:
    """The gradient of each argument of a function of ops, or None, given the gradients of its results."""
    steps: list[Step] = []
    inputs: list[V] = [value if is_literal(value) else _Taped(value, steps) for value in args]
    seeds = [
        (z.slot, Op()._fitted(grad, z.value))
        for z, grad in zip(function(*inputs), grads, strict=True)
        if grad is not None and _has_gradient(z, steps)
    ]
    found = walk_backward(steps, seeds, {x.slot for x in inputs if not is_literal(x)})
    return [None if is_literal(x) else found.get(x.slot) for x in inputs]


class ComposedOp(DynamicCustomOp):
    """A user's function of existing ops. In a graph it adds those ops, so a saved graph does not depend on it."""

    _function: ClassVar[Callable[..., Any]]

    def forward(self, *inputs: V) -> list[NDArray]:
        found = type(self)._function(*inputs, **self.properties)
        results = list(found) if isinstance(found, (list, tuple)) else [found]
        if len(results) != self._num_outputs:
            raise ValueError(f"custom op {self.op_name!r} gave {len(results)} output(s), not {self._num_outputs}")
        return [as_array(as_operand(result)) for result in results]

    def _bind(self, *operands: Any) -> None:
        self.args = tuple(map(held_operand, operands))
        self._check()
        if self._in_graph:
            if self._outputs:
                raise ValueError(f"custom op {self.op_name!r} takes no output array in a graph, which makes its own")
            self._outputs = self.forward(*self.args)

    def _count_processed(self) -> int:
        return size_of(self.x) or 0  # `n` may be one of the settings

    def _trial_outputs(self) -> list[NDArray] | None:
        return list(self._outputs) if self._in_graph else super()._trial_outputs()

    def do_diff(self, grads: list[V]) -> list[V]:
        return pulled_back(self.forward, self.args, grads)


def composed_op(
    name: str, function: Callable[..., Any], num_inputs: int, num_outputs: int, allows_inplace: bool
) -> type[DynamicCustomOp]:
    """The class of a custom op that calls `function`."""
    parameters = list(signature_of(function).parameters.values())
    if not 1 <= num_inputs <= len(parameters) or num_outputs < 1 or (allows_inplace and num_outputs > 1):
        raise ValueError(
            f"custom op {name!r} needs from 1 to {len(parameters)} inputs and at least one output, only one if in place"
        )
    members: dict[str, Any] = {}
    required = {IntArg: 0, FloatArg: 0, BoolArg: 0}
    for parameter in parameters[num_inputs:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"the settings of custom op {name!r} must be plain named parameters, unlike {parameter}")
        if hasattr(ComposedOp, parameter.name) and parameter.name not in _LEGACY_ATTRIBUTES:
            raise TypeError(f"every op has an attribute {parameter.name!r}: rename the parameter, or raise num_inputs")
        kind = _argument_kind(parameter)
        position = sum(type(setting) is kind for setting in members.values())
        if parameter.default is parameter.empty:
            required[kind] = position + 1
        members[parameter.name] = kind(
            position, REQUIRED if parameter.default is parameter.empty else parameter.default
        )
    members.update(
        __doc__=function.__doc__,
        __module__=function.__module__,
        _function=staticmethod(function),
        _num_inputs=num_inputs,
        _num_outputs=num_outputs,
        _num_i_args=required[IntArg],
        _num_t_args=required[FloatArg],
        _allows_inplace=allows_inplace,
    )
    class_name = getattr(function, "__name__", name)
    return types.new_class(class_name, (ComposedOp,), {"name": name}, lambda namespace: namespace.update(members))


def _argument_kind(parameter: inspect.Parameter) -> type[IntArg]:
    stated = type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    return {"int": IntArg, "bool": BoolArg}.get(getattr(stated, "__name__", str(stated)), FloatArg)
