"""Small calls on operands of every type and layout: at once in a twin, queued by a twin, and on NDArrays."""

import os
import random

import numpy as np
import pytest
from agreement import assert_same
from conftest import tuned
from following import each_line, function_of, fused

import nd4jpy as nd
from nd4jpy._executioner import counters

TRIES = int(os.environ.get("ND4JPY_DIRECT_TRIES", "150"))
DTYPES = [*"dddddddfffllli??bBhHILeFD", "q", ">f8"]
SHAPES = [(5,), (5,), (5,), (1,), (4, 5), (4, 5), (4, 1), (5, 5), (5, 4), (2, 4, 5), (), (0,)]
LONG = [(300,), (300,), (20, 15), (20, 15), (15,), (20, 1), (3, 300), (15, 20)]
NUMBERS = [2, 0, -1, 3, 300, 2**40, 2**70, 0.5, -1.5, 2.0, 1e300, np.float64("nan"), True, 1 + 2j]
LAYOUTS = [
    *[lambda a: a] * 5,
    np.asfortranarray,
    lambda a: a[::-1].copy()[::-1],
    lambda a: np.repeat(a, 2, -1)[..., ::2],
    lambda a: np.concatenate([a, a], -1)[..., : a.shape[-1]],
    lambda a: np.broadcast_to(a[:1], a.shape),
]

EXACT = """
    a + b
    a - b
    a * b
    a / b
    a // b
    a % b
    a < b
    a == b
    a & b
    a << b
    -a
    ~a
    abs(a)
    a ** 2
    a ** -1
    (a + b) * (a - b)
    -(a * 1) + 2
    np.maximum(a, b)
    np.sqrt(a)
    np.isnan(a)
    np.logical_and(a, b)
    np.add(a, b, out=c)
    np.multiply(a, b, c)
    a += b; a
    a /= b; a
    a **= 2; a
    a[1:] += a[:-1]; a
    a[...] = b; a
    a[1:] = a[:-1]; a
    a[0] = b; a
    a[..., 0] = a[..., -1]; a
    a[-1, 0] = b; a
    a[0]
    [each for each in a]
    [a.__setitem__(-1, 9) or each * 1 for each in a]
    sum(each for each in a * 1)
    a[-1, 2]
    a[1:-1, ::-2]
    a[None, ..., 1:]
    a[9:2]
    a[np.int32(1) :]
    a[b]
    a[a > 2]
    a[np.array([[0, -1], [1, 1]])]
    a.copy()
    a.astype(float)
    a.astype('i2')
    a.astype(np.float32)
    a.astype(np.asarray(b).dtype)
    np.where(a > 2, b, c)
    np.where(a, b, c)
    np.clip(a, b, c)
    a.clip(1, 3)
    np.concatenate([a, b])
    np.concatenate((a, a, a))
    np.flip(a)
    np.zeros_like(a)
    np.outer(a, b)
    np.subtract.outer(a, b)
    np.less.outer(a, b)
    np.logical_and.outer(a, b * 1j)
    a.max()
    np.min(a, axis=0)
    a.max(-1, keepdims=True)
    a.any()
    np.all(a, 0)
"""
ROUNDED = """
    a ** b
    a ** 0.5
    np.exp(a)
    np.arctan2(a, b)
    a.sum()
    np.sum(a, axis=0)
    a.sum(axis=-1, keepdims=True)
    a.sum((0, 1))
    (a > 2).sum()
    a.mean()
    np.mean(a, 0)
    np.mean(a > 2, axis=-1)
    a @ b
    a.T @ a
    np.dot(a, b)
    a.dot(a)
    np.linalg.norm(a)
"""


def operands(seed):
    choice, generator = random.Random(seed).choice, np.random.default_rng(seed)
    shapes, usual = choice([SHAPES, SHAPES, LONG]), choice(DTYPES)
    shape = choice(shapes)

    def array():
        dtype = choice([usual, usual, usual, choice(DTYPES)])
        made = generator.integers(2, 24, choice([shape, shape, choice(shapes)])) / 4
        made = made.astype("f" if dtype == "e" and shapes is LONG else dtype)  # NumPy's long sums of halves are poor
        return choice(LAYOUTS)(made) if made.ndim else np.asarray(made)

    def number():
        return choice([choice(NUMBERS), np.array(choice([3, -3])).astype(choice(DTYPES))[()]])

    return [choice([array] * odds + [number])() for odds in (9, 3, 3)]


def outcome(function, values):
    try:
        with np.errstate(all="ignore"):
            return function(values), values
    except (TypeError, ValueError, IndexError, OverflowError, AttributeError, ZeroDivisionError) as error:
        return type(error), str(error)


def function_for(source):
    return function_of(f"a, b, c = x; {source}", {"np": np})


def in_a_twin(source, seed):
    return outcome(nd.fuse(function_for(source)), operands(seed))


def queued(source, seed):
    with tuned(small_size=0):
        return in_a_twin(source, seed)


def on_ndarrays(source, seed):
    def unwrapped(value):
        if type(value) is list:
            return [unwrapped(each) for each in value]
        return value._value() if isinstance(value, nd.NDArray) else value

    def function(values):
        wrapped = [nd.asarray(each) if type(each) is np.ndarray else each for each in values]
        return unwrapped(function_for(source)(wrapped))

    return outcome(function, operands(seed))


