"""Awkward values of each dtype, and an exact comparison, for the tests of single loops."""

import itertools

import numpy as np

RANDOM_COUNT = 1531  # several vectors of any width, and a tail


def corners(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near = [2**power + step for power in (0, 3, 4, 5, 6, 7, 15, 24, 31, 50, 53, 63) for step in (-1, 0, 1)]
        values = {*near, *(-value for value in near), info.min, info.min + 1, info.max - 1, info.max}
        return np.array(sorted(value for value in values if info.min <= value <= info.max), dtype)
    info = np.finfo(dtype)
    halves = [0.5, 1.5, 2.5, np.nextafter(dtype.type(0.5), 0), 2.0 ** (info.nmant - 1) + 0.5]
    sizes = [0, 1, 2, 3, 6, 100, *halves, 2.0**info.nmant + 1, info.smallest_subnormal, info.tiny, info.max]
    sizes = np.array([*sizes, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def random_values(dtype, rng, count=RANDOM_COUNT):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return rng.integers(info.min, info.max, count, dtype, endpoint=True) >> rng.integers(0, info.bits, count, dtype)
    return (rng.standard_normal(count) * 10 ** rng.uniform(-3, 2, count)).astype(dtype)


def operands(dtype, count):
    """Every combination of corners, then random values."""
    rng = np.random.default_rng(0)
    combinations = np.array(list(itertools.product(corners(dtype), repeat=count)), dtype)
    return [np.concatenate([column, random_values(dtype, rng)]) for column in combinations.T]


def assert_identical(actual, expected, *inputs):
    """Equal in dtype and bits, except that any NaN stands for any other."""
    assert actual.dtype == expected.dtype
    if actual.dtype.kind == "c":
        assert_identical(actual.real, expected.real, *inputs)
        assert_identical(actual.imag, expected.imag, *inputs)
        return
    bits = f"u{actual.itemsize}"
    wrong = actual.view(bits) != expected.view(bits)
    if actual.dtype.kind == "f":
        wrong &= ~(np.isnan(actual) & np.isnan(expected))
    examples = [array[wrong][:5] for array in (*inputs, actual, expected)]
    assert not wrong.any(), f"{wrong.sum()} differ; inputs, actual and expected: {examples}"
