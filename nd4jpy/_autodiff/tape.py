"""The record of the ops that a gradient flows through."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

from ..ops._core.backward import Step
from ..ops._core.op import Op
from ..ops._core.operands import V
from .parts import PartsWalk
from .retention import retained
from .snapshots import Snapshots

_levels = itertools.count()


class Tape:
    """One differentiation in progress. Values are known by slot number, and steps are kept in the order they ran.

    A tape made later has a higher `level`. The values on it may be tracers of lower tapes, so that its backward walk
    is itself recorded by them, and no tape ever mistakes another's variable for its own.
    """

    def __init__(self) -> None:
        self.level = next(_levels)
        self.is_open = True
        self._steps: list[Step] = []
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
        self._steps.append(Step(twin, sources, targets, origin))
        return targets

    def backward(self, seeds: Sequence[tuple[int, V]], wanted: Collection[int]) -> dict[int, V]:
        """The gradients of those `wanted` slots that the seeded ones depend on. Uses up the tape."""
        self.is_open = False
        self.snapshots.settle_loans()
        return PartsWalk().run(self._steps, seeds, wanted)
