"""Finds the arrays that a program has left in its globals, and the places where some may lie that it cannot reach."""

from __future__ import annotations

import array
import datetime
import enum
import functools
import gc
import glob
import itertools
import numbers
import os
import sys
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from ..._ndarray import NDArray

_MOST_PARTS = 100_000  # of one global. An array, or a list of numbers, is one part
_DEEPEST = 50
_ARRAYS = (np.ndarray, NDArray, array.array)
_NUMBERS = (int, float, complex, np.number, np.bool_)
_EXACT = (str, bytes, int, type(None), numbers.Rational, datetime.date, datetime.timedelta, range)
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")


class Inventory:
    """Each value comes with an expression that reaches it, which is the same in any run of the program."""

    def __init__(self) -> None:
        self.skipped: list[str] = []
        self._seen: dict[int, Any] = {}
        self._uses: Counter[str] = Counter()
        self._closed: list[tuple[str, str, Any]] = []

    def values_in(self, namespace: dict[str, Any]) -> Iterator[tuple[str, np.ndarray | float | complex]]:
        """Plain arrays, and Python floats that are in no list. `skipped` is complete once all have been taken."""
        closed = []
        for name, value in _attributes(namespace):
            self._closed = []
            closed.append(self._closed)
            for path, found in self._search(name, value):
                self._uses[path] += 1  # a DataFrame's columns can share a name
                yield path if self._uses[path] == 1 else f"{path} (number {self._uses[path]})", found
        for places in closed:  # only now is it known which arrays have been found some other way
            lines = [f"{path}: {why}" for path, why, value in places if self._hides_arrays(value)]
            self.skipped += lines if len(lines) < 2 else [f"{lines[0]}, and so do {len(lines) - 1:,} more parts"]

    def _search(self, name: str, root: Any) -> Iterator[tuple[str, Any]]:
        waiting, count = deque([(name, root, 0)]), 0
        while waiting:
            path, value, depth = waiting.popleft()
            if type(value) in (float, complex):
                yield path, value
            elif _is_plain(value):
                self._seen[id(value)] = value
                yield path, np.asarray(value)
            elif depth == _DEEPEST:
                self._closed.append((path, f"it holds arrays more than {_DEEPEST} levels down", value))
            elif id(value) not in self._seen:
                self._seen[id(value)] = value
                try:
                    for step, part in self._parts(path, value):
                        if issubclass(type(part), _EXACT):
                            continue
                        if (count := count + 1) > _MOST_PARTS:
                            break
                        waiting.append((step, part, depth + 1))
                except Exception as error:  # a closed file, or an array on another device
                    self.skipped.append(f"{path}: reading it raised {type(error).__name__}")
        if count > _MOST_PARTS:
            self.skipped.append(f"{name}: all after its first {_MOST_PARTS:,} parts")

    def _parts(self, path: str, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if isinstance(value, _ARRAYS):
            yield from _parts_of_array(path, value)
        elif isinstance(value, (type, ModuleType)):
            if _is_own(value.__module__ if isinstance(value, type) else value.__name__):
                yield from ((f"{path}.{name}", item) for name, item in _attributes(vars(value)))
                yield from ((base.__qualname__, base) for base in getattr(value, "__bases__", ()))
        elif _is_own(kind.__module__):
            yield from _items(path, value)
            yield from ((f"{path}.{name}", item) for name, item in _attributes(_state(value)))
            yield kind.__qualname__, kind
            self._close(path, value)  # its base may be a set, or compiled
        elif isinstance(getattr(kind, "magnitude", None), property):  # a quantity
            yield f"{path}.magnitude", value.magnitude
        elif hasattr(kind, "__dask_graph__") and value.__dask_graph__() is not None:
            self.skipped.append(f"{path}: Dask has not computed it")
        elif isinstance(value, Mapping) and hasattr(kind, "variables"):  # an xarray.Dataset, with its coordinates
            yield from _items(path, value.variables)  # type: ignore[attr-defined]
        elif hasattr(kind, "columns") and hasattr(kind, "items"):  # a DataFrame
            columns = ((key, np.asarray(column)) for key, column in value.items())
            yield from itertools.chain(_entries(path, columns), _axes(path, value))
        elif isinstance(value, (Mapping, list, tuple, deque)):
            yield from _items(path, value)
        elif hasattr(kind, "__array__") or hasattr(kind, "to_numpy"):
            with warnings.catch_warnings(action="ignore"):
                converted = np.asarray(value) if hasattr(kind, "__array__") else value.to_numpy()
            yield path, converted
            yield from _axes(path, value)
        elif not kind.__module__.startswith("numpy.random"):  # a generator's state is no result
            yield from ((f"{path}.{name}", item) for name, item in _attributes(_state(value)) if name[0] != "_")
            self._close(path, value)  # a library's private parts may be scratch memory, which differs in each run

    def _close(self, path: str, value: Any) -> None:
        self._closed.append((path, f"this {type(value).__name__} keeps arrays out of reach", value))

    def _hides_arrays(self, holder: Any) -> bool:
        """Whether an object refers, however indirectly, to an array that has not been found."""
        waiting = deque(_referents(holder))
        for _ in range(_MOST_PARTS):
            if not waiting:
                return False
            if id(value := waiting.popleft()) not in self._seen:
                self._seen[id(value)] = value
                if issubclass(type(value), _ARRAYS):
                    return True
                waiting.extend(_referents(value))
        return True


def _referents(value: Any) -> list[Any]:
    kind = type(value)
    if kind is FunctionType:
        return [value.__closure__, value.__defaults__, value.__kwdefaults__] if _is_own(value.__module__) else []
    return [] if issubclass(kind, (type, ModuleType)) else gc.get_referents(value)


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, (np.ndarray, NDArray)):
        return not issubclass(kind, np.ma.MaskedArray) and (value.dtype.kind == "T" or not value.dtype.hasobject)
    return issubclass(kind, (np.number, np.bool_, np.datetime64, array.array))


