"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import functools
import math
import operator
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .arranging import ravel, transpose
from .complexes import conjugate
from .selecting import diagonal
from .table import implements, operand, rank, sizes

implements("matmul", "linalg.matmul")(lambda a, b: f().matmul(operand(a), operand(b)))
implements("outer", "linalg.outer")(lambda a, b: ravel(a)[:, None] * ravel(b))
implements("vdot")(lambda a, b: f().matmul(conjugate(ravel(a)), ravel(b)))
implements("matvec")(lambda a, b: f().matmul(a, operand(b)[..., None])[..., 0])
implements("vecmat")(lambda a, b: f().matmul(conjugate(a)[..., None, :], b)[..., 0, :])


@implements("vecdot", "linalg.vecdot")
def vecdot(a: Any, b: Any, *, axis: int = -1) -> V:
    a, b = (np.moveaxis(operand(x), axis, -1) for x in (a, b))
    if sizes(a)[-1] != sizes(b)[-1]:
        raise ValueError(f"vecdot needs vectors of one length, not {a.shape[-1]} and {b.shape[-1]}")
    return f().sum(conjugate(a) * b, -1)


@implements("dot")
def dot(a: Any, b: Any) -> V:
    a, b = operand(a), operand(b)
    if not rank(a) or not rank(b):
        return a * b
    return f().matmul(a, b) if rank(b) <= 2 else tensordot(a, b, (-1, -2))


implements("linalg.multi_dot")(lambda arrays: functools.reduce(dot, arrays))


@implements("inner")
def inner(a: Any, b: Any) -> V:
    a, b = operand(a), operand(b)
    return tensordot(a, b, (-1, -1)) if rank(a) and rank(b) else a * b


@implements("tensordot", "linalg.tensordot")
def tensordot(a: Any, b: Any, axes: Any = 2) -> V:
    a, b = operand(a), operand(b)
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, (int, np.integer)) else axes
    left, right = normalize_axis_tuple(left, rank(a)), normalize_axis_tuple(right, rank(b))
    if [sizes(a)[axis] for axis in left] != [sizes(b)[axis] for axis in right]:
        raise ValueError(f"shape-mismatch for sum: axes {left} of {a.shape} and axes {right} of {b.shape}")
    rows = [axis for axis in range(a.ndim) if axis not in left]
    columns = [axis for axis in range(b.ndim) if axis not in right]
    product = f().matmul(_grouped(a, rows, left), _grouped(b, right, columns))
    return product.reshape([a.shape[axis] for axis in rows] + [b.shape[axis] for axis in columns])


def _grouped(x: V, *groups: Sequence[int]) -> V:
    """`x` with each group of axes merged into one."""
    merged = [math.prod(sizes(x)[axis] for axis in group) for group in groups]
    return transpose(x, [axis for group in groups for axis in group]).reshape(merged)


@implements("kron")
def kron(a: Any, b: Any) -> V:
    a, b = operand(a), operand(b)
    first, second = ((1,) * (max(rank(a), rank(b)) - rank(x)) + sizes(x) for x in (a, b))
    spread = a.reshape([n for size in first for n in (size, 1)]) * b.reshape([n for size in second for n in (1, size)])
    return spread.reshape([*map(operator.mul, first, second)])


@implements("cross", "linalg.cross")
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, *, axis: int = -1) -> V:
    axes = (axis,) * 3 if axis not in (-1, None) else (axisa, axisb, axisc)
    a, b = (np.moveaxis(operand(x), at, -1) for x, at in zip((a, b), axes, strict=False))
    if {sizes(a)[-1], sizes(b)[-1]} != {3}:
        np.cross(np.empty((0, a.shape[-1])), np.empty((0, b.shape[-1])))  # for NumPy's error, or its warning
        if a.shape[-1] == b.shape[-1]:
            return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
        a, b = (f().pad(x, [*[(0, 0)] * (x.ndim - 1), (0, 3 - x.shape[-1])]) for x in (a, b))
    return f().stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], axes[2])


# einsum. A label is a letter, or a negative number for an axis under the ellipsis, counted from its end.

_Labels = list[Any]


def _labels(term: str, ellipsis_rank: int) -> _Labels:
    before, ellipsis, after = term.partition("...")
    if not all(letter.isalpha() for letter in before + after):
        raise ValueError(f"the einsum subscripts {term!r} may hold only letters and one ellipsis")
    return [*before, *range(-ellipsis_rank if ellipsis else 0, 0), *after]


