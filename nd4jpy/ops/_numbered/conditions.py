"""Elementwise ops that test one of ND4J's fourteen conditions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._ndarray.indarray.conditions import EPS, Condition
from .._core.elementwise import ANY, ElementwiseOp, PairwiseOp, TransformOp
from .._core.legacy import REQUIRED, LegacyOp
from .._core.operands import V, as_array


def holds(value: V, compare: float, eps: float, mode: int) -> V:
    """Where the condition holds, as bools."""
    return Condition(mode, compare, eps)(as_array(value))


class ConditionOp(LegacyOp):
    """An op whose extra arguments compare, eps and mode describe a condition.

    One of `nd.Conditions` can stand for the three, after the arrays or as `condition`.
    """

    def __init__(self, *operands: Any, condition: Condition | None = None, **keywords: Any) -> None:
        if condition is None and operands and isinstance(operands[-1], Condition):
            operands, condition = operands[:-1], operands[-1]
        if condition is not None:
            if not isinstance(condition, Condition):
                raise TypeError(f"the condition of {type(self).__name__} must come from nd.Conditions")
            if keywords.keys() & {"compare", "eps", "mode", "extra_args"}:
                raise TypeError(f"{type(self).__name__} takes a condition or compare, eps and mode, not both")
            keywords.update(compare=condition.value, eps=condition.eps, mode=condition.mode)
        super().__init__(*operands, **keywords)

    def _check(self) -> None:
        super()._check()
        if self.args:
            Condition(self.mode)  # rejects an unknown mode

    def _holds(self, value: V) -> V:
        return holds(value, self.compare, self.eps, self.mode)


class _ReplacingOp(ConditionOp, ElementwiseOp):
    dtype_rule = ANY

    @classmethod
    def _dtype(cls, operands: tuple[V, ...], extras: tuple[Any, ...]) -> np.dtype | None:
        # Of the extra arguments only the transform's `set` can reach z, so a float eps leaves integers alone.
        return super()._dtype(operands, extras[1:2] if len(operands) == 1 else ())


class MatchConditionTransform(ConditionOp, TransformOp, num=72, name="match_condition_transform"):
    """1 where the condition holds for x, else 0."""

    extra = {"compare": REQUIRED, "eps": EPS, "mode": REQUIRED}
    dtype_rule = ANY
    compose = staticmethod(holds)
    predicate = True


class PairwiseCompareAndSet(_ReplacingOp, PairwiseOp, num=45, name="cas"):
    """y where the condition holds for y, else x. ``CompareAndSet(x, y)`` makes one; set is not used."""

    extra = {"compare": REQUIRED, "set": 0, "eps": EPS, "mode": REQUIRED}
    compose = staticmethod(lambda x, y, compare, _, eps, mode: np.where(holds(y, compare, eps, mode), y, x))

    def _grad_x(self, grad: V) -> V:
        return self.f.where(self._holds(self.y), 0, grad)

    def _grad_y(self, grad: V) -> V:
        return self.f.where(self._holds(self.y), grad, 0)


class CompareAndSet(_ReplacingOp, TransformOp, num=45, name="cas"):
    """set where the condition holds for x, else x. Given a y, it makes a `PairwiseCompareAndSet`."""

    extra = {"compare": REQUIRED, "set": REQUIRED, "eps": EPS, "mode": 0}
    compose = staticmethod(lambda x, compare, set, eps, mode: np.where(holds(x, compare, eps, mode), set, x))
    with_y = PairwiseCompareAndSet

    def _grad(self, grad: V) -> V:
        return self.f.where(self._holds(self.x), 0, grad)


class CompareAndReplace(_ReplacingOp, PairwiseOp, num=46, name="car"):
    """y where the condition holds for x, else x; set is not used."""

    extra = {"compare": REQUIRED, "set": 0, "eps": EPS, "mode": REQUIRED}
    compose = staticmethod(lambda x, y, compare, _, eps, mode: np.where(holds(x, compare, eps, mode), y, x))

    def _grad_x(self, grad: V) -> V:
        return self.f.where(self._holds(self.x), 0, grad)

    def _grad_y(self, grad: V) -> V:
        return self.f.where(self._holds(self.x), grad, 0)
