"""Chains, reductions and strided copies. They run at the level in use, and again at each of the others."""

import os
import subprocess
import sys

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd
from nd4jpy import _kernels

LENGTHS = [1, 2, 3, 4, 7, 8, 9, 31, 63, 64, 65, 127, 129, 1023, 1025, 2100]
REAL = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, 1e-320, 1.0, -3.5]


def chain(a, b):
    steps = [a + b, a - b, 2 - a, a / b, 3 / a, a / 3, -a, abs(a), np.sqrt(a), a * a, a * b + b, a * 2 + 1,
             (a + 1) * b + 2, (a + 1) * 3 + b, (a - 1) * b + a, a + b + a + b, b - (a + 1), b / (a + 1), (a + 1) - (a + 1)]
    for extreme in (np.maximum, np.minimum):
        steps += [extreme(a, b), extreme(b, a + 1), extreme(a, 0.5), extreme(0.5, a), extreme(a, np.nan)]
    return steps


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chains_give_numpys_bits(dtype, stats):
    rng = np.random.default_rng(0)
    for length in LENGTHS:
        a, b = (rng.choice(np.r_[SPECIAL, rng.normal(size=30)], length).astype(dtype) for _ in range(2))
        assert_same(nd.fuse(chain)(a, b), chain(a, b), exact=True)
    assert (stats.passes, stats.fallbacks) == (len(LENGTHS), 0)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("reduction", [np.sum, np.prod, np.max, np.min, np.any, np.all, np.argmax, np.argmin,
                                       np.mean, np.cumsum, np.cumprod])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_reductions_match_numpy(reduction, dtype, stats):
    rng = np.random.default_rng(1)
    for length in LENGTHS:
        m = rng.integers(0 if dtype[0] in "ub" else -3, 4, (7, length)).astype(dtype)
        if dtype[0] == "f":
            m[2, rng.integers(length)] = m[5, rng.integers(length)] = np.nan
        for data in (m, m[:2], np.ascontiguousarray(m.T)):
            for axis in (None, 0, 1):
                assert_same(nd.fuse(reduction)(data, axis), reduction(data, axis))
    assert stats.fallbacks == 0


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_strided_copies(dtype, stats):
    def copies(m, target):
        target[::2, ::3] = m[: len(target[::2]), :1]
        keys = [np.s_[:, ::step] for step in (-1, 2, 3, 4, 5)] + [np.s_[:, :width] for width in (2, 9)]
        return [m[key].copy() for key in keys] + [m.T.copy()] + [m[0, :, None] + m[1, :width] for width in (2, 3, 4, 9)]

    m = np.arange(37 * 300).reshape(37, 300).astype(dtype)
    target, twin = np.zeros((20, 50), dtype), np.zeros((20, 50), dtype)
    assert_same((nd.fuse(copies)(m, target), target), (copies(m, twin), twin))
    assert stats.fallbacks == 0


@pytest.mark.parametrize("level", [level for level in _kernels.available_levels() if level != _kernels.level])
def test_at_the_other_simd_levels(level):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "not other_simd"]
    run = subprocess.run(command, env={**os.environ, "ND4JPY_SIMD": level}, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout[-3000:]
