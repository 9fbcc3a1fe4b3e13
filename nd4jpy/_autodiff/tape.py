"""The record of the ops that a gradient flows through, and the backward walk over it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..ops._core.op import NoGradientError, Op
from ..ops._core.operands import V, as_array
from .parts import Gradients
from .retention import retained
from .snapshots import Snapshots

_levels = itertools.count()


class _Step(NamedTuple):
    op: Op  # bound to the values that it ran on, as far as its rule reads them
    sources: Sequence[int | None]  # the slot of each input, or None for one that is constant to this tape
    targets: range  # the slots of the outputs
    origin: str | None  # where an op without a gradient came from


class Tape:
    """One differentiation in progress. Values are known by slot number, and steps are kept in the order they ran.

    A tape made later has a higher `level`. The values on it may be tracers of lower tapes, so that its backward walk
    is itself recorded by them, and no tape ever mistakes another's variable for its own.
    """

    def __init__(self) -> None:
        self.level = next(_levels)
        self.is_open = True
        self._steps: list[_Step] = []
        self._slot_count = 0
        self.snapshots = Snapshots()

    def __enter__(self) -> Tape:
        return self

    def __exit__(self, *exception: object) -> None:
        """Let go of every value, so that the queue gives no memory to intermediates."""
        self.is_open = False
        self._steps.clear()
        self.snapshots.clear()

    def new_slots(self, count: int) -> range:
        """Number `count` more values."""
        self._slot_count += count
        return range(self._slot_count - count, self._slot_count)

    def record(
        self, op: Op, inputs: Sequence[V], outputs: Sequence[V], sources: Sequence[int | None], origin: str | None
    ) -> range:
        """Note that `op` made `outputs` from `inputs`, and return the outputs' slots."""
        targets = self.new_slots(len(outputs))
        wanted = [source is not None for source in sources]
        twin = op._rebound(*retained(type(op), wanted, inputs, outputs), wanted)
        self._steps.append(_Step(twin, sources, targets, origin))
        return targets

    def backward(self, seeds: Sequence[tuple[int, V]], wanted: Collection[int]) -> dict[int, V]:
        """The gradients of those `wanted` slots that the seeded ones depend on. Uses up the tape."""
        self.is_open = False
        self.snapshots.settle_loans()
        gradients, steps = Gradients(), self._steps
        found = gradients.by_slot
        for seed in seeds:
            gradients.add(*seed)
        while steps:
            op, sources, targets, origin = steps.pop()
            if found.keys().isdisjoint(targets):
                continue
            if targets[0] not in wanted and gradients.pull_through_part(op, sources, targets[0]):
                continue
            incoming = [found.get(slot) if slot in wanted else found.pop(slot, None) for slot in targets]
            if len(incoming) > 1:
                incoming = [np.zeros_like(z) if g is None else g for g, z in zip(incoming, op._outputs, strict=True)]
            try:
                outgoing = op.do_diff(incoming)
            except NoGradientError as error:
                if origin is None:
                    raise
                raise NoGradientError(f"{error}, at {origin}") from None
            for source, value, gradient in zip(sources, op.args, outgoing, strict=True):
                if source is not None and gradient is not None:
                    gradient = as_array(gradient)
                    if gradient.shape != value.shape or gradient.dtype != value.dtype:
                        gradient = op._fitted(gradient, value)
                    gradients.add(source, gradient)
        return {slot: found[slot] for slot in wanted if slot in found}
