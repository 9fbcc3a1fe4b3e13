"""Gradients of order statistics, interpolation, distances and filters."""

import numpy as np
import pytest
from rule_checks import check_rules

signal = pytest.importorskip("scipy.signal")
distance = pytest.importorskip("scipy.spatial.distance")

GAPS = np.where(np.arange(12).reshape(3, 4) % 5, 0, np.nan)
KNOTS = np.array([-0.8, -0.2, -0.2, 0.7])
METRICS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"]
CASES = {
    "unique": lambda x: [np.unique(x[[0, 1, 0]]), *np.unique(x[[2, 0, 2]], True, False, True, 0)],
    "quantiles": lambda x: [np.nanmedian(x + GAPS, 1), np.nanquantile(x + GAPS, [0.2, 1]), np.percentile(x, [5, 9], 0)],
    "exponents": lambda x: [np.ldexp(x, [1, -2, 0, 3]), *np.frexp(x)],
    "reduceat": lambda x: [np.add.reduceat(x, [0, 2, 2, 1], 1), np.add.reduceat(x, [1])],
    "interp": lambda x: [np.interp(x[0], KNOTS, x[1]), np.interp(3 * x[0], x[1], x[2], period=2.5)],
    "cdist": lambda x: [distance.cdist(x, x[:2] ** 2, metric) for metric in METRICS],
    "pdist": lambda x: [distance.squareform(distance.pdist(x)), distance.squareform(distance.cdist(x, x))],
    "lfilter": lambda x: [signal.lfilter(x[0], [2, x[1, 0], x[1, 1]], x, 0), signal.lfilter(1, [1, 0.5j * x[0, 0]], x)],
}


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("name", CASES)
def test_rules(name):
    check_rules(CASES[name], (3, 4))
