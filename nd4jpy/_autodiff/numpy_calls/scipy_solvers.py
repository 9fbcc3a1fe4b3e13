"""The linear solvers of `scipy.linalg`. Each rule solves the transposed system, with the factors if it has them."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from .complexes import conjugate
from .matrices import adjoint, by_ascent, by_columns, folded, half_triangle, outer, triangle, turned
from .routines import SolverRoutine, from_scipy, routine
from .scipy_linalg import is_stack, lu_parts, over_stack, require_matrices, swap_rows
from .table import Unsupported, implements, operand, rank, values

_linalg = functools.partial(from_scipy, "linalg")
_TRANSPOSES = {0: 0, "N": 0, 1: 1, "T": 1, 2: 2, "C": 2}


def _side(b: Any) -> V:
    if rank(b := operand(b)) not in (1, 2):
        raise Unsupported("a right-hand side that is not a vector or a matrix")
    return b


@routine(SolverRoutine, "scipy.solve", _linalg("solve"))
def _solve(a: V, b: V, z: V, g: V, *, lower: bool, check_finite: bool, **structure: str) -> list[Any]:
    back = _solve(turned(a), g, lower=not lower, check_finite=False, **structure)

    def of_matrix() -> V:
        gradient, kind = outer(-back, z), structure.get("assume_a", "gen")[:3]
        if kind in ("dia", "tri"):
            steps = np.arange(a.shape[-1])
            return f().where(abs(steps[:, None] - steps) <= (kind == "tri"), gradient, 0)
        if kind == "sym":
            return half_triangle(gradient + turned(gradient), lower)
        return folded(gradient, lower) if kind in ("her", "pos") else gradient

    return [of_matrix, back]


@implements("scipy.linalg.solve")
def solve(
    a: Any, b: Any, lower: bool = False, overwrite_a: bool = False, overwrite_b: bool = False,
    check_finite: bool = True, assume_a: Any = None, transposed: bool = False,
) -> V:  # fmt: skip
    if rank(a := operand(a)) < 2 or not rank(b := operand(b)):
        raise Unsupported("a number for a matrix or a vector")
    if assume_a in ("lower triangular", "upper triangular"):
        return solve_triangular(a, b, int(transposed), assume_a.startswith("lower"), check_finite=check_finite)
    if transposed:
        a, lower = turned(a), not lower
    structure = {} if assume_a is None else {"assume_a": assume_a}
    return by_columns(_solve, a, b, lower=lower, check_finite=check_finite, **structure)


@routine(SolverRoutine, "scipy.solve_triangular", _linalg("solve_triangular"))
def _triangular(a: V, b: V, z: V, g: V, *, trans: int, lower: bool, unit_diagonal: bool, **_: Any) -> list[Any]:
    back = _triangular(a, g, trans=1 - trans, lower=lower, unit_diagonal=unit_diagonal, check_finite=False)
    return [lambda: triangle(outer(z, -back) if trans else outer(-back, z), lower, unit_diagonal), back]


def _without_conjugation(a: Any, trans: Any) -> tuple[V, int]:
    if trans not in _TRANSPOSES:
        raise Unsupported(f"trans={trans!r}")
    return (conjugate(a), 1) if _TRANSPOSES[trans] == 2 else (operand(a), _TRANSPOSES[trans])


@implements("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False, overwrite_b: bool = False,
    check_finite: bool = True,
) -> V:  # fmt: skip
    a, trans = _without_conjugation(a, trans)
    options = {"lower": lower, "unit_diagonal": unit_diagonal, "check_finite": check_finite}
    return by_columns(_triangular, a, b, trans=trans, **options)


@routine(SolverRoutine, "scipy.cho_solve", lambda c, b, lower, **check: _linalg("cho_solve")((c, lower), b, **check))
@by_ascent(1)
def _cho_solve(c: V, b: V, z: V, g: V, *, lower: bool, **_: Any) -> list[Any]:
    back = _cho_solve(c, g, lower=lower, check_finite=False)

    def of_factor() -> V:
        left = triangle(c if lower else adjoint(c), True)
        of_left = -outer(back, turned(left) @ conjugate(z)) - outer(z, turned(left) @ conjugate(back))
        return triangle(of_left if lower else adjoint(of_left), lower)

    return [of_factor, back]


@implements("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True) -> V:
    c, lower = c_and_lower
    if is_stack(c := operand(c), b := operand(b)):
        flags = operand(values(lower))
        return over_stack(lambda c, b, lower: cho_solve((c, lower), b, False, check_finite), (c, 2), (b, 2), (flags, 0))
    require_matrices(c)
    return _cho_solve(c, _side(b), lower=bool(lower), check_finite=check_finite)


def _run_lu_solve(lu: np.ndarray, b: np.ndarray, pivots: np.ndarray, **options: Any) -> np.ndarray:
    return _linalg("lu_solve")((lu, pivots.copy()), b, **options)  # SciPy writes into the pivots for a moment


@routine(SolverRoutine, "scipy.lu_solve", _run_lu_solve)
def _lu_solve(lu: V, b: V, pivots: V, z: V, g: V, *, trans: int, **_: Any) -> list[Any]:
    back = _lu_solve(lu, g, pivots, trans=1 - trans, check_finite=False)

    def of_factors() -> V:
        (lower, upper), (left, right) = lu_parts(lu), (z, -back) if trans else (-back, z)
        left = swap_rows(left, pivots, undo=False)
        return triangle(outer(left, upper @ right), True, True) + triangle(outer(turned(lower) @ left, right), False)

    return [of_factors, back]


@implements("scipy.linalg.lu_solve")
def lu_solve(lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True) -> V:
    lu, trans = _without_conjugation(lu_and_piv[0], trans)
    if is_stack(lu, b := operand(b)):
        pairs = (lu, 2), (operand(lu_and_piv[1]), 1), (b, 2)
        return over_stack(lambda lu, pivots, b: lu_solve((lu, pivots), b, trans, False, check_finite), *pairs)
    require_matrices(lu)
    return _lu_solve(lu, _side(b), lu_and_piv[1], trans=trans, check_finite=check_finite)


# Bands. Row `above + k` of the storage holds the matrix's elements [j + k, j].


def _band_of_outer(left: V, right: V, below: int, above: int) -> V:
    """`outer(left, right)`, as a band."""
    padded = f().pad(left, [(above, below), *[(0, 0)] * (left.ndim - 1)])
    rows = [padded[start : start + right.shape[0]] * right for start in range(above + below + 1)]
    return f().stack([f().sum(row, 1) for row in rows] if left.ndim == 2 else rows, 0)


def _run_banded(ab: np.ndarray, b: np.ndarray, *, below: int, above: int, transposed: bool, **check: Any) -> Any:
    if transposed:
        ab = np.array([np.roll(row, place - above) for place, row in enumerate(ab)][::-1])
    return _linalg("solve_banded")((above, below) if transposed else (below, above), ab, b, **check)


@routine(SolverRoutine, "scipy.solve_banded", _run_banded)
def _banded(ab: V, b: V, z: V, g: V, *, below: int, above: int, transposed: bool, **_: Any) -> list[Any]:
    back = _banded(ab, g, below=below, above=above, transposed=not transposed, check_finite=False)
    return [lambda: _band_of_outer(*((z, -back) if transposed else (-back, z)), below, above), back]


@implements("scipy.linalg.solve_banded")
def solve_banded(
    l_and_u: Any, ab: Any, b: Any, overwrite_ab: bool = False, overwrite_b: bool = False, check_finite: bool = True
) -> V:
    if is_stack(ab := operand(ab), b := operand(b)):
        return over_stack(functools.partial(solve_banded, l_and_u, check_finite=check_finite), (ab, 2), (b, 2))
    require_matrices(ab)
    below, above = map(int, l_and_u)
    return _banded(ab, _side(b), below=below, above=above, transposed=False, check_finite=check_finite)


@routine(SolverRoutine, "scipy.solveh_banded", _linalg("solveh_banded"))
@by_ascent(1)
def _hermitian_banded(ab: V, b: V, z: V, g: V, *, lower: bool, **_: Any) -> list[Any]:
    back = _hermitian_banded(ab, g, lower=lower, check_finite=False)

    def of_band() -> V:
        reach = (ab.shape[0] - 1, 0) if lower else (0, ab.shape[0] - 1)
        band = -_band_of_outer(back, conjugate(z), *reach) - _band_of_outer(z, conjugate(back), *reach)
        return f().where(np.arange(ab.shape[0])[:, None] == reach[1], 0.5 * band, band)

    return [of_band, back]


@implements("scipy.linalg.solveh_banded")
def solveh_banded(
    ab: Any, b: Any, overwrite_ab: bool = False, overwrite_b: bool = False, lower: bool = False,
    check_finite: bool = True,
) -> V:  # fmt: skip
    if is_stack(ab := operand(ab), b := operand(b)):
        return over_stack(functools.partial(solveh_banded, lower=lower, check_finite=check_finite), (ab, 2), (b, 2))
    require_matrices(ab)
    return _hermitian_banded(ab, _side(b), lower=lower, check_finite=check_finite)
