"""Dropout that acts only while a graph is trained."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._autodiff.composite import CompositeOp
from .._ndarray import adopt
from ..ops._core.operands import Shape, V, float_dtype
from ..ops._core.random import draw_dtype

# What a training step draws from. It is None in every other run.
training_generator: ContextVar[Any] = ContextVar("training_generator", default=None)


class TrainingDropout(CompositeOp, name="training_dropout"):
    """In a training step, x / p with chance p and else 0. In any other run, x."""

    deterministic = False

    def compute(self, x: V, *, p: float) -> V:  # type: ignore[override]
        """Draw, if this is a training step."""
        ((_, dtype),) = self.infer(x, p=p)
        x, generator = x.astype(dtype, copy=False), training_generator.get()
        if generator is None or p == 1:
            return x
        return x * adopt(np.where(generator.random(x.shape, draw_dtype(dtype)) < p, dtype.type(1 / p), 0))

    def infer(self, x: V, *, p: float) -> Sequence[tuple[Shape, Any]]:  # type: ignore[override]
        """Those of x, as floats."""
        if not 0 < p <= 1:
            raise ValueError(f"the chance to keep a value must be above 0 and at most 1, not {p!r}")
        return [(x.shape, None if x.dtype is None else float_dtype(x.dtype))]
