"""Operands that are not plain arrays, such as pandas's and xarray's. Their values take part by position.

Those libraries would go by labels. So what is computed from one of their objects remembers them, and a use in which
labels and positions could disagree is refused.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._fuse.call import follow
from ..ops._core.symbol import Symbol
from . import core
from .lost_gradient import LostGradientError, lost_gradient
from .numpy_calls import implementation_of

_SKIPPING = {f"np.{name}": f"np.nan{name}" for name in "sum prod mean var std max min".split()}
_KEEPING = frozenset(f"np.{name}" for name in "clip round around copy astype real imag".split())
# NumPy hands these to the object's own method. Any other function converts it to an array.
_METHODS = frozenset(
    f"np.{name}"
    for name in "cumsum cumprod transpose squeeze take repeat swapaxes any all argmax argmin amax amin".split()
)


class Labels(NamedTuple):
    """For each axis, its name and its index. pandas has no names, and xarray may have no index."""

    names: tuple[Any, ...]
    indexes: tuple[Any, ...]

    @property
    def is_pandas(self) -> bool:
        """As opposed to xarray."""
        return not self.names


def captured_object(value: Any) -> Any:
    """A constant for an object that converts to an array of numbers, and anything else as it is."""
    if isinstance(value, Symbol):
        raise TypeError("a value traced by nd.grad cannot join a graph; feed it to a placeholder")
    cls = type(value)
    if isinstance(value, type) or not hasattr(cls, "__array__"):
        return value
    if isinstance(value, np.ndarray) or hasattr(cls, "units"):
        raise lost_gradient(f"a {cls.__name__} has rules of its own, which nd.grad does not follow")
    following = core.current_following()
    core.finish_arrays()
    is_near = following is not None and following.reaches((value,), True)
    constant = core.captured(follow(value.__array__, (), {}) if is_near else np.asarray(value))
    if hasattr(cls, "__pandas_priority__") and hasattr(value, "axes"):
        labels = Labels((), tuple(value.axes))
    elif hasattr(cls, "dims") and hasattr(cls, "indexes") and value.dims:
        labels = Labels(value.dims, tuple(map(value.indexes.get, value.dims)))
    else:
        return constant
    return constant if constant.dtype == object else _labelled(core.expose(constant), labels)


def _labelled(tracer: Any, labels: Labels) -> Any:
    if isinstance(tracer, core.Traced) and tracer.shape:
        tracer._labels = labels
    return tracer


def _refusal(what: str) -> LostGradientError:
    return lost_gradient(f"{what}, which nd.grad does not do", "Take the values out first, with .to_numpy().")


def _check_aligned(first: Any, second: Any) -> None:
    if first is not None and second is not None and not first.equals(second):
        raise _refusal("these operands would be aligned by their labels")


def joint_axes(earlier: Labels | None, labels: Labels) -> Labels:
    """The labels of an elementwise result."""
    if earlier is None:
        return labels
    shorter, longer = sorted((earlier, labels), key=lambda each: len(each.indexes))
    if longer.names[-len(shorter.names) :] != shorter.names:
        raise _refusal("these operands would be broadcast by the names of their axes")
    for pair in zip(shorter.indexes[::-1], longer.indexes[::-1], strict=False):
        _check_aligned(*pair)
    return longer


def labels_of_part(tracer: Any, key: Any) -> Labels | None:
    """Only a mask, a slice or a position in a default index means the same with labels and without."""
    names, (index, *others) = tracer._labels
    is_mask = getattr(getattr(key, "dtype", None), "kind", "") == "b" and key.ndim == 1
    if is_mask or isinstance(key, slice):
        key = np.asarray(key) if is_mask else key
        return Labels(names, (None if index is None else index[key], *others))
    is_default = names or type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
    if is_default and not others and isinstance(key, (int, np.integer)):
        return None
    if is_default and not others and isinstance(key, (list, np.ndarray)) and np.ndim(key) == 1:
        return Labels(names, (None if index is None else index[key],))
    raise _refusal("this index would be taken as a label")


def call(plain_call: Callable[..., Any], name: str, implementation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """One of NumPy's functions, or the method of that name, with a labelled argument."""
    first = getattr(args[0], "_labels", None)
    plain = [each._frozen() if getattr(each, "_labels", None) else each for each in args]
    if name == "np.matmul":
        return _product(plain_call(name, implementation, plain, kwargs), first, getattr(args[1], "_labels", None))
    if first is None or not (name in _SKIPPING or name in _KEEPING or name in _METHODS):
        return plain_call(name, implementation, plain, kwargs)
    if name in _KEEPING:
        return _labelled(plain_call(name, implementation, plain, kwargs), first)
    axis, rank = kwargs.get("axis", args[1] if len(args) > 1 else None), len(first.indexes)
    has_gaps = bool(np.isnan(args[0]._contents()).any())
    # Before version 3, pandas took `np.sum` of a frame to mean its columns' sums.
    means_all = rank == 1 or not first.is_pandas or name in ("np.mean", "np.max", "np.min") or _is_recent_pandas()
    if name in _SKIPPING and (axis in (0, 1, -1) or axis is None and means_all):
        name = _SKIPPING[name] if has_gaps else name
        kept = [] if axis is None else [place for place in range(rank) if place != axis % rank]
        labels = Labels(*[tuple(part[place] for place in kept if part) for part in first])
        return _labelled(plain_call(name, implementation_of(name), plain, kwargs), labels)
    if name in _SKIPPING or rank > 1 or has_gaps or name in ("np.take", "np.repeat"):
        raise _refusal(f"{name[3:]} of a labelled array has rules of its own for its axes and missing values")
    return _labelled(plain_call(name, implementation, plain, kwargs), first)


def _is_recent_pandas() -> bool:
    return int(sys.modules["pandas"].__version__.partition(".")[0]) >= 3


def _product(result: Any, left: Labels | None, right: Labels | None) -> Any:
    if any(each is not None and not each.is_pandas for each in (left, right)):
        raise _refusal("this product would go by the names of its axes")
    if left and right:
        _check_aligned(left.indexes[-1], right.indexes[0])
    indexes = (*(left.indexes[:-1] if left else ()), *(right.indexes[1:] if right else ()))
    return _labelled(result, Labels((), indexes + (None,) * (result.ndim - len(indexes)))) if indexes else result
