"""Checks a function's value and derivatives against the plain function and its central differences."""

import numpy as np

import nd4jpy as nd

STEP = 1e-6


def flattened(result):
    """All the real numbers in a result."""
    parts = [np.ravel(part) for part in (result if isinstance(result, (tuple, list)) else [result])]
    return np.concatenate([half for part in parts for half in (np.real(part), np.imag(part))])


def close(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * np.max(np.abs(expected), initial=1e-2))


def check_rules(function, shape, low=-1.0, high=1.0, second_order=True):
    """Twice, since the second call replays what the first has recorded."""
    rng = np.random.default_rng(0)

    def flat(x):
        return flattened(function(x))

    def loss(x):
        return np.sum(np.sin(flat(x) / scale + phases))

    def slope(of):
        return (of(x + STEP * direction) - of(x - STEP * direction)) / (2 * STEP)

    for _ in range(2):
        x, direction = rng.uniform(low, high, shape), rng.normal(size=shape)
        expected = flat(x)
        scale, phases = 1 + np.abs(expected), rng.normal(size=expected.shape)
        value, tangent = nd.jvp(flat, (x,), (direction,))
        assert value.dtype == expected.dtype and np.isfinite(expected).all()
        close(value, expected, 1e-10)
        close(tangent, slope(flat), 1e-5)
        close(np.sum(nd.grad(loss)(x) * direction), slope(loss), 1e-5)
        if second_order:
            close(nd.grad(lambda x: np.sum(nd.grad(loss)(x) * direction))(x), slope(nd.grad(loss)), 2e-5)  # noqa: B023
