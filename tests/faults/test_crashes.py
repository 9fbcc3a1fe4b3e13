"""Ordinary calls that could exhaust the stack, reach a kernel with an unknown dtype, or hang a forked child."""

import os
import signal
import sys
import threading
import time

import numpy as np
import pytest
from agreement import assert_same
from processes import isolated

import nd4jpy as nd
from nd4jpy._executioner import counters

SIZE = 120_000


@isolated
def test_an_array_that_went_back_and_forth_many_times_can_be_freed():
    x = np.ones(SIZE)
    for _ in range(200_000):
        x = np.asarray(nd.asarray(x))
    assert x.sum() == SIZE
    del x


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "cumsum", "nansum", "nanmean"])
@pytest.mark.parametrize("dtype", [">f8", ">i8", ">c16"])
def test_a_reduction_in_a_byte_swapped_dtype_does_as_in_numpy(name, dtype, engine):
    def outcome(x):
        try:
            return getattr(np, name)(x * 2, dtype=dtype)
        except TypeError as error:
            return str(error)

    assert_same(nd.fuse(outcome)(np.ones(50)), outcome(np.ones(50)))


@isolated
def test_a_long_formula_is_one_pass_on_a_small_stack():
    def chain(x):
        for _ in range(1000):
            x = x * 1.0 + 1.0
        return x

    results = []
    threading.stack_size(128 << 10)
    worker = threading.Thread(target=lambda: results.append(nd.fuse(chain)(np.zeros(SIZE))))
    worker.start()
    worker.join()
    assert (results[0] == 1000).all() and (counters.passes, counters.buffers_allocated) == (1, 1)


@pytest.mark.parametrize("use", ["nd.grad", "nd.ops", "nd.fuse(np.diff)(np.ones(SIZE))"])
@isolated
def test_a_child_forked_while_another_thread_loads_a_part_can_use_it(use):
    loading = threading.Event()

    def slow_disk(event, _):
        if event == "import" and not loading.is_set():
            loading.set()
        if event == "exec" and loading.is_set() and threading.current_thread() is not threading.main_thread():
            time.sleep(0.01)

    sys.addaudithook(slow_disk)
    threading.Thread(target=lambda: eval(use)).start()
    assert loading.wait(60)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # later Pythons warn of a fork beside threads
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(eval(use) is None)
    assert os.waitpid(child, 0)[1] == 0
