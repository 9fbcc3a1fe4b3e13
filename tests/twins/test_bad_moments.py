"""Signals and finalisers come at any moment, also while the engine is in the middle of something."""

import gc
import signal
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from timers import signalled

import nd4jpy as nd
from nd4jpy._base.frames import frames_of_other_threads
from nd4jpy._executioner import counters, queue_length

X = np.linspace(1, 2, 50_000)


@contextmanager
def collecting(finaliser):
    class Cycle:
        def __init__(self):
            self.me = self

        def __del__(self):
            finaliser()

    thresholds = gc.get_threshold()
    gc.set_threshold(20, 1, 10**6)
    gc.callbacks.append(lambda phase, _: phase == "start" and Cycle())
    try:
        yield
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)


def evolve(state):
    for _ in range(150):
        state.field = np.sqrt(state.field * 2 + 1)[::-1]
        state.total = state.field.sum()
        state.wide = np.broadcast_to(state.field, (2, len(X)))
        state.picked = state.field[state.field > 0] * 2
        state.picked *= 2
        state.litter = state.litter, [[] for _ in range(20)]  # so that the collector runs on every version
        state.product = state.field.reshape(500, 100) @ np.ones((100, 20))
    return state.picked


def start():
    return SimpleNamespace(field=X, total=X.sum(), wide=X[None], picked=X, product=X, litter=None)


@pytest.mark.parametrize("source", ["signals", "finalisers"])
def test_they_see_only_finished_arrays_and_spoil_nothing(source, engine):
    state, seen = start(), []

    def look(*_):
        seen.append(min(state.field[-1], state.wide[0, 0], state.picked[0], state.product.flat[0]) >= 1 <= state.total)

    counters.reset()
    with signalled(look, 0.001, 0.0005, wall_clock=True) if source == "signals" else collecting(look):
        result = nd.fuse(evolve)(state)
    np.testing.assert_array_equal(result, evolve(start()))
    assert len(seen) > 10 and all(seen) and counters.passes >= 150


def test_one_ctrl_c_among_short_passes_leaves_nothing_pending():
    kept, expected = [None], X * 2 + 1

    @nd.fuse
    def forever():
        while True:
            kept[0] = X * 2 + 1
            kept[0][0]

    for delay in np.random.default_rng(0).uniform(0.0001, 0.002, 150):
        kept[0] = expected
        with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler, delay, wall_clock=True):
            forever()
        assert queue_length() == 0 and np.array_equal(kept[0], expected)


def test_a_resting_thread_cuts_no_pass_and_wakes_to_finished_arrays():
    state, seen, done = SimpleNamespace(field=X), [], threading.Event()

    def advance(steps):
        for _ in range(steps):
            state.field = state.field * 1.0

    def watch(period):
        while not done.wait(period):
            seen.append(state.field[-1])

    threads = [threading.Thread(target=watch, args=(period,)) for period in (None, 0.001)]
    try:
        threads[0].start()
        assert len(nd.explain(advance, 5).passes) == 1
        threads[1].start()
        while len(seen) < 30:
            nd.fuse(advance)(300)
    finally:
        done.set()
    for thread in threads:
        thread.join()
    assert set(seen) == {X[-1]}


@pytest.mark.parametrize("step", [gc.isenabled, gc.disable, sys._current_frames, gc.enable])
def test_ctrl_c_while_looking_for_threads_leaves_the_collector_on(step):
    def interrupt(frame, event, callee):
        if event == "c_return" and callee is step:  # where the interpreter checks for signals
            raise KeyboardInterrupt

    try:
        with pytest.raises(KeyboardInterrupt):
            sys.setprofile(interrupt)
            frames_of_other_threads()
        assert gc.isenabled()
    finally:
        sys.setprofile(None)
        gc.enable()
