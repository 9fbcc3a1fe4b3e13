"""custom_vjp, checkpoint and check_grad."""

import functools
import pickle

import numpy as np
import pytest
from conftest import without_sanitizer
from finite_differences import check_gradients

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory

X = np.array([0.3, 0.8, 1.2, 2.0])


@nd.custom_vjp
def cube_root(x):
    return np.frombuffer(np.cbrt(x).tobytes())  # which no gradient could follow


cube_root.defvjp(lambda x: (cube_root(x),) * 2, lambda root, gradient: (gradient / (3 * root**2),))


def test_a_rule_serves_both_modes_and_higher_orders(either_path):
    check_gradients(lambda x: np.sum(cube_root(x * x + 1) * x), [X])
    assert pickle.loads(pickle.dumps(cube_root)) is cube_root


def test_a_rule_gets_plain_arrays_and_may_run_compiled_code(either_path):
    ndimage = pytest.importorskip("scipy.ndimage")
    blur = nd.custom_vjp(lambda x: ndimage.gaussian_filter(x, 1, mode="wrap"))
    blur.defvjp(lambda x: (blur(x), None), lambda _, gradient: (blur(gradient),))
    check_gradients(lambda x: np.sum(blur(x**2) ** 3), [X])


def test_a_rule_for_containers_with_fixed_arguments(either_path):
    @functools.partial(nd.custom_vjp, nondiff_argnums=(0,))
    def scaled(name, terms, factor=2.0):
        return {name: terms["a"] * factor, "total": terms["b"].sum()}

    def backward(name, saved, gradient):
        return {"b": np.full(4, 100 * gradient["total"]), "a": gradient[name] * saved}, None

    scaled.defvjp(lambda name, terms, factor: (scaled(name, terms, factor), factor), backward)

    def f(x):
        found = scaled("y", terms={"a": x, "b": x})
        return found["y"].sum() + found["total"]

    np.testing.assert_array_equal(nd.grad(f)(X), [102] * 4)


def test_a_rule_may_be_a_method_and_read_a_buffer():
    class Clipper:
        limit = 0.5
        identity = nd.custom_vjp(lambda self, x: x, nondiff_argnums=(0,))
        identity.defvjp(lambda self, x: (x, None), lambda self, _, gradient: (gradient.clip(-self.limit, self.limit),))

    def f(x):
        buffer = np.zeros(4)
        buffer += x
        return Clipper().identity(buffer) @ X

    np.testing.assert_array_equal(nd.grad(f)(X), X.clip(max=0.5))


@pytest.mark.parametrize(
    ("forward", "backward", "error", "message"),
    [
        (lambda x: x, lambda _, g: (g,), TypeError, "must return a pair"),
        (lambda x: (x, None), lambda _, g: g, TypeError, "tuple with 1 gradient"),
        (lambda x: (x, None), lambda _, g: (g[:2],), ValueError, r"shape \(2,\) for an argument of shape \(4,\)"),
        (None, None, AttributeError, "defvjp"),
    ],
)
def test_bad_rules(forward, backward, error, message):
    function = nd.custom_vjp(lambda x: x)
    if forward:
        function.defvjp(forward, backward)
    with pytest.raises(error, match=message):
        nd.grad(lambda x: function(x).sum())(X)


def test_a_rule_that_closes_over_a_traced_value_is_refused():
    def f(x):
        scaled = nd.custom_vjp(lambda y: y * x)
        scaled.defvjp(lambda y: (y * x, None), lambda _, gradient: (gradient,))
        return scaled(x).sum()

    with pytest.raises(nd.LostGradientError, match="not among its arguments"):
        nd.grad(f)(X)


def test_checkpoints_change_no_derivative(either_path):
    def f(x):
        buffer, noise = np.ones(4), np.random.default_rng(0)

        @nd.checkpoint
        def step(state):
            state[1:] += np.sin(state[:-1]) * x[0]
            buffer[:2] *= state[2:] + noise.normal()
            return cube_root(state**2 + 1) * x

        @nd.checkpoint
        def stretch(state):
            return step(step(state))

        state = x.copy()
        for _ in range(2):
            state = stretch(state)
        return state @ buffer

    check_gradients(f, [X])


