"""Gradients of the distributions of `scipy.stats`, whose own Python is followed."""

import numpy as np
import pytest
from rule_checks import check_rules

stats = pytest.importorskip("scipy.stats")
pytestmark = pytest.mark.usefixtures("either_path")

CONTINUOUS = """norm expon laplace logistic cauchy halfnorm halfcauchy gumbel_r rayleigh maxwell uniform t gamma
    invgamma lognorm chi2 weibull_min invgauss skewnorm vonmises genpareto genextreme nakagami lomax beta f"""
DISCRETE = {
    "bernoulli": lambda p: (p[0],),
    "binom": lambda p: (6, p[0]),
    "poisson": lambda p: (p[0],),
    "nbinom": lambda p: (3 * p[1], p[0]),
    "betabinom": lambda p: (6, p[0], p[1]),
}
COUNTS = np.array([0, 1, 1])
POINTS = np.array([[0.2, 0.3, 0.5], [0.1, 0.6, 0.3]])
MULTIVARIATE = {
    "normal": lambda p: stats.multivariate_normal.logpdf(POINTS, p, np.diag(p) + 0.1),
    "frozen normal": lambda p: stats.multivariate_normal(p, np.diag(p) + 0.1).pdf(POINTS),
    "repeated eigenvalues": lambda p: stats.multivariate_normal.logpdf(POINTS, p, p[0] * np.eye(3) + p[1]),
    "singular normal": lambda p: stats.multivariate_normal.logpdf([0.3, 0.1, 0], None, np.diag(p * [1, 9, 0]), True),
    "t": lambda p: stats.multivariate_t.logpdf(POINTS, p, p[1] * np.eye(3), 4 * p[0]),
    "dirichlet": lambda p: stats.dirichlet.logpdf(POINTS.T, p),
    "multinomial": lambda p: stats.multinomial.logpmf([1, 2, 3], 6, p / p.sum()),
    "wishart": lambda p: stats.wishart.logpdf(np.eye(3), 3 + p[0], np.diag(p) + 0.1),
}


@pytest.mark.parametrize("name", CONTINUOUS.split())
def test_log_densities(name):
    family = getattr(stats, name)
    check_rules(lambda p: family.logpdf(p[:2], *p[4 : 4 + family.numargs], p[2] / 9, 1 + p[3]), 6, 0.2, 0.8, False)


@pytest.mark.parametrize("name", DISCRETE)
def test_masses(name):
    family, shapes = getattr(stats, name), DISCRETE[name]
    check_rules(lambda p: [family.logpmf(COUNTS, *shapes(p)), family.pmf(COUNTS, *shapes(p))], 2, 0.2, 0.8)


@pytest.mark.parametrize(("name", "shapes"), [("norm", ()), ("t", (4,)), ("gamma", (2.5,)), ("beta", (2, 3))])
def test_tails_of_frozen_distributions(name, shapes):
    def function(p):
        frozen = getattr(stats, name)(*shapes, loc=p[2] / 9, scale=1 + p[3])
        return [frozen.pdf(p[:2]), frozen.cdf(p[:2]), frozen.logcdf(p[:2]), frozen.logsf(p[:2]), frozen.ppf(p[:2])]

    check_rules(function, 4, 0.2, 0.8, False)


def test_discrete_tails():
    k = np.array([0, 2, 6])
    check_rules(lambda p: [stats.binom.cdf(k, 6, p), stats.nbinom.sf(k, 3, p), stats.poisson.sf(k, p)], 3, 0.2, 0.8)


@pytest.mark.parametrize("name", MULTIVARIATE)
def test_multivariate(name):
    check_rules(MULTIVARIATE[name], 3, 0.2, 0.8)
