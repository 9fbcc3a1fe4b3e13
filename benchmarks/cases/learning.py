"""User cases from statistical modelling, machine learning and trading."""

import numpy as np

from .common import Array, Case


def case_mixture_step(n: int) -> Case:
    """Statistics: one round of expectation-maximisation for a mixture of normals."""

    def f(x: Array, weights: Array, means: Array, sigmas: Array) -> tuple[Array, ...]:
        log_p = np.log(weights) - 0.5 * ((x[:, None] - means) / sigmas) ** 2 - np.log(sigmas * np.sqrt(2 * np.pi))
        log_total = np.logaddexp.reduce(log_p, axis=1)
        share = np.exp(log_p - log_total[:, None])
        counts = share.sum(axis=0)
        new_means = np.einsum("nk,n->k", share, x) / counts
        spread = np.sqrt((share * (x[:, None] - new_means) ** 2).sum(axis=0) / counts)
        return counts / len(x), new_means, spread, log_total.sum()

    return f, (np.random.default_rng(60).normal(1, 3, n // 6 + 9), np.full(6, 1 / 6), np.arange(6.0) - 2, np.ones(6))


def case_weighted_survey(n: int) -> Case:
    """Statistics: weighted moments of incomes, and the share below a poverty line."""

    def f(income: Array, weight: Array, household: Array) -> tuple[Array, ...]:
        equivalent = income / np.sqrt(household)
        mean = np.average(equivalent, weights=weight)
        variance = np.average((equivalent - mean) ** 2, weights=weight)
        theil = np.average(equivalent / mean * np.log(equivalent / mean), weights=weight)
        return mean, variance, theil, weight[equivalent < 0.6 * mean].sum() / weight.sum()

    rng = np.random.default_rng(61)
    count = n // 2 + 9
    return f, (rng.lognormal(10, 0.7, count), rng.uniform(0.5, 3, count), rng.integers(1, 7, count))


def case_batch_norm_backward(n: int) -> Case:
    """Deep learning: the gradient through a ReLU and batch normalisation of feature maps."""

    def f(grad: Array, x: Array, gamma: Array) -> tuple[Array, ...]:
        axes = (0, 2, 3)
        inverse = 1 / np.sqrt(x.var(axis=axes, keepdims=True) + 1e-5)
        unit = (x - x.mean(axis=axes, keepdims=True)) * inverse
        grad = grad.copy()
        grad[unit <= 0] = 0
        d_gamma, d_beta = (grad * unit).sum(axis=axes, keepdims=True), grad.sum(axis=axes, keepdims=True)
        count = x.size // x.shape[1]
        return gamma.reshape(1, -1, 1, 1) * inverse * (grad - (d_beta + unit * d_gamma) / count), d_gamma, d_beta

    rng = np.random.default_rng(62)
    grad, x = rng.standard_normal((2, n // (2 * 32 * 28 * 28) + 1, 32, 28, 28), np.float32)
    return f, (grad, x, np.ones(32, np.float32))


def case_rotary_embedding(n: int) -> Case:
    """Language models: normalise attention heads, and rotate them by their position."""

    def f(x: Array, gain: Array) -> Array:
        x = x / np.sqrt(np.mean(np.square(x), axis=-1, keepdims=True) + 1e-6) * gain
        half = x.shape[-1] // 2
        angle = np.outer(np.arange(x.shape[1]), 10000 ** (-np.arange(half) / half)).astype(np.float32)
        first, second = np.split(x, 2, axis=-1)
        cos, sin = np.cos(angle), np.sin(angle)
        return np.concatenate([first * cos - second * sin, first * sin + second * cos], axis=-1)

    return f, (np.random.default_rng(63).standard_normal((n // 32768 + 1, 256, 128), np.float32), np.ones(128, "f"))


def case_cross_entropy(n: int) -> Case:
    """Classification: loss, accuracy and gradient from logits and integer labels."""

    def f(logits: Array, labels: Array) -> tuple[Array, ...]:
        rows = np.arange(len(labels))
        p = np.exp(logits - logits.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        loss = -np.log(p[rows, labels]).mean()
        p[rows, labels] -= 1
        return loss, np.mean(logits.argmax(axis=1) == labels), p / len(labels)

    rng = np.random.default_rng(64)
    return f, (rng.standard_normal((n // 100 + 1, 100), np.float32), rng.integers(0, 100, n // 100 + 1))


def case_triplet_loss(n: int) -> Case:
    """Metric learning: a margin loss on cosine similarities."""

    def cosine(a: Array, b: Array) -> Array:
        return np.einsum("ij,ij->i", a, b) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1))

    def f(anchor: Array, positive: Array, negative: Array, margin: float) -> tuple[Array, ...]:
        loss = np.maximum(0, cosine(anchor, negative) - cosine(anchor, positive) + margin)
        return loss.mean(), np.count_nonzero(loss)

    return f, (*np.random.default_rng(65).standard_normal((3, n // 256 + 1, 128), np.float32), 0.2)


def case_technical_indicators(n: int) -> Case:
    """Trading: moving averages, true range and a crossover strategy's profit."""

    def moving_average(x: Array, window: int) -> Array:
        total = np.cumsum(np.insert(x, 0, 0))
        return (total[window:] - total[:-window]) / window

    def f(high: Array, low: Array, close: Array) -> tuple[Array, ...]:
        previous = np.concatenate([close[:1], close[:-1]])
        true_range = np.maximum.reduce([high - low, np.abs(high - previous), np.abs(low - previous)])
        position = np.sign(moving_average(close, 10)[40:] - moving_average(close, 50))
        profit = position[:-1] * np.diff(np.log(close))[49:] - 1e-4 * np.abs(np.diff(position))
        return true_range.mean(), profit.sum(), profit.std()

    rng = np.random.default_rng(66)
    close = 100 * np.exp(rng.normal(0, 1e-4, n // 2 + 60).cumsum())
    return f, (close + rng.random(close.shape), close - rng.random(close.shape), close)


def case_option_greeks(n: int) -> Case:
    """Finance: prices and sensitivities of calls and puts, with SciPy's normal distribution function."""
    from scipy.special import ndtr

    def f(spot: Array, strike: Array, years: Array, sigma: Array, is_call: Array, rate: float) -> Array:
        spread = sigma * np.sqrt(years)
        d1 = (np.log(spot / strike) + (rate + sigma**2 / 2) * years) / spread
        sign = np.where(is_call, 1.0, -1.0)
        price = sign * (spot * ndtr(sign * d1) - strike * np.exp(-rate * years) * ndtr(sign * (d1 - spread)))
        density = np.exp(-(d1**2) / 2) / np.sqrt(2 * np.pi)
        return np.stack([price, sign * ndtr(sign * d1), density / (spot * spread)])

    rng = np.random.default_rng(67)
    count = n // 4 + 1
    ranges = ((80, 120), (80, 120), (0.1, 2), (0.1, 0.5))
    return f, (*(rng.uniform(low, high, count) for low, high in ranges), rng.random(count) < 0.5, 0.03)


def case_income_tax(n: int) -> Case:
    """Public finance: tax by brackets, with allowances looked up by region."""

    def f(income: Array, region: Array, allowances: Array) -> tuple[Array, ...]:
        taxable = (income - allowances[region]).clip(min=0)
        rate = np.interp(taxable, [0, 20e3, 60e3, 200e3], [0, 0.12, 0.28, 0.42])
        tax = np.round(taxable * rate, 2)
        tax[np.isin(region, [3, 7])] *= 1.05
        return tax, np.digitize(taxable, [1, 20e3, 60e3]), tax.sum() / income.sum()

    rng = np.random.default_rng(68)
    return f, (rng.lognormal(10.5, 0.7, n // 2 + 1), rng.integers(0, 16, n // 2 + 1), rng.uniform(8e3, 12e3, 16))
