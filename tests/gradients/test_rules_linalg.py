"""Gradients of `np.linalg`, `scipy.linalg` and the sparse solvers."""

import numpy as np
import pytest
from numpy import linalg as la
from rule_checks import check_rules

import nd4jpy as nd

sla = pytest.importorskip("scipy.linalg")
sparse = pytest.importorskip("scipy.sparse")
sparse_linalg = pytest.importorskip("scipy.sparse.linalg")
pytestmark = pytest.mark.usefixtures("either_path")

HEAVY = np.diag([5.0, 7.0, 9.0, 11.0])
SPARSE = sparse.csr_array(HEAVY + np.eye(4, k=1) - 2 * np.eye(4, k=-2))


def low_rank(a):
    return a[:, :2] @ a[:2, :3]


def rebuilt(u, s, vh):
    return s, u @ vh, abs(u)


def band(a, rows, middle):
    return a[:rows] - HEAVY[:rows] + 8 * (np.arange(rows) == middle)[:, None]


# Each takes a matrix with a heavy diagonal and no symmetry, so that reading the wrong triangle shows, and another.
CASES = {
    "solve": lambda a, b: [la.solve(a, b), la.solve(a, b[0]), la.solve(np.stack([a, a.T]), b[0]), la.inv(a)],
    "det": lambda a, b: [la.det(b), *la.slogdet(a), la.det(np.stack([a, b])), sla.det(b)],
    "cholesky": lambda a, b: [la.cholesky(a), la.cholesky(a, upper=True), sla.cholesky(a), sla.cholesky(a, True)],
    "eigh": lambda a, b: [*la.eigh(a), *la.eigh(a, "U"), la.eigvalsh(np.stack([a, b]), "U")],
    "eig": lambda a, b: [*la.eig(a), *la.eig(b), la.eigvals(b), *sla.eig(b), sla.eigvals(a)],
    "svd": lambda a, b: [*rebuilt(*la.svd(a)), *rebuilt(*la.svd(a[:3], False)), *rebuilt(*sla.svd(a[:, :2], False))],
    "qr": lambda a, b: [*la.qr(a[:, :3]), *la.qr(a[:2]), la.qr(a, "r"), *sla.qr(a), *sla.qr(a[:, :2], mode="r")],
    "pinv": lambda a, b: [la.pinv(a[:3]), la.pinv(low_rank(a), 1e-9), la.pinv(a, hermitian=True), sla.pinv(a[:, :2])],
    "truncated": lambda a, b: [la.pinv(a, rtol=0.55), sla.pinv(a, atol=6.1), la.lstsq(a, b, 0.55)[0]],
    "lstsq": lambda a, b: [*la.lstsq(a[:, :2], b), *la.lstsq(a[:3], b[0, :3]), *sla.lstsq(a[:, :3], b[0])],
    "lstsq of low rank": lambda a, b: la.lstsq(low_rank(a), b[0], 1e-9)[:3],
    "norms": lambda a, b: [la.norm(b, order) for order in (None, 1, 2, "nuc", np.inf)] + [sla.norm(b[0], 3)],
    "cond": lambda a, b: [la.cond(a), la.cond(a, "fro"), la.cond(a, -2), sla.svdvals(b), sla.inv(a)],
    "conjugating": lambda a, b: [
        np.vdot(a, b), np.vecdot(a, b), np.var(b, 0), np.std(b), np.nanvar(b), np.cov(b), np.corrcoef(b),
        np.correlate(a.ravel(), b.ravel()[:6], "same"), np.correlate(a[0], b.ravel(), "full"),
    ],
    "scipy solve": lambda a, b: [sla.solve(a, b[0])] + [
        sla.solve(a, b, lower, assume_a=kind) for kind in ("sym", "her", "pos") for lower in (False, True)
    ],
    "triangular": lambda a, b: [sla.solve_triangular(a, b, trans, trans == 1, trans == 2) for trans in (0, 1, 2)],
    "cho_solve": lambda a, b: [sla.cho_solve(sla.cho_factor(a), b), sla.cho_solve((a, True), b[0])],
    "lu": lambda a, b: [sla.lu_factor(a[::-1])[0]]
    + [sla.lu_solve(sla.lu_factor(a[[2, 0, 3, 1]]), b[0] if trans else b, trans) for trans in (0, 1, 2)],
    "banded": lambda a, b: [sla.solve_banded((1, 1), band(a, 3, 1), b[0]), sla.solve_banded((2, 1), band(a, 4, 1), b)],
    "hermitian band": lambda a, b: [
        sla.solveh_banded(band(a, 3, 2), b), sla.solveh_banded(band(a, 2, 0), b[0], lower=True),
    ],
    "scipy eigh": lambda a, b: [
        *map(np.square, sla.eigh(a)),  # the default driver's signs jump about
        *sla.eigh(a, lower=False, subset_by_index=[0, 1]), sla.eigvalsh(b, a, lower=False),
    ],
    "functions": lambda a, b: [sla.expm(b), sla.expm(np.stack([b, a / 9])), sla.sqrtm(a)],
    "equations": lambda a, b: [
        sla.solve_sylvester(a, a[:2, :2], b[:, :2]), sla.solve_continuous_lyapunov(a, b),
        sla.solve_discrete_lyapunov(b / 4, a),
    ],
    "patterns": lambda a, b: [
        sla.toeplitz(b[0]), sla.toeplitz(b[0], a[1, :3]), sla.circulant(b[1]), sla.hankel(b[0]),
        sla.hankel(b[0], a[0]), sla.block_diag(a, b[0], [[1]]),
    ],
    "spsolve": lambda a, b: [sparse_linalg.spsolve(SPARSE, b[0]), sparse_linalg.spsolve(SPARSE.tocsc() * 1j, b)],
}  # fmt: skip
REAL_CASES = {
    "structures": lambda a, b: [sla.solve(a, b, transposed=True), sla.solve(a, b, assume_a="sym", transposed=True)] + [
        sla.solve(a, b, assume_a=kind) for kind in ("diagonal", "tridiagonal", "upper triangular", "lower triangular")
    ],
    "generalised": lambda a, b: [*sla.eigh(b, a), *sla.eigh(b, a, lower=False, subset_by_index=(1, 2))],
    "tridiagonal": lambda a, b: [
        *sla.eigh_tridiagonal(np.diag(a), b[0, :3]), *sla.eigh_tridiagonal(np.diag(a), b[0, :3], False, "i", (0, 1)),
    ],
    "splu": lambda a, b: [sparse_linalg.splu(SPARSE.tocsc()).solve(b, trans) for trans in "NTH"],
}  # fmt: skip


