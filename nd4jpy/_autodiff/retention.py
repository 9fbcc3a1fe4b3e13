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
def blank(shape: tuple[int, ...], dtype: np.dtype) -> NDArray:
    """An array that has no memory of its own."""
    return adopt(np.broadcast_to(np.array(np.nan, dtype), shape))


def blanks_for(op: Any, wanted: Sequence[bool], values: Sequence[V]) -> list[NDArray | None]:
    """For each of an op's inputs and then of its outputs: a blank, or None if the value has to be kept."""
    reads = _reads(op.__class__)
    places = [*range(len(wanted)), *[None] * (len(values) - len(wanted))]
    return [
        None if reads is None or is_literal(value) or value.dtype.kind not in "fc" or reads(wanted, place)
        else blank(value.shape, value.dtype)
        for value, place in zip(values, places, strict=True)
    ]  # fmt: skip
