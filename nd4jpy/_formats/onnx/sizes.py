"""Shape arithmetic, followed while a model is imported.

Exporters spell `x.view(batch, length, 12, 32)` as Shape, Gather, Unsqueeze, Concat and Reshape nodes. Knowing what each
element of such a vector is makes it a constant, or lets a Reshape copy sizes from its input. The nodes stay in the
graph, but nothing needs them, so they do not run.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..._samediff import SDVariable
from ..allowance import elements_of
from ..folding import Folder
from .operators import Rule

# They only move the elements of their first input about; Concat does so with all of its inputs.
_MOVERS = {"Concat", "Gather", "Reshape", "Slice", "Squeeze", "Unsqueeze"}
_LONGEST = 64


class _Extent(NamedTuple):
    """The size of an axis, which is not known yet."""

    variable: SDVariable
    axis: int


class Sizes:
    """For small integer tensors, each element as a number, an `_Extent` or None."""

    def __init__(self, fixed: Folder) -> None:
        self._fixed = fixed
        self._elements: dict[SDVariable, list[Any]] = {}
        self._operands: dict[SDVariable, list[SDVariable]] = {}  # what those elements were worked out from

    def copy(self, source: SDVariable, duplicate: SDVariable) -> None:
        """Note that `duplicate` has the value of `source`."""
        if source in self._elements:
            self._elements[duplicate], self._operands[duplicate] = self._elements[source], [source]

    def _mark_folded(self, variables: Iterable[SDVariable]) -> None:
        """Note that what is known of these variables' elements has gone into the graph."""
        pending = list(variables)
        while pending:
            variable = pending.pop()
            if variable in self._elements:
                variable._is_folded = True
                pending += self._operands.pop(variable, ())
            elif self._fixed.value_of(variable) is not None:
                self._fixed.mark_folded(variable)

    def simplify(self, rule: Rule, operands: dict[str, SDVariable], settings: dict[str, Any]) -> None:
        """Make a Reshape's target a setting if it holds only numbers and the input's own sizes, which 0 stands for."""
        if rule.operator != "Reshape" or operands.get("shape") not in self._elements:
            return
        target = []
        for axis, size in enumerate(self._elements[operands["shape"]]):
            if isinstance(size, _Extent) and size.variable is operands["data"] and size.axis == axis:
                target.append(0)
            elif isinstance(size, int) and size:
                target.append(size)
            else:
                return
        self._mark_folded([operands.pop("shape")])
        settings.update(shape=target, allowzero=0)

    def follow(
        self, rule: Rule, operands: dict[str, SDVariable], settings: dict[str, Any], results: list[Any]
    ) -> list[Any]:
        """Note what is known of a node's results, and return them, as constants if all of it is."""
        result = results[0]
        if not isinstance(result, SDVariable):
            return results
        if rule.operator == "Reshape":
            target = settings.get("shape") or self._elements.get(operands.get("shape"))  # type: ignore[arg-type]
            if target is not None:
                self._mark_folded([operands["shape"]] if "shape" in operands else [])
                result._refine([size if isinstance(size, int) and size > 0 else None for size in target], None)
        if rule.operator == "Shape" and (data := operands["data"]).shape is not None:
            extents = [_Extent(data, axis) if size is None else size for axis, size in enumerate(data.shape)]
            self._elements[result] = extents[settings.get("start") : settings.get("end")]
        elif rule.operator in _MOVERS and any(each in self._elements for each in operands.values()):
            elements = self._moved(rule, operands, settings)
            if elements is not None and all(isinstance(each, int) for each in elements):
                self._mark_folded(operands.values())
                return [np.array(elements, result.dtype).reshape(result.shape)]
            if elements is not None:
                self._elements[result] = elements
                self._operands.setdefault(result, list(operands.values()))
        return results

    def _moved(self, rule: Rule, operands: dict[str, SDVariable], settings: dict[str, Any]) -> list[Any] | None:
        """Run the rule on the elements' positions, to see where each one goes."""
        pool: list[Any] = []
        arguments: dict[str, Any] = {}
        for position, (name, variable) in enumerate(operands.items()):
            if variable.size is None or elements_of(variable.shape) > _LONGEST:  # type: ignore[arg-type]
                return None
            value = self._fixed.value_of(variable)
            if position and rule.operator != "Concat":
                if value is None:
                    return None
                arguments[name] = value
                continue
            arguments[name] = len(pool) + np.arange(variable.size).reshape(variable.shape)  # type: ignore[arg-type]
            unknown = itertools.repeat(None, variable.size)
            pool += self._elements.get(variable, unknown) if value is None else value.ravel().tolist()
        return [pool[position] for position in np.asarray(rule.call(arguments, settings)[0]).ravel()]
