"""What the rules of linear algebra share: transposes, triangles, and solving with a triangle."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .arranging import swapaxes
from .complexes import conjugate, is_complex
from .routines import LinearRoutine, Rule, SolverRoutine, routine
from .selecting import tril, triu
from .table import operand, rank

_BLOCK = 32  # rows that are solved for at once, which leaves most of the work to matrix products


def turned(x: V) -> V:
    """The transpose of each matrix."""
    return swapaxes(x, -1, -2)


def adjoint(x: V) -> V:
    """The conjugate transpose of each matrix."""
    return turned(conjugate(x))


def outer(left: V, right: V) -> V:
    """The sum of the outer products of their columns. A vector is one column."""
    return left[:, None] * right if left.ndim == 1 else left @ turned(right)


def triangle(x: V, lower: bool, strict: bool = False) -> V:
    """One triangle, without the diagonal if `strict`."""
    return tril(x, -int(strict)) if lower else triu(x, int(strict))


def identity_like(x: V) -> np.ndarray:
    """A mask of the diagonal of a square matrix."""
    return np.eye(x.shape[-1], dtype=bool)


def _halved(x: np.ndarray, *, lower: bool) -> np.ndarray:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise np.linalg.LinAlgError(f"square matrices are needed, not an array of shape {x.shape}")
    kept, steps = (np.tril if lower else np.triu)(x).astype(np.result_type(x, 0.5), copy=False), np.arange(x.shape[-1])
    kept[..., steps, steps] *= 0.5
    return kept


_half_triangle: Any = routine(LinearRoutine, "half_triangle", _halved)(lambda x, z, g, lower: [half_triangle(g, lower)])


def half_triangle(x: V, lower: bool = True) -> V:
    """One triangle, with the diagonal halved."""
    return _half_triangle(x, lower=lower)


def folded(gradient: V, lower: bool) -> V:
    """The gradient of a Hermitian matrix, moved into the one triangle that is read."""
    return half_triangle(gradient + adjoint(gradient), lower)


def by_ascent(outputs: int) -> Callable[[Rule], Rule]:
    """For a rule that takes and gives directions of steepest ascent, which are the conjugates of gradients."""

    def decorate(rule: Rule) -> Rule:
        def conjugated(*values: V, **settings: Any) -> list[Any]:
            found = rule(*values[:-outputs], *map(conjugate, values[-outputs:]), **settings)
            return [lambda each=each: conjugate(each() if callable(each) else each) for each in found]

        return conjugated

    return decorate


def over_gaps(numerators: V, values: V) -> V:
    """numerators[i, j] / (values[j] - values[i]), but 0 on the diagonal and for 0 / 0."""
    gaps = values[..., None, :] - values[..., None]
    unused = identity_like(values) | ((gaps == 0) & (numerators == 0))
    return f().where(unused, 0, numerators / f().where(unused, 1, gaps))


def real_part(x: V) -> V:
    """`np.real`, with no op for a real value."""
    return np.real(x) if is_complex(x) else x


def by_columns(solver: Callable[..., V], a: Any, b: Any, *others: Any, **settings: Any) -> V:
    """Solve with a stack of matrices. A vector becomes a column, lest its stack of solutions pass for a matrix."""
    a, b = operand(a), operand(b)
    if rank(b) == 1 and (a.shape is None or a.ndim > 2):
        return solver(a, b[:, None], *others, **settings)[..., 0]
    return solver(a, b, *others, **settings)


def _substituted(a: np.ndarray, b: np.ndarray, *, lower: bool) -> np.ndarray:
    """NumPy has no triangular solver. SciPy's would wake a second pool of threads, which then fights NumPy's."""
    x = np.empty(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], np.result_type(a, b))
    for start in range(0, b.shape[-2], _BLOCK)[:: 1 if lower else -1]:
        rows = slice(start, start + _BLOCK)
        known, block = slice(start) if lower else slice(start + _BLOCK, None), a[..., rows, rows]
        # An upper triangle is its own LU factorisation, so LAPACK does not pivot.
        inverse = np.linalg.inv(np.triu(block.mT if lower else block))
        rest = b[..., rows, :] - a[..., rows, known] @ x[..., known, :]
        x[..., rows, :] = (inverse.mT if lower else inverse) @ rest
    return x


@routine(SolverRoutine, "substitute", _substituted)
def substitute(a: V, b: V, z: V, g: V, *, lower: bool) -> list[Any]:
    """Solve with one triangle of `a`, for a matrix `b`."""
    back = substitute(turned(a), g, lower=not lower)
    return [lambda: triangle(outer(-back, z), lower), back]
