"""Gradients of the transforms of `np.fft` and `scipy.fft`."""

import numpy as np
import pytest
from rule_checks import check_rules

import nd4jpy as nd

fft = pytest.importorskip("scipy.fft")
pytestmark = pytest.mark.usefixtures("either_path")


def operand(name, x):
    return x[0] if name.startswith(("rfft", "ihfft")) else x[0] + 1j * x[1]


@pytest.mark.parametrize("module", [np.fft, fft], ids=["numpy", "scipy"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_along_one_axis(module, name):
    calls = [{}, {"n": 3, "norm": "ortho"}, {"n": 8, "axis": 0, "norm": "forward"}, {"axis": 0}]
    check_rules(lambda x: [getattr(module, name)(operand(name, x), **call) for call in calls], (2, 4, 5))


@pytest.mark.parametrize(
    ("module", "name"),
    [(np.fft, name) for name in "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn".split()]
    + [(fft, name) for name in "fft2 ifftn rfftn irfft2 hfftn ihfft2".split()],
)
def test_along_several_axes(module, name):
    calls = [{}, {"s": (5, 3), "axes": (2, 0), "norm": "ortho"}, {"s": (-1, 6), "axes": (0, 1), "norm": "forward"}]
    check_rules(lambda x: [getattr(module, name)(operand(name, x), **call) for call in calls], (2, 2, 3, 4))


@pytest.mark.parametrize("name", ["dct", "idct", "dst", "idst", "dctn", "idstn"])
def test_cosines_and_sines(name):
    calls = [{}, {"norm": "ortho"}, {"norm": "ortho", "orthogonalize": False}, {"orthogonalize": True}]
    calls.append({"s": (6,), "norm": "forward"} if name.endswith("n") else {"n": 3, "axis": 0, "norm": "forward"})
    check_rules(lambda x: [getattr(fft, name)(x, kind, **call) for kind in (1, 2, 3, 4) for call in calls], (4, 5))


def test_shifts():
    check_rules(lambda x: [np.fft.fftshift(x), np.fft.ifftshift(x, 1), fft.fftshift(x, (0,)), fft.ifftshift(x)], (4, 5))


def test_single_precision_stays_single():
    value, gradient = nd.value_and_grad(lambda x: np.sum(np.fft.irfft(np.fft.rfft(x)) ** 2))(np.ones(6, np.float32))
    assert value.dtype == gradient.dtype == np.float32
    np.testing.assert_allclose(gradient, 2, rtol=1e-6)
