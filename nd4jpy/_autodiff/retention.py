"""Which of an op's values the tape has to keep. A class says what its rule reads in `_rule_reads`.

When the queue runs before the backward walk, as it does for an `if` or in a long loop, every value on the tape gets
memory. So one that a rule never reads is replaced by a blank of its shape. Blanks hold NaN, which makes the gradient
tests fail if a rule starts to read one.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._ndarray import NDArray, adopt
from ..ops._core.op import Reads
from ..ops._core.operands import V, is_literal


@functools.lru_cache(maxsize=1024)
def _reads(cls: Any) -> Reads | None:
    return cls._reads()


@functools.lru_cache(maxsize=256)
def _blank(shape: tuple[int, ...], dtype: np.dtype) -> NDArray:
    return adopt(np.broadcast_to(np.array(np.nan, dtype), shape))


def _blanked(value: V) -> V:
    return value if is_literal(value) or value.dtype.kind != "f" else _blank(value.shape, value.dtype)


def retained(cls: Any, wanted: Sequence[bool], inputs: Sequence[V], outputs: Sequence[V]) -> tuple[Any, Any]:
    """The inputs and outputs of an op of class `cls`, with blanks for those that its rule does not read."""
    reads = _reads(cls)
    if reads is None:
        return inputs, outputs
    inputs = [value if reads(wanted, place) else _blanked(value) for place, value in enumerate(inputs)]
    return inputs, outputs if reads(wanted, None) else [_blanked(value) for value in outputs]
