"""Gradients for the less usual shapes and arguments of NumPy's and SciPy's functions."""

import numpy as np
import pytest
from numpy import linalg as la
from rule_checks import check_rules

import nd4jpy as nd

sla, special = pytest.importorskip("scipy.linalg"), pytest.importorskip("scipy.special")
pytestmark = pytest.mark.usefixtures("either_path")
HEAVY = 4 * np.eye(4)


def projector(columns):
    return columns @ columns.conj().T


def stacked_solves(a, b):
    stack, bands = np.stack([a, b]) + HEAVY, np.stack([a, b])[:, :2] + [[0], [5]]
    return [
        sla.cho_solve(sla.cho_factor(stack), b), sla.lu_solve(sla.lu_factor(stack), b[0]), *sla.lu(stack),
        sla.solve_banded((0, 1), bands, b), sla.solveh_banded(bands, b[0]), *sla.qr(stack),
    ]  # fmt: skip


MATRICES = {
    "svd": lambda a, b: [*la.svd(a), projector(la.svd(a[:, :2])[0][:, 2:]), projector(sla.null_space(a[:2]))],
    "qr": lambda a, b: [projector(la.qr(a[:, :2], "complete")[0][:, 1:]), *sla.qr(a, pivoting=True)],
    "lu": lambda a, b: [*sla.lu(a), *sla.lu(a[:3], True), *sla.lu(a[:, :2], p_indices=True)],
    "eig": lambda a, b: [*sla.eig(a), sla.eigvals(b)],
    "logm": lambda a, b: sla.logm(a + HEAVY),
    "tensorsolve": lambda a, b: la.tensorsolve((a + HEAVY).reshape(2, 2, 4), b[:2, :2]),
}
REAL = {
    "null vector": lambda a, b: la.svd(a[:3])[2][-1],
    "stacks": stacked_solves,
    "spaces": lambda a, b: [
        *np.linspace(a[0], b[0], 3, retstep=True, axis=1), np.logspace(a[0, 0], 2, 3, base=b[0] + 2),
        np.geomspace(a[0] + 2, 9, 4, False),
    ],
    "spreads": lambda a, b: [np.var(a, 0, where=HEAVY == 0), np.std(a, correction=1), np.nanstd(a, 1, float)],
    "quantiles": lambda a, b: [np.quantile(a, [0.2, 0.7], 1, method=each) for each in ("nearest", "hazen", "midpoint")],
    "products": lambda a, b: [
        np.cross(a[:3], b[:3], 0, 0, 0), np.einsum(a, [0, 1], b, [1, 2], [2, 0]), np.polymul(a[0] * [0, 1, 1, 1], b[0]),
    ],
    "edges": lambda a, b: [np.ediff1d(a, b[0], 1.0), np.pad(a, 2, "linear_ramp"), np.interp(a, [0.1], b[0, :1], 3.0)],
}  # fmt: skip


@pytest.mark.parametrize("name", MATRICES | REAL)
def test_real(name):
    check_rules(lambda x: (MATRICES | REAL)[name](*x), (2, 4, 4))


@pytest.mark.parametrize("name", MATRICES)
def test_complex(name):
    check_rules(lambda x: MATRICES[name](x[0] + 1j * x[1], x[1] + 1j * x[2]), (3, 4, 4))


def test_arbitrary_basis_vectors_are_refused():
    with pytest.raises(nd.LostGradientError, match="only their span"):
        nd.grad(lambda a: la.svd(a)[0][0, -1])(np.vander(np.arange(4.0), 2))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *[(f"eval_{name}", ()) for name in ("legendre", "chebyt", "chebyu", "hermite", "hermitenorm", "laguerre")],
        *[(f"spherical_{kind}n", ()) for kind in "jyik"],
        ("eval_genlaguerre", (0.5,)), ("eval_gegenbauer", (0.5,)), ("eval_jacobi", (0.5, 0.2)), ("lpmv", (3,)),
        ("hyperu", (1.5,)), ("struve", ()), ("modstruve", ()),
    ],
)  # fmt: skip
def test_families(name, parameters):
    check_rules(lambda x: getattr(special, name)(np.arange(4), *parameters, x), 4, 0.2, 0.9)


@pytest.mark.parametrize("name", "gammainc gammaincc gammaincinv gammainccinv stdtr chdtr kv kve betainc fdtrc".split())
def test_shape_parameters(name):
    count = getattr(special, name).nin
    check_rules(lambda x: getattr(special, name)(*(4 * x[:-1]), x[-1]), (count, 3), 0.1, 0.9)


@pytest.mark.parametrize("x", [1e-3, 0.7, 30.0, 600.0])
def test_a_shape_slope_keeps_its_digits_in_the_tails(x):
    exact = np.exp(-x) * (np.log(x) + np.euler_gamma) + special.exp1(x)
    np.testing.assert_allclose(nd.grad(special.gammaincc)(1.0, x), exact, rtol=1e-9)


def test_xlogy_is_zero_outside_the_domain_of_the_logarithm():
    with np.errstate(invalid="ignore"):
        assert nd.value_and_grad(lambda y: special.xlogy(0, y))(-2.0) == (0, 0)


@pytest.mark.parametrize("name", ["dgamma", "skewnorm"])
def test_distribution_functions_on_both_sides_of_zero(name):
    distribution = getattr(pytest.importorskip("scipy.stats"), name)
    check_rules(lambda x: distribution.cdf(x[1:] * [-1, 1], x[0] + 1), 3, 0.2, 0.9)
