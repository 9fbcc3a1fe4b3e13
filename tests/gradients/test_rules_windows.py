"""Gradients of sliding windows, convolutions and running products."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from rule_checks import check_rules

pytestmark = pytest.mark.usefixtures("either_path")


@pytest.mark.parametrize("function", [np.convolve, np.correlate])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolutions(function, mode):
    check_rules(lambda x: [function(x[:cut], x[cut:], mode) for cut in (2, 5, 6, 8, 10, 11)], 16)


def test_sliding_windows():
    calls = [((2, 3), None), (5, 1), (2, -2), ((2, 3), (1, 1))]
    check_rules(lambda x: [np.exp(sliding_window_view(x * 2, *call)) for call in calls], (4, 6))


@pytest.mark.parametrize("zeros", [[], [3], [3, 4, 25]])
def test_running_products(zeros):
    def function(x):
        x = x.copy()
        x.flat[zeros] *= 0
        return np.cumprod(x), np.cumprod(x, 0), np.cumprod(x + 1j * x[::-1], -1)

    check_rules(function, (5, 8), 0.5, 1.5)
