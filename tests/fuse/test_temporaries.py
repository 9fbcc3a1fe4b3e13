"""A plain ndarray that nothing else can reach does not cut a pass; any other is read at its line."""

import operator
import sys
import weakref

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd

X = np.linspace(1, 2, 100_000)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="reference counts do not show temporaries there")
def test_temporaries_on_either_side_fuse(stats):
    def mix(x):
        return (np.arange(len(x)) * (x + 1) - np.ones(len(x))) / np.full(len(x), 3.0)

    assert_same(nd.fuse(mix)(X), mix(X), exact=True)
    assert (stats.passes, stats.buffers_allocated) == (1, 1)


def named(x):
    plain = np.ones(len(x))
    results = []
    for _ in range(30):  # until the interpreter has specialised the loop
        results += [x + plain, plain + x, plain - x, plain * x, plain / x, x**plain, plain**x]
        plain[:] += 1
    return results


def in_a_list(x):
    held = [np.ones(len(x))]
    results = [x * held[0], held[0] * x, *map(operator.mul, [x], held), *map(operator.mul, held, [x]), sum(held, x)]
    held[0][:] = 5
    return results


def through_a_view(x):
    plain = np.ones(len(x))
    results = x * plain[:], plain[:] * x
    plain[:] = 5
    return results


def through_a_weak_reference(x):
    references = []

    def make():
        plain = np.ones(len(x))
        references.append(weakref.ref(plain))
        return plain

    result = x / make()
    if references[0]() is not None:
        references[0]()[:] = 5
    return result


@pytest.mark.parametrize("function", [named, in_a_list, through_a_view, through_a_weak_reference])
def test_arrays_that_can_still_change_are_read_at_once(function):
    assert_same(nd.fuse(function)(X), function(X))
