"""ND4J's positional constructors of transforms, told apart by their arguments' types as Java does."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .symbol import Graph, Symbol


@dataclasses.dataclass
class Form:
    """What the positional arguments of a constructor stand for."""

    inputs: tuple[Any, ...]  # after the graph, if one was given
    z: Any = None
    n: int | None = None
    shape: Sequence[int | None] | None = None
    extra_args: Sequence[float] | None = None
    numbers: tuple[Any, ...] = ()  # those that follow the rest, such as the alpha of LeakyReLU(x, z, n, alpha)

    @property
    def has_y(self) -> bool:
        """Whether there is a second input."""
        return sum(not isinstance(value, Graph) for value in self.inputs) > 1


def is_flag(value: Any) -> bool:
    """Whether `value` stands for a Java boolean."""
    return isinstance(value, (bool, np.bool_))


def is_integer(value: Any) -> bool:
    """Whether `value` stands for a Java long."""
    return isinstance(value, (int, np.integer)) and not is_flag(value)


def _is_number(value: Any) -> bool:
    return is_integer(value) or isinstance(value, (float, np.floating))


def is_variable(value: Any) -> bool:
    """Whether `value` belongs to a graph. A traced value does not, and takes the forms of the array it stands for."""
    return isinstance(value, Symbol) and hasattr(value, "same_diff")


def is_list_or_none(value: Any) -> bool:
    """Whether `value` stands for a Java array, which may be null."""
    return value is None or isinstance(value, (list, tuple))


def without_trailing_none(values: Sequence[Any]) -> tuple[Any, ...]:
    """The values up to the last that is given."""
    while values and values[-1] is None:
        values = values[:-1]
    return tuple(values)


def read_form(values: tuple[Any, ...], counts: Collection[int]) -> Form:
    """The form of an op that takes one of `counts` inputs. What fits none is left among the inputs, to be refused."""
    given = without_trailing_none(values)
    if len(given) < 2:
        return Form(given)
    if isinstance(given[0], Graph):
        return _graph_form(values, 2, counts)
    if len(given) in counts:
        return Form(given)
    if is_variable(given[0]):
        return _graph_form(values, 1, counts)
    return _array_form(given, counts)


def _graph_form(values: tuple[Any, ...], start: int, counts: Collection[int]) -> Form:
    """x, which ends at `start`, then other inputs or a shape, a flag and extra args. A graph ignores the flag."""
    form, rest = Form(values[:start]), values[start:]
    may_be_shape = 1 in counts and len(rest) > 2 and not isinstance(rest[0], Symbol)
    if may_be_shape and is_flag(rest[1]) and is_list_or_none(rest[2]):
        form.shape, rest = rest[0], rest[2:]
    else:
        for count in range(1, max(counts)):
            if not rest or rest[0] is None or (count in counts and _begins_settings(rest)):
                break
            form.inputs, rest = (*form.inputs, rest[0]), rest[1:]
    for value in rest:
        if _is_number(value):
            form.numbers += (value,)
        elif isinstance(value, (list, tuple)) and form.extra_args is None:
            form.extra_args = value
        elif value is not None and not is_flag(value):
            form.inputs += (value,)
    return form


def _begins_settings(rest: tuple[Any, ...]) -> bool:
    """Whether what stands in the place of an optional y is no y. A list of numbers is one, and so is a lone number."""
    if isinstance(rest[0], (list, tuple)):
        return not rest[0]
    return is_flag(rest[0]) or (len(rest) > 1 and _is_number(rest[0]) and _is_number(rest[1]))


def _array_form(values: tuple[Any, ...], counts: Collection[int]) -> Form:
    """(x, y, z), or (x, z) if a number follows. After z, the first integer is n."""
    end = len(values)
    while end > min(counts) and _is_number(values[end - 1]):
        end -= 1
    arrays, numbers = values[:end], list(values[end:])
    place = next((place for place, number in enumerate(numbers) if is_integer(number)), None)
    lacks_y = end == 2 and bool(numbers) and (1 in counts or place is not None)
    if not lacks_y and end != max(2, *counts) + 1:
        return Form(arrays, numbers=tuple(numbers))
    n = None if place is None else numbers.pop(place)
    return Form(without_trailing_none(arrays[:-1]), z=arrays[-1], n=n, numbers=tuple(numbers))
