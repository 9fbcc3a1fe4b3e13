"""Custom ops that rearrange, join or cut arrays, or make new ones. Most take a setting as iArgs or as an input."""

from __future__ import annotations

import itertools

import numpy as np

from ..._autodiff.numpy_calls.table import rank, sizes
from ..._ndarray import adopt
from ...ops import _functions as f
from ...ops._core.operands import V
from .converters import (
    MANY,
    Arguments,
    Refused,
    at_run_time,
    check_outputs,
    checked_axis,
    converts,
    integers,
    listed,
    number,
)

_ROW_ORDER, _COLUMN_ORDER = -ord("c"), -ord("f")


@converts("reshape", i=MANY)
def reshape(arguments: Arguments, x: V, shape: V = None) -> V:
    """The iArgs may start with the order."""
    order = arguments.i[:1]
    if order == [_COLUMN_ORDER]:
        raise Refused("in column order")
    return f.reshape(x, listed(arguments, shape, start=order == [_ROW_ORDER]))


@converts("permute transpose", i=MANY)
def permute(arguments: Arguments, x: V, axes: V = None) -> V:
    """With no axes, they are reversed."""
    return f.transpose(x, listed(arguments, axes) or None)


@converts("expand_dims", i=1)
def expand_dims(arguments: Arguments, x: V, axis: V = None) -> V:
    """iArgs: the new axis."""
    return f.expand_dims(x, arguments.i_arg(0) if arguments.i or axis is None else integers(axis)[0])


@converts("squeeze", i=MANY)
def squeeze(arguments: Arguments, x: V, axes: V = None) -> V:
    """With no axes, all of size 1 go."""
    return f.squeeze(x, tuple(arguments.i or listed(arguments, axes)) or None)


@converts("broadcast_to")
def broadcast_to(arguments: Arguments, x: V, shape: V) -> V:
    """As in NumPy."""
    return f.broadcast_to(x, integers(shape))


@converts("concat", i=1, b=1)
def concat(arguments: Arguments, *inputs: V) -> V:
    """bArgs: whether the axis is the last input instead of the iArg. A scalar counts as a vector."""
    is_input = arguments.b_arg(0, False)
    axis = integers(inputs[-1])[0] if is_input else arguments.i_arg(0)
    return f.concat([x if rank(x) else f.reshape(x, 1) for x in inputs[: len(inputs) - is_input]], axis)


@converts("stack parallel_stack", i=1)
def stack(arguments: Arguments, x: V, *others: V) -> V:
    """iArgs: the new axis."""
    return f.stack([x, *others], arguments.i_arg(0, 0))


@converts("unstack", i=1)
def unstack(arguments: Arguments, x: V) -> list[V]:
    """iArgs: the axis."""
    return f.unstack(x, arguments.i_arg(0), len(arguments.dtypes))


@converts("split", i=2)
def split(arguments: Arguments, x: V, other: V = None) -> list[V]:
    """iArgs: the number of equal parts, and the axis. Of two inputs, the scalar is the axis."""
    check_outputs(arguments, arguments.i_arg(0))
    axis = None
    if other is not None:
        x, axis = (other, x) if not rank(x) else (x, other)
    return f.split(x, arguments.i[0], arguments.i_arg(1, 0) if axis is None or arguments.i[1:] else integers(axis)[0])


@converts("split_v", i=1)
def split_by_sizes(arguments: Arguments, x: V, lengths: V, axis: V = None) -> list[V]:
    """iArgs: the axis."""
    along = arguments.i_arg(0, 0) if arguments.i or axis is None else integers(axis)[0]
    check_outputs(arguments, len(parts := integers(lengths)))
    if min(parts) < 0:
        raise Refused("with a negative size")
    ends = list(itertools.accumulate(parts))
    return f.split(x, ends, checked_axis(along))[:-1]


@converts("tile", i=MANY)
def tile(arguments: Arguments, x: V, repeats: V = None) -> V:
    """There is a count for each axis."""
    return f.tile(x, listed(arguments, repeats))


@converts("repeat", i=MANY)
def repeat(arguments: Arguments, x: V) -> V:
    """iArgs: one count, or one for each element, and then the axis."""
    arguments.i_arg(1)
    at_run_time(x)
    return np.repeat(x, arguments.i[:-1], arguments.i[-1])


