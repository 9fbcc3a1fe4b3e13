"""nd.grad and nd.value_and_grad: arguments, nesting, refusals and fusion."""

import collections
import functools
import itertools
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory

X = np.array([0.5, 1.0, 2.0])
Layer = collections.namedtuple("Layer", "weight bias")


def cube_sum(x):
    """Adds up cubes."""
    return np.sum(x**3)


def test_gradients_have_the_form_of_their_arguments():
    def f(layers, scale, unused, *, shift):
        return scale * sum(layer.weight.sum() * layer.bias for layer in layers["stack"]) + shift

    layers = {"stack": [Layer(np.ones((2, 2), np.float32), 3.0)], "none": None}
    value, (by_layer, by_scale, by_unused) = nd.value_and_grad(f, (0, 1, -1))(layers, np.float32(2), X, shift=1)
    (layer,) = by_layer["stack"]
    assert (value, by_scale, layer.bias, by_layer["none"]) == (25, 12, 8, None)
    assert (type(value), type(by_scale), type(layer), layer.weight.dtype) == (np.float32, np.float32, Layer, np.float32)
    np.testing.assert_array_equal(layer.weight, np.full((2, 2), 6))
    np.testing.assert_array_equal(by_unused, np.zeros(3))


def test_gradients_are_arrays_of_their_own(engine):
    first, second = nd.grad(lambda a, b: (a + b).sum(), (0, 1))(X, X)
    first += 1
    assert (first.tolist(), second.tolist()) == ([2] * 3, [1] * 3)


@pytest.mark.parametrize("size", [3, 20_000])
@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[...], lambda a: a.reshape(-1), lambda a: a.T, np.copy])
def test_gradients_never_share_memory(view, size):
    x = np.ones(size)
    found = nd.grad(lambda a, b, c: np.exp(view(a) + b + view(view(c))).sum(), (0, 1, 2))(x, x, x)
    assert all(gradient.flags.writeable for gradient in found)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations([x, *found], 2))


def test_control_flow_follows_the_values():
    def root(a):
        x = a
        while abs(x * x - a) > 1e-12:
            x = (x + a / x) / 2
        return x if a > 1 else -x

    assert nd.grad(root)(4.0) == pytest.approx(0.25)
    assert nd.grad(root)(0.25) == pytest.approx(-1)


def test_further_results_come_back_as_numpy():
    (value, aux), gradient = nd.value_and_grad(lambda x: (x @ x, {"twice": 2 * x, "n": "3"}), has_aux=True)(X)
    assert (value, type(aux["twice"]), aux["n"]) == (5.25, np.ndarray, "3")
    np.testing.assert_array_equal(aux["twice"], gradient)


def test_higher_orders():
    derivative = np.sin
    for expected in (math.cos(1), -math.sin(1), -math.cos(1), math.sin(1)):
        derivative = nd.grad(derivative)
        assert derivative(1.0) == pytest.approx(expected)