@pytest.mark.parametrize("name", CASES | REAL_CASES)
def test_real(name):
    check_rules(lambda x: (CASES | REAL_CASES)[name](x[0] + HEAVY, x[1]), (2, 4, 4))


@pytest.mark.parametrize("name", CASES)
def test_complex(name):
    off_diagonal = 1j * (1 - np.eye(4))
    check_rules(lambda x: CASES[name](x[0] + off_diagonal * x[2] + HEAVY, x[1] + 1j * x[3]), (4, 4, 4))


def test_a_large_cholesky_factor():
    check_rules(lambda x: la.cholesky(x + 70 * np.eye(70)), (70, 70))


def test_the_determinant_of_a_singular_matrix():
    singular = np.array([[3.0, 6.0], [1.0, 2.0]])
    np.testing.assert_allclose(nd.grad(la.det)(singular), [[2, -1], [-6, 3]])
    np.testing.assert_allclose(nd.hessian(la.det)(singular).reshape(4, 4), np.diag([1, -1, -1, 1])[::-1], atol=1e-14)
    np.testing.assert_array_equal(nd.grad(la.det)(np.zeros((3, 3))), 0)


def test_the_third_derivative_of_a_determinant():
    check_rules(nd.grad(la.det), (3, 3))


def test_scipy_checks_values_on_every_call():
    gradient = nd.grad(lambda a: sla.cho_factor(a)[0].sum())
    for _ in range(3):
        gradient(HEAVY)
    with pytest.raises(la.LinAlgError):
        gradient(-HEAVY)
    with pytest.raises(ValueError, match="infs or NaNs"):
        gradient(HEAVY + np.nan)
