"""Which of an op's values the tape has to keep. The rules of linear ops look at little but shapes.

When the queue runs before the backward walk, as it does for an `if` or in a long loop, every value on the tape gets
memory. So one that a rule never reads is replaced by a blank of its shape. Blanks hold NaN, which makes the gradient
tests fail if a rule starts to read one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ndarray import NDArray, adopt
from ..ops._core.operands import V, is_literal
from ..ops._core.registry import by_ufunc
from ..ops._custom.arithmetic import MatMul
from ..ops._custom.indexing import ScatterAdd, SetItem
from ..ops._custom.joining import Concat, Stack
from ..ops._custom.linear import LinearOp
from ..ops._numbered.copies import Cast, OldIdentity, Where
from ..ops._numbered.reductions import Mean, Sum

# From which inputs' gradients are wanted, whether the rule reads the input at a place. Outputs count as place None.
_Reads = Callable[[Sequence[bool], Any], bool]

_LINEAR = (Sum, Mean, Cast, OldIdentity, Concat, Stack, *(by_ufunc[f] for f in (np.add, np.subtract, np.negative)))


@functools.lru_cache(maxsize=1024)
def _reads(cls: Any) -> _Reads | None:
    if not cls.__module__.startswith("nd4jpy."):
        return None
    if cls in _LINEAR:
        return lambda wanted, place: False
    if cls.do_diff is LinearOp.do_diff:
        return lambda wanted, place: place not in (0, None)
    if issubclass(cls, (SetItem, ScatterAdd)):
        return lambda wanted, place: place not in (0, 1, None)
    if cls is Where:
        return lambda wanted, place: place == 0
    if cls in (MatMul, by_ufunc[np.multiply]):
        return lambda wanted, place: place is not None and wanted[1 - place]
    if cls is by_ufunc[np.divide]:
        return lambda wanted, place: wanted[1] or place == 1
    if cls is by_ufunc[np.power]:
        return lambda wanted, place: wanted[1] or place is not None
    return None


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