def test_nested_gradients_do_not_confuse_their_variables():
    assert nd.grad(lambda x: x * nd.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert nd.grad(lambda x: x * nd.grad(lambda y: x * y)(2.0))(3.0) == 6
    assert nd.grad(lambda x: x * nd.grad(lambda y: x * y)(x))(3.0) == 6
    assert nd.grad(lambda x: nd.grad(lambda y: x * x)(x))(3.0) == 0
    assert nd.grad(lambda x: nd.value_and_grad(lambda y: x * x * y)(x)[0])(2.0) == 12


def test_an_inner_function_may_write_into_an_outer_array():
    def outer(x):
        def inner(y):
            x[0] = x[0] * y
            return x.sum()

        return nd.grad(inner)(x[1]) + x.sum()  # x0 + (x0 * x1 + x1 + x2)

    np.testing.assert_allclose(nd.grad(outer)(X), [2, 1.5, 1])


def test_a_tracer_that_escapes_is_a_constant_afterwards():
    kept = []
    nd.grad(lambda x: kept.append(2 * x) or x.sum())(X)
    np.testing.assert_array_equal(nd.grad(lambda x: (x * kept[0]).sum())(X), 2 * X)
    assert (float(kept[0][1]), f"{kept[0][0]:.2f}", kept[0].tolist()) == (2, "1.00", [1, 2, 4])


def test_stop_gradient_allows_conversion():
    np.testing.assert_array_equal(nd.grad(lambda x: float(nd.stop_gradient(x[2])) * x.sum())(X), [2, 2, 2])


@pytest.mark.parametrize(
    ("function", "source"),
    [
        (lambda x: np.random.default_rng(0).normal(x).sum(), "normal"),
        (lambda x: np.spacing(x).sum(), "spacing"),
        (lambda x: x * np.ma.masked_less(X, 1), "masked_less"),
        (lambda x: np.frombuffer(x.tobytes()).sum(), "tobytes"),
        (lambda x: pickle.dumps(x), "dumps"),
    ],
)
def test_code_that_would_lose_the_gradient_is_refused_at_its_line(function, source):
    with pytest.raises(nd.LostGradientError, match=rf"test_grad\.py:\d+: .*{re.escape(source)}"):
        nd.grad(function)(X)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.grad(np.sin)(X), ValueError, r"sin returned shape \(3,\)"),
        (lambda: nd.grad(lambda x: None)(X), TypeError, "must return a scalar"),
        (lambda: nd.grad(lambda x: (x.sum(), 1))(X), TypeError, "has_aux"),
        (lambda: nd.grad(np.sum, has_aux=True)(X), TypeError, "must return a pair"),
        (lambda: nd.grad(np.sum)({"n": [1.0, 2]}), TypeError, r"argument 0\['n'\]\[1\] is int64"),
        (lambda: nd.grad(np.sum)("1.0"), TypeError, "argument 0 is of type str"),
        (lambda: nd.grad(np.sum)(np.ma.array(X)), TypeError, "MaskedArray"),
        (lambda: nd.grad(np.sum, 1)(X), TypeError, "argnums has 1"),
        (lambda: nd.grad(np.sum, (0, -1))(X), ValueError, "twice"),
        (lambda: nd.grad(3), TypeError, "function"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_it_is_an_ordinary_function():
    class Model:
        scale = 2.0
        slope = functools.partialmethod(nd.grad(lambda self, x: self.scale * x * x, 1))
        plain = nd.grad(lambda self, x: self.scale * x, 1)

    gradient = pickle.loads(pickle.dumps(nd.grad(cube_sum)))
    assert (gradient.__name__, Model().slope(3.0), Model().plain(3.0)) == ("cube_sum", 12, 2)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(gradient, [X * k for k in range(40)]))
    np.testing.assert_allclose(found, [3 * (X * k) ** 2 for k in range(40)])


def test_threads_may_differentiate_at_once(engine):
    def f(x, scale):
        x[0] = x[1]
        return np.sum((x * scale + 1)[1:] ** 2)

    def curvature(scale):
        return nd.grad(lambda x: nd.grad(f)(x, np.full(3, scale)).sum())(X)

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(curvature, range(60)))
    np.testing.assert_allclose(found, [[0, 2 * k * k, 2 * k * k] for k in range(60)])


def test_ndarrays_in_give_ndarrays_out(engine):
    x = nd.array(X)
    gradient = nd.grad(cube_sum)(x)
    x += 1
    assert isinstance(gradient, nd.NDArray)
    np.testing.assert_allclose(gradient, 3 * X**2)


def test_fuse_goes_either_way_round(engine):
    def f(x, y):
        return np.sum(np.where(y > 0.7, y * np.exp(x), x) + np.concatenate([y, x])[2:5])

    expected = nd.grad(f)(X, X)
    for composed in (nd.fuse(nd.grad(f)), nd.grad(nd.fuse(f)), nd.fuse(nd.grad(nd.fuse(f)))):
        found = composed(X, X)
        assert type(found) is np.ndarray
        np.testing.assert_allclose(found, expected)


def test_both_passes_fuse_into_one(stats):
    x = np.linspace(-2, 2, 5000)
    gradient = nd.grad(lambda x: np.sum((x * np.tanh(x) + np.exp(-x * x)) ** 2))(x)
    assert (stats.passes, stats.buffers_allocated, stats.fallbacks) == (1, 1, 0)
    inner, slope = x * np.tanh(x) + np.exp(-x * x), np.tanh(x) + x / np.cosh(x) ** 2 - 2 * x * np.exp(-x * x)
    np.testing.assert_allclose(gradient, 2 * inner * slope, atol=1e-13)


def test_other_arguments_and_a_fused_callee_join_the_pass(stats):
    x, y = np.linspace(-2, 2, 5000), np.linspace(1, 2, 5000)
    gradient = nd.grad(lambda x, y: np.sum(nd.fuse(np.multiply)(x, np.log(y)) * x))(x, y)
    assert (stats.passes, stats.buffers_allocated, stats.fallbacks) == (1, 1, 0)
    np.testing.assert_allclose(gradient, 2 * x * np.log(y))


def test_a_matrix_argument_that_stays_unchanged_is_not_copied(stats):
    matrix = np.random.default_rng(0).normal(size=(200, 300))
    explanation = str(nd.explain(nd.grad(lambda x, a: np.tanh(a @ x).sum()), matrix[0].copy(), matrix))
    assert "matmul" in explanation and "60,000 elements" not in explanation


