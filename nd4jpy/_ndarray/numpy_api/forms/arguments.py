"""What the fused forms share: checks of their arguments, and the layout of their results."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from nd4jpy._executioner import tuning

from ... import core
from ...core import Array
from ..dispatch import Declined, accepted, require
from ..loops import select_opcode

NUMBERS = (bool, int, float, complex)


def operand(value: Any) -> Any:
    """One of our arrays, or else the plain ndarray of numbers that NumPy would make of the value."""
    if not isinstance(value, Array) and type(value) is not np.ndarray:
        if type(value) not in (*NUMBERS, list, tuple, np.memmap) and not isinstance(value, np.generic):
            raise Declined(f"an operand is a {type(value).__name__}")
        value = np.asarray(value)
    if value.dtype.kind not in "biufc":
        raise Declined(f"there are no kernels for dtype {value.dtype}")
    return value


def require_ours(*values: Any) -> None:
    """Decline unless our arrays among the values are worth queueing."""
    require(*[value for value in values if isinstance(value, Array)])


def require_together(*values: Any) -> None:
    """As `require_ours`, for a result with an element for each combination of the values' elements."""
    if prod(getattr(value, "size", 1) for value in values) < tuning.small_size:
        require_ours(*values)


def operands(*values: Any) -> list[Any]:
    """The values as arrays, if they are worth queueing."""
    require_ours(*values)
    return [operand(value) for value in values]


def with_axes(a: Any) -> Any:
    """The array, if it is ours, has axes and is worth queueing."""
    if not isinstance(a, Array):
        raise Declined("the array is a plain one")
    require(a)
    if a.ndim == 0:
        raise Declined(None)
    return a


def axis_of(axis: Any, ndim: int) -> int:
    """A valid axis, counted from the first."""
    if not is_integer(axis) or not -ndim <= axis < ndim:
        raise Declined("the axis needs NumPy's own checks")
    return int(axis) % ndim


def is_integer(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def along(axis: int, start: int | None, stop: int | None, step: int | None = None) -> tuple[slice, ...]:
    """The index that slices one axis."""
    return (*[slice(None)] * axis, slice(start, stop, step))


def miniature(a: Any) -> Any:
    """A corner of the array, with meaningless values, on which NumPy shows the dtype and layout that it would give."""
    return (core.outline(a) if isinstance(a, Array) else a)[(*[slice(2)] * a.ndim, ...)]


def order_of(model: Any) -> list[int]:
    """An array's axes, slowest first."""
    return sorted(range(model.ndim), key=lambda axis: -abs(model.strides[axis]))


def in_order(result: Any, order: list[int] | None = None) -> Any:
    """A new result with its axes laid out in this order, which is C's by default."""
    if result.ndim < 2 or (result if order is None else result.transpose(order)).flags.c_contiguous:
        return result
    if isinstance(result, Array):
        converted = core.convert(result, result.dtype, order)
        if converted is not core.DECLINED:
            return converted
    return result.copy() if order is None else result.transpose(order).copy().transpose(np.argsort(order))


def new_array(values: Any, shape: Any, dtype: Any, order: list[int] | None = None) -> Any:
    """An uninitialised array of the same class as ours among the values."""
    return core.new_like(next(value for value in values if isinstance(value, Array)), shape, dtype, order)


def queued_where(mask: Any, x: Any, y: Any, dtype: np.dtype[Any]) -> Any:
    """`np.where` with both choices cast to one dtype."""
    return accepted(core.apply_opcode(select_opcode(dtype), (mask, x, y), skip_if_small=False))
