"""Runs workload text on numexpr, as its users would by hand: one string for each elementwise stretch.

Reductions are left to NumPy, since numexpr's run on one thread and cannot keep dimensions.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numexpr
import numpy as np

from .timing import as_tuple


class Expression:
    """Text for numexpr. Its variables live in a `Namespace`."""

    def __init__(self, namespace: "Namespace", text: str) -> None:
        self.namespace = namespace
        self.text = text

    def __getitem__(self, index: Any) -> "Expression":
        return self.namespace.wrap(self.namespace.evaluate(self)[index])

    def __neg__(self) -> "Expression":
        return self.namespace.format("(-{})", self)

    def __pow__(self, exponent: int) -> "Expression":
        return self.namespace.format(f"({{}} ** {exponent})", self)

    @staticmethod
    def _operator(template: str) -> Callable[..., "Expression"]:
        return lambda self, other: self.namespace.format(template, self, other)

    __add__, __radd__ = _operator("({0} + {1})"), _operator("({1} + {0})")
    __sub__, __rsub__ = _operator("({0} - {1})"), _operator("({1} - {0})")
    __mul__, __rmul__ = _operator("({0} * {1})"), _operator("({1} * {0})")
    __truediv__, __rtruediv__ = _operator("({0} / {1})"), _operator("({1} / {0})")
    __gt__ = _operator("({0} > {1})")


class Namespace:
    """Stands in for `numpy` during one call."""

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._variables: dict[str, Any] = {}

    def wrap(self, value: Any) -> Expression:
        """Name an array or a number. As a literal, a number would turn float32 work into float64."""
        if isinstance(value, Expression):
            return value
        name = f"v{len(self._variables)}"
        if isinstance(value, int | float):
            name, value = f"c{np.float64(value).tobytes().hex()}", self._dtype.type(value)
        self._variables[name] = value
        return Expression(self, name)

    def format(self, template: str, *operands: Any) -> Expression:
        """An expression of other expressions or numbers."""
        return Expression(self, template.format(*(self.wrap(operand).text for operand in operands)))

    def evaluate(self, expression: Expression) -> Any:
        """Compute an expression, once."""
        if expression.text not in self._variables:
            expression.text = self.wrap(numexpr.evaluate(expression.text, self._variables, {})).text
        return self._variables[expression.text]

    def __getattr__(self, name: str) -> Callable[..., Expression]:
        if name in ("sum", "mean", "amax"):
            return lambda x, **axes: self.wrap(np.asarray(getattr(np, name)(self.evaluate(x), **axes)))
        return lambda *operands: self.format(f"{name}({', '.join(['{}'] * len(operands))})", *operands)


def run(workload: Callable[..., Any], inputs: Sequence[np.ndarray]) -> list[Any]:
    """The results of a workload."""
    namespace = Namespace(inputs[0].dtype)
    return [namespace.evaluate(result) for result in as_tuple(workload(namespace, *map(namespace.wrap, inputs)))]