@functools.cache
def _is_own(module: str | None) -> bool:
    """Whether a module is the program's, and not Python's, an installed library's or ours."""
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or getattr(sys.modules.get(module or ""), "__file__", "")
    if not file or package in ("__main__", "nd4jpy") or file.startswith(_STANDARD) or "-packages" in file:
        return package == "__main__"
    folder = os.path.dirname(file.removesuffix(os.sep + "__init__.py"))
    return not glob.glob("*.dist-info", root_dir=folder)  # as `pip install --target` leaves


def _attributes(namespace: Mapping[Any, Any]) -> list[tuple[str, Any]]:
    return [
        (name, value)
        for name, value in list(namespace.items())
        if isinstance(name, str) and name and not name.startswith("__") and not issubclass(type(value), _EXACT)
    ]


def _state(value: Any) -> dict[str, Any]:
    """An object's attributes, those in slots included. No property runs."""
    state = dict(getattr(value, "__dict__", None) or {})
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if type(slot) is MemberDescriptorType and hasattr(value, name):
                state[name] = slot.__get__(value)
    return state


def _axes(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The labels of a pandas or xarray object, unless they only count its rows."""
    if hasattr(type(value), "coords"):
        yield f"{path}.coords", value.coords
    elif hasattr(type(value), "iloc") and not hasattr(value.index, "step"):
        yield f"{path}.index", value.index


def _items(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (list, tuple, deque)):
        is_shape = isinstance(value, tuple) and all(isinstance(item, int) for item in value)
        if not is_shape and (together := _as_numbers(value)) is not None:  # as a history of losses is
            yield path, together
        else:
            yield from ((f"{path}[{index}]", item) for index, item in enumerate(value))
    elif isinstance(value, Mapping):
        yield from _entries(path, value.items())


def _entries(path: str, pairs: Iterable[tuple[Any, Any]]) -> Iterator[tuple[str, Any]]:
    for index, (key, item) in enumerate(pairs):
        label = _label(key)
        yield f"list({path}.values())[{index}]" if label is None else f"{path}[{label}]", item


def _label(key: Any) -> str | None:
    """How a key is written, unless that may vary between runs, as an address or a computed float does."""
    if isinstance(key, enum.Enum):
        return f"{type(key).__name__}.{key.name}"
    if isinstance(key, tuple):
        labels: list[Any] = [*map(_label, key)]
        return None if None in labels else f"({', '.join(labels)}{',' * (len(key) == 1)})"
    if isinstance(key, (np.integer, np.bool_, np.character)):
        key = key.item()
    return repr(key) if isinstance(key, _EXACT) else None


def _as_numbers(items: Iterable[Any]) -> np.ndarray | None:
    kinds = set(map(type, items))
    if kinds and all(issubclass(kind, _NUMBERS) for kind in kinds):
        together = np.array(list(items))
        return None if together.dtype == object else together
    return None


def _parts_of_array(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The plain parts of an array that has a mask or holds objects."""
    if isinstance(value, np.ma.MaskedArray):
        yield f"{path}.mask", np.ma.getmaskarray(value)
        yield path, np.asarray(value) if value is np.ma.masked else value.filled()
    elif (value := np.asarray(value)).dtype.names:
        yield from ((f"{path}[{name!r}]", value[name]) for name in value.dtype.names)
    elif (together := _as_numbers(items := value.ravel().tolist())) is not None:
        yield path, together.reshape(value.shape)
    else:
        is_exact = [isinstance(item, (*_EXACT, Decimal)) for item in items]
        if any(is_exact):
            texts = [repr(item) if exact else "" for item, exact in zip(items, is_exact, strict=True)]
            yield path, np.array(texts, np.dtypes.StringDType()).reshape(value.shape)
        for index, item, exact in zip(np.ndindex(value.shape), items, is_exact, strict=True):
            if not exact:
                yield f"{path}{list(index) or '[()]'}", item
