"""The factorisations of `np.linalg`, and least squares. `scipy_linalg` shares their rules."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops._core.operands import V
from ...ops._core.symbol import functions as f
from ..lost_gradient import lost_gradient
from .complexes import conjugate, is_complex
from .linear_algebra import LinearAlgebra, named, solve
from .matrices import (
    adjoint,
    by_ascent,
    folded,
    half_triangle,
    identity_like,
    outer,
    over_gaps,
    real_part,
    substitute,
    turned,
)
from .routines import FactorRoutine, routine
from .selecting import diagonal
from .table import Unsupported, dtype_of, implements, operand, refuse_graphs, sizes, values


@by_ascent(1)
def cholesky_rule(a: V, z: V, g: V, *, upper: bool = False, **_: Any) -> list[V]:
    top, g = (z, adjoint(g)) if upper else (adjoint(z), g)
    halfway = substitute(top, half_triangle(top @ g), lower=False)
    return [folded(substitute(top, adjoint(halfway), lower=False), not upper)]


_cholesky = routine(LinearAlgebra, "cholesky", np.linalg.cholesky)(cholesky_rule)
implements("linalg.cholesky")(lambda a, *, upper=False: _cholesky(a, **({"upper": True} if upper else {})))


# Eigenvalues


def _twist(vectors: V, g: V) -> V:
    return f().sum(np.imag(conjugate(vectors) * g), -2, keepdims=True)


def _with_phase_held(vectors: V, g: V, pivots: V, twist: V = 0) -> V:
    """LAPACK turns each complex vector to make one element real. `pivots` has that element, and zeros elsewhere."""
    twist = twist + _twist(vectors, g)
    weight = f().sum(pivots * pivots, -2, keepdims=True)
    is_held = weight > np.finfo(pivots.dtype).eps  # an element that is all rounding error fixes no phase
    return g - 1j * (f().where(is_held, twist, 0) * pivots / f().where(is_held, weight, 1))


def eigenvector_mix(values: V, vectors: V, of_values: V, of_vectors: V) -> V:
    """The direction of ascent for a Hermitian matrix is this times the adjoint of its eigenvectors."""
    return vectors * of_values[..., None, :] + vectors @ over_gaps(adjoint(vectors) @ of_vectors, values)


@by_ascent(2)
def eigh_rule(a: V, values: V, vectors: V, of_values: V, of_vectors: V, UPLO: str = "L", **_: Any) -> list[V]:
    lower = UPLO.upper() == "L"
    if is_complex(vectors) and vectors.shape[-1]:
        row = identity_like(vectors)[:, [0 if lower else -1]]
        of_vectors = _with_phase_held(vectors, of_vectors, f().where(row, np.real(vectors), 0))
    return [folded(eigenvector_mix(values, vectors, of_values, of_vectors) @ adjoint(vectors), lower)]


_eigh = routine(LinearAlgebra, "eigh", np.linalg.eigh, 2)(eigh_rule)


@implements("linalg.eigh")
def eigh(a: V, UPLO: str = "L") -> Any:
    return named("eigh", _eigh(a, **({} if UPLO == "L" else {"UPLO": UPLO})))


implements("linalg.eigvalsh")(lambda a, UPLO="L": eigh(a, UPLO)[0])


def _complex_eig(a: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(part.astype(np.result_type(part, 1j)) for part in np.linalg.eig(a))


@by_ascent(2)
def eig_rule(a: V, values: V, vectors: V, of_values: V, of_vectors: V, **_: Any) -> list[V]:
    real = f().where(np.imag(vectors) == 0, np.real(vectors), 0)
    pivots = f().where(abs(real) == f().max(abs(real), -2, keepdims=True), real, 0)
    of_vectors = _with_phase_held(vectors, of_vectors, pivots)
    stretch = f().sum(np.real(conjugate(vectors) * of_vectors), -2, keepdims=True)  # the vectors keep unit length
    mixed = over_gaps(adjoint(vectors) @ (of_vectors - vectors * stretch), conjugate(values))
    return [solve(adjoint(vectors), f().where(identity_like(a), of_values[..., None], mixed) @ adjoint(vectors))]


_eig = routine(FactorRoutine, "eig", _complex_eig, 2)(eig_rule)


@implements("linalg.eig")
def eig(a: V) -> Any:
    refuse_graphs(a)
    parts = _eig(a)
    stays_complex = is_complex(a) or np.linalg.eigvals(np.eye(1)).dtype.kind == "c" or values(parts[0]).imag.any()
    return named("eig", parts if stays_complex else map(np.real, parts))


implements("linalg.eigvals")(lambda a: eig(a)[0])


# Singular values


def _quotient(x: V, y: V) -> V:
    return x / f().where((x == 0) & (y == 0), 1, y)


@by_ascent(3)
def svd_rule(a: V, u: V, s: V, vh: V, of_u: V, of_s: V, of_vh: V, **_: Any) -> list[V]:
    """A pair of complex vectors shares a phase. LAPACK fixes it by a real first element, unless `a` is far too wide."""
    if a.shape[-2] < a.shape[-1]:
        return [adjoint(_tall_svd_rule(adjoint(vh), s, adjoint(u), adjoint(of_vh), of_s, adjoint(of_u)))]
    return [_tall_svd_rule(u, s, vh, of_u, of_s, of_vh)]


def _without_complement(basis: V, g: V, count: int) -> tuple[V, V]:
    """The first columns of a unitary matrix, with their direction of ascent, to which the other columns add."""
    if basis.shape[-1] <= count:
        return basis, g
    others, of_others = basis[..., count:], g[..., count:]
    if (others.shape[-1] > 1 or is_complex(basis)) and (given := values(of_others)).any():
        turning = values(others).conj().mT @ given
        if abs(turning - turning.conj().mT).max() > precision_of(basis) ** 0.5 * abs(given).max():
            raise lost_gradient("the extra vectors of a full QR or SVD are arbitrary; only their span has a gradient")
    return basis[..., :count], g[..., :count] - others @ (adjoint(of_others) @ basis[..., :count])


def _tall_svd_rule(u: V, s: V, vh: V, of_u: V, of_s: V, of_vh: V) -> V:
    u, of_u = _without_complement(u, of_u, s.shape[-1])
    if is_complex(u) and s.shape[-1]:
        pivots = f().where(identity_like(vh)[:, :1] & (np.imag(turned(vh)) == 0), np.real(turned(vh)), 0)
        of_vh = adjoint(_with_phase_held(adjoint(vh), adjoint(of_vh), pivots, _twist(u, of_u)))
    left, right = adjoint(u) @ of_u, vh @ adjoint(of_vh)
    row, column = s[..., None, :], s[..., None]
    turning = over_gaps((left - adjoint(left)) * row + column * (right - adjoint(right)), s * s)
    if is_complex(u):
        of_s = of_s + 0.5j * _quotient(np.imag(diagonal(left - right, 0, -2, -1)), s)
    gradient = (u * of_s[..., None, :] + u @ turning) @ vh
    return gradient + _quotient(of_u - u @ left, row) @ vh if u.shape[-2] > u.shape[-1] else gradient


_svd = routine(LinearAlgebra, "svd", lambda a, full_matrices=False: np.linalg.svd(a, full_matrices), 3)(svd_rule)
singular_values = implements("linalg.svdvals")(lambda x: _svd(x)[1])


@implements("linalg.svd")
def svd(a: V, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not compute_uv:
        return singular_values(a)
    return named("svd", _svd(a, full_matrices=bool(full_matrices)))


@by_ascent(2)
def qr_rule(a: V, q: V, r: V, of_q: V, of_r: V, **_: Any) -> list[V]:
    count, rest = min(a.shape[-2:]), []
    if count < q.shape[-1]:
        (q, of_q), r, of_r = _without_complement(q, of_q, count), r[..., :count, :], of_r[..., :count, :]
    if count < r.shape[-1]:  # the columns past the square ones are only turned by q
        of_q, rest = of_q + q @ (r[..., count:] @ adjoint(of_r[..., count:])), [q @ of_r[..., count:]]
        r, of_r = r[..., :count], of_r[..., :count]
    mixed = half_triangle(r @ adjoint(of_r) - adjoint(of_q) @ q)
    square = adjoint(substitute(r, adjoint(of_q + q @ (mixed + adjoint(mixed))), lower=False))
    return [f().concat([square, *rest], -1) if rest else square]


_qr = routine(LinearAlgebra, "qr", np.linalg.qr, 2)(qr_rule)


@implements("linalg.qr")
def qr(a: V, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "r", "complete"):
        raise Unsupported(f"mode={mode!r}")
    return _qr(a)[1] if mode == "r" else named("qr", _qr(a, mode=mode))


# Least squares. The rules hold while the rank stays the same.


@by_ascent(1)
def pinv_rule(a: V, z: V, g: V, **_: Any) -> list[V]:
    back, inner = adjoint(z), adjoint(g)
    of_range, of_null_space = inner @ (z @ back), back @ (z @ inner)
    return [-back @ (g @ back) + (of_range - a @ (z @ of_range)) + (of_null_space - of_null_space @ z @ a)]


_pinv = routine(LinearAlgebra, "pinv", np.linalg.pinv)(pinv_rule)


def precision_of(a: V) -> float:
    """The relative error of rounding in LAPACK's work on `a`."""
    return float(np.finfo(np.result_type(dtype_of(a), np.float32)).eps)


