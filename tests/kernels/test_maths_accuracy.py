"""The elementary functions stay within the design's error bound, at every SIMD level.

Run this file as a script, with a sample size, to print the worst errors for docs/accuracy.md.
"""

import functools
import itertools
import math
import sys

import numpy as np
import pytest
from loops import Formula, call_into, run_loop
from samples import assert_identical

from nd4jpy._kernels import available_levels

MAX_ULP = 4
SAMPLE_SIZE = 15_000
DTYPES = ["float32", "float64"]
WIDER = {"float32": np.float64, "float64": np.longdouble}

pytestmark = [pytest.mark.parametrize("level", available_levels()), pytest.mark.parametrize("dtype", DTYPES)]


def erf(x):
    """A series of positive terms, which is accurate in whatever precision x has."""
    x = np.clip(x, -6.5, 6.5)
    total, ratio = np.ones_like(x), 2 * x * x
    for odd in range(261, 1, -2):
        total = 1 + total * ratio / odd
    return x * total * np.exp(-x * x) / np.sqrt(np.arctan(x.dtype.type(1)))


def erfc(x, scale=1):
    """erfc(x * sqrt(scale)). Far out it is a continued fraction, with the square in the exponent kept exact."""
    a = np.minimum(abs(x), 60)
    high = np.floor(a * 2**16) / 2**16
    b = fraction = a * np.sqrt(x.dtype.type(scale))
    for k in range(400, 0, -1):
        fraction = b + k / 2 / np.maximum(fraction, 0.5)
    decay = np.exp(-scale * high * high) * np.exp(-scale * (a - high) * (a + high))
    tail = np.where(b < 1, 1 - erf(b), decay / fraction / np.sqrt(4 * np.arctan(x.dtype.type(1))))
    return np.where(x < 0, 2 - tail, tail)


REFERENCES = {
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    "softplus": lambda x: np.logaddexp(0, x),
    "tanh": np.tanh,
    "erf": erf,
    "erfc": erfc,
    "ndtr": lambda x: erfc(-x, 0.5) / 2,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "arcsin": np.arcsin,
    "arccos": np.arccos,
    "arctan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "arcsinh": np.arcsinh,
    "arccosh": np.arccosh,
    "arctanh": np.arctanh,
    "cbrt": np.cbrt,
    "arctan2": np.arctan2,
    "hypot": np.hypot,
    "power": np.power,
}
BINARY = ["arctan2", "hypot", "power"]


def run(level, name, dtype, *operands):
    operands = np.broadcast_arrays(*(np.array(operand, dtype, ndmin=1) for operand in operands))
    return run_loop(level, name, dtype, *(operand.flatten() for operand in operands))


def specials(dtype):
    info = np.finfo(dtype)
    odd_limit = 2.0 ** (info.nmant + 1)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 3, odd_limit - 1, odd_limit, info.max, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes)], dtype)


def neighbours(points, dtype, reach):
    """Every float within `reach` steps of the points."""
    bits = np.asarray(points).astype(dtype).view(f"i{np.dtype(dtype).itemsize}")
    return (bits[:, None] + np.arange(-reach, reach + 1, dtype=bits.dtype)).view(dtype).ravel()


def any_floats(rng, dtype, size):
    return np.frombuffer(rng.bytes(size * np.dtype(dtype).itemsize), dtype)