def test_a_checkpoint_that_raises_leaves_the_tape_sound():
    @nd.checkpoint
    def failing(kept, x):
        kept.append(np.sin(x))
        raise KeyError

    def f(x):
        kept = []
        with pytest.raises(KeyError):
            failing(kept, x)
        return kept[0] @ x

    np.testing.assert_allclose(nd.grad(f)(X), np.sin(X) + X * np.cos(X))


@without_sanitizer
def test_a_time_loop_keeps_a_field_a_step_or_far_fewer_with_checkpoints():
    start = np.random.default_rng(0).random((300, 300))

    def advance(u, rate):
        for _ in range(16):
            u = u + rate * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u)
        return u

    def loss(rate, advance):
        u = start
        for _ in range(16):
            u = advance(u, rate)
        return np.sum(u**2)

    rate = np.full(start.shape, 0.1)
    saving, few = peak_memory(lambda: nd.grad(loss)(rate, nd.checkpoint(advance)))
    usual, many = peak_memory(lambda: nd.grad(loss)(rate, advance))
    np.testing.assert_allclose(saving, usual, rtol=1e-9, atol=1e-12)
    assert few < 6 * 16 * start.nbytes and many < 1.5 * 256 * start.nbytes


def test_check_grad_passes_a_right_gradient():
    assert nd.check_grad(lambda p, s: np.sum(np.sin(p["w"] * s)), {"w": X.astype(np.float32)}, 2.0, argnums=(0, 1))
    assert nd.check_grad(lambda x: 1e9 + np.sum(np.exp(x)), X)
    assert nd.check_grad(lambda x: np.sum(x**2), np.zeros(3))


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2), np.ones(3)),
        (lambda x: np.log(x).sum(), np.array([1e-7, 1.0])),
        (np.sin, 1e4),
        (lambda x: np.sum(x.astype(np.float32) ** 2), X),
    ],
    ids=["a minimum", "the edge of a domain", "a fast wave", "float32"],
)
def test_check_grad_finds_a_step_that_suits(f, x):
    assert nd.check_grad(f, x)


@pytest.mark.parametrize("rest", [lambda x: 1e6 * x[0], lambda x: 1e10])
def test_check_grad_sees_a_small_entry_beside_large_ones(rest):
    backwards = nd.custom_vjp(lambda x: x)
    backwards.defvjp(lambda x: (x, None), lambda _, gradient: (-gradient,))
    assert nd.check_grad(lambda x: rest(x) + backwards(x[1]), X).where == "args[0][1]"
    assert not nd.check_grad(lambda x: rest(x) + backwards(x[1]), X)


def test_a_rule_may_save_a_work_array_and_need_not_be_linear():
    work = np.empty(4)
    square = nd.custom_vjp(lambda x: x * x)
    square.defvjp(lambda x: (x * x, np.multiply(2, x, out=work)), lambda twice, g: (np.clip(g, -0.5, 0.5) * twice,))
    np.testing.assert_allclose(nd.grad(lambda x: 0.1 * (square(x) + square(3 * x)).sum())(X), 2 * X)
    np.testing.assert_allclose(nd.jacobian(lambda s: square(s * X))(1.0), X**2)


@pytest.mark.parametrize("shape", [(3, 4), (300, 400)])
def test_check_grad_names_the_one_wrong_entry(shape):
    slopes = np.ones(shape)
    slopes[2, 1] = 1.1
    identity = nd.custom_vjp(lambda x: x)
    identity.defvjp(lambda x: (x, None), lambda _, gradient: (gradient * slopes,))
    found = nd.check_grad(lambda p: np.sum(identity(p["w"]) ** 2), {"w": np.ones(shape)})
    assert not found and found.where == "args[0]['w'][2, 1]" and "DIFFERS" in repr(found)
    assert (found.gradient, found.finite_difference) == pytest.approx((2.2, 2), rel=1e-3)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_check_grad_fails_a_gradient_that_is_not_a_number():
    assert not nd.check_grad(lambda x: np.sum(np.where(x > 1, np.sqrt(x - 1), 0.0)), X)
