"""Makes the programs that stand for the Python code of a rule, or of one of NumPy's functions.

The code runs once on probes, which do its real work and note each op. The program serves for later values of the same
shapes and dtypes, unless the code has looked at a value.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._fuse.containers import map_leaves
from .._ndarray import NDArray
from .._ndarray import core as arrays
from ..ops._core.op import Op
from ..ops._core.operands import V, is_literal
from ..ops._core.registry import by_ufunc
from ..ops._custom import indexing, keys
from . import core, operations
from .conversions import ReadableSymbol
from .small_forms import small_form

_MOST_CONSTANTS = 1 << 14  # elements, in one program
_MOST_INSTRUCTIONS = 512
_INDEXING = (indexing.GetItem, indexing.SetItem, indexing.ScatterAdd)


class Probe(ReadableSymbol):
    """A value, and the register that holds it in a program."""

    __slots__ = ("_recorder", "_register", "_value", "dtype", "shape")

    def __init__(self, recorder: _Recorder, register: int, value: V) -> None:
        self._recorder, self._register, self._value = recorder, register, value
        self.shape, self.dtype = ((), np.dtype(type(value))) if is_literal(value) else (value.shape, value.dtype)

    def _record(self, op: Op) -> Sequence[Probe]:
        return self._recorder.record(op)

    def _array(self) -> NDArray:
        self._recorder.is_sound = False
        return core.in_engine_form(core.bottom_of(self._value))

    @property
    def _is_followed(self) -> bool:
        return isinstance(self._value, core.Traced) and self._value._is_followed

    def _call(self, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return implementation(*args, **kwargs)

    def _call_unsupported(self, what: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        recorder = self._recorder
        recorder.is_sound = False
        args, kwargs = map_leaves(lambda leaf, _: _tracer_for(leaf), (args, kwargs))
        return map_leaves(lambda leaf, _: recorder.probe_for(leaf), function(*args, **kwargs))


def _tracer_for(value: Any) -> Any:
    return core.expose(value._value, not value.shape) if isinstance(value, Probe) else value


class _Recorder:
    def __init__(self, knows_shapes: bool = True) -> None:
        self.is_sound, self._knows_shapes, self._constant_size = True, knows_shapes, 0
        self._registers: list[V] = []
        self._instructions: list[tuple[core.Primitive, list[int], int]] = []

    def probe(self, value: V) -> Probe:
        self._registers.append(None)
        return Probe(self, len(self._registers) - 1, core.plain_value(value))

    def probe_for(self, value: Any) -> Any:
        return self.probe(value) if isinstance(value, core.Traced) else value

    def _register_of(self, value: V) -> int:
        if isinstance(value, Probe):
            return value._register
        if isinstance(value, NDArray) and self._may_keep(value):
            value = np.array(value)[()] if any(value.strides) or value.size < 2 else value
        self.is_sound &= not isinstance(value, core.Traced)
        self._registers.append(value)
        return len(self._registers) - 1

    def _may_keep(self, constant: NDArray) -> bool:
        self._constant_size += constant.size if any(constant.strides) else 1
        self.is_sound &= self._constant_size <= _MOST_CONSTANTS and arrays.is_ready(constant)
        return self.is_sound

    def record(self, op: Op) -> Sequence[Probe]:
        inputs: Sequence[V] = op.args
        if (expansion := operations.expansion_of(op, inputs)) is not None:
            return [each if isinstance(each, Probe) else self._constant(each) for each in expansion(*inputs)]
        if isinstance(op, _INDEXING):  # a mask's length depends on its values
            self.is_sound &= not any(isinstance(each, Probe) and each.dtype.kind == "b" for each in inputs[1:])
        primitive: core.Primitive
        if type(op) is indexing.GetItem and not any(isinstance(each, Probe) for each in inputs[1:]):
            self.is_sound &= all(map(self._may_keep, inputs[1:]))
            primitive, inputs = core.new_part(core.index_of(keys.decode(op.key, inputs[1:])), False), inputs[:1]
        else:
            primitive, inputs = operations.primitive_of(op, inputs, self._knows_shapes)
        operands = [self._register_of(value) for value in inputs]
        values = [value._value if isinstance(value, Probe) else _steady(value) for value in inputs]
        self._instructions.append((primitive, operands, len(self._registers)))
        results = [self.probe(result) for result in core.apply_primitive(primitive, values)]
        if isinstance(primitive, core.Operation):
            primitive.on_small = small_form(op, results, self._knows_shapes)
        return results

    def _constant(self, value: V) -> Probe:
        return Probe(self, self._register_of(value), value)

    def program(self, results: Sequence[V]) -> core.Program | None:
        registers = [None if each is None else self._register_of(each) for each in results]
        needed, kept = set(registers), []
        ends = [target for *_, target in self._instructions[1:]] + [len(self._registers)]
        for instruction, end in zip(self._instructions[::-1], ends[::-1], strict=False):
            if not needed.isdisjoint(range(instruction[2], end)):
                needed.update(instruction[1])
                kept.append(instruction)
        is_sound = self.is_sound and len(kept) <= _MOST_INSTRUCTIONS
        return core.Program(self._registers, kept[::-1], registers) if is_sound else None


def _steady(value: V) -> V:
    """An array that the code has made from an ndarray shares that memory, and so could not wait in the queue."""
    return core.captured(value) if isinstance(value, NDArray) and value._volatile else value


def _value_of(result: V) -> V:
    return result._value if isinstance(result, Probe) else result


def elementwise_rule(
    ufunc: np.ufunc, kinds: Sequence[Any], dtype: np.dtype, wanted: Sequence[bool], takes_any_number: bool
) -> core.Program:
    """From the gradient, the inputs and the result. `kinds` has each input's dtype, or itself if it is a number."""
    if ufunc not in operations.HOLOMORPHIC and any(np.result_type(kind).kind == "c" for kind in (*kinds, dtype)):
        raise operations.not_for_complex(f"np.{ufunc.__name__}")
    recorder = _Recorder(knows_shapes=False)
    gradient, *inputs, result = (
        recorder.probe(kind if is_literal(kind) else np.ones(1, kind)) for kind in (dtype, *kinds, dtype)
    )
    operands = [each._value if is_literal(each._value) and not takes_any_number else each for each in inputs]
    with np.errstate(all="ignore"):
        found = by_ufunc[ufunc]()._rebound(operands, [result], wanted).do_diff([gradient])
    program = recorder.program([each if wants else None for each, wants in zip(found, wanted, strict=True)])
    if program is None:
        raise NotImplementedError(f"the rule of np.{ufunc.__name__} looks at its operands' values")
    return program


