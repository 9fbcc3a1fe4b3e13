"""Ctrl-C in a pass that was set off by a caller who ignores errors."""

import signal
import sys
from contextlib import suppress

import numpy as np
import pytest
from conftest import tuned
from timers import signalled

import nd4jpy as nd

SIZE = 1_000_000


def slowly_one(x):
    for _ in range(300):
        x = np.sin(np.exp(x))
    return np.floor(x * 0) + 1


class Reader:
    def __init__(self, array):
        self.array = array

    def __del__(self):
        self.array[0]


def numbers():
    try:
        yield 1
    finally:
        pass


def drop_a_generator(x):
    x = x * 1
    generator = numbers()
    next(generator)
    x = slowly_one(x)
    del generator
    return x


def try_as_a_number(x):
    with suppress(ValueError):  # which NumPy makes of any error
        np.fromiter([x.sum()], float)
    str(x.shape)


USES = {
    "buffer": np.asarray,
    "frombuffer": np.frombuffer,
    "selection": lambda x: np.array([x[x > 0]]),
    "index": lambda x: np.ones(3)[(x > 1).sum()],
    "float": try_as_a_number,
    "list": lambda x: nd.array([x.sum()]),
    "finaliser": lambda x: Reader(x) and None,
    "fused finaliser": lambda _: nd.fuse(lambda x: Reader(slowly_one(x)) and None)(np.zeros(SIZE)),
    "fused generator": lambda _: nd.fuse(drop_a_generator)(np.zeros(SIZE)),
}


@pytest.fixture(autouse=True)
def quiet_and_on_one_thread(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda _: None)
    with tuned(threads=1):
        yield


@pytest.mark.parametrize("use", USES)
def test_it_is_raised(use):
    x = None if use.startswith("fused") else slowly_one(nd.zeros(SIZE))
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        USES[use](x)


def test_one_that_was_caught_is_not_raised_again():
    x, caught = slowly_one(nd.zeros(SIZE)), 0
    with signalled(signal.default_int_handler):
        try:
            float(x.sum())
        except KeyboardInterrupt:
            caught += 1
    assert caught == 1 and x.sum() == SIZE


def test_nor_one_whose_traceback_was_cleared():
    x, caught = slowly_one(nd.zeros(SIZE)), 0
    with signalled(signal.default_int_handler):
        try:
            float(x.sum())
        except KeyboardInterrupt as error:
            error.__traceback__, caught = None, caught + 1
    assert caught == 1 and x.sum() == SIZE


def test_nor_one_that_a_generator_catches():
    def careful(x):
        try:
            yield slowly_one(x)
        except KeyboardInterrupt:
            pass
        yield "caught"

    with signalled(signal.default_int_handler):
        assert next(nd.fuse(careful)(np.zeros(SIZE))) == "caught"


def test_in_globals_without_a_name():
    x = slowly_one(nd.zeros(SIZE))
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        exec("float(x.sum())", {"__name__": None, "x": x})
