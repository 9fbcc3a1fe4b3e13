"""How much an import may compute ahead of a run. A few bytes of a model can describe a tensor of any size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .._autodiff.numpy_calls.table import NotKnownYet

ELEMENTS = 2**22
# Work on this few elements costs no more than the node that asks for it, so shapes go on folding when all is spent.
FREE = 256

_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def elements_of(shape: Iterable[int]) -> int:
    """What an array costs. An empty one counts its other axes, since code may loop over those."""
    return math.prod(max(size, 1) for size in shape)


class Allowance:
    """The elements that one import may still make or read."""

    def __init__(self) -> None:
        self._left = ELEMENTS

    def grant(self, elements: int) -> None:
        """Add to it, for data that the model really holds."""
        self._left += elements

    def spend(self, elements: float) -> bool:
        """Take so many if they are there, and say whether they were."""
        if elements <= FREE:
            return True
        if not elements <= self._left:
            return False
        self._left -= math.ceil(elements)
        return True

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Make `reserve` draw on it."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def reserve(elements: float) -> None:
    """A rule calls this before it fills an array itself. If an import cannot afford that, the node waits for a run."""
    allowance = _current.get()
    if allowance is not None and not allowance.spend(elements):
        raise NotKnownYet
