"""ND4J's conditions: tests of each element against a value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

EPS = 1e-5


def distance(x: Any, y: Any) -> Any:
    """|x - y|, in floating point so that integers do not wrap."""
    return np.abs(np.subtract(x if x.dtype.kind in "fc" else x.astype(np.float64), y))


_MODES: tuple[Callable[[Any, Any, float], Any], ...] = (
    lambda v, c, eps: distance(v, c) <= eps,
    lambda v, c, eps: distance(v, c) > eps,
    lambda v, c, eps: v < c,
    lambda v, c, eps: v > c,
    lambda v, c, eps: v <= c,
    lambda v, c, eps: v >= c,
    lambda v, c, eps: distance(v, 0) < c,
    lambda v, c, eps: distance(v, 0) > c,
    lambda v, c, eps: np.isinf(v),
    lambda v, c, eps: np.isnan(v),
    lambda v, c, eps: v == c,
    lambda v, c, eps: v != c,
    lambda v, c, eps: distance(v, 0) >= c,
    lambda v, c, eps: distance(v, 0) <= c,
)


@dataclass(frozen=True)
class Condition:
    """One of ND4J's condition modes with its value. Call it on an array to get a boolean mask."""

    mode: int
    value: float = 0
    eps: float = EPS

    def __post_init__(self) -> None:
        if self.mode not in range(len(_MODES)):
            raise ValueError(f"the condition mode must be from 0 to {len(_MODES) - 1}, not {self.mode!r}")

    def __call__(self, array: Any, compare: Any = None) -> Any:
        return _MODES[int(self.mode)](array, self.value if compare is None else compare, self.eps)


def _maker(mode: int, holds: str) -> Callable[..., Condition]:
    def make(value: float = 0) -> Condition:
        return Condition(mode, value)

    make.__doc__ = f"Holds where {holds}."
    return make


class Conditions:
    """Makes the conditions that `cond`, `match`, `get_where`, `put_where` and `replace_where` take."""

    less_than = staticmethod(_maker(2, "x < value"))
    greater_than = staticmethod(_maker(3, "x > value"))
    less_than_or_equal = staticmethod(_maker(4, "x <= value"))
    greater_than_or_equal = staticmethod(_maker(5, "x >= value"))
    abs_less_than = staticmethod(_maker(6, "|x| < value"))
    abs_greater_than = staticmethod(_maker(7, "|x| > value"))
    is_infinite = staticmethod(_maker(8, "x is infinite"))
    is_nan = staticmethod(_maker(9, "x is NaN"))
    equals = staticmethod(_maker(10, "x == value"))
    not_equals = staticmethod(_maker(11, "x != value"))
    abs_greater_than_or_equal = staticmethod(_maker(12, "|x| >= value"))
    abs_less_than_or_equal = staticmethod(_maker(13, "|x| <= value"))

    @staticmethod
    def eps_equals(value: float = 0, eps: float = EPS) -> Condition:
        """Holds where |x - value| <= eps."""
        return Condition(0, value, eps)

    @staticmethod
    def eps_not_equals(value: float = 0, eps: float = EPS) -> Condition:
        """Holds where |x - value| > eps."""
        return Condition(1, value, eps)
