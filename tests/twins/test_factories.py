"""Factories and converters are queued, with NumPy's bits, layout, copies and identity."""

import types

import numpy as np
import pytest
from agreement import assert_same
from following import LARGE, agree, each_line, each_size, fail_alike, function_of, fused, values

import nd4jpy as nd
from nd4jpy._executioner import counters

NAMES = {"np": np}
GRID = values()


def described(source):
    """A function that also gives what can be told of its result's memory, while pending and afterwards."""

    def describe(y, x):
        return y.strides, y.flags.owndata, y.base is None, y.base is x, y is x

    make = function_of("n = len(x); m = x.reshape(-1, 4); " + source, NAMES)

    def function(x):
        made = make(x)
        made = list(made) if isinstance(made, (tuple, list)) else [made]
        pending = [describe(y, x) for y in made]
        return made, pending, [np.shares_memory(y, x) for y in made], [describe(y, x) for y in made]

    return function


@each_size
@each_line("""
    np.zeros(n), np.ones(n), np.full(n, 2.5)
    np.zeros((4, n), order="F"), np.ones((4, n), order="F"), np.full((4, n), 3, order="F")
    np.zeros(shape=[2, n], dtype="f4"), np.ones(n, bool), np.ones(np.int64(n), np.uint8), np.zeros(n, complex)
    np.zeros(n, ">f8"), np.ones(n, "U2"), np.zeros(n, "i4,f4"), np.zeros(n, "M8[s]"), np.ones(n, np.longdouble)
    np.zeros(n, (float, 2)), np.zeros(n, object)
    np.zeros((n, 0)), np.zeros(()), np.ones((1, n, 1))
    np.full(n, True), np.full(n, 1j), np.full(n, np.float32(2)), np.full(n, 2.7, int), np.full(n, 2**63)
    np.full((n, 2), [1, 2]), np.full((2, n), x)
    np.zeros(n, like=x), np.ones(n, device="cpu")
    y = np.empty((2, n)); y[0] = x; y[1] = 2; y
    y = np.zeros(n); y[::2] = x[::2]; y
    y = np.zeros(n); y[3] = 1; y
    y = np.zeros((4, n), order="F"); y[1] += x; y
    y = np.zeros(n); part = y[:4]; y += x; part, y
    y = np.zeros(n); y.flags.writeable = False; y + x, y
    np.zeros_like(x), np.ones_like(m.T), np.full_like(m[::2], 3, int), np.zeros_like(x, shape=(2, n))
    np.arange(n), np.arange(n, dtype="f4"), np.arange(1.0, n), np.arange(n, 0, -1), np.arange(stop=n)
    np.arange(np.int32(n)), np.arange(np.int32(1), n), np.arange(n, dtype=complex), np.arange(0, n, step=2)
    np.arange(2**62, 2**62 + n), np.arange(2**63, 2**63 + n)
    np.meshgrid(x, x[:3])
    np.meshgrid(x, np.arange(3), indexing="ij")
    np.meshgrid(x, x[:3], sparse=True)
    np.meshgrid(x, x[:3], copy=False, sparse=True)
    np.mgrid[:n], np.mgrid[:n, :3], np.mgrid[0 : 1 : n * 1j, 0:1:0.3]
    np.ogrid[:n, 0:1:5j]
    np.indices((n, 2)), np.indices((2, n), float)
    np.indices((n, 2), sparse=True)
    np.asarray(x), np.asanyarray(x), np.ascontiguousarray(x), np.asfortranarray(x), np.array(x, copy=False)
    np.asarray(x, float), np.asarray(x, dtype=x.dtype), np.asarray(a=x), np.array(x, copy=None)
    np.array(x), np.asarray(x, copy=True), np.copy(x), x.copy(), np.array(object=x)
    np.asarray(x, "f4"), np.array(x, int), np.asarray(x, bool), np.asarray(x, ">f8"), np.asarray(x, complex)
    np.array(m.T), np.array(m.T, order="C"), np.asarray(m, order="F"), np.array(m.T, order="A")
    np.ascontiguousarray(m.T), np.asfortranarray(m), np.asfortranarray(m.T), np.ascontiguousarray(x[::-1])
    np.array(x, ndmin=3)
    np.array(x, ndmin=2, copy=False)
    np.array(m.T, ndmin=3)
    np.array([x, x + 1]), np.asarray((x, x > 2)), np.array([[x], [x]], "f4")
    np.array(x.max()), np.ascontiguousarray(x.max()), np.asarray(x.max(), int)
    np.atleast_1d(x), np.atleast_2d(x), np.atleast_3d(x), np.atleast_3d(m)
    np.atleast_2d(x, m, 1.0)
    np.broadcast_arrays(x, x)
    np.broadcast_to(x, (2, n))
    x.astype(float, copy=False), x.astype(float), m.T.astype("f4")
    x.reshape(2, -1), m.T.reshape(-1), m.ravel(), np.ravel(m), np.reshape(m, -1)
    x[1:], x[1:][1:], m.T, x[None], x.view(), x.real, np.flip(x), np.squeeze(x)
    np.add(x, 1, out=x), np.negative(x, x), x.__imul__(2)
    x + 1, m.T * 2, m.sum(0), m.sum(1), m.sum(1, keepdims=True), np.where(x > 2, x, 0)
""")
def test_same_arrays_and_memory(source, size):
    agree(described(source), size)


