"""The table from NumPy's functions to their implementations, and what those implementations share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..._fuse.containers import map_leaves
from ...ops._core.operands import V, as_array, as_operand, is_known
from ...ops._core.symbol import Symbol, functions
from ..composite import CompositeOp

F = TypeVar("F", bound=Callable[..., Any])

# Keyed by name, so that SciPy is never imported to fill the table.
implementations: dict[str, Callable[..., Any]] = {}


class NotKnownYet(Exception):
    """An implementation needs a shape or a value that a graph has only when it runs."""


class Unsupported(Exception):
    """An implementation does not cover the arguments that it was given."""


def implements(*names: str) -> Callable[[F], F]:
    """Register the decorated function for these names, such as "sum", "linalg.norm" or "scipy.special.erf"."""

    def register(implementation: F) -> F:
        implementations.update({name if name.startswith("scipy.") else f"np.{name}": implementation for name in names})
        return implementation

    return register


def name_of(function: Any) -> str:
    """What users call `function`, such as "np.linalg.norm"."""
    name = function.__name__
    if isinstance(function, np.ufunc):
        if getattr(np, name, None) is function:
            return f"np.{name}"
        special = sys.modules.get("scipy.special._ufuncs" if name.startswith("_") else "scipy.special")
        return f"scipy.special.{name}" if getattr(special, name, None) is function else f"the ufunc {name}"
    return f"{function.__module__}.{name}".replace("numpy.", "np.", 1)


def implementation_of(name: str) -> Callable[..., Any] | None:
    """The implementation of the function that `name_of` calls `name`, or None."""
    return implementations.get(name)


def holds_symbols(value: Any) -> bool:
    """Whether `value` is a list or tuple with a symbol in it at some depth."""
    return type(value) in (list, tuple) and any(isinstance(item, Symbol) or holds_symbols(item) for item in value)


def operand(value: Any) -> V:
    """`value` as an array or a symbol. Nested lists that hold symbols are stacked."""
    if holds_symbols(value):
        return functions().stack([operand(item) for item in value], 0)
    return as_array(as_operand(value))


def in_graph(x: Any) -> bool:
    """Whether `x` is a variable of a graph."""
    return getattr(x, "same_diff", None) is not None


def refuse_graphs(*operands: Any) -> None:
    """For a function with several results that reads values, since the node that would put it off has one output."""
    if any(map(in_graph, operands)):
        raise Unsupported("results whose form depends on the values")


def rank(x: V) -> int:
    """The rank of `x`."""
    if x.shape is None:
        raise NotKnownYet
    return len(x.shape)


def sizes(x: V) -> tuple[int, ...]:
    """The shape of `x`."""
    if not is_known(x.shape):
        raise NotKnownYet
    return x.shape


def dtype_of(x: V) -> np.dtype:
    """The dtype of `x`."""
    if x.dtype is None:
        raise NotKnownYet
    return x.dtype


def values(x: Any) -> np.ndarray:
    """The contents of `x`, for a use that has no gradient, such as finding an order."""
    if not isinstance(x, Symbol):
        return np.asarray(x)
    if not hasattr(x, "_contents"):
        raise NotKnownYet
    return x._contents()


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The index that takes `part` along `axis`, which may be negative."""
    return (*[slice(None)] * axis, part) if axis >= 0 else (..., part, *[slice(None)] * (-axis - 1))


def rearranged(x: V, move: Callable[[np.ndarray], np.ndarray]) -> V:
    """`move(x)`, for a function that only moves elements about: it is shown their positions, which are gathered."""
    positions = move(np.arange(np.prod(sizes(x), dtype=np.intp)).reshape(sizes(x)))
    return functions().reshape(x, (-1,))[np.array(positions)]


class NumPyCall(CompositeOp, name="numpy_call"):
    """A call that needs shapes or values which are not known while the graph is built."""

    @classmethod
    def record(cls, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        """Add the call to its operands' graph. They become the inputs, and `places` says where each one goes."""
        inputs, places = [], []

        def lift(leaf: Any, path: str) -> Any:
            if not isinstance(leaf, Symbol):
                return leaf
            inputs.append(leaf)
            places.append(path)
            return 0

        arguments = map_leaves(lift, (args, kwargs))
        return cls.of(*inputs, function=name, arguments=arguments, places=places)

    def compute(self, *inputs: Any, function: str, arguments: Any, places: list[str]) -> Any:
        """Make the call."""
        by_place = dict(zip(places, inputs, strict=True))
        args, kwargs = map_leaves(lambda leaf, path: by_place.get(path, leaf), arguments)
        return implementations[function](*args, **kwargs)
