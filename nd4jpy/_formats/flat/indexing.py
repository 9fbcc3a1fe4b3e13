"""Custom ops that pick elements by position, or turn positions into arrays."""

from __future__ import annotations

import math
from typing import Any

from ...ops import _functions as f
from ...ops._core.operands import V
from ...ops._layers.classes import OneHot, SequenceMask
from ...ops._layers.placing import ScatterNdAdd, as_indices
from .converters import MANY, Arguments, Refused, converts, integers, number


@converts("gather", i=math.inf, b=1)
def gather(arguments: Arguments, x: V, indices: V = None, axis: V = None) -> V:
    """iArgs: the axis, and then the indices unless they are an input. One such index drops the axis."""
    along = arguments.i_arg(0, 0) if axis is None else integers(axis)[0]
    if indices is None:
        return f.gather(x, arguments.i[1:] if len(arguments.i) > 2 else arguments.i_arg(1), along)
    return f.gather(x, as_indices(indices), along)


@converts("embedding_lookup", i=1)
def embedding_lookup(arguments: Arguments, table: V, indices: V) -> V:
    """The iArg concerns tables in several parts, which are refused."""
    return f.gather(table, as_indices(indices), 0)


@converts("scatter_nd", b=2, source=True)
def scatter_nd(arguments: Arguments, zero: V, indices: V, updates: V, shape: V) -> V:
    """The updates added to zeros."""
    return ScatterNdAdd.of(f.broadcast_to(zero, integers(shape)), indices, updates)


def _parts(numbers: list[int], count: int) -> list[list[int]]:
    length, extra = divmod(len(numbers), count)
    if extra:
        raise ValueError(f"{len(numbers)} iArgs do not make {count} lists of one length")
    return [numbers[part * length :][:length] for part in range(count)]


@converts("slice", i=MANY)
def slice_by_sizes(arguments: Arguments, x: V, *bounds: V) -> V:
    """The starts and the sizes are two inputs, or the halves of the iArgs. A size of -1 reaches to the end."""
    starts, lengths = map(integers, bounds) if bounds else _parts(arguments.i, 2)
    if min(starts, default=0) < 0 or min(lengths, default=0) < -1:
        raise ValueError("a slice cannot have a negative start or size")
    pairs = zip(starts, lengths, strict=True)
    return x[tuple(slice(start, None if length == -1 else start + length) for start, length in pairs)]


@converts("strided_slice", i=MANY)
def strided_slice(arguments: Arguments, x: V, *bounds: V) -> V:
    """iArgs: five masks, and then the starts, ends and strides, unless those are inputs."""
    from_start, ellipses, to_end, new_axes, dropped = map(arguments.i_arg, range(5))
    columns = _parts(arguments.i[5:], 3) if arguments.i[5:] else list(map(integers, bounds))
    if len(columns) == 2:
        columns.append([1] * len(columns[0]))

    def entry(bit: int, start: int, end: int, stride: int) -> Any:
        if (ellipses | new_axes) & bit:
            return ... if ellipses & bit else None
        if dropped & bit:
            return start
        return slice(None if from_start & bit else start, None if to_end & bit else end, stride)

    if len(columns) != 3 or len(columns[0]) > 32:
        raise Refused("without starts and ends for up to 32 axes")
    return x[tuple(entry(1 << place, *row) for place, row in enumerate(zip(*columns, strict=True)))]


@converts("onehot", i=2, t=2)
def one_hot(arguments: Arguments, indices: V, depth: V = None, on: V = None, off: V = None) -> V:
    """iArgs: the axis and the depth. tArgs: the values for on and off. Inputs may stand for the last three."""
    return OneHot.of(
        indices,
        axis=arguments.i_arg(0, -1),
        depth=arguments.i_arg(1) if arguments.i[1:] or depth is None else integers(depth)[0],
        on=arguments.t_arg(0, 1) if on is None else number(on),
        off=number(off) if off is not None else arguments.t_arg(1, 0) if on is None else 0,
        dtype=arguments.dtypes[0] or "float32",
    )


@converts("sequence_mask", i=2)
def sequence_mask(arguments: Arguments, lengths: V, least: V = None) -> V:
    """The least length of the mask is an input or the first iArg. Any other iArg repeats the dtype."""
    return SequenceMask.of(lengths, least, max_length=arguments.i_arg(0, 0) if least is None else 0)
