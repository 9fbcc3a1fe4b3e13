"""Cheaper forms of powers, and SciPy's special functions."""

import operator

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy._executioner.descriptor.opcodes import by_ufunc

pytestmark = pytest.mark.usefixtures("engine")


def every_size(dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    sizes = [0, info.smallest_subnormal, info.tiny, 1, 2, info.max, np.inf, np.nan]
    exponents = rng.uniform(info.minexp - info.nmant, info.maxexp - 1, 20_000) / rng.choice([1, 2, 12, 99], 20_000)
    values = np.concatenate([sizes, np.exp2(exponents)]).astype(dtype)
    return np.concatenate([values, -values])


def assert_within_four_ulp(actual, exact):
    expected = exact.astype(actual.dtype)
    finite = np.isfinite(expected) & (abs(expected) < np.finfo(actual.dtype).max)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_equal(np.signbit(actual[finite]), np.signbit(expected[finite]))
    assert (abs(actual - exact)[finite] <= 4 * np.spacing(abs(expected[finite]))).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("exponent", [-32, -3, -2, -1.5, -1, -0.5, 0.25, 1, 1.5, 2, 2.5, 3, 4, 5, 6.0, 12, 31, 33])
def test_constant_exponents(exponent, dtype):
    x = every_size(dtype)
    with np.errstate(all="ignore"):
        exact = np.power(x.astype(np.longdouble), np.full(x.shape, exponent, np.longdouble))
        assert_within_four_ulp(nd.fuse(lambda x: x**exponent)(x), exact)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_powers_of_two(dtype):
    x = every_size(dtype)
    with np.errstate(all="ignore"):
        assert_within_four_ulp(nd.fuse(lambda x: 2**x)(x), np.exp2(x.astype(np.longdouble)))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
def test_whole_powers_of_integers_wrap_as_in_numpy(dtype):
    x = np.arange(-100, 100).astype(dtype)
    for exponent in range(35):
        np.testing.assert_array_equal(nd.fuse(np.power)(x, exponent), x**exponent, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [name[6:] for name in by_ufunc if name.startswith("scipy.")])
def test_scipys_functions_run_in_the_pass(name, dtype, stats):
    ufunc = getattr(pytest.importorskip("scipy.special"), name)
    x = np.concatenate([np.linspace(-5, 5, 401), [np.inf, -np.inf, np.nan]]).astype(dtype)
    inputs = (x, x[::-1])[: ufunc.nin]
    actual = nd.fuse(lambda *arrays: ufunc(*(each * 1 for each in arrays)))(*inputs)
    assert (stats.passes, stats.fallbacks) == (1, 0)
    np.testing.assert_allclose(actual, ufunc(*inputs), rtol=64 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize("power", [operator.pow, operator.ipow])
@pytest.mark.parametrize("exponent", [2, 0.5, -1])
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64", "complex128"])
def test_the_operator_has_numpys_special_values(power, exponent, dtype):
    x = np.array([0, -0.0, np.inf, -np.inf, np.nan, -4, 3], dtype)
    with np.errstate(all="ignore"):
        actual, expected = nd.fuse(power)(x.copy(), exponent), power(x.copy(), exponent)
    np.testing.assert_array_equal(actual.real, expected.real, strict=True)
    np.testing.assert_array_equal(actual.imag, expected.imag)
