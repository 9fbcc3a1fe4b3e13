"""Selections that have no length yet: `x[mask]`, and elementwise ops on it, noted until something uses the result.

Only then is the whole formula's cost known. The noted ops are replayed, in the dense regime on the whole arrays and
in the sparse one on the compacted items.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from functools import partial
from itertools import count
from math import prod
from operator import attrgetter
from typing import Any

import numpy as np

from nd4jpy._executioner import current_queue, tuning

from .. import core, small
from . import compaction
from .masks import is_sparse, pays_to_count

LENGTH_NEEDED = "the selection's length is needed"
_FEW_PICKS = 4  # may wait together whatever their size, as those of one formula do
_BOOL = np.dtype(np.bool_)
_serials = count()


class Selection:
    """`function(*operands)`, where some operands are selections by one mask. Once computed it is just its `items`."""

    __slots__ = (
        "__weakref__", "cost", "dtype", "function", "holder", "is_operand", "items", "operands", "origin", "serial",
        "shape",
    )  # fmt: skip

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype  # as if the mask were all true
        self.serial, self.cost, self.is_operand = next(_serials), 0, False
        self.operands: tuple[Any, ...] = ()
        self.function: Any = None
        self.items: Any = None
        self.holder: Any = None  # a weak reference to the array that shows it
        self.origin: Pick | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def pick(self) -> Pick | None:
        """One that it comes from, if that still stands for its whole source."""
        return self.origin and self.origin.pick

    def then(self, function: Callable[..., Any], operands: list[Any], dtype: np.dtype[Any], cost: int) -> Selection:
        """Note an op whose operands include this one."""
        result = Selection(self.shape, dtype)
        result.function, result.operands, result.cost = function, tuple(operands), cost
        result.origin = self if isinstance(self, Pick) else self.origin
        for operand in operands:
            if isinstance(operand, Selection):
                operand.is_operand = True
        return result

    def _steps(self) -> list[Selection]:
        """All that it is computed from, and itself, in the order of the program."""
        steps, seen = [self], {self}
        for step in steps:
            for operand in step.operands:
                if isinstance(operand, Selection) and operand not in seen:
                    seen.add(operand)
                    steps.append(operand)
        return sorted(steps, key=attrgetter("serial"))

    def _apply(self, known: dict[Selection, Any]) -> Any:
        return self.function(*[known[each] if isinstance(each, Selection) else each for each in self.operands])

    def spread(self, target: Any = None) -> tuple[Any, Any] | None:
        """The dense regime: values for every element, and the mask. None if it cannot be had, or would cost more."""
        steps = self._steps()
        picks: list[Any] = [step for step in steps if not step.operands]
        if small.errors_watched() or not all(step.pick for step in picks):
            return None
        known = {pick: pick.source for pick in picks}
        mask, cost = picks[0].mask, sum(step.cost for step in steps)
        if mask is None:
            return None
        if pays_to_count(cost):
            compute_mask(mask, "a costly formula is computed only where its mask is true, if that is rare")
        if is_sparse(mask, [*known.values()] if target is None else [*known.values(), target], cost):
            return None
        for step in steps:
            if step.operands:
                known[step] = step._apply(known)
        values = known[self]
        if mask._public:  # another thread may write to these as soon as the picks have been checked
            values, mask = values if self.operands else values.copy("K"), mask.copy("K")
        return (values, mask) if all(pick.pick for pick in picks) else None

    def compact(self) -> Any:
        """The sparse regime: the chosen items, which other selections may yet read."""
        if self.items is None and small.errors_watched():  # it was not so when the ops were noted
            with np.errstate(all="ignore"):
                return self.compact()
        steps = self._steps()
        known = {step: step.compact() if step.items is None else step.items for step in steps if not step.operands}
        for step in steps:
            if step not in known:
                known[step] = step._apply(known)
                if step is self or getattr(step.holder and step.holder(), "_selection", None) is step:
                    step.items, step.operands, step.origin = known[step], (), None
        return self.items

    def resolve(self) -> Any:
        """The items, for the array that shows them to keep and to write to."""
        items = self.compact()
        return items.copy("K") if self.is_operand else items


class Pick(Selection):
    """`source[mask]`. It takes no copy. An op that compacts it waits in the queue, and is dropped if it dies first."""

    __slots__ = ("is_spared", "mask", "receipt", "source")

    def __init__(self, source: Any, mask: Any) -> None:
        super().__init__((mask.size, *source.shape[mask.ndim :]), source.dtype)
        waiting = waiting_picks()
        latest = waiting[-1] if waiting else None
        self.mask: Any = latest.mask if latest and latest.pick and latest.has_mask(mask) else mask[...]
        self.source, self.is_spared = source[...], False  # views, since the user's own handles can be reshaped
        if len(waiting) >= _FEW_PICKS:
            _limit(waiting, latest is not None and latest.mask is self.mask)
        self.receipt: Any = None  # the op's result, which keeps it wanted
        self.queue()
        _thread.picks.append(weakref.ref(self))

    def queue(self) -> None:
        take = partial(_take, weakref.ref(self))
        self.receipt = core.defer("call", take, (self.source, self.mask), (1,), _BOOL)

    @property
    def pick(self) -> Pick | None:
        source, mask, receipt = self.source, self.mask, self.receipt
        if source is None or mask is None or receipt is None:
            return None
        whole = core.is_unwritten_since(source, receipt) and core.is_unwritten_since(mask, receipt)
        return self if whole else None

    def has_mask(self, mask: Any) -> bool:
        """Whether that is the very array, and not just an equal one."""
        own = self.mask
        return own is not None and isinstance(mask, core.Array) and core.is_same_view(own, mask)

    def keep(self, items: Any) -> None:
        if self.items is None:
            self.items = items
        self.source = self.mask = self.receipt = None

    def compact(self) -> Any:
        source, mask, receipt = self.source, self.mask, self.receipt
        if self.pick and core.is_ready(source) and core.is_ready(mask):
            self.keep(core.run_in_numpy(compaction.getitem, (source, mask), None, LENGTH_NEEDED, writing=False))
        elif self.items is None:
            receipt._value(LENGTH_NEEDED)
        if self.items is None:
            raise RuntimeError("this array was never computed")
        return self.items


def _take(reference: Callable[[], Pick | None], out: Any, source: Any, mask: Any) -> None:
    pick = reference()
    if pick is not None and pick.is_spared:
        pick.is_spared = False
    elif pick is not None and pick.items is None:
        pick.keep(core.adopt(compaction.getitem(source, mask)))


class _Thread(threading.local):
    def __init__(self) -> None:
        self.picks: list[Callable[[], Pick | None]] = []


_thread = _Thread()


def waiting_picks() -> list[Pick]:
    waiting = [pick for reference in _thread.picks if (pick := reference()) and pick.items is None]
    _thread.picks = [weakref.ref(pick) for pick in waiting]
    return waiting


def _limit(waiting: list[Pick], same_mask: bool) -> None:
    """The sources and masks of all the waiting picks can need memory at once, where NumPy has one of each."""
    held = sum(pick.size * pick.dtype.itemsize for pick in waiting)
    if held > tuning.max_retained_bytes // (1 if same_mask else 8) or len(waiting) > 16 * _FEW_PICKS:
        _thread.picks = []
        current_queue().flush("many selections are waiting")


def compute_mask(mask: Any, reason: str) -> None:
    """Run the queue if the mask needs that, and leave picks waiting, so that they can still take either regime."""
    if not isinstance(mask, core.Array) or core.is_ready(mask):
        return
    # Another thread could write to an NDArray before the pick was queued again.
    alone = threading.active_count() == 1
    picks = [pick for pick in waiting_picks() if pick.pick and (alone or not pick.source._public)]
    try:
        for pick in picks:
            pick.is_spared = True
        mask._value(reason)
    finally:
        for pick in picks:
            passed_over, pick.is_spared = not pick.is_spared, False
            if passed_over and pick.items is None:
                pick.queue()
