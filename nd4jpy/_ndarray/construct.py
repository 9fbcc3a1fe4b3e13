"""The ways into NDArray, and the scopes that change when its ops run."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from nd4jpy._executioner import current_queue
from nd4jpy._executioner.queueing.queue import Batching

from . import core
from .numpy_arguments import call_numpy

if TYPE_CHECKING:
    from .ndarray import NDArray


def array(obj: Any, dtype: Any = None, order: Any = "K", **options: Any) -> NDArray:
    """A new NDArray holding a copy of `obj`. It takes all that `numpy.array` takes, such as `ndmin` and `copy`."""
    if options:
        return call_numpy(np.array, _unmasked(obj), dtype, order=order, **options)
    if isinstance(obj, core.Array):
        return core.as_array(core.as_public(obj).astype(obj.dtype if dtype is None else dtype, order))
    return core.adopt(np.array(_unmasked(obj), dtype, order=order))


def asarray(obj: Any, dtype: Any = None, order: Any = None, **options: Any) -> NDArray:
    """An NDArray that shares the memory of `obj` if it can. It takes all that `numpy.asarray` takes.

    NumPy can still change that memory, so ops on it run at once, except inside `with nd.batch():`.
    """
    if order is not None or options:
        return call_numpy(np.asarray, _unmasked(obj), dtype, order, **options)
    if isinstance(obj, core.Array):
        return core.as_public(obj) if dtype is None else core.as_public(obj).astype(dtype, copy=False)
    converted = np.asarray(_unmasked(obj), dtype)
    fresh = (
        type(obj) in (list, tuple, int, float, bool, complex)
        or isinstance(obj, np.generic)
        or (type(obj) is np.ndarray and obj.dtype != converted.dtype)
    )
    return core.adopt(converted) if fresh and converted.base is None else core.share(converted)


def _unmasked(obj: Any) -> Any:
    if type(obj) is not np.ndarray and isinstance(obj, np.ndarray) and np.any(getattr(obj, "mask", False)):
        raise TypeError("an NDArray has no mask, so the masked elements would count: pass `array.filled(value)`")
    return obj


def empty(shape: Any, dtype: Any = float, order: str = "C") -> NDArray:
    """An uninitialised NDArray, which gets memory when something first needs it."""
    lengths = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if order not in ("C", "F", "c", "f"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return core.new_like(None, lengths, dtype, range(len(lengths))[::-1] if order in "Ff" else None)


class batch(Batching):
    """A context in which ops on arrays from `nd.asarray` wait in the queue too, so that they fuse.

    Do not read or change those arrays through NumPy meanwhile. Everything has run when the outermost block ends.
    """

    __slots__ = ()


class always_queue:
    """A context in which even small ops go through the queue."""

    __slots__ = ()

    def __enter__(self) -> None:
        current_queue().forced_depth += 1

    def __exit__(self, *_: object) -> None:
        current_queue().forced_depth -= 1