@converts("reverse reverse_v2", i=MANY)
def reverse(arguments: Arguments, x: V, axes: V = None) -> V:
    """With no axes, nothing is reversed."""
    along = tuple(listed(arguments, axes))
    return f.flip(x, along) if along else x


@converts("roll", i=MANY)
def roll(arguments: Arguments, x: V, shifts: V = None, axes: V = None) -> V:
    """iArgs: the shift, and then the axes. With none, the flattened array is rolled."""
    if shifts is not None:
        raise Refused("with its shifts as an input")  # ND4J's Java and C++ disagree about the order of the inputs
    return f.roll(x, arguments.i_arg(0), tuple(arguments.i[1:]) or None)


def _padded(x: V, amounts: V, mode: str, value: float = 0) -> V:
    flat = integers(amounts)
    return f.pad(x, list(zip(flat[::2], flat[1::2], strict=True)), mode, value)


@converts("pad", i=1, t=1)
def pad(arguments: Arguments, x: V, amounts: V, value: V = None) -> V:
    """iArgs: the mode. tArgs: the constant."""
    mode = arguments.choice(0, ("constant", "reflect", "symmetric"), "mode")
    fill = 0 if mode != "constant" else arguments.t_arg(0, 0) if value is None else number(value)
    return _padded(x, amounts, mode, fill)


@converts("mirror_pad", i=1)
def mirror_pad(arguments: Arguments, x: V, amounts: V) -> V:
    """iArgs: the mode."""
    return _padded(x, amounts, arguments.choice(0, ("reflect", "symmetric"), "mode"))


@converts("shape_of")
def shape_of(arguments: Arguments, x: V) -> V:
    """The sizes as a vector."""
    return f.shape_of(x)


@converts("size_at", i=1)
def size_at(arguments: Arguments, x: V) -> V:
    """iArgs: the axis."""
    return f.shape_of(x)[arguments.i_arg(0)]


@converts("size")
def size(arguments: Arguments, x: V) -> V:
    """The number of elements."""
    return f.element_count(x)


@converts("rank")
def rank_of(arguments: Arguments, x: V) -> V:
    """The number of axes."""
    return f.element_count(f.shape_of(x))


@converts("zeroslike zeros_like zeros_as")
def zeros_like(arguments: Arguments, x: V) -> V:
    """Zeros of x's shape."""
    return f.zeros_like(x)


@converts("ones_as")
def ones_like(arguments: Arguments, x: V) -> V:
    """Ones of x's shape."""
    return f.ones_like(x)


@converts("fill", t=1, source=True)
def fill(arguments: Arguments, zero: V, shape: V, value: V = None) -> V:
    """tArgs: the value, unless it is an input."""
    return f.broadcast_to(zero + arguments.t_arg(0) if value is None else f.reshape(value, ()), integers(shape))


@converts("range", i=3, t=3, source=True)
def arange(arguments: Arguments, zero: V, *bounds: V) -> V:
    """One to three numbers, as for Python's range."""
    if not 1 <= len(bounds or arguments.i or arguments.t) <= 3:
        raise ValueError("it needs one to three numbers")
    at_run_time(zero)
    return adopt(np.arange(*(list(map(number, bounds)) or arguments.i or arguments.t)))


@converts("lin_space", i=1, t=2, source=True)
def linspace(arguments: Arguments, zero: V, *inputs: V) -> V:
    """The first value, the last and the count are three inputs, or two tArgs and an iArg."""
    if len(inputs) != 3 and (inputs or (len(arguments.t), len(arguments.i)) != (2, 1)):
        raise ValueError("it needs a first value, a last value and a count")
    at_run_time(zero)
    start, stop, count = map(number, inputs) if inputs else (*arguments.t, *arguments.i)
    return adopt(np.linspace(start, stop, int(count)))


@converts("diag")
def diag(arguments: Arguments, x: V) -> V:
    """An array with x's shape twice, that holds x where both halves of the index agree."""
    at_run_time(x)
    return f.reshape(np.diag(f.reshape(x, -1)), 2 * sizes(x))


@converts("diag_part")
def diag_part(arguments: Arguments, x: V) -> V:
    """The inverse of `diag`."""
    half = sizes(x)[: rank(x) // 2]
    if x.shape != 2 * half:
        raise ValueError(f"the halves of the shape {x.shape} must be equal")
    count = int(np.prod(half))
    return f.reshape(f.reshape(x, -1)[:: count + 1], half)
