"""vjp, jvp, jacobian and hessian, against formulas."""

import dataclasses
import pickle

import numpy as np
import pytest

import nd4jpy as nd

A = np.cos(np.arange(12.0)).reshape(4, 3)
X = np.array([0.3, -0.8, 1.2])
V = np.array([1.0, 2.0, -1.0])
pytestmark = pytest.mark.usefixtures("either_path")


def layer(x):
    return np.tanh(A @ x)


def layer_jacobian(x):
    return A / np.cosh(A @ x)[:, None] ** 2


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def test_a_vjp_may_be_called_many_times_and_after_its_inputs_change():
    x, matrix = X.copy(), A.copy()
    value, pull = nd.vjp(lambda x: np.tanh(matrix @ x), x)
    np.testing.assert_allclose(value, layer(X))
    x[:], matrix[:], value[:] = 0, 0, 0
    for row in [*np.eye(4), *np.eye(4)]:
        (found,) = pull(row)
        np.testing.assert_allclose(found, row @ layer_jacobian(X))
        found[:] = 0


def test_a_vjp_of_containers():
    value, pull, aux = nd.vjp(lambda p, s: ({"a": p["w"] * s, "b": s**2}, p["w"] + 1), {"w": X}, 2.0, has_aux=True)
    by_p, by_s = pull({"b": 1.0, "a": V})
    assert (value["b"], type(aux), by_s) == (4, np.ndarray, pytest.approx(X @ V + 4))
    np.testing.assert_allclose(by_p["w"], 2 * V)


def test_a_jvp():
    value, tangent = nd.jvp(layer, (X,), (V,))
    np.testing.assert_allclose([value, tangent], [layer(X), layer_jacobian(X) @ V])
    assert nd.jvp(np.sin, (0.0,), (2.0,)) == (0, 2)
    value, tangent, aux = nd.jvp(lambda a, b: ([a * b, 3.0, a], "note"), [2.0, 3.0], [1.0, 10.0], has_aux=True)
    assert (value, tangent, aux) == ([6, 3, 2], [23, 0, 1], "note")


def test_a_jvp_with_a_complex_result():
    np.testing.assert_allclose(nd.jvp(lambda x: np.exp(1j * x), (X,), (V,))[1], 1j * V * np.exp(1j * X))
    np.testing.assert_allclose(nd.jacobian(lambda x: np.exp(1j * x))(X), np.diag(1j * np.exp(1j * X)))


@pytest.mark.parametrize("rows", [1, 4, 9])
def test_a_jacobian_by_rows_or_columns(rows):
    picked = np.arange(rows) % 4
    np.testing.assert_allclose(nd.jacobian(lambda x: layer(x)[picked])(X), layer_jacobian(X)[picked])


def test_a_jacobian_has_the_results_axes_and_then_the_arguments():
    by_a, by_x = nd.jacobian(lambda a, x: np.outer(a @ x, [1, 2]), (0, 1))(A, X)
    np.testing.assert_allclose(by_a, np.einsum("ik,j,l->ijkl", np.eye(4), [1, 2], X))
    np.testing.assert_allclose(by_x, np.einsum("ik,j->ijk", A, [1, 2]))
    assert nd.jacobian(lambda x: x[:0])(X).shape == (0, 3)
    assert nd.jacobian(np.sin)(X.astype(np.float32)).dtype == np.float32


def test_a_jacobian_of_containers():
    @dataclasses.dataclass
    class Line:
        slope: float
        offset: float

    found, aux = nd.jacobian(lambda line: ({"y": line.slope * X + line.offset}, 7), has_aux=True)(Line(2.0, 1.0))
    assert aux == 7
    np.testing.assert_allclose([found["y"].slope, found["y"].offset], [X, np.ones(3)])


def test_a_hessian():
    optimize = pytest.importorskip("scipy.optimize")
    np.testing.assert_allclose(pickle.loads(pickle.dumps(nd.hessian(rosenbrock)))(X), optimize.rosen_hess(X))
    assert nd.hessian(lambda a, b: a**2 * b**3, (0, 1))(2.0, 1.0) == ((2, 12), (12, 24))
    np.testing.assert_array_equal(nd.hessian(lambda x: x @ V)(X), np.zeros((3, 3)))


def test_they_nest():
    hessian = nd.hessian(rosenbrock)(X)
    products = (
        nd.jvp(nd.grad(rosenbrock), (X,), (V,))[1],
        nd.grad(lambda x: nd.jvp(rosenbrock, (x,), (V,))[1])(X),
        nd.vjp(nd.grad(rosenbrock), X)[1](V)[0],
        nd.grad(lambda x: nd.vjp(rosenbrock, x)[1](1.0)[0] @ V)(X),
        nd.jacobian(lambda x: nd.jacobian(rosenbrock)(x) @ V)(X),
        nd.fuse(nd.hessian(rosenbrock))(X) @ V,
    )
    np.testing.assert_allclose(products, [hessian @ V] * len(products))
    assert nd.jvp(lambda x: nd.jvp(rosenbrock, (x,), (V,))[1], (X,), (V,))[1] == pytest.approx(V @ hessian @ V)
    assert nd.jacobian(nd.hessian(lambda x: np.sum(x**4)))(X)[1, 1, 1] == pytest.approx(24 * X[1])
    np.testing.assert_allclose(nd.grad(lambda v: nd.jvp(layer, (X,), (v,))[1].sum())(V), layer_jacobian(X).sum(0))
    np.testing.assert_allclose(nd.jacobian(lambda u: nd.vjp(layer, X)[1](u)[0])(np.ones(4)), layer_jacobian(X).T)


def test_nested_forward_modes_do_not_confuse_their_variables():
    def slope(f, x):
        return nd.jvp(f, (x,), (1.0,))[1]

    assert slope(lambda x: x * slope(lambda y: x + y, 1.0), 1.0) == 1
    assert slope(lambda x: x * slope(lambda y: x * y, x), 3.0) == 6


def test_results_go_straight_into_scipy():
    optimize, integrate = pytest.importorskip("scipy.optimize"), pytest.importorskip("scipy.integrate")
    found = optimize.minimize(
        nd.value_and_grad(rosenbrock), X, jac=True, hess=nd.hessian(rosenbrock), method="trust-exact"
    )
    np.testing.assert_allclose(found.x, 1, atol=1e-5)

    def residuals(x):
        return layer(x) - layer(X)

    fit = optimize.least_squares(residuals, X + 0.1, nd.jacobian(residuals))
    assert fit.cost < 1e-15

    def decay(t, y):
        return [-50 * y[0], y[0] - y[1]]

    solution = integrate.solve_ivp(decay, (0, 1), [1.0, 0.0], "Radau", jac=nd.jacobian(decay, 1), rtol=1e-8, atol=1e-10)
    assert solution.y[1, -1] == pytest.approx((np.exp(-1) - np.exp(-50)) / 49, rel=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.jvp(layer, X, V), TypeError, "tuples or lists"),
        (lambda: nd.jvp(layer, (X,), (V, V)), TypeError, "arranged"),
        (lambda: nd.jvp(layer, (X,), (V[:2],)), ValueError, r"shape \(2,\)"),
        (lambda: nd.vjp(layer, X)[1](V), ValueError, r"shape \(3,\)"),
        (lambda: nd.vjp(layer, np.arange(3)), TypeError, "int64"),
        (lambda: nd.jacobian(lambda x: "text")(X), TypeError, "must return numbers and arrays"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()
