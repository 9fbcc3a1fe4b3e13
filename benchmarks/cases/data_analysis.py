"""User cases from finance, statistics and machine learning."""

import numpy as np

from .common import Array, Case


def case_portfolio_risk(n: int) -> Case:
    """Finance: Sharpe, Sortino and worst drawdown of each asset from its prices."""

    def f(prices: Array, risk_free: float) -> tuple[Array, ...]:
        returns = prices[1:] / prices[:-1] - 1
        excess = returns - risk_free / 252
        sharpe = np.sqrt(252) * excess.mean(axis=0) / excess.std(axis=0, ddof=1)
        downside = np.sqrt(np.mean(np.minimum(excess, 0) ** 2, axis=0))
        sortino = np.sqrt(252) * excess.mean(axis=0) / downside
        peak = np.maximum.accumulate(prices, axis=0)
        drawdown = ((peak - prices) / peak).max(axis=0)
        return sharpe, sortino, drawdown

    rng = np.random.default_rng(2)
    return f, (50 * np.exp(np.cumsum(rng.normal(3e-4, 0.015, (2520, n // 2520 + 1)), axis=0)), 0.02)


def case_asian_option(n: int) -> Case:
    """Finance: Monte Carlo price of an average-price call with a knock-out barrier."""

    def f(shocks: Array, spot: float, strike: float, barrier: float, rate: float, sigma: float) -> tuple[Array, ...]:
        dt = 1 / shocks.shape[1]
        paths = spot * np.exp(np.cumsum((rate - 0.5 * sigma**2) * dt + sigma * np.sqrt(dt) * shocks, axis=1))
        payoff = np.maximum(paths.mean(axis=1) - strike, 0)
        payoff[np.any(paths > barrier, axis=1)] = 0
        discounted = np.exp(-rate) * payoff
        return discounted.mean(), discounted.std() / np.sqrt(len(discounted))

    return f, (np.random.default_rng(20).standard_normal((n // 252 + 2, 252)), 100.0, 102.0, 140.0, 0.03, 0.25)


def case_column_summary_with_gaps(n: int) -> Case:
    """Statistics: per-column moments and outlier counts of a table with NaNs."""

    def f(x: Array) -> tuple[Array, ...]:
        count = np.sum(~np.isnan(x), axis=0)
        mean = np.nanmean(x, axis=0)
        std = np.nanstd(x, axis=0)
        z = (x - mean) / std
        skew = np.nansum(z**3, axis=0) / count
        kurt = np.nansum(z**4, axis=0) / count - 3
        return mean, std, skew, kurt, (np.abs(z) > 3).sum(axis=0)

    rng = np.random.default_rng(10)
    x = rng.gamma(2.0, 3.0, (n // 40 + 8, 40))
    x[rng.random(x.shape) < 0.05] = np.nan
    return f, (x,)


def case_gene_dispersion(n: int) -> Case:
    """Genomics: normalise single-cell counts, and score how much each gene varies."""

    def f(counts: Array) -> tuple[Array, ...]:
        depth = counts.sum(axis=1, keepdims=True)
        logged = np.log1p(counts / depth * 1e4)
        mean, variance = logged.mean(axis=0), logged.var(axis=0)
        dispersion = np.divide(variance, mean, out=np.zeros_like(mean), where=mean > 0)
        scaled = np.clip((logged - mean) / np.sqrt(variance + 1e-8), -10, 10)
        return scaled.astype(np.float32), dispersion, np.count_nonzero(counts, axis=0)

    rng = np.random.default_rng(21)
    return f, (rng.poisson(rng.gamma(0.4, 3.0, 2000), (n // 2000 + 2, 2000)).astype(np.int32),)


def case_item_response(n: int) -> Case:
    """Psychometrics: log-likelihood of exam answers under a logistic and a probit model."""
    from scipy.special import erf, expit

    def f(answers: Array, ability: Array, difficulty: Array, slope: Array) -> tuple[Array, ...]:
        z = slope * (ability[:, None] - difficulty)
        logistic = 0.2 + 0.79 * expit(1.702 * z)
        probit = 0.2 + 0.79 * 0.5 * (1 + erf(z / np.sqrt(2)))
        return tuple(np.log(np.where(answers, p, 1 - p)).sum(axis=1) for p in (logistic, probit))

    rng = np.random.default_rng(22)
    people = n // 120 + 1
    return f, (rng.random((people, 120)) < 0.6, rng.normal(size=people), rng.normal(size=120), rng.uniform(0.5, 2, 120))


def case_focal_loss_and_gradient(n: int) -> Case:
    """Machine learning: class-balanced focal loss on logits, with its hand-written gradient."""

    def f(logits: Array, labels: Array, alpha: float, gamma: float) -> tuple[Array, ...]:
        p = 1 / (1 + np.exp(-logits))
        pt = np.clip(np.where(labels == 1, p, 1 - p), 1e-7, 1 - 1e-7)
        weight = (alpha * labels + (1 - alpha) * (1 - labels)) * (1 - pt) ** gamma
        loss = -weight * np.log(pt)
        grad = (2 * labels - 1) * weight * (gamma * pt * np.log(pt) + pt - 1)
        return loss.sum(axis=1).mean(), grad / len(logits)

    rng = np.random.default_rng(12)
    shape = (n // 80 + 1, 80)
    return f, (rng.normal(-1, 1.5, shape).astype(np.float32), (rng.random(shape) < 0.05).astype(np.float32), 0.25, 2.0)


def case_quantise_embeddings(n: int) -> Case:
    """Search: normalise float16 embeddings, and pack them into int8 with a scale for each."""

    def f(embeddings: Array) -> tuple[Array, ...]:
        x = embeddings.astype(np.float32)
        x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-12
        scale = np.abs(x).max(axis=1, keepdims=True) / 127
        codes = np.round(x / scale).astype(np.int8)
        return codes, scale.astype(np.float16), np.mean((codes * scale - x) ** 2)

    return f, (np.random.default_rng(23).standard_normal((n // 384 + 1, 384)).astype(np.float16),)


def case_match_boxes(n: int) -> Case:
    """Object detection: give each anchor box the labelled box that it overlaps most."""

    def f(anchors: Array, boxes: Array) -> tuple[Array, ...]:
        top_left = np.maximum(anchors[:, None, :2], boxes[None, :, :2])
        bottom_right = np.minimum(anchors[:, None, 2:], boxes[None, :, 2:])
        sides = np.clip(bottom_right - top_left, 0, None)
        overlap = sides[..., 0] * sides[..., 1]
        anchor_area = (anchors[:, 2] - anchors[:, 0]) * (anchors[:, 3] - anchors[:, 1])
        box_area = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
        iou = overlap / (anchor_area[:, None] + box_area - overlap)
        best = iou.max(axis=1)
        return np.where(best > 0.3, iou.argmax(axis=1), -1), best

    rng = np.random.default_rng(24)

    def random_boxes(count: int) -> Array:
        corner = rng.uniform(0, 600, (count, 2))
        return np.hstack([corner, corner + rng.uniform(20, 200, (count, 2))]).astype(np.float32)

    return f, (random_boxes(n // 200 + 1), random_boxes(100))