def truncated_inverse(a: V, relative: float, absolute: float = 0) -> V | None:
    """The pseudo-inverse, if the cutoff drops more than rounding error. The usual rules take what is dropped for 0."""
    noise = 10 * precision_of(a) * max(sizes(a)[-2:])
    if relative <= noise and not absolute:
        return None
    u, s, vh = _svd(a)
    lengths = values(s)
    kept = lengths > absolute + relative * lengths[..., :1]
    if np.all(kept | (lengths <= noise * lengths[..., :1])):
        return None
    return adjoint(vh) @ (f().where(kept, 1 / f().where(kept, s, 1), 0)[..., None] * adjoint(u))


@implements("linalg.pinv")
def pinv(a: V, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ...) -> V:
    if hermitian:
        lower = half_triangle(a)
        a = lower + adjoint(lower)
    if rtol is not ...:
        if rcond is not None:
            raise ValueError("`rtol` and `rcond` can't be both set.")
        rcond = precision_of(a) * max(sizes(a)[-2:]) if rtol is None else rtol
    if rcond is None:
        return _pinv(a)
    if np.ndim(rcond):
        raise Unsupported("a cutoff for each matrix")
    truncated = truncated_inverse(a, rcond := float(values(rcond)))
    return _pinv(a, rcond=rcond) if truncated is None else truncated


