import warnings

import numpy as np
import pytest
from loops import call, call_into, kernels
from samples import assert_identical, corners, random_values

from nd4jpy import _kernels
from nd4jpy._executioner.descriptor.opcodes import named

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]

pytestmark = pytest.mark.parametrize("level", _kernels.available_levels())


def numpy_cast(values, dtype):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return values.astype(dtype)


def values_of(dtype):
    if dtype == "float16":
        return np.arange(2**16, dtype=np.uint16).view(dtype)
    if dtype.startswith("complex"):
        return np.repeat(values_of(np.finfo(dtype).dtype.name), 2)[1:-1].view(dtype)
    rng = np.random.default_rng(1)
    limits = [numpy_cast(corners(other), dtype) for other in ("int64", "uint64", "float64")]
    return np.concatenate([corners(dtype), *limits, random_values(dtype, rng)])


def has_settled_result(values, target, level):
    """For the other values, NumPy's own result depends on their place in the array, or on how it was compiled."""
    info = np.iinfo(target)
    in_range = (values > info.min - 1) & (values < info.max + 1)
    if level == "neon":
        return in_range | (target == "int64")
    return (values >= -(2.0 ** (info.bits - 1))) & (values < 2.0**info.bits) | (target not in ("uint32", "uint64"))


def test_every_cast_exists_unless_it_drops_an_imaginary_part(level):
    pairs = {(a, b) for a in DTYPES for b in DTYPES if a != b and ("complex" in b or "complex" not in a)}
    assert set(kernels(level, named["cast"])) == pairs


@pytest.mark.parametrize("source", DTYPES)
def test_casts_match_numpy(level, source):
    for (_, target), address in (item for item in kernels(level, named["cast"]).items() if item[0][0] == source):
        values = values_of(source)
        actual = call(address, target, values)
        if source in FLOATS and target in INTEGERS:
            settled = has_settled_result(numpy_cast(values, np.float64), target, level)
            values, actual = values[settled], actual[settled]
        assert_identical(actual, numpy_cast(values, target), values)


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_rounding_to_half_is_right_on_both_sides_of_every_tie(level, source):
    halves = np.append(np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(source), 65536).astype(source)
    ties = (halves[:-1] + halves[1:]) / 2
    values = np.concatenate([halves, ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    actual = call(kernels(level, named["cast"])[source, "float16"], np.float16, values)
    assert_identical(actual, numpy_cast(values, np.float16), values)


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("largest_power", [50, 51, 52, 62])
def test_floats_truncate_to_int64_whatever_the_largest_in_the_tile(level, source, largest_power):
    rng = np.random.default_rng(5)
    values = np.ldexp(rng.uniform(-1, 1, 3000), rng.integers(-2, largest_power, 3000, endpoint=True)).astype(source)
    actual = call(kernels(level, named["cast"])[source, "int64"], np.int64, values)
    assert_identical(actual, values.astype(np.int64), values)


@pytest.mark.parametrize("target", DTYPES[1:])
def test_any_nonzero_byte_is_true(level, target):
    raw = np.arange(256, dtype=np.uint8)
    assert_identical(call(kernels(level, named["cast"])["bool", target], target, raw), (raw != 0).astype(target))


@pytest.mark.parametrize("size", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("length", [0, 1, 63, 64, 1000])
def test_select_copies_items_bit_for_bit(level, size, length):
    rng = np.random.default_rng(size)
    mask = rng.choice(np.array([0, 0, 0, 1, 2, 128], np.uint8), length)
    x, y = rng.integers(0, 256, (2, length * size), np.uint8).view(f"V{size}")
    address = kernels(level, named["where"])[("bool", *["complex128" if size == 16 else f"uint{8 * size}"] * 3)]
    expected = np.where(mask != 0, x, y).tobytes()
    assert call(address, x.dtype, mask, x, y).tobytes() == expected
    call_into(address, mask, x, y, y)
    assert y.tobytes() == expected
