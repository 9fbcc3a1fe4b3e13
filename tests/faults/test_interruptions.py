"""Ctrl-C and other signals in the middle of a pass.

Timers count the process's own CPU time, on one thread, so that a loaded machine changes nothing.
"""

import gc
import signal
import threading
import time
import traceback
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
from agreement import assert_same
from conftest import tuned
from timers import signalled

import nd4jpy as nd
from nd4jpy._executioner import flush, queue_length
from nd4jpy._ndarray import adopt, defer

SIZE = 1_000_000
ROUNDS = 300


@pytest.fixture(autouse=True)
def one_thread():
    gc.disable()  # a full collection of the test process takes as long as we may
    with tuned(threads=1):
        yield
    gc.enable()


@contextmanager
def interrupted(**timing):
    with pytest.raises(KeyboardInterrupt) as caught, signalled(signal.default_int_handler, **timing):
        yield caught


def slowly_one(x):
    """Ones, in a pass of several tenths of a second for SIZE elements."""
    for _ in range(ROUNDS):
        x = np.sin(np.exp(x))
    return np.floor(x * 0) + 1


def outer(rows, columns):
    return np.sin(np.exp(nd.ones((rows, 1)) * nd.ones(columns)))


# Each is billions of elements that never get memory.
ENDLESS = {
    "sum": lambda: outer(10**5, 2 * 10**4).sum(),
    "short rows": lambda: outer(10**6, 2000).max(axis=1),
    "long rows": lambda: outer(1000, 2 * 10**6).sum(axis=1),
    "narrow columns": lambda: outer(2 * 10**6, 1000).sum(axis=0),
    "wide columns": lambda: outer(2 * 10**5, 10**4).sum(axis=0),
    "ordered columns": lambda: outer(2 * 10**6, 1000).prod(axis=0),
    "argmax": lambda: outer(10**5, 2 * 10**4).argmax(),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_long_pass_within_a_fifth_of_a_second(name):
    result = ENDLESS[name]()
    start = time.process_time()
    with interrupted(after=0.1):
        result.tolist()
    assert time.process_time() - start < 0.1 + 0.2
    assert (nd.ones(SIZE) + 1).sum() == 2 * SIZE
    assert time.process_time() - start < 2, "the pass was resumed though nobody asked for its result"


def test_ctrl_c_stops_a_fused_function_and_leaves_it_usable():
    @nd.fuse
    def energy(a):
        return np.sin(np.exp(a[:, None] * a)).sum()

    start = time.process_time()
    with interrupted(after=0.1):
        energy(np.ones(50_000))
    assert time.process_time() - start < 0.1 + 0.2
    assert queue_length() == 0 and energy(np.zeros(200)) == pytest.approx(40_000 * np.sin(1))


def test_a_write_that_was_cut_short_is_completed_once():
    x = nd.array(np.arange(SIZE) % 5.0)
    x += slowly_one(x)
    total = x.sum()
    for _ in range(2):
        with interrupted():
            total.item()
    assert (x.numpy() == np.arange(SIZE) % 5 + 1).all() and total == 3 * SIZE


def test_what_was_finished_and_the_inputs_are_used_without_resuming_the_rest():
    finished = nd.ones(50_000) * 2
    unfinished = np.sin(np.exp(finished[:, None] * finished)).sum()
    with interrupted(after=0.1):
        unfinished.item()
    start = time.process_time()
    assert finished.tolist() == [2] * 50_000 and (finished + 1).sum() == 150_000
    assert time.process_time() - start < 1


@pytest.mark.parametrize("change", [lambda x: x.fill(np.nan), lambda x: x.numpy().fill(np.nan)], ids=["op", "NumPy"])
def test_an_interrupted_pass_is_completed_before_its_input_changes(change):
    x = nd.zeros(SIZE)
    result = slowly_one(x)
    with interrupted():
        flush()
    change(x)
    flush()
    assert (result.numpy() == 1).all()


def test_an_interrupted_pass_that_nobody_wants_lets_go_of_its_inputs():
    memory = np.ones(50_000)
    x, reference = adopt(memory), weakref.ref(memory)
    result = np.sin(np.exp(x[:, None] * x)).sum()
    with interrupted(after=0.1):
        flush()
    del memory, x, result
    (nd.ones(SIZE) + 1).numpy()
    assert reference() is None


class Simulation:
    @nd.fuse
    def step(self):
        self.state = slowly_one(self.state)
        self.total = self.state.sum()


def test_ctrl_c_in_a_fused_function_finishes_the_arrays_that_it_has_stored():
    simulation = Simulation()
    simulation.state, simulation.total = np.zeros(SIZE), np.float64(SIZE)
    before = simulation.state
    with interrupted():
        simulation.step()
    # Where other threads exist the store itself waits for the pass, and so is never made.
    assert_same(simulation.state, np.ones(SIZE) if simulation.state is not before else np.zeros(SIZE))
    assert_same(simulation.total, np.float64(SIZE))


def test_a_second_ctrl_c_leaves_no_wrong_numbers_in_what_it_abandons():
    @nd.fuse
    def compute(a):
        state = slowly_one(a)
        total = state.sum()
        print(total)

    with interrupted(again=0.12) as caught:
        compute(np.zeros(8 * SIZE))
    frames = [frame for frame, _ in traceback.walk_tb(caught.value.__context__.__traceback__)]
    left = next(frame.f_locals for frame in frames if frame.f_code.co_name == "compute")
    assert "stopped before it finished" in caught.value.__notes__[0]
    assert left["state"].size == 0 and np.isnan(left["total"]) and queue_length() == 0


def test_a_result_that_numpys_memory_could_spoil_says_that_it_was_cut_short():
    memory, own = np.zeros(SIZE), nd.zeros(SIZE)
    with interrupted(), nd.batch():
        own += slowly_one(nd.asarray(memory))
        derived = own[::-1] * 2
    memory[:] = np.nan
    for array in (own, own[:3], derived):
        with pytest.raises(RuntimeError, match=r"never computed: KeyboardInterrupt\(\) cut its pass short"):
            array.tolist()
    with pytest.raises(RuntimeError, match="never computed"):
        own + 1


def test_a_write_to_numpys_memory_is_finished_before_the_interrupt_is_raised():
    @nd.fuse
    def update(a):
        a += slowly_one(a)

    memory = np.zeros(SIZE)
    with interrupted():
        update(memory)
    assert (memory == 1).all()


def test_a_second_ctrl_c_stops_even_that_and_says_so():
    wrapped = nd.asarray(np.zeros(4 * SIZE))
    with interrupted(again=0.12) as caught, nd.batch():
        wrapped += slowly_one(wrapped)
    assert "partly updated" in caught.value.__notes__[0]
    with pytest.raises(RuntimeError, match="never computed"):
        wrapped.tolist()
    assert queue_length() == 0


def test_a_timeout_raised_by_a_handler_loses_nothing():
    def give_up(*_):
        raise TimeoutError

    product = slowly_one(nd.zeros((1000, 1000))) @ nd.ones((1000, 2))
    with pytest.raises(TimeoutError), signalled(give_up):
        flush()
    assert (product.numpy() == 1000).all()


def test_a_handler_may_use_arrays_while_a_pass_is_paused():
    x, seen = nd.zeros(SIZE), []
    x += slowly_one(x)
    with signalled(lambda *_: seen.append((x + 1).min().item())):
        flush()
    assert seen == [2] and (x.numpy() == 1).all()


def test_finalisers_may_use_arrays_whenever_the_collector_runs(engine):
    class Cycle:
        def __init__(self):
            self.me = self

        def __del__(self):
            seen.append(x.min().item() == x.max().item())

    x, seen, thresholds = nd.zeros(50), [], gc.get_threshold()
    try:
        for threshold in range(1, 60):
            gc.collect(0)
            gc.set_threshold(threshold, 10**6)
            Cycle()
            x += x[::-1] * 0 + 1
            flush()
    finally:
        gc.set_threshold(*thresholds)
    gc.collect(0)
    assert x.tolist() == [59] * 50 and len(seen) > 30 and all(seen)


def test_ctrl_c_in_the_pass_that_closing_a_generator_sets_off_is_not_lost():
    def numbers():
        try:
            yield 1
        finally:
            closed.append(True)

    @nd.fuse
    def compute(a, generators):
        result = slowly_one(a)
        generators.clear()
        return result

    closed, generators = [], [numbers()]
    next(generators[0])
    with interrupted():
        compute(np.zeros(SIZE), generators)
    assert closed == [True]


def test_ctrl_c_while_waiting_for_another_thread_leaves_its_work_alone():
    paused, may_finish, results = threading.Event(), threading.Event(), []

    def fill(out):
        paused.set()
        while not may_finish.is_set():  # spins, because the timer counts CPU time
            pass
        out[...] = 4

    def work():
        results.append(defer("fill", fill, (), (5,), float))
        flush()

    worker = threading.Thread(target=work)
    worker.start()
    paused.wait()
    try:
        with interrupted(after=0.1):
            results[0].tolist()
    finally:
        may_finish.set()
        worker.join()
    assert results[0].tolist() == [4] * 5
