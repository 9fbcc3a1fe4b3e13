"""Tells whether a call may hand its arrays to pandas, in which case it gets real ones.

pandas goes by an object's exact type, with no protocol for asking it: it would take a stand-in mask for a list of
labels, and store a stand-in scalar as an object. Its own operations never fuse, so little is lost.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_MAX_FUNCTIONS = 200
_MAX_ITEMS = 64  # of one container or object
_PLAIN = frozenset({np.ndarray, float, int, bool, str, type(None)})


def holds_pandas(values: Iterable[Any], depth: int = 2) -> bool:
    """Whether there is a pandas object among the values, their items or their attributes."""
    for value in values:
        if type(value) not in _PLAIN:
            if _package_of(type(value)) == "pandas" or hasattr(type(value), "__pandas_priority__"):
                return True
            if depth and holds_pandas(islice(_parts(value), _MAX_ITEMS), depth - 1):
                return True
    return False


def names_pandas(function: Any) -> bool:
    """Whether the function, or one from its own package that it names, names pandas or something of pandas'."""
    waiting = [function]
    seen: set[int] = set()
    while waiting and len(seen) < _MAX_FUNCTIONS:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if _package_of(value) == "pandas" or holds_pandas([value]):
            return True
        if isinstance(value, partial):
            waiting += [value.func, *_parts(value)]
        elif isinstance(value, MethodType):
            waiting += [value.__func__, value.__self__]
        elif isinstance(value, FunctionType):
            names = set(_names(value.__code__))
            if "pandas" in names:  # imported in the body
                return True
            waiting += [
                each
                for each in _referents(value, names)
                if not isinstance(each, FunctionType) or _package_of(each) in (_package_of(value), "pandas")
            ]
        elif callable(value) and not isinstance(value, type):
            waiting += [getattr(value, "__wrapped__", None) or type(value).__call__]
    return False


def _package_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0]
    return str(value.__module__).partition(".")[0] if isinstance(value, (type, FunctionType)) else ""


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, (tuple, list)):
        return value
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, partial):  # asking for its __dict__ would make one, and so change its pickle
        return (*value.args, *value.keywords.values())
    if not isinstance(value, (type, ModuleType)):
        with suppress(AttributeError):
            return object.__getattribute__(value, "__dict__").values()
    return ()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _referents(function: FunctionType, names: set[str]) -> Iterator[Any]:
    yield from (function.__globals__[name] for name in names if name in function.__globals__)
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is empty
            yield cell.cell_contents