@routine(LinearAlgebra, "known_singular_values", lambda a, s: s)
def _known_singular_values(a: V, s: V, z: V, g: V) -> list[V]:
    u, _, vh = _svd(a)
    return [conjugate(u * g[..., None, :] @ vh)]


def least_squares_rule(a: V, b: V, x: V, count: V, s: V, g: V, *_: V, rcond: float, **options: Any) -> list[Any]:
    inverse, g = _pinv(a, rcond=rcond), conjugate(g)
    back = adjoint(inverse) @ g

    def of_matrix() -> V:
        in_range = outer(conjugate(b - a @ x), inverse @ back) - outer(conjugate(back), x)
        return in_range + outer(conjugate(adjoint(inverse) @ x), g - inverse @ (a @ g))

    return [of_matrix, lambda: conjugate(back)]


def without_residuals(found: Any) -> tuple[Any, ...]:
    """Their shape depends on the rank, so `least_squares` finds them apart."""
    return found[0], *found[2:]


_lstsq = routine(LinearAlgebra, "lstsq", lambda a, b, rcond: without_residuals(np.linalg.lstsq(a, b, rcond)), 3)(
    least_squares_rule
)


def least_squares(solver: Any, a: V, b: V, rcond: float, **settings: Any) -> tuple[V, V | None, Any, V]:
    """The solution, each column's squared residual if the rank is full and there is one, the rank and the spectrum."""
    x, count, s = solver(a, b, rcond=rcond, **settings)
    count, residuals = values(count)[()], None
    if count == a.shape[1] < a.shape[0]:
        errors = b - a @ x
        residuals = f().sum(real_part(errors * conjugate(errors)), 0)
    elif count < min(a.shape) and (truncated := truncated_inverse(a, rcond)) is not None:
        x = truncated @ b
    return x, residuals, count, _known_singular_values(a, f().stop_gradient(s))


@implements("linalg.lstsq")
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    refuse_graphs(a := operand(a), b := operand(b))
    precision = float(np.finfo(float).eps)  # NumPy solves in double precision
    rcond = precision * max(sizes(a), default=1) if rcond is None else float(rcond) if rcond >= 0 else precision / 2
    x, residuals, count, s = least_squares(_lstsq, a, b, rcond)
    return x, np.empty(0, s.dtype) if residuals is None else residuals.reshape(-1), count, s
