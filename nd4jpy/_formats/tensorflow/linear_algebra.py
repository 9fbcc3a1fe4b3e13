"""TensorFlow's factorisations, determinants and solvers, on `np.linalg` and its gradients.

Those functions give a graph no shapes, so these nodes are always deferred and state their own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls import factorisations
from ..._autodiff.numpy_calls import linear_algebra as linalg
from ..._autodiff.numpy_calls.products import cross, einsum
from ..._autodiff.numpy_calls.selecting import take_along_axis, tril, triu
from ..._autodiff.numpy_calls.table import sizes, values
from ...ops import _functions as f
from ...ops._core.op import NoGradientError
from ...ops._core.operands import Shape, V, broadcast_shapes
from ..allowance import reserve
from .converters import (
    INEXACT,
    INT32,
    NUMBER,
    REAL,
    cast,
    common_shape,
    converts,
    declared,
    filled,
    require_rank,
    same_shape,
    size_along,
    widened,
)

_on_matrices = functools.partial(converts, kinds=INEXACT, always_deferred=True)


def _split_shape(x: V, is_square: bool = False) -> tuple[Any, Any, Any]:
    """The shape of the batch, or None, and the numbers of rows and columns."""
    require_rank(x, "a matrix", 2)
    if x.shape is None:
        return None, None, None
    *batch, rows, columns = x.shape
    if is_square and None not in (rows, columns) and rows != columns:
        raise ValueError(f"the matrices must be square, not of shape {x.shape}")
    return tuple(batch), rows, columns


def _batched(batch: Shape, *shapes: tuple[int | None, ...]) -> list[Shape]:
    return [None if batch is None else batch + shape for shape in shapes]


def _square_shapes(*ranks: int) -> Callable[..., list[Shape]]:
    """The rule for an op on square matrices whose outputs are numbers (0), vectors (1) or matrices (2)."""

    def rule(x: V, **attributes: Any) -> list[Shape]:
        batch, size, _ = _split_shape(x, is_square=True)
        return _batched(batch, *((size,) * rank for rank in ranks))

    return rule


def _square(x: V) -> V:
    _split_shape(x, is_square=True)
    return widened(x)


def _adjoint(x: V, is_wanted: bool = True) -> V:
    if not is_wanted:
        return x
    return f.swapaxes(declared("Conj", x) if x.dtype.kind == "c" else x, -1, -2)


def _lapack(function: str, *matrices: V, count: int = 1) -> list[V]:
    return linalg.LinearAlgebra(*matrices, function=function, num_outputs=count).results()


@_on_matrices("MatrixInverse", "T", shape=_square_shapes(2))
def inverse(x: V, *, adjoint: bool = False) -> V:
    return linalg.inv(_adjoint(_square(x), adjoint))


@_on_matrices("MatrixDeterminant", "T", shape=_square_shapes(0))
def determinant(x: V) -> list[V]:
    return _lapack("det", _square(x))


@_on_matrices("LogMatrixDeterminant", "T", outputs=("sign", "log_abs_determinant"), shape=_square_shapes(0, 0))
def log_determinant(x: V) -> list[V]:
    return list(linalg.slogdet(_square(x)))


@_on_matrices("Cholesky", "T", shape=_square_shapes(2))
def cholesky(x: V) -> list[V]:
    """A matrix that is not positive definite gets a triangle of NaN, and leaves the others of its batch alone."""
    x = _square(x)
    try:
        return _lapack("cholesky", x)
    except np.linalg.LinAlgError:
        if x.ndim > 2:
            return [f.stack([cholesky(each)[0] for each in f.unstack(x)])]
        return [tril(x * np.nan)]


def _solution_shape(a: V, b: V, *others: V, **attributes: Any) -> Shape:
    (batch, rows, columns), (other_batch, equations, count) = _split_shape(a, not others), _split_shape(b)
    common_shape((rows,), (equations,))
    return _batched(broadcast_shapes(batch, other_batch), (columns, count))[0]


@_on_matrices("MatrixSolve", "TT", shape=_solution_shape)
def solve(a: V, b: V, *, adjoint: bool = False) -> V:
    _solution_shape(a, b)
    return linalg.solve(_adjoint(widened(a), adjoint), widened(b))


@_on_matrices("MatrixTriangularSolve", "TT", shape=_solution_shape)
def solve_triangular(a: V, b: V, *, lower: bool = True, adjoint: bool = False) -> V:
    _solution_shape(a, b)
    return solve(tril(a) if lower else triu(a), b, adjoint=adjoint)


@_on_matrices("MatrixSolveLs", "TTf", shape=_solution_shape)
def least_squares(a: V, b: V, regularizer: V, *, fast: bool = True) -> V:
    """The fast form solves the normal equations. The other takes any rank, and ignores the regularizer."""
    _solution_shape(a, b, regularizer)
    a, b, (rows, columns) = widened(a), widened(b), a.shape[-2:]
    if not fast:
        return _lapack("pinv", a)[0] @ b
    ridge = cast(f.reshape(regularizer, ()), a.dtype) * np.eye(min(rows, columns), dtype=a.dtype)
    if rows >= columns:
        return linalg.solve(_adjoint(a) @ a + ridge, _adjoint(a) @ b)
    return _adjoint(a) @ linalg.solve(a @ _adjoint(a) + ridge, b)


@_on_matrices("Lu", "T", result=["T", "output_idx_type"], outputs=("lu", "p"), shape=_square_shapes(2, 1))
def lu(x: V, *, output_idx_type: np.dtype = INT32) -> list[V]:
    """Elimination with partial pivoting, in ops, since NumPy has none."""
    x, places = _square(x), np.arange(x.shape[-1])
    order = np.broadcast_to(places, x.shape[:-1])
    for step in places.tolist():
        magnitudes = abs(values(f.getitem(x, (..., slice(step, None), step))))
        if not magnitudes.any(-1).all():
            raise ValueError("the matrix is not invertible")
        pivots = step + magnitudes.argmax(-1, keepdims=True)
        swap = np.where(places == step, pivots, np.where(places == pivots, step, places))
        x, order = take_along_axis(x, swap[..., None], -2), np.take_along_axis(order, swap, -1)
        row, column = x[..., step : step + 1, :], x[..., step : step + 1]
        factors = column / row[..., step : step + 1]
        x = f.where(
            places[:, None] > step, f.where(places == step, factors, f.where(places > step, x - factors * row, x)), x
        )
    return [x, order]


class CompleteFactors(CompositeOp, name="tensorflow.complete_factors"):
    """The two factors of a "qr", or the singular vectors of an "svd", in full, which has no gradient."""

    num_outputs = 2

    def compute(self, *inputs: Any, function: str) -> Any:  # type: ignore[override]
        """Call NumPy."""
        if function == "qr":
            return list(np.linalg.qr(np.asarray(inputs[0]), "complete"))
        return list(np.linalg.svd(np.asarray(inputs[0]))[::2])

    def do_diff(self, grads: list[V]) -> list[V]:
        """Refuse."""
        raise NoGradientError("full_matrices has no gradient in Qr of a tall matrix, or Svd of a tall or wide one")


def _least(rows: int | None, columns: int | None) -> int | None:
    return None if rows is None or columns is None else min(rows, columns)


def _qr_shapes(x: V, *, full_matrices: bool) -> list[Shape]:
    batch, rows, columns = _split_shape(x)
    inner = rows if full_matrices else _least(rows, columns)
    return _batched(batch, (rows, inner), (inner, columns))


@_on_matrices("Qr", "T", outputs=("q", "r"), shape=_qr_shapes)
def qr(x: V, *, full_matrices: bool = False) -> list[V]:
    _, rows, columns = _split_shape(x)
    if full_matrices and rows > columns:
        return CompleteFactors(widened(x), function="qr").results()
    return list(factorisations.qr(widened(x)))


def _svd_shapes(x: V, *, compute_uv: bool, full_matrices: bool) -> list[Shape]:
    batch, *size = _split_shape(x)
    inner = _least(*size)
    shapes = _batched(batch, (inner,), *((length, length if full_matrices else inner) for length in size))
    return shapes if compute_uv else [shapes[0], (0,), (0,)]


@_on_matrices("Svd", "T", outputs=("s", "u", "v"), shape=_svd_shapes)
def svd(x: V, *, compute_uv: bool = True, full_matrices: bool = False) -> list[V]:
    _, rows, columns = _split_shape(x)
    left, singular, right = _lapack("svd", widened(x), count=3)
    if not compute_uv:
        return [singular, filled(x, (0,)), filled(x, (0,))]
    if full_matrices and rows != columns:
        left, right = CompleteFactors(widened(x), function="svd").results()
    return [singular, left, _adjoint(right)]


def _eigen_shapes(x: V, *, compute_v: bool) -> list[Shape]:
    shapes = _square_shapes(1, 2)(x)
    return shapes if compute_v else [shapes[0], (0,)]


@_on_matrices("SelfAdjointEigV2", "T", outputs=("e", "v"), shape=_eigen_shapes)
def eigen(x: V, *, compute_v: bool = True) -> list[V]:
    numbers, vectors = factorisations.eigh(_square(x))
    return [numbers, vectors if compute_v else filled(x, (0,))]


@converts("Cross", "TT", REAL, shape=same_shape)
def cross_product(a: V, b: V) -> V:
    require_rank(a, "each factor", 1)
    if size_along(a, -1) != 3 or sizes(a) != sizes(b):
        raise ValueError(f"its inputs must have one shape that ends in 3, not {a.shape} and {b.shape}")
    return cross(a, b)


def _einsum_shape(*operands: V, equation: str) -> Shape:
    terms, arrow, result = equation.partition("->")
    if "." in equation or not arrow:
        return None
    pairs = zip(terms.split(","), operands, strict=True)
    known = {label: size for term, x in pairs for label, size in zip(term, x.shape or (), strict=False) if size != 1}
    return tuple(map(known.get, result))


@converts("Einsum", "T*", NUMBER, shape=_einsum_shape)
def contract(*operands: V, equation: str) -> V:
    reserve(max((size for x in operands for size in sizes(x)), default=0))  # a repeated label is indexed
    return einsum(equation, *map(widened, operands))
