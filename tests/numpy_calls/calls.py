"""Runs one expression in NumPy and in the engine, on arrays of many dtypes and layouts, and compares all that shows."""

import warnings

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd

REAL = ("float64", "float32", "int32", "uint8")
FLOATS = ("float64", "float32")
OTHERS = ("complex128", "complex64", "float16", "int64", "bool")
LAYOUTS = {
    "C": lambda a: a,
    "F": np.asfortranarray,
    "mixed": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
    "strided": lambda a: np.flip(np.repeat(np.flip(a), 2, -1))[..., ::2],
}


def sample(shape, dtype, seed, awkward):
    """Multiples of a quarter, whose sums are exact in any order; or if `awkward`, any floats and some special ones."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind == "c":
        values = np.empty(shape, dtype)
        values.real, values.imag = (sample(shape, "float64", seed + k, awkward) for k in (100, 200))
        return values
    if kind != "f":
        return rng.integers(-9 if kind == "i" else 0, 2 if kind == "b" else 10, shape).astype(dtype)
    if not awkward:
        return (rng.integers(-16, 17, shape) / 4).astype(dtype)
    special = rng.choice([np.nan, np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0], shape)
    return np.where(rng.random(shape) < 0.15, special, rng.normal(0, 3, shape)).astype(dtype)


def _outcome(function, arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*arguments)
        except Exception as error:
            return type(error)


def _leaves(result):
    return list(result) if isinstance(result, (tuple, list)) else [result]


def _assert_agree(actual, expected, arguments, originals, exact):
    assert_same(actual, expected, exact)
    assert_same(arguments, originals, exact)
    for ours, theirs in zip(_leaves(actual), _leaves(expected), strict=True):
        if isinstance(theirs, np.ndarray):
            shared = [
                [np.shares_memory(a, each) for each in given] for a, given in ((ours, arguments), (theirs, originals))
            ]
            assert shared[0] == shared[1], "one is a view and the other a copy"
            assert _long_axes(ours) == _long_axes(theirs), "the axes lie in another order"
            if exact and theirs.dtype.kind == "f":
                np.testing.assert_array_equal(np.signbit(ours) | np.isnan(ours), np.signbit(theirs) | np.isnan(theirs))


def _long_axes(a):
    return sorted(
        (axis for axis in range(a.ndim) if a.shape[axis] > 1 and a.size), key=lambda axis: abs(a.strides[axis])
    )


def _on_ndarrays(function):
    def unwrap(result):
        if isinstance(result, (tuple, list)):
            return type(result)(map(unwrap, result))
        return result._value() if isinstance(result, nd.NDArray) else result

    def run(*arguments):
        with nd.batch():
            return unwrap(function(*map(nd.asarray, arguments)))

    return run


def check(function, shape, stats, *, fused=REAL, exact=True, awkward=True, gaps=False):
    """Agreement for every dtype; and for the dtypes in `fused`, that nothing was left to NumPy."""
    for number, dtype in enumerate((*REAL, *OTHERS)):
        for place, (name, layout) in enumerate(LAYOUTS.items()):
            if dtype != "float64" and (number + place) % 2:
                continue

            def arguments(dtype=dtype, layout=layout):
                made = [sample(shape, dtype, seed, awkward) for seed in range(function.__code__.co_argcount)]
                if gaps and made[0].dtype.kind in "fc":
                    made[0][sample(shape, "uint8", 9, False) < 3] = made[0][1] = np.nan
                return [layout(each) for each in made]

            originals = arguments()
            expected = _outcome(function, originals)
            for runner in (nd.fuse, _on_ndarrays) if place == 0 else (nd.fuse,):
                given = arguments()
                stats.reset()
                actual = _outcome(runner(function), given)
                try:
                    _assert_agree(actual, expected, given, originals, exact)
                    if dtype in fused and name == "C":
                        assert not isinstance(expected, type), "NumPy refuses the call"
                        assert (stats.fallbacks, stats.passes > 0) == (0, True), "it did not fuse"
                except AssertionError as error:
                    pytest.fail(f"{dtype}, {name}, {runner.__name__}: {error}")


def cases(*functions):
    """Parametrises a test over lambdas, named by their line."""
    return pytest.mark.parametrize("function", functions, ids=[f"line{f.__code__.co_firstlineno}" for f in functions])
