"""The steps that compute some of a graph's variables from others, worked out once and run many times."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from .._ndarray import batch
from ..ops._core.op import Op, OpType
from ..ops._core.operands import V
from .steps import Step, record_steps, run_steps
from .variable import SDVariable

_Evaluate = Callable[[Op, list[V]], Sequence[V]]


def ops_for(targets: Iterable[SDVariable], fed: Collection[SDVariable] = ()) -> list[Op]:
    """The ops that `targets` need when the variables `fed` are given, in the order they were added."""
    needed: dict[int, Op] = {}
    pending = list(targets)
    while pending:
        variable = pending.pop()
        op = variable.op
        if op is not None and id(op) not in needed and variable not in fed:
            needed[id(op)] = op
            pending += [value for value in op.args if isinstance(value, SDVariable)]
    return sorted(needed.values(), key=lambda op: op.z.same_diff._positions[id(op)])


def is_repeatable(op: Op) -> bool:
    """Whether the op always gives the same outputs for the same inputs. A user's own op might draw random numbers."""
    built_in = type(op).__module__.startswith("nd4jpy.")
    return getattr(op, "deterministic", built_in and op.op_type is not OpType.RANDOM)


def _is_replayable(op: Op) -> bool:
    """Whether its `forward` may be skipped once it is known what that queues. A user's code always runs."""
    return op._is_replayable and type(op).__module__.startswith("nd4jpy.") and is_repeatable(op)


def _forward(op: Op, inputs: list[V]) -> Sequence[V]:
    return op.forward(*inputs)


class Schedule:
    """Computes `targets` from the variables `fed`. Values live in a list of slots, each cleared after its last use.

    Ops that depend only on constants are run once, here. `watched` are the variables that a gradient is wanted for:
    they count as changing even if they are constants.
    """

    def __init__(
        self, targets: Sequence[SDVariable], fed: Collection[SDVariable], watched: Collection[SDVariable] = ()
    ) -> None:
        self._slots: dict[SDVariable, int] = {}
        self._initial: list[V] = []
        self._fed: list[tuple[int, SDVariable]] = []
        self._stored: list[tuple[int, SDVariable]] = []
        self._missing: list[str] = []
        self._constant_slots: set[int] = set()

        folded: list[Step] = []
        self._steps: list[Step] = []
        for op in ops_for(targets, fed):
            inputs = [self._slot_of(value, fed, watched) for value in op.args]
            outputs = [self._new_slot(None if z in fed else z) for z in op._outputs]
            fold = self._constant_slots.issuperset(inputs) and is_repeatable(op)
            if fold and not any(z in watched for z in op._outputs):
                self._constant_slots.update(outputs)
                folded.append(Step(op, inputs, outputs, False))
            else:
                self._steps.append(Step(op, inputs, outputs, _is_replayable(op)))
        self._targets = [self._slot_of(target, fed, watched) for target in targets]
        if self._missing:
            wanted = ", ".join(repr(target.name) for target in targets)
            raise ValueError(f"no value was fed for the placeholder(s) {', '.join(self._missing)}, needed by {wanted}")
        self._watched = {self._slots[variable]: variable for variable in watched if variable in self._slots}

        _mark_last_uses(self._steps, set(self._targets))
        _mark_last_uses(folded, {slot for step in self._steps for slot in step.inputs}.union(self._targets))
        self._is_constant = bytes(slot in self._constant_slots for slot in range(len(self._initial)))
        if folded:
            with batch():
                run_steps(folded, self._initial, self._is_constant, _forward, None, {}, _blame)

    def run(
        self,
        feeds: dict[SDVariable, V],
        evaluate: _Evaluate | None = None,
        watch: Callable[[SDVariable, V], V] | None = None,
    ) -> list[V]:
        """Queue the ops and return the targets' values.

        `evaluate` stands for each op's `forward`, and with it `watch` may replace the value of each watched variable.
        """
        values = self._initial.copy()
        for slot, variable in self._fed:
            values[slot] = feeds[variable]
        for slot, variable in self._stored:
            values[slot] = variable._value
        if watch is not None:
            for slot, variable in self._watched.items():
                if values[slot] is not None:
                    values[slot] = watch(variable, values[slot])
        run_steps(self._steps, values, self._is_constant, evaluate, watch, self._watched, _blame)
        return [values[slot] for slot in self._targets]

    def record(self) -> None:
        """Once a run has been computed, learn what its ops queue, so that runs on such feeds can skip their code."""
        record_steps(self._steps)

    def _new_slot(self, variable: SDVariable | None, value: V = None) -> int:
        if variable is not None:
            self._slots[variable] = len(self._initial)
        self._initial.append(value)
        return len(self._initial) - 1

    def _slot_of(self, value: V, fed: Collection[SDVariable], watched: Collection[SDVariable]) -> int:
        if not isinstance(value, SDVariable):
            slot = self._new_slot(None, value)
            self._constant_slots.add(slot)
            return slot
        if value in self._slots:
            return self._slots[value]
        slot = self._new_slot(value)
        if value in fed:
            self._fed.append((slot, value))
        elif value.is_placeholder:
            self._missing.append(repr(value.name))
        elif value.kind == "constant" and value not in watched:
            self._initial[slot] = value._value
            self._constant_slots.add(slot)
        else:
            self._stored.append((slot, value))
        return slot


def _mark_last_uses(steps: list[Step], kept: set[int]) -> None:
    for step in reversed(steps):
        for slot in (*step.outputs, *step.inputs):
            if slot not in kept:
                kept.add(slot)
                step.finished.append(slot)


def _blame(error: Exception, op: Op) -> None:
    operands = ", ".join(repr(value.name if isinstance(value, SDVariable) else value) for value in op.args)
    add_place(error, f"in {op.z.name!r} = {op.op_name}({operands})")


def add_place(error: Exception, place: str) -> None:
    """Make `error` say where in the graph it arose, keeping its type."""
    if len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{error} ({place})",)
    else:
        error.add_note(place)
