"""The static methods of ND4J's `Nd4j` class. Those with NumPy's names take NumPy's arguments."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from nd4jpy._ndarray import NDArray, adopt, array
from nd4jpy._ndarray.factories import empty, full
from nd4jpy._ndarray.indarray.arguments import integers, operand
from nd4jpy._ndarray.indarray.conditions import Conditions
from nd4jpy._ndarray.numpy_arguments import take_numpys_arguments

__all__ = [
    "Conditions",
    "append",
    "arg_max",
    "create",
    "create_from_npy_file",
    "create_uninitialized",
    "gemm",
    "hstack",
    "pile",
    "prepend",
    "pull_rows",
    "roll_axis",
    "scalar",
    "shuffle",
    "sort",
    "tensor_mmul",
    "to_flattened",
    "value_array_of",
    "vstack",
]


def create(data: Any, shape: Any = None, order: Any = "c", *, dtype: DTypeLike = float) -> NDArray:
    """A floating-point copy of `data`. With a shape, `data` lists the elements in the given storage order."""
    if isinstance(data, int):
        raise TypeError("create takes the array's values; for an array of some shape, use zeros(shape)")
    values = array(data, dtype, order.upper())
    return values if shape is None else values.reshape(integers((shape,)), order=order.upper())


def create_uninitialized(*shape: Any, dtype: DTypeLike = float, order: str = "c") -> NDArray:
    """An array whose values are unspecified, with the sizes given one by one or as a sequence."""
    return empty(integers(shape), dtype, order.upper())


def create_from_npy_file(file: Any) -> NDArray:
    """The array in a NumPy .npy file, given as a path or a binary file. Pickled objects are refused."""
    loaded = np.load(file, allow_pickle=False)
    if not isinstance(loaded, np.ndarray):
        loaded.close()
        raise ValueError("this is a .npz archive of several arrays; open it with numpy.load")
    return adopt(loaded)


def value_array_of(shape: Any, value: float, *, dtype: DTypeLike = float) -> NDArray:
    """A floating-point array filled with one value."""
    return full(shape, value, dtype)


def scalar(value: float, *, dtype: DTypeLike = float) -> NDArray:
    """A 0-d floating-point array."""
    return full((), value, dtype)


def hstack(*arrays: Any) -> Any:
    """Join arrays side by side. They are given one by one or as a sequence."""
    return np.hstack(_operands(arrays))


def vstack(*arrays: Any) -> Any:
    """Join arrays one under another. They are given one by one or as a sequence."""
    return np.vstack(_operands(arrays))


def pile(*arrays: Any) -> Any:
    """Join arrays of one shape along a new first axis. They are given one by one or as a sequence."""
    return np.stack(_operands(arrays))


def to_flattened(*arrays: Any, order: Any = "c") -> Any:
    """One 1-D array of all the elements of the arrays, each read in order 'c' or 'f'."""
    return np.concatenate([np.ravel(each, order.upper()) for each in _operands(arrays)])


def append(a: Any, values: Any, axis: int | None = None) -> Any:
    """Add values at the end, as `np.append` does. For ND4J's run of one value, use `pad`."""
    return np.append(operand(a), values, axis)


def prepend(a: Any, count: int, value: float, axis: int = -1) -> Any:
    """Put `count` copies of a value at the start of an axis."""
    a = operand(a)
    widths = [(0, 0)] * a.ndim
    widths[normalize_axis_index(axis, a.ndim)] = (count, 0)
    return np.pad(a, widths, constant_values=value)


def roll_axis(a: Any, axis: int, start: int = 0) -> Any:
    """A view with `axis` moved to just before position `start`."""
    return np.rollaxis(operand(a), axis, start)


def sort(a: Any, axis: int | None = -1, *, ascending: bool = True) -> Any:
    """A sorted copy. ND4J sorts in place, which here is `a.sort()`."""
    result = np.sort(operand(a), axis)
    return result if ascending else np.flip(result, axis)


