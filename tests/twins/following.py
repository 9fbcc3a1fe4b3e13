"""Runs a function plainly and fused, on an argument that is still pending, and compares what comes of it."""

import ast

import numpy as np
import pytest
from agreement import assert_same
from conftest import tuned

import nd4jpy as nd
from nd4jpy._executioner import counters

SMALL, LARGE = 48, 49_152

each_size = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])


def values(size=LARGE):
    """Eighths, so that sums are exact in any order, and none is zero, as the contents of a pending array are."""
    return (np.arange(size) * 7 % 23 + 1) / 8


def queueing(size):
    """Small arrays are sent through the queue; large ones meet the ordinary threshold."""
    return tuned(small_size=0 if size == SMALL else 16_384)


def on_pending(function):
    """Anything that is called while an op is pending is followed, whatever its earlier calls gained."""
    return lambda x: function(x * 2)


def fused(function, *args):
    """The fused result. `counters` then holds what that call took."""
    counters.reset()
    return nd.fuse(function)(*args)


def agree(function, size=LARGE, passes=None, buffers=None):
    """The results are the same to the bit, and so are the arguments afterwards."""

    def with_argument(x):
        return function(x), x

    expected = on_pending(with_argument)(values(size))
    with queueing(size):
        assert_same(fused(on_pending(with_argument), values(size)), expected, exact=True)
    assert counters.passes == passes if passes else counters.passes > 0, f"{counters.passes} passes"
    assert buffers is None or counters.buffers_allocated == buffers, f"{counters.buffers_allocated} buffers"


def error_of(function, *args):
    with pytest.raises(Exception) as caught:
        function(*args)
    return caught.value


def fail_alike(function, size=SMALL):
    expected = error_of(on_pending(function), values(size))
    assert not isinstance(expected, NameError), expected
    with queueing(size):
        error = error_of(nd.fuse(on_pending(function)), values(size))
    assert (type(error), str(error), type(error.__context__)) == (
        type(expected), str(expected), type(expected.__context__))


def function_of(source, names):
    """A new function of `x`, with no history. Statements are split at "; ", and the last gives the result."""
    *statements, result = source.split("; ")
    namespace = dict(names)
    exec("def function(x):\n" + "".join(f"    {line}\n" for line in [*statements, f"return {result}"]), namespace)
    return namespace["function"]


def agree_on_each(source, names, size):
    """The first look at a value completes all the others, so each item of a tuple also gets a call of its own."""
    setup, separator, result = source.rpartition("; ")
    items = getattr(ast.parse(result, mode="eval").body, "elts", []) if not result.startswith("[") else []
    for part in [result, *map(ast.unparse, items[1:])]:
        agree(function_of(setup + separator + part, names), size)


def each_line(text):
    """Runs a test for each line of source."""
    return pytest.mark.parametrize("source", [line.strip() for line in text.strip().splitlines()])


class Cases(list):
    """Collects functions of `x` by decoration."""

    def __call__(self, function):
        self.append(function)
        return function

    def each(self):
        return pytest.mark.parametrize("function", self, ids=lambda function: function.__name__)
