"""What an op may ask of the training pass that it runs in.

A recording of the pass can repeat only code that looks at no values. So random draws follow from a key that is one of
its inputs, and checks of the data become one of its results.
"""

from __future__ import annotations

import functools
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._ndarray import defer
from ..ops._core.operands import V


def _draw(site: int, out: np.ndarray, key: np.ndarray) -> None:
    np.random.default_rng([*key.tolist(), site]).random(dtype=out.dtype, out=out)


class PassState:
    """An op adds to `checks` a boolean that must hold. If that is None, it raises its own error at once instead."""

    def __init__(self, key: V, postpones_checks: bool) -> None:
        self._key, self._sites = key, 0
        self.checks: list[V] | None = [] if postpones_checks else None

    def draws(self, shape: tuple[int, ...], dtype: Any) -> V:
        """New random numbers from 0 to 1."""
        self._sites += 1
        return defer("draws", functools.partial(_draw, self._sites), [self._key], shape, dtype)


# None in every other run of a graph.
current_pass: ContextVar[PassState | None] = ContextVar("current_pass", default=None)
