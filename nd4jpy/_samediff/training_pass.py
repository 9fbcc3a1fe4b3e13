"""The forward and backward passes of a training step, recorded so that later steps run none of their Python code.

For a small network that code costs more than the arithmetic.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from .._autodiff.core import Tape, watch
from .._autodiff.gradient import gradients_of
from .._autodiff.operations import apply, plain
from .._ndarray import NDArray, always_queue
from ..ops._core.op import Op
from ..ops._core.operands import V
from . import running
from .bodies import bodies_of
from .dropout import TrainingDropout
from .losses import ClassMask
from .pass_state import PassState, current_pass
from .schedule import Schedule, _is_replayable, ops_for
from .steps import Step, record_steps, run_steps
from .variable import SDVariable

# After so many runs of the code with no replay between them, the pass is taken to be one that cannot be recorded.
_MOST_MISSES = 16


def _drops(ops: Iterable[Op]) -> bool:
    return any(isinstance(op, TrainingDropout) or any(_drops(b.graph.ops) for b in bodies_of(op)) for op in ops)


class _Code:
    """The passes in the guise of an op, which a `Step` can record. Its inputs are the key, then the values of `fed`."""

    op_name, _read_inputs = "training_pass", slice(0)

    def __init__(self, schedule: Schedule, fed: Sequence[SDVariable], losses: Sequence[SDVariable], count: int) -> None:
        self.schedule, self.fed, self.losses, self.args, self.runs = schedule, fed, losses, (None,) * count, [0]

    def _forward_ufunc(self) -> None:
        return None

    def forward(self, key: V, *values: V, postpones_checks: bool = True) -> list[V]:
        """The loss, which is NaN if a check that was put off fails, and the gradients."""
        self.runs[0] += 1  # in a list, since a changed attribute would discard the recordings
        state, losses = PassState(key, postpones_checks), self.losses
        token = current_pass.set(state)
        try:
            with Tape() as tape:
                feeds = dict(zip(self.fed, values, strict=False))
                results = self.schedule.run(feeds, apply, lambda _, value: watch(tape, value))
                loss = running.total_loss(losses, results[: len(losses)])
                gradients = gradients_of(tape, [loss], [None], results[len(losses) :])
        finally:
            current_pass.reset(token)
        loss = plain(loss).copy()  # it may be a view of a weight
        if state.checks:
            loss = np.where(functools.reduce(operator.and_, state.checks), loss, np.nan)
        return [loss, *gradients]


class TrainingPass:
    """Queues the loss and the gradients that `schedule` leads to, for values of the variables `fed`.

    The schedule's targets are the losses and then `count` weights.
    """

    def __init__(self, schedule: Schedule, fed: Sequence[SDVariable], losses: Sequence[SDVariable], count: int) -> None:
        self._ops = ops_for(losses, set(fed))
        self._attributes = self._present_attributes()
        self.draws = _drops(self._ops)
        self._is_recorded = all(
            "forward" not in vars(op) and (_is_replayable(op) or isinstance(op, TrainingDropout)) for op in self._ops
        )
        self._has_checks = any(isinstance(op, ClassMask) for op in self._ops)
        # A recording may refer only to the arrays that it is given.
        self._constants = [value for value in schedule._initial if isinstance(value, NDArray)]
        inputs = 1 + len(fed) + len(self._constants)
        self._is_constant = bytes([0] * (1 + len(fed)) + [1] * len(self._constants) + [0] * (1 + count))
        self._code = _Code(schedule, fed, losses, inputs)
        self._steps = [Step(cast(Op, self._code), list(range(inputs)), list(range(inputs, inputs + 1 + count)), True)]
        self._misses = 0

    def _present_attributes(self) -> list[Any]:
        return [value for op in self._ops for value in vars(op).values()]

    def suits(self, schedule: Schedule, fed: Sequence[SDVariable]) -> bool:
        """Whether it still does the work of this schedule."""
        old = [self._code.schedule, *self._code.fed, *self._attributes]
        new = [schedule, *fed, *self._present_attributes()]
        return len(old) == len(new) and all(map(operator.is_, old, new))

    def run(self, key: V, values: Sequence[V]) -> list[V]:
        """The loss and the gradients. Bad data has raised its error by the time that this returns."""
        code = self._code
        if not self._is_recorded or self._misses > _MOST_MISSES:
            return code.forward(key, *values, postpones_checks=False)
        slots, runs = [key, *values, *self._constants], code.runs[0]
        count = len(slots)
        slots += [None] * (len(self._is_constant) - count)
        with always_queue():  # ops that ran at once could not be recorded
            run_steps(self._steps, slots, self._is_constant, None, None, {}, lambda error, op: None)
        self._misses = 0 if code.runs[0] == runs else self._misses + 1
        if self._has_checks and np.isnan(float(slots[count])):
            return code.forward(key, *values, postpones_checks=False)
        return slots[count:]

    def record(self) -> None:
        """Once a run has been computed, learn what it queues."""
        with always_queue():
            record_steps(self._steps)