def _parse(subscripts: str, arrays: Sequence[V]) -> tuple[list[_Labels], _Labels]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if inputs.count(",") + 1 != len(arrays):
        raise ValueError(f"the einsum subscripts {subscripts!r} are not for {len(arrays)} operand(s)")
    terms = [_labels(term, rank(x) - len(term) + 3) for term, x in zip(inputs.split(","), arrays, strict=True)]
    if [*map(len, terms)] != [*map(rank, arrays)]:
        raise ValueError(f"the einsum subscripts {subscripts!r} do not fit shapes {[x.shape for x in arrays]}")
    used = [label for term in terms for label in term]
    ellipsis_rank = len({label for label in used if isinstance(label, int)})
    if not arrow:
        output = "..." + "".join(sorted(label for label in used if isinstance(label, str) and used.count(label) == 1))
    result = _labels(output, ellipsis_rank)
    if len(set(result)) < len(result) or not set(result) <= set(used) or (ellipsis_rank and "..." not in output):
        raise ValueError(f"the output of the einsum subscripts {subscripts!r} does not follow from the inputs")
    return terms, result


def _simplified(x: V, labels: _Labels, lengths: dict[Any, int]) -> tuple[V, _Labels]:
    """Take diagonals for repeated labels, and drop axes that only broadcast."""
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        first, second = [axis for axis, label in enumerate(labels) if label == repeated][:2]
        if x.shape[first] != x.shape[second]:
            raise ValueError(f"the einsum label {repeated!r} has two sizes in an operand of shape {x.shape}")
        x = diagonal(x, 0, first, second)
        labels = [label for axis, label in enumerate(labels) if axis not in (first, second)] + [repeated]
    kept = [label for label, size in zip(labels, x.shape, strict=True) if size == lengths[label]]
    return (x if kept == labels else x.reshape([lengths[label] for label in kept])), kept


def _summed(x: V, labels: _Labels, needed: set[Any]) -> tuple[V, _Labels]:
    axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    return (f().cast(f().sum(x, axes), x.dtype) if axes else x), [label for label in labels if label in needed]


def _contracted(a: V, left: _Labels, b: V, right: _Labels, needed: set[Any]) -> tuple[V, _Labels]:
    a, left = _summed(a, left, needed | set(right))
    b, right = _summed(b, right, needed | set(left))
    shared = [label for label in left if label in right]
    batch, inner = [x for x in shared if x in needed], [x for x in shared if x not in needed]
    rows, columns = [x for x in left if x not in right], [x for x in right if x not in left]
    if not inner or not (rows or columns):  # no matrix product to be had, so multiply and sum in one fused pass
        labels = left + columns
        a, b = (
            transpose(x, [own.index(label) for label in labels if label in own])[
                (*[slice(None) if label in own else None for label in labels], ...)
            ]
            for x, own in ((a, left), (b, right))
        )
        return _summed(a * b, labels, needed)
    lengths = dict(zip(left + right, a.shape + b.shape, strict=True))
    a = _grouped(a, *([*map(left.index, group)] for group in (batch, rows, inner)))
    b = _grouped(b, *([*map(right.index, group)] for group in (batch, inner, columns)))
    return f().matmul(a, b).reshape([lengths[label] for label in batch + rows + columns]), batch + rows + columns


def _spelled(sublist: Any) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    if not all(label is ... or 0 <= label < len(letters) for label in sublist):
        raise ValueError(f"an einsum subscript must be in the range [0, {len(letters)})")
    return "".join("..." if label is ... else letters[label] for label in sublist)


@implements("einsum")
def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> V:
    if not isinstance(subscripts, str):
        given = (subscripts, *operands)
        ending = f"->{_spelled(given[-1])}" if len(given) % 2 else ""
        subscripts, operands = ",".join(map(_spelled, given[1::2])) + ending, given[:-1:2]
    arrays = [operand(x) for x in operands]
    terms, output = _parse(subscripts, arrays)
    lengths: dict[Any, int] = {}
    for x, term in zip(arrays, terms, strict=True):
        for label, size in zip(term, sizes(x), strict=True):
            if size != 1 and lengths.get(label, 1) not in (1, size):
                raise ValueError(f"the einsum label {label!r} has sizes {lengths[label]} and {size}")
            lengths[label] = lengths.get(label, 1) if size == 1 else size
    dtype = np.result_type(*arrays)
    arrays = [x if x.dtype == dtype else f().cast(x, dtype) for x in arrays]
    (result, labels), *rest = (_simplified(x, term, lengths) for x, term in zip(arrays, terms, strict=True))
    while rest:
        # The operand that shares most labels comes next, which keeps outer products out of the middle.
        overlaps = [len(set(labels) & set(term)) for _, term in rest]
        other = rest.pop(overlaps.index(max(overlaps)))
        result, labels = _contracted(result, labels, *other, set(output).union(*(term for _, term in rest)))
    result, labels = _summed(result, labels, set(output))
    return transpose(result, [*map(labels.index, output)])
