"""Dropout that acts only while a graph is trained."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._autodiff.composite import CompositeOp
from ..ops._core.operands import Shape, V, float_dtype
from ..ops._core.random import draw_dtype
from .pass_state import current_pass


class TrainingDropout(CompositeOp, name="training_dropout"):
    """In a training step, x / p with chance p and else 0. In any other run, x."""

    deterministic = False

    def compute(self, x: V, *, p: float) -> V:  # type: ignore[override]
        """Draw, if this is a training step."""
        ((_, dtype),) = self.infer(x, p=p)
        x, training = x.astype(dtype, copy=False), current_pass.get()
        return x if training is None else np.where(training.draws(x.shape, draw_dtype(dtype)) < p, x / p, 0)

    def infer(self, x: V, *, p: float) -> Sequence[tuple[Shape, Any]]:  # type: ignore[override]
        """Those of x, as floats."""
        if not 0 < p <= 1:
            raise ValueError(f"the chance to keep a value must be above 0 and at most 1, not {p!r}")
        return [(x.shape, None if x.dtype is None else float_dtype(x.dtype))]
