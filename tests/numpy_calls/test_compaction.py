"""The compiled loops that move items by a mask, against NumPy's indexing."""

import operator
import warnings

import numpy as np
import pytest

from nd4jpy._ndarray.numpy_api import compaction

DTYPES = ("bool", "int16", "float32", "float64", "complex128", "longdouble", ">i4", "U3", "object")


def masks(n):
    rng, places = np.random.default_rng(n), np.arange(n)
    yield from (rng.random(n) < share for share in (0, 0.002, 0.03, 0.5, 0.97, 0.999, 1))
    yield from (places % period < length for period, length in ((40, 20), (64, 63), (100, 17), (333, 200)))
    yield (rng.integers(0, 256, n, np.uint8) * (places % 90 < 70)).astype(np.uint8).view(bool)  # true is not only 1


def numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 2 if dtype == "bool" else 999, shape).astype(dtype)


def outcome(function, *args):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return function(*args)
        except Exception as error:
            return type(error), str(error)


def assert_gets_alike(array, key):
    actual, expected = outcome(compaction.getitem, array, key), outcome(operator.getitem, array, key)
    if type(expected) is tuple:
        assert actual == expected
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)
        assert actual.strides == expected.strides
        assert not np.shares_memory(actual, array)


def assert_sets_alike(base, arguments):
    """`arguments` gives the target, the index and the value for a copy of `base`, all of which is compared."""
    ours, theirs = base.copy(), base.copy()
    assert outcome(compaction.setitem, *arguments(ours)) == outcome(operator.setitem, *arguments(theirs))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [0, 1, 63, 64, 65, 129, 1500])
def test_vectors_and_rows_of_any_stride(n, dtype):
    base = numbers((n, 3), dtype)
    for mask in masks(n):
        for view in (lambda a: a.ravel()[:n], lambda a: a[::-1, 1], lambda a: a, lambda a: a[:, 1:], np.fliplr):
            assert_gets_alike(view(base), mask)
            items = numbers(view(base)[mask].shape, dtype, 1)
            for value in (items, 1, np.ones(items.shape[1:], dtype)):
                assert_sets_alike(base, lambda a, view=view, mask=mask, value=value: (view(a), mask, value))


@pytest.mark.parametrize("n", [65535, 65536, 65537, 140_001])
def test_masks_longer_than_a_stretch(n):
    base = np.arange(n, dtype=np.float32)
    for mask in masks(n):
        assert_gets_alike(base, mask)
        for value in (-base[mask], -1.5):
            assert_sets_alike(base, lambda a, mask=mask, value=value: (a, mask, value))


CUBE = numbers((9, 16, 5), "float64")
PLANE, ROWS = CUBE[..., 0] > 400, CUBE[:, 0, 0] > 400
KEYS = [
    CUBE > 400, PLANE, ROWS, (PLANE,), (PLANE, 2), (PLANE, slice(1, 4)), (PLANE, ...), (ROWS, 3), (ROWS, ..., -1),
    (ROWS, slice(None), 2), (ROWS, 2, slice(None)), (ROWS, slice(2, 9)), (ROWS, slice(0)), (2, PLANE[0]),
    (slice(None), PLANE[0]), (..., CUBE[0, 0] > 400), (ROWS, None), (ROWS, True), (ROWS, ROWS),
    np.array(True), (np.array(True), 1), ROWS[1:], (ROWS[1:], 0), PLANE.T, (PLANE, 5), (PLANE, 0, 0), (ROWS, ..., ...),
    (ROWS, slice(0.5)), (ROWS, slice(0, 1, 0)), (ROWS & False, 99), np.asfortranarray(PLANE), CUBE[..., None] > 400,
]  # fmt: skip


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_every_form_of_index(key):
    for view in (np.asarray, np.flipud, np.asfortranarray):
        assert_gets_alike(view(CUBE), key)
    assert_gets_alike(np.broadcast_to(CUBE[0], CUBE.shape), key)
    chosen = outcome(operator.getitem, CUBE, key)
    for value in (7, -chosen) if type(chosen) is np.ndarray else (7,):
        assert_sets_alike(CUBE, lambda a, value=value: (a, key, value))


VALUES = [
    True, -1, 300, 2**70, 2.7, 1e300, np.nan, 1j, np.uint8(7), np.float32(2.5), np.float64("nan"), "3", None, [1],
    [1, 2], np.array(5), np.array([5], np.uint8), np.ones(3, np.uint8), np.ones(50), np.ones((50, 1), np.uint8),
]  # fmt: skip


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "complex64"])
def test_values_are_cast_and_refused_as_in_numpy(dtype, value):
    for mask in (np.arange(100) % 2 == 0, np.zeros(100, bool)):
        for shape, key in (((100,), mask), ((100, 3), mask), ((100, 3), (mask, 1))):
            assert_sets_alike(numbers(shape, dtype), lambda a, key=key: (a, key, value))


def test_operands_that_overlap_the_target():
    mask = np.arange(200) % 2 == 1
    assert_sets_alike(np.arange(200.0), lambda a: (a, mask, a[:100]))
    assert_sets_alike(np.arange(600.0).reshape(200, 3), lambda a: (a, mask, a[3]))
    assert_sets_alike(np.arange(201) % 3 > 0, lambda a: (a[1:], a[:-1], False))


def test_arrays_that_may_not_be_written():
    mask = np.arange(200) % 2 == 1
    assert_sets_alike(np.arange(200.0), lambda a: (np.broadcast_to(a, 200), mask, 1))
    assert_sets_alike(np.arange(3.0), lambda a: (np.broadcast_arrays(a, mask[:, None])[0], mask, 1))