@each_size
@each_line("""
    np.linspace(0, 1, n), np.linspace(0, 1, n, endpoint=False), np.linspace(1, 1, n), np.linspace(0, 1j, n)
    np.linspace(0, 9, num=n, dtype=int), np.linspace(np.float32(0), np.float32(1), n)
    np.linspace([0, 1], [2, 5], n), np.linspace([0, 1], 5, n, axis=1)
    np.linspace(0, 5e-324, n), np.linspace(0, 1, n, retstep=True)
    x.reshape(4, -1).T.ravel()
""")
def test_same_arrays(source, size):
    """Which private array owns the memory of these is an accident of NumPy's."""
    agree(function_of("n = len(x); " + source, NAMES), size)


@each_size
@each_line("""
    np.zeros(-len(x))
    np.zeros(float(len(x)))
    np.zeros(len(x), "nothing")
    np.ones(len(x), order="Z")
    np.zeros(len(x), colour=1)
    np.zeros((len(x),) * 70)
    np.zeros((2**40, 2**40))
    np.full(len(x), [1, 2])
    np.full(len(x), 300, np.uint8)
    np.full(len(x), "a", float)
    np.arange(0, len(x), 0)
    np.arange(len(x), dtype=bool)
    np.arange(0, np.inf)
    np.linspace(0, 1, -len(x))
    np.linspace(0, 1, float(len(x)))
    np.array(x, "f4", copy=False)
    np.asarray(x[::2], order="C", copy=False)
    np.asarray(x, order="Z")
    np.array([x, x[1:]])
    np.asarray(x, 1, 2, 3)
    np.meshgrid(x, x[:2], indexing="no")
""")
def test_errors(source, size):
    if "300, np.uint8" in source and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("this NumPy wraps the value round")
    fail_alike(function_of(source, NAMES), size)


def assert_same_bits(factory, *args, **options):
    expected = factory(*args, **options)
    actual = nd.fuse(lambda: factory(*args, **options))()
    assert (actual.dtype, actual.tobytes()) == (expected.dtype, expected.tobytes()), (args, options)


@pytest.mark.parametrize("dtype", [None, "f8", "f4", "f2", "i8", "i4"])
def test_random_ranges(dtype, stats):
    rng = np.random.default_rng(0)
    for _ in range(300):
        start, step = (float(each) for each in rng.normal(size=2) * 10.0 ** rng.integers(-3, 2, 2))
        assert_same_bits(np.arange, start, start + step * rng.uniform(1, 200), step, dtype=dtype)
        start, step = int(rng.integers(-999, 999)), int(rng.choice([-7, -1, 1, 2, 13]))
        assert_same_bits(np.arange, start, start + step * int(rng.integers(1, 200)) + 1, step, dtype=dtype)
    assert stats.passes > 0 or dtype == "f2"


