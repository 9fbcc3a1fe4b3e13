"""Replaces the stand-ins that a fused function left behind, as in `self.mean = x.mean(0)`, with real arrays.

Only what is near the call is searched: its result, its arguments, and the function's own object, closure and globals.
A stand-in beyond that keeps working as an array.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from nd4jpy._ndarray import ScalarStandIn, StandIn

from .calls import Scope

_MAX_OBJECTS = 2000
_MAX_ITEMS = 256  # of one container, counted from its end, where new ones go


def recover(scope: Scope, roots: Iterable[Any]) -> None:
    """Search breadth first from the roots, until the budget is spent."""
    waiting, seen = deque(roots), set()
    while waiting and len(seen) < _MAX_OBJECTS:
        holder = waiting.popleft()
        if id(holder) in seen:
            continue
        seen.add(id(holder))
        for value, replace in list(_places(holder)):
            if replace is not None and _holds_stand_in(value):
                replace(scope.restore(value))
            elif not isinstance(value, (str, bytes, int, float, type, ModuleType, FunctionType)):
                waiting.append(value)


def _holds_stand_in(value: Any) -> bool:
    if issubclass(type(value), tuple):
        return any(map(_holds_stand_in, value[:_MAX_ITEMS]))
    return type(value) in (StandIn, ScalarStandIn)


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    """What an object refers to, each with a function that replaces it there, or None if nothing can."""
    kind = type(holder)
    if issubclass(kind, dict):
        for key, value in islice(reversed(dict.items(holder)), _MAX_ITEMS):
            yield value, partial(dict.__setitem__, holder, key)
    elif issubclass(kind, (list, deque, tuple)):
        for index in range(len(holder))[-_MAX_ITEMS:]:
            yield holder[index], None if issubclass(kind, tuple) else partial(holder.__setitem__, index)
    elif kind is FunctionType:
        yield from ((cell, None) for cell in holder.__closure__ or ())
        names = holder.__globals__
        yield from ((names[name], partial(names.__setitem__, name)) for name in holder.__code__.co_names if name in names)
    elif kind is CellType:
        with suppress(ValueError):  # it is empty
            yield holder.cell_contents, partial(setattr, holder, "cell_contents")
    elif kind is MethodType:
        yield holder.__self__, None
        yield from _places(holder.__func__)
    elif kind is partial:
        yield from ((part, None) for part in (holder.args, holder.keywords))
        yield from _places(holder.func)
    else:
        with suppress(AttributeError):
            yield object.__getattribute__(holder, "__dict__"), None
        for cls in kind.__mro__:
            for slot in vars(cls).values() if "__slots__" in vars(cls) else ():
                if isinstance(slot, MemberDescriptorType):
                    with suppress(AttributeError):
                        yield slot.__get__(holder), partial(slot.__set__, holder)
