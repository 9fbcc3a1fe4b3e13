"""Norms, weighted means, and the products of vectors that are not worth a call of BLAS."""

from __future__ import annotations

from functools import reduce
from math import prod
from operator import mul
from string import ascii_letters
from typing import Any

import numpy as np

from ... import core
from ...core import Array
from .. import reductions
from ..complexes import squared_size
from ..dispatch import Declined, implements, require_waiting
from ..matrices import dot
from .arguments import axis_of, in_order, miniature, new_array, operand, operands, order_of, require_together, with_axes

_MOST_EXPANSION = 4  # an einsum with more products than this for each element is a matrix product
_FEW_TERMS = 4


def _powers(x: Any, order: Any, axis: Any, keepdims: Any) -> Any:
    if order is None or order == 2:
        return np.sqrt(reductions.sum_(squared_size(x), axis, keepdims=keepdims))
    if order == 0:
        return reductions.sum_(x != 0, axis, np.finfo(x.dtype).dtype, keepdims=keepdims)
    fold: Any = {1: reductions.sum_, np.inf: reductions.max_, -np.inf: reductions.min_}.get(order)
    if fold is not None:
        return fold(abs(x), axis, keepdims=keepdims)
    total = reductions.sum_(abs(x) ** order, axis, keepdims=keepdims)
    return total ** np.reciprocal(order, dtype=total.dtype)


def _inexact(x: Any) -> Any:
    if with_axes(x).dtype == np.float16:
        raise Declined("float16 is summed in NumPy's own way")
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = _inexact(x)
    if axis is None:
        require_waiting(x)
    count = len(reductions.checked_axes(x, axis))
    if count == 1 and (ord is None or type(ord) in (int, float)):
        return _powers(x, ord, axis, keepdims)
    if (ord is None and axis is None) or (count == 2 and ord in (None, "fro", "f")):
        return _powers(x, 2, axis, keepdims)
    raise Declined("this norm has no fused form")


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    if type(ord) not in (int, float) or type(axis) is tuple:
        raise Declined("this norm has no fused form")
    return _powers(_inexact(x), ord, axis, keepdims)


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.subtract(reductions.max_(a, axis, None, keepdims), reductions.min_(a, axis, None, keepdims))


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    if weights is None:
        return reductions.mean(a, axis, keepdims=keepdims)
    a, weights = operands(a, weights)
    if weights.shape != a.shape:
        place = axis_of(axis, a.ndim)
        if weights.shape != (a.shape[place],):
            raise Declined("the weights do not match the axis")
        weights = weights.reshape([-1 if each == place else 1 for each in range(a.ndim)])
    dtype = np.result_type(a.dtype, weights.dtype, *[np.float64] * (a.dtype.kind in "biu"))
    total = reductions.sum_(np.multiply(a, weights, dtype=dtype), axis, keepdims=keepdims)
    scale = weights.sum(axis, dtype, keepdims=keepdims)
    if np.any(scale == 0):
        raise Declined("the weights sum to zero")
    return total / scale


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    require_together(a, b)
    return np.multiply(operand(a).reshape(-1, 1), operand(b).reshape(1, -1))


def _summable(*arrays: Any) -> np.dtype[Any]:
    require_waiting(*arrays)
    dtype = np.result_type(*(each.dtype for each in arrays))
    if dtype.char in "?e":
        raise Declined(f"{dtype} is summed in NumPy's own way")
    return dtype


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    a, b = operands(a, b)
    if a.size != b.size:
        raise Declined("the sizes do not match")
    dtype = _summable(a, b)
    return reductions.sum_(a.conj() * (b if a.shape == b.shape else b.reshape(a.shape)), dtype=dtype)


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    a, b = operands(a, b)
    if b.ndim != 1:
        raise Declined("the second operand is not a vector")
    return dot(a, b)


@implements(np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    a, b = operands(x1, x2)
    if a.shape != b.shape or not (a.flags.c_contiguous and b.flags.c_contiguous):
        raise Declined("the operands differ in shape, or are not in C order")
    dtype = _summable(a, b)
    return reductions.sum_(a.conj() * b, axis_of(axis, a.ndim), dtype)


@implements(np.cross)
def cross(a: Any, b: Any) -> Any:
    a, b = operands(a, b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise Declined("the vectors do not have three components")
    result = new_array((a, b), np.broadcast_shapes(a.shape, b.shape), np.promote_types(a.dtype, b.dtype))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return result


def _labels(subscripts: str, arrays: list[Any]) -> tuple[list[str], str]:
    """The letters of each operand's axes and of the result's, for subscripts that NumPy has accepted."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    spans = [array.ndim - len(term) + 3 if "..." in term else 0 for term, array in zip(terms, arrays, strict=True)]
    spare = "".join(letter for letter in ascii_letters if letter not in subscripts)[: max(spans)]
    if len(spare) < max(spans):
        raise Declined("there are too many axes")
    if not arrow:
        wanted = "..." + "".join(sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1))
    terms = [term.replace("...", spare[len(spare) - span :]) for term, span in zip(terms, spans, strict=True)]
    return terms, wanted.replace("...", spare)


def _sum_of_products(factors: list[Any], summed: tuple[int, ...], shape: tuple[int, ...]) -> Any:
    """NumPy adds to zero, which clears the sign of -0."""
    if not summed:
        return reduce(mul, factors) + 0
    axis, before = summed[0], [slice(None)] * summed[0]
    if len(summed) > 1 or shape[axis] > _FEW_TERMS or all(factor.shape == shape for factor in factors):
        return reduce(mul, factors).sum(summed, factors[0].dtype)
    # Summing so short an axis would have each factor gathered into rows of a few elements.
    terms = ([factor[(*before, k % factor.shape[axis])] for factor in factors] for k in range(shape[axis]))
    return sum(reduce(mul, term) for term in terms)


@implements(np.einsum)
def einsum(subscripts: Any, /, *values: Any) -> Any:
    if type(subscripts) is not str:
        raise Declined("the subscripts are lists")
    arrays = operands(*values)
    dtype = _summable(*arrays)
    try:
        model = np.einsum(subscripts, *map(miniature, arrays))
    except ValueError:
        raise Declined("the subscripts do not match the operands") from None
    terms, wanted = _labels(subscripts, arrays)
    lengths: dict[str, int] = {}
    for term, array in sorted(zip(terms, arrays, strict=True), key=lambda pair: -pair[1].size):
        if len(set(term)) < len(term) or any(
            lengths.setdefault(*pair) != pair[1] for pair in zip(term, array.shape, strict=True)
        ):
            raise Declined("an axis is repeated, or its lengths differ")
    largest = max(prod(lengths[letter] for letter in wanted), *(array.size for array in arrays))
    if prod(lengths.values()) > _MOST_EXPANSION * largest or (len(arrays) == 1 and len(wanted) == len(lengths)):
        raise Declined("it is a matrix product or a view")

    def aligned(term: str, array: Any) -> Any:
        array = core.as_array(array) if isinstance(array, Array) else array
        ordered = array.transpose([term.index(letter) for letter in lengths if letter in term])
        return ordered[tuple(slice(None) if letter in term else None for letter in lengths)].astype(dtype, copy=False)

    summed = tuple(axis for axis, letter in enumerate(lengths) if letter not in wanted)
    result = _sum_of_products(list(map(aligned, terms, arrays)), summed, tuple(lengths.values()))
    kept = [letter for letter in lengths if letter in wanted]
    if len(kept) < 2:
        return result
    return in_order(result.transpose([kept.index(letter) for letter in wanted]), order_of(model))
