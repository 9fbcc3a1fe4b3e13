"""Ops whose values a library computes, and whose derivatives are known."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ndarray import adopt
from ..._ndarray import core as arrays
from ...ops._core.op import reads_all_inputs_but_x, reads_the_other_factor
from ...ops._core.operands import V
from .. import core
from ..composite import CompositeOp
from .table import in_graph, operand

# It takes the inputs, the outputs, the outputs' gradients and the settings. It gives a gradient for each input, or a
# function that is called if that gradient is wanted. Inputs left over have none.
Rule = Callable[..., list[Any]]

_routines: dict[str, tuple[Callable[..., Any], Rule]] = {}


class Routine(CompositeOp):
    """The routine named `function`. The subclasses differ in which values the tape keeps for the rule."""

    takes_complex = True

    def compute(self, *inputs: Any, function: str, **settings: Any) -> Any:
        """Call the library."""
        if function not in _routines:
            raise ValueError(f"there is no routine named {function!r}")
        given = [np.asarray(x._value() if isinstance(x, arrays.Array) else x) for x in inputs]
        return [*map(adopt, core.run_unseen(_fresh_results, _routines[function][0], given, settings))]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The routine's rule. It needs shapes, so a graph leaves it until it runs."""
        if any(map(in_graph, (*self.args, *grads))):
            return super().do_diff(grads)
        settings, outputs = dict(self._settings), self._outputs or type(self)(*self.args, **self.properties).results()
        found = _routines[settings.pop("function")][1](*self.args, *outputs, *grads, **settings)
        found += [None] * (len(self.args) - len(found))
        wanted = [each if self._wants(place) else None for place, each in enumerate(found)]
        return [each() if callable(each) else each for each in wanted]


def _fresh_results(compute: Callable[..., Any], given: list[np.ndarray], settings: dict[str, Any]) -> list[Any]:
    found = compute(*given, **settings)
    results = found if isinstance(found, tuple) else (found,)
    return [np.array(each) if any(np.may_share_memory(each, x) for x in given) else each for each in results]


class LinearRoutine(Routine, name="linear_routine"):
    """It is linear in its first input."""

    _rule_reads = staticmethod(reads_all_inputs_but_x)


class BilinearRoutine(Routine, name="bilinear_routine"):
    """It is linear in each of its two inputs."""

    _rule_reads = staticmethod(reads_the_other_factor)


class SolverRoutine(Routine, name="solver_routine"):
    """Its inputs are a matrix and a right-hand side. Only the matrix's gradient needs the solution."""

    _rule_reads = staticmethod(lambda wanted, place: wanted[0] if place is None else place != 1)


class FactorRoutine(Routine, name="factor_routine"):
    """Its rule reads only its outputs."""

    _rule_reads = staticmethod(lambda wanted, place: place is None)


def routine(kind: type[Routine], name: str, compute: Callable[..., Any], outputs: int = 1) -> Callable[[Rule], Any]:
    """Decorates a rule, and gives in its place the function that makes the op. Saved graphs hold `name`."""

    def register(rule: Rule) -> Any:
        def apply(*inputs: Any, **settings: Any) -> Any:
            results = kind(*map(operand, inputs), function=name, num_outputs=outputs, **settings).results()
            return results[0] if outputs == 1 else tuple(results)

        _routines[name] = compute, rule
        return apply

    return register


def from_scipy(module: str, name: str) -> Callable[..., Any]:
    """One of SciPy's functions, which is looked up only when it is called."""
    return lambda *args, **kwargs: getattr(importlib.import_module(f"scipy.{module}"), name)(*args, **kwargs)
