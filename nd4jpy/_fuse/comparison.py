"""`nd.check`: a fused function beside plain NumPy, on the user's own data."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Number
from types import GeneratorType, MethodType
from typing import Any

import numpy as np

from nd4jpy._executioner import current_queue
from nd4jpy._ndarray import NDArray

from .copies import copy_arguments
from .decorator import fuse

__all__ = ["check"]

_TOLERANCES = {2: 4e-3, 4: 1e-4}  # by the bytes in a float; room for the rounding that builds up in a computation
_DOUBLE_TOLERANCE = 1e-10
_BLOCK = 1 << 16


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `nd.check` found. It is true if the two runs agree. Print it, or look at its parts."""

    largest_difference: float
    """Between two corresponding numbers; infinite if only one of them is NaN."""
    where: str
    """The element with that difference, as `result[1][4, 7]`; empty if there is no difference."""
    problems: tuple[str, ...]
    """Each array that differs by more than the tolerance, and each difference of type, dtype or shape."""
    numpy_seconds: float
    fused_seconds: float

    def __bool__(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        place = f", at {self.where}" if self.where else ""
        verdict = "agrees with" if self else "DIFFERS from"
        return "\n".join([
            f"{verdict} NumPy: largest difference {self.largest_difference:.3g}{place}",
            *(f"    {problem}" for problem in self.problems),
            self._times(),
        ])  # fmt: skip

    def _times(self) -> str:
        gain = self.numpy_seconds / max(self.fused_seconds, 1e-9)
        return f"NumPy {self.numpy_seconds * 1e3:.3f} ms, fused {self.fused_seconds * 1e3:.3f} ms ({gain:.1f}x)"


def check(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Comparison:
    """Call a function once in plain NumPy and once fused, and report the largest difference and both times.

    Each call gets its own deep copy of the arguments, and of a method's object, and starts from the same state of
    the global random generators. So the arguments stay untouched, and what the function writes to them is compared
    as well. Globals and closures are not copied. Floats agree if they differ by at most 1e-10 of their array's
    largest magnitude (float32: 1e-4, float16: 4e-3); all else must be equal. An exception is passed on.
    """
    if not callable(function):
        raise TypeError(f"nd.check needs a callable, not {type(function).__name__}")
    original, given = function, {f"args[{index}]": value for index, value in enumerate(args)} | kwargs
    if isinstance(function, MethodType) and not isinstance(function.__self__, type):
        original, given = function.__func__, {"self": function.__self__} | given
    positional = len(given) - len(kwargs)

    def run(callee: Callable[..., Any]) -> tuple[list[tuple[str, Any]], float]:
        copies = copy_arguments(list(given.values()))
        start = time.perf_counter()
        result = callee(*copies[:positional], **dict(zip(kwargs, copies[positional:], strict=True)))
        if isinstance(result, GeneratorType):
            result = [copy_arguments([item])[0] for item in result]  # it may yield one array again and again
        return [("result", result), *zip(given, copies, strict=True)], time.perf_counter() - start

    states = np.random.get_state(), random.getstate()
    queue = current_queue()
    queue.unfused_depth += 1  # the fused functions that it calls run in NumPy too
    try:
        with np.errstate(**{kind: "ignore" for kind, mode in np.geterr().items() if mode == "warn"}):  # type: ignore
            expected, numpy_seconds = run(original)
    finally:
        queue.unfused_depth -= 1
    np.random.set_state(states[0])
    random.setstate(states[1])
    actual, fused_seconds = run(fuse(original))

    findings = Findings()
    for (path, ours), (_, numpys) in zip(actual, expected, strict=True):
        findings.compare(ours, numpys, path)
    return Comparison(findings.largest, findings.where, tuple(findings.problems), numpy_seconds, fused_seconds)


class Findings:
    """Walks two structures side by side."""

    def __init__(self) -> None:
        self.largest, self.where = 0.0, ""
        self.problems: list[str] = []
        self._seen: dict[tuple[int, int], Any] = {}

    def compare(self, ours: Any, numpys: Any, path: str) -> None:
        if ours is numpys or (id(ours), id(numpys)) in self._seen:
            return
        self._seen[id(ours), id(numpys)] = ours, numpys
        ours, numpys = map(_plain, (ours, numpys))
        if type(ours) is not type(numpys):
            self.problems.append(f"{path} is a {type(ours).__name__}, and in NumPy a {type(numpys).__name__}")
        elif isinstance(ours, np.ma.MaskedArray):
            self._compare_arrays(np.ma.getmaskarray(ours), np.ma.getmaskarray(numpys), f"{path}.mask")
            self._compare_arrays(np.ma.filled(ours), np.ma.filled(numpys), path)
        elif isinstance(ours, Number) or hasattr(type(ours), "__array__"):
            self._compare_arrays(np.asarray(ours), np.asarray(numpys), path)
        elif isinstance(ours, (str, bytes, set, frozenset)):
            if ours != numpys:
                self.problems.append(f"{path} is {ours!r:.80}, and in NumPy {numpys!r:.80}")
        else:
            our_parts, numpys_parts = dict(_parts(ours)), dict(_parts(numpys))
            if our_parts.keys() != numpys_parts.keys():
                self.problems.append(f"only one run has {path}{min(our_parts.keys() ^ numpys_parts.keys())}")
            for step in filter(numpys_parts.__contains__, our_parts):
                self.compare(our_parts[step], numpys_parts[step], path + step)

    def _compare_arrays(self, ours: Any, numpys: Any, path: str) -> None:
        if (ours.dtype, ours.shape) != (numpys.dtype, numpys.shape):
            self.problems.append(f"{path} is {ours.dtype} {ours.shape}, and in NumPy {numpys.dtype} {numpys.shape}")
        elif ours.dtype.names:
            for name in ours.dtype.names:
                self._compare_arrays(ours[name], numpys[name], f"{path}[{name!r}]")
        elif ours.dtype == object and ours.ndim:
            for index in np.ndindex(ours.shape):
                self.compare(ours[index], numpys[index], f"{path}{list(index)}")
        elif ours.dtype.kind in "biufc":
            self._compare_numbers(ours, numpys, path)
        elif ((ours != numpys) & ((ours == ours) | (numpys == numpys))).any():
            self.problems.append(f"{path} has other values than in NumPy")

    def _compare_numbers(self, ours: Any, numpys: Any, path: str) -> None:
        largest, position, magnitude = 0.0, 0, 0.0
        flat_ours, flat_numpys = (each.reshape(-1) if each.flags.c_contiguous else each.flat for each in (ours, numpys))
        for start in range(0, ours.size, _BLOCK):  # so that large arrays need no more memory
            expected = flat_numpys[start : start + _BLOCK]
            differences = _differences(flat_ours[start : start + _BLOCK], expected)
            magnitude = max(magnitude, float(np.abs(expected).max(where=np.isfinite(expected), initial=0)))
            if differences.max() > largest:
                largest, position = float(differences.max()), start + int(differences.argmax())
        index = tuple(map(int, np.unravel_index(position, ours.shape))) if largest else ()
        element = f"{path}{list(index) if index else ''}"
        if largest > self.largest:
            self.largest, self.where = largest, element
        if largest > magnitude * _tolerance(ours.dtype):
            self.problems.append(f"{element} is {ours[index]}, and in NumPy {numpys[index]}")


def _plain(value: Any) -> Any:
    return value._value() if type(value) is NDArray else value


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    """The items or attributes of a value, each with the expression that reaches it."""
    if isinstance(value, Mapping):
        yield from ((f"[{key!r}]", item) for key, item in value.items())
    elif hasattr(type(value), "__len__") and hasattr(type(value), "__iter__") and not hasattr(value, "__dict__"):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif not callable(value) or hasattr(type(value).__call__, "__code__"):
        state = object.__getstate__(value)  # type: ignore[attr-defined]
        for attributes in state if isinstance(state, tuple) else (state,):
            yield from ((f".{name}", item) for name, item in (attributes or {}).items())


def _differences(ours: Any, numpys: Any) -> Any:
    if ours.dtype.kind in "biu":  # exactly, whatever their size
        return np.maximum(ours, numpys).astype(np.uint64) - np.minimum(ours, numpys).astype(np.uint64)
    with np.errstate(all="ignore"):
        differences = np.abs(ours.astype(np.promote_types(ours.dtype, np.float64)) - numpys)
    differences[np.isnan(differences)] = np.inf
    differences[(ours == numpys) | (np.isnan(ours) & np.isnan(numpys))] = 0
    return differences


def _tolerance(dtype: np.dtype[Any]) -> float:
    return _TOLERANCES.get(np.finfo(dtype).bits // 8, _DOUBLE_TOLERANCE) if dtype.kind in "fc" else 0