def rule_of(op: Op, grads: Sequence[V], saved: Sequence[V], wanted: Sequence[bool]) -> tuple[Any, list[V]]:
    """The program of an op's rule, or False; and the gradients of its inputs."""
    recorder = _Recorder()
    probes = [recorder.probe(value) for value in (*grads, *saved)]
    operands = [each._value if is_literal(each._value) else each for each in probes[len(grads) :]]
    found = operations.rule_results(operations.bound_for_rule(op, operands, wanted), probes[: len(grads)])
    found = [each if wants else None for each, wants in zip(found, wanted, strict=True)]
    return recorder.program(found) or False, [*map(_value_of, found)]


def call_of(implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """The program of a call whose arrays are tracers, or False; and its result."""
    recorder = _Recorder()
    args, kwargs = map_leaves(lambda leaf, _: recorder.probe_for(leaf), (args, kwargs))
    result = implementation(*args, **kwargs)
    parts = result if isinstance(result, (tuple, list)) else [result]
    program = recorder.program(parts) if all(isinstance(each, Probe) for each in parts) else None
    if program is not None and parts is result:
        program.pack = getattr(result, "_make", functools.partial(operator.call, type(result)))
    return program or False, map_leaves(lambda leaf, _: _tracer_for(leaf), result)
