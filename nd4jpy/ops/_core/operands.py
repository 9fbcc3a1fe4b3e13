"""What an op accepts as an operand, and the rules for shapes that may be only partly known."""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._ndarray import NDArray, asarray, batch
from .symbol import Symbol

# An NDArray, a Symbol or a Python number. They share operators but no base class.
V: TypeAlias = Any
# None is an unknown rank, and None within a tuple an unknown size.
Shape: TypeAlias = "tuple[int | None, ...] | None"
Axes: TypeAlias = "int | Sequence[int] | None"

_LITERALS = frozenset({bool, int, float, complex})
_SEQUENCES = frozenset({list, tuple})
_EMPTY = "the op is empty: give it x first"
# By an ndarray's address and outline. Its NDArray keeps the memory alive, though not always the ndarray and its id.
_wrappers: weakref.WeakValueDictionary[tuple[Any, ...], NDArray] = weakref.WeakValueDictionary()


def is_literal(value: object) -> bool:
    """Whether `value` is a Python number, which takes its dtype from the other operands (NEP 50)."""
    return type(value) in _LITERALS


def as_operand(value: Any) -> V:
    """Leave NDArrays, Symbols and Python numbers as they are, and wrap anything else without a copy."""
    if isinstance(value, (NDArray, Symbol)) or type(value) in _LITERALS:
        return value
    array = asarray(value) if value is not None else None
    if array is None or array.dtype.kind not in "biufc":
        raise TypeError(f"an op's operand must be an array of numbers, not {type(value).__name__}")
    return array


def held_operand(value: Any) -> V:
    """`as_operand` for an op object. Ops given the same ndarray hold the same NDArray, so they compare and fuse."""
    if type(value) is not np.ndarray:
        return value if type(value) is NDArray else as_operand(value)
    outline = _outline(value)
    key = value.__array_interface__["data"][0], outline
    wrapper = _wrappers.get(key)
    if wrapper is None or _outline(wrapper) != outline:
        wrapper = _wrappers[key] = as_operand(value)
    return wrapper


def replaced(operands: Sequence[Any], old: Any, new: V) -> tuple[Any, ...]:
    """The operands, with `new` wherever they have the very object `old`."""
    return tuple(new if value is old else value for value in operands)


def stands_for_ndarray(value: V) -> bool:
    """Whether an op holds this operand in place of an ndarray that it was given."""
    return any(value is wrapper for wrapper in _wrappers.values())


def _outline(array: Any) -> tuple[Any, ...]:
    return array.shape, array.strides, array.dtype, array.flags.writeable


def in_one_batch(operands: Iterable[V], work: Callable[..., Any], *args: Any) -> Any:
    """``work(*args)``, fused even if NumPy can see one of the operands, on which each step would else run alone."""
    for value in operands:
        if type(value) is NDArray and value._volatile:
            with batch():
                return work(*args)
    return work(*args)


def as_array(value: V) -> V:
    """An operand with a shape and a dtype: a Python number becomes a 0-d array."""
    return asarray(value) if type(value) in _LITERALS else value


def shape_of(value: V) -> Shape:
    """The shape of any operand."""
    if value is None:
        raise ValueError(_EMPTY)
    return () if type(value) in _LITERALS else value.shape


def size_of(value: V) -> int | None:
    """The number of elements of any operand, or None if a graph does not know it yet."""
    return 1 if type(value) in _LITERALS else value.size


def dtype_of(value: V) -> np.dtype | None:
    """The dtype of any operand, or None if a graph does not know it yet."""
    if value is None:
        raise ValueError(_EMPTY)
    return np.dtype(type(value)) if type(value) in _LITERALS else value.dtype


def kinds_of(operands: Sequence[V]) -> list[Any]:
    """All that promotion takes from each operand: its dtype, or its type if it is a Python number."""
    if not operands or operands[0] is None:
        raise ValueError(_EMPTY)
    return [type(value) if type(value) in _LITERALS else value.dtype for value in operands]


def result_dtype(*operands: V) -> np.dtype | None:
    """NumPy's promotion of the operands, or None if the dtype of one is unknown."""
    return promoted(*kinds_of(operands))


@functools.lru_cache(maxsize=1024, typed=True)  # typed, as a dtype equals the Python type that it was made from
def promoted(*kinds: Any) -> np.dtype | None:
    """`result_dtype`, from the operands' kinds."""
    if any(kind is None for kind in kinds):
        return None
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in kinds))


def float_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype in which a floating-point formula treats `dtype`."""
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def working_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype for the intermediate values of a formula, which float16 would round or overflow."""
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def as_shape(shape: Sequence[int | None] | None) -> Shape:
    """A shape that a user states, in which None or -1 is an unknown size."""
    if shape is None:
        return None
    sizes = tuple(None if size is None or size == -1 else operator.index(size) for size in shape)
    if any(size is not None and size < 0 for size in sizes):
        raise ValueError(f"a shape has no negative sizes, but got {tuple(shape)}")
    return sizes


def is_known(shape: Shape) -> bool:
    """Whether the rank and all sizes are known."""
    return shape is not None and None not in shape


def shapes_agree(a: Shape, b: Shape) -> bool:
    """Whether two shapes can turn out equal."""
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(m is None or n is None or m == n for m, n in zip(a, b, strict=True))


def broadcast_shapes(*shapes: Shape) -> Shape:
    """NumPy's broadcasting, extended to unknown sizes and ranks."""
    if len(set(shapes)) == 1:
        return shapes[0]
    ranked = [shape for shape in shapes if shape is not None]
    result: list[int | None] = []
    for axis in range(-max(map(len, ranked), default=0), 0):
        sizes = {shape[axis] for shape in ranked if len(shape) >= -axis}
        fixed = sizes - {1, None}
        if len(fixed) > 1:
            raise ValueError(f"operands could not be broadcast together with shapes {' '.join(map(str, ranked))}")
        result.append(fixed.pop() if fixed else None if None in sizes else 1)
    return tuple(result) if len(ranked) == len(shapes) else None


def as_axes(axes: Any) -> tuple[int, ...] | None:
    """One axis or several as a tuple of Python integers; None stays None."""
    if axes is None:
        return None
    if type(axes) in _SEQUENCES or (isinstance(axes, Iterable) and getattr(axes, "ndim", 1) > 0):
        return tuple(map(operator.index, axes))
    return (operator.index(axes),)


def as_dimensions(dimensions: Any) -> tuple[int, ...] | None:
    """ND4J's dimensions as a tuple. It says "the whole array" with none at all, or with Java's largest int."""
    if type(dimensions) is list and len(dimensions) == 1:  # the usual way to give them
        axes: tuple[int, ...] | None = (operator.index(dimensions[0]),)
    else:
        axes = as_axes(dimensions)
    return None if axes in ((), (2**31 - 1,)) else axes


def resolve_axes(axes: tuple[int, ...] | None, rank: int) -> tuple[int, ...]:
    """Non-negative axes in the order given, with NumPy's errors; None means all of them."""
    return tuple(range(rank)) if axes is None else normalize_axis_tuple(axes, rank)


def reduced_shape(shape: Shape, axes: tuple[int, ...] | None, keepdims: bool) -> Shape:
    """What is left of `shape` after a reduction along `axes`."""
    if axes is None and not keepdims:
        return ()
    if shape is None:
        return None
    gone = resolve_axes(axes, len(shape))
    return tuple(1 if axis in gone else size for axis, size in enumerate(shape) if keepdims or axis not in gone)
