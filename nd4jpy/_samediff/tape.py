"""The record of the ops that a gradient flows through, and the backward walk over it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._ndarray import NDArray, asarray
from ..ops._op import NoGradientError, Op
from ..ops._operands import V, as_array

# Smaller arrays are copied at each use: looking for an earlier copy would cost as much.
_SHARED_SNAPSHOT_BYTES = 4096

_levels = itertools.count()


class _Step(NamedTuple):
    op: Op  # bound to the values that it ran on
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
        self._snapshots: dict[tuple[Any, ...], np.ndarray] = {}

    def __enter__(self) -> Tape:
        return self

    def __exit__(self, *exception: object) -> None:
        """Let go of every value, so that the queue gives no memory to intermediates."""
        self.is_open = False
        self._steps.clear()
        self._snapshots.clear()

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
        self._steps.append(_Step(op._rebound(inputs, outputs, wanted), sources, targets, origin))
        return targets

    def snapshot(self, array: np.ndarray) -> NDArray:
        """The present contents of the user's `array`, which may change before the backward walk reads them.

        A loop that keeps using one unchanged matrix gets one copy of it.
        """
        if array.nbytes < _SHARED_SNAPSHOT_BYTES:
            return asarray(array.copy(order="K"))
        if array.flags.owndata and not array.flags.writeable:
            return asarray(array)
        distinct = array[tuple(slice(None, None if stride else 1) for stride in array.strides)]
        key = (distinct.__array_interface__["data"][0], distinct.shape, distinct.strides, distinct.dtype)
        copy = self._snapshots.get(key)
        if copy is None or not _same_bits(copy, distinct):
            copy = self._snapshots[key] = distinct.copy(order="K")
        return asarray(copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape))

    def backward(self, seeds: dict[int, V], wanted: Collection[int]) -> dict[int, V]:
        """The gradients of those `wanted` slots that the seeded ones depend on. Uses up the tape and `seeds`."""
        self.is_open = False
        gradients, steps = seeds, self._steps
        while steps:
            op, sources, targets, origin = steps.pop()
            incoming = [gradients.get(slot) if slot in wanted else gradients.pop(slot, None) for slot in targets]
            if all(gradient is None for gradient in incoming):
                continue
            if len(incoming) > 1:
                incoming = [np.zeros_like(z) if g is None else g for g, z in zip(incoming, op._outputs, strict=True)]
            try:
                outgoing = op.do_diff(incoming)
            except NoGradientError as error:
                if origin is None:
                    raise
                raise NoGradientError(f"{error}, at {origin}") from None
            for slot, value, gradient in zip(sources, op.args, outgoing, strict=True):
                if slot is not None and gradient is not None:
                    gradient = as_array(gradient)
                    if gradient.shape != value.shape or gradient.dtype != value.dtype:
                        gradient = op._fitted(gradient, value)
                    gradients[slot] = gradients[slot] + gradient if slot in gradients else gradient
        return {slot: gradients[slot] for slot in wanted if slot in gradients}


def _same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    if a.itemsize not in (1, 2, 4, 8):
        return False
    bits = f"u{a.itemsize}"
    return np.array_equal(a.view(bits), b.view(bits))