@pytest.mark.parametrize("dtype", [None, "f4", "i8"])
@pytest.mark.parametrize("kind", [float, int, np.float64, np.float32])
def test_random_samples(kind, dtype, stats):
    rng = np.random.default_rng(1)
    for _ in range(200):
        start, stop = (kind(each) for each in rng.normal(size=2) * 10.0 ** rng.integers(-6, 9, 2))
        assert_same_bits(np.linspace, start, stop, int(rng.integers(1, 200)), bool(rng.integers(2)), dtype=dtype)
    assert stats.passes > 0


@each_line("""
    np.zeros(n) + x
    np.ones(n) * x + np.full(n, 2.0)
    np.arange(n) * x
    np.linspace(0, 1, n) * x
    y = np.empty(n); y[:] = x; y * 2
    y = np.zeros(n); y += x; y * 2
    np.zeros_like(x) + np.ones_like(x)
    a, b = np.meshgrid(np.arange(256.0), np.arange(256.0)); a * b
    a, b = np.mgrid[:256, :256]; a * b
    a, b = np.ogrid[:256, :256]; a * b
    a, b = np.indices((256, 256)); a * b
    np.asarray(x * 2) + np.array(x) + np.ascontiguousarray(x + 1) + np.asanyarray(x, "f4")
    np.atleast_1d(x * 2) + 1
    a, b = np.broadcast_arrays(x * 2, x + 1); a + b
""")
def test_results_that_only_feed_other_ops_get_no_memory(source):
    function, x = function_of("n = len(x); " + source, NAMES), values()
    assert_same(fused(function, x), function(x), exact=True)
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


def resident_bytes():
    try:
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * 4096
    except OSError:
        pytest.skip("the system does not tell the resident size")


@each_line("""
    np.zeros(10**8)
    y = np.zeros(10**8); y[5] = 1; y
    y = np.zeros(10**8); y[: len(x)] = x * 2; y
    y = np.zeros((10**4, 10**4)); y[:4] += 1; y
    y = np.zeros(10**8); y[: len(x)].sum(); y
    y = np.zeros(10**8); y[[1, 7]] = 1; y
""")
def test_zeros_that_are_barely_touched_take_little_memory(source):
    function, x = function_of(source, NAMES), values()
    before = resident_bytes()
    result = fused(function, x)
    assert resident_bytes() - before < 50e6
    assert_same(result.ravel()[: 2 * LARGE], function(x).ravel()[: 2 * LARGE], exact=True)


@each_line("""
    GRID * 2 + 1
    holder.grid * 2 + 1
    table["grid"][::-1] * 2 + 1
    np.random.default_rng(0).normal(size=len(GRID)) * 2 + 1
    np.frombuffer(raw) * 2 + 1
""")
def test_arrays_from_elsewhere_join_in_without_a_copy(source):
    names = {"np": np, "GRID": GRID, "holder": types.SimpleNamespace(grid=GRID), "table": {"grid": GRID},
             "raw": GRID.tobytes()}
    function = function_of(source, names)
    assert_same(fused(function, None), function(None), exact=True)
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


def test_an_attribute_is_updated_in_its_own_memory():
    def step(state):
        state.grid *= 2
        state.grid += 1

    state = types.SimpleNamespace(grid=(grid := values()))
    fused(step, state)
    assert state.grid is grid and np.array_equal(grid, values() * 2 + 1)
    assert (counters.passes, counters.buffers_allocated) == (1, 0)


@each_size
def test_a_result_can_be_resized_in_the_call(size):
    def grow(x):
        y = x + 1
        y.resize(2 * len(x))
        return y

    agree(grow, size)


def test_a_result_can_be_resized_afterwards():
    y = fused(lambda x: x + 1, values())
    y.resize(2 * LARGE)
    assert np.array_equal(y, np.concatenate([values() + 1, np.zeros(LARGE)]))