def test_other_arguments_come_back_as_numpy():
    def f(x, table, log):
        log.append(table * 2)
        return x.sum(), (table, table.sum())

    log = [X]
    _, (same, total) = nd.grad(f, has_aux=True)(X.copy(), X, log)
    assert same is X and (type(total), type(log[1]), log[1].tolist()) == (np.float64, np.ndarray, [1, 2, 4])


def test_a_loop_over_rows_keeps_one_copy_of_the_array():
    def f(x):
        history = np.zeros_like(x, shape=(200, len(x)))
        history[0] = x
        for step in range(199):
            history[step + 1] = history[step] * 1.01
            history[step + 1] += x
        return history[-1].sum()

    nd.grad(f)(X)
    gradient, peak = peak_memory(lambda: nd.grad(f)(np.ones(2000)))
    np.testing.assert_allclose(gradient, (1.01**200 - 1) / 0.01)
    assert peak < 20 * 200 * 2000 * 8


def test_the_tape_keeps_only_what_the_rules_read(stats):
    def f(x):
        y = np.tanh((2 * x + 1) / 3 - x[::-1])
        return y.sum() if y.max() > 0 else -y.sum()

    x = np.linspace(0, 1, 5000)
    gradient = nd.grad(f)(x)
    assert stats.buffers_allocated <= 6
    slope = 1 - np.tanh((2 * x + 1) / 3 - x[::-1]) ** 2
    np.testing.assert_allclose(gradient, 2 / 3 * slope - slope[::-1], atol=1e-14)


class _TimesX:
    def _grad_x(self, grad):
        return grad * self.x


class _OwnRule(nd.ops.AddOp):
    def do_diff(self, grads):
        return [grads[0] * self.x, None]


class _MixedInRule(_TimesX, nd.ops.AddOp):
    pass


class _InheritedRule(_MixedInRule):
    pass


class _RuleInThePackage(nd.ops.AddOp):
    __module__ = nd.ops.AddOp.__module__
    _grad_x = _TimesX._grad_x


class _OwnHelper(nd.ops.Mean):
    def _count(self, grad):
        return 1 / self.x


@pytest.mark.parametrize("cls", [_OwnRule, _MixedInRule, _InheritedRule, _RuleInThePackage, _OwnHelper])
def test_a_subclass_may_read_values_that_the_rule_of_its_base_does_not(cls):
    x, others = np.array([1.0, 2.0, 4.0]), [1.0] * issubclass(cls, nd.ops.AddOp)
    np.testing.assert_array_equal(nd.grad(lambda x: cls(x, *others).z.sum())(x), x)


def test_nd4j_methods_are_traced():
    def f(x):
        return x.mul(x).rsub(1).addi(x.gt(0.7).mul(x)).sum() + x.norm1() + x.amax()

    np.testing.assert_allclose(nd.grad(f)(nd.array(X)), [0, 0, -1])


def test_a_long_chain_of_views_needs_no_recursion():
    def f(x):
        view = x
        for _ in range(1500):
            view = view[::-1]
        x *= x
        return view.sum()

    np.testing.assert_array_equal(nd.grad(f)(X), 2 * X)


def test_logistic_regression_reaches_scikit_learn():
    pytest.importorskip("sklearn")
    from scipy.optimize import minimize
    from sklearn.datasets import load_breast_cancer
    from sklearn.linear_model import LogisticRegression

    data, labels = load_breast_cancer(return_X_y=True)
    data = (data - data.mean(0)) / data.std(0)

    def loss(w):
        return np.logaddexp(0, -(2 * labels - 1) * (data @ w[1:] + w[0])).sum() + 0.5 * w[1:] @ w[1:]

    found = minimize(nd.value_and_grad(loss), np.zeros(31), jac=True, tol=1e-7).x
    expected = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(data, labels)
    np.testing.assert_allclose(found, [*expected.intercept_, *expected.coef_[0]], atol=1e-5)


@pytest.mark.parametrize("change", [lambda a: a.__imul__(3), lambda a: a.__setitem__(0, 9), np.random.shuffle])
@pytest.mark.parametrize("size", [5, 50_000])
def test_a_differentiated_array_keeps_its_value_when_written_through_another_name(change, size):
    weights = np.linspace(1, 2, size)
    expected = 3 * weights**2

    def f(w):
        square = w * w
        change(weights)
        return np.sum(square * w)

    np.testing.assert_allclose(nd.grad(f)(weights), expected)
    assert not np.array_equal(weights, np.linspace(1, 2, size)) or change is np.random.shuffle
