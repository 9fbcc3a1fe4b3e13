"""Gradients of `scipy.signal`."""

import pytest
from rule_checks import check_rules

signal = pytest.importorskip("scipy.signal")
pytestmark = pytest.mark.usefixtures("either_path")


@pytest.mark.parametrize("name", ["convolve", "correlate", "convolve2d", "correlate2d", "fftconvolve"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolutions(name, mode):
    def function(x):
        image, kernel = x[0] + 1j * x[1], x[2, :2, :3] + 1j * x[1, :2, :3]
        return getattr(signal, name)(image, kernel, mode), getattr(signal, name)(kernel.real, x[0], mode)

    check_rules(function, (3, 4, 4))


@pytest.mark.parametrize("function", [signal.convolve2d, signal.correlate2d])
def test_boundaries(function):
    calls = [("same", "symm"), ("full", "wrap"), ("same", "fill", 2.0)]
    check_rules(lambda x: [function(x[0], x[1, :2, :3], *call) for call in calls], (2, 4, 4))


@pytest.mark.parametrize("length", [1, 5])
def test_a_filter_with_a_state(length):
    check_rules(lambda x: signal.lfilter(x[0], x[1, :2] + [2, 0], x[2 : 2 + length], 0, x[7:]), (9, 3))


def test_filters_made_of_others():
    sections = signal.butter(3, 0.3, output="sos")

    def function(x):
        return *signal.sosfilt(sections, x, zi=x[:4].reshape(2, 2)), signal.filtfilt(x[:2], [1, x[2] / 2], x)

    check_rules(function, 8)
