"""Allocations that fail, long loops, leaks, and the pool."""

import gc
import resource
import sys
import tracemalloc
import weakref
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from conftest import tuned, without_sanitizer
from processes import isolated, memory_status

import nd4jpy as nd
from nd4jpy._executioner import flush, queue_length, tuning
from nd4jpy._executioner.buffers import memory

MB = 1 << 20
SIZE = 8 * MB  # 64 MB of float64

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def measures_memory(test):
    return linux_only(without_sanitizer(isolated(test)))


@contextmanager
def room_for(size):
    """Let the process take only this many more bytes."""
    flush()
    nd.release_pool()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (memory_status("VmSize") + size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def computed(size):
    """An array whose memory will come from the pool."""
    return np.broadcast_to(nd.ones(1), size) + 1


def is_lost(array):
    with pytest.raises(MemoryError, match="allocate"):
        array.max().item()
    return True


@measures_memory
def test_only_what_got_no_memory_is_lost():
    nd.set_num_threads(1)
    x, small = nd.array(np.ones(SIZE)), nd.ones(20_000)
    with room_for(24 * MB):
        before = small + 1
        x += 1
        wide = x * 2  # in the same pass as the lines around it
        narrow = (x * 3).astype("int8")
        x *= 5
        derived, total, after = wide[:20_000] + small, x.sum(), before * 2
        flush()
    assert is_lost(wide) and is_lost(derived) and queue_length() == 0
    assert (x.numpy() == 10).all() and (narrow.numpy() == 6).all() and total == 10 * SIZE
    assert before.tolist() == [2] * 20_000 and after.tolist() == [4] * 20_000
    assert (x * 2).min() == 20


@measures_memory
def test_an_update_by_a_lost_array_spares_what_was_read_before():
    nd.set_num_threads(1)
    x = nd.array(np.ones(SIZE, "int8"))
    with room_for(24 * MB):
        total = (x * 2).sum()
        wide = x.astype("int64")
        x += wide
        flush()
    assert is_lost(wide) and is_lost(x) and total == 2 * SIZE


@measures_memory
def test_a_fused_function_that_runs_out_of_memory_has_made_its_earlier_writes():
    @nd.fuse
    def step(a):
        a += 1
        return a * 2

    nd.set_num_threads(1)
    x = np.zeros(SIZE)
    with room_for(24 * MB), pytest.raises(MemoryError):
        step(x)
    assert (x == 1).all() and (step(x) == 4).all()


@measures_memory
def test_a_write_to_numpys_memory_that_cannot_be_made_raises_and_changes_nothing():
    nd.set_num_threads(1)
    original = np.arange(SIZE, dtype=float)
    wrapped = nd.asarray(original.copy())
    with room_for(24 * MB), pytest.raises(MemoryError), nd.batch():
        wrapped += wrapped[::-1]  # needs a temporary
        stale = wrapped.sum()
    assert is_lost(stale) and (wrapped.numpy() == original).all()
    wrapped += wrapped[::-1]
    assert (wrapped.numpy() == SIZE - 1).all()


@measures_memory
def test_a_pass_runs_when_there_is_no_memory_for_more_threads():
    x = nd.array(np.ones(SIZE))
    nd.set_num_threads(8)
    with room_for(3 * MB):  # for one of Python's arenas, but not for a thread's stack
        assert (x * 2).sum() == 2 * SIZE


@measures_memory
def test_the_pool_gives_way_before_an_allocation_fails():
    nd.set_num_threads(1)
    with room_for(100 * MB):
        computed(SIZE * 7 // 8).numpy()
        assert memory.pool_bytes() >= 56 * MB
        assert computed(SIZE + SIZE // 4).numpy().min() == 2


def growth(step, count):
    """The bytes by which the resident memory rises over `count` steps, once a tenth as many have warmed it up."""
    for _ in range(count // 10):
        step()
    start = peak = memory_status("VmRSS")
    for index in range(count):
        step()
        if index % (count // 50) == 0:
            peak = max(peak, memory_status("VmRSS"))
    return peak - start


@pytest.mark.parametrize("small_size", [0, tuning.small_size], ids=["queued", "at once"])
@measures_memory
def test_a_million_steps_that_are_never_read_hold_steady_memory(small_size):
    def step():
        state[0] = state[0] + 1

    tuning.small_size, state = small_size, [nd.zeros(8)]
    assert growth(step, 1_000_000) < 4 * MB
    assert state[0].tolist() == [1_100_000] * 8


@measures_memory
def test_the_queue_keeps_only_so_many_dropped_inputs_alive():
    def step():
        np.add(total, nd.array(np.ones(MB)), out=total)

    total = nd.zeros(MB)
    assert growth(step, 100) < tuning.max_retained_bytes + 32 * MB  # they come to 800 MB
    assert total.min() == 110


def every_kind_of_use(a, weights, size):
    """Ops, views, reductions, fallbacks, exports, selections and errors, on shapes that depend on `size`."""
    b = np.exp(a[:size, None] * weights) + [1.0, 2.0, 3.0]
    b[1:] -= b[:-1].astype("float32")
    b[b > 1] *= 0.5
    with suppress(ValueError):
        b + a
    with suppress(IndexError):
        b[size]
    picked = b.reshape(size, 1, 1, 1, 3).T[b.argmax() % 3]
    return np.sort(b @ weights).cumsum(), b.std(axis=0), np.asarray(picked), b[b > 0], memoryview(b * 2).nbytes


def fail(a, weights, size):
    raise ZeroDivisionError(every_kind_of_use(a, weights, size))


def suspend(a, weights, size):
    yield every_kind_of_use(a, weights, size)


USES = {
    "NDArray": lambda a, *rest: every_kind_of_use(nd.array(a), *rest),
    "wrapped": lambda a, *rest: every_kind_of_use(nd.asarray(a), *rest),
    "fused": nd.fuse(every_kind_of_use),
    "raising": nd.fuse(fail),
    "generator": lambda *args: next(nd.fuse(suspend)(*args)),
    "explained": lambda *args: nd.explain(every_kind_of_use, *args),
}


@pytest.mark.parametrize("plans", [0, tuning.max_planned_ops], ids=["planned each time", "plans cached"])
@pytest.mark.parametrize("use", USES)
def test_nothing_leaks(use, plans):
    a, weights = np.linspace(0, 1, 400), np.ones(3)

    def measure(sizes):
        for size in sizes:
            with suppress(ZeroDivisionError):
                USES[use](a, weights, size)
        flush()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(each) for each in (a, weights, a.dtype, np.exp)]

    tracemalloc.start()
    try:
        with tuned(small_size=0, max_planned_ops=plans):
            before, after = measure([4, 50, 399] * 20), measure([4, 50, 399] * 50)
    finally:
        tracemalloc.stop()
    assert after[1][:2] == before[1][:2]
    # What earlier tests left behind holds the dtype and the ufunc too. A fault of ours would show 50 times over.
    assert np.abs(np.subtract(after[1], before[1])).max() < 50
    assert after[0] - before[0] < 150 * 48, "less than a small object, for each call"


def test_arguments_and_results_die_without_the_collector():
    fused, argument = nd.fuse(lambda items: (items[0] * 2, items[0].sum())), np.ones(50_000)
    gc.disable()
    try:
        references = [weakref.ref(argument), weakref.ref(fused([argument])[0])]
        del argument
        assert [each() for each in references] == [None, None]
    finally:
        gc.enable()


@measures_memory
def test_the_pool_is_reused_capped_and_released():
    def churn():
        return [each.numpy().ctypes.data for each in [computed(MB) for _ in range(10)]]  # 8 MB each

    nd.set_pool_limit(200 * MB)
    assert set(churn()) == set(churn()) and 80 * MB <= memory.pool_bytes() <= 200 * MB
    full = memory_status("VmRSS")
    assert nd.set_pool_limit(20 * MB) == 200 * MB
    churn()
    assert 8 * MB <= memory.pool_bytes() <= 20 * MB
    assert nd.release_pool() >= 8 * MB and memory.pool_bytes() == 0
    assert memory_status("VmRSS") < full - 70 * MB
    nd.set_pool_limit(0)
    churn()
    assert memory.pool_bytes() == 0
