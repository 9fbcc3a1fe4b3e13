"""Copies a call's arguments so faithfully that a function cannot tell: strides, shared memory and flags are kept."""

from __future__ import annotations

import copy
import gc
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from nd4jpy._ndarray import NDArray

_ALIGNMENT = 64


def copy_arguments(values: list[Any]) -> list[Any]:
    """Deep copies, in which NDArrays are ndarrays. What cannot be copied, such as a lock or a file, is shared."""
    memo: dict[int, Any] = {}
    found = _reachable(values, memo)
    arrays = {id(each): np.asarray(each) if type(each) is not NDArray else each._value() for each in found}
    for group in _overlapping(arrays):
        low = min(byte_bounds(array)[0] for array in group.values())
        high = max(byte_bounds(array)[1] for array in group.values())
        memory = np.empty(high - low + _ALIGNMENT, np.uint8)
        shift = (low - memory.ctypes.data) % _ALIGNMENT - low
        for key, array in group.items():
            twin = np.ndarray(array.shape, array.dtype, memory, array.ctypes.data + shift, array.strides)
            twin[...] = array
            twin.flags.writeable = array.flags.writeable
            memo[key] = twin
    for key, array in arrays.items():
        if key not in memo:
            memo[key] = copy.deepcopy(array, memo)
    return copy.deepcopy(values, memo)


def _reachable(values: list[Any], memo: dict[int, Any]) -> list[Any]:
    """The plain arrays among the values and their parts. What must be shared is entered in the memo as itself."""
    arrays, waiting, seen = [], list(values), set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, (int, float, str, type, FunctionType)):
            continue
        seen.add(id(value))
        if type(value) in (np.ndarray, np.memmap, NDArray):
            arrays.append(value)
        elif isinstance(value, ModuleType) or not _can_be_copied(value):
            memo[id(value)] = value
        elif not hasattr(value, "__deepcopy__"):
            waiting += gc.get_referents(value)
    return arrays


def _can_be_copied(value: Any) -> bool:
    try:
        if not (isinstance(value, (list, tuple, dict)) or hasattr(value, "__deepcopy__")):
            value.__reduce_ex__(4)
    except Exception:  # each type refuses in its own way
        return False
    return True


def _overlapping(arrays: dict[int, Any]) -> list[dict[int, Any]]:
    """The arrays that hold plain bytes, in groups whose memory may overlap."""
    plain = {key: each for key, each in arrays.items() if isinstance(each, np.ndarray) and not each.dtype.hasobject}
    groups: list[dict[int, Any]] = []
    end = 0
    for key in sorted(plain, key=lambda key: byte_bounds(plain[key])):
        low, high = byte_bounds(plain[key])
        if plain[key].size:
            if low >= end:
                groups.append({})
            groups[-1][key], end = plain[key], max(end, high)
    return groups
