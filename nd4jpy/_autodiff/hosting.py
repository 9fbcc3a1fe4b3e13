"""Plain arrays that hold traced values, and tracers that are left in the user's objects."""

from __future__ import annotations

import collections
import contextlib
import math
from collections.abc import Iterable
from types import FunctionType, MemberDescriptorType
from typing import Any

import numpy as np

from .._fuse.containers import rebuilt_sequence
from .._ndarray import core as arrays
from . import core
from .lost_gradient import lost_gradient

_DEEPEST = 6


def check_host(owner: np.ndarray, view: np.ndarray) -> None:
    """Raise unless a tracer can stand for the memory that the view lies in."""
    if type(view) not in (np.ndarray, np.memmap):
        raise lost_gradient(f"a {type(view).__name__} has rules of its own, so it cannot hold traced values")
    is_dense = owner.transpose(_slowest_first(owner)).flags.c_contiguous
    if not is_dense or owner.dtype.kind not in "fc" or view.dtype not in (owner.dtype, np.finfo(owner.dtype).dtype):
        raise lost_gradient("this array views memory of another type or layout, so it cannot hold traced values")


def _slowest_first(array: np.ndarray) -> list[int]:
    return sorted(range(array.ndim), key=lambda axis: -array.strides[axis])


def _address(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def view_in(whole: Any, owner: np.ndarray, view: np.ndarray) -> Any:
    """The tracer for a view of `owner`, given `whole`, which stands for that."""
    check_host(owner, view)
    if not view.size:
        return np.empty(view.shape, view.dtype)
    start, within = divmod(_address(view) - _address(owner), owner.itemsize)
    if any(stride % owner.itemsize for stride, size in zip(view.strides, view.shape, strict=True) if size > 1):
        raise lost_gradient("this array views traced values as another type")
    steps = [stride // owner.itemsize for stride in view.strides]
    order = _slowest_first(owner)
    ordered = whole if order == sorted(order) else np.transpose(whole, order)
    part = _by_index(ordered, start, view.shape, steps)
    if part is None:
        positions = sum(map(np.multiply, np.indices(view.shape, sparse=True), steps), np.intp(start))
        part = ordered.reshape(-1)[positions]
        part._link(whole, lambda parent: np.transpose(parent, order).reshape(-1)[positions])
    return part if view.dtype == owner.dtype else part.imag if within else part.real


def _by_index(ordered: Any, start: int, shape: tuple[int, ...], steps: list[int]) -> Any:
    """The view as slices and a transposition, if each of its long axes runs along one axis of the array."""
    first = [int(each) for each in np.unravel_index(start, ordered.shape)]
    units = [math.prod(ordered.shape[axis + 1 :]) for axis in range(ordered.ndim)]
    index: list[Any] = list(first)
    sources = []
    for length, step in zip(shape, steps, strict=True):
        if length == 1:
            continue
        axis = next((axis for axis, unit in enumerate(units) if ordered.shape[axis] > 1 and unit <= abs(step)), None)
        if axis is None or axis in sources or step % units[axis]:
            return None
        step //= units[axis]
        stop = first[axis] + step * length
        if not 0 <= stop - step < ordered.shape[axis]:
            return None
        index[axis] = slice(first[axis], stop if stop >= 0 else None, step)
        sources.append(axis)
    part = ordered[(*index, ...)]
    if sources != sorted(sources):
        part = np.transpose(part, [sorted(sources).index(axis) for axis in sources])
    return part if part.shape == shape else part[tuple(None if length == 1 else slice(None) for length in shape)]


def real_for(tracer: Any) -> Any:
    """What the plain function would have in a tracer's place, once no tape follows it."""
    if (host := tracer._host_array) is not None:
        return host
    if tracer._is_scalar or core.current_following().for_ndarrays:
        return core.real_value(core.bottom_of(tracer), tracer._is_scalar, tracer._is_weak)
    return arrays.as_array(tracer._array().copy("K"))


def untrace(owners: Iterable[Any]) -> None:
    """Put real values in place of the tracers in these objects, containers and closures."""
    made: dict[int, tuple[Any, Any]] = {}

    def real(value: Any, depth: int) -> Any:
        if isinstance(value, core.Traced):
            if id(value) not in made:
                with contextlib.suppress(TypeError):  # a view that cannot be read says so when it is
                    made[id(value)] = value, real_for(value)
            return made.get(id(value), (value, value))[1]
        if depth > _DEEPEST or not (
            isinstance(value, (dict, collections.deque)) and not depth or core.holds_tracers(value)
        ):
            return value
        if isinstance(value, tuple):
            return rebuilt_sequence(value, [real(item, depth + 1) for item in value])
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (replacement := real(item, depth + 1)) is not item:
                value[key] = replacement
        return value

    for owner in owners:
        if isinstance(owner, (list, dict, collections.deque)):
            real(owner, 0)
        for cell in owner.__closure__ or () if isinstance(owner, FunctionType) else ():
            with contextlib.suppress(ValueError):  # it is empty
                cell.cell_contents = real(cell.cell_contents, 1)
        slots = [
            each for cls in type(owner).__mro__ for each in vars(cls).values() if type(each) is MemberDescriptorType
        ]
        for slot in slots if type(owner) is not FunctionType else ():
            with contextlib.suppress(AttributeError):  # it is empty, or read-only
                if (replacement := real(held := slot.__get__(owner), 1)) is not held:
                    slot.__set__(owner, replacement)
        if isinstance(owner, type):
            for name, held in list(vars(owner).items()):
                if (replacement := real(held, 1)) is not held:
                    setattr(owner, name, replacement)
        elif isinstance(getattr(owner, "__dict__", None), dict):
            real(vars(owner), 0)