@pytest.mark.parametrize("way", [in_a_twin, queued, on_ndarrays], ids=lambda way: way.__name__)
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@each_line(EXACT.rstrip() + ROUNDED)
def test_agrees_with_numpy(source, way):
    counters.reset()
    for seed in range(TRIES):
        if way is queued and any(np.asarray(each).dtype.type is np.longlong for each in operands(seed)):
            continue  # the queue gives the equal dtype int64
        expected, actual = outcome(function_for(source), operands(seed)), way(source, seed)
        if expected[1] == "assignment destination is read-only" and actual[0] is IndexError:
            continue  # of two mistakes, either may be reported
        if way is on_ndarrays and isinstance(expected[0], type):
            expected, actual = expected[0], actual[0]
        assert_same(actual, expected, exact=f" {source}\n" in EXACT, path=f"seed {seed}")
        if way is in_a_twin and type(expected[0]) is np.ndarray and expected[0].size:
            assert actual[0].strides == expected[0].strides, seed
            assert actual[0].flags.owndata == expected[0].flags.owndata, seed
    assert way is not in_a_twin or counters.direct_ops > 0


@pytest.mark.parametrize("kind", [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64])
@each_line("""
    a * k
    a[k]
    len(a[:k])
    a[0] = k; a
    np.where(a > 2, k, a)
""")
def test_integer_scalars_keep_their_sign(source, kind):
    function = function_of(f"a, k = x; {source}", {"np": np})
    for k in (np.array(-3).astype(kind)[()], kind(np.iinfo(kind).min), kind(3)):
        expected = outcome(function, [np.arange(300.0), k])[0]
        assert_same(outcome(nd.fuse(function), [np.arange(300.0), k])[0], expected, exact=True)
        if not isinstance(expected, type):
            np.testing.assert_array_equal(function([nd.array(np.arange(300.0)), k]), expected)


def test_scipys_errors_are_raised_on_small_ndarrays():
    special = pytest.importorskip("scipy.special")
    with special.errstate(all="raise"), pytest.raises(special.SpecialFunctionError):
        special.gamma(nd.array([0.0, -1, 2]))


SCALARS = [0, 1, -7, 2**31, 2**62, 0.0, -0.0, 0.1, 1e308, 5e-324, float("inf"), float("nan")]


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "<", "<=", "==", "!=", ">", ">="])
@pytest.mark.parametrize("errors", ["ignore", "raise"])
def test_scalar_arithmetic(symbol, errors):
    def results(pairs):
        for pair in pairs:
            function = function_of(f"a, b = x; a {symbol} b, -abs(a * 1) {symbol} b, a, b", {})
            try:
                with np.errstate(all=errors):
                    yield repr(wrap(function)(pair))
            except ArithmeticError as error:
                yield repr(error)

    values = [*SCALARS, *map(np.float64, SCALARS), np.float32(0.1), np.int64(3), True]
    pairs = [(a, b) for a in values for b in values]
    wrap = nd.unfused
    expected = list(results(pairs))
    wrap = nd.fuse
    counters.reset()
    assert list(results(pairs)) == expected and counters.direct_ops


@pytest.mark.parametrize("size", [8, 5000, 50_000])
@each_line("""
    kept = (x * 2,); np.negative(*kept), kept
    kept = [x * 2]; kept[0] + 1, kept
    kept = x * 2; kept[:] + 1, -kept.T, kept + 1, kept
    kept = (x[1] * 2,); abs(*kept), kept[0] + 1, -kept[0], kept
    kept = x * 2; list(map(np.negative, [kept])), kept
    (lambda y: y.setflags(write=False) or y)(x * 2) + 1
    (x * 2)[x > 3] + 1
    (x * 2 > 3) * 1.5 + (x[:1] * 2 + x)
""")
def test_only_a_temporary_is_overwritten(source, size):
    function = function_of(source, {"np": np})
    assert_same(fused(function, np.arange(size) - 2.0), function(np.arange(size) - 2.0), exact=True)


def test_small_ops_leave_the_queue_alone():
    def function(x, small):
        doubled = x * 2
        for i in range(1, 50):
            small[i] = small[i - 1] + x[i] + small[:i].sum() * 0.001 + small[:4] @ x[:4]
        return doubled + 1, small

    x = np.linspace(0, 0.1, 1_000_000)
    assert_same(fused(function, x, np.ones(50)), function(x, np.ones(50)))
    assert counters.passes == 1 and counters.direct_ops > 500


def test_small_ops_on_pending_data_soon_stop_waiting():
    def function(x):
        x = x * 2
        for i in range(1, 500):
            x[i : i + 4] += x[i - 1 : i + 3]
        return x

    assert_same(fused(function, np.ones(50_000)), function(np.ones(50_000)), exact=True)
    assert counters.passes < 60


def test_middling_ops_share_a_pass():
    def function(x):
        return (((((((x * 2 + 1) * 3 - 3) * 4 + 2) * 5 - 1) * 6 + 1) * 7 - 2) * 8 + 1) / 9

    x = np.arange(12_000.0)
    with tuned(sure_size=1 << 19):
        for _ in range(1001):  # past any rest that another function at this address has earned
            actual = fused(function, x)
    assert_same(actual, function(x), exact=True)
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


@pytest.mark.parametrize("size", [5000, 30_000])
@each_line("""
    (x * 2)[3]
    float(x.sum())
    x.astype(int)[3]
    np.zeros_like(x)[3]
    x[picks][3]
    np.diff(x)[3]
    bool((x > 3).any())
""")
def test_middling_ops_that_share_none_rest_from_the_queue(source, size):
    x = np.arange(float(size))
    function = function_of(f"[{source} for _ in range(200)]", {"np": np, "picks": np.arange(size)[::-1].copy()})
    with tuned(sure_size=1 << 19):
        assert_same(fused(function, x), function(x), exact=True)
    assert counters.passes < 30


