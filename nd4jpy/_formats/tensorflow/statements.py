"""SameDiff's branches and loops with TensorFlow's rules: values may be lists, and a selector may be an integer."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import values
from ..._samediff import SameDiff, SDVariable
from ..._samediff.bodies import Layout
from ..._samediff.control_flow import branch, loop
from ...ops._core.operands import Shape, V
from .building import Value
from .converters import common_shape
from .lists import TensorList


class Truth(CompositeOp, name="tensorflow.truth"):
    """What If and While make of a condition: a scalar holds unless it is zero, and any other tensor unless empty."""

    def compute(self, *inputs: Any) -> Any:  # type: ignore[override]
        """One boolean."""
        return np.array(inputs[0].size > 0) if inputs[0].shape else values(inputs[0]) != 0

    def infer(self, *inputs: Any, **properties: Any) -> list[tuple[Shape, Any]]:
        """A boolean scalar."""
        return [((), bool)]


def truth(condition: SDVariable) -> SDVariable:
    """The condition as one boolean."""
    return condition if condition.shape == () and condition.dtype == bool else Truth.of(condition)


class IfChosen(CompositeOp, name="tensorflow.if_chosen"):
    """Its first input, which is the `tensor` of a branch, unless the selector that follows has chosen another."""

    def compute(self, *inputs: Any, branch: int, last: int, tensor: str) -> Any:  # type: ignore[override]
        """Check the selector."""
        chosen = int(values(inputs[1]).item())
        if (chosen if 0 <= chosen < last else last) != branch:
            raise ValueError(f"{tensor!r} has no value, since it is in a branch that was not taken")
        return inputs[0]

    def infer(self, *inputs: Any, **properties: Any) -> list[tuple[Shape, Any]]:
        """Those of the first input."""
        return [(inputs[0].shape, inputs[0].dtype)]


def _flattened(given: Iterable[Value]) -> list[SDVariable]:
    return [part for each in given for part in ((each.pool, each.table) if isinstance(each, TensorList) else (each,))]


def _regrouped(parts: Iterable[SDVariable], like: Iterable[Value]) -> list[Value]:
    rest = iter(parts)
    return [TensorList(next(rest), next(rest), x.element) if isinstance(x, TensorList) else next(rest) for x in like]


def _kinds(given: Iterable[Value]) -> list[str]:
    return [f"list of {x.pool.dtype}" if isinstance(x, TensorList) else str(x.dtype) for x in given]


def choose(
    sd: SameDiff, selector: SDVariable, bodies: Sequence[Callable[[], list[Value]]], first: int = 0
) -> list[Value]:
    """The results of the body at the selector, counted from `first`. The last body also takes any other number."""
    if len(bodies) == 1:
        return bodies[0]()
    half, returned = len(bodies) // 2, []

    def among(part: Sequence[Callable[[], list[Value]]], start: int) -> Callable[[], list[V]]:
        def body() -> list[V]:
            returned.append(results := choose(sd, selector, part, start))
            if _kinds(results) != _kinds(returned[0]):
                raise TypeError(f"one of its branches gives {_kinds(returned[0])}, and another {_kinds(results)}")
            return _flattened(results) or [selector]  # a body must return something

        return body

    is_later = selector if selector.dtype == bool else (selector >= first + half) | (selector < 0)
    parts = branch(sd, is_later, among(bodies[half:], first + half), among(bodies[:half], first))
    return _regrouped(parts, itertools.starmap(_joined, zip(*returned, strict=True)))


def _joined(one: Value, other: Any) -> Value:
    if not isinstance(one, TensorList):
        return one
    element: Any = Layout(one.element, None).joined(Layout(other.element, None)).shape
    return one._replace(element=element)


def carry(
    sd: SameDiff,
    condition: Callable[[list[Value]], SDVariable],
    body: Callable[[list[Value]], list[Value]],
    first: list[Value],
    is_invariant: Sequence[bool],
) -> list[Value]:
    """The state after a loop. What the body only passes on stays outside, where its value may be known already."""
    if not first:
        raise ValueError("its loop has no state")
    varying = [position for position, stays in enumerate(is_invariant) if not stays] or [0]
    initial = [first[position] for position in varying]

    def state(parts: Iterable[SDVariable]) -> list[Value]:
        changed = dict(zip(varying, _regrouped(parts, initial), strict=True))
        return [changed.get(position, value) for position, value in enumerate(first)]

    def turn(*parts: SDVariable) -> list[SDVariable]:
        results: list[Any] = body(state(parts))
        if _kinds(results) != _kinds(first):
            raise TypeError(f"its loop starts with {_kinds(first)}, but goes on with {_kinds(results)}")
        for old, new in zip(first, results, strict=True):
            if isinstance(old, TensorList) and common_shape(old.element, new.element) != new.element:
                raise ValueError(f"its loop turns a list of shape {old.element} into one of shape {new.element}")
        return _flattened(results[position] for position in varying)

    return state(loop(sd, lambda *parts: condition(state(parts)), turn, _flattened(initial), keeps_dtypes=True))