def shuffle(a: Any, *dimensions: Any, seed: Any = None) -> None:
    """Shuffle in place the sub-arrays that span `dimensions`: by default the slices along the first axis.

    `a` may be a list of arrays, such as features and labels, which then all get the same new order.
    """
    from nd4jpy._base.random import generator

    arrays = list(a) if isinstance(a, list | tuple) else [a]
    if not arrays or not all(isinstance(each, NDArray | np.ndarray) for each in arrays):
        raise TypeError("shuffle works in place, so it needs an array or a list of arrays")
    views = [_counted_axes_first(np.asarray(each), integers(dimensions)) for each in arrays]
    counts = {counted for _, counted in views}
    if len(counts) > 1:
        raise ValueError(f"arrays shuffled together must have equally many sub-arrays, not {sorted(counts)}")
    if not all(view.flags.writeable for view, _ in views):
        raise ValueError("cannot shuffle a read-only array")
    (counted,) = counts
    order = np.unravel_index(generator(seed).permutation(int(np.prod(counted))), counted)
    shuffled = [view[order].reshape(view.shape) for view, _ in views]  # all read first: the arrays may overlap
    for (view, _), values in zip(views, shuffled, strict=True):
        view[...] = values


def pull_rows(source: Any, dimension: int, indexes: Any) -> Any:
    """A new matrix of some of the vectors that span `dimension`: rows for 1, columns for 0."""
    source = operand(source)
    if source.ndim != 2:
        raise ValueError(f"pull_rows needs a matrix, not an array of shape {source.shape}")
    return np.take(source, np.array(integers((indexes,)), np.intp), 1 - normalize_axis_index(dimension, 2))


def gemm(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    *,
    c: Any = None,
    alpha: float = 1,
    beta: float = 0,
) -> Any:
    """alpha * a @ b + beta * c, with either matrix transposed first. If `c` is given, it is overwritten."""
    a, b = operand(a), operand(b)
    if a.ndim != 2 or b.ndim != 2:
        raise ValueError(f"gemm needs two matrices, not arrays of shapes {a.shape} and {b.shape}")
    product = (a.T if transpose_a else a) @ (b.T if transpose_b else b)
    if alpha != 1:
        product = alpha * product
    if c is None:
        return product
    if c.shape != product.shape:
        raise ValueError(f"a product of shape {product.shape} does not fit c of shape {c.shape}")
    np.copyto(c, product + beta * c if beta else product)  # as in BLAS, beta = 0 ignores what c holds, even NaN
    return c


def tensor_mmul(a: Any, b: Any, axes: Any) -> Any:
    """The sum of products over the axes `axes[0]` of a and `axes[1]` of b."""
    return np.tensordot(operand(a), operand(b), axes)


def arg_max(a: Any, *dimensions: Any) -> Any:
    """The index of the first largest element, counted in row-major order within these dimensions."""
    return NDArray.arg_max(operand(a), *dimensions)


def _operands(arrays: tuple[Any, ...]) -> list[Any]:
    is_sequence = len(arrays) == 1 and isinstance(arrays[0], list | tuple)
    return [operand(each) for each in (arrays[0] if is_sequence else arrays)]


def _counted_axes_first(values: np.ndarray, dimensions: tuple[int, ...]) -> tuple[np.ndarray, tuple[int, ...]]:
    """A view that has the axes outside `dimensions` first, and their sizes."""
    spanned = normalize_axis_tuple(dimensions or tuple(range(1, values.ndim)), values.ndim)
    counted = [axis for axis in range(values.ndim) if axis not in spanned]
    if not counted:
        raise ValueError(f"an array of shape {values.shape} has no axis to shuffle outside dimensions {spanned}")
    return values.transpose(*counted, *spanned), tuple(values.shape[axis] for axis in counted)


take_numpys_arguments(globals())