def unary_samples(name, dtype, size, rng):
    """Groups of inputs, kept apart so that ordinary ones reach the loops that rare inputs would turn off."""
    info = np.finfo(dtype)
    thresholds = np.log(np.array([info.max, info.tiny, info.smallest_subnormal], np.float64))
    yield specials(dtype)
    yield any_floats(rng, dtype, size)
    yield rng.uniform(-1, 1, size)
    yield rng.uniform(0, 2, size)
    yield rng.uniform(-8, 8, size)
    yield rng.uniform(-1.1, 1.1, size) * thresholds[2]
    yield np.exp2(rng.uniform(-60, 20, size)) * rng.choice([-1, 1], size)
    yield np.exp2(rng.uniform(info.minexp, info.maxexp - 1, size))
    yield rng.uniform(0, 2, size // 10) * float(info.tiny)
    seams = [0.5, 1, 2, 0.5**0.5, 2**0.5, 2**0.5 - 1, 1 - 0.5**0.5, *(np.arange(1, 8) * np.log(2) / 4)]
    yield neighbours([*seams, *np.negative(seams), *thresholds, thresholds[2] - np.log(2), info.max], dtype, 100)
    if name == "exp":  # the ends of the fast form's range
        limit = 87 if dtype == "float32" else 708
        yield rng.uniform(-limit, limit, size)
        yield neighbours([-limit, limit], dtype, 100)
    if name == "log1p":
        yield np.exp2(rng.uniform(-info.nmant, 0, size)) - 1
        yield np.exp2(rng.uniform(0, info.maxexp - 6, size))
    if name in ("erfc", "ndtr"):
        yield rng.uniform(-40, 40, size)
    if name in ("sin", "cos", "tan"):
        for limit in (1e2, 1e4, 1e6, 1e7, 1e13, 1e16):
            quarter_turns = np.rint(rng.uniform(-1, 1, size // 10) * limit * 0.63).astype(np.longdouble)
            yield rng.uniform(-limit, limit, size)
            yield neighbours(quarter_turns * np.arccos(np.longdouble(0)), dtype, 1)


def binary_samples(name, dtype, size, rng):
    info = np.finfo(dtype)
    yield np.array(list(itertools.product(specials(dtype), repeat=2))).T
    yield any_floats(rng, dtype, size), any_floats(rng, dtype, size)
    yield any_floats(rng, dtype, size), rng.uniform(-2, 2, size)
    yield rng.uniform(0, 10, size), rng.uniform(-10, 10, size)
    yield rng.uniform(-10, 10, size), rng.integers(-40, 40, size)
    yield rng.uniform(0, 2, size) * float(info.tiny), rng.uniform(-1.1, 1.1, size)
    if name != "power":
        yield rng.uniform(-1, 1, (2, size))
        yield rng.uniform(-1, 1, (2, size)) * np.exp2(rng.uniform(info.minexp - info.nmant, info.maxexp, size))
        yield rng.uniform(-1, 1, (2, size)) * float(info.max)
        return
    # Results that span the whole range magnify the logarithm's error most.
    near_one = 1 + np.exp2(rng.uniform(-info.nmant, -1, size)) * rng.choice([-1, 1], size)
    for bases in (near_one, rng.uniform(0.6, 1.6, size), np.exp2(rng.uniform(-100, 100, size))):
        bases = bases.astype(dtype)
        yield bases, rng.uniform(info.minexp - info.nmant - 3, info.maxexp + 3, size) / np.log2(bases)


@functools.lru_cache(maxsize=4)
def cases(name, dtype, size):
    """Pairs of operands and the result in higher precision."""
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        if name in BINARY:
            groups = binary_samples(name, dtype, size, rng)
        else:
            groups = ([x] for x in unary_samples(name, dtype, size, rng))
        groups = [[np.asarray(operand).astype(dtype) for operand in group] for group in groups]
        # Multiplying by one quiets signalling NaNs, for which C does not define pow.
        groups = [[operand * 1 for operand in group] for group in groups]
        return [(group, REFERENCES[name](*(operand.astype(WIDER[dtype]) for operand in group))) for group in groups]


def ulp_errors(actual, exact):
    """Errors in units of the last place; infinite for a wrong sign, or a wrong or missing NaN, infinity or zero."""
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype)
        exponent = np.frexp(np.maximum(abs(exact), info.tiny))[1]
        errors = abs(actual - exact) / np.ldexp(exact.dtype.type(1), exponent - 1 - info.nmant)
    errors = np.where(np.isfinite(rounded) & (exact != 0), errors, np.where(actual == rounded, 0, np.inf))
    errors = np.where((np.signbit(actual) != np.signbit(exact)) | np.isnan(actual), np.inf, errors)
    return np.where(np.isnan(actual) & np.isnan(exact), 0, errors)


def worst_error(level, name, dtype, size):
    """The largest error found, and the operands that gave it."""
    found = []
    for operands, exact in cases(name, dtype, size):
        errors = ulp_errors(run(level, name, dtype, *operands), exact)
        found.append((float(errors.max()), [float(operand[errors.argmax()]) for operand in operands]))
    return max(found, key=lambda entry: entry[0])


@pytest.mark.parametrize("name", REFERENCES)
def test_error_is_within_the_bound(level, dtype, name):
    if np.finfo(WIDER[dtype]).nmant <= np.finfo(dtype).nmant:
        pytest.skip("long double is no wider than double on this platform")
    error, operands = worst_error(level, name, dtype, SAMPLE_SIZE)
    assert error <= MAX_ULP, f"{name}{tuple(operands)} is off by {error:.2f} ULP"


@pytest.mark.parametrize("name", REFERENCES)
def test_rare_inputs_do_not_change_their_neighbours(level, dtype, name):
    ordinary = np.random.default_rng(1).uniform(0.01, 1, (2 if name in BINARY else 1, 1001))
    mixed = ordinary.copy()
    mixed[:, ::7] = np.resize(specials(dtype), mixed[:, ::7].shape)
    kept = np.arange(1001) % 7 != 0
    np.testing.assert_array_equal(run(level, name, dtype, *mixed)[kept], run(level, name, dtype, *ordinary)[kept])


@pytest.mark.parametrize("name", ["exp", "log", "log2", "log10", "log1p", "sin", "cos", "tan"])
def test_fast_and_general_forms_give_the_same_bits(level, dtype, name):
    rng = np.random.default_rng(5)
    ties = neighbours(np.arange(-250, 250) * np.log(2) / 2, dtype, 3)
    steps = neighbours(np.exp2(np.arange(-60, 60) / 2), dtype, 3)
    with np.errstate(all="ignore"):
        groups = [np.asarray(x).astype(dtype) * 1 for x in unary_samples(name, dtype, 2000, rng)]
    x = np.concatenate([*groups, ties, steps, steps - 1])
    general = run(level, name, dtype, np.append(x, np.inf))[:-1]
    # In order of size, nearly all the values that the fast form takes come in pieces that hold no others.
    for piece in np.array_split(np.argsort(x), 400):
        assert_identical(run(level, name, dtype, x[piece]), general[piece], x[piece])


@pytest.mark.parametrize(
    ("name", "rare"),
    [
        ("exp", [-np.inf, -720, -100, 88.5, 709.5, 1e30, np.nan]),
        ("log1p", [-2, -1, 3e38, np.inf, np.nan]),
        ("log", [-1, 0, 1e-40, np.inf]),
        ("sin", [1e20, np.inf, np.nan]),
    ],
)
def test_one_rare_input_is_noticed_anywhere_in_a_tile(level, dtype, name, rare):
    ordinary = np.random.default_rng(6).uniform(0.01, 3, 64 + 16 + 3).astype(dtype)
    results = run(level, name, dtype, ordinary)
    for value, position in itertools.product(rare, range(ordinary.size)):
        x, expected = ordinary.copy(), results.copy()
        x[position], expected[position] = value, run(level, name, dtype, value)[0]
        call_into(Formula(level, name).loops[dtype], x, x)
        assert_identical(x, expected)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_peaks_are_flat_at_exactly_one(level, dtype, name):
    offsets = np.linspace(-1, 1, 20_001) * np.finfo(dtype).eps ** 0.5
    peaks = (np.arange(-4, 5)[:, None] + (name == "sin") / 2) * np.pi
    assert (abs(run(level, name, dtype, peaks + offsets / 8)) == 1).all()
    assert abs(run(level, name, dtype, peaks + offsets * 3)).max() == 1


@pytest.mark.parametrize(("name", "sign"), [("sin", -1), ("cos", 1), ("tanh", -1)])
def test_odd_and_even_functions_are_exactly_so(level, dtype, name, sign):
    x = np.concatenate([np.linspace(0, 25, 100_001), np.linspace(0, 1e6, 100_001)])
    assert_identical(run(level, name, dtype, -x), sign * run(level, name, dtype, x), x)


@pytest.mark.parametrize("name", REFERENCES)
def test_special_values_are_right_without_others_beside_them(level, dtype, name):
    points = np.array(list(itertools.product(specials(dtype), repeat=2 if name in BINARY else 1)))
    with np.errstate(all="ignore"):
        results = REFERENCES[name](*points.T.astype(WIDER[dtype]))
    for point, exact in zip(points, results, strict=True):
        actual = run(level, name, dtype, *(np.full(40, value) for value in point))
        assert ulp_errors(actual, exact).max() <= MAX_ULP, point


@pytest.mark.parametrize(
    ("name", "inputs", "result"),
    [
        ("exp", [0, -0.0, 1e-20], 1),
        ("exp", [-np.inf, -1e30, -750], 0),
        ("expm1", [-np.inf, -1e30, -40], -1),
        ("sigmoid", [0], 0.5),
        ("sigmoid", [40, 1e30, np.inf], 1),
        ("tanh", [19.5, 25, 1e30, np.inf], 1),
        ("erf", [6, 1e30, np.inf], 1),
        ("log", [1], 0),
        ("sin", [np.pi / 2], 1),
        ("cos", [0, 1e-9, 2 * np.pi], 1),
        ("cos", [np.pi], -1),
        ("arcsin", [1], np.pi / 2),
        ("arccos", [1], 0),
        ("arccos", [-1], np.pi),
        ("arctan", [1], np.pi / 4),
        ("cosh", [0, 1e-9], 1),
        ("arccosh", [1], 0),
        ("erfc", [0], 1),
        ("ndtr", [0], 0.5),
    ],
)
def test_landmark_values_are_exact(level, dtype, name, inputs, result):
    np.testing.assert_array_equal(run(level, name, dtype, inputs), np.array(result, dtype))


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf", "sigmoid"])
def test_bounded_functions_never_pass_one(level, dtype, name):
    x = np.concatenate([np.linspace(-40, 40, 200_001), neighbours(np.arange(1, 50) * np.pi / 2, dtype, 500)])
    assert abs(run(level, name, dtype, x)).max() == 1


def test_logarithms_of_powers_of_their_base_are_whole(level, dtype):
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp)
    np.testing.assert_array_equal(run(level, "log2", dtype, np.ldexp(1.0, twos)), twos)
    tens = np.arange(int(np.log10(info.tiny)), int(np.log10(info.max)) + 1)
    np.testing.assert_array_equal(run(level, "log10", dtype, [float(f"1e{k}") for k in tens]), tens)


def test_axes_diagonals_and_whole_hypotenuses_are_exact(level, dtype):
    angles = run(level, "arctan2", dtype, [0, 3, 3, 3, 0, -3], [3, 3, 0, -3, -3, 0])
    np.testing.assert_array_equal(angles, (np.array([0, 1, 2, 3, 4, -2]) * np.pi / 4).astype(dtype))
    np.testing.assert_array_equal(
        run(level, "hypot", dtype, [3, -5, 0, 0.1], [4, 12, 0, 0]), np.array([5, 13, 0, 0.1], dtype)
    )


def test_whole_powers_of_two_and_roots_of_cubes_are_exact(level, dtype):
    twos = np.arange(np.finfo(dtype).minexp - np.finfo(dtype).nmant, np.finfo(dtype).maxexp)
    np.testing.assert_array_equal(run(level, "exp2", dtype, twos), np.ldexp(1.0, twos))
    roots = np.arange(-256, 257) if dtype == "float32" else np.arange(-200_000, 200_001)
    np.testing.assert_array_equal(run(level, "cbrt", dtype, roots**3), roots)


@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_remainders_have_numpys_bits_next_to_multiples(level, dtype, name):
    rng = np.random.default_rng(3)
    info = np.finfo(dtype)
    for bits, unit in itertools.product((1, 10, info.nmant - 4, info.nmant, info.nmant + 4), (1, info.tiny)):
        y = (rng.uniform(-9, 9, 3000) * unit).astype(dtype)
        x, y = neighbours(np.rint(rng.uniform(-1, 1, y.size) * 2.0**bits) / 2 * y, dtype, 1), y.repeat(3)
        with np.errstate(all="ignore"):
            assert_identical(run(level, name, dtype, x, y), getattr(np, name)(x, y), x, y)


def test_nearest_remainder_is_exact_next_to_ties(level, dtype):
    rng = np.random.default_rng(4)
    y = np.concatenate([rng.uniform(-9, 9, 1000), rng.integers(1, 99, 1000)]).astype(dtype)
    x, y = neighbours(rng.integers(1, 999, y.size) / 2 * y, dtype, 1), y.repeat(3)
    assert_identical(run(level, ("pairwise", 59), dtype, x, y), np.array(list(map(math.remainder, x, y)), dtype), x, y)


def test_representable_powers_are_exact(level, dtype):
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp)
    np.testing.assert_array_equal(run(level, "power", dtype, 2, twos), np.ldexp(1.0, twos))

    whole = [(b, k, b**k) for b in range(-300, 301) for k in range(54) if abs(b**k) <= 2 ** (info.nmant + 1)]
    bases, exponents, powers = np.array(whole).T
    np.testing.assert_array_equal(run(level, "power", dtype, bases, exponents), powers)

    roots = np.arange(4096.0)
    np.testing.assert_array_equal(run(level, "power", dtype, roots**2, 0.5), roots)
    tens = range(23 if dtype == "float64" else 11)
    np.testing.assert_array_equal(run(level, "power", dtype, 10, tens), [float(10**k) for k in tens])

    x = any_floats(np.random.default_rng(2), dtype, 100_000)
    x = x[~np.isnan(x)]
    np.testing.assert_array_equal(run(level, "power", dtype, x, 1), x)
    np.testing.assert_array_equal(run(level, "power", dtype, x, 0), 1)


if __name__ == "__main__":
    columns = list(itertools.product(DTYPES, available_levels()))
    print("| Function |", " | ".join(f"{dtype}, {level}" for dtype, level in columns), "|")
    print("| --- " * (len(columns) + 1) + "|")
    for name in REFERENCES:
        errors = (worst_error(level, name, dtype, int(sys.argv[1]))[0] for dtype, level in columns)
        print(f"| `{name}` |", " | ".join(f"{error:.2f}" for error in errors), "|")
