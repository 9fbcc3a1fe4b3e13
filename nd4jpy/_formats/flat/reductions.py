"""Custom ops that work along axes. The numbered reductions are in `legacy`."""

from __future__ import annotations

import numpy as np

from ..._autodiff.numpy_calls.table import along
from ...ops import _functions as f
from ...ops._core.operands import V
from ...ops._numbered.slice_transforms import IsMax
from .converters import MANY, Arguments, Refused, at_run_time, axes_or_all, checked_axis, converts, listed, result_of
from .custom import as_built


@converts("reduce_logsumexp", i=MANY, t=1)
def logsumexp(arguments: Arguments, x: V, axes: V = None) -> V:
    """tArgs: whether to keep the axes."""
    return f.logsumexp(x, axes_or_all(listed(arguments, axes)), keepdims=bool(arguments.t_arg(0, 0)))


@converts("moments", i=MANY, t=1)
def moments(arguments: Arguments, x: V, axes: V = None) -> list[V]:
    """tArgs: whether to keep the axes."""
    return as_built("moments", arguments._replace(i=arguments.i or listed(arguments, axes)), x)


@converts("ismax", i=MANY, t=MANY)
def is_max(arguments: Arguments, x: V) -> V:
    """The axes are the iArgs, or in the numbered op the extra arguments after their count."""
    return result_of(IsMax(x, dimensions=axes_or_all(arguments.i), extra_args=arguments.t))


def _scan(arguments: Arguments, axes: V) -> tuple[bool, bool, int | None]:
    """iArgs: whether the scan is exclusive, whether it runs backwards, and its axis. With none it covers all of x."""
    found = axes_or_all(listed(arguments, axes, start=2))
    if found is not None and len(found) > 1:
        raise Refused("along several axes")
    axis = None if found is None else checked_axis(found[0])
    return arguments.flag(0, "exclusiveness"), arguments.flag(1, "direction"), axis


@converts("cumsum", i=MANY)
def cumsum(arguments: Arguments, x: V, axes: V = None) -> V:
    """The result has x's shape even with no axis."""
    exclusive, reverse, axis = _scan(arguments, axes)
    if axis is None:
        return f.reshape_as(f.cumsum(f.reshape(x, -1), 0, exclusive=exclusive, reverse=reverse), x)
    return f.cumsum(x, axis, exclusive=exclusive, reverse=reverse)


@converts("cumprod", i=MANY)
def cumprod(arguments: Arguments, x: V, axes: V = None) -> V:
    """As `cumsum`."""
    exclusive, reverse, axis = _scan(arguments, axes)
    at_run_time(x)
    factors, axis = (f.reshape(x, -1), 0) if axis is None else (x, axis)
    factors = f.flip(factors, axis) if reverse else factors
    if exclusive:
        factors = f.concat([f.ones_like(factors[along(axis, slice(1))]), factors[along(axis, slice(-1))]], axis)
    products = np.cumprod(factors, axis)
    return f.reshape_as(f.flip(products, axis) if reverse else products, x)


@converts("trace")
def trace(arguments: Arguments, x: V) -> V:
    """Of the last two axes."""
    at_run_time(x)
    return np.trace(x, axis1=-2, axis2=-1)
