"""The one gradient checker: both modes and second derivatives against central differences in float64."""

import numpy as np

import nd4jpy as nd

STEP = 1e-6


def as_list(results):
    return list(results) if isinstance(results, (list, tuple)) else [results]


def weighted_loss(function):
    """A scalar that depends on each result element in its own way, and not linearly, so that seeds vary too."""

    def loss(*inputs):
        total = 0.0
        for result in as_list(function(*inputs)):
            weights = np.cos(1.0 + np.arange(np.size(result))).reshape(np.shape(result))
            total = total + np.sum(weights * result + 0.05 * weights**2 * result * result)
        return total

    return loss


def slope(function, inputs, directions):
    high, low = (function(*[x + sign * STEP * d for x, d in zip(inputs, directions, strict=True)]) for sign in (1, -1))
    return [(np.asarray(a) - np.asarray(b)) / (2 * STEP) for a, b in zip(as_list(high), as_list(low), strict=True)]


def check_gradients(loss, inputs, on_arrays=None):
    """Check nd.grad of `loss`, whose values are those of `on_arrays` if it cannot itself take plain arrays."""
    on_arrays = on_arrays or loss
    rng = np.random.default_rng(7)
    argnums = tuple(range(len(inputs)))
    given = [x.copy() for x in inputs]
    value, gradients = nd.value_and_grad(loss, argnums)(*given)
    np.testing.assert_equal(given, list(inputs))
    np.testing.assert_allclose(value, on_arrays(*given), rtol=1e-11, atol=1e-12)
    noise = 1e-8 * (1 + abs(value))

    directions = [rng.uniform(-1, 1, x.shape) for x in inputs]
    for place, (x, gradient) in enumerate(zip(inputs, gradients, strict=True)):
        assert (type(gradient), gradient.shape, gradient.dtype) == (np.ndarray, x.shape, x.dtype)
        alone = [direction * (other == place) for other, direction in enumerate(directions)]
        (expected,) = slope(on_arrays, inputs, alone)
        np.testing.assert_allclose(np.sum(gradient * directions[place]), expected, rtol=1e-5, atol=noise)

    tangent = nd.jvp(loss, inputs, directions)[1]
    np.testing.assert_allclose(tangent, sum(map(np.vdot, gradients, directions)), rtol=1e-9, atol=noise)

    def along_directions(*values):
        return sum(np.sum(g * d) for g, d in zip(nd.grad(loss, argnums)(*values), directions, strict=True))

    curvatures = nd.grad(along_directions, argnums)(*inputs)
    for found, expected in zip(curvatures, slope(nd.grad(loss, argnums), inputs, directions), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6 * (1 + np.abs(expected).max(initial=0)))
    return gradients
