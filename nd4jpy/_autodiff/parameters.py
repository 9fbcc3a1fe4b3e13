"""The arguments and results that are differentiated: floats and arrays, in tuples, lists, dicts and dataclasses."""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._base.signatures import signature_of
from .._fuse.containers import map_leaves
from .._ndarray import NDArray
from .._ndarray import core as arrays
from ..ops._core.operands import V
from . import core
from .calls import call_back, contents_of, is_followed
from .core import Traced

_KEPT = object()


def map_numbers(
    function: Callable[[Any, str], Any], tree: Any, path: str = "", others: Any = _KEPT, finish: Any = None
) -> Any:
    """`map_leaves`, into dataclasses too. A field that holds no floats is kept, or replaced by `others`.

    Each dataclass is copied, and the copy is passed through `finish`, with the original.
    """

    def mapped(leaf: Any, path: str) -> Any:
        if not dataclasses.is_dataclass(type(leaf)):
            return function(leaf, path)
        rebuilt = copy.copy(leaf)  # without its `__post_init__`, which might refuse a gradient's values
        for field in dataclasses.fields(leaf):
            value = getattr(leaf, field.name, None)
            if type(value) is int and field.type in (float, "float"):
                value = float(value)
            if holds_floats(value):
                value = map_numbers(function, value, f"{path}.{field.name}", others, finish)
                object.__setattr__(rebuilt, field.name, value)
            elif others is not _KEPT:
                object.__setattr__(rebuilt, field.name, others)
        if others is not _KEPT:
            for name in _derived_names(leaf):
                del vars(rebuilt)[name]
        return rebuilt if finish is None else finish(rebuilt, leaf)

    return map_leaves(mapped, tree, path)


def _derived_names(instance: Any) -> list[str]:
    """Of the attributes with floats that are not fields."""
    fields = {field.name for field in dataclasses.fields(instance)}
    return [
        name for name, value in getattr(instance, "__dict__", {}).items() if name not in fields and holds_floats(value)
    ]


def derived_again(instance: Any, original: Any) -> Any:
    """Makes a copy's cached properties, and what `__post_init__` makes of its fields, depend on its own fields."""
    for name in _derived_names(instance):
        if isinstance(getattr(type(instance), name, None), functools.cached_property):
            del vars(instance)[name]
    names = _derived_names(instance)
    if not (names and hasattr(instance, "__post_init__")) or signature_of(instance.__post_init__).parameters:
        return instance
    before, after = copy.copy(original), copy.copy(instance)  # since it might change the fields a second time
    call_back(before.__post_init__)
    call_back(after.__post_init__)
    core.finish_arrays()
    for name in names:
        if _are_equal(vars(before)[name], vars(original)[name]):
            vars(instance)[name] = vars(after)[name]
        elif (following := core.current_following()) and is_followed(following.lift_all(numbers_in(vars(after)[name]))):
            raise TypeError(
                f"{type(instance).__name__}.{name} depends on the fields, but __post_init__ does not give its present "
                "value again. Compute it in the function, or make it a field"
            )
    return instance


def _are_equal(first: Any, second: Any) -> bool:
    firsts, seconds = (contents_of(numbers_in(each)) for each in (first, second))
    return len(firsts) == len(seconds) and all(map(np.array_equal, firsts, seconds))


def holds_floats(value: Any) -> bool:
    if isinstance(value, (dict, tuple, list)):
        return any(map(holds_floats, value.values() if isinstance(value, dict) else value))
    if dataclasses.is_dataclass(type(value)):
        return any(holds_floats(getattr(value, field.name, None)) for field in dataclasses.fields(value))
    return isinstance(value, float) or isinstance(value, _ARRAYS) and value.dtype.kind in "fc"


_ARRAYS = (Traced, arrays.Array, np.ndarray, np.generic)


def numbers_in(tree: Any) -> list[Any]:
    """The leaves, in the order that `map_numbers` visits them."""
    found: list[Any] = []
    map_numbers(lambda leaf, _: found.append(leaf), tree)
    return found


def like(tree: Any, values: Iterable[Any], others: Any = _KEPT, finish: Any = None) -> Any:
    """The tree with these leaves."""
    remaining = iter(values)
    return map_numbers(lambda leaf, _: next(remaining), tree, others=others, finish=finish)


def is_scalar(value: Any) -> bool:
    """Whether it is a number, as opposed to an array, which may have no axes."""
    if isinstance(value, (Traced, arrays.Array)):
        return value._is_scalar if isinstance(value, Traced) else value._scalar
    return isinstance(value, (int, float, complex, np.generic))


def is_numeric(value: Any) -> bool:
    """Whether it is a number or a plain array of them."""
    is_array = isinstance(value, (Traced, arrays.Array, np.generic)) or type(value) in (np.ndarray, np.memmap)
    return value.dtype.kind in "biufc" if is_array else isinstance(value, (int, float, complex))


def value_of(leaf: Any) -> V:
    """A number's or an array's present value, which later writes through any name leave alone."""
    value = core.plain_value(core.captured(leaf))
    return core.in_best_form(np.array(value)) if isinstance(value, (int, float, complex)) else value


def input_value(leaf: Any, path: str, others: Iterable[Any]) -> V:
    """`value_of` a leaf that is differentiated. An NDArray that the function has under no other name needs no copy."""
    if not is_numeric(leaf):
        raise TypeError(
            f"{path} is of type {type(leaf).__name__}; a gradient needs floats or plain arrays, "
            "alone or in tuples, lists, dicts and dataclasses"
        )
    is_private = isinstance(leaf, NDArray) and not leaf._volatile and not any(other is leaf for other in others)
    value = leaf if is_private else value_of(leaf)
    if value.dtype.kind != "f":
        raise TypeError(f"{path} is {value.dtype}; only real floating-point values have gradients")
    return value


def standing_for(leaf: Any, value: V) -> Any:
    """A tracer of its own for the value, which passes for the same kind of thing as the leaf."""
    tracer = core.expose(value, is_scalar(leaf))
    tracer._is_weak = leaf._is_weak if isinstance(leaf, Traced) else type(leaf) in (float, complex)
    return tracer


def hand_over(value: V, as_scalar: bool, given: Iterable[Any]) -> Any:
    """A finished result as the kind of array that the caller gave: traced, an NDArray, or NumPy's."""
    if isinstance(value, Traced) or any(isinstance(item, Traced) for item in given):
        return core.expose(value, as_scalar)
    if any(isinstance(item, NDArray) for item in given):
        value = core.in_engine_form(value)
        return arrays.as_result(value) if as_scalar else arrays.as_array(value)
    return core.real_value(value, as_scalar and not value.shape, False, False)


def kept_apart(values: Iterable[V]) -> list[V]:
    """The values as arrays of their own: one may be a broadcast view, or be shared with another or with the tape."""
    values, seen = [core.plain_value(each) for each in values], set()
    results = []
    for value in values:
        is_own = type(value) is NDArray and value.shape and id(value) not in seen and not value.is_view
        results.append(value if is_own or isinstance(value, (Traced, np.generic)) else own_copy(value))
        seen.add(id(value))
    return results


def own_copy(value: V) -> V:
    """A value that the user may keep and change."""
    return value if isinstance(value, (Traced, np.generic)) else np.copy(value)
