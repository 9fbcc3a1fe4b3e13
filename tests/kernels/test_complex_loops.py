"""The loops on complex numbers against NumPy's, at every SIMD level."""

import numpy as np
import pytest
from loops import call, kernels
from samples import assert_identical, operands

from nd4jpy import _kernels
from nd4jpy._executioner.descriptor.opcodes import by_ufunc, named

pytestmark = [
    pytest.mark.parametrize("level", _kernels.available_levels()),
    pytest.mark.parametrize(("dtype", "part"), [("complex64", "float32"), ("complex128", "float64")]),
]


def loop(level, name, dtype):
    return next(address for key, address in kernels(level, named.get(name) or by_ufunc[name]).items() if dtype in key)


def awkward(dtype, part):
    return np.stack(operands(part, 2), axis=1).view(dtype).ravel()


def test_parts_come_out_and_go_back_unchanged(level, dtype, part):
    z = awkward(dtype, part)
    real, imaginary = (call(loop(level, name, dtype), part, z) for name in ("real", "imag"))
    assert_identical(real, z.real.copy())
    assert_identical(call(loop(level, "complex", dtype), dtype, real, imaginary), z)


def test_division_has_numpys_bits(level, dtype, part):
    if level == "neon":
        pytest.skip("NumPy's own loop divides on ARM")
    rng = np.random.default_rng(0)
    x, y = rng.choice(awkward(dtype, part), (2, 200_000))
    with np.errstate(all="ignore"):
        assert_identical(call(loop(level, "divide", dtype), dtype, x, y), x / y, x, y)


def test_each_part_of_exp_is_accurate(level, dtype, part):
    info = np.finfo(part)
    ordinary = np.random.default_rng(1).uniform(-80, 80, 40_000).astype(part).view(dtype)
    for z in (ordinary, awkward(dtype, part)):
        with np.errstate(all="ignore"):
            expected = np.exp(z.astype(np.complex128)).astype(dtype).view(part)
        actual = call(loop(level, "exp", dtype), dtype, z).view(part)
        np.testing.assert_allclose(actual, expected, rtol=4 * info.eps, atol=4 * info.smallest_subnormal)
