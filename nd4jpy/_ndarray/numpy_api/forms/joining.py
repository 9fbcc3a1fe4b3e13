"""Arrays made of others. Each part is computed straight into its place in the result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import core
from ...core import Array
from ..dispatch import Declined, accepted, implements
from .arguments import (
    NUMBERS,
    along,
    axis_of,
    is_integer,
    miniature,
    new_array,
    operand,
    operands,
    order_of,
    require_together,
    with_axes,
)

_MOST_PARTS = 256  # NumPy is quicker at joining a long list


def _parts(arrays: Any) -> list[Any]:
    if type(arrays) not in (list, tuple) or len(arrays) > _MOST_PARTS:
        raise Declined("the parts are not a short list")
    return operands(*arrays)


def join(parts: Sequence[Any], axis: Any, dtype: Any = None) -> Any:
    """The concatenation of arrays, of which at least one is ours."""
    first = parts[0].shape
    axis = axis_of(axis, len(first))
    others = first[:axis], first[axis + 1 :]
    if any(part.ndim != len(first) or (part.shape[:axis], part.shape[axis + 1 :]) != others for part in parts):
        raise Declined("the shapes do not match")
    with np.errstate(all="ignore"):
        model = np.concatenate([miniature(part) for part in parts], axis, dtype=dtype)
    if core.refusal(model):
        raise Declined(f"there are no kernels for dtype {model.dtype}")
    shape = (*others[0], sum(part.shape[axis] for part in parts), *others[1])
    result, start = new_array(parts, shape, model.dtype, order_of(model)), 0
    for part in parts:
        result[along(axis, start, start + part.shape[axis])] = part
        start += part.shape[axis]
    return result


def _arrays(arrays: Any) -> list[Any]:
    """The parts, with our scalars as arrays, which can be given axes."""
    return [core.as_array(part) if isinstance(part, Array) else part for part in _parts(arrays)]


@implements(np.concatenate)
def concatenate(arrays: Any, /, axis: Any = 0, *, dtype: Any = None) -> Any:
    if axis is not None:
        return join(_parts(arrays), axis, dtype)
    parts = _arrays(arrays)
    if any(type(part) in NUMBERS for part in arrays):
        raise Declined("a Python number takes its type from the other parts")
    return join([part.reshape(-1) for part in parts], 0, dtype)


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Any:
    parts = _arrays(arrays)
    if len({part.shape for part in parts}) > 1:
        raise Declined("the shapes do not match")
    axis = axis_of(axis, parts[0].ndim + 1)
    return join([part[(*[slice(None)] * axis, None)] for part in parts], axis, dtype)


def _stacking(function: Callable[..., Any], raised: Callable[[Any], Any], axis: int) -> None:
    @implements(function)
    def stacked(tup: Any) -> Any:
        parts = [raised(part) for part in _arrays(tup)]
        return join(parts, 0 if parts[0].ndim == 1 else axis)


_stacking(np.vstack, np.atleast_2d, 0)
_stacking(np.hstack, np.atleast_1d, 1)
_stacking(np.dstack, np.atleast_3d, 2)
_stacking(np.column_stack, lambda part: np.atleast_2d(part).T if part.ndim < 2 else part, 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate(_parts((arr, values)), axis)


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    if with_axes(arr).ndim != 1 or not is_integer(obj) or abs(obj) > len(arr) or operand(values).ndim > 1:
        raise Declined("only an insertion at one place in a vector has a fused form")
    inserted = np.array(values, arr.dtype, ndmin=1)
    return join((arr[:obj], inserted, arr[obj:]), 0 if axis is None else axis)


def _spread(a: Any, lengths: Sequence[int], copies: Sequence[int], shape: Sequence[int]) -> Any:
    """A C-order array of `shape` that holds `a`, reshaped to `lengths`, broadcast to `copies`."""
    result = core.new_like(a, shape, a.dtype)
    accepted(core.assign(result.reshape(copies), a.reshape(lengths)))
    return result


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    with_axes(a)
    if not is_integer(repeats) or repeats < 1:
        raise Declined("the elements are not all repeated equally")
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = axis_of(axis, a.ndim)
    before, length, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    return _spread(a, (*before, length, 1, *after), (*before, length, repeats, *after),
                   (*before, length * int(repeats), *after))  # fmt: skip


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    with_axes(A)
    counts = tuple(reps) if type(reps) in (list, tuple) else (reps,)
    if not all(is_integer(count) and count > 0 for count in counts) or max(counts, default=1) == 1:
        raise Declined("these counts have no fused form")
    ndim = max(A.ndim, len(counts))
    pairs = list(zip((1,) * (ndim - len(counts)) + counts, (1,) * (ndim - A.ndim) + A.shape, strict=True))
    return _spread(A, [each for _, length in pairs for each in (1, length)], [each for pair in pairs for each in pair],
                   [int(count) * length for count, length in pairs])  # fmt: skip


@implements(np.meshgrid)
def meshgrid(*vectors: Any, indexing: Any = "xy") -> Any:
    require_together(*vectors)
    if indexing not in ("xy", "ij") or not all(isinstance(each, Array) and each.ndim == 1 for each in vectors):
        raise Declined("an operand is not one of our vectors")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [len(vectors[axis]) for axis in axes]
    return tuple(_spread(vector, [len(vector) if each == axis else 1 for each in range(len(axes))], shape, shape)
                 for axis, vector in zip(axes, vectors, strict=True))  # fmt: skip
