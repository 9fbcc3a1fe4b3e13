"""The values of tensors that depend on no input, computed at import as far as the allowance reaches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._autodiff.numpy_calls import NotKnownYet
from .._samediff import SDVariable
from .._samediff.schedule import is_repeatable
from ..ops._core.op import Op
from ..ops._custom.arithmetic import MatMul
from ..ops._custom.sliding import SlidingOp
from ..ops._layers.convolutions import TransposedConvolution
from ..ops._layers.normalizing import LocalResponseNormalization
from ..ops._layers.placing import ScatterInRounds
from ..ops._layers.recurrent import Recurrence
from .allowance import Allowance, elements_of

# The cost of an op, given its inputs, that only its format can tell; None for any other op.
OwnCost = Callable[[Op, list[Any]], float | None]
# Their work depends on their attributes, or on a number of steps, more than on the sizes of their operands.
_OF_ANY_COST = SlidingOp, TransposedConvolution, LocalResponseNormalization, Recurrence, ScatterInRounds


def _operands(op: Op | None) -> list[SDVariable]:
    return [value for value in op.args if isinstance(value, SDVariable)] if op else []


def _cost(op: Op, inputs: list[Any]) -> float:
    """Roughly the elements that the op reads and writes, or infinity if that cannot be told beforehand."""
    if isinstance(op, _OF_ANY_COST) or not is_repeatable(op):
        return np.inf
    shapes = [getattr(value, "shape", ()) for value in inputs]
    read = sum(map(elements_of, shapes))
    results: list[Any] = op._rebound(inputs, ()).calculate_output_shape()
    if any(shape is None or None in shape for shape in results):
        return np.inf
    depth = max((1, *shapes[0][-2:])) if isinstance(op, MatMul) else 1
    return read + depth * sum(map(elements_of, results))


class Folder:
    """Runs each op at most once, and one at a time, since only its inputs' real shapes tell what it will cost."""

    def __init__(self, allowance: Allowance, own_cost: OwnCost = lambda op, inputs: None) -> None:
        self._allowance, self._own_cost = allowance, own_cost
        self._fixed: set[SDVariable] = set()
        self._computed: dict[SDVariable, Any] = {}  # None for what was too costly
        self._marked: set[SDVariable] = set()

    def add(self, variable: SDVariable) -> None:
        """Note that a variable depends on no input."""
        self._fixed.add(variable)

    def __contains__(self, variable: SDVariable) -> bool:
        return variable in self._fixed

    def value_of(self, variable: SDVariable) -> np.ndarray | None:
        """The variable's value, unless it depends on an input or costs too much. It must not be written to."""
        if variable not in self._fixed:
            return None
        for each in _ancestry(variable, self._computed.__contains__):
            if each not in self._computed:  # it may be a further output of an op that has just run
                self._compute(each)
        value = self._computed[variable]
        # Each reader pays again, since it keeps a copy.
        return np.asarray(value) if value is not None and self._allowance.spend(elements_of(value.shape)) else None

    def _compute(self, variable: SDVariable) -> None:
        if (op := variable.op) is None:
            self._computed[variable] = variable._value
            return
        inputs = [self._computed[value] if isinstance(value, SDVariable) else value for value in op.args]
        self._computed.update(dict.fromkeys(op._outputs))
        if any(self._computed[each] is None for each in _operands(op)):
            return
        cost = self._own_cost(op, inputs)
        if self._allowance.spend(_cost(op, inputs) if cost is None else cost):
            try:
                self._computed.update(zip(op._outputs, op.forward(*inputs), strict=True))
            except NotKnownYet:  # a deferred node's rule asked for more than is left
                return

    def mark_folded(self, variable: SDVariable) -> None:
        """Note that a variable's value has gone into the graph, so that nothing which leads to it may change."""
        for each in _ancestry(variable, self._marked.__contains__):
            each._is_folded = True
            self._marked.add(each)


def _ancestry(variable: SDVariable, is_done: Callable[[SDVariable], bool]) -> list[SDVariable]:
    """The variable and what leads to it, each after its operands, going no further back than what is done."""
    order: list[SDVariable] = []
    seen: set[SDVariable] = set()
    pending = [(variable, False)]
    while pending:
        each, is_ready = pending.pop()
        if is_ready:
            order.append(each)
        elif each not in seen and not is_done(each):
            seen.add(each)
            pending += [(each, True), *((operand, False) for operand in _operands(each.op))]
    return order
