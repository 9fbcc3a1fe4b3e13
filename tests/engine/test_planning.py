"""What fuses, counted in passes and buffers."""

import tracemalloc

import numpy as np
import pytest
from agreement import assert_same
from conftest import TINY, tuned

import nd4jpy as nd
from nd4jpy._executioner import counters, flush, queue_length, tuning


def softmax(m):
    e = np.exp(m - m.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def in_place(m):
    m *= 2
    m += 1
    np.sqrt(np.abs(m), out=m)


def masked(m):
    m[m > 3] *= -1
    low = m < -5
    m[low] = np.square(m[low]) + 1


def columns(m):
    t = m * 2
    return t - (t[..., 0] + t[..., 1])[..., None]


# function: (passes, buffers)
PROGRAMS = {
    "chain": (lambda m: np.exp(m / 50) * m + 1, 1, 1),
    "several outputs": (lambda m: (m + 1, m * m, m > 0), 1, 3),
    "into reductions": (lambda m: ((m * 2).sum(), np.abs(m).max(), (m + 1).sum(axis=0)), 1, 3),
    "softmax": (softmax, 1, 1),
    "row variance": (lambda m: m / (m.std(axis=-1, keepdims=True) + 1), 1, 1),
    "whole normalisation": (lambda m: (m * 2) / (m * 2).max(), 2, 2),
    "through a transpose": (lambda m: (m + 1).T * 2, 1, 1),
    "through a reshape": (lambda m: (m + 1).reshape(-1) * 2, 1, 1),
    "in place": (in_place, 1, 0),
    "masks": (masked, 1, 0),
    "columns of a temporary": (columns, 1, 1),
    "stencil": (lambda m: m[1:-1] + m[2:] - m[:-2], 1, 1),
    "scan": (lambda m: np.cumsum(m * 2, axis=1) + 1, 1, 2),
    "casts": (lambda m: (m.astype(np.int16) * 3).astype(np.float16), 1, 1),
    "borrowed loops": (lambda m: np.abs(np.tan(m) * 1j + 1), 1, 1),
    "unused result": (lambda m: [m @ m.transpose(0, 2, 1), m + 1][1], 1, 1),
}


@pytest.mark.parametrize("settings", [{"small_size": 0}, TINY], ids=["plain", "tiny"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_passes_and_buffers(name, settings):
    function, passes, buffers = PROGRAMS[name]
    m = np.random.default_rng(0).integers(-9, 9, (70, 5, 6)).astype(float)
    twin = m.copy()
    expected = function(twin)
    with tuned(threads=3, **settings):
        counters.reset()
        actual = nd.fuse(function)(m)
    assert_same((actual, m), (expected, twin))
    assert (counters.passes, counters.buffers_allocated, counters.fallbacks) == (passes, buffers, 0)


def test_ops_wait_until_a_value_is_read(stats):
    x = nd.array(np.arange(6.0))
    y = (x * 2 + x).sum()
    steps = nd.get_executioner().grid_descriptor().grid_pointers
    assert [(op.family, op.op_num) for op in steps] == [("scalar", 2), ("pairwise", 0), ("reduce", 1)]
    assert x[1] == 1 and stats.passes == 0
    assert float(y) == 45 and (queue_length(), stats.passes) == (0, 1)


def test_the_queue_is_bounded(engine):
    x = nd.zeros(3)
    for _ in range(3 * tuning.max_queued_ops):
        x += 1
        assert queue_length() <= tuning.max_queued_ops
    assert x.tolist() == [3 * tuning.max_queued_ops] * 3


def test_memory_that_numpy_can_see_is_not_trusted(stats):
    source = np.ones(5)
    wrapped, own = nd.asarray(source), nd.ones(5)
    exported = own.numpy()
    results = wrapped + 1, own + 1, nd.zeros(5) + source + 1
    source[:] = exported[:] = 7
    assert [result.tolist() for result in results] == [[2] * 5] * 3
    del exported
    own += 1
    assert queue_length() == 1


def test_batch_lets_wrapped_arrays_fuse(stats):
    source = np.ones(5)
    with nd.batch():
        wrapped = nd.asarray(source)
        wrapped += wrapped * 2
        assert stats.passes == 0
    assert source.tolist() == [3] * 5 and stats.passes == 1


@pytest.mark.parametrize("step", [lambda t: np.exp(t) / np.exp(t).sum(), lambda t: np.exp(t)[::-1]])
def test_running_ops_early_does_not_pile_up_temporaries(step):
    def f(x):
        total = x * 0
        for i in range(100):
            total += step(x + i / 100)
        return total

    x = np.linspace(0, 1, 200_000)
    tracemalloc.start()
    try:
        actual = nd.fuse(f)(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_same(actual, f(x))
    assert x.nbytes <= peak < 12 * x.nbytes


@pytest.mark.parametrize("shape, axis", [((300_007,), None), ((601, 503), 0), ((601, 503), 1), ((3, 100_003), 1),
                                         ((9, 30_011), 0), ((100_003, 3), 0), ((40, 50, 60), (0, 2))])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_are_accurate_and_do_not_depend_on_threads(shape, axis, dtype):
    x = np.random.default_rng(1).uniform(0, 2, shape).astype(dtype)
    results = []
    for threads in (1, 2, 5):
        with tuned(threads=threads):
            results.append(nd.fuse(np.sum)(x, axis))
    assert results[0].tobytes() == results[1].tobytes() == results[2].tobytes()
    exact = x.astype(np.longdouble).sum(axis)
    error, numpy_error = (np.mean(np.abs(total - exact) / exact) for total in (results[0], x.sum(axis)))
    assert error <= max(numpy_error, np.finfo(dtype).eps / 2)  # the last is what rounding the exact sum may cost


def test_a_product_that_reaches_zero_stays_there(tiny_tiles):
    assert nd.arange(5000.0).prod().item() == 0


@pytest.mark.parametrize("mistake, error, words", [
    (lambda a: a + nd.ones((4, 5)), ValueError, r"\(2,3\) \(4,5\)"),
    (lambda a: a.sum(axis=2), np.exceptions.AxisError, "axis 2"),
    (lambda a: a[5], IndexError, "index 5"),
    (lambda a: a[0, 0, 0], IndexError, "too many indices"),
    (lambda a: a.reshape(4, 2), ValueError, "size 6"),
    (lambda a: a & 1, TypeError, "bitwise_and"),
    (lambda a: a.astype(int).__iadd__(0.5), TypeError, "float64"),
    (lambda a: a @ a, ValueError, "size 2 is different from 3"),
    (lambda a: a.permute(0, 0), ValueError, "repeated axis"),
    (lambda a: np.broadcast_to(a, (2, 3)).__iadd__(1), ValueError, "read-only"),
    (lambda a: np.broadcast_to(a[0, :1], (10**7, 1)) * np.broadcast_to(a[0, :1], 10**7), MemoryError, "10000000"),
])
def test_mistakes_raise_at_their_line_and_leave_the_queue_usable(mistake, error, words, engine):
    a = nd.ones((2, 3)) * 2
    with pytest.raises(error, match=words):
        mistake(a)
    a += 1
    flush()
    assert a.tolist() == [[3] * 3] * 2


SHIFTED = {
    "log returns": (lambda m: np.diff(np.log(m), axis=0), 1),
    "lagged products": (lambda m: ((t := m - 0.5)[1:] * t[:-1]).sum(), 1),
    "with the whole": (lambda m: ((t := m * m + 1)[2:] - t[:-2], t.max()), 2),
    "of a channel": (lambda m: (t := m[..., 0] * 2 + m[..., 1])[1:, :-1] - t[:-1, 1:], 1),
    "reversed and cast": (lambda m: (t := (m * 9).astype(np.int16))[:0:-1] + t[:-1], 1),
}


@pytest.mark.parametrize("name", SHIFTED)
def test_shifted_views_of_a_temporary_need_no_memory(name):
    function, buffers = SHIFTED[name]
    m = np.random.default_rng(0).uniform(1, 2, (9, 20, 3))
    with tuned(**TINY):
        counters.reset()
        assert_same(nd.fuse(function)(m), function(m))
        assert (counters.buffers_allocated, counters.fallbacks) == (buffers, 0)


def test_temporaries_wait_for_the_stage_that_overwrites_their_inputs(stats):
    def react(u, v):
        uvv = u * v * v
        du, dv = u.mean() - uvv, uvv - v * u.mean()
        u += du
        v += dv

    ours, numpys = (np.random.default_rng(0).random((2, 500)) for _ in range(2))
    nd.fuse(react)(*ours)
    react(*numpys)
    assert_same(ours, numpys)
    assert stats.buffers_allocated == 2  # the two means


@pytest.mark.parametrize("position", [0, 1, 499, 999, None])
def test_any_and_all_may_stop_early_but_other_results_may_not(position, tiny_tiles):
    x = np.zeros(1000)
    if position is not None:
        x[position] = 1
    for function in (lambda x: (x > 0).any(), lambda x: (x == 0).all(), lambda x: ((x > 0).any(), x + 1, x.sum())):
        assert_same(nd.fuse(function)(x), function(x))


@pytest.mark.parametrize("side", [3, 200, 500])
def test_an_update_waits_for_the_matrix_product_that_reads_the_old_values(side, engine):
    def step(x, weights):
        y = x @ weights
        weights += 1
        x *= 2
        return y, x @ weights

    ours, numpys = (np.random.default_rng(0).integers(0, 9, (2, side, side)).astype(float) for _ in range(2))
    assert_same(nd.fuse(step)(*ours), step(*numpys), exact=True)
