"""Replaces the stand-ins that a fused function left behind, as in `self.mean = x.mean(0)`, with real arrays.

Only what is near the call is searched: its result or exception, its arguments, and the function's own object, closure
and globals. A stand-in beyond that keeps working as an array.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from nd4jpy._ndarray import ScalarStandIn, StandIn

from .calls import Scope

_MAX_OBJECTS = 2000
_MAX_ITEMS = 256  # of one container, from its end, where new ones go; and one more for each missing stand-in
_LEAVES = (str, bytes, int, float, ModuleType, np.generic, np.ufunc, type(None))
_IMMUTABLE_CLASS = 1 << 8  # a type flag

Places = Iterator[tuple[Any, Any]]


def recover(scope: Scope, roots: Iterable[Any]) -> None:
    """Search breadth first from the roots, until no stand-in is missing or the budget is spent."""
    waiting, most = deque(roots), _MAX_ITEMS + max(scope.leaks(), 0)
    seen: dict[int, Any] = {}  # holds the objects, so that their ids are not reused
    while waiting and len(seen) < _MAX_OBJECTS + most:
        holder = waiting.popleft()
        if id(holder) not in seen and not issubclass(type(holder), _LEAVES):
            seen[id(holder)] = holder
            if _mend(scope, holder, most, waiting) and scope.leaks() <= 0:
                return


def _mend(scope: Scope, holder: Any, most: int, waiting: deque[Any]) -> bool:
    """Replace what one object holds, add the rest to `waiting`, and tell whether anything was replaced."""
    mended = False
    for value, replace in list(_places(holder, most)):
        if replace is not None and (_holds_stand_in(value) or scope.original_of(value) is not None):
            with suppress(MemoryError):  # an array that got no memory says so when it is read
                value = scope.restore(value)
                replace(value)
                mended = True
        waiting.append(value)
    return mended


def _holds_stand_in(value: Any) -> bool:
    if issubclass(type(value), tuple):
        return any(map(_holds_stand_in, value[:_MAX_ITEMS]))
    return type(value) in (StandIn, ScalarStandIn)


def _places(holder: Any, most: int) -> Places:
    """What an object refers to, each with a function that replaces it there, or None if nothing can."""
    kind = type(holder)
    if issubclass(kind, dict):
        items = list(islice(reversed(dict.items(holder)), most))
        yield from ((value, partial(dict.__setitem__, holder, key)) for key, value in items)
        if kind is dict and any(_holds_stand_in(key) for key, _ in items):
            yield tuple(reversed(holder)), partial(_rename_keys, holder)
    elif issubclass(kind, (list, deque, tuple)):
        for index in range(len(holder))[-most:]:
            yield holder[index], None if issubclass(kind, tuple) else partial(holder.__setitem__, index)
    elif kind is set:
        yield from ((item, partial(_replace_member, holder, item)) for item in list(islice(holder, most)))
    elif kind is np.ndarray:
        for index in range(holder.size)[-most:] if holder.dtype == object and holder.flags.writeable else ():
            yield holder.flat[index], partial(holder.__setitem__, np.unravel_index(index, holder.shape))
    elif kind is FunctionType:
        yield from _places_of_function(holder)
    elif kind is CellType:
        with suppress(ValueError):  # it is empty
            yield holder.cell_contents, partial(setattr, holder, "cell_contents")
    elif kind is MethodType:
        yield from ((part, None) for part in (holder.__self__, holder.__func__))
    elif kind is partial:
        yield from ((part, None) for part in (holder.args, holder.keywords, holder.func))
    elif issubclass(kind, type):
        for name, value in () if holder.__flags__ & _IMMUTABLE_CLASS else list(vars(holder).items()):
            if not callable(value):
                yield value, partial(type.__setattr__, holder, name)
    elif kind not in (StandIn, ScalarStandIn):
        yield from _places_of_instance(holder)


def _places_of_function(function: FunctionType) -> Places:
    parts = (*(function.__closure__ or ()), vars(function), function.__defaults__, function.__kwdefaults__)
    yield from ((part, None) for part in parts)
    module = function.__globals__
    for name in function.__code__.co_names:
        value = module.get(name)
        if type(value) is not FunctionType or value.__globals__ is module:  # libraries' functions are left alone
            yield value, partial(module.__setitem__, name)


def _places_of_instance(instance: Any) -> Places:
    if isinstance(instance, BaseException):
        yield instance.args, partial(setattr, instance, "args")
    with suppress(AttributeError):
        yield object.__getattribute__(instance, "__dict__"), None
    for cls in type(instance).__mro__:
        for slot in vars(cls).values() if "__slots__" in vars(cls) else ():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):
                    yield slot.__get__(instance), partial(slot.__set__, instance)


def _rename_keys(table: dict[Any, Any], newest_first: tuple[Any, ...]) -> None:
    values = list(table.values())
    table.clear()
    table.update(zip(reversed(newest_first), values, strict=True))


def _replace_member(members: set[Any], old: Any, new: Any) -> None:
    members.discard(old)
    members.add(new)
