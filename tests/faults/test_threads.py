"""Python threads that call at once, and that hand each other arrays with ops pending."""

import ctypes
import platform
import queue
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from agreement import assert_same
from processes import isolated

import nd4jpy as nd
from nd4jpy._executioner import queue_length


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def on_threads(function, count=8):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def test_many_threads_call_one_fused_function(tiny_tiles):
    def centre(shared, own):
        own += shared
        return (own - own.max(axis=1, keepdims=True)) * shared.sum(axis=0), own @ shared.T

    fused, shared = nd.fuse(centre), np.arange(600.0).reshape(20, 30) % 7

    def work(number):
        ours, numpys = np.full((20, 30), float(number)), np.full((20, 30), float(number))
        for _ in range(40):
            assert_same((fused(shared, ours), ours), (centre(shared, numpys), numpys), exact=True)

    on_threads(work)


def test_arrays_pass_down_a_pipeline_with_their_ops_pending(tiny_tiles):
    links = [queue.SimpleQueue() for _ in range(5)]
    for number in range(200):
        links[0].put(nd.array(np.arange(100)) + number)

    def stage(position):
        for _ in range(200):
            array = links[position].get(timeout=120)
            array[1:] += array[:-1] * 0 + 1
            links[position + 1].put(array * 2)

    on_threads(stage, 4)
    for number in range(200):
        assert links[4].get().tolist() == ((np.arange(100) + number) * 16 + 30 * (np.arange(100) > 0)).tolist()


def test_threads_share_an_input_that_is_not_computed_yet(tiny_tiles):
    for _ in range(20):
        shared = nd.array(np.arange(500)) * 2
        totals = on_threads(lambda number, shared=shared: int((shared + number).sum()))
        assert totals == [499 * 500 + 500 * number for number in range(8)]


def test_threads_update_their_own_rows_of_one_array(tiny_tiles):
    table = nd.zeros((8, 90), "int64")

    def work(number):
        for _ in range(100):
            table[number] += number

    on_threads(work)
    assert table.tolist() == [[100 * number] * 90 for number in range(8)]


def test_what_an_ended_thread_queued_still_runs(engine):
    def work(_):
        result = nd.ones(50) * 3
        assert queue_length() > 0
        return result

    assert [each.tolist() for each in on_threads(work, 3)] == [[3] * 50] * 3


def test_a_fused_function_may_share_its_arrays_with_threads(tiny_tiles):
    def f(a):
        doubled = a * 2

        def work(row):
            doubled[row] += a[row]
            a[row] = row
            return doubled[row] - 1

        return on_threads(work), doubled

    ours, numpys = np.arange(800.0).reshape(8, 100), np.arange(800.0).reshape(8, 100)
    assert_same((nd.fuse(f)(ours), ours), (f(numpys), numpys))


def test_errstate_and_batch_belong_to_their_thread(engine):
    memory = np.zeros(50)

    def work(_):
        wrapped = nd.asarray(memory)
        wrapped += 1
        return memory[0], float((1 / (wrapped - 1)).max())

    with nd.batch(), np.errstate(all="raise"):
        assert on_threads(work, 1) == [(1, np.inf)]


@isolated
def test_ops_queued_while_another_thread_plans_are_kept():
    # Whenever the reader's flush calls Python, the queue's own thread gets a turn.
    go, done, turns, is_reading = threading.Semaphore(0), threading.Semaphore(0), [], [True]

    def yield_to_the_owner(frame, event, _):
        if event == "call":
            turns.append(frame.f_code.co_name)
            go.release()
            done.acquire()

    def read():
        sys.setprofile(yield_to_the_owner)
        wanted.tolist()
        sys.setprofile(None)
        is_reading.clear()
        go.release()

    wanted, total = nd.ones(20_000, "int16").astype("uint32"), nd.zeros(20_000) + 0
    threading.Thread(target=read).start()
    while go.acquire() and is_reading:
        total = total + 1
        done.release()
    assert len(turns) > 1 and total.tolist() == [len(turns)] * 20_000


def test_a_long_chain_is_planned_on_a_small_stack(engine):
    def work(_):
        array = nd.zeros(50)
        for _ in range(5000):
            array = array + 1
        return array.tolist()

    before = threading.stack_size(1 << 20)
    try:
        assert on_threads(work, 1) == [[5000] * 50]
    finally:
        threading.stack_size(before)


def test_what_a_call_stores_becomes_real_whatever_other_threads_hold():
    inside, may_leave = threading.Event(), threading.Event()

    def hold_many(a):
        views = [a[start:] for start in range(10)]
        inside.set()
        may_leave.wait()
        return len(views)

    def store(a):
        may_leave.set()
        other.join()
        return types.SimpleNamespace(doubled=a * 2)

    other = threading.Thread(target=nd.fuse(hold_many), args=(np.ones(20_000),))
    other.start()
    inside.wait()
    assert_same(nd.fuse(store)(np.ones(20_000)).doubled, np.full(20_000, 2.0))


@pytest.mark.skipif(sys.platform != "linux", reason="needs the C library's constants")
@pytest.mark.parametrize("first", ["upward", "nearest"])
@isolated
def test_the_pool_rounds_as_its_caller_does_now(first):
    """The same register says whether subnormals are flushed, which libraries such as PyTorch switch on and off."""
    upward = 0x400000 if platform.machine() == "aarch64" else 0x800
    nd.set_num_threads(3)
    x, third = np.arange(2_000_000.0), nd.fuse(lambda x: x / 3)
    results = []
    for mode in (upward, 0) if first == "upward" else (0, upward):
        assert ctypes.CDLL("libm.so.6").fesetround(mode) == 0
        results.append(x / 3)
        assert all(np.array_equal(third(x), results[-1]) for _ in range(10))
    assert not np.array_equal(*results)
