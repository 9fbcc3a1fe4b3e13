"""Chains, reductions and strided copies. They run at the level in use, and again at each of the others."""

import itertools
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
ARITHMETIC = [np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum]
COMPARISONS = [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal]


def forms(ops, other):
    """Each op with the running value on either side of an array, a number and itself."""
    for op, operand in itertools.product(ops, (other, 1.0, np.nan)):
        yield lambda v, op=op, operand=operand: op(v, operand)
        yield lambda v, op=op, operand=operand: op(operand, v)
    for op in ops:
        yield lambda v, op=op: op(v, v)


def chains(b, c):
    """Functions of one array that between them use every step."""
    yield from (np.negative, np.abs, np.sqrt, np.square, np.copy, lambda v: np.where(np.isnan(v), 0.5, v))
    for first, second in itertools.product(forms(ARITHMETIC[:3], b), [*forms(ARITHMETIC, c), np.square]):
        yield lambda v, first=first, second=second: second(first(v))
    for op, factor in itertools.product(ARITHMETIC, (c, b, 3.0)):
        yield lambda v, op=op, factor=factor: op(-v, b * factor)
        yield lambda v, op=op, factor=factor: op(factor * b, -v)
    for test in forms(COMPARISONS, b):
        for chosen, other in itertools.product((c, 2.0), (b, np.float32(3))):
            yield lambda v, test=test, chosen=chosen, other=other: np.where(test(v), chosen, other)
        yield lambda v, test=test: np.where(test(v) & (c > 0) | ~(b < c), v * 2, -v)
        yield lambda v, test=test: test(v) * c


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chains_give_numpys_bits(dtype, stats):
    rng = np.random.default_rng(0)
    values = np.r_[SPECIAL, rng.normal(size=9)].astype(dtype)
    for length in (1, 7, 63, 129, 1025):
        a, b, c = (rng.choice(values, length) for _ in range(3))
        queued = chains(nd.array(b), nd.array(c))
        for number, (ours, numpys) in enumerate(zip(queued, chains(b, c), strict=True)):
            before = stats.passes
            assert_same(ours(nd.array(a)).numpy(), numpys(a), exact=True)
            assert stats.passes > before, number
    assert stats.fallbacks == 0


@pytest.mark.parametrize("dtype", [np.int64, np.float32, np.float64])
def test_booleans_are_counted(dtype, stats):
    rng = np.random.default_rng(2)
    for length in LENGTHS:
        flags = rng.integers(0, 3, (5, length), np.uint8).view(bool)  # any byte but 0 is true
        for axis in (None, 0, 1):
            assert_same(nd.fuse(np.sum)(flags, axis, dtype), np.sum(flags != 0, axis, dtype), exact=True)
    assert stats.fallbacks == 0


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


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_transposes(dtype, stats):
    for shape in [(3, 300, 70), (2, 9, 100), (1, 5000, 67), (2, 256, 256)]:
        m = np.random.default_rng(3).integers(0, 100, shape).astype(dtype)
        for view in (m.transpose(0, 2, 1), m[:, ::-1, 1:].transpose(0, 2, 1), m.T):
            assert_same(nd.fuse(np.copy)(view, "C"), np.copy(view, "C"))
    assert stats.fallbacks == 0


@pytest.mark.parametrize("level", [level for level in _kernels.available_levels() if level != _kernels.level])
def test_at_the_other_simd_levels(level):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "not other_simd"]
    run = subprocess.run(command, env={**os.environ, "ND4JPY_SIMD": level}, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout[-3000:]
